use anyhow::{Result, bail};
use reqwest::header::IF_NONE_MATCH;
use reqwest::{Method, StatusCode};
use serde_json::json;
use tenantry_api::model::TenantView;
use tenantry_domain::join;
use tenantry_domain::model::ids::{PlaneId, TenantId};
use tenantry_domain::model::request::Status;

use super::exception::{self, describe_exception};
use super::offboard::Consent;
use super::removing::Removing;
use super::tenant_fields::Fields;
use super::tenant_list::Filter;
use super::{Context, settled};
use crate::client::is_refusal;
use crate::output::{explain, fields, held, maybe, name};

#[derive(clap::Subcommand)]
pub enum Command {
    /// List tenants
    List(Filter),
    /// Show who changed a tenant's apps, tags and values, and who approved
    History { tenant: TenantId },
    /// Show a tenant
    #[command(alias = "get")]
    Show { tenant: TenantId },
    /// Onboard a new tenant
    Create {
        #[command(flatten)]
        work: Work,
        /// The plane that it runs on
        #[arg(long, alias = "app-plane")]
        plane: PlaneId,
        #[command(flatten)]
        fields: Fields,
        /// Refuse to offboard it
        #[arg(long)]
        protected: bool,
    },
    /// Change some fields of a tenant. A new tier or value reaches its files in one commit
    Set {
        #[command(flatten)]
        removing: Removing,
        #[command(flatten)]
        fields: Fields,
        /// Take away a field, or one key as vars.KEY or labels.KEY. Can be repeated
        #[arg(long, value_name = "FIELD")]
        unset: Vec<String>,
    },
    /// Show what offboarding a tenant removes, then remove its apps, its namespace and its infrastructure
    Delete {
        #[command(flatten)]
        work: Work,
        #[command(flatten)]
        consent: Consent,
        /// Also destroy data that would be kept, such as a bucket that is not empty
        #[arg(long)]
        purge: bool,
    },
    /// Run a tenant's failed work again
    Retry {
        #[command(flatten)]
        removing: Removing,
        /// Also apply its Terraform root again
        #[arg(long)]
        provision: bool,
        /// After a conflict with a hand edit: whose lines to keep there
        #[arg(long, value_parser = super::plan::SIDES)]
        take: Option<String>,
    },
    /// Remove a tenant's record. Its folder, its namespace and its infrastructure stay
    Forget { tenant: TenantId },
    #[command(flatten)]
    Apart(exception::Command),
}

#[derive(clap::Args)]
pub struct Work {
    pub tenant: TenantId,
    /// Wait for the end, and exit 1 if it fails
    #[arg(long)]
    pub wait: bool,
}

pub async fn run(context: &Context, command: Command) -> Result<()> {
    let Context { api, out } = context;
    match command {
        Command::List(filter) => super::tenant_list::run(context, filter).await,
        Command::History { tenant } => super::history::of_tenant(context, &tenant).await,
        Command::Show { tenant } => out.show(&api.get(&["tenants", tenant.as_str()]).await?, describe),
        Command::Set { removing, fields, unset } => {
            let (patch, path) = (fields.patch(&unset)?, ["tenants", removing.work.tenant.as_str()]);
            removing.send(context, || api.request(Method::PATCH, &path).json(&patch)).await
        }
        Command::Create { work, plane, fields, protected } => {
            let mut body = fields.body();
            (body["app_plane"], body["protected"]) = (json!(plane), json!(protected));
            let request = api.request(Method::PUT, &["tenants", work.tenant.as_str()]).header(IF_NONE_MATCH, "*");
            match api.send(request.json(&body)).await {
                Err(error) if is_refusal(&error, StatusCode::PRECONDITION_FAILED) => {
                    bail!("tenant {} exists already; change it with `tenantry tenant set`", work.tenant)
                }
                created => report(context, created?.body, work.wait).await,
            }
        }
        Command::Delete { work, consent, purge } => {
            if !consent.seek(context, &work.tenant).await? {
                return Ok(());
            }
            let request = api.request(Method::DELETE, &["tenants", work.tenant.as_str()]).query(&[("purge", purge)]);
            report(context, api.send(request).await?.body, work.wait).await
        }
        Command::Forget { tenant } => {
            api.call::<()>(Method::POST, &["tenants", tenant.as_str(), "forget"]).await?;
            out.show(&json!({ "forgotten": tenant }), |_| {
                format!("Forgot {tenant}. All of it stays, and `tenantry adopt` can take it in again.")
            })
        }
        Command::Apart(command) => exception::run(context, command).await,
        Command::Retry { removing, provision, take } => {
            let request = || api.request(Method::POST, &["tenants", removing.work.tenant.as_str(), "retry"]);
            removing.send(context, || request().query(&[("take", &take)]).query(&[("provision", provision)])).await
        }
    }
}

pub async fn report(Context { api, out }: &Context, accepted: TenantView, wait: bool) -> Result<()> {
    let tenant = if wait { settled(api, ["tenants", accepted.id.as_str()]).await? } else { accepted };
    out.show(&tenant, describe)?;
    if wait && tenant.status == Status::Failed {
        bail!("{} failed: {}", tenant.id, explain(&tenant.trouble));
    }
    Ok(())
}

fn describe(tenant: &TenantView) -> String {
    let spec = &tenant.spec;
    let behind = tenant.target_version.filter(|target| Some(*target) != tenant.group_version);
    let version = tenant.app_group.as_ref().zip(tenant.group_version).map(|(group, version)| {
        format!("{group}, version {version}{}", maybe(behind.map(|target| format!(" (target {target})"))))
    });
    fields([
        ("Tenant", tenant.id.to_string()),
        ("Name", maybe(spec.display_name.as_ref())),
        ("Plane", spec.app_plane.to_string()),
        ("Tier", maybe(spec.tier.as_ref())),
        (
            "Adopted",
            maybe(tenant.adopted.then(|| {
                format!(
                    "in the namespace {}{}",
                    tenant.namespace,
                    maybe(tenant.state_key.as_ref().map(|key| format!(", with the state {key}")))
                )
            })),
        ),
        ("Status", name(&tenant.status)),
        ("Error", explain(&tenant.trouble)),
        ("Verified", (if tenant.verified { "yes" } else { "no" }).to_owned()),
        ("Waiting for", tenant.waiting_for.join("\n")),
        ("Deadline", maybe(tenant.deadline.map(|deadline| format!("{deadline:.0}")))),
        ("Warnings", tenant.warnings.join("\n")),
        ("Deleted", join(tenant.deleted_objects.iter().map(|deletion| &deletion.object))),
        ("Group", maybe(version)),
        ("Commit", maybe(tenant.last_commit.as_ref())),
        ("Labels", join(spec.labels.iter().map(|(key, value)| format!("{key}={value}")))),
        ("Vars", join(spec.settings.vars.iter().map(|(key, value)| format!("{key}={value}")))),
        ("Window", maybe(spec.window.as_ref())),
        ("Pinned", maybe(tenant.pin.as_ref().map(held))),
        ("Suspended", maybe(tenant.suspension.as_ref().map(held))),
        ("Exceptions", tenant.exceptions.iter().map(describe_exception).collect::<Vec<_>>().join("\n")),
        ("Protected", maybe(spec.protected.then_some("yes"))),
        (
            "Apps",
            tenant
                .apps
                .iter()
                .map(|app| format!("{app} {}", maybe(super::fleet::tags_of(tenant, app))))
                .collect::<Vec<_>>()
                .join("\n"),
        ),
    ])
}
