//! No gate opens by itself, and no path hands out what has not passed one.

use serde_json::{Value, json};

use super::{APPS, FIRST_APPS, auth_of, gated};
use crate::harness::{Moment, World, assert_mentions, column, eventually, handmade, run};

const AUTH: &str = "tenants/default/apps/auth-back/app.yaml";

fn soaked(ring: &str) -> Value {
    json!({ "waves": [{ "labels": { "ring": ring }, "soak_seconds": 1 }] })
}

#[test]
fn a_wave_that_proves_nothing_stops_for_a_person() {
    let world = World::with(&["canary", "rest"]);
    world.label("canary", "canary");
    let stops = |strategy: &Value, reason: &str| {
        let rollout = world.start_waves(&["auth:2.0.0"], strategy);
        assert_mentions(&world.expect(&rollout, "AWAITING_APPROVAL")["waiting_for"], &[reason]);
        assert_eq!(world.image("rest", "auth-back"), "saas/dev/auth:1.0.0");
        rollout
    };
    let mistyped = json!({ "waves": [{ "labels": { "ring": "Canary" }, "approval": true }] });
    for strategy in [soaked("Canary"), mistyped] {
        stops(&strategy, "no tenant of wave 1");
        assert_mentions(&run(&world, "plan g").ok(), &["wave 1 matches no tenant, so the rollout will stop there"]);
    }
    run(&world, "tenant pin canary --reason audit").ok();
    stops(&soaked("canary"), "no tenant of wave 1");

    run(&world, "tenant unpin canary --wait").ok();
    run(&world, "tenant except canary auth --tag 1.10 --wait").ok();
    let rollout = stops(&soaked("canary"), "has an exception for auth-back");
    run(&world, &format!("rollout approve {} --wait", &rollout["rollouts/".len()..])).ok();
    assert_eq!(world.image("rest", "auth-back"), "saas/dev/auth:2.0.0");
}

#[test]
fn a_wave_names_only_planes_that_exist_and_apply_can_still_make_both() {
    let world = World::with(&[]);
    let (mut group, mut plane) = (world.group(&APPS), world.plane("more"));
    group["strategy"] = json!({ "waves": [{ "planes": ["q"], "approval": true }] });
    world.put("app-groups/g", &group).assert_refused(422, &["strategy.waves[0].planes", "no plane q"]);

    (group["kind"], group["id"]) = (json!("AppGroup"), json!("h"));
    (plane["kind"], plane["id"], plane["app_group"]) = (json!("AppPlane"), json!("q"), json!("h"));
    std::fs::write(world.dir.join("both.json"), json!([group, plane]).to_string()).unwrap();
    run(&world, "apply -f both.json --wait").ok();
    assert_eq!(world.get("app-groups/h")["strategy"]["waves"][0]["planes"], json!(["q"]));
}

#[test]
fn with_a_strategy_no_path_hands_out_a_draft() {
    let world = World::with(&["old"]);
    let mut group = world.group(&["auth:2.0.0", "billing"]);
    group["strategy"] = gated();
    world.put("app-groups/g", &group).ok();

    world.onboard(&["new"]);
    world.ask_from_outside("old");
    let url = format!("{}/tenants.git", world.host.url);
    world.tenants.write(handmade("adopted", &url, &[("auth-back", "1.10"), ("billing", "1.0.0")]));
    run(&world, "adopt p --yes").ok();
    run(&world, "tenant except adopted auth --clear --wait").ok();
    for tenant in ["old", "new"] {
        world.assert_apps(tenant, &FIRST_APPS);
    }
    assert!(!world.tenants.git(&["log", "-p", "main"]).contains("auth:2.0.0"));

    world.save(&["auth:2.0.0", "billing"]);
    world.onboard(&["ungated"]);
    assert_eq!(world.image("ungated", "auth-back"), "saas/dev/auth:2.0.0");
}

/// The upgrade renames the container, and has reached only the canary.
fn upgrade_at_the_gate(tenants: &[&str]) -> (World, String) {
    let world = World::with(tenants);
    world.label("canary", "canary");
    world.template.replace(AUTH, "name: app", "name: server");
    let mut group = world.group(&APPS);
    group["strategy"] = gated();
    world.put("app-groups/g", &group).ok();
    let upgrade = world.post("app-groups/g/upgrade").rollout();
    world.expect(&upgrade, "AWAITING_APPROVAL");
    (world, upgrade)
}

fn approve(world: &World, rollout: &str) {
    world.expect(rollout, "AWAITING_APPROVAL");
    world.post(&format!("{rollout}/approve")).ok();
    world.expect(rollout, "SUCCESS");
}

#[test]
fn a_newer_rollout_carries_an_open_upgrade_on_and_no_later_template() {
    let (world, _) = upgrade_at_the_gate(&["canary", "rest"]);
    world.template.replace(AUTH, "name: server", "name: unproven");
    run(&world, "group refresh g").ok();
    run(&world, "group set-tag g billing 2.0.0").ok();
    assert_mentions(&run(&world, "plan g").ok(), &["carries on the upgrade to version 2", "upgraded: apps/auth-back"]);
    let newer = world.propagate();
    world.expect(&newer, "AWAITING_APPROVAL");
    assert_mentions(&world.tenants.read(&auth_of("rest")), &["name: app"]);
    approve(&world, &newer);
    for tenant in ["canary", "rest"] {
        assert_mentions(&world.tenants.read(&auth_of(tenant)), &["name: server"]);
    }
}

#[test]
fn an_upgrade_that_was_cancelled_is_not_carried_on() {
    let (world, upgrade) = upgrade_at_the_gate(&["canary", "rest"]);
    world.post(&format!("{upgrade}/cancel")).ok();
    approve(&world, &world.propagate());
    assert_mentions(&world.tenants.read(&auth_of("rest")), &["name: app"]);
}

#[test]
fn a_tenant_that_missed_an_upgrade_catches_up_whole() {
    let world = World::with(&["conflicting", "pinned", "turned-back"]);
    run(&world, "tenant pin pinned --reason audit").ok();
    world.tenants.replace(&auth_of("conflicting"), "name: app", "name: mine");
    world.template.replace(AUTH, "name: app", "name: server");
    world.save(&["auth:2.0.0", "billing", "c2c-park"]);
    run(&world, "upgrade g --wait").assert_failed(&["1 of 3 tenants failed"]);
    run(&world, "tenant rollback turned-back --wait").ok();

    world.template.replace(AUTH, "name: server", "name: never-upgraded-to");
    let failed = world.roll_out(&["auth:2.0.0", "billing:2.0.0", "c2c-park"], "FAILED");
    assert_eq!(world.image("conflicting", "auth-back"), "saas/dev/auth:1.0.0", "no new image on old manifests");
    run(&world, "tenant retry conflicting --take template --wait").ok();
    run(&world, &format!("rollout retry {} --wait", failed["id"].as_str().unwrap())).ok();
    run(&world, "tenant unpin pinned --wait").ok();
    for tenant in ["conflicting", "pinned", "turned-back"] {
        assert_mentions(&world.tenants.read(&auth_of(tenant)), &["name: server", "auth:2.0.0"]);
    }
}

#[test]
fn an_edit_of_the_strategy_or_the_deadline_puts_no_tenant_behind() {
    let world = World::with(&["a"]);
    let mut group = world.group(&APPS);
    for (field, value) in [("strategy", gated()), ("deadline_seconds", json!(60))] {
        group[field] = value;
        assert_eq!(world.put("app-groups/g", &group).ok()["unchanged_since"], 1);
        assert_eq!(world.get("app-groups/g/plan/summary")["behind"], 0);
    }
    run(&world, "group set-tag g auth 2.0.0").ok();
    assert_eq!(world.get("app-groups/g")["unchanged_since"], Value::Null);
}

#[test]
fn a_rollout_that_is_cancelled_early_counts_every_tenant_and_its_record_stays() {
    let world = World::with(&["a"]);
    world.put("app-planes/q", &world.plane("more")).ok();
    run(&world, "tenant create z --plane q --wait").ok();
    world.roll_out(&["auth", "billing"], "SUCCESS");
    let push = world.host.hold_next_push(Moment::BeforePush);
    world.save(&["auth:2.0.0", "billing"]);
    let (under_way, is_final) = (world.propagate(), |path: &str| {
        (world.current(&path.replace("rollouts/", "ROLLOUT#"))["rows"] == "final").then_some(())
    });
    push.wait();
    assert_eq!(world.post(&format!("{under_way}/cancel")).ok()["counts"]["total"], 2);
    push.release();
    eventually("the record to be closed", || is_final(&under_way));
    assert_eq!(world.outcomes(&under_way), json!(["succeeded", "succeeded"]));

    // One that is cancelled before its execution has marked anybody.
    let mut unmarked = world.current(&under_way.replace("rollouts/", "ROLLOUT#"));
    (unmarked["PK"], unmarked["id"]) = (json!("ROLLOUT#unmarked"), json!("unmarked"));
    (unmarked["status"], unmarked["ended_at"], unmarked["rows"]) = (json!("PAUSED"), Value::Null, json!("counting"));
    world.put_item(&unmarked);
    assert_eq!(world.post("rollouts/unmarked/cancel").ok()["counts"]["waiting"], 2);
    eventually("the record to be closed", || is_final("rollouts/unmarked"));

    let records =
        || [under_way.as_str(), "rollouts/unmarked"].map(|it| (world.get(it)["counts"].take(), world.outcomes(it)));
    let before = records();
    world.onboard(&["b"]);
    world.roll_out(&["auth:1.10"], "SUCCESS");
    run(&world, "tenant rollback a --wait").ok();
    assert_eq!(records(), before);
    assert_eq!(column(&json!([before[0].0, before[1].0]), "total"), [2, 2]);
}

#[test]
fn a_canary_that_has_the_app_off_proves_no_upgrade_of_it() {
    let world = World::with(&["canary", "rest"]);
    world.label("canary", "canary");
    run(&world, "tenant except canary billing --off --wait").ok();
    let before = world.trees();
    world.template.replace("tenants/default/apps/billing/app.yaml", "name: app", "name: server");
    let mut group = world.group(&APPS);
    group["strategy"] = soaked("canary");
    world.put("app-groups/g", &group).ok();
    for start in ["upgrade", "propagate"] {
        let rollout = world.post(&format!("app-groups/g/{start}")).rollout();
        assert_mentions(&world.expect(&rollout, "AWAITING_APPROVAL")["waiting_for"], &["an exception for billing"]);
        assert_eq!(world.trees(), before);
    }
}

#[test]
fn a_rollback_releases_no_version_that_failed_its_last_wave() {
    let world = World::with(&["broken", "canary"]);
    world.label("canary", "canary");
    world.set_broken("broken", true);
    let strategy = json!({ "waves": [{ "labels": { "ring": "canary" } }] });
    for apps in [["auth:2.0.0", "billing"], ["auth:2.0.0", "billing:2.0.0"]] {
        world.expect(&world.start_waves(&apps, &strategy), "FAILED");
    }
    world.set_broken("broken", false);
    run(&world, "rollback g --to 2").assert_failed(&["2 is not known to have got through the waves"]);
    run(&world, "rollback g --wait").ok();
    world.onboard(&["new"]);
    assert_eq!(world.image("canary", "billing"), "saas/dev/billing:1.0.0");
    ["broken", "new"].iter().for_each(|tenant| assert_eq!(world.image(tenant, "auth-back"), "saas/dev/auth:1.0.0"));
}

#[test]
fn a_plane_that_moves_to_a_group_with_nothing_released_gets_nothing_from_another_program() {
    let world = World::with(&["a"]);
    let before = world.trees();
    let mut group = world.group(&["auth:2.0.0"]);
    group["strategy"] = gated();
    world.put("app-groups/h", &group).ok();
    run(&world, "plane move p h").ok();
    group["deadline_seconds"] = json!(600);
    world.put("app-groups/h", &group).ok();
    world.ask_from_outside("a");
    world.expect("tenants/a", "SUCCESS");
    assert_eq!(world.trees(), before);
}
