//! Putting the tenant's namespace where an app's files name the one that they go to today.

use std::collections::BTreeSet;
use std::ops::Range;

use tenantry_domain::manifest::{Folder, Yaml, YamlNode};

use super::app::rewrite;

const PLACEHOLDER: &str = "${{ tenant.namespace }}";

/// Returns notes.
pub fn put_placeholders(files: &mut Folder) -> Vec<String> {
    let (mut own, mut notes) = (BTreeSet::new(), Vec::new());
    for (path, file) in files.iter() {
        for document in parse(path, &String::from_utf8_lossy(&file.bytes)).iter().flat_map(|yaml| &yaml.documents) {
            let name = match document.get("metadata") {
                Some(metadata) if is_namespace(document) => metadata.get("name"),
                _ if path.to_lowercase().contains("kustomization") => document.get("namespace"),
                metadata => metadata.and_then(|metadata| metadata.get("namespace")),
            };
            own.extend(name.and_then(YamlNode::text).filter(|name| !name.is_empty()).map(str::to_owned));
        }
    }
    if own.len() > 1 {
        notes.push(format!("the namespaces {} all become the tenant's", tenantry_domain::join(&own)));
    }
    for (path, file) in files.iter_mut() {
        rewrite(file, |text| {
            let Some(yaml) = parse(path, text) else { return text.to_owned() };
            let mut edits: Vec<(Range<usize>, &str)> = Vec::new();
            // To turn the app off would otherwise delete the namespace, with every other app in it.
            for document in yaml.documents.iter().filter(|document| is_namespace(document)) {
                notes.push(format!("the Namespace in {path} is left out, since each tenant has its own"));
                edits.push((document.span.clone(), "# Each tenant has its own namespace."));
            }
            for value in yaml.nodes().into_iter().filter_map(|(node, _)| node.get("namespace")) {
                let is_cut = edits.iter().any(|(range, _)| range.contains(&value.span.start));
                if !is_cut && value.text().is_some_and(|name| own.contains(name)) {
                    edits.push((value.span.clone(), PLACEHOLDER));
                }
            }
            edits.sort_by_key(|(range, _)| std::cmp::Reverse(range.start));
            let mut text = text.to_owned();
            edits.into_iter().for_each(|(range, new)| text.replace_range(range, new));
            own.iter().fold(text, |text, name| text.replace(&format!(".{name}.svc"), &format!(".{PLACEHOLDER}.svc")))
        });
    }
    notes
}

fn is_namespace(document: &YamlNode) -> bool {
    document.get("kind").and_then(YamlNode::text) == Some("Namespace")
}

/// `None` for a chart's template, which has the release's namespace, and for what is not YAML.
fn parse(path: &str, text: &str) -> Option<Yaml> {
    let is_yaml = [".yaml", ".yml", ".json", "Kustomization"].iter().any(|ending| path.ends_with(ending));
    // Of the same length, so that every span holds.
    let masked = text.replace("${{ ", "x___").replace(" }}", "___");
    Yaml::parse_file(path, &masked).ok().filter(|_| is_yaml && !masked.contains("{{"))
}
