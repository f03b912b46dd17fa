use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::gated;
use crate::harness::{World, assert_mentions, column, eventually, run};
use crate::snapshots::Stepper;

const NONE: Value = Value::Null;

#[test]
fn with_one_every_three_seconds_the_last_wave_is_reached_again_and_again_and_a_sick_tag_stays_out() {
    const SICK: usize = 8;
    let mut flow = Stepper::with_cluster().given(&["a", "b"]);
    let tag = |number: usize| format!("1.0.{number}");
    let tags = Value::from_iter((0..=16).map(tag));
    flow.set_registry(&json!({ "saas/dev/auth": tags, "saas/dev/billing": tags }));
    flow.cluster.set_sick(&tag(SICK), true);
    let strategy = json!({ "waves": [{ "labels": { "ring": "canary" }, "soak_seconds": 6 }] });
    flow.save(&["auth", "billing"], &json!({ "strategy": strategy, "deadline_seconds": 12 }));

    // `auth` ends on its sick tag, and `billing` goes on.
    for number in 1..=16 {
        let image = if [2, 4, SICK].contains(&number) { "auth" } else { "billing" };
        flow.send("POST app-groups/g/deployments", &json!({ "tags": { image: tag(number) } }));
        flow.run_for(3);
    }
    flow.run_to_end();

    let last_wave = flow.tenants.git(&["log", "--patch", "main", "--", "tenants/b"]);
    assert!(!last_wave.contains("auth:1.0.8") && last_wave.matches("\ncommit ").count() >= 3, "{last_wave}");
    for tenant in ["a", "b"] {
        let files =
            ["auth-back", "billing"].map(|app| flow.tenants.read(&format!("tenants/{tenant}/apps/{app}/app.yaml")));
        assert_mentions(&files.concat(), &["auth:1.0.4", "billing:1.0.16"]);
    }
    let deployments = flow.send("GET app-groups/g/deployments", &NONE)["items"].take();
    for deployment in deployments.as_array().unwrap() {
        let expected: &[&str] = if deployment["number"] == SICK { &["STOPPED"] } else { &["RELEASED", "REPLACED"] };
        assert!(expected.iter().any(|status| deployment["status"] == *status), "{deployments}");
    }
    let rollouts = flow.send("GET rollouts", &NONE)["items"].take();
    assert_eq!(
        BTreeSet::from_iter(column(&rollouts, "status").iter().map(|it| it.as_str().unwrap())),
        ["FAILED", "SUCCESS"].into()
    );
    assert_eq!(column(&flow.send("GET app-groups/g", &NONE)["docker_infos"], "tag"), ["1.0.4", "1.0.16"]);
}

#[test]
fn a_draft_stays_behind_and_is_kept_and_pins_and_exceptions_hold() {
    let world = World::with(&["a", "held", "own"]);
    world.put("tenants/held/pin", &json!({ "reason": "audit" })).ok();
    run(&world, "tenant except own auth --tag 1.10 --wait").ok();
    world.save(&["auth", "billing:2.0.0", "search"]);
    let trees = world.trees();

    assert_mentions(&run(&world, "deploy g auth=2.0.0 --wait").ok(), &["auth-back 1.0.0 -> 2.0.0", "stays behind"]);
    world.assert_apps("a", &["auth-back", "billing", "c2c-park-back"]);
    assert_eq!(
        [world.image("a", "auth-back"), world.image("a", "billing")],
        ["saas/dev/auth:2.0.0", "saas/dev/billing:1.0.0"]
    );
    assert!(["held", "own"].iter().all(|id| world.trees()[*id] == trees[*id]));
    assert_mentions(&run(&world, "deploy g auth=2.0.0 --wait").ok(), &["already"]);

    run(&world, "propagate g --wait").ok();
    world.assert_apps("a", &["auth-back", "billing", "search"]);
    assert_eq!(
        [world.image("a", "auth-back"), world.image("a", "billing")],
        ["saas/dev/auth:2.0.0", "saas/dev/billing:2.0.0"]
    );
}

#[test]
fn a_stopped_upgrade_does_not_ride_along_and_a_rollback_goes_to_what_was_released() {
    let world = World::with(&["a", "b"]);
    world.label("a", "canary");
    let trees = world.trees();
    world.template.replace("tenants/default/apps/billing/app.yaml", "name: app", "name: server");
    world.amend("g", &json!({ "strategy": gated() })).ok();
    let upgrade = world.post("app-groups/g/upgrade").rollout();
    world.expect(&upgrade, "AWAITING_APPROVAL");
    assert_mentions(&run(&world, "deploy g auth=2.0.0").ok(), &["waits"]);
    world.post(&format!("{upgrade}/cancel")).ok();

    let rollout = world.rollout_with("g", "2.0.0", "AWAITING_APPROVAL");
    world.post(&format!("{rollout}/approve")).ok();
    world.expect(&rollout, "SUCCESS");
    for id in ["a", "b"] {
        assert_eq!(world.image(id, "auth-back"), "saas/dev/auth:2.0.0");
        assert_mentions(&world.tenants.read(&format!("tenants/{id}/apps/billing/app.yaml")), &["name: app"]);
    }
    run(&world, "rollback g --wait").ok();
    assert_eq!(world.trees(), trees);
}

#[test]
fn one_tenants_own_trouble_does_not_take_a_tag_back_from_the_others() {
    let world = World::with(&["a", "odd"]);
    world.tenants.replace("tenants/odd/apps/auth-back/app.yaml", ":1.0.0", ":by-hand");
    run(&world, "deploy g auth=2.0.0 --wait").assert_failed(&["1 of 2 tenants failed"]);
    run(&world, "tenant pin odd --reason later").ok();
    assert_mentions(&run(&world, "deploy g billing=2.0.0 --wait").ok(), &["auth-back 1.0.0 -> 2.0.0"]);
    assert_eq!(
        [world.image("a", "auth-back"), world.image("a", "billing")],
        ["saas/dev/auth:2.0.0", "saas/dev/billing:2.0.0"]
    );
    eventually("its release", || (world.get("app-groups/g/deployments/1")["status"] == "RELEASED").then_some(()));
}

#[test]
fn a_tag_that_no_tenant_took_does_not_ride_along_later() {
    let world = World::with(&["a"]);
    world.tenants.replace("tenants/a/apps/auth-back/app.yaml", ":1.0.0", ":by-hand");
    run(&world, "deploy g auth=2.0.0 --wait").assert_failed(&["1 of 1"]);
    world.tenants.replace("tenants/a/apps/auth-back/app.yaml", ":by-hand", ":1.0.0");
    run(&world, "deploy g billing=2.0.0 --wait").ok();
    assert_eq!(world.image("a", "auth-back"), "saas/dev/auth:1.0.0");
}

#[test]
fn what_a_withdrawn_one_replaced_ships_but_not_over_a_later_one_that_passed_a_freeze() {
    let world = World::with(&["a"]);
    world.amend("g", &json!({ "strategy": { "waves": [{ "percent": 100, "approval": true }] } })).ok();
    let approve = |naming| {
        let rollout = world.rollout_with("g", naming, "AWAITING_APPROVAL");
        world.post(&format!("{rollout}/approve?ignore_freeze=true")).ok();
        world.expect(&rollout, "SUCCESS");
    };
    world.run_all(&[
        "deploy g auth=1.10",
        "deploy g billing=1.10 c2c-park=1.10",
        "deploy g billing=2.0.0 c2c-park=2.0.0",
        "deployment withdraw g 3",
    ]);
    world.rollout_with("g", "auth-back", "AWAITING_APPROVAL");
    world.run_all(&["group freeze g --reason sale", "deploy g c2c-park=2.0.0 --ignore-freeze"]);
    approve("auth-back");
    approve("c2c-park-back");
    run(&world, "group thaw g").ok();
    approve("billing");
    assert_eq!(
        [world.image("a", "billing"), world.image("a", "c2c-park-back")],
        ["saas/dev/billing:1.10", "saas/dev/c2c-park:2.0.0"]
    );
}

#[test]
fn a_plane_leaves_a_frozen_group_only_by_an_override_and_deployments_say_that_they_skip_it() {
    let world = World::with(&["a"]);
    world.put("app-groups/other", &world.get("app-groups/g")).ok();
    run(&world, "group freeze g --reason sale").ok();
    run(&world, "plane move p other").assert_failed(&["frozen"]);
    run(&world, "plane move p other --ignore-freeze").ok();
    assert_mentions(&run(&world, "deploy other auth=2.0.0 --wait").ok(), &["tenants of p", "propagated"]);
    assert_mentions(&run(&world, "pipeline").ok(), &["tenants of p"]);
    run(&world, "propagate other --wait").ok();
    assert_eq!(world.image("a", "auth-back"), "saas/dev/auth:2.0.0");
}

#[test]
fn what_cannot_ship_is_refused_and_what_waits_can_be_withdrawn() {
    let world = World::with(&["a"]);
    run(&world, "group enable g search").ok();
    for (tags, naming) in [
        ("auth=9", "auth:9"),
        ("auht=1.10", "auht"),
        ("search=1.10", "not released"),
        ("auth=1.10 auth-back=2.0.0", "twice"),
    ] {
        run(&world, &format!("deploy g {tags}")).assert_failed(&[naming]);
    }
    world.amend("g", &json!({ "strategy": { "waves": [{ "percent": 100, "approval": true }] } })).ok();
    world.run_all(&[
        "deploy g auth=1.10",
        "deploy g billing=1.10",
        "deploy g c2c-park=1.10",
        "deployment withdraw g 2",
    ]);
    let first = world.rollout_with("g", "auth-back", "AWAITING_APPROVAL");
    world.post(&format!("{first}/approve")).ok();
    let second = world.rollout_with("g", "c2c-park-back", "AWAITING_APPROVAL");
    assert_eq!(world.get(&second)["changes"], "tag: c2c-park-back 1.0.0 -> 1.10");
    run(&world, "group freeze g --reason sale").ok();
    run(&world, "deploy g auth=2.0.0").assert_failed(&["frozen"]);
}
