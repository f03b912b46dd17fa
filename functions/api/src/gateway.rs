//! Serving behind API Gateway: who the caller is, from the claims that its authorizer has verified, and how long it waits.

use std::collections::BTreeSet;
use std::time::{Duration, SystemTime};

use axum::Router;
use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::http::header::AUTHORIZATION;
use axum::middleware::{Next, from_fn, map_request_with_state};
use axum::response::Response;
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use lambda_http::RequestExt;
use serde_json::{Map, Value};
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
        let mut claims = Map::from_iter(jwt.claims.iter().map(|(name, text)| (name.clone(), text.as_str().into())));
        // The gateway passes a list on as one text, `[ex admin]`, which could be two groups or one.
        let flattened = claims.remove(&self.groups_claim);
        let groups = match token_claims(request).filter(|token| token.get("sub") == claims.get("sub")) {
            Some(mut token) => token.remove(&self.groups_claim),
            None => flattened.as_ref().and_then(Value::as_str).map(|text| unbracketed(text).into()),
        };
        claims.extend(groups.map(|groups| (self.groups_claim.clone(), groups)));
        let mut identity = self.identity(&claims)?;
        identity.scopes.extend(jwt.scopes.iter().flatten().cloned());
        Some(identity)
    }

    /// `claims` must be those of a verified token.
    pub fn identity(&self, claims: &Map<String, Value>) -> Option<Identity> {
        let name = ["email", "username", "sub"].into_iter().find_map(|claim| claims.get(claim)?.as_str())?;
        let list = |claim: &str| match claims.get(claim) {
            Some(Value::Array(items)) => Vec::from_iter(items.iter().filter_map(Value::as_str)),
            other => Vec::from_iter(other.and_then(Value::as_str)),
        };
        let groups = BTreeSet::from_iter(list(&self.groups_claim).into_iter().map(str::to_owned));
        // No scope has a space in its name.
        let scopes = list("scope").into_iter().chain(list("scp")).flat_map(|text| unbracketed(text).split_whitespace());
        let scopes = scopes.map(str::to_owned).collect();
        Some(Identity { name: clip(name, 200), is_administrator: groups.contains(&self.admin_group), groups, scopes })
    }
}

fn unbracketed(text: &str) -> &str {
    text.strip_prefix('[').and_then(|text| text.strip_suffix(']')).unwrap_or(text)
}

/// Of the token in the header that the gateway's authorizer reads, and so of the token that it has verified.
fn token_claims(request: &Request) -> Option<Map<String, Value>> {
    let header = request.headers().get(AUTHORIZATION)?.to_str().ok()?;
    let [_, payload, _] = Vec::from_iter(header.split('.'))[..] else { return None };
    serde_json::from_slice(&BASE64_URL_SAFE_NO_PAD.decode(payload.trim_end_matches('=')).ok()?).ok()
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
