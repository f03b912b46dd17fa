//! The kinds that Tenantry reads, and the parts that all objects share.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Deserializer};

use super::{OWNER_LABEL, is_application_of};
use crate::ids::PlaneId;
use crate::tenant::Tenant;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Kind {
    pub name: &'static str,
    pub api_version: &'static str,
    pub plural: &'static str,
}

const fn kind(name: &'static str, api_version: &'static str, plural: &'static str) -> Kind {
    Kind { name, api_version, plural }
}

impl Kind {
    pub const ACCESS_REVIEW: Self =
        kind("SelfSubjectAccessReview", "authorization.k8s.io/v1", "selfsubjectaccessreviews");
    pub const APPLICATION: Self = kind("Application", "argoproj.io/v1alpha1", "applications");
    pub const APPLICATION_SET: Self = kind("ApplicationSet", "argoproj.io/v1alpha1", "applicationsets");
    pub const APP_PROJECT: Self = kind("AppProject", "argoproj.io/v1alpha1", "appprojects");
    pub const CLUSTER_ROLE: Self = kind("ClusterRole", "rbac.authorization.k8s.io/v1", "clusterroles");
    pub const DESTINATION_RULE: Self = kind("DestinationRule", "networking.istio.io/v1beta1", "destinationrules");
    pub const DISRUPTION_BUDGET: Self = kind("PodDisruptionBudget", "policy/v1", "poddisruptionbudgets");
    pub const EVENT: Self = kind("Event", "v1", "events");
    pub const NAMESPACE: Self = kind("Namespace", "v1", "namespaces");
    pub const POD: Self = kind("Pod", "v1", "pods");
    pub const REPLICA_SET: Self = kind("ReplicaSet", "apps/v1", "replicasets");
    pub const ROLE_BINDING: Self = kind("RoleBinding", "rbac.authorization.k8s.io/v1", "rolebindings");
    pub const SECRET: Self = kind("Secret", "v1", "secrets");
    pub const VOLUME: Self = kind("PersistentVolume", "v1", "persistentvolumes");
    pub const VOLUME_CLAIM: Self = kind("PersistentVolumeClaim", "v1", "persistentvolumeclaims");

    pub const WORKLOADS: [Self; 6] = [
        kind("Rollout", "argoproj.io/v1alpha1", "rollouts"),
        kind("Deployment", "apps/v1", "deployments"),
        kind("StatefulSet", "apps/v1", "statefulsets"),
        kind("DaemonSet", "apps/v1", "daemonsets"),
        kind("CronJob", "batch/v1", "cronjobs"),
        kind("Job", "batch/v1", "jobs"),
    ];

    /// Beside the workloads, the kinds that are known to hold up a deletion.
    pub const BLOCKERS: [Self; 7] = [
        Self::REPLICA_SET,
        Self::POD,
        Self::VOLUME_CLAIM,
        kind("Service", "v1", "services"),
        kind("ConfigMap", "v1", "configmaps"),
        kind("Ingress", "networking.k8s.io/v1", "ingresses"),
        kind("TargetGroupBinding", "elbv2.k8s.aws/v1beta1", "targetgroupbindings"),
    ];

    /// The kinds whose objects run containers.
    pub fn with_pods() -> impl Iterator<Item = Self> {
        Self::WORKLOADS.into_iter().chain([Self::REPLICA_SET, Self::POD])
    }

    /// Empty for the core group.
    pub fn group(self) -> &'static str {
        self.api_version.split_once('/').map_or("", |(group, _)| group)
    }

    /// Whether a cluster may lack the kind, and so have none of it.
    pub fn is_optional(self) -> bool {
        ["Rollout", "DestinationRule", "TargetGroupBinding"].contains(&self.name)
    }
}

/// Go writes an empty list or time as null.
pub(super) fn or_default<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(from: D) -> Result<T, D::Error> {
    Ok(Option::deserialize(from)?.unwrap_or_default())
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Meta {
    pub name: String,
    pub namespace: String,
    pub uid: String,
    pub resource_version: String,
    pub labels: BTreeMap<String, String>,
    pub annotations: Annotations,
    pub finalizers: Vec<String>,
    pub owner_references: Vec<Owner>,
    pub creation_timestamp: Option<Timestamp>,
    pub deletion_timestamp: Option<Timestamp>,
}

/// Only those that Tenantry reads. Others can hold a copy of the whole object, a Secret's values included.
#[derive(Debug, Clone, Default, Deserialize)]
pub struct Annotations {
    #[serde(rename = "argocd.argoproj.io/tracking-id")]
    tracking_id: Option<String>,
    #[serde(rename = "argocd.argoproj.io/refresh")]
    pub(super) refresh: Option<String>,
    #[serde(rename = "argocd.argoproj.io/application-set-refresh")]
    pub(super) set_refresh: Option<String>,
    #[serde(default, rename = "argocd.argoproj.io/sync-options")]
    sync_options: String,
    /// The keys that Tenantry put in a Secret, with commas between.
    #[serde(default, rename = "tenantry.io/keys")]
    pub(super) keys: String,
}

#[derive(Debug, Clone, Deserialize)]
pub struct Owner {
    pub kind: String,
    pub name: String,
    pub uid: String,
}

impl Meta {
    pub fn label(&self, key: &str) -> Option<&str> {
        self.labels.get(key).map(String::as_str)
    }

    pub fn is_deleting(&self) -> bool {
        self.deletion_timestamp.is_some()
    }

    /// The Application that made the object. Before 3.0, Argo CD says so in a label that Helm uses for its releases
    /// too, so a label counts only if it could name one of `tenant`'s Applications.
    pub fn application(&self, tenant: &str) -> Option<&str> {
        self.makers().find(|name| self.annotations.tracking_id.is_some() || is_application_of(tenant, name))
    }

    /// The names that could be that of the Application which made the object.
    pub fn makers(&self) -> impl Iterator<Item = &str> {
        let by_annotation = self.annotations.tracking_id.as_deref().and_then(|id| id.split(':').next());
        let labels = ["argocd.argoproj.io/instance", "app.kubernetes.io/instance"].into_iter();
        by_annotation
            .into_iter()
            .chain(labels.filter(move |_| by_annotation.is_none()).filter_map(|key| self.label(key)))
    }
}

/// An object of which only the metadata was read.
#[derive(Debug, Clone)]
pub struct Object {
    pub kind: Kind,
    pub meta: Meta,
}

impl std::fmt::Display for Object {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{} {}", self.kind.name, self.meta.name)
    }
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Condition {
    #[serde(rename = "type")]
    pub kind: String,
    pub status: String,
    pub message: String,
    pub last_transition_time: Option<Timestamp>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub(super) struct Conditions {
    #[serde(deserialize_with = "or_default")]
    pub conditions: Vec<Condition>,
}

#[derive(Debug, Clone, Deserialize)]
pub struct Namespace {
    pub metadata: Meta,
    #[serde(default)]
    status: Conditions,
}

impl Namespace {
    pub fn belongs_to(&self, plane: &PlaneId) -> bool {
        self.metadata.label(OWNER_LABEL) == Some(plane.as_str())
    }

    /// Whether Argo CD would delete it with the tenant's parent Application, although it is not the plane's to delete.
    pub fn would_be_lost(&self, tenant: &Tenant, plane: &PlaneId) -> bool {
        let id = tenant.id.as_str();
        let is_tracked = self.metadata.application(id) == Some(id)
            || (tenant.foreign_set().is_some() && self.metadata.makers().next().is_some());
        !self.belongs_to(plane) && is_tracked && !self.metadata.annotations.sync_options.contains("Delete=false")
    }

    /// What the namespace itself gives as the reasons why its deletion has not ended.
    pub fn complaints(&self) -> impl Iterator<Item = &str> {
        self.status.conditions.iter().filter(|it| it.status == "True").map(|it| it.message.as_str())
    }
}
