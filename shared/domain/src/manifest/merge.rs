//! Merging three ways: what changed between two renders of a template goes into files that people may have edited.

use std::collections::BTreeSet;
use std::ops::Range;

use serde::{Deserialize, Serialize};
use similar::{Algorithm, DiffTag, capture_diff_slices};
use utoipa::ToSchema;

use super::{BOM, File, FileError, Folder, Problem, conflict, is_yaml, line_break};

/// Whose lines are kept where a template and a tenant have changed the same ones.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Side {
    Template,
    Tenant,
}

pub struct Merged {
    pub files: Folder,
    /// The files in which taking the template's side cost a hand edit.
    pub overridden: Vec<String>,
}

/// Without a side to `take`, each file that has a conflict is an error.
pub fn merge(old: &Folder, new: &Folder, theirs: &Folder, take: Option<Side>) -> Result<Merged, Vec<FileError>> {
    let (mut merged, mut conflicts) = (Merged { files: Folder::new(), overridden: Vec::new() }, Vec::new());
    for path in old.keys().chain(new.keys()).chain(theirs.keys()).collect::<BTreeSet<_>>() {
        let (old, new, theirs) = (old.get(path), new.get(path), theirs.get(path));
        let file = match (merge_file(path, old, new, theirs, None), take) {
            (Ok(file), _) => file,
            (Err(problem), None) => {
                conflicts.push(problem.in_file(path));
                continue;
            }
            (Err(_), Some(side)) => {
                merged.overridden.extend((side == Side::Template).then(|| path.clone()));
                let whole = if side == Side::Template { new } else { theirs };
                merge_file(path, old, new, theirs, take).unwrap_or_else(|_| whole.cloned())
            }
        };
        merged.files.extend(file.map(|file| (path.clone(), file)));
    }
    if conflicts.is_empty() { Ok(merged) } else { Err(conflicts) }
}

fn merge_file(
    path: &str,
    old: Option<&File>,
    new: Option<&File>,
    theirs: Option<&File>,
    take: Option<Side>,
) -> Result<Option<File>, Problem> {
    let (old, new, theirs) = match (old, new, theirs) {
        _ if old == new || theirs == new => return Ok(theirs.cloned()),
        _ if theirs == old => return Ok(new.cloned()),
        (None, ..) => return Err(Problem::new("the template adds it, and the tenant has its own")),
        (_, None, _) => return Err(Problem::new("the template removes it, and it was edited by hand")),
        (_, _, None) => return Err(Problem::new("the template changes it, and it was deleted by hand")),
        (Some(old), Some(new), Some(theirs)) => (old, new, theirs),
    };
    let (Some(old_text), Some(new_text), Some(their_text)) = (old.text(), new.text(), theirs.text()) else {
        return Err(Problem::new("both changed it, and it is not text"));
    };
    let texts = [old_text, new_text, their_text];
    let merged = match (merge_text(old_text, new_text, their_text, take)?, take) {
        (merged, _) if !is_yaml(path) => merged,
        (merged, None) => conflict::check(texts, &merged).map(|()| merged)?,
        (_, Some(side)) => conflict::resolve(texts, side)?,
    };
    Ok(Some(File { kind: if theirs.kind == old.kind { new.kind } else { theirs.kind }, bytes: merged.into() }))
}

/// Lines of the old text that one side replaced with `length` others.
pub(super) struct Hunk {
    side: Side,
    pub old: Range<usize>,
    pub length: usize,
}

impl Hunk {
    /// Edits on neighbouring lines do not collide, since those are different settings in a manifest. Added lines do
    /// collide with added or removed ones beside them, because their order or their parent is then a guess.
    fn collides(&self, other: &Self) -> bool {
        let overlaps = self.old.start < other.old.end && other.old.start < self.old.end;
        let touches = self.old.start <= other.old.end && other.old.start <= self.old.end;
        let is_beside = |added: &Self, resized: &Self| added.old.is_empty() && resized.old.len() != resized.length;
        overlaps || (touches && (is_beside(self, other) || is_beside(other, self)))
    }
}

pub(super) fn hunks(side: Side, old: &[&str], changed: &[&str]) -> Vec<Hunk> {
    let mut hunks = Vec::new();
    for operation in capture_diff_slices(Algorithm::Patience, old, changed) {
        match operation.as_tag_tuple() {
            (DiffTag::Equal, ..) => {}
            (_, old, new) if old.len() == new.len() => {
                hunks.extend(old.map(|line| Hunk { side, old: line..line + 1, length: 1 }))
            }
            (_, old, new) => hunks.push(Hunk { side, old, length: new.len() }),
        }
    }
    hunks
}

/// Line breaks and a byte order mark are not compared, and stay as the tenant has them.
pub(super) fn merge_text(old: &str, new: &str, theirs: &str, take: Option<Side>) -> Result<String, Problem> {
    let [old_lines, new_lines, their_lines] =
        [old, new, theirs].map(|text| text.trim_start_matches(BOM).lines().collect::<Vec<_>>());
    let mut all = hunks(Side::Template, &old_lines, &new_lines);
    all.extend(hunks(Side::Tenant, &old_lines, &their_lines));
    all.sort_by_key(|hunk| (hunk.old.start, hunk.old.end));

    let written: Vec<&str> = theirs.trim_start_matches(BOM).split_inclusive('\n').collect();
    let mut merged = String::from_iter(theirs.starts_with(BOM).then_some(BOM));
    // The line of each text that the hunks so far end at, and the tenant's first line that is not copied yet.
    let (mut old_at, mut new_at, mut their_at, mut copied) = (0, 0, 0, 0);
    let mut rest = all.as_slice();
    while let Some(first) = rest.first() {
        let joins = |&index: &usize| rest[..index].iter().rev().any(|earlier| earlier.collides(&rest[index]));
        let (group, after) = rest.split_at(1 + (1..rest.len()).take_while(joins).count());
        let (start, end) = (first.old.start, group.iter().map(|hunk| hunk.old.end).max().unwrap_or_default());
        let range = |side, at: usize| {
            let own = group.iter().filter(|hunk| hunk.side == side);
            let length = own.fold(end - start, |length, hunk| length + hunk.length - hunk.old.len());
            at + start - old_at..at + start - old_at + length
        };
        let (in_new, in_theirs) = (range(Side::Template, new_at), range(Side::Tenant, their_at));
        let side = match group {
            _ if new_lines[in_new.clone()] == their_lines[in_theirs.clone()] => Side::Tenant,
            [only] => only.side,
            _ => take.ok_or_else(|| Problem::at(in_theirs.start + 1, "both changed this line"))?,
        };
        if side == Side::Template {
            merged.extend(written[copied..in_theirs.start].iter().copied());
            if in_theirs.start > 0 && !merged.ends_with('\n') && !merged.is_empty() {
                merged.push_str(line_break(theirs));
            }
            merged.extend(new_lines[in_new.clone()].iter().flat_map(|line| [line, line_break(theirs)]));
            copied = in_theirs.end;
        }
        (old_at, new_at, their_at, rest) = (end, in_new.end, in_theirs.end, after);
    }
    merged.extend(written[copied..].iter().copied());
    Ok(merged)
}
