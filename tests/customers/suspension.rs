use serde_json::json;

use super::NEWER;
use crate::harness::{World, run};

const QUOTA: &str = "tenants/a/tenantry-suspended.yaml";

#[test]
fn a_suspension_touches_no_app_rollouts_skip_it_and_it_resumes_at_the_released_version() {
    let world = World::with(&["a", "b"]);
    world.tenants.replace("tenants/a/apps/auth-back/app.yaml", "replicas: 2", "replicas: 9");
    let before = world.tenants.blobs();
    run(&world, "tenant suspend a --reason unpaid --wait").assert_failed(&["running pods of a cannot be stopped"]);
    assert_eq!(world.tenants.blobs(), before);
    run(&world, "tenant suspend a --reason unpaid --leave-pods --wait").ok();
    let mut after = world.tenants.blobs();
    assert!(after.remove(QUOTA).is_some() && after == before);
    assert_eq!(world.yaml(QUOTA)["spec"]["hard"]["pods"], "0");

    let tree = world.trees()["a"].clone();
    world.save(&NEWER);
    let rollout = world.propagate();
    world.expect(&rollout, "SUCCESS");
    world.ask_from_outside("a");
    world.expect("tenants/a", "SUCCESS");
    assert_eq!((world.outcomes(&rollout), &world.trees()["a"]), (json!(["suspended", "succeeded"]), &tree));

    world.save(&["auth:1.10", "billing", "c2c-park"]);
    run(&world, "tenant resume a --wait").ok();
    assert_eq!(
        (world.image("a", "auth-back"), world.replicas("a", "auth-back")),
        (json!("saas/dev/auth:2.0.0"), json!(9))
    );
    assert!(!world.tenants.blobs().contains_key(QUOTA));
}

#[test]
fn it_passes_a_failure_and_a_freeze_and_what_was_rolled_back_meanwhile_goes_when_it_ends() {
    let world = World::with(&["a", "b"]);
    world.roll_out(&NEWER, "SUCCESS");
    let list = world.tenants.read("tenants/a/applicationset.yaml");
    world.tenants.write([("tenants/a/applicationset.yaml", "spec: [\n")]);
    world.put("tenants/a/exceptions/billing", &json!({ "is_use": false })).ok();
    world.expect("tenants/a", "FAILED");
    run(&world, "group freeze g --reason sale").ok();
    run(&world, "tenant suspend a --reason abuse --leave-pods --wait").ok();
    assert!(world.tenants.blobs().contains_key(QUOTA));

    world.tenants.write([("tenants/a/applicationset.yaml", list)]);
    run(&world, "rollback g --wait").ok();
    run(&world, "group thaw g").ok();
    run(&world, "tenant resume a --wait").ok();
    world.assert_apps("a", &["auth-back", "c2c-park-back"]);
    assert_eq!(world.image("a", "auth-back"), "saas/dev/auth:1.0.0");
}

#[test]
fn a_tenant_that_could_not_be_resumed_shows_as_suspended() {
    let world = World::with(&["a"]);
    run(&world, "tenant suspend a --reason unpaid --leave-pods --wait").ok();
    world.roll_out(&NEWER, "SUCCESS");
    world.tenants.replace("tenants/a/apps/auth-back/app.yaml", ":1.0.0", ":by-hand");
    run(&world, "tenant resume a --wait").assert_failed(&["by-hand"]);
    assert!(world.tenants.blobs().contains_key(QUOTA));
    assert!(run(&world, "tenant list --suspended").ok().contains("FAILED (suspended)"));

    world.tenants.replace("tenants/a/apps/auth-back/app.yaml", ":by-hand", ":1.0.0");
    run(&world, "tenant resume a --wait").ok();
    assert!(!world.tenants.blobs().contains_key(QUOTA) && world.get("tenants/a")["suspension"].is_null());
}
