use serde_json::{Value, json};

use super::attached::Attached;
use super::kubernetes::{ARGO, KUBERNETES, kubectl};
use crate::harness::{assert_mentions, eventually, handmade, run};
use crate::images::{CHART, CHART_IMAGE};

fn cron_job() -> String {
    format!(
        "\
apiVersion: batch/v1
kind: CronJob
metadata:
  name: report
spec:
  schedule: '0 0 1 1 *'
  jobTemplate:
    spec:
      template:
        spec:
          restartPolicy: Never
          initContainers:
            - name: migrate
              image: {CHART_IMAGE}
          containers:
            - name: proxy
              image: envoy:1.0.0
"
    )
}

fn image() -> Option<Value> {
    let mut cron_job = KUBERNETES.find("apis/batch/v1/namespaces/ns-layered/cronjobs/report")?;
    Some(cron_job["spec"]["jobTemplate"]["spec"]["template"]["spec"]["initContainers"][0]["image"].take())
}

#[test]
#[ignore = "needs a cluster"]
fn a_set_with_sources_gets_the_tag_in_its_values_file_and_the_cluster_has_the_last_word() {
    let plane = Attached::before_bootstrap("images", &["auth"]);
    let (url, app) = (plane.tenants_url(), "tenants/layered/apps/auth-back");
    let (path, set) = handmade("layered", &url, &[("auth-back", "1.0.0")]).pop().unwrap();
    let sources =
        format!("      sources:\n      - {{repoURL: '{url}', targetRevision: main, ref: own}}\n      - repoURL:");
    let values = format!("        helm: {{valueFiles: ['$own/{app}/prod.yaml']}}\n      destination:");
    let set = set.replace("      source:\n        repoURL:", &sources).replace("      destination:", &values);
    // The test is to set a parameter on the Application, as `argocd app set` does.
    let set = set.replace(
        "spec:\n  generators:",
        "spec:\n  ignoreApplicationDifferences:\n  - jsonPointers: [/spec/sources]\n  generators:",
    );
    plane.tenants.write([
        (path, set.replace("project: default", "project: images")),
        (format!("{app}/Chart.yaml"), CHART.to_owned()),
        (format!("{app}/values.yaml"), "image: {repository: saas/dev/auth, tag: '0.9'}\n".to_owned()),
        (format!("{app}/prod.yaml"), "image: {tag: 1.0.0}\n".to_owned()),
        (format!("{app}/templates/report.yaml"), cron_job()),
    ]);
    let project = json!({ "apiVersion": "argoproj.io/v1alpha1", "kind": "AppProject", "metadata": { "name": "images", "namespace": "argocd" }, "spec": {
        "sourceRepos": ["*"], "destinations": [{ "server": "*", "namespace": "*" }], "clusterResourceWhitelist": [{ "group": "*", "kind": "*" }],
    } });
    kubectl("apply -f -", &project.to_string()).ok();
    let parent = json!({ "apiVersion": "argoproj.io/v1alpha1", "kind": "Application", "metadata": { "name": "layered" }, "spec": {
        "project": "images",
        "source": { "repoURL": url, "targetRevision": "main", "path": "tenants/layered/argo" },
        "destination": { "server": "https://kubernetes.default.svc", "namespace": "argocd" },
        "syncPolicy": { "automated": {} },
    } });
    KUBERNETES.create(&format!("{ARGO}/namespaces/argocd/applications"), &parent);
    assert_eq!(eventually("the app", image), "saas/dev/auth:1.0.0");
    plane.bootstrap();
    run(&plane, "adopt").ok();

    plane.roll_out(&["auth:1.10"], "SUCCESS");
    plane.verified("layered");
    assert_eq!(image().unwrap(), "saas/dev/auth:1.10");

    let set_parameters = |parameters: Value| {
        let mut sources = KUBERNETES.application("auth-back-layered").unwrap()["spec"]["sources"].take();
        sources[1]["helm"]["parameters"] = parameters;
        let path = format!("{ARGO}/namespaces/argocd/applications/auth-back-layered");
        KUBERNETES.patch(&path, &json!({ "spec": { "sources": sources } }));
    };
    set_parameters(json!([{ "name": "image.tag", "value": "hotfix" }]));
    plane.roll_out(&["auth:2.0.0"], "FAILED");
    plane.failed("layered", &["container migrate of CronJob report runs saas/dev/auth:hotfix, not the tag 2.0.0"]);
    assert_mentions(&plane.tenants.read(&format!("{app}/prod.yaml")), &["2.0.0"]);

    set_parameters(json!([]));
    eventually("the sync", || image().filter(|image| image == "saas/dev/auth:2.0.0"));
    plane.retry("layered");
    plane.verified("layered");
}
