//! What a change may cost a tenant. It holds until the change is pushed.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::limits::LISTING_BYTES;
use super::part::Part;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Consent {
    pub removal: Removal,
    pub listed: Listing,
    /// Whose lines are kept in a conflict with a hand edit. Without a side, a conflict fails the tenant.
    pub take: Option<Side>,
}

/// Whose edit is kept where a template and a tenant have changed the same thing.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Side {
    Template,
    Tenant,
}

impl Side {
    pub(crate) fn of<T>(self, new: T, theirs: T) -> T {
        if self == Self::Template { new } else { theirs }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Removal {
    /// The hand edits that were listed may go. Any other loss fails the tenant.
    #[default]
    Unconfirmed,
    /// Volume claims may go too, and the last app. In a folder with hand edits, only the claims that were listed.
    Confirmed,
    /// It was confirmed while the files could not be read, so anything may go.
    Unconditional,
    /// Nobody was asked, so a part that would lose something stays as it is.
    Automatic,
}

impl Removal {
    pub fn is_confirmed(self) -> bool {
        matches!(self, Self::Confirmed | Self::Unconditional)
    }
}

/// What people had put into each folder when the change was asked for: the edited files, and the claims beside them.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Listing(BTreeMap<Part, Names>);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Names {
    These(BTreeSet<String>),
    TooMany,
}

impl Listing {
    pub fn of(part: Part, names: impl IntoIterator<Item = String>) -> Self {
        Self([(part, Names::These(names.into_iter().collect()))].into())
    }

    /// Past its size it keeps only the folders.
    pub fn add(&mut self, other: Self) {
        for (part, added) in other.0 {
            match (self.0.entry(part).or_insert(Names::These(BTreeSet::new())), added) {
                (Names::These(names), Names::These(added)) => names.extend(added),
                (names, _) => *names = Names::TooMany,
            }
        }
        if self.bytes() > LISTING_BYTES {
            self.0.values_mut().for_each(|names| *names = Names::TooMany);
        }
    }

    /// About what it takes in an item.
    pub fn bytes(&self) -> usize {
        let of_names = |names: &Names| match names {
            Names::These(names) => names.iter().map(String::len).sum(),
            Names::TooMany => 0,
        };
        self.0.iter().map(|(part, names)| part.name().len() + of_names(names)).sum()
    }

    pub(crate) fn has(&self, part: &Part, name: &str) -> bool {
        match self.0.get(part) {
            Some(Names::These(names)) => names.contains(name),
            Some(Names::TooMany) => true,
            None => false,
        }
    }
}
