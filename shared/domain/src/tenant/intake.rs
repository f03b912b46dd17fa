//! Taking in what other programs write. A request is accepted or failed, and a stale copy changes nothing.
//!
//! Work starts only from a request with the status READY, whoever wrote it.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::work::{Queued, Task};
use super::{Tenant, TenantRequest, TenantState};
use crate::model::failure::{Code, Failure};
use crate::model::request::{Action, Ask, Route, Status};
use crate::short_hash;

pub(super) const APP_IMAGES: &str = "app-images:";
pub(super) const ANOTHER_PROGRAM: &str = "another program";

/// The last request that Tenantry wrote or took in. Its spec is kept apart, because that rarely changes.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Accepted {
    version: u64,
    /// The last version that changed the spec or the action. A copy from before it misses a decision.
    decided_at: u64,
    action: Action,
    change_spec: Option<String>,
    purge: bool,
    requested_by: Option<String>,
    requested_at: Option<Timestamp>,
}

impl TenantRequest {
    fn asks_for_latest_apps(&self) -> bool {
        self.action == Action::Onboarding && self.change_spec.as_ref().is_some_and(|spec| spec.starts_with(APP_IMAGES))
    }

    fn task(&self) -> Task {
        match self.action {
            Action::Offboarding => Task::Offboard,
            Action::Onboarding if self.asks_for_latest_apps() => Task::UpdateApps,
            Action::Onboarding => Task::Onboard,
        }
    }

    fn fingerprint(&self) -> String {
        short_hash(serde_json::json!([self.version, self.action, self.change_spec]).to_string(), 12)
    }

    /// Whether another program has made it READY. A copy of what Tenantry itself queued asks for nothing.
    fn is_from_outside(&self) -> bool {
        self.status == Status::Ready && self.queued.as_ref() != Some(&self.fingerprint())
    }
}

impl Tenant {
    /// Whether another program has made it, and it is yet to join its plane.
    pub fn awaits_enrolment(&self) -> bool {
        self.life().plane.is_none() && self.waiting_route().is_some()
    }

    /// Accepts or fails another program's request, or corrects a stale status.
    pub(super) fn take_in(&mut self) {
        if self.has_outside_request() {
            match self.objection() {
                None => {
                    self.state.work.queued = self.queued();
                    self.number_request();
                }
                // The failure waits for the run to end, so that the run's result does not hide it.
                Some(_) if self.work().claim.is_some() => return,
                Some(objection) => self.fail_queued(objection),
            }
        }
        if !self.is_unknown() {
            self.show_status();
        }
    }

    pub(super) fn enrol(&mut self, room: Result<(), Failure>, now: Timestamp) {
        if !self.awaits_enrolment() {
            return;
        }
        self.take_in();
        if self.is_leaving() {
            // It never joined a plane, and so has nothing to remove.
            self.state.note_end(Some(Route::Offboarding), None);
            self.show_status();
        } else if let Err(failure) = room {
            self.fail_queued(failure);
        } else {
            (self.state.life.plane, self.state.life.created_at) =
                (Some(self.request.spec.app_plane.clone()), Some(now));
        }
    }

    /// The queued work, merged with a valid request that another program has written since.
    pub(super) fn queued(&self) -> Option<Queued> {
        let accepted = self.work().queued.as_ref();
        if !self.has_outside_request() || self.objection().is_some() {
            return accepted.cloned();
        }
        Some(Queued {
            task: self.request.task().max(accepted.map_or(Task::UpdateApps, |queued| queued.task)),
            to_latest: self.request.asks_for_latest_apps() || accepted.is_some_and(|queued| queued.to_latest),
            // `requested_by` is not used, because a copied request still names whoever wrote the original.
            operator: ANOTHER_PROGRAM.to_owned(),
            request: self.request.fingerprint(),
            awaits: None,
        })
    }

    /// Whether another program wrote the record and Tenantry has never worked on it.
    pub(super) fn is_unknown(&self) -> bool {
        self.state == TenantState::default()
    }

    pub(super) fn has_outside_request(&self) -> bool {
        self.request.is_from_outside()
            && !self.life().is_deleted()
            && !self.life().is_unreadable()
            && !(1..=self.state.life.predecessor_version).contains(&self.request.version)
            && self.state.work.queued.as_ref().is_none_or(|queued| queued.request != self.request.fingerprint())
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
        if let Some(plane) = self.state.life.plane.as_ref().filter(|plane| *plane != &spec.app_plane) {
            let cause = format!("app_plane cannot change from {plane} to {}", spec.app_plane);
            return Some(Failure::new(Code::InvalidRequest, cause, format!("Set app_plane back to {plane}.")));
        }
        spec.check().err().map(|invalid| Failure::unreadable(&invalid.to_string()))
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
        self.request.queued = (self.request.status == Status::Ready).then(|| self.request.fingerprint());
        if let Some(queued) = &mut self.state.work.queued {
            queued.request = self.request.queued.clone().unwrap_or_default();
        }
        self.accept();
    }

    pub(super) fn discount_stale_copy(&mut self) {
        let (Some(accepted), Some(spec)) = (&self.state.desired.accepted, &self.state.desired.accepted_spec) else {
            return;
        };
        let request = &mut self.request;
        // A request with no version was written whole, and is no copy.
        if request.version >= accepted.version || (request.version == 0 && request.status == Status::Ready) {
            return;
        }
        let is_outdated = request.version < accepted.decided_at;
        // Other work means the same whatever has been decided since, but an offboarding may have been called off.
        let is_request = request.is_from_outside()
            && request.version > self.state.life.predecessor_version
            && !(is_outdated && request.action == Action::Offboarding);
        if is_outdated {
            (request.spec, request.defect) = (spec.clone(), None);
        }
        (request.version, request.requested_at) = (accepted.version, accepted.requested_at);
        request.requested_by.clone_from(&accepted.requested_by);
        if is_request {
            return;
        }
        (request.action, request.purge) = (accepted.action, accepted.purge);
        request.change_spec.clone_from(&accepted.change_spec);
        request.status = self.state.status();
        request.queued = (request.status == Status::Ready).then(|| request.fingerprint());
    }

    /// Gives a request that was written whole the next version, so that copies of it can be told from later ones.
    fn number_request(&mut self) {
        if self.request.version == 0 {
            self.request.version = self.last_version() + 1;
        }
    }

    pub(super) fn last_version(&self) -> u64 {
        let accepted = self.state.desired.accepted.as_ref().map_or(0, |accepted| accepted.version);
        self.request.version.max(accepted).max(self.state.life.predecessor_version)
    }

    /// Keeps the request in the state, where no other program writes. Of a spec that is not valid, nothing is kept.
    fn accept(&mut self) {
        let TenantRequest { version, action, change_spec, purge, requested_by, requested_at, .. } = &self.request;
        let is_new_spec =
            self.state.desired.accepted_spec.as_ref() != Some(&self.request.spec) && self.flaw().is_none();
        let earlier = self.state.desired.accepted.as_ref().filter(|earlier| !is_new_spec && earlier.action == *action);
        self.state.desired.accepted = Some(Accepted {
            version: *version,
            decided_at: earlier.map_or(*version, |earlier| earlier.decided_at),
            action: *action,
            change_spec: change_spec.clone(),
            purge: *purge,
            requested_by: requested_by.clone(),
            requested_at: *requested_at,
        });
        if is_new_spec {
            let (desired, new) = (&mut self.state.desired, &self.request.spec);
            // Before its first claim, nothing was rendered from the old values.
            if let Some(old) = desired.accepted_spec.replace(new.clone()).filter(|_| desired.target.is_some()) {
                desired.revisions.record(&old.settings, &new.settings, old.tier != new.tier);
            }
        }
    }
}
