//! What other systems are told: that a change has ended, and how a rollout goes on.

use serde::{Deserialize, Serialize};

use crate::model::failure::{Code, Failure, Kind};
use crate::model::ids::{CommitId, GroupId, PlaneId, RegistrationId, RolloutId, TenantId};
use crate::model::request::{Route, Status};
use crate::plane::PlaneState;
use crate::rollout::{Rollout, RolloutStatus};
use crate::tenant::TenantState;

#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Event {
    Tenant {
        tenant: TenantId,
        app_plane: Option<PlaneId>,
        route: Option<Route>,
        status: Status,
        app_group: Option<GroupId>,
        group_version: Option<u64>,
        rollout: Option<RolloutId>,
        last_commit: Option<CommitId>,
        verified: bool,
        #[serde(skip)]
        registration: Option<RegistrationId>,
        #[serde(flatten)]
        error: EventError,
    },
    Plane {
        app_plane: PlaneId,
        status: Status,
        #[serde(flatten)]
        error: EventError,
    },
    Rollout {
        rollout: RolloutId,
        app_group: GroupId,
        group_version: u64,
        status: RolloutStatus,
        #[serde(flatten)]
        error: EventError,
    },
    RolloutProgress(Progress),
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Progress {
    pub rollout: RolloutId,
    pub app_group: GroupId,
    pub group_version: u64,
    /// Never an end, which has its own event, so a rule for failures matches each of those once.
    pub status: RolloutStatus,
    pub step: Step,
    /// From 1.
    pub wave: usize,
    pub changes: String,
    pub started_by: String,
    pub approved_by: Vec<String>,
    pub error: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Step {
    Started,
    /// The start of a rollback.
    RollingBack,
    WaveFinished,
    AwaitingApproval,
    Halted,
}

impl Progress {
    pub fn of(rollout: &Rollout, step: Step, wave: usize) -> Self {
        let terms = rollout.terms();
        Self {
            rollout: terms.id.clone(),
            app_group: terms.app_group.clone(),
            group_version: terms.version,
            status: if step == Step::AwaitingApproval {
                RolloutStatus::AwaitingApproval
            } else {
                RolloutStatus::Running
            },
            step,
            wave,
            changes: terms.changes.clone(),
            started_by: terms.started_by.clone(),
            approved_by: rollout.approvers(),
            error: rollout.progress().error.as_ref().filter(|_| step == Step::Halted).map(Failure::to_string),
        }
    }
}

/// What happened between two states of a rollout, each with its wave, from 1.
fn steps(old: Option<&Rollout>, new: &Rollout) -> Vec<(Step, usize)> {
    let Some(old) = old.map(Rollout::progress) else {
        return vec![(if new.undo().is_some() { Step::RollingBack } else { Step::Started }, 1)];
    };
    let (now, mut steps) = (new.progress(), Vec::new());
    let has_become = |status| now.status == status && old.status != status;
    if new.undo().is_none() {
        let finished = now.wave + usize::from(has_become(RolloutStatus::Success));
        steps.extend((old.wave + 1..=finished).map(|wave| (Step::WaveFinished, wave)));
    }
    steps.extend(has_become(RolloutStatus::AwaitingApproval).then_some((Step::AwaitingApproval, now.wave + 1)));
    steps.extend((now.error.is_some() && old.error.is_none()).then_some((Step::Halted, now.wave + 1)));
    steps
}

/// All are null unless the change failed.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct EventError {
    pub error: Option<String>,
    error_code: Option<Code>,
    error_kind: Option<Kind>,
}

impl From<Option<Failure>> for EventError {
    fn from(failure: Option<Failure>) -> Self {
        let failure = failure.as_ref();
        Self {
            error: failure.map(Failure::to_string),
            error_code: failure.map(|failure| failure.code),
            error_kind: failure.map(|failure| failure.kind),
        }
    }
}

impl Event {
    /// The event, if a change ended between two states of a tenant.
    pub fn of_tenant(tenant: TenantId, old: &TenantState, new: &TenantState) -> Option<Self> {
        let finished =
            new.work().finished.as_ref().filter(|&finished| Some(finished) != old.work().finished.as_ref())?;
        let applied = new.git().applied.as_ref();
        Some(Self::Tenant {
            tenant,
            app_plane: old.life().plane.as_ref().or(new.life().plane.as_ref()).cloned(),
            route: finished.route,
            status: finished.status,
            app_group: applied.map(|applied| applied.group.clone()),
            group_version: applied.and_then(|applied| applied.version),
            rollout: new.desired().target.as_ref().and_then(|target| target.rollout.clone()),
            last_commit: new.git().last_commit.as_ref().map(|commit| commit.id.clone()),
            verified: new.health().verified,
            registration: new.life().registration.clone(),
            error: new.work().error().cloned().into(),
        })
    }

    pub fn of_plane(app_plane: PlaneId, old: PlaneState, new: PlaneState) -> Option<Self> {
        let finished = new.finished.filter(|finished| Some(finished) != old.finished.as_ref())?;
        Some(Self::Plane { app_plane, status: finished.status, error: new.error.into() })
    }

    pub fn of_rollout(old: Option<&Rollout>, new: &Rollout) -> Vec<Self> {
        let progress =
            steps(old, new).into_iter().map(|(step, wave)| Self::RolloutProgress(Progress::of(new, step, wave)));
        let end = (old.is_some_and(Rollout::is_open) && !new.is_open()).then(|| Self::Rollout {
            rollout: new.id().clone(),
            app_group: new.terms().app_group.clone(),
            group_version: new.terms().version,
            status: new.progress().status,
            error: new.progress().error.clone().into(),
        });
        progress.chain(end).collect()
    }

    /// EventBridge's `detail-type`.
    pub fn detail_type(&self) -> &'static str {
        match self {
            Self::Tenant { .. } => "Tenant change finished",
            Self::Plane { .. } => "Plane change finished",
            Self::Rollout { .. } => "Rollout finished",
            Self::RolloutProgress(progress) => match progress.step {
                Step::Started => "Rollout started",
                Step::RollingBack => "Rollback started",
                Step::WaveFinished => "Rollout wave finished",
                Step::AwaitingApproval => "Rollout awaits approval",
                Step::Halted => "Rollout halted",
            },
        }
    }
}
