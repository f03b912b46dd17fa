//! What a command changes: found first, and then done whole or not at all.

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use serde::Serialize;
use tenantry_domain::join;
use tenantry_domain::release::ReleaseTag;

use crate::git::{Git, Id};
use crate::refs::Branch;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Mode {
    DryRun,
    Local,
    Push,
}

#[derive(Default, Serialize)]
pub struct Outcome {
    pub tags: Vec<NewTag>,
    pub branch: Option<Move>,
    pub notes: Vec<String>,
    pub warnings: Vec<String>,
    /// Of the rendered manifests.
    pub diff: String,
    pub files: Vec<PathBuf>,
    /// Refspecs of what exists here already, and which the remote may lack.
    #[serde(skip)]
    pub(crate) also_push: Vec<String>,
}

#[derive(Serialize)]
pub struct NewTag {
    pub name: String,
    pub commit: Id,
    #[serde(skip)]
    pub(crate) message: String,
}

#[derive(Serialize)]
pub struct Move {
    pub name: String,
    pub from: Option<Id>,
    pub to: Id,
    /// For a rewritten branch: what the remote must still have for the push to go through.
    #[serde(skip)]
    pub(crate) lease: Option<Id>,
}

impl Move {
    pub(crate) fn of(branch: &Branch, to: Id) -> Self {
        Self { name: branch.name.clone(), from: branch.local.clone(), to, lease: None }
    }
}

impl Outcome {
    pub(crate) fn also_push_tag(&mut self, name: impl std::fmt::Display) {
        self.also_push.push(format!("refs/tags/{name}"));
    }

    /// The push then also fails if the remote's branch has moved on.
    pub(crate) fn also_push_branch(&mut self, Branch { name, tip, .. }: &Branch) {
        self.also_push.push(format!("{tip}:refs/heads/{name}"));
    }

    /// The arguments of `git push` after the remote's name.
    pub fn push_arguments(&self) -> Vec<String> {
        let tags = self.tags.iter().map(|tag| format!("refs/tags/{}", tag.name)).chain(self.also_push.clone());
        let lease =
            self.branch.iter().filter_map(|it| Some(format!("--force-with-lease={}:{}", it.name, it.lease.as_ref()?)));
        lease.chain(self.branch.iter().map(|it| format!("{}:refs/heads/{}", it.to, it.name))).chain(tags).collect()
    }
}

impl Git {
    /// What each changing command asks first.
    pub(crate) fn require_ready(&self, mode: Mode) -> Result<()> {
        if self.stopped_upgrade()?.is_some() {
            bail!(
                "an upgrade has stopped at a conflict; finish it with `tenantry site upgrade --continue` or `--abort`"
            );
        }
        for name in ["MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply"] {
            ensure!(
                !self.private_path(name)?.exists(),
                "Git is in the middle of something ({name}); finish or abort that first"
            );
        }
        let dirty = self.records(&["status", "--porcelain", "-z", "--no-renames", "--untracked-files=normal"])?;
        ensure!(
            dirty.is_empty(),
            "the work tree is dirty; commit or stash {}",
            join(dirty.iter().take(5).map(|it| &it[3..]))
        );
        self.today()?;
        if mode == Mode::Push { self.require_remote_tags() } else { Ok(()) }
    }

    /// A fix tag that was made without the one before it would silently drop a fix.
    fn require_remote_tags(&self) -> Result<()> {
        let (theirs, ours) =
            (self.run(&["ls-remote", "--tags", "--refs", &self.push_remote()?])?, self.run(&["tag", "--list"])?);
        let names = theirs.lines().filter_map(|line| Some(line.split_once("refs/tags/")?.1));
        let lacking = names.filter(|name| name.starts_with("deploy/") || name.parse::<ReleaseTag>().is_ok());
        let lacking = join(lacking.filter(|name| !ours.lines().any(|it| it == *name)).take(5));
        ensure!(lacking.is_empty(), "the remote has tags that this clone lacks ({lacking}); run `git fetch --tags`");
        Ok(())
    }

    fn push_remote(&self) -> Result<String> {
        self.remote()?.context("--push needs a remote named origin, or only one remote")
    }

    pub(crate) fn push(&self, outcome: &Outcome) -> Result<()> {
        let (remote, refs) = (self.push_remote()?, outcome.push_arguments());
        if !refs.is_empty() {
            self.run(
                &["push", "--atomic", &remote].into_iter().chain(refs.iter().map(String::as_str)).collect::<Vec<_>>(),
            )?;
        }
        Ok(())
    }

    pub(crate) fn carry_out(&self, outcome: &Outcome, mode: Mode) -> Result<()> {
        let (mut tagged, mut moved) = (Vec::new(), None);
        let mut attempt = || {
            for tag in &outcome.tags {
                self.bytes(&["tag", "--annotate", "--file=-", &tag.name, &tag.commit], tag.message.as_bytes())?;
                tagged.push(tag.name.as_str());
            }
            if let Some(branch) = &outcome.branch {
                self.set_branch(&branch.name, Some(&branch.to))?;
                moved = Some(branch);
            }
            if mode == Mode::Push { self.push(outcome) } else { Ok(()) }
        };
        let Err(error) = (if mode == Mode::DryRun { Ok(()) } else { attempt() }) else { return Ok(()) };
        // Nobody else has seen these tags.
        let undone = tagged.iter().try_for_each(|name| self.run(&["tag", "--delete", name]).map(drop));
        match undone.and(moved.map_or(Ok(()), |it| self.set_branch(&it.name, it.from.as_ref()))) {
            Ok(()) => Err(error.context("nothing was changed")),
            Err(second) => Err(error.context(format!("it could not be undone ({second:#})"))),
        }
    }

    /// `None` deletes it.
    pub(crate) fn set_branch(&self, name: &str, commit: Option<&Id>) -> Result<()> {
        match commit {
            Some(commit) if self.current_branch()?.as_deref() == Some(name) => {
                self.run(&["reset", "--quiet", "--keep", commit])
            }
            Some(commit) => self.run(&["branch", "--force", "--no-track", name, commit]),
            None => self.run(&["branch", "-D", name]),
        }
        .map(drop)
    }
}
