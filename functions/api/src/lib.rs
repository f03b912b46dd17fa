//! The HTTP API. It checks input and writes records. It never calls the pipeline: the table's stream does that.

mod access;
mod adoption;
mod aftermath;
mod bootstrap;
mod catalogue;
mod diagnosis;
mod drift;
mod extract;
mod gateway;
pub mod model;
mod offboarding;
mod openapi;
mod own_checks;
mod plane_checks;
mod preview;
mod problem;
mod relocation;
mod routes;
mod template_checks;

use access::Caller;
use axum::extract::DefaultBodyLimit;
use axum::http::{Method, StatusCode, Uri};
use axum::middleware::from_fn_with_state;
use axum::routing::get;
use axum::{Json, Router};
pub use gateway::Gateway;
use jiff::SignedDuration;
pub use problem::Problem;
use tenantry_cluster::Clusters;
use tenantry_domain::model::limits::REQUEST_BODY_BYTES;
use tenantry_gitops::Git;
use tenantry_registry::Registry;
use tenantry_secrets::Secrets;
use tenantry_store::Store;
use utoipa_axum::router::OpenApiRouter;

#[derive(Clone)]
pub struct Api {
    pub store: Store,
    pub git: Git,
    pub registry: Registry,
    pub secrets: Secrets,
    pub clusters: Clusters,
    /// `None` in local mode, where nobody signs in.
    pub sign_in: Option<model::SignIn>,
    /// `None` keeps audit records for ever.
    pub audit_retention: Option<SignedDuration>,
}

impl Api {
    /// The host must put a verified `Identity` in each request's extensions.
    pub fn router(self) -> Router {
        let (router, document) = OpenApiRouter::with_openapi(openapi::base()).merge(routes::all()).split_for_parts();
        let no_route = |uri: Uri| async move {
            Problem::new(
                StatusCode::NOT_FOUND,
                format!("there is no route {}; /v1/openapi.json lists them", uri.path()),
            )
        };
        let wrong_method = |method: Method, uri: Uri| async move {
            Problem::new(StatusCode::METHOD_NOT_ALLOWED, format!("{} does not take {method}", uri.path()))
        };
        router
            .route("/v1/openapi.json", get(Json(openapi::complete(document))))
            .route_layer(from_fn_with_state(self.clone(), access::guard))
            .fallback(no_route)
            .method_not_allowed_fallback(wrong_method)
            .layer(DefaultBodyLimit::max(REQUEST_BODY_BYTES))
            .with_state(self)
    }
}
