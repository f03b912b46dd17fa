//! One customer's record: its tier, values, window and suspension, how it signs up, and its history.

mod history;
mod sign_up;
mod suspension;
mod tiers;
mod toolkit;
mod values;
mod windows;

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

pub use self::toolkit::{TOOLKIT_SOURCE, toolkit_on};
use crate::harness::World;

const APPS: [&str; 3] = ["auth", "billing", "c2c-park"];
const NEWER: [&str; 3] = ["auth:2.0.0", "billing", "c2c-park"];
const CLAIM: &str = "kind: PersistentVolumeClaim\nmetadata:\n  name: data\n";

/// It opens once a week, next in `days` days less an hour or two.
pub fn window_in(days: i64) -> Value {
    let opening = Timestamp::now() + SignedDuration::from_hours(days * 24 - 1);
    let (day, from) = (opening.strftime("%a").to_string().to_lowercase(), opening.strftime("%H:00").to_string());
    json!({ "days": [day], "from": from, "to": from.replace(":00", ":30"), "timezone": "UTC" })
}

impl World {
    /// `basic` has `auth`, and `pro` all three with more replicas.
    fn tiered(&self, apps: &[&str]) -> Value {
        let mut group = self.group(apps);
        group["tiers"] = json!({ "basic": { "apps": ["auth"] }, "pro": { "apps": APPS, "vars": { "replicas": 4 } } });
        group["default_tier"] = json!("basic");
        group
    }

    fn replicas(&self, tenant: &str, folder: &str) -> Value {
        self.yaml(&format!("tenants/{tenant}/apps/{folder}/app.yaml"))["spec"]["replicas"].take()
    }

    fn commits_since(&self, commit: &str) -> usize {
        self.tenants.git(&["rev-list", &format!("{commit}..main")]).lines().count()
    }
}
