//! Waves and rollbacks, judged by what Argo CD reports.

use serde_json::json;

use super::attached::Attached;
use super::kubernetes::{ARGO, KUBERNETES};
use crate::harness::{assert_mentions, eventually, run};

fn tree(world: &Attached) -> String {
    world.tenants.git(&["rev-parse", "main:tenants"])
}

/// Makes the canary's `billing` Degraded while the rollout soaks.
fn fall_sick_in_the_soak(world: &Attached, rollout: &str, canary: &str) {
    eventually("the soak", || world.get(rollout)["soak_until"].is_string().then_some(()));
    KUBERNETES.set_phase(canary, "billing-back", "Degraded");
    let application = || KUBERNETES.application(&format!("{canary}--billing-back")).unwrap();
    eventually("the app to be sick", || (application()["status"]["health"]["status"] == "Degraded").then_some(()));
}

#[test]
#[ignore = "needs a cluster"]
fn a_degraded_app_in_the_first_wave_is_rolled_back_and_the_rest_never_see_it() {
    let tenants = ["wave-a", "wave-b", "wave-c", "wave-d"];
    let mut world = Attached::with("wave", &["auth"], &tenants);
    let (before, objects) = (tree(&world), tenants.map(|tenant| KUBERNETES.objects(tenant)));
    tenants.iter().for_each(|tenant| KUBERNETES.set_phase(tenant, "billing-back", "Degraded"));
    world.group_extras["strategy"] = json!({ "waves": [{ "percent": 5 }, { "percent": 25 }], "auto_rollback": true });
    world.hurry(&["auth", "billing"]);

    let rollout = world.expect(&world.propagate(), "ROLLED_BACK");
    assert_eq!((&rollout["counts"]["failed"], &rollout["counts"]["waiting"]), (&json!(1), &json!(3)));
    assert_mentions(&rollout["failed_tenants"], &["billing-back is Synced and Degraded"]);
    assert_eq!((tree(&world), tenants.map(|tenant| KUBERNETES.objects(tenant))), (before, objects));
    tenants.iter().for_each(|tenant| drop(world.verified(tenant)));
}

#[test]
#[ignore = "needs a cluster"]
fn health_is_read_again_after_the_soak() {
    let mut world = Attached::with("soak", &["auth"], &["soak-a", "soak-b"]);
    world.put("tenants/soak-a", &json!({ "app_plane": "soak", "labels": { "ring": "canary" } })).ok();
    world.group_extras["strategy"] = json!({ "waves": [{ "labels": { "ring": "canary" }, "soak_seconds": 3_600 }] });
    world.hurry(&["auth", "billing"]);
    let rollout = world.propagate();
    fall_sick_in_the_soak(&world, &rollout, "soak-a");

    // The second look needs only the cluster.
    world.host.state().is_down = true;
    world.soak_for(&rollout, 3_600);
    assert_mentions(&world.expect(&rollout, "FAILED")["failed_tenants"], &["after the soak", "Degraded"]);
    world.host.state().is_down = false;
    assert_eq!(world.verified("soak-b")["apps"], json!(["auth-back"]));

    KUBERNETES.set_phase("soak-a", "billing-back", "Healthy");
    world.post(&format!("{rollout}/retry")).ok();
    world.soak_for(&rollout, 3_600);
    assert_eq!(world.expect(&rollout, "SUCCESS")["counts"]["succeeded"], 2);
}

#[test]
#[ignore = "needs a cluster"]
fn a_tag_that_failed_its_soak_does_not_pass_with_the_next_deployment() {
    let mut world = Attached::with("ride", &["auth", "billing"], &["ride-a", "ride-b"]);
    world.put("tenants/ride-a", &json!({ "app_plane": "ride", "labels": { "ring": "canary" } })).ok();
    world.group_extras["strategy"] = json!({ "waves": [{ "labels": { "ring": "canary" }, "soak_seconds": 3_600 }] });
    world.hurry(&["auth", "billing:2.0.0"]);
    let (rollout, objects) = (world.propagate(), KUBERNETES.objects("ride-b"));
    fall_sick_in_the_soak(&world, &rollout, "ride-a");
    world.soak_for(&rollout, 3_600);
    world.expect(&rollout, "FAILED");

    run(&world, "group set-tag g auth 2.0.0").ok();
    let next = world.expect(&world.propagate(), "FAILED");
    assert_mentions(&next["failed_tenants"], &["ride-a--billing-back is Synced and Degraded"]);
    assert_eq!(world.get("tenants/ride-a")["verified"], false);
    assert_eq!(KUBERNETES.objects("ride-b"), objects);
    assert_mentions(&world.tenants.read("tenants/ride-b/apps/billing-back/rollout.yaml"), &["billing:1.0.0"]);
}

#[test]
#[ignore = "needs a cluster"]
fn a_claim_that_only_the_cluster_knows_needs_confirming() {
    let world = Attached::with("claims", &["auth", "billing"], &["claims-a"]);
    let owner = KUBERNETES.find(&format!("{ARGO}/namespaces/claims-a/rollouts/billing-back")).unwrap();
    let owner = json!({ "apiVersion": owner["apiVersion"], "kind": "Rollout", "name": "billing-back", "uid": owner["metadata"]["uid"] });
    let spec = json!({ "accessModes": ["ReadWriteOnce"], "resources": { "requests": { "storage": "1Gi" } } });
    let claim = json!({ "metadata": { "name": "made-by-an-operator", "ownerReferences": [owner] }, "spec": spec });
    KUBERNETES.create("api/v1/namespaces/claims-a/persistentvolumeclaims", &claim);
    let before = tree(&world);

    world.save(&["auth"]);
    run(&world, "propagate g").assert_failed(&["PersistentVolumeClaim made-by-an-operator"]);
    world.ask_from_outside("claims-a");
    world.failed("claims-a", &["PersistentVolumeClaim made-by-an-operator", "--confirm-removal"]);
    assert_eq!(tree(&world), before);
}

#[test]
#[ignore = "needs a cluster"]
fn a_rollback_cuts_short_a_verification_that_would_wait_45_minutes() {
    let world = Attached::with("short", &["auth"], &["short-a"]);
    let before = tree(&world);
    KUBERNETES.set_phase("short-a", "billing-back", "Progressing");
    world.save(&["auth:2.0.0", "billing"]);
    let rollout = world.propagate();
    world.waiting_for("short-a", "billing-back is Synced and Progressing");

    run(&world, "rollback g").ok();
    world.expect(&rollout, "ROLLED_BACK");
    assert_eq!(tree(&world), before);
    let left = KUBERNETES.list(&format!("{ARGO}/namespaces/short-a/rollouts"));
    assert_eq!(left.len(), 1);
    assert_mentions(&left[0]["spec"], &["auth:1.0.0"]);
}
