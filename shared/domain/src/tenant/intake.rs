//! Telling another program's request from a stale copy, which changes nothing.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Tenant, TenantRequest, TenantState};
use crate::model::ids::TenantId;
use crate::model::request::{Action, Status};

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
    /// Whether another program has made it READY. A copy of what Tenantry itself queued asks for nothing.
    pub(super) fn is_from_outside(&self) -> bool {
        self.status == Status::Ready && self.queued.as_ref() != Some(&self.fingerprint())
    }
}

impl Tenant {
    /// The tenant as its records have it, less whatever a stale copy of the request has put back.
    pub fn read(id: TenantId, request: TenantRequest, state: TenantState) -> Self {
        let mut tenant = Self { id, request, state };
        tenant.discount_stale_copy();
        tenant
    }

    fn discount_stale_copy(&mut self) {
        let (Some(accepted), Some(spec)) = (&self.state.accepted, &self.state.accepted_spec) else { return };
        let request = &mut self.request;
        // A request with no version was written whole, and is no copy.
        if request.version >= accepted.version || (request.version == 0 && request.status == Status::Ready) {
            return;
        }
        let is_outdated = request.version < accepted.decided_at;
        // Other work means the same whatever has been decided since, but an offboarding may have been called off.
        let is_request = request.is_from_outside()
            && request.version > self.state.predecessor_version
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
    pub(super) fn number_request(&mut self) {
        if self.request.version == 0 {
            self.request.version = self.last_version() + 1;
        }
    }

    pub(super) fn last_version(&self) -> u64 {
        let accepted = self.state.accepted.as_ref().map_or(0, |accepted| accepted.version);
        self.request.version.max(accepted).max(self.state.predecessor_version)
    }

    /// Keeps the request in the state, where no other program writes. Of a spec that is not valid, nothing is kept.
    pub(super) fn accept(&mut self) {
        let TenantRequest { version, action, change_spec, purge, requested_by, requested_at, .. } = &self.request;
        let is_new_spec = self.state.accepted_spec.as_ref() != Some(&self.request.spec) && self.flaw().is_none();
        let earlier = self.state.accepted.as_ref().filter(|earlier| !is_new_spec && earlier.action == *action);
        self.state.accepted = Some(Accepted {
            version: *version,
            decided_at: earlier.map_or(*version, |earlier| earlier.decided_at),
            action: *action,
            change_spec: change_spec.clone(),
            purge: *purge,
            requested_by: requested_by.clone(),
            requested_at: *requested_at,
        });
        if is_new_spec {
            self.state.accepted_spec = Some(self.request.spec.clone());
        }
    }
}
