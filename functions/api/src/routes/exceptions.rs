//! The ways in which a tenant stands apart from its group: a pin, a suspension, and exceptions for single apps.

use axum::Extension;
use axum::extract::State;
use axum::http::StatusCode;
use tenantry_domain::model::ids::TenantId;
use tenantry_ops::{Caller, tenants};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::tenant_changes::Guard;
use crate::extract::{Body, Hotfix, Id, Override, Params, Precondition, Tagged, Trial};
use crate::model::{ExceptionSpec, HoldInput, SuspensionInput, TenantView};
use crate::{Api, Problem};

pub fn routes() -> OpenApiRouter<Api> {
    OpenApiRouter::new()
        .routes(routes!(pin_tenant, unpin_tenant))
        .routes(routes!(suspend_tenant, resume_tenant))
        .routes(routes!(skip_window))
        .routes(routes!(put_exception, delete_exception))
}

/// Hold a tenant at its version
///
/// Rollouts skip it, and list it.
#[utoipa::path(put, path = "/v1/tenants/{id}/pin", params(Precondition), request_body = HoldInput,
    responses((status = OK, body = TenantView)))]
async fn pin_tenant(
    State(api): State<Api>,
    Id(id): Id<TenantId>,
    Extension(caller): Extension<Caller>,
    Body(HoldInput { reason }): Body<HoldInput>,
) -> Result<Tagged<TenantView>, Problem> {
    Ok(super::tenants::reply(StatusCode::OK, &tenants::pin(&api.ops, &id, &reason, &caller).await?))
}

/// Lift a pin
///
/// The tenant catches up, in one change, with the last version that got through every wave within its budget. That
/// includes the upgrades and rollbacks that it missed.
#[utoipa::path(delete, path = "/v1/tenants/{id}/pin", params(Precondition, Guard, Override), responses((status = ACCEPTED, body = TenantView)))]
async fn unpin_tenant(
    State(api): State<Api>,
    Id(id): Id<TenantId>,
    Params(guard): Params<Guard>,
    Extension(caller): Extension<Caller>,
) -> Result<Tagged<TenantView>, Problem> {
    Ok(guard.reply(tenants::unpin(&api.ops, &id, guard.into(), &caller).await?))
}

/// Stop a tenant's pods and CronJobs
///
/// Its volumes, Secrets and files stay. Rollouts skip it, and its own changes wait until it is resumed.
#[utoipa::path(put, path = "/v1/tenants/{id}/suspension", params(Precondition), request_body = SuspensionInput,
    responses((status = ACCEPTED, body = TenantView)))]
async fn suspend_tenant(
    State(api): State<Api>,
    Id(id): Id<TenantId>,
    Extension(caller): Extension<Caller>,
    Body(SuspensionInput { reason, leave_pods }): Body<SuspensionInput>,
) -> Result<Tagged<TenantView>, Problem> {
    Ok(super::tenants::reply(
        StatusCode::ACCEPTED,
        &tenants::suspend(&api.ops, &id, &reason, leave_pods, &caller).await?,
    ))
}

/// Bring a suspended tenant back, at the released version
#[utoipa::path(delete, path = "/v1/tenants/{id}/suspension", params(Precondition, Guard, Override), responses((status = ACCEPTED, body = TenantView)))]
async fn resume_tenant(
    State(api): State<Api>,
    Id(id): Id<TenantId>,
    Params(guard): Params<Guard>,
    Extension(caller): Extension<Caller>,
) -> Result<Tagged<TenantView>, Problem> {
    Ok(guard.reply(tenants::resume(&api.ops, &id, guard.into(), &caller).await?))
}

/// Start the change that waits for a tenant's window
///
/// Only a dry run has a `plan`. Nothing can be confirmed here, because the change has its rollout's consent.
#[utoipa::path(post, path = "/v1/tenants/{id}/skip-window", params(Precondition, Trial, Override), responses((status = ACCEPTED, body = TenantView)))]
async fn skip_window(
    State(api): State<Api>,
    Id(id): Id<TenantId>,
    Params(trial): Params<Trial>,
    Extension(caller): Extension<Caller>,
) -> Result<Tagged<TenantView>, Problem> {
    if trial.dry_run {
        return Ok(Guard::DRY_RUN.reply(Box::pin(tenants::plan_skip_window(&api.ops, &id, &caller)).await?));
    }
    Ok(super::tenants::reply(StatusCode::ACCEPTED, &Box::pin(tenants::skip_window(&api.ops, &id, &caller)).await?))
}

/// Give a tenant one app on or off, or at another tag, against its group
///
/// `app` is a repository name, an image name or a folder in the tenant's version of the group. A tag belongs
/// to the image, or to the app's first, and holds in each of the tenant's apps that run it.
#[utoipa::path(put, path = "/v1/tenants/{id}/exceptions/{app}", params(Precondition, Guard, Override, Hotfix), request_body = ExceptionSpec,
    responses((status = ACCEPTED, body = TenantView)))]
async fn put_exception(
    State(api): State<Api>,
    Id((id, app)): Id<(TenantId, String)>,
    Params(guard): Params<Guard>,
    Extension(caller): Extension<Caller>,
    Body(spec): Body<ExceptionSpec>,
) -> Result<Tagged<TenantView>, Problem> {
    Ok(guard.reply(tenants::set_exception(&api.ops, &id, &app, &spec, guard.into(), &caller).await?))
}

/// Have one app of a tenant follow its group again
#[utoipa::path(delete, path = "/v1/tenants/{id}/exceptions/{app}", params(Precondition, Guard, Override),
    responses((status = ACCEPTED, body = TenantView)))]
async fn delete_exception(
    State(api): State<Api>,
    Id((id, app)): Id<(TenantId, String)>,
    Params(guard): Params<Guard>,
    Extension(caller): Extension<Caller>,
) -> Result<Tagged<TenantView>, Problem> {
    Ok(guard.reply(tenants::remove_exception(&api.ops, &id, &app, guard.into(), &caller).await?))
}
