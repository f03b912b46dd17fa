//! Starting the changes that have waited for their tenants' windows.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use tenantry_domain::model::ids::{PlaneId, RolloutId, TenantId};
use tenantry_domain::model::request::Ask;
use tenantry_domain::rollout::{Deferred, RolloutRow, Timing};
use tenantry_domain::tenant::Tenant;
use tenantry_domain::turn::Turn;
use tenantry_store::{Error, Store, Write};

/// The tenants that have a deferred change, by what they share.
#[derive(Default)]
pub struct Waiting(BTreeMap<(PlaneId, RolloutId), BTreeSet<TenantId>>);

impl Waiting {
    pub fn add(&mut self, tenant: &Tenant) {
        if let Some(deferral) = tenant.desired().deferral.as_ref().filter(|_| !tenant.is_leaving()) {
            self.0.entry((tenant.plane().clone(), deferral.rollout.clone())).or_default().insert(tenant.id().clone());
        }
    }

    pub fn batches(self) -> impl Iterator<Item = Batch> {
        self.0.into_iter().map(|((plane, rollout), tenants)| Batch { plane, rollout, tenants: Vec::from_iter(tenants) })
    }
}

pub struct Batch {
    plane: PlaneId,
    rollout: RolloutId,
    tenants: Vec<TenantId>,
}

impl Batch {
    /// No run gets the plane's turn meanwhile, so the tenants whose window has opened share a push.
    pub async fn go_on(&self, store: &Store, timing: Timing, now: Timestamp) -> Result<(), Error> {
        let Ok(plane) = store.usable_plane(&self.plane).await? else { return Ok(()) };
        let tenants = store.tenants(&self.tenants).await?;
        let (ledger, rollout) = (store.ledger(plane.group()).await?, store.rollout(&self.rollout).await?);
        let deferred = Deferred { group: plane.group(), ledger: &ledger, rollout: rollout.as_deref() };
        let ask = Ask { by: rollout.as_ref().map_or("a window", |rollout| &rollout.terms().started_by), now };
        // A rollout that has not ended counts the tenant after all.
        let is_open = rollout.as_ref().is_some_and(|rollout| rollout.is_open());
        let rows = if is_open { store.rollout_rows(&self.rollout).await? } else { Vec::new() };

        let go_on = |tenant: &mut Tenant| {
            if tenant.desired().deferral.as_ref().is_none_or(|deferral| deferral.rollout != self.rollout) {
                return Ok(Vec::new());
            }
            let outcome = deferred.go_on(tenant, timing, ask).unwrap_or_default();
            let row = rows.iter().find(|row| &row.tenant == tenant.id()).zip(outcome);
            row.map(|(row, outcome)| Write::rollout_row(&self.rollout, &RolloutRow { outcome, ..row.clone() }))
                .into_iter()
                .collect()
        };
        let is_due = |tenant: &Tenant| timing == Timing::AtOnce || tenant.closed_until(now).is_none();
        if !tenants.iter().any(|tenant| is_due(tenant)) {
            return store.update_tenants(tenants, go_on).await.map(drop);
        }
        store.update_turn(&self.plane, |turn| turn.begin_marking(now)).await?;
        let updated = store.update_tenants(tenants, go_on).await;
        store.update_turn(&self.plane, Turn::end_marking).await?;
        updated.map(drop)
    }
}
