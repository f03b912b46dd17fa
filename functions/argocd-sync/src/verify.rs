//! Verifying an onboarding or an app update.

use tenantry_cluster::Scope;
use tenantry_domain::cluster::verify::Judgement;
use tenantry_domain::cluster::{Finding, bootstrap_advice};
use tenantry_domain::join;
use tenantry_domain::model::failure::{Code, Failure};
use tenantry_domain::model::ids::AppDir;
use tenantry_domain::tenant::{Look, Tenant};

use crate::batch::Batch;
use crate::revisions::TakenBack;
use crate::round::Trouble;

impl Batch<'_> {
    pub async fn verify(&self, tenant: &Tenant, look: &mut Look) -> Result<(), Trouble> {
        if tenant.desired().due_rotations().next().is_some() && tenant.desired().suspension.is_none() {
            return self.round.rotate(tenant, look).await;
        }
        let (Some(applied), Some(unverified)) = (&tenant.git().applied, &tenant.health().unverified) else {
            return Ok(());
        };
        if applied.is_suspended {
            return self.round.stop_pods(tenant, look).await;
        }
        if unverified.resumes {
            self.round.start_pods(tenant, look).await?;
        }
        let view = self.view(tenant.id()).await?;
        if let Some(TakenBack { undone, by }) = view.taken_back.as_ref().map_err(Trouble::clone)? {
            if undone.moved_on.is_empty() {
                let what = join(undone.reverted.iter().map(AppDir::as_str).chain(undone.base.then_some("base/")));
                let what = if what.is_empty() { "the tenant's folder" } else { &what };
                look.fail(
                    Code::ChangeUndone,
                    format!("{by} reverted the change to {what}"),
                    "If that was not meant, retry to make it again.",
                );
            } else {
                let next_step = "Put the group's tag back there and retry, or give the group that tag and propagate.";
                look.fail(
                    Code::ChangeUndone,
                    format!("{by} moved {} to another tag", join(&undone.moved_on)),
                    next_step,
                );
            }
            look.undone = undone.clone();
            return Ok(());
        }

        let judgement = Judgement::of(tenant.id(), applied, unverified, &view.argo);
        look.findings.extend(judgement.findings);
        if view.is_whole {
            look.unwell = judgement.unwell;
        }
        let cluster = self.round.cluster().await?;
        let application_of = |dir: &AppDir| &view.argo.applications[&unverified.apps[dir].application];
        let wanted = judgement.running.iter().flat_map(|dir| application_of(dir).workloads()).collect();
        let workloads = Box::pin(cluster.pod_templates(&wanted)).await?;
        for dir in judgement.running {
            let application = application_of(&dir);
            if application.awaits_refresh() && !tenant.desired().rotations.is_empty() {
                look.wait(format!("Application {} has not seen the restart yet", application.metadata.name));
                continue;
            }
            match applied.apps[&dir].images.refs().find_map(|image| application.wrong_image(image, &workloads)) {
                Some(failure) => look.findings.push(Finding::Fault(failure)),
                None => look.running.push(dir),
            }
        }
        for application in &judgement.refresh {
            cluster.refresh(application).await?;
        }
        if judgement.refresh_root {
            self.wake_root(look).await?;
        }

        if judgement.unlisted.is_empty() {
            return Ok(());
        }
        let (remains, mut gone) =
            (Box::pin(cluster.workloads(Scope::Namespace(&applied.namespace))).await?, Vec::new());
        for dir in judgement.unlisted {
            let name = &unverified.apps[&dir].application;
            let left = join(remains.iter().filter(|it| it.meta.makers().any(|maker| maker == name)));
            // The list went by a label, which someone may have taken off.
            if cluster.application(name).await?.is_some() {
                look.wait(format!("Application {name} is still there"));
            } else if !left.is_empty() {
                look.wait(format!("Application {name} is gone, but this stays: {left}"));
            } else {
                gone.push(dir);
            }
        }
        if !gone.is_empty() {
            self.round.delete_leftovers(tenant, applied, &gone, look).await?;
            look.cleared = gone;
        }
        Ok(())
    }

    /// For a tenant whose parent Application is yet to come, or to go.
    pub async fn wake_root(&self, look: &mut Look) -> Result<(), Trouble> {
        for (name, root) in self.roots().await? {
            let Some(root) = root else {
                let cause = format!("the cluster has no root ApplicationSet {name}");
                let next_step = format!("{}. Then retry.", bootstrap_advice(&self.round.plane.id));
                look.findings.push(Finding::Fault(Failure::new(Code::ClusterAccess, cause, next_step)));
                return Ok(());
            };
            if let Some(error) = root.error() {
                look.wait(format!("ApplicationSet {name}: {error}"));
            }
        }
        self.refresh_roots().await
    }
}
