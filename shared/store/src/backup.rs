//! The table's items as they are stored, so that a backup opens in later releases just as the table does.

use futures::FutureExt;
use serde::{Deserialize, Serialize};

use crate::key::{CURRENT, Kind, WORK_ROW};
use crate::{Error, Item, Key, Page, Result, Store};

/// In DynamoDB's own JSON, as `aws dynamodb scan` prints it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "serde_dynamo::Item", into = "serde_dynamo::Item")]
pub struct BackupItem(pub(crate) Item);

impl TryFrom<serde_dynamo::Item> for BackupItem {
    type Error = &'static str;

    fn try_from(item: serde_dynamo::Item) -> Result<Self, Self::Error> {
        let item = Self(item.into());
        let Key { partition, sort } = item.key();
        if partition.is_empty() || sort.is_empty() { Err("an item needs a PK and an SK, as text") } else { Ok(item) }
    }
}

impl From<BackupItem> for serde_dynamo::Item {
    fn from(item: BackupItem) -> Self {
        item.0.into()
    }
}

impl BackupItem {
    pub fn key(&self) -> Key {
        Key::of(&self.0)
    }

    /// Items are restored by this, the least first. A record is seen by the stream and the sweeper, so it comes after
    /// all that it refers to. Roles come last, because they may not include whoever restores them.
    pub fn rank(&self) -> usize {
        let key = self.key();
        let records = [Kind::Group, Kind::Plane, Kind::Tenant, Kind::Rollout];
        match records.into_iter().position(|kind| key.sort == CURRENT && key.is_of(kind)) {
            Some(position) => position + 1,
            None if key.is_of(Kind::Access) => records.len() + 1,
            None => 0,
        }
    }
}

/// The audit log is the installation's own, and the others last only as long as some work does.
pub(crate) fn belongs_in_backup(key: &Key) -> bool {
    let is_audit = key.is_of(Kind::Access) && key.id() == "audit";
    let is_of_work = key.is_of(Kind::Plane) && (key.sort == "TURN" || key.sort.starts_with(WORK_ROW));
    !(is_audit || is_of_work || [Kind::Probe, Kind::Restore, Kind::SignUp].into_iter().any(|kind| key.is_of(kind)))
}

impl Store {
    /// Up to a megabyte of items. Pages are read at different times, so a reader must see that they fit together.
    pub async fn backup_page(&self, after: Option<(String, String)>) -> Result<Page<BackupItem>> {
        let start = after.map(|(partition, sort)| Key { partition, sort }.attributes());
        let scan = self.client.scan().table_name(&self.table).consistent_read(true).set_exclusive_start_key(start);
        let reply = scan.send().boxed().await.map_err(Error::reading)?;
        let items = reply.items.into_iter().flatten().map(BackupItem);
        let last = reply.last_evaluated_key.as_ref().map(Key::of);
        Ok(Page {
            items: items.filter(|item| belongs_in_backup(&item.key())).collect(),
            next: last.map(|key| serde_json::json!([key.partition, key.sort]).to_string()),
        })
    }
}
