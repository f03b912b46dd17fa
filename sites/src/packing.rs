//! What a shipment holds: the files that the site's envs are rendered from, and the images that they name.

use std::collections::BTreeSet;

use anyhow::{Result, bail};

use crate::git::Git;
use crate::layout::Tree;
use crate::render::{Renders, require_success};

/// It is kept in the deploy tag's message, so that each later bundle has the same files for that shipment.
#[derive(Default)]
pub struct PackingList {
    pub files: BTreeSet<String>,
    pub images: BTreeSet<String>,
}

const FILE: &str = "File: ";
const IMAGE: &str = "Image: ";

impl PackingList {
    pub fn read(message: &str) -> Self {
        let values = |key| message.lines().filter_map(|line| line.strip_prefix(key)).map(str::to_owned).collect();
        Self { files: values(FILE), images: values(IMAGE) }
    }

    /// For a deploy tag that has no list: the layers in which the site has an env, less their documents.
    pub fn of_layers(tree: &Tree) -> Self {
        Self { files: own_layers(tree).into_iter().filter(|path| !is_document(path)).collect(), ..Self::default() }
    }

    pub fn images_text(&self) -> String {
        self.images.iter().map(|image| format!("{image}\n")).collect()
    }
}

impl std::fmt::Display for PackingList {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.images.iter().try_for_each(|image| writeln!(formatter, "{IMAGE}{image}"))?;
        self.files.iter().try_for_each(|path| writeln!(formatter, "{FILE}{path}"))
    }
}

impl Git {
    /// The fewest files of the site's `tree` that are seen to render as all of it does.
    pub(crate) fn pack(&self, tree: &Tree) -> Result<PackingList> {
        let envs = tree.envs();
        let whole = self.render(tree, &envs)?;
        require_success(&whole)?;
        let images = lines(&whole).filter_map(image).map(str::to_owned).collect();

        let is_start = |path: &String| path.split('/').nth(2).is_some_and(|name| name.starts_with("helmfile."));
        let layers = own_layers(tree);
        let starts = BTreeSet::from_iter(layers.iter().filter(|path| is_start(path)).cloned());
        let unused = self.unused_charts(tree, &whole)?;
        let is_needless = |path: &str| is_document(path) || unused.iter().any(|chart| is_inside(path, chart));
        let candidates = [
            self.reach(tree, starts.clone(), &is_needless)?,
            self.reach(tree, starts, &is_document)?,
            self.reach(tree, layers.iter().filter(|path| !is_document(path)).cloned().collect(), &is_document)?,
            self.reach(tree, layers, &|_| false)?,
        ];
        for files in candidates {
            let part = self.render(&tree.only(&files), &envs)?;
            // A chart that draws random values never renders the same twice.
            if part == whole || (sources(&part) == sources(&whole) && self.render(tree, &envs)? != whole) {
                return Ok(PackingList { files, images });
            }
        }
        bail!("the site's layers read files outside themselves that no helmfile names; move those into a layer")
    }

    /// `files`, and all that they name by a path, but for what `is_left_out`.
    fn reach(
        &self,
        tree: &Tree,
        mut files: BTreeSet<String>,
        is_left_out: &dyn Fn(&str) -> bool,
    ) -> Result<BTreeSet<String>> {
        let mut unread = Vec::from_iter(files.iter().cloned());
        while let Some(path) = unread.pop() {
            // A chart's own files can read nothing outside it, and it ships whole.
            let may_name_paths = [".yaml", ".yml", ".gotmpl"].iter().any(|ending| path.ends_with(ending));
            let is_link = tree.0[&path].starts_with("120000");
            if !is_link && (!may_name_paths || path.contains("/templates/")) {
                continue;
            }
            let text = self.read(tree, &path)?.unwrap_or_default();
            for place in places(&path, &text) {
                let named = tree.0.keys().filter(|other| is_inside(other, &place) && !is_left_out(other));
                unread.extend(Vec::from_iter(named.filter(|other| files.insert((*other).clone())).cloned()));
            }
        }
        Ok(files)
    }

    /// The folders of the charts that give no manifest, less the libraries, which never do.
    fn unused_charts(&self, tree: &Tree, renders: &Renders) -> Result<Vec<String>> {
        let used = BTreeSet::from_iter(sources(renders).into_iter().flat_map(|source| source.split('/')));
        let mut unused = Vec::new();
        for (folder, path) in tree.0.keys().filter_map(|path| Some((path.strip_suffix("/Chart.yaml")?, path))) {
            let text = self.read(tree, path)?.unwrap_or_default();
            let field = |name| text.lines().find_map(|line| line.strip_prefix(name)).map(unquoted);
            if field("type:") != Some("library") && field("name:").is_some_and(|name| !used.contains(name)) {
                unused.push(folder.to_owned());
            }
        }
        Ok(unused)
    }
}

fn own_layers(tree: &Tree) -> BTreeSet<String> {
    let folders = BTreeSet::from_iter(tree.envs().into_iter().map(|env| format!("charts/{}", env.layer)));
    tree.0.keys().filter(|path| folders.iter().any(|folder| is_inside(path, folder))).cloned().collect()
}

fn is_inside(path: &str, place: &str) -> bool {
    path.strip_prefix(place).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

fn is_document(path: &str) -> bool {
    let path = path.to_lowercase();
    [".md", ".rst", ".adoc", ".pdf"].iter().any(|ending| path.ends_with(ending)) || path.contains("/docs/")
}

/// What the words of a file would be as paths, from its own folder or from its layer's. One with a template or a
/// wildcard in it stands for its folder.
fn places(path: &str, text: &str) -> BTreeSet<String> {
    let folder = path.rsplit_once('/').map_or("", |(folder, _)| folder);
    let layer = Vec::from_iter(path.split('/').take(2)).join("/");
    let code = text.lines().map(|line| format!(" {line}").split(" #").next().unwrap_or_default().to_owned());
    let mut places = BTreeSet::new();
    for line in code {
        for word in line.split([' ', '\t', '"', '\'', ',', '[', ']', '(', ')']).filter(|word| word.contains(['/', '.']))
        {
            let word = word.rsplit("://").next().unwrap_or(word).split('#').next().unwrap_or_default();
            let word = match word.split_once(['{', '*', '%']) {
                Some((start, _)) => start.rsplit_once('/').map_or("", |(folder, _)| folder),
                None => word,
            };
            let found = [folder, &layer].into_iter().filter_map(|from| resolve(from, word));
            places.extend(found.filter(|place| !place.is_empty() && !is_inside(&layer, place)));
        }
    }
    places
}

/// `None` for a path that leaves the repository.
fn resolve(from: &str, relative: &str) -> Option<String> {
    let mut parts = Vec::new();
    for part in from.split('/').chain(relative.split('/')) {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()?),
            name => parts.push(name),
        }
    }
    Some(parts.join("/"))
}

fn lines(renders: &Renders) -> impl Iterator<Item = &str> {
    renders.values().flatten().flat_map(|manifests| manifests.lines())
}

/// The template behind each manifest, as Helm names it.
fn sources(renders: &Renders) -> Vec<&str> {
    lines(renders).filter_map(|line| line.strip_prefix("# Source: ")).collect()
}

fn image(line: &str) -> Option<&str> {
    let value = line.trim_start().trim_start_matches("- ").strip_prefix("image:")?;
    Some(unquoted(value)).filter(|image| !image.is_empty() && !image.contains([' ', '{', '|', '>']))
}

fn unquoted(value: &str) -> &str {
    value.split(" #").next().unwrap_or(value).trim().trim_matches(['"', '\''])
}
