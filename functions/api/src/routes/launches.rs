//! Starting a rollout: a propagation, an upgrade or a rollback.

use axum::extract::State;
use axum::http::StatusCode;
use axum::{Extension, Json};
use serde::Deserialize;
use tenantry_domain::model::ids::GroupId;
use tenantry_domain::rollout::{Scope, Timing};
use tenantry_ops::Caller;
use tenantry_ops::preview::Intent;
use tenantry_ops::rollouts::{self, Request};
use utoipa::IntoParams;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::rollouts::{MOST_NAMED, view};
use crate::extract::{Body, Id, Override, Params, Precondition};
use crate::model::{GroupRollbackInput, PropagateInput, Propagation, RolloutView, UpgradeInput};
use crate::{Api, Problem};

pub fn routes() -> OpenApiRouter<Api> {
    OpenApiRouter::new().routes(routes!(propagate)).routes(routes!(upgrade)).routes(routes!(roll_back_group))
}

/// It is in the query, so that the audit log shows it.
#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Windows {
    /// Changes the tenants whose windows are closed, too.
    #[serde(default)]
    ignore_windows: bool,
}

impl Windows {
    fn timing(&self) -> Timing {
        if self.ignore_windows { Timing::AtOnce } else { Timing::InWindows }
    }
}

/// Carry the group's present version to all its tenants
///
/// A rollout of the group that has not ended is superseded.
#[utoipa::path(post, path = "/v1/app-groups/{id}/propagate", params(Precondition, Override, Windows), request_body = Option<PropagateInput>,
    responses((status = ACCEPTED, body = Propagation)))]
async fn propagate(
    State(api): State<Api>,
    Id(id): Id<GroupId>,
    Extension(caller): Extension<Caller>,
    Params(windows): Params<Windows>,
    Body(PropagateInput { plan_id, confirm_removal }): Body<PropagateInput>,
) -> Result<(StatusCode, Json<Propagation>), Problem> {
    let request =
        Request { intent: Intent::Propagate, plan_id, newest: None, confirm_removal, timing: windows.timing() };
    Ok((
        StatusCode::ACCEPTED,
        Json(Propagation { id: rollouts::start(&api.ops, &id, &request, &caller).await?.id().clone() }),
    ))
}

/// Propagate, and also bring running apps and `base/` to the group's template commit and values
///
/// Hand edits are merged. A conflict fails its tenant alone, and writes nothing of it.
#[utoipa::path(post, path = "/v1/app-groups/{id}/upgrade", params(Precondition, Override, Windows), request_body = Option<UpgradeInput>,
    responses((status = ACCEPTED, body = Propagation)))]
async fn upgrade(
    State(api): State<Api>,
    Id(id): Id<GroupId>,
    Extension(caller): Extension<Caller>,
    Params(windows): Params<Windows>,
    Body(UpgradeInput { plan_id, confirm_removal, take }): Body<UpgradeInput>,
) -> Result<(StatusCode, Json<Propagation>), Problem> {
    let request =
        Request { intent: Intent::Upgrade(take), plan_id, newest: None, confirm_removal, timing: windows.timing() };
    Ok((
        StatusCode::ACCEPTED,
        Json(Propagation { id: rollouts::start(&api.ops, &id, &request, &caller).await?.id().clone() }),
    ))
}

/// Roll the group's newest rollout back, or go back to a version, or take one app back
///
/// The earlier version is copied as a new one, and rolled out with no soak and no approval. Later hand edits stay.
/// Data in deleted volumes does not come back.
#[utoipa::path(post, path = "/v1/app-groups/{id}/rollback", params(Precondition), request_body = Option<GroupRollbackInput>,
    responses((status = ACCEPTED, body = RolloutView)))]
async fn roll_back_group(
    State(api): State<Api>,
    Id(id): Id<GroupId>,
    Extension(caller): Extension<Caller>,
    Body(input): Body<GroupRollbackInput>,
) -> Result<(StatusCode, Json<RolloutView>), Problem> {
    let GroupRollbackInput { version, app, take, plan_id, rollout, confirm_removal } = input;
    let intent = Intent::RollBack(Scope { version, app }, take);
    let request = Request { intent, plan_id, newest: rollout, confirm_removal, timing: Timing::InWindows };
    let rollback = rollouts::start(&api.ops, &id, &request, &caller).await?;
    Ok((StatusCode::ACCEPTED, Json(view(&api, &rollback, MOST_NAMED).await?)))
}
