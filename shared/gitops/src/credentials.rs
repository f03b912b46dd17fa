//! The credential for a Git host. The secret maps each host to one, so no other host is ever sent it.

use std::collections::BTreeMap;
use std::time::{Instant, SystemTime};

use aws_credential_types::Credentials;
use aws_credential_types::provider::{ProvideCredentials, SharedCredentialsProvider};
use aws_sigv4::sign::v4::{calculate_signature, generate_signing_key};
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;
use tenantry_domain::short_hash;
use tenantry_secrets::Secrets;
use url::Url;

use crate::Fault;
use crate::github_app::{App, Tokens};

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

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case", deny_unknown_fields)]
enum Entry {
    Token { token: String, username: Option<String> },
    GithubApp(App),
    Codecommit { region: Option<String> },
}

/// The host, and the port unless it is the scheme's default.
pub fn host_of(url: &Url) -> String {
    url[url::Position::BeforeHost..url::Position::AfterPort].to_owned()
}

pub async fn for_url(
    url: &Url,
    secrets: &Secrets,
    role: Option<&SharedCredentialsProvider>,
    tokens: &Tokens,
) -> Result<Option<Credential>, Fault> {
    let Some(secret) = secrets.read(SECRET).await.map_err(|error| Fault::Secret(error.into()))? else {
        return Ok(None);
    };
    // A parser's own message may quote the secret, so none is passed on.
    let unusable = |problem: String| Fault::CredentialUnusable(format!("{} {problem}", secrets.full_name(SECRET)));
    let entries: BTreeMap<String, Value> = serde_json::from_str(&secret.text)
        .map_err(|_| unusable("is not a JSON object with a key for each host".into()))?;
    let host = host_of(url);
    let Some((_, entry)) = entries.into_iter().find(|(key, _)| key.eq_ignore_ascii_case(&host)) else {
        return Ok(None);
    };
    let shapes =
        "type token (token, username), github_app (app_id, installation_id, private_key, api_url) or codecommit";
    let entry =
        serde_json::from_value(entry).map_err(|_| unusable(format!("must give {host} an entry of {shapes}")))?;

    Ok(Some(match entry {
        Entry::Token { token, username } => Credential {
            username: username.unwrap_or_else(|| GITHUB_USER.into()),
            password: token.trim().into(),
            minted_at: None,
        },
        Entry::GithubApp(app) => tokens.credential(url, app).await?,
        Entry::Codecommit { region } => {
            let region = region.or_else(|| Some(host.strip_prefix("git-codecommit")?.split('.').nth(1)?.to_owned()));
            let region = region.ok_or_else(|| unusable(format!("must give the region of {host}")))?;
            let role = role.ok_or_else(|| unusable("asks for CodeCommit, but the function has no role".into()))?;
            let keys = role.provide_credentials().await.map_err(|error| Fault::Unreachable(error.into()))?;
            codecommit(url, &region, &keys, Timestamp::now())
        }
    }))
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
