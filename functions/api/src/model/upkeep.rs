//! The bodies about drift, adoption and export.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use tenantry_domain::model::ids::TenantId;
use tenantry_domain::tenant::StateKey;
use utoipa::ToSchema;

use super::Input;

#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct AdoptInput {
    /// At most 200. Without it, the first page of what was found.
    pub tenants: Option<Vec<TenantId>>,
    /// By tenant. Only with one is its infrastructure ever applied or destroyed.
    #[serde(default)]
    pub state_keys: BTreeMap<TenantId, StateKey>,
}

impl Input for AdoptInput {
    const READ_ONLY: &[&str] = &[];
}

/// What `tenantry apply` reads: the body of a `PUT`, with its `kind` and `id`.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct ExportedRecord {
    pub kind: String,
    pub id: String,
    #[serde(flatten)]
    #[schema(value_type = BTreeMap<String, Value>)]
    pub body: BTreeMap<String, Value>,
}
