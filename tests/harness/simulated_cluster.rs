//! A Kubernetes API on loopback, with an Argo CD that has always just synced the tip of a tenants repository.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use axum::body::Bytes;
use axum::http::{Method, StatusCode, Uri};
use axum::{Json, Router};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::net::TcpListener;
use tokio::task::JoinHandle;

use super::{RUNTIME, Repository};

/// Each tenant's folder is a parent Application and a namespace, and each folder in its `apps/` is an Application.
pub struct SimulatedCluster {
    state: Arc<Mutex<State>>,
    folder: TempDir,
    server: JoinHandle<()>,
}

struct State {
    repository: Repository,
    path: String,
    revision: String,
    /// The text of each app's files at that revision, by tenant and app.
    tenants: BTreeMap<String, BTreeMap<String, String>>,
    sick_tags: BTreeSet<String>,
    has_hub: bool,
    /// What was written through the API, by kind, namespace and name.
    written: BTreeMap<(String, String, String), Value>,
}

impl SimulatedCluster {
    /// For a plane's `cluster.context`.
    pub const CONTEXT: &str = "simulated";
    /// For `cluster.argocd.context`, after [`Self::add_hub`].
    pub const HUB: &str = "hub";

    /// `path` is the plane's `git.path`, on the branch `main`.
    pub fn start(repository: &Repository, path: &str) -> Self {
        let state = Arc::new(Mutex::new(State {
            repository: Repository { path: repository.path.clone() },
            path: path.to_owned(),
            revision: String::new(),
            tenants: BTreeMap::new(),
            sick_tags: BTreeSet::new(),
            has_hub: false,
            written: BTreeMap::new(),
        }));
        let served = state.clone();
        let router = Router::new().fallback(async move |method: Method, uri: Uri, body: Bytes| {
            let body = serde_json::from_slice(&body).unwrap_or_default();
            let (status, reply) = served.lock().unwrap().answer(&method, uri.path(), body);
            (status, Json(reply))
        });
        let listener = RUNTIME.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
        let kubeconfig = kubeconfig_for(&format!("http://{}", listener.local_addr().unwrap()));
        let server = RUNTIME.spawn(async { axum::serve(listener, router).await.unwrap() });
        let cluster = Self { state, folder: tempfile::tempdir().unwrap(), server };
        fs::write(cluster.kubeconfig(), kubeconfig.to_string()).unwrap();
        cluster
    }

    /// The file for `tenantry dev --kubeconfig`.
    pub fn kubeconfig(&self) -> PathBuf {
        self.folder.path().join("kubeconfig")
    }

    /// From now on Argo CD is in the namespace `gitops` of another cluster, and neither serves the other's kinds.
    pub fn add_hub(&self) {
        self.state.lock().unwrap().has_hub = true;
    }

    /// An object that was written through the API, or null.
    pub fn written(&self, kind: &str, namespace: &str, name: &str) -> Value {
        let key = (kind.to_owned(), namespace.to_owned(), name.to_owned());
        self.state.lock().unwrap().written.get(&key).cloned().unwrap_or_default()
    }

    /// From now on, an app whose files name a sick tag is Degraded.
    pub fn set_sick(&self, tag: &str, is_sick: bool) {
        let sick_tags = &mut self.state.lock().unwrap().sick_tags;
        if is_sick {
            sick_tags.insert(tag.to_owned());
        } else {
            sick_tags.remove(tag);
        }
    }
}

impl Drop for SimulatedCluster {
    fn drop(&mut self) {
        self.server.abort();
    }
}

/// The certificate is never used. Without one, each connection would load all those of the system.
fn kubeconfig_for(url: &str) -> Value {
    let certificate = rcgen::generate_simple_self_signed([]).unwrap().cert;
    let pem = format!(
        "-----BEGIN CERTIFICATE-----\n{}\n-----END CERTIFICATE-----\n",
        BASE64_STANDARD.encode(certificate.der())
    );
    let cluster = json!({ "server": url, "certificate-authority-data": BASE64_STANDARD.encode(pem) });
    let mut hub = cluster.clone();
    hub["server"] = json!(format!("{url}/hub"));
    json!({
        "clusters": [{ "name": "it", "cluster": cluster }, { "name": "hub", "cluster": hub }],
        "users": [{ "name": "it", "user": {} }],
        "contexts": [
            { "name": SimulatedCluster::CONTEXT, "context": { "cluster": "it", "user": "it" } },
            { "name": SimulatedCluster::HUB, "context": { "cluster": "hub", "user": "it" } },
        ],
    })
}

impl State {
    /// Selectors are ignored, so a list may hold more than was asked for.
    fn answer(&mut self, method: &Method, path: &str, body: Value) -> (StatusCode, Value) {
        self.sync();
        let (kind, namespace, name) = address(path.trim_start_matches("/hub"));
        let is_of_argocd = kind.starts_with("application") || kind == "appprojects";
        if kind != "selfsubjectaccessreviews" && path.starts_with("/hub") != (self.has_hub && is_of_argocd) {
            return refusal(StatusCode::FORBIDDEN, "Forbidden", kind);
        }
        let name = name.or(body["metadata"]["name"].as_str()).unwrap_or_default().to_owned();
        let key = (kind.to_owned(), namespace.to_owned(), name.clone());
        let mut objects = self.objects(kind);
        objects.retain(|it| namespace.is_empty() || it["metadata"]["namespace"] == namespace);
        let found = objects.iter().find(|it| it["metadata"]["name"] == name).cloned();
        let reply = match (method.as_str(), found) {
            ("GET", _) if name.is_empty() => json!({ "metadata": {}, "items": objects }),
            ("GET", _) if kind == "applicationsets" => json!({ "metadata": { "name": name } }),
            ("POST", _) if kind == "selfsubjectaccessreviews" => json!({ "status": { "allowed": true } }),
            ("POST", Some(_)) => return refusal(StatusCode::CONFLICT, "AlreadyExists", &name),
            ("POST" | "PUT", _) => {
                let mut object = body;
                object["metadata"]["namespace"] = json!(namespace);
                object["metadata"]["resourceVersion"] = json!("1");
                if kind == "resourcequotas" {
                    object["status"] = object["spec"].clone();
                }
                self.written.insert(key, object.clone());
                object
            }
            ("DELETE", Some(object)) => {
                self.written.retain(|other, _| *other != key && !(kind == "namespaces" && other.1 == name));
                object
            }
            // The only patch is a request to refresh.
            (_, Some(object)) => object,
            (_, None) => return refusal(StatusCode::NOT_FOUND, "NotFound", &name),
        };
        (StatusCode::OK, reply)
    }

    fn sync(&mut self) {
        let Some(tip) = self.repository.tip().filter(|tip| *tip != self.revision) else { return };
        self.tenants.clear();
        for (path, text) in self.repository.texts(&tip) {
            let Some(path) = path.strip_prefix(&format!("{}/", self.path)) else { continue };
            let Some((tenant, path)) = path.split_once('/') else { continue };
            let apps = self.tenants.entry(tenant.to_owned()).or_default();
            if let Some((app, _)) = path.strip_prefix("apps/").and_then(|path| path.split_once('/')) {
                apps.entry(app.to_owned()).or_default().push_str(&text);
            }
        }
        self.revision = tip;
    }

    fn objects(&self, kind: &str) -> Vec<Value> {
        let written = self.written.iter().filter(|(key, _)| key.0 == kind);
        let mut objects = Vec::from_iter(written.map(|(_, object)| object.clone()));
        for (tenant, apps) in &self.tenants {
            if kind == "applications" {
                objects.push(self.parent(tenant, tenant));
                objects.extend(self.has_hub.then(|| self.parent(tenant, &format!("{tenant}---list"))));
                objects.extend(apps.iter().map(|(app, text)| self.application(tenant, app, text)));
            } else if kind == "persistentvolumeclaims" {
                for (app, text) in apps {
                    objects.extend(claims_in(text).iter().map(|name| claim(tenant, app, name)));
                }
            }
        }
        objects
    }

    fn argo_namespace(&self) -> &'static str {
        if self.has_hub { "gitops" } else { "argocd" }
    }

    fn parent(&self, tenant: &str, name: &str) -> Value {
        let has_set = self.has_hub == (name != tenant);
        json!({
            "metadata": { "name": name, "namespace": self.argo_namespace(), "labels": { "tenantry.io/tenant": tenant } },
            "spec": { "source": { "path": format!("{}/{tenant}", self.path) } },
            "status": {
                "sync": { "status": "Synced", "revision": self.revision },
                "health": { "status": "Healthy" },
                "resources": Value::from_iter(has_set.then(|| json!({ "kind": "ApplicationSet", "name": tenant, "status": "Synced" }))),
            },
        })
    }

    fn application(&self, tenant: &str, app: &str, text: &str) -> Value {
        let is_sick = text.lines().filter_map(tag_in).any(|tag| self.sick_tags.contains(tag));
        let resource = |name| json!({ "version": "v1", "kind": "PersistentVolumeClaim", "namespace": tenant, "name": name, "status": "Synced" });
        json!({
            "metadata": {
                "name": format!("{tenant}--{app}"),
                "namespace": self.argo_namespace(),
                "labels": { "tenantry.io/tenant": tenant, "tenantry.io/app": app },
            },
            "spec": { "source": { "path": format!("{}/{tenant}/apps/{app}", self.path) } },
            "status": {
                "sync": { "status": "Synced", "revision": self.revision },
                "health": { "status": if is_sick { "Degraded" } else { "Healthy" } },
                "resources": Value::from_iter(claims_in(text).into_iter().map(resource)),
            },
        })
    }
}

/// The kind, the namespace and the name in the path of a request.
fn address(path: &str) -> (&str, &str, Option<&str>) {
    let before_resource = if path.starts_with("/apis/") { 4 } else { 3 };
    match Vec::from_iter(path.split('/').skip(before_resource))[..] {
        ["namespaces", namespace, kind] => (kind, namespace, None),
        ["namespaces", namespace, kind, name] => (kind, namespace, Some(name)),
        [kind] => (kind, "", None),
        [kind, name] => (kind, "", Some(name)),
        _ => panic!("the simulated cluster does not serve {path}"),
    }
}

fn refusal(status: StatusCode, reason: &str, name: &str) -> (StatusCode, Value) {
    let body = json!({
        "kind": "Status",
        "status": "Failure",
        "code": status.as_u16(),
        "reason": reason,
        "message": reason,
        "details": { "name": name },
    });
    (status, body)
}

fn claim(tenant: &str, app: &str, name: &str) -> Value {
    let tracking_id = format!("{tenant}--{app}:/PersistentVolumeClaim:{tenant}/{name}");
    let annotations = json!({ "argocd.argoproj.io/tracking-id": tracking_id });
    json!({ "metadata": { "name": name, "namespace": tenant, "annotations": annotations } })
}

/// A claim's name is the first `name:` after its `kind:`.
fn claims_in(text: &str) -> Vec<&str> {
    let documents = text.split("kind: PersistentVolumeClaim").skip(1);
    documents
        .filter_map(|rest| rest.split_once("name:")?.1.split([' ', '\n', ',', '}']).find(|it| !it.is_empty()))
        .collect()
}

fn tag_in(line: &str) -> Option<&str> {
    let names_tag = ["image:", "tag:", "newTag:"].iter().any(|key| line.contains(key));
    line.split('@').next()?.rsplit(':').next().filter(|_| names_tag).map(|tag| tag.trim_matches([' ', '"', '\'']))
}

impl Repository {
    /// The commit of `main`, if it has one. It mostly needs no process.
    pub fn tip(&self) -> Option<String> {
        let tip = fs::read_to_string(self.path.join("refs/heads/main"));
        let tip = tip.unwrap_or_else(|_| self.git(&["for-each-ref", "--format=%(objectname)", "refs/heads/main"]));
        Some(tip.trim().to_owned()).filter(|tip| !tip.is_empty())
    }

    /// Each text file of a commit that is not empty, by its path. It needs one process.
    pub fn texts(&self, commit: &str) -> BTreeMap<String, String> {
        let grep = super::git_command().arg("-C").arg(&self.path).args(["grep", "-zI", "-e", "", commit]).output();
        let (grep, mut texts) = (grep.unwrap(), BTreeMap::<String, String>::new());
        assert!(grep.stderr.is_empty(), "{}", String::from_utf8_lossy(&grep.stderr));
        for line in String::from_utf8_lossy(&grep.stdout).split_inclusive('\n') {
            let (path, line) = line[commit.len() + 1..].split_once('\0').unwrap();
            texts.entry(path.to_owned()).or_default().push_str(line);
        }
        texts
    }
}

#[test]
fn dev_verifies_changes_against_it_and_waits_for_a_sick_tag() {
    let mut world = super::World::on(super::GitHost::http);
    let cluster = super::SimulatedCluster::start(&world.tenants, "tenants");
    world.dev = super::Dev::start(&world.root.path().join("attached"), |dev| {
        dev.args(["--empty", "--kubeconfig"]).arg(cluster.kubeconfig());
    });
    world.set_registry(&["auth"]);
    world.save(&["auth"]);
    let mut plane = world.plane("tenants");
    plane["cluster"] = json!({ "context": SimulatedCluster::CONTEXT });
    world.put("app-planes/p", &plane).ok();
    world.expect("app-planes/p", "SUCCESS");
    world.onboard(&["a"]);
    assert_eq!(world.get("tenants/a")["verified"], true);

    cluster.set_sick("2.0.0", true);
    world.save(&["auth:2.0.0"]);
    let rollout = world.propagate();
    let is_degraded = || world.get("tenants/a")["waiting_for"].to_string().contains("Degraded");
    super::eventually("the sick app", || is_degraded().then_some(()));
    cluster.set_sick("2.0.0", false);
    world.expect(&rollout, "SUCCESS");

    world.delete("tenants/a").ok();
    world.expect("tenants/a", "DELETED");
}
