//! What becomes of a change that has waited for a tenant's window. Its rollout may have ended days ago.

use super::{Outcome, Rollout, RolloutStatus};
use crate::group::Ledger;
use crate::model::ids::GroupId;
use crate::model::refusal::Refusal;
use crate::model::request::Ask;
use crate::tenant::{Change, Deferral, Tenant, Until};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Timing {
    InWindows,
    /// A person has overridden them.
    AtOnce,
}

/// The records that a deferred change is decided from.
#[derive(Clone, Copy)]
pub struct Deferred<'a> {
    /// The one that the tenant's plane has now.
    pub group: &'a GroupId,
    pub ledger: &'a Ledger,
    /// `None` if it has been deleted.
    pub rollout: Option<&'a Rollout>,
}

#[derive(Clone, Copy, PartialEq)]
enum Fate {
    Wanted,
    Stopped,
    /// The tenant then only catches up with what is released.
    Dropped,
}

impl Rollout {
    fn fate(&self, ledger: &Ledger) -> Fate {
        let (released, Self { terms, progress, .. }) = (ledger.released(), self);
        let has_completed = released.completed.is_some_and(|milestone| milestone.sequence == terms.sequence);
        match progress.status {
            _ if progress.rolled_back_by.is_some() => Fate::Dropped,
            _ if has_completed && released.version == Some(terms.version) => Fate::Wanted,
            _ if !self.is_newest(ledger) => Fate::Dropped,
            RolloutStatus::Running | RolloutStatus::AwaitingApproval | RolloutStatus::Success => Fate::Wanted,
            RolloutStatus::Paused | RolloutStatus::Failed => Fate::Stopped,
            RolloutStatus::Cancelled | RolloutStatus::Superseded | RolloutStatus::RolledBack => Fate::Dropped,
        }
    }
}

impl Deferred<'_> {
    /// Starts the change if nothing holds it any more, and otherwise notes what does. Returns the tenant's outcome in the
    /// rollout, if that has marked it.
    pub fn go_on(self, tenant: &mut Tenant, timing: Timing, ask: Ask<'_>) -> Result<Option<Outcome>, Refusal> {
        let Self { group, ledger, rollout } = self;
        let Some(id) = tenant.desired().deferral.as_ref().map(|deferral| deferral.rollout.clone()) else {
            return Ok(None);
        };
        let wait = |until| Change::Defer(Some(Deferral { rollout: id.clone(), until }));
        let fate = rollout.map_or(Fate::Dropped, |rollout| rollout.fate(ledger));

        let mut caught_up = tenant.clone();
        caught_up.request(Change::CatchUp { group, ledger }, ask)?;
        let is_behind = caught_up.desired().version() != tenant.desired().version();
        let has_moved = tenant.desired().version().is_none_or(|version| &version.group != group)
            && rollout.is_none_or(|rollout| &rollout.terms.app_group != group);
        if has_moved || (fate == Fate::Dropped && !is_behind) {
            return tenant.request(Change::Defer(None), ask).map(|()| None);
        }

        let holdup = match (fate, timing) {
            (Fate::Stopped, _) if !is_behind => Some(Until::RolloutGoesOn),
            (_, Timing::AtOnce) => None,
            _ if ledger.freeze().is_some() => Some(Until::GroupThaws),
            _ => tenant.closed_until(ask.now).map(Until::WindowOpens),
        };
        if let Some(until) = holdup {
            return tenant.request(wait(until), ask).map(|()| None);
        }
        if let Some(rollout) = rollout.filter(|_| fate == Fate::Wanted) {
            tenant.request(Change::Defer(None), ask)?;
            return Ok(Some(
                rollout.mark_at(tenant, None, &ledger.released().lineage, (ask.now, Timing::AtOnce)).outcome,
            ));
        }
        *tenant = caught_up;
        let rest = if fate == Fate::Stopped { wait(Until::RolloutGoesOn) } else { Change::Defer(None) };
        tenant.request(rest, ask).map(|()| None)
    }
}
