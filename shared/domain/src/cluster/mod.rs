//! What a cluster shows, and what follows from it. The `tenantry-cluster` crate does the reading.

mod application;
pub mod blockers;
pub mod leftovers;
mod object;
mod quoted;
pub mod restarts;
pub mod secrets;
pub mod suspension;
#[cfg(test)]
mod tests;
pub mod verify;
pub mod volumes;
mod watch;
pub mod workload;

pub use application::{Application, ApplicationSet, Freshness};
pub use object::{Condition, Meta, Namespace, Object, TenantNames};
pub use quoted::without_values;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
pub use watch::{Finding, Verdict, Watch};

use crate::Invalid;
use crate::model::ids::{PlaneId, checked_string, is_word, require};
use crate::model::kubernetes::OWNER_LABEL;

/// The next step when the cluster lacks something that `plane bootstrap` prints.
pub fn bootstrap_advice(plane: &PlaneId) -> String {
    format!("As a cluster admin, run `tenantry plane bootstrap {plane} | kubectl apply -f -`")
}

/// The next step when the cluster denies Tenantry a right.
pub fn rights_advice(plane: &PlaneId) -> String {
    format!("{}, and see that Tenantry is in the Kubernetes group tenantry", bootstrap_advice(plane))
}

/// The command that lets Tenantry use, and in the end delete, a namespace that it did not make.
pub fn adoption_command(namespace: &str, plane: &PlaneId) -> String {
    format!("kubectl label namespace {namespace} {OWNER_LABEL}={plane}")
}

checked_string!(ClusterName, |text| {
    require(is_word(text, 100, "-_"), text, "EKS cluster name", "use at most 100 letters, digits, `-` and `_`")
});

checked_string!(ContextName, |text| {
    let holds = (1..=253).contains(&text.len()) && !text.contains(char::is_control);
    require(holds, text, "kubeconfig context", "use a name that `kubectl config get-contexts` lists")
});

/// A cluster that exists already.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Cluster {
    /// An EKS cluster in the installation's account and region.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub eks_name: Option<ClusterName>,
    /// In local mode, a context of the kubeconfig.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub context: Option<ContextName>,
}

impl Cluster {
    pub fn check(&self) -> Result<(), Invalid> {
        match self {
            Self { eks_name: None, context: None } => {
                Err(Invalid::new("cluster", "give it an eks_name, or in local mode a context, or leave it out"))
            }
            _ => Ok(()),
        }
    }
}
