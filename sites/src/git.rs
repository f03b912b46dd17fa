//! Running the user's own `git`.

use std::ffi::OsString;
use std::io::{Seek, Write};
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use anyhow::{Context, Result, bail, ensure};
use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::Offset;
use tempfile::TempDir;

/// The full hexadecimal id of a commit or a tree.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
pub struct Id(String);

impl Id {
    pub fn new(text: &str) -> Self {
        Self(text.trim().to_owned())
    }
}

impl Deref for Id {
    type Target = str;
    fn deref(&self) -> &str {
        &self.0
    }
}

impl std::fmt::Display for Id {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.pad(&self.0)
    }
}

#[derive(Clone)]
pub struct Git {
    pub(crate) top: PathBuf,
    env: Vec<(&'static str, OsString)>,
}

impl Git {
    pub fn open(folder: &Path) -> Result<Self> {
        let top = Self::at(folder).run(&["rev-parse", "--show-toplevel"]);
        let git = Self::at(top.with_context(|| format!("{} is not in a Git checkout", folder.display()))?.as_ref());
        let is_whole = git.run(&["rev-parse", "--is-shallow-repository"])? == "false";
        ensure!(is_whole, "this clone is shallow, and lines are told from history; run `git fetch --unshallow --tags`");
        Ok(git)
    }

    pub(crate) fn at(top: &Path) -> Self {
        Self { top: top.to_owned(), env: Vec::new() }
    }

    fn with_env(&self, name: &'static str, value: impl Into<OsString>) -> Self {
        let mut git = self.clone();
        git.env.push((name, value.into()));
        git
    }

    pub(crate) fn output(&self, args: &[&str], input: &[u8]) -> Result<Output> {
        // A file, because a pipe could fill while this thread waits.
        let mut stdin = tempfile::tempfile()?;
        stdin.write_all(input)?;
        stdin.rewind()?;
        let mut command = Command::new("git");
        // A hook sets these, and they would point a scratch work tree's commands at the user's own.
        for name in ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"] {
            command.env_remove(name);
        }
        command.arg("-C").arg(&self.top).args(args).envs(self.env.iter().cloned()).stdin(stdin);
        command.output().context("cannot run git; install it, and put it on the PATH")
    }

    pub(crate) fn bytes(&self, args: &[&str], input: &[u8]) -> Result<Vec<u8>> {
        let output = self.output(args, input)?;
        if !output.status.success() {
            let name = args.iter().find(|arg| !arg.starts_with('-') && !arg.contains('=')).unwrap_or(&"");
            bail!("git {name} failed: {}", String::from_utf8_lossy(&[output.stderr, output.stdout].concat()).trim());
        }
        Ok(output.stdout)
    }

    pub(crate) fn run(&self, args: &[&str]) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.bytes(args, b"")?).trim_end().to_owned())
    }

    pub(crate) fn id(&self, args: &[&str]) -> Result<Id> {
        self.run(args).map(|text| Id::new(&text))
    }

    /// The records of a command that was given `-z`.
    pub(crate) fn records(&self, args: &[&str]) -> Result<Vec<String>> {
        let text = String::from_utf8(self.bytes(args, b"")?).context("a name or a message is not UTF-8")?;
        Ok(text.split_terminator('\0').map(str::to_owned).collect())
    }

    /// For a command that answers no with the status 1.
    pub(crate) fn answer(&self, args: &[&str]) -> Result<Option<String>> {
        let output = self.output(args, b"")?;
        match output.status.code() {
            Some(0) => Ok(Some(String::from_utf8_lossy(&output.stdout).trim_end().to_owned())),
            Some(1) => Ok(None),
            _ => self.run(args).map(Some),
        }
    }

    pub(crate) fn commit_of(&self, name: &str) -> Result<Option<Id>> {
        let found =
            self.answer(&["rev-parse", "--verify", "--quiet", "--end-of-options", &format!("{name}^{{commit}}")]);
        Ok(found?.map(|id| Id::new(&id)))
    }

    pub(crate) fn contains(&self, descendant: &Id, ancestor: &Id) -> Result<bool> {
        Ok(self.answer(&["merge-base", "--is-ancestor", ancestor, descendant])?.is_some())
    }

    pub(crate) fn current_branch(&self) -> Result<Option<String>> {
        let name = self.answer(&["symbolic-ref", "--quiet", "HEAD"])?;
        Ok(name.map(|name| name.trim_start_matches("refs/heads/").to_owned()))
    }

    /// A file in the repository's own folder, such as `MERGE_HEAD`.
    pub(crate) fn private_path(&self, name: &str) -> Result<PathBuf> {
        Ok(self.top.join(self.run(&["rev-parse", "--git-path", name])?))
    }

    /// The date that a commit made now would have.
    pub(crate) fn today(&self) -> Result<Date> {
        let identity = self.run(&["var", "GIT_COMMITTER_IDENT"])?;
        let mut words = identity.rsplit(' ').map(str::parse::<i64>);
        let (Some(Ok(zone)), Some(Ok(seconds))) = (words.next(), words.next()) else { bail!("git gave no date") };
        let offset = Offset::from_seconds((zone / 100 * 3_600 + zone % 100 * 60).try_into()?)?;
        Ok(offset.to_datetime(Timestamp::from_second(seconds)?).date())
    }

    pub(crate) fn commit(&self, message: &str) -> Result<Id> {
        self.bytes(&["commit", "--quiet", "--allow-empty", "--file=-"], message.as_bytes())?;
        self.id(&["rev-parse", "HEAD"])
    }

    /// A commit that no ref will keep.
    pub(crate) fn passing_commit(&self, tree: &Id, parents: &[&Id]) -> Result<Id> {
        let mut args = vec!["commit-tree", "--no-gpg-sign", "-m", "Passing", tree];
        args.extend(parents.iter().flat_map(|parent| ["-p", parent]));
        self.with_identity("Tenantry", "tenantry@localhost", "@0 +0000").id(&args)
    }

    pub(crate) fn with_identity(&self, name: &str, email: &str, date: &str) -> Self {
        let names = [
            "GIT_AUTHOR_NAME",
            "GIT_AUTHOR_EMAIL",
            "GIT_AUTHOR_DATE",
            "GIT_COMMITTER_NAME",
            "GIT_COMMITTER_EMAIL",
            "GIT_COMMITTER_DATE",
        ];
        names
            .into_iter()
            .zip([name, email, date].repeat(2))
            .fold(self.clone(), |git, (name, value)| git.with_env(name, value))
    }

    /// Writes a file and stages just that, even if it is ignored.
    pub(crate) fn add_file(&self, path: &str, text: &str) -> Result<()> {
        let file = self.top.join(path);
        std::fs::create_dir_all(file.parent().unwrap_or(&self.top))?;
        std::fs::write(file, text).with_context(|| format!("cannot write {path}"))?;
        self.run(&["update-index", "--add", "--", path]).map(drop)
    }

    /// A work tree of its own, detached at `commit`.
    pub(crate) fn scratch(&self, commit: &Id) -> Result<Scratch<'_>> {
        let folder = TempDir::with_prefix("tenantry-")?;
        let scratch = Scratch { git: Self::at(folder.path()), owner: self, _folder: folder };
        self.run(&["worktree", "add", "--quiet", "--detach", &scratch.top.to_string_lossy(), commit])?;
        Ok(scratch)
    }

    /// This repository with an index of its own, in `folder`.
    pub(crate) fn with_index_in(&self, folder: &TempDir) -> Self {
        self.with_env("GIT_INDEX_FILE", folder.path().join("index"))
    }
}

pub struct Scratch<'a> {
    git: Git,
    owner: &'a Git,
    _folder: TempDir,
}

impl Deref for Scratch<'_> {
    type Target = Git;
    fn deref(&self) -> &Git {
        &self.git
    }
}

impl Drop for Scratch<'_> {
    fn drop(&mut self) {
        // If this fails, Git's own housekeeping drops the entry of a work tree whose folder is gone.
        drop(self.owner.run(&["worktree", "remove", "--force", &self.git.top.to_string_lossy()]));
    }
}
