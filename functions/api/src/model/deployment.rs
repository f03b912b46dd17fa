//! The bodies about deployments, promotions and the pipeline of groups.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use tenantry_domain::deployment::{Deployment, State};
use tenantry_domain::model::hold::Hold;
use tenantry_domain::model::ids::{CommitId, GroupId, ImageName, RolloutId, Tag};
use tenantry_domain::model::version::Version;
use tenantry_domain::rollout::{Rollout, RolloutStatus};
use utoipa::ToSchema;

use super::{Input, RolloutKind};

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct DeployInput {
    /// By image name, repository name, or folder for its first image.
    pub tags: BTreeMap<String, Tag>,
}

impl Input for DeployInput {
    const READ_ONLY: &[&str] = &[];
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct PromoteInput {
    pub from: GroupId,
    /// Takes only these apps' tags, and no template.
    #[serde(default)]
    pub apps: Vec<String>,
    /// Refuses the promotion unless this is still the version that `from` has released.
    pub version: Option<u64>,
}

impl Input for PromoteInput {
    const READ_ONLY: &[&str] = &[];
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum DeploymentStatus {
    /// For the rollout that is open, or for the end of a freeze.
    Waiting,
    Rolling,
    Released,
    /// Its rollout failed, or was cancelled, superseded or rolled back.
    Stopped,
    /// The group had all of it.
    Unneeded,
    /// A later one has the same images.
    Replaced,
    /// It never started, for `reason`.
    Dropped,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct DeploymentView {
    /// From 1, in its group.
    pub number: u64,
    pub status: DeploymentStatus,
    pub by: String,
    #[schema(value_type = String, format = DateTime)]
    pub at: Timestamp,
    #[schema(value_type = BTreeMap<String, Tag>)]
    pub tags: BTreeMap<ImageName, Tag>,
    pub promoted_from: Option<Version>,
    /// Of the template, if it moves that.
    pub commit: Option<CommitId>,
    pub hotfix: Option<String>,
    pub rollout: Option<RolloutId>,
    pub replaced_by: Option<u64>,
    pub reason: Option<String>,
}

impl From<Deployment> for DeploymentView {
    fn from(Deployment { number, order, state }: Deployment) -> Self {
        let (status, rollout, replaced_by, reason) = match state {
            State::Waiting => (DeploymentStatus::Waiting, None, None, None),
            State::Rolling(id) => (DeploymentStatus::Rolling, Some(id), None, None),
            State::Released(id) => (DeploymentStatus::Released, Some(id), None, None),
            State::Stopped(id) => (DeploymentStatus::Stopped, Some(id), None, None),
            State::Unneeded => (DeploymentStatus::Unneeded, None, None, None),
            State::Replaced(number) => (DeploymentStatus::Replaced, None, Some(number), None),
            State::Dropped(reason) => (DeploymentStatus::Dropped, None, None, Some(reason)),
        };
        Self {
            number,
            status,
            by: order.by,
            at: order.at,
            tags: order.tags.into_iter().map(|(image, it)| (image, it.tag)).collect(),
            promoted_from: order.promoted_from,
            commit: order.template.map(|template| template.commit),
            hotfix: order.hotfix,
            rollout,
            replaced_by,
            reason,
        }
    }
}

/// One group in the pipeline.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct StageView {
    pub app_group: GroupId,
    pub promote_from: Option<GroupId>,
    pub auto_promote: bool,
    pub protected: bool,
    pub freeze: Option<Hold>,
    /// Null until a tenant has run any version.
    pub released: Option<ReleaseView>,
    /// The newest.
    pub rollout: Option<StageRollout>,
    /// The newest rollout of its shared secrets.
    pub rotation: Option<StageRollout>,
    /// Oldest first.
    pub waiting: Vec<DeploymentView>,
    /// What `promote_from` has released of its images, where that differs.
    #[schema(value_type = BTreeMap<String, Tag>)]
    pub promotable: BTreeMap<ImageName, Tag>,
    /// The template's commit that `promote_from` has released, if that differs.
    pub promotable_commit: Option<CommitId>,
    /// Why what it follows has not started, or its last deployment was dropped.
    pub holdup: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct ReleaseView {
    pub version: u64,
    /// Of the template.
    pub commit: CommitId,
    /// Of the images that its apps run.
    #[schema(value_type = BTreeMap<String, Tag>)]
    pub tags: BTreeMap<ImageName, Tag>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct StageRollout {
    pub id: RolloutId,
    pub kind: RolloutKind,
    pub version: u64,
    pub status: RolloutStatus,
    pub started_by: String,
    pub changes: String,
}

impl From<&Rollout> for StageRollout {
    fn from(rollout: &Rollout) -> Self {
        let terms = rollout.terms();
        Self {
            id: terms.id.clone(),
            kind: rollout.into(),
            version: terms.version,
            status: rollout.progress().status,
            started_by: terms.started_by.clone(),
            changes: terms.changes.clone(),
        }
    }
}
