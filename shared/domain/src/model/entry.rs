//! Which version of an entry in Secrets Manager something is from. Nothing here holds a value, or follows from one.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::ids::{AppDir, GroupId, TenantId};

/// The folders under the installation's prefix that hold apps' entries.
pub const ENTRY_FOLDERS: [&str; 2] = ["tenant-secrets", "group-secrets"];

/// As Secrets Manager names it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct VersionId(pub String);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct EntryVersion {
    pub id: VersionId,
    /// It is of the group's entry, and not of the tenant's own.
    pub is_shared: bool,
}

/// The current version of each entry and its time, by the entry's name without the prefix.
#[derive(Debug, Default)]
pub struct Entries(pub BTreeMap<String, (VersionId, Timestamp)>);

pub fn own_entry_name(tenant: &TenantId, app: &AppDir) -> String {
    format!("{}/{tenant}/{app}", ENTRY_FOLDERS[0])
}

pub fn shared_entry_name(group: &GroupId, app: &AppDir) -> String {
    format!("{}/{group}/{app}", ENTRY_FOLDERS[1])
}

impl Entries {
    /// Of those of `apps` that the group has an entry for.
    pub fn shared(&self, group: &GroupId, apps: &[AppDir]) -> BTreeMap<AppDir, VersionId> {
        apps.iter()
            .filter_map(|app| Some((app.clone(), self.0.get(&shared_entry_name(group, app))?.0.clone())))
            .collect()
    }
}
