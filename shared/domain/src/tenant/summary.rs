//! The parts of a tenant that a rollout goes by. They are small, so a whole fleet's can be read and held at once.

use std::collections::BTreeSet;

use super::desired::Target;
use super::work::Work;
use super::{Tenant, TenantState};
use crate::group::Member;
use crate::model::hold::Hold;
use crate::model::ids::{AppDir, PlaneId, TierName};
use crate::model::part::Part;
use crate::model::version::Version;

/// How a tenant's work stands.
#[derive(Debug, Clone)]
pub struct Standing {
    pub is_deleted: bool,
    pub target: Option<Target>,
    pub pin: Option<Hold>,
    pub is_suspended: bool,
    pub work: Work,
    /// What an automatic rollback left as it was.
    pub spared: BTreeSet<Part>,
    /// The apps that the cluster has yet to show.
    pub unseen: Vec<AppDir>,
}

/// Where a tenant is among its group's versions.
#[derive(Debug, Clone)]
pub struct Position {
    pub plane: Option<PlaneId>,
    pub target: Option<Target>,
    pub pin: Option<Hold>,
    pub is_suspended: bool,
    pub tier: Option<TierName>,
    pub in_git: Option<Version>,
    /// The version that is in Git, if the change to another has failed.
    pub stuck_at: Option<Version>,
}

impl Standing {
    pub fn is_leaving(&self) -> bool {
        self.is_deleted || self.work.has_offboarding()
    }
}

impl TenantState {
    pub fn standing(&self) -> Standing {
        Standing {
            is_deleted: self.life.is_deleted(),
            target: self.desired.target.clone(),
            pin: self.desired.pin.clone(),
            is_suspended: self.desired.suspension.is_some(),
            work: self.work.clone(),
            spared: self.health.report.spared.clone(),
            unseen: self.health.unverified.iter().flat_map(|it| it.unseen()).map(|(dir, _)| dir.clone()).collect(),
        }
    }

    pub fn position(&self) -> Position {
        let (target, in_git) = (self.desired.target.clone(), self.git.version());
        let has_stopped = self.work.failed.is_some() && self.work.is_idle();
        let is_stuck_at =
            |held: &Version| has_stopped && target.as_ref().is_some_and(|it| !it.restores && &it.version() != held);
        let stuck_at = in_git.clone().filter(is_stuck_at);
        Position {
            plane: self.life.plane.clone(),
            pin: self.desired.pin.clone(),
            is_suspended: self.desired.suspension.is_some(),
            tier: self.desired.tier().cloned(),
            target,
            in_git,
            stuck_at,
        }
    }
}

impl Tenant {
    /// `None` for a tenant that rollouts skip.
    pub fn as_member(&self) -> Option<Member> {
        if self.is_leaving() || self.desired().is_held() {
            return None;
        }
        Some(Member {
            id: self.id.clone(),
            plane: self.plane().clone(),
            tier: self.desired().tier().cloned(),
            labels: self.request.spec.labels.clone(),
        })
    }
}
