//! Kustomize patches that people wrote, and that a template's change would send elsewhere.

use std::collections::BTreeMap;

use super::super::yaml::{Node, Yaml};
use crate::manifest::files::{File, FileError, Folder, Problem, is_yaml};
use crate::manifest::yaml::object::{Id, id_of};

/// Each object of the folder, with the names of its containers.
fn objects(folder: &Folder) -> BTreeMap<Id, Vec<String>> {
    let files = folder.iter().filter(|(path, _)| is_yaml(path)).filter_map(|(_, file)| Yaml::parse(file.text()?).ok());
    let mut objects: BTreeMap<Id, Vec<String>> = BTreeMap::new();
    for document in files.flat_map(|yaml| yaml.documents) {
        let Some(id) = id_of(&document) else { continue };
        let pod = ["spec", "template", "spec", "containers"].iter().try_fold(&document, |node, key| node.get(key));
        let names = pod.map_or(&[][..], Node::items).iter().filter_map(|container| container.get("name")?.text());
        objects.entry(id).or_default().extend(names.map(str::to_owned));
    }
    objects
}

/// A conflict for each hand-written line that names a container by a position, or an object by a name, that `new` changes.
pub fn misled(old: &Folder, new: &Folder, theirs: &Folder) -> Vec<FileError> {
    let has_patches = |(path, file): (&String, &File)| {
        path.to_ascii_lowercase().contains("kustomization") && file.text().is_some_and(|text| text.contains("patches"))
    };
    if !theirs.iter().any(has_patches) {
        return Vec::new();
    }
    let (before, after) = (objects(old), objects(new));
    let has_moved = |at: usize| {
        before.iter().any(|(id, names)| {
            names.get(at).is_some_and(|name| {
                after.get(id).is_some_and(|later| later.get(at) != Some(name) && later.contains(name))
            })
        })
    };
    let gone = Vec::from_iter(before.keys().filter(|id| !after.contains_key(id)));

    let mut conflicts = Vec::new();
    for (path, text) in theirs.iter().filter_map(|(path, file)| Some((path, file.text()?))) {
        let rendered = old.get(path).and_then(|file| file.text()).unwrap_or_default();
        for (number, line) in (1..).zip(text.lines()).filter(|(_, line)| !rendered.lines().any(|it| it == *line)) {
            let position =
                line.split_once("/containers/").and_then(|(_, rest)| rest.split(['/', '"', '\'']).next()?.parse().ok());
            let words = Vec::from_iter(
                line.split(|c: char| !c.is_alphanumeric() && !".-".contains(c)).filter(|it| !it.is_empty()),
            );
            let names = |(kind, name): &&Id| {
                text.contains(&format!("kind: {kind}")) && words.windows(2).any(|it| it == ["name", name])
            };
            let is_patch = !old.contains_key(path) || path.to_ascii_lowercase().contains("kustomization");
            let problem = if position.is_some_and(has_moved) {
                "this patch names a container by its position, and the template moves that container".to_owned()
            } else if let Some((kind, name)) = gone.iter().copied().find(names).filter(|_| is_patch) {
                format!("this names {kind} {name}, which the template renames or removes")
            } else {
                continue;
            };
            conflicts.push(Problem::at(number, problem).in_file(path));
        }
    }
    conflicts
}
