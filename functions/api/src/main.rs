use tenantry_api::model::SignIn;
use tenantry_api::{Api, Gateway};
use tenantry_cluster::Clusters;
use tenantry_gitops::{Git, Paths};
use tenantry_ops::Ops;
use tenantry_registry::Registry;
use tenantry_runtime::{Clock, Error, init, setting};
use tenantry_secrets::Secrets;
use tenantry_store::Store;

#[tokio::main]
async fn main() -> Result<(), Error> {
    let aws = init().await;
    let secrets = Secrets::new(&aws, setting("SECRET_PREFIX")?);
    let git = Git::new(&aws, secrets.clone(), std::env::temp_dir().join("tenantry-api"), Paths::Refused)?;
    let sign_in = SignIn {
        issuer: setting("OIDC_ISSUER")?,
        client_id: setting("OIDC_CLIENT_ID")?,
        scopes: setting("OIDC_SCOPES")?.split_whitespace().map(str::to_owned).collect(),
    };
    let retention_days: u16 = setting("AUDIT_RETENTION_DAYS")?.parse()?;
    let api = Api {
        ops: Ops {
            store: Store::new(&aws, setting("TABLE_NAME")?),
            git,
            secrets,
            registry: Registry::ecr(&aws),
            clusters: Clusters::Eks(aws.into()),
            clock: Clock::default(),
        },
        sign_in: Some(sign_in),
        audit_retention: Some(jiff::SignedDuration::from_hours(24 * i64::from(retention_days))),
    };
    let gateway = Gateway { groups_claim: setting("GROUPS_CLAIM")?, admin_group: setting("ADMIN_GROUP")? };
    lambda_http::run(gateway.in_front_of(api.router())).await
}
