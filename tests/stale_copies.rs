//! A request that another program read long ago, and writes back.

use serde_json::{Value, json};

use crate::harness::{Moment, World, assert_mentions, column, eventually, run};

const FIRST_APPS: [&str; 3] = ["auth-back", "billing", "c2c-park-back"];

fn with(mut item: Value, fields: &Value) -> Value {
    item.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    item
}

fn edit(world: &World, ring: &str) {
    world.put("tenants/a", &json!({ "app_plane": "p", "labels": { "ring": ring }, "vars": { "ring": ring } })).ok();
    world.expect("tenants/a", "SUCCESS");
}

#[track_caller]
fn assert_ring(world: &World, ring: &str) {
    let view = world.expect("tenants/a", "SUCCESS");
    assert_eq!([&view["labels"]["ring"], &view["vars"]["ring"]], [ring; 2]);
}

#[test]
fn a_stale_copy_puts_nothing_back_and_what_it_asks_for_is_done() {
    let world = World::with(&["a"]);
    edit(&world, "old");
    let copy = world.current("TENANT#a");
    edit(&world, "new");

    world.put_item(&copy);
    assert_ring(&world, "new");
    world.sweep_now();
    assert_eq!(world.current("TENANT#a")["labels"]["ring"], "new");

    world.save(&["auth"]);
    world.put_item(&with(copy.clone(), &json!({ "status": "READY", "change_spec": "app-images:update:g" })));
    world.assert_apps("a", &["auth-back"]);
    assert_ring(&world, "new");

    world.put_item(&copy);
    edit(&world, "newest");
    let history = world.get("tenants/a/history")["items"].take();
    assert_eq!(
        json!(column(&history, "labels")),
        json!([{ "ring": "newest" }, { "ring": "new" }, { "ring": "old" }, {}])
    );
}

#[test]
fn an_edit_on_a_copy_that_only_rollouts_have_passed_is_taken() {
    let world = World::with(&["a"]);
    let copy = world.current("TENANT#a");
    world.roll_out(&["auth"], "SUCCESS");
    world
        .put_item(&with(copy, &json!({ "status": "READY", "labels": { "ring": "mine" }, "vars": { "ring": "mine" } })));
    assert_ring(&world, "mine");
}

#[test]
fn a_copy_of_what_tenantry_queued_ships_no_draft() {
    let world = World::with(&["a"]);
    world.save(&["auth", "billing"]);
    let held = world.host.hold_next_push(Moment::BeforePush);
    let rollout = world.propagate();
    held.wait();
    world.post("tenants/a/retry").ok();
    let queued = world.current("TENANT#a");
    assert_eq!(queued["status"], "READY");
    held.release();
    world.expect(&rollout, "SUCCESS");

    world.save(&["search"]);
    world.put_item(&queued);
    eventually("the correction", || (world.current("TENANT#a")["status"] == "SUCCESS").then_some(()));
    world.assert_apps("a", &["auth-back", "billing"]);
}

#[test]
fn no_offboarding_outlives_its_tenant_its_refusal_or_being_called_off() {
    let world = World::with(&["a"]);
    let ask_again = || {
        world.ask_from_outside("a");
        world.assert_apps("a", &FIRST_APPS);
    };
    run(&world, "tenant delete a --yes --wait").ok();
    let deleted = world.current("TENANT#a");
    world.onboard(&["a"]);
    for status in ["DELETED", "READY"] {
        world.put_item(&with(deleted.clone(), &json!({ "status": status })));
        edit(&world, status);
        ask_again();
    }

    world.put("tenants/a", &json!({ "app_plane": "p", "protected": true })).ok();
    world.put_item(&with(world.current("TENANT#a"), &json!({ "status": "READY", "action": "offboarding" })));
    eventually("the refusal", || (world.current("TENANT#a")["status"] == "FAILED").then_some(()));
    world.put("tenants/a", &json!({ "app_plane": "p", "protected": false })).ok();
    ask_again();

    let offboarding = with(world.current("TENANT#a"), &json!({ "status": "READY", "action": "offboarding" }));
    world.host.state().is_down = true;
    world.put_item(&offboarding);
    world.waiting("a", "503");
    run(&world, "tenant keep a --wait").ok();
    world.host.state().is_down = false;
    world.put_item(&offboarding);
    world.sweep_now();
    world.assert_apps("a", &FIRST_APPS);
}

#[test]
fn a_new_tenant_has_none_of_the_history_of_its_id() {
    let world = World::with(&["a"]);
    for is_forgotten in [false, true] {
        edit(&world, "earlier-customer");
        run(&world, "tenant delete a --yes --wait").ok();
        if is_forgotten {
            run(&world, "tenant forget a").ok();
        }
        world.onboard(&["a"]);
        edit(&world, "own");
        let history = world.get("tenants/a/history");
        assert_eq!(json!(column(&history["items"], "labels")), json!([{ "ring": "own" }, {}]));
        assert!(!world.get("tenants/a/diagnosis").to_string().contains("offboarding"));
    }
}

#[test]
fn a_plane_goes_on_after_a_stale_copy_or_a_refused_offboarding() {
    let world = World::with(&["a"]);
    let copy = world.current("PLANE#p");
    world.put("app-planes/p", &with(world.plane("tenants"), &json!({ "vars": { "replicas": 5 } }))).ok();
    for status in ["SUCCESS", "READY"] {
        world.put_item(&with(copy.clone(), &json!({ "status": status })));
        assert_eq!(world.expect("app-planes/p", "SUCCESS")["vars"]["replicas"], 5);
    }
    world.sweep_now();

    world.put_item(&with(world.current("PLANE#p"), &json!({ "status": "READY", "action": "offboarding" })));
    let plane = world.expect("app-planes/p", "FAILED");
    assert_mentions(&plane["error"], &["still has tenants"]);
    assert_eq!(plane["action"], "onboarding");
    world.onboard(&["b"]);
    assert_mentions(&world.tenants.read("tenants/b/apps/billing/app.yaml"), &["replicas: 5"]);
    assert_mentions(&run(&world, "export").ok(), &["AppPlane"]);
}
