//! One look at the cluster for every tenant of a run that waits for it. The state machine does the waiting.

mod batch;
mod leftovers;
mod offboarding;
mod outcome;
mod prepare;
mod probe;
mod revisions;
mod round;
mod verify;

use std::collections::BTreeMap;

use jiff::Timestamp;
use round::Round;
use tenantry_cluster::Clusters;
use tenantry_domain::claim::{Claim, Phase};
use tenantry_domain::model::ids::TenantId;
use tenantry_domain::plane::Plane;
use tenantry_domain::run::{Errand, Next, Run};
use tenantry_domain::tenant::TenantState;
use tenantry_gitops::Git;
use tenantry_runtime::StepError;
use tenantry_secrets::Secrets;
use tenantry_store::{Store, StoredTenant};

pub struct ArgoCdSync {
    pub store: Store,
    pub git: Git,
    pub secrets: Secrets,
    pub clusters: Clusters,
}

impl ArgoCdSync {
    pub async fn handle(&self, errand: Errand) -> Result<Next, StepError> {
        let next = match errand {
            Errand::Run(run) => self.round(run).await,
            Errand::Probe { probe } => Box::pin(self.probe(&probe)).await,
        };
        next.map_err(StepError::of_table)
    }

    async fn round(&self, run: Run) -> Result<Next, tenantry_store::Error> {
        let held = self.store.claimed(&run.plane, |claim| claim.is_held_by(&run.id)).await?;
        let is_due = |claim: &Claim| claim.waits_for_cluster() && claim.rests_until(Timestamp::now()).is_none();
        let (mut tenants, others): (Vec<_>, Vec<_>) =
            held.into_iter().partition(|it| it.state.claim.as_ref().is_some_and(is_due));
        if !tenants.is_empty() {
            let plane = self.store.existing_plane(&run.plane).await?;
            tenants = match self.clusters.why_detached(&plane) {
                None => Box::pin(self.look(&run, &plane, tenants)).await?,
                Some(_) => self.store.update_states(tenants, |_, state| skip(state, &run)).await?,
            };
        }
        let now = Timestamp::now();
        let next = Next::for_claims(&run, tenants.iter().chain(&others).flat_map(|tenant| &tenant.state.claim), now);
        Ok(if next.is_poll() { next.after_pause(&run, now) } else { next })
    }

    async fn look(
        &self,
        run: &Run,
        plane: &Plane,
        tenants: Vec<StoredTenant>,
    ) -> Result<Vec<StoredTenant>, tenantry_store::Error> {
        let outcomes: BTreeMap<TenantId, _> = Round::start(self, plane, &tenants).await?.look(&tenants).await;
        let record = |id: &TenantId, state: &mut TenantState| {
            if let Some(claim) = state.claim.as_mut().filter(|claim| claim.is_held_by(&run.id)) {
                claim.keep_alive(Timestamp::now());
                outcomes.get(id).into_iter().for_each(|outcome| outcome.record(state));
            }
        };
        self.store.update_states(tenants, record).await
    }
}

/// For a plane whose cluster this installation does not reach, or that has lost its cluster since the claim.
fn skip(state: &mut TenantState, run: &Run) {
    match state.claim.as_ref().filter(|claim| claim.is_held_by(&run.id)).map(|claim| &claim.phase) {
        Some(Phase::Prepare) => {
            state.claim.iter_mut().for_each(|claim| claim.volumes = None);
            state.enter(Phase::Git);
        }
        Some(Phase::Verify) => state.go_on_unverified(),
        _ => {}
    }
}
