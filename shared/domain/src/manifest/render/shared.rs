//! Giving an app its own copy of the Kustomize bases and the charts that it takes from elsewhere in the template.
//!
//! With a copy in each app, a base is upgraded, merged and rolled back as the app's own files are. An app that is added
//! from a newer commit changes no neighbour, and the parent Application never deploys a base by itself.

use std::collections::BTreeSet;

use crate::manifest::files::{File, Folder, resolve_in};
use crate::manifest::text::{Splice, splice};
use crate::manifest::yaml::{Node, Yaml};
use crate::model::declaration;
use crate::model::ids::AppDir;
use crate::model::limits::{APP_FOLDER_BYTES, FILES_IN_APP};

/// Below this folder of the app, each base has the path that it has in the template's repository.
pub const SHARED: &str = "_shared";
const KUSTOMIZATIONS: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];
const BASE_FIELDS: [&str; 3] = ["resources", "bases", "components"];
/// Charts in charts, which ends a circle of them too.
const DEEPEST_CHART: usize = 5;

/// Where a file of the app at `app` is written in the template's repository.
pub fn origin(app: &str, file: &str) -> String {
    match file.strip_prefix(SHARED) {
        Some(rest) if rest.is_empty() || rest.starts_with('/') => rest.trim_start_matches('/').to_owned(),
        _ => format!("{app}/{file}"),
    }
}

/// The app's files with those copies. `root` is the template's path in its repository. `read` gives the files at or below
/// a path there, by their whole paths, and none for a path that it lacks. Such a base is left for the checks to name.
///
/// It stops once the folder is over its limits, which the template's compiler then refuses.
pub fn with_shared<E>(
    root: &str,
    dir: &AppDir,
    files: Folder,
    read: impl Fn(&str) -> Result<Folder, E>,
) -> Result<Folder, E> {
    let root = if root.is_empty() { String::new() } else { format!("{root}/") };
    let mut gathering = Gathering { app: format!("{root}apps/{dir}"), root, files, read };
    let mut done = BTreeSet::new();
    loop {
        let is_due = |path: &&String| KUSTOMIZATIONS.contains(&split(path).1) && !done.contains(*path);
        let Some(path) = gathering.files.keys().find(is_due).cloned().filter(|_| !is_too_large(&gathering.files))
        else {
            break;
        };
        gathering.follow_kustomization(&path)?;
        done.insert(path);
    }
    for chart in Vec::from_iter(gathering.files.keys().filter(|path| split(path).1 == "Chart.yaml").cloned()) {
        let folder = split(&chart).0;
        gathering.follow_chart(folder, &origin(&gathering.app, folder), 0)?;
    }
    Ok(gathering.files)
}

pub(super) fn is_too_large(files: &Folder) -> bool {
    files.len() > FILES_IN_APP || files.values().map(|file| file.bytes.len()).sum::<usize>() > APP_FOLDER_BYTES
}

struct Gathering<R> {
    /// Empty, or with a slash at its end.
    root: String,
    app: String,
    files: Folder,
    read: R,
}

impl<E, R: Fn(&str) -> Result<Folder, E>> Gathering<R> {
    fn follow_kustomization(&mut self, path: &str) -> Result<(), E> {
        let file = self.files[path].clone();
        let Some((text, Some(yaml))) = file.text().map(|text| (text, parse(text))) else { return Ok(()) };
        let (written_in, copied_to) = (origin(&self.app, split(path).0), format!("{}/{}", self.app, split(path).0));
        let fields = yaml.documents.iter().flat_map(|document| BASE_FIELDS.map(|field| document.get(field)));
        let mut splices: Vec<Splice> = Vec::new();
        for item in fields.flatten().flat_map(Node::items) {
            let Some((start, reference)) = fixed_part(text, item) else { continue };
            let Some(target) = resolve_in(&written_in, reference) else { continue };
            let place = if self.copy_base(&target)? { format!("{}/{SHARED}/{target}", self.app) } else { target };
            if resolve_in(&copied_to, reference).as_ref() != Some(&place) {
                splices.push((start..start + reference.len(), relative(&copied_to, &place)));
            }
        }
        self.files.insert(path.to_owned(), File { kind: file.kind, bytes: splice(text, splices).into() });
        Ok(())
    }

    /// Returns whether it is copied. What the tenant gets anyway is not: the app itself, `base/`, and another app.
    fn copy_base(&mut self, target: &str) -> Result<bool, E> {
        if is_within(target, &self.app)
            || is_within(&self.app, target)
            || is_within(target, &format!("{}base", self.root))
        {
            return Ok(false);
        }
        let neighbour = target.strip_prefix(&format!("{}apps/", self.root)).and_then(|rest| rest.split('/').next());
        if let Some(name) = neighbour.filter(|name| name.parse::<AppDir>().is_ok())
            && (self.read)(&format!("{}apps/{name}", self.root))?.iter().any(makes_an_app)
        {
            return Ok(false);
        }
        let found = (self.read)(target)?;
        let exists = !found.is_empty();
        for (path, file) in found {
            self.files.entry(format!("{SHARED}/{path}")).or_insert(file);
        }
        Ok(exists)
    }

    /// A dependency that is in `charts/` needs no `helm dependency build`, so `Chart.yaml` and its lock stay as they are.
    fn follow_chart(&mut self, folder: &str, written_in: &str, depth: usize) -> Result<(), E> {
        let inside = |name: &str| if folder.is_empty() { name.to_owned() } else { format!("{folder}/{name}") };
        let chart = self.files.get(&inside("Chart.yaml")).and_then(File::text).and_then(parse);
        let Some(chart) = chart.filter(|_| depth < DEEPEST_CHART) else { return Ok(()) };
        for dependency in chart.documents.iter().filter_map(|it| it.get("dependencies")).flat_map(Node::items) {
            let name = dependency.get("name").and_then(Node::text).filter(|name| !name.contains('/'));
            let path = dependency.get("repository").and_then(|url| url.text()?.strip_prefix("file://"));
            let Some((name, target)) = name.zip(path.and_then(|path| resolve_in(written_in, path))) else { continue };
            let place = inside(&format!("charts/{name}"));
            let is_packed = |path: &str| path.starts_with(&format!("{place}-")) && path.ends_with(".tgz");
            let is_there = self.files.keys().any(|path| is_within(path, &place) || is_packed(path));
            let is_own = depth == 0 && is_within(&target, &self.app);
            if is_there || is_own || is_within(&self.app, &target) || is_too_large(&self.files) {
                continue;
            }
            for (path, file) in (self.read)(&target)? {
                self.files.insert(format!("{place}{}", &path[target.len()..]), file);
            }
            self.follow_chart(&place, &target, depth + 1)?;
        }
        Ok(())
    }
}

/// With each placeholder blanked out, since `${{` is no YAML between braces. No byte moves.
fn parse(text: &str) -> Option<Yaml> {
    let mut masked = text.to_owned();
    for (start, _) in text.match_indices("${{") {
        let length = text[start..].lines().next().and_then(|line| line.find("}}")).map_or(0, |end| end + 2);
        masked.replace_range(start..start + length, &"x".repeat(length));
    }
    Yaml::parse(&masked).ok()
}

/// A relative path as far as no placeholder decides it, and where that starts in `text`.
fn fixed_part<'a>(text: &'a str, item: &Node) -> Option<(usize, &'a str)> {
    let written = text[item.span.clone()].trim_matches(['"', '\'']);
    let start = item.span.start + text[item.span.clone()].find(written)?;
    let fixed = match written.split_once("${{") {
        Some((before, _)) => before.rsplit_once('/')?.0,
        None => written,
    };
    let is_local = item.text().is_some() && !written.contains([':', '@']) && !written.starts_with('/');
    is_local.then_some((start, fixed))
}

/// A folder with neither a declaration nor a place for a tag cannot be turned on.
fn makes_an_app((path, file): (&String, &File)) -> bool {
    let takes_tag = |rest: &str| ["app.tag", "app.image"].iter().any(|name| rest.trim_start().starts_with(name));
    split(path).1 == declaration::FILE || file.text().is_some_and(|text| text.split("${{").skip(1).any(takes_tag))
}

/// The folder and the name.
fn split(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or(("", path))
}

fn is_within(path: &str, folder: &str) -> bool {
    path.strip_prefix(folder).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

fn relative(folder: &str, target: &str) -> String {
    let [from, to] = [folder, target].map(|path| Vec::from_iter(path.split('/').filter(|step| !step.is_empty())));
    let common = from.iter().zip(&to).take_while(|(a, b)| a == b).count();
    [vec![".."; from.len() - common], to[common..].to_vec()].concat().join("/")
}
