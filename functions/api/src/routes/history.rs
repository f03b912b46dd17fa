use axum::Json;
use axum::extract::State;
use serde::Deserialize;
use tenantry_domain::model::ids::TenantId;
use tenantry_domain::model::moment::Moment;
use tenantry_ops::tenants::{self, history};
use utoipa::IntoParams;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::extract::{Id, Paging, Params};
use crate::model::{List, PastTenant, TenantStep};
use crate::{Api, Problem};

pub fn routes() -> OpenApiRouter<Api> {
    OpenApiRouter::new().routes(routes!(list_tenant_changes)).routes(routes!(list_past_fleet))
}

/// List who changed a tenant's apps, tags and values, newest first
#[utoipa::path(get, path = "/v1/tenants/{id}/changes", params(Paging), responses((status = OK, body = List<TenantStep>)))]
async fn list_tenant_changes(
    State(api): State<Api>,
    Id(id): Id<TenantId>,
    Params(paging): Params<Paging>,
) -> Result<Json<List<TenantStep>>, Problem> {
    let tenant = tenants::existing(&api.ops, &id).await?;
    Ok(Json(history::of(&api.ops.store, &tenant, &paging.page(25)?).await?.into()))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct When {
    /// A time, or a date for its start in UTC.
    #[param(value_type = String)]
    at: Moment,
}

/// List what each tenant had in Git at some time
#[utoipa::path(get, path = "/v1/fleet", params(When, Paging), responses((status = OK, body = List<PastTenant>)))]
async fn list_past_fleet(
    State(api): State<Api>,
    Params(When { at: Moment(at) }): Params<When>,
    Params(paging): Params<Paging>,
) -> Result<Json<List<PastTenant>>, Problem> {
    Ok(Json(history::fleet_at(&api.ops.store, at, &paging.page(100)?).await?.into()))
}
