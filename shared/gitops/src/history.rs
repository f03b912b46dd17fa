//! The last commits of a plane's branch, for telling which of them hold a change.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use git2::{Commit, Oid, Repository};
use jiff::Timestamp;
use tenantry_domain::commit_message::Line;
use tenantry_domain::manifest::Folder;
use tenantry_domain::model::git::GitLocation;
use tenantry_domain::model::ids::{CommitId, TenantId};
use tenantry_domain::tenant::LaterCommit;

use crate::kept::Kept;
use crate::remote::{Depth, Remote};
use crate::snapshot::commit_id;
use crate::{Error, Fault, tree};

/// No commit further back is looked at for a recent change.
pub(crate) const REACH: u16 = 64;
/// Nor any further back than this for a folder that has vanished.
pub(crate) const FAR_REACH: u16 = 4_096;

pub struct History {
    remote: Remote,
    location: GitLocation,
    tip: Oid,
    reach: u16,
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
        let tip = tip.map_err(|_| Fault::NoBranch(location.branch.clone()))?;
        Ok(Self { remote, location, tip, reach: depth.max(REACH), folders: RefCell::default() })
    }

    /// Earlier commits may be there too, but not their parents.
    pub(crate) fn of_tip(mut remote: Remote, location: GitLocation, kept: &Kept) -> Result<Self, Fault> {
        let name = format!("refs/heads/{}", location.branch);
        let offered = remote.refs()?.tips.remove(&name).ok_or_else(|| Fault::NoBranch(location.branch.clone()))?;
        let tip = remote.catch_up(&name, offered)?;
        remote.keep_in(kept, &location);
        Ok(Self { remote, location, tip, reach: REACH, folders: RefCell::default() })
    }

    pub(crate) fn of_commits(remote: Remote, location: GitLocation, commits: &[CommitId]) -> Result<Self, Fault> {
        remote.fetch_commits(commits)?;
        Ok(Self { tip: Oid::ZERO_SHA1, reach: 0, remote, location, folders: RefCell::default() })
    }

    /// For a reader that is done with the commits so far.
    pub fn clear_cache(&self) {
        self.folders.borrow_mut().clear();
    }

    fn first_parents(&self) -> Result<Vec<Commit<'_>>, Fault> {
        let tip = self.remote.repository.find_commit(self.tip)?;
        Ok(std::iter::successors(Some(tip), |commit| commit.parent(0).ok()).take(self.reach.into()).collect())
    }

    /// The commits within reach, newest first, along the branch's first parents.
    pub fn line(&self) -> Result<Vec<CommitId>, Error> {
        self.at_url(|| Ok(self.first_parents()?.iter().map(|commit| commit_id(commit.id())).collect()))
    }

    /// Tenantry's commits within reach, for each tenant that they name, newest first.
    pub fn by_tenant(&self) -> Result<BTreeMap<TenantId, Vec<LaterCommit>>, Error> {
        let mut commits: BTreeMap<TenantId, Vec<LaterCommit>> = BTreeMap::new();
        for commit in self.at_url(|| self.first_parents())? {
            let (id, parent) = (commit_id(commit.id()), commit.parent_id(0).ok().map(commit_id));
            // A rebase keeps the author's time.
            let at = Timestamp::from_second(commit.author().when().seconds()).unwrap_or_default();
            for line in String::from_utf8_lossy(commit.message_bytes()).lines().filter_map(Line::parse) {
                let of_tenant = commits.entry(line.tenant.clone()).or_default();
                of_tenant.push(LaterCommit { id: id.clone(), parent: parent.clone(), at, line });
            }
        }
        Ok(commits)
    }

    /// Whether a push made `at` that time should be within reach, and the branch does not lead to it.
    pub fn has_lost(&self, id: &CommitId, at: Timestamp) -> Result<bool, Error> {
        self.at_url(|| {
            let line = self.first_parents()?;
            let is_older = |oldest: &Commit<'_>| oldest.time().seconds() >= at.as_second();
            let is_beyond_reach = line.len() == usize::from(self.reach) && line.last().is_some_and(is_older);
            Ok(!is_beyond_reach && !self.leads_to(id)?)
        })
    }

    /// Whether the branch has a commit from before `at`, which one that was squashed or imported since has not.
    pub fn reaches_before(&self, at: Timestamp) -> Result<bool, Error> {
        self.at_url(|| Ok(self.first_parents()?.iter().any(|commit| commit.time().seconds() < at.as_second())))
    }

    /// Whether the commit is on the branch, by any parent.
    pub fn is_on_branch(&self, id: &CommitId) -> bool {
        self.leads_to(id).unwrap_or(false)
    }

    fn leads_to(&self, id: &CommitId) -> Result<bool, Fault> {
        let Some(commit) = self.commit(id.as_str()) else { return Ok(false) };
        Ok(commit.id() == self.tip || self.remote.repository.graph_descendant_of(self.tip, commit.id())?)
    }

    /// When the tenant's folder became what it is at the tip, or the time of the oldest commit within reach.
    pub fn changed_at(&self, tenant: &TenantId) -> Result<Timestamp, Error> {
        let oldest = self.at_url(|| Ok(self.first_parents()?.last().map_or(0, |commit| commit.time().seconds())))?;
        let oldest = Timestamp::from_second(oldest).unwrap_or_default();
        Ok(self.log(tenant)?.first().map_or(oldest, |entry| entry.at))
    }

    /// The newest commit within reach that has the tenant's folder, and its time.
    pub fn last_with(&self, tenant: &TenantId) -> Result<Option<(CommitId, Timestamp)>, Error> {
        self.at_url(|| {
            for commit in self.first_parents()? {
                let folder = tree::entry(&commit.tree()?, &self.location.tenant_folder(tenant))?;
                if folder.is_some_and(|entry| tree::is_folder(&entry)) {
                    let at = Timestamp::from_second(commit.time().seconds()).unwrap_or_default();
                    return Ok(Some((commit_id(commit.id()), at)));
                }
            }
            Ok(None)
        })
    }

    pub(crate) fn copy_folder(&self, id: &CommitId, tenant: &TenantId, to: &Repository) -> Result<Option<Oid>, Error> {
        self.at_url(|| {
            let folder = self.commit(id.as_str()).map(|commit| self.folder(&commit, tenant)).transpose()?.flatten();
            folder.map(|folder| tree::copy(&self.remote.repository, folder, to).map(|()| folder)).transpose()
        })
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

    /// Whether two commits within reach have different folders of the tenant.
    pub fn differs(&self, tenant: &TenantId, one: &CommitId, other: &CommitId) -> bool {
        let folder = |id: &CommitId| self.folder(&self.commit(id.as_str())?, tenant).ok().flatten();
        folder(one) != folder(other)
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
