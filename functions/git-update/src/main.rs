use tenantry_git_update::GitUpdate;
use tenantry_gitops::{Git, Paths};
use tenantry_runtime::{Clock, Error, init, serve, setting};
use tenantry_secrets::Secrets;
use tenantry_store::Store;

#[tokio::main]
async fn main() -> Result<(), Error> {
    let aws = init().await;
    let secrets = Secrets::new(&aws, setting("SECRET_PREFIX")?);
    let git = Git::new(&aws, secrets, std::env::temp_dir().join("tenantry-git-update"), Paths::Refused)?;
    let update = GitUpdate { store: Store::new(&aws, setting("TABLE_NAME")?), git, clock: Clock::default() };
    serve(|input| update.handle(input)).await
}
