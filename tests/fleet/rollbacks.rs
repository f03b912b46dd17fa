//! Rolling back by hand.

use std::fs;

use serde_json::json;

use super::FIRST_APPS;
use crate::harness::{World, assert_mentions, run};

#[test]
fn a_rollback_needs_no_registry_and_no_template_and_brings_hand_edits_back() {
    let world = World::with(&["a", "b"]);
    world.tenants.change(|checkout| {
        let (app, list) = (checkout.join("tenants/a/apps/billing"), checkout.join("tenants/a/applicationset.yaml"));
        fs::write(app.join("tuning.yaml"), "by: hand\n").unwrap();
        fs::remove_file(app.join("service.yaml")).unwrap();
        std::os::unix::fs::symlink("tuning.yaml", app.join("link.yaml")).unwrap();
        let text = fs::read_to_string(&list).unwrap();
        fs::write(list, text.replace("name: a--billing", "name: a--billing\n            tier: gold # by hand"))
            .unwrap();
    });
    let before = world.trees();
    let rollout = world.roll_out(&["auth:2.0.0", "c2c-park", "search"], "SUCCESS");
    fs::write(world.dir.join("registry.json"), "down").unwrap();
    fs::remove_dir_all(&world.template.path).unwrap();

    assert_mentions(&run(&world, "rollback g --wait").ok(), &["SUCCESS", "deleted volumes does not come back"]);
    assert_eq!(world.trees(), before);
    world.assert_apps("a", &FIRST_APPS);
    world.expect(&format!("rollouts/{}", rollout["id"].as_str().unwrap()), "ROLLED_BACK");
    let saved = world.get("app-groups/g/history")["items"][0].take();
    assert_eq!(saved["version"], 3);
    assert_mentions(&saved["summary"], &["rollback to version 1", "on: billing"]);
    world.post("app-groups/g/rollback").assert_refused(409, &["is a rollback itself"]);
}

#[test]
fn every_tenant_goes_back_to_the_version_before_unless_another_is_named() {
    let world = World::with(&["a", "b"]);
    world.post("app-groups/g/rollback").assert_refused(409, &["no rollout"]);
    let before = world.trees();
    world.save(&["auth", "billing"]);
    world.onboard(&["c"]);
    world.roll_out(&["auth"], "SUCCESS");
    world.onboard(&["d"]);

    run(&world, "rollback g --wait").ok();
    let mut after = world.trees();
    for tenant in ["c", "d"] {
        after.remove(tenant);
        world.assert_apps(tenant, &FIRST_APPS);
    }
    assert_eq!(after, before);
    world.onboard(&["e"]);
    world.assert_apps("e", &FIRST_APPS);

    world.post_json("app-groups/g/rollback", &json!({ "version": 9 })).assert_refused(422, &["version"]);
    run(&world, "rollback g --to 2 --wait").ok();
    ["a", "c", "e"].iter().for_each(|tenant| drop(world.assert_apps(tenant, &["auth-back", "billing"])));
}

#[test]
fn one_tenant_rolls_back_alone_until_the_next_rollout() {
    let world = World::with(&["a", "b"]);
    world.post("tenants/a/rollback").assert_refused(409, &["no earlier one"]);
    world.tenants.write([("tenants/a/apps/billing/tuning.yaml", "by: hand\n")]);
    let before = world.trees();
    world.roll_out(&["auth"], "SUCCESS");
    assert_eq!(world.get("tenants/a")["rollback_to"], json!({ "group": "g", "version": 1 }));

    assert_mentions(&run(&world, "tenant rollback a --wait").stderr, &["does not come back", "pin it"]);
    assert_eq!(world.trees()["a"], before["a"]);
    world.assert_apps("b", &["auth-back"]);
    assert_eq!(world.get("app-groups/g")["version"], 2);
    world.expect(&world.propagate(), "SUCCESS");
    world.assert_apps("a", &["auth-back"]);
}

#[test]
fn a_rollback_whose_commit_is_gone_renders_the_app_and_says_so() {
    let world = World::with(&["a"]);
    world.roll_out(&["auth"], "SUCCESS");
    let squashed = world.tenants.git(&["commit-tree", "-m", "Start over", "main^{tree}"]);
    world.tenants.git(&["update-ref", "refs/heads/main", squashed.trim()]);
    world.tenants.git(&["gc", "--prune=now"]);
    run(&world, "rollback g --wait").ok();
    assert_mentions(
        &world.assert_apps("a", &FIRST_APPS)["warnings"],
        &["billing, c2c-park-back came back without hand edits"],
    );
}

#[test]
fn a_planes_move_is_planned_rolled_out_and_rolled_back_and_spares_the_groups_other_tenants() {
    let world = World::with(&["a"]);
    world.put("app-groups/h", &world.group(&["auth"])).ok();
    let mut plane = world.plane("more");
    plane["app_group"] = json!("h");
    world.put("app-planes/q", &plane).ok();
    world.put("tenants/z", &json!({ "app_plane": "q" })).ok();
    world.expect("tenants/z", "SUCCESS");
    world.put("app-groups/h", &world.group(&["auth", "search"])).ok();
    run(&world, "propagate h --wait").ok();
    let (before, plan) = (world.trees(), world.get("app-groups/h/plan")["id"].take());

    run(&world, "plane move p h").ok();
    assert_eq!(world.trees(), before);
    world.post_json("app-groups/h/propagate", &json!({ "plan_id": plan })).assert_refused(409, &["plan_id"]);
    assert_mentions(&run(&world, "plan h").ok(), &["added: search; removed: billing, c2c-park-back", "1 of 2 tenants"]);
    run(&world, "propagate h --wait").ok();
    assert_eq!(world.assert_apps("a", &["auth-back", "search"])["app_group"], "h");

    run(&world, "rollback h --wait").ok();
    assert_eq!((world.trees(), world.get("tenants/a")["app_group"].take()), (before, json!("g")));
    assert_eq!(world.get("tenants/z")["apps"], json!(["auth-back", "search"]));
}

#[test]
fn a_rollback_does_not_reach_back_past_a_rollout_that_got_through_with_a_failure() {
    let world = World::with(&["a", "b"]);
    world.set_broken("a", true);
    world.roll_out(&["auth:2.0.0", "billing", "search"], "FAILED");
    let before = world.trees();
    world.roll_out(&["auth:2.0.0", "billing:2.0.0", "search"], "FAILED");
    let repeat = world.propagate();
    world.expect(&repeat, "FAILED");

    let rollback = world.post("app-groups/g/rollback").rollout();
    world.expect(&rollback, "SUCCESS");
    assert_eq!(world.trees(), before);
    world.expect(&repeat, "ROLLED_BACK");
}

#[test]
fn hand_edits_come_back_however_the_rollback_reaches_the_tenant() {
    let world = World::with(&["canary", "pinned", "twice"]);
    let edit = |tenant| (format!("tenants/{tenant}/apps/billing/tuning.yaml"), "by: hand\n");
    world.tenants.write(["canary", "pinned", "twice"].map(edit));
    let before = world.trees();
    world.roll_out(&["auth", "c2c-park"], "SUCCESS");
    world.put("tenants/pinned/pin", &json!({ "reason": "later" })).ok();
    world.tenants.hook("pre-receive", "exit 1");
    run(&world, "rollback g --wait").assert_failed(&["2 of 3 tenants failed"]);
    world.tenants.hook("pre-receive", "exit 0");
    run(&world, "propagate g --wait").ok();
    run(&world, "tenant unpin pinned --wait").ok();
    assert_eq!(world.trees(), before);

    world.label("twice", "canary");
    for apps in [&["auth"][..], &["auth", "billing"]] {
        world.expect(&world.start_waves(apps, &super::gated()), "AWAITING_APPROVAL");
    }
    run(&world, "rollback g --wait").ok();
    assert_eq!(world.trees(), before);
}

#[test]
fn a_rollback_that_is_retried_ends_the_rollout() {
    let world = World::with(&["a"]);
    world.save(&["auth:2.0.0", "billing", "c2c-park"]);
    let rollout = world.propagate();
    world.expect(&rollout, "SUCCESS");
    world.tenants.hook("pre-receive", "exit 1");
    let rollback = world.post("app-groups/g/rollback").ok()["id"].take();
    assert_mentions(&world.expect(&rollout, "FAILED")["next_step"], &["rollback did not succeed"]);

    world.tenants.hook("pre-receive", "exit 0");
    run(&world, &format!("rollout retry {} --wait", rollback.as_str().unwrap())).ok();
    world.expect(&rollout, "ROLLED_BACK");
    assert_eq!(world.image("a", "auth-back"), "saas/dev/auth:1.0.0");
}
