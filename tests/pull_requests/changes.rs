//! Pull requests beside reviewers, newer changes, cancellations, rollbacks and offboardings.

use serde_json::{Value, json};

use super::{AUTH, Reviewed, SECRET, resting};
use crate::harness::{Refusal, assert_mentions, eventually, run};

#[test]
fn a_reviewers_commit_outlives_a_moved_base_and_a_newer_change_and_then_a_rollback() {
    let world = Reviewed::with("github", &["a", "b"]);
    world.save(&["auth:1.10", "billing"]);
    let first = world.propagate();
    let number = world.request_of("a");
    assert_eq!(resting(&world, &first), json!([world.get("tenants/b")["pull_request"]["url"]]));
    let open =
        json!([{ "number": number, "url": world.get("tenants/a")["pull_request"]["url"], "tenants": ["a", "b"] }]);
    assert_eq!(world.get("app-planes/p/attention")["pull_requests"], open);
    world.review(number, AUTH, ("replicas: 2", "replicas: 7"));
    world.tenants.write([("README.md", "Moved.\n")]);
    world.send_webhook(SECRET).ok();
    world.proposed(number, "README.md", "Moved");

    world.save(&["auth:2.0.0", "billing"]);
    let second = world.propagate();
    assert_mentions(&world.proposed(number, AUTH, "auth:2.0.0"), &["replicas: 7"]);
    resting(&world, &second);
    assert_eq!((world.numbers("open"), world.image("a", "auth-back")), (vec![number], json!("saas/dev/auth:1.0.0")));
    let description = world.world.host.forge(|forge| forge.requests[number - 1].description.clone());
    assert_mentions(&description, &["app-update: a (", "app-update: b (", "2.0.0"]);
    world.merge(number);
    world.expect(&second, "SUCCESS");
    assert_mentions(&world.tenants.read(AUTH), &["auth:2.0.0", "replicas: 7"]);

    let rollback = world.post("app-groups/g/rollback").rollout();
    resting(&world, &rollback);
    world.merge(world.request_of("a"));
    world.expect(&rollback, "SUCCESS");
    assert_mentions(&world.tenants.read(AUTH), &["auth:1.0.0", "replicas: 7"]);
}

#[test]
fn a_cancellation_takes_out_its_own_change_and_leaves_an_exception() {
    let world = Reviewed::with("gitlab", &["a", "b"]);
    world.save(&["auth:2.0.0", "billing"]);
    let rollout = world.propagate();
    let number = world.request_of("a");
    resting(&world, &rollout);
    run(&world, "tenant except b billing --tag 1.10").ok();
    world.proposed(number, "tenants/b/apps/billing/app.yaml", "billing:1.10");

    world.post(&format!("{rollout}/cancel")).ok();
    world.expect("tenants/a", "SUCCESS");
    world.proposed(number, "tenants/b/apps/auth-back/app.yaml", "auth:1.0.0");
    world.merge(world.request_of("b"));
    world.expect("tenants/b", "SUCCESS");
    let images = [("a", "auth-back"), ("b", "auth-back"), ("b", "billing")].map(|(id, app)| world.image(id, app));
    assert_eq!(images, ["saas/dev/auth:1.0.0", "saas/dev/auth:1.0.0", "saas/dev/billing:1.10"]);
    eventually("its rows", || (world.get(&rollout)["counts"]["skipped"] == 2).then_some(()));
}

#[test]
fn a_rollback_closes_what_has_not_landed_and_an_offboarding_that_is_called_off_does_too() {
    let world = Reviewed::with("github", &["a"]);
    world.save(&["auth:2.0.0", "billing"]);
    let (tree, rollout) = (world.tenants.head(), world.propagate());
    resting(&world, &rollout);
    run(&world, "rollback g --wait").ok();
    assert_eq!((world.numbers("open"), world.tenants.head()), (vec![], tree.clone()));

    world.delete("tenants/a").ok();
    world.request_of("a");
    world.delete("tenants/a/offboarding").ok();
    world.expect("tenants/a", "SUCCESS");
    assert_eq!((world.numbers("open"), world.tenants.head()), (vec![], tree));

    world.delete("tenants/a").ok();
    world.merge(world.request_of("a"));
    world.expect("tenants/a", "DELETED");
    assert_eq!(world.tenants.folders("tenants"), [""; 0]);
}

#[test]
fn a_change_that_a_reviewer_took_out_fails_alone_and_a_conflict_keeps_the_reviewers_branch() {
    let world = Reviewed::with("github", &["a", "b"]);
    world.save(&["auth:1.10", "billing"]);
    let rollout = world.propagate();
    let number = world.request_of("a");
    resting(&world, &rollout);
    world.review(number, AUTH, (":1.10", ":1.0.0"));
    world.merge(number);
    world.expect(&rollout, "FAILED");
    assert_mentions(&world.expect("tenants/a", "FAILED")["error"], &["merged without"]);
    world.expect("tenants/b", "SUCCESS");

    world.post("tenants/a/retry").ok();
    let number = world.request_of("a");
    world.review(number, AUTH, (":1.10", ":1.10 # checked"));
    run(&world, "tenant except a auth --tag 2.0.0 --wait").assert_failed(&["conflict", AUTH]);
    assert_eq!(world.numbers("closed"), [number]);
    world.proposed(number, AUTH, "# checked");
}

#[test]
fn an_upgrade_and_a_removal_are_taken_back_exactly_although_other_commits_came_before_their_merge() {
    let world = Reviewed::with("gitlab", &["a"]);
    world.tenants.replace("tenants/a/apps/billing/app.yaml", "replicas: 2", "replicas: 9");
    let before = world.trees();
    world.template.replace("tenants/default/apps/auth-back/app.yaml", "name: app", "name: server");
    world.save(&["auth"]);
    run(&world, "upgrade g --confirm-removal").ok();
    let number = world.request_of("a");
    world.tenants.write([("README.md", "Moved.\n")]);
    world.merge(number);
    world.assert_apps("a", &["auth-back"]);
    assert_mentions(&world.tenants.read(AUTH), &["name: server"]);

    run(&world, "rollback g").ok();
    world.merge(world.request_of("a"));
    world.expect("tenants/a", "SUCCESS");
    assert_eq!(world.trees(), before);
}

#[test]
fn a_plane_may_push_rollbacks_but_nothing_unreviewed_rides_along() {
    let world = Reviewed::with("github", &["a", "b"]);
    world.set_git("push_rollbacks", true).ok();
    world.tenants.hook("pre-receive", "exit 0");
    world.save(&["auth:2.0.0", "billing"]);
    let rollout = world.propagate();
    resting(&world, &rollout);
    world.merge(world.request_of("a"));
    world.expect(&rollout, "SUCCESS");
    run(&world, "tenant except b billing --tag 1.10").ok();
    let number = world.request_of("b");

    run(&world, "rollback g").ok();
    world.proposed(number, "tenants/b/apps/auth-back/app.yaml", "auth:1.0.0");
    eventually("the push", || (world.image("a", "auth-back") == "saas/dev/auth:1.0.0").then_some(()));
    assert_eq!(
        [world.image("b", "auth-back"), world.image("b", "billing")],
        ["saas/dev/auth:2.0.0", "saas/dev/billing:1.0.0"]
    );
}

#[test]
fn a_tenant_that_fails_before_its_newer_change_gets_there_is_taken_out_of_the_request() {
    let world = Reviewed::with("github", &["a", "b"]);
    world.save(&["auth:2.0.0", "billing"]);
    resting(&world, &world.propagate());
    let number = world.request_of("a");
    world.world.host.state().refusal = Some(Refusal { path: "tenants.git", status: 404, retry_after: None });
    run(&world, "tenant except a auth --tag 1.10 --wait").assert_failed(&["no Git repository"]);
    world.world.host.state().refusal = None;

    world.send_webhook(SECRET).ok();
    world.proposed(number, AUTH, "auth:1.0.0");
    assert_mentions(&world.expect("tenants/a", "FAILED")["error"], &["no Git repository"]);
    world.merge(number);
    world.expect("tenants/b", "SUCCESS");
    assert_eq!(["a", "b"].map(|id| world.image(id, "auth-back")), ["saas/dev/auth:1.0.0", "saas/dev/auth:2.0.0"]);
}

#[test]
fn a_rollback_that_would_bring_what_was_never_merged_is_not_pushed() {
    for rollback in ["--app billing", "--to 3"] {
        let world = Reviewed::with("github", &["a"]);
        world.set_git("push_rollbacks", true).ok();
        world.tenants.hook("pre-receive", "exit 0");
        world.save(&["auth", "billing:2.0.0"]);
        let rollout = world.propagate();
        world.merge(world.request_of("a"));
        world.expect(&rollout, "SUCCESS");
        let head = world.tenants.head();
        for auth in ["auth:1.10", "auth:2.0.0"] {
            world.save(&[auth, "billing:2.0.0"]);
            resting(&world, &world.propagate());
        }

        let started = run(&world, &format!("rollback g {rollback} --json")).json();
        resting(&world, &format!("rollouts/{}", started["id"].as_str().unwrap()));
        assert_eq!((world.tenants.head(), world.numbers("open").len()), (head, 1));
    }
}

#[test]
fn an_amendment_is_not_overwritten_and_a_pin_takes_a_change_out_for_good() {
    let world = Reviewed::with("github", &["a"]);
    world.save(&["auth:2.0.0", "billing"]);
    resting(&world, &world.propagate());
    let amended = world.request_of("a");
    world.commit_as(&["--amend", "--no-edit"], amended, AUTH, ("replicas: 2", "replicas: 7"));
    run(&world, "tenant except a billing --tag 1.10 --wait").assert_failed(&["amended"]);
    world.proposed(amended, AUTH, "replicas: 7");

    run(&world, "tenant except a billing --clear").ok();
    let branch = world.branch(world.request_of("a"));
    run(&world, "tenant pin a --reason audit").ok();
    world.expect("tenants/a", "SUCCESS");
    assert_eq!((world.numbers("open"), world.image("a", "auth-back")), (vec![], json!("saas/dev/auth:1.0.0")));
    assert!(!world.tenants.git(&["branch"]).contains(&branch));
}

#[test]
fn the_end_of_a_request_does_not_fail_a_tenant_whose_change_never_reached_it() {
    for end in ["merged", "closed"] {
        let world = Reviewed::with("github", &["a", "b"]);
        run(&world, "tenant except a auth --tag 2.0.0").ok();
        let number = world.request_of("a");
        // As after a refused push of both, when `a` was the first to try again.
        let mut state = world.item("TENANT#b", "STATE");
        state["review"] = json!({ "branch": world.branch(number), "published": null });
        world.put_item(&state);
        world.world.host.forge(|forge| match end {
            "merged" => assert!(forge.merge(number)),
            _ => forge.requests[number - 1].state = end,
        });

        run(&world, "tenant except b auth --tag 2.0.0").ok();
        let has_run = |view: &Value| view["status"] == "FAILED" || view["pull_request"].is_object();
        assert_eq!(eventually("its run", || Some(world.get("tenants/b")).filter(has_run))["error"], json!(null));
        world.merge(world.request_of("b"));
        world.expect("tenants/b", "SUCCESS");
        assert_eq!(world.image("b", "auth-back"), "saas/dev/auth:2.0.0");
    }
}
