//! The rollout of a group's shared secrets. It has the group's waves and gates, and nothing to roll back to.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::ControlFlow::{self, Break, Continue};

use super::{Kind, Outcome, Rollout, Stage};
use crate::group::{Group, Ledger, Strategy};
use crate::join;
use crate::model::entry::{EntryVersion, VersionId};
use crate::model::ids::{AppDir, PlaneId, RolloutId};
use crate::model::request::Ask;
use crate::tenant::{Change, EntryVersions, Tenant};

impl Rollout {
    /// `planes` are those of the group that have a cluster. The ledger notes it as the newest rotation.
    pub fn start_rotation(
        id: RolloutId,
        group: &Group,
        (versions, planes): (BTreeMap<AppDir, VersionId>, BTreeSet<PlaneId>),
        ledger: &mut Ledger,
        ask: Ask<'_>,
    ) -> Self {
        let strategy = Strategy { auto_rollback: false, ..group.content.delivery.strategy.clone().unwrap_or_default() };
        let earlier = ledger.rolling().secrets.clone();
        let mut new = versions.clone();
        new.retain(|app, version| !earlier.is_released(app, version));
        let changes = format!("shared secrets: {}", join(new.keys()));
        let note = format!("It rotates the shared secrets of {}, and changes no file.", join(new.keys()));

        // On a copy, because it takes no place among the rollouts of versions.
        let mut rollout = Self::start(id.clone(), Kind::Rotation(new), &group.id, strategy, &mut ledger.clone(), ask);
        let terms = &mut rollout.terms;
        (terms.version, terms.sequence, terms.baseline) = (ledger.version_for_new_tenant(), 0, None);
        (terms.planes, terms.previous, terms.notes) = (planes, earlier.rollout, vec![note]);
        terms.changes = changes;
        terms.shares = group.content.shares();
        rollout.progress.stage = Stage::Assigning;
        ledger.add_shared_secrets(versions, Some(id));
        rollout
    }

    pub fn rotation(&self) -> Option<&BTreeMap<AppDir, VersionId>> {
        match &self.terms.kind {
            Kind::Rotation(versions) => Some(versions),
            Kind::Propagation | Kind::Upgrade(_) | Kind::Rollback(_) => None,
        }
    }

    /// What it gives the tenant: nothing for an app that it does not run, or has its own entry for.
    fn rotations_of(&self, tenant: &Tenant) -> EntryVersions {
        let reads = |dir: &AppDir| {
            tenant.git().applied.as_ref().is_some_and(|applied| applied.apps.contains_key(dir))
                && tenant.health().secrets.get(dir).is_none_or(|held| held.is_shared)
                && tenant.desired().rotations.get(dir).is_none_or(|coming| coming.version.is_shared)
        };
        let versions = self.rotation().into_iter().flatten().filter(|(dir, _)| reads(dir));
        versions.map(|(dir, id)| (dir.clone(), EntryVersion { id: id.clone(), is_shared: true })).collect()
    }

    /// The rotated secrets that the tenant cannot prove.
    pub(super) fn unread_by(&self, tenant: &Tenant) -> Vec<AppDir> {
        let read = self.rotations_of(tenant);
        self.rotation().into_iter().flat_map(BTreeMap::keys).filter(|dir| !read.contains_key(dir)).cloned().collect()
    }

    /// Those that it skips get the secrets once they are released.
    pub(super) fn rotation_for(
        &self,
        tenant: &Tenant,
        earlier: Option<&Outcome>,
    ) -> ControlFlow<Outcome, Change<'static>> {
        let versions = self.rotations_of(tenant);
        if versions.is_empty() || !self.terms.planes.contains(tenant.plane()) {
            return Break(Outcome::Skipped);
        }
        match (earlier, &tenant.desired().pin) {
            (Some(Outcome::Succeeded), _) => Continue(Change::Recheck(versions.into_keys().collect())),
            (Some(Outcome::Failed { .. }), _) => Continue(Change::Retry { provision: false, take: None }),
            (_, Some(pin)) => Break(Outcome::Pinned { pin: pin.clone() }),
            _ if !tenant.may_rotate_now() => Break(Outcome::Skipped),
            _ => Continue(Change::Rotate(versions)),
        }
    }
}
