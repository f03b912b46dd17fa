use std::collections::BTreeSet;

use anyhow::Result;
use serde::Serialize;
use tenantry_api::model::{ExceptionSpec, PastTenant, TenantView};
use tenantry_domain::join;
use tenantry_domain::model::ids::{AppDir, PlaneId};
use tenantry_domain::model::image::ImageRef;
use tenantry_domain::model::moment::Moment;

use super::Context;
use crate::output::{Output, grid, maybe, name};

#[derive(clap::Args)]
pub struct Args {
    /// Only the tenants on this plane
    #[arg(long)]
    plane: Option<PlaneId>,
    /// Show what Git held at this time. A date means its start in UTC
    #[arg(long, value_name = "DATE")]
    at: Option<Moment>,
    /// Print CSV that is safe to open in a spreadsheet
    #[arg(long, conflicts_with = "json")]
    csv: bool,
}

pub async fn run(context: &Context, Args { plane, at, csv }: Args) -> Result<()> {
    match at {
        Some(at) => past(context, plane, at, csv).await,
        None => present(context, plane, csv).await,
    }
}

async fn present(Context { api, out }: &Context, plane: Option<PlaneId>, csv: bool) -> Result<()> {
    let tenants: Vec<TenantView> = api.list(&["tenants"], &[("app_plane", plane.map(|it| it.to_string()))]).await?;
    let is_switched = |(_, exception): &(_, &ExceptionSpec)| exception.is_use.is_some();
    let switched = tenants
        .iter()
        .flat_map(|it| &it.exceptions)
        .filter(is_switched)
        .filter_map(|(name, _)| name.as_str().parse().ok());
    let apps: BTreeSet<AppDir> = tenants.iter().flat_map(|it| it.apps.clone()).chain(switched).collect();
    let head = ["tenant", "name", "plane", "status", "version", "pin"].map(str::to_owned);
    let head = head.into_iter().chain(apps.iter().map(ToString::to_string)).collect();
    let row = |tenant: &TenantView| {
        let cell = |app: &AppDir| match (tags_of(tenant, app), has_exception(tenant, app)) {
            (tags, true) => format!("{} (exception)", tags.as_deref().unwrap_or("off")),
            (tags, false) => maybe(tags),
        };
        let (spec, pin) = (&tenant.spec, maybe(tenant.pin.as_ref().map(|pin| &pin.reason)));
        let (title, version) = (maybe(spec.display_name.as_ref()), maybe(tenant.group_version));
        let facts = [tenant.id.to_string(), title, spec.app_plane.to_string(), name(&tenant.status), version, pin];
        facts.into_iter().chain(apps.iter().map(cell)).collect::<Vec<_>>()
    };
    print(*out, &tenants, std::iter::once(head).chain(tenants.iter().map(row)), csv)
}

async fn past(Context { api, out }: &Context, plane: Option<PlaneId>, Moment(at): Moment, csv: bool) -> Result<()> {
    let mut tenants: Vec<PastTenant> = api.list(&["fleet"], &[("at", Some(at.to_string()))]).await?;
    tenants.retain(|tenant| plane.is_none() || tenant.holding.as_ref().is_none_or(|it| it.app_plane == plane));
    let apps = BTreeSet::from_iter(tenants.iter().flat_map(|it| &it.holding).flat_map(|it| it.apps.keys()));
    let head = ["tenant", "plane", "tier", "version", "state"].map(str::to_owned);
    let head = head.into_iter().chain(apps.iter().map(ToString::to_string)).collect();
    let row = |PastTenant { id, holding }: &PastTenant| {
        let Some(holding) = holding else {
            return [id.as_str(), "", "", "", "not known"].map(str::to_owned).to_vec();
        };
        let tags = |images: &Vec<ImageRef>| {
            if images.is_empty() { "on".to_owned() } else { join(images.iter().map(ImageRef::short_tag)) }
        };
        let (plane, tier) = (maybe(holding.app_plane.as_ref()), maybe(holding.tier.as_ref()));
        let state = maybe(holding.suspended.then_some("suspended"));
        let facts = [id.to_string(), plane, tier, maybe(holding.group_version), state];
        facts.into_iter().chain(apps.iter().map(|app| maybe(holding.apps.get(*app).map(tags)))).collect()
    };
    print(*out, &tenants, std::iter::once(head).chain(tenants.iter().map(row)), csv)
}

fn print(out: Output, tenants: &[impl Serialize], rows: impl Iterator<Item = Vec<String>>, csv: bool) -> Result<()> {
    if !csv {
        return out.show(&serde_json::json!({ "items": tenants }), |_| grid(rows));
    }
    let lines = rows.map(|row| row.iter().map(|cell| csv_cell(cell)).collect::<Vec<_>>().join(","));
    // Without the mark, Excel does not read the file as UTF-8.
    Output::Text.say(format!("\u{feff}{}", lines.collect::<Vec<_>>().join("\n")))
}

/// `None` for an app that is off.
pub fn tags_of(tenant: &TenantView, app: &AppDir) -> Option<String> {
    match tenant.images.get(app).filter(|images| images.len() > 1) {
        Some(images) => Some(join(images.iter().map(|(name, tag)| format!("{name} {tag}")))),
        None => {
            tenant.tags.get(app).map(ToString::to_string).or_else(|| tenant.apps.contains(app).then(|| "on".to_owned()))
        }
    }
}

fn has_exception(tenant: &TenantView, app: &AppDir) -> bool {
    let mut images = tenant.images.get(app).into_iter().flat_map(|images| images.keys());
    tenant.exceptions.contains_key(app.as_str())
        || images.any(|name| tenant.exceptions.get(name.as_str()).is_some_and(|it| it.tag.is_some()))
}

/// An apostrophe keeps a spreadsheet from running a formula, and from reading the tag 1.10 as 1.1 or 1.2.3 as a date.
fn csv_cell(text: &str) -> String {
    let is_formula = text.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
    let is_count = text.len() < 12 && text.parse::<u64>().is_ok_and(|count| count.to_string() == text);
    let may_be_converted = text.starts_with(|c: char| c.is_ascii_digit())
        && !is_count
        && text.chars().all(|c| c.is_ascii_digit() || ".-eE".contains(c));
    format!("\"{}{}\"", if is_formula || may_be_converted { "'" } else { "" }, text.replace('"', "\"\""))
}
