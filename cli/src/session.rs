//! The tokens that `login` got, kept for each API address in a file that only the user can read.

use std::collections::BTreeMap;
use std::io::{ErrorKind, Write};
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use url::Url;

use crate::client::http_client;

/// A token is renewed this long before it expires, so that it cannot expire on the way.
const MARGIN: SignedDuration = SignedDuration::from_secs(30);

#[derive(Clone, Serialize, Deserialize)]
pub struct Session {
    token_endpoint: Url,
    client_id: String,
    pub access_token: String,
    refresh_token: Option<String>,
    expires_at: Timestamp,
    #[serde(default)]
    pub exits: Exits,
}

/// Where the issuer ends a session, if it says.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Exits {
    pub revocation_endpoint: Option<Url>,
    /// For the browser, which has a session of its own.
    pub page: Option<Url>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum TokenReply {
    Granted { access_token: String, refresh_token: Option<String>, expires_in: Option<u32> },
    Refused { error: String },
}

impl Session {
    /// Asks the issuer for tokens. `grant` is a code with its verifier, or a refresh token.
    pub async fn obtain(token_endpoint: Url, client_id: String, grant: &[(&str, &str)]) -> Result<Self> {
        let form = [grant, &[("client_id", &client_id)]].concat();
        let reply = http_client(&token_endpoint)?.post(token_endpoint.clone()).form(&form).send().await?;
        match reply.json().await.context("the issuer's reply holds no token")? {
            TokenReply::Refused { error } => bail!("the issuer refused: {error}"),
            TokenReply::Granted { access_token, refresh_token, expires_in } => {
                let expires_at = Timestamp::now() + SignedDuration::from_secs(expires_in.unwrap_or(3_600).into());
                Ok(Self { token_endpoint, client_id, access_token, refresh_token, expires_at, exits: Exits::default() })
            }
        }
    }

    /// The session for `api`, renewed if need be.
    pub async fn current(api: &Url) -> Result<Option<Self>> {
        let Some(session) = read()?.remove(api.as_str()) else { return Ok(None) };
        if session.expires_at > Timestamp::now() + MARGIN {
            return Ok(Some(session));
        }
        const ENDED: &str = "your session has ended; run `tenantry login`";
        let refresh_token = session.refresh_token.context(ENDED)?;
        let grant = [("grant_type", "refresh_token"), ("refresh_token", &refresh_token)];
        let mut renewed = Self::obtain(session.token_endpoint, session.client_id, &grant).await.context(ENDED)?;
        renewed.refresh_token.get_or_insert(refresh_token);
        renewed.exits = session.exits;
        store(api, Some(renewed.clone()))?;
        Ok(Some(renewed))
    }

    /// Forgets the session for `api`, and returns it.
    pub fn take(api: &Url) -> Result<Option<Self>> {
        let session = read()?.remove(api.as_str());
        store(api, None).map(|()| session)
    }

    /// Revoking a refresh token takes its access tokens along, and Cognito revokes no other kind.
    pub async fn revoke(&self) -> Result<()> {
        let Some(endpoint) = &self.exits.revocation_endpoint else { return Ok(()) };
        let form =
            [("token", self.refresh_token.as_ref().unwrap_or(&self.access_token)), ("client_id", &self.client_id)];
        http_client(endpoint)?.post(endpoint.clone()).form(&form).send().await?.error_for_status()?;
        Ok(())
    }
}

fn path() -> Option<PathBuf> {
    let chosen = std::env::var_os("XDG_CONFIG_HOME").filter(|folder| !folder.is_empty()).map(PathBuf::from);
    Some(chosen.or_else(|| Some(std::env::home_dir()?.join(".config")))?.join("tenantry/sessions.json"))
}

fn read() -> Result<BTreeMap<String, Session>> {
    let Some(path) = path() else { return Ok(BTreeMap::new()) };
    let unreadable = || format!("cannot read {}; delete it, and run `tenantry login`", path.display());
    match std::fs::read(&path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(BTreeMap::new()),
        // The parser's message is left out, because it could quote a token.
        bytes => serde_json::from_slice(&bytes.with_context(unreadable)?).ok().with_context(unreadable),
    }
}

/// Saves the session for `api`, or with `None` forgets it.
pub fn store(api: &Url, session: Option<Session>) -> Result<()> {
    let mut sessions = read()?;
    sessions.remove(api.as_str());
    sessions.extend(session.map(|session| (api.to_string(), session)));
    let path = path().context("there is no home folder to keep the session in; set XDG_CONFIG_HOME")?;
    let folder = path.with_file_name("");
    std::fs::create_dir_all(&folder)?;
    // A temporary file is readable only by its owner from the start.
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(&serde_json::to_vec_pretty(&sessions)?)?;
    file.persist(path)?;
    Ok(())
}
