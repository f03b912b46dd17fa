//! Looking after templates and their copies: checks, upgrades, drift and adoption.

mod adoption;
mod checkout;
mod checks;
mod drift;
mod upgrades;

use std::collections::BTreeMap;

/// The paths that were added, changed or removed.
pub fn changed(before: &BTreeMap<String, String>, after: &BTreeMap<String, String>) -> Vec<String> {
    let all: std::collections::BTreeSet<_> = before.keys().chain(after.keys()).collect();
    all.into_iter().filter(|path| before.get(*path) != after.get(*path)).cloned().collect()
}
