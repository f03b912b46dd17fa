//! Whether a new tag would change what runs.

use tenantry_domain::manifest::images::without_host;

use super::Hits;
use super::disruption::may_run_unseen_pods;
use super::images::place_of_tag;
use super::workload::pod_template;
use crate::render::{Tool, Unit};
use crate::source::{CHART, VALUES};
use crate::stand_in::{REPOSITORY, TAG, UNKNOWN};
use crate::tree::{Node, Place};
use crate::{AppImage, Rule};

/// What is under these describes an object, and runs nothing.
const DESCRIPTIVE_KEYS: [&str; 5] = ["labels", "annotations", "selector", "matchLabels", "matchExpressions"];

pub fn check(unit: &Unit<'_>, group_image: Option<&AppImage>, hits: &mut Hits) {
    // A folder with no tag in it may be one that no group turns on. A save refuses it before this.
    if unit.source.app.is_none() || !unit.source.files_with(TAG).any(|_| true) {
        return;
    }
    let found = match unit.tool {
        _ if unit.is_complete() => as_rendered(unit, group_image),
        Tool::Helm => chart_as_written(unit),
        Tool::Kustomize => kustomization_as_written(unit),
        Tool::Plain | Tool::Other => None,
    };
    if let Some((place, why)) = found {
        hits.refuse(Rule::TagIgnored, &place, format!("{} ignores its tag: {why}", unit.source.folder));
    }
}

fn as_rendered(unit: &Unit<'_>, group_image: Option<&AppImage>) -> Option<(Place, String)> {
    // That is another rule's finding.
    if unit.tool == Tool::Plain && unit.objects.iter().all(|object| object.kind().is_empty()) {
        return None;
    }
    let values: Vec<_> = unit.objects.iter().flat_map(Node::descendants).collect();
    let containers = values.iter().filter(|(key, _)| ["containers", "initContainers"].contains(key));
    let images: Vec<(&Node, &str)> =
        containers.filter_map(|(_, it)| Some((it.get("image")?, it.text_at("image")?))).collect();

    if let Some((node, _)) = images.iter().find(|(_, image)| image.contains(TAG) && image.contains('@')) {
        return Some((node.place.clone(), "a digest follows the tag, and only the digest counts".into()));
    }
    let own = group_image.map(|it| without_host(&it.image.repository));
    let is_own = |image: &str| repository(image) == REPOSITORY || Some(without_host(repository(image))) == own;
    let has_tag = images.iter().any(|(_, image)| image.contains(TAG));
    // Beside one that has the tag, only a container that Tenantry verifies would fail each change.
    let verified = unit.objects.iter().filter(|object| !is_chart_test(object)).filter_map(pod_template);
    let verified = Vec::from_iter(verified.flat_map(Node::descendants).map(|(_, node)| node));
    let is_fixed = |(node, image): &&(&Node, &str)| {
        let counts = !has_tag || (!image.contains(UNKNOWN) && verified.iter().any(|it| std::ptr::eq(*it, *node)));
        is_own(image) && !image.contains(TAG) && counts
    };
    if let Some((node, image)) = images.iter().find(is_fixed) {
        return Some((node.place.clone(), format!("its container runs {image}, whatever the tag is")));
    }
    if has_tag {
        return None;
    }
    if unit.objects.iter().any(|object| passes_tag_on(object, images.is_empty())) {
        return None;
    }
    // A chart can hold its workload back for values that only some tenants have.
    let may_be_held_back = unit.source.uses_unset_values() || images.is_empty() && unit.source.uses_settings();
    if unit.tool == Tool::Helm && may_be_held_back {
        return chart_as_written(unit);
    }
    Some((first_use(unit)?, "no container that Argo CD would deploy has it in its image".into()))
}

fn is_chart_test(object: &Node) -> bool {
    let annotations = object.get("metadata").and_then(|metadata| metadata.get("annotations"));
    annotations.and_then(|it| it.get("helm.sh/hook")?.text()).is_some_and(|hooks| hooks.contains("test"))
}

fn repository(image: &str) -> &str {
    let name = image.split('@').next().unwrap_or(image);
    name.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')).map_or(name, |(repository, _)| repository)
}

/// Whether the object gives the tag to something that starts pods, as an operator or a launcher of jobs does.
fn passes_tag_on(object: &Node, is_only_use: bool) -> bool {
    let mut values = Vec::new();
    operative_values("", object, &mut values);
    let has_repository = values.iter().any(|(_, text)| text.contains(REPOSITORY));
    let is_setting = |words: &str| ["image", "tag"].iter().any(|word| words.to_lowercase().contains(word));
    let names_image = |key: &str, text: &str| {
        let before = text.lines().filter_map(|line| Some(line.split_once(TAG)?.0));
        let mut before = before.map(|before| before.trim_end_matches('v'));
        before.any(|before| before.ends_with(':') || is_setting(before)) || is_setting(key) || has_repository
    };
    let mut uses = values.iter().filter(|(_, text)| text.contains(TAG));
    match object.kind() {
        _ if is_only_use || may_run_unseen_pods(object) => uses.next().is_some(),
        "ConfigMap" => uses.any(|(key, text)| names_image(key, text)),
        _ => uses.any(|(_, text)| text.contains(&format!(":{TAG}"))),
    }
}

/// Each text with the nearest key above it, but for names, labels and annotations.
fn operative_values<'a>(key: &'a str, node: &'a Node, found: &mut Vec<(&'a str, &'a str)>) {
    found.extend(node.text().map(|text| (key, text)));
    node.items().iter().for_each(|item| operative_values(key, item, found));
    for (key, value) in
        node.entries().iter().filter(|(key, _)| key != "metadata" && !DESCRIPTIVE_KEYS.contains(&&**key))
    {
        operative_values(key, value, found);
    }
}

/// Without running Helm, it still shows when the tag is only in files that Helm does not read.
fn chart_as_written(unit: &Unit<'_>) -> Option<(Place, String)> {
    let reads_files = unit.source.files_with(".Files").next().is_some();
    let is_read =
        |file: &str| [CHART, VALUES].contains(&file) || file.starts_with("templates/") || file.starts_with("charts/");
    if reads_files || unit.source.files_with(TAG).any(is_read) {
        return None;
    }
    Some((first_use(unit)?, "of a chart's values files, Argo CD reads only values.yaml".into()))
}

fn kustomization_as_written(unit: &Unit<'_>) -> Option<(Place, String)> {
    let mut images = unit.steering()?.items_at("images").iter();
    let digest = images.find(|it| it.text_at("newTag").is_some_and(|tag| tag.contains(TAG)))?.get("digest")?;
    let is_set = digest.text().is_some_and(|digest| digest.starts_with("sha"));
    is_set.then(|| (digest.place.clone(), "a digest follows the tag, and only the digest counts".into()))
}

fn first_use(unit: &Unit<'_>) -> Option<Place> {
    place_of_tag(unit.source).or_else(|| Some(Place::new(unit.source.files_with(TAG).next()?, 1)))
}
