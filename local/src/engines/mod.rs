//! Embedded stand-ins for DynamoDB, Step Functions, Secrets Manager and an event bus, behind one loopback endpoint.

mod dynamodb;
mod event_bus;
mod secrets_manager;
mod step_functions;
mod stream;

use std::sync::Arc;

use anyhow::Result;
use aws_credential_types::Credentials;
use aws_sdk_sfn::config::retry::RetryConfig;
use aws_sdk_sfn::config::{BehaviorVersion, Region, SharedAsyncSleep, SharedCredentialsProvider};
use aws_smithy_async::rt::sleep::TokioSleep;
use aws_types::SdkConfig;
use axum::Router;
use axum::body::Bytes;
use axum::extract::{DefaultBodyLimit, FromRequest, Request};
use axum::http::StatusCode;
use axum::response::IntoResponse;
use axum::routing::post;
pub use dynamodb::TABLE;
pub use step_functions::{create_state_machines, state_machines};
pub use stream::Stream;

use crate::Folder;
use crate::functions::Functions;

pub const REGION: &str = "us-east-1";
const ACCOUNT: &str = "000000000000";

/// Settings for the AWS SDK that are made by hand, so that no profile, key, proxy or metadata address is read.
pub fn sdk_config(endpoint: &str) -> SdkConfig {
    SdkConfig::builder()
        .behavior_version(BehaviorVersion::latest())
        .region(Region::from_static(REGION))
        .endpoint_url(endpoint)
        .credentials_provider(SharedCredentialsProvider::new(Credentials::new("local", "local", None, None, "local")))
        .http_client(aws_smithy_http_client::Builder::new().build_http())
        .retry_config(RetryConfig::standard().with_max_attempts(5))
        .sleep_impl(SharedAsyncSleep::new(TokioSleep::new()))
        .build()
}

pub struct Engines {
    table: dynamodb::Table,
    secrets: Arc<secrets_manager::SecretsManager>,
    step_functions: step_functions::StepFunctions,
    events: std::path::PathBuf,
}

impl Engines {
    pub fn start(folder: &Folder, functions: Arc<Functions>) -> Result<Self> {
        Ok(Self {
            table: dynamodb::Table::open(&folder.database())?,
            secrets: Arc::new(secrets_manager::SecretsManager::new(folder.secrets(), folder.secret_dates())),
            step_functions: step_functions::StepFunctions::start(functions)?,
            events: folder.path().join("events.jsonl"),
        })
    }

    pub fn router(&self) -> Router {
        let (table, secrets, machines) =
            (self.table.clone(), self.secrets.clone(), self.step_functions.service.clone());
        let events = self.events.clone();
        let serve = async move |request: Request| {
            let headers = request.headers().clone();
            let target = headers.get("x-amz-target").and_then(|target| target.to_str().ok()?.split_once('.'));
            let (service, operation) = target.unwrap_or_default();
            if service == "AWSStepFunctions" {
                return machines.handle(request).await.into_response();
            }
            match Bytes::from_request(request, &()).await {
                Ok(body) if service.starts_with("DynamoDB") => table.handle(operation.to_owned(), body).await,
                Ok(body) if (service, operation) == ("AWSEvents", "PutEvents") => event_bus::put_events(&events, &body),
                Ok(body) if service == "secretsmanager" => secrets.handle(&headers, body).await,
                Ok(_) => (StatusCode::BAD_REQUEST, "local mode does not have that service").into_response(),
                Err(rejection) => rejection.into_response(),
            }
        };
        Router::new().route("/", post(serve)).layer(DefaultBodyLimit::max(16 << 20))
    }
}
