use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use super::Template;
use crate::failure::{Code, Failure};
use crate::git::TemplateSource;
use crate::group::{GroupContent, Lineage};
use crate::ids::{AppDir, BadName, GroupId, InputsId};
use crate::inputs::Inputs;

/// A folder of a template, and the same folder of a tenant.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub enum Part {
    Base,
    App(AppDir),
}

impl Part {
    /// `base`, or the app's folder name.
    pub fn name(&self) -> &str {
        self.dir().map_or("base", AppDir::as_str)
    }

    pub fn dir(&self) -> Option<&AppDir> {
        match self {
            Self::Base => None,
            Self::App(dir) => Some(dir),
        }
    }
}

impl From<Part> for String {
    fn from(part: Part) -> Self {
        part.to_string()
    }
}

impl TryFrom<String> for Part {
    type Error = BadName;

    fn try_from(path: String) -> Result<Self, BadName> {
        if path == "base" { Ok(Self::Base) } else { path.trim_start_matches("apps/").parse().map(Self::App) }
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
    pub lineages: BTreeMap<GroupId, Lineage>,
    pub inputs: BTreeMap<InputsId, Inputs>,
    pub templates: BTreeMap<(TemplateSource, Part), Result<Template, Failure>>,
}

fn lost(what: String) -> Failure {
    Failure::new(
        Code::InvalidRecord,
        format!("{what} is missing from the table"),
        "Restore the item from a backup, then retry.",
    )
}

impl Library {
    pub fn version(&self, group: &GroupId, version: u64) -> Result<&GroupContent, Failure> {
        self.versions.get(&(group.clone(), version)).ok_or_else(|| lost(format!("version {version} of {group}")))
    }

    pub(super) fn lineage(&self, group: &GroupId) -> &Lineage {
        static STRAIGHT: LazyLock<Lineage> = LazyLock::new(Lineage::default);
        self.lineages.get(group).unwrap_or(&STRAIGHT)
    }

    /// The inputs that a part was rendered from, and the template that it came from.
    pub fn origin(&self, id: &InputsId, part: &Part) -> Result<(&Inputs, &TemplateSource), Failure> {
        let inputs = self.inputs.get(id).ok_or_else(|| lost(format!("INPUTS#{id}")))?;
        Ok((inputs, self.version(&inputs.group, inputs.version)?.source(part)))
    }

    pub(super) fn template(&self, source: &TemplateSource, part: &Part) -> Result<&Template, Failure> {
        match self.templates.get(&(source.clone(), part.clone())) {
            Some(template) => template.as_ref().map_err(Failure::clone),
            None => Err(Failure::new(Code::Internal, format!("the template's {part} was not read"), "Retry.")),
        }
    }
}
