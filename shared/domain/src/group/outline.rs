//! What a version knows of its template without reading it.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::GroupContent;
use crate::model::declaration::Declaration;
use crate::model::git::TemplateSource;
use crate::model::ids::AppDir;
use crate::model::part::Part;

/// What the render of one folder of a template depends on.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Outline {
    /// Of its files.
    pub(crate) digest: String,
    /// Such as `env`, `vars.domain` and `infra.bucket`.
    pub(crate) uses: BTreeSet<String>,
    #[serde(default, skip_serializing_if = "Declaration::is_empty")]
    pub(crate) declares: Declaration,
}

impl GroupContent {
    /// The template that `part` renders from. An app that the group has off is rendered for an exception.
    pub fn source(&self, part: &Part) -> &TemplateSource {
        // This is asked for every app of every tenant, and few apps keep a template, so only their names are compared.
        let mut keeping = self.apps().filter(|app| app.kept_template.is_some());
        keeping.find(|app| Some(app.dir) == part.dir()).map_or(&self.template.source, |app| app.template())
    }

    pub(crate) fn outline(&self, part: &Part) -> Option<&Outline> {
        self.template.parts.get(&part.to_string()).filter(|_| self.source(part) == &self.template.source)
    }

    /// What the folder's `tenantry.yaml` says, whether or not the group lists the app.
    pub fn declaration(&self, dir: &AppDir) -> &Declaration {
        let outlined = || self.outline(&Part::App(dir.clone())).map(|outline| &outline.declares);
        self.listed_app(dir).map(|app| app.declares).or_else(outlined).unwrap_or(Declaration::NONE)
    }

    pub(crate) fn has_same_template(&self, other: &Self, part: &Part) -> bool {
        let outlines = self.outline(part).zip(other.outline(part));
        self.source(part) == other.source(part) || outlines.is_some_and(|(ours, theirs)| ours.digest == theirs.digest)
    }

    pub(crate) fn vars_used_by<'a>(&'a self, part: &Part) -> impl Iterator<Item = &'a str> + use<'a> {
        let uses = self.outline(part).into_iter().flat_map(|outline| &outline.uses);
        uses.filter_map(|name| name.strip_prefix("vars."))
    }

    /// Versions that were saved without outlines cannot tell.
    pub(crate) fn has_withdrawn(&self, part: &Part) -> bool {
        !self.template.parts.is_empty() && self.source(part) == &self.template.source && self.outline(part).is_none()
    }

    /// Whether `earlier` had `part` too, with the same files and values. A fault in it is then no reason to refuse a
    /// save, which may be the one that deploys an urgent tag.
    pub fn carries_over(&self, earlier: &Self, part: &Part) -> bool {
        let was_on = part.dir().is_none_or(|dir| earlier.app(dir).is_some());
        let starts_pinning = self.pin_digests && !earlier.pin_digests;
        was_on && !starts_pinning && self.settings == earlier.settings && self.has_same_template(earlier, part)
    }

    /// The field of a save that brings the part in.
    pub fn field_of(&self, part: &Part) -> String {
        match part {
            Part::App(dir) if let Some(app) = self.app(dir) => app.field(),
            _ => "template".to_owned(),
        }
    }
}
