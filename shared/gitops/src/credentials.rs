//! The credential for a Git host. The secret maps each host to one, so no other host is ever sent it.

use std::collections::BTreeMap;
use std::time::{Instant, SystemTime};

use aws_credential_types::Credentials;
use aws_credential_types::provider::{ProvideCredentials, SharedCredentialsProvider};
use aws_sigv4::sign::v4::{calculate_signature, generate_signing_key};
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Map, Value};
use tenantry_domain::short_hash;
use tenantry_secrets::Secrets;
use url::Url;

use crate::github_app::{App, Tokens};
use crate::{Fault, http};

const SECRET: &str = "git-credentials";
pub const GITHUB_USER: &str = "x-access-token";

/// HTTP basic authentication. It has no `Debug`, so that it cannot reach a log.
#[derive(Clone)]
pub struct Credential {
    pub username: String,
    pub password: String,
    /// Set for a GitHub App's token.
    pub minted_at: Option<Instant>,
}

/// How Tenantry deals with one host.
#[derive(Clone, Default)]
pub struct Access {
    pub credential: Option<Credential>,
    /// The host's certificate authority in PEM form, in place of the public ones.
    pub authority: Option<String>,
    pub author: Author,
    /// What the host signs its webhooks with.
    pub webhook_secret: Option<String>,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Author {
    pub name: String,
    pub email: String,
}

impl Default for Author {
    fn default() -> Self {
        Self { name: "Tenantry".into(), email: "tenantry@localhost".into() }
    }
}

/// A host's entry in the secret.
#[derive(Deserialize)]
struct Entry {
    ca_pem: Option<String>,
    webhook_secret: Option<String>,
    #[serde(default)]
    author: Author,
    #[serde(flatten)]
    login: Map<String, Value>,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case", deny_unknown_fields)]
enum Login {
    Token { token: String, username: Option<String> },
    GithubApp(App),
    Codecommit { region: Option<String> },
}

/// The host, and the port unless it is the scheme's default.
pub fn host_of(url: &Url) -> String {
    url[url::Position::BeforeHost..url::Position::AfterPort].to_owned()
}

/// A parser's own message may quote the secret, so none is passed on.
fn unusable(secrets: &Secrets, problem: &str) -> Fault {
    Fault::CredentialUnusable(format!("{} {problem}", secrets.full_name(SECRET)))
}

async fn entries(secrets: &Secrets) -> Result<BTreeMap<String, Value>, Fault> {
    let Some(secret) = secrets.read(SECRET).await.map_err(|error| Fault::Secret(error.into()))? else {
        return Ok(BTreeMap::new());
    };
    serde_json::from_str(secret.text.trim_start_matches('\u{feff}'))
        .map_err(|_| unusable(secrets, "is not a JSON object with a key for each host"))
}

fn parse(secrets: &Secrets, host: &str, entry: Value) -> Result<(Access, Option<Login>), Fault> {
    let refuse = |what: &str| unusable(secrets, &format!("must give {host} {what}"));
    let misshapen = |_| {
        refuse(
            "an entry of type token (token, username), github_app (app_id, installation_id, private_key, api_url) or \
             codecommit. Any may have ca_pem, webhook_secret and author (name, email)",
        )
    };
    let Entry { ca_pem, webhook_secret, author, login } = serde_json::from_value(entry).map_err(misshapen)?;
    let login = if login.is_empty() { None } else { Some(serde_json::from_value(login.into()).map_err(misshapen)?) };
    if ca_pem.as_deref().is_some_and(|pem| http::certificates(pem).is_empty()) {
        return Err(refuse("a ca_pem that is the text of a certificate, from -----BEGIN CERTIFICATE----- on"));
    }
    let has_line_break = [&author.name, &author.email].iter().any(|text| text.contains(char::is_control));
    if has_line_break || git2::Signature::now(&author.name, &author.email).is_err() {
        return Err(refuse("an author whose name and email are each one line, without < or >"));
    }
    Ok((Access { credential: None, authority: ca_pem, author, webhook_secret }, login))
}

/// The hosts that have an entry, if every entry is well formed.
pub async fn hosts(secrets: &Secrets) -> Result<Vec<String>, Fault> {
    let mut hosts = Vec::new();
    for (host, entry) in entries(secrets).await? {
        // A key that is no host's name may be a token in the wrong place.
        if !entry.is_object() || !Url::parse(&format!("https://{host}")).is_ok_and(|url| is_only_host(&url, &host)) {
            return Err(unusable(secrets, "must have only keys such as git.example.com, each with an object"));
        }
        parse(secrets, &host, entry)?;
        hosts.push(host);
    }
    Ok(hosts)
}

fn is_only_host(url: &Url, text: &str) -> bool {
    host_of(url).eq_ignore_ascii_case(text)
}

async fn entry(url: &Url, secrets: &Secrets) -> Result<(Access, Option<Login>), Fault> {
    match entries(secrets).await?.into_iter().find(|(key, _)| is_only_host(url, key)) {
        Some((_, entry)) => parse(secrets, &host_of(url), entry),
        None => Ok(Default::default()),
    }
}

pub async fn webhook_secret(url: &Url, secrets: &Secrets) -> Result<Option<String>, Fault> {
    Ok(entry(url, secrets).await?.0.webhook_secret.filter(|secret| !secret.is_empty()))
}

pub async fn for_url(
    url: &Url,
    secrets: &Secrets,
    role: Option<&SharedCredentialsProvider>,
    tokens: &Tokens,
) -> Result<Access, Fault> {
    let (host, (access, login)) = (host_of(url), entry(url, secrets).await?);
    let credential = match login {
        None => return Ok(access),
        Some(Login::Token { token, username }) => Credential {
            username: username.unwrap_or_else(|| GITHUB_USER.into()),
            password: token.trim().into(),
            minted_at: None,
        },
        Some(Login::GithubApp(app)) => tokens.credential(url, app, access.authority.clone()).await?,
        Some(Login::Codecommit { region }) => {
            let region = region.or_else(|| Some(host.strip_prefix("git-codecommit")?.split('.').nth(1)?.to_owned()));
            let region = region.ok_or_else(|| unusable(secrets, &format!("must give the region of {host}")))?;
            let role = role.ok_or_else(|| unusable(secrets, "asks for CodeCommit, but the function has no role"))?;
            let keys = role.provide_credentials().await.map_err(|error| Fault::Unreachable(error.into()))?;
            codecommit(url, &region, &keys, Timestamp::now())
        }
    };
    Ok(Access { credential: Some(credential), ..access })
}

/// CodeCommit's password is a SigV4 signature over a request form of its own, which no stock signer makes.
fn codecommit(url: &Url, region: &str, keys: &Credentials, now: Timestamp) -> Credential {
    let time = now.strftime("%Y%m%dT%H%M%S").to_string();
    let request = format!("GIT\n{}\n\nhost:{}\n\nhost\n", url.path(), url.host_str().unwrap_or_default());
    let scope = format!("{}/{region}/codecommit/aws4_request", &time[..8]);
    let to_sign = format!("AWS4-HMAC-SHA256\n{time}\n{scope}\n{}", short_hash(request, 64));
    let key = generate_signing_key(
        keys.secret_access_key(),
        SystemTime::UNIX_EPOCH + now.as_duration().unsigned_abs(),
        region,
        "codecommit",
    );
    let session = keys.session_token().map(|token| format!("%{token}")).unwrap_or_default();
    Credential {
        username: format!("{}{session}", keys.access_key_id()),
        password: format!("{time}Z{}", calculate_signature(key, to_sign.as_bytes())),
        minted_at: None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The expected signature comes from AWS's own `git-remote-codecommit` 1.17, given the same inputs.
    #[test]
    fn the_codecommit_password_matches_aws_own_helper() {
        let url = "https://git-codecommit.eu-west-1.amazonaws.com/v1/repos/tenants".parse().unwrap();
        let keys = Credentials::new("test-key", "test-secret", Some("a/b+c".into()), None, "test");
        let credential = codecommit(&url, "eu-west-1", &keys, "2026-01-02T03:04:05Z".parse().unwrap());
        assert_eq!(credential.username, "test-key%a/b+c");
        assert_eq!(
            credential.password,
            "20260102T030405Ze730d005e5dccbbfc318b88275bcecc539727991876d78c41b2cc9e6547765ab"
        );
    }
}
