use serde_json::{Value, json};

use super::{APPS, CLAIM, NEWER};
use crate::harness::{GitHost, World, assert_mentions, run};

const ALL: [&str; 3] = ["auth-back", "billing", "c2c-park-back"];

fn with_tiers(tenants: &[(&str, &str)]) -> World {
    let world = World::on(GitHost::http);
    world.put("app-groups/g", &world.tiered(&APPS)).ok();
    world.put("app-planes/p", &world.plane("tenants")).ok();
    for (id, tier) in tenants {
        world.put(&format!("tenants/{id}"), &json!({ "app_plane": "p", "tier": tier })).ok();
        world.expect(&format!("tenants/{id}"), "SUCCESS");
    }
    world
}

#[test]
fn a_hundred_and_twenty_come_from_one_file_and_one_moves_up_and_down_alone() {
    let world = World::on(GitHost::http);
    world.template.write([("tenants/default/apps/billing/claim.yaml", CLAIM)]);
    let (mut group, mut plane) = (world.tiered(&APPS), world.plane("tenants"));
    group["tiers"]["plus"] = json!({ "apps": ["auth", "billing"] });
    (group["kind"], group["id"], plane["kind"], plane["id"]) =
        (json!("AppGroup"), json!("g"), json!("AppPlane"), json!("p"));
    let tier = |number: usize| [None, Some("plus"), Some("pro")][number % 3];
    let tenant =
        |number| json!({ "kind": "Tenant", "id": format!("t{number}"), "app_plane": "p", "tier": tier(number) });
    let records = Value::from_iter([group, plane].into_iter().chain((0..120).map(tenant)));
    std::fs::write(world.dir.join("all.json"), records.to_string()).unwrap();
    run(&world, "apply -f all.json --wait").ok();
    let files = world.tenants.blobs();
    for number in 0..120 {
        let has = ALL.map(|app| files.contains_key(&format!("tenants/t{number}/apps/{app}/app.yaml")));
        assert_eq!(has, [true, number % 3 > 0, number % 3 > 1], "t{number}");
    }
    let pro = run(&world, "tenant list --tier pro --json").json()["items"].take();
    assert_eq!(crate::harness::column(&pro, "exceptions"), [&json!({}); 40]);

    let (commit, mut trees) = (world.tenants.head(), world.trees());
    run(&world, "tenant set t0 --tier pro --wait").ok();
    world.assert_apps("t0", &ALL);
    trees.insert("t0".into(), world.trees()["t0"].clone());
    assert_eq!((world.commits_since(&commit), world.trees(), world.replicas("t0", "auth-back")), (1, trees, json!(4)));

    world.tenants.replace("tenants/t0/apps/c2c-park-back/app.yaml", "env: dev", "env: mine");
    let commit = world.tenants.head();
    let plan = run(&world, "tenant set t0 --tier basic --dry-run");
    assert_mentions(&format!("{}{}", plan.stdout, plan.stderr), &["billing", "data", "c2c-park-back", "app.yaml"]);
    run(&world, "tenant set t0 --tier basic --wait").assert_failed(&["confirm", "data"]);
    assert_eq!(world.tenants.head(), commit);
    run(&world, "tenant set t0 --tier basic --confirm-removal --wait").ok();
    world.assert_apps("t0", &["auth-back"]);
    assert_eq!(world.replicas("t0", "auth-back"), 2);
}

#[test]
fn a_changed_tier_is_rolled_out_by_tier_and_rolled_back_and_exceptions_come_last() {
    let world = with_tiers(&[("a", "basic"), ("b", "basic"), ("c", "pro")]);
    world.put("tenants/b/exceptions/billing", &json!({ "is_use": false })).ok();
    world.put("tenants/b/exceptions/c2c-park", &json!({ "is_use": true })).ok();
    world.assert_apps("b", &["auth-back", "c2c-park-back"]);
    let trees = world.trees();

    let mut group = world.tiered(&NEWER);
    group["tiers"]["basic"]["apps"] = json!(["auth", "billing"]);
    group["strategy"] = json!({ "waves": [{ "tiers": ["basic"] }, { "tiers": ["pro"], "approval": true }] });
    world.put("app-groups/g", &group).ok();
    assert_eq!(world.trees(), trees, "a save changes no tenant");
    world.expect(&world.propagate(), "AWAITING_APPROVAL");
    world.assert_apps("a", &["auth-back", "billing"]);
    world.assert_apps("b", &["auth-back", "c2c-park-back"]);
    assert_eq!(world.trees()["c"], trees["c"]);

    run(&world, "rollback g --wait").ok();
    assert_eq!(world.trees(), trees);
}

#[test]
fn a_pinned_tenant_changes_tier_at_its_own_version() {
    let world = with_tiers(&[("a", "basic")]);
    world.put("tenants/a/pin", &json!({ "reason": "audit" })).ok();
    world.put("app-groups/g", &world.tiered(&["auth:2.0.0", "billing:2.0.0", "c2c-park"])).ok();
    world.expect(&world.propagate(), "SUCCESS");
    run(&world, "tenant set a --tier pro --wait").ok();
    assert_eq!(
        [world.image("a", "auth-back"), world.image("a", "billing")],
        ["saas/dev/auth:1.0.0", "saas/dev/billing:1.0.0"]
    );
}

#[test]
fn an_unknown_tier_is_refused_and_so_is_dropping_one_in_use() {
    let world = with_tiers(&[("a", "pro")]);
    run(&world, "tenant set a --tier gold").assert_failed(&["gold", "basic, pro"]);
    run(&world, "tenant create b --plane p --tier gold").assert_failed(&["gold", "basic, pro"]);
    let mut group = world.tiered(&APPS);
    group["tiers"]["basic"]["apps"] = json!(["auht"]);
    world.put("app-groups/g", &group).assert_refused(422, &["tiers.basic.apps", "auht"]);
    group["tiers"] = json!({ "basic": { "apps": ["auth"] } });
    world.put("app-groups/g", &group).assert_refused(422, &["a has the tier pro"]);

    // A program that knows no tiers takes none away.
    world.put("tenants/a", &json!({ "app_plane": "p" })).ok();
    world.roll_out(&NEWER, "SUCCESS");
    assert_eq!(world.assert_apps("a", &ALL)["tier"], "pro");
}

#[test]
fn a_tenant_that_began_in_a_new_tier_keeps_its_values_when_that_version_is_rolled_back() {
    let world = with_tiers(&[("a", "basic")]);
    world.expect(&world.propagate(), "SUCCESS");
    let mut group = world.tiered(&NEWER);
    group["vars"]["replicas"] = json!(3);
    group["tiers"]["gold"] = json!({ "apps": APPS, "vars": { "replicas": 20 } });
    world.put("app-groups/g", &group).ok();
    run(&world, "upgrade g --wait").ok();
    for (id, tier) in [("b", "gold"), ("c", "basic")] {
        world.put(&format!("tenants/{id}"), &json!({ "app_plane": "p", "tier": tier })).ok();
        world.expect(&format!("tenants/{id}"), "SUCCESS");
    }

    run(&world, "rollback g --wait").ok();
    assert_eq!(["a", "b", "c"].map(|id| world.replicas(id, "auth-back")), [2, 20, 2]);
    assert_eq!(world.image("b", "auth-back"), "saas/dev/auth:1.0.0");
}
