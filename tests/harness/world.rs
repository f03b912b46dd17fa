//! A small installation: a template of four apps, a tenants repository over HTTP, and a `dev` for them.

use std::fs;
use std::ops::Deref;
use std::path::Path;

use serde_json::{Value, json};
use tempfile::TempDir;

use super::{Dev, GitHost, Repository};

pub const MANIFEST: &str = "\
kind: Deployment
metadata:
  name: ${{ app.name }}
  namespace: ${{ tenant.namespace }}
spec:
  env: ${{ env }}
  replicas: ${{ vars.replicas }}
  containers:
    - name: app
      image: ${{ app.image }}
";
const APPS: [&str; 4] = ["auth", "billing", "c2c-park", "search"];

pub struct World {
    pub dev: Dev,
    pub host: GitHost,
    pub template: Repository,
    pub tenants: Repository,
    pub root: TempDir,
}

impl Deref for World {
    type Target = Dev;
    fn deref(&self) -> &Dev {
        &self.dev
    }
}

impl World {
    /// With nothing in the table, and an empty tenants repository.
    pub fn on(host: fn(&Path) -> GitHost) -> Self {
        let root = tempfile::tempdir().unwrap();
        let host = host(root.path());
        let template = Repository::create(root.path().join("template.git"));
        let mut files = vec![("tenants/default/base/namespace.yaml".to_owned(), "name: ${{ tenant.namespace }}\n")];
        for folder in ["auth-back", "billing", "c2c-park-back", "search"] {
            files.push((format!("tenants/default/apps/{folder}/app.yaml"), MANIFEST));
            files.push((format!("tenants/default/apps/{folder}/service.yaml"), "kind: Service\n"));
        }
        template.write(files);

        let certificate = root.path().join("ca.pem");
        fs::write(&certificate, host.certificate.clone().unwrap_or_default()).unwrap();
        let dev = Dev::start(&root.path().join("dev"), |dev| {
            dev.arg("--empty").env("SSL_CERT_FILE", certificate);
        });
        let world = Self { dev, host, template, tenants: Repository::create(root.path().join("tenants.git")), root };
        world.set_registry(&APPS);
        world
    }

    /// With the group `g`, which has all but `search` on, the plane `p`, and `tenants` onboarded.
    pub fn with(tenants: &[&str]) -> Self {
        let world = Self::on(GitHost::http);
        world.set_up(tenants);
        world
    }

    pub fn set_up(&self, tenants: &[&str]) {
        self.save(&["auth", "billing", "c2c-park"]);
        self.put("app-planes/p", &self.plane("tenants")).ok();
        self.expect("app-planes/p", "SUCCESS");
        self.onboard(tenants);
    }

    pub fn set_registry(&self, images: &[impl AsRef<str>]) {
        let repository =
            |image: &_| (format!("saas/dev/{}", AsRef::<str>::as_ref(image)), json!(["1.0.0", "1.10", "2.0.0"]));
        fs::write(self.dir.join("registry.json"), Value::from_iter(images.iter().map(repository)).to_string()).unwrap();
    }

    pub fn set_git_credentials(&self, hosts: &Value) {
        fs::write(self.dir.join("secrets.json"), json!({ "tenantry/git-credentials": hosts }).to_string()).unwrap();
    }

    /// A group with `apps` on. Each is an image name, at 1.0.0 unless `:tag` follows.
    pub fn group(&self, apps: &[&str]) -> Value {
        let entry = |app: &&str| {
            let (name, tag) = app.split_once(':').unwrap_or((app, "1.0.0"));
            json!({ "repository_name": format!("saas/dev/{name}"), "tag": tag, "is_use": true })
        };
        json!({
            "env": "dev",
            "vars": { "replicas": 2 },
            "registry": { "prefix": "saas/dev/" },
            "template": { "url": format!("{}/template.git", self.host.url) },
            "docker_infos": Value::from_iter(apps.iter().map(entry)),
        })
    }

    pub fn tenants_url(&self) -> String {
        format!("{}/tenants.git", self.host.url)
    }

    pub fn plane(&self, path: &str) -> Value {
        json!({ "app_group": "g", "git": { "url": self.tenants_url(), "branch": "main", "path": path } })
    }

    #[track_caller]
    pub fn save(&self, apps: &[&str]) -> Value {
        self.put("app-groups/g", &self.group(apps)).ok()
    }

    #[track_caller]
    pub fn create(&self, tenant: &str) {
        self.put(&format!("tenants/{tenant}"), &json!({ "app_plane": "p" })).ok();
    }

    #[track_caller]
    pub fn onboard(&self, tenants: &[&str]) {
        tenants.iter().for_each(|tenant| self.create(tenant));
        tenants.iter().for_each(|tenant| drop(self.expect(&format!("tenants/{tenant}"), "SUCCESS")));
    }

    /// The tenant, once it waits for something that is described with `words`.
    #[track_caller]
    pub fn waiting(&self, tenant: &str, words: &str) -> Value {
        let waits = |view: &Value| view["waiting_for"].to_string().contains(words);
        super::eventually(words, || Some(self.get(&format!("tenants/{tenant}"))).filter(waits))
    }

    /// Writes the request by which another program has a tenant's apps updated.
    pub fn ask_from_outside(&self, tenant: &str) {
        let mut request = self.current(&format!("TENANT#{tenant}"));
        (request["status"], request["change_spec"]) = (json!("READY"), json!("app-images:update:g"));
        self.put_item(&request);
    }

    /// Returns the rollout's path.
    #[track_caller]
    pub fn propagate(&self) -> String {
        let reply = self.post("app-groups/g/propagate");
        assert_eq!(reply.status, 202, "{}", reply.body);
        reply.rollout()
    }

    /// Saves `apps`, propagates, and expects the rollout to end with `status`.
    #[track_caller]
    pub fn roll_out(&self, apps: &[&str], status: &str) -> Value {
        self.save(apps);
        self.expect(&self.propagate(), status)
    }

    /// The API, the tenant's folders and its ApplicationSet's list all say that it has exactly `folders`.
    #[track_caller]
    pub fn assert_apps(&self, tenant: &str, folders: &[&str]) -> Value {
        let view = self.expect(&format!("tenants/{tenant}"), "SUCCESS");
        assert_eq!(view["apps"], json!(folders));
        assert_eq!(self.tenants.folders(&format!("tenants/{tenant}/apps")), folders);
        let set = self.yaml(&format!("tenants/{tenant}/applicationset.yaml"));
        assert_eq!(super::column(&set["spec"]["generators"][0]["list"]["elements"], "app"), folders);
        view
    }

    /// A file of the tenants repository, read by YAML 1.1's rules as Kubernetes reads it.
    #[track_caller]
    pub fn yaml(&self, path: &str) -> Value {
        let options = serde_saphyr::options! { legacy_octal_numbers: true, allow_numeric_underscores: true };
        serde_saphyr::from_str_with_options(&self.tenants.read(path), options).unwrap()
    }

    #[track_caller]
    pub fn image(&self, tenant: &str, folder: &str) -> Value {
        self.yaml(&format!("tenants/{tenant}/apps/{folder}/app.yaml"))["spec"]["containers"][0]["image"].take()
    }
}
