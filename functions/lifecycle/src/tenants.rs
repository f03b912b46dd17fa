use std::time::Duration;

use tenantry_domain::claim::outage::Setback;
use tenantry_domain::run::{Next, Run, Step};
use tenantry_domain::tenant::{Fact, Tenant};
use tenantry_domain::turn::Admission;
use tenantry_store::{Error, on_conflict_again};

use crate::{Lifecycle, planes};

/// Most turns are over within this many looks. A Wait state takes whole seconds, so it gets only the long ones.
const LOOKS: u32 = 40;
const BETWEEN_LOOKS: Duration = Duration::from_millis(50);

impl Lifecycle {
    /// Takes the plane's turn and every tenant that waits for the run's route. The turn is kept for `git-update`.
    pub(crate) async fn claim_tenants(&self, run: &Run) -> Result<Next, Error> {
        let store = &self.store;
        for _ in 0..LOOKS {
            match store.update_turn(&run.plane, |turn| turn.enter(&run.id, run.route, self.clock.now())).await? {
                Admission::Wait => tokio::time::sleep(BETWEEN_LOOKS).await,
                Admission::Covered => return Ok(Next::now(Step::Stop)),
                Admission::Granted => {
                    let next = on_conflict_again(|| self.claim_waiting(run), Error::is_conflict).await?;
                    if next.step != Step::UpdateGit {
                        store.update_turn(&run.plane, |turn| turn.leave(&run.id)).await?;
                    }
                    return Ok(next);
                }
            }
        }
        Ok(Next::later(Step::Claim, run, self.clock.now()))
    }

    /// The run goes on with the tenants that an earlier try of this step claimed, too.
    async fn claim_waiting(&self, run: &Run) -> Result<Next, Error> {
        let store = &self.store;
        let mut tenants = store.claimable(&run.plane, &run.id).await?;
        tenants.retain(|tenant| tenant.waiting_route() == Some(run.route) || tenant.work().claim_of(&run.id).is_some());
        if tenants.is_empty() {
            return Ok(Next::now(Step::Stop));
        }

        let now = self.clock.now();
        match planes::registered(store, &run.plane).await? {
            Ok(plane) => {
                // Read after the tenants, so that "the latest version" is no older than any request for it.
                let mut ledger = store.ledger(plane.group()).await?;
                if ledger.rolling().unreleased.is_some() && tenants.iter().any(|it| it.desired().target.is_none()) {
                    ledger.note_late_join();
                    store.commit(vec![ledger.write()?]).await?;
                }
                for tenant in &mut tenants {
                    tenant
                        .apply(Fact::TurnTaken { run: &run.id, route: run.route, plane: &plane, ledger: &ledger }, now);
                }
            }
            Err(failure) => tenants.iter_mut().for_each(|tenant| tenant.apply(Fact::PlaneUnusable(&failure), now)),
        }

        let changes = tenants.iter().filter(|tenant| tenant.is_changed()).map(|tenant| tenant.writes());
        if !store.commit_each(changes.collect::<Result<_, _>>()?).await?.is_empty() {
            return Err(Error::Conflict);
        }
        Ok(Next::for_claims(run, tenants.iter().flat_map(|tenant| &tenant.work().claim), now))
    }

    pub(crate) async fn finish_tenants(&self, run: &Run, setback: Option<&Setback>) -> Result<Next, Error> {
        if setback.is_some() {
            // A step that failed has not given the turn back.
            self.store.update_turn(&run.plane, |turn| turn.leave(&run.id)).await?;
        }
        let (held, now) = (self.store.claimed(&run.plane, |claim| claim.is_held_by(&run.id)).await?, self.clock.now());
        let tenants = self.store.report(held, now, || Fact::RunFinishing { run: &run.id, setback }).await?;
        let ended = Vec::from_iter(tenants.iter().filter(|tenant| tenant.work().claim.is_none()));
        ended.iter().for_each(|tenant| log_end(run, tenant));
        let claims = || tenants.iter().flat_map(|tenant| &tenant.work().claim);
        let next = Next::for_claims(run, claims(), now);
        // With no pause, tenants that finish one after another would use up the execution's history.
        Ok(if next.is_poll() && !ended.is_empty() { next.after_look(run, claims(), now) } else { next })
    }
}

fn log_end(run: &Run, tenant: &Tenant) {
    let (id, route) = (tenant.id(), run.route);
    let rollout = tenant.desired().target.as_ref().and_then(|target| Some(target.rollout.as_ref()?.as_str()));
    let is_unfinished = tenant.health().unverified.is_some() || tenant.git().pending.is_some();
    if let Some(error) = tenant.work().error() {
        tracing::warn!(tenant = %id, rollout, execution = %run.id, cause = error.cause, "{route} failed");
    } else if is_unfinished && tenant.work().queued.is_some() {
        tracing::info!(tenant = %id, rollout, execution = %run.id, "{route} handed on to a newer request");
    } else {
        tracing::info!(tenant = %id, rollout, execution = %run.id, "{route} finished");
    }
}
