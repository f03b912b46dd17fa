//! Signing in through the browser: OpenID Connect's code flow with PKCE, and a callback on loopback.

use std::collections::BTreeMap;
use std::net::Ipv4Addr;
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context as _, Result, anyhow, ensure};
use axum::extract::Query;
use axum::http::StatusCode;
use axum::routing::get;
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use reqwest::Method;
use serde::Deserialize;
use sha2::{Digest, Sha256};
use tenantry_api::model::SignIn;
use tenantry_domain::model::git::is_private;
use tokio::net::TcpListener;
use tokio::sync::mpsc;
use url::Url;
use uuid::Uuid;

use super::Context;
use crate::client::http_client;
use crate::output::warn;
use crate::session::{self, Exits, Session};

const PATIENCE: Duration = Duration::from_mins(5);

#[derive(clap::Args)]
pub struct Args {
    /// The port of http://localhost:PORT/callback, which the issuer must allow
    #[arg(long, default_value_t = 7879)]
    port: u16,
    /// Only print the address to open
    #[arg(long)]
    no_browser: bool,
}

#[derive(clap::Args)]
pub struct LogoutArgs {
    /// Only print the address that ends the browser's session
    #[arg(long)]
    no_browser: bool,
}

#[derive(Deserialize)]
struct Issuer {
    authorization_endpoint: Url,
    token_endpoint: Url,
    revocation_endpoint: Option<Url>,
    end_session_endpoint: Option<Url>,
}

pub async fn run(context: &Context, args: Args) -> Result<()> {
    let Context { api, out } = context;
    let sign_in: Option<SignIn> = api.send_unsigned(api.request(Method::GET, &["auth"])).await?.body;
    let Some(SignIn { issuer, client_id, scopes }) = sign_in else {
        return out.say("This is local mode, which needs no sign-in.");
    };
    let Issuer { mut authorization_endpoint, token_endpoint, revocation_endpoint, end_session_endpoint } =
        discover(&issuer).await.with_context(|| format!("cannot use the issuer {issuer}"))?;

    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, args.port)).await;
    let listener = listener.with_context(|| format!("cannot listen on port {} for the browser's return", args.port))?;
    let callback = format!("http://localhost:{}/callback", listener.local_addr()?.port());
    let (state, verifier) = (Uuid::new_v4().to_string(), format!("{}{}", Uuid::new_v4(), Uuid::new_v4()));
    authorization_endpoint.query_pairs_mut().extend_pairs([
        ("response_type", "code"),
        ("client_id", &client_id),
        ("redirect_uri", &callback),
        ("scope", &scopes.join(" ")),
        ("state", &state),
        ("code_challenge", &BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(&verifier))),
        ("code_challenge_method", "S256"),
    ]);
    eprintln!("Sign in at {authorization_endpoint}");
    if !args.no_browser {
        open_browser(&authorization_endpoint);
    }

    let code = tokio::time::timeout(PATIENCE, await_code(listener, state)).await.context("nobody signed in")??;
    let grant = [
        ("grant_type", "authorization_code"),
        ("code", &code),
        ("redirect_uri", &callback),
        ("code_verifier", &verifier),
    ];
    let mut page = end_session_endpoint.filter(is_private);
    if let Some(page) = &mut page {
        // Cognito needs a page to go on to, under a name of its own. Other issuers ignore it.
        let console = api.base().join("/console/")?;
        page.query_pairs_mut().extend_pairs([("client_id", client_id.as_str()), ("logout_uri", console.as_str())]);
    }
    let mut session = Session::obtain(token_endpoint, client_id, &grant).await?;
    session.exits = Exits { revocation_endpoint: revocation_endpoint.filter(is_private), page };
    session::store(api.base(), Some(session))?;
    super::access::whoami(context).await
}

pub async fn log_out(Context { api, .. }: &Context, args: LogoutArgs) -> Result<()> {
    let Some(session) = Session::take(api.base())? else { return Ok(()) };
    if let Err(error) = session.revoke().await {
        warn([format!("the session is forgotten here, but the issuer has not revoked it: {error:#}")]);
    }
    if let Some(page) = &session.exits.page {
        eprintln!("End the browser's session at {page}");
        if !args.no_browser {
            open_browser(page);
        }
    }
    Ok(())
}

async fn discover(issuer: &str) -> Result<Issuer> {
    let url = Url::parse(&format!("{}/.well-known/openid-configuration", issuer.trim_end_matches('/')))?;
    ensure!(is_private(&url), "it is not an https:// address");
    let issuer: Issuer = http_client(&url)?.get(url).send().await?.error_for_status()?.json().await?;
    ensure!(
        is_private(&issuer.authorization_endpoint) && is_private(&issuer.token_endpoint),
        "its endpoints are not https://"
    );
    Ok(issuer)
}

/// The address is on the screen too, so a browser that does not start is no error.
fn open_browser(url: &Url) {
    let program = if cfg!(target_os = "macos") { "open" } else { "xdg-open" };
    Command::new(program).arg(url.as_str()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().ok();
}

async fn await_code(listener: TcpListener, state: String) -> Result<String> {
    let (sender, mut receiver) = mpsc::channel(1);
    let callback = async move |Query(reply): Query<BTreeMap<String, String>>| {
        // Any page can send the browser here, and only the issuer knows the state.
        if reply.get("state") != Some(&state) {
            return (StatusCode::BAD_REQUEST, "This is not the sign-in that tenantry is waiting for.");
        }
        let refusal = || anyhow!("the issuer refused: {:?}", reply.get("error").map_or("", String::as_str));
        sender.try_send(reply.get("code").cloned().ok_or_else(refusal)).ok();
        (StatusCode::OK, "You can close this tab, and go back to the terminal.")
    };
    tokio::spawn(axum::serve(listener, axum::Router::new().route("/callback", get(callback))).into_future());
    receiver.recv().await.context("the callback stopped")?
}
