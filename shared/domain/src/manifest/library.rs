use std::collections::BTreeMap;

use super::Template;
use crate::git::TemplateSource;
use crate::group::GroupContent;
use crate::ids::{AppDir, GroupId, InputsId};
use crate::inputs::Inputs;
use crate::request::Failure;

/// A folder of a template, and the same folder of a tenant.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Part {
    Base,
    App(AppDir),
}

impl Part {
    pub fn dir(&self) -> Option<&AppDir> {
        match self {
            Self::Base => None,
            Self::App(dir) => Some(dir),
        }
    }
}

impl std::fmt::Display for Part {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Base => formatter.write_str("base"),
            Self::App(dir) => write!(formatter, "apps/{dir}"),
        }
    }
}

/// What was read for a batch of tenants. A template that could not be read fails only the tenants that need it.
#[derive(Default)]
pub struct Library {
    pub versions: BTreeMap<(GroupId, u64), GroupContent>,
    pub inputs: BTreeMap<InputsId, Inputs>,
    pub templates: BTreeMap<(TemplateSource, Part), Result<Template, Failure>>,
}

fn lost(what: String) -> Failure {
    Failure::new(format!("{what} is missing from the table"), "Restore the item from a backup, then retry.")
}

impl Library {
    pub fn version(&self, group: &GroupId, version: u64) -> Result<&GroupContent, Failure> {
        self.versions.get(&(group.clone(), version)).ok_or_else(|| lost(format!("version {version} of {group}")))
    }

    /// The inputs that a part was rendered from, and the template that it came from.
    pub fn origin(&self, id: &InputsId, part: &Part) -> Result<(&Inputs, &TemplateSource), Failure> {
        let inputs = self.inputs.get(id).ok_or_else(|| lost(format!("INPUTS#{id}")))?;
        Ok((inputs, self.version(&inputs.group, inputs.version)?.source(part)))
    }

    pub(super) fn template(&self, source: &TemplateSource, part: &Part) -> Result<&Template, Failure> {
        match self.templates.get(&(source.clone(), part.clone())) {
            Some(template) => template.as_ref().map_err(Failure::clone),
            None => Err(Failure::new(format!("the template's {part} was not read"), "Retry.")),
        }
    }
}
