//! Turning single apps on and off is the server's work, so clients need not read the group first.

use reqwest::Method;
use serde_json::{Value, json};

use crate::harness::{Reply, World, column};

fn switch(world: &World, apps: &Value) -> Reply {
    Reply::of(world.request(Method::POST, "app-groups/g/switch").json(&json!({ "apps": apps })))
}

#[test]
fn switches_that_come_at_once_all_reach_git_and_change_nothing_else() {
    let world = World::with(&["a"]);
    let mut group = world.group(&["auth:1.10", "billing", "c2c-park"]);
    (group["strategy"], group["deadline_seconds"]) = (json!({ "auto_rollback": true }), json!(99));
    let before = world.put("app-groups/g", &group).ok();
    let switches = [
        json!([{ "app": "billing", "is_use": false }]),
        json!([{ "app": "c2c-park-back", "is_use": false }]),
        json!([{ "app": "saas/dev/search", "is_use": true, "tag": "1.10" }]),
    ];
    std::thread::scope(|scope| {
        for apps in &switches {
            scope.spawn(|| switch(&world, apps).ok());
        }
    });

    let after = world.get("app-groups/g");
    for field in ["env", "vars", "registry", "template", "strategy", "deadline_seconds"] {
        assert_eq!(after[field], before[field], "{field}");
    }
    assert_eq!(column(&after["docker_infos"], "is_use"), [true, false, false, true]);
    world.expect(&world.propagate(), "SUCCESS");
    world.assert_apps("a", &["auth-back", "search"]);
    assert_eq!(
        [world.image("a", "auth-back"), world.image("a", "search")],
        ["saas/dev/auth:1.10", "saas/dev/search:1.10"]
    );
}

#[test]
fn a_switch_that_changes_nothing_or_is_refused_makes_no_version() {
    let world = World::with(&[]);
    let idle = json!([{ "app": "auth", "is_use": true }, { "app": "search", "is_use": false }]);
    assert_eq!(switch(&world, &idle).ok()["summary"], Value::Null);
    let off = json!({ "app": "billing", "is_use": false });
    switch(&world, &json!([off, { "app": "nope", "is_use": true }])).assert_refused(422, &["no app nope", "search"]);
    switch(&world, &json!([{ "app": "search", "is_use": true, "tag": "9" }]))
        .assert_refused(422, &["apps[0].tag", "search:9 is not in the registry"]);
    switch(&world, &json!([{ "app": "search", "is_use": false, "tag": "9" }])).assert_refused(422, &["search:9"]);
    switch(&world, &json!([off, { "app": "saas/dev/billing", "is_use": true }]))
        .assert_refused(422, &["apps[1]", "twice"]);
    let stale = world.request(Method::POST, "app-groups/g/switch").header("if-match", "\"7\"");
    Reply::of(stale.json(&json!({ "apps": [off] }))).assert_refused(412, &["version 1"]);
    assert_eq!(world.get("app-groups/g")["version"], 1);
}

#[test]
fn a_switch_is_refused_while_a_wave_names_a_plane_that_is_gone() {
    let world = World::with(&[]);
    let mut group = world.group(&["auth", "billing"]);
    group["strategy"] = json!({ "waves": [{ "planes": ["p"] }] });
    world.put("app-groups/g", &group).ok();
    world.delete("app-planes/p").ok();
    world.expect("app-planes/p", "DELETED");
    switch(&world, &json!([{ "app": "billing", "is_use": false }])).assert_refused(422, &["no plane p"]);
}
