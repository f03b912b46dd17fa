//! What stays in a folder, and is deployed no more: because the folder has become a kustomization or a chart, or a file has moved.

use std::collections::BTreeSet;

use super::volumes::Volumes;
use crate::manifest::files::{File, Folder, is_yaml};

const KUSTOMIZATIONS: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];
const CHART: &str = "Chart.yaml";

fn kustomization(folder: &Folder) -> Option<&File> {
    KUSTOMIZATIONS.iter().find_map(|name| folder.get(*name))
}

fn deploys(folder: &Folder, path: &str) -> bool {
    match kustomization(folder).and_then(File::text) {
        _ if folder.contains_key(CHART) => path.starts_with("templates/"),
        Some(text) => {
            let mut words = text.split(|c: char| !c.is_alphanumeric() && !"._-".contains(c));
            words.any(|word| path.split('/').any(|step| step == word))
        }
        None => !path.contains('/'),
    }
}

/// The manifests that are in both, and that Argo CD deploys only from `before`.
pub fn left_out(before: &Folder, after: &Folder) -> Vec<String> {
    let tool = |folder: &Folder| (folder.contains_key(CHART), kustomization(folder).is_some());
    let is_manifest = |path: &str| (is_yaml(path) || path.ends_with(".json")) && !KUSTOMIZATIONS.contains(&path);
    let stays = after.iter().filter(|(path, _)| tool(before) != tool(after) && before.contains_key(*path));
    let lost = stays.filter(|(path, _)| is_manifest(path) && deploys(before, path) && !deploys(after, path));
    lost.map(|(path, _)| path.clone()).collect()
}

/// The volume claims that Argo CD deploys only from `before`, wherever their files are now.
pub fn claims_left_out(before: &Folder, after: &Folder) -> BTreeSet<String> {
    let deployed = |folder: &Folder| {
        let files = folder.iter().filter(|(path, _)| deploys(folder, path));
        Volumes::of(&files.map(|(path, file)| (path.clone(), file.clone())).collect()).claims
    };
    &deployed(before) - &deployed(after)
}
