//! Objects that belong to an app although Argo CD did not make them, and that go when the app is turned off.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Meta, Object};
use crate::Invalid;
use crate::model::ids::{AppDir, TenantId, is_like, is_word};
use crate::model::kubernetes::{APP_LABEL, Kind};
use crate::model::limits;

const APP: &str = "{app}";
const NAME_LABEL: &str = "app.kubernetes.io/name";

/// No volume claim is among them, so no rule can delete one.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
pub enum LeftoverKind {
    PodDisruptionBudget,
    DestinationRule,
    Secret,
}

impl From<LeftoverKind> for Kind {
    fn from(kind: LeftoverKind) -> Self {
        match kind {
            LeftoverKind::PodDisruptionBudget => Self::DISRUPTION_BUDGET,
            LeftoverKind::DestinationRule => Self::DESTINATION_RULE,
            LeftoverKind::Secret => Self::SECRET,
        }
    }
}

/// How to find an app's objects. With both `label` and `name`, an object must match both.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct LeftoverRule {
    pub kinds: Vec<LeftoverKind>,
    /// A label whose value is the app's folder name.
    #[serde(default)]
    pub label: Option<String>,
    /// A name in which `{app}` is the app's folder name, and `*` is any text.
    #[serde(default)]
    pub name: Option<String>,
    /// Also deletes a Secret that Tenantry could not make again.
    #[serde(default)]
    pub delete_irreplaceable: bool,
}

impl LeftoverRule {
    /// For a plane that has set none.
    pub fn defaults() -> Vec<Self> {
        let kinds = vec![LeftoverKind::PodDisruptionBudget, LeftoverKind::DestinationRule, LeftoverKind::Secret];
        vec![Self { kinds, label: Some(NAME_LABEL.into()), name: None, delete_irreplaceable: false }]
    }

    pub fn check_all(rules: &[Self]) -> Result<(), Invalid> {
        if rules.len() > limits::LEFTOVER_RULES {
            return Err(Invalid::new("leftovers", format!("the limit is {} rules", limits::LEFTOVER_RULES)));
        }
        let is_pattern = |name: &String| name.contains(APP) && is_word(&name.replace(APP, "a"), 253, ".-*");
        for (index, rule) in rules.iter().enumerate() {
            let (field, problem) = match (&rule.label, &rule.name) {
                _ if !(1..=3).contains(&rule.kinds.len()) => {
                    (".kinds", "list one or more of PodDisruptionBudget, DestinationRule and Secret, once each")
                }
                (None, None) => ("", "give it a label, a name or both"),
                (Some(label), _) if !is_word(label, 317, "._-/") => {
                    (".label", "give only a label's key, such as app.kubernetes.io/name")
                }
                (_, Some(name)) if !is_pattern(name) => {
                    (".name", "use a name with {app} in it, such as {app}-pdb or {app}-*")
                }
                _ => continue,
            };
            return Err(Invalid::new(format!("leftovers[{index}]{field}"), problem));
        }
        Ok(())
    }

    fn matches(&self, object: &Object, app: &AppDir) -> bool {
        self.kinds.iter().any(|&kind| object.kind == kind.into())
            && self.label.as_ref().is_none_or(|key| object.meta.label(key) == Some(app.as_str()))
            && self.name.as_ref().is_none_or(|name| is_like(&object.meta.name, &name.replace(APP, app.as_str())))
    }
}

#[derive(Debug, Clone, PartialEq)]
pub enum Fate {
    Delete,
    /// A Secret, to be deleted only if Tenantry could make it again.
    DeleteIfReplaceable,
    /// With the reason.
    Keep(String),
}

/// What to do with `object` now that `app` is off, or `None` if it is not a leftover of that app.
pub fn fate(
    object: &Object,
    (tenant, app): (&TenantId, &AppDir),
    neighbours: &[&AppDir],
    rules: &[LeftoverRule],
) -> Option<Fate> {
    let Meta { owner_references: owners, .. } = &object.meta;
    let matching: Vec<_> = rules.iter().filter(|rule| rule.matches(object, app)).collect();
    let is_app_secret = object.kind == Kind::SECRET && super::secrets::is_made_for(&object.meta, app);
    if (matching.is_empty() && !is_app_secret) || object.meta.is_deleting() {
        return None;
    }
    let is_neighbours = |neighbour: &&&AppDir| {
        [APP_LABEL, NAME_LABEL, "app"].iter().any(|key| object.meta.label(key) == Some(neighbour.as_str()))
            || object.meta.name == neighbour.as_str()
            || rules.iter().any(|rule| rule.matches(object, neighbour))
    };
    Some(if let Some(application) = object.meta.application(tenant.as_str()) {
        Fate::Keep(format!("Argo CD made it, for Application {application}"))
    } else if let Some(owner) = owners.first() {
        Fate::Keep(format!("{} {} owns it", owner.kind, owner.name))
    } else if let Some(neighbour) = neighbours.iter().find(is_neighbours).filter(|_| !is_app_secret) {
        Fate::Keep(format!("it may belong to {neighbour}"))
    } else if object.kind == Kind::SECRET && !matching.iter().any(|rule| rule.delete_irreplaceable) {
        Fate::DeleteIfReplaceable
    } else {
        Fate::Delete
    })
}
