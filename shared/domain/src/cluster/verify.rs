//! Holding what Argo CD reports against a change that is in Git.

use std::collections::BTreeMap;

use super::application::Demand;
use super::object::TenantNames;
use super::{Application, Finding, Freshness};
use crate::model::applied::Applied;
use crate::model::ids::{AppDir, TenantId};
use crate::model::kubernetes::TENANT_LABEL;
use crate::model::unverified::Unverified;

/// One tenant's Applications.
#[derive(Debug, Default)]
pub struct ArgoState {
    pub applications: BTreeMap<String, Application>,
    /// By name too.
    pub freshness: BTreeMap<String, Freshness>,
    /// Among the Applications, the one that syncs an ApplicationSet which people wrote. Tenants may share it.
    pub foreign_parent: Option<String>,
    /// On a hub, the one that syncs Tenantry's own ApplicationSet in the parent's place, whether or not it exists.
    pub list: Option<String>,
}

impl ArgoState {
    /// Sorts `applications` among `tenants`.
    pub fn of_each(tenants: &[TenantNames<'_>], applications: &[Application]) -> BTreeMap<TenantId, Self> {
        let by_id: BTreeMap<&str, &TenantId> = tenants.iter().map(|it| (it.id.as_str(), it.id)).collect();
        let by_set: BTreeMap<&str, &TenantId> =
            tenants.iter().filter_map(|it| Some((it.foreign_set?, it.id))).collect();
        let mut argo_states: BTreeMap<TenantId, Self> =
            tenants.iter().map(|it| (it.id.clone(), Self::default())).collect();
        for application in applications {
            let (name, label) = (&application.metadata.name, application.metadata.label(TENANT_LABEL));
            let owner = label.and_then(|id| by_id.get(id)).or(application.maker().and_then(|set| by_set.get(set)));
            let children = application.sets().filter_map(|(set, _)| by_set.get(set));
            for (&id, is_parent) in owner.map(|id| (id, false)).into_iter().chain(children.map(|id| (id, true))) {
                let argo = argo_states.entry(id.clone()).or_default();
                argo.applications.insert(name.clone(), application.clone());
                if is_parent && label.is_none() {
                    argo.foreign_parent = Some(name.clone());
                }
            }
        }
        argo_states
    }
}

#[derive(Debug, Default, PartialEq)]
pub struct Judgement {
    pub findings: Vec<Finding>,
    /// Applications that must look at Git again.
    pub refresh: Vec<String>,
    /// The root must, because the tenant's parent Application is missing.
    pub refresh_root: bool,
    /// Added or changed apps that are in order.
    pub running: Vec<AppDir>,
    /// Removed apps whose Application is not listed any more. Their workloads are still to be checked.
    pub unlisted: Vec<AppDir>,
    /// Apps that the change did not touch, and that are not well.
    pub unwell: BTreeMap<AppDir, String>,
}

impl Judgement {
    pub fn of(tenant: &TenantId, applied: &Applied, unverified: &Unverified, argo: &ArgoState) -> Self {
        let mut judgement = Self::default();
        let changes_list = unverified.changes_list(applied);
        let set = applied.applicationset.foreign.as_ref().map(|set| set.name.as_str());
        let demand =
            if unverified.whole { Some(Demand::Synced) } else { changes_list.then_some(Demand::ListSynced(set)) };
        let parent = argo.foreign_parent.as_deref().or(argo.list.as_deref()).unwrap_or(tenant.as_str());
        let is_orphaned = !argo.applications.contains_key(parent);
        let is_list_current = match (demand, set) {
            (None, _) => true,
            (_, Some(set)) if is_orphaned => {
                judgement.wait(format!("no Application syncs ApplicationSet {set} from Git"));
                false
            }
            (Some(demand), _) => judgement.require(parent, demand, argo),
        };
        judgement.refresh_root = demand.is_some() && is_orphaned && set.is_none();
        if unverified.whole && argo.list.is_some() {
            judgement.require(tenant.as_str(), Demand::Synced, argo);
            judgement.refresh_root |= !argo.applications.contains_key(tenant.as_str());
        }

        for (dir, touched) in unverified.unseen() {
            let name = &touched.application;
            if let Some(app) = applied.apps.get(dir) {
                let has_moved = touched.before.as_ref().is_some_and(|before| before.path != app.path);
                let folder =
                    format!("apps/{dir}{}", app.path.as_ref().map(|path| format!("/{path}")).unwrap_or_default());
                if has_moved && argo.applications.get(name).is_some_and(|it| !it.path().ends_with(&folder)) {
                    judgement.wait(format!("Application {name} does not start at {folder} yet"));
                    continue;
                }
                // Until the list is current, an Application of this name may be one that is about to be deleted.
                if judgement.require(name, Demand::Healthy, argo) && is_list_current {
                    judgement.running.push(dir.clone());
                }
                continue;
            }
            match argo.applications.get(name).map(|application| application.metadata.is_deleting()) {
                Some(true) => judgement.wait(format!("Application {name} is being deleted")),
                Some(false) => judgement.wait(format!("Application {name} is still there")),
                None if is_list_current => judgement.unlisted.push(dir.clone()),
                None => {}
            }
        }

        for (dir, app) in applied.apps.iter().filter(|(dir, _)| !unverified.unseen().any(|(unseen, _)| unseen == *dir))
        {
            match argo.applications.get(&app.application) {
                Some(application) if application.is_well() => {}
                Some(application) => drop(judgement.unwell.insert(dir.clone(), application.condition())),
                None => drop(judgement.unwell.insert(dir.clone(), "without an Application".into())),
            }
        }
        judgement
    }

    fn wait(&mut self, reason: String) {
        self.findings.push(Finding::Waiting(reason));
    }

    fn require(&mut self, name: &str, demand: Demand<'_>, argo: &ArgoState) -> bool {
        let Some(application) = argo.applications.get(name) else {
            self.wait(format!("Application {name} does not exist yet"));
            return false;
        };
        let freshness = argo.freshness.get(name).copied().unwrap_or_default();
        let shortfall = application.shortfall(demand, freshness);
        // An error may have been mended by a later commit, which Argo CD would find only at its next poll.
        let has_error = application.errors().any(|error| error.kind == "ComparisonError");
        let is_stale = !freshness.compared || has_error || matches!(shortfall, Some(Finding::Fault(_)));
        match shortfall {
            Some(Finding::Fault(failure)) if application.awaits_refresh() => {
                self.findings.push(Finding::Rechecking(failure.cause))
            }
            Some(finding) => self.findings.push(finding),
            None => return true,
        }
        if is_stale && !application.is_queued() {
            self.refresh.push(name.to_owned());
        }
        false
    }
}
