use anyhow::Result;
use reqwest::Method;
use tenantry_api::model::{List, Me};
use tenantry_domain::access::{AuditRecord, Role};
use tenantry_domain::join;
use tenantry_domain::model::ids::RoleId;
use tenantry_domain::model::moment::Moment;

use super::Context;
use crate::output::{fields, maybe};

#[derive(clap::Subcommand)]
pub enum RoleCommand {
    /// List roles. Set them with `apply`
    List,
    /// Delete a role, or put a built-in one back to how it was shipped
    Delete { role: RoleId },
}

pub async fn role(Context { api, out }: &Context, command: RoleCommand) -> Result<()> {
    if let RoleCommand::Delete { role } = command {
        api.call::<()>(Method::DELETE, &["roles", role.as_str()]).await?;
    }
    let roles: Vec<Role> = api.list(&["roles"], &[]).await?;
    out.list(&roles, ["ROLE", "GROUPS", "SCOPES", "PERMISSIONS"], |Role { id, spec, .. }| {
        [id.to_string(), join(&spec.groups), join(&spec.scopes), join(&spec.permissions)]
    })
}

pub async fn whoami(Context { api, out }: &Context) -> Result<()> {
    out.show(&api.get(&["me"]).await?, |me: &Me| {
        let permissions =
            if me.permissions.is_empty() { "none; ask an admin for a role".into() } else { join(&me.permissions) };
        fields([("Signed in as", me.name.clone()), ("Permissions", permissions)])
    })
}

#[derive(clap::Args)]
pub struct AuditArgs {
    /// Show every record, not only the newest 200. A filter does so too
    #[arg(long)]
    all: bool,
    /// Only this caller's
    #[arg(long)]
    caller: Option<String>,
    /// Only those with this text in the path, such as tenants/acme or ignore_freeze
    #[arg(long, value_name = "TEXT")]
    path: Option<String>,
    /// Only those from this time on. A date means its start in UTC
    #[arg(long, value_name = "DATE")]
    since: Option<Moment>,
    /// Only those before this time
    #[arg(long, value_name = "DATE")]
    until: Option<Moment>,
    /// Only those that were answered with an error
    #[arg(long)]
    refused: bool,
}

pub async fn audit(Context { api, out }: &Context, args: AuditArgs) -> Result<()> {
    let query = [
        ("caller", args.caller),
        ("path", args.path),
        ("since", args.since.map(|Moment(at)| at.to_string())),
        ("until", args.until.map(|Moment(at)| at.to_string())),
        ("refused", args.refused.then(|| true.to_string())),
    ];
    let records: Vec<AuditRecord> = if args.all || query.iter().any(|(_, value)| value.is_some()) {
        api.list(&["audit"], &query).await?
    } else {
        api.get::<List<_>>(&["audit"]).await?.items
    };
    out.list(&records, ["AT", "CALLER", "REQUEST", "STATUS", "VERSION"], |it| {
        [
            format!("{:.0}", it.at),
            it.caller.clone(),
            format!("{} {}", it.method, it.path),
            maybe(it.status),
            maybe(it.version),
        ]
    })
}
