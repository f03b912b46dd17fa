use tenantry_lifecycle::Lifecycle;
use tenantry_runtime::{Clock, Error, init, serve, setting};
use tenantry_store::Store;

#[tokio::main]
async fn main() -> Result<(), Error> {
    let aws = init().await;
    let lifecycle = Lifecycle { store: Store::new(&aws, setting("TABLE_NAME")?), clock: Clock::default() };
    serve(|call| lifecycle.handle(call)).await
}
