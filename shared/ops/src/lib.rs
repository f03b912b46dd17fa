//! The use cases. Each reads what it needs, asks the domain, and writes the records in one transaction.
//!
//! None calls the pipeline: the table's stream does that.

pub mod adoption;
pub mod aftermath;
mod caller;
pub mod deployments;
pub mod drift;
mod error;
pub mod freeze;
pub mod groups;
pub mod image_settings;
pub mod planes;
pub mod preview;
pub mod reviews;
pub mod roles;
pub mod rollouts;
pub mod rotation;
pub mod tenants;
pub mod windows;

pub use caller::{Caller, Precondition};
pub use error::Error;
use tenantry_cluster::Clusters;
use tenantry_domain::model::request::Ask;
use tenantry_domain::plane::Plane;
use tenantry_gitops::Git;
use tenantry_planner::Sources;
use tenantry_registry::Registry;
use tenantry_runtime::Clock;
use tenantry_secrets::Secrets;
use tenantry_store::Store;

/// What the use cases reach. Those that need only the table take just that.
#[derive(Clone)]
pub struct Ops {
    pub store: Store,
    pub git: Git,
    pub registry: Registry,
    pub secrets: Secrets,
    pub clusters: Clusters,
    pub clock: Clock,
}

/// A record after a save.
pub struct Saved<T> {
    pub record: T,
    pub is_new: bool,
}

impl Ops {
    pub fn sources<'a>(&'a self, plane: &'a Plane) -> Sources<'a> {
        Sources { store: &self.store, git: &self.git, plane }
    }

    /// The same, where nothing is written.
    pub fn dry(&self) -> Self {
        Self { store: self.store.dry(), ..self.clone() }
    }

    pub fn ask<'a>(&self, caller: &'a Caller) -> Ask<'a> {
        Ask { by: &caller.name, now: self.clock.now() }
    }
}

/// Runs a read, check and write again when another write came between.
async fn atomically<T, F: Future<Output = Result<T, Error>>>(cycle: impl FnMut() -> F) -> Result<T, Error> {
    tenantry_store::on_conflict_again(cycle, |error| matches!(error, Error::Table(error) if error.is_conflict())).await
}
