//! A GitHub App's installation tokens. Each is kept for most of its hour, because a new one can be refused at first.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use jsonwebtoken::{Algorithm, EncodingKey, Header};
use serde::Deserialize;
use serde_json::{Value, json};
use tenantry_domain::model::git::is_private;
use tokio::sync::Mutex;
use url::Url;

use crate::credentials::{Credential, GITHUB_USER, host_of};
use crate::{Fault, blocking, http};

/// Leaves time for the longest step.
const KEPT_FOR: Duration = Duration::from_mins(45);
/// GitHub's replicas learn of a token within seconds.
const NEW_FOR: Duration = Duration::from_secs(30);
/// A token of this age has worked, so a refusal means that it was revoked and that another may do.
const PROVEN_AFTER: Duration = Duration::from_mins(5);

/// An entry of the Git secret.
#[derive(Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct App {
    app_id: Value,
    installation_id: Value,
    private_key: String,
    api_url: Option<String>,
}

/// By host.
#[derive(Clone, Default)]
pub struct Tokens(Arc<Mutex<HashMap<String, (App, Credential)>>>);

impl Credential {
    fn age(&self) -> Option<Duration> {
        self.minted_at.map(|at| at.elapsed())
    }

    pub fn is_new(&self) -> bool {
        self.age().is_some_and(|age| age < NEW_FOR)
    }
}

impl Tokens {
    pub async fn credential(&self, url: &Url, app: App, authority: Option<String>) -> Result<Credential, Fault> {
        // Held while a token is made, so that readers who come together share it.
        let mut tokens = self.0.lock().await;
        if let Some((kept_for, credential)) = tokens.get(&host_of(url))
            && kept_for == &app
            && credential.age().is_some_and(|age| age < KEPT_FOR)
        {
            return Ok(credential.clone());
        }
        let (minting, api) = (app.clone(), app.api_url.clone().unwrap_or_else(|| default_api(url)));
        let password = blocking(move || minting.mint(&api, authority.as_deref())).await?;
        let credential = Credential { username: GITHUB_USER.into(), password, minted_at: Some(Instant::now()) };
        tokens.insert(host_of(url), (app, credential.clone()));
        Ok(credential)
    }

    /// For a token that was refused. Returns whether a new one is worth trying at once.
    pub async fn forget(&self, url: &Url) -> bool {
        let forgotten = self.0.lock().await.remove(&host_of(url));
        forgotten.and_then(|(_, credential)| credential.age()).is_some_and(|age| age > PROVEN_AFTER)
    }
}

/// GitHub shows its ids as numbers, and people store them either way.
fn plain(id: &Value) -> String {
    id.as_str().map_or_else(|| id.to_string(), str::to_owned)
}

pub fn default_api(url: &Url) -> String {
    match host_of(url).as_str() {
        "github.com" => "https://api.github.com".into(),
        host => format!("{}://{host}/api/v3", url.scheme()),
    }
}

impl App {
    fn mint(&self, api: &str, authority: Option<&str>) -> Result<String, Fault> {
        let unusable = |problem: &str| Fault::CredentialUnusable(format!("the GitHub App's {problem}"));
        let (api, installation) = (api.trim_end_matches('/'), plain(&self.installation_id));
        let endpoint = Url::parse(&format!("{api}/app/installations/{installation}/access_tokens"));
        let endpoint = endpoint.ok().filter(is_private).ok_or_else(|| unusable("api_url is not an https:// URL"))?;

        // GitHub allows ten minutes, and advises a start in the past against clock drift.
        let now = Timestamp::now().as_second();
        let claims = json!({ "iss": plain(&self.app_id), "iat": now - 60, "exp": now + 480 });
        let proof = EncodingKey::from_rsa_pem(self.private_key.as_bytes())
            .and_then(|key| jsonwebtoken::encode(&Header::new(Algorithm::RS256), &claims, &key))
            .map_err(|_| unusable("private_key is not an RSA key in PEM form"))?;

        let request =
            http::client(&endpoint, authority)?.post(endpoint).bearer_auth(proof).timeout(Duration::from_secs(10));
        let reply = request.header("Accept", "application/vnd.github+json").send().map_err(http::unanswered)?;
        if let Some(outage) = http::outage(&reply) {
            return Err(outage);
        }
        if !reply.status().is_success() {
            return Err(unusable(&format!("ids or key were refused ({})", reply.status())));
        }
        let body: Value = reply.json().map_err(http::unanswered)?;
        body["token"].as_str().map(str::to_owned).ok_or_else(|| unusable("API sent no token"))
    }
}
