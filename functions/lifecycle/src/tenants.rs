use std::time::Duration;

use jiff::Timestamp;
use tenantry_domain::model::failure::Failure;
use tenantry_domain::run::{Next, Run, Step};
use tenantry_domain::tenant::Tenant;
use tenantry_domain::turn::Admission;
use tenantry_store::{Error, Store, on_conflict_again};

use crate::{Setback, planes};

/// Most turns are over within this many looks. A Wait state takes whole seconds, so it gets only the long ones.
const LOOKS: u32 = 40;
const BETWEEN_LOOKS: Duration = Duration::from_millis(50);

/// Takes the plane's turn and every tenant that waits for the run's route. The turn is kept for `git-update`.
pub async fn claim(store: &Store, run: &Run) -> Result<Next, Error> {
    for _ in 0..LOOKS {
        match store.update_turn(&run.plane, |turn| turn.enter(&run.id, run.route, Timestamp::now())).await? {
            Admission::Wait => tokio::time::sleep(BETWEEN_LOOKS).await,
            Admission::Covered => return Ok(Next::now(Step::Stop)),
            Admission::Granted => {
                let next = on_conflict_again(|| claim_waiting(store, run), Error::is_conflict).await?;
                if next.step != Step::UpdateGit {
                    store.update_turn(&run.plane, |turn| turn.leave(&run.id)).await?;
                }
                return Ok(next);
            }
        }
    }
    Ok(Next::later(Step::Claim, run, Timestamp::now()))
}

/// The run goes on with the tenants that an earlier try of this step claimed, too.
async fn claim_waiting(store: &Store, run: &Run) -> Result<Next, Error> {
    let mut tenants = store.claimable(&run.plane, &run.id).await?;
    tenants.retain(|tenant| tenant.waiting_route() == Some(run.route) || tenant.is_claimed_by(&run.id));
    if tenants.is_empty() {
        return Ok(Next::now(Step::Stop));
    }

    match planes::registered(store, &run.plane).await? {
        Ok(plane) => {
            // Read after the tenants, so that "the latest version" is no older than any request for it.
            let mut group = store.ledger(plane.group()).await?;
            if group.rolling().unreleased.is_some() && tenants.iter().any(|tenant| tenant.state.target.is_none()) {
                group.note_late_join();
                store.commit(vec![group.write()?]).await?;
            }
            let now = Timestamp::now();
            tenants.iter_mut().for_each(|tenant| tenant.claim(&run.id, run.route, (&plane, &group), now));
        }
        Err(failure) => {
            for tenant in tenants.iter_mut().filter(|tenant| tenant.waiting_route().is_some()) {
                tenant.reconcile();
                tenant.refuse(failure.clone());
            }
        }
    }

    let changes = tenants.iter().filter(|tenant| tenant.is_changed()).map(|tenant| tenant.writes());
    if !store.commit_each(changes.collect::<Result<_, _>>()?).await?.is_empty() {
        return Err(Error::Conflict);
    }
    Ok(Next::for_claims(run, tenants.iter().flat_map(|tenant| &tenant.state.claim), Timestamp::now()))
}

/// Ends each claim that has a result. Builds that go on, and waits, keep theirs.
pub async fn finish(store: &Store, run: &Run, setback: Option<Setback>) -> Result<Next, Error> {
    if setback.is_some() {
        // A step that failed has not given the turn back.
        store.update_turn(&run.plane, |turn| turn.leave(&run.id)).await?;
    }
    let is_open = |tenant: &Tenant| tenant.state.claim.as_ref().is_some_and(|claim| !claim.has_result());
    let finish = |tenant: &mut Tenant| {
        if tenant.is_claimed_by(&run.id) {
            if let Some(Setback { failure, patience }) = setback.as_ref().filter(|_| is_open(tenant)) {
                tenant.state.meet(failure, *patience);
            }
            if !is_open(tenant) {
                tenant.finish(&Failure::abandoned());
            }
        }
        Ok(Vec::new())
    };
    let held = store.claimed(&run.plane, |claim| claim.is_held_by(&run.id)).await?;
    let tenants = store.update_tenants(held, finish).await?;
    for Tenant { id, state, .. } in tenants.iter().filter(|tenant| tenant.state.claim.is_none()) {
        let rollout = state.target.as_ref().and_then(|target| Some(target.rollout.as_ref()?.as_str()));
        match &state.failed {
            Some(failed) => {
                tracing::warn!(tenant = %id, rollout, execution = %run.id, cause = failed.error.cause, "{} failed", run.route)
            }
            None if state.owed.is_some() && (state.unverified.is_some() || state.pending.is_some()) => {
                tracing::info!(tenant = %id, rollout, execution = %run.id, "{} handed on to a newer request", run.route)
            }
            None => tracing::info!(tenant = %id, rollout, execution = %run.id, "{} finished", run.route),
        }
    }
    let has_ended_any = tenants.iter().any(|tenant| tenant.state.claim.is_none());
    let now = Timestamp::now();
    let next = Next::for_claims(run, tenants.iter().flat_map(|tenant| &tenant.state.claim), now);
    // With no pause, tenants that finish one after another would use up the execution's history.
    Ok(if next.is_poll() && has_ended_any { next.after_pause(run, now) } else { next })
}
