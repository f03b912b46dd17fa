//! Requests that change one tenant's files, and reply with their plan.

use axum::Extension;
use axum::extract::State;
use axum::http::StatusCode;
use serde::Deserialize;
use tenantry_domain::model::consent::Side;
use tenantry_domain::model::ids::TenantId;
use tenantry_ops::Caller;
use tenantry_ops::tenants::{self, Changed};
use utoipa::IntoParams;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::extract::{Body, Id, Override, Params, Precondition, Tagged};
use crate::model::{TenantPatch, TenantPlan, TenantRollbackInput, TenantView, VOLUMES_DO_NOT_COME_BACK};
use crate::{Api, Problem};

pub fn routes() -> OpenApiRouter<Api> {
    OpenApiRouter::new().routes(routes!(retry_tenant)).routes(routes!(roll_back_tenant)).routes(routes!(upgrade_tenant))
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

impl From<Guard> for tenants::Guard {
    fn from(Guard { confirm_removal, dry_run }: Guard) -> Self {
        Self { confirm_removal, dry_run }
    }
}

impl Guard {
    pub const DRY_RUN: Self = Self { confirm_removal: false, dry_run: true };

    pub fn reply(self, Changed { tenant, to, mut survey }: Changed) -> Tagged<TenantView> {
        let (id, status) = (tenant.id(), if self.dry_run { StatusCode::OK } else { StatusCode::ACCEPTED });
        let mut reply = super::tenants::reply(status, &tenant);
        reply.2.plan = Some(TenantPlan {
            to,
            changes: survey.changes.remove(id).unwrap_or_default(),
            losses: survey.costs.list(),
            notes: survey.notes.remove(id).unwrap_or_default(),
            trouble: survey.failures.get(id).into(),
        });
        reply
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
#[utoipa::path(post, path = "/v1/tenants/{id}/retry", params(Precondition, Retry, Guard, Override), responses((status = ACCEPTED, body = TenantView)))]
async fn retry_tenant(
    State(api): State<Api>,
    Id(id): Id<TenantId>,
    Params(Retry { provision, take }): Params<Retry>,
    Params(guard): Params<Guard>,
    Extension(caller): Extension<Caller>,
) -> Result<Tagged<TenantView>, Problem> {
    Ok(guard.reply(tenants::retry(&api.ops, &id, provision, take, guard.into(), &caller).await?))
}

/// Change some fields of a tenant
///
/// A changed `tier`, `env` or `vars` reaches its files in one commit, on the template commit that each folder has.
#[utoipa::path(patch, path = "/v1/tenants/{id}", params(Precondition, Guard, Override), request_body = TenantPatch,
    responses((status = ACCEPTED, body = TenantView)))]
pub async fn patch_tenant(
    State(api): State<Api>,
    Id(id): Id<TenantId>,
    Params(guard): Params<Guard>,
    Extension(caller): Extension<Caller>,
    Body(patch): Body<TenantPatch>,
) -> Result<Tagged<TenantView>, Problem> {
    Ok(guard.reply(Box::pin(tenants::patch(&api.ops, &id, &patch, guard.into(), &caller)).await?))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Merging {
    /// Whose lines to keep in each conflict with a hand edit. Without it, a conflict fails the tenant.
    #[param(inline)]
    take: Option<Side>,
}

/// Take one tenant to its group's latest version, with that version's template and values
///
/// No wave has to have proven that version.
#[utoipa::path(post, path = "/v1/tenants/{id}/upgrade", params(Precondition, Merging, Guard, Override), responses((status = ACCEPTED, body = TenantView)))]
async fn upgrade_tenant(
    State(api): State<Api>,
    Id(id): Id<TenantId>,
    Params(Merging { take }): Params<Merging>,
    Params(guard): Params<Guard>,
    Extension(caller): Extension<Caller>,
) -> Result<Tagged<TenantView>, Problem> {
    Ok(guard.reply(Box::pin(tenants::upgrade(&api.ops, &id, take, guard.into(), &caller)).await?))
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
    Extension(caller): Extension<Caller>,
    Body(input): Body<TenantRollbackInput>,
) -> Result<Tagged<TenantView>, Problem> {
    let guard = Guard { confirm_removal: guard.confirm_removal || input.confirm_removal, ..guard };
    let mut reply =
        guard.reply(tenants::roll_back(&api.ops, &id, input.version, input.take, guard.into(), &caller).await?);
    reply.2.warnings.push(VOLUMES_DO_NOT_COME_BACK.to_owned());
    Ok(reply)
}

/// Call off an offboarding that has removed nothing
///
/// The tenant then catches up with any rollout that has skipped it.
#[utoipa::path(delete, path = "/v1/tenants/{id}/offboarding", params(Precondition, Guard, Override), responses((status = ACCEPTED, body = TenantView)))]
pub async fn call_off_offboarding(
    State(api): State<Api>,
    Id(id): Id<TenantId>,
    Params(guard): Params<Guard>,
    Extension(caller): Extension<Caller>,
) -> Result<Tagged<TenantView>, Problem> {
    Ok(guard.reply(tenants::call_off_offboarding(&api.ops, &id, guard.into(), &caller).await?))
}
