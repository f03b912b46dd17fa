//! Entries in Secrets Manager that change, and the Secrets that must follow them.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::files::STEADY;
use super::installation::{Installation, PLANES, plane_of};

/// The app that gets the group's entry.
pub const SHARED: &str = "auth";

fn entry_of(tenant: &str, app: &str) -> String {
    if app == SHARED {
        format!("tenantry/group-secrets/g/{app}")
    } else {
        format!("tenantry/tenant-secrets/{tenant}/{app}")
    }
}

impl Installation {
    pub fn rotate_secret(&mut self) {
        let (id, app) = (self.rng.choice(["a", "b", "c"]).unwrap(), self.rng.choice([SHARED, STEADY]).unwrap());
        if self.model.tenants.get(id).is_none_or(|tenant| tenant.is_gone) {
            return;
        }
        let (name, password) = (entry_of(id, app), self.rng.u64(..).to_string());
        self.note(format!("{name} has a new value"));
        self.model.passwords.insert(name, password);
        let entries = self.model.passwords.iter().map(|(name, password)| (name, json!({ "PASSWORD": password })));
        std::fs::write(self.root.path().join("dev/secrets.json"), Value::from_iter(entries).to_string()).unwrap();
        self.cloud.let_time_pass();
    }

    pub fn check_secrets_of(&self, id: &str) {
        for app in self.seen.fleet[id].keys().filter(|_| plane_of(id) == PLANES[0]) {
            if let Some(password) = self.model.passwords.get(&entry_of(id, app)) {
                let held = self.cluster.written("secrets", id, app)["data"]["PASSWORD"].take();
                assert_eq!(held, BASE64_STANDARD.encode(password), "the Secret {app} of {id}");
            }
        }
    }
}
