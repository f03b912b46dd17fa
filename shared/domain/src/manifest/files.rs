//! Files in memory, and what can be wrong with one.

use std::collections::BTreeMap;

use crate::model::part::Part;
use crate::short_hash;

/// Files by their path inside a folder.
pub type Folder = BTreeMap<String, File>;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct File {
    pub kind: FileKind,
    /// A link's target, and empty for a submodule or a file that is too large.
    pub bytes: Vec<u8>,
}

impl File {
    pub(super) fn text(&self) -> Option<&str> {
        let is_file = matches!(self.kind, FileKind::Regular | FileKind::Executable);
        str::from_utf8(&self.bytes).ok().filter(|text| is_file && !text.contains('\0'))
    }
}

pub(super) fn digest(folder: &Folder) -> String {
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
pub(super) struct Problem {
    pub line: Option<usize>,
    pub text: String,
}

impl Problem {
    pub(super) fn new(text: impl Into<String>) -> Self {
        Self { line: None, text: text.into() }
    }

    pub(super) fn at(line: usize, text: impl Into<String>) -> Self {
        Self { line: Some(line), text: text.into() }
    }

    pub(super) fn in_file(self, path: impl Into<String>) -> FileError {
        FileError { path: path.into(), line: self.line, problem: self.text }
    }
}

pub(super) fn is_yaml(path: &str) -> bool {
    let name = path.to_ascii_lowercase();
    name.ends_with(".yaml") || name.ends_with(".yml") || name.rsplit('/').next() == Some("kustomization")
}

/// The files of `part`, by their paths inside it.
pub fn inside(files: &Folder, part: &Part) -> Folder {
    let prefix = format!("{part}/");
    let under = files.range(prefix.clone()..).map_while(|(path, file)| Some((path.strip_prefix(&prefix)?, file)));
    under.map(|(path, file)| (path.to_owned(), file.clone())).collect()
}

/// Where the relative path `target` leads from `folder`. `None` if that is the top, or above it.
pub(super) fn resolve_in(folder: &str, target: &str) -> Option<String> {
    let mut path = Vec::new();
    for step in folder.split('/').chain(target.split('/')) {
        match step {
            "" | "." => {}
            ".." => drop(path.pop()?),
            name => path.push(name),
        }
    }
    (!path.is_empty()).then(|| path.join("/"))
}
