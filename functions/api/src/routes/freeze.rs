use axum::extract::State;
use axum::http::StatusCode;
use axum::{Extension, Json};
use tenantry_domain::model::hold::Hold;
use tenantry_domain::model::ids::GroupId;
use tenantry_ops::{Caller, deployments, freeze, groups};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::extract::{Body, Id};
use crate::model::HoldInput;
use crate::{Api, Problem};

pub fn routes() -> OpenApiRouter<Api> {
    OpenApiRouter::new().routes(routes!(get_freeze, freeze_group, thaw_group))
}

/// Show a group's freeze
///
/// Null if it has none.
#[utoipa::path(get, path = "/v1/app-groups/{id}/freeze", responses((status = OK, body = Option<Hold>)))]
async fn get_freeze(State(api): State<Api>, Id(id): Id<GroupId>) -> Result<Json<Option<Hold>>, Problem> {
    groups::existing(&api.ops, &id).await?;
    Ok(Json(api.ops.store.ledger(&id).await?.freeze().map(|freeze| freeze.hold.clone())))
}

/// Stop all changes of a group's tenants
///
/// A rollout that runs is paused. Onboardings, rollbacks and suspensions still pass.
#[utoipa::path(put, path = "/v1/app-groups/{id}/freeze", request_body = HoldInput, responses((status = OK, body = Hold)))]
async fn freeze_group(
    State(api): State<Api>,
    Id(id): Id<GroupId>,
    Extension(caller): Extension<Caller>,
    Body(HoldInput { reason }): Body<HoldInput>,
) -> Result<Json<Hold>, Problem> {
    Ok(Json(freeze::freeze(&api.ops, &id, &reason, &caller).await?))
}

/// End a group's freeze
///
/// A rollout that the freeze paused goes on, and so do the deployments that wait.
#[utoipa::path(delete, path = "/v1/app-groups/{id}/freeze", responses((status = NO_CONTENT)))]
async fn thaw_group(
    State(api): State<Api>,
    Id(id): Id<GroupId>,
    Extension(caller): Extension<Caller>,
) -> Result<StatusCode, Problem> {
    freeze::thaw(&api.ops, &id, &caller).await?;
    // The next sweep starts them if this cannot.
    drop(Box::pin(deployments::deliver(&api.ops, &id)).await);
    Ok(StatusCode::NO_CONTENT)
}
