//! The route that a Git host calls. It has no token, and only its signature is read.

use axum::body::Bytes;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use tenantry_domain::describe;
use tenantry_domain::model::ids::PlaneId;
use tenantry_ops::reviews;

use crate::extract::Id;
use crate::{Api, Problem};

pub const ROUTE: &str = "/v1/app-planes/{id}/webhook";

/// A stranger gets the same answer whether or not there is such a plane.
pub async fn receive(
    State(api): State<Api>,
    Id(id): Id<PlaneId>,
    headers: HeaderMap,
    body: Bytes,
) -> Result<StatusCode, Problem> {
    let plane = api
        .ops
        .store
        .plane(&id)
        .await
        .inspect_err(|error| tracing::warn!(error = describe(error), "webhook"))
        .ok()
        .flatten();
    if let Some((plane, rules)) = plane.as_ref().and_then(|plane| Some((plane, plane.review_rules()?))) {
        match api.ops.git.has_sent((plane.git(), rules.forge), &headers, &body).await {
            Ok(true) => {
                return Ok(Box::pin(reviews::follow(&api.ops, plane)).await.map(|()| StatusCode::NO_CONTENT)?);
            }
            Ok(false) => {}
            Err(error) => tracing::warn!(error = describe(&error), "a webhook could not be checked"),
        }
    }
    let detail = "it is not signed with the webhook_secret of the Git host of a plane that uses pull requests";
    Err(Problem::new(StatusCode::UNAUTHORIZED, detail))
}
