//! What passes is waited out.

use std::time::Duration;

use serde_json::{Value, json};

use crate::harness::{Moment, Refusal, World, assert_mentions, eventually};

const NEW: [&str; 3] = ["auth:2.0.0", "billing", "c2c-park"];

fn save_with(world: &World, apps: &[&str], field: &str, value: Value) {
    let mut group = world.group(apps);
    group[field] = value;
    world.put("app-groups/g", &group).ok();
}

fn refuse(world: &World, path: &'static str, status: u16, retry_after: Option<u32>) {
    world.host.state().refusal = Some(Refusal { path, status, retry_after });
}

fn ride_out_two_minutes(repository: &'static str, status: u16) {
    let world = World::with(&["a", "b"]);
    world.put("tenants/a", &json!({ "app_plane": "p", "labels": { "ring": "canary" } })).ok();
    let strategy = json!({ "waves": [{ "labels": { "ring": "canary" } }], "auto_rollback": true });
    save_with(&world, &NEW, "strategy", strategy);
    refuse(&world, repository, status, None);
    let rollout = world.propagate();
    world.create("new");

    world.waiting("a", repository);
    std::thread::sleep(Duration::from_mins(2));
    let waiting = world.get("tenants/a");
    assert_mentions(&waiting["waiting_for"], &[repository, &status.to_string()]);
    assert!(waiting["deadline"].is_string() && waiting["status"] == "IN_PROGRESS", "{waiting}");
    assert_mentions(&world.get("tenants/a/diagnosis")["findings"], &["waiting until", repository]);
    assert_eq!(world.image("b", "auth-back"), "saas/dev/auth:1.0.0");

    world.host.state().refusal = None;
    assert_eq!(world.expect(&rollout, "SUCCESS")["counts"]["failed"], 0);
    for tenant in ["a", "b", "new"] {
        assert_eq!(world.expect(&format!("tenants/{tenant}"), "SUCCESS")["waiting_for"], json!([]));
        assert_eq!(world.image(tenant, "auth-back"), "saas/dev/auth:2.0.0");
    }
}

#[test]
fn a_rollout_outlasts_two_minutes_without_either_repository() {
    std::thread::scope(|scope| {
        scope.spawn(|| ride_out_two_minutes("template.git", 500));
        scope.spawn(|| ride_out_two_minutes("tenants.git", 503));
    });
}

#[test]
fn an_outage_past_the_deadline_fails_with_its_code_and_frees_the_plane() {
    let world = World::with(&["a"]);
    save_with(&world, &["auth"], "deadline_seconds", json!(2));
    // Reading works, so each try gets as far as the push.
    refuse(&world, "git-receive-pack", 503, None);
    let failed = world.expect(&world.propagate(), "FAILED");
    assert_eq!(failed["failed_tenants"][0]["error_code"], "git_unreachable");
    let tenant = world.get("tenants/a");
    assert_mentions(&tenant["error"], &["tenants.git", "503", "within 2 s"]);
    assert_eq!([&tenant["error_code"], &tenant["error_kind"]], ["git_unreachable", "outage"]);
    let coded = r#""error_code":"git_unreachable","error_kind":"outage""#;
    let events = || std::fs::read_to_string(world.dir.join("events.jsonl")).unwrap_or_default();
    eventually("the event", || events().contains(coded).then_some(()));

    world.host.state().refusal = None;
    world.post("tenants/a/retry").ok();
    world.assert_apps("a", &["auth-back"]);
}

#[test]
fn retry_after_is_honoured_and_passed_on() {
    for status in [429, 403] {
        let world = World::with(&["a"]);
        world.save(&NEW);
        refuse(&world, "tenants.git", status, Some(4));
        let rollout = world.propagate();
        let tries = eventually("a second try", || Some(world.host.state().refused.clone()).filter(|it| it.len() > 1));
        assert!(tries[1] - tries[0] >= Duration::from_secs(4), "{tries:?}");

        let reply = world.call(reqwest::Method::GET, "app-planes/p/drift");
        reply.assert_refused(502, &["pause of 4 s"]);
        assert_eq!(reply.headers["retry-after"], "4");
        assert_eq!(reply.body["type"], "urn:tenantry:problem:git_unreachable");
        world.host.state().refusal = None;
        world.expect(&rollout, "SUCCESS");
        assert_eq!(world.image("a", "auth-back"), "saas/dev/auth:2.0.0");
    }
}

#[test]
fn a_push_whose_reply_is_lost_in_an_outage_is_in_doubt_until_git_can_tell() {
    let world = World::with(&["a"]);
    world.save(&["auth", "billing"]);
    let held = world.host.hold_next_push(Moment::AfterPush);
    let rollout = world.propagate();
    held.wait();
    world.host.state().is_down = true;
    drop(held);

    let tenant = world.waiting("a", "tenants.git");
    assert_eq!(world.tenants.folders("tenants/a/apps"), ["auth-back", "billing"]);
    assert_eq!(tenant["apps_in_doubt"], json!(["c2c-park-back"]));
    assert_mentions(&tenant["warnings"], &["c2c-park-back is not known yet"]);

    let head = world.tenants.head();
    world.host.state().is_down = false;
    world.expect(&rollout, "SUCCESS");
    assert_eq!(world.assert_apps("a", &["auth-back", "billing"])["apps_in_doubt"], json!([]));
    assert_eq!(world.tenants.head(), head);
}

#[test]
fn an_offboarding_or_a_rollback_does_not_wait_behind_a_template_that_is_down() {
    let world = World::with(&["a", "b"]);
    world.roll_out(&NEW, "SUCCESS");
    world.save(&["auth:1.10", "billing", "c2c-park"]);
    refuse(&world, "template.git", 503, None);
    world.propagate();
    ["a", "b"].iter().for_each(|tenant| drop(world.waiting(tenant, "template.git")));

    world.delete("tenants/a").ok();
    world.expect("tenants/a", "DELETED");
    let back = world.request(reqwest::Method::POST, "app-groups/g/rollback").json(&json!({ "version": 1 }));
    world.expect(&crate::harness::Reply::of(back).rollout(), "SUCCESS");
    assert_eq!(world.image("b", "auth-back"), "saas/dev/auth:1.0.0");
}

#[test]
fn each_refusal_has_a_code_in_its_type() {
    let world = World::with(&["a"]);
    world.put("tenants/a", &json!({ "app_plane": "p", "protected": true })).ok();
    let mut no_branch = world.group(&["auth"]);
    no_branch["template"]["ref"] = json!("trunk");
    let stale = world.request(reqwest::Method::DELETE, "tenants/a").header("if-match", "\"99\"");
    let cases = [
        (world.delete("tenants/nobody"), "not_found", "invalid"),
        (world.delete("tenants/a"), "tenant_protected", "decision"),
        (world.delete("app-planes/p"), "conflict", "decision"),
        (crate::harness::Reply::of(stale), "stale_write", "decision"),
        (world.put("tenants/b", &json!({})), "invalid_request", "invalid"),
        (world.put("app-groups/g", &no_branch), "revision_missing", "invalid"),
    ];
    for (reply, code, kind) in cases {
        assert_eq!(reply.body["type"], format!("urn:tenantry:problem:{code}"));
        assert_eq!([&reply.body["code"], &reply.body["kind"]], [code, kind]);
    }
}
