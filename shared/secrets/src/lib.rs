//! Secrets Manager. Every name starts with the installation's prefix, which is what its roles are limited to.

mod docker_infos;

use aws_sdk_secretsmanager::Client;
use aws_sdk_secretsmanager::error::ProvideErrorMetadata;
use jiff::Timestamp;
use tenantry_domain::describe;
use tenantry_domain::model::failure::{Code, Failure};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the secret {name} could not be {doing}")]
    Secret { name: String, doing: &'static str, source: Box<dyn std::error::Error + Send + Sync> },
    #[error("reading the secret {name} was refused")]
    Refused { name: String, source: Box<dyn std::error::Error + Send + Sync> },
    #[error(transparent)]
    Table(#[from] tenantry_store::Error),
}

impl Error {
    fn of(name: &str, doing: &'static str, source: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Self {
        Self::Secret { name: name.to_owned(), doing, source: source.into() }
    }
}

impl From<&Error> for Failure {
    fn from(error: &Error) -> Self {
        let (code, next_step) = match error {
            Error::Secret { .. } => (Code::ServiceUnavailable, "Check Secrets Manager, then retry."),
            Error::Refused { .. } => (Code::ServiceAccess, "Let Tenantry read and decrypt that secret, then retry."),
            Error::Table(error) => return error.into(),
        };
        Self::new(code, describe(error), next_step)
    }
}

/// It has no `Debug`, so that it cannot reach a log.
pub struct Value {
    pub text: String,
    pub written_at: Timestamp,
}

#[derive(Clone)]
pub struct Secrets {
    client: Client,
    prefix: String,
}

impl Secrets {
    pub fn new(aws: &aws_types::SdkConfig, prefix: String) -> Self {
        Self { client: Client::new(aws), prefix }
    }

    /// The installation's name.
    pub fn prefix(&self) -> &str {
        &self.prefix
    }

    pub fn full_name(&self, name: &str) -> String {
        format!("{}/{name}", self.prefix)
    }

    /// A secret that users supply, or `None` if they have not.
    pub async fn read(&self, name: &str) -> Result<Option<Value>, Error> {
        let name = self.full_name(name);
        match self.client.get_secret_value().secret_id(&name).send().await {
            Ok(reply) => {
                let written_at = reply.created_date.and_then(|at| Timestamp::from_nanosecond(at.as_nanos()).ok());
                Ok(reply.secret_string.map(|text| Value { text, written_at: written_at.unwrap_or_default() }))
            }
            // The second is the answer for a secret that is scheduled for deletion.
            Err(error) if matches!(error.code(), Some("ResourceNotFoundException" | "InvalidRequestException")) => {
                Ok(None)
            }
            Err(error) if matches!(error.code(), Some("AccessDeniedException" | "DecryptionFailure")) => {
                Err(Error::Refused { name, source: error.into() })
            }
            Err(error) => Err(Error::of(&name, "read", error)),
        }
    }
}
