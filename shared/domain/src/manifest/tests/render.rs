use proptest::prelude::*;
use serde_json::{Value, json};

use super::{read, seeded};
use crate::manifest::render::placeholder::Values;
use crate::manifest::{File, FileKind, Folder, Template};
use crate::model::image::{AppImages, ImageRef};
use crate::model::inputs::{Settings, Vars};

fn render_folder(folder: Folder, tag: &str, value: Value) -> Result<Folder, String> {
    let settings = Settings { env: "dev".parse().ok(), vars: Vars::from([("v".into(), value)]) };
    let image = AppImages::Single(ImageRef::new("saas/auth", tag.parse().unwrap()));
    let app = Some((&"auth".parse().unwrap(), &image));
    let values = Values { tenant: "no", namespace: "no", settings: &settings, infra: &Vars::new(), app };
    Template::compile("apps/auth".into(), folder).and_then(|it| it.render(&values)).map_err(|error| error.to_string())
}

fn regular(bytes: impl Into<Vec<u8>>) -> File {
    File { kind: FileKind::Regular, bytes: bytes.into() }
}

pub fn render(name: &str, source: &str, tag: &str, value: Value) -> Result<String, String> {
    let mut folder = render_folder(Folder::from([(name.into(), regular(source))]), tag, value)?;
    Ok(String::from_utf8(folder.remove(name).unwrap().bytes).unwrap())
}

#[test]
fn tags_and_ids_that_look_like_other_types_stay_strings() {
    let tags = ["1.10", "123456", "0787849", "1e3", "1_000", "0x1F", "0o17", "0b1", "2026-12-25", "y", "Off", "null"];
    for tag in tags {
        let rendered = render("a.yaml", "tag: ${{ app.tag }}\nids: [${{ tenant.id }}]\n", tag, json!(0)).unwrap();
        assert_eq!(rendered, format!("tag: \"{tag}\"\nids: [\"no\"]\n"));
    }
}

#[test]
fn what_needs_no_quotes_gets_none() {
    let source = "a: ${{app.image}} # at ${{ app.tag }}\r\nb: ${{ vars.v }}Mi\r\nc: ${{ app.tag }}\r\n";
    let expected = "a: saas/auth:1.2.3 # at 1.2.3\r\nb: 512Mi\r\nc: 1.2.3\r\n";
    assert_eq!(render("a.yml", source, "1.2.3", json!(512)).unwrap(), expected);
}

#[test]
fn only_a_whole_unquoted_placeholder_keeps_its_type() {
    for value in [json!(3), json!(true), json!(null), json!(0.5), json!(1e-7), json!(["no", {"on": 1}]), json!("3")] {
        assert_eq!(read(&render("a.yaml", "a: ${{ vars.v }}", "1", value.clone()).unwrap()), json!({ "a": value }));
    }
    let rendered = render("a.yaml", "a: '${{ vars.v }}'\nb: 1${{ vars.v }}\n${{ vars.v }}: c", "1", json!(3)).unwrap();
    assert_eq!(rendered, "a: '3'\nb: \"13\"\n\"3\": c");
}

#[test]
fn other_languages_placeholders_pass_through() {
    let source = "a: '{{ .x }} ${HOME} ${server.port} $${{ secrets.A }} ${{ env }}'\n";
    let expected = "a: '{{ .x }} ${HOME} ${server.port} ${{ secrets.A }} dev'\n";
    assert_eq!(render("a.yaml", source, "1", json!(0)).unwrap(), expected);
}

#[test]
fn errors_name_the_file_and_the_line() {
    let deep = format!("a: 1\nb: {}${{{{ env }}}}{}", "[".repeat(70), "]".repeat(70));
    let cases = [
        ("a.yaml", "a: 1\nb: ${{ tenant.name }}", "unknown placeholder \"tenant.name\""),
        ("a.yaml", "a: 1\nb: ${{ env\n}}", "not closed"),
        ("a.yaml", "a: 1\nb: ${{ vars.other }}", "vars.other is not set"),
        ("a.yaml", "a: 1\nb: &${{ env }} c", "anchor"),
        ("a.yaml", "a: ${{ env }}\nb: c: d", "not valid YAML"),
        ("a.yaml", "a b: 1\n${{ vars.v }}: 2", "twice"),
        ("a.yaml", "a:\u{A0}b\nc: ${{ env }}", "line 1 has a no-break space"),
        ("a.yaml", &deep, "limit of 64"),
        ("a.sh", "#!/bin/sh\necho ${{ vars.v }}", "must match"),
    ];
    for (name, source, expected) in cases {
        let error = render(name, source, "1", json!("a b")).unwrap_err();
        assert!(error.starts_with(&format!("apps/auth/{name}:2: ")) && error.contains(expected), "{error}");
    }
}

#[test]
fn files_without_placeholders_are_copied_with_their_mode() {
    let folder = Folder::from([
        ("broken.yaml".into(), regular("\u{feff}a: [\r\n")),
        ("logo.png".into(), regular(*b"\x89\0${{ x")),
        ("run.sh".into(), File { kind: FileKind::Executable, bytes: "echo ${HOME}".into() }),
    ]);
    assert_eq!(render_folder(folder.clone(), "1", json!(0)).unwrap(), folder);
}

#[test]
fn a_charts_own_templates_are_not_parsed_but_keep_strings_strings() {
    let folder = Folder::from([
        ("Chart.yaml".into(), regular("name: a")),
        (
            "templates/a.yaml".into(),
            regular("{{- if .Values.on }}\na: ${{ tenant.id }}\nb: x:${{ app.tag }}\n{{- end }}\nc: ${{ app.tag }}"),
        ),
    ]);
    let rendered = render_folder(folder, "1", json!(0)).unwrap();
    assert_eq!(rendered["templates/a.yaml"], regular("{{- if .Values.on }}\na: \"no\"\nb: x:1\n{{- end }}\nc: \"1\""));
}

#[test]
fn an_alias_bomb_is_not_expanded() {
    let mut source = "l0: &l0 [${{ env }}]\n".to_owned();
    for level in 1..40 {
        source += &format!("l{level}: &l{level} [*l{0}, *l{0}, *l{0}]\n", level - 1);
    }
    assert_eq!(render("a.yaml", &source, "1", json!(0)).unwrap(), source.replace("${{ env }}", "dev"));
}

#[test]
fn each_kind_of_line_break_gives_the_same_file() {
    let source = "# about\na: ${{ app.tag }}\nb: |\n  in ${{ env }}\n";
    for line_break in ["\n", "\r\n", "\r"] {
        let rendered = render("a.yaml", &source.replace('\n', line_break), "1.10", json!(0)).unwrap();
        assert_eq!(rendered, "# about\na: \"1.10\"\nb: |\n  in dev\n".replace('\n', line_break));
    }
}

#[test]
fn a_tag_or_an_id_stays_a_string_in_an_inline_patch() {
    let source = "patch: |\n  a: ${{ app.tag }}\n  b: [${{ tenant.id }}, 'x${{ app.tag }}']\n  c: ${{ vars.v }}\n";
    let rendered = read(&render("kustomization.yaml", source, "1.10", json!(3)).unwrap());
    assert_eq!(read(rendered["patch"].as_str().unwrap()), json!({ "a": "1.10", "b": ["no", "x1.10"], "c": 3 }));
    assert!(render("kustomization.yaml", source, "1a2b3c4", json!(3)).unwrap().contains("a: 1a2b3c4\n"));
}

#[test]
fn a_tag_moves_in_a_patch_that_has_it_without_quotes() {
    let [old, new] =
        ["1.10", "1.20"].map(|tag| render("a.yaml", "patch: |\n  a: ${{ app.tag }}\n", tag, json!(0)).unwrap());
    let moved = crate::manifest::edit::retag::retag("a.yaml", &old, &new, "patch: |\n  a: 1.10\n");
    assert_eq!(moved.unwrap(), "patch: |\n  a: \"1.20\"\n");
}

#[test]
fn a_comment_needs_no_space_before_it() {
    let source = "é: [${{ env }}]# on ${{ env }}\r\nb: 'x'#é\nc: {d: \"e\"}#\nf: |# why\n  ${{ env }}#1\ng: [a,# b\n  c]\nh: a#b";
    assert_eq!(render("a.yaml", source, "1", json!(0)).unwrap(), source.replace("${{ env }}", "dev"));
}

#[test]
fn a_go_template_that_a_chart_or_a_kustomization_reads_is_filled_as_text() {
    let source = "id: ${{ tenant.id }}\n{{- if .Values.on }}\na: ${{ vars.v }}\n{{- end }}\n";
    let fill = |tool: &str, path: &str, value: &str| {
        let folder = Folder::from([(tool.into(), regular("name: a")), (path.into(), regular(source))]);
        render_folder(folder, "1", json!(value)).map(|mut folder| folder.remove(path).unwrap())
    };
    let filled = regular("id: \"no\"\n{{- if .Values.on }}\na: b\n{{- end }}\n");
    assert_eq!(fill("Chart.yaml", "files/a.yaml", "b").unwrap(), filled);
    assert_eq!(fill("kustomization.yaml", "a.yaml", "b").unwrap(), filled);
    assert!(fill("Chart.yaml", "files/a.yaml", "{{ b }}").unwrap_err().contains("must match"));
    for (tool, path) in [("Chart.yaml", "values.yaml"), ("other.yaml", "a.yaml"), ("MyChart.yaml", "a.yaml")] {
        assert!(fill(tool, path, "b").unwrap_err().contains("not valid YAML"), "{tool} {path}");
    }
}

#[test]
fn a_value_cannot_change_the_script_patch_or_file_that_it_is_in() {
    // Each has a value that fits, and some that do not.
    let cases: [(&str, &str, &[&str]); 14] = [
        ("args:\n- |\n  migrate VAR\n", "db.example.com:5432", &["a\nb", "$(id)", "`id`", "a; b", "a b", "$HOME"]),
        ("args:\n- >\n  echo \"Hello VAR\"\n", "Müller & Co (EU)", &["a\nb", "$(id)", "\" b", "a\\"]),
        ("run.sh: |\n  sh -c \"echo VAR\"\n", "a", &["a & b"]),
        ("command: [/bin/sh, -ec, 'echo VAR']", "a", &["a\nb", "$(id)"]),
        ("command: [bash]\nargs: [-c, 'echo VAR']", "a", &["a|b"]),
        ("args: [-c, 'echo VAR']", "a", &["a|b"]),
        ("start: |\n  #!/bin/sh\n  VAR\n", "a", &["a\nb"]),
        (
            "patch: |\n  - op: add\n    value: VAR\n",
            "Acme, Inc.",
            &["a\n- op: remove", "$(id)", "{a: b}", "a # b", "*a"],
        ),
        ("patchesStrategicMerge:\n- |\n  a: ['VAR']\n", "b: c, d", &["b', 'c", "b\nc"]),
        ("patch: |\n  command: [sh, -c, echo VAR]\n", "a", &["a; b"]),
        ("app.json: |\n  {\"a\": \"VAR\"}\n", "b's: {c}", &["b\", \"c\": \"d", "b\\"]),
        ("note: '{\"a\": \"VAR\"}'", "b c", &["b\", \"c\": \"d"]),
        ("nginx.conf: |\n  server { server_name VAR; }\n", "a.com *.b.com", &["a; root /", "a\nb"]),
        ("setup: |\n  it's VAR\n", "O'Brien; Sons", &["a\nb", "a\rb", "$(id)"]),
    ];
    for (source, fitting, others) in cases {
        let [guarded, raw] = ["${{ vars.v }}", "${{ vars.v | raw }}"].map(|it| source.replace("VAR", it));
        render("a.yaml", &guarded, "1", json!(fitting)).unwrap();
        for value in others {
            let error = render("a.yaml", &guarded, "1", json!(value)).expect_err(&format!("{value:?} in {source}"));
            assert!(error.contains("${{ vars.v | raw }}"), "{error}");
            let written = read(&render("a.yaml", &raw, "1", json!(value)).unwrap()).to_string();
            assert!(written.contains(json!(value).to_string().trim_matches('"')), "{written}");
        }
    }
}

#[test]
fn any_value_fits_where_it_has_no_syntax_around_it() {
    let value = "a: 'b'\n$(c) \"d\"; e";
    for source in [
        "ca.crt: |\n  VAR\n",
        "app.yaml: |\n  VAR\n",
        "bundle: |\n  first\n  VAR\n  last\n",
        "motd.txt: |\n  Welcome to VAR\n",
        "deployment.js: VAR",
        "args: [--name, VAR, '--title=VAR']",
        "command: [nginx, -c, VAR]",
        "command: [sh, -c, 'echo \"$1\"', sh, VAR]",
    ] {
        render("a.yaml", &source.replace("VAR", "${{ vars.v }}"), "1", json!(value)).expect(source);
    }
    assert_eq!(render("a.conf", "a ${{ vars.v | raw }}", "1", json!(value)).unwrap(), format!("a {value}"));
}

#[test]
fn a_value_brings_no_action_into_a_chart_that_calls_tpl() {
    let fill = |template: &str, values: &str| {
        let files = [("Chart.yaml", "name: a"), ("templates/a.yaml", template), ("values.yaml", values)];
        render_folder(files.map(|(path, text)| (path.into(), regular(text))).into(), "1", json!("{{ .Values }}"))
    };
    assert!(fill("a: {{ tpl .Values.a . }}", "a: ${{ vars.v }}").unwrap_err().contains("values.yaml:1: vars.v holds"));
    fill("a: {{ tpl .Values.a . }}", "a: ${{ vars.v | raw }}").unwrap();
    fill("a: {{ quote .Values.a }}", "a: ${{ vars.v }}").unwrap();
}

const EVERY_POSITION: &str = "\
# about ${{ vars.v }}
whole: ${{ vars.v }}
part: x ${{ vars.v }}
single: 'it''s ${{ vars.v }}'
double: \"${{ vars.v }}\\t
  ${{ vars.v }}\"
flow: [${{ vars.v }}, {key: ${{ vars.v }}}]
nested:
  - literal: &anchor | # a | comment
      ${{ vars.v }}
        indented ${{ vars.v | raw }}

    folded: >-
      one ${{ vars.v | raw }}
      ${{ vars.v|raw }} two
k${{ vars.v }}: key
last: 1
";

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn no_text_changes_structure_or_type(
        text in prop_oneof![
            "[a-b0-1 \n\r\t#:'\"\\\\|>&*!%@`,\\[\\]{}~.=<한\u{85}\u{2028}\u{feff}\u{0}-]{0,8}",
            "[0-9][0-9a-fxo._:+e-]{0,6}",
            any::<String>(),
        ]
    ) {
        let expected = json!({
            "whole": text,
            "part": format!("x {text}"),
            "single": format!("it's {text}"),
            "double": format!("{text}\t {text}"),
            "flow": [text, {"key": text}],
            "nested": [{"literal": format!("{text}\n  indented {text}\n"), "folded": format!("one {text} {text} two")}],
            format!("k{text}"): "key",
            "last": 1,
        });
        prop_assert_eq!(read(&render("a.yaml", EVERY_POSITION, "1", json!(text)).unwrap()), expected);
    }
}
