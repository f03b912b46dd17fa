use axum::extract::State;
use axum::http::StatusCode;
use axum::{Extension, Json};
use tenantry_domain::model::ids::GroupId;
use tenantry_ops::deployments::{self, Promotion, Wish};
use tenantry_ops::{Caller, groups};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::extract::{Body, Hotfix, Id, Override};
use crate::model::{DeployInput, DeploymentView, List, PromoteInput};
use crate::{Api, Problem};

pub fn routes() -> OpenApiRouter<Api> {
    OpenApiRouter::new()
        .routes(routes!(list_deployments, deploy))
        .routes(routes!(get_deployment, withdraw_deployment))
        .routes(routes!(promote))
        .routes(routes!(super::pipeline::list_stages))
}

type Queued = Result<(StatusCode, Json<DeploymentView>), Problem>;

async fn queue(api: &Api, id: &GroupId, wish: Wish, caller: &Caller) -> Queued {
    Ok((StatusCode::ACCEPTED, Json(Box::pin(deployments::deploy(&api.ops, id, &wish, caller)).await?.into())))
}

/// Ship tags on top of what the group has released
///
/// Drafts and stopped changes stay behind. While a rollout is open it waits, and merges with the others that do.
#[utoipa::path(post, path = "/v1/app-groups/{id}/deployments", params(Override, Hotfix), request_body = DeployInput,
    responses((status = ACCEPTED, body = DeploymentView)))]
async fn deploy(
    State(api): State<Api>,
    Id(id): Id<GroupId>,
    Extension(caller): Extension<Caller>,
    Body(DeployInput { tags }): Body<DeployInput>,
) -> Queued {
    queue(&api, &id, Wish::Tags(tags), &caller).await
}

/// Deploy the tags and the template commit that another group has released
///
/// Images match by name. Switches, tiers and `vars` stay this group's own. The plan routes take `?promote=`.
#[utoipa::path(post, path = "/v1/app-groups/{id}/promote", params(Override, Hotfix), request_body = PromoteInput,
    responses((status = ACCEPTED, body = DeploymentView)))]
async fn promote(
    State(api): State<Api>,
    Id(id): Id<GroupId>,
    Extension(caller): Extension<Caller>,
    Body(PromoteInput { from, apps, version }): Body<PromoteInput>,
) -> Queued {
    queue(&api, &id, Wish::Promotion(Promotion { from, apps, version }), &caller).await
}

/// List a group's last deployments, newest first, in one page
#[utoipa::path(get, path = "/v1/app-groups/{id}/deployments", responses((status = OK, body = List<DeploymentView>)))]
async fn list_deployments(State(api): State<Api>, Id(id): Id<GroupId>) -> Result<Json<List<DeploymentView>>, Problem> {
    groups::existing(&api.ops, &id).await?;
    Ok(Json(List::new(
        api.ops.store.deployments(&id).await?.all().iter().rev().cloned().map(Into::into).collect(),
        None,
    )))
}

/// Show a deployment
#[utoipa::path(get, path = "/v1/app-groups/{id}/deployments/{number}", responses((status = OK, body = DeploymentView)))]
async fn get_deployment(
    State(api): State<Api>,
    Id((id, number)): Id<(GroupId, u64)>,
) -> Result<Json<DeploymentView>, Problem> {
    Ok(Json(deployments::existing(&api.ops, &id, number).await?.into()))
}

/// Withdraw a deployment that waits
#[utoipa::path(delete, path = "/v1/app-groups/{id}/deployments/{number}", responses((status = NO_CONTENT)))]
async fn withdraw_deployment(
    State(api): State<Api>,
    Id((id, number)): Id<(GroupId, u64)>,
    Extension(caller): Extension<Caller>,
) -> Result<StatusCode, Problem> {
    deployments::withdraw(&api.ops, &id, number, &caller).await?;
    Ok(StatusCode::NO_CONTENT)
}
