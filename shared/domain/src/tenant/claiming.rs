//! The start and the end of a run's work on a tenant.
//!
//! Nothing stays in flight unexplained. A claim has a lease, and the sweeper queues the work of one that has expired
//! again. The third time, it fails it.

use jiff::Timestamp;

use super::desired::Desired;
use super::git::GitState;
use super::intake::ANOTHER_PROGRAM;
use super::life::{Life, LifeStage};
use super::work::{Failed, Queued, Task, Work};
use super::{EntryVersions, Health, Tenant, TenantState};
use crate::claim::outage::Setback;
use crate::claim::{Claim, Finished, Phase};
use crate::group::Ledger;
use crate::model::failure::Failure;
use crate::model::ids::RunId;
use crate::model::lease::MOST_TAKEOVERS;
use crate::model::request::{Route, Status};
use crate::plane::Plane;

impl Tenant {
    /// The route that a request for `asked` takes, given what is left undone.
    pub fn route_for(&self, asked: Route) -> Route {
        let least = if self.life().is_onboarded() { Route::AppUpdate } else { Route::Onboarding };
        asked.max(least).max(self.work().failed_route().unwrap_or(least))
    }

    /// The route that should claim this tenant now, if any.
    pub fn waiting_route(&self) -> Option<Route> {
        if self.work().claim.is_some() {
            return None;
        }
        self.queued().filter(|queued| queued.awaits.is_none()).map(|queued| self.route_for(queued.task.route()))
    }

    /// Starts the waiting work, if it is for `route`.
    pub(super) fn claim(&mut self, run: &RunId, route: Route, plane: &Plane, ledger: &Ledger, now: Timestamp) {
        if self.waiting_route() != Some(route) {
            return;
        }
        self.take_in();
        // The API has refused what people asked for during the freeze.
        let is_from_outside = self.work().queued.as_ref().is_some_and(|queued| queued.operator == ANOTHER_PROGRAM);
        if let Some(freeze) =
            ledger.freeze().filter(|_| is_from_outside && !self.passes_freeze() && !self.has_proposed(route))
        {
            return self.fail_queued(freeze.failure(plane.group()));
        }
        let Some(queued) = self.state.work.queued.take() else { return };
        if queued.task == Task::Withdraw {
            self.state.work.claim = Some(Claim::new(run, route, queued.operator, Phase::Git, now));
            return self.show_status();
        }
        let version = match &self.desired().target {
            None => Some(ledger.version_for_new_tenant()),
            Some(_) if queued.to_latest && !self.desired().is_held() && ledger.freeze().is_none() => {
                ledger.version_for_outside_request()
            }
            Some(_) => None,
        };
        if let Some(version) = version {
            self.state.move_on(plane.group(), &ledger.released().lineage, version);
        }
        self.state.work.build_is_done &= queued.task.route() == Route::AppUpdate && route != Route::Offboarding;
        let phase = self.first_phase(queued.task, route, plane);

        let state = &mut self.state;
        (state.work.claim, state.work.failed) = (Some(Claim::new(run, route, queued.operator, phase, now)), None);
        if state.health.unverified.is_none() {
            state.health.report.notes.clear();
            // With nothing to remove, a repository that cannot be reached must not keep the tenant for ever.
            if route == Route::Offboarding && state.git.applied.is_none() {
                state.leave_git(None, false, plane.has_cluster());
            }
        }
        self.show_status();
    }

    /// Whether what it has yet to do is an onboarding, a rollback or a suspension.
    pub fn passes_freeze(&self) -> bool {
        let is_going_back = self.desired().target.as_ref().is_some_and(|target| target.restores);
        !self.is_leaving() && (!self.life().is_onboarded() || is_going_back || self.desired().suspension.is_some())
    }

    fn first_phase(&self, task: Task, route: Route, plane: &Plane) -> Phase {
        if route == Route::Offboarding {
            return plane.phase_before_push();
        }
        if let Some(defect) = &self.request.defect {
            return Phase::Failed(Failure::unreadable(defect));
        }
        if self.git().outdated.is_some() {
            return Phase::Failed(Failure::outdated());
        }
        let has_root = plane.request.spec.tenant_root().is_some() && self.life().may_be_provisioned();
        if route == Route::Onboarding && has_root && !self.work().build_is_done {
            Phase::Build
        } else if task == Task::Recheck && plane.has_cluster() {
            Phase::Verify
        } else if self.desired().suspension.is_some() && self.git().version().is_some() {
            Phase::Git
        } else {
            plane.phase_before_push()
        }
    }

    /// Ends the run's claim if it has a result. A build that goes on, and a wait, keep theirs.
    pub(super) fn finish_run(&mut self, run: &RunId, setback: Option<&Setback>, now: Timestamp) {
        let Some(claim) = self.work().claim_of(run) else { return };
        if !claim.has_result()
            && let Some(setback) = setback
        {
            self.state.work.meet(setback, now);
        }
        if self.work().claim.as_ref().is_some_and(Claim::has_result) {
            self.finish(&Failure::abandoned());
        }
    }

    /// Ends the claim. `otherwise` is the result of work that did not get as far as a result of its own.
    pub(super) fn finish(&mut self, otherwise: &Failure) {
        let Some(claim) = self.state.work.claim.take() else { return };
        self.state.work.takeovers = 0;
        self.state.life.infra.forget_ended_build();
        if claim.phase == Phase::Overtaken {
            self.queue_again(claim);
        } else if claim.phase == Phase::Proposed {
            let is_newest = self.queued().is_none();
            self.queue_again(claim);
            self.await_review(is_newest);
        } else {
            self.state.note_end(Some(claim.route), claim.into_error(otherwise));
        }
        self.take_in();
        if self.request.status == Status::Ready {
            // The stream record of the waiting request came while the tenant was claimed, and woke nothing.
            self.request.attempt += 1;
        }
    }

    /// Fails the waiting work without running it.
    pub(super) fn fail_queued(&mut self, error: Failure) {
        let queued = self.state.work.queued.take().map(|queued| queued.task.route());
        self.state.note_end(queued.max(self.work().failed_route()), Some(error));
        self.show_status();
    }

    /// Restarts work whose claim expired by `cutoff`.
    pub(super) fn recover(&mut self, cutoff: Timestamp) {
        let Some(claim) = self.work().claim.clone().filter(|claim| claim.lease.has_expired(cutoff)) else { return };
        if claim.has_result() || self.work().takeovers + 1 >= MOST_TAKEOVERS {
            return self.finish(&Failure::abandoned());
        }
        self.queue_again(claim);
        self.state.work.claim = None;
        self.state.work.takeovers += 1;
        self.show_status();
    }

    /// Adds what is left of a claim's work to the work that waits.
    fn queue_again(&mut self, claim: Claim) {
        // Asking for an onboarding would mean a build. One that has not finished takes that route anyway.
        let task = match self.work() {
            Work { failed: Some(_), .. } => Task::Withdraw,
            Work { build_is_done: true, .. } => Task::UpdateApps,
            _ => Task::of(claim.route),
        };
        let mut queued = self.queued().unwrap_or(Queued::new(task, claim.operator));
        queued.task = queued.task.max(task);
        self.state.work.queued = Some(queued);
        self.show_status();
    }
}

impl TenantState {
    pub(super) fn note_end(&mut self, route: Option<Route>, error: Option<Failure>) {
        self.work.finished = Finished::after(self.work.finished.as_ref(), route, error.is_some());
        if let Some(error) = error {
            self.work.failed = Some(Failed { route, error });
        } else if route == Some(Route::Offboarding) {
            *self = std::mem::take(self).into_deleted();
        } else {
            (self.life.stage, self.work.build_is_done) = (LifeStage::Onboarded, false);
        }
    }

    /// What is kept tells how the tenant left, and keeps its requests from acting on a successor.
    fn into_deleted(self) -> Self {
        let Self { life, desired, work, git, health } = self;
        Self {
            life: Life {
                stage: LifeStage::Deleted,
                predecessor_version: life.predecessor_version,
                registration: life.registration,
                created_at: life.created_at,
                journal: life.journal,
                ..Life::default()
            },
            desired: Desired { accepted: desired.accepted, accepted_spec: desired.accepted_spec, ..Desired::default() },
            work: Work { finished: work.finished, ..Work::default() },
            git: GitState { last_commit: git.last_commit, ..GitState::default() },
            health: Health { unverified: None, secrets: EntryVersions::new(), ..health },
        }
    }
}
