use jiff::Timestamp;
use serde_json::json;

use super::NEWER;
use crate::harness::{World, assert_mentions, column, run};

#[test]
fn it_says_who_changed_what_and_who_had_what_when() {
    let empty = Timestamp::now();
    let world = World::with(&["a", "b"]);
    let onboarded = Timestamp::now();
    let mut group = world.group(&NEWER);
    group["strategy"] = json!({ "waves": [{ "percent": 100, "approval": true }] });
    world.put("app-groups/g", &group).ok();
    let rollout = world.propagate();
    world.expect(&rollout, "AWAITING_APPROVAL");
    let approver = world.get("me")["name"].take();
    world.post(&format!("{rollout}/approve")).ok();
    world.expect(&rollout, "SUCCESS");
    let (deployed, commit) = (Timestamp::now(), world.tenants.head());
    run(&world, "tenant set a --json-var replicas=5 --label ring=early --wait").ok();
    run(&world, "tenant delete b --yes --wait").ok();

    let entries = world.get("tenants/a/changes")["items"].take();
    let deployment = entries.as_array().unwrap().iter().find(|entry| entry["commit"] == commit).unwrap();
    assert_eq!((&deployment["by"], &deployment["approved_by"]), (&approver, &json!([approver])));
    assert_mentions(&run(&world, "tenant history a").ok(), &["vars.replicas: 5", "auth-back 1.0.0 -> 2.0.0"]);

    let tags_at = |at: Timestamp| {
        let fleet = world.get(&format!("fleet?at={at}"))["items"].take();
        json!(Vec::from_iter(column(&fleet, "holding").iter().map(|holding| &holding["apps"]["auth-back"][0]["tag"])))
    };
    assert_eq!(
        [empty, onboarded, deployed, Timestamp::now()].map(tags_at),
        [json!([]), json!(["1.0.0", "1.0.0"]), json!(["2.0.0", "2.0.0"]), json!(["2.0.0"])]
    );
    assert_mentions(&run(&world, &format!("fleet --at {onboarded}")).ok(), &["1.0.0"]);
    assert_mentions(&run(&world, "fleet --at yesterday").stderr, &["yesterday"]);
}

#[test]
fn lists_take_filters() {
    let world = World::with(&["a", "b", "c"]);
    run(&world, "tenant set a --label ring=early").ok();
    run(&world, "tenant suspend b --reason unpaid --leave-pods --wait").ok();
    world.put("tenants/c/exceptions/auth", &json!({ "tag": "1.10" })).ok();
    world.expect("tenants/c", "SUCCESS");
    world.delete("tenants/nobody");
    for (filter, id) in [("--label ring=early", "a"), ("--suspended", "b"), ("--app auth-back --tag 1.10", "c")] {
        assert_eq!(column(&run(&world, &format!("tenant list --json {filter}")).json()["items"], "id"), [id]);
    }
    assert_eq!(column(&world.get("audit?refused=true")["items"], "path"), ["/v1/tenants/nobody"]);
    assert_eq!(world.get("audit?caller=nobody")["items"], json!([]));
    assert_eq!(world.get("audit?until=2020-01-01")["items"], json!([]));
}
