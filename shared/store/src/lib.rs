//! Tenantry's one DynamoDB table. Reads are consistent, and every write is conditional on what was read.

mod access;
mod backup;
mod chronicle;
mod commit;
mod encoding;
mod former_tenants;
mod groups;
mod image_settings;
mod key;
mod launches;
mod migrations;
mod planes;
mod probes;
mod read;
mod restore;
mod rollouts;
mod sign_ups;
pub mod stream;
mod tenants;
mod tracked;
mod turns;
mod wire;
mod work;

use aws_sdk_dynamodb::Client;
pub use backup::BackupItem;
pub use commit::{Write, on_conflict_again};
pub use key::{INDEX, Key};
pub use launches::GroupRecords;
pub use planes::{LinkRefusal, Members, PlaneIsFull, StoredPlane};
pub use read::{Listing, Page, PageRequest};
pub use restore::RestoreRefusal;
pub use rollouts::new_rollout_id;
pub use sign_ups::{Receipt, SignUpKey};
use tenantry_domain::describe;
use tenantry_domain::model::failure::{Code, Failure};
pub use tenants::{StoredTenant, TENANTS_AT_ONCE};
pub use tracked::Stored;

type Item = std::collections::HashMap<String, aws_sdk_dynamodb::types::AttributeValue>;
type Cause = Box<dyn std::error::Error + Send + Sync>;
type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the record was changed by someone else at the same time")]
    Conflict,
    #[error("there is no plane {0}")]
    NoPlane(tenantry_domain::model::ids::PlaneId),
    #[error("the item {key} is not valid")]
    Malformed { key: Key, source: Cause },
    /// A write to a tenant whose state could not be read.
    #[error("{0}")]
    Unusable(Failure),
    #[error("the table could not be {doing}")]
    Unavailable { doing: &'static str, source: Cause },
}

impl From<&Error> for Failure {
    fn from(error: &Error) -> Self {
        let (code, next_step) = match error {
            Error::Conflict | Error::Unavailable { .. } => (Code::ServiceUnavailable, "Check DynamoDB, then retry."),
            Error::Unusable(failure) => return failure.clone(),
            Error::NoPlane(_) => (Code::InvalidRequest, "Create it, then retry."),
            Error::Malformed { key, .. } => (Code::InvalidRecord, key.mending()),
        };
        Self::new(code, describe(error), next_step)
    }
}

impl Error {
    fn reading(source: impl Into<Cause>) -> Self {
        Self::Unavailable { doing: "read", source: source.into() }
    }

    fn writing(source: impl Into<Cause>) -> Self {
        Self::Unavailable { doing: "written", source: source.into() }
    }
}

#[derive(Clone)]
pub struct Store {
    client: Client,
    table: String,
    is_dry: bool,
}

impl Store {
    pub fn new(aws: &aws_types::SdkConfig, table: String) -> Self {
        Self { client: Client::new(aws), table, is_dry: false }
    }

    /// The same table, where each write seems to succeed and none is made.
    pub fn dry(&self) -> Self {
        Self { is_dry: true, ..self.clone() }
    }
}
