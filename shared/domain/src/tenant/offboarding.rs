//! Asking for an offboarding, and calling off one that has removed nothing.

use super::work::Task;
use super::{Tenant, TenantState};
use crate::claim::Phase;
use crate::group::{GroupContent, Ledger};
use crate::model::failure::Code;
use crate::model::ids::GroupId;
use crate::model::refusal::Refusal;
use crate::model::request::{Action, Ask, Route};

/// How far an offboarding has come.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Removed {
    Nothing,
    /// Its push may yet land.
    Pushing,
    /// Its push was cut off, and only Git can tell whether it landed.
    Unknown,
    Something,
}

impl Tenant {
    pub fn removed(&self) -> Removed {
        let TenantState { life, work, git, .. } = &self.state;
        let claim = work.claim.as_ref().filter(|claim| claim.route == Route::Offboarding);
        let is_past_git = claim.is_some_and(|claim| matches!(claim.phase, Phase::Verify | Phase::Build | Phase::Done));
        // A tenant that never reached Git may be losing its namespace or its infrastructure already.
        let was_started = claim.is_some() || work.failed_route() == Some(Route::Offboarding) || life.is_onboarded();
        if life.is_deleted() || is_past_git || (git.applied.is_none() && was_started) {
            Removed::Something
        } else if !git.pending.as_ref().is_some_and(|pending| pending.is_removal) {
            Removed::Nothing
        } else if claim.is_some_and(|claim| !claim.has_result() && !claim.is_between_tries()) {
            Removed::Pushing
        } else {
            Removed::Unknown
        }
    }

    pub(super) fn admit_offboarding(&self, purge: bool) -> Result<(), Refusal> {
        let (id, is_deleted) = (&self.id, self.life().is_deleted());
        let is_under_way = is_deleted || self.work().claimed_route() == Some(Route::Offboarding);
        if purge && !self.request.purge && is_under_way {
            let problem = format!("purge: {id} is already offboarded without it; delete what was kept by hand");
            return Err(Refusal::conflict(problem));
        }
        if self.spec().protected && !is_deleted {
            let detail = format!("protected: {id} is protected; set it to false first");
            return Err(Refusal::Conflict { code: Code::TenantProtected, detail });
        }
        Ok(())
    }

    pub(super) fn offboard(&mut self, purge: bool, ask: Ask<'_>) {
        if !self.life().is_deleted() {
            self.request.purge = purge;
            self.queue(Task::Offboard, None, ask);
        }
    }

    /// For a caller that would otherwise read much in vain. `has_folder` counts only for [`Removed::Unknown`].
    pub fn admit_calling_off(&self, has_folder: bool) -> Result<(), Refusal> {
        let id = &self.id;
        if !self.is_leaving() {
            return Err(Refusal::conflict(format!("{id} is not being offboarded")));
        }
        let problem = match self.removed() {
            Removed::Nothing => return Ok(()),
            Removed::Unknown if has_folder => return Ok(()),
            Removed::Pushing => format!("the removal of {id} is being pushed; if that fails, ask again"),
            Removed::Unknown | Removed::Something => {
                format!("the offboarding of {id} has begun to remove it, and cannot be called off")
            }
        };
        Err(Refusal::conflict(problem))
    }

    pub(super) fn call_off_offboarding(
        &mut self,
        group: &GroupId,
        ledger: &Ledger,
        wanted: &GroupContent,
        ask: Ask<'_>,
    ) {
        self.take_in();
        (self.state.work.queued, self.state.work.failed) = (None, None);
        self.state.git.withdraw_removal();
        let is_done = self.has_reached(wanted);
        if let Some(claim) = self.state.work.claim.as_mut().filter(|claim| claim.route == Route::Offboarding) {
            claim.route = Route::AppUpdate;
            self.state.work.enter(if is_done { Phase::Done } else { Phase::Overtaken });
        }
        (self.request.action, self.request.purge, self.request.change_spec) = (Action::Onboarding, false, None);
        self.stamp(ask);
        self.show_status();
        if !is_done {
            self.update_apps(group, ask);
        }
        self.catch_up(group, ledger, ask);
    }

    /// Whether nothing is left to do for the target, whose content is `wanted`.
    fn has_reached(&self, wanted: &GroupContent) -> bool {
        let TenantState { life, desired, git, health, .. } = &self.state;
        let (Some(applied), Some(target)) = (&git.applied, &desired.target) else { return false };
        life.is_onboarded()
            && git.version() == Some(target.version())
            && git.pending.is_none()
            && git.review.is_none()
            && health.unverified.is_none()
            && target.upgrade.is_none()
            && applied.is_suspended == desired.suspension.is_some()
            && applied.revision == desired.revisions.latest()
            && desired.share_of(wanted).changes_from(&applied.apps).is_empty()
    }
}
