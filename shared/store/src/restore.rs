//! Filling an empty table from a backup. No item is overwritten, so a restore that was cut off can be repeated.

use aws_sdk_dynamodb::types::AttributeValue;
use futures::FutureExt;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use tenantry_domain::model::ids::PlaneId;
use tenantry_domain::plane::{Plane, PlaneRequest, PlaneState};
use tenantry_domain::rollout::{Rollout, RolloutStatus};
use tenantry_domain::tenant::Fact;

use crate::backup::belongs_in_backup;
use crate::commit::Condition;
use crate::encoding::{decode, decode_record, encode, encode_changes, number};
use crate::key::{CURRENT, Kind};
use crate::wire::{Record, stored_as_they_are};
use crate::{BackupItem, Error, Item, Key, Result, Store, Stored, StoredTenant, Write};

/// Tenantry's own first write of an item has the revision 1.
const LEAST_RESTORED_REVISION: u64 = 2;

/// In the table from the first item of a restore to the last.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Marker {
    backup: String,
}

stored_as_they_are!(Marker);

#[derive(Debug, thiserror::Error)]
pub enum RestoreRefusal {
    #[error("a backup is restored only into an empty installation, and this one has the item {0}")]
    NotEmpty(Key),
    #[error("another backup is partly restored; run `tenantry restore` with that file again")]
    AnotherBackup,
}

fn marker_key() -> Key {
    Kind::Restore.key(&"backup", "MARKER")
}

/// Whether an item that has just appeared in the table had a life in another.
pub(crate) fn is_restored(new_item: &Item) -> bool {
    number(new_item, "revision") >= Some(LEAST_RESTORED_REVISION)
}

fn put_new(mut item: Item) -> Write {
    let key = Key::of(&item);
    if key.sort == "STATE" && !is_restored(&item) {
        item.insert("revision".into(), AttributeValue::N(LEAST_RESTORED_REVISION.to_string()));
    }
    Write::put(key, item).only_if(Condition::absent())
}

impl Store {
    pub async fn is_being_restored(&self) -> Result<bool> {
        Ok(self.get(&marker_key()).await?.is_some())
    }

    /// Starts the restore of the backup with this digest, or goes on with it.
    pub async fn open_restore(&self, backup: &str) -> Result<Result<(), RestoreRefusal>> {
        let marker = Marker { backup: backup.to_owned() };
        if let Some(item) = self.get(&marker_key()).await? {
            let is_same = decode::<Marker>(&marker_key(), item)? == marker;
            return Ok(if is_same { Ok(()) } else { Err(RestoreRefusal::AnotherBackup) });
        }
        if let Some(key) = self.scan_keys(belongs_in_backup, 1).await?.pop() {
            return Ok(Err(RestoreRefusal::NotEmpty(key)));
        }
        self.commit(vec![Stored::replace(marker_key(), None, &marker)?]).await.map(Ok)
    }

    pub async fn close_restore(&self) -> Result<()> {
        self.commit(vec![Write::delete(marker_key(), None)]).await
    }

    /// The index may not have them yet.
    pub async fn restored_planes(&self) -> Result<Vec<PlaneId>> {
        let keys = self.scan_keys(|key| key.sort == CURRENT && key.is_of(Kind::Plane), usize::MAX).await?;
        Ok(keys.iter().filter_map(|key| key.id().parse().ok()).collect())
    }

    async fn scan_keys(&self, is_wanted: fn(&Key) -> bool, most: usize) -> Result<Vec<Key>> {
        let scan = self.client.scan().table_name(&self.table).consistent_read(true).projection_expression("PK, SK");
        let (mut items, mut keys) = (scan.into_paginator().items().send(), Vec::new());
        while keys.len() < most
            && let Some(item) = items.next().boxed().await
        {
            keys.extend(Some(Key::of(&item.map_err(Error::reading)?)).filter(is_wanted));
        }
        Ok(keys)
    }

    /// Those of a lower [`BackupItem::rank`] must be among `items`, or restored already. Work in flight is failed in
    /// the same write that makes its record appear, so none of it starts.
    pub async fn restore(&self, mut items: Vec<BackupItem>, now: Timestamp) -> Result<()> {
        items.retain(|item| belongs_in_backup(&item.key()));
        items.sort_by_key(BackupItem::rank);
        for items in items.chunk_by(|a, b| a.rank() == b.rank()) {
            let mut states = self.get_many(items.iter().filter_map(|item| state_key(&item.key()))).await?;
            let mut changes = Vec::new();
            for BackupItem(item) in items {
                let state = state_key(&Key::of(item)).and_then(|key| states.remove(&key));
                changes.push(match interrupted(item, state, now) {
                    Ok(Some(writes)) => writes,
                    // What cannot be read starts nothing either, and is kept for whoever mends it.
                    Ok(None) | Err(Error::Malformed { .. }) => vec![put_new(item.clone())],
                    Err(error) => return Err(error),
                });
            }
            // A change whose condition fails was made by an earlier try.
            self.commit_each(changes).await?;
        }
        Ok(())
    }
}

fn state_key(key: &Key) -> Option<Key> {
    let kind = [Kind::Plane, Kind::Tenant].into_iter().find(|kind| key.sort == CURRENT && key.is_of(*kind))?;
    Some(kind.state(&key.id()))
}

/// The writes for a record that has work in flight. `None` for any other item.
fn interrupted(item: &Item, state: Option<Item>, now: Timestamp) -> Result<Option<Vec<Write>>> {
    let key = Key::of(item);
    match key.sort.as_str() {
        CURRENT if key.is_of(Kind::Tenant) => interrupted_tenant(&key, item, state, now),
        CURRENT if key.is_of(Kind::Plane) => interrupted_plane(&key, item, state),
        CURRENT if key.is_of(Kind::Rollout) => interrupted_rollout(&key, item, now),
        _ => Ok(None),
    }
}

fn with(item: &Item, changes: Item) -> Write {
    put_new(item.clone().into_iter().chain(changes).collect())
}

fn interrupted_tenant(key: &Key, item: &Item, state: Option<Item>, now: Timestamp) -> Result<Option<Vec<Write>>> {
    let Ok(id) = key.id().parse() else { return Ok(None) };
    let mut tenant = StoredTenant::decode(id, Some(item.clone()), state)?;
    let before = tenant.state().clone();
    tenant.apply(Fact::Restored, now);
    if tenant.state() == &before {
        return Ok(None);
    }
    let changes = encode_changes(key, tenant.as_requested(), Some(tenant.stored_request()))?.attributes;
    Ok(Some([with(item, changes)].into_iter().chain(tenant.state_writes()?).collect()))
}

fn interrupted_plane(key: &Key, item: &Item, state: Option<Item>) -> Result<Option<Vec<Write>>> {
    let Ok(id) = key.id().parse() else { return Ok(None) };
    let mut state = Stored::<PlaneState>::or_default(Kind::Plane.state(&id), state)?;
    let mut plane = Plane::read(id, decode::<PlaneRequest>(key, item.clone())?, state.clone().into_value());
    plane.interrupt();
    *state = plane.state;
    if !state.is_changed() {
        return Ok(None);
    }
    Ok(Some(vec![with(item, encode(key, &plane.request)?), state.write()?]))
}

fn interrupted_rollout(key: &Key, item: &Item, now: Timestamp) -> Result<Option<Vec<Write>>> {
    let mut rollout: Rollout = decode_record(key, item.clone())?;
    if rollout.progress().status == RolloutStatus::Success {
        return Ok(None);
    }
    rollout.interrupt(now);
    Ok(Some(vec![with(item, encode(key, &rollout.to_item())?)]))
}
