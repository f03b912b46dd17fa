//! What stays in a folder, and is deployed no more: because the folder has become a kustomization or a chart, or a file has moved.

use std::collections::BTreeSet;

use super::volumes::Volumes;
use crate::manifest::files::{Folder, is_yaml, resolve_in};
use crate::model::git::RepoPath;

const KUSTOMIZATIONS: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];
const CHART: &str = "Chart.yaml";

/// An app's files, and where Argo CD starts in them.
#[derive(Clone, Copy)]
pub struct Start<'a> {
    pub files: &'a Folder,
    pub path: Option<&'a RepoPath>,
}

impl Start<'_> {
    fn top(self) -> String {
        self.path.map(|path| format!("{path}/")).unwrap_or_default()
    }

    fn kustomization(self, folder: &str) -> Option<String> {
        KUSTOMIZATIONS.iter().map(|name| format!("{folder}{name}")).find(|path| self.files.contains_key(path))
    }

    fn tool(self) -> (String, bool, bool) {
        let top = self.top();
        (top.clone(), self.files.contains_key(&format!("{top}{CHART}")), self.kustomization(&top).is_some())
    }

    /// Each file and folder that the kustomization at the top names, or one that it leads to.
    fn named(self) -> BTreeSet<String> {
        let (mut named, mut waiting) = (BTreeSet::new(), vec![self.top()]);
        while let Some(folder) = waiting.pop() {
            let text = self.kustomization(&folder).and_then(|path| self.files[&path].text()).unwrap_or_default();
            let code = text.lines().map(|line| line.split('#').next().unwrap_or_default());
            for word in code.flat_map(|line| line.split(|c: char| !c.is_alphanumeric() && !"._-/".contains(c))) {
                // The app's own folder has no name here.
                let path = resolve_in(&format!("app/{folder}"), word)
                    .and_then(|it| Some(format!("{it}/").strip_prefix("app/")?.to_owned()));
                if let Some(path) = path.filter(|path| !word.is_empty() && !named.contains(path)) {
                    named.insert(path.clone());
                    waiting.push(path);
                }
            }
        }
        named
    }

    fn deployed(self) -> Folder {
        let (top, is_chart, is_kustomization) = self.tool();
        let mut named = if is_kustomization { self.named() } else { BTreeSet::new() };
        let folders = Vec::from_iter(named.iter().chain([&top]).cloned());
        named.extend(folders.iter().filter_map(|folder| self.kustomization(folder)).map(|path| path + "/"));
        // Only a chart in a subfolder can leave its values behind.
        let has_subfolder = self.path.is_some();
        let deploys = |path: &str| match path.strip_prefix(&top) {
            inside if is_chart => {
                inside.is_some_and(|it| it.starts_with("templates/") || (has_subfolder && it == "values.yaml"))
            }
            _ if is_kustomization => named.contains(&format!("{path}/")),
            inside => inside.is_some_and(|inside| !inside.contains('/')),
        };
        self.files.iter().filter(|(path, _)| deploys(path)).map(|(path, file)| (path.clone(), file.clone())).collect()
    }
}

/// The manifests that are in both, and that Argo CD deploys only from `before`.
pub fn left_out(before: Start<'_>, after: Start<'_>) -> Vec<String> {
    if before.tool() == after.tool() {
        return Vec::new();
    }
    let has_moved = before.path != after.path;
    let is_manifest =
        |path: &str| (is_yaml(path) || path.ends_with(".json")) && (has_moved || !KUSTOMIZATIONS.contains(&path));
    let still_deployed = after.deployed();
    let stays = before.deployed().into_keys().filter(|path| is_manifest(path) && after.files.contains_key(path));
    stays.filter(|path| !still_deployed.contains_key(path)).collect()
}

/// The volume claims that Argo CD deploys only from `before`, wherever their files are now.
pub fn claims_left_out(before: Start<'_>, after: Start<'_>) -> BTreeSet<String> {
    &Volumes::of(&before.deployed()).claims - &Volumes::of(&after.deployed()).claims
}
