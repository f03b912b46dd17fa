//! Suspensions and rotations, beside the controllers that make pods.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use reqwest::Method;
use serde_json::{Value, json};

use super::attached::Attached;
use super::kubernetes::KUBERNETES;
use crate::harness::{assert_mentions, eventually, run};

const DEPLOYMENT: &str = "\
apiVersion: apps/v1
kind: Deployment
metadata:
  name: NAME
spec:
  replicas: 2
  selector:
    matchLabels: {app: NAME}
  template:
    metadata:
      labels: {app: NAME}
    spec:
      containers:
        - name: app
          image: IMAGE
          envFrom:
            - secretRef: {name: NAME, optional: true}
          resources:
            requests: {cpu: 10m, memory: 8Mi}
";
const CLAIM: &str = "\
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: bound
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 1Gi}
";
const APPS: [&str; 3] = ["plain", "custom", "chart"];

fn deployment(name: &str, image: &str) -> String {
    DEPLOYMENT.replace("NAME", name).replace("IMAGE", image)
}

/// With a Deployment in plain files, one in a kustomization and one in a chart.
fn with_deployments(plane: &'static str) -> Attached {
    let world = Attached::before_bootstrap(plane, &["auth"]);
    world.write_apps(&[
        ("plain/app.yaml", &deployment("plain", "${{ app.image }}")),
        ("plain/claim.yaml", CLAIM),
        ("custom/app.yaml", &deployment("custom", "${{ app.image }}")),
        ("custom/kustomization.yaml", "resources: [app.yaml]\n"),
        ("chart/Chart.yaml", "apiVersion: v2\nname: chart\nversion: 1.0.0\n"),
        ("chart/values.yaml", "image: ${{ app.image }}\n"),
        ("chart/templates/app.yaml", &deployment("chart", "{{ .Values.image }}")),
    ]);
    world.set_registry(&APPS);
    world.save(&APPS);
    world.bootstrap();
    world
}

fn uids(namespace: &str, kind: &str) -> BTreeMap<String, Value> {
    let objects = KUBERNETES.list(&format!("api/v1/namespaces/{namespace}/{kind}"));
    objects
        .iter()
        .map(|it| (it["metadata"]["name"].as_str().unwrap().to_owned(), it["metadata"]["uid"].clone()))
        .collect()
}

fn password(namespace: &str, app: &str) -> String {
    let secret = KUBERNETES.find(&format!("api/v1/namespaces/{namespace}/secrets/{app}")).unwrap();
    String::from_utf8(BASE64_STANDARD.decode(secret["data"]["PASSWORD"].as_str().unwrap()).unwrap()).unwrap()
}

#[test]
#[ignore = "needs a cluster"]
fn a_suspended_tenant_has_no_pod_and_keeps_its_claims_and_secrets() {
    let (world, id) = (with_deployments("pause"), "pause-a");
    world.set_secrets(&json!({ "tenantry/tenant-secrets/pause-a/plain": { "PASSWORD": "kept" } }));
    world.onboard(&[id]);
    let kept = || (uids(id, "persistentvolumeclaims"), uids(id, "secrets"));
    let before = kept();
    assert_eq!((uids(id, "pods").len(), before.0.len(), before.1.len()), (6, 1, 1));

    run(&world, "tenant suspend pause-a --reason unpaid --wait").ok();
    world.verified(id);
    // What an autoscaler and a CronJob's controller would do.
    KUBERNETES
        .patch(&format!("apis/apps/v1/namespaces/{id}/deployments/plain/scale"), &json!({ "spec": { "replicas": 3 } }));
    let pod = json!({ "restartPolicy": "Never", "containers": [{ "name": "it", "image": "it" }] });
    let job = json!({ "metadata": { "name": "nightly" }, "spec": { "template": { "spec": pod } } });
    assert_eq!(
        KUBERNETES.call_as("admin", Method::POST, &format!("apis/batch/v1/namespaces/{id}/jobs"), &job).status,
        403
    );
    for name in APPS.map(|app| format!("{id}--{app}")).into_iter().chain([id.to_owned()]) {
        KUBERNETES.refresh(&name);
        let is_refreshed = |it: &Value| it["metadata"]["annotations"]["argocd.argoproj.io/refresh"].is_null();
        eventually("the refresh", || KUBERNETES.application(&name).filter(is_refreshed));
    }
    assert_eq!(uids(id, "pods"), BTreeMap::new());

    run(&world, "tenant resume pause-a --wait").ok();
    world.verified(id);
    let pods = uids(id, "pods");
    assert!(APPS.iter().all(|app| pods.keys().any(|pod| pod.starts_with(app))), "{pods:?}");
    assert_eq!(kept(), before);
}

#[test]
#[ignore = "needs a cluster"]
fn a_rotation_restarts_only_its_readers_and_a_shared_secret_takes_the_waves() {
    let (mut world, [first, second]) = (with_deployments("turn"), ["turn-a", "turn-b"]);
    let strategy = json!({ "waves": [{ "labels": { "ring": "canary" } }, { "percent": 100, "approval": true }] });
    world.group_extras = json!({ "shared_secrets": ["chart"], "strategy": strategy });
    world.save(&APPS);
    let set = |own: &str, shared: &str| {
        world.set_secrets(&json!({
            "tenantry/tenant-secrets/turn-a/plain": { "PASSWORD": own },
            "tenantry/group-secrets/g/chart": { "PASSWORD": shared },
        }));
    };
    set("s3cret-1", "s3cret-2");
    world.onboard(&[first, second]);
    run(&world, "tenant set turn-a --label ring=canary").ok();
    let (commit, pods, others) = (world.tenants.head(), uids(first, "pods"), uids(second, "pods"));

    set("s3cret-3", "s3cret-2");
    eventually("the rotation", || (password(first, "plain") == "s3cret-3").then_some(()));
    world.verified(first);
    let now = uids(first, "pods");
    assert!(pods.keys().all(|pod| now.contains_key(pod) != pod.starts_with("plain")), "{pods:?} became {now:?}");

    set("s3cret-3", "s3cret-4");
    let id = eventually("a rollout", || world.get("rollouts")["items"][0]["id"].as_str().map(str::to_owned));
    world.expect(&format!("rollouts/{id}"), "AWAITING_APPROVAL");
    assert_eq!([password(first, "chart"), password(second, "chart")], ["s3cret-4", "s3cret-2"]);
    assert_eq!(uids(second, "pods"), others);
    let drift = run(&world, "drift").stdout;
    assert_mentions(&drift, &[second, "chart", "stale"]);
    run(&world, &format!("rollout approve {id} --wait")).ok();
    assert_eq!((password(second, "chart"), world.tenants.head()), ("s3cret-4".to_owned(), commit));
    let said = drift + &world.traces();
    assert!(!said.contains("s3cret") && !said.contains(&BASE64_STANDARD.encode("s3cret")));
}
