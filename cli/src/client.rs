use std::time::Duration;

use anyhow::{Context, Result, ensure};
use reqwest::header::ETAG;
use reqwest::{Method, RequestBuilder, StatusCode};
use serde::de::DeserializeOwned;
use serde_json::Value;
use tenantry_api::Problem;
use tenantry_api::model::List;
use tenantry_domain::model::git::{is_loopback, is_private};
use url::Url;

use crate::session::Session;

/// Reads that fail in a row before a wait gives up. The work goes on through a restart or a brief outage.
const READ_TRIES: u32 = 20;
const BETWEEN_TRIES: Duration = Duration::from_millis(500);

pub struct Client {
    base: Url,
    http: reqwest::Client,
    credential: Credential,
    overrides: Overrides,
}

/// What each request overrides.
#[derive(Default)]
pub struct Overrides {
    pub ignore_freeze: bool,
    pub hotfix: Option<String>,
}

pub enum Credential {
    None,
    Token(String),
    /// Whatever `login` has stored for the address.
    Session,
}

/// Follows no redirect, so that a token goes only where it is meant to.
pub fn http_client(url: &Url) -> Result<reqwest::Client> {
    let builder =
        reqwest::Client::builder().timeout(Duration::from_secs(120)).redirect(reqwest::redirect::Policy::none());
    let builder = if is_loopback(url) { builder.no_proxy() } else { builder };
    Ok(if url.scheme() == "http" { builder.tls_certs_only([]) } else { builder }.build()?)
}

/// The API said no.
#[derive(Debug)]
pub struct Refusal {
    pub status: StatusCode,
    detail: String,
}

impl std::fmt::Display for Refusal {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&self.detail)
    }
}

impl std::error::Error for Refusal {}

pub fn is_refusal(error: &anyhow::Error, status: StatusCode) -> bool {
    error.downcast_ref::<Refusal>().is_some_and(|refusal| refusal.status == status)
}

pub struct Reply<T> {
    pub body: T,
    pub etag: String,
    pub status: StatusCode,
}

impl Client {
    pub fn new(url: &str, credential: Credential) -> Result<Self> {
        let advice = || format!("--url {url}: give the API's address, such as https://api.example.com");
        let base = Url::parse(url).with_context(advice)?;
        ensure!(is_private(&base), advice());
        Ok(Self { http: http_client(&base)?, base, credential, overrides: Overrides::default() })
    }

    pub fn with(self, overrides: Overrides) -> Self {
        Self { overrides, ..self }
    }

    pub fn base(&self) -> &Url {
        &self.base
    }

    /// `path` is what follows `/v1`. Each part is escaped, so a name may hold a slash.
    pub fn request(&self, method: Method, path: &[&str]) -> RequestBuilder {
        let mut url = self.base.clone();
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.pop_if_empty().push("v1").extend(path);
        }
        let ignore_freeze = (self.overrides.ignore_freeze && !method.is_safe()).then_some("true");
        self.http
            .request(method, url)
            .query(&[("ignore_freeze", ignore_freeze), ("hotfix", self.overrides.hotfix.as_deref())])
    }

    pub async fn send<T: DeserializeOwned>(&self, request: RequestBuilder) -> Result<Reply<T>> {
        let token = match &self.credential {
            Credential::None => None,
            Credential::Token(token) => Some(token.clone()),
            Credential::Session => Session::current(&self.base).await?.map(|session| session.access_token),
        };
        self.send_unsigned(token.into_iter().fold(request, RequestBuilder::bearer_auth)).await
    }

    pub async fn send_unsigned<T: DeserializeOwned>(&self, request: RequestBuilder) -> Result<Reply<T>> {
        let unreachable = || format!("cannot reach Tenantry at {}; start `tenantry dev`, or set --url", self.base);
        let reply = request.send().await.map_err(reqwest::Error::without_url).with_context(unreachable)?;
        let status = reply.status();
        if !status.is_success() {
            let problem = reply.json::<Problem>().await;
            // API Gateway's own refusals are not problem documents.
            let is_about_token = [StatusCode::UNAUTHORIZED, StatusCode::FORBIDDEN].contains(&status);
            let advice = if is_about_token { "; run `tenantry login`, or check the token and its scope" } else { "" };
            let detail =
                problem.map_or_else(|_| format!("{} answered {status}{advice}", self.base), |problem| problem.detail);
            return Err(Refusal { status, detail }.into());
        }
        let etag = reply.headers().get(ETAG).and_then(|etag| etag.to_str().ok()).unwrap_or_default().to_owned();
        let bytes = reply.bytes().await?;
        let body = serde_json::from_slice(if bytes.is_empty() { b"null" } else { &bytes })
            .with_context(|| format!("{} did not answer as Tenantry does", self.base))?;
        Ok(Reply { body, etag, status })
    }

    pub async fn call<T: DeserializeOwned>(&self, method: Method, path: &[&str]) -> Result<T> {
        Ok(self.send(self.request(method, path)).await?.body)
    }

    pub async fn get<T: DeserializeOwned>(&self, path: &[&str]) -> Result<T> {
        self.call(Method::GET, path).await
    }

    pub async fn put<T: DeserializeOwned>(&self, path: &[&str], body: &Value) -> Result<Reply<T>> {
        self.send(self.request(Method::PUT, path).json(body)).await
    }

    /// Every page of a list.
    pub async fn list<T: DeserializeOwned>(&self, path: &[&str], query: &[(&str, Option<String>)]) -> Result<Vec<T>> {
        let request = || self.request(Method::GET, path).query(query);
        let pages = self.follow(request, |page: &List<T>| page.next.clone()).await?;
        for record in pages.iter().flat_map(|page| &page.unreadable) {
            eprintln!("warning: left out, because {}", crate::output::printable(record));
        }
        Ok(pages.into_iter().flat_map(|page| page.items).collect())
    }

    /// Every page of a reply that is more than a list.
    pub async fn pages<T: DeserializeOwned>(
        &self,
        method: Method,
        path: &[&str],
        next: fn(&T) -> Option<String>,
    ) -> Result<Vec<T>> {
        self.follow(|| self.request(method.clone(), path), next).await
    }

    async fn follow<T: DeserializeOwned>(
        &self,
        request: impl Fn() -> RequestBuilder,
        next: fn(&T) -> Option<String>,
    ) -> Result<Vec<T>> {
        let (mut pages, mut cursor) = (Vec::new(), None);
        loop {
            let page = self.send(request().query(&[("cursor", cursor)])).await?.body;
            cursor = next(&page);
            pages.push(page);
            if cursor.is_none() {
                return Ok(pages);
            }
        }
    }

    /// Reads `path` until `is_over` says so, less and less often.
    pub async fn watch<T: DeserializeOwned>(&self, path: &[&str], mut is_over: impl FnMut(&T) -> bool) -> Result<T> {
        let (mut pause, mut failures) = (Duration::from_millis(50), 0);
        loop {
            match self.get(path).await {
                Ok(value) if is_over(&value) => return Ok(value),
                Ok(_) => failures = 0,
                Err(error) if failures < READ_TRIES && may_pass(&error) => {
                    failures += 1;
                    tokio::time::sleep(BETWEEN_TRIES).await;
                }
                Err(error) => return Err(error),
            }
            tokio::time::sleep(pause).await;
            pause = pause.mul_f32(1.1).min(Duration::from_secs(2));
        }
    }
}

fn may_pass(error: &anyhow::Error) -> bool {
    let is_passing = |status: StatusCode| status.is_server_error() || status == StatusCode::TOO_MANY_REQUESTS;
    error.downcast_ref::<Refusal>().is_none_or(|refusal| is_passing(refusal.status))
}
