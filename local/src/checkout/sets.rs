//! Making the ApplicationSets of a copy name the copy. A set that names another repository cannot be adopted.

use std::ops::Range;

use anyhow::Result;
use git2::build::TreeUpdateBuilder;
use git2::{FileMode, Oid, Repository, Tree, TreeWalkMode, TreeWalkResult};
use tenantry_domain::manifest::Yaml;

use super::inference::{TENANTS_URL, by_count};

struct SetFile {
    path: String,
    text: String,
    /// Each `repoURL`, where it is, and whether it is that of a folder.
    urls: Vec<(String, Range<usize>, bool)>,
}

/// Writes `root` to `copy` with the `repoURL` that most sets below `tenants` have replaced, and returns the new tree.
pub fn point_at_copy(source: &Repository, root: &Tree<'_>, tenants: &str, copy: &Repository) -> Result<Oid> {
    let mut files = Vec::new();
    root.walk(TreeWalkMode::PreOrder, |parent, entry| {
        let path = format!("{parent}{}", String::from_utf8_lossy(entry.name_bytes()));
        let Some(inside) = path.strip_prefix(&format!("{tenants}/")) else { return TreeWalkResult::Ok };
        if inside.split('/').nth(1) == Some("apps") {
            return TreeWalkResult::Skip;
        }
        files.extend(source.find_blob(entry.id()).ok().and_then(|blob| read(path, blob.content())));
        TreeWalkResult::Ok
    })?;
    let of_folders = files.iter().flat_map(|file| &file.urls).filter(|(.., has_path)| *has_path);
    let commonest = by_count(of_folders.map(|(url, ..)| url.clone())).pop();

    let mut tree = TreeUpdateBuilder::new();
    for SetFile { path, mut text, urls } in files {
        for (_, span, _) in urls.into_iter().rev().filter(|(url, ..)| Some(url) == commonest.as_ref()) {
            text.replace_range(span, TENANTS_URL);
        }
        tree.upsert(path, copy.blob(text.as_bytes())?, FileMode::Blob);
    }
    Ok(tree.create_updated(copy, root)?)
}

fn read(path: String, bytes: &[u8]) -> Option<SetFile> {
    let text = str::from_utf8(bytes).ok().filter(|text| text.contains("ApplicationSet"))?;
    let (yaml, mut urls) = (Yaml::parse_file(&path, text).ok()?, Vec::new());
    for (node, _) in yaml.nodes() {
        if let Some((url, span)) = node.get("repoURL").and_then(|url| Some((url.text()?, url.span.clone()))) {
            urls.push((url.to_owned(), span, node.get("path").is_some()));
        }
    }
    urls.sort_by_key(|(_, span, _)| span.start);
    (!urls.is_empty()).then(|| SetFile { path, text: text.to_owned(), urls })
}
