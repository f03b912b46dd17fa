//! Keeping a tenant out of rollouts, by a pin or a suspension, and having it catch up afterwards.

use super::{Desired, Tenant, TenantState};
use crate::claim::Phase;
use crate::group::Ledger;
use crate::model::hold::Hold;
use crate::model::ids::GroupId;
use crate::model::request::Ask;

impl Desired {
    /// Whether rollouts skip the tenant.
    pub fn is_held(&self) -> bool {
        self.pin.is_some() || self.suspension.is_some()
    }
}

impl Tenant {
    /// The one that was asked for, or the one that a failed resumption has left in Git.
    pub fn suspension(&self) -> Option<Hold> {
        let is_left = self.work().failed.is_some() && self.git().applied.as_ref().is_some_and(|it| it.is_suspended);
        let left = || {
            let reason = "resuming it has failed, so its pods stay stopped".parse().ok()?;
            Some(Hold {
                by: self.request.requested_by.clone().unwrap_or_default(),
                at: self.request.requested_at.unwrap_or_default(),
                reason,
            })
        };
        self.desired().suspension.clone().or_else(|| left().filter(|_| is_left))
    }

    pub(super) fn pin(&mut self, group: &GroupId, pin: Hold, ask: Ask<'_>) {
        if self.desired().pin.as_ref().is_none_or(|earlier| earlier.reason != pin.reason) {
            let target = self.desired().target.clone();
            self.stay_at_version(group);
            self.state.desired.pin = Some(pin);
            if self.git().review.is_some() && self.desired().target != target {
                self.update_apps(group, ask);
            }
        }
    }

    pub(super) fn suspend(&mut self, group: &GroupId, suspension: Hold, ask: Ask<'_>) {
        let is_done = self.desired().suspension.as_ref().is_some_and(|earlier| earlier.reason == suspension.reason);
        if !is_done || self.work().failed.is_some() {
            self.stay_at_version(group);
            self.state.desired.suspension = Some(suspension);
            self.update_apps(group, ask);
        }
    }

    pub(super) fn resume(&mut self, group: &GroupId, ledger: &Ledger, ask: Ask<'_>) {
        if self.suspension().is_some() {
            self.state.desired.suspension = None;
            self.update_apps(group, ask);
            self.catch_up(group, ledger, ask);
        }
    }

    /// Drops a version that is not being pushed yet, or only waits in a pull request, unless a rollback has asked for it.
    fn stay_at_version(&mut self, group: &GroupId) {
        self.take_in();
        self.state.desired.deferral = None;
        let TenantState { desired, work, git, .. } = &self.state;
        let is_proposed = git.review.is_some();
        let may_be_pushing = git.pending.is_some() || (work.claim.is_some() && !work.is_in(&Phase::Verify));
        if let (Some(held), Some(target)) = (git.version(), &desired.target)
            && (target.version() != held || (is_proposed && target.upgrade.is_some()))
            && !target.restores
            && (is_proposed || !may_be_pushing)
        {
            self.state.aim(held, group);
        }
    }

    /// For a tenant that rollouts have skipped.
    pub(super) fn catch_up(&mut self, group: &GroupId, ledger: &Ledger, ask: Ask<'_>) {
        let (Some(released), Some(_)) = (ledger.released().version, &self.desired().target) else { return };
        if self.desired().is_held() {
            return;
        }
        self.take_in();
        if self.state.move_on(group, &ledger.released().lineage, released) {
            self.update_apps(group, ask);
        }
    }
}
