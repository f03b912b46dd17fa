use serde::de::IgnoredAny;
use tenantry_dispatch::{Dispatcher, StateMachines};
use tenantry_runtime::{Clock, Error, init, serve, setting};
use tenantry_secrets::Secrets;
use tenantry_store::Store;
use tenantry_sweeper::Sweeper;

#[tokio::main]
async fn main() -> Result<(), Error> {
    let aws = init().await;
    let store = Store::new(&aws, setting("TABLE_NAME")?);
    let machines = StateMachines { pipeline_arn: setting("PIPELINE_ARN")?, rollout_arn: setting("ROLLOUT_ARN")? };
    let dispatcher = Dispatcher::new(&aws, store.clone(), machines, Clock::default());
    let sweeper =
        Sweeper { store, dispatcher, secrets: Secrets::new(&aws, setting("SECRET_PREFIX")?), clock: Clock::default() };
    // A schedule and a failed execution call for the same thing, so the event is not read.
    serve(|_: IgnoredAny| sweeper.sweep(sweeper.clock.now())).await
}
