//! Bringing a tenant's Secrets to newer versions of their entries. That is part of a verification, and needs no Git.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::work::Task;
use super::{Desired, Look, Tenant, TenantState};
use crate::model::entry::{Entries, EntryVersion, VersionId, own_entry_name};
use crate::model::failure::Code;
use crate::model::ids::AppDir;
use crate::model::request::Ask;
use crate::model::unverified::{Touched, Unverified};

pub type EntryVersions = BTreeMap<AppDir, EntryVersion>;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Rotation {
    pub version: EntryVersion,
    stage: Stage,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Stage {
    Due,
    /// The Secret has it, and the cluster is yet to show its readers well.
    Written,
    /// Only a retry or a newer version tries again, so that a bad entry fails no other change.
    Failed,
}

impl Desired {
    pub fn due_rotations(&self) -> impl Iterator<Item = (&AppDir, &EntryVersion)> {
        self.rotations.iter().filter(|(_, it)| it.stage == Stage::Due).map(|(dir, it)| (dir, &it.version))
    }

    /// A run may have died between writing a Secret and the end of its verification.
    pub(super) fn has_open_rotations(&self) -> bool {
        self.rotations.values().any(|it| it.stage != Stage::Failed)
    }

    pub(super) fn retry_rotations(&mut self) {
        self.restage(Stage::Failed, Stage::Due);
    }

    pub(super) fn fail_rotations(&mut self) {
        self.restage(Stage::Due, Stage::Failed);
    }

    fn restage(&mut self, from: Stage, to: Stage) {
        self.rotations.values_mut().filter(|it| it.stage == from).for_each(|it| it.stage = to);
    }
}

impl Tenant {
    /// For each app whose Secret is not from it, the current version of its entry. `shared` are the group's.
    pub fn stale_secrets(&self, entries: &Entries, shared: &BTreeMap<AppDir, VersionId>) -> EntryVersions {
        let current = |dir: &AppDir| {
            let own = entries.0.get(&own_entry_name(&self.id, dir));
            match own.filter(|(_, changed_at)| Some(*changed_at) > self.life().predecessor_left_at) {
                Some((id, _)) => Some(EntryVersion { id: id.clone(), is_shared: false }),
                None => Some(EntryVersion { id: shared.get(dir)?.clone(), is_shared: true }),
            }
        };
        let applied = self.git().applied.iter().filter(|applied| applied.version.is_some() && !self.is_leaving());
        let all = applied.flat_map(|applied| applied.apps.keys()).filter_map(|dir| Some((dir.clone(), current(dir)?)));
        all.filter(|(dir, version)| self.health().secrets.get(dir) != Some(version)).collect()
    }

    /// Work runs the failed change again too. Nobody has asked for that, so it must be one that is in Git already.
    pub fn may_rotate_now(&self) -> bool {
        let is_in_git = self.git().version().is_some_and(|version| Some(version) == self.desired().version());
        let may_be_mended = |code| matches!(code, Code::InvalidSecret | Code::DeadlinePassed | Code::SyncFailed);
        self.desired().suspension.is_none()
            && self.work().error().is_none_or(|error| is_in_git && may_be_mended(error.code))
    }

    /// One that may not rotate now does so in its next change.
    pub(super) fn rotate(&mut self, versions: EntryVersions, ask: Ask<'_>) {
        let mut is_new = false;
        for (dir, version) in versions {
            let rotations = &mut self.state.desired.rotations;
            if rotations.get(&dir).is_none_or(|earlier| earlier.version != version) {
                rotations.insert(dir, Rotation { version, stage: Stage::Due });
                is_new = true;
            }
        }
        let is_idle = self.work().is_idle();
        if self.may_rotate_now() && (is_new || (is_idle && self.desired().due_rotations().next().is_some())) {
            let is_all = is_idle && self.work().failed.is_none() && self.health().verified;
            self.retry(if is_all { Task::Recheck } else { Task::UpdateApps }, ask);
        }
    }

    /// Whether all that the cluster is asked is whether the apps are still well.
    pub fn is_after_soak(&self) -> bool {
        self.health().is_rechecking() && self.desired().rotations.values().all(|it| it.stage == Stage::Failed)
    }
}

impl TenantState {
    pub(super) fn record_secrets(&mut self, look: &Look) {
        for (dir, version) in &look.secrets {
            match self.desired.rotations.get_mut(dir) {
                Some(rotation) if &rotation.version == version => rotation.stage = Stage::Written,
                Some(_) | None => drop(self.health.secrets.insert(dir.clone(), version.clone())),
            }
        }
        let Some(applied) = &self.git.applied else { return };
        for (dir, app) in applied.apps.iter().filter(|(dir, _)| look.restarted.contains(*dir)) {
            let unverified = self
                .health
                .unverified
                .get_or_insert_with(|| Unverified { is_recheck: true, ..Unverified::of(applied) });
            unverified.apps.entry(dir.clone()).or_insert_with(|| Touched::unchanged(app)).is_seen = false;
            self.health.verified = false;
            // Another change may come between, and its verification then stands in for this one.
            self.desired.target.iter_mut().for_each(|target| _ = target.proves.insert(dir.clone()));
        }
    }

    /// At the end of a verification. Without a cluster there is no Secret to follow an entry.
    pub(super) fn end_rotations(&mut self, has_cluster: bool) {
        let ended = self.desired.rotations.extract_if(.., |_, it| it.stage == Stage::Written || !has_cluster);
        self.health.secrets.extend(ended.map(|(dir, rotation)| (dir, rotation.version)));
        let is_on = |dir: &AppDir| self.git.applied.as_ref().is_some_and(|applied| applied.apps.contains_key(dir));
        self.health.secrets.retain(|dir, _| is_on(dir));
        self.desired.rotations.retain(|dir, _| is_on(dir));
    }
}
