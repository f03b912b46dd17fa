//! The bodies about rollouts and rollbacks.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use tenantry_domain::group::Wave;
use tenantry_domain::model::consent::Side;
use tenantry_domain::model::hold::Hold;
use tenantry_domain::model::ids::{GroupId, RolloutId, TenantId};
use tenantry_domain::rollout::{Command, Counts, Outcome, RolloutRow, RolloutStatus};
use utoipa::ToSchema;

use super::{Input, RolloutKind, Trouble};

pub const VOLUMES_DO_NOT_COME_BACK: &str =
    "A rollback restores files, not data: what was in deleted volumes does not come back.";

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Propagation {
    pub id: RolloutId,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct RolloutView {
    pub id: RolloutId,
    pub kind: RolloutKind,
    pub app_group: GroupId,
    pub version: u64,
    pub status: RolloutStatus,
    pub started_by: String,
    #[schema(value_type = String, format = DateTime)]
    pub started_at: Timestamp,
    #[schema(value_type = Option<String>, format = DateTime)]
    pub ended_at: Option<Timestamp>,
    #[serde(flatten)]
    pub trouble: Trouble,
    pub counts: Counts,
    /// The first 1,000, or in a list the first 20.
    pub failed_tenants: Vec<FailedTenant>,
    /// As many as of the failed.
    pub pinned_tenants: Vec<TenantId>,
    /// The wave that it has come to, from 1.
    pub wave: usize,
    pub waves: Vec<WaveView>,
    #[schema(value_type = Option<String>, format = DateTime)]
    pub soak_until: Option<Timestamp>,
    /// While it awaits approval of a wave that proves nothing, why that is. During a soak, the metrics with no value.
    pub waiting_for: Option<String>,
    /// The links of the pull requests that are all it waits for.
    pub pull_requests: Vec<String>,
    /// How its version differs from the one before, in one line.
    pub changes: String,
    /// Of any wave.
    pub approved_by: Vec<String>,
    pub is_deployment: bool,
    pub auto_rollback: bool,
    /// What can be asked of it now.
    pub commands: Vec<Command>,
    /// Whether no later rollout of the group has started.
    pub is_newest: bool,
    /// Whether the group's rollback would undo this rollout.
    pub can_roll_back: bool,
    pub is_rollback: bool,
    /// For a rollback, the rollout that it undoes, unless it leaves some of that.
    pub rollback_of: Option<RolloutId>,
    /// For a rollback, the version that it goes back to. Null if it undoes only a plane's move.
    pub rollback_to: Option<u64>,
    /// For a rollback of one app or one image, its name.
    pub rollback_app: Option<String>,
    pub rolled_back_by: Option<RolloutId>,
    pub notes: Vec<String>,
    /// Whether it also brings running apps to the group's template and values.
    pub is_upgrade: bool,
    /// Whether it carries shared secrets, and no version.
    pub is_rotation: bool,
    /// For a propagation, how many of the tenants that it has reached need an upgrade for that.
    pub behind: usize,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct WaveView {
    #[serde(flatten)]
    pub rules: Wave,
    pub counts: Counts,
    pub approved_by: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct FailedTenant {
    pub tenant: TenantId,
    #[serde(flatten)]
    pub trouble: Trouble,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct RolloutTenant {
    pub tenant: TenantId,
    /// From 1.
    pub wave: usize,
    pub outcome: OutcomeKind,
    #[serde(flatten)]
    pub trouble: Trouble,
    pub pin: Option<Hold>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum OutcomeKind {
    Waiting,
    Pending,
    Succeeded,
    Failed,
    Skipped,
    Pinned,
    Suspended,
    /// Left to its window. The tenant says until when, and later how that went.
    Deferred,
    Superseded,
}

impl From<RolloutRow> for RolloutTenant {
    fn from(RolloutRow { tenant, wave, outcome, .. }: RolloutRow) -> Self {
        let (outcome, error, pin) = match outcome {
            Outcome::Waiting => (OutcomeKind::Waiting, None, None),
            Outcome::Pending => (OutcomeKind::Pending, None, None),
            Outcome::Succeeded => (OutcomeKind::Succeeded, None, None),
            Outcome::Failed { error } => (OutcomeKind::Failed, Some(error), None),
            Outcome::Skipped => (OutcomeKind::Skipped, None, None),
            Outcome::Pinned { pin } => (OutcomeKind::Pinned, None, Some(pin)),
            Outcome::Suspended => (OutcomeKind::Suspended, None, None),
            Outcome::Deferred { .. } => (OutcomeKind::Deferred, None, None),
            Outcome::Superseded => (OutcomeKind::Superseded, None, None),
        };
        Self { tenant, wave: wave + 1, outcome, trouble: error.as_ref().into(), pin }
    }
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct GroupRollbackInput {
    /// Takes every tenant to this earlier version. Without it, the newest rollout is undone.
    pub version: Option<u64>,
    /// Takes only this app back: to `version`, or else to what it was before its last change.
    pub app: Option<String>,
    /// Whose lines to keep in each conflict with a later hand edit. Without it, a conflict fails its tenant.
    pub take: Option<Side>,
    /// Refuses the rollback if the group has changed since this plan.
    pub plan_id: Option<String>,
    /// Refuses the rollback unless this is still the group's newest rollout.
    pub rollout: Option<RolloutId>,
    /// Allows it to delete volume claims, and to remove every app.
    #[serde(default)]
    pub confirm_removal: bool,
}

impl Input for GroupRollbackInput {
    const READ_ONLY: &[&str] = &[];
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct TenantRollbackInput {
    /// An earlier version of the plane's group. Without it, the tenant's `rollback_to`.
    pub version: Option<u64>,
    /// Whose lines to keep in each conflict with a later hand edit.
    pub take: Option<Side>,
    /// Allows it to delete volume claims, and to remove every app.
    #[serde(default)]
    pub confirm_removal: bool,
}

impl Input for TenantRollbackInput {
    const READ_ONLY: &[&str] = &[];
}
