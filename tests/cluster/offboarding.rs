//! Whose a namespace is, and deletions that do not end.

use serde_json::json;

use super::attached::Attached;
use super::kubernetes::{ARGO, KUBERNETES, kubectl};
use crate::harness::{assert_mentions, eventually, run};

const HOLD: &str = "example.com/hold";

#[test]
#[ignore = "needs a cluster"]
fn a_finalizer_that_never_clears_fails_offboarding_and_is_named_and_left() {
    let mut world = Attached::with("stuck", &["auth"], &["stuck-a", "stuck-b"]);
    world.hurry(&["auth"]);
    let owned_by = |api_version: &str, kind: &str, owner: &serde_json::Value| {
        let (name, uid) = (&owner["metadata"]["name"], &owner["metadata"]["uid"]);
        json!([{ "apiVersion": api_version, "kind": kind, "name": name, "uid": uid, "blockOwnerDeletion": true }])
    };
    let rollout = KUBERNETES.find(&format!("{ARGO}/namespaces/stuck-a/rollouts/auth-back")).unwrap();
    // The example's quota asks for them.
    let resources = json!({ "requests": { "cpu": "1m", "memory": "1Mi" } });
    let (labels, spec) =
        (json!({ "it": "is" }), json!({ "containers": [{ "name": "app", "image": "none", "resources": resources }] }));
    let replica_set = json!({
        "metadata": { "name": "auth-back-1", "ownerReferences": owned_by("argoproj.io/v1alpha1", "Rollout", &rollout) },
        "spec": { "replicas": 0, "selector": { "matchLabels": labels }, "template": { "metadata": { "labels": labels }, "spec": spec } },
    });
    let replica_set = KUBERNETES.create("apis/apps/v1/namespaces/stuck-a/replicasets", &replica_set);
    let owners = owned_by("apps/v1", "ReplicaSet", &replica_set);
    let pod = json!({ "name": "auth-back-1-x", "ownerReferences": owners, "finalizers": [HOLD] });
    KUBERNETES.create("api/v1/namespaces/stuck-a/pods", &json!({ "metadata": pod, "spec": spec }));
    let config = json!({ "metadata": { "name": "loose", "finalizers": [HOLD] } });
    KUBERNETES.create("api/v1/namespaces/stuck-b/configmaps", &config);

    world.delete("tenants/stuck-a").ok();
    world.delete("tenants/stuck-b").ok();
    let chain = "Application stuck-a > ApplicationSet stuck-a > Application stuck-a--auth-back > Rollout auth-back > \
                 ReplicaSet auth-back-1 > Pod auth-back-1-x: it is held by the finalizer example.com/hold";
    world.failed("stuck-a", &["within 20 s", chain]);
    assert_eq!(world.get("tenants/stuck-a/diagnosis")["findings"][0], chain);
    let namespace = KUBERNETES.find("api/v1/namespaces/stuck-a").unwrap();
    assert_eq!(namespace["status"]["phase"], "Active", "the namespace goes only after the apps");
    world.failed("stuck-b", &["ConfigMap loose: it is held by the finalizer example.com/hold", "Namespace stuck-b"]);

    for (tenant, object) in [("stuck-a", "pods/auth-back-1-x"), ("stuck-b", "configmaps/loose")] {
        let path = format!("api/v1/namespaces/{tenant}/{object}");
        assert_eq!(KUBERNETES.find(&path).unwrap()["metadata"]["finalizers"], json!([HOLD]));
        KUBERNETES.patch(&path, &json!({ "metadata": { "finalizers": null } }));
    }
    world.group_extras = json!({});
    world.save(&["auth"]);
    for tenant in ["stuck-a", "stuck-b"] {
        world.retry(tenant);
        world.expect(&format!("tenants/{tenant}"), "DELETED");
        assert_eq!(KUBERNETES.find(&format!("api/v1/namespaces/{tenant}")), None);
    }
}

#[test]
#[ignore = "needs a cluster"]
fn a_namespace_of_others_is_neither_used_nor_deleted_until_it_is_handed_over() {
    let world = Attached::with("owner", &["auth"], &[]);
    kubectl("create namespace owner-a", "").ok();
    let theirs = KUBERNETES.find("api/v1/namespaces/owner-a");
    world.create("owner-a");
    let command = "label namespace owner-a tenantry.io/plane=owner";
    world.failed("owner-a", &["neither made nor adopted", command]);
    assert!(world.tenants.folders("tenants").is_empty());
    assert!(world.get("tenants/owner-a/offboarding")["namespace"].is_null());
    world.delete("tenants/owner-a").ok();
    assert_mentions(&world.expect("tenants/owner-a", "DELETED")["warnings"], &["kept the namespace owner-a"]);
    assert_eq!(KUBERNETES.find("api/v1/namespaces/owner-a"), theirs);

    kubectl(command, "").ok();
    world.onboard(&["owner-a"]);
    let (modes, size) = (json!(["ReadWriteOnce"]), json!({ "storage": "5Gi" }));
    let volume = json!({ "accessModes": modes, "capacity": size, "hostPath": { "path": "/none" }, "persistentVolumeReclaimPolicy": "Retain" });
    KUBERNETES.create("api/v1/persistentvolumes", &json!({ "metadata": { "name": "owner-disk" }, "spec": volume }));
    let claim = json!({ "accessModes": modes, "resources": { "requests": size }, "volumeName": "owner-disk" });
    KUBERNETES.create(
        "api/v1/namespaces/owner-a/persistentvolumeclaims",
        &json!({ "metadata": { "name": "data" }, "spec": claim }),
    );

    let what_goes = ["auth-back", "owner-a, with all that is in it", "data (5Gi): its volume is retained"];
    assert_mentions(&run(&world, "tenant delete owner-a --dry-run").ok(), &what_goes);
    world.put("tenants/owner-a", &json!({ "app_plane": "owner", "protected": true })).ok();
    run(&world, "tenant delete owner-a").assert_failed(&["protected"]);
    world.verified("owner-a");

    world.put("tenants/owner-a", &json!({ "app_plane": "owner", "protected": false })).ok();
    assert_mentions(&run(&world, "tenant delete owner-a --yes --wait").stderr, &what_goes);
    world.expect("tenants/owner-a", "DELETED");
    assert_eq!(KUBERNETES.find("api/v1/namespaces/owner-a"), None);
}

#[test]
#[ignore = "needs a cluster"]
fn a_tenant_from_before_the_cluster_is_verified_by_a_retry_and_keeps_its_namespace() {
    let mut world = Attached::with("late", &["auth"], &[]);
    world.template.replace("tenants/default/base/namespace.yaml", ",Delete=false", "");
    world.save(&["auth"]);
    world.save_plane(json!({ "cluster": null }));
    world.create("late-a");
    assert_eq!(world.expect("tenants/late-a", "SUCCESS")["verified"], false);
    world.save_plane(json!({}));
    world.retry("late-a");
    world.verified("late-a");
    assert!(KUBERNETES.objects("late-a").contains_key("rollouts/auth-back"));

    assert_mentions(&world.get("tenants/late-a/offboarding")["notes"], &["Argo CD would delete the namespace"]);
    world.delete("tenants/late-a").ok();
    world.failed("late-a", &["Argo CD would delete the namespace late-a", "Delete=false"]);
    assert_eq!(world.tenants.folders("tenants"), ["late-a"]);

    world.tenants.replace("tenants/late-a/base/namespace.yaml", "Prune=false", "Delete=false");
    KUBERNETES.refresh("late-a");
    let is_kept = || world.get("tenants/late-a/offboarding")["notes"].to_string().contains("late-a stays");
    eventually("the annotation", || is_kept().then_some(()));
    kubectl("annotate -n late-a rollout auth-back argocd.argoproj.io/sync-options=Delete=false", "").ok();
    world.hurry(&["auth"]);
    world.retry("late-a");
    world.failed("late-a", &["this stays: Rollout auth-back"]);

    kubectl("delete -n late-a rollout auth-back", "").ok();
    world.retry("late-a");
    assert_mentions(&world.expect("tenants/late-a", "DELETED")["warnings"], &["kept the namespace late-a"]);
    assert!(KUBERNETES.find("api/v1/namespaces/late-a").is_some() && KUBERNETES.objects("late-a").is_empty());
}
