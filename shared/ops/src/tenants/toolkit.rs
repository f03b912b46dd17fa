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
    UnderWay,
    NothingToRemove,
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

    fn receipt(&self, at: Timestamp) -> Result<Write, Error> {
        Ok(Write::receipt(&self.key(), &Receipt { request: self.tenant_registration_id.to_string(), at })?)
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
            Some(_) => return Err(Error::conflict(format!("tenantId: {id} is another tenant already"))),
            None if store.receipt(&request.key()).await?.is_some() => return Ok(()),
            None => {}
        }
        let (mut tenant, plane) = new_tenant(store, id, request.spec(store, plane).await?, None, ask).await?;
        tenant.request(Change::Register(request.tenant_registration_id.clone()), ask)?;
        Ok(store.commit(tenant.writes()?.into_iter().chain([plane, request.receipt(now)?]).collect()).await?)
    })
    .await
}

pub async fn offboard(store: &Store, request: &Registration, now: Timestamp) -> Result<Offboarding, Error> {
    let id = &request.tenant()?;
    atomically(|| async {
        let has_receipt = store.receipt(&request.key()).await?.is_some();
        let mut tenant = match store.tenant(id).await? {
            Some(tenant) if tenant.life().is_deleted() => return Ok(Offboarding::NothingToRemove),
            Some(tenant) if request.is_of(&tenant) => tenant,
            Some(_) => return Err(Error::conflict(format!("tenantId: {id} is not this registration's tenant"))),
            None if has_receipt => return Ok(Offboarding::NothingToRemove),
            // The receipt stops an onboarding request that is still on its way.
            None => {
                store.commit(vec![request.receipt(now)?]).await?;
                return Ok(Offboarding::NothingToRemove);
            }
        };
        if tenant.is_leaving() && tenant.work().failed.is_none() {
            return Ok(Offboarding::UnderWay);
        }
        tenant.request(Change::Offboard { purge: false }, Ask { by: CALLER, now })?;
        let plane = store.existing_plane(tenant.plane()).await?;
        if let Some(freeze) = store.ledger(plane.group()).await?.freeze().filter(|_| !tenant.passes_freeze()) {
            return Err(freeze.refusal(plane.group()).into());
        }
        store.commit(tenant.writes()?).await?;
        Ok(Offboarding::UnderWay)
    })
    .await
}
