//! `PLANE#<id> WORK#<tenant>`: the members that have work, so that a run need not read the idle ones.
//!
//! A row comes and goes in the transaction that changes its tenant's state, which decides all else.

use std::collections::BTreeSet;

use tenantry_domain::claim::Claim;
use tenantry_domain::model::ids::{PlaneId, RunId, TenantId};
use tenantry_domain::tenant::{TenantState, Work};

use crate::encoding::{decode_work, encode};
use crate::key::{Kind, WORK_ROW};
use crate::{Key, Result, Store, StoredTenant, TENANTS_AT_ONCE, Write};

/// The row that a tenant in this state has.
pub(crate) fn row_of(id: &TenantId, state: &TenantState) -> Option<Key> {
    let plane = state.life().plane.as_ref().filter(|_| !state.work().is_idle())?;
    Some(Kind::Plane.key(plane, format!("{WORK_ROW}{id}")))
}

pub(crate) fn row_changes(old: Option<Key>, new: Option<Key>) -> Result<Vec<Write>> {
    let mut writes = Vec::new();
    if old != new {
        writes.extend(old.map(|key| Write::delete(key, None)));
        if let Some(key) = new {
            writes.push(Write::put(key.clone(), encode(&key, &serde_json::Map::new())?));
        }
    }
    Ok(writes)
}

impl Store {
    /// The plane's tenants whose claims are `wanted`.
    pub async fn claimed(&self, plane: &PlaneId, wanted: impl Fn(&Claim) -> bool) -> Result<Vec<StoredTenant>> {
        self.first_claimed(plane, usize::MAX, wanted).await
    }

    /// No more than `most` of [`Self::claimed`].
    pub async fn first_claimed(
        &self,
        plane: &PlaneId,
        most: usize,
        wanted: impl Fn(&Claim) -> bool,
    ) -> Result<Vec<StoredTenant>> {
        self.members_with(plane, most, |work| work.claim.as_ref().is_some_and(&wanted)).await
    }

    /// The plane's tenants that `run` holds, and those with no claim whose work was taken in and waits for one.
    pub async fn claimable(&self, plane: &PlaneId, run: &RunId) -> Result<Vec<StoredTenant>> {
        self.members_with(plane, usize::MAX, |work| {
            work.claim.as_ref().map_or(work.queued.is_some(), |claim| claim.is_held_by(run))
        })
        .await
    }

    /// Only the wanted ones are decoded whole, and have their requests read.
    async fn members_with(
        &self,
        plane: &PlaneId,
        most: usize,
        wanted: impl Fn(&Work) -> bool,
    ) -> Result<Vec<StoredTenant>> {
        let (ids, mut found) = (self.tenants_in_rows(plane, WORK_ROW).await?, Vec::new());
        for ids in ids.chunks(TENANTS_AT_ONCE) {
            let (mut states, mut chosen) =
                (self.get_many(ids.iter().map(|id| Kind::Tenant.state(id))).await?, Vec::new());
            for (id, (key, state)) in
                ids.iter().filter_map(|id| Some((id, states.remove_entry(&Kind::Tenant.state(id))?)))
            {
                if decode_work(&key, &state).is_ok_and(|work| wanted(&work)) {
                    chosen.push((id, state));
                }
            }
            let mut requests = self.get_many(chosen.iter().map(|(id, _)| Kind::Tenant.current(id))).await?;
            for (id, state) in chosen {
                found.push(StoredTenant::decode(id.clone(), requests.remove(&Kind::Tenant.current(id)), Some(state))?);
            }
            found.retain(|tenant| !tenant.life().is_unreadable());
            if found.len() >= most {
                found.truncate(most);
                break;
            }
        }
        Ok(found)
    }

    /// Gives a row to each of `tenants` that has work and lacks one, as work that an earlier release queued does.
    pub async fn list_work(&self, tenants: &[StoredTenant]) -> Result<()> {
        let wanted = Vec::from_iter(tenants.iter().filter_map(|it| Some((row_of(it.id(), it.state())?, it))));
        let present = BTreeSet::from_iter(self.get_many(wanted.iter().map(|(row, _)| row.clone())).await?.into_keys());
        let mut changes = Vec::new();
        for (row, tenant) in wanted.into_iter().filter(|(row, _)| !present.contains(row)) {
            let mut writes = row_changes(None, Some(row))?;
            writes.push(tenant.state_check());
            changes.push(writes);
        }
        // One that has changed meanwhile is left to the next sweep.
        self.commit_each(changes).await.map(drop)
    }
}
