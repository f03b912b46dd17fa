//! One look at the cluster for every tenant of a run that waits for it. The state machine does the waiting.

mod batch;
mod glance;
mod leftovers;
mod offboarding;
mod prepare;
mod probe;
mod revisions;
mod round;
mod secrets;
mod suspension;
mod verify;

use round::Round;
use tenantry_cluster::Clusters;
use tenantry_domain::claim::Claim;
use tenantry_domain::model::ids::TenantId;
use tenantry_domain::plane::Plane;
use tenantry_domain::run::{Next, Run, StepInput};
use tenantry_domain::tenant::StepResult;
use tenantry_gitops::Git;
use tenantry_runtime::{Clock, StepError};
use tenantry_secrets::Secrets;
use tenantry_store::{Store, StoredTenant};

pub struct ArgoCdSync {
    pub store: Store,
    pub git: Git,
    pub secrets: Secrets,
    pub clusters: Clusters,
    pub clock: Clock,
}

impl ArgoCdSync {
    pub async fn handle(&self, input: StepInput) -> Result<Next, StepError> {
        let next = match input {
            StepInput::Run(run) => self.round(run).await,
            StepInput::Probe { probe } => Box::pin(self.probe(&probe)).await,
        };
        next.map_err(StepError::of_table)
    }

    async fn round(&self, run: Run) -> Result<Next, tenantry_store::Error> {
        let held = self.store.claimed(&run.plane, |claim| claim.is_held_by(&run.id)).await?;
        let is_due = |claim: &Claim| claim.waits_for_cluster() && claim.rests_until(self.clock.now()).is_none();
        let (mut tenants, others): (Vec<_>, Vec<_>) =
            held.into_iter().partition(|it| it.work().claim.as_ref().is_some_and(is_due));
        if !tenants.is_empty() {
            let plane = self.store.existing_plane(&run.plane).await?;
            tenants = match self.clusters.why_detached(&plane) {
                None => Box::pin(self.look(&run, &plane, tenants)).await?,
                Some(_) => {
                    self.store
                        .report_step(tenants, self.clock.now(), |_| StepResult::NoCluster { run: &run.id })
                        .await?
                }
            };
        }
        let now = self.clock.now();
        let claims = || tenants.iter().chain(&others).flat_map(|tenant| &tenant.work().claim);
        let next = Next::for_claims(&run, claims(), now);
        Ok(if next.is_poll() { next.after_look(&run, claims(), now) } else { next })
    }

    async fn look(
        &self,
        run: &Run,
        plane: &Plane,
        tenants: Vec<StoredTenant>,
    ) -> Result<Vec<StoredTenant>, tenantry_store::Error> {
        let observations = Round::start(self, plane, &tenants).await?.look(&tenants).await;
        let looked = |id: &TenantId| StepResult::Looked { run: &run.id, observation: observations.get(id) };
        self.store.report_step(tenants, self.clock.now(), looked).await
    }
}
