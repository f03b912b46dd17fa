use proptest::prelude::*;

use crate::manifest::merge::merge;
use crate::manifest::{File, FileKind, Folder, Side};

fn folder(text: &str) -> Folder {
    let file = File { kind: FileKind::Regular, bytes: text.into() };
    Folder::from_iter((text != "-").then(|| ("a.yaml".to_owned(), file)))
}

/// `-` is no file.
fn merged([old, new, theirs]: [&str; 3], take: Option<Side>) -> Result<String, String> {
    let merged = merge(&folder(old), &folder(new), &folder(theirs), take).map_err(|errors| errors[0].to_string())?;
    Ok(merged.files.get("a.yaml").map_or("-".into(), |file| String::from_utf8_lossy(&file.bytes).into_owned()))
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
        (["a: 1\nb: 1\nc: 1\n", "n: 1\na: 1\nb: 1\nc: 1\n", "a: 1\nb: 1\nc: 1\nn: 2\n"], "a key twice"),
        (["- name: a\n  v: 1\n", "- name: b\n  v: 1\n", "- name: a\n  v: 2\n"], "renames `a`"),
        (["- key: a\n  v: 1\n", "- key: a\n  v: 2\n", "- key: b\n  v: 1\n"], "renames `a`"),
        (["- name: a\n- name: b\n", "- name: n\n- name: a\n- name: b\n", "- name: a\n- name: b\n- name: n\n"], "twice"),
        (
            [
                "a: 1\nb: 1\n",
                "{kind: K, metadata: {name: n}}\n---\na: 1\nb: 1\n",
                "a: 1\nb: 1\n---\n{kind: K, metadata: {name: n}}\n",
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

proptest! {
    #![proptest_config(super::seeded())]

    /// Each side keeps, changes or drops each line, or adds one after it.
    #[test]
    fn a_merge_without_conflict_has_exactly_both_sides_edits(edits in prop::collection::vec((0..9_u8, 0..9_u8), 0..14)) {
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
        prop_assert!(merged(texts, Some(Side::Template)).is_ok() && merged(texts, Some(Side::Tenant)).is_ok());
        if let Ok(result) = merged(texts, None) {
            let has = |text: &str, line: &str| text.lines().any(|it| it == line);
            for line in texts.iter().flat_map(|text| text.lines()) {
                let belongs = !has(&old, line) || (has(&new, line) && has(&theirs, line));
                prop_assert_eq!(result.lines().filter(|it| *it == line).count(), usize::from(belongs), "{}", line);
            }
        }
    }
}
