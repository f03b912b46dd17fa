//! What Tenantry's last pushes changed in a tenant's folder, so that a rollback can take just that back.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::applied::{Applied, Held};
use super::ids::CommitId;
use super::limits::PUSHES_KEPT;
use super::part::Part;
use super::version::Version;

/// Oldest first.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct History(Vec<Push>);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Push {
    from: Version,
    to: Version,
    #[serde(flatten)]
    commits: Commits,
    /// Each part that it changed, as it was. `None` for an app that it added.
    before: BTreeMap<Part, Option<Held>>,
}

/// Where Git shows a change, as far as that is known.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Commits {
    pub parent: Option<CommitId>,
    pub commit: Option<CommitId>,
    /// The parts whose change is more than those two commits show, as when people had set the new tag already.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub inexact: BTreeSet<Part>,
}

/// One push, as one part saw it.
#[derive(Debug, Clone)]
pub struct Step<'a> {
    pub from: &'a Version,
    pub to: &'a Version,
    pub before: Option<Held>,
    pub after: Option<Held>,
    /// The commits that hold `before` and `after`.
    pub parent: Option<&'a CommitId>,
    pub commit: Option<&'a CommitId>,
    /// The commit that was pushed, even if it does not hold just `after`.
    pub pushed: Option<&'a CommitId>,
}

impl Step<'_> {
    /// Whether the part stayed, and got another template or other values.
    pub fn is_rewrite(&self) -> bool {
        self.before.as_ref().zip(self.after.as_ref()).is_some_and(|(before, after)| before.inputs() != after.inputs())
    }
}

impl History {
    /// Notes the way from `old` to `new`. A folder that is made afresh starts with no history.
    pub fn record(&mut self, old: &Applied, new: &Applied, commits: &Commits) {
        let Some((from, to)) = old.as_version().zip(new.as_version()) else { return self.0.clear() };
        let parts: BTreeSet<Part> = old.parts().chain(new.parts()).map(|(part, _)| part).collect();
        let before: BTreeMap<Part, Option<Held>> = parts
            .into_iter()
            .map(|part| (old.held(&part), part))
            .filter(|(before, part)| before != &new.held(part))
            .map(|(before, part)| (part, before))
            .collect();
        if !before.is_empty() {
            self.0.push(Push { from, to, commits: commits.clone(), before });
            self.prune(new);
        }
    }

    /// Of older pushes, a part keeps its last change and its last rewrite.
    fn prune(&mut self, applied: &Applied) {
        let older = self.0.len().saturating_sub(PUSHES_KEPT);
        let parts: BTreeSet<Part> = self.0[..older].iter().flat_map(|push| push.before.keys().cloned()).collect();
        for part in parts {
            let last_rewrite = self.steps(&part, applied).iter().position(Step::is_rewrite);
            let pushes = self.0.iter_mut().enumerate().rev().filter(|(_, push)| push.before.contains_key(&part));
            let mut has_gap = false;
            for (age, (_, push)) in pushes.enumerate().filter(|(age, (index, _))| *age > 0 && *index < older) {
                if Some(age) != last_rewrite {
                    push.before.remove(&part);
                    push.commits.inexact.remove(&part);
                    has_gap = true;
                } else if has_gap {
                    // It now stands for the changes that were dropped after it, too.
                    push.commits.inexact.insert(part.clone());
                }
            }
        }
        self.0.retain(|push| !push.before.is_empty());
    }

    /// The changes that led to `applied`, newest first.
    pub fn steps(&self, part: &Part, applied: &Applied) -> Vec<Step<'_>> {
        let (mut steps, mut after) = (Vec::new(), applied.held(part));
        for Push { from, to, commits, before } in self.0.iter().rev() {
            let Some(before) = before.get(part) else { continue };
            let (parent, pushed) = (commits.parent.as_ref(), commits.commit.as_ref());
            let commit = pushed.filter(|_| !commits.inexact.contains(part));
            let after = std::mem::replace(&mut after, before.clone());
            steps.push(Step { from, to, before: before.clone(), after, parent, commit, pushed });
        }
        steps
    }

    /// The version whose push changed the part last.
    pub fn last_change(&self, part: &Part) -> Option<&Version> {
        self.0.iter().rfind(|push| push.before.contains_key(part)).map(|push| &push.to)
    }

    /// The parts that changed on the way to a later version than `released`, or in another group.
    pub fn changed_since(&self, released: &Version) -> impl Iterator<Item = &Part> {
        let is_later = move |push: &&Push| push.to.group == released.group && push.to.version > released.version;
        self.0.iter().filter(is_later).flat_map(|push| push.before.keys())
    }

    /// For a change that someone has reverted in Git.
    pub(crate) fn forget_last(&mut self, part: &Part) {
        self.0.iter_mut().rev().find_map(|push| push.before.remove(part));
        self.0.retain(|push| !push.before.is_empty());
    }

    /// Every commit that it knows, newest first.
    pub fn commits(&self) -> impl Iterator<Item = &CommitId> {
        self.0.iter().rev().flat_map(|Push { commits, .. }| commits.commit.iter().chain(&commits.parent))
    }

    /// For a commit that the repository no longer has.
    pub fn forget_commit(&mut self, gone: &CommitId) {
        for Push { commits, .. } in &mut self.0 {
            commits.parent.take_if(|parent| parent == gone);
            commits.commit.take_if(|commit| commit == gone);
        }
    }
}
