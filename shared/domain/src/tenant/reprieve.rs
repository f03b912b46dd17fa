//! Calling off an offboarding that has removed nothing.

use super::{Tenant, TenantState};
use crate::claim::Phase;
use crate::group::{GroupContent, Ledger};
use crate::model::ids::GroupId;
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

impl TenantState {
    pub fn removed(&self) -> Removed {
        let claim = self.claim.as_ref().filter(|claim| claim.route == Route::Offboarding);
        let is_past_git = claim.is_some_and(|claim| matches!(claim.phase, Phase::Verify | Phase::Build | Phase::Done));
        // A tenant that never reached Git may be losing its namespace or its infrastructure already.
        let was_started = claim.is_some() || self.failed_route() == Some(Route::Offboarding) || self.onboarded;
        let is_removal_pending = self.pending.as_ref().is_some_and(|pending| pending.is_removal);
        match (is_removal_pending, claim) {
            _ if self.deleted || is_past_git || (self.applied.is_none() && was_started) => Removed::Something,
            (true, Some(claim)) if !claim.has_result() && !claim.is_between_tries() => Removed::Pushing,
            (true, _) => Removed::Unknown,
            (false, _) => Removed::Nothing,
        }
    }

    /// For a removal that is known not to have landed. The note of an earlier push that was cut off stays.
    pub fn withdraw_removal(&mut self) {
        self.pending.take_if(|pending| pending.is_removal && pending.apps.is_empty() && pending.base_inputs.is_none());
        self.pending.iter_mut().for_each(|pending| pending.is_removal = false);
    }

    /// Whether nothing is left to do for the target, whose content is `wanted`.
    fn has_reached(&self, wanted: &GroupContent) -> bool {
        let (Some(applied), Some(target)) = (&self.applied, &self.target) else { return false };
        self.onboarded
            && self.version() == Some(target.version())
            && self.pending.is_none()
            && self.unverified.is_none()
            && target.upgrade.is_none()
            && wanted.with_exceptions(&self.exceptions).changes_from(&applied.apps).is_empty()
    }
}

impl Tenant {
    /// The caller has seen that nothing was removed. `wanted` is the content of the tenant's target.
    pub fn call_off_offboarding(&mut self, (group, ledger): (&GroupId, &Ledger), wanted: &GroupContent, ask: Ask<'_>) {
        self.reconcile();
        let state = &mut self.state;
        (state.owed, state.failed) = (None, None);
        state.withdraw_removal();
        let is_done = state.has_reached(wanted);
        if let Some(claim) = state.claim.as_mut().filter(|claim| claim.route == Route::Offboarding) {
            (claim.route, claim.watch, claim.outage) = (Route::AppUpdate, None, None);
            claim.phase = if is_done { Phase::Done } else { Phase::Overtaken };
        }
        (self.request.action, self.request.purge, self.request.change_spec) = (Action::Onboarding, false, None);
        self.stamp(ask);
        self.show_status();
        if !is_done {
            self.update_apps(group, ask);
        }
        if self.state.pin.is_none() {
            self.catch_up(group, ledger, ask);
        }
    }
}
