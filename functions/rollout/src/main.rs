use tenantry_rollout::{Metrics, RolloutDriver};
use tenantry_runtime::{Clock, Error, init, serve, setting};
use tenantry_secrets::Secrets;
use tenantry_store::Store;

#[tokio::main]
async fn main() -> Result<(), Error> {
    let aws = init().await;
    let metrics = Metrics { secrets: Secrets::new(&aws, setting("SECRET_PREFIX")?), aws: aws.clone() };
    let driver = RolloutDriver { store: Store::new(&aws, setting("TABLE_NAME")?), metrics, clock: Clock::default() };
    serve(|step| driver.handle(step)).await
}
