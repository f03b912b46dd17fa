use serde_json::json;

use super::render::render;
use crate::manifest::edit::retag::retag;

/// Renders `template` at 1.0.0, lets `edit` change it by hand, and moves the result to `tag`.
fn moved(name: &str, template: &str, tag: &str, edit: impl Fn(String) -> String) -> Result<String, String> {
    let at = |tag| render(name, template, tag, json!(0)).unwrap();
    retag(name, &at("1.0.0"), &at(tag), &edit(at("1.0.0"))).map_err(|problem| problem.in_file(name).to_string())
}

const WORKLOAD: &str = "\
kind: Rollout
metadata: {name: auth}
spec:
  note: |
    two lines about
    version ${{ app.tag }}
  containers:
    - name: app
      image: ${{ app.image }} # ships ${{ app.tag }}
    - name: proxy
      image: proxy:1.0.0
";

#[test]
fn only_the_tags_bytes_change_whatever_was_edited_by_hand() {
    let edits: [fn(String) -> String; 7] = [
        |text| format!("# by hand, for 1.0.0\n{text}"),
        |text| format!("kind: Service\nmetadata: {{name: auth}}\n---\n{text}"),
        |text| text.replace("  containers:\n", "  containers:\n    - {name: init, image: saas/auth:1.0.0}\n"),
        |text| text.replace("two lines about", "three lines\n    about"),
        |text| text.replace("name: app", "name: renamed"),
        |text| {
            text.replace('\n', "\r\n")
                .replace("  ", "    ")
                .replace("-  ", "- ")
                .replace("            image", "          image")
        },
        |text| format!("\u{feff}# 한국어\n{text}"),
    ];
    for edit in edits {
        let expected = edit(render("a.yaml", WORKLOAD, "2.0.0", json!(0)).unwrap());
        assert_eq!(moved("a.yaml", WORKLOAD, "2.0.0", edit).unwrap(), expected);
    }
}

#[test]
fn a_second_image_at_the_same_tag_is_left_alone() {
    let template = "images:\n- name: auth\n  newTag: ${{ app.tag }}\n- name: other\n  newTag: 1.0.0\n";
    let swapped = |_| "images:\n- name: other\n  newTag: 1.0.0\n- name: auth\n  newTag: 1.0.0\n".to_owned();
    let expected = "images:\n- name: other\n  newTag: 1.0.0\n- name: auth\n  newTag: \"1.10\"\n";
    assert_eq!(moved("kustomization.yaml", template, "1.10", swapped).unwrap(), expected);

    let without_ours = |_| "images:\n- name: other\n  newTag: 1.0.0\n".to_owned();
    assert!(moved("kustomization.yaml", template, "1.10", without_ours).unwrap_err().contains("found nothing"));
}

#[test]
fn the_tenants_quotes_are_kept() {
    let quoted = |text: String| text.replace("1.0.0", "'1.0.0'");
    assert_eq!(moved("values.yaml", "tag: ${{ app.tag }}\n", "1e3", quoted).unwrap(), "tag: '1e3'\n");
}

#[test]
fn a_file_that_has_the_new_tag_already_is_unchanged() {
    for name in ["a.yaml", "a.env"] {
        let ahead = |text: String| text.replace("1.0.0", "2.0.0") + "more: 1\n";
        assert_eq!(moved(name, "tag: ${{ app.tag }}\n", "2.0.0", ahead).unwrap(), "tag: 2.0.0\nmore: 1\n");
    }
}

#[test]
fn a_third_value_is_refused_with_all_three() {
    for name in ["a.yaml", "a.env"] {
        let error =
            moved(name, "a: 1\ntag: ${{ app.tag }}\n", "2.0.0", |text| text.replace("1.0.0", "1.0.0-ci")).unwrap_err();
        assert!(error.starts_with(&format!("{name}:2: ")), "{error}");
        assert!(["1.0.0-ci`", "1.0.0`", "2.0.0`"].iter().all(|value| error.contains(value)), "{error}");
    }
}

#[test]
fn other_files_are_edited_by_line() {
    let edit = |text: String| format!("OTHER=1.0.0\n{}", text.replace('\n', " # pinned\n"));
    assert_eq!(moved("a.env", "TAG=${{ app.tag }}\n", "2", edit).unwrap(), "OTHER=1.0.0\nTAG=2 # pinned\n");
}

#[test]
fn an_item_without_a_name_is_found_by_its_content() {
    let cases = [
        ("- {queue: mail, tag: ${{ app.tag }}}\n", "- {queue: pinned, tag: 1.0.0}\n"),
        ("- target: {kind: Job}\n  patch: |\n    image: ${{ app.image }}\n", "- path: mine.yaml\n"),
        ("- {tag: ${{ app.tag }}}\n- {tag: ${{ app.tag }}}\n", "- {other: 1.0.0}\n"),
    ];
    for (template, added) in cases {
        let expected = added.to_owned() + &render("a.yaml", template, "2.0.0", json!(0)).unwrap();
        assert_eq!(moved("a.yaml", template, "2.0.0", |text| added.to_owned() + &text).unwrap(), expected);
    }
    let doubled = moved("a.yaml", "- {tag: ${{ app.tag }}}\n", "2.0.0", |text| text.repeat(2));
    assert!(doubled.unwrap_err().contains("several items"));
}

#[test]
fn json_is_edited_by_structure() {
    let edit = |text: String| text.replace('{', r#"{"a": 1, "#);
    assert_eq!(moved("a.json", r#"{"tag": "${{ app.tag }}"}"#, "2", edit).unwrap(), r#"{"a": 1, "tag": "2"}"#);
}

#[test]
fn a_refusal_quotes_nothing_of_a_line_but_the_tag() {
    for (name, template, (from, to)) in [
        ("a.env", "TAG=${{ app.tag }}\n", ("TAG=1.0.0", "PASSWORD=hunter2")),
        ("a.sh", "run ${{ app.image }}\n", ("1.0.0", "hotfix --password hunter2")),
        ("a.yaml", "run: start ${{ app.tag }}\n", ("1.0.0", "hotfix --password hunter2")),
        ("a.yaml", "tag: ${{ app.tag }}\n", ("1.0.0", "{password: hunter2}")),
        ("a.yaml", "tag: ${{ app.tag }}\n", ("1.0.0", "hunter2:x@db")),
    ] {
        let error = moved(name, template, "2.0.0", |text| text.replace(from, to)).unwrap_err();
        assert!(error.starts_with(&format!("{name}:1: ")) && !error.contains("hunter2"), "{error}");
    }
    // A rollback compares two commits, so the old and the new line are people's too.
    let line = |tag| format!("run --password hunter2 auth:{tag}\n");
    let error = retag("a.sh", &line("2"), &line("1"), &line("3")).unwrap_err().text;
    assert_eq!(error, "found `3`, which is neither the old value `2` nor the new value `1`");
}
