//! Trying a group's templates at save time, so that a broken one is refused before any tenant gets it.

use std::collections::{BTreeMap, BTreeSet};

use super::placeholder::Name;
use super::template::Template;
use crate::Invalid;
use crate::group::GroupContent;
use crate::model::image::AppImages;
use crate::model::part::Part;

const STAND_IN: &str = "stand-in";

/// Renders each of `templates` with stand-ins for what only a tenant knows, and returns warnings.
/// `earlier` is the version before this one.
pub fn check_templates(
    group: &GroupContent,
    earlier: Option<&GroupContent>,
    templates: &BTreeMap<Part, Template>,
) -> Result<Vec<String>, Invalid> {
    let mut unset = BTreeSet::new();
    for (part, template) in templates {
        let app = part.dir().and_then(|dir| group.app(dir));
        unset.extend(template.names().iter().filter_map(|(name, _)| match name {
            Name::Env if group.settings.env.is_none() => Some("env".to_owned()),
            Name::Var(key) if !is_set(group, key) => Some(format!("vars.{key}")),
            _ => None,
        }));

        let (images, field) = (app.map(|app| app.images()), group.field_of(part));
        let rendered =
            template.preview(STAND_IN, STAND_IN, &group.settings, app.map(|app| app.dir).zip(images.as_ref()));
        let refuse = |error| Invalid::new(&field, format!("{part} does not render: {error}"));
        rendered.map_err(refuse)?;
        if !earlier.is_some_and(|earlier| group.carries_over(earlier, part)) {
            template.guard_settings(STAND_IN, &group.settings).map_err(refuse)?;
        }
        for (name, _) in group.tiers.iter().filter(|(_, tier)| !tier.vars.is_empty()) {
            let (settings, app) = (group.settings_in(Some(name)), app.map(|app| app.dir).zip(images.as_ref()));
            let refuse = |error| Invalid::new(format!("tiers.{name}.vars"), format!("{part} does not render: {error}"));
            template.preview(STAND_IN, STAND_IN, &settings, app).map_err(refuse)?;
        }
        for (index, (name, _)) in images.iter().flat_map(AppImages::iter).enumerate() {
            if !template.uses_tag_of(name) {
                let (what, stem) = match name.filter(|_| index > 0) {
                    Some(name) => (format!("the tag of {name}"), format!("images.{name}")),
                    None => ("its tag".to_owned(), "app".to_owned()),
                };
                return Err(Invalid::new(
                    field,
                    format!("{part} ignores {what}; {}", where_the_tag_goes(template, &stem)),
                ));
            }
        }
    }
    let warn = |name| format!("the template uses {name}, which the group does not set; each plane or tenant must");
    Ok(unset.into_iter().map(warn).collect())
}

/// Whether every tenant gets the value from its group.
fn is_set(group: &GroupContent, key: &str) -> bool {
    let is_in_every_tier = group.default_tier.is_some() && group.tiers.values().all(|tier| tier.vars.contains_key(key));
    group.settings.vars.contains_key(key) || is_in_every_tier
}

/// `stem` starts the image's placeholders.
fn where_the_tag_goes(template: &Template, stem: &str) -> String {
    let [tag, image] = ["tag", "image"].map(|field| format!("${{{{ {stem}.{field} }}}}"));
    if template.has_file("Chart.yaml") {
        format!("put `tag: {tag}` under `image` in values.yaml")
    } else if ["kustomization.yaml", "kustomization.yml", "Kustomization"].iter().any(|name| template.has_file(name)) {
        format!("put `newTag: {tag}` under `images` in the kustomization")
    } else {
        format!("put `image: {image}` on its container, or {tag} where the tag goes")
    }
}
