//! Giving a new folder its two repositories and its images.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use git2::build::TreeUpdateBuilder;
use git2::{FileMode, Oid, Repository, RepositoryInitOptions, Signature};
use serde_json::Value;
use tenantry_domain::manifest::{File, FileKind};

use crate::Folder;

pub fn tenants_repository(folder: &Folder) -> PathBuf {
    folder.path().join("tenants.git")
}

pub fn template_repository(folder: &Folder) -> PathBuf {
    folder.path().join("template.git")
}

pub fn create(path: &Path) -> Result<Repository> {
    Ok(Repository::init_opts(path, RepositoryInitOptions::new().bare(true).initial_head("main"))?)
}

pub fn commit(repository: &Repository, tree: Oid, message: &str) -> Result<()> {
    let author = Signature::now("Tenantry", "tenantry@localhost")?;
    repository.commit(Some("refs/heads/main"), &author, &author, message, &repository.find_tree(tree)?, &[])?;
    Ok(())
}

/// A repository that has a commit already stays as it is.
pub fn commit_files(path: &Path, files: impl IntoIterator<Item = (String, File)>, message: &str) -> Result<()> {
    let (repository, mut tree) = (create(path)?, TreeUpdateBuilder::new());
    if repository.references()?.next().is_some() {
        return Ok(());
    }
    for (path, file) in files {
        let mode = if file.kind == FileKind::Executable { FileMode::BlobExecutable } else { FileMode::Blob };
        tree.upsert(path, repository.blob(&file.bytes)?, mode);
    }
    let empty = repository.find_tree(repository.treebuilder(None)?.write()?)?;
    commit(&repository, tree.create_updated(&repository, &empty)?, message)
}

/// Keeps whatever the registry has already.
pub fn add_images(folder: &Folder, mut images: BTreeMap<String, Value>) -> Result<()> {
    let present = serde_json::from_slice::<BTreeMap<String, Value>>(&fs::read(folder.registry())?);
    images.extend(present.with_context(|| format!("cannot read {}", folder.registry().display()))?);
    Ok(fs::write(folder.registry(), serde_json::to_string_pretty(&images)? + "\n")?)
}

/// Of repositories' names. It ends in a slash, or is empty.
pub fn shared_prefix<'a>(mut names: impl Iterator<Item = &'a str> + Clone) -> String {
    let first = names.next().unwrap_or_default();
    let mut prefixes = first.rmatch_indices('/').map(|(at, _)| &first[..=at]);
    prefixes.find(|prefix| names.clone().all(|name| name.starts_with(prefix))).unwrap_or_default().to_owned()
}
