//! The parts that all objects share.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Deserializer};

use crate::model::entry::VersionId;
use crate::model::ids::{PlaneId, TenantId};
use crate::model::kubernetes::{Kind, OWNER_LABEL, is_application_of};

/// What tells a tenant's Applications from others'.
#[derive(Debug, Clone, Copy)]
pub struct TenantNames<'a> {
    pub id: &'a TenantId,
    /// The name of its ApplicationSet, if people wrote that. Its Applications then carry none of Tenantry's labels.
    pub foreign_set: Option<&'a str>,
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
    #[serde(rename = "tenantry.io/rotated")]
    pub(super) rotated: Option<VersionId>,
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
    pub fn would_be_lost(&self, tenant: TenantNames<'_>, plane: &PlaneId) -> bool {
        let id = tenant.id.as_str();
        let is_tracked = self.metadata.application(id) == Some(id)
            || (tenant.foreign_set.is_some() && self.metadata.makers().next().is_some());
        !self.belongs_to(plane) && is_tracked && !self.metadata.annotations.sync_options.contains("Delete=false")
    }

    /// What the namespace itself gives as the reasons why its deletion has not ended.
    pub fn complaints(&self) -> impl Iterator<Item = &str> {
        self.status.conditions.iter().filter(|it| it.status == "True").map(|it| it.message.as_str())
    }
}
