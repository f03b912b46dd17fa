use serde_json::json;

use super::{APPS, NEWER};
use crate::harness::{World, assert_mentions, run};

const AUTH: &str = "tenants/default/apps/auth-back/app.yaml";

#[test]
fn a_value_reaches_one_tenant_on_its_own_template_with_its_edits_and_outlasts_a_rollback() {
    let world = World::with(&["a", "b"]);
    world.template.replace(AUTH, "name: app", "name: server");
    world.roll_out(&NEWER, "SUCCESS");
    world.tenants.replace("tenants/a/apps/auth-back/app.yaml", "env: dev", "env: mine");
    let (commit, other) = (world.tenants.head(), world.trees()["b"].clone());

    run(&world, "tenant set a --json-var replicas=7 --dry-run").ok();
    assert_eq!(world.get("tenants/a")["vars"], json!({}));
    run(&world, "tenant set a --json-var replicas=7 --wait").ok();
    assert_eq!((world.commits_since(&commit), &world.trees()["b"]), (1, &other));
    let file = || world.tenants.read("tenants/a/apps/auth-back/app.yaml");
    assert_mentions(&file(), &["replicas: 7", "env: mine", "name: app", "auth:2.0.0"]);

    run(&world, "rollback g --wait").ok();
    assert_mentions(&file(), &["replicas: 7", "env: mine", "auth:1.0.0"]);
    run(&world, "tenant set a --unset vars.replicas --wait").ok();
    assert_mentions(&file(), &["replicas: 2", "env: mine"]);
}

#[test]
fn a_whole_record_carries_its_values_too_and_a_conflict_waits_for_a_side() {
    let world = World::with(&["a"]);
    world.tenants.replace("tenants/a/apps/billing/app.yaml", "replicas: 2", "replicas: 9");
    world.put("tenants/a", &json!({ "app_plane": "p", "vars": { "replicas": 3 } })).ok();
    assert_eq!(world.expect("tenants/a", "FAILED")["has_conflict"], true);
    run(&world, "tenant retry a --take tenant --wait").ok();
    assert_eq!([world.replicas("a", "auth-back"), world.replicas("a", "billing")], [3, 9]);
}

#[test]
fn one_tenant_is_upgraded_alone_and_rolled_back() {
    let world = World::with(&["a", "b"]);
    let trees = world.trees();
    world.template.replace(AUTH, "name: app", "name: server");
    world.save(&APPS);
    run(&world, "upgrade g --tenant a --wait").ok();
    assert_mentions(&world.tenants.read("tenants/a/apps/auth-back/app.yaml"), &["name: server"]);
    assert_eq!(world.trees()["b"], trees["b"]);
    run(&world, "tenant rollback a --wait").ok();
    assert_eq!(world.trees(), trees);
}

#[test]
fn a_tag_exception_shows_in_the_plan_that_it_holds_back_and_can_end_when_passed() {
    let world = World::with(&["held", "early"]);
    world.put("tenants/held/exceptions/auth", &json!({ "tag": "1.10" })).ok();
    world.put("tenants/early/exceptions/auth", &json!({ "tag": "1.10", "until_passed": true })).ok();
    ["tenants/held", "tenants/early"].into_iter().for_each(|path| drop(world.expect(path, "SUCCESS")));
    world.save(&NEWER);
    assert_mentions(&run(&world, "plan g").ok(), &["held", "exception", "1.10"]);
    world.expect(&world.propagate(), "SUCCESS");
    assert_eq!(["held", "early"].map(|id| world.image(id, "auth-back")), ["saas/dev/auth:1.10", "saas/dev/auth:2.0.0"]);
}
