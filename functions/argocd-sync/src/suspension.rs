//! Ending a suspended tenant's pods, and letting them start again.

use tenantry_cluster::Scope;
use tenantry_domain::cluster::adoption_command;
use tenantry_domain::cluster::suspension::{PodMaker, Quota};
use tenantry_domain::model::failure::Code;
use tenantry_domain::model::kubernetes::{Kind, SUSPENSION_QUOTA};
use tenantry_domain::tenant::{Look, Tenant};
use tenantry_domain::{clip, join};

use crate::round::{Round, Trouble};

impl Round<'_> {
    /// Whether Tenantry may act in the tenant's namespace.
    pub async fn enter(&self, tenant: &Tenant) -> Result<bool, Trouble> {
        let (cluster, name) = (self.cluster().await?, tenant.namespace());
        let is_ours = cluster.namespace(name).await?.is_some_and(|namespace| namespace.belongs_to(&self.plane.id));
        if is_ours {
            cluster.bind_rights(name).await?;
        }
        Ok(is_ours)
    }

    pub fn fail_at_the_door(&self, tenant: &Tenant, doing: &str, look: &mut Look) {
        let name = tenant.namespace();
        let cause = format!("Tenantry may not {doing} in the namespace {name}, which it neither made nor adopted");
        look.fail(Code::ClusterAccess, cause, format!("Run `{}`, then retry.", adoption_command(name, &self.plane.id)));
    }

    /// It makes the quota itself, so that a suspension waits for no Argo CD, and needs no parent Application of ours.
    pub async fn stop_pods(&self, tenant: &Tenant, look: &mut Look) -> Result<(), Trouble> {
        if !self.enter(tenant).await? {
            self.fail_at_the_door(tenant, "delete pods", look);
            return Ok(());
        }
        let (cluster, scope) = (self.cluster().await?, Scope::Namespace(tenant.namespace()));
        let quota: Option<Quota> = cluster.get(Kind::QUOTA, scope, SUSPENSION_QUOTA).await?;
        if quota.is_none() {
            cluster.create_quota(tenant.namespace()).await?;
        }
        if !quota.is_some_and(|quota| quota.is_enforced()) {
            look.wait(format!("ResourceQuota {SUSPENSION_QUOTA} is not enforced yet"));
            return Ok(());
        }
        let pods = cluster.objects(Kind::POD, scope).await?;
        for pod in pods.iter().filter(|pod| !pod.meta.is_deleting()) {
            cluster.delete_by_name(Kind::POD, scope, &pod.meta.name).await?;
        }
        if !pods.is_empty() {
            look.wait(format!("these are stopping: {}", clip(&join(&pods), 200)));
        }
        Ok(())
    }

    /// Until Argo CD has seen the commit, it may put the quota back, so each look does this again.
    pub async fn start_pods(&self, tenant: &Tenant, look: &mut Look) -> Result<(), Trouble> {
        if !self.enter(tenant).await? {
            return Ok(());
        }
        let (cluster, scope) = (self.cluster().await?, Scope::Namespace(tenant.namespace()));
        if cluster.get::<Quota>(Kind::QUOTA, scope, SUSPENSION_QUOTA).await?.is_some() {
            cluster.delete_by_name(Kind::QUOTA, scope, SUSPENSION_QUOTA).await?;
            look.wait(format!("ResourceQuota {SUSPENSION_QUOTA} is being deleted"));
            return Ok(());
        }
        let pods = cluster.objects(Kind::POD, scope).await?;
        for kind in Kind::POD_MAKERS {
            for maker in cluster.list::<PodMaker>(kind, scope).await?.iter().filter(|maker| maker.lacks_pods(&pods)) {
                cluster.wake(kind, &maker.metadata, self.sync.clock.now()).await?;
            }
        }
        Ok(())
    }
}
