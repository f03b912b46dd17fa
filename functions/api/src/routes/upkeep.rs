//! Drift, and taking tenants in and letting them go without touching them.

use axum::extract::State;
use axum::http::StatusCode;
use axum::{Extension, Json};
use tenantry_domain::model::ids::{PlaneId, TenantId};
use tenantry_domain::model::limits::FOLDERS_IN_REQUEST;
use tenantry_ops::{Caller, adoption, drift, tenants};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::extract::{Body, Id, Override, Paging, Params, Precondition};
use crate::model::{AdoptInput, AdoptionPage, DriftPage};
use crate::{Api, Problem};

pub fn routes() -> OpenApiRouter<Api> {
    OpenApiRouter::new()
        .routes(routes!(list_drift))
        .routes(routes!(fix_drift))
        .routes(routes!(find_adoptable))
        .routes(routes!(adopt))
        .routes(routes!(forget_tenant))
}

/// Compare a plane's records with its group's secret, Git and the cluster
#[utoipa::path(get, path = "/v1/app-planes/{id}/drift", params(Paging), responses((status = OK, body = DriftPage)))]
async fn list_drift(
    State(api): State<Api>,
    Id(id): Id<PlaneId>,
    Params(paging): Params<Paging>,
) -> Result<Json<DriftPage>, Problem> {
    let plane = api.ops.store.existing_plane(&id).await?;
    Ok(Json(Box::pin(drift::find(&api.ops, &plane, &paging.page(FOLDERS_IN_REQUEST)?)).await?))
}

/// Find one page of drift, and start the work that mends what is fixable
///
/// It puts back what is missing. It removes nothing, and never undoes a hand edit.
#[utoipa::path(post, path = "/v1/app-planes/{id}/drift/fix", params(Paging, Override), responses((status = ACCEPTED, body = DriftPage)))]
async fn fix_drift(
    State(api): State<Api>,
    Id(id): Id<PlaneId>,
    Params(paging): Params<Paging>,
    Extension(caller): Extension<Caller>,
) -> Result<(StatusCode, Json<DriftPage>), Problem> {
    let plane = api.ops.store.existing_plane(&id).await?;
    let mut page = Box::pin(drift::find(&api.ops, &plane, &paging.page(FOLDERS_IN_REQUEST)?)).await?;
    drift::fix(&api.ops, &plane, &mut page, &caller).await?;
    Ok((StatusCode::ACCEPTED, Json(page)))
}

/// Show what adopting the plane's folders that have no record would write
#[utoipa::path(get, path = "/v1/app-planes/{id}/adoption", params(Paging), responses((status = OK, body = AdoptionPage)))]
async fn find_adoptable(
    State(api): State<Api>,
    Id(id): Id<PlaneId>,
    Params(paging): Params<Paging>,
    Extension(caller): Extension<Caller>,
) -> Result<Json<AdoptionPage>, Problem> {
    let plane = api.ops.store.existing_plane(&id).await?;
    Ok(Json(adoption::find(&api.ops, &plane, &paging.page(FOLDERS_IN_REQUEST)?, &caller).await?))
}

/// Adopt tenants that people made
///
/// It writes their records, and makes no commit. The reply lists those that were adopted, and those that were not.
#[utoipa::path(post, path = "/v1/app-planes/{id}/adopt", request_body = Option<AdoptInput>,
    responses((status = OK, body = AdoptionPage)))]
async fn adopt(
    State(api): State<Api>,
    Id(id): Id<PlaneId>,
    Extension(caller): Extension<Caller>,
    Body(AdoptInput { tenants, state_keys }): Body<AdoptInput>,
) -> Result<Json<AdoptionPage>, Problem> {
    Ok(Json(adoption::adopt(&api.ops, &id, tenants.as_deref(), &state_keys, &caller).await?))
}

/// Remove a tenant's record, and nothing else
///
/// Its folder, its namespace and its infrastructure stay. It can be adopted again.
#[utoipa::path(post, path = "/v1/tenants/{id}/forget", params(Precondition), responses((status = NO_CONTENT)))]
async fn forget_tenant(
    State(api): State<Api>,
    Id(id): Id<TenantId>,
    Extension(caller): Extension<Caller>,
) -> Result<StatusCode, Problem> {
    tenants::forget(&api.ops, &id, &caller).await?;
    Ok(StatusCode::NO_CONTENT)
}
