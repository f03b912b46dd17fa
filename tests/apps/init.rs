use std::fs;
use std::path::Path;

use crate::harness::{Dev, Ran, Repository, assert_mentions, run, tenantry};
use crate::images::{CHART, CHART_IMAGE, built, workload};

const ECR: &str = "111122223333.dkr.ecr.eu-west-1.amazonaws.com/shop";

fn init(top: &Path, files: &[(&str, &str)], more: &[&str]) -> Ran {
    for (path, text) in files {
        let path = top.join("deploy").join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    Ran::of(tenantry().current_dir(top).args(["init", "deploy", "--out", "made"]).args(more))
}

/// Applies what `init` made, as it says to, and returns the tenants repository too.
fn start(top: &Path) -> (Dev, Repository) {
    let dev = Dev::start(&top.join("made"), |dev| _ = dev.arg("--empty"));
    run(&dev, "apply -f apply.yaml").ok();
    dev.expect("tenants/first", "SUCCESS");
    (dev, Repository { path: top.join("made/tenants.git") })
}

#[test]
fn a_folder_of_manifests_becomes_a_template_that_renders_them_again() {
    let top = tempfile::tempdir().unwrap();
    let api =
        workload("Deployment", "api\n  namespace: shop", &format!("{ECR}/api:1.10")) + "# ${{ kept }} db.shop.svc\n";
    let job = workload("Job", "migrate", &format!("\"{ECR}/api-migrate:7\""));
    let worker = workload("Deployment", "worker", &format!("{ECR}/api:1.10"));
    let redis = format!(
        "apiVersion: v1\nkind: Namespace\nmetadata:\n  name: shop\n---\n{}",
        workload("Deployment", "redis", "redis:7")
    );
    let files =
        [("api/app.yaml", &*api), ("api/job.yaml", &job), ("worker/app.yaml", &worker), ("redis/app.yaml", &redis)];
    let made = init(top.path(), &files, &[]);
    assert_mentions(&made.stderr, &["redis keeps envoy, redis", "Namespace"]);
    made.ok();

    let (dev, tenants) = start(top.path());
    let as_tenant =
        |text: &str| text.replace(ECR, "shop").replace(": shop\n", ": first\n").replace(".shop.", ".first.");
    for (path, text) in &files[..3] {
        assert_eq!(tenants.read(&format!("tenants/first/apps/{path}")), as_tenant(text));
    }
    assert!(!tenants.read("tenants/first/apps/redis/app.yaml").contains("kind: Namespace"));
    fs::write(dev.dir.join("registry.json"), r#"{"shop/api": ["1.10", "2"], "shop/api-migrate": ["7"]}"#).unwrap();
    run(&dev, "group set-tag main api 2").ok();
    run(&dev, "propagate main --wait").ok();
    assert_mentions(&tenants.read("tenants/first/apps/worker/app.yaml"), &["shop/api:2\n"]);
    init(top.path(), &[], &[]).assert_failed(&["made is not empty"]);
}

#[test]
fn what_cannot_become_a_template_is_named_and_nothing_is_written() {
    let [api, newer, untagged] = [":1", ":2", ""].map(|tag| workload("Deployment", "api", &format!("{ECR}/api{tag}")));
    let secret = "apiVersion: v1\nkind: Secret\nmetadata:\n  name: db\nstringData:\n  password: hunter2-hunter2\n";
    for (files, naming) in [
        (&[("notes.txt", "")][..], "no manifest"),
        (&[("a/app.yaml", &api), ("b/app.yaml", &newer)], "an image has one tag"),
        (&[("app.yaml", &untagged)], "with no tag"),
        (&[("app.yaml", &api), ("secret.yaml", secret)], "secret.yaml:5"),
        (&[("overlays/a/kustomization.yaml", ""), ("overlays/b/kustomization.yaml", "")], "choose one with --path"),
    ] {
        let top = tempfile::tempdir().unwrap();
        init(top.path(), files, &[]).assert_failed(&[naming]);
        assert!(!top.path().join("made").exists());
    }
}

#[test]
#[ignore = "needs helm and kustomize"]
fn a_chart_and_a_kustomization_become_templates_whose_tags_deploy() {
    let top = tempfile::tempdir().unwrap();
    let overlay = format!("namespace: shop\nresources: [../../base]\nimages:\n  - name: {ECR}/web\n    newTag: v3\n");
    let files = [
        ("auth/Chart.yaml", CHART),
        ("auth/values.yaml", &format!("image:\n  repository: {ECR}/auth\n  tag: ''\n")),
        ("auth/templates/app.yaml", &workload("Deployment", "auth", CHART_IMAGE)),
        ("web/base/kustomization.yaml", "resources: [app.yaml]\n"),
        ("web/base/app.yaml", &workload("Deployment", "web", &format!("{ECR}/web:v1"))),
        ("web/overlays/prod/kustomization.yaml", &overlay),
    ];
    init(top.path(), &files, &["--prefix", "shop"]).ok();
    let (dev, tenants) = start(top.path());
    fs::write(dev.dir.join("registry.json"), r#"{"shop/auth": ["1.0.0", "1.10"], "shop/web": ["v3", "1.10"]}"#)
        .unwrap();
    for line in ["group set-tag main auth 1.10", "group set-tag main web 1.10", "propagate main --wait"] {
        run(&dev, line).ok();
    }
    assert_eq!(built(&tenants, "tenants/first/apps/auth", "helm template ."), ["shop/auth:1.10"]);
    assert_eq!(
        built(&tenants, "tenants/first/apps/web/overlays/prod", "kustomize build ."),
        [format!("{ECR}/web:1.10")]
    );
}
