//! Waves and rollbacks, judged by what Argo CD reports.

use serde_json::json;

use super::attached::Attached;
use super::kubernetes::{ARGO, KUBERNETES};
use crate::harness::{assert_mentions, eventually, run};

fn tree(world: &Attached) -> String {
    world.tenants.git(&["rev-parse", "main:tenants"])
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
    world.group_extras["strategy"] = json!({ "waves": [{ "labels": { "ring": "canary" }, "soak_seconds": 8 }] });
    world.hurry(&["auth", "billing"]);
    let rollout = world.propagate();
    eventually("the soak", || world.get(&rollout)["soak_until"].is_string().then_some(()));
    world.post(&format!("{rollout}/pause")).ok();
    KUBERNETES.set_phase("soak-a", "billing-back", "Degraded");
    let health = || KUBERNETES.application("soak-a--billing-back").unwrap()["status"]["health"]["status"].take();
    eventually("the app to be sick", || (health() == "Degraded").then_some(()));

    // The second look needs only the cluster.
    world.host.state().is_down = true;
    world.post(&format!("{rollout}/resume")).ok();
    assert_mentions(&world.expect(&rollout, "FAILED")["failed_tenants"], &["after the soak", "Degraded"]);
    world.host.state().is_down = false;
    assert_eq!(world.verified("soak-b")["apps"], json!(["auth-back"]));

    KUBERNETES.set_phase("soak-a", "billing-back", "Healthy");
    world.post(&format!("{rollout}/retry")).ok();
    assert_eq!(world.expect(&rollout, "SUCCESS")["counts"]["succeeded"], 2);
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
