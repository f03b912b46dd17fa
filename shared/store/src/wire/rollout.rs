//! `ROLLOUT#<id> METADATA#DEFAULT`.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use tenantry_domain::group::{Shares, Strategy};
use tenantry_domain::model::consent::{Consent, Listing};
use tenantry_domain::model::entry::VersionId;
use tenantry_domain::model::failure::Failure;
use tenantry_domain::model::ids::{AppDir, GroupId, PlaneId, RolloutId, TenantId};
use tenantry_domain::model::version::Upgrade;
use tenantry_domain::rollout::{
    Approval, Execution, Kind, Progress, Rollout, RolloutStatus, Rows, Stage, Terms, Timing, Undo, Unproven,
};

use super::Record;

#[derive(Serialize, Deserialize)]
pub struct RolloutItem {
    id: RolloutId,
    app_group: GroupId,
    version: u64,
    sequence: u64,
    status: RolloutStatus,
    started_by: String,
    started_at: Timestamp,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    deployers: BTreeSet<String>,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    changes: String,
    ended_at: Option<Timestamp>,
    error: Option<Failure>,
    generation: u64,
    expires_at: Timestamp,
    takeovers: u32,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    awaits: BTreeSet<String>,
    #[serde(default)]
    strategy: Strategy,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    ignores_windows: bool,
    #[serde(default)]
    wave: usize,
    #[serde(default)]
    stage: Stage,
    #[serde(default)]
    approvals: Vec<Approval>,
    hold: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    unread: Option<String>,
    #[serde(default)]
    rows: Rows,
    #[serde(default)]
    consent: Consent,
    #[serde(default)]
    listed: BTreeMap<TenantId, Listing>,
    released: Option<u64>,
    #[serde(default)]
    unproven: BTreeMap<AppDir, Unproven>,
    #[serde(default, skip_serializing_if = "Shares::is_empty")]
    shares: Shares,
    upgrade: Option<Upgrade>,
    baseline: Option<u64>,
    #[serde(default)]
    baseline_sequence: u64,
    #[serde(default)]
    planes: BTreeSet<PlaneId>,
    previous: Option<RolloutId>,
    #[serde(default)]
    notes: Vec<String>,
    undo: Option<Undo>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    rotation: Option<BTreeMap<AppDir, VersionId>>,
    rolled_back_by: Option<RolloutId>,
}

impl Record for Rollout {
    type Item = RolloutItem;

    fn to_item(&self) -> impl Serialize {
        let (terms, progress, execution) = (self.terms().clone(), self.progress().clone(), self.execution());
        RolloutItem {
            id: terms.id,
            app_group: terms.app_group,
            version: terms.version,
            sequence: terms.sequence,
            status: progress.status,
            started_by: terms.started_by,
            started_at: terms.started_at,
            deployers: terms.deployers,
            changes: terms.changes,
            ended_at: progress.ended_at,
            error: progress.error,
            generation: execution.generation,
            expires_at: execution.expires_at,
            takeovers: execution.takeovers,
            awaits: execution.awaits.clone(),
            strategy: terms.strategy,
            ignores_windows: terms.timing == Timing::AtOnce,
            wave: progress.wave,
            stage: progress.stage,
            approvals: progress.approvals,
            hold: progress.hold,
            unread: progress.unread,
            rows: progress.rows,
            consent: terms.consent,
            listed: terms.listed,
            released: terms.released,
            unproven: terms.unproven,
            shares: terms.shares,
            upgrade: self.upgrade(),
            baseline: terms.baseline,
            baseline_sequence: terms.baseline_sequence,
            planes: terms.planes,
            previous: terms.previous,
            notes: terms.notes,
            undo: self.undo().cloned(),
            rotation: self.rotation().cloned(),
            rolled_back_by: progress.rolled_back_by,
        }
    }
}

impl From<RolloutItem> for Rollout {
    fn from(item: RolloutItem) -> Self {
        let kind = match (item.undo, item.upgrade) {
            (Some(undo), _) => Kind::Rollback(undo),
            (None, Some(upgrade)) => Kind::Upgrade(upgrade),
            (None, None) => item.rotation.map_or(Kind::Propagation, Kind::Rotation),
        };
        let terms = Terms {
            kind,
            id: item.id,
            app_group: item.app_group,
            version: item.version,
            sequence: item.sequence,
            started_by: item.started_by,
            started_at: item.started_at,
            deployers: item.deployers,
            changes: item.changes,
            strategy: item.strategy,
            timing: if item.ignores_windows { Timing::AtOnce } else { Timing::InWindows },
            consent: item.consent,
            listed: item.listed,
            released: item.released,
            unproven: item.unproven,
            shares: item.shares,
            baseline: item.baseline,
            baseline_sequence: item.baseline_sequence,
            planes: item.planes,
            previous: item.previous,
            notes: item.notes,
        };
        let progress = Progress {
            status: item.status,
            ended_at: item.ended_at,
            error: item.error,
            wave: item.wave,
            stage: item.stage,
            approvals: item.approvals,
            hold: item.hold,
            unread: item.unread,
            rows: item.rows,
            rolled_back_by: item.rolled_back_by,
        };
        let execution = Execution {
            generation: item.generation,
            expires_at: item.expires_at,
            takeovers: item.takeovers,
            awaits: item.awaits,
        };
        Self::read(terms, progress, execution)
    }
}
