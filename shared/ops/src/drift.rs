//! Holding a plane's records against its group's secret, Git and the cluster.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use tenantry_domain::cluster::verify::ArgoState;
use tenantry_domain::describe;
use tenantry_domain::manifest::{Drift, DriftKind};
use tenantry_domain::model::ids::TenantId;
use tenantry_domain::model::request::Route;
use tenantry_domain::plane::Plane;
use tenantry_domain::tenant::{Change, Tenant};
use tenantry_gitops::Branch;
use tenantry_planner::{Planner, open_branch};
use tenantry_store::{Page, PageRequest};
use utoipa::ToSchema;

use crate::{Caller, Error, Ops, freeze};

#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct DriftPage {
    pub items: Vec<DriftItem>,
    /// What could not be compared, and why. It may hide drift.
    pub unread: Vec<String>,
    /// What was left out on purpose: tenants with work under way, and the cluster of a plane that has none.
    pub notes: Vec<String>,
    /// After a fix, the tenants that it started work for.
    pub mending: Vec<TenantId>,
    pub next: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct DriftItem {
    /// Null for the group's secret.
    pub tenant: Option<TenantId>,
    #[serde(flatten)]
    pub drift: Drift,
}

impl DriftPage {
    fn add(&mut self, tenant: &TenantId, drift: Drift) {
        self.items.push(DriftItem { tenant: Some(tenant.clone()), drift });
    }
}

/// The first page also has what concerns no tenant's record: the secret, and orphans.
pub async fn find(ops: &Ops, plane: &Plane, request: &PageRequest) -> Result<DriftPage, Error> {
    // A tenant that is idle after the fetch, and has ended no work since before it, is in step with that commit.
    let Page { items: ids, next } = request.cut(ops.store.member_ids(&plane.id).await?);
    let earlier = ops.store.tenant_states(ids.clone()).await?;
    let branch = open_branch(ops.sources(plane)).await?;
    let mut page = DriftPage { next, ..DriftPage::default() };
    if request.after.is_none() {
        let members = BTreeSet::from_iter(ops.store.member_ids(&plane.id).await?);
        for id in branch.folders().filter_map(|name| name.parse().ok()).filter(|id| !members.contains(id)) {
            let detail = "it has no record; adopt it, or move it away";
            page.add(&id, Drift::new(DriftKind::OrphanTenant, plane.git().tenant_folder(&id), detail));
        }
        compare_secret(ops, plane, &mut page).await?;
    }

    let mut tenants = Vec::new();
    for tenant in ops.store.tenants(&ids).await?.iter().map(|tenant| Tenant::clone(tenant)) {
        let is_at_rest = tenant.work().is_idle() && earlier.get(tenant.id()) == Some(tenant.state());
        if !is_at_rest && !tenant.life().is_unreadable() {
            page.notes.push(format!("{} has work under way", tenant.id()));
            continue;
        }
        if let Some(failed) = &tenant.work().failed {
            page.add(tenant.id(), Drift::new(DriftKind::Failed, "its last change", failed.error.to_string()));
        }
        let is_comparable = tenant.git().version().is_some() && !tenant.is_leaving() && tenant.git().outdated.is_none();
        tenants.extend(is_comparable.then_some(tenant));
    }
    compare_cluster(ops, plane, &tenants, &mut page).await;
    compare_git(ops, plane, tenants, branch, &mut page).await?;
    page.items.sort_by(|a, b| a.tenant.cmp(&b.tenant));
    Ok(page)
}

async fn compare_secret(ops: &Ops, plane: &Plane, page: &mut DriftPage) -> Result<(), Error> {
    let Some(group) = ops.store.group(plane.group()).await? else { return Ok(()) };
    match ops.secrets.holds_docker_infos(&group).await {
        Ok(true) => {}
        Ok(false) => {
            let detail = format!("it does not hold the list of version {}", group.version);
            let drift = Drift::new(DriftKind::StaleSecret, ops.secrets.docker_infos_name(&group.id), detail);
            page.items.push(DriftItem { tenant: None, drift: drift.fixable_if(true) });
        }
        Err(error) => page.unread.push(describe(&error)),
    }
    Ok(())
}

async fn compare_git(
    ops: &Ops,
    plane: &Plane,
    mut tenants: Vec<Tenant>,
    mut branch: Branch,
    page: &mut DriftPage,
) -> Result<(), Error> {
    for gone in tenants.extract_if(.., |tenant| !branch.has_folder(tenant.id())) {
        let drift = Drift::new(DriftKind::MissingFolder, plane.git().tenant_folder(gone.id()), "all of it is gone");
        page.add(gone.id(), drift.fixable_if(true));
    }
    let tenants = Vec::from_iter(tenants.into_iter().map(|tenant| tenant.supposing_mended(plane.group())));
    let jobs: Vec<_> = tenants.iter().map(|tenant| (tenant, Route::AppUpdate)).collect();
    let planner = Box::pin(Planner::for_drift(ops.sources(plane), &mut branch, &jobs)).await?;
    for id in tenants.iter().map(Tenant::id) {
        for found in planner.drift(id, &branch).unwrap_or_else(|failure| vec![Err(failure)]) {
            match found {
                Ok(drift) => page.add(id, drift),
                Err(failure) => page.unread.push(format!("{id}: {}", failure.cause)),
            }
        }
    }
    Ok(())
}

async fn compare_cluster(ops: &Ops, plane: &Plane, tenants: &[Tenant], page: &mut DriftPage) {
    if let Some(reason) = ops.clusters.why_detached(plane) {
        return page.notes.push(format!("{reason}, so no Application was compared"));
    }
    let tenants: Vec<&Tenant> = tenants.iter().collect();
    let argo_states = match Box::pin(async { ops.clusters.connect(plane).await?.argo_states(&tenants).await }).await {
        Ok(argo_states) => argo_states,
        Err(error) => return page.unread.push(describe(&error)),
    };
    for tenant in tenants {
        let (id, state) = (tenant.id(), tenant.state());
        let ArgoState { applications, foreign_parent, .. } = &argo_states[id];
        let apps =
            state.git().applied.iter().flat_map(|applied| applied.apps.values()).map(|app| app.application.as_str());
        for name in apps.chain([foreign_parent.as_deref().unwrap_or(id.as_str())]) {
            let detail = match applications.get(name) {
                None if name == id.as_str() => "the tenant has no parent Application".to_owned(),
                None => "there is no such Application".to_owned(),
                Some(application) if application.status.sync.status == "Synced" => continue,
                Some(application) => application.complaint().unwrap_or_else(|| application.condition()),
            };
            page.add(id, Drift::new(DriftKind::OutOfSync, name, detail));
        }
    }
}

/// Starts the work that mends what `page` found. The pipeline looks again, and puts back only what is missing then.
pub async fn fix(ops: &Ops, plane: &Plane, page: &mut DriftPage, by: &Caller) -> Result<(), Error> {
    let fixable = page.items.iter().filter(|item| item.drift.fixable).map(|item| item.tenant.clone());
    let mut fixable: BTreeSet<Option<TenantId>> = fixable.collect();
    if fixable.remove(&None) {
        ops.store.wake_group(plane.group()).await?;
    }
    if !fixable.is_empty() {
        freeze::admit_in(ops, plane.group(), by).await?;
    }
    let tenants = ops.store.tenants(&Vec::from_iter(fixable.into_iter().flatten())).await?;
    page.mending = ops.store.request(tenants, ops.ask(by), || Change::Mend).await?;
    Ok(())
}
