//! Telling from the table alone whether a tenant's folder is behind its template and values.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use super::placeholder::Name;
use super::{Folder, Library, Part, Template, digest};
use crate::git::TemplateSource;
use crate::group::GroupContent;
use crate::ids::InputsId;
use crate::inputs::Inputs;
use crate::plane::Plane;
use crate::tenant::{Applied, Tenant, Version};

/// What the render of one folder of a template depends on.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Outline {
    /// Of its files.
    digest: String,
    /// Such as `env`, `vars.domain` and `infra.bucket`.
    uses: BTreeSet<String>,
}

impl Outline {
    pub fn of(files: &Folder, template: &Template) -> Self {
        let spell = |(name, _): (&Name, bool)| match name {
            Name::Env => Some("env".to_owned()),
            Name::Var(key) => Some(format!("vars.{key}")),
            Name::Infra(key) => Some(format!("infra.{key}")),
            _ => None,
        };
        Self { digest: digest(files), uses: template.names().into_iter().filter_map(spell).collect() }
    }
}

impl Inputs {
    fn value(&self, name: &str) -> Option<Value> {
        match name.split_once('.') {
            Some(("vars", key)) => self.settings.vars.get(key).cloned(),
            Some((_, key)) => self.infra.get(key).cloned(),
            None => self.settings.env.as_ref().map(|env| env.as_str().into()),
        }
    }
}

impl GroupContent {
    /// The template that `part` renders from. An app that the group has off is rendered for an exception.
    pub fn source(&self, part: &Part) -> &TemplateSource {
        match part {
            Part::App(dir) if let Some(app) = self.app(dir) => app.template,
            _ => &self.template.source,
        }
    }

    fn outline(&self, part: &Part) -> Option<&Outline> {
        self.template.parts.get(&part.to_string()).filter(|_| self.source(part) == &self.template.source)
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
    fn has_withdrawn(&self, part: &Part) -> bool {
        !self.template.parts.is_empty() && self.source(part) == &self.template.source && self.outline(part).is_none()
    }
}

impl Applied {
    /// `base/` and each app, with what it was rendered from.
    pub fn parts(&self) -> impl Iterator<Item = (Part, &InputsId)> {
        let apps = self.apps.iter().map(|(dir, app)| (Part::App(dir.clone()), &app.inputs));
        [(Part::Base, &self.base_inputs)].into_iter().chain(apps)
    }
}

impl Tenant {
    /// What its folders were rendered from. A library needs these to tell what is behind.
    pub fn origins(&self) -> impl Iterator<Item = InputsId> {
        self.state.applied.iter().flat_map(Applied::parts).map(|(_, id)| id.clone())
    }

    /// The folders that an upgrade to `version` would merge. Apps that go are not among them.
    pub fn behind(&self, plane: &Plane, (version, content): (Version, &GroupContent), library: &Library) -> Vec<Part> {
        let Some(applied) = self.state.applied.as_ref().filter(|applied| applied.version.is_some()) else {
            return Vec::new();
        };
        let (wanted, target) =
            (Inputs::of(self, plane, (version, content)), content.with_exceptions(&self.state.exceptions));
        let stays = |part: &Part| part.dir().is_none_or(|dir| target.app(dir).is_some());
        let is_behind =
            |part: &Part, id| library.inputs.get(id).is_some_and(|old| library.is_behind(part, old, &wanted));
        applied.parts().filter(|(part, id)| stays(part) && is_behind(part, *id)).map(|(part, _)| part).collect()
    }
}

impl Library {
    /// Whether `files` are those that the part had at `source`, as far as a version that was saved from there tells.
    pub fn is_template_of(&self, source: &TemplateSource, part: &Part, files: &Folder) -> bool {
        let saved = self.versions.values().filter(|content| &content.template.source == source);
        saved.filter_map(|content| content.outline(part)).any(|outline| outline.digest == digest(files))
    }

    /// Whether `wanted` would render the part otherwise than `old` did. The library has the versions of both.
    pub(super) fn is_behind(&self, part: &Part, old: &Inputs, wanted: &Inputs) -> bool {
        let [Ok(then), Ok(target)] = [old, wanted].map(|inputs| self.version(&inputs.group, inputs.version)) else {
            return false;
        };
        let has_same_values = match target.outline(part) {
            Some(outline) => outline.uses.iter().all(|name| old.value(name) == wanted.value(name)),
            None => (&old.settings, &old.infra) == (&wanted.settings, &wanted.infra),
        };
        let is_same = then.has_same_template(target, part) && has_same_values;
        !is_same && !target.has_withdrawn(part)
    }
}
