mod aws;
mod dev;
mod execution;
mod forge;
mod git_host;
mod handmade;
mod meter;
mod program;
mod repository;
mod simulated_cluster;
mod world;

use std::sync::LazyLock;
use std::time::{Duration, Instant};

use axum::Router;
use axum::body::{Body, to_bytes};
use axum::http::Request;
pub use dev::{Dev, Reply, tenantry};
pub use execution::Execution;
pub use forge::Forge;
pub use git_host::{GitHost, Moment, Refusal};
pub use handmade::handmade;
pub use meter::Meter;
pub use program::{Ran, run};
pub use repository::{Repository, git, git_command};
use serde_json::{Value, json};
pub use simulated_cluster::SimulatedCluster;
use tokio::runtime::Runtime;
use tower::ServiceExt;
pub use world::{MANIFEST, World};

/// Only a bound against hanging. No test measures time.
const PATIENCE: Duration = Duration::from_secs(120);

pub static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().unwrap());

#[track_caller]
pub fn eventually<T>(what: &str, mut look: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(found) = look() {
            return found;
        }
        assert!(start.elapsed() < PATIENCE, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(40));
    }
}

#[track_caller]
pub fn assert_mentions(text: &(impl ToString + ?Sized), parts: &[&str]) {
    let text = text.to_string();
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in {text}");
    }
}

/// One field of each object in an array.
pub fn column<'a>(items: &'a Value, field: &str) -> Vec<&'a Value> {
    items.as_array().unwrap().iter().map(|item| &item[field]).collect()
}

/// Serves `router` on a free loopback port for the rest of the test run, and returns its URL.
pub fn serve(router: Router) -> String {
    let listener = RUNTIME.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    RUNTIME.spawn(async { axum::serve(listener, router).await });
    url
}

pub fn http() -> reqwest::blocking::Client {
    reqwest::blocking::Client::builder().no_proxy().tls_certs_only([]).timeout(PATIENCE).build().unwrap()
}

/// The status and the body of the API's reply. A server error is an `Err`.
pub async fn ask(api: Router, request: Request<Body>) -> Result<Value, String> {
    let reply = api.oneshot(request).await.unwrap();
    let (status, bytes) = (reply.status(), to_bytes(reply.into_body(), usize::MAX).await.unwrap());
    let body: Value = serde_json::from_slice(&bytes).unwrap_or_default();
    if status.is_server_error() {
        Err(body.to_string())
    } else {
        Ok(json!({ "status": status.as_u16(), "body": body }))
    }
}
