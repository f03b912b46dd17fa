use tenantry_rollout::RolloutDriver;
use tenantry_runtime::{Clock, Error, init, serve, setting};
use tenantry_store::Store;

#[tokio::main]
async fn main() -> Result<(), Error> {
    let aws = init().await;
    let driver = RolloutDriver { store: Store::new(&aws, setting("TABLE_NAME")?), clock: Clock::default() };
    serve(|step| driver.handle(step)).await
}
