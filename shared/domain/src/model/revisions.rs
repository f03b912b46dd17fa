//! Which of a tenant's own values have changed, and in what order.
//!
//! A change reaches only the folders that use that value, and brings along no value of the group or the plane.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::inputs::Settings;

/// For each value, the revision at which it last changed. Revisions count a tenant's changes, from 1.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Revisions {
    pub tier: u64,
    pub env: u64,
    pub vars: BTreeMap<String, u64>,
}

impl Revisions {
    pub fn latest(&self) -> u64 {
        self.vars.values().copied().chain([self.tier, self.env]).max().unwrap_or_default()
    }

    pub fn is_empty(&self) -> bool {
        self.latest() == 0
    }

    pub(crate) fn record(&mut self, old: &Settings, new: &Settings, has_new_tier: bool) {
        let next = self.latest() + 1;
        if has_new_tier {
            self.tier = next;
        }
        if old.env != new.env {
            self.env = next;
        }
        for key in old.vars.keys().chain(new.vars.keys()).filter(|key| old.vars.get(*key) != new.vars.get(*key)) {
            self.vars.insert(key.clone(), next);
        }
    }
}

pub(crate) fn is_first(revision: &u64) -> bool {
    *revision == 0
}
