use std::collections::BTreeSet;

use anyhow::{Result, bail, ensure};
use reqwest::Method;
use serde_json::json;
use tenantry_api::model::{DriftItem, DriftPage, PlaneView, TenantView};
use tenantry_domain::manifest::DriftKind;
use tenantry_domain::model::ids::{GroupId, PlaneId};
use tenantry_domain::model::request::Action;

use super::{Context, settled};
use crate::client::Client;
use crate::output::{bullets, maybe, name, table};

#[derive(clap::Args)]
pub struct Args {
    /// Only this group's planes
    group: Option<GroupId>,
    /// Only this plane
    #[arg(long)]
    plane: Option<PlaneId>,
    /// Put back what is missing, wait for that, and report what is left. Hand edits are never undone
    #[arg(long)]
    fix: bool,
}

pub async fn run(Context { api, out }: &Context, Args { group, plane, fix }: Args) -> Result<()> {
    if let Some(group) = &group {
        api.get::<serde_json::Value>(&["app-groups", group.as_str()]).await?;
    }
    let mut planes: Vec<PlaneView> = match &plane {
        Some(plane) => vec![api.get(&["app-planes", plane.as_str()]).await?],
        None => api.list(&["app-planes"], &[]).await?,
    };
    planes
        .retain(|it| it.action == Action::Onboarding && group.as_ref().is_none_or(|group| group == &it.spec.app_group));
    if let Some(plane) = plane.filter(|_| planes.is_empty()) {
        bail!("plane {plane} is being deleted or serves another group, so there is nothing to compare");
    }
    if let Some(group) = group.filter(|_| planes.is_empty()) {
        bail!("no plane serves group {group}, so there is nothing to compare");
    }

    let mut fixed = Vec::new();
    if fix {
        let found = collect(api, &planes, Method::POST, &["drift", "fix"]).await?;
        for tenant in &found.mending {
            settled::<TenantView>(api, ["tenants", tenant.as_str()]).await?;
        }
        fixed.extend(found.items.into_iter().filter(|item| item.drift.fixable));
    }
    let mut left = collect(api, &planes, Method::GET, &["drift"]).await?;
    // The secret follows a save or a fix through the table's stream, a moment later.
    for _ in 0..if fix { 10 } else { 1 } {
        if left.items.iter().any(|item| item.drift.kind == DriftKind::StaleSecret) {
            tokio::time::sleep(std::time::Duration::from_secs(1)).await;
            left = collect(api, &planes, Method::GET, &["drift"]).await?;
        }
    }
    fixed.retain(|item| !left.items.iter().any(|it| (&it.tenant, &it.drift) == (&item.tenant, &item.drift)));

    let DriftPage { items, unread, notes, .. } = &left;
    out.show(&json!({ "items": items, "fixed": fixed, "unread": unread, "notes": notes }), |_| {
        describe(&left, &fixed)
    })?;
    let advice =
        if items.iter().any(|item| item.drift.fixable) && !fix { "; --fix mends the fixable ones" } else { "" };
    ensure!(items.is_empty(), "there is drift in {} places{advice}", items.len());
    ensure!(unread.is_empty(), "not everything could be compared");
    Ok(())
}

async fn collect(api: &Client, planes: &[PlaneView], method: Method, route: &[&str]) -> Result<DriftPage> {
    let (mut all, mut secrets) = (DriftPage::default(), BTreeSet::new());
    for plane in planes {
        let path = [&["app-planes", plane.id.as_str()], route].concat();
        for page in api.pages(method.clone(), &path, |page: &DriftPage| page.next.clone()).await? {
            // Each of a group's planes reports its secret.
            let is_new = |item: &DriftItem| item.tenant.is_some() || secrets.insert(item.drift.subject.clone());
            all.items.extend(page.items.into_iter().filter(is_new));
            all.unread.extend(page.unread);
            all.notes.extend(page.notes);
            all.mending.extend(page.mending);
        }
    }
    all.notes.dedup();
    Ok(all)
}

fn describe(left: &DriftPage, fixed: &[DriftItem]) -> String {
    let row = |DriftItem { tenant, drift }: &DriftItem| {
        let fixable = maybe(drift.fixable.then_some("yes"));
        [maybe(tenant.as_ref()), name(&drift.kind), drift.subject.clone(), fixable, drift.detail.clone()]
    };
    let found = match left.items.is_empty() {
        true => "No drift was found.".to_owned(),
        false => table(["TENANT", "DRIFT", "OF", "FIXABLE", "DETAIL"], left.items.iter().map(row)),
    };
    let fixed = bullets("Fixed", fixed.iter().map(|item| row(item)[..3].join(" ").trim().to_owned()));
    let sections = [fixed, Some(found), bullets("Not read", left.unread.clone()), bullets("Notes", left.notes.clone())];
    sections.into_iter().flatten().collect::<Vec<_>>().join("\n\n")
}
