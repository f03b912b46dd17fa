//! When a change counts as done, and what is said when it does not.

use serde_json::{Value, json};

use super::attached::Attached;
use super::kubernetes::{ARGO, KUBERNETES, audit};
use crate::harness::{assert_mentions, eventually, git, run};

const THAWED: &str = "      finalizers:\n";
const FROZEN: &str = "      annotations:\n        argocd.argoproj.io/skip-reconcile: 'true'\n      finalizers:\n";

/// Has Argo CD leave the tenant's apps, and their Synced and Healthy, as they are.
fn freeze(world: &Attached, tenant: &str, app: &str) {
    let application = || KUBERNETES.application(&format!("{tenant}--{app}")).unwrap();
    world.edit_set(tenant, (THAWED, FROZEN), || application()["metadata"].to_string().contains("skip-reconcile"));
}

fn thaw(world: &Attached, tenant: &str) {
    world.edit_set(tenant, (FROZEN, THAWED), || true);
}

fn image(tenant: &str, app: &str) -> Value {
    let rollout = KUBERNETES.find(&format!("{ARGO}/namespaces/{tenant}/rollouts/{app}"));
    rollout.unwrap()["spec"]["template"]["spec"]["containers"][0]["image"].take()
}

#[test]
#[ignore = "needs a cluster"]
fn an_earlier_commit_does_not_count_and_a_later_one_that_holds_the_change_does() {
    let world = Attached::with("later", &["auth"], &["later-a"]);
    freeze(&world, "later-a", "auth-back");
    world.save(&["auth:2.0.0"]);
    let rollout = world.propagate();
    let ours = world.waiting_for("later-a", "does not hold the change")["last_commit"].clone();
    let status = KUBERNETES.application("later-a--auth-back").unwrap()["status"].take();
    assert_eq!((&status["sync"]["status"], &status["health"]["status"]), (&json!("Synced"), &json!("Healthy")));

    world.tenants.replace("tenants/later-a/apps/auth-back/hpa.yaml", "70", "60");
    thaw(&world, "later-a");
    world.expect(&rollout, "SUCCESS");
    assert_eq!(world.verified("later-a")["last_commit"], ours);
    assert_ne!(KUBERNETES.application("later-a--auth-back").unwrap()["status"]["sync"]["revision"], ours);
    assert_mentions(&image("later-a", "auth-back"), &[":2.0.0"]);
}

#[test]
#[ignore = "needs a cluster"]
fn a_revert_is_named_and_a_retry_makes_the_change_again() {
    let world = Attached::with("revert", &["auth"], &["revert-a"]);
    freeze(&world, "revert-a", "auth-back");
    world.save(&["auth:2.0.0"]);
    world.propagate();
    world.waiting_for("revert-a", "does not hold the change");
    world.tenants.replace("tenants/revert-a/apps/auth-back/rollout.yaml", "2.0.0", "1.0.0");
    let revert = world.tenants.head();
    world.tenants.write([("README.md", "A later commit.\n")]);
    let view = world.failed("revert-a", &[&revert[..7], "Edit by hand", "reverted the change to auth-back"]);
    assert_eq!(view["tags"]["auth-back"], "1.0.0");

    thaw(&world, "revert-a");
    world.retry("revert-a");
    world.verified("revert-a");
    assert_mentions(&image("revert-a", "auth-back"), &[":2.0.0"]);
}

#[test]
#[ignore = "needs a cluster"]
fn a_revert_of_an_upgrade_is_noticed_in_base_too() {
    let mut world = Attached::with("unbase", &["reports"], &["unbase-a"]);
    freeze(&world, "unbase-a", "reports");
    let limits = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: limits\n";
    world.template.write([("tenants/default/base/limits.yaml", limits)]);
    world.group_extras["vars"] = world.get("app-groups/g")["vars"].take();
    world.group_extras["vars"]["currency"] = json!("EUR");
    world.save(&["reports"]);
    world.post("app-groups/g/upgrade").ok();
    world.waiting_for("unbase-a", "does not hold the change");
    world.tenants.change(|checkout| drop(git(checkout, &["revert", "--no-commit", "HEAD"])));
    world.failed("unbase-a", &["reverted the change to reports, base/"]);

    thaw(&world, "unbase-a");
    world.retry("unbase-a");
    world.verified("unbase-a");
    assert!(KUBERNETES.find("api/v1/namespaces/unbase-a/configmaps/limits").is_some());
}

#[test]
#[ignore = "needs a cluster and tofu"]
fn a_paused_rollout_is_suspended_until_the_deadline_and_a_retry_only_verifies() {
    let mut world = Attached::with("pause", &["auth"], &[]);
    let root = world.root.path().join("root");
    std::fs::create_dir(&root).unwrap();
    std::fs::write(root.join("main.tf"), include_str!("../provisioning/root.tf")).unwrap();
    world.save_plane(json!({ "provisioner": { "tenant_root": root, "settings": { "folder": world.root.path() } } }));
    world.hurry(&["auth"]);
    KUBERNETES.set_phase("pause-a", "auth-back", "Paused");

    world.create("pause-a");
    assert!(world.waiting_for("pause-a", "pause-a--auth-back is suspended")["deadline"].is_string());
    world.failed("pause-a", &["within 20 s", "suspended", "deadline_seconds"]);
    let build_folder = world.dir.join("builds");
    let builds = || std::fs::read_dir(&build_folder).unwrap().count();
    let (head, builds_before) = (world.tenants.head(), builds());

    KUBERNETES.set_phase("pause-a", "auth-back", "Healthy");
    world.group_extras["deadline_seconds"] = json!(600);
    world.save(&["auth"]);
    world.retry("pause-a");
    world.verified("pause-a");
    assert_eq!((world.tenants.head(), builds()), (head, builds_before));

    world.delete("tenants/pause-a").ok();
    world.expect("tenants/pause-a", "DELETED");
    let order = ["offboarding writes Git", "deleted Namespace pause-a", "offboarding waits for its build", "succeeded"];
    let timeline = run(&world, "diagnose pause-a").ok();
    assert!(order.map(|step| timeline.rfind(step).unwrap()).is_sorted(), "{timeline}");
    assert_mentions(&std::fs::read_to_string(world.root.path().join("journal")).unwrap(), &["destroy pause-a"]);
}

#[test]
#[ignore = "needs a cluster"]
fn a_newer_change_does_not_wait_for_the_deadline_and_verifies_both() {
    let world = Attached::with("newer", &["auth"], &["newer-a"]);
    KUBERNETES.set_phase("newer-a", "billing-back", "Progressing");
    world.save(&["auth", "billing"]);
    world.propagate();
    world.waiting_for("newer-a", "billing-back is Synced and Progressing");

    world.save(&["auth:2.0.0", "billing"]);
    let rollout = world.propagate();
    eventually("the new tag", || image("newer-a", "auth-back").to_string().contains(":2.0.0").then_some(()));
    world.waiting_for("newer-a", "billing-back is Synced and Progressing");
    KUBERNETES.set_phase("newer-a", "billing-back", "Healthy");
    world.expect(&rollout, "SUCCESS");
    world.verified("newer-a");
}

#[test]
#[ignore = "needs a cluster"]
fn what_stays_of_an_app_that_is_off_is_named() {
    let tenants = ["stay-a", "stay-b"];
    let mut world = Attached::with("stay", &["auth", "billing"], &tenants);
    let set = format!("{ARGO}/namespaces/argocd/applicationsets/stay-a");
    let never_delete = "  syncPolicy: {applicationsSync: create-update}\n  generators:\n";
    let has_policy = || KUBERNETES.find(&set).unwrap()["spec"]["syncPolicy"].is_object();
    world.edit_set("stay-a", ("  generators:\n", never_delete), has_policy);
    let keep = json!({ "metadata": { "annotations": { "argocd.argoproj.io/sync-options": "Delete=false" } } });
    KUBERNETES.patch(&format!("{ARGO}/namespaces/stay-b/rollouts/billing-back"), &keep);

    world.hurry(&["auth"]);
    assert_eq!(world.expect(&world.propagate(), "FAILED")["counts"]["failed"], 2);
    world.failed("stay-a", &["Application stay-a--billing-back is still there"]);
    world.failed("stay-b", &["Application stay-b--billing-back is gone", "Rollout billing-back"]);
}

#[test]
#[ignore = "needs a cluster"]
fn a_broken_manifest_fails_its_tenant_alone_and_an_untouched_sick_app_fails_nobody() {
    let tenants = ["broken-a", "broken-b", "broken-c"];
    let world = Attached::with("broken", &["auth", "reports"], &tenants);
    let file = "tenants/broken-b/apps/reports/kustomization.yaml";
    world.tenants.replace(file, "service.yaml", "missing.yaml");
    KUBERNETES.set_phase("broken-c", "auth-back", "Degraded");
    let health = || KUBERNETES.application("broken-c--auth-back").unwrap()["status"]["health"]["status"].take();
    eventually("the app to be sick", || (health() == "Degraded").then_some(()));

    let requests_before = audit().len();
    let rollout = world.roll_out(&["auth", "reports:2.0.0"], "FAILED");
    assert_eq!((&rollout["counts"]["succeeded"], &rollout["counts"]["failed"]), (&json!(2), &json!(1)));
    world
        .failed("broken-b", &["broken-b--reports", "kustomize build", "missing.yaml", "tenants/broken-b/apps/reports"]);
    assert_eq!(world.verified("broken-a")["warnings"], json!([]));
    assert_eq!(world.verified("broken-c")["warnings"], json!(["auth-back is Synced and Degraded"]));

    // The tenants were listed together, no Application was read by itself, and workloads only in their namespaces.
    let uris = audit().split_off(requests_before).into_iter().filter(|it| it["verb"] != "patch");
    let (workloads, uris): (Vec<_>, Vec<_>) =
        uris.map(|it| it["requestURI"].to_string()).partition(|uri| uri.contains("/rollouts?"));
    assert!(!workloads.is_empty() && workloads.iter().all(|uri| uri.contains("/namespaces/")), "{workloads:?}");
    let uris = Vec::from_iter(uris.into_iter().filter(|uri| uri.contains("broken-")));
    assert!(uris.iter().all(|uri| uri.contains("/applications?")), "{uris:?}");
    assert_mentions(&uris[0], &tenants);
    assert_mentions(&uris[0], &["tenantry.io%2Fapp", "reports"]);

    world.tenants.replace(file, "missing.yaml", "service.yaml");
    world.retry("broken-b");
    world.verified("broken-b");
}

/// While Argo CD retries a sync, its message does not say why the last try failed.
fn retry_only_once(world: &Attached, tenant: &str) {
    let application = || KUBERNETES.application(&format!("{tenant}--auth-back")).unwrap();
    world.edit_set(tenant, ("limit: 5", "limit: 1"), || application()["spec"]["syncPolicy"]["retry"]["limit"] == 1);
}

#[test]
#[ignore = "needs a cluster"]
fn a_manifest_that_the_cluster_rejects_fails_with_its_message() {
    let world = Attached::with("reject", &["auth"], &["reject-a"]);
    retry_only_once(&world, "reject-a");
    world.put("tenants/reject-a", &json!({ "app_plane": "reject", "vars": { "max_replicas": 1 } })).ok();
    world.expect(&world.post("app-groups/g/upgrade").rollout(), "FAILED");
    world.failed("reject-a", &["reject-a--auth-back", "maxReplicas", "minReplicas"]);
}

#[test]
#[ignore = "needs a cluster"]
fn a_revert_of_a_partly_failed_change_is_noticed_for_the_parts_that_worked_too() {
    let mut world = Attached::with("part", &["auth", "gateway"], &["part-a"]);
    KUBERNETES.set_phase("part-a", "portal", "Degraded");
    world.hurry(&["auth", "billing", "portal"]);
    world.expect(&world.propagate(), "FAILED");
    world.tenants.change(|checkout| drop(git(checkout, &["revert", "--no-commit", "HEAD"])));

    world.group_extras = json!({});
    world.roll_out(&["auth", "billing"], "FAILED");
    world.failed("part-a", &["reverted the change to billing-back, gateway"]);
    world.retry("part-a");
    world.verified("part-a");
    let rollouts = KUBERNETES.names(&format!("{ARGO}/namespaces/part-a/rollouts"));
    assert_eq!(Vec::from_iter(rollouts), ["auth-back", "billing-back"]);
}

#[test]
#[ignore = "needs a cluster"]
fn a_hook_that_fails_fails_the_change_although_the_app_is_synced() {
    let world = Attached::with("hook", &["auth"], &["hook-a"]);
    retry_only_once(&world, "hook-a");
    let hook = json!({
        "apiVersion": "v1", "kind": "ConfigMap", "data": { "not a key": "" },
        "metadata": { "name": "smoke", "annotations": { "argocd.argoproj.io/hook": "PostSync" } },
    });
    world.tenants.write([("tenants/hook-a/apps/auth-back/hook.json", hook.to_string())]);
    world.roll_out(&["auth:2.0.0"], "FAILED");
    world.failed("hook-a", &["hook-a--auth-back", "not a key"]);
    assert_eq!(KUBERNETES.application("hook-a--auth-back").unwrap()["status"]["sync"]["status"], "Synced");
}
