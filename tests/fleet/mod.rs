//! Changing many tenants safely: plans, waves, rollbacks, pins and exceptions.

mod apart;
mod approvals;
mod capacity;
mod gates;
mod going_back;
mod limits;
mod losses;
mod plans;
mod rollbacks;
mod waves;

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::harness::World;

const FIRST_APPS: [&str; 3] = ["auth-back", "billing", "c2c-park-back"];
const APPS: [&str; 3] = ["auth", "billing", "c2c-park"];
const CLAIM: &str = "kind: PersistentVolumeClaim\nmetadata:\n  name: data\n";

fn auth_of(tenant: &str) -> String {
    format!("tenants/{tenant}/apps/auth-back/app.yaml")
}

impl World {
    /// Returns the rollout's path.
    #[track_caller]
    pub fn start_waves(&self, apps: &[&str], strategy: &Value) -> String {
        let mut group = self.group(apps);
        group["strategy"] = strategy.clone();
        self.put("app-groups/g", &group).ok();
        self.propagate()
    }

    pub fn label(&self, tenant: &str, ring: &str) {
        self.put(&format!("tenants/{tenant}"), &json!({ "app_plane": "p", "labels": { "ring": ring } })).ok();
    }

    /// The id of each tenant's tree.
    pub fn trees(&self) -> BTreeMap<String, String> {
        let listing = self.tenants.git(&["ls-tree", "main", "tenants/"]);
        let tree = |line: &str| line.split_once("\ttenants/").map(|(id, name)| (name.to_owned(), id.to_owned()));
        listing.lines().filter_map(tree).collect()
    }

    /// Each tenant's outcome, in the order of their ids.
    pub fn outcomes(&self, rollout: &str) -> Value {
        json!(crate::harness::column(&self.get(&format!("{rollout}/tenants"))["items"], "outcome"))
    }

    /// Makes the tenant fail any change of `auth`'s tag, or with `is_broken` false, mends that.
    fn set_broken(&self, tenant: &str, is_broken: bool) {
        let (from, to) = if is_broken { (":1.0.0", ":hotfix") } else { (":hotfix", ":1.0.0") };
        self.tenants.replace(&format!("tenants/{tenant}/apps/auth-back/app.yaml"), from, to);
    }
}

/// A canary wave, and then a wave of everyone else that waits for approval.
fn gated() -> Value {
    json!({ "waves": [{ "labels": { "ring": "canary" } }, { "percent": 100, "approval": true }] })
}
