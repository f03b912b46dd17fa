//! What operators, other programs and rival pushers do. The model follows each request that is accepted.

use std::collections::HashMap;

use aws_sdk_dynamodb::types::AttributeValue;
use axum::body::Body;
use axum::http::Request;
use fastrand::Rng;
use serde_json::{Value, json};
use tempfile::TempDir;
use tenantry_local::{TABLE, sdk_config};

use super::cloud::{Cloud, ask};
use super::invariants::apps_in;
use super::model::Model;
use crate::harness::{MANIFEST, RUNTIME, Repository};

/// The first is always on, and keeps its tag. No change may touch it.
pub const APPS: [&str; 4] = ["steady", "auth", "billing", "search"];
const TAGS: [&str; 4] = ["1.0.0", "1.10", "2.0.0", "3.0.0"];
pub const TENANTS: [&str; 5] = ["a", "b", "c", "d", "e"];
/// They share a branch, so each one's push is the other's rival.
pub const PLANES: [&str; 2] = ["p", "q"];
/// A value that would change the structure of YAML, if it were pasted in.
pub const NOTE: &str = "a\nb: c # \"'";
const BROKEN_LIST: &str = "spec: [\n";

type Item = HashMap<String, AttributeValue>;

pub struct Installation {
    pub cloud: Cloud,
    pub model: Model,
    pub tenants: Repository,
    pub rng: Rng,
    pub table: aws_sdk_dynamodb::Client,
    /// Requests as another program once read them.
    copies: Vec<(&'static str, Item)>,
    root: TempDir,
}

pub fn plane_of(tenant: &str) -> &'static str {
    PLANES[usize::from(tenant > "c")]
}

fn list_of(tenant: &str) -> String {
    format!("{}/{tenant}/applicationset.yaml", plane_of(tenant))
}

impl Installation {
    pub fn new(seed: u64) -> Self {
        let (root, mut rng) = (tempfile::tempdir().unwrap(), Rng::with_seed(seed));
        let cloud = Cloud::start(&root.path().join("dev"), rng.fork());
        let files = APPS.map(|app| (format!("tenants/default/apps/{app}/app.yaml"), MANIFEST));
        let base = ("tenants/default/base/note.yaml".to_owned(), "note: ${{ vars.note }}\n");
        Repository::create(root.path().join("template.git")).write(files.into_iter().chain([base]));
        let registry = Value::from_iter(APPS.map(|app| (format!("saas/{app}"), json!(TAGS))));
        std::fs::write(root.path().join("dev/registry.json"), registry.to_string()).unwrap();
        let mut made = Self {
            table: aws_sdk_dynamodb::Client::new(&sdk_config(&cloud.endpoint)),
            tenants: Repository::create(root.path().join("tenants.git")),
            model: Model::default(),
            copies: Vec::new(),
            cloud,
            rng,
            root,
        };
        made.tenants.write([("README.md", "")]);
        made.save();
        for plane in PLANES {
            let git = json!({ "url": made.tenants.path, "branch": "main", "path": plane });
            made.call("PUT", &format!("app-planes/{plane}"), &json!({ "app_group": "g", "git": git })).unwrap();
        }
        ["a", "b", "d"].into_iter().for_each(|tenant| made.onboard(tenant));
        made.cloud.calm_down();
        made
    }

    /// `None` if it is refused. A write meets faults, and is sent again until it has an answer.
    pub fn call(&mut self, method: &str, path: &str, body: &Value) -> Option<Value> {
        let can_be_repeated = method == "PUT" || path.ends_with("propagate");
        let mut reply = loop {
            let request = Request::builder().method(method).uri(format!("/v1/{path}"));
            let body = if body.is_null() { Body::empty() } else { body.to_string().into() };
            let request = request.header("content-type", "application/json").body(body).unwrap();
            if method == "GET" {
                break RUNTIME.block_on(RUNTIME.spawn(ask(self.cloud.direct.clone(), request))).unwrap().unwrap();
            }
            match self.cloud.request(request, can_be_repeated) {
                Some(reply) => break reply,
                None => assert!(can_be_repeated, "{method} {path} failed"),
            }
        };
        let (status, answer) = (reply["status"].as_u64().unwrap(), reply["body"].take());
        self.cloud
            .trace
            .extend((method != "GET").then(|| format!("{method} {path} {body}: {status} {}", answer["detail"])));
        assert!(status < 300 || [404, 409].contains(&status), "{method} {path}: {answer}");
        (status < 300).then_some(answer)
    }

    pub fn get(&mut self, path: &str) -> Value {
        self.call("GET", path, &Value::Null).unwrap()
    }

    pub fn request_of(&self, partition: String) -> Item {
        let read = self.table.get_item().table_name(TABLE).key("PK", AttributeValue::S(partition));
        RUNTIME.block_on(read.key("SK", AttributeValue::S("METADATA#DEFAULT".into())).send()).unwrap().item.unwrap()
    }

    pub fn start_storm(&mut self) {
        self.cloud.fault_rate = self.rng.choice([5, 20, 50]).unwrap();
    }

    /// For a random number of steps, now and then with the template's repository out of reach.
    pub fn let_work_go_on(&mut self) {
        let [template, hidden] = ["template.git", "hidden"].map(|name| self.root.path().join(name));
        let is_outage = self.rng.u8(..8) == 0;
        if is_outage {
            self.cloud.excuses.insert("template.git");
            std::fs::rename(&template, &hidden).unwrap();
        }
        let most = self.rng.choice([5, 40, 150]).unwrap();
        for _ in 0..self.rng.u32(..most) {
            match self.rng.u8(..200) {
                0 => self.cloud.let_time_pass(),
                1..=8 => self.cloud.wake(),
                _ => drop(self.cloud.step()),
            }
        }
        if is_outage {
            std::fs::rename(hidden, template).unwrap();
        }
    }

    pub fn act(&mut self) {
        let (id, nothing) = (self.rng.choice(TENANTS).unwrap(), &Value::Null);
        let path = format!("tenants/{id}");
        let (is_known, is_live) = self.model.tenants.get(id).map_or((false, false), |tenant| (true, !tenant.is_gone));
        match self.rng.u8(..24) {
            0..=1 => self.save(),
            2..=6 => self.propagate(),
            7 => self.roll_back(),
            20 | 21 => self.steer(),
            8..=10 if is_known => self.write_stale_copy(id),
            _ if !is_live => self.onboard(id),
            11 | 12 => self.model.tenant(id).is_gone = self.call("DELETE", &path, nothing).is_some(),
            13 | 14 if self.model.tenant(id).is_pinned => {
                self.call("DELETE", &format!("{path}/pin"), nothing).unwrap();
                self.model.unpin(id);
            }
            13 | 14 => {
                if let Some(view) = self.call("PUT", &format!("{path}/pin"), &json!({ "reason": "audit" })) {
                    self.model.pin(id, view["target_version"].as_u64());
                }
            }
            15 => {
                if let Some(view) = self.call("POST", &format!("{path}/rollback"), nothing) {
                    self.model.roll_back_tenant(id, view["target_version"].as_u64().unwrap());
                }
            }
            22 | 23 => self.break_list(id),
            _ => self.push_by_hand(id),
        }
        for id in self.model.tenants.keys().filter_map(|id| TENANTS.into_iter().find(|it| it == id)) {
            self.copies.push((id, self.request_of(format!("TENANT#{id}"))));
        }
    }

    fn save(&mut self) {
        let mut entry = |(index, app)| {
            let tag = if index == 0 { TAGS[0] } else { self.rng.choice(TAGS).unwrap() };
            json!({ "repository_name": format!("saas/{app}"), "tag": tag, "is_use": index == 0 || self.rng.u8(..3) > 0 })
        };
        let mut group = json!({
            "env": "dev",
            "vars": { "replicas": 2, "note": NOTE },
            "registry": { "prefix": "saas/" },
            "template": { "url": self.root.path().join("template.git") },
            "docker_infos": Value::from_iter(APPS.into_iter().enumerate().map(&mut entry)),
        });
        if self.rng.u8(..3) == 0 {
            group["strategy"] = json!({ "waves": [{ "percent": 40 }] });
        }
        let saved = self.call("PUT", "app-groups/g", &group).unwrap();
        self.model.saved(saved["version"].as_u64().unwrap(), apps_in(&group["docker_infos"]));
    }

    pub fn propagate(&mut self) {
        self.save();
        self.call("POST", "app-groups/g/propagate", &Value::Null).unwrap();
        self.model.propagate();
    }

    pub fn roll_back(&mut self) {
        if self.call("POST", "app-groups/g/rollback", &Value::Null).is_some() {
            let group = self.get("app-groups/g");
            self.model.saved(group["version"].as_u64().unwrap(), apps_in(&group["docker_infos"]));
            self.model.unsettle();
        }
    }

    fn steer(&mut self) {
        let Some(id) = self.get("rollouts")["items"][0]["id"].as_str().map(str::to_owned) else { return };
        let verb = self.rng.choice(["pause", "resume", "cancel"]).unwrap();
        if self.call("POST", &format!("rollouts/{id}/{verb}"), &Value::Null).is_some() && verb == "cancel" {
            self.model.unsettle();
        }
    }

    fn onboard(&mut self, id: &str) {
        let path = format!("tenants/{id}");
        let is_free = self.call("GET", &path, &Value::Null).is_none_or(|view| view["status"] == "DELETED");
        if is_free {
            self.call("PUT", &path, &json!({ "app_plane": plane_of(id) })).unwrap();
            self.model.onboard(id);
        }
    }

    fn write_stale_copy(&mut self, id: &str) {
        let own = Vec::from_iter(self.copies.iter().filter(|(tenant, _)| *tenant == id));
        let Some((_, mut item)) = self.rng.choice(own).cloned() else { return };
        let text = |text: &str| AttributeValue::S(text.into());
        if item["action"] == text("onboarding") && self.rng.bool() {
            item.extend([("status".into(), text("READY")), ("change_spec".into(), text("app-images:update:g"))]);
        }
        self.cloud.trace.push(format!("a copy of {id}: {:?}", ["status", "action", "version"].map(|it| &item[it])));
        if item["status"] == text("READY") {
            self.model.outside_request(id);
        }
        RUNTIME.block_on(self.table.put_item().table_name(TABLE).set_item(Some(item)).send()).unwrap();
    }

    fn break_list(&mut self, id: &str) {
        let path = list_of(id);
        if self.tenants.blobs().contains_key(&path) && self.tenants.read(&path) != BROKEN_LIST {
            self.model.broken_lists.insert(id.to_owned(), self.tenants.read(&path));
            self.tenants.write([(path, BROKEN_LIST)]);
            self.cloud.trace.push(format!("the list of {id} is broken"));
        }
    }

    /// Those that no offboarding has removed since.
    pub fn mend_lists(&mut self) {
        for (id, text) in std::mem::take(&mut self.model.broken_lists) {
            let path = list_of(&id);
            if self.tenants.blobs().contains_key(&path) && self.tenants.read(&path) == BROKEN_LIST {
                self.tenants.write([(path, text)]);
            }
        }
    }

    fn push_by_hand(&mut self, id: &str) {
        let (path, line) = (format!("{}/{id}/apps/steady/app.yaml", plane_of(id)), format!("# {}\n", self.rng.u64(..)));
        if self.tenants.blobs().contains_key(&path) {
            let edited = self.tenants.read(&path) + &line;
            self.tenants.write([(path, &edited)]);
            self.model.tenant(id).hand_edit = Some(edited);
        } else {
            self.tenants.write([("README.md", line)]);
        }
        self.cloud.trace.push(format!("a push by hand for {id}"));
        self.model.rival_commits.push(self.tenants.head());
    }
}

impl Drop for Installation {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let trace = &self.cloud.trace;
            eprintln!("--- the last steps ---\n{}", trace[trace.len().saturating_sub(600)..].join("\n"));
        }
    }
}
