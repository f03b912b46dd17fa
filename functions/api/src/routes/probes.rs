use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use tenantry_domain::doctor::Probe;
use tenantry_domain::model::ids::ProbeId;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::extract::{Body, Id};
use crate::model::{ProbeInput, ProbeView};
use crate::{Api, Problem, own_checks};

pub fn routes() -> OpenApiRouter<Api> {
    OpenApiRouter::new().routes(routes!(start_probe)).routes(routes!(get_probe, delete_probe))
}

/// Send a probe through the installation
///
/// It goes the way of a change, and each function tries its links with its own role. Nothing else is changed.
#[utoipa::path(post, path = "/v1/probes", request_body = ProbeInput, responses((status = ACCEPTED, body = ProbeView)))]
async fn start_probe(
    State(api): State<Api>,
    Body(input): Body<ProbeInput>,
) -> Result<(StatusCode, Json<ProbeView>), Problem> {
    let id = uuid::Uuid::new_v4().to_string().parse().expect("a UUID is a valid probe id");
    let probe = Probe::new(id, !input.no_build, Box::pin(own_checks::run(&api)).await?, api.ops.clock.now());
    api.ops.store.add_probe(&probe).await?;
    Ok((StatusCode::ACCEPTED, Json(probe.into())))
}

/// Show what a probe has found so far
#[utoipa::path(get, path = "/v1/probes/{id}", responses((status = OK, body = ProbeView)))]
async fn get_probe(State(api): State<Api>, Id(id): Id<ProbeId>) -> Result<Json<ProbeView>, Problem> {
    let probe = api.ops.store.probe(&id).await?.ok_or_else(|| Problem::not_found("probe", &id))?;
    Ok(Json(probe.into_value().into()))
}

/// Delete a probe, which also stops it
#[utoipa::path(delete, path = "/v1/probes/{id}", responses((status = NO_CONTENT)))]
async fn delete_probe(State(api): State<Api>, Id(id): Id<ProbeId>) -> Result<StatusCode, Problem> {
    api.ops.store.delete_probe(&id).await?;
    Ok(StatusCode::NO_CONTENT)
}
