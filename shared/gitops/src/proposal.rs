//! The branch of a pull request.
//!
//! While it holds only Tenantry's commit, that is replaced. Once a reviewer has added to it, nothing is: Tenantry's
//! commits form a line of their own, which is merged in, so Git itself keeps the reviewer's edits or shows a conflict.

use git2::{Commit, FileMode, Index, Oid, Signature, Sort, Tree};
use tenantry_domain::commit_message::is_of_a_change;
use tenantry_domain::model::git::{GitLocation, RefName};
use tenantry_domain::model::ids::{CommitId, TenantId};
use tenantry_domain::model::review::Published;

use crate::remote::{Depth, Remote, is_lost_race};
use crate::{Branch, Error, Fault, blocking, tree};

/// A request follows its base at each sweep, so the two part no further back than this.
const REACH: u16 = 256;
/// For a new request, whose base was fetched moments ago.
const NEW_REACH: u16 = 8;

pub struct Proposal {
    remote: Remote,
    location: GitLocation,
    name: String,
    /// `None` if the branch is new.
    head: Option<Oid>,
    /// The commit that the changes were planned on.
    base: Oid,
    /// By path. `None` has a folder removed.
    folders: Vec<(String, Option<Oid>)>,
    /// For those that are planned again, the tree that Tenantry proposed last.
    earlier: Vec<(String, Option<Oid>)>,
}

/// The branch cannot take the change. It says why, and is left as it is.
pub struct Conflict(pub String);

/// Where the branch stands against its base.
struct Standing<'a> {
    head: Commit<'a>,
    /// The last of Tenantry's own line.
    ours: Commit<'a>,
    fork: Commit<'a>,
    /// Someone else has amended or rebased a commit of that line, so it may hold their edits.
    was_rewritten: bool,
}

impl Standing<'_> {
    fn is_only_ours(&self) -> bool {
        self.head.id() == self.ours.id() && self.ours.parent_ids().eq([self.fork.id()]) && !self.was_rewritten
    }
}

fn folder_in(root: &Tree<'_>, path: &str) -> Result<Option<Oid>, Fault> {
    Ok(tree::entry(root, path)?.filter(tree::is_folder).map(|entry| entry.id()))
}

impl Proposal {
    pub(crate) fn open(
        remote: Remote,
        location: GitLocation,
        branch: &RefName,
        base: &CommitId,
    ) -> Result<Self, Fault> {
        let (name, base_name) = (format!("refs/heads/{branch}"), format!("refs/heads/{}", location.branch));
        let exists = remote.refs()?.tips.contains_key(&name);
        let [own, of_base] = [&name, &base_name].map(|name| format!("+{name}:{name}"));
        match exists {
            true => remote.fetch(&[&own, &of_base], Depth::Commits(REACH))?,
            false => remote.fetch(&[&of_base], Depth::Commits(NEW_REACH))?,
        }
        let head = exists.then(|| remote.repository.refname_to_id(&name)).transpose()?;
        let base = remote.repository.find_commit(base.as_str().parse()?).map_err(|_| Fault::Moved)?.id();
        remote.repository.odb()?.add_new_mempack_backend(1_000)?;
        Ok(Self { remote, location, name, head, base, folders: Vec::new(), earlier: Vec::new() })
    }

    /// Proposes the tenant's folder as it is staged in `planned`, in place of whatever Tenantry has proposed for it.
    pub fn set_folder(
        &mut self,
        planned: &Branch,
        tenant: &TenantId,
        published: Option<&Published>,
    ) -> Result<(), Error> {
        let tree = |published: &Published| published.folder.as_ref().and_then(|id| id.parse().ok());
        self.earlier.extend(published.map(|it| (self.location.tenant_folder(tenant), tree(it))));
        let folder =
            planned.copy_staged(tenant, &self.remote.repository).map_err(|fault| fault.at(&self.location.url))?;
        self.folders.push((self.location.tenant_folder(tenant), folder));
        Ok(())
    }

    /// Takes back whatever Tenantry has proposed for the tenant.
    pub fn withdraw(&mut self, tenant: &TenantId) -> Result<(), Error> {
        let path = self.location.tenant_folder(tenant);
        let in_base = || folder_in(&self.remote.repository.find_commit(self.base)?.tree()?, &path);
        let folder = in_base().map_err(|fault| fault.at(&self.location.url))?;
        self.folders.push((path, folder));
        Ok(())
    }

    /// That of Tenantry's last commit, which names all its tenants. It is empty for a new branch.
    pub fn message(&self) -> Result<String, Error> {
        let standing = self.head.map(|head| self.standing(head)).transpose();
        let standing = standing.map_err(|fault| fault.at(&self.location.url))?.flatten();
        Ok(standing.map(|it| String::from_utf8_lossy(it.ours.message_bytes()).into_owned()).unwrap_or_default())
    }

    /// Whether deleting the branch would lose nobody's work.
    pub fn is_only_ours(&self) -> bool {
        self.head.and_then(|head| self.standing(head).ok()?).is_some_and(|standing| standing.is_only_ours())
    }

    /// Whether the host has the branch.
    pub fn exists(&self) -> bool {
        self.head.is_some()
    }

    /// Brings the branch up to its base, with the folders that were set. [`Fault::Moved`] means: start again.
    pub async fn push(self, message: String) -> Result<Result<(), Conflict>, Error> {
        let url = self.location.url.clone();
        let push = move || {
            let head = match self.next_head(&message)? {
                Ok(head) if Some(head) == self.head => return Ok(Ok(())),
                Ok(head) => head,
                Err(conflict) => return Ok(Err(conflict)),
            };
            match self.remote.replace(&self.name, self.head, head) {
                Err(Fault::Rejected { reason, .. }) if is_lost_race(&reason) => Err(Fault::Moved),
                pushed => pushed.map(Ok),
            }
        };
        blocking(push).await.map_err(|fault| fault.at(&url))
    }

    /// `None` if people have rewritten the branch so that Tenantry's commit, or the fork, is gone.
    fn standing(&self, head: Oid) -> Result<Option<Standing<'_>>, Fault> {
        let repository = &self.remote.repository;
        let Ok(fork) = repository.merge_base(head, self.base) else { return Ok(None) };
        let mut walk = repository.revwalk()?;
        walk.set_sorting(Sort::TOPOLOGICAL)?;
        walk.push(head)?;
        walk.hide(self.base)?;
        let mut line = walk.map(|id| repository.find_commit(id?)).collect::<Result<Vec<_>, _>>()?;
        line.retain(|it| {
            self.is_tenantry(&it.author()) && is_of_a_change(&String::from_utf8_lossy(it.message_bytes()))
        });
        let was_rewritten = line.iter().any(|commit| !self.is_tenantry(&commit.committer()));
        let (head, fork) = (repository.find_commit(head)?, repository.find_commit(fork)?);
        Ok(line.into_iter().next().map(|ours| Standing { head, ours, fork, was_rewritten }))
    }

    fn is_tenantry(&self, who: &Signature<'_>) -> bool {
        who.email_bytes() == self.remote.author.email.as_bytes()
    }

    fn next_head(&self, message: &str) -> Result<Result<Oid, Conflict>, Fault> {
        let base = self.remote.repository.find_commit(self.base)?;
        let Some(head) = self.head else {
            return self
                .commit(message, &self.with_folders(&base.tree()?, &self.folders)?, &[&base])
                .map(|it| Ok(it.id()));
        };
        let Some(standing) = self.standing(head)? else {
            return Ok(Err(Conflict("its branch was rewritten, and no longer shows Tenantry's commit".to_owned())));
        };
        if standing.is_only_ours() {
            return self.replace(&standing, &base, message);
        }
        // An amended commit does not show which lines are a person's, so a new plan would overwrite them.
        for (path, proposed) in self.earlier.iter().filter(|_| standing.was_rewritten) {
            let found = folder_in(&standing.ours.tree()?, path)?;
            if found != *proposed && !self.folders.contains(&(path.clone(), found)) {
                return Ok(Err(Conflict(format!("{path} was amended in Tenantry's own commit, and has a newer plan"))));
            }
        }
        self.add_to(&standing, &base, message)
    }

    fn replace(
        &self,
        Standing { ours, fork, .. }: &Standing<'_>,
        base: &Commit<'_>,
        message: &str,
    ) -> Result<Result<Oid, Conflict>, Fault> {
        // The folders that are planned afresh take no part in the merge.
        let (forked, mut as_forked) = (fork.tree()?, Vec::new());
        for (path, _) in &self.folders {
            as_forked.push((path.clone(), folder_in(&forked, path)?));
        }
        let others = self.with_folders(&ours.tree()?, &as_forked)?;
        let merged = match self.tree_of(self.remote.repository.merge_trees(&forked, &others, &base.tree()?, None)?)? {
            Ok(merged) => self.with_folders(&merged, &self.folders)?,
            Err(conflict) => return Ok(Err(conflict)),
        };
        let is_same =
            fork.id() == base.id() && merged.id() == ours.tree_id() && ours.message_bytes() == message.as_bytes();
        Ok(Ok(if is_same { ours.id() } else { self.commit(message, &merged, &[base])?.id() }))
    }

    fn add_to(
        &self,
        Standing { head, ours, .. }: &Standing<'_>,
        base: &Commit<'_>,
        message: &str,
    ) -> Result<Result<Oid, Conflict>, Fault> {
        let title = format!("Merge {}", self.location.branch);
        if self.folders.is_empty() {
            return Ok(self.merge(&title, head, base)?.map(|merged| merged.id()));
        }
        // Apart from the change, which a host that rebases would otherwise drop with the merge.
        let current = match self.merge(&title, ours, base)? {
            Ok(current) => current,
            Err(conflict) => return Ok(Err(conflict)),
        };
        let changed = self.commit(message, &self.with_folders(&current.tree()?, &self.folders)?, &[&current])?;
        Ok(self.merge("Merge Tenantry's newer plan", head, &changed)?.map(|merged| merged.id()))
    }

    fn merge(&self, title: &str, into: &Commit<'_>, other: &Commit<'_>) -> Result<Result<Commit<'_>, Conflict>, Fault> {
        let repository = &self.remote.repository;
        match repository.merge_base(into.id(), other.id())? {
            shared if shared == other.id() => Ok(Ok(repository.find_commit(into.id())?)),
            shared if shared == into.id() => Ok(Ok(repository.find_commit(other.id())?)),
            _ => match self.tree_of(repository.merge_commits(into, other, None)?)? {
                Ok(merged) => self.commit(title, &merged, &[into, other]).map(Ok),
                Err(conflict) => Ok(Err(conflict)),
            },
        }
    }

    fn tree_of(&self, mut merged: Index) -> Result<Result<Tree<'_>, Conflict>, Fault> {
        let repository = &self.remote.repository;
        if let Some(conflict) = merged.conflicts()?.next().transpose()? {
            let path = conflict.our.or(conflict.their).map(|entry| entry.path).unwrap_or_default();
            return Ok(Err(Conflict(format!("two changes to {} conflict", String::from_utf8_lossy(&path)))));
        }
        Ok(Ok(repository.find_tree(merged.write_tree_to(repository)?)?))
    }

    fn with_folders(&self, root: &Tree<'_>, folders: &[(String, Option<Oid>)]) -> Result<Tree<'_>, Fault> {
        let repository = &self.remote.repository;
        let changes =
            Vec::from_iter(folders.iter().map(|(path, id)| (path.as_str(), id.map(|id| (id, FileMode::Tree)))));
        let root = match tree::edit(repository, Some(root.id()), &changes)? {
            Some(root) => root,
            None => repository.treebuilder(None)?.write()?,
        };
        Ok(repository.find_tree(root)?)
    }

    fn commit(&self, message: &str, tree: &Tree<'_>, parents: &[&Commit<'_>]) -> Result<Commit<'_>, Fault> {
        let (repository, author) = (&self.remote.repository, &self.remote.author);
        let author = Signature::now(&author.name, &author.email)?;
        Ok(repository.find_commit(repository.commit(None, &author, &author, message, tree, parents)?)?)
    }
}
