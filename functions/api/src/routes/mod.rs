mod access;
mod attention;
mod backup;
mod deployments;
mod exceptions;
mod export;
mod freeze;
mod groups;
mod history;
mod image_settings;
mod launches;
mod pipeline;
mod planes;
mod plans;
mod probes;
mod rollouts;
mod tenant_changes;
mod tenant_list;
mod tenants;
mod upkeep;

use axum::Json;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::Api;
use crate::model::Health;

pub fn all() -> OpenApiRouter<Api> {
    OpenApiRouter::new()
        .routes(routes!(health))
        .merge(image_settings::routes())
        .merge(access::routes())
        .merge(groups::routes())
        .merge(freeze::routes())
        .merge(plans::routes())
        .merge(rollouts::routes())
        .merge(launches::routes())
        .merge(deployments::routes())
        .merge(tenant_changes::routes())
        .merge(exceptions::routes())
        .merge(planes::routes())
        .routes(routes!(attention::plane_attention))
        .merge(tenants::routes())
        .merge(history::routes())
        .merge(upkeep::routes())
        .merge(export::routes())
        .merge(backup::routes())
        .merge(probes::routes())
}

/// Check that the API answers
#[utoipa::path(get, path = "/v1/health", responses((status = OK, body = Health)))]
async fn health() -> Json<Health> {
    Json(Health { status: "ok".to_owned(), version: env!("CARGO_PKG_VERSION").to_owned() })
}
