//! What a change may cost a tenant. It holds until the change is pushed.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::limits::LISTING_BYTES;
use crate::manifest::{Loss, Part, Side};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Consent {
    pub removal: Removal,
    pub listed: Listing,
    /// Whose lines are kept in a conflict with a hand edit. Without a side, a conflict fails the tenant.
    pub take: Option<Side>,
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

    fn has(&self, part: &Part, name: &str) -> bool {
        match self.0.get(part) {
            Some(Names::These(names)) => names.contains(name),
            Some(Names::TooMany) => true,
            None => false,
        }
    }
}

impl Consent {
    /// What is left of `loss` without all that was agreed to.
    pub fn beyond(&self, loss: &Loss) -> Loss {
        let mut rest = loss.clone();
        let is_new = |name: &String| self.removal != Removal::Unconditional && !self.listed.has(&loss.part, name);
        rest.hand_edits.retain(is_new);
        if self.removal.is_confirmed() {
            // Only a hand edit can have brought a claim that the person who confirmed did not see.
            rest.volumes.claims.retain(|claim| !loss.hand_edits.is_empty() && is_new(claim));
            rest.volumes.doubts.clear();
        }
        rest
    }
}
