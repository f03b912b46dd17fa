//! Reading only the Applications that a change touches.
//!
//! Listing all of a tenant's at every look would take the API server's time from Argo CD. The look that ends a change
//! does list all, because its report names the untouched apps that are not well.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use tenantry_cluster::{Cluster, Error};
use tenantry_domain::cluster::verify::ArgoState;
use tenantry_domain::model::ids::{AppDir, TenantId};
use tenantry_domain::model::request::Route;
use tenantry_domain::model::unverified::Unverified;
use tenantry_domain::tenant::Tenant;

/// Keeps the selector short. A change of more apps leaves little out anyway.
const MOST_APPS: usize = 10;

/// The tenant's change, if it stays within its apps' own Applications, and no look until `latest` can end it.
fn change_of(tenant: &Tenant, latest: Timestamp) -> Option<&Unverified> {
    let claim = tenant.work().claim.as_ref()?;
    let (applied, unverified) = tenant.git().applied.as_ref().zip(tenant.health().unverified.as_ref())?;
    let needs_parent = claim.route == Route::Offboarding || unverified.whole || unverified.changes_list(applied);
    let may_end = claim.watch.as_ref().is_some_and(|watch| watch.may_end_at(latest));
    (!needs_parent && !may_end && tenant.foreign_set().is_none()).then_some(unverified)
}

/// For those of `tenants` that need no more. One with an Application that lacks its label is left out.
pub async fn read(
    cluster: &Cluster,
    tenants: &[&Tenant],
    latest: Timestamp,
) -> Result<BTreeMap<TenantId, ArgoState>, Error> {
    let (tenants, changes): (Vec<&Tenant>, Vec<&Unverified>) =
        tenants.iter().filter_map(|&tenant| Some((tenant, change_of(tenant, latest)?))).unzip();
    let apps: BTreeSet<&AppDir> = changes.iter().flat_map(|change| change.unseen()).map(|(dir, _)| dir).collect();
    if apps.is_empty() || apps.len() > MOST_APPS {
        return Ok(BTreeMap::new());
    }
    let mut states = cluster.argo_states_of_apps(&tenants, &apps).await?;
    for (tenant, change) in tenants.iter().zip(changes) {
        let listed = &states[tenant.id()].applications;
        if !change.unseen().all(|(_, app)| listed.contains_key(&app.application)) {
            states.remove(tenant.id());
        }
    }
    Ok(states)
}
