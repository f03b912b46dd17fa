use tenantry_argocd_sync::ArgoCdSync;
use tenantry_cluster::Clusters;
use tenantry_gitops::{Git, Paths};
use tenantry_runtime::{Clock, Error, init, serve, setting};
use tenantry_secrets::Secrets;
use tenantry_store::Store;

#[tokio::main]
async fn main() -> Result<(), Error> {
    let aws = init().await;
    let secrets = Secrets::new(&aws, setting("SECRET_PREFIX")?);
    let git = Git::new(&aws, secrets.clone(), std::env::temp_dir().join("tenantry-argocd-sync"), Paths::Refused)?;
    let store = Store::new(&aws, setting("TABLE_NAME")?);
    let sync = ArgoCdSync { store, git, secrets, clusters: Clusters::Eks(aws.into()), clock: Clock::default() };
    serve(|input| sync.handle(input)).await
}
