//! The HTTP API. Each route parses its request, is authorised, calls a use case of `tenantry-ops`, and replies.

mod access;
mod bootstrap;
mod diagnosis;
mod extract;
mod gateway;
pub mod model;
mod offboarding;
mod openapi;
mod own_checks;
mod plane_checks;
mod problem;
mod routes;
mod subjects;
mod webhook;

use std::sync::Arc;

use axum::extract::DefaultBodyLimit;
use axum::http::{Method, StatusCode, Uri};
use axum::middleware::from_fn_with_state;
use axum::routing::{get, post};
use axum::{Json, Router};
pub use gateway::Gateway;
use jiff::SignedDuration;
pub use problem::Problem;
use tenantry_domain::model::limits::REQUEST_BODY_BYTES;
use tenantry_ops::Ops;
use utoipa::openapi::OpenApi;
use utoipa_axum::router::OpenApiRouter;

#[derive(Clone)]
pub struct Api {
    pub ops: Ops,
    /// `None` in local mode, where nobody signs in.
    pub sign_in: Option<model::SignIn>,
    /// `None` keeps audit records for ever.
    pub audit_retention: Option<SignedDuration>,
}

impl Api {
    /// The host must put a verified `Identity` in each request's extensions.
    pub fn router(self) -> Router {
        let (router, document) = OpenApiRouter::with_openapi(openapi::base()).merge(routes::all()).split_for_parts();
        let document = Arc::new(openapi::complete(document));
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
            .route("/v1/openapi.json", get(async move || Json(OpenApi::clone(&document))))
            .route_layer(from_fn_with_state(self.clone(), access::guard))
            .route(webhook::ROUTE, post(webhook::receive))
            .fallback(no_route)
            .method_not_allowed_fallback(wrong_method)
            .layer(DefaultBodyLimit::max(REQUEST_BODY_BYTES))
            .with_state(self)
    }
}
