//! Making a new tenant's records.

use tenantry_domain::Invalid;
use tenantry_domain::join;
use tenantry_domain::model::ids::{GroupId, TenantId, TierName};
use tenantry_domain::model::request::Ask;
use tenantry_domain::tenant::{Tenant, TenantSpec};
use tenantry_store::{Store, StoredTenant, Write};

use crate::Error;

/// The tenant, and a condition that its plane is still there. It takes the place of `earlier`, if the id was used before.
pub(super) async fn new_tenant(
    store: &Store,
    id: &TenantId,
    spec: TenantSpec,
    earlier: Option<StoredTenant>,
    ask: Ask<'_>,
) -> Result<(StoredTenant, Write), Error> {
    let name = &spec.app_plane;
    let plane = store.plane(name).await?.filter(|plane| !plane.is_retired());
    let plane = plane.ok_or_else(|| Invalid::new("app_plane", format!("there is no plane {name}; create it first")))?;
    store.room_on(name, 1).await?.map_err(|full| Error::conflict(format!("app_plane: {full}; use another plane")))?;
    if let Some(tier) = &spec.tier {
        require_tier(store, plane.group(), None, tier).await?;
    }
    let new = Tenant::onboard(id.clone(), spec, earlier.as_deref(), ask);
    Ok((StoredTenant::replacing(earlier, new), plane.check()))
}

/// `version` is the tenant's, if it has one in this group. While that has no tiers, those of the latest version count.
pub(super) async fn require_tier(
    store: &Store,
    group: &GroupId,
    version: Option<u64>,
    tier: &TierName,
) -> Result<(), Error> {
    let ledger = store.ledger(group).await?;
    let (own, latest) = (version.unwrap_or(ledger.version_for_new_tenant()), ledger.saved().latest_version);
    let versions = store.versions_of(group, [own, latest].into()).await?;
    let tiered =
        [own, latest].into_iter().find_map(|it| versions.get_key_value(&it).filter(|(_, it)| !it.tiers.is_empty()));
    let problem = match tiered {
        Some((_, content)) if content.tiers.contains_key(tier) => return Ok(()),
        Some((version, _)) if versions.get(&latest).is_some_and(|latest| latest.tiers.contains_key(tier)) => {
            format!("{tier} is not in version {version} of {group}, which the tenant gets; propagate first")
        }
        Some((_, content)) => format!("{group} has no tier {tier}, only {}", join(content.tiers.keys())),
        None => format!("{group} has no tiers; save it with some first"),
    };
    Err(Invalid::new("tier", problem).into())
}
