//! One seed's world: the repositories, the cloud, the cluster, and the oracles that follow what happens in them.

use axum::body::Body;
use axum::http::Request;
use fastrand::Rng;
use serde_json::{Value, json};
use tempfile::TempDir;
use tenantry_domain::access::Identity;

use super::cloud::Cloud;
use super::files::{APPS, MIGRATE, STEADY, commit_file};
use super::losses::Losses;
use super::model::Model;
use super::observer::Seen;
use super::saves::{Drafts, all_tags, digest_of};
use super::toolkit::{Asked, REGISTERED};
use super::waves::Waves;
use crate::harness::{GitHost, RUNTIME, Repository, SimulatedCluster, ask};

pub const TENANTS: [&str; 6] = ["a", "b", "c", "d", "e", REGISTERED];
/// They share a branch, so each one's push is the other's rival. Only the first has a cluster.
pub const PLANES: [&str; 2] = ["p", "q"];
pub const PEOPLE: [&str; 2] = ["operator", "colleague"];

pub struct Installation {
    pub cloud: Cloud,
    pub cluster: SimulatedCluster,
    pub host: GitHost,
    pub template: Repository,
    pub tenants: Repository,
    pub rng: Rng,
    pub drafts: Drafts,
    /// Who makes the next request.
    pub person: &'static str,
    /// Requests as another program once read them.
    pub copies: Vec<(&'static str, Value)>,
    pub toolkit: Asked,
    pub seen: Seen,
    pub model: Model,
    pub losses: Losses,
    /// Only where the group keeps one strategy with gates. Elsewhere a strategy without any comes and goes.
    pub waves: Option<Waves>,
    pub root: TempDir,
}

pub fn plane_of(tenant: &str) -> &'static str {
    PLANES[usize::from(["d", "e"].contains(&tenant))]
}

impl Installation {
    pub fn new(seed: u64) -> Self {
        let (root, mut rng) = (tempfile::tempdir().unwrap(), Rng::with_seed(seed));
        let tenants = Repository::create(root.path().join("tenants.git"));
        let cluster = SimulatedCluster::start(&tenants, PLANES[0]);
        let cloud = Cloud::start(&root.path().join("dev"), cluster.kubeconfig(), &tenants, rng.fork());
        let tags = Value::from_iter(all_tags().iter().map(|tag| format!("{tag}@{}", digest_of(tag))));
        let images = APPS.into_iter().chain([STEADY, MIGRATE]).map(|app| (format!("saas/{app}"), tags.clone()));
        std::fs::write(root.path().join("dev/registry.json"), Value::from_iter(images).to_string()).unwrap();
        let mut made = Self {
            template: Repository::create(root.path().join("template.git")),
            seen: Seen { commit: commit_file(&tenants, "README.md", "Tenants.\n"), ..Seen::default() },
            drafts: Drafts::default(),
            person: PEOPLE[0],
            copies: Vec::new(),
            toolkit: Asked::default(),
            model: Model { pins_digests: seed % 4 == 1, ..Model::default() },
            losses: Losses::default(),
            waves: (!seed.is_multiple_of(3)).then(|| Waves::new(&mut rng, &tenants)),
            host: GitHost::http(root.path()),
            cloud,
            cluster,
            tenants,
            rng,
            root,
        };
        made.save_first_version();
        made.save_planes(seed);
        let first_tenants = ["a", "b", "d"];
        first_tenants.into_iter().for_each(|tenant| made.onboard(tenant));
        made.calm_down();
        first_tenants.into_iter().for_each(|tenant| made.push_by_hand(tenant));
        made
    }

    /// One seed in three has a hub, and another publishes by pull requests, which its host merges when it is asked to.
    fn save_planes(&mut self, seed: u64) {
        let mut git = json!({ "url": format!("{}/tenants.git", self.host.url), "branch": "main" });
        let mut cluster = json!({ "context": SimulatedCluster::CONTEXT });
        if seed % 3 == 1 {
            self.cluster.add_hub();
            cluster["argocd"] = json!({ "context": SimulatedCluster::HUB, "namespace": "gitops" });
            cluster["destination"] = json!("spoke");
        } else if seed % 3 == 2 {
            let (url, host) =
                (self.host.add_forge(&self.tenants), if seed.is_multiple_of(2) { "github" } else { "gitlab" });
            git = json!({ "url": url, "mode": "pull_request", "host": host, "auto_merge": true });
            self.host.forge(|forge| forge.has_no_checks = true);
        }
        for plane in PLANES {
            git["path"] = json!(plane);
            let body = json!({ "app_group": "g", "git": git, "cluster": (plane == PLANES[0]).then_some(&cluster) });
            self.call("PUT", &format!("app-planes/{plane}"), &body).unwrap();
        }
    }

    /// An `Err` says why it was refused. A write meets faults, and is sent again until it has an answer.
    pub fn call(&mut self, method: &str, path: &str, body: &Value) -> Result<Value, String> {
        let is_read = method == "GET" || path.contains("dry_run=true");
        let can_be_repeated =
            (method == "PUT" && !path.contains("/exceptions/")) || path.ends_with("propagate") || path == "tenants";
        let mut reply = loop {
            let request = Request::builder().method(method).uri(format!("/v1/{path}"));
            let person = Identity { name: self.person.into(), is_administrator: true, ..Identity::default() };
            let request = request.extension(person).header("idempotency-key", body["id"].to_string());
            let body = if body.is_null() { Body::empty() } else { body.to_string().into() };
            let request = request.header("content-type", "application/json").body(body).unwrap();
            if is_read {
                break RUNTIME.block_on(RUNTIME.spawn(ask(self.cloud.api.clone(), request))).unwrap().unwrap();
            }
            match self.cloud.request(request, can_be_repeated) {
                Some(reply) => break reply,
                None => assert!(can_be_repeated, "{method} {path} failed"),
            }
        };
        let (status, answer) = (reply["status"].as_u64().unwrap(), reply["body"].take());
        if !is_read {
            self.note(format!("{method} {path} {body}: {status} {}", answer["detail"]));
            self.observe();
        }
        // These name an app or a version at random.
        let may_be_invalid = path.contains("/exceptions/")
            || path.contains("rollback")
            || path.ends_with("switch")
            || path.ends_with("promote");
        let is_refusal = [404, 409].contains(&status) || (status == 422 && may_be_invalid);
        assert!(status < 300 || is_refusal, "{method} {path}: {answer}");
        if is_refusal { Err(answer["detail"].as_str().unwrap().to_owned()) } else { Ok(answer) }
    }

    pub fn get(&mut self, path: &str) -> Value {
        self.call("GET", path, &Value::Null).unwrap()
    }

    /// Adds to the steps that a failure prints.
    pub fn note(&mut self, step: String) {
        self.cloud.trace.push(step);
    }
}

impl Drop for Installation {
    /// The calls of the invocations, which start with their slot, are many. Only the last of them are printed.
    fn drop(&mut self) {
        if std::thread::panicking() {
            let trace = &self.cloud.trace;
            let (earlier, last) = trace.split_at(trace.len().saturating_sub(600));
            let earlier = earlier.iter().filter(|step| !step.starts_with(char::is_numeric));
            let steps = Vec::from_iter(earlier.chain(last).map(String::as_str)).join("\n");
            eprintln!("--- the steps of {} ---\n{steps}", std::thread::current().name().unwrap_or_default());
        }
    }
}
