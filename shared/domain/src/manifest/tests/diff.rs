use crate::manifest::{File, FileEdit, FileKind, Folder, Rendered, unified_diff};

fn file(text: &str) -> File {
    File { kind: FileKind::Regular, bytes: text.into() }
}

/// The diff from `old` to `new`, where the template gave `render`.
fn diff(path: &str, render: &str, old: &str, new: Option<&str>) -> String {
    let rendered = Rendered { files: [(path.to_owned(), vec![file(render)])].into(), ..Rendered::default() };
    let edit = new.map_or(FileEdit::Remove(path.into()), |new| FileEdit::Write(path.into(), file(new)));
    unified_diff("t", &Folder::from([(path.to_owned(), file(old))]), &[edit], &rendered)
}

#[test]
fn no_hand_written_text_is_shown_however_it_is_written() {
    let yaml = [
        "env:\n- name: DB\n  value: hunter2\n",
        "env:\n- value: 424242\n  name: DB_PASSWORD\n",
        "a: |\n  hunter2\n  hunter2: 424242\n",
        "a: >-  # hunter2\n\n  hunter2\n",
        "l:\n- |\n  hunter2: x\n",
        "a: one\n  hunter2\n",
        "a: \"one\n  hunter2: two\"\n",
        "url: postgres://user:hunter2@db/app\n",
        "image: user:hunter2@registry/app\n",
        "repository: https://hunter2@host/charts\n",
        "login: admin:hunter2\n",
        "a: {b: [hunter2, 'hunter2'], hunter2, c:hunter2}\n",
        "# hunter2\na: 1 # hunter2\n#hunter2: 1\n",
        "a: # hunter2\nb:\n# hunter2\n",
        "a: !hunter2\nb: &hunter2\n",
        "a: *hunter2\n",
        "a: 'hunter2\n",
        "? hunter2\n",
        "hunter2\n",
        "aHVudGVyMg/hunter2==\n",
        "card: 4242424242424242\n",
        "\u{feff}이름: hunter2\r\nb: 값 hunter2",
        "a: 1\rb: hunter2\r",
        "kind: Secret\ndata: {pin: 424242}\n",
    ];
    for text in yaml {
        let in_chart =
            format!("{{{{- if .on }}}}\n{}\n{{{{- end }}}}\n", text.replace("value: 424242", "value: hunter2"));
        for (path, text) in [("a.yaml", text), ("templates/a.yaml", &in_chart), ("a.json", text), ("run.sh", text)] {
            for shown in [diff(path, "a: 1\n", text, None), diff(path, "a: 1\n", "a: 1\n", Some(text))] {
                assert!(!shown.contains("hunter2") && !shown.contains("424242"), "{shown}");
                assert!(shown.contains("(hidden)") || shown.contains("(not shown"), "{shown}");
            }
        }
    }
}

#[test]
fn keys_harmless_values_and_what_the_template_rendered_are_shown() {
    let render = "# Ours.\nenv:\n- name: USER\n  value: app\nconf: |\n  a=b\nreplicas: 1\n";
    let edited = "# Ours.\nenv:\n- name: USER\n  value: app\n- name: PASS\n  value: app # Mine.\nconf: |\n  a=b\n  c=d\n\
                  replicas: 3\nmore: {on: true, memory: 8Gi, cpu: '0.5', image: ghcr.io/a/b:1.0, none: }\nempty:\nend: 1";
    let expected = "# Ours.\nenv:\n- name: USER\n  value: app\n- name: (hidden)\n  value: (hidden) # (hidden)\nconf: |\n  a=b\n  (hidden)\n\
                    replicas: 3\nmore: {on: true, memory: 8Gi, cpu: '0.5', image: ghcr.io/a/b:1.0, none: }\nempty:\nend: 1";
    let lines = String::from_iter(expected.lines().map(|line| format!("-{line}\n")));
    let expected = format!("--- a/t/a.yaml\n+++ /dev/null\n@@ -1,13 +0,0 @@\n{lines}\\ No newline at end of file\n");
    assert_eq!(diff("a.yaml", render, edited, None), expected);

    let chart = "{{- if .on }}\nkind: Job\n{{- end }}\n";
    let shown = diff("a.yaml", chart, &chart.replace("Job\n", "Job\nretries: 3\nuser: me\n"), None);
    assert!(shown.ends_with("-{{- if .on }}\n-kind: Job\n-retries: 3\n-user: (hidden)\n-{{- end }}\n"), "{shown}");
    assert!(diff("run.sh", "set -e\n", "set -e\nlogin me\n", None).ends_with("-set -e\n-(hidden)\n"));
}

#[test]
fn a_change_in_a_hidden_value_is_still_a_change() {
    assert!(diff("a.yaml", "", "a: one\n", Some("a: two\n")).ends_with("-a: (hidden)\n+a: (hidden)\n"));
}
