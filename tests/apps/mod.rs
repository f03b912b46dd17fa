//! Apps as they are: with several images, a shared image or none, and with what `tenantry.yaml` says of them.

mod declarations;
mod digests;
mod images;
mod init;
mod layouts;
mod needs;
mod template_commit;

use serde_json::json;

use crate::harness::{GitHost, MANIFEST, World, run};

pub const APPS: &str = "tenants/default/apps";
pub const JOB: &str = "\
kind: Job
metadata:
  name: migrate
spec:
  containers:
    - name: migrate
      image: ${{ images.api-migrate.image }}
";
const IMAGES: [&str; 5] = ["api", "api-migrate", "auth", "billing", "search"];

impl World {
    /// Each path is from the template's `apps/`.
    pub fn write_apps(&self, files: &[(&str, &str)]) {
        self.template.write(files.iter().map(|(path, text)| (format!("{APPS}/{path}"), *text)));
    }

    /// `api` has a migration Job with its own image, `worker` runs the image of `api`, and both need `redis`, which has
    /// none. They are on, beside `auth`.
    fn product(tenants: &[&str]) -> Self {
        let world = Self::on(GitHost::http);
        world.set_registry(&IMAGES);
        world.write_apps(&[
            ("api/tenantry.yaml", "images: [api, api-migrate]\nneeds: [redis]\n"),
            ("api/app.yaml", MANIFEST),
            ("api/job.yaml", JOB),
            ("worker/tenantry.yaml", "images: [api]\nneeds: [redis]\n"),
            ("worker/app.yaml", MANIFEST),
            ("redis/tenantry.yaml", "images: []\n"),
            ("redis/app.yaml", &MANIFEST.replace("${{ app.image }}", "redis:7")),
        ]);
        let mut group = world.group(&["auth", "api", "api-migrate"]);
        group["apps"] = json!([{ "name": "redis" }, { "name": "worker" }]);
        world.put("app-groups/g", &group).ok();
        world.put("app-planes/p", &world.plane("tenants")).ok();
        world.onboard(tenants);
        world
    }

    /// Runs each line of the program, and expects it to pass.
    #[track_caller]
    pub fn run_all(&self, lines: &[&str]) {
        for line in lines {
            run(self, line).ok();
        }
    }

    /// What follows the repository in `api`, in its Job and in `worker`, as Git has it.
    #[track_caller]
    fn product_tags(&self, tenant: &str) -> [String; 3] {
        ["api/app", "api/job", "worker/app"].map(|file| {
            let manifest = self.yaml(&format!("tenants/{tenant}/apps/{file}.yaml"));
            manifest["spec"]["containers"][0]["image"].as_str().unwrap().split_once(':').unwrap().1.to_owned()
        })
    }

    /// The files that the last commit changed.
    fn changed(&self) -> Vec<String> {
        self.tenants.git(&["diff", "--name-only", "main~", "main"]).lines().map(str::to_owned).collect()
    }
}
