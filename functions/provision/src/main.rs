use tenantry_provision::{Builds, CodeBuild, Provision};
use tenantry_runtime::{Clock, Error, init, serve, setting};
use tenantry_store::Store;

#[tokio::main]
async fn main() -> Result<(), Error> {
    let aws = init().await;
    let builds = Builds::CodeBuild(CodeBuild::new(&aws, setting("BUILD_PROJECT")?));
    let provision = Provision { store: Store::new(&aws, setting("TABLE_NAME")?), builds, clock: Clock::default() };
    serve(|input| provision.handle(input)).await
}
