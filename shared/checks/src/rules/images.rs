//! Tags that can come to mean another image.

use super::workload::pod_template;
use super::{Hits, OwnImage};
use crate::render::Unit;
use crate::source::Source;
use crate::stand_in::UNKNOWN;
use crate::tree::{Node, Origin, Place};
use crate::{AppImage, Rule};

pub fn check(unit: &Unit<'_>, own: &[OwnImage<'_>], hits: &mut Hits) {
    for pod in unit.objects.iter().filter_map(pod_template) {
        let containers = pod.items_at("spec.containers").iter().chain(pod.items_at("spec.initContainers"));
        for image in containers.filter_map(|container| container.get("image")) {
            written_tag(unit, image, hits);
        }
    }
    for own in own {
        if let Some(AppImage { image, tag_can_be_overwritten }) = own.in_group.filter(|it| it.image.digest.is_none())
            && (image.tag.as_str() == "latest" || *tag_can_be_overwritten)
            && let Some(place) = place_of_tag(unit.source, own)
        {
            let why =
                if *tag_can_be_overwritten { "which its registry lets be overwritten" } else { "whose tag moves" };
            hits.add(Rule::MovingTag, &place, format!("the group's image is {image}, {why}"));
        }
    }
}

fn written_tag(unit: &Unit<'_>, image: &Node, hits: &mut Hits) {
    // Istio puts its own image in the place of `auto`.
    let Some(reference) = image.text().filter(|text| !text.contains('@') && *text != "auto") else { return };
    // A colon before the last slash is a registry's port.
    let name = reference.rsplit('/').next().unwrap_or_default();
    match name.split_once(':').map(|(_, tag)| tag) {
        Some("latest") => {
            let setting = unit.steered("tag", "latest").filter(|_| image.origin == Origin::Computed);
            hits.add(
                Rule::MovingTag,
                &setting.unwrap_or(image).place,
                format!("the image is {reference}, whose tag moves"),
            );
        }
        None | Some("") if !name.contains(UNKNOWN) => {
            hits.add(Rule::MovingTag, &image.place, format!("the image {reference} has no tag"));
        }
        _ => {}
    }
}

/// Where the group's tag goes. A line that sets an image wins over one that sets, say, a label.
pub fn place_of_tag(source: &Source<'_>, image: &OwnImage<'_>) -> Option<Place> {
    let stems =
        image.is_first.then(|| "app".to_owned()).into_iter().chain(image.name.map(|name| format!("images.{name}")));
    let placeholders =
        Vec::from_iter(stems.flat_map(|stem| ["image", "tag"].map(|field| format!("${{{{{stem}.{field}}}}}"))));
    let mut uses = Vec::new();
    for (file, text) in source.manifests() {
        for (number, line) in (1..).zip(text.lines()) {
            let code = format!(" {line}").split(" #").next().unwrap_or_default().replace([' ', '\t'], "");
            let code = code.replace("$${{", "").to_lowercase();
            if let Some((before, after)) = placeholders.iter().find_map(|placeholder| code.split_once(placeholder)) {
                let sets_image = ["image:", "image\":", "tag:"].iter().any(|key| before.contains(key));
                uses.push((!sets_image, after.starts_with('@'), Place::new(file, number)));
            }
        }
    }
    uses.into_iter().min().filter(|(_, has_digest, _)| !has_digest).map(|(.., place)| place)
}
