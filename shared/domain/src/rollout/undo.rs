//! A rollback once it is planned: what it undoes, and where that takes each tenant.

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Decision, Rollout, RolloutStatus};
use crate::group::Lineage;
use crate::join;
use crate::model::failure::{Code, Failure};
use crate::model::ids::{AppDir, RepositoryName, RolloutId};
use crate::model::part::Part;
use crate::model::version::Version;
use crate::tenant::Position;

/// What a rollback undoes.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Undo {
    /// The rollout that ends as `ROLLED_BACK`, if all of one is undone.
    pub rollout: Option<RolloutId>,
    /// The version that is gone back to. `None` if the group stays as it is, as after a plane's move.
    pub source: Option<u64>,
    /// Set if only this app goes back.
    #[serde(default)]
    pub app: Option<AppDir>,
    /// Set if only this image of that app goes back.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub image: Option<RepositoryName>,
    /// The group's required apps at the start.
    #[serde(default)]
    pub required: BTreeSet<AppDir>,
    /// A tenant that a rollout after this sequence moved may go back to an older version of its own.
    /// `None` if the operator named the version or the app.
    pub(super) since_sequence: Option<u64>,
    /// For each version that tenants may be at, its copy. With none, all get the rollback's own version.
    #[serde(default)]
    pub(super) copies: Vec<(u64, u64)>,
}

impl Undo {
    /// Whether `version` is `earlier` or follows from it, for the one app or image that goes back.
    pub(super) fn includes(&self, lineage: &Lineage, version: u64, earlier: u64) -> bool {
        match &self.image {
            Some(image) => lineage.image_line(image).includes(version, earlier),
            None => lineage.line(&self.app.clone().map_or(Part::Base, Part::App)).includes(version, earlier),
        }
    }

    fn copy(&self, version: u64) -> Option<u64> {
        self.copies.iter().find(|(base, _)| *base == version).map(|(_, copy)| *copy)
    }

    pub(super) fn copy_of(&self, version: u64) -> u64 {
        self.copy(version).unwrap_or(version)
    }
}

impl Rollout {
    /// The version that this rollout takes the tenant to, if any.
    pub(super) fn destination(&self, tenant: &Position, lineage: &Lineage) -> Option<Version> {
        let in_group = |version| Version { group: self.terms.app_group.clone(), version };
        let target = tenant.target.as_ref();
        let Some(undo) = self.undo() else {
            let is_foreign = target.is_some_and(|target| target.group != self.terms.app_group);
            return (!is_foreign || tenant.plane.as_ref().is_some_and(|plane| self.terms.planes.contains(plane)))
                .then(|| in_group(self.terms.version));
        };
        if let Some(own) = self.own_version(tenant, lineage) {
            return Some(own);
        }
        let (source, target) = (undo.source?, target.filter(|target| target.group == self.terms.app_group)?);
        let copy = undo.copy(target.version);
        if undo.app.is_some() {
            // The rest of a change that failed must neither ride along nor stand in the way.
            let held =
                tenant.stuck_at.as_ref().filter(|held| held.group == self.terms.app_group).map(|held| held.version);
            let lacks_change = |held: &u64| undo.includes(lineage, source, *held);
            let from_held = held.and_then(|held| undo.copy(held).or(Some(held).filter(lacks_change)));
            return copy.map(|copy| in_group(from_held.unwrap_or(copy)));
        }
        // A tenant that is further back has none of the change, and is not brought forward unless a version was named.
        let line = lineage.line(&Part::Base);
        if undo.since_sequence.is_some() && is_before(lineage, target.version, source) {
            let is_on_its_way = tenant
                .in_git
                .as_ref()
                .is_some_and(|it| it.group == self.terms.app_group && !line.includes(source, it.version));
            return is_on_its_way.then(|| target.version());
        }
        // One that was pinned at the start has no copy of its own. One that came since has a copy already.
        let first_copy = undo.copies.iter().map(|(_, copy)| *copy).min().unwrap_or(self.terms.version);
        copy.or((target.version < first_copy).then_some(first_copy)).map(in_group)
    }

    /// What the tenant had before the rollouts that are undone, if that is not the source and has none of their change.
    pub(super) fn own_version(&self, tenant: &Position, lineage: &Lineage) -> Option<Version> {
        let (undo, target) = (self.undo()?, tenant.target.as_ref()?);
        if !undo.since_sequence.is_some_and(|since| target.was_moved_after(&self.terms.app_group, since)) {
            return None;
        }
        let own = target.fallback.clone()?;
        (own.group != self.terms.app_group || undo.source.is_none_or(|source| is_before(lineage, own.version, source)))
            .then_some(own)
    }

    /// For a rollback, whether the tenant's apps may change, and not only its version number.
    pub(super) fn takes_back_from(&self, tenant: &Position, lineage: &Lineage) -> bool {
        let source = self.undo().and_then(|undo| undo.source);
        let has_source =
            tenant.target.as_ref().is_some_and(|it| it.group == self.terms.app_group && Some(it.version) == source);
        self.destination(tenant, lineage).is_some() && !has_source
    }

    /// For a rollout whose rollback is retried.
    pub fn follow_again(&mut self, rollback: &Self, now: Timestamp) {
        if self.progress.rolled_back_by.as_ref() == Some(rollback.id()) {
            self.hand_over(now);
        }
    }

    /// A rollout that is being rolled back runs until that has ended, so that `ROLLED_BACK` means that it is over.
    pub fn follow_rollback(&mut self, rollback: Option<&Self>, now: Timestamp) -> Decision {
        let (status, next_step) = match rollback.map(|rollback| rollback.progress.status) {
            Some(RolloutStatus::Running) => return Decision::Poll,
            Some(RolloutStatus::Success) => {
                (RolloutStatus::RolledBack, "Mend each cause, then make the change again.".into())
            }
            Some(RolloutStatus::Superseded) => (RolloutStatus::Superseded, "See the newer rollout.".into()),
            _ => (
                RolloutStatus::Failed,
                format!("Its rollback did not succeed; see rollout {}.", join(&self.progress.rolled_back_by)),
            ),
        };
        let by_hand = (status == RolloutStatus::Failed).then(|| "it was being rolled back".to_owned());
        self.progress.error = self
            .progress
            .error
            .take()
            .map(|error| error.cause)
            .or(by_hand)
            .map(|cause| Failure::new(Code::TenantsFailed, cause, next_step));
        self.stop(status, now)
    }
}

/// Whether `version` led to `later`, and is not the same.
fn is_before(lineage: &Lineage, version: u64, later: u64) -> bool {
    let line = lineage.line(&Part::Base);
    line.original(version) != line.original(later) && line.includes(later, version)
}
