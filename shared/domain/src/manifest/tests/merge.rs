use proptest::prelude::*;

use crate::manifest::merge::merge;
use crate::manifest::{File, FileKind, Folder};
use crate::model::consent::Side;

fn folder(files: &[(&str, &str)]) -> Folder {
    let file = |text: &str| File { kind: FileKind::Regular, bytes: text.into() };
    files.iter().filter(|(_, text)| *text != "-").map(|(path, text)| ((*path).to_owned(), file(text))).collect()
}

fn merged_folder(folders: [&[(&str, &str)]; 3], take: Option<Side>) -> Result<Folder, String> {
    let [old, new, theirs] = folders.map(folder);
    merge(&old, &new, &theirs, take).map(|merged| merged.files).map_err(|errors| errors[0].to_string())
}

/// `-` is no file.
fn merged_as(path: &str, [old, new, theirs]: [&str; 3], take: Option<Side>) -> Result<String, String> {
    let files = merged_folder([&[(path, old)], &[(path, new)], &[(path, theirs)]], take)?;
    Ok(files.get(path).map_or("-".into(), |file| String::from_utf8_lossy(&file.bytes).into_owned()))
}

pub fn merged(texts: [&str; 3], take: Option<Side>) -> Result<String, String> {
    merged_as("a.yaml", texts, take)
}

#[test]
fn edits_of_different_lines_are_both_kept() {
    let cases = [
        (["a: 1\nb: 1\n", "a: 2\nb: 1\n", "a: 1\nb: 3\n"], "a: 2\nb: 3\n"),
        (["a: 1\nb: 1\n", "a: 2\nb: 1\n", "a: 2\nb: 3\n"], "a: 2\nb: 3\n"),
        (["a: 1\nb: 1\n", "a: 1\nb: 1\nc: 1\n", "a: 1\nb: 3"], "a: 1\nb: 3\nc: 1\n"),
        (["a: 1\nb: 1\n", "z: 0\na: 1\nb: 1\n", "\u{feff}a: 1\r\nb: 3\r\n"], "\u{feff}z: 0\r\na: 1\r\nb: 3\r\n"),
        (["a: 1\nb: 1\nc: 1\n", "b: 1\nc: 1\n", "a: 1\nb: 1\n# mine\nc: 1\n"], "b: 1\n# mine\nc: 1\n"),
        (["a: 1\n", "a: 1\n", "-"], "-"),
        (["-", "-", "mine: 1\n"], "mine: 1\n"),
    ];
    for (texts, expected) in cases {
        assert_eq!(merged(texts, None).as_deref(), Ok(expected), "{texts:?}");
    }
}

#[test]
fn a_conflict_is_named_and_either_side_can_be_taken() {
    let cases = [
        (["a: 1\nb: 1\n", "a: 1\nb: 2\n", "a: 1\nb: 3\n"], "a.yaml:2"),
        (["l:\n- a\n", "l:\n- a\n- b\n", "l:\n- a\n- c\n"], "a.yaml:3"),
        (["a:\n  x: 1\nb:\n  y: 1\n", "a:\n  x: 1\n", "a:\n  x: 1\nb:\n  y: 1\n  z: 1\n"], "a.yaml:3"),
        (["a: 1\nb: 1\nc: 1\n", "a: 1\nb: 1\nc: 1\nn: 1\n", "a: 1\nb: 1\nc: 1\nn: 2\n"], "a.yaml:4: both changed `n`"),
        (["a: 1\n", "a: 2\n", "a: '1'\n"], "both changed `a`"),
        (["a: 1\n", "a: 2\n", "a: !!str 1\n"], "both changed `a`"),
        (["a: {b: 1}\n", "a: {b: 2}\n", "a:\n"], "both changed `a`"),
        (["a: 1\nb: 1\n", "b: 1\n", "a: 1 # keep\nb: 1\n"], "removes `a`"),
        (["a: 1\nb: 1\n", "a: 2\nb: 1\n", "b: 1\n"], "changes `a`"),
        (["a: &x 1\n", "a: 1\n", "a: &x 1\nb: *x\n"], "not valid YAML"),
        (["a: >\n  b\n  c\n", "a: >\n  x\n  c\n", "a: >\n  b\n  y\n"], "both changed `a`"),
        (["a: |\n  b\n  c\n", "a: |\n  x\n  c\n", "a: |\n  y\n  c\n"], "both changed `a`"),
        (["- {name: a, v: 1}\n", "- {name: b, v: 2}\n", "- {name: c, v: 3}\n"], "replaces this item"),
        (["- name: a\n", "- name: a\n  value: x\n", "- name: a\n  valueFrom: {}\n"], "twice"),
        (["l: [--a, '1']\n", "l: [--a, '2', --b, '1']\n", "l: [--a, '5']\n"], "both changed `l`"),
        (["l: [a, b]\n", "l: [--x=1, a, b]\n", "l: [a, b, --x=2]\n"], "both changed `l`"),
        (
            [
                "[{name: a}, {name: b}, {name: c}]\n",
                "[{name: b}, {name: a}, {name: c}]\n",
                "[{name: a}, {name: c}, {name: b}]\n",
            ],
            "order",
        ),
        (["- name: a\n  v: 1\n", "- name: b\n  v: 1\n", "- name: a\n  v: 2\n"], "a.yaml:1: one side renames"),
        (["- key: a\n  v: 1\n", "- key: a\n  v: 2\n", "- key: b\n  v: 1\n"], "a.yaml:1: one side renames"),
        (
            [
                "- name: a\n- name: b\n",
                "- name: n\n- name: a\n- name: b\n",
                "- name: a\n- name: b\n- name: n\n  v: 1\n",
            ],
            "twice",
        ),
        (
            [
                "a: 1\nb: 1\n",
                "{kind: K, metadata: {name: n}}\n---\na: 1\nb: 1\n",
                "a: 1\nb: 1\n---\n{kind: K, metadata: {name: n}, v: 1}\n",
            ],
            "twice",
        ),
        (["a: 1\n", "-", "a: 2\n"], "removes it"),
        (["a: 1\n", "a: 2\n", "-"], "deleted by hand"),
        (["-", "a: 1\n", "a: 2\n"], "has its own"),
        (["\0a", "\0b", "\0c"], "not text"),
    ];
    for (texts, naming) in cases {
        assert!(merged(texts, None).is_err_and(|error| error.contains(naming)), "{texts:?} {:?}", merged(texts, None));
        assert_eq!(merged(texts, Some(Side::Template)).as_deref(), Ok(texts[1]));
        assert_eq!(merged(texts, Some(Side::Tenant)).as_deref(), Ok(texts[2]));
    }
}

#[test]
fn taking_a_side_gives_up_only_the_edits_that_conflict() {
    let old = "size: 1\nlist:\n- name: a\n  v: 1\n- name: z\n  v: 1\nmode: 1\n";
    let edit =
        |edits: &[(&str, &str)]| edits.iter().fold(old.to_owned(), |text, (from, to)| text.replacen(from, to, 1));
    let (size, mode, other) = (("size: 1", "size: 9"), ("mode: 1", "mode: 2"), ("z\n  v: 1", "z\n  v: 5"));
    // Each is an edit of the template, and one of the tenant that conflicts with it.
    let cases = [
        (("name: a", "name: b"), ("  v: 1", "  v: 2")),
        (("  v: 1", "  v: 2"), ("name: a", "name: b")),
        (("list:\n", "list:\n- name: n\n"), ("- name: z", "- name: n\n  v: 3\n- name: z")),
    ];
    for (ours, theirs) in cases {
        let texts = [old, &edit(&[ours, mode]), &edit(&[size, other, theirs])];
        assert!(merged(texts, None).is_err());
        assert_eq!(merged(texts, Some(Side::Template)), Ok(edit(&[size, other, ours, mode])), "{ours:?}");
        assert_eq!(merged(texts, Some(Side::Tenant)), Ok(edit(&[size, other, theirs, mode])), "{ours:?}");
    }
}

#[test]
fn an_edit_stays_with_its_key_and_item_and_other_bytes_stay() {
    let cases = [
        (["x: 1\nm: {}\n", "x: 1\np: 1\nm: {}\n", "x: 1\nm:\n  a: b\n"], "x: 1\np: 1\nm:\n  a: b\n"),
        (["m: {}\n", "m:\n  a: 1\n", "m:\n    b: 2 # mine\n"], "m:\n    a: 1\n    b: 2 # mine\n"),
        (["x: 1\n", "x: 1\nm:\n  a: 1\n", "m: {b: 2}\nx: 1\n"], "m: {a: 1, b: 2}\nx: 1\n"),
        (["m:\n", "m:\n  a: 1\n", "m:\n  b: 1\n"], "m:\n  a: 1\n  b: 1\n"),
        (["# None.\n", "# None.\na: 1\n", "# None.\nb: 1\n"], "# None.\na: 1\nb: 1\n"),
        (["m: { a: 1,  b: 1 }\n", "m: { a: 2,  b: 1 }\n", "m: { a: 1,  b: 3 }\n"], "m: { a: 2,  b: 3 }\n"),
        (["m:\n  a: 1\n  b: 1\n", "m:\n  b: 1\n", "m:\n  a: 1\n"], "m: {}\n"),
        (["a: 1\nb: 1\n", "a: 2\nb: 1\n", "b: 1\na: 1   # why\n"], "b: 1\na: 2   # why\n"),
        (["a: 1\nb: 1\n", "b: 1\na: 1 # why\n", "a: 3\nb: 1\n"], "b: 1\na: 3 # why\n"),
        (["a: x\n", "a: 'x'\n", "a: z\n"], "a: z\n"),
        (["a: 1\nb: 1\n", "a: 1\n", "a: 1\n# mine\nb: 1\n"], "a: 1\n# mine\n"),
        (
            ["a: &x\n  v: 1\nb: *x\n", "a: &x\n  v: 2\nb: *x\n", "a: &x\n  v: 1\n  w: 1\nb: *x\n"],
            "a: &x\n  v: 2\n  w: 1\nb: *x\n",
        ),
        (
            ["a: |-\n  b=1\n\n  c=1\n", "a: |-\n  b=2\n\n  c=1\n", "a: |-\n    b=1\n\n    c=3\n"],
            "a: |-\n    b=2\n\n    c=3\n",
        ),
        (["resources:\n- a\n", "resources:\n- a\n- b\n", "resources:\n- a\n- c\n"], "resources:\n- a\n- b\n- c\n"),
        (["args: [--a=1]\n", "args: [--a=2]\n", "args: [--a=1, --debug]\n"], "args: [--a=2, --debug]\n"),
        (["- name: a\n", "- name: n\n- name: a\n", "- name: a\n- name: n\n"], "- name: a\n- name: n\n"),
        (
            ["- name: a\n  v: 1\n", "# new\n- w: 1\n  name: a\n  v: 1\n", "-   name: a\n    v: 2\n"],
            "# new\n-   w: 1\n    name: a\n    v: 2\n",
        ),
        (
            ["- name: a\n  v: 1\n", "- name: b\n  v: 1\n- name: a\n  v: 1\n", "- name: a\n  v: 8\n"],
            "- name: b\n  v: 1\n- name: a\n  v: 8\n",
        ),
        (["- {a: 1, b: 1, c: 1}\n", "- {a: 2, b: 1, c: 1}\n", "- {a: 1, b: 1, c: 3}\n"], "- {a: 2, b: 1, c: 3}\n"),
        (["a: {{ .x }}\nb: 1\n", "a: {{ .y }}\nb: 1\n", "b: 2\na: {{ .x }}\n"], "b: 2\na: {{ .y }}\n"),
        (["a: 1\nb: 1\n", "a: 2\nb: 1\n", "---\na: 1\nb: 3\n...\n---\n"], "---\na: 2\nb: 3\n...\n---\n"),
        (["a: |+\n  x\n\nb: 1\n", "a: |+\n  x\n\n", "c: 1\na: |+\n  x\n\nb: 1\n"], "c: 1\na: |+\n  x\n\n"),
        (["a: 1\nb: 1\n", "a: |\n  x\nb: 1\n", "a: 1\n    # mine\nb: 1\n"], "a: |\n  x\n# mine\nb: 1\n"),
        (["a: 1\n", "-", "\u{feff}a: 1\r\n"], "-"),
    ];
    for (texts, expected) in cases {
        assert_eq!(merged(texts, None).as_deref(), Ok(expected), "{texts:?}");
    }
    let json = ["{\n  \"a\": 1\n}\n", "{\n  \"a\": 1,\n  \"b\": 2\n}\n", "{\n  \"c\": 3,\n  \"a\": 1\n}"];
    assert_eq!(merged_as("a.json", json, None).as_deref(), Ok("{\n  \"c\": 3,\n  \"a\": 1,\n  \"b\": 2\n}"));
}

#[test]
fn an_edit_never_goes_to_a_lookalike() {
    let cases = [
        ("a.yaml", "- name: a\n  m: 1\n", "- name: a\n  m: 2\n- name: b\n  m: 1\n"),
        ("a.yaml", "- a: 1\n  m: 1\n", "- a: 1\n  m: 2\n- a: 2\n  m: 1\n"),
        ("a.yaml", "- op: add\n  path: /a\n  m: 1\n", "- op: add\n  path: /b\n  m: 1\n"),
        (
            "templates/a.yaml",
            "{{- if .on }}\nl:\n- name: a\n  r:\n    m: 1\n    z: 1\n{{- end }}\n",
            "{{- if .on }}\nl:\n- name: a\n  r:\n    m: 2\n    z: 1\n- name: b\n  r:\n    m: 1\n    z: 1\n{{- end }}\n",
        ),
        ("run.sh", "a() {\n  m: 1\n}\n", "a() {\n  m: 2\n}\nb() {\n  m: 1\n}\n"),
        ("app.ini", "[a]\nm: 1\n", "[a]\nm: 2\n[b]\nm: 1\n"),
    ];
    for (path, old, new) in cases {
        let texts = [old, new, &old.replace("m: 1", "m: 8")];
        assert!(merged_as(path, texts, None).is_err(), "{texts:?}");
        assert_eq!(merged_as(path, texts, Some(Side::Template)).as_deref(), Ok(new));
    }
}

#[test]
fn a_go_template_is_merged_by_its_lines() {
    let chart = |lines: &str| format!("{{{{- if .on }}}}\nspec:\n{lines}{{{{- end }}}}\n");
    let merge = |texts: [&str; 3], take| merged(texts.map(chart).each_ref().map(String::as_str), take);
    let old = "  a: 1\n  b: 1\n  c: 1\n";
    assert_eq!(
        merge([old, "  a: 2\n  b: 1\n  c: 1\n", "  a: 1\n  b: 3\n  c: 1\n"], None),
        Ok(chart("  a: 2\n  b: 3\n  c: 1\n"))
    );
    let twice = [old, "  n: 1\n  a: 1\n  b: 2\n  c: 1\n", "  a: 1\n  b: 1\n  c: 1\n  n: 2\n"];
    assert!(merge(twice, None).is_err());
    assert_eq!(merge(twice, Some(Side::Tenant)), Ok(chart("  a: 1\n  b: 2\n  c: 1\n  n: 2\n")));
}

fn object(name: &str, a: u8, b: u8) -> String {
    format!("kind: ConfigMap\nmetadata:\n  name: {name}\ndata:\n  a: {a}\n  b: {b}\n")
}

#[test]
fn an_edit_follows_its_object_to_another_place_or_file() {
    let (x, y) = (object("x", 1, 1), object("y", 1, 1));
    let both = |first: &str, second: &str| format!("{first}---\n{second}");
    let (old, edited, changed, result) =
        (both(&x, &y), both(&x, &object("y", 1, 3)), object("y", 2, 1), object("y", 2, 3));
    assert_eq!(merged([&old, &both(&changed, &x), &edited], None), Ok(both(&result, &x)));

    let (old, split, joined) = ([("a.yaml", &*old)], [("a.yaml", &*x), ("y.yaml", &*changed)], [("a.yaml", &*edited)]);
    let expected = Ok(folder(&[("a.yaml", &x), ("y.yaml", &result)]));
    assert_eq!(merged_folder([&old, &split, &joined], None), expected);
    assert_eq!(merged_folder([&old, &joined, &split], None), expected);

    let clashing = both(&x, &object("y", 9, 3));
    let folders = [&old[..], &split, &[("a.yaml", &clashing)]];
    assert_eq!(merged_folder(folders, None), Err("a.yaml:12: both changed `a`".into()));
    assert_eq!(merged_folder(folders, Some(Side::Template)), expected);

    // The file that it has left is kept for an object of the tenant's own.
    let with_own = both(&x, &object("y", 1, 3));
    let folders = [&[("a.yaml", &*y)][..], &[("y.yaml", &changed)], &[("a.yaml", &with_own)]];
    assert!(merged_folder(folders, None).is_err());
    assert_eq!(merged_folder(folders, Some(Side::Tenant)), expected);
}

#[test]
fn an_object_in_two_files_is_a_conflict_and_a_patch_of_it_is_not() {
    let (ours, own, other) = (object("x", 1, 1), object("x", 2, 2), object("y", 1, 1));
    let own_two = format!("{other}---\n{own}");
    let folders = [&[][..], &[("new.yaml", &*ours)], &[("mine.yaml", &*own_two)]];
    let error = merged_folder(folders, None).unwrap_err();
    assert!(
        error.starts_with("mine.yaml:7: ConfigMap x would be defined twice") && error.contains("new.yaml"),
        "{error}"
    );
    assert_eq!(merged_folder(folders, Some(Side::Template)), Ok(folder(&[("new.yaml", &ours), ("mine.yaml", &other)])));
    assert_eq!(merged_folder(folders, Some(Side::Tenant)), Ok(folder(&[("mine.yaml", &own_two)])));

    let conditional = format!("{{{{- if .on }}}}\n{ours}{{{{- end }}}}\n");
    assert!(merged_folder([&[], &[("templates/a.yaml", &conditional)], &[("templates/b.yaml", &own)]], None).is_err());

    let elsewhere = |text: &str, namespace| text.replace("  name:", &format!("  namespace: {namespace}\n  name:"));
    assert!(
        merged_folder([&[], &[("a.yaml", &elsewhere(&ours, "a"))], &[("b.yaml", &elsewhere(&own, "b"))]], None).is_ok()
    );
    let patched = [("kustomization.yaml", "patches:\n- path: mine.yaml\n"), ("mine.yaml", &own)];
    assert!(merged_folder([&[], &[("new.yaml", &ours)], &patched], None).is_ok());
}

proptest! {
    #![proptest_config(super::seeded())]

    /// Each side keeps, changes or drops each line, or adds one after it.
    #[test]
    fn a_merge_without_conflict_has_exactly_both_sides_edits(edits in prop::collection::vec((0..9_u8, 0..9_u8), 0..14), path in prop::sample::select(&["a.yaml", "a.txt"][..])) {
        let line = |number: usize, edit: u8, side: &str| match edit {
            0 => String::new(),
            1 => format!("k{number}: {side}\n"),
            2 => format!("k{number}: old\n{side}{number}: new\n"),
            _ => format!("k{number}: old\n"),
        };
        let text = |pick: &dyn Fn(usize, (u8, u8)) -> String| edits.iter().enumerate().map(|(n, &it)| pick(n, it)).collect::<String>();
        let (old, new) = (text(&|n, _| line(n, 8, "")), text(&|n, (edit, _)| line(n, edit, "template")));
        let theirs = text(&|n, (_, edit)| line(n, edit, "tenant"));
        let texts = [old.as_str(), &new, &theirs];
        let merged = |take| merged_as(path, texts, take);
        prop_assert!(merged(Some(Side::Template)).is_ok() && merged(Some(Side::Tenant)).is_ok());
        if let Ok(result) = merged(None) {
            let has = |text: &str, line: &str| text.lines().any(|it| it == line);
            for line in texts.iter().flat_map(|text| text.lines()) {
                let belongs = !has(&old, line) || (has(&new, line) && has(&theirs, line));
                prop_assert_eq!(result.lines().filter(|it| *it == line).count(), usize::from(belongs), "{}", line);
            }
        }
    }
}

#[test]
fn an_edit_does_not_go_to_another_option_peer_or_place_among_routes() {
    let rule = |peer: &str, port: u16| format!("ingress:\n- from: [{{app: {peer}}}]\n  ports: [{port}]\n");
    let (old, public, database) = (rule("a", 80), rule("public", 80), rule("a", 5432));
    for texts in [
        ["args: [--workers, '4']\n", "args: [--retries, '4']\n", "args: [--workers, '16']\n"],
        [&old, &public, &database],
        ["http:\n- to: a\n", "http:\n- to: a\n- to: all\n", "http:\n- to: a\n- to: mine\n"],
    ] {
        assert!(merged(texts, None).is_err(), "{texts:?}");
        assert!(merged(texts, Some(Side::Tenant)).is_ok(), "{texts:?}");
    }
}

#[test]
fn a_hand_written_patch_that_would_miss_its_mark_is_a_conflict() {
    let app = |name: &str, containers: &str| {
        format!(
            "kind: Deployment\nmetadata: {{name: {name}}}\nspec:\n  template:\n    spec:\n      containers: [{containers}]\n"
        )
    };
    let (old, listed) = (app("web", "{name: app}"), ("kustomization.yaml", "resources: [a.yaml]\n"));
    let patched = "resources: [a.yaml]\npatches:\n- target: {kind: Deployment, name: web}\n  patch: |\n    - path: /spec/template/spec/containers/0/tty\n";
    let merge_to = |new: &str| {
        let theirs = [("a.yaml", old.as_str()), ("kustomization.yaml", patched)];
        merged_folder([&[("a.yaml", &old), listed], &[("a.yaml", new), listed], &theirs], None).map(drop)
    };
    assert_eq!(merge_to(&app("web", "{name: app}, {name: proxy}")), Ok(()));
    assert!(merge_to(&app("web", "{name: proxy}, {name: app}")).unwrap_err().starts_with("kustomization.yaml:5"));
    assert!(merge_to(&app("site", "{name: app}")).unwrap_err().starts_with("kustomization.yaml:3"));
}
