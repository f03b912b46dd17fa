//! Who changed a tenant, and what each tenant had at some time.

use futures::{StreamExt, TryStreamExt, stream};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use tenantry_domain::model::ids::TenantId;
use tenantry_domain::tenant::{Entry, Holding};
use tenantry_store::{Page, PageRequest, Store, StoredTenant};
use utoipa::ToSchema;

use crate::Error;
use crate::rollouts::RolloutKind;

const READS_AT_ONCE: usize = 8;

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct TenantStep {
    #[serde(flatten)]
    pub entry: Entry,
    /// Null without a `rollout`, or once its record is deleted.
    pub rollout_kind: Option<RolloutKind>,
}

/// Newest first, and none of an earlier tenant with its id.
pub async fn of(store: &Store, tenant: &StoredTenant, page: &PageRequest) -> Result<Page<TenantStep>, Error> {
    let Page { mut items, mut next } = store.entries(tenant.id(), page).await?;
    items.extend(tenant.unwritten_entry().filter(|_| next.is_none()));
    if let Some(first_of_another) = items.iter().position(|entry| Some(entry.at) < tenant.life().created_at) {
        items.truncate(first_of_another);
        next = None;
    }
    let entries = stream::iter(items).map(|entry| with_rollout(store, tenant.id(), entry));
    Ok(Page { items: entries.buffered(READS_AT_ONCE).try_collect().await?, next })
}

async fn with_rollout(store: &Store, tenant: &TenantId, mut entry: Entry) -> Result<TenantStep, Error> {
    let Some(id) = &entry.rollout else { return Ok(TenantStep { entry, rollout_kind: None }) };
    let (Some(rollout), Some(row)) = (store.rollout(id).await?, store.rollout_row(id, tenant).await?) else {
        return Ok(TenantStep { entry, rollout_kind: None });
    };
    // The claim names whoever asked last, and another request may have merged with the rollout's.
    entry.by = Some(rollout.terms().started_by.clone());
    for approval in rollout.progress().approvals.iter().filter(|approval| approval.wave <= row.wave) {
        if !entry.approved_by.contains(&approval.by) {
            entry.approved_by.push(approval.by.clone());
        }
    }
    Ok(TenantStep { entry, rollout_kind: Some(RolloutKind::from(&*rollout)) })
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct PastTenant {
    pub id: TenantId,
    /// Null if its history does not go back so far.
    pub holding: Option<Holding>,
}

/// Those of a page of tenants that Git held at `at`, or may have.
pub async fn fleet_at(store: &Store, at: Timestamp, page: &PageRequest) -> Result<Page<PastTenant>, Error> {
    let Page { items, next } = store.tenant_ids(page).await?;
    let tenants = stream::iter(store.tenants(&items).await?).map(|tenant| tenant_at(store, tenant, at));
    let tenants: Vec<_> = tenants.buffered(READS_AT_ONCE).try_collect().await?;
    Ok(Page { items: tenants.into_iter().flatten().collect(), next })
}

async fn tenant_at(store: &Store, tenant: StoredTenant, at: Timestamp) -> Result<Option<PastTenant>, Error> {
    let id = tenant.id().clone();
    let entry = store.entry_at(&id, at).await?.or(tenant.unwritten_entry().filter(|entry| entry.at <= at));
    Ok(match entry {
        Some(entry) => entry.holding.map(|holding| PastTenant { id, holding: Some(holding) }),
        None => tenant.life().created_at.is_none().then_some(PastTenant { id, holding: None }),
    })
}
