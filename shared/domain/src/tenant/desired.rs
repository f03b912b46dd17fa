//! What a tenant is to have: a version of its group, and the ways in which it stands apart.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::intake::Accepted;
use super::spec::TenantSpec;
use super::{Deferral, Rotation, TenantState};
use crate::group::{GroupContent, Lineage};
use crate::model::consent::Consent;
use crate::model::exception::Exceptions;
use crate::model::hold::Hold;
use crate::model::ids::{AppDir, GroupId, RolloutId, TierName};
use crate::model::revisions::Revisions;
use crate::model::version::{Upgrade, Version};

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Desired {
    /// Chosen by the first claim, then moved by rollouts.
    pub target: Option<Target>,
    pub pin: Option<Hold>,
    pub suspension: Option<Hold>,
    pub deferral: Option<Deferral>,
    pub rotations: BTreeMap<AppDir, Rotation>,
    pub exceptions: Exceptions,
    pub accepted: Option<Accepted>,
    pub accepted_spec: Option<TenantSpec>,
    pub revisions: Revisions,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Target {
    pub group: GroupId,
    pub version: u64,
    /// The sequence of the newest rollout that marked the tenant. Older rollouts leave it alone.
    #[serde(default)]
    pub sequence: u64,
    /// That rollout's group, if a rollback has taken the tenant to another since.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    sequence_group: Option<GroupId>,
    /// The rollout that set `version`, if one did.
    #[serde(default)]
    pub rollout: Option<RolloutId>,
    /// The sequence of the last rollout that changed `version`.
    #[serde(default)]
    pub moved_by: u64,
    /// Where a rollback takes the tenant: what it had before the rollouts that a rollback would undo.
    #[serde(default)]
    pub fallback: Option<Version>,
    /// Until the push: this is a rollback, so an app that comes back gets the hand edits that it had.
    #[serde(default)]
    pub restores: bool,
    #[serde(default)]
    pub consent: Consent,
    /// Until the push: running apps and `base/` are brought to a version's template and values.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub upgrade: Option<Upgrade>,
    /// Until the push: folders and list elements that are missing are put back.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub mends: bool,
    /// Until the cluster has shown them well: apps that are verified even if the push does not touch them.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub proves: BTreeSet<AppDir>,
    /// Required apps, which stay as they are if a rollback has led to a version that has them off.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub keeps: BTreeSet<AppDir>,
}

impl Target {
    /// Whether one of `group`'s rollouts after `sequence` set this version.
    pub fn was_moved_after(&self, group: &GroupId, sequence: u64) -> bool {
        &self.group == group && self.moved_by > sequence
    }

    pub fn version(&self) -> Version {
        Version { group: self.group.clone(), version: self.version }
    }

    /// The sequence of the newest of `group`'s rollouts that marked the tenant, or 0.
    pub fn sequence_in(&self, group: &GroupId) -> u64 {
        if self.sequence_group.as_ref().unwrap_or(&self.group) == group { self.sequence } else { 0 }
    }
}

impl Desired {
    /// As it was accepted, so that another program cannot change it in the middle of a run.
    pub fn tier(&self) -> Option<&TierName> {
        self.accepted_spec.as_ref()?.tier.as_ref()
    }

    /// A version's list, as this tenant gets it.
    pub fn share_of<'a>(&self, content: &'a GroupContent) -> Cow<'a, GroupContent> {
        content.for_tenant(self.tier(), &self.exceptions)
    }

    pub fn version(&self) -> Option<Version> {
        self.target.as_ref().map(Target::version)
    }

    pub fn sequence_in(&self, group: &GroupId) -> u64 {
        self.target.as_ref().map_or(0, |target| target.sequence_in(group))
    }
}

impl TenantState {
    /// Sets the version, and keeps the place among the rollouts of `group`, which is the plane's.
    pub(super) fn aim(&mut self, to: Version, group: &GroupId) -> &mut Target {
        // Another program's request for the latest version is older than this, so this wins.
        if let Some(queued) = &mut self.work.queued {
            queued.to_latest = false;
        }
        let (sequence, held, earlier) =
            (self.desired.sequence_in(group), self.git.version(), self.desired.target.take());
        let (moved_by, fallback) = match earlier {
            Some(earlier) if earlier.version() == to => (earlier.moved_by, earlier.fallback),
            _ => (0, held.filter(|held| held != &to)),
        };
        self.desired.target.insert(Target {
            sequence_group: (&to.group != group).then(|| group.clone()),
            group: to.group,
            version: to.version,
            sequence,
            rollout: None,
            moved_by,
            fallback,
            restores: false,
            consent: Consent::default(),
            upgrade: None,
            mends: false,
            proves: BTreeSet::new(),
            keeps: BTreeSet::new(),
        })
    }

    /// [`Self::aim`], for a change that can be rolled back. With `extends`, it is undone together with the one before.
    pub(super) fn advance(&mut self, to: Version, group: &GroupId, extends: bool) -> &mut Target {
        let earlier = self.desired.target.clone();
        let restores = earlier.as_ref().is_some_and(|earlier| earlier.restores);
        let earlier = earlier.filter(|earlier| earlier.version() != to);
        let target = self.aim(to, group);
        let kept = match earlier {
            // What Git holds is the version that was being taken back.
            Some(earlier) if earlier.restores => earlier.fallback.clone().or(Some(earlier.version())),
            Some(earlier) if extends => earlier.fallback,
            Some(_) | None => None,
        };
        (target.fallback, target.restores) = (kept.or(target.fallback.take()), restores);
        target
    }

    /// Moves on to `version` outside any rollout, and back only from a version that a rollback has undone. What a
    /// rollout has asked for is still done.
    pub(super) fn move_on(&mut self, group: &GroupId, lineage: &Lineage, version: u64) -> bool {
        let earlier = self.desired.target.clone().filter(|target| &target.group == group);
        let stays = |at: u64| at == version || (at > version && !lineage.has_undone(at));
        if earlier.as_ref().is_some_and(|earlier| stays(earlier.version)) {
            return false;
        }
        let earlier = earlier.filter(|earlier| !lineage.has_undone(earlier.version));
        let target = self.advance(Version { group: group.clone(), version }, group, false);
        if let Some(earlier) = earlier {
            (target.upgrade, target.proves) = (earlier.upgrade, earlier.proves);
        }
        true
    }
}
