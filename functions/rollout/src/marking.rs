//! Sorting a rollout's tenants into waves, and making those that are due READY.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use tenantry_domain::group::Ledger;
use tenantry_domain::model::ids::TenantId;
use tenantry_domain::rollout::{Entrant, Kind, Outcome, Rollout, RolloutRow};
use tenantry_domain::tenant::Tenant;
use tenantry_domain::turn::Turn;
use tenantry_ops::rollouts::behind;
use tenantry_runtime::Clock;
use tenantry_store::{Error, Store, Stored, StoredTenant, Write};

/// One invocation starts on no further plane after this, which keeps it within its timeout.
const MARKING_TIME: Duration = Duration::from_secs(60);

type Rows<'a> = BTreeMap<&'a TenantId, &'a RolloutRow>;

pub fn by_tenant(rows: &[RolloutRow]) -> Rows<'_> {
    rows.iter().map(|row| (&row.tenant, row)).collect()
}

/// No tenant is marked before this has been written whole, so it can be repeated from the start.
pub async fn assign(store: &Store, rollout: &mut Stored<Rollout>, mut ledger: Stored<Ledger>) -> Result<(), Error> {
    let mut tenants = Vec::new();
    for plane in &ledger.planes().all {
        tenants.extend(store.members(plane).await?.iter().map(|tenant| Entrant::from(&**tenant)));
    }
    let rows = rollout.assign(&tenants, &mut ledger);
    write_rows(store, rollout, rows).await?;
    store.commit(vec![rollout.write()?, ledger.write()?]).await
}

async fn write_rows(store: &Store, rollout: &Rollout, rows: Vec<RolloutRow>) -> Result<(), Error> {
    let writes = rows.iter().map(|row| Ok(vec![Write::rollout_row(&rollout.terms().id, row)?]));
    store.commit_each(writes.collect::<Result<_, Error>>()?).await.map(drop)
}

pub async fn due(
    store: &Store,
    rollout: &Rollout,
    ledger: &Ledger,
    mut ids: Vec<TenantId>,
    rows: &Rows<'_>,
) -> Result<Vec<StoredTenant>, Error> {
    ids.retain(|id| rollout.takes_latecomers() || rows.get(id).is_some_and(|row| rollout.is_row_due(row)));
    let mut tenants = store.tenants(&ids).await?;
    tenants.retain(|tenant| rollout.is_due(tenant, rows.get(tenant.id()).copied(), &ledger.released().lineage));
    Ok(tenants)
}

/// Returns whether it got through every plane.
pub async fn mark(store: &Store, clock: &Clock, rollout: &Rollout, ledger: &Ledger) -> Result<bool, Error> {
    let rows = store.rollout_rows(&rollout.terms().id).await?;
    let (rows, mut members, mut first_marking) = (by_tenant(&rows), BTreeSet::new(), None);
    for plane in &ledger.planes().all {
        let ids = store.member_ids(plane).await?;
        members.extend(ids.iter().cloned());
        let due = due(store, rollout, ledger, ids, &rows).await?;
        if due.is_empty() {
            continue;
        }
        if first_marking.get_or_insert_with(Instant::now).elapsed() > MARKING_TIME {
            return Ok(false);
        }
        let behind = match rollout.terms().kind {
            Kind::Propagation => behind(store, &rollout.version(), plane, due.iter().map(|it| &**it).collect()).await?,
            Kind::Upgrade(_) | Kind::Rollback(_) | Kind::Rotation(_) => BTreeMap::new(),
        };
        // The row is written in the tenant's own transaction, so a tenant is never marked without being counted.
        let mark_one = |tenant: &mut Tenant| {
            let row = rollout.mark(tenant, rows.get(tenant.id()).copied(), &ledger.released().lineage, clock.now());
            Ok(vec![Write::rollout_row(
                &rollout.terms().id,
                &RolloutRow { is_behind: behind.contains_key(tenant.id()), ..row },
            )?])
        };
        store.update_turn(plane, |turn| turn.begin_marking(clock.now())).await?;
        let marked = async {
            // Someone may have paused, cancelled or rolled back meanwhile. From here on, they wait for this marking.
            let stored = store.rollout(&rollout.terms().id).await?;
            match stored
                .is_some_and(|it| it.is_running() && it.execution().generation == rollout.execution().generation)
            {
                true => store.update_tenants(due, mark_one).await.map(Some),
                false => Ok(None),
            }
        };
        let marked = marked.await;
        store.update_turn(plane, Turn::end_marking).await?;
        let Some(marked) = marked? else { return Ok(false) };
        tracing::info!(rollout = %rollout.terms().id, %plane, wave = rollout.progress().wave + 1, tenants = marked.len(), "marked");
    }
    // These were deleted, or their plane has moved to another group.
    let gone = rows.values().filter(|row| rollout.is_row_due(row) && !members.contains(&row.tenant));
    let gone = gone.map(|&row| RolloutRow { outcome: Outcome::Skipped, ..row.clone() }).collect();
    write_rows(store, rollout, gone).await.map(|()| true)
}
