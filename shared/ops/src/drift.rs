//! Holding a plane's records against its group's secret, Git and the cluster.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use tenantry_domain::cluster::verify::ArgoState;
use tenantry_domain::describe;
use tenantry_domain::manifest::{Drift, DriftKind};
use tenantry_domain::model::entry::{own_entry_name, shared_entry_name};
use tenantry_domain::model::ids::TenantId;
use tenantry_domain::model::request::Route;
use tenantry_domain::plane::Plane;
use tenantry_domain::tenant::{Change, EntryVersions, Tenant};
use tenantry_gitops::Branch;
use tenantry_planner::{Planner, open_branch};
use tenantry_store::{Page, PageRequest, StoredTenant};
use utoipa::ToSchema;

use crate::{Caller, Error, Ops, freeze, groups};

/// For a page whose files are large.
const COMPARING_TIME: Duration = Duration::from_secs(5);

#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct DriftPage {
    pub items: Vec<DriftItem>,
    /// What could not be compared, and why. It may hide drift.
    pub unread: Vec<String>,
    /// What was left out on purpose: tenants with work under way, and the cluster of a plane that has none.
    pub notes: Vec<String>,
    /// The tenants that were left out because they have work under way.
    pub busy: Vec<TenantId>,
    /// After a fix, the tenants that it started work for.
    pub mending: Vec<TenantId>,
    pub next: Option<String>,
    /// What a fix rotates.
    #[serde(skip)]
    stale_secrets: BTreeMap<TenantId, EntryVersions>,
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
    let request = &groups::fit_page(request, &groups::existing(ops, plane.group()).await?.content);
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

    let (mut busy, mut tenants) = (Vec::new(), Vec::new());
    for tenant in ops.store.tenants(&ids).await?.into_iter().map(StoredTenant::into_value) {
        let is_at_rest = tenant.work().is_idle() && earlier.get(tenant.id()) == Some(tenant.state());
        if !is_at_rest && !tenant.life().is_unreadable() {
            busy.push(tenant.id().clone());
            continue;
        }
        if let Some(failed) = &tenant.work().failed {
            page.add(tenant.id(), Drift::new(DriftKind::Failed, "its last change", failed.error.to_string()));
        }
        let is_comparable = tenant.git().version().is_some() && !tenant.is_leaving() && tenant.git().outdated.is_none();
        tenants.extend(is_comparable.then_some(tenant));
    }
    if let Some(last) = compare_git(ops, plane, tenants.clone(), branch, &mut page).await? {
        let is_later = |item: &DriftItem| item.tenant.as_ref() > Some(&last);
        page.items.retain(|item| item.drift.kind == DriftKind::OrphanTenant || !is_later(item));
        busy.retain(|id| id <= &last);
        tenants.retain(|tenant| tenant.id() <= &last);
        page.next = Some(last.to_string());
    }
    page.notes.extend(busy.iter().map(|id| format!("{id} has work under way")));
    page.busy = busy;
    compare_cluster(ops, plane, &tenants, &mut page).await;
    compare_app_secrets(ops, plane, &tenants, &mut page).await?;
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

async fn compare_app_secrets(ops: &Ops, plane: &Plane, tenants: &[Tenant], page: &mut DriftPage) -> Result<(), Error> {
    let group = ops.store.group(plane.group()).await?.filter(|_| plane.has_cluster() && !tenants.is_empty());
    let Some(group) = group else { return Ok(()) };
    let entries = match ops.secrets.entries().await {
        Ok(entries) => entries,
        Err(error) => {
            page.unread.push(describe(&error));
            return Ok(());
        }
    };
    let (shared, ledger) =
        (entries.shared(&group.id, &group.content.delivery.shared_secrets), ops.store.ledger(&group.id).await?);
    // A suspended tenant has no pod to read one, and gets it when it is resumed.
    for tenant in tenants.iter().filter(|tenant| tenant.desired().suspension.is_none()) {
        for (app, version) in tenant.stale_secrets(&entries, &shared) {
            let may_follow = !version.is_shared || ledger.rolling().secrets.is_released(&app, &version.id);
            let name =
                if version.is_shared { shared_entry_name(&group.id, &app) } else { own_entry_name(tenant.id(), &app) };
            let gate = if may_follow { "" } else { ", which has not passed the group's waves" };
            let detail = format!("it is not from the current version of {}{gate}", ops.secrets.full_name(&name));
            let is_fixable = may_follow
                && tenant.may_rotate_now()
                && !tenant.desired().rotations.get(&app).is_some_and(|it| it.version == version);
            page.add(
                tenant.id(),
                Drift::new(DriftKind::StaleSecret, format!("Secret {app}"), detail).fixable_if(is_fixable),
            );
            if is_fixable {
                page.stale_secrets.entry(tenant.id().clone()).or_default().insert(app, version);
            }
        }
    }
    Ok(())
}

/// If its time runs out, it returns the last tenant that it has compared, and the page ends there.
async fn compare_git(
    ops: &Ops,
    plane: &Plane,
    mut tenants: Vec<Tenant>,
    mut branch: Branch,
    page: &mut DriftPage,
) -> Result<Option<TenantId>, Error> {
    for gone in tenants.extract_if(.., |tenant| !branch.has_folder(tenant.id())) {
        let drift = Drift::new(DriftKind::MissingFolder, plane.git().tenant_folder(gone.id()), "all of it is gone");
        page.add(gone.id(), drift.fixable_if(true));
    }
    let tenants = Vec::from_iter(tenants.into_iter().map(|tenant| tenant.supposing_mended(plane.group())));
    let jobs: Vec<_> = tenants.iter().map(|tenant| (tenant, Route::AppUpdate)).collect();
    let planner = Box::pin(Planner::for_drift(ops.sources(plane), &mut branch, &jobs)).await?;
    let started = Instant::now();
    for id in tenants.iter().map(Tenant::id) {
        for found in planner.drift(id, &branch).unwrap_or_else(|failure| vec![Err(failure)]) {
            match found {
                Ok(drift) => page.add(id, drift),
                Err(failure) => page.unread.push(format!("{id}: {}", failure.cause)),
            }
        }
        if started.elapsed() > COMPARING_TIME {
            return Ok(Some(id.clone()));
        }
    }
    Ok(None)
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
        let ArgoState { applications, foreign_parent, list, .. } = &argo_states[id];
        let apps =
            state.git().applied.iter().flat_map(|applied| applied.apps.values()).map(|app| app.application.as_str());
        for name in apps.chain([foreign_parent.as_deref().unwrap_or(id.as_str())]).chain(list.as_deref()) {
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
    let (secrets, files): (Vec<_>, Vec<_>) =
        page.items.iter().filter(|item| item.drift.fixable).partition(|item| item.drift.kind == DriftKind::StaleSecret);
    if secrets.iter().any(|item| item.tenant.is_none()) {
        ops.store.wake_group(plane.group()).await?;
    }
    let to_mend = BTreeSet::from_iter(files.into_iter().filter_map(|item| item.tenant.clone()));
    let all = Vec::from_iter(BTreeSet::from_iter(to_mend.iter().chain(page.stale_secrets.keys()).cloned()));
    if !all.is_empty() {
        freeze::admit_in(ops, plane.group(), by).await?;
    }
    let fix = |tenant: &mut Tenant| {
        let rotation = page.stale_secrets.get(tenant.id()).cloned().map(Change::Rotate);
        for change in rotation.into_iter().chain(to_mend.contains(tenant.id()).then_some(Change::Mend)) {
            // One that has left meanwhile refuses.
            _ = tenant.request(change, ops.ask(by));
        }
        Ok(Vec::new())
    };
    let fixed = ops.store.update_tenants(ops.store.tenants(&all).await?, fix).await?;
    page.mending = fixed.iter().filter(|tenant| !tenant.is_leaving()).map(|tenant| tenant.id().clone()).collect();
    Ok(())
}
