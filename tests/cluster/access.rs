//! Tenantry's rights in the cluster, and what happens without them.

use reqwest::Method;
use serde_json::{Value, json};

use super::attached::Attached;
use super::kubernetes::{KUBERNETES, kubectl};
use crate::harness::{assert_mentions, eventually, run};

#[test]
#[ignore = "needs a cluster"]
fn a_401_or_403_is_an_error_and_never_gone() {
    let world = Attached::with("denied", &["auth", "billing"], &["denied-a"]);
    world.use_token("expired");
    world.roll_out(&["auth"], "FAILED");
    world.failed("denied-a", &["401", "access entry"]);
    assert_eq!(world.tenants.folders("tenants/denied-a/apps").len(), 2, "its volume claims are not known");
    run(&world, "tenant retry denied-a --confirm-removal").ok();
    assert_eq!(world.failed("denied-a", &["401", "access entry"])["verified"], false);

    world.use_token(KUBERNETES.token("stranger"));
    world.delete("tenants/denied-a").ok();
    world.failed("denied-a", &["403", "plane bootstrap denied"]);
    assert_mentions(
        &run(&world, "diagnose denied-a").ok(),
        &["Not read:", "argocd: the cluster answered 403", "pod: "],
    );
    assert_mentions(&world.get("tenants/denied-a/offboarding")["notes"], &["not known", "403"]);
    assert!(KUBERNETES.find("api/v1/namespaces/denied-a").is_some());

    world.use_token(KUBERNETES.token("tenantry"));
    world.retry("denied-a");
    world.expect("tenants/denied-a", "DELETED");
}

#[test]
#[ignore = "needs a cluster"]
fn plane_check_says_how_to_mend_each_thing() {
    Attached::with("check-rbac", &["auth"], &[]);
    let world = Attached::before_bootstrap("check", &["auth"]);
    let check = |failing: &str, naming: &[&str]| {
        let ran = run(&world, "plane check check");
        ran.assert_failed(&[failing]);
        assert_mentions(&ran.stdout, naming);
    };
    check("argocd project, argocd root", &["no AppProject tenantry-check", "plane bootstrap check | kubectl apply"]);
    world.create("check-a");
    world.failed("check-a", &["no root ApplicationSet", "plane bootstrap check"]);

    world.bootstrap();
    eventually("the checks to pass", || (run(&world, "plane check check").code == Some(0)).then_some(()));
    world.retry("check-a");
    world.verified("check-a");
    assert_mentions(&run(&world, "doctor").ok(), &["check: cluster as argocd-sync", "check: cluster as api"]);

    world.use_token("expired");
    check("cluster", &["401", "renew"]);
    world.use_token(KUBERNETES.token("stranger"));
    check("cluster", &["may not", "list applications", "delete namespaces", "group tenantry"]);
    run(&world, "doctor").assert_failed(&["check: cluster as argocd-sync", "check: cluster as api"]);

    world.use_token(KUBERNETES.token("tenantry"));
    world.host.state().required = Some("nobody:knows".into());
    let refresh = "annotate -n argocd applicationset tenantry--check argocd.argoproj.io/application-set-refresh=true";
    kubectl(refresh, "").ok();
    eventually("the root to fail", || run(&world, "plane check check").stderr.contains("argocd root").then_some(()));
    check("git read", &["git-credentials", "repository Secret"]);
}

#[test]
#[ignore = "needs a cluster"]
fn plane_check_accepts_a_repository_that_is_still_empty() {
    let world = Attached::before_bootstrap("bare", &["auth"]);
    world.tenants.git(&["update-ref", "-d", "refs/heads/main"]);
    world.bootstrap();
    let root = eventually("Argo CD to look", || {
        Some(world.get("app-planes/bare/check")["items"][4].take())
            .filter(|it| !it.to_string().contains("has not looked"))
    });
    assert_eq!(root["status"], "passed", "{root}");
    world.create("bare-a");
    world.verified("bare-a");
}

#[test]
#[ignore = "needs a cluster"]
fn the_printed_rights_reach_no_secret_and_no_namespace_of_others() {
    let _world = Attached::with("least", &["auth"], &["least-a"]);
    kubectl("create namespace least-theirs", "").ok();
    let status = |method, path: &str, body: &Value| KUBERNETES.call_as("tenantry", method, path, body).status;
    let rbac = "rbac.authorization.k8s.io";
    let bind = |namespace: &str, role: &str| {
        let binding = json!({
            "metadata": { "name": role },
            "roleRef": { "apiGroup": rbac, "kind": "ClusterRole", "name": role },
            "subjects": [{ "apiGroup": rbac, "kind": "Group", "name": "tenantry" }],
        });
        status(Method::POST, &format!("apis/{rbac}/v1/namespaces/{namespace}/rolebindings?dryRun=All"), &binding)
    };
    assert_eq!(bind("least-a", "tenantry-tenant"), 201);
    assert_eq!(bind("least-a", "cluster-admin"), 403);
    assert_eq!(bind("least-theirs", "tenantry-tenant"), 403);
    assert_eq!(status(Method::DELETE, "api/v1/namespaces/least-theirs?dryRun=All", &Value::Null), 403);
    let label = json!({ "metadata": { "labels": { "tenantry.io/plane": "least" } } });
    assert_eq!(status(Method::PATCH, "api/v1/namespaces/least-theirs?dryRun=All", &label), 403);
    for path in ["secrets", "namespaces/argocd/secrets", "namespaces/least-theirs/secrets"] {
        assert_eq!(status(Method::GET, &format!("api/v1/{path}"), &Value::Null), 403);
    }
}
