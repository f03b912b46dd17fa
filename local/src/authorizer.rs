//! What API Gateway's JWT authorizer does on AWS, for trying an issuer and the roles before a deployment.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use axum::Router;
use axum::extract::{Request, State};
use axum::http::header::AUTHORIZATION;
use axum::middleware::map_request_with_state;
use jsonwebtoken::jwk::JwkSet;
use jsonwebtoken::{Algorithm, DecodingKey, Validation};
use serde_json::{Map, Value};
use tenantry_api::Gateway;
use tenantry_api::model::SignIn;
use tenantry_domain::access::Identity;
use tenantry_domain::model::git::{is_loopback, is_private};
use tokio::sync::Mutex;
use url::Url;

const API_SCOPES: [&str; 3] = ["tenantry/api", "tenantry/deployer", "tenantry/sign-up"];

pub struct Authorizer {
    pub sign_in: SignIn,
    /// Where the console signs in, with spaces between.
    pub origins: String,
    http: reqwest::Client,
    keys_url: Url,
    keys: Mutex<JwkSet>,
}

impl Authorizer {
    pub async fn discover(issuer: &str, client_id: &str) -> Result<Self> {
        let address = |text: &str| {
            let url = Url::parse(text).ok().filter(is_private);
            url.with_context(|| format!("{text} must be an https:// address, or http:// on loopback"))
        };
        let url = address(&format!("{}/.well-known/openid-configuration", issuer.trim_end_matches('/')))?;
        let http = reqwest::Client::builder().timeout(Duration::from_secs(10));
        let http = if is_loopback(&url) { http.no_proxy() } else { http }.build()?;
        let read = async { http.get(url.clone()).send().await?.error_for_status()?.json::<Value>().await };
        let found = read.await.with_context(|| format!("cannot read {url}"))?;
        ensure!(found["issuer"] == issuer, "the issuer calls itself {}; give exactly that", found["issuer"]);

        let endpoints =
            ["issuer", "token_endpoint", "revocation_endpoint"].map(|name| found[name].as_str().map(address));
        let origins = endpoints.into_iter().flatten().map(|url| Ok(url?.origin().ascii_serialization()));
        let scopes = ["openid", "email", API_SCOPES[0]].map(str::to_owned).into();
        Ok(Self {
            sign_in: SignIn { issuer: issuer.to_owned(), client_id: client_id.to_owned(), scopes },
            origins: Vec::from_iter(origins.collect::<Result<BTreeSet<_>>>()?).join(" "),
            keys_url: address(found["jwks_uri"].as_str().context("the issuer names no jwks_uri")?)?,
            keys: Mutex::new(JwkSet { keys: Vec::new() }),
            http,
        })
    }

    /// A request whose token does not pass goes on with no identity, and the API answers 401.
    pub fn in_front_of(self, router: Router) -> Router {
        router.layer(map_request_with_state(
            Arc::new(self),
            async |State(this): State<Arc<Self>>, mut request: Request| {
                let header = request.headers().get(AUTHORIZATION).and_then(|value| value.to_str().ok());
                if let Some(token) = header.and_then(|value| value.strip_prefix("Bearer ")).map(str::to_owned) {
                    match this.verify(&token).await {
                        Ok(identity) => drop(request.extensions_mut().insert(identity)),
                        Err(error) => tracing::warn!("a token was refused: {error:#}"),
                    }
                }
                request
            },
        ))
    }

    async fn verify(&self, token: &str) -> Result<Identity> {
        let key_id = jsonwebtoken::decode_header(token)?.kid.context("it names no key")?;
        let mut keys = self.keys.lock().await;
        if keys.find(&key_id).is_none() {
            *keys = self.http.get(self.keys_url.clone()).send().await?.error_for_status()?.json().await?;
        }
        let key = DecodingKey::from_jwk(keys.find(&key_id).context("the issuer does not have its key")?)?;
        let mut rules = Validation::new(Algorithm::RS256);
        rules.set_issuer(&[&self.sign_in.issuer]);
        rules.set_audience(&[&self.sign_in.client_id]);
        rules.set_required_spec_claims(&["exp", "iss"]);
        (rules.validate_nbf, rules.leeway) = (true, 0);
        let claims = jsonwebtoken::decode::<Map<String, Value>>(token, &key, &rules)?.claims;
        let is_ours =
            claims.contains_key("aud") || claims.get("client_id").is_some_and(|it| it == &self.sign_in.client_id);
        ensure!(is_ours, "it is for another client");

        let gateway = Gateway { groups_claim: "groups".into(), admin_group: "tenantry-admin".into() };
        let identity = gateway.identity(&claims).context("it names nobody")?;
        ensure!(
            identity.scopes.iter().any(|scope| API_SCOPES.contains(&scope.split(':').next().unwrap_or_default())),
            "it lacks the scope {}",
            API_SCOPES[0]
        );
        Ok(identity)
    }
}
