//! Whatever comes between, every tenant ends at the last propagated version.

use serde_json::json;

use crate::harness::{Moment, RUNTIME, World, assert_mentions, eventually};

fn wait_until_marked(world: &World, tenant: &str, version: u64) {
    eventually("the mark", || (world.get(&format!("tenants/{tenant}"))["target_version"] == version).then_some(()));
}

#[test]
fn a_propagation_during_an_onboarding() {
    let world = World::with(&[]);
    let push = world.host.hold_next_push(Moment::BeforePush);
    world.create("a");
    push.wait();
    assert_eq!(world.get("tenants/a")["status"], "IN_PROGRESS");
    world.save(&["auth:2.0.0", "search"]);
    let rollout = world.propagate();
    wait_until_marked(&world, "a", 2);
    assert_eq!(world.current("TENANT#a")["status"], "READY");
    push.release();

    world.expect(&rollout, "SUCCESS");
    world.assert_apps("a", &["auth-back", "search"]);
    assert_eq!(world.image("a", "auth-back"), "saas/dev/auth:2.0.0");
}

#[test]
fn an_onboarding_and_an_offboarding_during_a_propagation() {
    let world = World::with(&["a", "b"]);
    world.expect(&world.propagate(), "SUCCESS");
    let push = world.host.hold_next_push(Moment::BeforePush);
    world.save(&["search"]);
    let rollout = world.propagate();
    push.wait();
    world.create("c");
    world.delete("tenants/b").ok();
    push.release();

    world.expect(&rollout, "SUCCESS");
    world.expect("tenants/b", "DELETED");
    assert_eq!(world.tenants.folders("tenants"), ["a", "c"]);
    world.assert_apps("c", &["search"]);
}

#[test]
fn propagations_back_to_back() {
    let world = World::with(&["a", "b", "c"]);
    let versions: [&[&str]; 4] = [&["auth:1.10"], &["auth:2.0.0", "billing"], &["search"], &["auth:1.10", "search"]];
    let rollouts = versions.map(|apps| {
        world.save(apps);
        world.propagate()
    });
    world.save(&["billing"]);

    world.expect(&rollouts[3], "SUCCESS");
    for earlier in &rollouts[..3] {
        assert!(["SUPERSEDED", "SUCCESS"].contains(&world.settled(earlier)["status"].as_str().unwrap()));
    }
    for tenant in ["a", "b", "c"] {
        assert_eq!(world.assert_apps(tenant, &["auth-back", "search"])["group_version"], 5);
        assert_eq!(world.image(tenant, "auth-back"), "saas/dev/auth:1.10");
    }
}

#[test]
fn a_rival_push_between_our_fetch_and_our_push() {
    let world = World::with(&["a"]);
    let push = world.host.hold_next_push(Moment::BeforePush);
    world.save(&["auth:2.0.0"]);
    let rollout = world.propagate();
    push.wait();
    world.tenants.replace("tenants/a/apps/auth-back/app.yaml", "replicas: 2", "replicas: 5");
    // This host has its own words for a lost race, and they sound like a protected branch.
    world.tenants.hook(
        "pre-receive",
        "read old new ref; [ \"$old\" = \"$(git rev-parse main)\" ] || { echo protected; exit 1; }",
    );
    push.release();

    world.expect(&rollout, "SUCCESS");
    world.assert_apps("a", &["auth-back"]);
    assert_mentions(&world.tenants.read("tenants/a/apps/auth-back/app.yaml"), &["replicas: 5", "auth:2.0.0"]);
}

#[test]
fn a_push_whose_reply_is_lost_is_made_once() {
    for moment in [Moment::BeforePush, Moment::AfterPush] {
        let world = World::with(&["a"]);
        let parent = world.tenants.head();
        let push = world.host.hold_next_push(moment);
        world.save(&["search"]);
        let rollout = world.propagate();
        push.wait();
        drop(push);

        world.expect(&rollout, "SUCCESS");
        assert_eq!(world.assert_apps("a", &["search"])["last_commit"], world.tenants.head());
        assert_eq!(world.tenants.git(&["rev-parse", "main^"]).trim(), parent);
    }
}

#[test]
fn kill_9_in_the_middle_of_a_rollout() {
    for moment in [Moment::BeforePush, Moment::AfterPush] {
        let mut world = World::with(&["a", "b"]);
        let push = world.host.hold_next_push(moment);
        world.save(&["auth:2.0.0", "search"]);
        let rollout = world.propagate();
        push.wait();
        world.save(&["billing"]);
        world.dev.kill();
        drop(push);
        world.dev.start_again();

        assert_eq!(world.expect(&rollout, "SUCCESS")["counts"]["succeeded"], 2);
        for tenant in ["a", "b"] {
            assert_eq!(world.assert_apps(tenant, &["auth-back", "search"])["last_commit"], world.tenants.head());
            assert_eq!(world.image(tenant, "auth-back"), "saas/dev/auth:2.0.0");
        }
    }
}

/// The state still says version 1, Git may hold version 2, and version 3 undoes part of it.
#[test]
fn kill_9_around_a_push_that_the_next_version_undoes() {
    for moment in [Moment::BeforePush, Moment::AfterPush] {
        let mut world = World::with(&["a"]);
        world.tenants.replace("tenants/a/apps/billing/app.yaml", "replicas: 2", "replicas: 9");
        let push = world.host.hold_next_push(moment);
        world.save(&["auth:1.10", "search"]);
        world.propagate();
        push.wait();
        world.save(&["auth:2.0.0", "billing"]);
        let rollout = world.propagate();
        wait_until_marked(&world, "a", 3);
        world.dev.kill();
        drop(push);
        world.dev.start_again();

        world.expect(&rollout, "SUCCESS");
        world.assert_apps("a", &["auth-back", "billing"]);
        assert_eq!(world.image("a", "auth-back"), "saas/dev/auth:2.0.0");
        let replicas = if moment == Moment::BeforePush { 9 } else { 2 };
        assert_eq!(world.yaml("tenants/a/apps/billing/app.yaml")["spec"]["replicas"], replicas);
    }
}

#[test]
fn kill_9_after_the_push_of_an_onboarding_that_is_then_offboarded() {
    let mut world = World::with(&["a"]);
    let push = world.host.hold_next_push(Moment::AfterPush);
    world.create("b");
    push.wait();
    world.delete("tenants/b").ok();
    world.dev.kill();
    drop(push);
    world.dev.start_again();
    world.expect("tenants/b", "DELETED");
    assert_eq!(world.tenants.folders("tenants"), ["a"]);
}

#[test]
fn kill_9_after_the_push_of_an_onboarding_that_is_then_upgraded() {
    for apps in [&["billing"][..], &[]] {
        let mut world = World::with(&[]);
        world.save(apps);
        let push = world.host.hold_next_push(Moment::AfterPush);
        world.create("a");
        push.wait();
        world.template.write([("tenants/default/base/quota.yaml", "pods: 5\n")]);
        world.template.replace("tenants/default/apps/billing/service.yaml", "Service", "Ingress");
        world.save(apps);
        let upgrade = world.post("app-groups/g/upgrade").rollout();
        wait_until_marked(&world, "a", 3);
        world.dev.kill();
        drop(push);
        world.dev.start_again();

        world.expect(&upgrade, "SUCCESS");
        assert_eq!(world.tenants.read("tenants/a/base/quota.yaml"), "pods: 5\n");
        for app in apps {
            assert_eq!(world.yaml(&format!("tenants/a/apps/{app}/service.yaml"))["kind"], "Ingress");
        }
    }
}

#[test]
fn kill_9_after_the_push_of_an_onboarding_whose_list_is_then_broken() {
    let mut world = World::with(&[]);
    let push = world.host.hold_next_push(Moment::AfterPush);
    world.create("a");
    push.wait();
    world.dev.kill();
    drop(push);
    world.tenants.write([("tenants/a/applicationset.yaml", "[")]);
    world.dev.start_again();

    assert_eq!(world.settled("tenants/a")["apps"], json!(["auth-back", "billing", "c2c-park-back"]));
    let rollout = world.roll_out(&["auth", "billing", "c2c-park", "search"], "FAILED");
    assert_mentions(&rollout["failed_tenants"], &["applicationset.yaml", "not valid YAML"]);
}

#[test]
fn work_that_dies_three_times_fails_with_a_next_step() {
    let mut world = World::with(&[]);
    let mut push = world.host.hold_next_push(Moment::BeforePush);
    world.create("a");
    for _ in 0..3 {
        push.wait();
        world.dev.kill();
        push = world.host.hold_next_push(Moment::BeforePush);
        world.dev.start_again();
    }
    let tenant = world.expect("tenants/a", "FAILED");
    assert_mentions(&json!([tenant["error"], tenant["next_step"]]), &["3 times", "retry"]);

    world.post("tenants/a/retry").ok();
    push.wait();
    push.release();
    world.assert_apps("a", &["auth-back", "billing", "c2c-park-back"]);
}

#[test]
fn a_sweep_leaves_live_work_alone() {
    let world = World::with(&[]);
    let push = world.host.hold_next_push(Moment::BeforePush);
    world.create("a");
    push.wait();
    let before = world.table();
    let sweeper = world.sweeper();
    RUNTIME.block_on(sweeper.sweep(jiff::Timestamp::now())).unwrap();
    assert_eq!(world.table(), before);
    push.release();
    world.expect("tenants/a", "SUCCESS");
    assert_eq!(world.host.state().pushes, 1);
}
