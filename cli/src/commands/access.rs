use anyhow::Result;
use reqwest::Method;
use tenantry_api::model::{List, Me};
use tenantry_domain::access::{AuditRecord, Role};
use tenantry_domain::join;
use tenantry_domain::model::ids::RoleId;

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

pub async fn audit(Context { api, out }: &Context, all: bool) -> Result<()> {
    let records: Vec<AuditRecord> =
        if all { api.list(&["audit"], &[]).await? } else { api.get::<List<_>>(&["audit"]).await?.items };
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
