//! What a kustomization or a chart takes from outside its app's folder.

use std::collections::BTreeSet;

use crate::source::{CHART, KUSTOMIZATIONS, Source};
use crate::stand_in::{TENANT, UNKNOWN};
use crate::tree::{Node, Place};

const BASE_FIELDS: [&str; 3] = ["resources", "bases", "components"];

/// A path that leaves the app's folder.
pub struct Base {
    /// From the tenant's folder, so it starts with `../` if it leaves that too.
    pub path: String,
    /// Where the app names it, or names what leads to it.
    pub place: Place,
}

impl Base {
    pub fn leaves_tenant(&self) -> bool {
        self.path.split('/').next() == Some("..")
    }

    pub fn is_known(&self) -> bool {
        !self.path.contains(UNKNOWN) && !self.path.contains(TENANT)
    }
}

/// `sources` are all the folders that a tenant gets. An overlay that nothing refers to is not followed.
pub fn bases(app: &Source<'_>, sources: &[Source<'_>]) -> Vec<Base> {
    let (mut found, mut seen) = (Vec::new(), BTreeSet::new());
    let mut waiting: Vec<(String, Option<Place>)> = vec![(join(&app.folder, &app.at_start("")), None)];
    while let Some((folder, entry)) = waiting.pop() {
        let Some(source) = holder(&folder, sources) else { continue };
        for (reference, place) in references(source, &folder) {
            let path = join(&folder, &reference);
            let place = entry.clone().unwrap_or(place);
            if !seen.insert(path.clone()) {
                continue;
            }
            if app.inside(&path).is_some() {
                waiting.push((path, None));
            } else {
                waiting.push((path.clone(), Some(place.clone())));
                found.push(Base { path, place });
            }
        }
    }
    found
}

/// The copied folder that has a file or a folder at `path`.
pub fn holder<'a, 'b>(path: &str, sources: &'a [Source<'b>]) -> Option<&'a Source<'b>> {
    sources.iter().find(|source| {
        source.inside(path).is_some_and(|inner| {
            let is_at = |file: &String| inner.is_empty() || file == inner || file.starts_with(&format!("{inner}/"));
            source.filled.keys().any(is_at)
        })
    })
}

/// The relative paths that the kustomization or the chart in `folder` builds on.
fn references(source: &Source<'_>, folder: &str) -> Vec<(String, Place)> {
    let inner = source.inside(folder).unwrap_or_default();
    let read = |name: &str| source.documents(&join(inner, name)).ok()?.into_iter().next();
    let mut found = Vec::new();
    if let Some(kustomization) = KUSTOMIZATIONS.into_iter().find_map(read) {
        for item in BASE_FIELDS.into_iter().flat_map(|field| kustomization.items_at(field)) {
            found.extend(item.text().filter(|path| !is_remote(path)).map(|path| (path.to_owned(), item.place.clone())));
        }
    } else if let Some(chart) = read(CHART) {
        let is_vendored = |dependency: &Node| {
            let start = join(inner, &format!("charts/{}", dependency.text_at("name").unwrap_or_default()));
            source.filled.keys().any(|file| file.starts_with(&start))
        };
        for dependency in chart.items_at("dependencies").iter().filter(|it| !is_vendored(it)) {
            let path = dependency.text_at("repository").and_then(|url| url.strip_prefix("file://"));
            found.extend(path.map(|path| (path.to_owned(), dependency.place.clone())));
        }
    }
    found.retain(|(path, _)| !path.starts_with('/'));
    found
}

pub fn is_remote(path: &str) -> bool {
    path.contains("://") || path.contains('@') || path.to_lowercase().contains("github.com")
}

/// `path` from `folder`, with no `.`, and `..` only at its start.
pub fn join(folder: &str, path: &str) -> String {
    let mut names = Vec::new();
    for name in folder.split('/').chain(path.split('/')) {
        match name {
            "" | "." => {}
            ".." if names.last().is_some_and(|last| *last != "..") => drop(names.pop()),
            name => names.push(name),
        }
    }
    names.join("/")
}
