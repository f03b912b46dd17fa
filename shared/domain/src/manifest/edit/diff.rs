//! Planned edits as a patch, for people to read before they are made.

use std::collections::BTreeSet;

use similar::udiff::UnifiedHunkHeader;
use similar::{Algorithm, ChangeTag, capture_diff_slices, group_diff_ops};

use super::draft::FileEdit;
use super::shown::Rendered;
use crate::manifest::files::{File, Folder};
use crate::manifest::mask;
use crate::manifest::yaml::object::declares;
use crate::model::limits::DIFF_BYTES;

const CONTEXT_LINES: usize = 3;

/// `files` are those that the edits concern, and `top` is their folder in the repository.
pub fn unified_diff(top: &str, files: &Folder, edits: &[FileEdit], rendered: &Rendered) -> String {
    let mut after = files.clone();
    for edit in edits {
        match edit {
            FileEdit::Write(path, file) => drop(after.insert(path.clone(), file.clone())),
            FileEdit::Remove(path) => drop(after.remove(path)),
        }
    }
    let paths: BTreeSet<&String> = files.keys().chain(after.keys()).collect();
    let changed = paths.into_iter().filter(|path| files.get(*path) != after.get(*path));
    let generators = files.values().chain(after.values()).filter_map(|file| text(Some(file)).ok());
    let generators: Vec<&str> = generators.filter(|text| text.contains("secretGenerator")).collect();
    let mut diff = String::new();
    for path in changed {
        diff += &file_diff((top, path), [files.get(path), after.get(path)], &generators, rendered);
        if diff.len() > DIFF_BYTES {
            diff.truncate(diff.floor_char_boundary(DIFF_BYTES));
            return diff + "\n(the rest is not shown, because the diff is too long)\n";
        }
    }
    diff
}

/// `generators` are the kustomizations that make Secrets from files.
fn file_diff((top, path): (&str, &str), files: [Option<&File>; 2], generators: &[&str], rendered: &Rendered) -> String {
    let side =
        |side: &str, file: Option<&File>| file.map_or("/dev/null".to_owned(), |_| format!("{side}/{top}/{path}"));
    let head = format!("--- {}\n+++ {}\n", side("a", files[0]), side("b", files[1]));
    let [Ok(old), Ok(new)] = files.map(text) else { return format!("{head}(not text)\n") };
    let name = path.rsplit('/').next().unwrap_or(path);
    let feeds_secret = |text: &&str| text.split("secretGenerator").skip(1).any(|rest| rest.contains(name));
    let is_secret =
        |line: &str| declares(line, "Secret") || line.contains("secretGenerator") || line.contains("PRIVATE KEY");
    if name.contains(".env") || generators.iter().any(feeds_secret) || old.lines().chain(new.lines()).any(is_secret) {
        return format!("{head}(not shown, because it may hold a secret)\n");
    }
    let shown = [(files[0], old), (files[1], new)]
        .map(|(file, text)| file.map(|file| rendered.show(path, file, text)).unwrap_or_default());
    head + &hunks([old, new], [&shown[0], &shown[1]])
}

/// Compares `texts`, and prints the same lines of `shown`, so that a change in a hidden value is still a change.
fn hunks(texts: [&str; 2], shown: [&str; 2]) -> String {
    let [[old, new], [old_shown, new_shown]] =
        [texts, shown].map(|pair| pair.map(|text| Vec::from_iter(text.split_inclusive('\n'))));
    let mut diff = String::new();
    for hunk in group_diff_ops(capture_diff_slices(Algorithm::Myers, &old, &new), CONTEXT_LINES) {
        diff += &format!("{}\n", UnifiedHunkHeader::new(&hunk));
        for change in hunk.iter().flat_map(|operation| operation.iter_changes(&old_shown, &new_shown)) {
            let (tag, line): (ChangeTag, &str) = (change.tag(), change.value());
            diff += &format!("{tag}{}", without_named_secret(line));
            if !diff.ends_with('\n') {
                diff += "\n\\ No newline at end of file\n";
            }
        }
    }
    diff
}

/// A template can hold a setting such as `dbPassword: …` or `API_KEY=…` too.
fn without_named_secret(line: &str) -> String {
    let names_secret = |&(at, _): &(usize, &str)| mask::names_secret(line[..at].trim_end_matches([' ', '"', '\'']));
    match line.match_indices([':', '=']).find(names_secret) {
        Some((at, _)) if !line[at + 1..].trim().is_empty() => format!("{} {}\n", &line[..=at], mask::HIDDEN),
        _ => line.to_owned(),
    }
}

fn text(file: Option<&File>) -> Result<&str, std::str::Utf8Error> {
    str::from_utf8(file.map_or(&[], |file| &file.bytes))
}
