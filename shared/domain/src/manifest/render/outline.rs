//! Telling from the table alone whether a tenant's folder is behind its template and values.

use serde_json::Value;

use super::library::Library;
use super::placeholder::Name;
use super::template::Template;
use crate::group::Outline;
use crate::manifest::files::{Folder, digest};
use crate::model::git::TemplateSource;
use crate::model::inputs::Inputs;
use crate::model::part::Part;

impl Template {
    /// `files` are those that it was compiled from.
    pub fn outline(&self, files: &Folder) -> Outline {
        let spell = |(name, _): (&Name, bool)| match name {
            Name::Env => Some("env".to_owned()),
            Name::Var(key) => Some(format!("vars.{key}")),
            Name::Infra(key) => Some(format!("infra.{key}")),
            _ => None,
        };
        let uses = self.names().into_iter().filter_map(spell).collect();
        Outline { digest: digest(files), uses, declares: self.declares().clone() }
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

impl Library {
    /// Whether `files` are those that the part had at `source`, as far as a version that was saved from there tells.
    pub fn is_template_of(&self, source: &TemplateSource, part: &Part, files: &Folder) -> bool {
        let saved = self.versions.values().filter(|content| &content.template.source == source);
        saved.filter_map(|content| content.outline(part)).any(|outline| outline.digest == digest(files))
    }

    /// Whether `wanted` would render the part otherwise than `old` did. The library has the versions of both.
    pub(crate) fn is_behind(&self, part: &Part, old: &Inputs, wanted: &Inputs) -> bool {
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
