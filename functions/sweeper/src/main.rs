use tenantry_cluster::Clusters;
use tenantry_dispatch::{Dispatcher, StateMachines};
use tenantry_gitops::{Git, Paths};
use tenantry_ops::Ops;
use tenantry_registry::Registry;
use tenantry_runtime::{Clock, Error, init, serve, setting};
use tenantry_secrets::Secrets;
use tenantry_store::Store;
use tenantry_sweeper::Sweeper;

#[tokio::main]
async fn main() -> Result<(), Error> {
    let aws = init().await;
    let (store, secrets) = (Store::new(&aws, setting("TABLE_NAME")?), Secrets::new(&aws, setting("SECRET_PREFIX")?));
    let machines = StateMachines { pipeline_arn: setting("PIPELINE_ARN")?, rollout_arn: setting("ROLLOUT_ARN")? };
    let dispatcher = Dispatcher::new(&aws, store.clone(), machines, Clock::default());
    let git = Git::new(&aws, secrets.clone(), std::env::temp_dir().join("tenantry-sweeper"), Paths::Refused)?;
    // It reaches no cluster.
    let (registry, clusters) = (Registry::ecr(&aws), Clusters::Kubeconfig(None));
    let sweeper = Sweeper { ops: Ops { store, git, registry, secrets, clusters, clock: Clock::default() }, dispatcher };
    serve(|event| sweeper.handle(event)).await
}
