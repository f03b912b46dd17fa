//! Whoever reaches local mode is its administrator, so a web page in the user's browser must not reach it.

use anyhow::Result;
use axum::Router;
use axum::extract::Request;
use axum::http::header::{HOST, ORIGIN};
use axum::http::{HeaderMap, StatusCode};
use axum::middleware::{Next, from_fn};
use axum::response::{IntoResponse, Response};
use axum::serve::ListenerExt;
use tenantry_api::Problem;
use tokio::net::TcpListener;

pub async fn serve(listener: TcpListener, router: Router) -> Result<()> {
    let listener = listener.tap_io(|connection| drop(connection.set_nodelay(true)));
    Ok(axum::serve(listener, router.layer(from_fn(same_origin_only)).with_state(()).into_make_service()).await?)
}

async fn same_origin_only(request: Request, next: Next) -> Response {
    match refusal(request.headers()) {
        Some(refusal) => Problem::new(StatusCode::FORBIDDEN, refusal).into_response(),
        None => next.run(request).await,
    }
}

fn refusal(headers: &HeaderMap) -> Option<&'static str> {
    let header = |name| headers.get(name).map(|value| value.to_str().unwrap_or_default().to_lowercase());
    let host = header(HOST).unwrap_or_default();
    // A foreign name that resolves to this machine is how DNS rebinding looks.
    let name = host.rsplit_once(':').map_or(host.as_str(), |(name, _)| name);
    if !["127.0.0.1", "localhost"].contains(&name) {
        return Some("Host: local mode answers only as 127.0.0.1 or localhost");
    }
    let is_foreign = header(ORIGIN).is_some_and(|origin| origin != format!("http://{host}"));
    is_foreign.then_some("Origin: local mode takes no requests from other sites")
}
