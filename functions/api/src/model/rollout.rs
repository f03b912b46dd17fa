//! The bodies about rollouts and rollbacks.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use tenantry_domain::ids::{GroupId, RolloutId, TenantId};
use tenantry_domain::rollout::{Command, Counts, Outcome, RolloutRow, RolloutStatus, Wave};
use tenantry_domain::tenant::Pin;
use utoipa::ToSchema;

use super::{Input, Trouble};

pub const VOLUMES_DO_NOT_COME_BACK: &str =
    "A rollback restores files, not data: what was in deleted volumes does not come back.";

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Propagation {
    pub id: RolloutId,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct RolloutView {
    pub id: RolloutId,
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
    pub auto_rollback: bool,
    /// What can be asked of it now.
    pub commands: Vec<Command>,
    /// Whether the group's rollback would undo this rollout.
    pub can_roll_back: bool,
    /// For a rollback, the rollout that it undoes.
    pub rollback_of: Option<RolloutId>,
    pub rolled_back_by: Option<RolloutId>,
    pub notes: Vec<String>,
    /// Whether it also brings running apps to the group's template and values.
    pub is_upgrade: bool,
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
    pub pin: Option<Pin>,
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
            Outcome::Superseded => (OutcomeKind::Superseded, None, None),
        };
        Self { tenant, wave: wave + 1, outcome, trouble: error.as_ref().into(), pin }
    }
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct GroupRollbackInput {
    /// Takes every tenant to this earlier version. Without it, each goes back to what it had before.
    pub version: Option<u64>,
    /// Refuses the rollback unless this is still the group's newest rollout.
    pub rollout: Option<RolloutId>,
    /// With `version`, allows it to remove an app that holds a volume claim, or every app.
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
    /// With `version`, allows it to remove an app that holds a volume claim, or every app.
    #[serde(default)]
    pub confirm_removal: bool,
}

impl Input for TenantRollbackInput {
    const READ_ONLY: &[&str] = &[];
}
