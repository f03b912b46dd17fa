//! The example's apps, from onboarding to offboarding.

use std::fs;
use std::process::Command;

use serde_json::json;

use super::attached::Attached;
use super::kubernetes::{ARGO, KUBERNETES, kubectl};
use crate::harness::{Ran, run};

/// `auth` is plain YAML, `reports` is Kustomize and `search` is Helm.
#[test]
#[ignore = "needs a cluster"]
fn apps_of_each_kind_come_and_go_and_their_neighbours_are_not_touched() {
    let all = ["auth", "billing", "reports", "search"];
    let world = Attached::with("cycle", &all, &["cycle-a"]);
    let first = KUBERNETES.objects("cycle-a");
    for app in ["auth-back", "billing-back", "reports", "search"] {
        for kind in ["rollouts", "services", "horizontalpodautoscalers", "poddisruptionbudgets"] {
            assert!(first.contains_key(&format!("{kind}/{app}")), "no {kind}/{app} in {first:?}");
        }
    }

    for app in ["auth", "reports", "search"] {
        let before = KUBERNETES.objects("cycle-a");
        let mut neighbours = before.clone();
        neighbours.retain(|name, _| !name.contains(app));
        world.roll_out(&Vec::from_iter(all.into_iter().filter(|it| *it != app)), "SUCCESS");
        assert_eq!(KUBERNETES.objects("cycle-a"), neighbours);

        world.roll_out(&all, "SUCCESS");
        let mut after = KUBERNETES.objects("cycle-a");
        assert!(after.keys().eq(before.keys()));
        after.retain(|name, _| !name.contains(app));
        assert_eq!(after, neighbours);
    }

    world.roll_out(&["auth:2.0.0", "billing", "reports:2.0.0", "search:2.0.0"], "SUCCESS");
    for rollout in KUBERNETES.list(&format!("{ARGO}/namespaces/cycle-a/rollouts")) {
        let image = rollout["spec"]["template"]["spec"]["containers"][0]["image"].as_str().unwrap();
        assert_eq!(image.ends_with(":2.0.0"), !image.contains("billing"), "{image}");
    }
    assert_eq!(KUBERNETES.objects("cycle-a")["rollouts/billing-back"], first["rollouts/billing-back"]);
    assert_eq!(world.verified("cycle-a")["warnings"], json!([]));

    run(&world, "tenant delete cycle-a --yes --wait").ok();
    assert_eq!(world.expect("tenants/cycle-a", "DELETED")["verified"], true);
    assert_eq!(KUBERNETES.find("api/v1/namespaces/cycle-a"), None);
    for kind in ["applications", "applicationsets"] {
        let names = KUBERNETES.names(&format!("{ARGO}/namespaces/argocd/{kind}"));
        assert!(!names.iter().any(|name| name.starts_with("cycle-a")), "{names:?}");
    }
    assert!(world.tenants.folders("tenants").is_empty());

    world.onboard(&["cycle-a"]);
}

#[test]
#[ignore = "needs a cluster with the upstream CRDs"]
fn the_example_passes_strict_validation() {
    assert!(std::env::var("CLUSTER_HAS_SCHEMAS").is_ok(), "set TENANTRY_CRDS to a folder of the upstream CRDs");
    let apps = ["auth", "billing", "c2c-park", "gateway", "notifier", "portal", "reports", "search"];
    let world = Attached::before_bootstrap("strict", &apps);
    world.save_plane(json!({ "cluster": null }));
    world.create("strict-a");
    world.expect("tenants/strict-a", "SUCCESS");
    let checkout = world.root.path().join("checkout");
    world.tenants.git(&["clone", "--quiet", ".", checkout.to_str().unwrap()]);
    let folder = checkout.join("tenants/strict-a");

    let read_all = |folder: &std::path::Path| {
        let files = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).filter(|path| path.is_file());
        files.map(|path| fs::read_to_string(path).unwrap()).collect::<Vec<_>>().join("---\n")
    };
    let render = |program: &str, verb: &str, app| Ran::of(Command::new(program).arg(verb).arg(app)).ok();
    let mut manifests = vec![read_all(&folder), read_all(&folder.join("base"))];
    for app in fs::read_dir(folder.join("apps")).unwrap().map(|entry| entry.unwrap().path()) {
        manifests.push(match ["Chart.yaml", "kustomization.yaml"].map(|name| app.join(name).exists()) {
            [true, _] => render("helm", "template", app),
            [_, true] => render("kustomize", "build", app),
            _ => read_all(&app),
        });
    }
    manifests.push(run(&world, "plane bootstrap strict").ok());

    kubectl("create namespace strict-a", "").ok();
    let validate =
        |text: &str| kubectl("apply --server-side --force-conflicts --dry-run=server --validate=strict -f -", text);
    let all = manifests.join("\n---\n");
    assert_eq!(validate(&all).ok().lines().filter(|line| line.starts_with("rollout.")).count(), apps.len());
    validate(&all.replace("maxSurge", "maxSurges")).assert_failed(&["maxSurges"]);
}
