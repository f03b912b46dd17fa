//! Secrets Manager. Every name starts with the installation's prefix, which is what its roles are limited to.

mod docker_infos;

use aws_sdk_secretsmanager::Client;
use aws_sdk_secretsmanager::error::ProvideErrorMetadata;
use aws_sdk_secretsmanager::primitives::DateTime;
use aws_sdk_secretsmanager::types::{Filter, FilterNameStringType};
use jiff::Timestamp;
use tenantry_domain::describe;
use tenantry_domain::model::entry::{ENTRY_FOLDERS, Entries, VersionId};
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
    pub version: VersionId,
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
        self.read_version(name, None).await
    }

    /// A secret that is one line of text, such as a token. The error is the cause, in words.
    pub async fn text(&self, name: &str) -> Result<String, String> {
        let value = Box::pin(self.read(name)).await.map_err(|error| describe(&error))?;
        let text = value.ok_or_else(|| format!("there is no secret {}", self.full_name(name)))?.text;
        Ok(text.trim_start_matches('\u{feff}').trim().to_owned())
    }

    /// The current version of each of the apps' entries. It reads no value.
    pub async fn entries(&self) -> Result<Entries, Error> {
        let (prefix, mut entries) = (self.full_name(""), Entries::default());
        let folders = ENTRY_FOLDERS.map(|folder| format!("{prefix}{folder}/"));
        let filter = Filter::builder().key(FilterNameStringType::Name).set_values(Some(folders.into())).build();
        let mut pages = self.client.list_secrets().filters(filter).max_results(100).into_paginator().send();
        while let Some(page) = Box::pin(pages.next()).await {
            for secret in page.map_err(|error| Error::of(&format!("{prefix}*"), "listed", error))?.secret_list() {
                let mut versions = secret.secret_versions_to_stages().into_iter().flatten();
                let current = versions.find(|(_, stages)| stages.iter().any(|stage| stage == "AWSCURRENT"));
                if let Some((name, (id, _))) = secret.name().and_then(|name| name.strip_prefix(&prefix)).zip(current) {
                    entries.0.insert(name.to_owned(), (VersionId(id.clone()), time_of(secret.last_changed_date)));
                }
            }
        }
        Ok(entries)
    }

    /// Without a `version`, the current one. Secrets Manager may have deleted an earlier one.
    pub async fn read_version(&self, name: &str, version: Option<&VersionId>) -> Result<Option<Value>, Error> {
        let name = self.full_name(name);
        let request = self.client.get_secret_value().secret_id(&name).set_version_id(version.map(|id| id.0.clone()));
        match request.send().await {
            Ok(reply) => {
                let (version, written_at) =
                    (VersionId(reply.version_id.unwrap_or_default()), time_of(reply.created_date));
                Ok(reply.secret_string.map(|text| Value { text, version, written_at }))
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

fn time_of(time: Option<DateTime>) -> Timestamp {
    time.and_then(|at| Timestamp::from_nanosecond(at.as_nanos()).ok()).unwrap_or_default()
}
