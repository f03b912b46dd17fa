//! Finishing the record of a rollout that ended while tenants were under way, or before it had reached them all.

use tenantry_domain::rollout::{Counts, Rollout, Rows};
use tenantry_runtime::Clock;
use tenantry_store::{Error, Store, Stored, Write};

/// Writes down what can be told by now, and returns whether the rows are final.
pub async fn close(store: &Store, clock: &Clock, rollout: &mut Stored<Rollout>) -> Result<bool, Error> {
    // Its last execution may still be marking a plane.
    for plane in &rollout.terms().planes {
        if store.update_turn(plane, |turn| turn.is_marking(clock.now())).await? {
            return Ok(false);
        }
    }
    let mut rows = store.rollout_rows(&rollout.terms().id).await?;
    let missing = store.unreached_rows(rollout, &rows).await?;
    let writes = missing.iter().map(|row| Ok(vec![Write::first_row(&rollout.terms().id, row)?]));
    let lost = store.commit_each(writes.collect::<Result<_, Error>>()?).await?;
    store.write_settled_rows(rollout, &mut rows).await?;

    if lost.is_empty() {
        rollout.count_rows(Counts::of(&rows));
    }
    Ok(!rollout.is_closing())
}

/// Once a newer rollout has marked a tenant, its state no longer tells how the one before ended for it.
pub async fn settle_previous(store: &Store, rollout: &Rollout) -> Result<(), Error> {
    let (Some(id), 0) = (&rollout.terms().previous, rollout.progress().wave) else { return Ok(()) };
    if let Some(previous) = store.rollout(id).await?.filter(|previous| {
        (previous.has_execution() || previous.awaits_reviews()) && previous.progress().rows != Rows::Final
    }) {
        store.write_settled_rows(&previous, &mut store.rollout_rows(id).await?).await?;
    }
    Ok(())
}
