//! Serving behind API Gateway: who the caller is, from the claims that its authorizer has verified, and how long it waits.

use std::collections::{BTreeSet, HashMap};
use std::time::{Duration, SystemTime};

use axum::Router;
use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::middleware::{Next, from_fn, map_request_with_state};
use axum::response::Response;
use lambda_http::RequestExt;
use tenantry_domain::access::Identity;
use tenantry_domain::clip;

use crate::problem::Problem;

const TIME_TO_REPLY: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub struct Gateway {
    pub groups_claim: String,
    /// Its members have every permission.
    pub admin_group: String,
}

impl Gateway {
    pub fn in_front_of(self, router: Router) -> Router {
        let router = router.layer(from_fn(answer_in_time));
        router.layer(map_request_with_state(self, async |State(gateway): State<Self>, mut request: Request| {
            if let Some(identity) = gateway.identify(&request) {
                request.extensions_mut().insert(identity);
            }
            request
        }))
    }

    fn identify(&self, request: &Request) -> Option<Identity> {
        let jwt = request.request_context_ref()?.authorizer()?.jwt.as_ref()?;
        let mut identity = self.identity(&jwt.claims)?;
        identity.scopes.extend(jwt.scopes.iter().flatten().cloned());
        Some(identity)
    }

    /// `claims` must be those of a verified token.
    pub fn identity(&self, claims: &HashMap<String, String>) -> Option<Identity> {
        let name = ["email", "username", "sub"].into_iter().find_map(|claim| claims.get(claim))?;
        // A list arrives as one text, such as `[admin ops]`.
        let list = |claim: &str| -> BTreeSet<String> {
            let text = claims.get(claim).map_or("", String::as_str);
            let names = text.strip_prefix('[').and_then(|text| text.strip_suffix(']')).unwrap_or(text);
            names.split_whitespace().map(str::to_owned).collect()
        };
        let groups = list(&self.groups_claim);
        let scopes = list("scope").into_iter().chain(list("scp")).collect();
        Some(Identity { name: clip(name, 200), is_administrator: groups.contains(&self.admin_group), groups, scopes })
    }
}

/// For a function that runs out of time, the gateway has only "Internal Server Error".
async fn answer_in_time(request: Request, next: Next) -> Result<Response, Problem> {
    let Some(context) = request.lambda_context_ref() else { return Ok(next.run(request).await) };
    let left = context.deadline().duration_since(SystemTime::now() + TIME_TO_REPLY).unwrap_or_default();
    tokio::time::timeout(left, next.run(request)).await.map_err(|_| {
        let detail = "the request ran out of time, most often because a Git host, a cluster or the registry is slow; \
                      part of it may have been saved, so read the resource and then try again";
        Problem::new(StatusCode::SERVICE_UNAVAILABLE, detail)
    })
}
