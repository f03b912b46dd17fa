//! What a save changes in a record, a line for each field.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use crate::records::Kind;

/// The fields that a file sets, as a reply has them.
fn fields(kind: Kind) -> &'static [&'static str] {
    match kind {
        Kind::Role => &["permissions", "groups", "scopes", "app_groups"],
        Kind::ImageSetting => &["alias", "is_required", "template_dir"],
        Kind::AppGroup => &[
            "env",
            "vars",
            "registry",
            "template",
            "docker_infos",
            "apps",
            "pin_digests",
            "tiers",
            "default_tier",
            "deadline_seconds",
            "shared_secrets",
            "strategy",
            "promote_from",
            "auto_promote",
            "follow",
            "protected",
            "notify",
        ],
        Kind::AppPlane => &["app_group", "git", "env", "vars", "provisioner", "cluster", "leftovers"],
        Kind::Tenant => &["app_plane", "display_name", "labels", "tier", "env", "vars", "window", "protected"],
    }
}

pub fn between(kind: Kind, before: &Value, after: &Value) -> Vec<String> {
    let [before, after] = [before, after].map(|record| {
        let mut leaves = BTreeMap::new();
        fields(kind).iter().for_each(|field| add_leaves((*field).to_owned(), &record[field], &mut leaves));
        leaves.retain(|path, _| !is_derived(path));
        leaves
    });
    let line = |path: &String| match (before.get(path), after.get(path)) {
        (Some(from), Some(to)) => (from != to).then(|| format!("{path}: {from} -> {to}")),
        (Some(from), None) => Some(format!("{path}: taken away (was {from})")),
        (None, to) => Some(format!("{path}: {}", to?)),
    };
    BTreeSet::from_iter(before.keys().chain(after.keys())).into_iter().filter_map(line).collect()
}

/// Whether the server works it out from the rest.
fn is_derived(path: &str) -> bool {
    let of_app = path.split_once("].").filter(|_| path.starts_with("docker_infos[") || path.starts_with("apps["));
    path.starts_with("template.parts")
        || of_app.is_some_and(|(_, field)| !["tag", "is_use", "image_digest"].contains(&field))
}

fn add_leaves(path: String, value: &Value, leaves: &mut BTreeMap<String, Value>) {
    match value {
        Value::Null => {}
        Value::Object(fields) => {
            fields.iter().for_each(|(name, value)| add_leaves(format!("{path}.{name}"), value, leaves))
        }
        Value::Array(items) if items.iter().all(Value::is_object) => {
            for (index, item) in items.iter().enumerate() {
                let name = match path.as_str() {
                    "docker_infos" => item["repository_name"].as_str(),
                    "apps" => item["name"].as_str(),
                    _ => None,
                };
                add_leaves(format!("{path}[{}]", name.map_or(index.to_string(), str::to_owned)), item, leaves);
            }
        }
        leaf => drop(leaves.insert(path, leaf.clone())),
    }
}
