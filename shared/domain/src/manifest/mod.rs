//! The files of a tenant: rendering them from a template, and editing them with every other byte kept.

mod adopt;
mod applicationset;
mod check;
mod course;
mod diff;
mod draft;
mod drift;
mod edit;
mod embedded;
mod foreign;
mod given;
pub mod images;
mod library;
mod listing;
mod loss;
mod lost;
pub(crate) mod mask;
mod merge;
mod moves;
mod needs;
mod object;
mod outline;
mod place;
mod placeholder;
mod restart;
mod retag;
mod retagging;
mod rewind;
mod scalar;
mod settle;
mod shown;
mod strays;
mod template;
#[cfg(test)]
mod tests;
mod tooling;
mod undone;
mod volumes;
mod yaml;
mod yaml_template;

use std::collections::BTreeMap;
use std::ops::Range;

pub use adopt::{Found, own_repository};
pub use check::check_templates;
pub use diff::unified_diff;
pub use draft::{FileEdit, TenantEdit, inside};
pub use drift::{Drift, DriftKind};
pub use edit::Job;
pub use given::{Recorded, Site, Wanted};
pub use library::Library;
pub use loss::{Loss, Losses};
pub use moves::Past;
pub use place::Place;
pub use rewind::Rewound;
pub use settle::Sequel;
pub use shown::Rendered;
pub use strays::Sighting;
pub use template::Template;
pub use undone::{Change, Undone};
pub use volumes::Volumes;
pub use yaml::{Node as YamlNode, Style as YamlStyle, Value as YamlValue, Yaml};

use crate::short_hash;

const BOM: char = '\u{feff}';

/// Files by their path inside a folder.
pub type Folder = BTreeMap<String, File>;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct File {
    pub kind: FileKind,
    /// A link's target, and empty for a submodule or a file that is too large.
    pub bytes: Vec<u8>,
}

impl File {
    fn text(&self) -> Option<&str> {
        let is_file = matches!(self.kind, FileKind::Regular | FileKind::Executable);
        str::from_utf8(&self.bytes).ok().filter(|text| is_file && !text.contains('\0'))
    }
}

fn digest(folder: &Folder) -> String {
    let line = |(path, file): (&String, &File)| format!("{path:?} {:?} {}", file.kind, short_hash(&file.bytes, 32));
    short_hash(folder.iter().map(line).collect::<String>(), 12)
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FileKind {
    Regular,
    Executable,
    SymbolicLink,
    Submodule,
    Oversized,
}

/// Something wrong at a place in a file.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{path}{}: {problem}", line.map(|line| format!(":{line}")).unwrap_or_default())]
pub struct FileError {
    pub path: String,
    pub line: Option<usize>,
    pub problem: String,
}

/// A [`FileError`] before the file's name is known.
#[derive(Debug, Clone, PartialEq, Eq)]
struct Problem {
    line: Option<usize>,
    text: String,
}

impl Problem {
    fn new(text: impl Into<String>) -> Self {
        Self { line: None, text: text.into() }
    }

    fn at(line: usize, text: impl Into<String>) -> Self {
        Self { line: Some(line), text: text.into() }
    }

    fn in_file(self, path: impl Into<String>) -> FileError {
        FileError { path: path.into(), line: self.line, problem: self.text }
    }
}

fn is_yaml(path: &str) -> bool {
    let name = path.to_ascii_lowercase();
    name.ends_with(".yaml") || name.ends_with(".yml") || name.rsplit('/').next() == Some("kustomization")
}

fn line_number(text: &str, offset: usize) -> usize {
    text[..offset].matches('\n').count() + 1
}

fn line_start(text: &str, offset: usize) -> usize {
    text[..offset].rfind('\n').map_or(0, |newline| newline + 1)
}

/// The offset just past the line that holds `offset`, its line break included.
fn line_end(text: &str, offset: usize) -> usize {
    text[offset..].find('\n').map_or(text.len(), |newline| offset + newline + 1)
}

fn line_break(text: &str) -> &'static str {
    if text.contains("\r\n") { "\r\n" } else { "\n" }
}

/// Text that takes the place of a range of bytes.
type Splice = (Range<usize>, String);

/// Applies splices that do not overlap.
fn splice(text: &str, mut splices: Vec<Splice>) -> String {
    splices.sort_by_key(|(range, _)| (range.start, range.end));
    let mut result = String::with_capacity(text.len());
    let mut kept_from = 0;
    for (range, replacement) in splices {
        // Two parts of a template can lead to the same place in a tenant's file. The first wins.
        if range.start >= kept_from {
            result.push_str(&text[kept_from..range.start]);
            result.push_str(&replacement);
            kept_from = range.end;
        }
    }
    result + &text[kept_from..]
}
