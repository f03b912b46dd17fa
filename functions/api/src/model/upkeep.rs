//! The bodies about what needs attention, adoption and export.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use tenantry_domain::model::ids::TenantId;
use tenantry_domain::model::review::PullRequest;
use tenantry_domain::tenant::StateKey;
use utoipa::ToSchema;

use super::{FailedTenant, Input};

/// How a plane's tenants stand.
#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Attention {
    /// The first 20.
    pub failures: Vec<FailedTenant>,
    pub failure_count: usize,
    /// How many have work under way.
    pub busy: usize,
    /// How many of those wait for a service that is down.
    pub delayed: usize,
    /// What the first of them waits for.
    pub outage: Option<String>,
    /// How many lack what their group has saved, and are neither failed, busy, pinned nor suspended.
    pub behind: usize,
    /// How many of those wait for their windows.
    pub deferred: usize,
    pub pull_requests: Vec<OpenRequest>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct OpenRequest {
    #[serde(flatten)]
    pub request: PullRequest,
    /// Those whose changes are in it.
    pub tenants: Vec<TenantId>,
}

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
