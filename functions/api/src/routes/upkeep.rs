//! Drift, and taking tenants in and letting them go without touching them.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use tenantry_domain::Invalid;
use tenantry_domain::access::Permission;
use tenantry_domain::group::Group;
use tenantry_domain::model::ids::{PlaneId, TenantId};
use tenantry_domain::model::limits::FOLDERS_IN_REQUEST;
use tenantry_domain::model::version::Version;
use tenantry_domain::plane::Plane;
use tenantry_store::PageRequest;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::tenant_changes::content;
use super::{groups, planes, tenants};
use crate::adoption::{self, Scope};
use crate::extract::{Body, Id, Paging, Params, Precondition};
use crate::model::{AdoptInput, AdoptionPage, DriftPage};
use crate::problem::atomically;
use crate::{Api, Caller, Problem, drift};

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
    let plane = planes::existing(&api, &id).await?;
    Ok(Json(Box::pin(drift::find(&api, &plane, &paging.page(FOLDERS_IN_REQUEST)?)).await?))
}

/// Find one page of drift, and start the work that mends what is fixable
///
/// It puts back what is missing. It removes nothing, and never undoes a hand edit.
#[utoipa::path(post, path = "/v1/app-planes/{id}/drift/fix", params(Paging), responses((status = ACCEPTED, body = DriftPage)))]
async fn fix_drift(
    State(api): State<Api>,
    Id(id): Id<PlaneId>,
    Params(paging): Params<Paging>,
    caller: Caller,
) -> Result<(StatusCode, Json<DriftPage>), Problem> {
    let plane = planes::existing(&api, &id).await?;
    let mut page = Box::pin(drift::find(&api, &plane, &paging.page(FOLDERS_IN_REQUEST)?)).await?;
    drift::fix(&api, &plane, &mut page, &caller).await?;
    Ok((StatusCode::ACCEPTED, Json(page)))
}

/// Adopted tenants are compared with this version, and are at it afterwards.
async fn group_for_new_tenants(api: &Api, plane: &Plane) -> Result<Group, Problem> {
    let group = groups::existing(api, plane.group()).await?.into_value();
    let version =
        Version { version: api.store.ledger(&group.id).await?.version_for_new_tenant(), ..group.as_version() };
    Ok(Group { content: content(api, &version).await?, version: version.version, ..group })
}

/// Show what adopting the plane's folders that have no record would write
#[utoipa::path(get, path = "/v1/app-planes/{id}/adoption", params(Paging), responses((status = OK, body = AdoptionPage)))]
async fn find_adoptable(
    State(api): State<Api>,
    Id(id): Id<PlaneId>,
    Params(paging): Params<Paging>,
    caller: Caller,
) -> Result<Json<AdoptionPage>, Problem> {
    let plane = planes::existing(&api, &id).await?;
    let group = group_for_new_tenants(&api, &plane).await?;
    Ok(Json(
        adoption::survey(&api, (&plane, &group), Scope::Page(&paging.page(FOLDERS_IN_REQUEST)?), &caller).await?.page,
    ))
}

/// Adopt tenants that people made
///
/// It writes their records, and makes no commit. The reply lists those that were adopted, and those that were not.
#[utoipa::path(post, path = "/v1/app-planes/{id}/adopt", request_body = Option<AdoptInput>,
    responses((status = OK, body = AdoptionPage)))]
async fn adopt(
    State(api): State<Api>,
    Id(id): Id<PlaneId>,
    caller: Caller,
    Body(AdoptInput { tenants, state_keys }): Body<AdoptInput>,
) -> Result<Json<AdoptionPage>, Problem> {
    if !state_keys.is_empty() {
        caller.require(Permission::ManagePlanes, "giving a state key")?;
    }
    if tenants.as_ref().is_some_and(|tenants| tenants.len() > FOLDERS_IN_REQUEST) {
        return Err(Invalid::new("tenants", format!("the limit is {FOLDERS_IN_REQUEST} in one request")).into());
    }
    let plane = planes::existing(&api, &id).await?;
    if plane.is_retired() {
        return Err(Problem::conflict(format!("plane {id} is deleted, or being deleted")));
    }
    let (group, first) =
        (group_for_new_tenants(&api, &plane).await?, PageRequest { after: None, size: FOLDERS_IN_REQUEST });
    let scope = tenants.as_deref().map_or(Scope::Page(&first), Scope::Named);
    let survey = adoption::survey(&api, (&plane, &group), scope, &caller).await?;
    Ok(Json(survey.adopt(&api, &plane, &state_keys, &caller).await?))
}

/// Remove a tenant's record, and nothing else
///
/// Its folder, its namespace and its infrastructure stay. It can be adopted again.
#[utoipa::path(post, path = "/v1/tenants/{id}/forget", params(Precondition), responses((status = NO_CONTENT)))]
async fn forget_tenant(
    State(api): State<Api>,
    Id(id): Id<TenantId>,
    precondition: Precondition,
) -> Result<StatusCode, Problem> {
    atomically(|| async {
        let tenant = tenants::existing(&api, &id).await?;
        precondition.check(Some(tenant.as_requested().version))?;
        tenant.require_at_rest()?;
        api.store.commit(tenant.deletion(jiff::Timestamp::now())).await?;
        Ok(StatusCode::NO_CONTENT)
    })
    .await
}
