//! Finding the volume claims that a folder deploys, and those that a change to it would delete.
//!
//! Neither Helm nor Kustomize is run. Where they would decide, the answer is a doubt, which needs confirming too.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;

use flate2::read::GzDecoder;

use super::named_templates::NamedTemplates;
use crate::manifest::files::{File, FileKind, Folder, is_yaml, resolve_in};
use crate::manifest::yaml::object::{declares, id_of};
use crate::manifest::yaml::{Node, Yaml};
use crate::model::limits::APP_FOLDER_BYTES;

/// Charts in charts in charts.
const DEEPEST_PACKING: usize = 5;
/// Charts name the values that decide on their claims with these words.
const STORAGE_WORDS: [&str; 6] = ["persist", "volume", "storage", "pvc", "claim", "nameoverride"];

/// Both in words.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Volumes {
    /// Volume claims, and namespaces, which take theirs with them.
    pub claims: BTreeSet<String>,
    /// Why there may be more.
    pub doubts: BTreeSet<String>,
}

/// A folder with its packed charts opened.
#[derive(Default)]
struct Contents {
    texts: BTreeMap<String, String>,
    found: Volumes,
    /// The files that declare a claim.
    sources: BTreeSet<String>,
    /// Of those that only Helm can read, the lines that decide whether the claim exists, and its name.
    deciding: BTreeSet<String>,
}

impl Volumes {
    pub fn of(folder: &Folder) -> Self {
        Contents::of(folder).found
    }

    pub fn lost(before: &Folder, after: &Folder) -> Self {
        let (before, after) = (Contents::of(before), Contents::of(after));
        let claims = &before.found.claims - &after.found.claims;
        let mut doubts = &before.found.doubts - &after.found.doubts;
        let is_condition = |line: &&String| line.contains("if ") || line.contains("range ");
        let has_new_condition = after.deciding.difference(&before.deciding).any(|line| is_condition(&line));
        if claims.is_empty()
            && !before.deciding.is_empty()
            && (!before.deciding.is_subset(&after.deciding) || has_new_condition)
        {
            doubts.insert("the chart's template of a claim changes".to_owned());
        }
        if before.found != Self::default() {
            let (old, new) = (before.layered_values(), after.layered_values());
            let layered = old.symmetric_difference(&new).find(|(key, _)| before.is_deciding_value(key));
            doubts.extend(
                layered.filter(|_| claims.is_empty()).map(|(key, _)| format!("{key} changes in the value files")),
            );
            for (path, old) in &before.texts {
                let new = after.texts.get(path).map_or("", String::as_str);
                let setting = (old != new).then(|| before.deciding_setting(path, old, new)).flatten();
                doubts.extend(
                    setting.filter(|_| claims.is_empty()).map(|setting| format!("{setting} changes in {path}")),
                );
            }
        }
        Self { claims, doubts }
    }
}

fn file_name(path: &str) -> &str {
    path.trim_end_matches('/').rsplit('/').next().unwrap_or(path)
}

/// Whether `target`, named in the file at `path`, is a URL or lies outside the folder.
fn leads_outside(path: &str, target: &str) -> bool {
    let is_remote = target.contains(':') || target.starts_with("github.com/");
    is_remote || target.starts_with('/') || target.matches("..").count() > path.matches('/').count()
}

fn code_of(text: &str) -> impl Iterator<Item = &str> {
    text.lines().map(str::trim).filter(|line| !line.starts_with('#'))
}

fn declares_claim(text: &str) -> bool {
    code_of(text).any(|line| line.contains("volumeClaimTemplate") || declares(line, "PersistentVolumeClaim"))
}

fn is_kustomization(path: &str) -> bool {
    file_name(path).to_ascii_lowercase().starts_with("kustomization")
}

impl Contents {
    fn of(folder: &Folder) -> Self {
        let mut contents = Self::default();
        let mut budget = APP_FOLDER_BYTES as u64;
        for (path, file) in folder {
            contents.open(path, file, (0, &mut budget));
        }
        let texts = contents.texts.clone();
        let named = NamedTemplates::of(texts.values());
        for (path, text) in &texts {
            contents.search(path, text, &named);
        }
        contents
    }

    fn open(&mut self, path: &str, file: &File, (depth, budget): (usize, &mut u64)) {
        let is_packed = path.ends_with(".tgz") || path.ends_with(".tar.gz");
        let could_deploy = is_packed
            || is_yaml(path)
            || path.ends_with(".json")
            || matches!(file.kind, FileKind::Submodule | FileKind::SymbolicLink);
        // What a link leads to inside the folder is read under its own name.
        if file.kind == FileKind::SymbolicLink && !leads_outside(path, &String::from_utf8_lossy(&file.bytes)) {
            return;
        }
        if let Some(text) = file.text() {
            self.texts.insert(path.to_owned(), text.to_owned());
            if !is_packed {
                return;
            }
        }
        match (is_packed && depth < DEEPEST_PACKING).then(|| unpack(&file.bytes, budget).ok()).flatten() {
            Some(files) => {
                // The archive's own name holds the chart's version, which must not make its claims new ones.
                let beside = &path[..path.len() - file_name(path).len()];
                files.iter().for_each(|(name, file)| self.open(&format!("{beside}{name}"), file, (depth + 1, budget)));
            }
            None if could_deploy => drop(self.found.doubts.insert(format!("{path} cannot be read"))),
            None => {}
        }
    }

    fn search(&mut self, path: &str, text: &str, named_templates: &NamedTemplates<'_>) {
        let code = || code_of(text);
        let has_claim = declares_claim(text) || named_templates.reached_from(text).into_iter().any(declares_claim);
        let names_others = ["Chart.yaml", "requirements.yaml"].contains(&file_name(path)) || is_kustomization(path);
        let has_kind = |kinds: &[&str]| code().any(|line| kinds.iter().any(|kind| declares(line, kind)));
        if !has_claim && !names_others && !has_kind(&["Namespace", "Application", "HelmRelease"]) {
            return;
        }

        let yaml = Yaml::parse(text).ok();
        let nodes = yaml.iter().flat_map(Yaml::nodes).map(|(node, _)| node);
        let named: Vec<String> = nodes.flat_map(claims_in).collect();
        let is_templated = text.contains("{{") && path.contains("templates/");
        if has_claim && (named.is_empty() || is_templated) {
            self.found.claims.insert(format!("the one in {path}"));
            let decides = |line: &&str| ["name:", "kind:", "if ", "range "].iter().any(|word| line.contains(word));
            for line in code().filter(decides) {
                let called = named_templates.reached_from(line).into_iter().flat_map(code_of);
                self.deciding.extend(called.chain([line]).map(str::to_owned));
            }
        } else {
            self.found.claims.extend(named);
        }
        self.sources.extend(has_claim.then(|| path.to_owned()));
        for document in yaml.iter().flat_map(|yaml| &yaml.documents) {
            let remote = self.remote_sources(path, document);
            self.found.doubts.extend(remote.into_iter().map(|source| format!("{source} is not in the folder")));
        }
    }

    /// What the document deploys from elsewhere.
    fn remote_sources(&self, path: &str, document: &Node) -> Vec<String> {
        let items = |key| document.get(key).map_or(&[][..], Node::items).iter();
        let field = |item: &Node, key| item.get(key).and_then(Node::text).unwrap_or_default().to_owned();
        let beside = &path[..path.len() - file_name(path).len()];
        let charts = items("dependencies").chain(items("helmCharts"));
        let charts = charts
            .filter(|chart| !self.texts.contains_key(&format!("{beside}charts/{}/Chart.yaml", field(chart, "name"))));
        let mut remote = Vec::from_iter(
            charts.map(|chart| format!("the chart {} {}", field(chart, "name"), field(chart, "version"))),
        );

        let sources = ["resources", "bases", "components"].into_iter().flat_map(items).filter_map(Node::text);
        remote.extend(
            sources
                .filter(|source| leads_outside(path, source))
                .filter(|_| is_kustomization(path))
                .map(without_credentials),
        );
        let nested = id_of(document).filter(|(kind, _)| kind == "Application" || kind == "HelmRelease");
        remote.extend(nested.map(|(kind, name)| format!("what {kind} {name} deploys")));
        remote
    }

    /// What the files that Argo CD lays over the chart's values come to.
    fn layered_values(&self) -> BTreeSet<(String, String)> {
        let mut layered: BTreeSet<(String, String)> = BTreeSet::new();
        for (path, source) in self.texts.iter().filter(|(path, _)| file_name(path).starts_with(".argocd-source")) {
            let (Ok(yaml), beside) = (Yaml::parse(source), &path[..path.len() - file_name(path).len()]) else {
                continue;
            };
            let lists = yaml.documents.iter().filter_map(|document| document.get("helm")?.get("valueFiles"));
            for name in lists.flat_map(Node::items).filter_map(Node::text) {
                let file =
                    resolve_in(&format!("app/{beside}"), name).and_then(|it| self.texts.get(it.strip_prefix("app/")?));
                let layer = settings(file.map_or("", String::as_str));
                layered.retain(|(key, _)| layer.iter().all(|(later, _)| later != key));
                layered.extend(layer);
            }
        }
        layered
    }

    fn is_deciding_value(&self, key: &str) -> bool {
        let is_subchart =
            |name: &str| self.texts.iter().any(|(path, text)| file_name(path) == "Chart.yaml" && text.contains(name));
        STORAGE_WORDS.iter().any(|word| key.to_ascii_lowercase().contains(word))
            || key.strip_suffix(".enabled").is_some_and(is_subchart)
            || self.deciding.iter().any(|line| line.contains(&format!(".Values.{key}")))
    }

    /// A changed setting in a values file or a kustomization that can drop or rename a claim.
    fn deciding_setting(&self, path: &str, old: &str, new: &str) -> Option<String> {
        let is_values = file_name(path).starts_with("values") && is_yaml(path);
        if !is_values && !is_kustomization(path) {
            return None;
        }
        let (old, new) = (settings(old), settings(new));
        let decides = |setting @ (key, value): &&(String, String)| match key.as_str() {
            "namePrefix" | "nameSuffix" | "namespace" if !is_values => true,
            "resources" | "bases" | "components" if !is_values => {
                let holds_claim = |source: &String| source.split('/').any(|name| name == file_name(value));
                old.contains(setting) && self.sources.iter().any(holds_claim)
            }
            _ if !is_values && !key.starts_with("helmCharts") => {
                value.contains("$patch: delete") && new.contains(setting)
            }
            _ => self.is_deciding_value(key),
        };
        old.symmetric_difference(&new).find(decides).map(|(key, _)| key.clone())
    }
}

/// A URL may hold a token before its host, or in any parameter but the one that names a revision.
fn without_credentials(source: &str) -> String {
    let (address, query) = source.split_once('?').unwrap_or((source, ""));
    let revision =
        query.split('&').find(|parameter| parameter.starts_with("ref=") || parameter.starts_with("version="));
    let address = address.rsplit('@').next().unwrap_or(address);
    revision.map_or_else(|| address.to_owned(), |revision| format!("{address}?{revision}"))
}

fn claims_in(object: &Node) -> Vec<String> {
    let Some((kind, name)) = id_of(object) else { return Vec::new() };
    if kind == "PersistentVolumeClaim" || kind == "Namespace" {
        return vec![format!("{kind} {name}")];
    }
    let templates = object.get("spec").and_then(|spec| spec.get("volumeClaimTemplates"));
    let claim = |template: &Node| {
        let claim = template.get("metadata").and_then(|it| it.get("name")?.text()).unwrap_or("a claim");
        format!("{claim} of {kind} {name}")
    };
    templates.map_or(&[][..], Node::items).iter().map(claim).collect()
}

/// Each scalar, with the keys that lead to it.
fn settings(text: &str) -> BTreeSet<(String, String)> {
    fn visit(node: &Node, path: &str, found: &mut BTreeSet<(String, String)>) {
        found.extend(node.text().map(|value| (path.to_owned(), value.to_owned())));
        node.items().iter().for_each(|item| visit(item, path, found));
        for (key, value) in node.entries() {
            visit(value, format!("{path}.{}", key.text().unwrap_or_default()).trim_start_matches('.'), found);
        }
    }
    let mut found = BTreeSet::new();
    Yaml::parse(text).iter().flat_map(|yaml| &yaml.documents).for_each(|document| visit(document, "", &mut found));
    found
}

/// `budget` is how many bytes may still be unpacked.
fn unpack(packed: &[u8], budget: &mut u64) -> std::io::Result<Folder> {
    let mut unpacked = Vec::new();
    *budget -= GzDecoder::new(packed).take(*budget).read_to_end(&mut unpacked)? as u64;
    if *budget == 0 {
        return Err(std::io::ErrorKind::FileTooLarge.into());
    }
    let mut files = Folder::new();
    for entry in tar::Archive::new(unpacked.as_slice()).entries()? {
        let (mut entry, mut bytes) = (entry?, Vec::new());
        if entry.header().entry_type() == tar::EntryType::Regular {
            entry.read_to_end(&mut bytes)?;
            let path = entry.path()?.to_string_lossy().trim_start_matches("./").to_owned();
            files.insert(path, File { kind: FileKind::Regular, bytes });
        }
    }
    Ok(files)
}
