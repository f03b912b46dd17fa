//! What a cluster shows, and what follows from it. The `tenantry-cluster` crate does the reading.

mod application;
pub mod blockers;
pub mod leftovers;
mod location;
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

pub use application::{Application, ApplicationSet, Freshness, WorkloadId};
pub use location::{Address, ArgoCd, Cluster, ClusterName, ContextName};
pub use object::{Condition, Meta, Namespace, Object, TenantNames};
pub use quoted::without_values;
pub(crate) use watch::CONFIRMATION;
pub use watch::{Finding, Verdict, Watch};

use crate::model::ids::PlaneId;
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
