//! Seeing a tenant's apps go, and then deleting its namespace.

use tenantry_cluster::Scope;
use tenantry_domain::cluster::verify::ArgoState;
use tenantry_domain::cluster::{Object, adoption_command};
use tenantry_domain::join;
use tenantry_domain::model::failure::Code;
use tenantry_domain::model::kubernetes::{Kind, is_application_of};
use tenantry_domain::tenant::{Look, Tenant};

use crate::batch::Batch;
use crate::round::{Round, Trouble};

impl Round<'_> {
    /// Before the push: the parent Application must not take a namespace with it that is not Tenantry's.
    pub async fn prepare_offboarding(&self, tenant: &Tenant, look: &mut Look) -> Result<(), Trouble> {
        let (name, plane) = (tenant.namespace(), &self.plane.id);
        if self
            .cluster()
            .await?
            .namespace(name)
            .await?
            .is_some_and(|it| it.would_be_lost(tenant.cluster_names(), plane))
        {
            let next_step = format!(
                "To keep it, give it the annotation argocd.argoproj.io/sync-options=Delete=false. To let it go, run `{}`. Then retry.",
                adoption_command(name, plane)
            );
            look.fail(
                Code::UnconfirmedLoss,
                format!("Argo CD would delete the namespace {name}, which Tenantry neither made nor adopted"),
                next_step,
            );
        }
        Ok(())
    }
}

impl Batch<'_> {
    pub async fn verify_offboarding(&self, tenant: &Tenant, look: &mut Look) -> Result<(), Trouble> {
        let (view, name) = (self.view(tenant.id()).await?, tenant.namespace());
        if let Some(taken_back) = view.taken_back.as_ref().map_err(Trouble::clone)? {
            let cause = format!("{} put the tenant's folder back", taken_back.by);
            look.fail(Code::ChangeUndone, cause, "If that was not meant, retry to remove it again.");
            return Ok(());
        }
        let is_first_look = tenant.work().claim.as_ref().is_some_and(|claim| claim.watch.is_none());
        // A parent that people made is theirs to delete, and other tenants may share it.
        let ArgoState { applications, foreign_parent, list, .. } = &view.argo;
        let staying = join(applications.keys().filter(|name| Some(*name) != foreign_parent.as_ref()));
        if !staying.is_empty() {
            if tenant.health().unverified.is_none() {
                look.notes.push(format!("kept the namespace {name}: it has apps that Tenantry did not put in Git"));
                return Ok(());
            }
            look.wait(format!("these Applications stay: {staying}"));
            if let Some(parent) = foreign_parent {
                look.wait(format!(
                    "Application {parent} has yet to prune them; if it is this tenant's alone, delete it"
                ));
                return if is_first_look { Ok(self.round.cluster().await?.refresh(parent).await?) } else { Ok(()) };
            }
            let parents = [Some(tenant.id().as_str()), list.as_deref()];
            let is_noticed =
                parents.iter().filter_map(|name| applications.get((*name)?)).all(|it| it.metadata.is_deleting());
            return if is_noticed { Ok(()) } else { self.wake_root(look).await };
        }
        // A root that is working on an earlier commit may be about to make the tenant's parent Application.
        let mut roots = self.roots().await?.iter().filter_map(|(_, root)| root.as_ref());
        let behind = roots.find(|root| is_first_look || root.awaits_refresh());
        if let Some(root) = behind.filter(|_| tenant.health().unverified.is_some()) {
            look.wait(format!("ApplicationSet {} has not looked at Git again", root.metadata.name));
            return if is_first_look { self.refresh_roots().await } else { Ok(()) };
        }

        let cluster = self.round.cluster().await?;
        match cluster.namespace(name).await? {
            None => {}
            Some(namespace) if !namespace.belongs_to(&self.round.plane.id) => {
                look.notes.push(format!("kept the namespace {name}: Tenantry neither made nor adopted it"));
                let is_an_apps = |workload: &&Object| {
                    let application = workload.meta.application(tenant.id().as_str());
                    let mut known = tenant.health().unverified.iter().flat_map(|it| it.apps.values());
                    application.is_some_and(|name| {
                        is_application_of(tenant.id().as_str(), name) || known.any(|app| app.application == name)
                    })
                };
                let left = join(Box::pin(cluster.workloads(Scope::Namespace(name))).await?.iter().filter(is_an_apps));
                if !left.is_empty() {
                    look.wait(format!("the Applications are gone, but this stays: {left}"));
                }
            }
            Some(namespace) => {
                look.wait(format!("Namespace {name} is being deleted"));
                let object = Object { kind: Kind::NAMESPACE, meta: namespace.metadata };
                if !object.meta.is_deleting() {
                    cluster.delete(&object).await?;
                    tracing::info!(tenant = %tenant.id(), %object, "deleted");
                    look.deleted.push(object.to_string());
                }
            }
        }
        Ok(())
    }
}
