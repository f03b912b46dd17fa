use anyhow::Result;
use serde_json::Value;
use tenantry_domain::join;
use tenantry_domain::model::app_changes::AppChanges;
use tenantry_domain::model::ids::TenantId;
use tenantry_domain::tenant::{Entry, FieldChange};

use super::Context;
use crate::output::maybe;

pub async fn of_tenant(Context { api, out }: &Context, tenant: &TenantId) -> Result<()> {
    let entries: Vec<Entry> = api.list(&["tenants", tenant.as_str(), "changes"], &[]).await?;
    out.list(&entries, ["AT", "BY", "APPROVED BY", "VERSION", "COMMIT", "CHANGE"], |entry| {
        [
            format!("{:.0}", entry.at),
            maybe(entry.by.as_ref()),
            join(&entry.approved_by),
            maybe(entry.holding.as_ref().and_then(|holding| holding.group_version)),
            format!("{:.7}", maybe(entry.commit.as_ref())),
            lines(entry).join("\n"),
        ]
    })
}

fn lines(entry: &Entry) -> Vec<String> {
    if entry.by.is_none() {
        return vec!["its history begins here".to_owned()];
    }
    let apps = AppChanges { upgraded: Vec::new(), ..entry.apps.clone() };
    let rendered = &entry.apps.upgraded;
    let mut lines = Vec::from_iter(entry.fields.iter().map(field));
    lines.extend((!apps.is_empty()).then(|| apps.to_string()));
    lines.extend((!rendered.is_empty()).then(|| format!("rendered again: {}", join(rendered))));
    lines.extend(entry.rollout.as_ref().map(|rollout| format!("rollout {rollout}")));
    lines
}

fn field(FieldChange { field, from, to }: &FieldChange) -> String {
    let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    match (from, to) {
        (Value::Null, _) => format!("{field}: {}", text(to)),
        (_, Value::Null) => format!("{field}: taken away (was {})", text(from)),
        _ => format!("{field}: {} -> {}", text(from), text(to)),
    }
}
