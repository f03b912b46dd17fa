//! A template repository at one commit.

use std::collections::BTreeSet;

use git2::Oid;
use tenantry_domain::manifest::{FileError, Folder, Template};
use tenantry_domain::model::git::{RefName, RepoPath};
use tenantry_domain::model::ids::CommitId;
use tenantry_domain::model::part::Part;

use crate::remote::Remote;
use crate::{Error, Fault, tree};

pub struct Snapshot {
    remote: Remote,
    commit: Oid,
}

#[derive(Debug, thiserror::Error)]
pub enum TemplateError {
    #[error(transparent)]
    Git(#[from] Error),
    #[error(transparent)]
    File(#[from] FileError),
}

pub(crate) fn commit_id(id: Oid) -> CommitId {
    id.to_string().parse().expect("a SHA-1 has 40 hex digits")
}

impl Snapshot {
    pub(crate) fn of_ref(remote: Remote, reference: Option<RefName>) -> Result<(RefName, Self), Fault> {
        let refs = remote.refs()?;
        let default = || refs.default.as_ref()?.strip_prefix("refs/heads/")?.parse().ok();
        let reference: RefName = reference
            .filter(|name| name.as_str() != "HEAD")
            .or_else(default)
            .ok_or_else(|| Fault::NoRevision("default branch".into()))?;
        let names = ["refs/heads/", "refs/tags/", ""].map(|prefix| format!("{prefix}{reference}"));
        let snapshot = match (names.iter().find(|name| refs.tips.contains_key(*name)), reference.as_str().parse()) {
            (Some(name), _) => Self { commit: remote.fetch_tip(name)?, remote },
            (None, Ok(commit)) => Self::of_commit(remote, &commit)?,
            (None, Err(_)) => return Err(Fault::NoRevision(format!("branch or tag {reference}"))),
        };
        Ok((reference, snapshot))
    }

    pub(crate) fn of_commit(remote: Remote, id: &CommitId) -> Result<Self, Fault> {
        let commit = remote.fetch_commit(id)?;
        Ok(Self { remote, commit })
    }

    pub fn commit(&self) -> CommitId {
        commit_id(self.commit)
    }

    fn with_root<T>(&self, read: impl FnOnce(&git2::Tree<'_>) -> Result<T, Fault>) -> Result<T, Error> {
        let root = self.remote.repository.find_commit(self.commit).and_then(|commit| commit.tree());
        root.map_err(Fault::from).and_then(|root| read(&root)).map_err(|fault| fault.at(&self.remote.url))
    }

    /// The names under `<path>/apps/`. A wrong `path` is an error, because it must not read as "all withdrawn".
    pub fn app_folders(&self, path: &RepoPath) -> Result<BTreeSet<String>, Error> {
        self.with_root(|root| {
            if !tree::entry(root, path.as_str())?.is_some_and(|entry| tree::is_folder(&entry)) {
                return Err(Fault::Content(format!("there is no folder {path} at commit {:.7}", self.commit())));
            }
            let apps = tree::subfolders(&self.remote.repository, root, &format!("{path}/apps"))?;
            Ok(apps.unwrap_or_default().into_keys().collect())
        })
    }

    /// Whether there is a file or a folder at `path`.
    pub fn has(&self, path: &str) -> Result<bool, Error> {
        self.with_root(|root| Ok(path.is_empty() || tree::entry(root, path)?.is_some()))
    }

    pub fn template(&self, path: &RepoPath, part: &Part) -> Result<Template, TemplateError> {
        Ok(Template::compile(format!("{path}/{part}"), self.files(path, part)?)?)
    }

    pub fn files(&self, path: &RepoPath, part: &Part) -> Result<Folder, TemplateError> {
        let top = format!("{path}/{part}");
        let files = self.with_root(|root| tree::read(&self.remote.repository, root, &top))?;
        if files.contains_key(&top) {
            return Err(FileError { path: top, line: None, problem: "it must be a folder".into() }.into());
        }
        Ok(files.into_iter().map(|(name, file)| (name[top.len() + 1..].to_owned(), file)).collect())
    }
}
