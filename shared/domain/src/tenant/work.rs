//! The work on a tenant: what waits, what a run holds, and what has failed.
//!
//! No change is lost or run twice at once. Accepted work is queued in the state, which no other program writes, and
//! what comes meanwhile merges with it. A run takes it by a conditional write, and only while no other run has a claim.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::claim::outage::Setback;
use crate::claim::{Claim, Finished, Phase};
use crate::model::failure::{Code, Failure};
use crate::model::ids::RunId;
use crate::model::request::{Route, Status};

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Work {
    pub queued: Option<Queued>,
    pub claim: Option<Claim>,
    /// How many runs in a row have died with the claim.
    pub takeovers: u32,
    pub failed: Option<Failed>,
    /// An onboarding got as far as the cluster, so going on with it needs no build.
    pub build_is_done: bool,
    pub finished: Option<Finished>,
}

/// When two merge, the later one in this list wins.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Task {
    /// Only takes a failed tenant's part out of a pull request. Its failure stays.
    Withdraw,
    /// Only asks the cluster again after a soak, and needs no Git.
    Recheck,
    UpdateApps,
    Onboard,
    Offboard,
}

/// Accepted work that no run has claimed yet.
#[derive(Debug, Clone, PartialEq)]
pub struct Queued {
    pub task: Task,
    /// Another program asked for the apps to be updated, which means the newest version that it may have.
    pub to_latest: bool,
    pub operator: String,
    /// A fingerprint of the request. A READY request that does not match it was written by another program.
    pub request: String,
    /// The link of the pull request that it waits for. No run claims it meanwhile, and any newer request ends the wait.
    pub awaits: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Failed {
    /// The work that is left undone. The next request includes it.
    pub route: Option<Route>,
    pub error: Failure,
}

impl Task {
    pub fn route(self) -> Route {
        match self {
            Self::Withdraw | Self::Recheck | Self::UpdateApps => Route::AppUpdate,
            Self::Onboard => Route::Onboarding,
            Self::Offboard => Route::Offboarding,
        }
    }

    /// All that a run on that route does. A tenant never takes a plane's route.
    pub fn of(route: Route) -> Self {
        match route {
            Route::AppUpdate => Self::UpdateApps,
            Route::Onboarding | Route::Plane => Self::Onboard,
            Route::Offboarding => Self::Offboard,
        }
    }
}

impl Queued {
    pub(super) fn new(task: Task, operator: String) -> Self {
        Self { task, to_latest: false, operator, request: String::new(), awaits: None }
    }
}

impl Work {
    pub fn is_idle(&self) -> bool {
        self.queued.is_none() && self.claim.is_none()
    }

    /// The link of the pull request that is all it waits for.
    pub fn awaited(&self) -> Option<&str> {
        self.queued.as_ref()?.awaits.as_deref()
    }

    pub fn claim_of(&self, run: &RunId) -> Option<&Claim> {
        self.claim.as_ref().filter(|claim| claim.is_held_by(run))
    }

    pub fn error(&self) -> Option<&Failure> {
        Some(&self.failed.as_ref()?.error)
    }

    pub fn has_conflict(&self) -> bool {
        self.error().is_some_and(|error| error.code == Code::HandEditConflict)
    }

    pub(super) fn status(&self) -> Status {
        match self {
            Self { queued: Some(Queued { awaits: None, .. }), .. } => Status::Ready,
            Self { queued: Some(_), .. } | Self { claim: Some(_), .. } => Status::InProgress,
            Self { failed: Some(_), .. } => Status::Failed,
            Self { queued: None, claim: None, failed: None, .. } => Status::Success,
        }
    }

    /// Whether an offboarding waits, runs or has failed.
    pub(super) fn has_offboarding(&self) -> bool {
        let queued = self.queued.as_ref().map(|queued| queued.task.route());
        [queued, self.claimed_route(), self.failed_route()].contains(&Some(Route::Offboarding))
    }

    pub(super) fn claimed_route(&self) -> Option<Route> {
        Some(self.claim.as_ref()?.route)
    }

    pub(super) fn failed_route(&self) -> Option<Route> {
        self.failed.as_ref()?.route
    }

    pub(super) fn is_in(&self, phase: &Phase) -> bool {
        self.claim.as_ref().is_some_and(|claim| &claim.phase == phase)
    }

    pub(super) fn enter(&mut self, phase: Phase) {
        if let Some(claim) = &mut self.claim {
            (claim.phase, claim.watch, claim.outage) = (phase, None, None);
        }
    }

    /// [`Claim::meet`]. A newer request does not wait behind an outage that it may not share.
    pub(super) fn meet(&mut self, setback: &Setback, now: Timestamp) {
        if setback.failure.may_pass() && self.queued.is_some() {
            self.enter(Phase::Overtaken);
        } else if let Some(claim) = &mut self.claim {
            claim.meet(setback, now);
        }
    }
}
