//! A template repository at one commit.

use std::collections::BTreeSet;

use git2::{Oid, Repository, Tree};
use tenantry_domain::manifest::{FileError, Folder, Template, read_declaration, with_shared};
use tenantry_domain::model::declaration::DeclarationFile;
use tenantry_domain::model::git::{RefName, RepoPath, TemplateSource};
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

    /// `source` is at this commit.
    pub fn template(&self, source: &TemplateSource, part: &Part) -> Result<Template, TemplateError> {
        Ok(Template::compile(format!("{}/{part}", source.path), self.files(source, part)?)?)
    }

    pub fn files(&self, source: &TemplateSource, part: &Part) -> Result<Folder, TemplateError> {
        let top = format!("{}/{part}", source.path);
        let files = self.with_root(|root| read_part(&self.remote.repository, root, source, part))?;
        Ok(files.ok_or_else(|| FileError { path: top, line: None, problem: "it must be a folder".into() })?)
    }

    /// The app's `tenantry.yaml`, which is empty if it has none.
    pub fn declaration(&self, path: &RepoPath, app: &str) -> Result<DeclarationFile, TemplateError> {
        let top = format!("{path}/apps/{app}");
        let names = self.with_root(|root| {
            let Some(folder) = tree::entry(root, &top)?.filter(tree::is_folder) else { return Ok(Vec::new()) };
            let entries = self.remote.repository.find_tree(folder.id())?;
            Ok(entries.iter().map(|entry| entry.name_bytes().to_ascii_lowercase()).collect())
        })?;
        // Most apps have none, and their files need not be read.
        if !names.iter().any(|name| name.starts_with(b"tenantry.y")) {
            return Ok(DeclarationFile::default());
        }
        let files = self.with_root(|root| tree::read(&self.remote.repository, root, &top))?;
        Ok(read_declaration(&top, &below(&top, files))?)
    }
}

/// By their paths inside the part. `None` if a file has its place.
pub(crate) fn read_part(
    repository: &Repository,
    root: &Tree<'_>,
    source: &TemplateSource,
    part: &Part,
) -> Result<Option<Folder>, Fault> {
    let (top, read) = (format!("{}/{part}", source.path), |path: &str| tree::read(repository, root, path));
    let files = read(&top)?;
    if files.contains_key(&top) {
        return Ok(None);
    }
    match part.dir().filter(|_| source.copies_bases) {
        Some(dir) => with_shared(source.path.as_str(), dir, below(&top, files), read).map(Some),
        None => Ok(Some(below(&top, files))),
    }
}

fn below(top: &str, files: Folder) -> Folder {
    files.into_iter().filter_map(|(name, file)| Some((name.get(top.len() + 1..)?.to_owned(), file))).collect()
}
