//! Requests that change one tenant's files.
//!
//! Nothing is lost without consent. Each is planned before it is stored, and is refused if it costs a volume claim that
//! the caller has not confirmed. What was agreed to goes with the tenant's target, and is checked again before the push.

use tenantry_domain::manifest::Library;
use tenantry_domain::model::consent::Side;
use tenantry_domain::model::failure::Code;
use tenantry_domain::model::ids::TenantId;
use tenantry_domain::model::refusal::Refusal;
use tenantry_domain::model::version::Version;
use tenantry_domain::plane::Plane;
use tenantry_domain::tenant::{Change, Removed, Tenant};
use tenantry_store::{StoredTenant, Write};

use super::{as_expected, existing, staying, store};
use crate::preview::{self, Depth, Survey};
use crate::{Caller, Error, Ops, atomically, groups};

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

impl Guard {
    /// Stores the change that was requested of `tenant`, if it passes.
    pub(super) async fn save(
        self,
        ops: &Ops,
        mut tenant: StoredTenant,
        plane: &Plane,
        also: Option<Write>,
        caller: &Caller,
    ) -> Result<Changed, Error> {
        let survey = self.survey(ops, &tenant, plane).await?;
        if let Some(failure) = survey.failures.values().find(|it| it.code == Code::AppNeeded && tenant.is_changed()) {
            return Err(Refusal::Conflict { code: failure.code, detail: failure.to_string() }.into());
        }
        if tenant.is_changed() && tenant.work().queued.is_some() {
            let change = self.consent(tenant.id(), &survey)?;
            tenant.request(change, ops.ask(caller))?;
        }
        self.finish(ops, tenant, survey, also).await
    }

    async fn survey(self, ops: &Ops, tenant: &Tenant, plane: &Plane) -> Result<Survey, Error> {
        if tenant.work().queued.is_none() || tenant.desired().target.is_none() || tenant.is_leaving() {
            return Ok(Survey::default());
        }
        // After a force-push, only the files show what a confirmation has to cover.
        let depth = if self.dry_run || self.confirm_removal { Depth::All } else { Depth::Losses };
        Box::pin(preview::survey(ops, plane, vec![tenant.clone()], Library::default(), depth)).await
    }

    fn consent(self, id: &TenantId, survey: &Survey) -> Result<Change<'static>, Error> {
        let is_confirmed = self.confirm_removal || self.dry_run;
        let listed = survey.costs.listings(is_confirmed).remove(id).unwrap_or_default();
        Ok(Change::Allow { removal: survey.costs.removal(is_confirmed)?, listed })
    }

    async fn finish(
        self,
        ops: &Ops,
        tenant: StoredTenant,
        survey: Survey,
        also: Option<Write>,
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

/// `provision` repeats the onboarding. `take` says whose lines to keep in a conflict with a hand edit.
pub async fn retry(
    ops: &Ops,
    id: &TenantId,
    provision: bool,
    take: Option<Side>,
    guard: Guard,
    caller: &Caller,
) -> Result<Changed, Error> {
    atomically(|| async {
        let mut tenant = as_expected(ops, id, caller).await?;
        tenant.request(Change::Retry { provision, take }, ops.ask(caller))?;
        // A plain retry asks for nothing new, so it agrees to nothing new.
        let is_plain = take.is_none() && !guard.confirm_removal;
        let survey = match &tenant.life().plane {
            Some(plane) if !is_plain || guard.dry_run => {
                guard.survey(ops, &tenant, &*ops.store.existing_plane(plane).await?).await?
            }
            Some(_) | None => Survey::default(),
        };
        if !is_plain {
            let earlier = tenant.desired().target.as_ref().map(|target| target.consent.clone()).unwrap_or_default();
            let change = if earlier.removal.is_confirmed() && !guard.confirm_removal {
                let mut listed = earlier.listed;
                listed.add(survey.costs.listings(false).remove(id).unwrap_or_default());
                Change::Allow { removal: earlier.removal, listed }
            } else {
                guard.consent(id, &survey)?
            };
            tenant.request(change, ops.ask(caller))?;
        }
        guard.finish(ops, tenant, survey, None).await
    })
    .await
}

pub async fn roll_back(
    ops: &Ops,
    id: &TenantId,
    version: Option<u64>,
    take: Option<Side>,
    guard: Guard,
    caller: &Caller,
) -> Result<Changed, Error> {
    atomically(|| async {
        let (mut tenant, plane) = staying(ops, id, caller).await?;
        let group = groups::existing(ops, plane.group()).await?;
        tenant.request(Change::RollBack { group: &group, version, take }, ops.ask(caller))?;
        if let Some(to) = tenant.desired().version() {
            groups::content(ops, &to).await?;
        }
        guard.save(ops, tenant, &plane, None, caller).await
    })
    .await
}

pub async fn unpin(ops: &Ops, id: &TenantId, guard: Guard, caller: &Caller) -> Result<Changed, Error> {
    atomically(|| async {
        let (mut tenant, plane) = staying(ops, id, caller).await?;
        let mut ledger = ops.store.ledger(plane.group()).await?;
        if tenant.desired().pin.is_some() {
            ledger.note_late_join();
        }
        tenant.request(Change::Unpin { group: plane.group(), ledger: &ledger }, ops.ask(caller))?;
        guard.save(ops, tenant, &plane, Some(ledger.write()?), caller).await
    })
    .await
}

pub async fn call_off_offboarding(ops: &Ops, id: &TenantId, guard: Guard, caller: &Caller) -> Result<Changed, Error> {
    atomically(|| async {
        let mut tenant = as_expected(ops, id, caller).await?;
        tenant.admit_calling_off(true)?;
        let plane = ops.store.existing_plane(tenant.plane()).await?;
        let has_folder = has_folder(ops, &tenant, &plane).await?;

        let (group, mut ledger) = (plane.group(), ops.store.ledger(plane.group()).await?);
        let first = Version { group: group.clone(), version: ledger.version_for_new_tenant() };
        let wanted = groups::content(ops, &tenant.desired().version().unwrap_or(first)).await?;
        let change = Change::CallOffOffboarding { group, ledger: &ledger, wanted: &wanted, has_folder };
        tenant.request(change, ops.ask(caller))?;
        ledger.note_late_join();
        guard.save(ops, tenant, &plane, Some(ledger.write()?), caller).await
    })
    .await
}

/// Git is asked only where the records cannot tell.
async fn has_folder(ops: &Ops, tenant: &Tenant, plane: &Plane) -> Result<bool, Error> {
    if tenant.removed() != Removed::Unknown {
        return Ok(true);
    }
    let field = format!("the removal of {} may have been pushed, and only Git can tell", tenant.id());
    let branch = ops.git.open_branch(plane.git()).await.map_err(|error| Error::git(&field, error))?;
    Ok(branch.has_folder(tenant.id()))
}
