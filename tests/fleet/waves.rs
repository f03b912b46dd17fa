//! Waves, and steering a rollout that is under way.

use serde_json::json;

use super::{FIRST_APPS, gated};
use crate::harness::{Moment, RUNTIME, World, assert_mentions, column, eventually, run};

#[test]
fn a_failure_in_the_first_wave_spares_the_other_95_and_with_auto_rollback_all_100() {
    let names: Vec<String> = (0..100).map(|number| format!("t{number}")).collect();
    let world = World::with(&names.iter().map(String::as_str).collect::<Vec<_>>());
    let mut strategy = json!({ "waves": [{ "percent": 5 }, { "percent": 25 }] });
    let harmless = world.start_waves(&["auth", "billing", "c2c-park"], &strategy);
    let waves = world.expect(&harmless, "SUCCESS")["waves"].take();
    assert_eq!(column(&json!(column(&waves, "counts")), "succeeded"), [5, 25, 70]);
    let rows = world.get(&format!("{harmless}/tenants"))["items"].take();
    let first = rows.as_array().unwrap().iter().filter(|row| row["wave"] == 1);
    let first: Vec<&str> = first.map(|row| row["tenant"].as_str().unwrap()).collect();
    world.set_broken(first[0], true);
    world.tenants.write([(format!("tenants/{}/apps/billing/tuning.yaml", first[1]), "by: hand\n")]);
    let (before, change) = (world.trees(), ["auth:2.0.0", "c2c-park", "search"]);

    let halted = world.expect(&world.start_waves(&change, &strategy), "FAILED");
    assert_mentions(&halted["error"], &["1 of 5 tenants failed in wave 1", "halted"]);
    assert_eq!((&halted["counts"]["waiting"], &halted["counts"]["succeeded"]), (&json!(95), &json!(4)));
    let changed = world.trees().into_iter().filter(|(tenant, tree)| &before[tenant] != tree);
    assert_eq!(changed.map(|(tenant, _)| tenant).collect::<Vec<_>>(), first[1..]);
    run(&world, "rollback g --wait").ok();
    assert_eq!(world.trees(), before);

    strategy["auto_rollback"] = json!(true);
    let head = world.tenants.head();
    let undone = world.expect(&world.start_waves(&change, &strategy), "ROLLED_BACK");
    assert_eq!(world.tenants.git(&["rev-list", "--count", &format!("{head}..main")]).trim(), "2");
    assert_eq!(world.trees(), before);
    assert_mentions(&undone, &["1 of 5 tenants failed", "deleted volumes does not come back"]);
    let group = world.get("app-groups/g");
    assert_eq!(
        (column(&group["docker_infos"], "tag"), &group["strategy"]["auto_rollback"]),
        (vec![&json!("1.0.0"); 3], &json!(true))
    );
    let tenants = world.get("tenants")["items"].take();
    assert!(column(&tenants, "group_version").iter().all(|version| *version == &group["version"]));
    assert!(column(&tenants, "status").iter().all(|status| *status == "SUCCESS"));
}

#[test]
fn auto_rollback_sees_one_failure_among_many_that_are_pending_at_the_next_look() {
    let names: Vec<String> = (0..104).map(|number| format!("t{number:03}")).collect();
    let world = World::with(&names.iter().map(String::as_str).collect::<Vec<_>>());
    // A sample of every fourth tenant would miss this one.
    world.set_broken("t001", true);
    world.roll_out(&["auth:2.0.0"], "FAILED");
    let failed = world.item("TENANT#t001", "STATE");

    let push = world.host.hold_next_push(Moment::BeforePush);
    let rollout = world.start_waves(&["auth"], &json!({ "auto_rollback": true }));
    push.wait();
    world.put_item(&failed);
    let look = json!({ "step": "judge", "run": { "id": &rollout["rollouts/".len()..], "generation": 1 } });
    let driver = world.rollout_driver();
    RUNTIME.block_on(driver.handle(serde_json::from_value(look).unwrap())).unwrap();
    assert_mentions(&world.get(&rollout)["error"], &["1 of 104 tenants failed"]);
}

#[test]
fn waves_go_by_label_and_plane_and_a_retry_takes_only_the_failed() {
    let world = World::with(&["a", "b", "c"]);
    world.put("app-planes/q", &world.plane("more")).ok();
    world.put("tenants/d", &json!({ "app_plane": "q" })).ok();
    world.expect("tenants/d", "SUCCESS");
    ["a", "b"].iter().for_each(|tenant| world.label(tenant, "canary"));
    world.set_broken("a", true);
    let strategy =
        |budget| json!({ "waves": [{ "labels": { "ring": "canary" }, "max_failures": budget }, { "planes": ["q"] }] });

    let rollout = world.start_waves(&["auth:2.0.0"], &strategy(0));
    assert_eq!(world.expect(&rollout, "FAILED")["commands"], json!(["retry"]));
    assert_eq!(world.outcomes(&rollout), json!(["failed", "succeeded", "waiting", "waiting"]));
    assert_eq!(column(&world.get(&format!("{rollout}/tenants"))["items"], "wave"), [1, 1, 3, 2]);
    let requests_of_b = world.current("TENANT#b")["version"].take();
    world.set_broken("a", false);
    run(&world, &format!("rollout retry {} --wait", &rollout["rollouts/".len()..])).ok();
    assert_eq!(world.outcomes(&rollout), json!(["succeeded", "succeeded", "succeeded", "succeeded"]));
    assert_eq!(world.current("TENANT#b")["version"], requests_of_b);

    world.tenants.replace("tenants/a/apps/auth-back/app.yaml", ":2.0.0", ":hotfix");
    let rollout = world.start_waves(&["auth:1.10"], &strategy(1));
    assert_mentions(&world.expect(&rollout, "FAILED")["error"], &["1 of 4 tenants failed"]);
    assert_eq!(world.outcomes(&rollout), json!(["failed", "succeeded", "succeeded", "succeeded"]));
}

#[test]
fn a_paused_rollout_starts_no_wave_until_it_is_resumed_and_then_soaks() {
    let world = World::with(&["a", "b"]);
    world.label("a", "canary");
    let push = world.host.hold_next_push(Moment::BeforePush);
    let rollout =
        world.start_waves(&["auth"], &json!({ "waves": [{ "labels": { "ring": "canary" }, "soak_seconds": 3_600 }] }));
    push.wait();
    assert_eq!(world.post(&format!("{rollout}/pause")).ok()["status"], "PAUSED");
    push.release();
    world.assert_apps("a", &["auth-back"]);
    eventually("the execution to end", || world.running_rollouts().is_empty().then_some(()));
    assert_eq!(world.outcomes(&rollout), json!(["succeeded", "waiting"]));
    world.assert_apps("b", &FIRST_APPS);
    world.post(&format!("{rollout}/approve")).assert_refused(409, &["PAUSED", "resume, cancel"]);

    world.post(&format!("{rollout}/resume")).ok();
    world.soak_for(&rollout, 3_000);
    assert!(world.get(&rollout)["soak_until"].is_string());
    world.assert_apps("b", &FIRST_APPS);
    world.soak_for(&rollout, 3_600);
    world.expect(&rollout, "SUCCESS");
    world.assert_apps("b", &["auth-back"]);
}

/// `a` has the change, and the wave of `b` and `c` waits.
fn at_the_gate() -> (World, String) {
    let world = World::with(&["a", "b", "c"]);
    world.label("a", "canary");
    let rollout = world.start_waves(&["auth", "billing"], &gated());
    assert_eq!(world.expect(&rollout, "AWAITING_APPROVAL")["wave"], 2);
    (world, rollout)
}

#[test]
fn a_cancelled_rollout_stays_where_it_is_and_new_tenants_do_not_get_its_version() {
    let (world, rollout) = at_the_gate();
    assert_mentions(
        &run(&world, &format!("rollout cancel {}", &rollout["rollouts/".len()..])).ok(),
        &["CANCELLED", "2 not started"],
    );
    world.post(&format!("{rollout}/approve")).assert_refused(409, &["CANCELLED"]);
    world.onboard(&["new"]);
    world.assert_apps("a", &["auth-back", "billing"]);
    ["b", "c", "new"].iter().for_each(|tenant| drop(world.assert_apps(tenant, &FIRST_APPS)));
}

#[test]
fn a_newer_rollout_supersedes_one_that_waits_and_a_rollback_undoes_both() {
    let (world, older) = at_the_gate();
    let newer = world.start_waves(&["auth:2.0.0", "billing"], &gated());
    world.expect(&older, "SUPERSEDED");
    world.post(&format!("{older}/approve")).assert_refused(409, &["newer rollout"]);
    world.expect(&newer, "AWAITING_APPROVAL");
    assert_mentions(&world.image("a", "auth-back"), &[":2.0.0"]);

    let stale = json!({ "rollout": older["rollouts/".len()..] });
    world.post_json("app-groups/g/rollback", &stale).assert_refused(409, &["newest rollout"]);
    world.post("app-groups/g/rollback").ok();
    world.expect(&newer, "ROLLED_BACK");
    world.assert_apps("a", &FIRST_APPS);
    assert_mentions(&world.image("a", "auth-back"), &[":1.0.0"]);
}

#[test]
fn tenants_that_are_pinned_offboarded_or_created_during_a_rollout_are_dealt_with() {
    let (world, rollout) = at_the_gate();
    world.put("tenants/b/pin", &json!({ "reason": "audit" })).ok();
    world.delete("tenants/c").ok();
    world.expect("tenants/c", "DELETED");
    world.onboard(&["d"]);
    world.assert_apps("d", &FIRST_APPS);

    world.post(&format!("{rollout}/approve?wave=1")).assert_refused(409, &["wave 2"]);
    world.post(&format!("{rollout}/approve?wave=2")).ok();
    let ended = world.expect(&rollout, "SUCCESS");
    assert_eq!((&ended["pinned_tenants"], &ended["waves"][1]["approved_by"]), (&json!(["b"]), &json!("local-admin")));
    assert_eq!(world.outcomes(&rollout), json!(["succeeded", "pinned", "skipped", "succeeded"]));
    world.assert_apps("b", &FIRST_APPS);
    world.assert_apps("d", &["auth-back", "billing"]);
    assert_eq!(world.tenants.folders("tenants"), ["a", "b", "d"]);
}

#[test]
fn a_strategy_that_cannot_work_is_refused() {
    let world = World::with(&[]);
    for (wave, naming) in [
        (json!({ "soak_seconds": 60 }), "labels, planes, tiers or a percent"),
        (json!({ "percent": 0 }), "1 to 100"),
        (json!({ "percent": 2.5 }), "percent"),
        (json!({ "percent": 5, "soak": 60 }), "no such field"),
        (json!({ "percent": 5, "soak_seconds": 99_999_999 }), "30 days"),
        (json!({ "labels": { "a b": "c" } }), "labels.a b"),
    ] {
        let mut group = world.group(&["auth"]);
        group["strategy"] = json!({ "waves": [wave] });
        world.put("app-groups/g", &group).assert_refused(422, &["strategy.waves[0]", naming]);
    }
}

#[test]
fn a_plane_that_moves_in_meanwhile_waits_for_a_rollout_that_planned_it() {
    let (world, rollout) = at_the_gate();
    world.put("app-groups/h", &world.group(&["search"])).ok();
    let mut plane = world.plane("more");
    plane["app_group"] = json!("h");
    world.put("app-planes/q", &plane).ok();
    run(&world, "tenant create z --plane q --wait").ok();
    run(&world, "plane move q g").ok();
    world.post(&format!("{rollout}/approve")).ok();
    world.expect(&rollout, "SUCCESS");
    assert_eq!(world.get("tenants/z")["apps"], json!(["search"]));
}

#[test]
fn a_canary_that_is_rolled_back_during_its_soak_halts_the_rollout() {
    let world = World::with(&["a", "b"]);
    world.label("a", "canary");
    let rollout =
        world.start_waves(&["auth"], &json!({ "waves": [{ "labels": { "ring": "canary" }, "soak_seconds": 3_600 }] }));
    eventually("the soak", || world.get(&rollout)["soak_until"].is_string().then_some(()));
    run(&world, "tenant rollback a --wait").ok();
    world.soak_for(&rollout, 3_600);
    assert_mentions(&world.expect(&rollout, "FAILED")["failed_tenants"], &["rolled back by hand"]);
    world.assert_apps("b", &FIRST_APPS);
}
