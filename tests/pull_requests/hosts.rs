//! What differs between GitHub and GitLab.

use serde_json::json;

use super::{Reviewed, SECRET};
use crate::harness::{Refusal, assert_mentions, eventually, run};

const HOSTS: [&str; 2] = ["github", "gitlab"];

#[test]
fn a_lost_reply_and_a_rate_limit_open_no_second_request() {
    for host in HOSTS {
        let world = Reviewed::with(host, &[]);
        let status = if host == "github" { 403 } else { 429 };
        world.world.host.state().refusal = Some(Refusal { path: "/api/", status, retry_after: Some(1) });
        world.create("a");
        world.waiting("a", "asks for a pause");
        world.world.host.forge(|forge| forge.loses_reply = true);
        world.world.host.state().refusal = None;

        assert_eq!((world.request_of("a"), world.numbers("open")), (1, vec![1]));
        world.merge(1);
        world.assert_apps("a", &["auth-back", "billing"]);
        assert_eq!(world.tenants.git(&["branch", "--format=%(refname:short)"]), "main\n");
    }
}

#[test]
fn only_a_signed_webhook_is_heard_and_a_close_fails_the_tenants() {
    for host in HOSTS {
        let world = Reviewed::with(host, &[]);
        world.create("a");
        let number = world.request_of("a");
        for secret in ["", "guessed"] {
            world.send_webhook(secret).assert_refused(401, &["webhook_secret"]);
        }
        world.post("app-planes/none/webhook").assert_refused(401, &["webhook_secret"]);
        world.set_git("mode", "push").assert_refused(409, &["a has a pull request"]);

        world.close(number);
        let failed = world.expect("tenants/a", "FAILED");
        assert_eq!([&failed["error_code"], &failed["pull_request"]], [&json!("pull_request_closed"), &json!(null)]);
        world.post("tenants/a/retry").ok();
        world.merge(world.request_of("a"));
        world.assert_apps("a", &["auth-back", "billing"]);
        assert_mentions(&run(&world, "plane check p").ok(), &["git pull requests"]);
    }
}

#[test]
fn auto_merge_is_left_to_the_host_or_done_at_once_where_nothing_is_required() {
    for host in HOSTS {
        let world = Reviewed::with(host, &[]);
        world.set_git("auto_merge", true).ok();
        world.create("a");
        let number = world.request_of("a");
        eventually("auto-merge", || {
            world.world.host.forge(|forge| forge.requests[number - 1].merges_itself).then_some(())
        });
        assert_eq!(world.numbers("open"), [number]);
        world.merge(number);
        world.expect("tenants/a", "SUCCESS");

        world.world.host.forge(|forge| forge.has_no_checks = true);
        world.create("b");
        eventually("the merge", || (world.numbers("merged").len() == 2).then_some(()));
        world.send_webhook(SECRET).ok();
        world.assert_apps("b", &["auth-back", "billing"]);
    }
}

#[test]
fn settings_that_cannot_work_are_refused() {
    let world = Reviewed::with("github", &[]);
    world.set_git("host", json!(null)).assert_refused(422, &["git.host"]);
    world.set_git("host", "bitbucket").assert_refused(422, &["gitea"]);
    world.set_git("auto_merge", true).ok();
    world.set_git("mode", "push").assert_refused(422, &["auto_merge"]);
}
