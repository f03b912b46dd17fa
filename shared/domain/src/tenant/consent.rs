//! What a change may cost a tenant. It holds until the change is pushed.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::manifest::{Part, Side};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Consent {
    pub removal: Removal,
    /// Whose lines are kept in a conflict with a hand edit. Without a side, a conflict fails the tenant.
    pub take: Option<Side>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Removal {
    /// The hand edits in these parts were listed to whoever asked for the change. Any other loss fails the tenant.
    Listed(BTreeSet<Part>),
    /// Volume claims may go, and hand edits, and the last app.
    Confirmed,
    /// Nobody was asked, so a part that would lose something stays as it is.
    Automatic,
}

impl Default for Removal {
    fn default() -> Self {
        Self::Listed(BTreeSet::new())
    }
}
