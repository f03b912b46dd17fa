//! Helm and Kustomize apps, with the real programs.

use super::*;

fn rendered(parts: &BTreeMap<Part, Folder>) -> Report {
    Setup { path: Programs::on_path().folders, ..Setup::default() }.check(parts).unwrap()
}

fn assert_cases(cases: &[(Files<'_>, &str)]) {
    for (files, expected) in cases {
        let report = rendered(&parts(files));
        assert_eq!((open(&report).as_str(), &report.not_checked[..]), (*expected, &[][..]), "{}", report.to_text());
    }
}

#[test]
#[ignore = "needs helm and kustomize"]
fn the_example_is_clean() {
    let report = rendered(&example()).to_text();
    assert_eq!(report.lines().last(), Some("0 findings, 1 waived, 0 apps not checked"), "{report}");
}

#[test]
#[ignore = "needs helm and kustomize"]
fn a_charts_findings_point_into_its_files() {
    let app = edited(&[
        ("apiVersion", "{{- /* two\nlines */}}\n{{- if true }}\napiVersion"),
        ("name: web", "name: {{ .Release.Name }}\n  namespace: {{ .Values.namespace | default .Release.Namespace }}"),
        ("replicas: 2", "replicas: {{ .Values.replicas }}"),
        ("${{ app.image }}", "\"web:{{ .Values.tag }}\""),
        ("---", "{{- end }}\n---"),
    ]);
    let (app, crlf) = (("templates/é.yml", app.as_str()), app.replace('\n', "\r\n"));
    let secret = |value| format!("kind: Secret\napiVersion: v1\ndata:\n  a: {{{{ {value} | b64enc }}}}");
    assert_cases(&[
        (&[CHART, app, ("values.yaml", "replicas: ${{ vars.n }}\ntag: ${{ app.tag }}")], ""),
        (&[CHART, app, ("values.yaml", "replicas: 1\ntag: v1")], "templates/é.yml:10 one-replica"),
        (&[CHART, (app.0, &crlf), ("values.yaml", "\u{FEFF}replicas: 1\r\ntag: v1")], "templates/é.yml:10 one-replica"),
        (&[CHART, app, ("values.yaml", "replicas: 1 # tenantry: waive one-replica: why\ntag: v1")], ""),
        (
            &[CHART, app, ("values.yaml", "replicas: 2\ntag: latest\nnamespace: a")],
            "values.yaml:2 moving-tag, values.yaml:3 hard-coded-namespace",
        ),
        (
            &[CHART, ("templates/a.yaml", &secret(".Values.key")), ("values.yaml", "key: abc")],
            "templates/a.yaml:3 secret-in-git",
        ),
        (&[CHART, ("templates/a.yaml", &secret("randAlpha 8"))], ""),
        (&[CHART, ("templates/a.yaml", "a: b\nc: {{ nothing }}")], "templates/a.yaml:2 does-not-render"),
        (
            &[CHART, ("templates/a.yaml", "a: b\nc: {{ .Values.x.y }}"), ("values.yaml", "a: ${{ vars.a }}")],
            "templates/a.yaml:2 does-not-render",
        ),
    ]);
}

#[test]
#[ignore = "needs helm and kustomize"]
fn a_kustomizations_findings_point_into_its_files() {
    const TOP: &str = "kustomization.yaml";
    let app = edited(&[("${{ app.image }}", "web")]);
    let (app, same_path) = (("a.yaml", app.as_str()), app.replace("/ready", "/live"));
    let tagged =
        |tag, rest| format!("resources: [a.yaml]\nnamePrefix: x-\nimages:\n- {{name: web, newTag: {tag}}}\n{rest}");
    let patch = "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web}\nspec: {replicas: 1}";
    assert_cases(&[
        (&[app, (TOP, &tagged("${{ app.tag }}", "namespace: ${{ tenant.namespace }}"))], ""),
        (
            &[app, (TOP, &tagged("latest", "namespace: a"))],
            "kustomization.yaml:4 moving-tag, kustomization.yaml:5 hard-coded-namespace",
        ),
        (&[("a.yaml", &same_path), (TOP, &tagged("v1", ""))], "a.yaml:19 same-probe-path"),
        (&[app, ("0.yaml", patch), (TOP, &tagged("v1", "patches: [{path: 0.yaml}]"))], "0.yaml:4 one-replica"),
        (&[(TOP, "secretGenerator:\n- {name: a, literals: [a=b]}")], "kustomization.yaml:2 secret-in-git"),
        (&[(TOP, "resources: [missing.yaml]")], "kustomization.yaml:1 does-not-render"),
    ]);
}

#[test]
#[ignore = "needs helm and kustomize"]
fn a_failure_that_is_not_the_templates_fault_is_no_finding() {
    let dependent = format!("{}dependencies: [{{name: db, version: 1.0.0}}]", CHART.1);
    let cases: [(Files<'_>, _); 3] = [
        (&[(CHART.0, &dependent)], "missing in charts/"),
        (
            &[CHART, ("values.yaml", "a: ${{ vars.a }}"), ("templates/a.yaml", "{{ range .Values.a }}{{ end }}")],
            "not set here",
        ),
        (&[("kustomization.yaml", "replicas:\n- name: a\n  count: ${{ vars.n }}")], "not set here"),
    ];
    for (files, expected) in cases {
        let report = rendered(&parts(files));
        assert!(report.findings.is_empty() && report.not_checked[0].reason.contains(expected), "{report:?}");
    }
}
