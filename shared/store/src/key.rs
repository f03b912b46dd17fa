//! The layout of the table: every key is made here.

use aws_sdk_dynamodb::types::AttributeValue;
use jiff::Timestamp;

use crate::Item;

/// The table's keys the other way round, for listing the current items of a kind.
pub const INDEX: &str = "by-sort-key";

pub(crate) const CURRENT: &str = "METADATA#DEFAULT";
pub(crate) const HISTORY: &str = "HISTORY#";
/// Rows that tie a tenant to a plane or to a rollout.
pub(crate) const TENANT_ROW: &str = "TENANT#";
pub(crate) const WORK_ROW: &str = "WORK#";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Group,
    Plane,
    Tenant,
    Rollout,
    Image,
    Inputs,
    Branch,
    Access,
    Probe,
    Restore,
    SignUp,
}

impl Kind {
    pub fn prefix(self) -> &'static str {
        match self {
            Self::Group => "APP#",
            Self::Plane => "PLANE#",
            Self::Tenant => "TENANT#",
            Self::Rollout => "ROLLOUT#",
            Self::Image => "IMAGE#",
            Self::Inputs => "INPUTS#",
            Self::Branch => "BRANCH#",
            Self::Access => "ACCESS#",
            Self::Probe => "PROBE#",
            Self::Restore => "RESTORE#",
            Self::SignUp => "SIGNUP#",
        }
    }

    pub fn key(self, id: &impl std::fmt::Display, sort: impl Into<String>) -> Key {
        Key { partition: format!("{}{id}", self.prefix()), sort: sort.into() }
    }

    pub fn current(self, id: &impl std::fmt::Display) -> Key {
        self.key(id, CURRENT)
    }

    pub fn state(self, id: &impl std::fmt::Display) -> Key {
        self.key(id, "STATE")
    }

    pub fn tenant_row(self, id: &impl std::fmt::Display, tenant: &impl std::fmt::Display) -> Key {
        self.key(id, format!("{TENANT_ROW}{tenant}"))
    }
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key {
    pub(crate) partition: String,
    pub(crate) sort: String,
}

impl Key {
    /// A key in this one's partition. Fixed widths make the keys sort by time.
    pub(crate) fn history(&self, at: Timestamp, version: u64) -> Self {
        Self { partition: self.partition.clone(), sort: format!("{HISTORY}{at:.6}#{version:010}") }
    }

    pub(crate) fn of(item: &Item) -> Self {
        let text = |name| item.get(name).and_then(|value| value.as_s().ok()).cloned().unwrap_or_default();
        Self { partition: text("PK"), sort: text("SK") }
    }

    pub(crate) fn attributes(&self) -> Item {
        let text = |text: &String| AttributeValue::S(text.clone());
        Item::from([("PK".into(), text(&self.partition)), ("SK".into(), text(&self.sort))])
    }

    pub(crate) fn is_of(&self, kind: Kind) -> bool {
        self.partition.starts_with(kind.prefix())
    }

    /// What to do about this item if it cannot be read.
    pub(crate) fn mending(&self) -> &'static str {
        if *self == Kind::Plane.current(&self.id()) {
            "Save the plane again, then retry."
        } else if *self == Kind::Tenant.state(&self.id()) {
            "Restore the item from a backup, or run `tenantry tenant forget` and then `tenantry adopt`."
        } else {
            "Restore the item from a backup, then retry."
        }
    }

    /// The part of the partition key after its kind.
    pub(crate) fn id(&self) -> &str {
        self.partition.split_once('#').map_or("", |(_, id)| id)
    }
}

impl std::fmt::Display for Key {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{} {}", self.partition, self.sort)
    }
}
