//! A plane's branch: edits to tenants' folders are staged one by one, then pushed as one commit.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use git2::{FileMode, Oid, Repository, Signature};
use tenantry_domain::manifest::{FileEdit, FileKind, Folder, Place};
use tenantry_domain::model::git::GitLocation;
use tenantry_domain::model::ids::{CommitId, TenantId};

use crate::kept::Kept;
use crate::remote::Remote;
use crate::snapshot::commit_id;
use crate::tree::{self, Children};
use crate::{Error, Fault, History, blocking};

/// Time for a rival, whose lock on the ref failed our push, to finish moving it.
const RIVAL_GRACE: Duration = Duration::from_millis(200);

pub struct Branch {
    remote: Remote,
    location: GitLocation,
    /// `None` in an empty repository.
    tip: Option<Oid>,
    /// The tree of each tenant's folder at the tip. Looking one up from the root parses thousands of entries.
    folders: BTreeMap<String, Oid>,
    /// The files and links beside them, whose names no tenant can have.
    others: BTreeSet<String>,
    /// The folders that are not at the tip, and were taken from an earlier commit.
    brought_back: BTreeSet<TenantId>,
    staged: BTreeMap<TenantId, Option<Oid>>,
}

fn ref_name(location: &GitLocation) -> String {
    format!("refs/heads/{}", location.branch)
}

impl Branch {
    pub(crate) fn open(mut remote: Remote, location: GitLocation, kept: &Kept) -> Result<Self, Fault> {
        let (name, tips) = (ref_name(&location), remote.refs()?.tips);
        let tip = match tips.get(&name) {
            Some(&offered) => Some(remote.catch_up(&name, offered)?),
            None if tips.is_empty() => None,
            None => return Err(Fault::NoBranch(location.branch)),
        };
        remote.keep_in(kept, &location);
        let repository = &remote.repository;
        // New objects stay in memory until they are pushed.
        repository.odb()?.add_new_mempack_backend(1_000)?;
        let children = match tip {
            Some(tip) => tree::children(repository, &repository.find_commit(tip)?.tree()?, location.path.as_str())?,
            None => None,
        };
        let Children { folders, others } = children.unwrap_or_default();
        Ok(Self { remote, location, tip, folders, others, brought_back: BTreeSet::new(), staged: BTreeMap::new() })
    }

    pub fn tip(&self) -> Option<CommitId> {
        self.tip.map(commit_id)
    }

    pub fn has_folder(&self, tenant: &TenantId) -> bool {
        self.folders.contains_key(tenant.as_str())
    }

    pub fn place(&self, tenant: &TenantId) -> Place {
        match self.folders.get(tenant.as_str()) {
            Some(_) if self.brought_back.contains(tenant) => Place::BroughtBack,
            Some(_) => Place::Folder,
            None if self.others.contains(tenant.as_str()) => Place::File,
            None => Place::Nothing,
        }
    }

    /// The id of the tenant's tree, with what is staged.
    pub fn tree_id(&self, tenant: &TenantId) -> Option<String> {
        let at_tip = || self.folders.get(tenant.as_str()).copied();
        self.staged.get(tenant).map_or_else(at_tip, |staged| *staged).map(|id| id.to_string())
    }

    /// Takes a folder that is gone from an earlier commit. It is pushed only once the tenant is staged.
    pub fn bring_back(&mut self, tenant: &TenantId, history: &History, commit: &CommitId) -> Result<(), Error> {
        if let Some(folder) = history.copy_folder(commit, tenant, &self.remote.repository)? {
            self.folders.insert(tenant.to_string(), folder);
            self.brought_back.insert(tenant.clone());
        }
        Ok(())
    }

    /// The names of all folders in the plane's path.
    pub fn folders(&self) -> impl Iterator<Item = &str> {
        self.folders.keys().map(String::as_str)
    }

    /// The folders in the tenant's `apps/`, and all else at the top of its folder.
    pub fn entries(&self, tenant: &TenantId) -> Result<Vec<String>, Error> {
        let read = |&id| {
            let folder = self.remote.repository.find_tree(id)?;
            let apps = tree::subfolders(&self.remote.repository, &folder, "apps")?.unwrap_or_default();
            let others = folder.iter().map(|entry| String::from_utf8_lossy(entry.name_bytes()).into_owned());
            Ok(others.filter(|name| name != "apps").chain(apps.keys().map(|name| format!("apps/{name}"))).collect())
        };
        self.folders
            .get(tenant.as_str())
            .map_or(Ok(Vec::new()), read)
            .map_err(|fault: Fault| fault.at(&self.location.url))
    }

    /// The limits hold for each app, and for each other entry of the folder.
    pub fn read_whole(&self, tenant: &TenantId) -> Result<Folder, Error> {
        self.read(tenant, &self.entries(tenant)?)
    }

    /// The tenant's files at or under `paths`.
    pub fn read(&self, tenant: &TenantId, paths: &[String]) -> Result<Folder, Error> {
        let Some(&folder) = self.folders.get(tenant.as_str()) else { return Ok(Folder::new()) };
        tree::read_all(&self.remote.repository, folder, paths).map_err(|fault| fault.at(&self.location.url))
    }

    /// Returns whether the edits change anything.
    pub fn stage(&mut self, tenant: &TenantId, edits: &[FileEdit]) -> Result<bool, Error> {
        let repository = &self.remote.repository;
        let edit = || {
            let mut changes = Vec::new();
            for edit in edits {
                changes.push(match edit {
                    FileEdit::Remove(path) => (path.as_str(), None),
                    FileEdit::Write(path, file) => {
                        let mode = match file.kind {
                            FileKind::Executable => FileMode::BlobExecutable,
                            FileKind::SymbolicLink => FileMode::Link,
                            _ => FileMode::Blob,
                        };
                        (path.as_str(), Some((repository.blob(&file.bytes)?, mode)))
                    }
                });
            }
            tree::edit(repository, self.folders.get(tenant.as_str()).copied(), &changes)
        };
        let folder = edit().map_err(|fault| fault.at(&self.location.url))?;
        Ok(self.stage_folder(tenant, folder))
    }

    /// Returns whether there was a folder to remove.
    pub fn stage_removal(&mut self, tenant: &TenantId) -> bool {
        self.stage_folder(tenant, None)
    }

    fn stage_folder(&mut self, tenant: &TenantId, folder: Option<Oid>) -> bool {
        let is_change = self.folders.get(tenant.as_str()) != folder.as_ref() || self.brought_back.contains(tenant);
        if is_change {
            self.staged.insert(tenant.clone(), folder);
        }
        is_change
    }

    /// Gives `to` the folder that is staged for the tenant, and returns its tree.
    pub(crate) fn copy_staged(&self, tenant: &TenantId, to: &Repository) -> Result<Option<Oid>, Fault> {
        let folder = self.staged.get(tenant).copied().flatten();
        folder.map(|folder| tree::copy(&self.remote.repository, folder, to)).transpose()?;
        Ok(folder)
    }

    pub fn unstage(&mut self, tenant: &TenantId) {
        self.staged.remove(tenant);
    }

    /// Commits what is staged and pushes it. [`Fault::Moved`] means: fetch, and make the edits again.
    pub async fn push(self, message: String) -> Result<CommitId, Error> {
        let url = self.location.url.clone();
        blocking(move || self.commit_and_push(&message)).await.map_err(|fault| fault.at(&url))
    }

    /// Asks whether the host would take a push to this branch, and changes nothing.
    pub async fn try_push(self) -> Result<(), Error> {
        let url = self.location.url.clone();
        blocking(move || self.remote.try_push(&ref_name(&self.location), self.tip))
            .await
            .map_err(|fault| fault.at(&url))
    }

    fn commit_and_push(&self, message: &str) -> Result<CommitId, Fault> {
        let repository = &self.remote.repository;
        let parent = self.tip.map(|tip| repository.find_commit(tip)).transpose()?;
        let paths: Vec<String> = self.staged.keys().map(|tenant| self.location.tenant_folder(tenant)).collect();
        let folders = self.staged.values().map(|folder| folder.map(|id| (id, FileMode::Tree)));
        let changes: Vec<_> = paths.iter().map(String::as_str).zip(folders).collect();
        let root = match tree::edit(repository, parent.as_ref().map(git2::Commit::tree_id), &changes)? {
            Some(root) => root,
            None => repository.treebuilder(None)?.write()?,
        };
        let author = Signature::now(&self.remote.author.name, &self.remote.author.email)?;
        let commit = repository.commit(
            None,
            &author,
            &author,
            message,
            &repository.find_tree(root)?,
            &Vec::from_iter(&parent),
        )?;

        let name = ref_name(&self.location);
        let Err(fault) = self.remote.push(&name, self.tip, commit) else { return Ok(commit_id(commit)) };
        if !matches!(fault, Fault::Rejected { .. } | Fault::Unreachable(_)) {
            return Err(fault);
        }
        // Hosts word a lost race in their own ways, so only the ref tells one from a refusal.
        std::thread::sleep(RIVAL_GRACE);
        let tips = match self.remote.refs() {
            Ok(refs) => refs.tips,
            // The push may have landed, whatever keeps the host from saying so.
            Err(_) if fault.may_pass() => return Err(fault),
            Err(other) => return Err(other),
        };
        match tips.get(&name).copied() {
            Some(tip) if tip == commit => Ok(commit_id(commit)),
            tip if tip == self.tip => Err(fault),
            _ => Err(Fault::Moved),
        }
    }
}
