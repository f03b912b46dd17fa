//! The stored items after each step of the main flows. `UPDATE_EXPECT=1` records them anew.
//!
//! A difference here is a change of behaviour or of the stored format, and the second needs a migration.

mod items;
mod stepper;

use serde_json::{Value, json};
pub use stepper::Stepper;

use crate::harness::handmade;

const NONE: Value = Value::Null;

fn canary(rules: Value) -> Value {
    let mut wave = rules;
    wave["labels"] = json!({ "ring": "canary" });
    wave
}

#[test]
fn a_switch_and_a_tag_are_verified_in_the_cluster() {
    let mut flow = Stepper::with_cluster();
    flow.onboard("a");
    flow.save(&["auth:2.0.0", "search"], &NONE);
    flow.run("POST app-groups/g/propagate", &NONE);
    flow.assert_recorded("switch");
}

#[test]
fn waves_soak_and_wait_for_approval() {
    let mut flow = Stepper::with_cluster().given(&["a", "b"]);
    let waves = json!([canary(json!({ "soak_seconds": 1 })), { "percent": 100, "approval": true }]);
    flow.save(&["auth:2.0.0", "billing"], &json!({ "strategy": { "waves": waves } }));
    let rollout = flow.run("POST app-groups/g/propagate", &NONE)["id"].as_str().unwrap().to_owned();
    for command in ["pause", "approve"] {
        flow.run(&format!("POST rollouts/{rollout}/{command}"), &NONE);
    }
    flow.assert_recorded("waves");
}

#[test]
fn a_sick_canary_is_rolled_back_by_itself() {
    let mut flow = Stepper::with_cluster().given(&["a", "b"]);
    flow.cluster.set_sick("2.0.0", true);
    let strategy = json!({ "waves": [canary(json!({}))], "auto_rollback": true });
    flow.save(&["auth:2.0.0", "billing"], &json!({ "strategy": strategy, "deadline_seconds": 1 }));
    flow.run("POST app-groups/g/propagate", &NONE);
    flow.assert_recorded("auto-rollback");
}

#[test]
fn an_upgrade_meets_a_hand_edit_and_is_rolled_back() {
    let mut flow = Stepper::new().given(&["a"]);
    flow.tenants.replace("tenants/a/apps/billing/app.yaml", "replicas: 2", "replicas: 9");
    flow.save(&["auth:2.0.0", "billing"], &json!({ "vars": { "replicas": 3 } }));
    let rollout = flow.run("POST app-groups/g/upgrade", &NONE)["id"].as_str().unwrap().to_owned();
    flow.run("POST tenants/a/retry?take=tenant", &NONE);
    flow.run(&format!("POST rollouts/{rollout}/retry"), &NONE);
    flow.run("POST app-groups/g/rollback", &json!({ "app": "auth" }));
    flow.run("POST app-groups/g/rollback", &json!({ "version": 1, "take": "tenant" }));
    flow.assert_recorded("upgrade");
}

#[test]
fn a_tenant_stands_apart_and_catches_up() {
    let mut flow = Stepper::new().given(&["a"]);
    flow.run("PUT tenants/a/pin", &json!({ "reason": "audit" }));
    flow.run("PUT app-groups/g/apps/auth/tag", &json!({ "tag": "2.0.0" }));
    flow.run("POST app-groups/g/propagate", &NONE);
    flow.run("PUT tenants/a/exceptions/billing", &json!({ "tag": "2.0.0" }));
    flow.run("DELETE tenants/a/pin", &NONE);
    flow.run("POST tenants/a/rollback", &NONE);
    flow.run("DELETE tenants/a/exceptions/billing", &NONE);
    flow.assert_recorded("apart");
}

#[test]
fn a_tenant_is_reprieved_then_offboarded_and_its_id_is_used_again() {
    let mut flow = Stepper::with_cluster().given(&["a"]);
    flow.send("DELETE tenants/a", &NONE);
    flow.run("DELETE tenants/a/offboarding", &NONE);
    flow.run("PUT tenants/a", &json!({ "app_plane": "p", "protected": true }));
    flow.run("DELETE tenants/a", &NONE);
    flow.run("PUT tenants/a", &json!({ "app_plane": "p", "protected": false }));
    flow.run("DELETE tenants/a", &NONE);
    flow.send("PUT tenants/a", &json!({ "app_plane": "p" }));
    flow.assert_recorded("offboarding");
}

#[test]
fn other_programs_write_requests_and_a_run_dies() {
    let mut flow = Stepper::new();
    let request = |id: &str, plane: &str| json!({ "PK": format!("TENANT#{id}"), "SK": "METADATA#DEFAULT", "app_plane": plane, "action": "onboarding", "status": "READY" });
    flow.write_from_outside(&request("lost", "nowhere"));
    flow.write_from_outside(&request("a", "p"));
    flow.run_to_end();

    flow.save(&["auth:2.0.0", "billing"], &NONE);
    let mut update = request("a", "p");
    update["change_spec"] = json!("app-images:update:g");
    flow.write_from_outside(&update);
    flow.kill_at("git-update");
    flow.sweep();
    flow.assert_recorded("outside");
}

#[test]
fn a_folder_is_adopted_mended_and_forgotten() {
    let mut flow = Stepper::new();
    flow.tenants.write(handmade("old", &flow.tenants_url(), &[("auth-back", "2.0.0"), ("billing", "1.0.0")]));
    flow.run("POST app-planes/p/adopt", &NONE);
    flow.tenants.change(|checkout| std::fs::remove_dir_all(checkout.join("tenants/old/apps/billing")).unwrap());
    flow.run("POST app-planes/p/drift/fix", &NONE);
    flow.run("POST tenants/old/forget", &NONE);
    flow.assert_recorded("adoption");
}
