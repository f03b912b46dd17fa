//! Reading what earlier releases stored. An item is brought up to date as it is read, and is stored so at its next write.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};
use tenantry_domain::group::{Copied, Ledger};
use tenantry_domain::model::ids::GroupId;
use tenantry_domain::rollout::{Rollout, RolloutStatus};

use crate::wire::LedgerItem;
use crate::{Result, Store};

/// Attributes that schema version 3 has no more.
pub const RETIRED: [&str; 6] = [
    "restore_points",
    "base_restore_point",
    "confirms_removal",
    "undone",
    "has_unpropagated_edit",
    "has_unreleased_edit",
];

/// Before version 3 a rollback confirmed its own removals, so that consent is not carried over.
fn gather_consent(holder: &mut Value, is_self_confirmed: bool) {
    let is_confirmed = holder["confirms_removal"] == true && !is_self_confirmed;
    let removal = if is_confirmed { "unconditional" } else { "unconfirmed" };
    holder["consent"] = json!({ "removal": removal, "take": holder["upgrade"]["take"] });
    if holder["upgrade"].is_object() {
        holder["upgrade"] = json!({ "version": holder["version"] });
    }
}

pub fn rollout(rollout: &mut Value) {
    gather_consent(rollout, rollout["undo"]["since_sequence"].is_number());
    if rollout["started_by"].as_str().is_some_and(|by| by.starts_with("auto_rollback of ")) {
        rollout["consent"]["removal"] = json!("automatic");
    }
    if rollout["ended_at"].is_null() {
        rollout["rows"] = json!("counting");
    }
    rollout["released"] = rollout["baseline"].clone();
}

pub fn tenant_state(state: &mut Value) {
    let version = |holder: &Value| json!({ "group": holder["group"], "version": holder["version"] });
    let (held, restores) = (version(&state["applied"]), state["target"]["restores"] == true);
    let earlier = match &state["target"]["fallback"] {
        _ if restores => version(&state["target"]),
        Value::Null => held.clone(),
        fallback => fallback.clone(),
    };
    if held["version"].is_number() {
        // A restore point knows the commit before a change, and not the one after.
        let push = |part: String, point: &Value, before: &Value| json!({ "from": earlier, "to": held, "parent": point["commit"], "before": { part: before } });
        let apps = state["restore_points"].as_object().into_iter().flatten();
        let base = Some(&state["base_restore_point"]).filter(|point| point.is_object());
        let apps = apps.map(|(dir, point)| push(format!("apps/{dir}"), point, &point["app"]));
        state["history"] = apps.chain(base.map(|point| push("base".into(), point, &point["inputs"]))).collect();
    }
    if state["unverified"].is_object() && held["version"].is_number() {
        let upgrade = json!({ "version": held["version"] });
        state["unverified"]["redo"] = json!({ "from": held, "upgrade": upgrade, "restores": false });
    }
    if state["pending"].is_object() {
        let is_removal = ["claim", "owed", "failed"].iter().any(|work| state[work]["route"] == "offboarding");
        state["pending"]["is_removal"] = json!(is_removal);
    }
    if state["target"].is_object() {
        gather_consent(&mut state["target"], restores);
    }
}

impl Store {
    /// Before version 3 a group's state had no lineage. Its rollouts and its tenants tell the same.
    pub(crate) async fn completed_ledger(&self, id: &GroupId, mut state: LedgerItem) -> Result<Ledger> {
        state.is_gated = self.group(id).await?.is_some_and(|group| group.content.delivery.strategy.is_some());
        let mut rollouts: Vec<Rollout> = self.each_rollout().await?.into_iter().flatten().collect();
        rollouts.retain(|rollout| &rollout.terms().app_group == id);
        rollouts.sort_by_key(|rollout| rollout.terms().sequence);

        let mut holders: BTreeMap<u64, usize> = BTreeMap::new();
        for plane in state.planes.clone() {
            for target in
                self.member_states(&plane).await?.into_values().filter_map(|tenant| tenant.desired().version())
            {
                match &target.group == id {
                    true => *holders.entry(target.version).or_default() += 1,
                    false => drop(state.moved_planes.insert(plane.clone())),
                }
            }
        }
        let commonest = holders.into_iter().rev().max_by_key(|(_, count)| *count).map(|(version, _)| version);
        state.released_version = state.released_version.or(commonest);

        let succeeded = rollouts.iter().filter(|rollout| rollout.progress().status == RolloutStatus::Success);
        let milestones = [state.completed, state.completed_before].into_iter().flatten().map(|it| it.version);
        let mut passed: BTreeSet<u64> = succeeded.map(|rollout| rollout.terms().version).chain(milestones).collect();
        passed.extend(rollouts.iter().filter_map(|rollout| rollout.terms().baseline).chain(state.released_version));
        for rollout in &rollouts {
            let version = &rollout.terms().version;
            if let Some(source) = rollout.undo().and_then(|undo| undo.source) {
                state.lineage.add_copy(Copied {
                    version: *version,
                    of: source,
                    apps: BTreeMap::new(),
                    images: Default::default(),
                });
            } else if rollout.upgrade().is_some() && passed.contains(version) {
                state.lineage.add_upgrade(*version, *version);
            }
        }
        passed.into_iter().for_each(|version| state.lineage.add_passed(version));
        Ok(state.into())
    }

    /// Stores the group's state in today's format, so that it need not be completed at each read.
    pub async fn migrate_ledger(&self, id: &GroupId) -> Result<()> {
        let state = self.ledger(id).await?;
        if !state.is_outdated() {
            return Ok(());
        }
        match self.commit(vec![state.touch()?]).await {
            // Whoever changed it has stored it so.
            Err(error) if error.is_conflict() => Ok(()),
            result => result,
        }
    }
}
