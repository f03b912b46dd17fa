//! What CI asks of the group: deployments, promotions from a group with no tenants, and following the registry.

use serde_json::{Value, json};

use super::files::{APPS, MIGRATE};
use super::installation::Installation;

impl Installation {
    pub fn deploy(&mut self) {
        self.model.has_deployed = true;
        let image = self.rng.choice([APPS[0], APPS[1], APPS[2], MIGRATE]).unwrap();
        // No canary runs an app that is off, yet an exception may turn it on elsewhere.
        let is_always_on = self.model.versions.values().all(|version| version.apps[image].is_on);
        let tag = if is_always_on { self.new_tag_of_any_health() } else { self.drafts.new_tag() };
        let queued = self.call("POST", "app-groups/g/deployments", &json!({ "tags": { image: &tag } })).unwrap();
        if self.rng.u8(..3) == 0 {
            let path = format!("app-groups/g/deployments/{}", queued["number"]);
            if self.call("DELETE", &path, &Value::Null).is_ok() {
                self.model.withdrawn.insert(tag);
            }
        }
    }

    /// A file that is applied again and again, with a new tag in it now and then, while CI moves the group's tags.
    pub fn apply_file(&mut self) {
        // Nothing else may save between the reading and the applying.
        self.calm_down();
        let (mut file, mut expected) = (self.get("app-groups/g"), self.model.latest().images());
        let retagged = self.rng.choice(APPS).filter(|_| self.rng.bool());
        for info in file["docker_infos"].as_array_mut().unwrap() {
            let app = info["repository_name"].as_str().unwrap().replace("saas/", "");
            let entry = expected.get_mut(&app).unwrap();
            if retagged == Some(&app) {
                entry.tag = self.drafts.new_tag();
                self.drafts.applied.remove(&app);
            }
            info["tag"] = json!(self.drafts.applied.entry(app).or_insert(entry.tag.clone()));
        }
        let saved = self.call("PUT", "app-groups/g?from_file=true", &file).unwrap();
        assert_eq!(self.model.versions[&saved["version"].as_u64().unwrap()].images(), expected);
        self.start_storm();
    }

    /// Staging has the newest template, and new tags.
    pub fn promote(&mut self) {
        self.model.has_deployed = true;
        if self.rng.bool() {
            self.change_inputs();
        }
        let mut staging = self.get("app-groups/g");
        let is_app = |info: &&mut Value| APPS.iter().any(|app| info["repository_name"] == format!("saas/{app}"));
        staging["docker_infos"]
            .as_array_mut()
            .unwrap()
            .iter_mut()
            .filter(is_app)
            .for_each(|info| info["tag"] = json!(self.drafts.new_tag()));
        (staging["strategy"], staging["follow"]) = (Value::Null, Value::Null);
        self.call("PUT", "app-groups/staging?from_file=true", &staging).unwrap();
        let rollout = self.call("POST", "app-groups/staging/upgrade", &Value::Null).unwrap()["id"].take();
        self.let_work_go_on();
        let is_released = self.get(&format!("rollouts/{}", rollout.as_str().unwrap()))["status"] == "SUCCESS";
        let promoted = self.call("POST", "app-groups/g/promote", &json!({ "from": "staging" }));
        assert!(promoted.is_ok() || !is_released, "{promoted:?}");
    }

    pub fn follow_registry(&mut self) {
        self.model.has_deployed = true;
        self.drafts.follow = Some(json!({ self.rng.choice(APPS).unwrap(): { "pattern": self.drafts.new_tag() } }));
        self.save_tags(&[]);
        self.cloud.let_time_pass();
        self.observe();
    }

    /// When all is quiet, none is left in the queue, and none that was withdrawn has started.
    pub fn check_deployments(&mut self) {
        for deployment in self.get("app-groups/g/deployments")["items"].as_array().unwrap() {
            assert!(deployment["status"] != "WAITING" && deployment["status"] != "ROLLING", "{deployment}");
        }
        for entry in self.model.versions.values().flat_map(|version| version.apps.values()) {
            assert!(!self.model.withdrawn.contains(&entry.tag), "{} was withdrawn, and is in a version", entry.tag);
        }
        self.model.has_deployed = false;
    }
}
