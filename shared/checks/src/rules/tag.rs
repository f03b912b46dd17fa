//! Whether a new tag would change what runs.

use tenantry_domain::manifest::images::without_host;
use tenantry_domain::model::declaration;
use tenantry_domain::model::image::ImageRef;

use super::disruption::may_run_unseen_pods;
use super::images::place_of_tag;
use super::workload::pod_template;
use super::{Hits, OwnImage};
use crate::Rule;
use crate::render::{Tool, Unit, join};
use crate::source::{CHART, VALUES};
use crate::stand_in::UNKNOWN;
use crate::tree::{Node, Place};

/// What is under these describes an object, and runs nothing.
const DESCRIPTIVE_KEYS: [&str; 5] = ["labels", "annotations", "selector", "matchLabels", "matchExpressions"];

pub fn check(unit: &Unit<'_>, image: &OwnImage<'_>, hits: &mut Hits) {
    let tag = image.stand_in.tag.as_str();
    if unit.source.app.is_none() {
        return;
    }
    let found = match unit.tool {
        // A folder with no tag in it may be one that no group turns on. A save refuses it before this.
        _ if unit.source.files_with(tag).next().is_none() => {
            image.name.map(|_| (Place::new(declaration::FILE, 1), "no file has a placeholder for it".to_owned()))
        }
        _ if unit.is_complete() => as_rendered(unit, image),
        Tool::Helm => chart_as_written(unit, image),
        Tool::Kustomize => kustomization_as_written(unit, tag),
        Tool::Plain | Tool::Other => None,
    };
    if let Some((place, why)) = found {
        let what =
            image.name.filter(|_| !image.is_first).map_or("its tag".to_owned(), |name| format!("the tag of {name}"));
        hits.refuse(Rule::TagIgnored, &place, format!("{} ignores {what}: {why}", unit.source.folder));
    } else if let Some((place, why)) = misplaced_digest(unit, image).filter(|_| unit.is_complete()) {
        hits.refuse(Rule::TagIgnored, &place, format!("{} cannot be deployed by digest: {why}", unit.source.folder));
    }
}

/// The image of each container.
fn container_images<'a>(unit: &'a Unit<'_>) -> Vec<(&'a Node, &'a str)> {
    let values = unit.objects.iter().flat_map(Node::descendants);
    let containers = values.filter(|(key, _)| ["containers", "initContainers"].contains(key));
    containers.filter_map(|(_, it)| Some((it.get("image")?, it.text_at("image")?))).collect()
}

/// With `pin_digests`, the digest follows the value that gives a container its tag, wherever else that value goes.
fn misplaced_digest(unit: &Unit<'_>, OwnImage { stand_in, .. }: &OwnImage<'_>) -> Option<(Place, String)> {
    let digest = stand_in.digest.as_ref()?.as_str();
    for (node, image) in container_images(unit) {
        let is_own = repository(image) == stand_in.repository;
        if is_own && !image.ends_with(&stand_in.tag_and_digest()) {
            return Some((
                node.place.clone(),
                format!("its container runs {image}; give it ${{{{ app.image }}}} whole"),
            ));
        }
        if !is_own && image.contains(digest) {
            return Some((node.place.clone(), format!("{image} shares its tag; name that image in tenantry.yaml")));
        }
    }
    let maps =
        unit.objects.iter().flat_map(Node::descendants).filter(|(key, _)| ["labels", "matchLabels"].contains(key));
    let (_, label) =
        maps.flat_map(|(_, it)| it.entries()).find(|(_, it)| it.text().is_some_and(|it| it.contains('@')))?;
    Some((label.place.clone(), "a label takes the image's tag; give the label a value of its own".to_owned()))
}

fn as_rendered(unit: &Unit<'_>, own_image: &OwnImage<'_>) -> Option<(Place, String)> {
    let (stand_in, tag) = (own_image.stand_in, own_image.stand_in.tag.as_str());
    // That is another rule's finding.
    if unit.tool == Tool::Plain && unit.objects.iter().all(|object| object.kind().is_empty()) {
        return None;
    }
    let images = container_images(unit);
    let has_other_digest = |image: &str| image.replace(&stand_in.tag_and_digest(), "").contains('@');

    if let Some((node, _)) = images.iter().find(|(_, image)| image.contains(tag) && has_other_digest(image)) {
        return Some((node.place.clone(), "a digest follows the tag, and only the digest counts".into()));
    }
    let own = own_image.in_group.map(|it| without_host(&it.image.repository));
    let is_own = |image: &str| repository(image) == stand_in.repository || Some(without_host(repository(image))) == own;
    let has_tag = images.iter().any(|(_, image)| image.contains(tag));
    // Beside one that has the tag, only a container that Tenantry verifies would fail each change.
    let verified = unit.objects.iter().filter(|object| !is_chart_test(object)).filter_map(pod_template);
    let verified = Vec::from_iter(verified.flat_map(Node::descendants).map(|(_, node)| node));
    let is_fixed = |(node, image): &&(&Node, &str)| {
        let counts = !has_tag || (!image.contains(UNKNOWN) && verified.iter().any(|it| std::ptr::eq(*it, *node)));
        is_own(image) && !image.contains(tag) && counts
    };
    if let Some((node, image)) = images.iter().find(is_fixed) {
        return Some((node.place.clone(), format!("its container runs {image}, whatever the tag is")));
    }
    if has_tag {
        return None;
    }
    if unit.objects.iter().any(|object| passes_tag_on(object, stand_in, images.is_empty())) {
        return None;
    }
    // A chart can hold its workload back for values that only some tenants have.
    let may_be_held_back = unit.source.uses_unset_values() || images.is_empty() && unit.source.uses_settings();
    if unit.tool == Tool::Helm && may_be_held_back {
        return chart_as_written(unit, own_image);
    }
    Some((first_use(unit, own_image)?, "no container that Argo CD would deploy has it in its image".into()))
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
fn passes_tag_on(object: &Node, image: &ImageRef, is_only_use: bool) -> bool {
    let (tag, mut values) = (image.tag.as_str(), Vec::new());
    operative_values("", object, &mut values);
    let has_repository = values.iter().any(|(_, text)| text.contains(&image.repository));
    let is_setting = |words: &str| ["image", "tag"].iter().any(|word| words.to_lowercase().contains(word));
    let names_image = |key: &str, text: &str| {
        let before = text.lines().filter_map(|line| Some(line.split_once(tag)?.0));
        let mut before = before.map(|before| before.trim_end_matches('v'));
        before.any(|before| before.ends_with(':') || is_setting(before)) || is_setting(key) || has_repository
    };
    let mut uses = values.iter().filter(|(_, text)| text.contains(tag));
    match object.kind() {
        _ if is_only_use || may_run_unseen_pods(object) => uses.next().is_some(),
        "ConfigMap" => uses.any(|(key, text)| names_image(key, text)),
        _ => uses.any(|(_, text)| text.contains(&format!(":{tag}"))),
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
fn chart_as_written(unit: &Unit<'_>, image: &OwnImage<'_>) -> Option<(Place, String)> {
    let source = unit.source;
    let is_read = |file: &str| {
        let is_of_chart =
            |it: &str| [CHART, VALUES].contains(&it) || it.starts_with("templates/") || it.starts_with("charts/");
        source.below_start(file).is_some_and(is_of_chart)
            || source.declares.value_files.iter().any(|name| join(&source.at_start(""), name) == file)
    };
    if source.files_with(".Files").next().is_some() || source.files_with(image.stand_in.tag.as_str()).any(is_read) {
        return None;
    }
    let why = "of a chart's values files, Argo CD reads only values.yaml, and the value_files of tenantry.yaml";
    Some((first_use(unit, image)?, why.into()))
}

fn kustomization_as_written(unit: &Unit<'_>, tag: &str) -> Option<(Place, String)> {
    let mut images = unit.steering()?.items_at("images").iter();
    let digest = images.find(|it| it.text_at("newTag").is_some_and(|new| new.contains(tag)))?.get("digest")?;
    let is_set = digest.text().is_some_and(|digest| digest.starts_with("sha"));
    is_set.then(|| (digest.place.clone(), "a digest follows the tag, and only the digest counts".into()))
}

fn first_use(unit: &Unit<'_>, image: &OwnImage<'_>) -> Option<Place> {
    let first_file = || Some(Place::new(unit.source.files_with(image.stand_in.tag.as_str()).next()?, 1));
    place_of_tag(unit.source, image).or_else(first_file)
}
