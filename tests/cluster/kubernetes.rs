//! The cluster as its admin sees it, and a stand-in for the controllers that would need a node.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;
use std::process::{Command, Stdio};
use std::sync::{LazyLock, Mutex};
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use reqwest::blocking::Client;
use reqwest::{Certificate, Method};
use serde_json::{Value, json};

use crate::harness::{Ran, Reply};

pub const ARGO: &str = "apis/argoproj.io/v1alpha1";
const WORKLOAD_KINDS: [(&str, &str); 3] = [
    (ARGO, "rollouts"),
    ("apis/autoscaling/v2", "horizontalpodautoscalers"),
    ("apis/policy/v1", "poddisruptionbudgets"),
];

pub struct Kubernetes {
    pub kubeconfig: Value,
    http: Client,
    /// The phase of Rollouts that are not to be Healthy, by namespace and name.
    phases: Mutex<BTreeMap<(String, String), &'static str>>,
}

pub static KUBERNETES: LazyLock<Kubernetes> = LazyLock::new(|| {
    std::env::var("CLUSTER_AUDIT_LOG").expect("these tests run only under scripts/with-cluster");
    let kubeconfig = std::fs::read(std::env::var("KUBECONFIG").unwrap()).unwrap();
    let kubeconfig: Value = serde_json::from_slice(&kubeconfig).unwrap();
    let authority = kubeconfig["clusters"][0]["cluster"]["certificate-authority-data"].as_str().unwrap();
    let authority = Certificate::from_pem(&BASE64_STANDARD.decode(authority).unwrap()).unwrap();
    std::thread::spawn(|| {
        loop {
            KUBERNETES.report_statuses();
            std::thread::sleep(Duration::from_millis(250));
        }
    });
    let http = Client::builder().no_proxy().tls_certs_only([authority]).build().unwrap();
    Kubernetes { kubeconfig, http, phases: Mutex::default() }
});

impl Kubernetes {
    pub fn token(&self, user: &str) -> &str {
        let users = self.kubeconfig["users"].as_array().unwrap();
        users.iter().find(|it| it["name"] == user).unwrap()["user"]["token"].as_str().unwrap()
    }

    pub fn call_as(&self, user: &str, method: Method, path: &str, body: &Value) -> Reply {
        let server = self.kubeconfig["clusters"][0]["cluster"]["server"].as_str().unwrap();
        let kind = if method == Method::PATCH { "application/merge-patch+json" } else { "application/json" };
        let request = self.http.request(method, format!("{server}/{path}")).bearer_auth(self.token(user));
        Reply::of(if body.is_null() { request } else { request.header("content-type", kind).body(body.to_string()) })
    }

    #[track_caller]
    pub fn find(&self, path: &str) -> Option<Value> {
        Some(self.call_as("admin", Method::GET, path, &Value::Null)).filter(|it| it.status != 404).map(Reply::ok)
    }

    #[track_caller]
    pub fn list(&self, path: &str) -> Vec<Value> {
        serde_json::from_value(self.find(path).unwrap()["items"].take()).unwrap()
    }

    #[track_caller]
    pub fn create(&self, path: &str, object: &Value) -> Value {
        self.call_as("admin", Method::POST, path, object).ok()
    }

    #[track_caller]
    pub fn patch(&self, path: &str, patch: &Value) {
        self.call_as("admin", Method::PATCH, path, patch).ok();
    }

    pub fn application(&self, name: &str) -> Option<Value> {
        self.find(&format!("{ARGO}/namespaces/argocd/applications/{name}"))
    }

    /// What a Git host's webhook would do after a commit by hand.
    pub fn refresh(&self, application: &str) {
        let request = json!({ "metadata": { "annotations": { "argocd.argoproj.io/refresh": "normal" } } });
        self.patch(&format!("{ARGO}/namespaces/argocd/applications/{application}"), &request);
    }

    /// The `uid` and `resourceVersion` of what apps are made of, by `kind/name`.
    pub fn objects(&self, namespace: &str) -> BTreeMap<String, (Value, Value)> {
        let others = [("api/v1", "services"), ("api/v1", "configmaps")];
        let mut objects = BTreeMap::new();
        for (api, kind) in WORKLOAD_KINDS.into_iter().chain(others) {
            for mut object in self.list(&format!("{api}/namespaces/{namespace}/{kind}")) {
                let meta = &mut object["metadata"];
                let name = format!("{kind}/{}", meta["name"].as_str().unwrap());
                objects.insert(name, (meta["uid"].take(), meta["resourceVersion"].take()));
            }
        }
        objects
    }

    pub fn names(&self, path: &str) -> BTreeSet<String> {
        self.list(path).iter().map(|object| object["metadata"]["name"].as_str().unwrap().to_owned()).collect()
    }

    pub fn set_phase(&self, namespace: &str, rollout: &str, phase: &'static str) {
        self.phases.lock().unwrap().insert((namespace.to_owned(), rollout.to_owned()), phase);
    }

    /// The cluster has no node to run a pod on, and no volume to bind.
    fn stand_in_for_nodes(&self) {
        let (since, done) = ("2026-01-01T00:00:00Z", |kind| json!({ "type": kind, "status": "True" }));
        for (api, kind) in [("apis/batch/v1", "jobs"), ("api/v1", "pods"), ("api/v1", "persistentvolumeclaims")] {
            for object in self.list(&format!("{api}/{kind}")) {
                let (meta, is_pending) = (&object["metadata"], object["status"]["phase"] == "Pending");
                let (namespace, name) = (meta["namespace"].as_str().unwrap(), meta["name"].as_str().unwrap());
                let status = match name {
                    "orders-migrate" if object["status"]["succeeded"].is_null() => json!({
                        "startTime": since, "completionTime": since, "succeeded": 1,
                        "conditions": [done("SuccessCriteriaMet"), done("Complete")],
                    }),
                    "bound" if is_pending => json!({ "phase": "Bound" }),
                    _ if is_pending && meta["ownerReferences"][0]["kind"] == "ReplicaSet" => {
                        json!({ "phase": "Running", "conditions": [done("Ready")] })
                    }
                    _ => continue,
                };
                let path = format!("{api}/namespaces/{namespace}/{kind}/{name}/status");
                self.call_as("admin", Method::PATCH, &path, &json!({ "status": status }));
            }
        }
    }

    fn report_statuses(&self) {
        self.stand_in_for_nodes();
        for (api, kind) in WORKLOAD_KINDS {
            for object in self.list(&format!("{api}/{kind}")) {
                let text = |field: &str| object["metadata"][field].as_str().unwrap().to_owned();
                let (namespace, name, generation) =
                    (text("namespace"), text("name"), &object["metadata"]["generation"]);
                let phase = self.phases.lock().unwrap().get(&(namespace.clone(), name.clone())).copied();
                let condition = |kind, reason| {
                    let since = "2026-01-01T00:00:00Z";
                    json!([{ "type": kind, "status": "True", "reason": reason, "message": "", "lastTransitionTime": since }])
                };
                let (status, is_written) = match kind {
                    "rollouts" => {
                        let status = json!({ "observedGeneration": generation.to_string(), "phase": phase.unwrap_or("Healthy") });
                        let is_written =
                            ["observedGeneration", "phase"].iter().all(|it| object["status"][it] == status[it]);
                        (status, is_written)
                    }
                    "horizontalpodautoscalers" => (
                        json!({ "desiredReplicas": 2, "conditions": condition("AbleToScale", "ReadyForNewScale") }),
                        object["status"]["conditions"].is_array(),
                    ),
                    _ => (
                        json!({ "conditions": condition("DisruptionAllowed", "SufficientPods") }),
                        object["status"]["conditions"].is_array(),
                    ),
                };
                if !is_written {
                    // It may have been deleted meanwhile.
                    let path = format!("{api}/namespaces/{namespace}/{kind}/{name}/status");
                    self.call_as("admin", Method::PATCH, &path, &json!({ "status": status }));
                }
            }
        }
    }
}

/// Runs `kubectl` as the admin, with `input` on its standard input.
pub fn kubectl(args: &str, input: &str) -> Ran {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(input.as_bytes()).unwrap();
    Ran::of(Command::new("kubectl").args(args.split(' ')).stdin(Stdio::from(file.reopen().unwrap())))
}

/// Every request that Tenantry has made in any test, oldest first.
pub fn audit() -> Vec<Value> {
    let log = std::fs::read_to_string(std::env::var("CLUSTER_AUDIT_LOG").unwrap()).unwrap();
    log.lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
}
