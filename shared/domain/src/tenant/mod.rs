//! A tenant has two records: the request, which other programs may overwrite, and the state, which is Tenantry's.
//!
//! Anyone can read both. They change in two ways only: [`Tenant::request`] takes what a person or a rollout asks for,
//! and may refuse it, and [`Tenant::apply`] takes what a Lambda has found or done.

mod adoption;
mod change;
mod chronicle;
mod claiming;
mod deferral;
mod desired;
mod fact;
mod git;
mod health;
mod holds;
mod intake;
mod journal;
mod life;
mod look;
mod offboarding;
mod planning;
mod push;
mod restored;
mod review;
mod rotation;
mod spec;
mod summary;
#[cfg(test)]
mod tests;
mod work;

pub use adoption::{Adoption, StateKey};
pub use change::{Change, Mark};
use chronicle::Author;
pub use chronicle::{Entry, FieldChange, Holding};
pub use deferral::{Deferral, Until};
pub use desired::{Desired, Target};
pub use fact::{Fact, StepResult};
pub use git::GitState;
pub use health::{Deletion, Health, Report};
pub use intake::Accepted;
pub use journal::{Journal, Stage};
pub use life::{Life, LifeStage};
pub use look::{Conclusion, Look, Observation};
pub use offboarding::Removed;
pub use push::{Planned, Staged};
pub use restored::{Aftermath, LaterCommit};
pub use review::{ReviewNews, Reviewing};
pub use rotation::{EntryVersions, Rotation};
pub use spec::{TenantRequest, TenantSpec};
pub use summary::{Position, Standing};
pub use work::{Failed, Queued, Task, Work};

use crate::cluster::TenantNames;
use crate::model::failure::Failure;
use crate::model::ids::{PlaneId, TenantId};
use crate::model::request::{Ask, Status};

#[derive(Debug, Clone, PartialEq)]
pub struct Tenant {
    id: TenantId,
    request: TenantRequest,
    state: TenantState,
    /// Of the last change since it was read. It is not stored, but goes into the entry of its history.
    author: Author,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct TenantState {
    life: Life,
    desired: Desired,
    work: Work,
    git: GitState,
    health: Health,
}

impl TenantState {
    /// As the table has it.
    pub fn read(life: Life, desired: Desired, work: Work, git: GitState, health: Health) -> Self {
        Self { life, desired, work, git, health }
    }

    /// Stands in for a state that cannot be read, so that its tenant fails alone.
    pub fn unreadable(plane: Option<PlaneId>, error: Failure) -> Self {
        let life = Life { stage: LifeStage::Unreadable, plane, ..Life::default() };
        Self { life, work: Work { failed: Some(Failed { route: None, error }), ..Work::default() }, ..Self::default() }
    }

    pub fn life(&self) -> &Life {
        &self.life
    }

    pub fn desired(&self) -> &Desired {
        &self.desired
    }

    pub fn work(&self) -> &Work {
        &self.work
    }

    pub fn git(&self) -> &GitState {
        &self.git
    }

    pub fn health(&self) -> &Health {
        &self.health
    }

    /// Why the stored state cannot be read, if this stands in for it.
    pub fn why_unreadable(&self) -> Option<&Failure> {
        if self.life.is_unreadable() { self.work.error() } else { None }
    }

    /// The status that the request should show, going by what Tenantry itself wrote.
    pub fn status(&self) -> Status {
        if self.life.is_deleted() { Status::Deleted } else { self.work.status() }
    }

    /// [`Tenant::is_leaving`], but for a request of another program that has not been taken in yet.
    fn is_leaving(&self) -> bool {
        self.life.is_deleted() || self.work.has_offboarding()
    }
}

impl Tenant {
    /// The tenant as its records have it, less whatever a stale copy of the request has put back.
    pub fn read(id: TenantId, request: TenantRequest, state: TenantState) -> Self {
        let mut tenant = Self { id, request, state, author: Author::default() };
        tenant.discount_stale_copy();
        tenant
    }

    /// A tenant that is to be onboarded. It takes the place of `earlier`, if the id was used before.
    pub fn onboard(id: TenantId, spec: TenantSpec, earlier: Option<&Self>, ask: Ask<'_>) -> Self {
        let version = earlier.map_or(0, Self::last_version);
        let deleted = earlier.map(Self::life).filter(|life| life.is_deleted());
        let life = Life {
            plane: Some(spec.app_plane.clone()),
            protected: spec.protected,
            predecessor_version: version,
            predecessor_left_at: deleted.map(|life| life.left_at().unwrap_or(ask.now)),
            created_at: Some(ask.now),
            ..Life::default()
        };
        let request = TenantRequest { version, ..TenantRequest::new(spec, Status::Success) };
        let mut tenant =
            Self { id, request, state: TenantState { life, ..TenantState::default() }, author: Author::asking(ask) };
        tenant.queue(Task::Onboard, None, ask);
        tenant
    }

    pub fn id(&self) -> &TenantId {
        &self.id
    }

    pub fn as_requested(&self) -> &TenantRequest {
        &self.request
    }

    pub fn state(&self) -> &TenantState {
        &self.state
    }

    pub fn life(&self) -> &Life {
        &self.state.life
    }

    pub fn desired(&self) -> &Desired {
        &self.state.desired
    }

    pub fn work(&self) -> &Work {
        &self.state.work
    }

    pub fn git(&self) -> &GitState {
        &self.state.git
    }

    pub fn health(&self) -> &Health {
        &self.state.health
    }

    /// The tenant's plane. A stale or broken copy of the request does not change it.
    pub fn plane(&self) -> &PlaneId {
        self.life().plane.as_ref().unwrap_or(&self.request.spec.app_plane)
    }

    /// The request's spec, with the parts that a stale copy cannot change taken from the state.
    pub fn spec(&self) -> TenantSpec {
        let protected = self.life().protected || self.request.spec.protected;
        TenantSpec { app_plane: self.plane().clone(), protected, ..self.request.spec.clone() }
    }

    /// The status to show. It is right even while a stale copy of the request is in the table.
    pub fn status(&self) -> Status {
        if self.has_outside_request() || self.is_unknown() { self.request.status } else { self.state.status() }
    }

    /// Whether the tenant is deleted, or an offboarding was asked for and has not succeeded yet.
    pub fn is_leaving(&self) -> bool {
        self.state.is_leaving() || self.queued().is_some_and(|queued| queued.task == Task::Offboard)
    }

    pub fn namespace(&self) -> &str {
        match (&self.git().applied, &self.health().unverified) {
            (Some(applied), _) => &applied.namespace,
            (None, Some(unverified)) => &unverified.namespace,
            (None, None) => self.id.as_str(),
        }
    }

    pub fn cluster_names(&self) -> TenantNames<'_> {
        TenantNames { id: &self.id, foreign_set: self.foreign_set() }
    }

    /// The name of its ApplicationSet, if people wrote that.
    pub fn foreign_set(&self) -> Option<&str> {
        let applied =
            self.git().applied.as_ref().and_then(|it| Some(it.applicationset.foreign.as_ref()?.name.as_str()));
        applied.or_else(|| self.health().unverified.as_ref()?.foreign_set.as_deref())
    }
}
