//! What the state machines pass between steps: ids only, because the table holds all progress.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::claim::{Claim, Phase};
use crate::cluster::{CONFIRMATION, Watch};
use crate::model::ids::{PlaneId, ProbeId, RolloutId, RunId};
use crate::model::request::Route;

const LONGEST_PAUSE_SECONDS: i64 = 30;

/// One execution of the pipeline. It serves every tenant of the plane that waits for its route.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Run {
    pub id: RunId,
    pub plane: PlaneId,
    pub route: Route,
    pub started_at: Timestamp,
}

/// What the pipeline gives each of its steps.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(untagged, expecting = "expected a run, with id, plane, route and started_at, or a probe")]
pub enum StepInput {
    Run(Run),
    Probe { probe: ProbeId },
}

/// When several steps are due, the one that is listed first goes first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Step {
    Claim,
    UpdateGit,
    Finish,
    Provision,
    SyncCluster,
    Stop,
}

/// What a step of the pipeline tells the state machine.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Next {
    pub step: Step,
    pub wait_seconds: i64,
}

impl Next {
    pub fn now(step: Step) -> Self {
        Self { step, wait_seconds: 0 }
    }

    pub fn later(step: Step, run: &Run, now: Timestamp) -> Self {
        Self::now(step).after_pause(run, now)
    }

    /// The pause grows with the run's age, which keeps a short run quick and a long one's history small.
    pub fn after_pause(self, run: &Run, now: Timestamp) -> Self {
        let pause = (now.duration_since(run.started_at).as_secs() / 10).clamp(1, LONGEST_PAUSE_SECONDS);
        Self { wait_seconds: self.wait_seconds.max(pause), ..self }
    }

    /// [`Self::after_pause`], unless all that the run still waits for is to see good news a second time.
    pub fn after_look<'a>(self, run: &Run, claims: impl IntoIterator<Item = &'a Claim>, now: Timestamp) -> Self {
        let mut held = claims.into_iter().filter(|claim| claim.is_held_by(&run.id));
        if held.all(|claim| claim.watch.as_ref().is_some_and(Watch::is_confirming)) {
            Self { wait_seconds: self.wait_seconds.max(CONFIRMATION.as_secs()), ..self }
        } else {
            self.after_pause(run, now)
        }
    }

    /// The step for those of `claims` that `run` holds. Waits come last, so that no tenant shares another's.
    pub fn for_claims<'a>(run: &Run, claims: impl IntoIterator<Item = &'a Claim>, now: Timestamp) -> Self {
        let due = |claim: &Claim| {
            let step = match claim.phase {
                Phase::Git => Step::UpdateGit,
                Phase::Done | Phase::Failed(_) | Phase::Overtaken | Phase::Proposed => Step::Finish,
                Phase::Prepare | Phase::Verify => Step::SyncCluster,
                Phase::Build => Step::Provision,
            };
            (claim.rests_until(now).map_or(0, |next_try| now.duration_until(next_try).as_secs() + 1), step)
        };
        let first = claims.into_iter().filter(|claim| claim.is_held_by(&run.id)).map(due).min();
        let (seconds, step) = first.unwrap_or((0, Step::Stop));
        Self { step, wait_seconds: seconds.min(LONGEST_PAUSE_SECONDS) }
    }

    /// Whether the step looks at something that takes its own time, and so must not follow without a pause.
    pub fn is_poll(&self) -> bool {
        matches!(self.step, Step::Provision | Step::SyncCluster)
    }
}

/// One execution of the rollout state machine.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct RolloutRun {
    pub id: RolloutId,
    pub generation: u64,
    /// Steps taken so far, which bounds the execution's history.
    #[serde(default)]
    pub rounds: u32,
}
