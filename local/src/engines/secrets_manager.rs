//! Secrets Manager, by rustack, in memory. Tenantry's own secrets are derived again by the sweep at each start,
//! and the user's are read from `secrets.json` on each call.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::SystemTime;

use anyhow::{Context, Result};
use axum::Json;
use axum::body::Bytes;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use rustack_secretsmanager_core::config::SecretsManagerConfig;
use rustack_secretsmanager_core::handler::RustackSecretsManagerHandler;
use rustack_secretsmanager_core::provider::RustackSecretsManager;
use rustack_secretsmanager_http::SecretsManagerHandler;
use rustack_secretsmanager_http::response::error_to_response;
use rustack_secretsmanager_http::router::resolve_operation;
use serde_json::{Value, json};
use tenantry_domain::short_hash;
use tokio::sync::Mutex;

pub struct SecretsManager {
    engine: Arc<RustackSecretsManager>,
    file: PathBuf,
    /// What the file held at the last call.
    loaded: Mutex<BTreeMap<String, Value>>,
    /// Each version of those that has been read since the start, as a reply.
    versions: Mutex<BTreeMap<(String, String), Value>>,
    /// When each of the user's values was written. The engine would date them all from its own start.
    dates_file: PathBuf,
}

/// By name: a digest of the value, and its time.
type Dates = BTreeMap<String, (String, SystemTime)>;

impl SecretsManager {
    pub fn new(file: PathBuf, dates_file: PathBuf) -> Self {
        Self {
            engine: Arc::new(RustackSecretsManager::new(SecretsManagerConfig::default())),
            file,
            loaded: Mutex::default(),
            versions: Mutex::default(),
            dates_file,
        }
    }

    pub async fn handle(&self, headers: &HeaderMap, body: Bytes) -> Response {
        if let Err(error) = self.load_file().await {
            let problem = json!({ "__type": "DecryptionFailure", "Message": format!("{error:#}") });
            return (StatusCode::BAD_REQUEST, Json(problem)).into_response();
        }
        let own_reply = match headers.get("x-amz-target").and_then(|target| target.to_str().ok()) {
            Some("secretsmanager.GetSecretValue") => self.users_value(&body).await,
            Some("secretsmanager.ListSecrets") => Some(self.users_secrets().await),
            Some(_) | None => None,
        };
        if let Some(reply) = own_reply {
            return Json(reply).into_response();
        }
        let handler = RustackSecretsManagerHandler::new(self.engine.clone());
        let reply = async { handler.handle_operation(resolve_operation(headers)?, body).await }.await;
        reply.unwrap_or_else(|error| error_to_response(&error, "local")).into_response()
    }

    async fn users_value(&self, request: &[u8]) -> Option<Value> {
        let request: Value = serde_json::from_slice(request).ok()?;
        let (name, loaded) = (request["SecretId"].as_str()?, self.loaded.lock().await);
        let (text, (id, seconds)) = (as_text(loaded.get(name)?), version_of(&self.dates(), name)?);
        let (current, mut versions) = (
            json!({ "Name": name, "SecretString": text, "VersionId": id, "CreatedDate": seconds }),
            self.versions.lock().await,
        );
        versions.insert((name.to_owned(), id.clone()), current);
        versions.get(&(name.to_owned(), request["VersionId"].as_str().map_or(id, str::to_owned))).cloned()
    }

    /// In one page, whatever the filters say.
    async fn users_secrets(&self) -> Value {
        let (loaded, dates) = (self.loaded.lock().await, self.dates());
        let listed = |name: &String| {
            let (id, seconds) = version_of(&dates, name)?;
            Some(json!({ "Name": name, "LastChangedDate": seconds, "SecretVersionsToStages": { id: ["AWSCURRENT"] } }))
        };
        json!({ "SecretList": Value::from_iter(loaded.keys().filter_map(listed)) })
    }

    fn dates(&self) -> Dates {
        std::fs::read(&self.dates_file).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default()
    }

    /// A value that is new or has changed is as old as the file.
    fn date(&self, values: &BTreeMap<String, Value>) -> Result<()> {
        let mut dates = self.dates();
        for (name, value) in values {
            let digest = short_hash(as_text(value), 16);
            if dates.get(name).is_none_or(|(known, _)| known != &digest) {
                dates.insert(name.clone(), (digest, self.file.metadata()?.modified()?));
            }
        }
        Ok(std::fs::write(&self.dates_file, serde_json::to_vec(&dates)?)?)
    }

    async fn load_file(&self) -> Result<()> {
        let mut loaded = self.loaded.lock().await;
        let unreadable = || format!("cannot read {}", self.file.display());
        let wanted: BTreeMap<String, Value> = match tokio::fs::read_to_string(&self.file).await {
            Err(error) if error.kind() == ErrorKind::NotFound => BTreeMap::new(),
            // Parsed as any JSON first, because a message about a wrong type would quote the value.
            text => match serde_json::from_str(text.with_context(unreadable)?.trim_start_matches('\u{feff}')) {
                Ok(Value::Object(secrets)) => secrets.into_iter().collect(),
                Ok(_) => anyhow::bail!("{}: it must be an object with a key for each secret's name", unreadable()),
                Err(error) => return Err(error).with_context(unreadable),
            },
        };
        if wanted != *loaded {
            self.date(&wanted)?;
            *loaded = wanted;
        }
        Ok(())
    }
}

/// Its id and its time. The id is made from the time, since it is stored where no digest of a value may be.
fn version_of(dates: &Dates, name: &str) -> Option<(String, f64)> {
    let age = dates.get(name)?.1.duration_since(SystemTime::UNIX_EPOCH).ok()?;
    Some((format!("{:032}", age.as_nanos()), age.as_secs_f64()))
}

fn as_text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}
