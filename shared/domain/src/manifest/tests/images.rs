use proptest::prelude::*;

use crate::manifest::images::{Images, Source};
use crate::manifest::{File, FileKind, Folder, inside};
use crate::model::applied::ListLocation;
use crate::model::image::ImageRef;
use crate::model::part::Part;

type Files<'a> = &'a [(&'a str, &'a str)];

const CHART: (&str, &str) = ("Chart.yaml", "name: auth\nappVersion: 0.1.0\n");
const KUSTOMIZATION: &str = "kustomization.yaml";

fn deployment(image: &str) -> String {
    format!("kind: Deployment\nmetadata:\n  name: auth\nspec:\n  containers:\n  - name: app\n    image: {image}\n")
}

fn image(reference: &str) -> ImageRef {
    let (repository, tag) = reference.rsplit_once(':').unwrap();
    ImageRef::new(repository, tag.parse().unwrap())
}

/// A tenant with `files` in its app, or above it after `../`, and `source` as more of its set's source. `<>` is `tag`.
fn tenant(files: Files<'_>, source: &str, tag: &str) -> Folder {
    let set = format!(
        "kind: ApplicationSet\nspec:\n  generators:\n  - list: {{elements: [{{app: auth, tag: 1.0.0}}]}}\n  template:\n    \
         spec:\n      source:\n        path: tenants/t/apps/{{{{app}}}}{source}\n"
    );
    let file = |text: &str| File { kind: FileKind::Regular, bytes: text.replace("<>", tag).into() };
    let path = |path: &str| path.strip_prefix("../").map_or(format!("apps/auth/{path}"), str::to_owned);
    files.iter().map(|(name, text)| (path(name), file(text))).chain([("set.yaml".to_owned(), file(&set))]).collect()
}

fn moved_to(mut files: Folder, to: &str) -> Result<Folder, String> {
    let (dir, from, to) = ("auth".parse().unwrap(), image("ecr.example/saas/auth:1.0.0"), image(to));
    let location = ListLocation { path: "set.yaml".into(), element_key: "app".into(), foreign: None };
    let source = Source::of(&"t".parse().unwrap(), &location, &dir, &files);
    let mut app = inside(&files, &Part::App(dir.clone()));
    let moved = Images::of(&source, &files, &dir, &app).moved(&[(from.clone(), to.clone())]);
    app.extend(moved);
    if let Some(error) = Images::of(&source, &files, &dir, &app).obstacle(&to, &[&from], None) {
        return Err(error.to_string());
    }
    files.extend(app.into_iter().map(|(path, file)| (format!("apps/auth/{path}"), file)));
    Ok(files)
}

/// Exactly the places that are marked `<>` go from 1.0.0 to 2.0.0.
#[track_caller]
fn assert_moves(files: Files<'_>, source: &str) {
    let texts = |files: Folder| Vec::from_iter(files.into_values().map(|file| String::from_utf8(file.bytes).unwrap()));
    let moved = moved_to(tenant(files, source, "1.0.0"), "ecr.example/saas/auth:2.0.0");
    assert_eq!(moved.map(texts), Ok(texts(tenant(files, source, "2.0.0"))));
}

#[track_caller]
fn assert_refused(files: Files<'_>, source: &str, naming: &str) {
    let error = moved_to(tenant(files, source, "1.0.0"), "ecr.example/saas/auth:2.0.0").map(drop).unwrap_err();
    assert!(error.contains(naming), "{naming:?} is not in {error}");
}

#[test]
fn only_the_tags_of_the_repository_change() {
    for (path, text) in [
        (
            "a.yaml",
            "- image: mirror.example:5000/saas/auth:<>\n- image: saas/auth-ui:1.0.0\n# image: saas/auth:1.0.0\n",
        ),
        ("a.yml", "\u{feff}image: &i 'saas/auth:<>'\r\ninitImage: {image: \"saas/auth:<>\"}\r\nversion: 1.0.0"),
        ("templates/a.yaml", "{{- if .Values.on }}\nimage: saas/auth:<>\n{{- end }}\n"),
        ("a.json", r#"{"image": "saas/auth:<>"}"#),
        ("a.yaml", "image:\n  repository: saas/auth\n  tag: <> # ours\ndb:\n  repository: postgres\n  tag: 1.0.0\n"),
        ("a.yaml", "env: [{name: JOB, value: 'saas/auth:<>'}]\nargs: ['--job-image=saas/auth:<>']\n"),
        (
            "a.yaml",
            "annotations: {first-image: 'saas/auth:1.0.0'}\ndata:\n  job: |\n    a: b\n    image: saas/auth:<>\n",
        ),
        (KUSTOMIZATION, "images:\n- {name: app, newName: saas/auth, newTag: '<>'}\n"),
        ("a.yaml", "image: saas/auth:2.0.0\n"),
    ] {
        assert_moves(&[(path, text)], "");
    }
}

#[test]
fn a_tag_that_yaml_would_take_for_a_number_gets_quotes_where_it_stands_alone() {
    let files = [(
        "a.yaml",
        "- {repository: saas/auth, tag: <>}\n- {repository: saas/auth, tag: '<>'}\n- image: saas/auth:<>\n",
    )];
    let moved = moved_to(tenant(&files, "", "1.0.0"), "saas/auth:1.10").unwrap();
    assert_eq!(
        moved["apps/auth/a.yaml"].text().unwrap(),
        "- {repository: saas/auth, tag: \"1.10\"}\n- {repository: saas/auth, tag: '1.10'}\n- image: saas/auth:1.10\n"
    );
}

#[test]
fn a_container_that_would_not_follow_is_refused_and_a_mere_mention_is_not() {
    let main = deployment("saas/auth:<>");
    for (other, naming) in [
        ("saas/auth:1.0.0@sha256:ab", "b.yaml:7: saas/auth is pinned by a digest"),
        ("saas/auth:1.0.1", "b.yaml:7: found `1.0.1`"),
        ("saas/auth", "b.yaml:7: saas/auth has no tag"),
    ] {
        assert_refused(&[("a.yaml", &main), ("b.yaml", &deployment(other))], "", naming);
        for kind in ["ConfigMap", "FlinkDeployment"] {
            assert_moves(&[("a.yaml", &main), ("b.yaml", &deployment(other).replace("Deployment", kind))], "");
        }
        let in_subfolder = [("a.yaml", main.as_str()), ("old/b.yaml", &deployment(other))];
        assert_moves(&in_subfolder, "");
        assert_refused(&in_subfolder, "\n        directory: {recurse: true}", naming);
    }
    assert_refused(&[("a.yaml", "image: saas/auth:1.0.0{{ .Values.suffix }}\n")], "", "not a tag");
    assert_refused(&[("a.yaml", "image: saas/other:1.0.0\n")], "", "no file gives");
}

#[test]
fn in_a_kustomization_the_last_word_on_a_container_moves() {
    let patch = |image| format!("  patch: |\n    {}", deployment(image).replace('\n', "\n    "));
    let json = "patches:\n- target: {kind: Deployment}\n  patch: '[{\"op\": \"replace\", \"path\": \"/spec/containers/0/image\", \"value\": \"saas/auth:<>\"}]'\n";
    for more in [
        "images: [{name: saas/auth, newTag: <>}]\n",
        "images: [{name: 'saas/auth:0.1', newName: mirror.example/cache/saas/auth, newTag: <>}]\n",
        "patchesStrategicMerge: [patch.yaml]\n",
        "components: [../../component]\n",
        &format!("patches:\n- target: {{labelSelector: a=b}}\n{}", patch("saas/auth:<>")),
        &format!("images: [{{name: saas/auth, newTag: <>}}]\npatches:\n-\n{}", patch("saas/auth:hotfix")),
        json,
    ] {
        let used = |name: &str| if more.contains(name) { "<>" } else { "1.0.0" };
        let files = [
            ("base/Kustomization", "resources: [a.yaml]\n"),
            ("base/a.yaml", &deployment("saas/auth:0.1")),
            ("component/kustomization.yml", &format!("images: [{{name: saas/auth, newTag: {}}}]\n", used("component"))),
            (
                "overlays/dev/kustomization.yaml",
                "resources: [../../base]\nimages: [{name: saas/auth, newTag: 1.0.0}]\n",
            ),
            ("overlays/prod/patch.yaml", &deployment(&format!("saas/auth:{}", used("patch.yaml")))),
            ("overlays/prod/kustomization.yaml", &format!("resources: [../../base]\n{more}")),
        ];
        assert_moves(&files, "/overlays/prod");
    }
    let remote = "resources: ['https://git.example/base']\nimages: [{name: saas/auth, newTag: <>}]\n";
    assert_moves(&[(KUSTOMIZATION, remote)], "");
}

#[test]
fn what_overrides_the_image_in_a_kustomization_is_named() {
    let replacement =
        "replacements:\n- source: {fieldPath: data.x}\n  targets: [{fieldPaths: [spec.containers.0.image]}]\n";
    for (more, source, naming) in [
        ("images:\n- name: saas/auth\n  digest: sha256:ab\n", "", "kustomization.yaml:4: saas/auth is pinned"),
        ("images: [{name: saas/auth, newTag: hotfix}]\n", "", "kustomization.yaml:2: found `hotfix`"),
        (
            "images: [{name: saas/auth, newName: fork/auth}]\n",
            "",
            "kustomization.yaml:2: it puts fork/auth in the place",
        ),
        ("patches: [{path: patch.yaml}]\n", "", "patch.yaml:7: it puts fork/auth"),
        (replacement, "", "kustomization.yaml:4: a replacement"),
        (
            "",
            "\n        kustomize: {images: ['saas/auth:{{tag}}']}",
            "set.yaml:4: it sets the tag of saas/auth to `1.0.0`",
        ),
        ("- ../../jobs\n", "", "jobs/job.yaml:7: it sets the tag"),
    ] {
        let resources = if more.starts_with('-') { "resources:\n- a.yaml" } else { "resources: [a.yaml]" };
        let files = [
            (KUSTOMIZATION, &*format!("{resources}\n{more}")),
            ("a.yaml", &deployment("saas/auth:1.0.0")),
            ("patch.yaml", &deployment("fork/auth:1.0.0")),
            ("../jobs/kustomization.yaml", "resources: [job.yaml]\n"),
            ("../jobs/job.yaml", &deployment("saas/auth:1.0.0")),
        ];
        assert_refused(&files, source, naming);
    }
}

#[test]
fn a_new_repository_never_replaces_the_name_that_a_kustomization_looks_for() {
    let moved = |entry: &str| {
        let kustomization = format!("resources: [a.yaml]\nimages: [{{{entry}, newTag: '<>'}}]\n");
        let files = [(KUSTOMIZATION, &*kustomization), ("a.yaml", &deployment("saas/auth"))];
        moved_to(tenant(&files, "", "1.0.0"), "prod/auth:1.0.0")
    };
    assert!(moved("name: saas/auth").is_err_and(|error| error.contains("newName")));
    let files = moved("name: saas/auth, newName: saas/auth").unwrap();
    assert!(files["apps/auth/kustomization.yaml"].text().unwrap().contains("name: saas/auth, newName: prod/auth"));
}

#[test]
fn in_a_chart_the_value_that_reaches_the_container_moves() {
    let helpers = r#"{{/* The image's name. */}}
{{- define "image" -}}
{{- $tag := .image.tag | toString -}}
{{- if .global.tag }}{{ $tag = .global.tag }}{{ else if eq $tag "" }}{{ $tag = "none" }}{{ end -}}
{{- printf "%s:%s" .image.repository $tag -}}
{{- end }}"#;
    let helped = r#"{{ include "image" (dict "image" .Values.image "global" .Values.global) | quote }}"#;
    for (reference, values) in [
        ("saas/auth:{{ .Values.version }}", "version: <>\nother: 1.0.0\n"),
        ("{{ .Values.image }}", "image: saas/auth:<>\n"),
        ("'{{ .Values.host }}/{{ .Chart.Name }}:{{ $.Values.v }}'", "host: ecr.example/saas\nv: '<>'\n"),
        ("{{ with .Values.b }}{{ .repo }}:{{ .v }}{{ end }}", "a: &a {repo: saas/auth, v: <>}\nb: {<<: *a}\n"),
        (helped, "image: {repository: saas/auth, tag: <>}\ndb: {repository: postgres, tag: 1.0.0}\n"),
        (helped, "image: {repository: saas/auth, tag: '0.9'}\nglobal: {tag: <>}\n"),
        ("{{ include \"library.image\" . }}", "image: {registry: ecr.example, repository: saas/auth, tag: <>}\n"),
        ("saas/auth:<>\n{{- if .Values.debug }}\n  - image: saas/auth:debug\n{{- end }}", "debug: false\n"),
        ("saas/auth:<>\n{{- range .Values.jobs }}\n  - image: saas/auth:{{ .v }}\n{{- end }}", "jobs: [{v: <>}]\n"),
    ] {
        let template = deployment(reference);
        assert_moves(
            &[CHART, ("values.yaml", values), ("templates/_h.tpl", helpers), ("templates/a.yaml", &template)],
            "",
        );
    }

    let template = deployment("{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}");
    let (template, values) =
        (("templates/a.yaml", &*template), ("values.yaml", "image: {repository: saas/auth, tag: ''}\n"));
    assert_moves(&[("Chart.yaml", "appVersion: <>\nversion: 1.0.0\n"), template, values], "");
    let layers = [("prod.yaml", "image: {tag: <>}\n"), ("dev.yaml", "image: {tag: 1.0.0}\n")];
    for files in ["[prod.yaml]", "[dev.yaml, /tenants/t/apps/auth/prod.yaml]", "[../../../all.yaml, prod.yaml]"] {
        assert_moves(
            &[CHART, template, values, layers[0], layers[1]],
            &format!("\n        helm: {{valueFiles: {files}}}"),
        );
    }
    let parameter = (".argocd-source.yaml", "helm:\n  parameters:\n  - {name: image.tag, value: <>}\n");
    assert_moves(&[CHART, template, values, parameter], "");
    let inner = [("charts/auth/Chart.yaml", CHART.1), ("charts/auth/templates/a.yaml", template.1)];
    let outer = [CHART, ("values.yaml", "auth: {image: {tag: <>}}\n"), ("charts/auth/values.yaml", values.1)];
    assert_moves(&[&inner[..], &outer].concat(), "");
}

#[test]
fn what_overrides_the_image_in_a_chart_is_named() {
    let template = deployment(
        "{{ .Values.image.repository }}:{{ .Values.image.tag }}{{ if .Values.image.sha }}@sha256:{{ .Values.image.sha }}{{ end }}\n\
         {{- with .Values.more }}{{ toYaml . | nindent 2 }}{{ end }}",
    );
    for (helm, prod, naming) in [
        ("valueFiles: [prod.yaml]", "image: {tag: hotfix}", "prod.yaml:1: found `hotfix`"),
        ("valueFiles: [prod.yaml]", "image: {sha: ab}", "prod.yaml:1: saas/auth is pinned"),
        ("valueFiles: [prod.yaml]", "image: {repository: fork/auth}", "prod.yaml:1: it puts fork/auth"),
        ("valueFiles: [prod.yaml]", "more: [{image: 'saas/auth:0.9'}]", "prod.yaml:1: found `0.9`"),
        ("valueFiles: [../../shared.yaml]", "", "shared.yaml:1: it sets the tag"),
        ("valueFiles: [../../../all.yaml]", "", "set.yaml:9: a values file outside the tenant's folder"),
        ("parameters: [{name: image.tag, value: '{{ .tag }}'}]", "", "set.yaml:4: it sets the tag"),
        ("parameters: [{name: image.tag, value: '{{ .tag | upper }}'}]", "", "set.yaml:4: it overrides the tag"),
        ("valuesObject: {image: {tag: 1.0.0}}", "", "set.yaml:9: it sets the tag"),
        ("values: 'image: {tag: hotfix}'", "", "set.yaml:9: it sets the tag of saas/auth to `hotfix`"),
    ] {
        let files = [
            CHART,
            ("templates/a.yaml", &template),
            ("values.yaml", "image: {repository: saas/auth, tag: <>}\n"),
            ("prod.yaml", prod),
            ("../shared.yaml", "image: {tag: 1.0.0}\n"),
        ];
        assert_refused(&files, &format!("\n        helm: {{{helm}}}"), naming);
    }
    let shared = deployment("saas/auth:{{ .Values.v }}\n  - image: postgres:{{ .Values.v }}");
    assert_refused(&[CHART, ("templates/a.yaml", &shared), ("values.yaml", "v: <>")], "", "the tag of postgres too");
}

#[test]
fn files_that_would_expand_without_end_are_cut_short() {
    let level = |n: usize| format!("a{}: &a{} [{}]\n", n + 1, n + 1, format!("*a{n}, ").repeat(9));
    let values = format!("a0: &a0 x\n{}", String::from_iter((0..20).map(level)));
    let template = r#"{{ define "a" }}{{ include "a" . }}{{ include "a" . }}{{ end }}{{ include "a" . }}{{ if ((("#;
    let main = deployment("saas/auth:<>");
    assert_moves(&[CHART, ("values.yaml", &values), ("templates/a.yaml", template), ("templates/b.yaml", &main)], "");
    assert_moves(&[(KUSTOMIZATION, "resources: [., ../auth, a.yaml]\n"), ("a.yaml", &main)], "");
}

fn scraps() -> impl Strategy<Value = String> {
    const SCRAPS: &str = "{{~}}~{{- ~ -}}~if ~else ~end~range ~with ~(~)~|~\"~`~/*~$a := ~.Values.image~printf \"%s\" ~toYaml ~\
        image: ~saas/auth~:1.0.0~@~é~\n~\r\n~\n---\n~  ~- ~'~&a ~*a~<<: ~|\n  ~[~]~kind: Job\n~containers: ~resources: ~patches: ~#";
    prop::collection::vec(prop::sample::select(Vec::from_iter(SCRAPS.split('~'))), 0..14).prop_map(|it| it.concat())
}

proptest! {
    #![proptest_config(super::seeded())]

    #[test]
    fn whatever_the_files_hold_only_the_tag_ever_changes(one in scraps(), other in scraps()) {
        for files in [
            &[CHART, ("values.yaml", &one), ("templates/a.yaml", &other), ("templates/b.yaml", &deployment("saas/auth:<>"))][..],
            &[(KUSTOMIZATION, &format!("resources: [a.yaml]\n{one}")), ("a.yaml", &format!("{}{other}", deployment("saas/auth:<>")))],
        ] {
            let before = tenant(files, "", "1.0.0");
            for (path, file) in moved_to(before.clone(), "ecr.example/saas/auth:2.0.0").unwrap_or_default() {
                prop_assert_eq!(Some(&*file.text().unwrap().replace("2.0.0", "1.0.0")), before[&path].text());
            }
        }
    }
}

#[test]
fn a_value_that_reaches_the_tag_in_a_way_that_is_not_understood_moves_or_is_named() {
    for (tag, more_values) in [
        (r#".Values.pin | default .Values.image.tag | replace "+" "_""#, "pin: PIN\n"),
        (
            r#"if semverCompare ">1" .Capabilities.KubeVersion }}{{ .Values.pin }}{{ else }}{{ .Values.image.tag }}{{ end"#,
            "pin: PIN\n",
        ),
        (r#"if hasKey .Values "pin" }}{{ .Values.pin }}{{ else }}{{ .Values.image.tag }}{{ end"#, "pin: PIN\n"),
        (r#"dig "web" "tag" .Values.image.tag .Values.by"#, "by: {web: {tag: PIN}}\n"),
        ("(mergeOverwrite (deepCopy .Values.image) (.Values.own | default dict)).tag", "own: {tag: PIN}\n"),
        (".Values.image.tag", "extra:\n- {kind: Job, spec: {containers: [{image: 'saas/auth:PIN'}]}}\n"),
    ] {
        let template = deployment(&format!("{{{{ .Values.image.repository }}}}:{{{{ {tag} }}}}"));
        let values = |pin| format!("image:\n  repository: saas/auth\n  tag: <>\n{}", more_values.replace("PIN", pin));
        assert_moves(&[CHART, ("templates/a.yaml", &template), ("values.yaml", &values("<>"))], "");
        assert_refused(
            &[CHART, ("templates/a.yaml", &template), ("values.yaml", &values("hotfix"))],
            "",
            "values.yaml:",
        );
    }
}

#[test]
fn a_workload_that_a_chart_copies_out_counts_and_a_charts_test_does_not() {
    let (main, hotfix) = (deployment("saas/auth:<>"), deployment("saas/auth:hotfix"));
    let copies = ("templates/b.yaml", "{{ .Files.Get \"extra/w.yaml\" }}\n");
    assert_refused(&[CHART, ("templates/a.yaml", &main), copies, ("extra/w.yaml", &hotfix)], "", "extra/w.yaml:7");
    let test = hotfix.replace("metadata:\n", "metadata:\n  annotations: {\"helm.sh/hook\": test}\n");
    assert_moves(&[CHART, ("templates/a.yaml", &main), ("templates/tests/b.yaml", &test)], "");
}

#[test]
fn the_name_of_a_kustomizations_image_is_a_pattern() {
    let kustomization = "resources: [a.yaml]\nimages:\n- {name: .*/auth, newTag: hotfix}\n";
    assert_refused(
        &[("a.yaml", &deployment("saas/auth:<>")), (KUSTOMIZATION, kustomization)],
        "",
        "kustomization.yaml:3",
    );
}

#[test]
fn a_tag_that_a_chart_out_of_sight_may_give_the_image_must_not_stay_behind() {
    let chart = ("Chart.yaml", "name: auth\ndependencies: [{name: app}]\n");
    let values =
        |other: &str| format!("app:\n  image: {{repository: saas/auth, tag: '<>'}}\n  worker: {{tag: {other}}}\n");
    assert_refused(&[chart, ("values.yaml", &values("1.0.0"))], "", "values.yaml:3: a packed or remote chart");
    assert_moves(&[chart, ("values.yaml", &values("0.5.0"))], "");
}
