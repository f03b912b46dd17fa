//! The bodies about drift, adoption and export.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use tenantry_domain::manifest::Drift;
use tenantry_domain::model::ids::{AppDir, Tag, TenantId};
use tenantry_domain::tenant::StateKey;
use utoipa::ToSchema;

use super::{ExceptionSpec, Input};

#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct DriftPage {
    pub items: Vec<DriftItem>,
    /// What could not be compared, and why. It may hide drift.
    pub unread: Vec<String>,
    /// What was left out on purpose: tenants with work under way, and the cluster of a plane that has none.
    pub notes: Vec<String>,
    /// After a fix, the tenants that it started work for.
    pub mending: Vec<TenantId>,
    pub next: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct DriftItem {
    /// Null for the group's secret.
    pub tenant: Option<TenantId>,
    #[serde(flatten)]
    pub drift: Drift,
}

#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct AdoptionPage {
    pub items: Vec<FoundTenant>,
    pub skipped: Vec<SkippedFolder>,
    pub next: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct FoundTenant {
    pub tenant: TenantId,
    pub namespace: String,
    /// Its file, inside the tenant's folder.
    pub applicationset: String,
    /// By folder.
    pub tags: BTreeMap<AppDir, Tag>,
    /// Where it differs from its group.
    pub exceptions: BTreeMap<AppDir, ExceptionSpec>,
    pub notes: Vec<String>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct SkippedFolder {
    pub folder: String,
    pub reason: String,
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
