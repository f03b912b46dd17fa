//! A bare repository, read and edited with the `git` program as a person would.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

#[derive(Clone)]
pub struct Repository {
    pub path: PathBuf,
}

/// `git`, deaf to the settings of whoever runs the tests.
pub fn git_command() -> Command {
    let mut command = Command::new("git");
    command.envs([("GIT_CONFIG_GLOBAL", "/dev/null"), ("GIT_CONFIG_NOSYSTEM", "1")]);
    command.args(["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "core.quotepath=false"]);
    command
}

#[track_caller]
pub fn git(folder: &Path, args: &[&str]) -> String {
    let output = git_command().arg("-C").arg(folder).args(args).output().expect("these tests need the git program");
    assert!(output.status.success(), "git {args:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).into_owned()
}

impl Repository {
    pub fn create(path: PathBuf) -> Self {
        fs::create_dir_all(&path).unwrap();
        git(&path, &["init", "--bare", "--initial-branch=main"]);
        Self { path }
    }

    #[track_caller]
    pub fn git(&self, args: &[&str]) -> String {
        git(&self.path, args)
    }

    /// Clones, lets `edit` change the checkout, commits and pushes.
    pub fn change(&self, edit: impl FnOnce(&Path)) {
        let checkout = tempfile::tempdir().unwrap();
        git(checkout.path(), &["clone", "--quiet", self.path.to_str().unwrap(), "."]);
        edit(checkout.path());
        git(checkout.path(), &["add", "--all"]);
        git(checkout.path(), &["commit", "--message", "Edit by hand"]);
        git(checkout.path(), &["push", "origin", "HEAD:main"]);
    }

    pub fn write(&self, files: impl IntoIterator<Item = (impl AsRef<Path>, impl AsRef<[u8]>)>) {
        self.change(|checkout| {
            for (path, content) in files {
                fs::create_dir_all(checkout.join(&path).parent().unwrap()).unwrap();
                fs::write(checkout.join(path), content).unwrap();
            }
        });
    }

    #[track_caller]
    pub fn replace(&self, path: &str, from: &str, to: &str) {
        let text = self.read(path);
        assert!(text.contains(from), "{from:?} is not in {text}");
        self.write([(path, text.replace(from, to))]);
    }

    pub fn rename(&self, moves: impl IntoIterator<Item = (String, String)>) {
        self.change(|checkout| {
            for (from, to) in moves {
                fs::create_dir_all(checkout.join(&to).parent().unwrap()).unwrap();
                fs::rename(checkout.join(from), checkout.join(to)).unwrap();
            }
        });
    }

    #[track_caller]
    pub fn read(&self, path: &str) -> String {
        self.git(&["show", &format!("main:{path}")])
    }

    pub fn head(&self) -> String {
        self.git(&["rev-parse", "main"]).trim().to_owned()
    }

    pub fn message(&self) -> String {
        self.git(&["log", "-1", "--format=%B", "main"])
    }

    /// Each file's mode and blob id, by its path.
    pub fn blobs(&self) -> BTreeMap<String, String> {
        let listing = self.git(&["ls-tree", "-r", "main"]);
        listing.lines().map(|line| line.split_once('\t').unwrap()).map(|(id, path)| (path.into(), id.into())).collect()
    }

    pub fn folders(&self, under: &str) -> Vec<String> {
        let listing = self.git(&["ls-tree", "-d", "--name-only", "main", &format!("{under}/")]);
        listing.lines().map(|path| path.rsplit('/').next().unwrap().to_owned()).collect()
    }

    pub fn hook(&self, name: &str, script: &str) {
        let path = self.path.join("hooks").join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, format!("#!/bin/sh\n{script}\n")).unwrap();
        fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    }
}
