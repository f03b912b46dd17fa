//! Seeing a change before it is made, and confirming what cannot be undone.

use reqwest::Method;
use serde_json::json;

use super::{CLAIM, FIRST_APPS};
use crate::harness::{World, assert_mentions, column, git, run};

#[test]
fn the_plan_groups_tenants_lists_lost_edits_and_its_diff_is_the_commit() {
    let world = World::with(&["a", "b", "c"]);
    world.tenants.replace("tenants/a/apps/billing/app.yaml", "replicas: 2", "replicas: 5");
    let secrets = [
        ("db.properties", "value s3cret\n"),
        ("env.yaml", "SECRET_KEY: s3cret\nprivateKey: s3cret\ndb-password: s3cret\n"),
        ("key.yaml", "kind: Secret\nstringData: {key: s3cret}\n"),
        ("kustomization.yaml", "secretGenerator: [{name: db, files: [db.properties]}]\n"),
        ("values.yaml", "dbPassword: s3cret\n"),
    ];
    world.tenants.write(secrets.map(|(name, text)| (format!("tenants/b/apps/billing/{name}"), text)));
    world.put("tenants/c/exceptions/billing", &json!({ "is_use": true })).ok();
    world.expect("tenants/c", "SUCCESS");
    world.save(&["auth:2.0.0", "c2c-park", "search"]);

    let plan = world.get("app-groups/g/plan/summary");
    assert_eq!(
        (&plan["groups"][0]["tenants"], &plan["groups"][0]["removed"]),
        (&json!(["a", "b"]), &json!(["billing"]))
    );
    assert_eq!((&plan["groups"][1]["tenants"], &plan["groups"][1]["removed"]), (&json!(["c"]), &json!([])));
    let lost = json!([{ "tenant": "a", "app": "billing", "files": ["app.yaml"] }, { "tenant": "b", "app": "billing", "files": secrets.map(|(name, _)| name) }]);
    assert_eq!((&plan["lost_edits"], &plan["confirmations"], &plan["unread"]), (&lost, &json!([]), &json!([])));
    let with_secret = run(&world, "plan g --tenant b").ok();
    assert!(with_secret.contains("key.yaml") && !with_secret.contains("s3cret"));

    let (checkout, patch) = (tempfile::tempdir().unwrap(), world.root.path().join("patch"));
    std::fs::write(&patch, world.get("app-groups/g/plan/tenants/a")["diff"].as_str().unwrap()).unwrap();
    git(checkout.path(), &["clone", "--quiet", world.tenants.path.to_str().unwrap(), "."]);
    git(checkout.path(), &["apply", "--index", patch.to_str().unwrap()]);
    let foreseen = git(checkout.path(), &["write-tree", "--prefix=tenants/a/"]);
    run(&world, &format!("propagate g --wait --plan {}", plan["id"].as_str().unwrap())).ok();
    assert_mentions(&world.trees()["a"], &[foreseen.trim()]);

    world.tenants.write([("tenants/new/theirs.md", "In the way.\n")]);
    world.create("new");
    world.expect("tenants/new", "FAILED");
    assert_mentions(&run(&world, "plan g").ok(), &["which can run Terraform: 1"]);

    world.save(&["auth"]);
    world.post_json("app-groups/g/propagate", &json!({ "plan_id": plan["id"] })).assert_refused(409, &["has changed"]);
    world.tenants.replace("tenants/a/apps/auth-back/app.yaml", ":2.0.0", ":hotfix");
    run(&world, "plan g --tenant a").assert_failed(&["a would fail", "hotfix"]);
}

#[test]
fn removing_a_volume_claim_or_every_app_needs_confirmation_whichever_way_it_comes() {
    let world = World::with(&["a", "b", "c"]);
    world.tenants.write(["a", "b", "c"].map(|tenant| (format!("tenants/{tenant}/apps/billing/data.yaml"), CLAIM)));
    world.put("tenants/a/exceptions/billing", &json!({ "is_use": false })).assert_refused(409, &["volume claim of a"]);
    world.put("tenants/b/pin", &json!({ "reason": "later" })).ok();
    world.save(&["auth"]);
    assert_mentions(
        &run(&world, "plan g").ok(),
        &["--confirm-removal", "removing billing deletes a volume claim of 2 tenants"],
    );
    world.post("app-groups/g/propagate").assert_refused(409, &["confirm_removal", "billing"]);

    world.ask_from_outside("c");
    assert_mentions(&world.expect("tenants/c", "FAILED"), &["volume claim", "--confirm-removal"]);
    assert_eq!(world.tenants.folders("tenants/c/apps"), FIRST_APPS);
    run(&world, "tenant retry c --confirm-removal --wait").ok();

    run(&world, "propagate g --confirm-removal --wait").ok();
    world.delete("tenants/b/pin").assert_refused(409, &["volume claim of b"]);
    run(&world, "tenant unpin b --confirm-removal --wait").ok();
    ["a", "b", "c"].iter().for_each(|tenant| drop(world.assert_apps(tenant, &["auth-back"])));

    world.save(&[]);
    world.post("app-groups/g/propagate").assert_refused(409, &["3 tenants would have no app left"]);
}

#[test]
fn the_plan_of_an_open_rollout_has_its_own_version_and_only_the_tenants_that_are_left() {
    let world = World::with(&["a", "b", "c"]);
    ["a", "b"].iter().for_each(|tenant| world.label(tenant, "canary"));
    world.set_broken("b", true);
    let waves = json!([{ "labels": { "ring": "canary" }, "max_failures": 1 }, { "percent": 100, "approval": true }]);
    let path = world.start_waves(&["auth:2.0.0", "billing", "c2c-park"], &json!({ "waves": waves }));
    let rollout = world.expect(&path, "AWAITING_APPROVAL");
    world.save(&["auth:1.10"]);
    let rest = format!("app-groups/g/plan/summary?rollout={}", rollout["id"].as_str().unwrap());

    let plan = world.get(&rest);
    assert_eq!(json!(column(&plan["groups"], "tenants")), json!([["c"]]));
    assert_eq!(plan["groups"][0]["retagged"][0]["to"]["tag"], "2.0.0");
    assert_eq!((&plan["version"], &plan["waves"]), (&rollout["version"], &json!([0, 1, 0])));
    assert_eq!(column(&world.get(&format!("{rest}&retry=true"))["failures"], "tenant"), ["b"]);

    let attention = world.get("app-planes/p/attention");
    assert_eq!(column(&attention["failures"], "tenant"), ["b"]);
    assert_eq!([&attention["failure_count"], &attention["busy"], &attention["behind"]], [1, 0, 2]);
    let stage = world.get("pipeline")["items"][0]["rollout"].take();
    assert_eq!((&stage["kind"], &stage["version"]), (&json!("propagation"), &rollout["version"]));
    assert_eq!(world.get("tenants/a/changes")["items"][0]["rollout_kind"], "propagation");

    world.put("app-groups/other", &world.group(&["auth"])).ok();
    world.call(Method::GET, &rest.replace("/g/", "/other/")).assert_refused(404, &["rollout"]);
    world.call(Method::GET, &format!("{rest}&upgrade=true")).assert_refused(422, &["rollout"]);
    world.post(&format!("{path}/cancel")).ok();
    world.call(Method::GET, &rest).assert_refused(409, &["has ended"]);
}

#[test]
fn the_plan_of_a_deployment_has_its_tags_and_no_draft() {
    let world = World::with(&["a"]);
    world.save(&["auth"]);
    let set = world.get("app-groups/g/plan/summary?deploy=auth=2.0.0")["groups"][0].take();
    assert_eq!((&set["retagged"][0]["to"]["tag"], &set["removed"]), (&json!("2.0.0"), &json!([])));
    world.call(Method::GET, "app-groups/g/plan/summary?deploy=auth").assert_refused(422, &["IMAGE=TAG"]);
}
