//! A real Gitea, whose `main` needs a review, and which sends its own webhooks.

use std::fs;
use std::net::TcpListener;
use std::process::{Child, Command, Stdio};

use base64::prelude::{BASE64_STANDARD, Engine};
use reqwest::Method;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::{AUTH, SECRET, request_of, resting};
use crate::harness::{GitHost, Ran, Reply, Repository, World, assert_mentions, column, eventually, http, run};

const PASSWORD: &str = "only-for-this-test";
const REPOSITORY: &str = "repos/reviewer/tenants";

struct Gitea {
    host: String,
    folder: TempDir,
    server: Child,
}

impl Drop for Gitea {
    fn drop(&mut self) {
        drop((self.server.kill(), self.server.wait()));
    }
}

impl Gitea {
    fn start() -> Self {
        let (folder, port) =
            (tempfile::tempdir().unwrap(), TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port());
        let (root, settings) = (folder.path().display(), folder.path().join("app.ini"));
        // CI may run as root.
        let text = format!(
            "I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true\nWORK_PATH = {root}\n[database]\nDB_TYPE = sqlite3\n\
             [repository]\nROOT = {root}/repositories\n[security]\nINSTALL_LOCK = true\nPASSWORD_HASH_ALGO = pbkdf2_v1\n\
             [server]\nHTTP_ADDR = 127.0.0.1\nHTTP_PORT = {port}\nROOT_URL = http://127.0.0.1:{port}/\nDISABLE_SSH = true\n\
             OFFLINE_MODE = true\n[webhook]\nALLOWED_HOST_LIST = loopback\n[cron]\nENABLED = false\n\
             [cron.update_checker]\nENABLED = false\n[actions]\nENABLED = false\n[oauth2]\nENABLED = false\n"
        );
        fs::write(&settings, text).unwrap();
        let gitea = |line: &str| {
            let mut command = Command::new("gitea");
            command.args(line.split(' ')).arg("--config").arg(&settings).env("HOME", folder.path());
            command
        };
        Ran::of(&mut gitea("migrate")).ok();
        for user in ["reviewer", "bot"] {
            let fields = format!("--username {user} --email {user}@example.com --password {PASSWORD}");
            Ran::of(&mut gitea(&format!("admin user create {fields} --must-change-password=false"))).ok();
        }
        let server = gitea("web").stdout(Stdio::null()).spawn().unwrap();
        eventually("Gitea", || std::net::TcpStream::connect(("127.0.0.1", port)).ok());
        let gitea = Self { host: format!("127.0.0.1:{port}"), folder, server };

        gitea
            .call(
                "reviewer",
                Method::POST,
                "user/repos",
                &json!({ "name": "tenants", "private": true, "auto_init": true }),
            )
            .ok();
        gitea.review(Method::PUT, "collaborators/bot", &json!({ "permission": "write" })).ok();
        let only_reviewer = json!({
            "rule_name": "main", "required_approvals": 1,
            "enable_push": true, "enable_push_whitelist": true, "push_whitelist_usernames": ["reviewer"],
        });
        gitea.review(Method::POST, "branch_protections", &only_reviewer).ok();
        gitea
    }

    fn call(&self, user: &str, method: Method, path: &str, body: &Value) -> Reply {
        let request = http().request(method, format!("http://{}/api/v1/{path}", self.host));
        Reply::of(request.basic_auth(user, Some(PASSWORD)).json(body))
    }

    fn review(&self, method: Method, path: &str, body: &Value) -> Reply {
        self.call("reviewer", method, &format!("{REPOSITORY}/{path}"), body)
    }

    fn get(&self, path: &str) -> Value {
        self.review(Method::GET, path, &Value::Null).ok()
    }

    /// An installation whose plane `p` is on this host.
    fn world(&self) -> World {
        let mut world = World::on(GitHost::http);
        world.tenants = Repository { path: self.folder.path().join("repositories/reviewer/tenants.git") };
        let token = self.call(
            "bot",
            Method::POST,
            "users/bot/tokens",
            &json!({ "name": "it", "scopes": ["write:repository"] }),
        );
        let login = json!({ "type": "token", "token": token.ok()["sha1"], "webhook_secret": SECRET });
        world.set_git_credentials(&json!({ &self.host: login }));
        world.save(&["auth", "billing"]);
        let url = format!("http://{}/reviewer/tenants.git", self.host);
        let git = json!({ "url": url, "mode": "pull_request", "host": "gitea" });
        world.put("app-planes/p", &json!({ "app_group": "g", "git": git })).ok();
        world.expect("app-planes/p", "SUCCESS");
        self.add_webhook(&world);
        world
    }

    fn add_webhook(&self, world: &World) {
        let url = format!("{}/v1/app-planes/p/webhook", world.endpoints.api);
        let config = json!({ "url": url, "content_type": "json", "secret": SECRET });
        let hook = json!({ "type": "gitea", "active": true, "events": ["push", "pull_request"], "config": config });
        self.review(Method::POST, "hooks", &hook).ok();
    }

    fn approve(&self, number: usize) {
        self.review(Method::POST, &format!("pulls/{number}/reviews"), &json!({ "event": "APPROVED" })).ok();
    }

    /// Gitea refuses for a moment after each push, while it looks for conflicts.
    fn merge(&self, number: usize, style: &str) {
        self.approve(number);
        let merge = || self.review(Method::POST, &format!("pulls/{number}/merge"), &json!({ "Do": style }));
        eventually("the merge", || (merge().status == 200).then_some(()));
    }

    fn commit(&self, branch: &str, path: &str, (from, to): (&str, &str)) {
        let file = self.get(&format!("contents/{path}?ref={branch}"));
        let text = String::from_utf8(BASE64_STANDARD.decode(file["content"].as_str().unwrap()).unwrap()).unwrap();
        let edit =
            json!({ "branch": branch, "sha": file["sha"], "content": BASE64_STANDARD.encode(text.replace(from, to)) });
        self.review(Method::PUT, &format!("contents/{path}"), &edit).ok();
    }

    fn branch(&self, number: usize) -> String {
        self.get(&format!("pulls/{number}"))["head"]["ref"].as_str().unwrap().to_owned()
    }
}

#[test]
#[ignore = "needs gitea"]
fn an_onboarding_two_waves_and_a_rollback_each_go_through_a_review() {
    let gitea = Gitea::start();
    let world = gitea.world();
    run(&world, "plane check p").ok();
    for (tenant, style) in [("a", "merge"), ("b", "rebase")] {
        world.create(tenant);
        gitea.merge(request_of(&world, tenant), style);
        world.assert_apps(tenant, &["auth-back", "billing"]);
    }
    world.label("a", "canary");
    world.save(&["auth:2.0.0", "billing"]);
    world.amend("g", &json!({ "strategy": { "waves": [{ "labels": { "ring": "canary" }, "soak_seconds": 1 }] } })).ok();
    let rollout = world.propagate();
    let first = request_of(&world, "a");
    resting(&world, &rollout);
    assert_eq!(world.get("tenants/b")["pull_request"], json!(null));

    let branch = gitea.branch(first);
    gitea.commit(&branch, AUTH, ("replicas: 2", "replicas: 7"));
    gitea.commit("main", "README.md", ("tenants", "Moved"));
    eventually("the base in the request", || {
        world.tenants.git(&["show", &format!("{branch}:README.md")]).contains("Moved").then_some(())
    });
    gitea.merge(first, "squash");
    gitea.merge(request_of(&world, "b"), "squash");
    world.expect(&rollout, "SUCCESS");
    assert_mentions(&world.tenants.read(AUTH), &["auth:2.0.0", "replicas: 7"]);
    assert_eq!(world.image("b", "auth-back"), "saas/dev/auth:2.0.0");

    let rollback = world.post("app-groups/g/rollback").rollout();
    resting(&world, &rollback);
    gitea.merge(request_of(&world, "a"), "merge");
    world.expect(&rollback, "SUCCESS");
    assert_mentions(&world.tenants.read(AUTH), &["auth:1.0.0", "replicas: 7"]);
    assert_eq!(column(&gitea.get("pulls?state=all"), "merged"), [true; 5]);
}

#[test]
#[ignore = "needs gitea"]
fn a_kill_opens_no_second_request_a_close_halts_the_wave_and_auto_merge_waits_for_the_review() {
    let gitea = Gitea::start();
    let mut world = gitea.world();
    // Once with the branch pushed, and once with the request opened.
    for (tenant, has_request) in [("a", false), ("b", true)] {
        let (branches, requests) = (world.tenants.git(&["branch"]).lines().count(), gitea.get("pulls?state=all"));
        world.create(tenant);
        eventually("the moment", || match has_request {
            false => (world.tenants.git(&["branch"]).lines().count() > branches).then_some(()),
            true => (gitea.get("pulls?state=all") != requests).then_some(()),
        });
        world.dev.kill();
        world.dev.start_again();
        gitea.add_webhook(&world);
        gitea.merge(request_of(&world, tenant), "squash");
        world.assert_apps(tenant, &["auth-back", "billing"]);
        eventually("its branch to go", || (world.tenants.git(&["branch"]).lines().count() == 1).then_some(()));
    }
    assert_eq!(column(&gitea.get("pulls?state=all"), "merged"), [true; 2]);
    // A request whose branch is gone is found by this.
    assert_mentions(&gitea.get("pulls/1")["head"]["label"], &["tenantry-p-"]);

    world.label("a", "canary");
    world.save(&["auth:2.0.0", "billing"]);
    world.amend("g", &json!({ "strategy": { "waves": [{ "labels": { "ring": "canary" } }] } })).ok();
    let rollout = world.propagate();
    gitea.review(Method::PATCH, &format!("pulls/{}", request_of(&world, "a")), &json!({ "state": "closed" })).ok();
    assert_mentions(&world.expect(&rollout, "FAILED")["error"], &["budget"]);
    assert_eq!(["a", "b"].map(|id| world.image(id, "auth-back")), ["saas/dev/auth:1.0.0"; 2]);

    let mut plane = world.get("app-planes/p");
    plane["git"]["auto_merge"] = json!(true);
    world.put("app-planes/p", &plane).ok();
    world.post(&format!("{rollout}/retry")).ok();
    for id in ["a", "b"] {
        let number = request_of(&world, id);
        assert_eq!(world.image(id, "auth-back"), "saas/dev/auth:1.0.0");
        gitea.approve(number);
        world.expect(&format!("tenants/{id}"), "SUCCESS");
    }
    world.expect(&rollout, "SUCCESS");
    assert_eq!(["a", "b"].map(|id| world.image(id, "auth-back")), ["saas/dev/auth:2.0.0"; 2]);
}
