//! One Argo CD, on the first API server, for planes on the second.

use serde_json::{Value, json};

use super::attached::Attached;
use super::kubernetes::{ARGO, KUBERNETES, kubectl};
use crate::harness::{Ran, assert_mentions, column, run};

pub const SPOKE: &str = "https://127.0.0.1:6444";

/// With no replica, it is healthy without a node.
const APP: &str = "\
apiVersion: apps/v1
kind: Deployment
metadata:
  name: ${{ app.name }}
spec:
  replicas: 0
  selector: {matchLabels: {app: it}}
  template:
    metadata: {labels: {app: it}}
    spec:
      containers:
        - name: app
          image: ${{ app.image }}
";

fn at_spoke(args: &str, input: &str) -> Ran {
    kubectl(&format!("--kubeconfig {} {args}", std::env::var("SPOKE_KUBECONFIG").unwrap()), input)
}

fn register_spoke() {
    let authority = &KUBERNETES.kubeconfig["clusters"][0]["cluster"]["certificate-authority-data"];
    let config = json!({ "bearerToken": KUBERNETES.token("admin"), "tlsClientConfig": { "caData": authority } });
    let secret = json!({
        "metadata": { "name": "spoke", "labels": { "argocd.argoproj.io/secret-type": "cluster" } },
        "stringData": { "name": "spoke", "server": SPOKE, "config": config.to_string() },
    });
    KUBERNETES.create("api/v1/namespaces/argocd/secrets", &secret);
}

fn images(tenant: &str) -> String {
    at_spoke(&format!("get deployments -n {tenant} -o jsonpath={{..image}}"), "").ok()
}

#[test]
#[ignore = "needs a cluster"]
fn two_planes_share_a_hub_and_their_tenants_live_only_on_the_spoke() {
    register_spoke();
    let it = Attached::before_bootstrap("hub-one", &["auth"]);
    it.template.change(|checkout| std::fs::remove_dir_all(checkout.join("tenants/default")).unwrap());
    it.template.write([
        ("tenants/default/apps/auth/app.yaml", APP),
        ("tenants/default/apps/billing/app.yaml", APP),
        ("tenants/default/base/settings.yaml", "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: settings\n"),
    ]);
    it.save(&["auth", "billing"]);
    let on_hub = |path: &str, destination: Value| {
        let mut plane = it.world.plane(path);
        plane["cluster"] = json!({ "context": "spoke", "destination": destination, "argocd": { "context": "test" } });
        plane
    };
    it.put("app-planes/hub-one", &on_hub("tenants", Value::Null)).assert_refused(422, &["cluster.destination"]);
    for (plane, path, destination) in [("hub-one", "tenants", "spoke"), ("hub-two", "others", SPOKE)] {
        it.put(&format!("app-planes/{plane}"), &on_hub(path, json!(destination))).ok();
        it.expect(&format!("app-planes/{plane}"), "SUCCESS");
        run(&it, &format!("plane bootstrap {plane}")).assert_failed(&["--side"]);
        at_spoke("apply -f -", &run(&it, &format!("plane bootstrap {plane} --side spoke")).ok()).ok();
        kubectl("apply -f -", &run(&it, &format!("plane bootstrap {plane} --side hub")).ok()).ok();
    }
    it.set_secrets(&json!({ "tenantry/tenant-secrets/spoke-a/auth": { "KEY": "value" } }));
    it.create("spoke-a");
    it.put("tenants/spoke-b", &json!({ "app_plane": "hub-two" })).ok();
    for tenant in ["spoke-a", "spoke-b"] {
        it.verified(tenant);
        assert_eq!(images(tenant), "saas/dev/auth:1.0.0 saas/dev/billing:1.0.0");
        at_spoke(&format!("get configmap settings -n {tenant}"), "").ok();
        assert_eq!(KUBERNETES.find(&format!("api/v1/namespaces/{tenant}")), None);
    }
    at_spoke("get secret auth -n spoke-a", "").ok();
    assert!(!KUBERNETES.names("api/v1/namespaces/argocd/configmaps").contains("settings"));
    assert_mentions(&run(&it, "plane check hub-one").ok(), &["it and the hub", "argocd lists"]);
    it.put("app-planes/hub-one", &on_hub("tenants", json!("elsewhere"))).assert_refused(409, &["cannot change"]);

    it.roll_out(&["auth:2.0.0"], "SUCCESS");
    assert_eq!([images("spoke-a"), images("spoke-b")], ["saas/dev/auth:2.0.0"; 2]);
    assert_eq!(column(&it.get("app-planes/hub-one/drift")["items"], "subject"), [""; 0]);

    it.delete("tenants/spoke-a").ok();
    it.expect("tenants/spoke-a", "DELETED");
    at_spoke("get namespace spoke-a", "").assert_failed(&["NotFound"]);
    for kind in ["applications", "applicationsets"] {
        let names = KUBERNETES.names(&format!("{ARGO}/namespaces/argocd/{kind}"));
        assert!(!names.iter().any(|name| name.starts_with("spoke-a")), "{names:?}");
    }
    assert_eq!(images("spoke-b"), "saas/dev/auth:2.0.0");
}
