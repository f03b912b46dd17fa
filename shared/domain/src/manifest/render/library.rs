use std::collections::BTreeMap;
use std::sync::LazyLock;

use super::template::Template;
use crate::group::{GroupContent, Lineage};
use crate::model::failure::{Code, Failure};
use crate::model::git::TemplateSource;
use crate::model::ids::{GroupId, InputsId};
use crate::model::inputs::Inputs;
use crate::model::part::Part;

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

    pub(crate) fn lineage(&self, group: &GroupId) -> &Lineage {
        static STRAIGHT: LazyLock<Lineage> = LazyLock::new(Lineage::default);
        self.lineages.get(group).unwrap_or(&STRAIGHT)
    }

    /// The inputs that a part was rendered from, and the template that it came from.
    pub fn origin(&self, id: &InputsId, part: &Part) -> Result<(&Inputs, &TemplateSource), Failure> {
        let inputs = self.inputs.get(id).ok_or_else(|| lost(format!("INPUTS#{id}")))?;
        Ok((inputs, self.version(&inputs.group, inputs.version)?.source(part)))
    }

    pub(crate) fn template(&self, source: &TemplateSource, part: &Part) -> Result<&Template, Failure> {
        match self.templates.get(&(source.clone(), part.clone())) {
            Some(template) => template.as_ref().map_err(Failure::clone),
            None => Err(Failure::new(Code::Internal, format!("the template's {part} was not read"), "Retry.")),
        }
    }
}
