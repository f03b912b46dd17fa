//! The cluster's part before the push: a new tenant's namespace, the Secrets of apps that are turned on, and the volume
//! claims of those that are turned off.

use std::collections::{BTreeMap, BTreeSet};

use tenantry_domain::cluster::adoption_command;
use tenantry_domain::group::GroupContent;
use tenantry_domain::model::failure::Code;
use tenantry_domain::model::ids::{AppDir, GroupId};
use tenantry_domain::model::kubernetes::TENANT_LABEL;
use tenantry_domain::tenant::{Look, Tenant};

use crate::round::{Round, Trouble};
use crate::secrets::Occasion;

/// The apps that the cluster is to be asked about, if there are any.
pub fn leaving_apps(tenant: &Tenant, versions: &BTreeMap<(GroupId, u64), GroupContent>) -> Option<Vec<AppDir>> {
    let state = tenant.state();
    let target = state.desired().target.as_ref().filter(|target| !target.consent.removal.is_confirmed())?;
    let wanted = state.desired().share_of(versions.get(&(target.group.clone(), target.version))?);
    let leaving = state.git().apps().map(|(dir, _)| dir).filter(|dir| wanted.app(dir).is_none());
    Some(Vec::from_iter(leaving.cloned())).filter(|leaving| !leaving.is_empty())
}

impl Round<'_> {
    pub async fn prepare(&self, tenant: &Tenant, look: &mut Look) -> Result<(), Trouble> {
        if self.losing.iter().any(|(losing, _)| losing.id() == tenant.id()) {
            let read = async { Ok(self.cluster().await?.volumes(&self.losing).await?) };
            look.volumes = self.volumes.get(read).await?[tenant.id()].clone();
        }
        let mut entries = Vec::new();
        for app in self.starting_apps(tenant) {
            entries.extend(self.usable_entry(tenant, &app, None, look).await?.map(|entry| (app, entry)));
        }
        let is_new = tenant.git().applied.is_none();
        if !look.findings.is_empty() || (!is_new && entries.is_empty()) {
            return Ok(());
        }

        let (cluster, id, name) = (self.cluster().await?, tenant.id(), tenant.namespace());
        let namespace = cluster.namespace(name).await?;
        // The plane's root would take it over.
        if is_new && cluster.application(id.as_str()).await?.is_some_and(|it| it.metadata.label(TENANT_LABEL).is_none())
        {
            let cause = format!("Argo CD has an Application {id} that is not a tenant's");
            look.fail(Code::NameTaken, cause, "Offboard this tenant, and choose another id.");
            return Ok(());
        }
        match namespace {
            None if cluster.create_namespace(name, id, &self.plane.id).await? => {}
            None => look.wait(format!("Namespace {name} has just appeared")),
            Some(namespace) if namespace.metadata.is_deleting() => {
                look.wait(format!("Namespace {name} is being deleted"))
            }
            Some(namespace) if namespace.belongs_to(&self.plane.id) => {}
            Some(_) => look.fail(
                Code::NameTaken,
                format!("the namespace {name} exists, and Tenantry neither made nor adopted it"),
                format!(
                    "To hand it over, so that offboarding deletes it, run `{}`, then retry.",
                    adoption_command(name, &self.plane.id)
                ),
            ),
        }
        if !look.findings.is_empty() || entries.is_empty() {
            return Ok(());
        }

        cluster.bind_rights(name).await?;
        for (app, entry) in &entries {
            if self.write_secret(tenant, app, entry, Occasion::Start, look).await? {
                look.secrets.insert(app.clone(), entry.version.clone());
            }
        }
        Ok(())
    }

    /// The apps that this run turns on, and those that an earlier one turned on and never saw running.
    fn starting_apps(&self, tenant: &Tenant) -> BTreeSet<AppDir> {
        let state = tenant.state();
        let target = state.desired().target.as_ref().and_then(|it| self.versions.get(&(it.group.clone(), it.version)));
        let is_starting = |dir: &&AppDir| {
            state.git().applied.as_ref().is_none_or(|applied| !applied.apps.contains_key(dir))
                || state
                    .health()
                    .unverified
                    .as_ref()
                    .and_then(|it| it.apps.get(dir))
                    .is_some_and(|app| app.before.is_none() && !app.is_seen)
        };
        let target = target.map(|group| state.desired().share_of(group));
        target.iter().flat_map(|group| group.apps()).map(|app| app.dir).filter(is_starting).cloned().collect()
    }
}
