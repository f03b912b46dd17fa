//! Planes that publish by pull request: against stand-ins for GitHub and GitLab, and against a real Gitea.

mod branches;
mod changes;
mod gitea;
mod hosts;
mod unnoticed;

use std::ops::Deref;

use hmac::{Hmac, KeyInit, Mac};
use reqwest::Method;
use serde_json::{Value, json};
use sha2::Sha256;

use crate::harness::{GitHost, Reply, World, eventually, git};

const SECRET: &str = "shared with the host";
const AUTH: &str = "tenants/a/apps/auth-back/app.yaml";

/// The group `g` and the plane `p`, whose `main` takes no push.
struct Reviewed {
    world: World,
    host: &'static str,
}

impl Deref for Reviewed {
    type Target = World;
    fn deref(&self) -> &World {
        &self.world
    }
}

impl Reviewed {
    fn with(host: &'static str, tenants: &[&str]) -> Self {
        let world = World::on(GitHost::http);
        world.tenants.write([("README.md", "Tenants.\n")]);
        // Only a push over HTTP has a user.
        world.tenants.hook("pre-receive", "test -z \"$REMOTE_USER\" || ! grep -q refs/heads/main");
        let git = json!({ "url": world.host.add_forge(&world.tenants), "mode": "pull_request", "host": host });
        world.set_git_credentials(
            &json!({ world.host.name(): { "type": "token", "token": "t", "webhook_secret": SECRET } }),
        );
        world.save(&["auth", "billing"]);
        world.put("app-planes/p", &json!({ "app_group": "g", "git": git })).ok();
        world.expect("app-planes/p", "SUCCESS");
        let reviewed = Self { world, host };
        for tenant in tenants {
            reviewed.create(tenant);
            reviewed.merge(reviewed.request_of(tenant));
            reviewed.expect(&format!("tenants/{tenant}"), "SUCCESS");
        }
        reviewed
    }

    fn set_git(&self, field: &str, value: impl Into<Value>) -> Reply {
        let mut plane = self.get("app-planes/p");
        plane["git"][field] = value.into();
        self.put("app-planes/p", &plane)
    }

    /// The number of the request that the tenant waits for.
    #[track_caller]
    fn request_of(&self, tenant: &str) -> usize {
        request_of(self, tenant)
    }

    fn send_webhook(&self, secret: &str) -> Reply {
        let (request, body) = (self.request(Method::POST, "app-planes/p/webhook"), "{}");
        let signature = Hmac::<Sha256>::new_from_slice(secret.as_bytes()).unwrap().chain_update(body).finalize();
        Reply::of(match self.host {
            "gitlab" => request.header("x-gitlab-token", secret).body(body),
            _ => request
                .header("x-hub-signature-256", format!("sha256={}", hex::encode(signature.into_bytes())))
                .body(body),
        })
    }

    fn merge(&self, number: usize) {
        assert!(self.world.host.forge(|forge| forge.merge(number)));
        self.send_webhook(SECRET).ok();
    }

    fn close(&self, number: usize) {
        self.world.host.forge(|forge| forge.requests[number - 1].state = "closed");
        self.send_webhook(SECRET).ok();
    }

    fn numbers(&self, state: &str) -> Vec<usize> {
        self.world.host.forge(|forge| forge.numbers(state))
    }

    fn branch(&self, number: usize) -> String {
        self.world.host.forge(|forge| forge.requests[number - 1].branch.clone())
    }

    /// A file as the request has it, once it holds `words`.
    #[track_caller]
    fn proposed(&self, number: usize, path: &str, words: &str) -> String {
        let read = || self.tenants.git(&["show", &format!("{}:{path}", self.branch(number))]);
        eventually(words, || Some(read()).filter(|text| text.contains(words)))
    }

    /// A reviewer's commit on the request's branch.
    fn review(&self, number: usize, path: &str, edit: (&str, &str)) {
        self.commit_as(&["--message", "Review"], number, path, edit);
    }

    fn commit_as(&self, options: &[&str], number: usize, path: &str, (from, to): (&str, &str)) {
        let (checkout, branch) = (tempfile::tempdir().unwrap(), self.branch(number));
        git(checkout.path(), &["clone", "--quiet", "--branch", &branch, self.tenants.path.to_str().unwrap(), "."]);
        let file = checkout.path().join(path);
        std::fs::write(&file, std::fs::read_to_string(&file).unwrap().replace(from, to)).unwrap();
        git(checkout.path(), &[&["commit", "--all"], options].concat());
        git(checkout.path(), &["push", "--force"]);
    }
}

#[track_caller]
fn request_of(world: &World, tenant: &str) -> usize {
    let view = world.waiting(tenant, "is not merged yet");
    assert_eq!(view["status"], "IN_PROGRESS");
    serde_json::from_value(view["pull_request"]["number"].clone()).unwrap()
}

/// The links that the rollout waits for, once it has let go of its execution.
#[track_caller]
fn resting(world: &World, rollout: &str) -> Value {
    eventually("the rollout to rest", || {
        Some(world.get(rollout)["pull_requests"].take()).filter(|links| *links != json!([]))
    })
}
