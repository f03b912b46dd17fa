use serde_json::json;

use super::APPS;
use crate::harness::{World, assert_mentions, run};

const BOTH: &[&str] = &["redis", "api needs"];
const ALL: [&str; 4] = ["api", "auth-back", "redis", "worker"];

#[test]
fn an_app_that_another_needs_cannot_go_off_by_any_path() {
    let world = World::product(&["a"]);
    run(&world, "group disable g redis").assert_failed(BOTH);
    for apps in [json!([]), json!([{ "name": "redis", "is_use": false }])] {
        let mut group = world.get("app-groups/g");
        group["apps"] = apps;
        world.put("app-groups/g", &group).assert_refused(422, BOTH);
    }
    run(&world, "tenant except a redis --off").assert_failed(BOTH);

    world.run_all(&["group disable g api worker redis", "propagate g --wait"]);
    run(&world, "group enable g api").assert_failed(BOTH);
    run(&world, "tenant except a api --on").assert_failed(BOTH);
    world.run_all(&["tenant except a redis --on --wait", "tenant except a api --on --wait"]);
    run(&world, "tenant except a redis --clear").assert_failed(BOTH);

    world.run_all(&["group enable g api worker redis", "propagate g --wait", "tenant except a redis --clear --wait"]);
    run(&world, "rollback g --app redis").assert_failed(BOTH);
    run(&world, "tenant rollback a --to 2").assert_failed(BOTH);
    // Its exception keeps `api` on, so the group's rollback fails this tenant alone.
    assert_mentions(&run(&world, "rollback g --dry-run").ok(), BOTH);
    let rollback = world.post("app-groups/g/rollback").rollout();
    world.expect(&rollback, "FAILED");
    assert_eq!(world.get("tenants/a")["error_code"], "app_needed");
    assert_eq!(world.tenants.folders("tenants/a/apps"), ALL);
}

#[test]
fn a_running_app_needs_what_its_own_template_said_until_it_is_upgraded() {
    let world = World::product(&["a"]);
    world.write_apps(&[
        ("api/tenantry.yaml", "images: [api, api-migrate]\n"),
        ("worker/tenantry.yaml", "images: [api]\n"),
    ]);
    world.run_all(&["group refresh g", "group disable g redis"]);
    world.expect(&world.propagate(), "FAILED");
    assert_mentions(&world.get("tenants/a")["next_step"], &["upgrade a first"]);
    assert_eq!(world.tenants.folders("tenants/a/apps"), ALL);
    world.run_all(&["upgrade g --wait"]);
    world.assert_apps("a", &["api", "auth-back", "worker"]);
}

#[test]
fn a_rollback_keeps_what_a_required_app_needs() {
    let world = World::product(&["a"]);
    world.run_all(&["group disable g api worker redis", "propagate g --wait"]);
    world.run_all(&["group enable g api worker redis", "propagate g --wait"]);
    world.put("image-settings/api", &json!({ "is_required": true })).ok();
    world.run_all(&["rollback g --wait"]);
    world.assert_apps("a", &["api", "auth-back", "redis"]);
}

#[test]
fn a_circle_or_an_unknown_name_is_refused_at_the_save() {
    let world = World::product(&[]);
    for (needs, fault) in
        [("worker", "redis -> worker -> redis"), ("redis", "redis -> redis"), ("cache", "no apps/cache")]
    {
        world.write_apps(&[("redis/tenantry.yaml", &format!("images: []\nneeds:\n  - {needs}\n"))]);
        run(&world, "group refresh g").assert_failed(&[APPS, "tenantry.yaml:", fault]);
    }
    assert_eq!(world.get("app-groups/g")["version"], 1);
}
