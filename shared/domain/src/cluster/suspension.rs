//! What a cluster shows of a suspension.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Value, json};

use super::{Meta, Object};
use crate::manifest::quota::LIMITED;
use crate::model::kubernetes::SUSPENSION_QUOTA;

#[derive(Deserialize)]
pub struct Quota {
    pub metadata: Meta,
    #[serde(default)]
    status: Limits,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Limits {
    hard: BTreeMap<String, String>,
}

impl Quota {
    /// The same object as the one in Git, which Argo CD then takes over.
    pub fn manifest() -> Value {
        let hard = Value::from_iter(LIMITED.map(|resource| (resource, "0")));
        json!({ "metadata": { "name": SUSPENSION_QUOTA }, "spec": { "hard": hard } })
    }

    /// Kubernetes admits pods by a quota's status, and not by its spec.
    pub fn is_enforced(&self) -> bool {
        LIMITED.iter().all(|resource| self.status.hard.get(*resource).is_some_and(|limit| limit == "0"))
    }
}

/// A ReplicaSet, StatefulSet, DaemonSet or Job.
#[derive(Deserialize)]
pub struct PodMaker {
    pub metadata: Meta,
    #[serde(default)]
    spec: Scale,
    #[serde(default)]
    status: Completion,
}

#[derive(Default, Deserialize)]
struct Scale {
    replicas: Option<u32>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Completion {
    completion_time: Option<String>,
}

impl PodMaker {
    /// Whether it wants pods, and has none of `pods`.
    pub fn lacks_pods(&self, pods: &[Object]) -> bool {
        let is_own = |pod: &Object| pod.meta.owner_references.iter().any(|owner| owner.uid == self.metadata.uid);
        self.spec.replicas != Some(0) && self.status.completion_time.is_none() && !pods.iter().any(is_own)
    }
}
