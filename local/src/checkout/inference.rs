//! Working out a registry and a group from the images that tenants run.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};
use tenantry_domain::catalogue::RegistryScope;
use tenantry_domain::manifest::images::Images;
use tenantry_domain::manifest::{Folder, own_repository};
use tenantry_domain::model::ids::{AppDir, RepositoryName, Tag};
use tenantry_domain::model::part::Part;

use super::Apps;

pub const TENANTS_URL: &str = "./tenants.git";

pub struct Inferred {
    pub registry: BTreeMap<String, Value>,
    pub records: Vec<Value>,
    pub notes: Vec<String>,
}

struct Entry {
    dir: AppDir,
    /// The commonest last, which the registry takes for the newest.
    tags: Vec<Tag>,
    is_use: bool,
}

/// From the rarest to the commonest.
pub fn by_count<T: Ord>(items: impl Iterator<Item = T>) -> Vec<T> {
    let mut counts: BTreeMap<T, usize> = BTreeMap::new();
    items.for_each(|item| *counts.entry(item).or_default() += 1);
    let mut counted = Vec::from_iter(counts);
    counted.sort_by_key(|(_, count)| *count);
    counted.into_iter().map(|(item, _)| item).collect()
}

/// An app is on if most tenants have it, at the tag that most have. An app of `template` that names its tag
/// outright gets a placeholder there.
pub fn infer(path: &str, (apps, tenants): &Apps, template: &mut BTreeMap<Part, Folder>) -> Inferred {
    let (mut entries, mut notes) = (BTreeMap::<RepositoryName, Entry>::new(), Vec::new());
    let mut rewritten = BTreeSet::new();
    for (dir, files) in template.iter_mut().filter_map(|(part, files)| Some((part.dir()?, files))) {
        let running = apps.get(dir).map_or(&[][..], Vec::as_slice);
        let copies = Vec::from_iter(running.iter().chain([&*files]).map(|app| Images::alone(dir, app)));
        let own = |app| Some(own_repository(dir, app, &RegistryScope::default())?.0);
        let named = by_count(copies.iter().filter_map(own)).pop();
        let Some(repository) = named.filter(|repository| !entries.contains_key(repository)) else {
            notes.push(format!("{dir} is not in the group, because no image of its own was found"));
            continue;
        };
        let tags = by_count(copies.iter().flat_map(|app| app.tags(repository.as_str())));
        if tags.is_empty() {
            notes.push(format!("{dir} is not in the group, because no file of it gives {repository} a tag"));
            continue;
        }
        let uses_tag =
            |text: &str| ["app.tag", "app.image"].iter().any(|name| text.contains("${{") && text.contains(name));
        if !files.values().any(|file| uses_tag(&String::from_utf8_lossy(&file.bytes))) {
            let changed = Images::alone(dir, files).with_tag_placeholders(repository.as_str());
            if changed.is_empty() {
                notes.push(format!("{dir} is not in the group, because the template gives {repository} no tag"));
                continue;
            }
            files.extend(changed);
            rewritten.insert(dir.clone());
        }
        entries.insert(repository, Entry { dir: dir.clone(), tags, is_use: running.len() * 2 > *tenants });
    }
    if !rewritten.is_empty() {
        let apps = tenantry_domain::join(rewritten);
        notes.push(format!("the copy of the template has ${{{{ app.tag }}}} in the place of the tags of {apps}"));
    }

    let prefix = crate::seed::shared_prefix(entries.keys().map(RepositoryName::as_str));
    let setting = |(name, entry): (&RepositoryName, &Entry)| json!({ "kind": "ImageSetting", "id": name.as_str()[prefix.len()..], "template_dir": entry.dir });
    let info = |(name, entry): (_, &Entry)| json!({ "repository_name": name, "tag": entry.tags.last(), "is_use": entry.is_use });
    let group = json!({
        "kind": "AppGroup",
        "id": "main",
        "registry": { "prefix": prefix },
        "template": { "url": "./template.git" },
        "docker_infos": Value::from_iter(entries.iter().map(info)),
    });
    let plane =
        json!({ "kind": "AppPlane", "id": "local", "app_group": "main", "git": { "url": TENANTS_URL, "path": path } });
    Inferred {
        registry: entries.iter().map(|(name, entry)| (name.to_string(), json!(entry.tags))).collect(),
        records: entries.iter().map(setting).chain([group, plane]).collect(),
        notes,
    }
}
