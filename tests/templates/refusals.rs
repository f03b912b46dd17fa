use std::fs;
use std::process::Command;

use serde_json::json;

use super::{APPS, CHART, pod};
use crate::harness::{Ran, World, assert_mentions, tenantry};

const RETAG: &str = "images:\n  - name: web\n    newName: ${{ app.repository }}\n    newTag: ${{ app.tag }}\n";

fn write(world: &World, app: &str, files: &[(&str, &str)]) {
    world.template.write(files.iter().map(|(name, text)| (format!("{APPS}/{app}/{name}"), text)));
}

/// What `program` makes of an app of the tenant `a`, in a clone of the tenants repository.
fn rendered(world: &World, app: &str, program: &[&str]) -> String {
    let clone = tempfile::tempdir().unwrap();
    world.tenants.git(&["clone", "--quiet", "--branch", "main", ".", clone.path().to_str().unwrap()]);
    Ran::of(Command::new(program[0]).args(&program[1..]).current_dir(clone.path().join("tenants/a/apps").join(app)))
        .ok()
}

#[test]
fn a_template_that_cannot_work_is_refused_by_a_save_an_exception_and_check() {
    let world = World::with(&[]);
    let sound = pod("${{ app.image }}");
    write(&world, "nested", &[("prod/kustomization.yaml", "resources: [a.yaml]"), ("prod/a.yaml", &sound)]);
    write(&world, "based", &[("kustomization.yaml", &format!("resources: [../../../../bases/web]\n{RETAG}"))]);
    write(&world, "pinned", &[("a.yaml", &pod(&format!("${{{{ app.image }}}}@sha256:{}", "0".repeat(64))))]);
    write(
        &world,
        "labelled",
        &[("a.yaml", &pod("web:1").replace("  name:", "  labels: {v: '${{ app.tag }}'}\n  name:"))],
    );
    let chart = [("Chart.yaml", CHART), ("values.yaml", "tag: old"), ("values-prod.yaml", "tag: ${{ app.tag }}")];
    write(&world, "unread", &chart);
    write(&world, "unread", &[("templates/a.yaml", &pod("web:{{ .Values.tag }}"))]);
    write(&world, "wide", &[("a.yaml", &sound)]);
    world.template.change(|checkout| {
        let wide: Vec<u8> = format!("\u{FEFF}{sound}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        fs::write(checkout.join(APPS).join("wide/b.yaml"), wide).unwrap();
    });
    let cases = [
        ("nested", "apps/nested/prod/kustomization.yaml:1", "[nothing-to-deploy]"),
        ("based", "apps/based/kustomization.yaml:1", "[missing-base]"),
        ("pinned", "apps/pinned/a.yaml:8: apps/pinned ignores its tag", "[tag-ignored]"),
        ("labelled", "apps/labelled/a.yaml:4: apps/labelled ignores its tag", "[tag-ignored]"),
        ("unread", "apps/unread/values-prod.yaml:1: apps/unread ignores its tag", "[tag-ignored]"),
        ("wide", "apps/wide/b.yaml:1", "[not-utf8]"),
    ];
    let names = cases.map(|(app, ..)| app);
    world.set_registry(&[&names[..], &["auth"]].concat());

    let clone = world.root.path().join("clone");
    world.template.git(&["clone", "--quiet", "--branch", "main", ".", clone.to_str().unwrap()]);
    let (checked, table) = (Ran::of(tenantry().arg("check").arg(clone)).stdout, world.table());
    for (app, place, rule) in cases {
        world.put("app-groups/g", &world.group(&[app])).assert_refused(422, &["docker_infos[0]", place, rule]);
        assert!(checked.lines().any(|line| line.contains(place) && line.ends_with(rule)), "{app}: {checked}");
    }
    assert_eq!(world.table(), table);

    let mut group = world.group(&["pinned", "auth"]);
    group["docker_infos"][0]["is_use"] = json!(false);
    world.put("app-groups/g", &group).ok();
    world.onboard(&["a"]);
    world.put("tenants/a/exceptions/pinned", &json!({ "is_use": true })).assert_refused(422, &["ignores its tag"]);
}

#[test]
fn only_a_sound_waiver_lifts_a_refusal() {
    let world = World::with(&[]);
    let annotated = pod("web:1").replace("  name:", "  annotations: {inject: '${{ app.image }}'}\n  name:");
    write(&world, "billing", &[("app.yaml", &format!("# tenantry: waive tag-ignored\n{annotated}"))]);
    world.put("app-groups/g", &world.group(&["billing"])).assert_refused(422, &["ignores its tag"]);
    write(
        &world,
        "billing",
        &[("app.yaml", &format!("# tenantry: waive tag-ignored: a webhook runs it\n{annotated}"))],
    );
    world.save(&["billing"]);
}

#[test]
fn an_image_that_only_a_custom_resource_or_a_config_map_names_is_deployed() {
    let world = World::with(&[]);
    let custom =
        "apiVersion: example.com/v1\nkind: Shop\nmetadata: {name: a}\nspec: {image: '${{ app.image }}'}# why\n";
    write(&world, "billing", &[("app.yaml", custom)]);
    let config = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata:\n  worker: ${{ app.image }}\n";
    write(&world, "search", &[("app.yaml", config), ("launcher.yaml", &pod("launcher:1"))]);
    world.save(&["billing", "search"]);
    world.onboard(&["a"]);
    world.roll_out(&["billing:2.0.0", "search:2.0.0"], "SUCCESS");
    assert_mentions(&world.tenants.read("tenants/a/apps/billing/app.yaml"), &["billing:2.0.0'}# why"]);
    assert_mentions(&world.tenants.read("tenants/a/apps/search/app.yaml"), &["search:2.0.0"]);
}

#[test]
#[ignore = "needs kustomize"]
fn a_base_that_the_tenants_repository_has_is_built_on() {
    let world = World::with(&[]);
    write(&world, "billing", &[("kustomization.yaml", &format!("resources: [../../../../bases/web]\n{RETAG}"))]);
    world.put("app-groups/g", &world.group(&["billing"])).assert_refused(422, &["bases/web", "[missing-base]"]);

    world.tenants.write([("bases/web/kustomization.yaml", "resources: [a.yaml]"), ("bases/web/a.yaml", &pod("web"))]);
    world.save(&["billing"]);
    world.onboard(&["a"]);
    world.roll_out(&["billing:2.0.0"], "SUCCESS");
    assert_mentions(&rendered(&world, "billing", &["kustomize", "build"]), &["saas/dev/billing:2.0.0"]);

    // From one level deeper, the same path leads elsewhere.
    world.put("app-planes/q", &world.plane("eu/tenants")).assert_refused(422, &["git", "bases/web"]);
    world.put("app-planes/q", &world.plane("others")).ok();
}

#[test]
#[ignore = "needs helm"]
fn a_chart_is_judged_as_rendered_and_its_files_for_tpl_are_filled() {
    let world = World::with(&[]);
    world.template.change(|checkout| fs::remove_dir_all(checkout.join(APPS).join("billing")).unwrap());
    let config = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata:\n\
                  {{ tpl (.Files.Get \"files/a.yaml\") . | indent 2 }}\n";
    write(
        &world,
        "billing",
        &[
            ("Chart.yaml", CHART),
            ("values.yaml", "image: web:1\nunused: ${{ app.image }}"),
            ("files/a.yaml", "tenant: ${{ tenant.id }}\n{{- if .Values.image }}\nmode: full\n{{- end }}\n"),
            ("templates/config.yaml", config),
            ("templates/pod.yaml", &pod("{{ .Values.image }}")),
        ],
    );
    world.put("app-groups/g", &world.group(&["billing"])).assert_refused(422, &["values.yaml:2", "ignores its tag"]);

    write(&world, "billing", &[("values.yaml", "image: ${{ app.image }}")]);
    world.save(&["billing"]);
    world.onboard(&["a"]);
    world.roll_out(&["billing:2.0.0"], "SUCCESS");
    let manifests = rendered(&world, "billing", &["helm", "template", "."]);
    assert_mentions(&manifests, &["tenant: a\n", "mode: full", "saas/dev/billing:2.0.0"]);
}
