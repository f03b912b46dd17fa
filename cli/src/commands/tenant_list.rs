use anyhow::Result;
use tenantry_api::model::TenantView;
use tenantry_domain::model::ids::{AppDir, PlaneId, Tag, TierName};

use super::Context;
use crate::output::{maybe, name};

#[derive(Default, clap::Args)]
pub struct Filter {
    /// Only those on this plane
    #[arg(long)]
    plane: Option<PlaneId>,
    /// Only those with this status. Deleted tenants are listed only this way
    #[arg(long, ignore_case = true, value_parser = ["READY", "IN_PROGRESS", "SUCCESS", "FAILED", "DELETED"])]
    status: Option<String>,
    /// Only those in this tier
    #[arg(long)]
    tier: Option<TierName>,
    /// Only those with this label
    #[arg(long, value_name = "KEY=VALUE")]
    label: Option<String>,
    /// Only those that have this app's folder
    #[arg(long)]
    app: Option<AppDir>,
    /// Only those that have an image at this tag
    #[arg(long)]
    tag: Option<Tag>,
    /// Only those that are suspended
    #[arg(long)]
    suspended: bool,
    /// Only those that are pinned
    #[arg(long)]
    pinned: bool,
    /// Only those for which a change waits for their window
    #[arg(long)]
    deferred: bool,
}

pub async fn run(Context { api, out }: &Context, filter: Filter) -> Result<()> {
    let only = |is_set: bool| is_set.then(|| true.to_string());
    let query = [
        ("app_plane", filter.plane.map(|it| it.to_string())),
        ("status", filter.status.map(|it| it.to_uppercase())),
        ("tier", filter.tier.map(|it| it.to_string())),
        ("label", filter.label),
        ("app", filter.app.map(|it| it.to_string())),
        ("tag", filter.tag.map(|it| it.to_string())),
        ("suspended", only(filter.suspended)),
        ("pinned", only(filter.pinned)),
        ("deferred", only(filter.deferred)),
    ];
    let tenants: Vec<TenantView> = api.list(&["tenants"], &query).await?;
    out.list(&tenants, ["TENANT", "PLANE", "STATUS", "VERSION", "APPS", "COMMIT", "TIER", "NAME"], row)
}

fn row(tenant: &TenantView) -> [String; 8] {
    [
        tenant.id.to_string(),
        tenant.spec.app_plane.to_string(),
        name(&tenant.status) + if tenant.suspension.is_some() { " (suspended)" } else { "" },
        maybe(tenant.group_version),
        tenant.apps.len().to_string(),
        format!("{:.7}", maybe(tenant.last_commit.as_ref())),
        maybe(tenant.spec.tier.as_ref()),
        maybe(tenant.spec.display_name.as_ref()),
    ]
}
