use crate::harness::{MANIFEST, World, assert_mentions, run};
use crate::images::{CHART, CHART_IMAGE, built, workload};

const SET: &str = "tenants/a/applicationset.yaml";

fn overlay(base: &str) -> String {
    let images = "images:\n  - {name: it, newName: '${{ app.repository }}', newTag: ${{ app.tag }}}\n";
    format!("resources:\n  - {base}\n{images}")
}

fn start_of(world: &World, app: &str) -> Option<String> {
    let set = world.yaml(SET);
    let mut elements = set["spec"]["generators"][0]["list"]["elements"].as_array().unwrap().iter();
    elements.find(|element| element["app"] == app).unwrap()["path"].as_str().map(str::to_owned)
}

#[test]
fn where_argo_cd_starts_follows_upgrades_and_rollbacks() {
    let world = World::product(&["a"]);
    let (first, declaration) = (world.tenants.blobs(), "billing/tenantry.yaml");
    world.write_apps(&[
        (declaration, "path: blue\n"),
        ("billing/blue/app.yaml", MANIFEST),
        ("billing/green/app.yaml", MANIFEST),
    ]);
    world.run_all(&["group refresh g", "group enable g billing", "propagate g --wait", "drift"]);
    assert_eq!((start_of(&world, "billing").as_deref(), start_of(&world, "api")), (Some("blue"), None));
    let blue = world.tenants.blobs();

    world.write_apps(&[(declaration, "path: green\n")]);
    world.run_all(&["group refresh g", "propagate g --wait"]);
    assert_eq!(world.tenants.blobs(), blue);
    world.run_all(&["upgrade g --wait"]);
    assert_eq!((start_of(&world, "billing").as_deref(), world.changed()), (Some("green"), vec![SET.to_owned()]));
    world.run_all(&["rollback g --wait"]);
    assert_eq!(world.tenants.blobs(), blue);

    world.tenants.replace(SET, "path: blue", "path: elsewhere");
    assert_mentions(&run(&world, "drift").stdout, &["billing does not start at blue"]);
    world.expect(&world.post("app-groups/g/upgrade").rollout(), "FAILED");
    assert_mentions(&world.get("tenants/a")["error"], &["the path of billing was set by hand"]);
    world.run_all(&["tenant retry a --take template --wait", "group disable g billing", "propagate g --wait"]);
    assert_eq!(world.tenants.blobs(), first);
}

#[test]
fn another_path_does_not_drop_a_volume_claim_unasked() {
    let world = World::product(&["a"]);
    let claim = "kind: PersistentVolumeClaim\nmetadata:\n  name: data\n";
    world.write_apps(&[("billing/claim.yaml", claim), ("billing/prod/app.yaml", MANIFEST)]);
    world.run_all(&["group refresh g", "group enable g billing", "propagate g --wait"]);
    world.write_apps(&[("billing/tenantry.yaml", "path: prod\n")]);
    world.run_all(&["group refresh g"]);
    world.post("app-groups/g/upgrade").assert_refused(409, &["PersistentVolumeClaim data"]);
}

#[test]
fn another_path_names_the_hand_edit_that_it_leaves_behind() {
    let world = World::product(&["a"]);
    let (base, overlay) = ("resources: [app.yaml]\n", "resources: [../base]\n");
    world.write_apps(&[
        ("billing/tenantry.yaml", "path: blue\n"),
        ("billing/base/app.yaml", MANIFEST),
        ("billing/base/kustomization.yaml", base),
        ("billing/blue/kustomization.yaml", overlay),
        ("billing/green/kustomization.yaml", overlay),
    ]);
    world.run_all(&["group refresh g", "group enable g billing", "propagate g --wait"]);
    world.write_apps(&[("billing/tenantry.yaml", "path: green\n")]);
    world.run_all(&["group refresh g"]);
    let lost = || world.get("app-groups/g/plan/losses?upgrade=true")["lost_edits"].to_string();
    assert_eq!(lost(), "[]");
    world.tenants.replace("tenants/a/apps/billing/blue/kustomization.yaml", "]\n", "]\nnameSuffix: -x\n");
    assert_mentions(&lost(), &["blue/kustomization.yaml"]);
}

#[test]
#[ignore = "needs helm and kustomize"]
fn a_shared_base_and_a_library_chart_reach_the_tenant_and_are_upgraded_with_it() {
    let world = World::product(&[]);
    let library = |name: &str| {
        format!("{{{{- define \"lib.app\" -}}}}\n{}{{{{- end }}}}\n", workload("Deployment", name, CHART_IMAGE))
    };
    world.template.write([
        ("bases/web/kustomization.yaml", "resources: [../workload]\n".to_owned()),
        ("bases/workload/kustomization.yaml", "resources: [app.yaml]\n".to_owned()),
        ("bases/workload/app.yaml", workload("Deployment", "first", "it")),
        ("tenants/default/lib/Chart.yaml", "apiVersion: v2\nname: lib\nversion: 1.0.0\ntype: library\n".to_owned()),
        ("tenants/default/lib/templates/_app.tpl", library("first")),
    ]);
    world.write_apps(&[
        ("billing/tenantry.yaml", "path: overlays/prod\n"),
        ("billing/overlays/prod/kustomization.yaml", &overlay("../../../../../../bases/web")),
        ("search/tenantry.yaml", "value_files: [values-prod.yaml]\n"),
        (
            "search/Chart.yaml",
            &format!("{CHART}dependencies:\n  - {{name: lib, version: 1.0.0, repository: 'file://../../lib'}}\n"),
        ),
        ("search/values.yaml", "image: {repository: none, tag: none}\n"),
        ("search/values-prod.yaml", "image:\n  repository: ${{ app.repository }}\n  tag: ${{ app.tag }}\n"),
        ("search/templates/app.yaml", "{{ include \"lib.app\" . }}\n"),
    ]);
    world.run_all(&["group refresh g", "group enable g billing search"]);
    world.onboard(&["a"]);
    world.run_all(&["group set-tag g billing 1.10", "group set-tag g search 1.10", "propagate g --wait", "drift"]);
    let assert_builds = || {
        assert_eq!(
            built(&world.tenants, "tenants/a/apps/billing/overlays/prod", "kustomize build ."),
            ["saas/dev/billing:1.10"]
        );
        assert_eq!(
            built(&world.tenants, "tenants/a/apps/search", "helm template . -f values-prod.yaml"),
            ["saas/dev/search:1.10"]
        );
    };
    assert_builds();
    assert_eq!(world.yaml("tenants/a/apps/search/.argocd-source.yaml")["helm"]["valueFiles"][0], "values-prod.yaml");

    let first = world.tenants.blobs();
    world.template.write([
        ("bases/workload/app.yaml", workload("Deployment", "second", "it")),
        ("tenants/default/lib/templates/_app.tpl", library("second")),
    ]);
    world.run_all(&["group refresh g", "upgrade g --wait"]);
    let copies = ["billing/_shared/bases/workload/app.yaml", "search/charts/lib/templates/_app.tpl"];
    assert_eq!(world.changed(), copies.map(|path| format!("tenants/a/apps/{path}")));
    assert_builds();
    world.run_all(&["rollback g --wait"]);
    assert_eq!(world.tenants.blobs(), first);
}
