//! What must hold when all is quiet.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::actors::{Installation, NOTE, PLANES, plane_of};
use super::model::Apps;
use crate::harness::column;

pub fn apps_in(docker_infos: &Value) -> Apps {
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let on = docker_infos.as_array().unwrap().iter().filter(|info| info["is_use"] == true);
    on.map(|info| (text(&info["repository_name"]).replace("saas/", ""), text(&info["tag"]))).collect()
}

impl Installation {
    /// Nothing is in flight, and what failed did so by a fault and says what to do. A retry then mends it.
    pub fn settle(&mut self) {
        for _ in 0..4 {
            self.cloud.calm_down();
            let (tenants, rollouts) = (self.get("tenants")["items"].take(), self.get("rollouts")["items"].take());
            let mut retries = Vec::new();
            for tenant in
                tenants.as_array().unwrap().iter().filter(|it| it["status"] != "SUCCESS" && it["status"] != "DELETED")
            {
                let cause = tenant["error"].as_str().unwrap_or_default();
                let is_broken = self.model.broken_lists.contains_key(tenant["id"].as_str().unwrap());
                let is_by_fault = self.cloud.is_excused(cause)
                    || cause.contains("stopped 3 times")
                    || is_broken && cause.contains("applicationset.yaml");
                assert!(tenant["status"] == "FAILED" && is_by_fault && tenant["next_step"].is_string(), "{tenant}");
                retries.push(format!("tenants/{}/retry", tenant["id"].as_str().unwrap()));
            }
            assert!(!column(&rollouts, "status").contains(&&json!("RUNNING")), "{rollouts}");
            for (_, verb) in
                [("FAILED", "retry"), ("PAUSED", "resume")].iter().filter(|it| rollouts[0]["status"] == it.0)
            {
                retries.push(format!("rollouts/{}/{verb}", rollouts[0]["id"].as_str().unwrap()));
            }
            self.mend_lists();
            if retries.is_empty() {
                return;
            }
            retries.iter().for_each(|path| drop(self.call("POST", path, &Value::Null).unwrap()));
        }
        panic!("retries without faults keep failing");
    }

    pub fn check(&mut self) {
        for id in Vec::from_iter(self.model.tenants.keys().cloned()) {
            self.check_tenant(&id);
        }
        for plane in PLANES {
            let live = self.model.tenants.iter().filter(|(id, it)| !it.is_gone && plane_of(id) == plane).count();
            let view = self.get(&format!("app-planes/{plane}"));
            assert_eq!((&view["tenants"], &view["status"]), (&json!(live), &json!("SUCCESS")));
            assert_eq!(self.request_of(format!("PLANE#{plane}"))["version"].as_n().unwrap(), "1");
            let drift = self.get(&format!("app-planes/{plane}/drift"));
            let is_ours = |it: &Value| it["kind"] == "hand_edit" && it["subject"] == "apps/steady";
            assert!(drift["items"].as_array().unwrap().iter().all(is_ours) && drift["unread"] == json!([]), "{drift}");
        }
        self.check_secret();
        self.check_history();
        self.model.propagated = None;
    }

    /// From a calm, a rollback at any point of a propagation gives every tenant its files back.
    pub fn check_rollback(&mut self) {
        let before = self.tenants.blobs();
        // A rollback would undo a cancelled rollout too.
        if self.get("rollouts")["items"][0]["status"] == "CANCELLED" {
            return;
        }
        self.start_storm();
        for act in [Self::propagate, Self::roll_back] {
            act(self);
            (0..2).for_each(|_| self.let_work_go_on());
        }
        self.settle();
        self.check();
        assert_eq!(self.tenants.blobs(), before);
    }

    fn check_tenant(&mut self, id: &str) {
        let (view, folder) = (self.get(&format!("tenants/{id}")), format!("{}/{id}", plane_of(id)));
        assert_eq!(json!(self.request_of(format!("TENANT#{id}"))["status"].as_s().unwrap()), view["status"]);
        let (expected, folders) = (&self.model.tenants[id], self.tenants.folders(&format!("{folder}/apps")));
        if expected.is_gone {
            return assert_eq!((&view["status"], folders), (&json!("DELETED"), Vec::new()), "{id}");
        }
        let version = view["group_version"].as_u64().unwrap();
        assert!(expected.versions.as_ref().is_none_or(|it| it.contains(&version)), "{expected:?} {view}");
        assert_eq!((view["pin"].is_object(), &view["verified"]), (expected.is_pinned, &json!(false)));

        let manifest = |app: &str| self.tenants.read(&format!("{folder}/apps/{app}/app.yaml"));
        let tag =
            |app: &str| manifest(app).split(&format!("saas/{app}:")).nth(1).unwrap().lines().next().unwrap().to_owned();
        assert_eq!(
            Apps::from_iter(folders.iter().map(|app| (app.clone(), tag(app)))),
            self.model.versions[&version],
            "{view}"
        );
        assert_eq!(view["tags"], json!(self.model.versions[&version]));
        let note: Value = serde_saphyr::from_str(&self.tenants.read(&format!("{folder}/base/note.yaml"))).unwrap();
        assert_eq!(note, json!({ "note": NOTE }));
        expected.hand_edit.iter().for_each(|edited| assert_eq!(&manifest("steady"), edited));
        let expected = self.model.tenant(id);
        (expected.versions, expected.follows_latest) = (Some([version].into()), false);
    }

    /// It has only ever gone forward, and has arrived.
    fn check_secret(&self) {
        let mut versions = self.model.versions.values().peekable();
        for text in &self.cloud.watch.secrets {
            let list = serde_json::from_str::<Value>(text).unwrap()["DOCKER_INFOS"].as_str().unwrap().parse().unwrap();
            while versions.next_if(|apps| **apps != apps_in(&list)).is_some() {}
            assert!(versions.peek().is_some(), "the secret went back to {list}");
        }
        assert_eq!(versions.next(), self.model.versions.values().last());
    }

    /// No rival's commit is lost, and each of Tenantry's touches just the apps that its message names.
    fn check_history(&self) {
        let log = self.tenants.git(&["log", "--no-renames", "--name-only", "--format=%x00%H %an%n%B%x01", "main"]);
        assert!(self.model.rival_commits.iter().all(|commit| log.contains(commit)));
        for commit in log.split('\0').filter(|commit| commit.lines().next().is_some_and(|it| it.ends_with(" Tenantry")))
        {
            let (message, paths) = commit.split_once('\u{1}').unwrap();
            let paths = BTreeSet::from_iter(paths.split_whitespace());
            assert!(!paths.is_empty(), "{commit}");
            for parts in paths.iter().map(|path| Vec::from_iter(path.split('/'))) {
                let line = message.lines().find(|line| line.split(' ').nth(1) == Some(parts[1])).expect(commit);
                let is_named = parts[2] == "applicationset.yaml" || line.contains(parts[3]) && parts[3] != "steady";
                assert!(is_named || !line.starts_with("app-update"), "{commit}");
            }
        }
    }
}
