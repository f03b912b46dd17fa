//! How a tenant's records move: work is asked for, claimed, finished and recovered.

use jiff::Timestamp;

use super::{Failed, Owed, Tenant, TenantRequest, TenantSpec, TenantState};
use crate::claim::outage::Patience;
use crate::claim::{Claim, Finished, Phase};
use crate::group::Ledger;
use crate::model::failure::{Code, Failure};
use crate::model::ids::{GroupId, PlaneId, RunId, TenantId};
use crate::model::lease::MOST_TAKEOVERS;
use crate::model::request::{Action, Ask, Route, Status};
use crate::plane::Plane;
use crate::short_hash;

const APP_IMAGES: &str = "app-images:";
const ANOTHER_PROGRAM: &str = "another program";

impl TenantRequest {
    fn asks_for_latest_apps(&self) -> bool {
        self.action == Action::Onboarding && self.change_spec.as_ref().is_some_and(|spec| spec.starts_with(APP_IMAGES))
    }

    fn route(&self) -> Route {
        match self.action {
            Action::Offboarding => Route::Offboarding,
            Action::Onboarding if self.asks_for_latest_apps() => Route::AppUpdate,
            Action::Onboarding => Route::Onboarding,
        }
    }

    pub(super) fn fingerprint(&self) -> String {
        short_hash(serde_json::json!([self.version, self.action, self.change_spec]).to_string(), 12)
    }
}

impl Owed {
    fn new(route: Route, operator: String) -> Self {
        Self { route, to_latest: false, operator, request: String::new(), is_only_recheck: false }
    }
}

impl TenantState {
    /// For a state that cannot be read, so that its tenant fails alone.
    pub fn stand_in(plane: Option<PlaneId>, error: Failure) -> Self {
        Self { plane, failed: Some(Failed { route: None, error }), is_stand_in: true, ..Self::default() }
    }

    /// When a deleted tenant was gone.
    pub fn left_at(&self) -> Option<Timestamp> {
        self.deleted_at.or_else(|| Some(self.journal.steps().last()?.0)).filter(|_| self.deleted)
    }

    pub fn is_idle(&self) -> bool {
        self.owed.is_none() && self.claim.is_none()
    }

    /// The status that the request should show, going by what Tenantry itself wrote.
    pub fn status(&self) -> Status {
        match self {
            Self { deleted: true, .. } => Status::Deleted,
            Self { owed: Some(_), .. } => Status::Ready,
            Self { claim: Some(_), .. } => Status::InProgress,
            Self { failed: Some(_), .. } => Status::Failed,
            _ => Status::Success,
        }
    }

    /// [`Tenant::is_leaving`], but for a request of another program that has not been taken in yet.
    pub fn is_leaving(&self) -> bool {
        let routes =
            [self.claim.as_ref().map(|it| it.route), self.owed.as_ref().map(|it| it.route), self.failed_route()];
        self.deleted || routes.contains(&Some(Route::Offboarding))
    }

    pub fn waits_for_git(&self) -> bool {
        self.claim.as_ref().is_some_and(|claim| claim.phase == Phase::Git)
    }

    /// [`Claim::meet`]. A newer request does not wait behind an outage that it may not share.
    pub fn meet(&mut self, failure: &Failure, patience: Patience) {
        match &mut self.claim {
            Some(_) if failure.may_pass() && self.owed.is_some() => self.enter(Phase::Overtaken),
            Some(claim) => claim.meet(failure, patience),
            None => {}
        }
    }

    pub fn enter(&mut self, phase: Phase) {
        if let Some(claim) = &mut self.claim {
            (claim.phase, claim.watch, claim.outage) = (phase, None, None);
        }
    }

    fn note_end(&mut self, route: Option<Route>, error: Option<Failure>) {
        self.finished = Finished::after(self.finished.as_ref(), route, error.is_some());
        match error {
            Some(error) => self.failed = Some(Failed { route, error }),
            None if route == Some(Route::Offboarding) => {
                let earlier = std::mem::take(self);
                *self = Self {
                    deleted: true,
                    predecessor_version: earlier.predecessor_version,
                    created_at: earlier.created_at,
                    accepted: earlier.accepted,
                    accepted_spec: earlier.accepted_spec,
                    last_commit: earlier.last_commit,
                    finished: earlier.finished,
                    verified: earlier.verified,
                    report: earlier.report,
                    journal: earlier.journal,
                    ..Self::default()
                };
            }
            None => (self.onboarded, self.build_is_done) = (true, false),
        }
    }

    pub(super) fn failed_route(&self) -> Option<Route> {
        self.failed.as_ref().and_then(|failed| failed.route)
    }
}

impl Tenant {
    /// A tenant that is to be onboarded. It takes the place of `deleted`, if the id was used before.
    pub fn onboard(id: TenantId, spec: TenantSpec, deleted: Option<&Self>, ask: Ask<'_>) -> Self {
        let version = deleted.map_or(0, Self::last_version);
        let left_at = |earlier: &Self| earlier.state.left_at().unwrap_or(ask.now);
        let state = TenantState {
            plane: Some(spec.app_plane.clone()),
            protected: spec.protected,
            predecessor_version: version,
            predecessor_left_at: deleted.filter(|earlier| earlier.state.deleted).map(left_at),
            created_at: Some(ask.now),
            ..TenantState::default()
        };
        let request = TenantRequest { version, ..TenantRequest::new(spec, Status::Success) };
        let mut tenant = Self { id, request, state };
        tenant.ask(Route::Onboarding, None, ask);
        tenant
    }

    /// The tenant's plane. A stale or broken copy of the request does not change it.
    pub fn plane(&self) -> &PlaneId {
        self.state.plane.as_ref().unwrap_or(&self.request.spec.app_plane)
    }

    /// The request's spec, with the parts that a stale copy cannot change taken from the state.
    pub fn spec(&self) -> TenantSpec {
        let protected = self.state.protected || self.request.spec.protected;
        TenantSpec { app_plane: self.plane().clone(), protected, ..self.request.spec.clone() }
    }

    /// The status to show. It is right even while a stale copy of the request is in the table.
    pub fn status(&self) -> Status {
        if self.has_outside_request() || self.is_unknown() { self.request.status } else { self.state.status() }
    }

    /// Whether another program wrote the record and Tenantry has never worked on it.
    fn is_unknown(&self) -> bool {
        self.state == TenantState::default()
    }

    /// Whether the tenant is deleted, or an offboarding was asked for and has not succeeded yet.
    pub fn is_leaving(&self) -> bool {
        self.state.is_leaving() || self.owed().is_some_and(|owed| owed.route == Route::Offboarding)
    }

    fn has_outside_request(&self) -> bool {
        self.request.is_from_outside()
            && !self.state.deleted
            && !self.state.is_stand_in
            && !(1..=self.state.predecessor_version).contains(&self.request.version)
            && self.state.owed.as_ref().is_none_or(|owed| owed.request != self.request.fingerprint())
    }

    /// Why a request that another program wrote cannot run.
    fn objection(&self) -> Option<Failure> {
        if self.request.action == Action::Offboarding && self.request.defect.is_none() {
            let next_step = "Set protected to false, then delete it.";
            return self
                .spec()
                .protected
                .then(|| Failure::new(Code::TenantProtected, "the tenant is protected", next_step));
        }
        self.flaw()
    }

    /// What is wrong with the request's spec.
    pub(super) fn flaw(&self) -> Option<Failure> {
        let spec = &self.request.spec;
        if let Some(defect) = &self.request.defect {
            return Some(Failure::unreadable(defect));
        }
        if let Some(plane) = self.state.plane.as_ref().filter(|plane| *plane != &spec.app_plane) {
            let cause = format!("app_plane cannot change from {plane} to {}", spec.app_plane);
            return Some(Failure::new(Code::InvalidRequest, cause, format!("Set app_plane back to {plane}.")));
        }
        spec.check().err().map(|invalid| Failure::unreadable(&invalid.to_string()))
    }

    /// The accepted work, merged with a valid request that another program has written since.
    pub(super) fn owed(&self) -> Option<Owed> {
        let accepted = self.state.owed.as_ref();
        if !self.has_outside_request() || self.objection().is_some() {
            return accepted.cloned();
        }
        Some(Owed {
            route: self.request.route().max(accepted.map_or(Route::AppUpdate, |owed| owed.route)),
            to_latest: self.request.asks_for_latest_apps() || accepted.is_some_and(|owed| owed.to_latest),
            // `requested_by` is not used, because a copied request still names whoever wrote the original.
            operator: ANOTHER_PROGRAM.to_owned(),
            request: self.request.fingerprint(),
            is_only_recheck: false,
        })
    }

    /// The route that a request for `asked` takes, given what is left undone.
    pub fn route_for(&self, asked: Route) -> Route {
        let least = if self.state.onboarded { Route::AppUpdate } else { Route::Onboarding };
        asked.max(least).max(self.state.failed_route().unwrap_or(least))
    }

    /// The route that should claim this tenant now, if any.
    pub fn waiting_route(&self) -> Option<Route> {
        self.owed().filter(|_| self.state.claim.is_none()).map(|owed| self.route_for(owed.route))
    }

    /// Takes in whatever another program wrote: accepts or refuses its request, or corrects a stale status.
    pub fn reconcile(&mut self) {
        if self.has_outside_request() {
            match self.objection() {
                None => {
                    self.state.owed = self.owed();
                    self.number_request();
                }
                // The refusal waits for the run to end, so that the run's result does not hide it.
                Some(_) if self.state.claim.is_some() => return,
                Some(objection) => self.refuse(objection),
            }
        }
        if !self.is_unknown() {
            self.show_status();
        }
    }

    /// Offboards a tenant that never joined a plane, and so has nothing to remove.
    pub fn discard(&mut self) {
        self.state.note_end(Some(Route::Offboarding), None);
        self.show_status();
    }

    /// Fails the waiting work without running it.
    pub fn refuse(&mut self, error: Failure) {
        let route = self.state.owed.take().map(|owed| owed.route).max(self.state.failed_route());
        self.state.note_end(route, Some(error));
        self.show_status();
    }

    pub(super) fn stamp(&mut self, ask: Ask<'_>) {
        self.request.version = self.last_version() + 1;
        self.request.requested_by = Some(ask.by.to_owned());
        self.request.requested_at = Some(ask.now);
    }

    pub(super) fn show_status(&mut self) {
        self.request.status = self.state.status();
        // An offboarding that was refused must not stay in the record, where the next READY would carry it out.
        if !self.state.is_leaving() {
            (self.request.action, self.request.purge) = (Action::Onboarding, false);
        }
        if let Some(owed) = &mut self.state.owed {
            owed.request = self.request.fingerprint();
        }
        self.request.queued = self.state.owed.as_ref().map(|owed| owed.request.clone());
        self.accept();
    }

    /// Makes a new request that starts no work.
    pub fn edit(&mut self, spec: TenantSpec, ask: Ask<'_>) {
        self.state.owed = self.owed();
        self.state.protected = spec.protected;
        self.request.spec = spec;
        self.request.defect = None;
        self.stamp(ask);
        self.show_status();
    }

    fn ask(&mut self, route: Route, change_spec: Option<String>, ask: Ask<'_>) {
        let earlier = self.owed();
        let route = route.max(earlier.as_ref().map_or(route, |owed| owed.route));
        let to_latest = earlier.is_some_and(|owed| owed.to_latest);
        self.state.owed = Some(Owed { to_latest, ..Owed::new(route, ask.by.to_owned()) });
        self.request.action = if route == Route::Offboarding { Action::Offboarding } else { Action::Onboarding };
        self.request.purge &= route == Route::Offboarding;
        self.request.change_spec = change_spec;
        self.stamp(ask);
        self.show_status();
    }

    pub fn offboard(&mut self, purge: bool, ask: Ask<'_>) {
        self.request.purge = purge;
        self.ask(Route::Offboarding, None, ask);
    }

    /// Runs the failed work again, and no less than `least`, towards the same target.
    pub fn retry(&mut self, least: Route, ask: Ask<'_>) {
        let route = if self.is_leaving() { Route::Offboarding } else { least };
        self.ask(route, self.request.change_spec.clone(), ask);
    }

    pub(super) fn ask_for_recheck(&mut self, ask: Ask<'_>) {
        let is_only_recheck = self.owed().is_none() && self.state.failed.is_none();
        self.retry(Route::AppUpdate, ask);
        self.state.owed.iter_mut().for_each(|owed| owed.is_only_recheck = is_only_recheck);
    }

    /// Asks for the apps to be brought to the target, which the caller may move.
    pub(super) fn update_apps(&mut self, group: &GroupId, ask: Ask<'_>) {
        self.state.build_is_done &= self.state.failed.is_none();
        self.ask(Route::AppUpdate, Some(format!("{APP_IMAGES}update:{group}")), ask);
    }

    /// Starts the waiting work, if it is for `route`. `ledger` is that of the plane's group.
    pub fn claim(&mut self, run: &RunId, route: Route, (plane, ledger): (&Plane, &Ledger), now: Timestamp) {
        if self.waiting_route() != Some(route) {
            return;
        }
        self.reconcile();
        let Some(owed) = self.state.owed.take() else { return };
        let group = plane.group();
        let version = match &self.state.target {
            None => Some(ledger.version_for_new_tenant()),
            Some(_) => ledger.version_for_outside_request().filter(|_| owed.to_latest && self.state.pin.is_none()),
        };
        if let Some(version) = version {
            self.state.move_on((group, &ledger.released().lineage), version);
        }
        let state = &mut self.state;
        state.build_is_done &= owed.route == Route::AppUpdate && route != Route::Offboarding;
        let needs_build =
            route == Route::Onboarding && plane.request.spec.tenant_root().is_some() && state.may_be_provisioned();
        let phase = match &self.request.defect {
            _ if route == Route::Offboarding => plane.phase_before_push(),
            Some(defect) => Phase::Failed(Failure::unreadable(defect)),
            None if state.outdated.is_some() => Phase::Failed(Failure::outdated()),
            None if needs_build && !state.build_is_done => Phase::Build,
            None if owed.is_only_recheck && plane.has_cluster() => Phase::Verify,
            None => plane.phase_before_push(),
        };
        state.claim = Some(Claim::new(run, route, owed.operator, phase, now));
        state.failed = None;
        if state.unverified.is_none() {
            state.report.notes.clear();
            // With nothing to remove, a repository that cannot be reached must not keep the tenant for ever.
            if route == Route::Offboarding && state.applied.is_none() {
                state.leave_git(None, false, plane.has_cluster());
            }
        }
        state.keep_journal(now);
        self.show_status();
    }

    pub fn is_claimed_by(&self, run: &RunId) -> bool {
        self.state.claim.as_ref().is_some_and(|claim| claim.is_held_by(run))
    }

    /// Ends the claim. `otherwise` is the result of work that did not get as far as a result of its own.
    pub fn finish(&mut self, otherwise: &Failure) {
        let Some(claim) = self.state.claim.take() else { return };
        self.state.takeovers = 0;
        self.state.infra.forget_ended_build();
        match claim.phase {
            Phase::Overtaken => self.owe_again(claim),
            _ => self.state.note_end(Some(claim.route), claim.into_error(otherwise)),
        }
        self.reconcile();
        if self.request.status == Status::Ready {
            // The stream record of the waiting request came while the tenant was claimed, and woke nothing.
            self.request.attempt += 1;
        }
    }

    /// Restarts work whose claim expired by `cutoff`.
    pub fn recover(&mut self, cutoff: Timestamp) {
        let Some(claim) = self.state.claim.clone().filter(|claim| claim.lease.has_expired(cutoff)) else { return };
        if claim.has_result() || self.state.takeovers + 1 >= MOST_TAKEOVERS {
            return self.finish(&Failure::abandoned());
        }
        self.owe_again(claim);
        self.state.claim = None;
        self.state.takeovers += 1;
        self.show_status();
    }

    /// Adds what is left of a claim's work to the work that waits.
    fn owe_again(&mut self, claim: Claim) {
        // Asking for an onboarding would mean a build. One that has not finished takes that route anyway.
        let route = if self.state.build_is_done { Route::AppUpdate } else { claim.route };
        let mut owed = self.owed().unwrap_or(Owed::new(route, claim.operator));
        owed.route = owed.route.max(route);
        self.state.owed = Some(owed);
        self.show_status();
    }
}
