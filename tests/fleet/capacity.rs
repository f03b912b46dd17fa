//! What a change asks of DynamoDB.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::snapshots::Stepper;

fn reads_of(flow: &mut Stepper, kind: &str, work: impl FnOnce(&mut Stepper)) -> Vec<String> {
    flow.meter.lock().unwrap().reads.clear();
    work(flow);
    flow.meter.lock().unwrap().reads.iter().filter(|partition| partition.starts_with(kind)).cloned().collect()
}

#[test]
fn one_tenants_change_reads_no_other_and_a_sweep_reads_each_once() {
    let mut flow = Stepper::with_fleet(5);
    let except = |flow: &mut Stepper| drop(flow.run("PUT tenants/t3/exceptions/billing", &json!({ "is_use": false })));
    assert_eq!(BTreeSet::from_iter(reads_of(&mut flow, "TENANT#", except)), ["TENANT#t3".to_owned()].into());
    assert!(!flow.tenants.blobs().keys().any(|path| path.starts_with("tenants/t3/apps/billing")));

    // A request and a state.
    assert_eq!(reads_of(&mut flow, "TENANT#", Stepper::sweep).len(), 5 * 2);
}

#[test]
fn a_sweep_reads_no_more_rollouts_as_they_pile_up() {
    let mut flow = Stepper::with_fleet(0);
    let mut read_after = |count| {
        (0..count).for_each(|_| drop(flow.run("POST app-groups/g/propagate", &Value::Null)));
        reads_of(&mut flow, "ROLLOUT#", Stepper::sweep).len()
    };
    assert_eq!(read_after(55), read_after(5));
}

#[test]
fn a_rollout_whose_partition_is_throttled_slows_and_fails_nobody() {
    let mut flow = Stepper::with_fleet(200);
    flow.meter.lock().unwrap().throttles = true;
    flow.save(&["auth:2.0.0", "billing"], &Value::Null);
    let id = flow.run("POST app-groups/g/propagate", &Value::Null)["id"].take();

    assert!(flow.meter.lock().unwrap().refusals > 20);
    let rollout = flow.send(&format!("GET rollouts/{}", id.as_str().unwrap()), &Value::Null);
    assert_eq!((&rollout["status"], &rollout["counts"]["succeeded"]), (&json!("SUCCESS"), &json!(200)));
    assert_eq!(flow.tenants.texts("main").values().filter(|text| text.contains("auth:2.0.0")).count(), 200);
}
