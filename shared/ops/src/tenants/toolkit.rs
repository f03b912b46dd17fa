//! Onboarding and offboarding for the control plane of the AWS SaaS Builder Toolkit.
//!
//! Its events may come twice, and in any order.

use jiff::Timestamp;
use serde::Deserialize;
use tenantry_domain::Invalid;
use tenantry_domain::model::ids::{PlaneId, RegistrationId, TenantId, TierName};
use tenantry_domain::model::request::Ask;
use tenantry_domain::tenant::{Change, TenantSpec};
use tenantry_store::{Receipt, SignUpKey, Store, StoredTenant, Write};

use super::onboarding::new_tenant;
use crate::{Error, atomically};

const CALLER: &str = "SaaS Builder Toolkit";

/// The `detail` of either request. The Toolkit makes the two ids, and checks nothing else.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Registration {
    pub tenant_registration_id: RegistrationId,
    tenant_id: String,
    #[serde(default)]
    tenant_name: serde_json::Value,
    #[serde(default)]
    tier: serde_json::Value,
}

#[derive(Debug, PartialEq)]
pub enum Offboarding {
    /// Now, or when the same event came before.
    Taken,
    Done,
}

impl Registration {
    /// A name can change, and a whole UUID leaves too little of Kubernetes' 63 characters for an app's name.
    pub fn tenant(&self) -> Result<TenantId, Invalid> {
        let start: String = self.tenant_id.chars().filter(|c| *c != '-').take(16).collect();
        let id = format!("t-{}", start.to_ascii_lowercase());
        id.parse().map_err(|_| Invalid::new("tenantId", "it is not the UUID that the Toolkit makes"))
    }

    fn key(&self) -> SignUpKey {
        SignUpKey::new(CALLER, self.tenant_registration_id.as_str())
    }

    fn receipt(&self, key: &SignUpKey, at: Timestamp) -> Result<Write, Error> {
        Ok(Write::receipt(key, &Receipt { request: self.tenant_registration_id.to_string(), at })?)
    }

    fn is_of(&self, tenant: &StoredTenant) -> bool {
        tenant.life().registration.as_ref() == Some(&self.tenant_registration_id)
    }

    async fn spec(&self, store: &Store, plane: &PlaneId) -> Result<TenantSpec, Error> {
        let mut spec = TenantSpec::on(plane.clone());
        spec.display_name = self.tenant_name.as_str().and_then(|name| name.parse().ok());
        spec.labels.insert("sbt-tenant-id".to_owned(), self.tenant_id.clone());
        spec.tier = self.tier_on(store, plane).await?;
        spec.check()?;
        Ok(spec)
    }

    /// The Toolkit's examples always send a tier, which means nothing to a group without any.
    async fn tier_on(&self, store: &Store, plane: &PlaneId) -> Result<Option<TierName>, Error> {
        let group = store.group(store.existing_plane(plane).await?.group()).await?;
        if self.tier.is_null() || group.is_none_or(|group| group.content.tiers.is_empty()) {
            return Ok(None);
        }
        let tier = TierName::deserialize(&self.tier).map_err(|error| Invalid::new("tier", error.to_string()))?;
        Ok(Some(tier))
    }
}

pub async fn onboard(store: &Store, plane: &PlaneId, request: &Registration, now: Timestamp) -> Result<(), Error> {
    let (id, ask) = (&request.tenant()?, Ask { by: CALLER, now });
    atomically(|| async {
        match store.tenant(id).await? {
            Some(tenant) if request.is_of(&tenant) => return Ok(()),
            _ if store.receipt(&request.key()).await?.is_some() => return Ok(()),
            Some(_) => return Err(Error::conflict(format!("tenantId: {id} is another tenant already"))),
            None => {}
        }
        let (mut tenant, plane) = new_tenant(store, id, request.spec(store, plane).await?, None, ask).await?;
        tenant.request(Change::Register(request.tenant_registration_id.clone()), ask)?;
        let receipt = request.receipt(&request.key(), now)?;
        Ok(store.commit(tenant.writes()?.into_iter().chain([plane, receipt]).collect()).await?)
    })
    .await
}

/// Each `event` acts once, so that its repeat cannot remove a tenant whose offboarding a person has called off.
pub async fn offboard(
    store: &Store,
    request: &Registration,
    event: &str,
    now: Timestamp,
) -> Result<Offboarding, Error> {
    let (id, event) = (&request.tenant()?, &SignUpKey::new(CALLER, &format!("event {event}")));
    register_adopted(store, request, now).await?;
    atomically(|| async {
        let is_repeat = store.receipt(event).await?.is_some();
        let mut writes = vec![request.receipt(event, now)?];
        let mut tenant = match store.tenant(id).await? {
            Some(tenant) if tenant.life().is_deleted() => {
                if !is_repeat {
                    store.commit(writes).await?;
                }
                return Ok(Offboarding::Done);
            }
            _ if is_repeat => return Ok(Offboarding::Taken),
            Some(tenant) if request.is_of(&tenant) => tenant,
            Some(_) => return Err(Error::conflict(format!("tenantId: {id} is not this registration's tenant"))),
            // Its folder may well be in Git, if it was forgotten or is newer than a restored backup.
            None => {
                bar_onboarding(store, request, now).await?;
                let next_step = "if its folder is in Git, adopt it and offboard it";
                return Err(Error::conflict(format!("there is no tenant {id}, so nothing was removed; {next_step}")));
            }
        };
        if !tenant.is_leaving() || tenant.work().failed.is_some() {
            tenant.request(Change::Offboard { purge: false }, Ask { by: CALLER, now })?;
            let plane = store.existing_plane(tenant.plane()).await?;
            if let Some(freeze) = store.ledger(plane.group()).await?.freeze() {
                return Err(freeze.refusal(plane.group()).into());
            }
            writes.extend(tenant.writes()?);
        }
        store.commit(writes).await?;
        Ok(Offboarding::Taken)
    })
    .await
}

/// Stops an onboarding request that is still on its way.
async fn bar_onboarding(store: &Store, request: &Registration, now: Timestamp) -> Result<(), Error> {
    if store.receipt(&request.key()).await?.is_none() {
        store.commit(vec![request.receipt(&request.key(), now)?]).await?;
    }
    Ok(())
}

/// A folder does not name its registration, so a tenant that was adopted again is known by its id alone.
async fn register_adopted(store: &Store, request: &Registration, now: Timestamp) -> Result<(), Error> {
    let is_unregistered = |it: &StoredTenant| it.life().adoption.is_some() && it.life().registration.is_none();
    atomically(|| async {
        let Some(mut tenant) = store.tenant(&request.tenant()?).await?.filter(is_unregistered) else { return Ok(()) };
        tenant.request(Change::Register(request.tenant_registration_id.clone()), Ask { by: CALLER, now })?;
        Ok(store.commit(tenant.writes()?).await?)
    })
    .await
}
