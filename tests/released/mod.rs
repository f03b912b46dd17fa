//! What an earlier release stored opens whole. Each folder here has one's table and its two repositories.

use std::fs::{self, File};
use std::path::Path;

use aws_sdk_dynamodb::Client;
use serde_json::{Value, json};

use crate::harness::{Dev, GitHost, RUNTIME, Ran, SimulatedCluster, World, assert_mentions, git_command, run};

/// Imports the repositories, and returns the table's items.
fn import(world: &World, folder: &str) -> Vec<Value> {
    let stored = Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/released").join(folder);
    for (repository, name) in [(&world.template, "template"), (&world.tenants, "tenants")] {
        let stream = File::open(stored.join(format!("{name}.fast-export"))).unwrap();
        Ran::of(git_command().args(["fast-import", "--force"]).current_dir(&repository.path).stdin(stream)).ok();
    }
    let table = fs::read_to_string(stored.join("table.jsonl")).unwrap();
    let table = table.replace("http://127.0.0.1:7999", &world.host.url);
    let table =
        table.replace(r#""context":{"S":"test"}"#, &format!(r#""context":{{"S":"{}"}}"#, SimulatedCluster::CONTEXT));
    table.lines().map(|item| item.parse().unwrap()).collect()
}

#[test]
fn a_table_of_schema_version_1_is_read_and_its_tenants_go_on() {
    let world = World::on(GitHost::http);
    import(&world, "1").iter().for_each(|item| world.put_item(item));

    world.assert_apps("plain", &["auth-back"]);
    assert_eq!(world.assert_apps("pinned", &["auth-back", "billing"])["pin"]["reason"], "audit");
    world.expect("tenants/gone", "DELETED");
    run(&world, "rollback g --wait").ok();
    assert_mentions(&world.tenants.read("tenants/plain/apps/billing/app.yaml"), &["# by hand"]);
    run(&world, "tenant unpin pinned").ok();
    world.roll_out(&["auth:1.10", "billing", "search"], "SUCCESS");
    for tenant in ["plain", "pinned"] {
        assert_eq!(world.assert_apps(tenant, &["auth-back", "billing", "search"])["tags"]["auth-back"], "1.10");
    }
    assert_eq!(world.item("TENANT#plain", "STATE")["schema_version"], json!(3));
}

/// Each group was stopped in the middle of something else. The items are in DynamoDB's own JSON, since some are binary.
#[test]
fn a_table_of_schema_version_2_goes_on_with_the_work_that_was_in_flight() {
    let mut world = World::on(GitHost::http);
    let cluster = SimulatedCluster::start(&world.tenants, "watched");
    world.dev = Dev::start(&world.root.path().join("attached"), |dev| {
        dev.args(["--empty", "--kubeconfig"]).arg(cluster.kubeconfig());
    });
    let mut items = import(&world, "2");
    // These start work, which must find the rest in place.
    items.sort_by_key(|item| ["READY", "RUNNING"].iter().any(|status| item["status"]["S"] == *status));
    let table = Client::new(&world.aws());
    for item in items {
        let item = serde_json::from_value::<serde_dynamo::Item>(item).unwrap();
        RUNTIME
            .block_on(table.put_item().table_name(&world.endpoints.table).set_item(Some(item.into())).send())
            .unwrap();
    }
    // A start takes over every lease.
    world.dev.kill();
    // Any sooner, and this would wake the sweeper on a table that is half there.
    world.set_registry(&["auth", "billing", "search"]);
    world.dev.start_again();
    let newest = |group: &str| {
        format!("rollouts/{}", world.get(&format!("rollouts?app_group={group}"))["items"][0]["id"].as_str().unwrap())
    };
    let file = |path: &str| world.tenants.read(path);

    // A rollback whose push had landed unnoticed, with an exception owed. The pinned tenant missed it.
    world.expect(&newest("back"), "SUCCESS");
    assert_mentions(&file("back/pushing/apps/auth-back/app.yaml"), &["replicas: 2", "auth:1.10"]);
    run(&world, "tenant unpin missed --wait").ok();
    assert_mentions(&file("back/missed/apps/auth-back/app.yaml"), &["replicas: 2", "auth:1.0.0"]);
    for tenant in ["pushing", "missed"] {
        assert_eq!(file(&format!("back/{tenant}/apps/billing/tuning.yaml")), "by: hand\n");
    }

    // A change that the cluster had not shown.
    world.expect(&newest("watched"), "SUCCESS");
    assert_eq!(world.get("tenants/unverified")["verified"], true);

    // A rollout that awaits approval.
    world.expect(&newest("waves"), "AWAITING_APPROVAL");
    run(&world, "tenant create new --plane q --wait").ok();
    assert_mentions(&file("waves/new/apps/auth-back/app.yaml"), &["auth:1.0.0"]);
    world.post(&format!("{}/approve", newest("waves"))).ok();
    world.expect(&newest("waves"), "SUCCESS");
    assert_mentions(&file("waves/waiting/apps/auth-back/app.yaml"), &["auth:2.0.0"]);

    // A failure, restore points, an adopted tenant, and a pin from before an upgrade.
    assert_mentions(&world.expect("tenants/failed", "FAILED")["error"], &["hotfix"]);
    world.tenants.replace("tenants/edited/apps/auth-back/app.yaml", "kind: Deployment", "kind: Deployment # later");
    run(&world, "rollback g --wait").ok();
    run(&world, "tenant unpin pinned --wait").ok();
    assert_eq!(file("tenants/edited/apps/billing/tuning.yaml"), "by: hand\n");
    assert_mentions(&file("tenants/edited/apps/auth-back/app.yaml"), &["# later"]);
    for (tenant, app) in ["edited", "adopted", "pinned"].into_iter().flat_map(|it| [(it, "auth-back"), (it, "billing")])
    {
        assert_mentions(&file(&format!("tenants/{tenant}/apps/{app}/app.yaml")), &["replicas: 3", ":1.0.0"]);
    }
    let state = world.item("TENANT#edited", "STATE");
    assert_eq!((&state["schema_version"], &state["restore_points"]), (&json!(3), &Value::Null));
}

#[test]
fn a_scan_of_a_table_of_schema_version_2_is_restored_and_nothing_starts() {
    let world = World::on(GitHost::http);
    world.set_registry(&["auth", "billing", "search"]);
    let scan = world.root.path().join("scan.json");
    fs::write(&scan, json!({ "Items": import(&world, "2"), "Count": 0 }).to_string()).unwrap();
    let head = world.tenants.head();
    run(&world, &format!("restore {}", scan.display())).ok();
    RUNTIME.block_on(world.sweeper().sweep(jiff::Timestamp::MAX)).unwrap();
    assert_eq!(world.expect("tenants/pushing", "FAILED")["error_code"], "interrupted");
    assert_eq!((world.tenants.head(), world.executions("")), (head, vec![]));

    run(&world, "tenant retry pushing --wait").ok();
    assert_mentions(&world.tenants.read("back/pushing/apps/auth-back/app.yaml"), &["replicas: 2", "auth:1.10"]);
}
