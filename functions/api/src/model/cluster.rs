//! The replies that describe a plane's cluster, or a tenant in it.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use tenantry_domain::model::ids::{AppDir, TenantId};
use tenantry_domain::model::request::Status;
use utoipa::ToSchema;

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Bootstrap {
    /// YAML for `kubectl apply`, on the plane's cluster.
    pub manifests: String,
    /// For the cluster that Argo CD runs in, if that is another.
    pub hub_manifests: Option<String>,
    pub warnings: Vec<String>,
}

/// What offboarding a tenant would remove, in order.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct OffboardingPlan {
    pub tenant: TenantId,
    /// A protected tenant refuses offboarding.
    pub protected: bool,
    pub apps: Vec<AppDir>,
    /// The namespace, if it would be deleted, with all that is in it.
    pub namespace: Option<String>,
    /// The namespace's volume claims.
    pub volumes: Vec<Volume>,
    /// Whether a build would destroy the tenant's infrastructure.
    pub destroys_infra: bool,
    /// That infrastructure's outputs.
    #[schema(value_type = BTreeMap<String, Value>)]
    pub infra: BTreeMap<String, serde_json::Value>,
    /// What would stay, and what could not be read.
    pub notes: Vec<String>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Volume {
    pub claim: String,
    pub size: Option<String>,
    pub storage_class: Option<String>,
    /// With `Delete` the data goes with the claim, and with `Retain` it stays. Null if no volume is bound.
    pub reclaim_policy: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Diagnosis {
    pub tenant: TenantId,
    pub status: Status,
    /// What is wrong now, the most specific first.
    pub findings: Vec<String>,
    /// Oldest first.
    pub timeline: Vec<Moment>,
    /// The layers that could not be read. Nothing above speaks for them.
    pub unread: Vec<Unread>,
    /// Null without `against`.
    pub differences: Option<Vec<Difference>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Layer {
    Record,
    Pipeline,
    Build,
    Git,
    Argocd,
    Namespace,
    Pod,
    Node,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Moment {
    #[schema(value_type = String, format = DateTime)]
    pub at: Timestamp,
    pub layer: Layer,
    pub text: String,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Unread {
    pub layer: Layer,
    pub reason: String,
}

/// A side is null where that tenant lacks the thing.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Difference {
    pub layer: Layer,
    pub what: String,
    pub tenant: Option<String>,
    pub other: Option<String>,
}
