//! Requests that change one tenant's files, and the guard that each of them passes.

use axum::extract::State;
use axum::http::StatusCode;
use serde::Deserialize;
use tenantry_domain::Invalid;
use tenantry_domain::group::GroupContent;
use tenantry_domain::manifest::Library;
use tenantry_domain::model::consent::Side;
use tenantry_domain::model::ids::TenantId;
use tenantry_domain::model::request::Ask;
use tenantry_domain::model::version::Version;
use tenantry_domain::plane::Plane;
use tenantry_domain::tenant::{Change, Removed, Tenant};
use tenantry_store::{StoredTenant, Write};
use utoipa::IntoParams;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::{groups, planes, tenants};
use crate::extract::{Body, Id, Params, Precondition, Tagged};
use crate::model::{TenantPlan, TenantRollbackInput, TenantView, VOLUMES_DO_NOT_COME_BACK};
use crate::preview::{self, Depth, Survey};
use crate::problem::atomically;
use crate::{Api, Caller, Problem};

pub fn routes() -> OpenApiRouter<Api> {
    OpenApiRouter::new().routes(routes!(retry_tenant)).routes(routes!(roll_back_tenant))
}

#[derive(Clone, Copy, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Guard {
    /// Allows the change to delete volume claims and hand edits, and to remove every app.
    #[serde(default)]
    confirm_removal: bool,
    /// Only replies with the `plan`.
    #[serde(default)]
    dry_run: bool,
}

pub async fn content(api: &Api, Version { group, version }: &Version) -> Result<GroupContent, Problem> {
    let found = api.store.versions_of(group, [*version].into()).await?.remove(version);
    Ok(found.ok_or_else(|| Invalid::new("version", format!("{group} has no version {version}")))?)
}

async fn survey(api: &Api, tenant: &Tenant, plane: Option<&Plane>, guard: Guard) -> Result<Survey, Problem> {
    let has_work = tenant.work().queued.is_some() && tenant.desired().target.is_some() && !tenant.is_leaving();
    // After a force-push, only the files show what a confirmation has to cover.
    let depth = if guard.dry_run || guard.confirm_removal { Depth::All } else { Depth::Losses };
    match plane.filter(|_| has_work) {
        Some(plane) => Box::pin(preview::survey(api, plane, vec![tenant.clone()], Library::default(), depth)).await,
        None => Ok(Survey::default()),
    }
}

impl Guard {
    /// Stores the change that was requested of `tenant`, unless it costs a volume claim that nobody has confirmed.
    pub async fn save(
        self,
        api: &Api,
        caller: &Caller,
        (mut tenant, plane): (StoredTenant, &Plane),
        also: Option<Write>,
    ) -> Result<Tagged<TenantView>, Problem> {
        let survey = survey(api, &tenant, Some(plane), self).await?;
        if tenant.is_changed() && tenant.work().queued.is_some() {
            self.allow(&mut tenant, &survey, caller.ask())?;
        }
        self.reply(api, &tenant, survey, also).await
    }

    fn allow(self, tenant: &mut Tenant, survey: &Survey, ask: Ask<'_>) -> Result<(), Problem> {
        let is_confirmed = self.confirm_removal || self.dry_run;
        let listed = survey.costs.listings(is_confirmed).remove(tenant.id()).unwrap_or_default();
        Ok(tenant.request(Change::Allow { removal: survey.costs.removal(is_confirmed)?, listed }, ask)?)
    }

    async fn reply(
        self,
        api: &Api,
        tenant: &StoredTenant,
        mut survey: Survey,
        also: Option<Write>,
    ) -> Result<Tagged<TenantView>, Problem> {
        let mut reply = match self.dry_run {
            true => tenants::save(api, &tenants::existing(api, tenant.id()).await?, None, StatusCode::OK).await?,
            false => tenants::save(api, tenant, also, StatusCode::ACCEPTED).await?,
        };
        reply.2.plan = Some(TenantPlan {
            to: tenant.desired().target.as_ref().map(|target| target.version()),
            changes: survey.changes.remove(tenant.id()).unwrap_or_default(),
            losses: survey.costs.list(),
            notes: survey.notes.remove(tenant.id()).unwrap_or_default(),
            trouble: survey.failures.get(tenant.id()).into(),
        });
        Ok(reply)
    }
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Retry {
    /// Repeat the onboarding, which applies the tenant's Terraform root again.
    #[serde(default)]
    provision: bool,
    /// After a conflict with a hand edit: whose lines to keep there. All else is still merged.
    #[param(inline)]
    take: Option<Side>,
}

/// Run a tenant's failed work again, towards the same version
#[utoipa::path(post, path = "/v1/tenants/{id}/retry", params(Precondition, Retry, Guard), responses((status = ACCEPTED, body = TenantView)))]
async fn retry_tenant(
    State(api): State<Api>,
    Id(id): Id<TenantId>,
    Params(Retry { provision, take }): Params<Retry>,
    Params(guard): Params<Guard>,
    caller: Caller,
    precondition: Precondition,
) -> Result<Tagged<TenantView>, Problem> {
    atomically(|| async {
        let mut tenant = tenants::existing(&api, &id).await?;
        precondition.check(Some(tenant.as_requested().version))?;
        tenant.request(Change::Retry { provision, take }, caller.ask())?;

        let plane =
            match tenant.life().plane.as_ref().filter(|_| take.is_some() || guard.confirm_removal || guard.dry_run) {
                Some(plane) => Some(planes::existing(&api, plane).await?),
                None => None,
            };
        let survey = survey(&api, &tenant, plane.as_deref(), guard).await?;
        let listed = survey.costs.listings(false).remove(&id).unwrap_or_default();
        match (guard.confirm_removal, take, tenant.desired().target.as_ref().map(|target| target.consent.clone())) {
            // A plain retry asks for nothing new, so it agrees to nothing new.
            (false, None, _) => {}
            (false, Some(_), Some(mut consent)) if consent.removal.is_confirmed() => {
                consent.listed.add(listed);
                tenant.request(Change::Allow { removal: consent.removal, listed: consent.listed }, caller.ask())?;
            }
            _ => guard.allow(&mut tenant, &survey, caller.ask())?,
        }
        guard.reply(&api, &tenant, survey, None).await
    })
    .await
}

/// Roll one tenant back
///
/// The group's next rollout takes it forward again, unless it is pinned. Data in deleted volumes does not come back.
#[utoipa::path(post, path = "/v1/tenants/{id}/rollback", params(Precondition, Guard), request_body = Option<TenantRollbackInput>,
    responses((status = ACCEPTED, body = TenantView)))]
async fn roll_back_tenant(
    State(api): State<Api>,
    Id(id): Id<TenantId>,
    Params(guard): Params<Guard>,
    caller: Caller,
    precondition: Precondition,
    Body(input): Body<TenantRollbackInput>,
) -> Result<Tagged<TenantView>, Problem> {
    let guard = Guard { confirm_removal: guard.confirm_removal || input.confirm_removal, ..guard };
    atomically(|| async {
        let (mut tenant, plane) = tenants::staying(&api, &id, &precondition).await?;
        let group = groups::existing(&api, plane.group()).await?;
        tenant.request(Change::RollBack { group: &group, version: input.version, take: input.take }, caller.ask())?;
        if let Some(to) = tenant.desired().version() {
            content(&api, &to).await?;
        }
        let mut reply = guard.save(&api, &caller, (tenant, &plane), None).await?;
        reply.2.warnings.push(VOLUMES_DO_NOT_COME_BACK.to_owned());
        Ok(reply)
    })
    .await
}

/// Call off an offboarding that has removed nothing
///
/// The tenant then catches up with any rollout that has skipped it.
#[utoipa::path(delete, path = "/v1/tenants/{id}/offboarding", params(Precondition, Guard), responses((status = ACCEPTED, body = TenantView)))]
pub async fn call_off_offboarding(
    State(api): State<Api>,
    Id(id): Id<TenantId>,
    Params(guard): Params<Guard>,
    caller: Caller,
    precondition: Precondition,
) -> Result<Tagged<TenantView>, Problem> {
    atomically(|| async {
        let mut tenant = tenants::existing(&api, &id).await?;
        precondition.check(Some(tenant.as_requested().version))?;
        tenant.admit_calling_off(true)?;
        let plane = planes::existing(&api, tenant.plane()).await?;
        let has_folder = has_folder(&api, &tenant, &plane).await?;

        let mut group = api.store.ledger(plane.group()).await?;
        let first = Version { group: plane.group().clone(), version: group.version_for_new_tenant() };
        let wanted = content(&api, &tenant.desired().target.as_ref().map_or(first, |target| target.version())).await?;
        tenant.request(
            Change::CallOffOffboarding { group: plane.group(), ledger: &group, wanted: &wanted, has_folder },
            caller.ask(),
        )?;
        // A rollout that is about to end must list its tenants again.
        group.note_late_join();
        guard.save(&api, &caller, (tenant, &plane), Some(group.write()?)).await
    })
    .await
}

async fn has_folder(api: &Api, tenant: &Tenant, plane: &Plane) -> Result<bool, Problem> {
    if tenant.removed() != Removed::Unknown {
        return Ok(true);
    }
    let field = format!("the removal of {} may have been pushed, and only Git can tell", tenant.id());
    let branch = api.git.open_branch(plane.git()).await.map_err(|error| Problem::git(&field, &error))?;
    Ok(branch.has_folder(tenant.id()))
}
