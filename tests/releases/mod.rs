//! Releases from CI through staging to production: deployments, promotions, gates, and who may do what.

mod applying;
mod deployments;
mod metrics;
mod notices;
mod promotions;
mod protection;

use serde_json::{Value, json};

use crate::harness::{Reply, World};

const APPS: [&str; 3] = ["auth", "billing", "c2c-park"];

/// The tenant `a`, and then everybody else after an approval.
fn gated() -> Value {
    json!({ "waves": [{ "labels": { "ring": "canary" } }, { "percent": 100, "approval": true }] })
}

impl World {
    /// Changes some fields of a group as it is.
    pub fn amend(&self, group: &str, fields: &Value) -> Reply {
        let path = format!("app-groups/{group}");
        let mut body = self.get(&path);
        body.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        self.put(&path, &body)
    }

    /// One more group like `g`, whose plane and only tenant have its name.
    fn add_stage(&self, name: &str, fields: &Value) {
        let mut group = self.group(&APPS);
        group.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        self.put(&format!("app-groups/{name}"), &group).ok();
        let mut plane = self.plane(name);
        plane["app_group"] = json!(name);
        self.put(&format!("app-planes/{name}"), &plane).ok();
        self.put(&format!("tenants/{name}"), &json!({ "app_plane": name })).ok();
        self.expect(&format!("tenants/{name}"), "SUCCESS");
    }

    fn file_in(&self, stage: &str, folder: &str) -> String {
        self.tenants.read(&format!("{stage}/{stage}/apps/{folder}/app.yaml"))
    }

    /// The path of the group's newest rollout, once that has `status` and brings `change`.
    #[track_caller]
    fn rollout_with(&self, group: &str, change: &str, status: &str) -> String {
        crate::harness::eventually(&format!("{change} to be {status} in {group}"), || {
            let newest = self.get(&format!("rollouts?app_group={group}"))["items"].as_array().unwrap().first()?.clone();
            let is_it = newest["status"] == status && newest["changes"].as_str().unwrap().contains(change);
            is_it.then(|| format!("rollouts/{}", newest["id"].as_str().unwrap()))
        })
    }
}
