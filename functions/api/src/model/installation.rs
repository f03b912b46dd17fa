//! The bodies that concern a whole installation: probing it, backing it up and restoring it.

use serde::{Deserialize, Serialize};
use tenantry_domain::doctor::{Check, Link, Probe};
use tenantry_domain::model::ids::ProbeId;
pub use tenantry_store::BackupItem;
use utoipa::ToSchema;

use super::Input;

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct ProbeInput {
    /// Leaves out the build, which takes a minute or two.
    #[serde(default)]
    pub no_build: bool,
}

impl Input for ProbeInput {
    const READ_ONLY: &[&str] = &[];
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct ProbeView {
    pub id: ProbeId,
    /// The link that has yet to answer. Null once the probe has ended.
    pub waiting_for: Option<Link>,
    pub checks: Vec<Check>,
}

impl From<Probe> for ProbeView {
    fn from(probe: Probe) -> Self {
        Self { id: probe.id, waiting_for: probe.due, checks: probe.checks }
    }
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct BackupPage {
    pub installation: String,
    /// In DynamoDB's JSON.
    #[schema(value_type = Vec<Object>)]
    pub items: Vec<BackupItem>,
    pub next: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct RestoreInput {
    /// A digest of the whole backup, the same in each of its parts.
    pub backup: String,
    /// The name of the installation that it is from, if that is known.
    pub installation: Option<String>,
    #[schema(value_type = Vec<Object>)]
    pub items: Vec<BackupItem>,
    pub is_last: bool,
    /// Does not look for changes that were pushed after the backup.
    #[serde(default)]
    pub without_git: bool,
}

impl Input for RestoreInput {
    const READ_ONLY: &[&str] = &[];
}
