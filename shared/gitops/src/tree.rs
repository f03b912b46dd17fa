//! Reading a folder out of a Git tree, and making a tree with some paths changed.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use git2::{ErrorCode, FileMode, ObjectType, Oid, Repository, Tree, TreeEntry};
use tenantry_domain::manifest::{File, FileKind, Folder};
use tenantry_domain::model::limits::{APP_FOLDER_BYTES, FILES_IN_APP, TEMPLATE_FILE_BYTES};

use crate::Fault;

/// GitHub's advice. It also bounds the recursion here.
const FOLDER_DEPTH: usize = 50;

pub fn entry(tree: &Tree<'_>, path: &str) -> Result<Option<TreeEntry<'static>>, Fault> {
    match tree.get_path(Path::new(path)) {
        Err(error) if error.code() == ErrorCode::NotFound => Ok(None),
        found => Ok(Some(found?)),
    }
}

/// What is directly inside a folder.
#[derive(Default)]
pub struct Children {
    pub folders: BTreeMap<String, Oid>,
    pub others: BTreeSet<String>,
}

/// `None` if `path` is no folder.
pub fn children(repository: &Repository, root: &Tree<'_>, path: &str) -> Result<Option<Children>, Fault> {
    let Some(folder) = entry(root, path)?.filter(is_folder) else { return Ok(None) };
    let mut children = Children::default();
    for entry in &repository.find_tree(folder.id())? {
        let name = String::from_utf8_lossy(entry.name_bytes()).into_owned();
        match is_folder(&entry) {
            true => drop(children.folders.insert(name, entry.id())),
            false => drop(children.others.insert(name)),
        }
    }
    Ok(Some(children))
}

pub fn subfolders(
    repository: &Repository,
    root: &Tree<'_>,
    path: &str,
) -> Result<Option<BTreeMap<String, Oid>>, Fault> {
    Ok(children(repository, root, path)?.map(|children| children.folders))
}

/// Gives another repository the tree and all that is in it.
pub fn copy(from: &Repository, tree: Oid, to: &Repository) -> Result<(), Fault> {
    let (source, target, mut ids) = (from.odb()?, to.odb()?, vec![tree]);
    while let Some(id) = ids.pop() {
        if target.exists(id) {
            continue;
        }
        let object = source.read(id)?;
        target.write(object.kind(), object.data())?;
        if object.kind() == ObjectType::Tree {
            let is_here = |entry: &TreeEntry<'_>| entry.kind() != Some(ObjectType::Commit);
            ids.extend(from.find_tree(id)?.iter().filter(is_here).map(|entry| entry.id()));
        }
    }
    Ok(())
}

pub fn is_folder(entry: &TreeEntry<'_>) -> bool {
    entry.kind() == Some(ObjectType::Tree)
}

/// The file at `path` or every file under it, by their paths from `root`.
pub fn read(repository: &Repository, root: &Tree<'_>, path: &str) -> Result<Folder, Fault> {
    read_entry(repository, entry(root, path)?, path)
}

fn read_entry(repository: &Repository, entry: Option<TreeEntry<'_>>, path: &str) -> Result<Folder, Fault> {
    let mut reader = Reader { repository, top: path, files: Folder::new(), entries: 0, bytes: 0 };
    if let Some(entry) = entry {
        reader.visit(&entry, path.to_owned(), 0)?;
    }
    Ok(reader.files)
}

/// [`read`] for several paths of one folder.
pub fn read_all(repository: &Repository, folder: Oid, paths: &[String]) -> Result<Folder, Fault> {
    let (folder, mut files) = (repository.find_tree(folder)?, Folder::new());
    // libgit2 caches no tree of over 4 KB, so it would unpack a large `apps` again for each path.
    let apps = entry(&folder, "apps")?.filter(is_folder).map(|apps| repository.find_tree(apps.id())).transpose()?;
    for path in paths {
        let found = match apps.as_ref().zip(path.strip_prefix("apps/")) {
            Some((apps, below)) => entry(apps, below)?,
            None => entry(&folder, path)?,
        };
        files.extend(read_entry(repository, found, path)?);
    }
    Ok(files)
}

struct Reader<'a> {
    repository: &'a Repository,
    top: &'a str,
    files: Folder,
    entries: usize,
    bytes: usize,
}

impl Reader<'_> {
    fn visit(&mut self, entry: &TreeEntry<'_>, path: String, depth: usize) -> Result<(), Fault> {
        // Folders are counted too, because a few tree objects can nest into billions of them.
        self.entries += 1;
        self.require(self.entries <= FILES_IN_APP * 4 && depth <= FOLDER_DEPTH, "8000 entries and 50 levels")?;
        if is_folder(entry) {
            for child in &self.repository.find_tree(entry.id())? {
                let name = str::from_utf8(child.name_bytes());
                let name = name.map_err(|_| Fault::Content(format!("a name in {path} is not UTF-8")))?;
                self.visit(&child, format!("{path}/{name}"), depth + 1)?;
            }
            return Ok(());
        }
        let file = self.file(entry)?;
        self.bytes += file.bytes.len();
        self.files.insert(path, file);
        self.require(self.files.len() <= FILES_IN_APP, &format!("{FILES_IN_APP} files"))?;
        self.require(self.bytes <= APP_FOLDER_BYTES, &format!("{} MB", APP_FOLDER_BYTES >> 20))
    }

    fn file(&self, entry: &TreeEntry<'_>) -> Result<File, Fault> {
        let without_bytes = |kind| Ok(File { kind, bytes: Vec::new() });
        let kind = match entry.filemode() {
            mode if mode == i32::from(FileMode::Link) => FileKind::SymbolicLink,
            mode if mode == i32::from(FileMode::Commit) => return without_bytes(FileKind::Submodule),
            mode if mode == i32::from(FileMode::BlobExecutable) => FileKind::Executable,
            _ => FileKind::Regular,
        };
        if self.repository.odb()?.read_header(entry.id())?.0 > TEMPLATE_FILE_BYTES {
            return without_bytes(FileKind::Oversized);
        }
        Ok(File { kind, bytes: self.repository.find_blob(entry.id())?.content().to_vec() })
    }

    fn require(&self, holds: bool, limit: &str) -> Result<(), Fault> {
        if holds { Ok(()) } else { Err(Fault::Content(format!("{} is over the limit of {limit}", self.top))) }
    }
}

/// What a path becomes: an object with its mode, or nothing.
pub type Change = Option<(Oid, FileMode)>;

/// `base` with `changes` made, or `None` if nothing is left of it. Git has no empty folders.
///
/// This stands in for libgit2's `TreeUpdateBuilder`, which fails on removing a path that is not there.
pub fn edit(repository: &Repository, base: Option<Oid>, changes: &[(&str, Change)]) -> Result<Option<Oid>, Fault> {
    let base = base.map(|id| repository.find_tree(id)).transpose()?;
    let mut builder = repository.treebuilder(base.as_ref())?;
    let mut here = BTreeMap::new();
    let mut deeper: BTreeMap<&str, Vec<(&str, Change)>> = BTreeMap::new();
    for &(path, change) in changes {
        match path.split_once('/') {
            Some((folder, rest)) => deeper.entry(folder).or_default().push((rest, change)),
            None => drop(here.insert(path, change)),
        }
    }
    for (name, changes) in deeper {
        let present = match here.get(name) {
            // A file takes the folder's place, or gives its own to the folder.
            Some(Some(_)) => continue,
            Some(None) => None,
            None => builder.get(name)?.map(|entry| (entry.id(), is_folder(&entry))),
        };
        if present.is_some_and(|(_, is_folder)| !is_folder) {
            return Err(Fault::Content(format!("{name} is a file, where a folder is needed")));
        }
        here.insert(name, edit(repository, present.map(|(id, _)| id), &changes)?.map(|id| (id, FileMode::Tree)));
    }
    for (name, change) in here {
        match change {
            Some((id, mode)) => drop(builder.insert(name, id, mode.into())?),
            None if builder.get(name)?.is_some() => builder.remove(name)?,
            None => {}
        }
    }
    Ok(if builder.is_empty() { None } else { Some(builder.write()?) })
}
