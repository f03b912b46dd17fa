use serde_json::{Value, json};

use super::{NEWER, window_in};
use crate::harness::{World, assert_mentions, column, eventually, run};
use crate::snapshots::Stepper;

const NONE: Value = Value::Null;

#[test]
fn a_wait_of_a_week_keeps_no_execution_and_holds_up_no_later_wave() {
    let mut flow = Stepper::new().given(&["a", "b", "c"]);
    let has_tag = |flow: &Stepper| {
        ["a", "b", "c"].map(|id| flow.tenants.read(&format!("tenants/{id}/apps/auth-back/app.yaml")).contains("2.0.0"))
    };
    flow.run("PATCH tenants/b", &json!({ "window": window_in(7), "labels": { "ring": "canary" } }));
    flow.save(&["auth:2.0.0", "billing"], &json!({ "strategy": { "waves": [{ "labels": { "ring": "canary" } }] } }));
    let rollout = flow.run("POST app-groups/g/propagate", &NONE)["id"].take();
    assert_eq!(flow.send(&format!("GET rollouts/{}", rollout.as_str().unwrap()), &NONE)["status"], "SUCCESS");
    let opening: jiff::Timestamp =
        serde_json::from_value(flow.send("GET tenants/b", &NONE)["deferred"]["until"].take()).unwrap();

    for _ in 0..6 {
        assert!(!flow.has_execution());
        assert_eq!(has_tag(&flow), [true, false, true]);
        flow.clock.advance(24 * 3_600);
        flow.sweep();
    }
    flow.clock.advance(flow.clock.now().duration_until(opening).as_secs() - 60);
    flow.sweep();
    assert_eq!(has_tag(&flow), [true, false, true]);
    flow.clock.advance(120);
    flow.sweep();
    assert_eq!((has_tag(&flow), flow.send("GET tenants/b", &NONE)["deferred"].take()), ([true; 3], NONE));
}

fn with_waiting_change() -> World {
    let world = World::with(&["a", "b"]);
    world.patch("tenants/a", &json!({ "window": window_in(3) })).ok();
    assert_eq!(world.roll_out(&NEWER, "SUCCESS")["counts"]["deferred"], 1);
    world
}

#[test]
fn no_other_change_brings_the_waiting_one_along_and_a_person_can_skip_the_window() {
    let world = with_waiting_change();
    assert_mentions(&run(&world, "tenant show a").ok(), &["window that opens at"]);
    run(&world, "tenant set a --json-var replicas=5 --wait").ok();
    world.put("tenants/a/exceptions/billing", &json!({ "is_use": false })).ok();
    world.expect("tenants/a", "SUCCESS");
    world.sweep_now();
    assert_eq!(world.image("a", "auth-back"), "saas/dev/auth:1.0.0");

    let dry_run = world.post("tenants/a/skip-window?dry_run=true").ok();
    assert_eq!(dry_run["plan"]["retagged"][0]["to"]["tag"], "2.0.0");
    assert_ne!(world.get("tenants/a")["deferred"], NONE);
    let attention = world.get("app-planes/p/attention");
    assert_eq!([&attention["behind"], &attention["deferred"]], [1, 1]);

    run(&world, "tenant skip-window a --wait").ok();
    assert_eq!(world.image("a", "auth-back"), "saas/dev/auth:2.0.0");
    assert_eq!(column(&world.get("audit?path=skip-window")["items"], "status"), [202, 200]);
}

#[test]
fn the_plans_of_an_open_rollout_agree_with_what_it_does_about_windows() {
    let world = World::with(&["a", "b", "c"]);
    ["a", "b"].iter().for_each(|tenant| world.label(tenant, "canary"));
    ["a", "c"]
        .iter()
        .for_each(|id| drop(world.patch(&format!("tenants/{id}"), &json!({ "window": window_in(3) })).ok()));
    let rest = |path: &str, status: &str| {
        let id = world.expect(path, status)["id"].take();
        world.get(&format!("app-groups/g/plan/summary?rollout={}", id.as_str().unwrap()))
    };

    let path =
        world.start_waves(&NEWER, &json!({ "waves": [{ "labels": { "ring": "canary" }, "soak_seconds": 3_600 }] }));
    eventually("the soak", || world.get(&path)["soak_until"].is_string().then_some(()));
    world.post(&format!("{path}/pause")).ok();
    let plan = rest(&path, "PAUSED");
    assert_eq!(json!(column(&plan["groups"], "tenants")), json!([["a", "c"]]));
    assert_mentions(&plan, &["waits for its window"]);
    world.post("tenants/a/skip-window?dry_run=true").assert_refused(409, &["goes on"]);
    world.post("tenants/a/skip-window").assert_refused(409, &["goes on"]);

    let mut group = world.group(&NEWER);
    group["strategy"] = json!({ "waves": [{ "labels": { "ring": "canary" } }, { "percent": 100, "approval": true }] });
    world.put("app-groups/g", &group).ok();
    let id = world.post("app-groups/g/propagate?ignore_windows=true").ok()["id"].take();
    let plan = rest(&format!("rollouts/{}", id.as_str().unwrap()), "AWAITING_APPROVAL");
    assert_eq!(json!(column(&plan["groups"], "tenants")), json!([["c"]]));
    assert!(!plan.to_string().contains("waits for its window"), "{plan}");
}

#[test]
fn a_change_that_was_rolled_back_never_arrives_and_a_rollback_waits_for_no_window() {
    let world = with_waiting_change();
    world.patch("tenants/b", &json!({ "window": window_in(3) })).ok();
    run(&world, "rollback g --wait").ok();
    run(&world, "tenant set a --unset window").ok();
    world.sweep_now();
    assert_eq!(world.expect("tenants/a", "SUCCESS")["deferred"], NONE);
    assert_eq!(["a", "b"].map(|id| world.image(id, "auth-back")), ["saas/dev/auth:1.0.0"; 2]);
}

#[test]
fn a_freeze_stops_each_change_until_it_is_overridden_or_thawed() {
    let world = with_waiting_change();
    run(&world, "tenant set a --unset window").ok();
    run(&world, "group freeze g --reason sale").ok();
    let commit = world.tenants.head();
    world.sweep_now();
    world.save(&["auth:1.10", "billing", "c2c-park"]);
    for line in ["propagate g", "upgrade g", "tenant set b --var a=b", "tenant delete b --yes", "upgrade g --tenant b"]
    {
        run(&world, line).assert_failed(&["frozen", "sale"]);
    }
    world.put("tenants/b/exceptions/billing", &json!({ "is_use": false })).assert_refused(409, &["frozen"]);
    world.expect("tenants/a", "SUCCESS");
    assert_eq!(world.tenants.head(), commit);

    run(&world, "tenant set b --json-var replicas=5 --ignore-freeze --wait").ok();
    assert_eq!(world.replicas("b", "billing"), 5);
    assert_mentions(&run(&world, "audit --path ignore_freeze").ok(), &["PATCH", "tenants/b"]);
    run(&world, "group thaw g").ok();
    world.sweep_now();
    world.expect("tenants/a", "SUCCESS");
    assert_eq!(world.image("a", "auth-back"), "saas/dev/auth:2.0.0");
}

#[test]
fn a_freeze_keeps_a_tenant_that_runs_although_its_onboarding_failed() {
    let mut flow = Stepper::with_cluster();
    flow.cluster.set_sick("2.0.0", true);
    flow.save(&["auth:2.0.0", "billing"], &json!({ "deadline_seconds": 1 }));
    flow.onboard("a");
    assert_eq!(flow.send("GET tenants/a", &NONE)["status"], "FAILED");
    flow.run("PUT app-groups/g/freeze", &json!({ "reason": "sale" }));

    assert_mentions(&flow.run("DELETE tenants/a", &NONE), &["frozen", "sale"]);
    assert_eq!(flow.tenants.folders("tenants"), ["a"]);
    flow.run("DELETE tenants/a?ignore_freeze=true", &NONE);
    assert!(!flow.tenants.blobs().keys().any(|path| path.starts_with("tenants/a/")));
}

#[test]
fn a_freeze_does_not_refuse_to_delete_what_is_gone() {
    let mut flow = Stepper::new().given(&["a"]);
    flow.run("DELETE tenants/a", &NONE);
    flow.run("PUT app-groups/g/freeze", &json!({ "reason": "sale" }));
    let reply = flow.run("DELETE tenants/a", &NONE);
    assert_eq!(reply["status"], "DELETED", "{reply}");
}

#[test]
fn a_window_that_cannot_be_read_is_refused() {
    let world = World::with(&["a"]);
    for (field, value, naming) in
        [("timezone", json!("Seoul"), "Seoul"), ("from", json!("25:00"), "25:00"), ("days", json!([]), "days")]
    {
        let mut window = window_in(1);
        window[field] = value;
        world.patch("tenants/a", &json!({ "window": window })).assert_refused(422, &["window", naming]);
    }
}
