//! Conflicts in YAML that no line shows: a renamed item, or a name given twice. Taking a side gives up just those edits.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::merge::{Hunk, hunks, merge_text};
use super::object::id_of;
use super::yaml::{Node, Yaml};
use super::{BOM, Problem, Side, line_break, line_number};

/// Each is tried by itself, with a merge.
const MOST_SUSPECTS: usize = 200;

/// The old text, the template's and the tenant's.
type Texts<'a> = [&'a str; 3];

pub fn check(texts @ [_, new, theirs]: Texts<'_>, merged: &str) -> Result<(), Problem> {
    if let Some((name, _)) = renamed_and_edited(texts).first() {
        return Err(Problem::new(format!("one side renames `{name}`, and the other edits it")));
    }
    if is_sound(new) && is_sound(theirs) && !is_sound(merged) {
        return Err(Problem::new("the two changes together are not valid YAML, or give a name or a key twice"));
    }
    Ok(())
}

/// The merge with all of the `winner`'s edits, and as many of the other side's as fit.
pub fn resolve(texts @ [old, new, theirs]: Texts<'_>, winner: Side) -> Result<String, Problem> {
    let (loser, loser_text, winner_text) = match winner {
        Side::Template => (Side::Tenant, theirs, new),
        Side::Tenant => (Side::Template, new, theirs),
    };
    let lines = |text| str::trim_start_matches(text, BOM).lines().collect::<Vec<_>>();
    let edits = hunks(loser, &lines(old), &lines(loser_text));
    let must_be_sound = is_sound(new) && is_sound(theirs);
    let merge_without = |dropped: &BTreeSet<usize>| {
        let rest = without(old, loser_text, &edits, dropped);
        let texts = if winner == Side::Template { [old, new, &rest] } else { [old, &rest, theirs] };
        let merged = merge_text(texts[0], texts[1], texts[2], Some(winner)).ok()?;
        (renamed_and_edited(texts).is_empty() && (!must_be_sound || is_sound(&merged))).then_some(merged)
    };
    if let Some(merged) = merge_without(&BTreeSet::new()) {
        return Ok(merged);
    }

    let contested = renamed_and_edited(texts);
    let added = |text| {
        let (old, mut added) = (lines(old), lines(text));
        added.retain(|line| !old.contains(line));
        BTreeSet::from_iter(added.into_iter().map(key_of))
    };
    let added_by_both = &added(winner_text) & &added(loser_text);
    let (loser_lines, mut suspects, mut shift) = (lines(loser_text), BTreeSet::new(), 0);
    for (index, edit) in edits.iter().enumerate() {
        let start = edit.old.start.saturating_add_signed(shift);
        shift += edit.length.cast_signed() - edit.old.len().cast_signed();
        let is_contested = contested.iter().any(|(_, item)| edit.old.start <= item.end && item.start <= edit.old.end);
        let repeats = loser_lines[start..start + edit.length].iter().any(|line| added_by_both.contains(key_of(line)));
        suspects.extend((is_contested || repeats).then_some(index));
    }

    let tries = [suspects, (0..edits.len()).collect()].into_iter().filter(|dropped| dropped.len() <= MOST_SUSPECTS);
    let mut tries = tries.filter_map(|dropped| Some((merge_without(&dropped)?, dropped)));
    let (mut merged, mut dropped) = tries.next().ok_or_else(|| Problem::new("the two changes cannot be told apart"))?;
    // One edit may fit only once another is back, as the two halves of a move do.
    for index in [dropped.clone(), dropped.clone()].into_iter().flatten() {
        let fewer = &dropped - &BTreeSet::from([index]);
        if let Some(better) = merge_without(&fewer) {
            (merged, dropped) = (better, fewer);
        }
    }
    Ok(merged)
}

/// What must not stand twice: a whole `name:` line, and otherwise the key.
fn key_of(line: &str) -> &str {
    let line = line.trim().trim_start_matches("- ");
    line.split_once(':').filter(|(key, _)| *key != "name").map_or(line, |(key, _)| key)
}

/// `changed`, with the lines of `old` in the place of the `dropped` among its `edits`.
fn without(old: &str, changed: &str, edits: &[Hunk], dropped: &BTreeSet<usize>) -> String {
    let old: Vec<&str> = old.trim_start_matches(BOM).lines().collect();
    let written: Vec<&str> = changed.trim_start_matches(BOM).split_inclusive('\n').collect();
    let mut text = String::from_iter(changed.starts_with(BOM).then_some(BOM));
    let (mut old_at, mut at) = (0, 0);
    for (index, edit) in edits.iter().enumerate() {
        let start = at + edit.old.start - old_at;
        let is_dropped = dropped.contains(&index);
        text.extend(written[at..if is_dropped { start } else { start + edit.length }].iter().copied());
        if is_dropped {
            if start > 0 && !text.ends_with('\n') {
                text.push_str(line_break(changed));
            }
            text.extend(old[edit.old.clone()].iter().flat_map(|line| [line, line_break(changed)]));
        }
        (old_at, at) = (edit.old.end, start + edit.length);
    }
    text.extend(written[at..].iter().copied());
    text
}

fn is_sound(text: &str) -> bool {
    fn are_distinct<T: Ord>(mut names: impl Iterator<Item = T>) -> bool {
        let mut seen = BTreeSet::new();
        names.all(|name| seen.insert(name))
    }
    Yaml::parse(text).is_ok_and(|yaml| {
        are_distinct(yaml.documents.iter().filter_map(id_of))
            && yaml.nodes().into_iter().all(|(node, _)| {
                are_distinct(node.entries().iter().filter_map(|(key, _)| key.text()))
                    && are_distinct(node.items().iter().filter_map(|item| item.get("name")?.text()))
            })
    })
}

/// The list items that have a name, by the keys and names that lead to them.
fn named_items(text: &str) -> BTreeMap<String, Node> {
    fn visit(node: &Node, path: &str, found: &mut BTreeMap<String, Node>) {
        for (key, value) in node.entries() {
            visit(value, &format!("{path}/{}", key.text().unwrap_or_default()), found);
        }
        for item in node.items() {
            let name = item.get("name").or(item.get("key")).and_then(Node::text);
            let path = format!("{path}/{}", name.unwrap_or_default());
            visit(item, &path, found);
            found.extend(name.map(|_| (path, item.clone())));
        }
    }
    let mut found = BTreeMap::new();
    for (index, document) in Yaml::parse(text).iter().flat_map(|yaml| &yaml.documents).enumerate() {
        let id = id_of(document).map_or(index.to_string(), |(kind, _)| kind);
        visit(document, &id, &mut found);
    }
    found
}

/// Lines cannot tell a renamed item from another in its place, and an edit that was meant for the old one would go to
/// it. Each comes with its name, and its lines in the old text from 0.
fn renamed_and_edited(texts: Texts<'_>) -> Vec<(String, Range<usize>)> {
    let [old, new, theirs] = texts.map(named_items);
    let collides = |(path, item): &(&String, &Node)| match (new.get(*path), theirs.get(*path)) {
        (None, Some(kept)) | (Some(kept), None) => kept != *item,
        _ => false,
    };
    let place = |(path, item): (&String, &Node)| {
        let lines = line_number(texts[0], item.span.start) - 1..line_number(texts[0], item.span.end);
        (path.rsplit('/').next().unwrap_or_default().to_owned(), lines)
    };
    old.iter().filter(collides).map(place).collect()
}
