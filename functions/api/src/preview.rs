//! Trying changes on copies of tenants, with the planner that would apply them.

use std::collections::BTreeMap;
use std::time::Duration;

use tenantry_domain::group::Group;
use tenantry_domain::ids::{AppDir, TenantId};
use tenantry_domain::manifest::{Library, Loss, unified_diff};
use tenantry_domain::plan::AppChanges;
use tenantry_domain::plane::Plane;
use tenantry_domain::request::{Failure, Route};
use tenantry_domain::tenant::{Tenant, Upgrade};
use tenantry_gitops::Branch;
use tenantry_planner::{Planner, Purpose};

use crate::model::{FailedTenant, LostEdit, PlanItem, Skip};
use crate::{Api, Problem};

/// A repository that takes longer is named as unread, so that the reply still comes within API Gateway's 30 seconds.
const GIT_TIME: Duration = Duration::from_secs(18);

fn changes(tenant: &Tenant, group: &Group) -> AppChanges {
    let wanted = group.content.with_exceptions(&tenant.state.exceptions);
    AppChanges::between(tenant.state.applied.as_ref().map_or(&BTreeMap::new(), |applied| &applied.apps), &wanted)
}

pub fn plan_item(tenant: &Tenant, group: &Group) -> PlanItem {
    let applied = tenant.state.applied.as_ref();
    let skipped = tenant.is_leaving().then_some(Skip::Offboarding).or(tenant.state.pin.as_ref().map(|_| Skip::Pinned));
    let route = skipped.is_none().then(|| tenant.route_for(Route::AppUpdate));
    PlanItem {
        tenant: tenant.id.clone(),
        app_plane: tenant.plane().clone(),
        route,
        skipped,
        from_version: applied.and_then(|applied| applied.version),
        to_version: group.version,
        behind: Vec::new(),
        changes: route.map(|_| changes(tenant, group)).unwrap_or_default(),
    }
}

/// The items of one plane's tenants, with what each is behind. An upgrade is taken to change all of that.
pub async fn plan_items(
    api: &Api,
    (plane, group): (&Plane, &Group),
    tenants: &[&Tenant],
    upgrade: Option<Upgrade>,
) -> Result<Vec<PlanItem>, Problem> {
    let mut library = Library::default();
    api.store.add_origins(&mut library, tenants.iter().flat_map(|tenant| tenant.origins()).collect()).await?;
    let item = |tenant: &&Tenant| {
        let (mut item, version) = (plan_item(tenant, group), group.as_version());
        if !tenant.is_leaving() {
            item.behind =
                tenant.behind(plane, (version, &group.content), &library).iter().map(ToString::to_string).collect();
        }
        if upgrade.is_some() && item.skipped.is_none() {
            item.changes.upgraded = item.behind.clone();
        }
        item
    };
    Ok(tenants.iter().map(item).collect())
}

/// Tries the upgrade of each of `tenants` that is behind. Their `items` then say which folders really change.
pub async fn try_upgrades(
    api: &Api,
    (plane, group): (&Plane, &Group),
    (tenants, items): (&[&Tenant], &mut [PlanItem]),
    upgrade: Upgrade,
) -> Losses {
    let due = tenants.iter().zip(&*items).filter(|(_, item)| !item.changes.upgraded.is_empty());
    let due: Vec<Tenant> = due.map(|(tenant, _)| aimed_at(group, tenant, Some(upgrade))).collect();
    let mut losses = Losses::default();
    let Some((planner, branch)) = losses.open(api, plane, &due, Purpose::Apply).await else { return losses };
    for item in items.iter_mut().filter(|item| !item.changes.upgraded.is_empty()) {
        match planner.plan(&item.tenant, &branch) {
            Ok(plan) => item.changes.upgraded = plan.edit.changes.upgraded,
            Err(failure) => {
                losses.failures.push(FailedTenant { tenant: item.tenant.clone(), trouble: Some(&failure).into() })
            }
        }
    }
    losses
}

/// The tenant as a rollout of `group` would mark it.
pub fn aimed_at(group: &Group, tenant: &Tenant, upgrade: Option<Upgrade>) -> Tenant {
    let mut copy = tenant.clone();
    copy.state.aim(group.as_version(), &group.id).upgrade = upgrade;
    copy
}

async fn open(api: &Api, plane: &Plane, tenants: &[Tenant], purpose: Purpose) -> Result<(Planner, Branch), Problem> {
    let branch = api.git.open_branch(plane.git()).await.map_err(|error| Problem::git("git", &error))?;
    let tenants = tenants.iter().map(|it| (it, it.route_for(Route::AppUpdate), branch.has_folder(&it.id)));
    let tenants: Vec<_> = tenants.collect();
    Ok((Box::pin(Planner::read((&api.store, &api.git), plane, &tenants, purpose)).await?, branch))
}

pub async fn diff(api: &Api, plane: &Plane, mut tenant: Tenant) -> Result<Result<String, Failure>, Problem> {
    tenant.confirm_removal();
    let (planner, branch) = open(api, plane, std::slice::from_ref(&tenant), Purpose::Apply).await?;
    let folder = plane.git().tenant_folder(&tenant.id);
    Ok(planner.plan(&tenant.id, &branch).map(|plan| unified_diff(&folder, &plan.files, &plan.file_edits)))
}

/// What tenants would lose on the way to their targets.
#[derive(Default)]
pub struct Losses {
    pub edits: Vec<LostEdit>,
    pub unread: Vec<String>,
    pub failures: Vec<FailedTenant>,
    with_volumes: BTreeMap<AppDir, Vec<TenantId>>,
    emptied: Vec<TenantId>,
}

impl Losses {
    /// A repository that cannot be read stops nothing here, because `git-update` guards removals too.
    async fn open(
        &mut self,
        api: &Api,
        plane: &Plane,
        tenants: &[Tenant],
        purpose: Purpose,
    ) -> Option<(Planner, Branch)> {
        tenants.first()?;
        let opened = tokio::time::timeout(GIT_TIME, open(api, plane, tenants, purpose)).await;
        let opened =
            opened.map_err(|_| "it did not answer in time".to_owned()).and_then(|it| it.map_err(|it| it.detail));
        opened.map_err(|reason| self.unread.push(format!("the repository of plane {}: {reason}", plane.id))).ok()
    }

    fn add(&mut self, tenant: &TenantId, found: Result<Vec<Loss>, Failure>) {
        let found = found.map_err(|failure| self.unread.push(format!("{tenant}: {}", failure.cause)));
        for Loss { app, holds_volume_claim, hand_edits } in found.into_iter().flatten() {
            if holds_volume_claim {
                self.with_volumes.entry(app.clone()).or_default().push(tenant.clone());
            }
            match hand_edits {
                Some(files) if files.is_empty() => {}
                Some(files) => self.edits.push(LostEdit { tenant: tenant.clone(), app, files }),
                None => self.unread.push(format!("the template that {app} was rendered from")),
            }
        }
    }

    pub fn merge(mut self, other: Self) -> Self {
        self.edits.extend(other.edits);
        self.unread.extend(other.unread);
        self.failures.extend(other.failures);
        self.emptied.extend(other.emptied);
        other.with_volumes.into_iter().for_each(|(app, ids)| self.with_volumes.entry(app).or_default().extend(ids));
        self
    }

    pub fn confirmations(&self) -> Vec<String> {
        let who = |tenants: &[TenantId]| match tenants {
            [only] => only.to_string(),
            _ => format!("{} tenants", tenants.len()),
        };
        let volumes =
            self.with_volumes.iter().map(|(app, ids)| format!("removing {app} deletes a volume claim of {}", who(ids)));
        volumes
            .chain((!self.emptied.is_empty()).then(|| format!("{} would have no app left", who(&self.emptied))))
            .collect()
    }

    pub fn require_none(&self) -> Result<(), Problem> {
        match self.confirmations().join("; ") {
            reasons if reasons.is_empty() => Ok(()),
            reasons => {
                Err(Problem::conflict(format!("confirm_removal: {reasons}; confirm the removal if that is meant")))
            }
        }
    }
}

/// `tenants` are one plane's, as they are now, and `group` is what they would get.
pub async fn losses(api: &Api, plane: &Plane, (group, tenants): (&Group, &[&Tenant]), purpose: Purpose) -> Losses {
    let losing = tenants.iter().filter(|tenant| !changes(tenant, group).removed.is_empty());
    let losing: Vec<Tenant> = losing.map(|tenant| aimed_at(group, tenant, None)).collect();
    let is_emptied = |tenant: &&Tenant| group.content.with_exceptions(&tenant.state.exceptions).apps().next().is_none();
    let emptied = losing.iter().filter(is_emptied).map(|tenant| tenant.id.clone()).collect();
    let mut losses = Losses { emptied, ..Losses::default() };
    if let Some((planner, branch)) = losses.open(api, plane, &losing, purpose).await {
        losing.iter().for_each(|tenant| losses.add(&tenant.id, planner.losses(&tenant.id, &branch)));
    }
    losses
}
