//! The last steps that the pipeline took for a tenant, kept for its diagnosis.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::TenantState;
use super::life::LifeStage;
use crate::claim::Phase;
use crate::model::ids::RunId;
use crate::model::limits::STEPS_KEPT;
use crate::model::request::{Route, Status};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Journal {
    /// The last execution that held the tenant.
    pub run: Option<RunId>,
    /// The last build, which [`crate::provisioning::Infra`] forgets when it has ended.
    pub build: Option<(Timestamp, String)>,
    /// Oldest first. Tuples and whole seconds keep the state small.
    steps: Vec<(i64, Option<Route>, Stage)>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    Build,
    Prepare,
    Git,
    Verify,
    Succeeded,
    Failed,
}

impl Journal {
    pub fn steps(&self) -> impl Iterator<Item = (Timestamp, Option<Route>, Stage)> {
        self.steps.iter().map(|&(at, route, stage)| (Timestamp::from_second(at).unwrap_or_default(), route, stage))
    }
}

impl TenantState {
    /// Notes the stage that the tenant is at, unless that is the last one noted.
    pub(super) fn keep_journal(&mut self, now: Timestamp) {
        let (route, stage) = match (&self.work.claim, &self.work.finished) {
            (Some(claim), _) => match claim.phase {
                Phase::Build => (Some(claim.route), Stage::Build),
                Phase::Prepare => (Some(claim.route), Stage::Prepare),
                Phase::Git => (Some(claim.route), Stage::Git),
                Phase::Verify => (Some(claim.route), Stage::Verify),
                Phase::Done | Phase::Failed(_) | Phase::Overtaken | Phase::Proposed => return,
            },
            (None, Some(end)) => {
                (end.route, if end.status == Status::Failed { Stage::Failed } else { Stage::Succeeded })
            }
            (None, None) => return,
        };
        let journal = &mut self.life.journal;
        journal.run = self.work.claim.as_ref().map(|claim| claim.lease.run.clone()).or(journal.run.take());
        let build = self.life.infra.build.as_ref().and_then(|build| Some((build.requested_at, build.id.clone()?)));
        journal.build = build.or(journal.build.take());
        if journal.steps.last().is_none_or(|last| (last.1, last.2) != (route, stage)) {
            self.life.deleted_at = (self.life.stage == LifeStage::Deleted).then_some(now);
            journal.steps.push((now.as_second(), route, stage));
            journal.steps.drain(..journal.steps.len().saturating_sub(STEPS_KEPT));
        }
    }
}
