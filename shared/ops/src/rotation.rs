//! Having tenants' Secrets follow their entries. A tenant's own goes out at once, and a shared one in the group's waves.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use tenantry_domain::group::{Group, Ledger};
use tenantry_domain::model::entry::{Entries, VersionId};
use tenantry_domain::model::ids::{AppDir, GroupId, PlaneId};
use tenantry_domain::model::request::Ask;
use tenantry_domain::rollout::Rollout;
use tenantry_domain::tenant::{Change, Tenant};
use tenantry_store::{Error, Store, Stored, Write, new_rollout_id};

const OPERATOR: &str = "a rotation";

/// Only those have Secrets.
pub async fn planes_with_clusters(store: &Store, group: &GroupId) -> Result<BTreeSet<PlaneId>, Error> {
    let mut planes = BTreeSet::new();
    for id in &store.ledger(group).await?.planes().all {
        planes.extend(store.usable_plane(id).await?.is_ok_and(|plane| plane.has_cluster()).then(|| id.clone()));
    }
    Ok(planes)
}

/// For the tenants of the group's `planes`. Nothing goes out during a freeze.
pub async fn follow(
    store: &Store,
    id: &GroupId,
    planes: BTreeSet<PlaneId>,
    entries: &Entries,
    now: Timestamp,
) -> Result<(), Error> {
    let (group, ledger) = (store.group(id).await?, store.ledger(id).await?);
    let Some(group) = group.filter(|_| ledger.freeze().is_none() && !entries.0.is_empty()) else { return Ok(()) };
    let (shared, ask) = (entries.shared(id, &group.content.delivery.shared_secrets), Ask { by: OPERATOR, now });
    let mut lacks_shared = false;
    for plane in &planes {
        let mut tenants = store.members(plane).await?;
        tenants.retain(|tenant| !tenant.stale_secrets(entries, &shared).is_empty());
        let rotate = |tenant: &mut Tenant| {
            let (mut stale, is_open) = (tenant.stale_secrets(entries, &shared), tenant.closed_until(now).is_none());
            stale.retain(|app, it| !it.is_shared || (is_open && ledger.rolling().secrets.is_released(app, &it.id)));
            // One that has left meanwhile refuses.
            _ = tenant.request(Change::Rotate(stale), ask);
            Ok(Vec::new())
        };
        let is_new = |app: &AppDir| !ledger.rolling().secrets.is_released(app, &shared[app]);
        for tenant in store.update_tenants(tenants, rotate).await? {
            lacks_shared |= tenant.stale_secrets(entries, &shared).iter().any(|(app, it)| it.is_shared && is_new(app));
        }
    }
    if shared == ledger.rolling().secrets.rolling {
        return Ok(());
    }
    match roll_out(store, &group, ledger, (shared, lacks_shared.then_some(planes)), ask).await {
        // The next sweep does it.
        Err(Error::Conflict) => Ok(()),
        result => result,
    }
}

/// With no `planes`, no tenant lacks the `versions`.
async fn roll_out(
    store: &Store,
    group: &Group,
    mut ledger: Stored<Ledger>,
    (versions, planes): (BTreeMap<AppDir, VersionId>, Option<BTreeSet<PlaneId>>),
    ask: Ask<'_>,
) -> Result<(), Error> {
    let mut writes = Vec::new();
    if let Some(mut earlier) = store.newest_rotation(&ledger).await? {
        earlier.supersede(ask.now);
        writes.push(earlier.write()?);
    }
    match planes {
        Some(planes) => {
            let rollout = Rollout::start_rotation(new_rollout_id(), group, (versions, planes), &mut ledger, ask);
            writes.push(Write::new_rollout(&rollout)?);
        }
        None => ledger.add_shared_secrets(versions, None),
    }
    writes.push(ledger.write()?);
    store.commit(writes).await
}
