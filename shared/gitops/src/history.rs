//! The last commits of a plane's branch, for telling which of them hold a change.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use git2::{Commit, Oid};
use jiff::Timestamp;
use tenantry_domain::git::GitLocation;
use tenantry_domain::ids::{CommitId, TenantId};
use tenantry_domain::manifest::Folder;

use crate::remote::{Depth, Remote};
use crate::snapshot::commit_id;
use crate::{Error, Fault, tree};

/// No commit further back is looked at.
pub(crate) const REACH: u16 = 64;

pub struct History {
    remote: Remote,
    location: GitLocation,
    tip: Oid,
    /// The tenants' folders by commit. Looking one up from the root parses thousands of entries.
    folders: RefCell<BTreeMap<Oid, BTreeMap<String, Oid>>>,
}

/// A commit that changed a tenant's folder.
pub struct LogEntry {
    pub id: CommitId,
    pub at: Timestamp,
    pub author: String,
    pub subject: String,
}

fn oid(id: &str) -> Option<Oid> {
    Oid::from_str(id).ok().filter(|_| id.len() == 40)
}

impl History {
    pub(crate) fn open(remote: Remote, location: GitLocation, depth: u16) -> Result<Self, Fault> {
        let name = format!("refs/heads/{}", location.branch);
        remote.fetch(&[&format!("+{name}:{name}")], Depth::Commits(depth))?;
        let tip = remote.repository.refname_to_id(&name);
        let tip = tip.map_err(|_| Fault::NoRevision(format!("branch {}", location.branch)))?;
        Ok(Self { remote, location, tip, folders: RefCell::default() })
    }

    pub(crate) fn of_commits(remote: Remote, location: GitLocation, commits: &[CommitId]) -> Result<Self, Fault> {
        remote.fetch_commits(commits)?;
        Ok(Self { tip: Oid::ZERO_SHA1, remote, location, folders: RefCell::default() })
    }

    /// For a reader that is done with the commits so far.
    pub fn clear_cache(&self) {
        self.folders.borrow_mut().clear();
    }

    fn first_parents(&self) -> Result<Vec<Commit<'_>>, Fault> {
        let tip = self.remote.repository.find_commit(self.tip)?;
        Ok(std::iter::successors(Some(tip), |commit| commit.parent(0).ok()).take(REACH.into()).collect())
    }

    /// The commits within reach, newest first, along the branch's first parents.
    pub fn line(&self) -> Result<Vec<CommitId>, Error> {
        self.at_url(|| Ok(self.first_parents()?.iter().map(|commit| commit_id(commit.id())).collect()))
    }

    pub(crate) fn has(&self, id: &CommitId) -> bool {
        self.commit(id.as_str()).is_some()
    }

    pub fn tip(&self) -> CommitId {
        commit_id(self.tip)
    }

    fn commit(&self, id: &str) -> Option<Commit<'_>> {
        self.remote.repository.find_commit(oid(id)?).ok()
    }

    fn folder(&self, commit: &Commit<'_>, tenant: &TenantId) -> Result<Option<Oid>, Fault> {
        let mut folders = self.folders.borrow_mut();
        if let Entry::Vacant(slot) = folders.entry(commit.id()) {
            let found = tree::subfolders(&self.remote.repository, &commit.tree()?, self.location.path.as_str())?;
            slot.insert(found.unwrap_or_default());
        }
        Ok(folders[&commit.id()].get(tenant.as_str()).copied())
    }

    fn at_url<T>(&self, read: impl FnOnce() -> Result<T, Fault>) -> Result<T, Error> {
        read().map_err(|fault| fault.at(&self.location.url))
    }

    /// The tenant's files at or under `paths`, or `None` if the commit is out of reach or has no such tenant.
    pub fn read(&self, commit: &CommitId, tenant: &TenantId, paths: &[String]) -> Result<Option<Folder>, Error> {
        self.at_url(|| {
            let folder = self.commit(commit.as_str()).map(|commit| self.folder(&commit, tenant)).transpose()?;
            folder.flatten().map(|folder| tree::read_all(&self.remote.repository, folder, paths)).transpose()
        })
    }

    /// Whether `revision` is `ours`, or is later and has the same `path` of the tenant as the tip or as `ours`.
    /// `path` is from the top of the repository. Whether the tip still holds the change is for the caller to say.
    pub fn carries(&self, revision: &str, ours: &CommitId, tenant: &TenantId, path: &str) -> Result<bool, Error> {
        if revision == ours.as_str() || revision == self.tip().as_str() {
            return Ok(true);
        }
        let (Some(seen), ours) = (self.commit(revision), self.commit(ours.as_str())) else { return Ok(false) };
        let repository = &self.remote.repository;
        let inside = path.strip_prefix(&self.location.tenant_folder(tenant)).unwrap_or_default().trim_matches('/');
        let content = |commit: &Commit<'_>| match self.folder(commit, tenant)? {
            Some(folder) if !inside.is_empty() => {
                Ok(tree::entry(&repository.find_tree(folder)?, inside)?.map(|entry| entry.id()))
            }
            folder => Ok::<_, Fault>(folder),
        };
        self.at_url(|| {
            let is_as_at_tip = content(&seen)? == content(&repository.find_commit(self.tip)?)?;
            // If ours is out of reach, every commit within reach is later.
            let Some(ours) = ours else { return Ok(is_as_at_tip) };
            let is_later = repository.graph_descendant_of(seen.id(), ours.id())?;
            Ok(is_later && (is_as_at_tip || content(&seen)? == content(&ours)?))
        })
    }

    /// The commits within reach that changed the tenant's folder, newest first, along the branch's first parents.
    pub fn log(&self, tenant: &TenantId) -> Result<Vec<LogEntry>, Error> {
        self.at_url(|| {
            let line = self.first_parents()?;
            let mut entries = Vec::new();
            for (commit, parent) in line.iter().zip(&line[1..]) {
                if self.folder(commit, tenant)? != self.folder(parent, tenant)? {
                    let text = |bytes: &[u8]| tenantry_domain::clip(&String::from_utf8_lossy(bytes), 200);
                    entries.push(LogEntry {
                        id: commit_id(commit.id()),
                        at: Timestamp::from_second(commit.time().seconds()).unwrap_or_default(),
                        author: text(commit.author().name_bytes()),
                        subject: text(commit.summary_bytes().unwrap_or_default()),
                    });
                }
            }
            Ok(entries)
        })
    }
}
