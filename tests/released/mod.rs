//! What an earlier release stored opens whole. Each folder here has one's table and its two repositories.

use std::fs::{self, File};
use std::path::Path;

use serde_json::{Value, json};

use crate::harness::{GitHost, Ran, World, assert_mentions, git_command, run};

#[test]
fn a_table_of_schema_version_1_is_read_and_its_tenants_go_on() {
    let (world, stored) = (World::on(GitHost::http), Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/released/1"));
    for (repository, name) in [(&world.template, "template"), (&world.tenants, "tenants")] {
        let stream = File::open(stored.join(format!("{name}.fast-export"))).unwrap();
        Ran::of(git_command().args(["fast-import", "--force"]).current_dir(&repository.path).stdin(stream)).ok();
    }
    let table =
        fs::read_to_string(stored.join("table.jsonl")).unwrap().replace("http://127.0.0.1:7999", &world.host.url);
    table.lines().for_each(|item| world.put_item(&item.parse::<Value>().unwrap()));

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
    assert_eq!(world.item("TENANT#plain", "STATE")["schema_version"], json!(2));
}
