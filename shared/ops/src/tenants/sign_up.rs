//! Creating a tenant for a program that must never change or take over an existing one.

use tenantry_domain::model::ids::TenantId;
use tenantry_domain::tenant::{Tenant, TenantSpec};
use tenantry_domain::{Invalid, short_hash};
use tenantry_store::{Receipt, SignUpKey, Write};

use super::onboarding::new_tenant;
use super::store;
use crate::{Caller, Error, Ops, atomically};

const KEY_HEADER: &str = "Idempotency-Key";

/// A request that is sent again with its `key` gets the tenant that it made, as that is now.
pub async fn sign_up(
    ops: &Ops,
    id: &TenantId,
    spec: &TenantSpec,
    key: Option<&str>,
    caller: &Caller,
) -> Result<Tenant, Error> {
    spec.check()?;
    if key.is_some_and(|key| !(1..=255).contains(&key.len())) {
        return Err(Invalid::new(KEY_HEADER, "use 1 to 255 characters, such as a UUID").into());
    }
    let key = key.map(|key| SignUpKey::new(&caller.name, key));
    let request = short_hash(serde_json::json!([id, spec]).to_string(), 32);
    atomically(|| async {
        // In this order, a twin of this request that has made the tenant has left its receipt too.
        let is_taken = ops.store.tenant(id).await?.is_some();
        if let Some(key) = &key
            && let Some(receipt) = ops.store.receipt(key).await?
        {
            return replay(ops, id, &request, &receipt).await;
        }
        if is_taken {
            return Err(Error::conflict(format!("id: {id} is taken; choose another")));
        }
        let ask = ops.ask(caller);
        let (tenant, plane) = new_tenant(&ops.store, id, spec.clone(), None, ask).await?;
        let receipt = key.as_ref().map(|key| Write::receipt(key, &Receipt { request: request.clone(), at: ask.now }));
        store(ops, tenant, receipt.transpose()?.into_iter().chain([plane]).collect()).await
    })
    .await
}

async fn replay(ops: &Ops, id: &TenantId, request: &str, receipt: &Receipt) -> Result<Tenant, Error> {
    if receipt.request != request {
        return Err(Invalid::new(KEY_HEADER, "it was used for another request; send a new one").into());
    }
    match ops.store.tenant(id).await? {
        Some(tenant) if tenant.life().created_at == Some(receipt.at) => Ok(tenant.into_value()),
        _ => Err(Error::conflict(format!("id: the tenant {id} that this request made is gone"))),
    }
}
