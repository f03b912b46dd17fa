//! A `dev` with the example's template, and a plane that is attached to the cluster by what `plane bootstrap` prints.

use std::fs;
use std::ops::Deref;
use std::path::Path;
use std::process::Command;
use std::sync::Mutex;

use serde_json::{Value, json};

use super::kubernetes::{KUBERNETES, kubectl};
use crate::harness::{Dev, GitHost, Ran, Repository, World, assert_mentions, eventually, run};

pub struct Attached {
    pub world: World,
    pub plane: &'static str,
    /// Fields that each save adds to the group.
    pub group_extras: Value,
}

impl Deref for Attached {
    type Target = World;
    fn deref(&self) -> &World {
        &self.world
    }
}

/// The only credential that `dev` gets. It is never the admin's.
fn write_kubeconfig(folder: &Path, token: &str) {
    let mut kubeconfig = KUBERNETES.kubeconfig.clone();
    let cluster = kubeconfig["clusters"][0]["name"].clone();
    kubeconfig["users"] = json!([{ "name": "it", "user": { "token": token } }]);
    let mut spoke = kubeconfig["clusters"][0].clone();
    (spoke["name"], spoke["cluster"]["server"]) = (json!("spoke"), json!(super::hub::SPOKE));
    kubeconfig["clusters"].as_array_mut().unwrap().push(spoke);
    kubeconfig["contexts"] = json!([
        { "name": "test", "context": { "cluster": cluster, "user": "it" } },
        { "name": "spoke", "context": { "cluster": "spoke", "user": "it" } },
    ]);
    fs::write(folder.join("kubeconfig.new"), kubeconfig.to_string()).unwrap();
    fs::rename(folder.join("kubeconfig.new"), folder.join("kubeconfig")).unwrap();
}

impl Attached {
    /// With `apps` on, and `tenants` onboarded.
    pub fn with(plane: &'static str, apps: &[&str], tenants: &[&str]) -> Self {
        let attached = Self::before_bootstrap(plane, apps);
        attached.bootstrap();
        attached.onboard(tenants);
        attached
    }

    pub fn before_bootstrap(plane: &'static str, apps: &[&str]) -> Self {
        let root = tempfile::tempdir().unwrap();
        let template = Repository::create(root.path().join("template.git"));
        let example = concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/template/.");
        template.change(|checkout| drop(Ran::of(Command::new("cp").args(["-R", example]).arg(checkout)).ok()));
        let tenants = Repository::create(root.path().join("tenants.git"));
        tenants.write([("README.md", "Tenants.\n")]);

        write_kubeconfig(root.path(), KUBERNETES.token("tenantry"));
        let dev = Dev::start(&root.path().join("dev"), |dev| {
            dev.args(["--empty", "--kubeconfig"]).arg(root.path().join("kubeconfig")).env_remove("KUBECONFIG");
        });
        let world = World { dev, host: GitHost::http(root.path()), template, tenants, root };
        world.set_registry(&["auth", "billing", "c2c-park", "gateway", "notifier", "portal", "reports", "search"]);
        let attached = Self { world, plane, group_extras: json!({}) };
        attached.save(apps);
        attached.save_plane(json!({}));
        attached
    }

    pub fn bootstrap(&self) {
        // Every plane's manifests hold the same RBAC objects.
        static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
        let _turn = ONE_AT_A_TIME.lock();
        kubectl("apply -f -", &run(self, &format!("plane bootstrap {}", self.plane)).ok()).ok();
    }

    pub fn use_token(&self, token: &str) {
        write_kubeconfig(self.root.path(), token);
    }

    pub fn save_plane(&self, extras: Value) {
        let (mut plane, path) = (self.world.plane("tenants"), format!("app-planes/{}", self.plane));
        plane["cluster"] = json!({ "context": "test" });
        self.put(&path, &merged(plane, &extras)).ok();
        self.expect(&path, "SUCCESS");
    }

    pub fn save(&self, apps: &[&str]) {
        let mut group = self.group(apps);
        group["vars"] = json!({ "domain": "example.com", "currency": "KRW", "log_level": "info", "max_replicas": 4 });
        self.put("app-groups/g", &merged(group, &self.group_extras)).ok();
    }

    /// Saves the group with a deadline that a test can wait out.
    pub fn hurry(&mut self, apps: &[&str]) {
        self.group_extras["deadline_seconds"] = json!(20);
        self.save(apps);
    }

    pub fn create(&self, tenant: &str) {
        self.put(&format!("tenants/{tenant}"), &json!({ "app_plane": self.plane })).ok();
    }

    #[track_caller]
    pub fn onboard(&self, tenants: &[&str]) {
        tenants.iter().for_each(|tenant| self.create(tenant));
        tenants.iter().for_each(|tenant| drop(self.verified(tenant)));
    }

    #[track_caller]
    pub fn roll_out(&self, apps: &[&str], status: &str) -> Value {
        self.save(apps);
        self.expect(&self.propagate(), status)
    }

    #[track_caller]
    pub fn verified(&self, tenant: &str) -> Value {
        let view = self.expect(&format!("tenants/{tenant}"), "SUCCESS");
        assert_eq!(view["verified"], true, "{view}");
        view
    }

    #[track_caller]
    pub fn failed(&self, tenant: &str, naming: &[&str]) -> Value {
        let view = self.expect(&format!("tenants/{tenant}"), "FAILED");
        assert_mentions(
            &format!("{} {}", view["error"].as_str().unwrap(), view["next_step"].as_str().unwrap()),
            naming,
        );
        view
    }

    pub fn retry(&self, tenant: &str) {
        self.post(&format!("tenants/{tenant}/retry")).ok();
    }

    /// The tenant, once it says that it waits for `reason`.
    #[track_caller]
    pub fn waiting_for(&self, tenant: &str, reason: &str) -> Value {
        let says_so = |view: &Value| view["waiting_for"].to_string().contains(reason);
        let view = eventually(reason, || Some(self.get(&format!("tenants/{tenant}"))).filter(says_so));
        assert_eq!((&view["status"], &view["verified"]), (&json!("IN_PROGRESS"), &json!(false)));
        view
    }

    /// Edits the tenant's ApplicationSet by hand, and waits until the cluster shows it.
    pub fn edit_set(&self, tenant: &str, (from, to): (&str, &str), is_done: impl Fn() -> bool) {
        self.tenants.replace(&format!("tenants/{tenant}/applicationset.yaml"), from, to);
        KUBERNETES.refresh(tenant);
        eventually("the edit to reach the cluster", || is_done().then_some(()));
    }

    pub fn set_secrets(&self, secrets: &Value) {
        fs::write(self.dir.join("secrets.json"), secrets.to_string()).unwrap();
    }
}

fn merged(mut base: Value, extras: &Value) -> Value {
    base.as_object_mut().unwrap().extend(extras.as_object().unwrap().clone());
    base
}
