//! Pins and exceptions.

use std::fs;

use serde_json::{Value, json};

use super::FIRST_APPS;
use crate::harness::{World, assert_mentions, run};

#[test]
fn a_pinned_tenant_stays_whoever_asks_and_catches_up_in_one_commit() {
    let world = World::with(&["a", "b"]);
    run(&world, "tenant pin a --reason audit").ok();
    world.put("tenants/b/pin", &json!({ "reason": " " })).assert_refused(422, &["reason"]);
    assert_eq!(world.roll_out(&["auth", "search"], "SUCCESS")["pinned_tenants"], json!(["a"]));
    world.roll_out(&["auth:2.0.0", "search"], "SUCCESS");
    world.save(&["auth"]);
    assert_mentions(&run(&world, "plan g").ok(), &["skipped: pinned"]);

    world.ask_from_outside("a");
    world.assert_apps("a", &FIRST_APPS);
    world.tenants.change(|checkout| std::fs::remove_dir_all(checkout.join("tenants/a")).unwrap());
    world.post("app-planes/p/drift/fix").ok();
    world.assert_apps("a", &FIRST_APPS);
    world.post("tenants/a/retry?provision=true").ok();
    let pin = world.assert_apps("a", &FIRST_APPS)["pin"].take();
    assert_eq!((&pin["by"], &pin["reason"]), (&json!("local-admin"), &json!("audit")));

    let head = world.tenants.head();
    run(&world, "tenant unpin a --wait").ok();
    assert_eq!(world.assert_apps("a", &["auth-back", "search"])["group_version"], 3, "version 4 was never propagated");
    assert_eq!(world.tenants.git(&["rev-parse", "main^"]).trim(), head);
}

#[test]
fn a_pin_holds_what_the_tenant_has_and_not_the_version_that_it_failed_to_get() {
    let world = World::with(&["a"]);
    world.set_broken("a", true);
    world.roll_out(&["auth:2.0.0"], "FAILED");
    run(&world, "tenant pin a --reason hotfix").ok();
    world.post("tenants/a/retry").ok();
    world.assert_apps("a", &FIRST_APPS);
}

#[test]
fn exceptions_outlast_rollouts_until_they_are_cleared() {
    let world = World::with(&["a", "b"]);
    let mut group = world.group(&["auth", "billing", "c2c-park", "search"]);
    group["docker_infos"][3]["is_use"] = json!(false);
    world.put("app-groups/g", &group).ok();
    world.expect(&world.propagate(), "SUCCESS");
    for exception in ["search --on", "billing --off", "auth --tag 1.10"] {
        run(&world, &format!("tenant except a {exception} --wait")).ok();
    }
    let own_apps = ["auth-back", "c2c-park-back", "search"];
    world.assert_apps("a", &own_apps);
    world.assert_apps("b", &FIRST_APPS);
    group["docker_infos"][3]["tag"] = json!("1.10");
    world.put("app-groups/g", &group).ok();
    world.expect(&world.propagate(), "SUCCESS");

    world.roll_out(&["auth:2.0.0", "billing:2.0.0", "c2c-park:2.0.0"], "SUCCESS");
    let tags = world.assert_apps("a", &own_apps)["tags"].take();
    assert_eq!(tags, json!({ "auth-back": "1.10", "c2c-park-back": "2.0.0", "search": "1.10" }));
    run(&world, "tenant except a search --tag 2.0.0").assert_failed(&["the group has search off"]);
    run(&world, "tenant except a search --on --tag 2.0.0 --wait").ok();
    assert_mentions(&world.image("a", "search"), &[":2.0.0"]);

    world.put("tenants/a", &json!({ "app_plane": "p", "display_name": "=HYPERLINK(\"x\"), 한" })).ok();
    let csv = run(&world, "fleet --csv").ok();
    let lines: Vec<&str> = csv.lines().collect();
    assert_eq!(
        lines[1],
        r#""a","'=HYPERLINK(""x""), 한","p","SUCCESS","4","","1.10 (exception)","off (exception)","'2.0.0","2.0.0 (exception)""#
    );

    for app in ["search", "billing", "saas/dev/auth"] {
        run(&world, &format!("tenant except a {app} --clear --wait")).ok();
    }
    assert_eq!(world.assert_apps("a", &FIRST_APPS)["tags"], world.get("tenants/b")["tags"]);
}

#[test]
fn a_tag_exception_outlasts_a_new_prefix_and_moves_when_it_is_set_again_or_passed() {
    let world = World::with(&["a", "b", "c"]);
    run(&world, "tenant except a auth --tag 1.10 --wait").ok();
    run(&world, "tenant except b auth --tag 1.10 --until-passed --wait").ok();
    let registry = world.dir.join("registry.json");
    let mut moved: Value = serde_json::from_slice(&fs::read(&registry).unwrap()).unwrap();
    moved["saas/new/auth"] = json!(["1.0.0", "2.0.0"]);
    fs::write(registry, moved.to_string()).unwrap();
    let move_to = |app: &str| {
        let group = world.group(&[app]).to_string().replace("saas/dev/", "saas/new/");
        world.put("app-groups/g", &serde_json::from_str::<Value>(&group).unwrap()).ok();
        let plan = run(&world, "plan g").ok();
        world.expect(&world.propagate(), "SUCCESS");
        (plan, ["a", "b", "c"].map(|tenant| world.image(tenant, "auth-back")))
    };

    let (plan, images) = move_to("auth");
    assert_mentions(&plan, &["keeps auth-back at saas/dev/auth:1.10, where the group has saas/new/auth:1.0.0"]);
    assert_eq!(images, ["saas/dev/auth:1.10", "saas/dev/auth:1.10", "saas/new/auth:1.0.0"]);
    assert_eq!(move_to("auth:2.0.0").1, ["saas/dev/auth:1.10", "saas/new/auth:2.0.0", "saas/new/auth:2.0.0"]);

    run(&world, "rollback g --wait").ok();
    assert_eq!(["a", "b"].map(|tenant| world.image(tenant, "auth-back")), ["saas/dev/auth:1.10"; 2]);
    run(&world, "tenant except a auth --tag 2.0.0 --wait").ok();
    assert_eq!(world.image("a", "auth-back"), "saas/new/auth:2.0.0");
}

#[test]
fn a_required_app_cannot_be_off_and_a_bad_exception_changes_nothing() {
    let world = World::with(&["a"]);
    world.put("tenants/a/exceptions/billing", &json!({ "is_use": false })).ok();
    world.assert_apps("a", &["auth-back", "c2c-park-back"]);
    world.put("image-settings/billing", &json!({ "is_required": true })).ok();
    world.roll_out(&["auth", "billing", "c2c-park"], "SUCCESS");
    world.assert_apps("a", &FIRST_APPS);

    let before = world.table();
    for (app, body, naming) in [
        ("billing", json!({ "is_use": false }), "required"),
        ("auth", json!({ "tag": "9.9" }), "not in the registry"),
        ("auth", json!({}), "is_use, tag or both"),
        ("search", json!({ "is_use": true }), "list it there with is_use false"),
    ] {
        world.put(&format!("tenants/a/exceptions/{app}"), &body).assert_refused(422, &[naming]);
    }
    world.delete("tenants/a/exceptions/auth").assert_refused(404, &["no exception"]);
    assert_eq!(world.table(), before);
}
