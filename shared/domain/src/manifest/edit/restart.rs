//! Restarting the pods whose configuration an upgrade changed, by an annotation on their template.
//!
//! The annotation is no part of a render and no hand edit, so it is taken out before files are compared or merged.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::manifest::files::{File, Folder, is_yaml};
use crate::manifest::text::{Splice, line_break, line_start, splice};
use crate::manifest::yaml::object::{Id, declares, id_of};
use crate::manifest::yaml::{Node, Yaml};
use crate::short_hash;

const STAMP: &str = "tenantry.io/config";
const ADDED_PARENT: &str = "annotations: # Tenantry changes the next line to restart the pods.";
/// A job reads its configuration at each run, and its template cannot change.
const LONG_RUNNING: [&str; 4] = ["DaemonSet", "Deployment", "Rollout", "StatefulSet"];

/// The keys and values of each ConfigMap and Secret.
#[derive(Clone, Default, PartialEq)]
pub struct Configuration(BTreeMap<Id, BTreeMap<String, String>>);

impl Configuration {
    /// With what `folder` declares in the place of anything of the same name.
    pub fn with(mut self, folder: &Folder) -> Self {
        let mut declared = Self::default();
        for (_, text, yaml) in manifests_with(folder, &["ConfigMap", "Secret", "disableNameSuffixHash"]) {
            let value = |node: &Node| node.text().unwrap_or(&text[node.span.clone()]).to_owned();
            for document in &yaml.documents {
                if let Some(id) = id_of(document).filter(|(kind, _)| kind == "ConfigMap" || kind == "Secret") {
                    let data = ["data", "binaryData", "stringData"].into_iter().filter_map(|field| document.get(field));
                    // A Kustomize patch names the same object again, and either may hold what pods read.
                    let values = declared.0.entry(id).or_default();
                    for (key, text) in data.flat_map(Node::entries) {
                        values.entry(value(key)).or_default().push_str(&format!("{:?}", value(text)));
                    }
                }
                // Otherwise Kustomize puts a hash in the name, and that restarts the pods.
                if text.contains("disableNameSuffixHash: true") {
                    declared.add_generated(document, text, folder);
                }
            }
        }
        self.0.extend(declared.0);
        self
    }

    fn add_generated(&mut self, kustomization: &Node, text: &str, folder: &Folder) {
        for (field, kind) in [("configMapGenerator", "ConfigMap"), ("secretGenerator", "Secret")] {
            for generator in kustomization.get(field).map_or(&[][..], Node::items) {
                let (name, written) = (generator.get("name").and_then(Node::text), &text[generator.span.clone()]);
                let sources =
                    folder.iter().filter(|(path, _)| written.contains(path.rsplit('/').next().unwrap_or(path)));
                let whole: String = sources.map(|(_, file)| short_hash(&file.bytes, 16)).collect();
                let values = BTreeMap::from([(String::new(), whole + written)]);
                self.0.insert((kind.to_owned(), name.unwrap_or_default().to_owned()), values);
            }
        }
    }

    /// The values that the pods under `node` read.
    fn read_by<'a>(&'a self, node: &Node, values: &mut Vec<(&'a String, &'a String)>) {
        for (key, value) in node.entries() {
            let kind = match key.text() {
                Some("configMap" | "configMapRef" | "configMapKeyRef") => "ConfigMap",
                Some("secret" | "secretRef" | "secretKeyRef") => "Secret",
                _ => {
                    self.read_by(value, values);
                    continue;
                }
            };
            let name = value.get("name").or(value.get("secretName")).and_then(Node::text).unwrap_or_default();
            let only = value.get("key").and_then(Node::text);
            let all = self.0.get(&(kind.to_owned(), name.to_owned())).into_iter().flatten();
            values.extend(all.filter(|(key, _)| key.is_empty() || only.is_none_or(|only| only == *key)));
        }
        node.items().iter().for_each(|item| self.read_by(item, values));
    }
}

fn workload_files(folder: &Folder) -> impl Iterator<Item = (&String, &str, Arc<Yaml>)> {
    manifests_with(folder, &LONG_RUNNING)
}

/// Parsing takes most of an upgrade's time, so a file that has none of `words` is passed over.
fn manifests_with<'a>(folder: &'a Folder, words: &'a [&str]) -> impl Iterator<Item = (&'a String, &'a str, Arc<Yaml>)> {
    let texts = folder.iter().filter(|(path, _)| is_yaml(path)).filter_map(|(path, file)| Some((path, file.text()?)));
    let texts = texts.filter(|(_, text)| words.iter().any(|word| text.contains(word)));
    texts.filter_map(|(path, text)| Some((path, text, Yaml::parse_shared(text).ok()?)))
}

fn pod_templates(yaml: &Yaml) -> impl Iterator<Item = (Id, &Node)> {
    yaml.documents.iter().filter_map(|document| {
        let id = id_of(document).filter(|(kind, _)| LONG_RUNNING.contains(&kind.as_str()))?;
        Some((id, document.get("spec")?.get("template")?))
    })
}

pub fn without_stamps(folder: &Folder) -> Folder {
    let unstamp = |file: &File| match file.text().filter(|text| text.contains(STAMP)) {
        Some(text) => File { kind: file.kind, bytes: remove_stamps(text).into() },
        None => file.clone(),
    };
    folder.iter().map(|(path, file)| (path.clone(), unstamp(file))).collect()
}

fn remove_stamps(text: &str) -> String {
    let indent = |line: &str| line.len() - line.trim_start().len();
    let is_stamp = |line: &&str| line.trim_start().strip_prefix(STAMP).is_some_and(|rest| rest.starts_with(": "));
    let lines: Vec<&str> = text.split_inclusive('\n').filter(|line| !is_stamp(line)).collect();
    let is_left_empty = |index: usize| {
        let next = lines[index + 1..].iter().find(|line| !line.trim().is_empty());
        lines[index].trim() == ADDED_PARENT && next.is_none_or(|next| indent(next) <= indent(lines[index]))
    };
    (0..lines.len()).filter(|&index| !is_left_empty(index)).map(|index| lines[index]).collect()
}

/// The stamp of each workload.
pub type Stamps = BTreeMap<Id, Option<String>>;

pub fn stamps_of(folder: &Folder) -> Stamps {
    let stamp = |pod: &Node| Some(pod.get("metadata")?.get("annotations")?.get(STAMP)?.text()?.to_owned());
    let mut stamps = Stamps::new();
    for (_, _, yaml) in workload_files(folder) {
        stamps.extend(pod_templates(&yaml).map(|(id, pod)| (id, stamp(pod))));
    }
    stamps
}

/// Puts `stamps` on a folder that has none. Also returns the workloads that leave no line for theirs.
pub fn with_stamps(mut folder: Folder, stamps: &Stamps) -> (Folder, Vec<String>) {
    let (mut stamped, mut missed) = (Folder::new(), Vec::new());
    if stamps.values().all(Option::is_none) {
        return (folder, missed);
    }
    for (path, text, yaml) in workload_files(&folder) {
        let mut splices = Vec::new();
        for (id, pod) in pod_templates(&yaml) {
            match stamps.get(&id).and_then(Option::as_ref).map(|value| insertion(text, pod, value)) {
                Some(None) => missed.push(format!("{} {}", id.0, id.1)),
                insertion => splices.extend(insertion.flatten()),
            }
        }
        stamped.insert(path.clone(), File { kind: folder[path].kind, bytes: splice(text, splices).into() });
    }
    folder.extend(stamped);
    (folder, missed)
}

/// [`with_stamps`] for `changed`, with new ones where pods read something that has changed since `present`.
/// `None` if no pod does.
pub fn restamp(
    present: &Folder,
    changed: &Folder,
    (before, after): (&Configuration, &Configuration),
) -> Option<(Folder, Vec<String>)> {
    if before == after {
        return None;
    }
    let (earlier, mut stamps, mut is_renewed) = (stamps_of(present), stamps_of(changed), false);
    for (_, _, yaml) in workload_files(changed) {
        for (id, pod) in pod_templates(&yaml) {
            // A workload that is new starts anyway, and so does one that a rollback has given its earlier stamp.
            let Some(earlier) = earlier.get(&id).filter(|earlier| stamps.get(&id) == Some(earlier)) else { continue };
            let (mut old, mut new) = (Vec::new(), Vec::new());
            before.read_by(pod, &mut old);
            after.read_by(pod, &mut new);
            if old != new {
                stamps.insert(id, Some(short_hash(serde_json::json!([earlier, new]).to_string(), 12)));
                is_renewed = true;
            }
        }
    }
    is_renewed.then(|| with_stamps(without_stamps(changed), &stamps))
}

fn insertion(text: &str, pod: &Node, value: &str) -> Option<Splice> {
    let metadata = pod.get("metadata")?;
    let annotations = metadata.get("annotations");
    let mapping = annotations.unwrap_or(metadata);
    let first = mapping.entries().first()?.0.span.start;
    let at = line_start(text, first);
    let (indent, newline) = (&text[at..first], line_break(text));
    let lines = match annotations {
        _ if text[mapping.span.start..].starts_with('{') || !indent.trim().is_empty() => return None,
        Some(_) => format!("{indent}{STAMP}: \"{value}\"{newline}"),
        None => format!("{indent}{ADDED_PARENT}{newline}{indent}  {STAMP}: \"{value}\"{newline}"),
    };
    Some((at..at, lines))
}

/// Only Helm can tell what a chart's configuration comes to, so the chart must restart its pods itself.
pub fn is_chart_without_checksum(app: &Folder) -> bool {
    let lines = || app.values().filter_map(File::text).flat_map(str::lines);
    app.contains_key("Chart.yaml")
        && lines().any(|line| declares(line, "ConfigMap") || declares(line, "Secret"))
        && !lines().any(|line| line.contains("sha256sum") || line.contains("reloader.stakater.com"))
}
