//! The example from `examples/`, embedded so that an installed program has it too.

use std::fs;
use std::path::PathBuf;

use anyhow::Result;
use git2::{DiffDelta, Oid, Repository};
use include_dir::{Dir, include_dir};
use tenantry_domain::manifest::{File, FileKind};

use crate::{Folder, seed};

static TEMPLATE: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/../examples/template");
static TENANTS: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/../examples/tenants");
const REGISTRY: &str = include_str!("../../examples/registry.json");
const RECORDS: &str = include_str!("../../examples/example.yaml");

/// Makes the example's two repositories and adds its images to the registry, keeping whatever is there already.
/// Returns the file of records to apply.
pub fn install(folder: &Folder) -> Result<PathBuf> {
    seed::commit_files(&seed::template_repository(folder), files(&TEMPLATE), "Add the tenant template")?;
    seed::commit_files(&seed::tenants_repository(folder), files(&TENANTS), "Start the tenants repository")?;
    seed::add_images(folder, serde_json::from_str(REGISTRY)?)?;
    let records = folder.path().join("example.yaml");
    if !records.exists() {
        fs::write(&records, RECORDS)?;
    }
    Ok(records)
}

fn files(folder: &Dir<'_>) -> Vec<(String, File)> {
    let file = |it: &include_dir::File<'_>| {
        (it.path().display().to_string(), File { kind: FileKind::Regular, bytes: it.contents().to_vec() })
    };
    folder.files().map(file).chain(folder.dirs().flat_map(files)).collect()
}

/// A commit of the example's tenants repository: its message, and the files that it changed.
pub fn show_commit(folder: &Folder, id: &str) -> Result<String> {
    let repository = Repository::open_bare(seed::tenants_repository(folder))?;
    let commit = repository.find_commit(Oid::from_str(id)?)?;
    let diff = repository.diff_tree_to_tree(Some(&commit.parent(0)?.tree()?), Some(&commit.tree()?), None)?;
    let path =
        |delta: &DiffDelta<'_>| delta.new_file().path().map(|path| path.display().to_string()).unwrap_or_default();
    let files: String =
        diff.deltas().map(|delta| format!("{:9}{}\n", format!("{:?}", delta.status()), path(&delta))).collect();
    let message: String =
        String::from_utf8_lossy(commit.message_bytes()).lines().map(|line| format!("    {line}\n")).collect();
    Ok(format!("commit {id}\n\n{message}\n{files}"))
}
