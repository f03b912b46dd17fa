use tenantry_dispatch::{Dispatcher, StateMachines};
use tenantry_router::{Bus, Router, metrics};
use tenantry_runtime::{Clock, Error, init, serve, setting};
use tenantry_store::Store;

#[tokio::main]
async fn main() -> Result<(), Error> {
    let aws = init().await;
    let table = setting("TABLE_NAME")?;
    let machines = StateMachines { pipeline_arn: setting("PIPELINE_ARN")?, rollout_arn: setting("ROLLOUT_ARN")? };
    let dispatcher = Dispatcher::new(&aws, Store::new(&aws, table.clone()), machines, Clock::default());
    let router = Router { dispatcher, bus: Bus::new(&aws, setting("EVENT_BUS")?) };
    serve(|batch| async {
        metrics(&table, &router.handle(batch).await?).iter().for_each(|line| println!("{line}"));
        Ok(())
    })
    .await
}
