//! What every Lambda's `main` shares.

mod clock;

use aws_config::retry::RetryConfig;
use aws_config::timeout::TimeoutConfig;
use aws_config::{BehaviorVersion, SdkConfig};
pub use clock::Clock;
pub use lambda_runtime::Error;
use lambda_runtime::{Diagnostic, LambdaEvent, service_fn};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tenantry_domain::model::failure::Failure;
use tracing_subscriber::EnvFilter;

/// Starts logging, and loads the AWS configuration of the function's role.
pub async fn init() -> SdkConfig {
    let filter = EnvFilter::try_from_env("TENANTRY_LOG").unwrap_or_else(|_| "warn,tenantry=info".into());
    tracing_subscriber::fmt().json().flatten_event(true).with_span_list(false).with_env_filter(filter).init();
    let timeouts = TimeoutConfig::builder().operation_attempt_timeout(std::time::Duration::from_secs(10)).build();
    let retries = RetryConfig::standard().with_max_attempts(5);
    aws_config::defaults(BehaviorVersion::latest()).retry_config(retries).timeout_config(timeouts).load().await
}

pub fn setting(name: &str) -> Result<String, Error> {
    std::env::var(name).map_err(|_| format!("the environment variable {name} is not set").into())
}

/// For a service that a group names. It follows no redirect, so that a credential goes only where it is meant to.
pub fn http_client(url: &reqwest::Url, timeout: std::time::Duration) -> reqwest::Result<reqwest::Client> {
    let builder = reqwest::Client::builder().timeout(timeout).redirect(reqwest::redirect::Policy::none());
    if url.scheme() == "http" { builder.no_proxy().tls_certs_only([]) } else { builder }.build()
}

/// A step that did not finish. Steps can be repeated, so the state machines retry it by its name.
/// What no retry can mend is mostly not an error: the step records it as the tenant's result.
#[derive(Debug)]
pub struct StepError {
    pub name: &'static str,
    source: Error,
}

impl StepError {
    /// What may pass.
    pub const FAILED: &str = "Tenantry.StepFailed";
    /// A record that the whole run needs cannot be read.
    pub const BAD_RECORD: &str = "Tenantry.BadRecord";

    pub fn of_table(error: tenantry_store::Error) -> Self {
        let name = if Failure::from(&error).may_pass() { Self::FAILED } else { Self::BAD_RECORD };
        Self { name, source: error.into() }
    }
}

impl<E: std::error::Error + Send + Sync + 'static> From<E> for StepError {
    fn from(error: E) -> Self {
        Self { name: Self::FAILED, source: error.into() }
    }
}

impl std::fmt::Display for StepError {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&tenantry_domain::describe(&*self.source))
    }
}

impl From<StepError> for Diagnostic {
    fn from(error: StepError) -> Self {
        Self { error_type: error.name.to_owned(), error_message: error.to_string() }
    }
}

/// Answers the Lambda Runtime API with `handler`.
pub async fn serve<Event, Reply, F>(handler: impl Fn(Event) -> F) -> Result<(), Error>
where
    Event: DeserializeOwned,
    Reply: Serialize,
    F: Future<Output = Result<Reply, StepError>>,
{
    // Boxed, because a handler inside the runtime's own layers nests deeper than the compiler allows.
    lambda_runtime::run(service_fn(|event: LambdaEvent<Event>| Box::pin(handler(event.payload)))).await
}
