//! A tenant's history: an entry for each write that changes what it was asked to be, or what Git holds of it.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use utoipa::ToSchema;

use super::intake::ANOTHER_PROGRAM;
use super::{Tenant, TenantState};
use crate::model::app_changes::AppChanges;
use crate::model::applied::Applied;
use crate::model::ids::{AppDir, CommitId, GroupId, PlaneId, RolloutId, TierName};
use crate::model::image::ImageRef;
use crate::model::part::Part;
use crate::model::request::Ask;

#[derive(Debug, Clone, Default)]
pub(super) struct Author {
    /// `None` for what a Lambda reports.
    pub by: Option<String>,
    pub at: Timestamp,
}

impl Author {
    pub fn asking(ask: Ask<'_>) -> Self {
        Self { by: Some(ask.by.to_owned()), at: ask.now }
    }
}

/// Two tenants are the same whoever touched them last.
impl PartialEq for Author {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(as = TenantChange)]
pub struct Entry {
    #[schema(value_type = String, format = DateTime)]
    pub at: Timestamp,
    /// Null for the entry that says what the tenant had when its history began.
    pub by: Option<String>,
    pub rollout: Option<RolloutId>,
    /// Who approved that rollout's waves, up to the tenant's.
    #[serde(default)]
    pub approved_by: Vec<String>,
    /// What was asked for. A later entry has the commit that carries it.
    pub fields: Vec<FieldChange>,
    /// What changed in Git. `upgraded` has each folder that was rendered again, for whatever reason.
    pub apps: AppChanges,
    pub commit: Option<CommitId>,
    /// What it had afterwards. Null while Git holds nothing of it.
    pub holding: Option<Holding>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct FieldChange {
    /// Such as `tier`, `vars.host`, `pin` or `exceptions.auth-back`.
    pub field: String,
    /// Null if it was not set.
    pub from: Value,
    pub to: Value,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Holding {
    pub app_plane: Option<PlaneId>,
    pub app_group: GroupId,
    pub group_version: Option<u64>,
    pub tier: Option<TierName>,
    pub suspended: bool,
    /// Each app's images.
    pub apps: BTreeMap<AppDir, Vec<ImageRef>>,
}

impl TenantState {
    fn holding(&self) -> Option<Holding> {
        let applied = self.git.applied.as_ref()?;
        Some(Holding {
            app_plane: self.life.plane.clone(),
            app_group: applied.group.clone(),
            group_version: applied.version,
            tier: self.desired.tier().cloned(),
            suspended: applied.is_suspended,
            apps: applied.apps.iter().map(|(dir, app)| (dir.clone(), app.images.refs().cloned().collect())).collect(),
        })
    }

    /// Stands for all that an earlier release did, which kept no history.
    pub fn first_entry(&self) -> Option<Entry> {
        let commit = self.git.last_commit.as_ref().filter(|commit| commit.at != Timestamp::default())?;
        Some(Entry {
            at: commit.at,
            by: None,
            rollout: None,
            approved_by: Vec::new(),
            fields: Vec::new(),
            apps: AppChanges::default(),
            commit: Some(commit.id.clone()),
            holding: self.holding(),
        })
    }

    /// What people decide about the tenant, by the names that the API has for it.
    fn decisions(&self) -> BTreeMap<String, Value> {
        let desired = &self.desired;
        let Some(spec) = desired.accepted_spec.as_ref().filter(|_| !self.life.is_deleted()) else {
            return BTreeMap::new();
        };
        let single = [
            ("app_plane", json!(spec.app_plane)),
            ("display_name", json!(spec.display_name)),
            ("tier", json!(spec.tier)),
            ("env", json!(spec.settings.env)),
            ("window", json!(spec.window.as_ref().map(ToString::to_string))),
            ("protected", json!(spec.protected.then_some(true))),
            ("pin", json!(desired.pin.as_ref().map(|hold| &hold.reason))),
            ("suspension", json!(desired.suspension.as_ref().map(|hold| &hold.reason))),
            ("offboarding", json!(self.work.has_offboarding().then_some(true))),
        ];
        let vars = spec.settings.vars.iter().map(|(key, value)| (format!("vars.{key}"), value.clone()));
        let labels = spec.labels.iter().map(|(key, value)| (format!("labels.{key}"), json!(value)));
        let exceptions = desired.exceptions.iter().map(|(app, exception)| {
            let switch = exception.is_use.map(|is_on| (if is_on { "on" } else { "off" }).to_owned());
            let words = switch.into_iter().chain(exception.tag.as_ref().map(ToString::to_string));
            (format!("exceptions.{app}"), json!(crate::join(words)))
        });
        let all = single.into_iter().map(|(name, value)| (name.to_owned(), value)).chain(vars).chain(labels);
        all.chain(exceptions).filter(|(_, value)| !value.is_null()).collect()
    }

    fn decided_since(&self, earlier: &Self) -> Vec<FieldChange> {
        // Neither a deletion nor the first copy of an earlier release's spec is a decision about each field.
        if self.life.is_deleted() || (earlier.desired.accepted_spec.is_none() && earlier.git.applied.is_some()) {
            return Vec::new();
        }
        let (mut before, mut changes) = (earlier.decisions(), Vec::new());
        for (field, to) in self.decisions() {
            changes.push(FieldChange { from: before.remove(&field).unwrap_or_default(), field, to });
        }
        changes.extend(before.into_iter().map(|(field, from)| FieldChange { field, from, to: Value::Null }));
        changes.retain(|change| change.from != change.to);
        changes
    }
}

fn changes_between(before: Option<&Applied>, after: Option<&Applied>) -> AppChanges {
    let none = BTreeMap::new();
    let mut changes = AppChanges::of(before.map_or(&none, |it| &it.apps), after.map_or(&none, |it| &it.apps));
    if let Some((before, after)) = before.zip(after) {
        let earlier: BTreeMap<Part, _> = before.parts().collect();
        let rewritten = after.parts().filter(|(part, inputs)| earlier.get(part).is_some_and(|it| it != inputs));
        changes.upgraded = rewritten.map(|(part, _)| part.to_string()).collect();
        changes.suspends = (before.is_suspended != after.is_suspended).then_some(after.is_suspended);
    }
    changes
}

impl Tenant {
    /// The entry for a write that takes the state from `earlier` to what it is now, if that makes one.
    pub fn entry_since(&self, earlier: &TenantState) -> Option<Entry> {
        let (before, after) = (earlier.git.applied.as_ref(), self.git().applied.as_ref());
        let apps = if before == after { AppChanges::default() } else { changes_between(before, after) };
        let has_moved = earlier.git.version() != self.git().version();
        let fields = self.state.decided_since(earlier);
        if fields.is_empty() && apps.is_empty() && !has_moved {
            return None;
        }
        // A target keeps its rollout through the tenant's own later changes.
        let target = earlier.desired.target.as_ref().filter(|_| before.is_some() && after.is_some());
        let is_rollouts = has_moved || (!apps.is_empty() && target.is_some_and(|target| target.upgrade.is_some()));
        let claim = earlier.work.claim.as_ref().filter(|_| fields.is_empty());
        let by = self.author.by.as_deref().or(claim.map(|claim| claim.operator.as_str()));
        let commit = self.git().last_commit.as_ref().filter(|commit| earlier.git.last_commit.as_ref() != Some(commit));
        Some(Entry {
            at: self.author.at,
            by: Some(by.unwrap_or(ANOTHER_PROGRAM).to_owned()),
            rollout: target.filter(|_| is_rollouts).and_then(|target| target.rollout.clone()),
            approved_by: Vec::new(),
            fields,
            apps,
            commit: commit.map(|commit| commit.id.clone()),
            holding: self.state.holding(),
        })
    }
}
