//! What Tenantry keeps about a group beside its versions: which are rolled out, and which may be handed out.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::Lineage;
use crate::model::ids::{PlaneId, RepositoryName, RolloutId, Tag};

/// It outlives the group, so that a group made again under the same id never reuses a version number.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct GroupState {
    pub latest_version: u64,
    /// Whether the latest version has a strategy.
    pub is_gated: bool,
    /// The version of the last rollout that reached every wave within its budget. Before any has, the version that
    /// the first tenants got.
    pub released_version: Option<u64>,
    /// The last rollout that got to the end of its last wave, whatever failed. No rollback reaches back past it unasked.
    pub completed: Option<Milestone>,
    /// The one before it that had another version.
    pub completed_before: Option<Milestone>,
    pub lineage: Lineage,
    pub rollout_sequence: u64,
    pub newest_rollout: Option<RolloutId>,
    /// The newest rollout, until it succeeds.
    pub unreleased_rollout: Option<RolloutId>,
    /// The tags of the latest version that a deployer set, and so may ship.
    pub deployer_tags: BTreeMap<RepositoryName, Tag>,
    pub planes: BTreeSet<PlaneId>,
    /// Those that came from another group, until a rollout has taken their tenants over.
    pub moved_planes: BTreeSet<PlaneId>,
    /// Raised when tenants join during a rollout. That write stops the rollout from ending on an older listing.
    pub late_joins: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Milestone {
    pub sequence: u64,
    pub version: u64,
}

impl GroupState {
    /// A version that is still being rolled out, or was stopped, is not given to new customers.
    pub fn version_for_new_tenant(&self) -> u64 {
        let is_held_back = self.is_gated || self.unreleased_rollout.is_some();
        self.released_version.filter(|_| is_held_back).unwrap_or(self.latest_version)
    }

    /// What another program gets when it asks for a tenant's apps to be updated. `None` leaves the tenant as it is.
    pub fn version_for_outside_request(&self) -> Option<u64> {
        if self.is_gated { self.released_version } else { Some(self.latest_version) }
    }

    pub fn release(&mut self, version: u64) {
        self.released_version = Some(version);
        self.lineage.add_passed(version);
    }

    /// For a group that is deleted. One that is made again under its id starts with nothing rolled out.
    pub fn reset(&mut self) {
        let Self { latest_version, rollout_sequence, late_joins, .. } = *self;
        let lineage = std::mem::take(&mut self.lineage);
        *self = Self { latest_version, rollout_sequence, late_joins, lineage, ..Self::default() };
    }
}
