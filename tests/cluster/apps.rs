//! Apps with several images, a shared image or none, and those that start in a subfolder.

use serde_json::{Value, json};

use super::attached::Attached;
use super::kubernetes::{ARGO, KUBERNETES};
use crate::harness::run;

const IMAGES: [&str; 4] = ["orders", "orders-migrate", "reports", "search"];

fn image_of(path: &str) -> Value {
    KUBERNETES.find(path).unwrap()["spec"]["template"]["spec"]["containers"][0]["image"].take()
}

#[test]
#[ignore = "needs a cluster"]
fn the_examples_worker_job_and_redis_deploy_and_the_second_image_moves_alone() {
    let world = Attached::before_bootstrap("several", &["search"]);
    world.set_digests(&IMAGES, 1);
    world.run_all(&["group enable g orders orders-worker redis"]);
    world.bootstrap();
    world.onboard(&["several-a"]);
    let job = || image_of("apis/batch/v1/namespaces/several-a/jobs/orders-migrate");
    let rollout = |name| image_of(&format!("{ARGO}/namespaces/several-a/rollouts/{name}"));
    assert_eq!(image_of("apis/apps/v1/namespaces/several-a/deployments/redis"), "redis:7.4.1-alpine");

    let before = KUBERNETES.objects("several-a");
    world.run_all(&["group set-tag g orders-migrate 1.10", "propagate g --wait"]);
    world.verified("several-a");
    assert_eq!((job(), KUBERNETES.objects("several-a")), (json!("saas/dev/orders-migrate:1.10"), before.clone()));
    world.run_all(&["rollback g --wait"]);
    world.verified("several-a");
    assert_eq!((job(), KUBERNETES.objects("several-a")), (json!("saas/dev/orders-migrate:2.0.0"), before));

    let mut group = world.get("app-groups/g");
    group["pin_digests"] = json!(true);
    world.put("app-groups/g", &group).ok();
    world.run_all(&["group set-tag g orders 1.0.0", "propagate g --wait"]);
    world.verified("several-a");
    for name in ["orders", "search", "orders-worker"] {
        assert_eq!(rollout(name), format!("saas/dev/{}:1.0.0@sha256:{:064}", &name[..6], 1));
    }
    run(&world, "group disable g redis").assert_failed(&["orders needs it"]);
}

#[test]
#[ignore = "needs a cluster"]
fn argo_cd_starts_in_the_subfolder_with_the_shared_base_and_reads_the_values_files() {
    let world = Attached::with("layout", &["auth", "reports"], &["layout-a"]);
    let neighbour = || KUBERNETES.application("layout-a--auth-back").unwrap()["spec"].take();
    let (before, spec) = (KUBERNETES.objects("layout-a"), neighbour());
    let shared = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: ${{ app.name }}-shared\n";
    world.template.write([("shared/kustomization.yaml", "resources: [config.yaml]\n"), ("shared/config.yaml", shared)]);
    let files = ["config", "hpa", "kustomization", "pdb", "rollout", "service"];
    let path = |folder, file| format!("tenants/default/apps/reports/{folder}{file}.yaml");
    world.template.rename(files.map(|file| (path("", file), path("base/", file))));
    world.write_apps(&[
        ("reports/tenantry.yaml", "path: overlays/prod\n"),
        ("reports/overlays/prod/kustomization.yaml", "resources:\n  - ../../base\n  - ../../../../../../shared\n"),
        ("search/tenantry.yaml", "value_files: [values-prod.yaml]\n"),
        ("search/values-prod.yaml", "maxReplicas: 9\n"),
    ]);
    world.run_all(&["group refresh g", "group enable g search", "upgrade g --wait"]);
    world.verified("layout-a");
    let after = KUBERNETES.objects("layout-a");
    assert!(after.contains_key("configmaps/reports-shared"), "{after:?}");
    assert!(before.iter().all(|(name, (uid, _))| &after[name].0 == uid) && neighbour() == spec);
    let scaler = KUBERNETES.find("apis/autoscaling/v2/namespaces/layout-a/horizontalpodautoscalers/search").unwrap();
    assert_eq!(scaler["spec"]["maxReplicas"], 9);

    world.run_all(&["rollback g --wait"]);
    world.verified("layout-a");
    assert!(KUBERNETES.objects("layout-a").keys().eq(before.keys()));
}
