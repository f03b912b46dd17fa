//! The two ways in which a tenant stands apart from its group.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::ids::{AppDir, DisplayText, RepositoryName, Tag};

/// Holds a tenant at its version.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Pin {
    pub by: String,
    #[schema(value_type = String, format = DateTime)]
    pub at: Timestamp,
    pub reason: DisplayText,
}

/// How one app of a tenant differs from its group.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Exception {
    pub is_use: Option<bool>,
    pub tag: Option<Tag>,
    /// The group's entry as the tenant last had it. It keeps the app on if the group drops the entry.
    pub repository_name: RepositoryName,
    pub repository_uri: String,
    pub last_tag: Tag,
}

pub type Exceptions = BTreeMap<AppDir, Exception>;
