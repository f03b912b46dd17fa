//! Requests that another program puts straight into the table.

use serde_json::{Value, json};

use crate::harness::{World, assert_mentions, eventually};

fn ready(partition: &str, fields: Value) -> Value {
    let mut item =
        json!({ "PK": partition, "SK": "METADATA#DEFAULT", "record_type": "CURRENT", "action": "onboarding" });
    item["status"] = json!("READY");
    item.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    item
}

/// Reads a tenant's record, changes it, and writes the whole of it back.
fn rewrite(world: &World, tenant: &str, fields: Value) {
    let mut item = world.current(&format!("TENANT#{tenant}"));
    item.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    world.put_item(&item);
}

fn wait_for_status(world: &World, partition: &str, status: &str) -> Value {
    eventually(status, || Some(world.current(partition)).filter(|item| item["status"] == status))
}

#[test]
fn a_ready_record_runs_and_its_own_attributes_survive() {
    let world = World::with(&[]);
    world.put_item(&ready("TENANT#a", json!({ "app_plane": "p", "crm": { "id": 7 } })));
    world.assert_apps("a", &["auth-back", "billing", "c2c-park-back"]);
    assert_mentions(&world.tenants.message(), &["onboarding: a", "Operator: another program"]);

    world.put("tenants/a", &json!({ "app_plane": "p", "labels": { "ring": "one" } })).ok();
    world.roll_out(&["auth"], "SUCCESS");
    world.assert_apps("a", &["auth-back"]);
    let record = world.current("TENANT#a");
    assert_eq!((&record["status"], &record["crm"]), (&json!("SUCCESS"), &json!({ "id": 7 })));
}

#[test]
fn a_ready_plane_record_runs_and_joins_its_group() {
    let world = World::with(&[]);
    world.put_item(&ready("PLANE#eu", world.plane("eu")));
    world.put_item(&ready("TENANT#a", json!({ "app_plane": "eu" })));
    world.expect("app-planes/eu", "SUCCESS");
    world.expect("tenants/a", "SUCCESS");
    world.roll_out(&["auth"], "SUCCESS");
    assert_eq!(world.tenants.folders("eu/a/apps"), ["auth-back"]);

    world.put_item(&ready("PLANE#rival", world.plane("eu/a")));
    assert_mentions(&world.expect("app-planes/rival", "FAILED")["error"], &["git.path", "plane eu"]);
}

#[test]
fn an_app_images_request_brings_the_latest_version() {
    let world = World::with(&["a", "b"]);
    world.save(&["search"]);
    rewrite(&world, "a", json!({ "status": "READY", "change_spec": "app-images:update:g" }));
    world.assert_apps("a", &["search"]);
    assert!(world.tenants.message().starts_with("app-update: a ("));
    assert_eq!(world.get("tenants/b")["group_version"], 1);
}

#[test]
fn offboarding_wins_over_a_left_over_change_spec_and_only_the_api_revives() {
    let world = World::with(&["a", "b"]);
    world.roll_out(&["auth"], "SUCCESS");
    let stale = world.current("TENANT#a");
    rewrite(&world, "a", json!({ "status": "READY", "action": "offboarding" }));
    assert_eq!(world.expect("tenants/a", "DELETED")["change_spec"], "app-images:update:g");
    assert_eq!(world.tenants.folders("tenants"), ["b"]);

    world.put_item(&stale);
    assert_eq!(world.get("tenants/a")["status"], "DELETED");
    rewrite(&world, "a", json!({ "status": "READY" }));
    wait_for_status(&world, "TENANT#a", "DELETED");
    assert_eq!(world.tenants.folders("tenants"), ["b"]);
}

#[test]
fn a_repeated_onboarding_keeps_the_folder() {
    let world = World::with(&["a"]);
    world.tenants.replace("tenants/a/apps/billing/app.yaml", "replicas: 2", "replicas: 9");
    world.tenants.replace("tenants/a/base/namespace.yaml", "name:", "# Ours.\nname:");
    let head = world.tenants.head();
    world.save(&["search"]);
    world.put_item(&ready("TENANT#a", json!({ "app_plane": "p" })));
    assert_eq!(world.expect("tenants/a", "SUCCESS")["group_version"], 1);
    assert_eq!(world.tenants.head(), head);
}

#[test]
fn a_broken_record_fails_alone_with_its_cause() {
    let world = World::with(&["a", "b"]);
    let cases = [
        ("c", json!({ "app_plane": "nowhere" }), "no plane nowhere"),
        ("d", json!({}), "app_plane"),
        ("e", json!({ "app_plane": "p", "action": "explode" }), "action: unknown variant"),
        ("f", json!({ "app_plane": "p", "schema_version": 99 }), "newer release"),
        ("a", json!({ "app_plane": "p", "vars": "s3cret" }), "vars: invalid type: string, expected"),
    ];
    for (tenant, fields, cause) in cases {
        world.put_item(&ready(&format!("TENANT#{tenant}"), fields));
        wait_for_status(&world, &format!("TENANT#{tenant}"), "FAILED");
        assert_mentions(&world.get(&format!("tenants/{tenant}"))["error"], &[cause]);
    }
    for (partition, cause) in [("TENANT#../x", "DNS label"), ("PLANE#q", "missing field")] {
        world.put_item(&ready(partition, json!({ "app_plane": "p" })));
        assert_mentions(&wait_for_status(&world, partition, "FAILED")["error"], &[cause]);
    }

    let counts = world.roll_out(&["auth"], "FAILED")["counts"].take();
    assert_eq!((&counts["succeeded"], &counts["failed"]), (&json!(1), &json!(1)));
    assert_eq!(world.tenants.folders("tenants"), ["a", "b"]);
    assert_eq!(world.get("app-planes")["items"].as_array().unwrap().len(), 1);

    world.put("app-planes/q", &world.plane("q")).ok();
    world.expect("app-planes/q", "SUCCESS");
    world.create("a");
    world.post("tenants/a/retry").ok();
    world.assert_apps("a", &["auth-back"]);
    world.onboard(&["e"]);
    world.delete("tenants/c").ok();
    world.expect("tenants/c", "DELETED");
}
