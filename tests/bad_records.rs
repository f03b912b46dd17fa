//! One record that cannot be read fails alone, by name.

use serde_json::{Value, json};

use crate::harness::{World, assert_mentions, column, run};

const NEW: [&str; 3] = ["auth:2.0.0", "billing", "c2c-park"];

fn spoil(world: &World, (partition, sort): (&str, &str), attribute: &str, value: Value) {
    let mut item = world.item(partition, sort);
    // A state's nested parts are stored as JSON text.
    for part in item.as_object_mut().unwrap().values_mut().filter(|_| sort == "STATE") {
        if part.is_object() || part.is_array() {
            *part = json!(part.to_string());
        }
    }
    item[attribute] = value;
    world.put_item(&item);
}

#[test]
fn a_plane_that_cannot_be_read_fails_only_its_own_tenants() {
    let world = World::with(&["a"]);
    world.put("app-planes/bad", &world.plane("others")).ok();
    world.put("tenants/b", &json!({ "app_plane": "bad" })).ok();
    world.expect("tenants/b", "SUCCESS");
    world.expect("app-planes/bad", "SUCCESS");
    spoil(&world, ("PLANE#bad", "METADATA#DEFAULT"), "version", json!("7"));

    let mut group = world.group(&NEW);
    group["strategy"] = json!({ "waves": [{ "planes": ["p"] }, { "planes": ["bad"] }] });
    world.put("app-groups/g", &group).ok();
    let failures = world.get("app-groups/g/plan/summary")["failures"].take();
    assert_eq!(column(&failures, "tenant"), ["b"]);
    assert_mentions(&failures, &["PLANE#bad", "Save the plane again"]);
    assert_eq!(world.get("app-groups/g/plan")["items"].as_array().unwrap().len(), 2);

    let rollout = world.propagate();
    let failed = world.expect(&rollout, "FAILED")["failed_tenants"].take();
    assert_eq!((column(&failed, "tenant"), &failed[0]["error_code"]), (vec![&json!("b")], &json!("invalid_record")));
    assert_eq!(world.image("a", "auth-back"), "saas/dev/auth:2.0.0");
    assert_mentions(&world.get("app-planes")["unreadable"], &["PLANE#bad"]);
    assert_mentions(&run(&world, "export").stderr, &["PLANE#bad"]);

    world.put("app-planes/bad", &world.plane("others")).ok();
    world.post(&format!("{rollout}/retry")).ok();
    world.expect(&rollout, "SUCCESS");
    assert_mentions(&world.tenants.read("others/b/apps/auth-back/app.yaml"), &["auth:2.0.0"]);
}

#[test]
fn a_tenant_whose_state_cannot_be_read_fails_alone_and_can_be_adopted_again() {
    let world = World::with(&["a", "applied", "claim", "newer"]);
    let spoilt = [
        ("applied", "applied", json!("{\"apps\":7}")),
        ("claim", "claim", json!("{")),
        ("newer", "schema_version", json!(99)),
    ];
    for (tenant, attribute, value) in spoilt {
        spoil(&world, (&format!("TENANT#{tenant}"), "STATE"), attribute, value);
    }
    world.save(&NEW);
    let failures = world.get("app-groups/g/plan/summary")["failures"].take();
    assert_eq!(column(&failures, "tenant"), ["applied", "claim", "newer"]);

    let rollout = world.expect(&world.propagate(), "FAILED");
    assert_eq!([&rollout["counts"]["succeeded"], &rollout["counts"]["failed"]], [1, 3]);
    assert_mentions(&rollout["failed_tenants"], &["TENANT#applied STATE", "TENANT#claim STATE", "newer release"]);
    assert_eq!(
        [world.image("a", "auth-back"), world.image("claim", "auth-back")],
        ["saas/dev/auth:2.0.0", "saas/dev/auth:1.0.0"]
    );
    assert_eq!(column(&world.get("tenants")["items"], "status"), ["SUCCESS", "FAILED", "FAILED", "FAILED"]);
    assert_mentions(&world.get("app-planes/p/drift")["items"], &["TENANT#applied STATE"]);
    world.onboard(&["b"]);
    world.delete("tenants/applied").assert_refused(409, &["TENANT#applied STATE", "tenant forget"]);
    assert_eq!(world.item("TENANT#newer", "STATE")["schema_version"], 99);

    run(&world, "rollback g --wait").assert_failed(&[]);
    assert_eq!(world.image("a", "auth-back"), "saas/dev/auth:1.0.0");
    for tenant in ["applied", "claim", "newer"] {
        run(&world, &format!("tenant forget {tenant}")).ok();
    }
    run(&world, "adopt").ok();
    world.roll_out(&NEW, "SUCCESS");
    assert_eq!(world.image("claim", "auth-back"), "saas/dev/auth:2.0.0");
}

#[test]
fn a_group_or_a_rollout_that_cannot_be_read_is_named_beside_the_others() {
    let world = World::with(&["a"]);
    world.put("app-groups/bad", &world.group(&["auth"])).ok();
    let rollout = world.roll_out(&["auth"], "SUCCESS")["id"].take();
    world.roll_out(&["auth", "billing"], "SUCCESS");
    spoil(&world, ("APP#bad", "METADATA#DEFAULT"), "version", json!("7"));
    spoil(&world, (&format!("ROLLOUT#{}", rollout.as_str().unwrap()), "METADATA#DEFAULT"), "wave", json!("first"));

    world.roll_out(&NEW, "SUCCESS");
    let (groups, rollouts) = (world.get("app-groups"), world.get("rollouts"));
    assert_eq!(column(&groups["items"], "id"), ["g"]);
    assert_mentions(&groups["unreadable"], &["APP#bad"]);
    assert_eq!(rollouts["items"].as_array().unwrap().len(), 2);
    assert_mentions(&rollouts["unreadable"], &[rollout.as_str().unwrap()]);
}
