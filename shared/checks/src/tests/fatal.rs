//! What a save refuses, and the working templates that look like it.

use super::*;

const TOP: &str = "kustomization.yaml";
const IMAGE: &str = "${{ app.image }}";
const RETAG: &str = "images: [{name: web, newName: '${{ app.repository }}', newTag: '${{ app.tag }}'}]";

/// The rule of each fatal finding.
fn fatal(report: &Report) -> String {
    tenantry_domain::join(report.findings.iter().filter(|it| it.is_fatal).map(|it| it.rule))
}

fn pod(image: &str) -> String {
    format!(
        "apiVersion: v1\nkind: Pod\nmetadata: {{name: web}}\nspec:\n  containers:\n  - name: web\n    image: {image}\n"
    )
}

fn assert_cases(path: &[PathBuf], cases: &[(Files<'_>, &str)]) {
    for (files, expected) in cases {
        let report = Setup { path: path.to_vec(), ..Setup::default() }.check(&parts(files)).unwrap();
        assert_eq!(fatal(&report), *expected, "{files:?}\n{}", report.to_text());
    }
}

#[test]
fn an_app_needs_something_at_its_top_level() {
    assert_cases(
        &[],
        &[
            (&[("k8s/a.yaml", SOUND), ("README.md", "a")], "nothing-to-deploy"),
            (&[("helm/Chart.yaml", CHART.1), ("values.yaml", "tag: ${{ app.tag }}")], "nothing-to-deploy"),
            (&[("prod/kustomization.yaml", RETAG)], "nothing-to-deploy"),
            (&[("a.YAML", SOUND)], "nothing-to-deploy"),
            (&[("a.jsonnet", "{image: '${{ app.image }}'}")], ""),
            (&[("k8s/a.yaml", SOUND), (".argocd-source.yaml", "directory: {recurse: true}")], ""),
            (&[("a.yaml", SOUND), ("base/deep/a.yaml", "kind: LimitRange")], ""),
        ],
    );
}

#[test]
fn the_tag_must_reach_something_that_runs_it() {
    let (other, own) = (pod("proxy:1"), pod("${{ app.repository }}:1"));
    let (other, own) = (("pod.yaml", other.as_str()), ("pod.yaml", own.as_str()));
    let digest = pod("${{ app.image }}@sha256:ab");
    let labelled = other.1.replace("{name: web}", "{name: web, labels: {version: '${{ app.tag }}'}}");
    let with_env = |value| format!("{}    env: [{{name: A, value: '{value}'}}]", other.1);
    let custom = ("a.yaml", "apiVersion: db.example.com/v1\nkind: Db\nspec: {version: '${{ app.tag }}'}");
    let config = |data| format!("apiVersion: v1\nkind: ConfigMap\ndata: {{{data}}}");
    assert_cases(
        &[],
        &[
            (&[("a.yaml", &digest)], "tag-ignored"),
            (&[("a.yaml", &digest), ("b.yaml", SOUND)], "tag-ignored"),
            (&[("a.yaml", &labelled)], "tag-ignored"),
            (&[("a.yaml", &with_env("${{ app.tag }}"))], "tag-ignored"),
            (&[other, ("deep/a.yaml", SOUND)], "tag-ignored"),
            (&[other, ("a.yaml", &config("VERSION: '${{ app.tag }}'"))], "tag-ignored"),
            (&[own, ("a.yaml", &config("worker: '${{ app.image }}'"))], "tag-ignored"),
            (&[CHART, ("values-prod.yaml", "tag: ${{ app.tag }}")], "tag-ignored"),
            (&[(TOP, &RETAG.replace("web,", "web, digest: 'sha256:ab',"))], "tag-ignored"),
            (&[("a.yaml", &pod("proxy@sha256:ab")), ("b.yaml", SOUND)], ""),
            (&[("a.yaml", &pod("${{ app.repository }}-worker:v${{ app.tag }}"))], ""),
            (&[("a.yaml", &with_env(IMAGE))], ""),
            (&[custom], ""),
            (&[other, custom], ""),
            (&[("a.yaml", &config("VERSION: '${{ app.tag }}'"))], ""),
            (&[other, ("a.yaml", &config("worker: '${{ app.image }}'"))], ""),
            (&[other, ("a.yaml", &config("WORKER_TAG: '${{ app.tag }}'"))], ""),
            (
                &[
                    CHART,
                    ("prod.yaml", "tag: ${{ app.tag }}"),
                    (".argocd-source.yaml", "helm: {valueFiles: [prod.yaml]}"),
                ],
                "",
            ),
        ],
    );
}

#[test]
#[ignore = "needs helm and kustomize"]
fn a_chart_or_a_kustomization_is_judged_by_what_it_renders() {
    let (plain, templated) = (pod("web"), pod("web:{{ .Values.tag }}"));
    let (plain, templated) = (("a.yaml", plain.as_str()), ("templates/a.yaml", templated.as_str()));
    let tagged = ("values.yaml", "tag: ${{ app.tag }}");
    let only_if = |condition| format!("{{{{ if {condition} }}}}\n{}{{{{ end }}}}", templated.1);
    let building = |resource| format!("resources: [{resource}]\n{RETAG}");
    let needs_api = "{{ if not (.Capabilities.APIVersions.Has \"a/v1\") }}{{ fail \"install a\" }}{{ end }}";
    assert_cases(
        &Programs::on_path().folders,
        &[
            (&[CHART, templated, tagged], ""),
            (&[CHART, templated, ("values.yaml", "tag: v1\nimageTag: ${{ app.tag }}")], "tag-ignored"),
            (&[CHART, (templated.0, &only_if("false")), tagged], "tag-ignored"),
            (&[CHART, (templated.0, &only_if("eq \"${{ env }}\" \"prod\"")), tagged], ""),
            (&[CHART, templated, tagged, ("templates/b.yaml", "{{ if }}")], "does-not-render"),
            (&[CHART, templated, tagged, ("templates/b.yaml", needs_api)], ""),
            (&[plain, (TOP, &building("a.yaml"))], ""),
            (&[plain, (TOP, &building("a.yaml").replace("name: web", "name: wbe"))], "tag-ignored"),
            (&[plain, (TOP, &building("b.yaml"))], "does-not-render"),
            (
                &[
                    ("base/web/a.yaml", plain.1),
                    ("base/web/kustomization.yaml", "resources: [a.yaml]"),
                    (TOP, &building("../../base/web")),
                ],
                "",
            ),
            (
                &[
                    ("base/web/a.yaml", &pod("other")),
                    ("base/web/kustomization.yaml", "resources: [a.yaml]"),
                    (TOP, &building("../../base/web")),
                ],
                "tag-ignored",
            ),
        ],
    );
}

#[test]
fn a_base_must_be_copied_or_be_in_the_tenants_repository() {
    let library = format!("{}dependencies: [{{name: lib, repository: 'file://../../../lib'}}]", CHART.1);
    let outside: Files<'_> =
        &[(TOP, "resources: [prod]"), ("prod/kustomization.yaml", "bases: [../../../../../bases/web]")];
    assert_cases(
        &[],
        &[
            (outside, "missing-base"),
            (&[(TOP, "components: [../off]")], "missing-base"),
            (&[(TOP, "resources: [../../base/web]"), ("base/web.yaml", "")], "missing-base"),
            (
                &[(TOP, "resources: [../../base]"), ("base/kustomization.yaml", "resources: [../common]")],
                "missing-base",
            ),
            (&[(CHART.0, &library)], "missing-base"),
            (&[(CHART.0, &library), ("charts/lib-1.0.0.tgz", "")], ""),
            (&[(TOP, "resources: [a.yaml]"), outside[1]], ""),
            (&[(TOP, "resources: ['../../../../${{ env }}']")], ""),
        ],
    );
    let report =
        Setup { shared: ["../../bases/web".into()].into(), ..Setup::default() }.check(&parts(outside)).unwrap();
    assert!(report.findings.is_empty() && report.not_checked.len() == 1, "{report:?}");
    assert_eq!(crate::shared_path_in("a/b", "../../bases/web").as_deref(), Some("a/bases/web"));
    assert_eq!(crate::shared_path_in("a", "../../../bases"), None);
}

#[test]
fn what_must_be_read_must_be_utf_8() {
    let little = |text: &str| format!("\u{FEFF}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    let big = |text: &str| text.encode_utf16().flat_map(u16::to_be_bytes).collect::<Vec<_>>();
    for (name, bytes, expected) in [
        ("b.yaml", little("kind: Secret"), "not-utf8"),
        ("b.json", big("{\"kind\": \"Secret\"}"), "not-utf8"),
        ("b.yaml", b"# caf\xe9\nkind: Secret".to_vec(), "not-utf8"),
        ("run.ps1", little("echo ${{ tenant.id }}"), "not-utf8"),
        ("run.ps1", little("echo kind"), ""),
        ("logo.png", b"\x89PNG\0${{ \xff".to_vec(), ""),
    ] {
        let mut parts = parts(&[("a.yaml", SOUND)]);
        parts
            .values_mut()
            .for_each(|it| drop(it.insert(name.into(), File { kind: FileKind::Regular, bytes: bytes.clone() })));
        assert_eq!(fatal(&Setup::default().check(&parts).unwrap()), expected, "{name} {bytes:?}");
    }
}
