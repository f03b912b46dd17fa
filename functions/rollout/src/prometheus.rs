//! Prometheus's instant queries, with a bearer token or a SigV4 signature.

use std::time::{Duration, SystemTime};

use aws_credential_types::Credentials;
use aws_credential_types::provider::ProvideCredentials;
use aws_sigv4::http_request::{SignableBody, SignableRequest, SigningSettings, sign};
use aws_sigv4::sign::v4::SigningParams;
use aws_types::SdkConfig;
use reqwest::{Client, Request, Url};
use serde::Deserialize;
use tenantry_domain::group::Prometheus;
use tenantry_domain::model::ids::GroupId;
use tenantry_domain::rollout::Reading;
use tenantry_domain::{clip, describe};
use tenantry_secrets::Secrets;

const QUERY_TIME: Duration = Duration::from_secs(10);

pub struct Metrics {
    pub secrets: Secrets,
    pub aws: SdkConfig,
}

pub struct Session {
    http: Client,
    url: Url,
    login: Login,
}

enum Login {
    None,
    Token(String),
    SigV4 { keys: Credentials, region: String },
}

#[derive(Deserialize)]
#[serde(tag = "status", rename_all = "snake_case")]
enum Answer {
    Success { data: Data },
    Error { error: String },
}

/// A sample is its time, and its value as text.
#[derive(Deserialize)]
#[serde(tag = "resultType", content = "result", rename_all = "snake_case")]
enum Data {
    Vector(Vec<Series>),
    Scalar((f64, String)),
}

#[derive(Deserialize)]
struct Series {
    value: (f64, String),
}

impl Metrics {
    /// The error is the cause, in words.
    pub(crate) async fn open(&self, prometheus: &Prometheus, group: &GroupId) -> Result<Session, String> {
        let login = match &prometheus.token_secret {
            Some(name) => Login::Token(self.secrets.text(&name.in_group(group)).await?),
            None if prometheus.sigv4 => {
                let (provider, region) =
                    self.aws.credentials_provider().zip(self.aws.region()).ok_or("there is no role to sign with")?;
                let keys = provider.provide_credentials().await.map_err(|error| describe(&error))?;
                Login::SigV4 { keys, region: region.to_string() }
            }
            None => Login::None,
        };
        let mut url = prometheus.url.clone();
        url.set_path(&format!("{}/api/v1/query", url.path().trim_end_matches('/')));
        let http = tenantry_runtime::http_client(&url, QUERY_TIME).map_err(|error| describe(&error))?;
        Ok(Session { http, url, login })
    }
}

impl Session {
    pub async fn read(&self, query: &str) -> Reading {
        let request = self.request(query).map_err(|error| describe(&*error))?;
        let reply = self.http.execute(request).await.map_err(|error| describe(&error.without_url()))?;
        let status = reply.status();
        let samples = match reply.json().await {
            Ok(Answer::Success { data: Data::Vector(all) }) => all.into_iter().map(|series| series.value).collect(),
            Ok(Answer::Success { data: Data::Scalar(sample) }) => vec![sample],
            Ok(Answer::Error { error }) => return Err(format!("Prometheus says {}", clip(&error, 200))),
            Err(_) if status.is_success() => return Err("the answer is no instant vector and no scalar".to_owned()),
            Err(_) => return Err(format!("Prometheus answers {status}")),
        };
        samples.iter().map(|(_, value)| value.parse().map_err(|_| "a sample is not a number".to_owned())).collect()
    }

    fn request(&self, query: &str) -> Result<Request, tenantry_runtime::Error> {
        let request = self.http.post(self.url.clone()).form(&[("query", query)]);
        let (keys, region) = match &self.login {
            Login::None => return Ok(request.build()?),
            Login::Token(token) => return Ok(request.bearer_auth(token).build()?),
            Login::SigV4 { keys, region } => (keys, region),
        };
        let (mut request, identity) = (request.build()?, keys.clone().into());
        let params = SigningParams::builder().identity(&identity).region(region).name("aps").time(SystemTime::now());
        let params = params.settings(SigningSettings::default()).build()?.into();
        let body = SignableBody::Bytes(request.body().and_then(|body| body.as_bytes()).unwrap_or_default());
        let signed = sign(SignableRequest::new("POST", self.url.as_str(), std::iter::empty(), body)?, &params)?;
        for (name, value) in signed.output().headers() {
            request.headers_mut().insert(reqwest::header::HeaderName::try_from(name)?, value.parse()?);
        }
        Ok(request)
    }
}
