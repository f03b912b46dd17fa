use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::attached::Attached;
use super::kubernetes::{ARGO, KUBERNETES, kubectl};
use crate::harness::{assert_mentions, eventually, handmade, run};

/// Of the Applications, the sets and all that the apps of `tenants` are made of.
fn uids(tenants: &[&str]) -> BTreeMap<String, Value> {
    let mut uids = BTreeMap::new();
    for kind in ["applications", "applicationsets"] {
        let named = KUBERNETES.list(&format!("{ARGO}/namespaces/argocd/{kind}")).into_iter();
        let named =
            named.map(|it| (it["metadata"]["name"].as_str().unwrap().to_owned(), it["metadata"]["uid"].clone()));
        uids.extend(named.filter(|(name, _)| name.contains("old-")));
    }
    for tenant in tenants {
        uids.extend(
            KUBERNETES
                .objects(&format!("ns-{tenant}"))
                .into_iter()
                .map(|(name, (uid, _))| (format!("{tenant}/{name}"), uid)),
        );
    }
    uids
}

#[test]
#[ignore = "needs a cluster"]
fn adopted_tenants_keep_their_parents_and_only_the_app_that_is_turned_off_goes() {
    let (plane, tenants) = (Attached::before_bootstrap("adopting", &["auth", "billing"]), ["old-a", "old-b", "old-c"]);
    let url = format!("{}/tenants.git", plane.host.url);
    plane
        .tenants
        .write(tenants.iter().flat_map(|it| handmade(it, &url, &[("auth-back", "1.0.0"), ("billing-back", "1.10")])));
    let project = json!({ "apiVersion": "argoproj.io/v1alpha1", "kind": "AppProject", "metadata": { "name": "default", "namespace": "argocd" }, "spec": {
        "sourceRepos": ["*"], "destinations": [{ "server": "*", "namespace": "*" }], "clusterResourceWhitelist": [{ "group": "*", "kind": "*" }],
    } });
    kubectl("apply -f -", &project.to_string()).ok();
    // One has a parent of its own, named as Tenantry's root would name it. Two share one.
    for (name, path, include) in [("old-a", "tenants/old-a", "argo/*"), ("old-shared", "tenants", "old-[bc]/argo/*")] {
        let parent = json!({ "apiVersion": "argoproj.io/v1alpha1", "kind": "Application", "metadata": { "name": name }, "spec": {
            "project": "default",
            "source": { "repoURL": url, "targetRevision": "main", "path": path, "directory": { "recurse": true, "include": include } },
            "destination": { "server": "https://kubernetes.default.svc", "namespace": "argocd" },
            "syncPolicy": { "automated": { "prune": true } },
        } });
        KUBERNETES.create(&format!("{ARGO}/namespaces/argocd/applications"), &parent);
    }
    let before = eventually("the apps", || {
        Some(uids(&tenants)).filter(|uids| uids.keys().filter(|it| it.contains("rollouts/")).count() == 6)
    });
    let parent = KUBERNETES.application("old-a").unwrap()["spec"].take();

    // The first may give only the rights that the second needs to see the cluster.
    plane.bootstrap();
    plane.bootstrap();
    run(&plane, "adopt").ok();
    assert_mentions(&run(&plane, "plan g").ok(), &["0 of 3 tenants would change"]);
    plane.onboard(&["newcomer"]);
    plane.roll_out(&["billing"], "SUCCESS");
    tenants.iter().for_each(|tenant| drop(plane.verified(tenant)));
    let mut expected = before.clone();
    expected.retain(|name, _| !name.contains("auth-back"));
    assert_eq!((uids(&tenants), before.len() - expected.len()), (expected, 6));
    assert_eq!(KUBERNETES.application("old-a").unwrap()["spec"], parent);
    assert!(KUBERNETES.application("old-b").is_none(), "the root keeps off adopted folders");

    run(&plane, "tenant except old-b billing --tag 2.0.0 --wait").ok();
    let rollout = KUBERNETES.find(&format!("{ARGO}/namespaces/ns-old-b/rollouts/billing-back")).unwrap();
    assert_eq!(
        rollout["spec"]["template"]["spec"]["containers"][1]["image"],
        "registry.example/saas/dev/billing:2.0.0"
    );

    let out_of_sync = || {
        plane.get("app-planes/adopting/drift")["items"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|it| it["kind"] == "out_of_sync")
            .map(|it| it["subject"].clone())
            .collect::<Vec<_>>()
    };
    KUBERNETES.patch(
        &format!("{ARGO}/namespaces/ns-old-b/rollouts/billing-back"),
        &json!({ "spec": { "template": { "metadata": { "labels": { "app": "other" } } } } }),
    );
    eventually("the drift", || (out_of_sync() == ["billing-back-old-b"]).then_some(()));

    plane.put("tenants/old-c", &json!({ "app_plane": "adopting", "protected": false })).ok();
    run(&plane, "tenant delete old-c --yes --wait").ok();
    assert!(KUBERNETES.find("api/v1/namespaces/ns-old-c").is_some() && KUBERNETES.application("old-shared").is_some());
    assert!(!uids(&tenants).keys().any(|name| name.contains("old-c") && !name.contains("kube-root-ca")));
}
