use serde_json::{Value, from_value};
use tenantry_dispatch::{Dispatcher, StateMachines};
use tenantry_router::{Bus, Router, Toolkit, metrics};
use tenantry_runtime::{Clock, Error, init, serve, setting};
use tenantry_store::Store;

#[tokio::main]
async fn main() -> Result<(), Error> {
    let aws = init().await;
    let table = setting("TABLE_NAME")?;
    let (store, clock) = (Store::new(&aws, table.clone()), Clock::default());
    let toolkit = match setting("TOOLKIT_BUS") {
        Ok(bus) => Some(Toolkit {
            store: store.clone(),
            clock: clock.clone(),
            bus: Bus::new(&aws, bus),
            source: setting("TOOLKIT_SOURCE")?,
            plane: setting("TOOLKIT_PLANE")?.parse()?,
        }),
        Err(_) => None,
    };
    let machines = StateMachines { pipeline_arn: setting("PIPELINE_ARN")?, rollout_arn: setting("ROLLOUT_ARN")? };
    let dispatcher = Dispatcher::new(&aws, store, machines, clock);
    let router = Router { dispatcher, bus: Bus::new(&aws, setting("EVENT_BUS")?), toolkit };
    serve(|event: Value| async {
        let is_request = event["detail-type"].as_str().is_some_and(|name| name.starts_with("sbt_aws_"));
        if let Some(toolkit) = router.toolkit.as_ref().filter(|_| is_request) {
            return toolkit.take(from_value(event)?).await;
        }
        metrics(&table, &router.handle(from_value(event)?).await?).iter().for_each(|line| println!("{line}"));
        Ok(())
    })
    .await
}
