use std::collections::BTreeSet;

use anyhow::Result;
use tenantry_api::model::{ExceptionSpec, TenantView};
use tenantry_domain::join;
use tenantry_domain::model::ids::{AppDir, PlaneId};

use super::Context;
use crate::output::{Output, grid, maybe, name};

#[derive(clap::Args)]
pub struct Args {
    /// Only the tenants on this plane
    #[arg(long)]
    plane: Option<PlaneId>,
    /// Print CSV that is safe to open in a spreadsheet
    #[arg(long, conflicts_with = "json")]
    csv: bool,
}

pub async fn run(Context { api, out }: &Context, Args { plane, csv }: Args) -> Result<()> {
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
    let rows = std::iter::once(head).chain(tenants.iter().map(row));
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
