//! What every request passes that changes one tenant's files.
//!
//! Nothing is lost without consent. Each is planned before it is stored, and is refused if it costs a volume claim that
//! the caller has not confirmed. What was agreed to goes with the tenant's target, and is checked again before the push.

use tenantry_domain::manifest::Library;
use tenantry_domain::model::failure::{Code, Failure};
use tenantry_domain::model::ids::TenantId;
use tenantry_domain::model::refusal::Refusal;
use tenantry_domain::model::version::Version;
use tenantry_domain::plane::Plane;
use tenantry_domain::tenant::{Change, Tenant};
use tenantry_store::{StoredTenant, Write};

use super::{existing, store};
use crate::preview::{self, Depth, Survey};
use crate::{Caller, Error, Ops, freeze};

#[derive(Clone, Copy)]
pub struct Guard {
    pub confirm_removal: bool,
    pub dry_run: bool,
}

pub struct Changed {
    /// As it is stored now.
    pub tenant: Tenant,
    /// The version that the request takes it to, or would.
    pub to: Option<Version>,
    pub survey: Survey,
}

/// What is stored together with a change.
#[derive(Default)]
pub(super) struct Beside {
    pub writes: Vec<Write>,
    /// The versions among those writes, which the planner cannot read from the table yet.
    pub library: Library,
}

impl From<Write> for Beside {
    fn from(write: Write) -> Self {
        Self { writes: vec![write], ..Self::default() }
    }
}

impl Guard {
    /// Stores the change that was requested of `tenant`, if it passes.
    pub(super) async fn save(
        self,
        ops: &Ops,
        tenant: StoredTenant,
        plane: &Plane,
        Beside { writes, library }: Beside,
        caller: &Caller,
    ) -> Result<Changed, Error> {
        let survey = self.survey(ops, &tenant, plane, library).await?;
        self.pass(ops, (tenant, plane), survey, writes, caller).await
    }

    /// [`Self::save`], for a change that has been surveyed.
    pub(super) async fn pass(
        self,
        ops: &Ops,
        (mut tenant, plane): (StoredTenant, &Plane),
        survey: Survey,
        writes: Vec<Write>,
        caller: &Caller,
    ) -> Result<Changed, Error> {
        let is_refusal = |failure: &&Failure| matches!(failure.code, Code::AppNeeded | Code::UnknownTier);
        if let Some(failure) = survey.failures.values().find(is_refusal).filter(|_| tenant.is_changed()) {
            return Err(Refusal::Conflict { code: failure.code, detail: failure.to_string() }.into());
        }
        if tenant.is_changed() && tenant.work().queued.is_some() {
            self.mind_freeze(ops, &tenant, plane, caller).await?;
            let change = self.consent(tenant.id(), &survey)?;
            tenant.request(change, ops.ask(caller))?;
        }
        self.finish(ops, tenant, survey, writes).await
    }

    pub(super) async fn survey(
        self,
        ops: &Ops,
        tenant: &Tenant,
        plane: &Plane,
        library: Library,
    ) -> Result<Survey, Error> {
        if tenant.work().queued.is_none() || tenant.desired().target.is_none() || tenant.is_leaving() {
            return Ok(Survey::default());
        }
        // After a force-push, only the files show what a confirmation has to cover.
        let depth = if self.dry_run || self.confirm_removal { Depth::All } else { Depth::Losses };
        Box::pin(preview::survey(ops, plane, vec![tenant.clone()], library, depth)).await
    }

    /// `tenant` has the change already.
    pub(super) async fn mind_freeze(
        self,
        ops: &Ops,
        tenant: &Tenant,
        plane: &Plane,
        caller: &Caller,
    ) -> Result<(), Error> {
        if self.dry_run || tenant.passes_freeze() {
            return Ok(());
        }
        freeze::admit_in(ops, plane.group(), caller).await
    }

    pub(super) fn consent(self, id: &TenantId, survey: &Survey) -> Result<Change<'static>, Error> {
        let is_confirmed = self.confirm_removal || self.dry_run;
        let listed = survey.costs.listings(is_confirmed).remove(id).unwrap_or_default();
        Ok(Change::Allow { removal: survey.costs.removal(is_confirmed)?, listed })
    }

    pub(super) async fn finish(
        self,
        ops: &Ops,
        tenant: StoredTenant,
        survey: Survey,
        also: Vec<Write>,
    ) -> Result<Changed, Error> {
        let to = tenant.desired().version();
        let tenant = if self.dry_run {
            existing(ops, tenant.id()).await?.into_value()
        } else {
            store(ops, tenant, also).await?
        };
        Ok(Changed { tenant, to, survey })
    }
}
