use super::{CHART, CHART_IMAGE, built, workload};
use crate::harness::{Dev, MANIFEST, Repository, World, assert_mentions, git, handmade, run};
use crate::upkeep::changed;

const OLD: &str = "saas/dev/auth:1.0.0";
const HELM: &str = "helm template .";
const KUSTOMIZE: &str = "kustomize build .";
const DIGEST: &str = "abababababababababababababababababababababababababababababababab";

/// A tenant whose only app is `auth-back`.
struct Layout {
    tenant: &'static str,
    /// One more line of its set's source.
    option: &'static str,
    files: Vec<(&'static str, String)>,
    /// What Argo CD would run in the app's folder.
    command: &'static str,
}

fn chart(tenant: &'static str, option: &'static str, command: &'static str, more: &[(&'static str, &str)]) -> Layout {
    let mut files = vec![
        ("Chart.yaml", CHART.to_owned()),
        ("values.yaml", "image:\n  repository: saas/dev/auth\n  tag: 1.0.0\n".to_owned()),
        ("templates/app.yaml", workload("Deployment", "auth", CHART_IMAGE)),
    ];
    files.extend(more.iter().map(|(path, text)| (*path, text.to_string())));
    Layout { tenant, option, files, command }
}

fn kustomization(tenant: &'static str, rest: &str, more: &[(&'static str, &str)]) -> Layout {
    let mut files = vec![
        ("kustomization.yaml", format!("resources:\n- app.yaml\n{rest}")),
        ("app.yaml", workload("Deployment", "auth", OLD)),
    ];
    files.extend(more.iter().map(|(path, text)| (*path, text.to_string())));
    Layout { tenant, option: "", files, command: KUSTOMIZE }
}

impl Layout {
    fn folder(&self) -> String {
        format!("tenants/{}/apps/auth-back", self.tenant)
    }

    fn as_tenant(&self, tenant: &str, url: &str) -> Vec<(String, String)> {
        let (path, set) = handmade(tenant, url, &[("auth-back", "1.0.0")]).pop().unwrap();
        let set = set.replace("      destination:", &format!("        {}\n      destination:", self.option));
        let file = |(name, text): &(&str, String)| (format!("tenants/{tenant}/apps/auth-back/{name}"), text.clone());
        self.files.iter().map(file).chain([(path, set)]).collect()
    }

    fn images(&self, world: &World) -> Vec<String> {
        built(&world.tenants, &self.folder(), self.command)
    }
}

/// The group has only `auth` on.
fn adopt<'a>(world: &World, layouts: impl IntoIterator<Item = &'a Layout>) -> String {
    world.save(&["auth"]);
    world.tenants.write(layouts.into_iter().flat_map(|it| it.as_tenant(it.tenant, &world.tenants_url())));
    run(world, "adopt").ok()
}

#[test]
#[ignore = "needs helm and kustomize"]
fn the_value_that_decides_the_image_moves_on_every_path() {
    let (with_prod, prod) = ("helm template . -f prod.yaml", "helm: {valueFiles: [prod.yaml]}");
    let helper =
        r#"{{- define "image" }}{{ printf "%s:%s" .Values.image.repository .Values.global.version }}{{ end }}"#;
    let patch = "patches:\n- target: {kind: Deployment}\n  patch: |\n    - op: replace\n      \
                 path: /spec/template/spec/containers/0/image\n      value: saas/dev/auth:1.0.0\n";
    let config = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: c}\ndata: {oldImage: 'saas/dev/auth:0.9'}\n";
    let layouts = [
        chart("values-file", prod, with_prod, &[("prod.yaml", "\u{feff}image:\r\n  tag: 1.0.0")]),
        chart("app-version", "", HELM, &[("values.yaml", "image: {repository: saas/dev/auth, tag: ''}\n")]),
        chart(
            "helper",
            "",
            HELM,
            &[
                ("values.yaml", "image: {repository: saas/dev/auth}\nglobal: {version: 1.0.0}\n"),
                ("templates/_helpers.tpl", helper),
                ("templates/app.yaml", &workload("Deployment", "auth", r#"{{ include "image" . }}"#)),
                ("templates/job.yaml", &workload("Job", "seed", OLD)),
            ],
        ),
        kustomization("new-tag", "images:\n- {name: saas/dev/auth, newTag: 1.0.0}\n", &[]),
        kustomization("patched", patch, &[("app.yaml", &workload("Deployment", "auth", "saas/dev/auth:base"))]),
        kustomization("config-map", "- config.yaml\n", &[("config.yaml", config)]),
    ];
    let world = World::with(&[]);
    assert!(!adopt(&world, &layouts).contains("will fail"));
    let before = world.tenants.blobs();

    world.roll_out(&["auth:1.10"], "SUCCESS");
    layouts.iter().for_each(|it| assert_eq!(it.images(&world), ["saas/dev/auth:1.10"], "{}", it.tenant));
    run(&world, "tenant except values-file auth --tag 2.0.0 --wait").ok();
    assert_eq!(layouts[0].images(&world), ["saas/dev/auth:2.0.0"]);
    world.delete("tenants/values-file/exceptions/auth").ok();
    world.expect("tenants/values-file", "SUCCESS");
    run(&world, "rollback g --wait").ok();
    layouts.iter().for_each(|it| assert_eq!(it.images(&world), [OLD], "{}", it.tenant));
    assert_eq!(changed(&before, &world.tenants.blobs()), [""; 0]);
}

#[test]
#[ignore = "needs helm and kustomize"]
fn an_override_that_cannot_move_fails_the_tenant_before_the_push() {
    let with_sha =
        workload("Deployment", "auth", "{{ .Values.repository }}:{{ .Values.tag }}@sha256:{{ .Values.sha }}");
    let values = format!("repository: saas/dev/auth\ntag: 1.0.0\nsha: {DIGEST}\n");
    let parameter = "helm: {parameters: [{name: image.tag, value: 1.0.0}]}";
    let shared = ("helm: {valueFiles: [../../values.yaml]}", "helm template . -f ../../values.yaml");
    let cases = [
        (
            kustomization("digest", &format!("images:\n- {{name: saas/dev/auth, digest: 'sha256:{DIGEST}'}}\n"), &[]),
            "auth-back/kustomization.yaml:4",
        ),
        (
            chart("sha", "", HELM, &[("templates/app.yaml", &with_sha), ("values.yaml", &values)]),
            "auth-back/values.yaml:3",
        ),
        (chart("parameter", parameter, "helm template . --set image.tag=1.0.0", &[]), "argo/set.yml:23"),
        (
            chart("shared", shared.0, shared.1, &[("../../values.yaml", "image: {tag: 1.0.0}\n")]),
            "tenants/shared/values.yaml:1",
        ),
    ];
    let world = World::with(&[]);
    let notes = adopt(&world, cases.iter().map(|(layout, _)| layout));
    assert_eq!(notes.matches("a new tag for auth-back will fail").count(), cases.len(), "{notes}");
    let head = world.tenants.head();

    world.roll_out(&["auth:2.0.0"], "FAILED");
    assert_eq!(world.tenants.head(), head);
    for (layout, place) in &cases {
        let tenant = world.expect(&format!("tenants/{}", layout.tenant), "FAILED");
        assert_mentions(&tenant["error"], &["cannot go from 1.0.0 to 2.0.0", place]);
    }

    // With the named place at the new tag, nothing else keeps the old one.
    world.tenants.replace("tenants/shared/values.yaml", "1.0.0", "2.0.0");
    run(&world, "tenant retry shared --wait").ok();
    assert_eq!(cases[3].0.images(&world), ["saas/dev/auth:2.0.0"]);
}

#[test]
fn an_image_that_the_template_ties_to_the_tag_moves_too() {
    let world = World::with(&[]);
    let job = workload("Job", "migrate", "${{ app.repository }}-migrate:${{ app.tag }}");
    world.template.write(
        [("app.yaml", MANIFEST), ("job.yaml", &job)]
            .map(|(name, text)| (format!("tenants/default/apps/auth-back/{name}"), text)),
    );
    let jobs =
        ["migrate", "report"].map(|name| workload("Job", name, &format!("saas/dev/auth-{name}:1.0.0"))).join("---\n");
    let files = vec![("app.yaml", workload("Deployment", "auth", OLD)), ("jobs.yaml", jobs.clone())];
    adopt(&world, [&Layout { tenant: "a", option: "", files, command: "" }]);

    world.roll_out(&["auth:2.0.0"], "SUCCESS");
    let path = "tenants/a/apps/auth-back/jobs.yaml";
    assert_eq!(world.tenants.read(path), jobs.replace("migrate:1.0.0", "migrate:2.0.0"));
    run(&world, "rollback g --wait").ok();
    assert_eq!(world.tenants.read(path), jobs);
}

#[test]
#[ignore = "needs helm and kustomize"]
fn a_checkout_takes_the_chart_s_own_image_and_not_its_database() {
    let root = tempfile::tempdir().unwrap();
    let values = "image: {repository: saas/auth, tag: ''}\ndb:\n  image: {repository: library/postgres, tag: '16.1'}\n";
    let database = workload("StatefulSet", "db", "{{ .Values.db.image.repository }}:{{ .Values.db.image.tag }}");
    let layout = chart("a", "", HELM, &[("values.yaml", values), ("templates/db.yaml", &database)]);
    let upstream = Repository::create(root.path().join("upstream.git"));
    upstream.write(["default", "a"].iter().flat_map(|it| layout.as_tenant(it, "git@git.example:acme/fleet.git")));
    git(root.path(), &["clone", "upstream.git", "checkout"]);

    let dev = Dev::start(&root.path().join("dev"), |dev| {
        let checkout = root.path().join("checkout");
        dev.arg("--from-checkout").arg(&checkout).arg("--template").arg(checkout.join("tenants/default"));
    });
    std::fs::write(dev.dir.join("registry.json"), r#"{"saas/auth": ["1.0.0", "2.0.0"]}"#).unwrap();
    for line in ["adopt", "group set-tag main auth 2.0.0", "propagate main --wait"] {
        run(&dev, line).ok();
    }
    let copy = Repository { path: dev.dir.join("tenants.git") };
    assert_eq!(built(&copy, &layout.folder(), HELM), ["library/postgres:16.1", "saas/auth:2.0.0"]);
}
