use std::collections::BTreeSet;

use anyhow::Result;
use tenantry_api::model::TenantView;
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
    let apps: BTreeSet<&AppDir> = tenants.iter().flat_map(|it| it.apps.iter().chain(it.exceptions.keys())).collect();
    let head = ["tenant", "name", "plane", "status", "version", "pin"].map(str::to_owned);
    let head = head.into_iter().chain(apps.iter().map(ToString::to_string)).collect();
    let row = |tenant: &TenantView| {
        let cell = |app: &&AppDir| match (tenant.tags.get(*app), tenant.exceptions.contains_key(*app)) {
            (tag, true) => format!("{} (exception)", tag.map_or("off", |tag| tag.as_str())),
            (tag, false) => maybe(tag),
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

/// An apostrophe keeps a spreadsheet from running a formula, and from reading the tag 1.10 as 1.1 or 1.2.3 as a date.
fn csv_cell(text: &str) -> String {
    let is_formula = text.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
    let is_count = text.len() < 12 && text.parse::<u64>().is_ok_and(|count| count.to_string() == text);
    let may_be_converted = text.starts_with(|c: char| c.is_ascii_digit())
        && !is_count
        && text.chars().all(|c| c.is_ascii_digit() || ".-eE".contains(c));
    format!("\"{}{}\"", if is_formula || may_be_converted { "'" } else { "" }, text.replace('"', "\"\""))
}
