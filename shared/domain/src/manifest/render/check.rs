//! Trying a group's templates at save time, so that a broken one is refused before any tenant gets it.

use std::collections::{BTreeMap, BTreeSet};

use super::placeholder::Name;
use super::template::Template;
use crate::Invalid;
use crate::group::GroupContent;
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
        let names = template.names();
        unset.extend(names.iter().filter_map(|(name, _)| match name {
            Name::Env if group.settings.env.is_none() => Some("env".to_owned()),
            Name::Var(key) if !group.settings.vars.contains_key(key) => Some(format!("vars.{key}")),
            _ => None,
        }));

        let (image, field) = (app.map(|app| app.image()), group.field_of(part));
        let rendered =
            template.preview(STAND_IN, STAND_IN, &group.settings, app.map(|app| app.dir).zip(image.as_ref()));
        let refuse = |error| Invalid::new(&field, format!("{part} does not render: {error}"));
        rendered.map_err(refuse)?;
        if !earlier.is_some_and(|earlier| group.carries_over(earlier, part)) {
            template.guard_settings(STAND_IN, &group.settings).map_err(refuse)?;
        }
        let uses_tag =
            names.iter().any(|(name, in_comment)| matches!(name, Name::AppTag | Name::AppImage) && !in_comment);
        if app.is_some() && !uses_tag {
            return Err(Invalid::new(field, format!("{part} ignores its tag; {}", where_the_tag_goes(template))));
        }
    }
    let warn = |name| format!("the template uses {name}, which the group does not set; each plane or tenant must");
    Ok(unset.into_iter().map(warn).collect())
}

fn where_the_tag_goes(template: &Template) -> &'static str {
    if template.has_file("Chart.yaml") {
        "put `tag: ${{ app.tag }}` under `image` in values.yaml"
    } else if ["kustomization.yaml", "kustomization.yml", "Kustomization"].iter().any(|name| template.has_file(name)) {
        "put `newTag: ${{ app.tag }}` under `images` in the kustomization"
    } else {
        "put `image: ${{ app.image }}` on its container, or ${{ app.tag }} where the tag goes"
    }
}
