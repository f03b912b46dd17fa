//! What the Lambdas report about a tenant. They decide nothing about its state: that follows here.

use jiff::{SignedDuration, Timestamp};

use super::look::Observation;
use super::push::Staged;
use super::restored::Aftermath;
use super::{ReviewNews, Tenant, TenantState};
use crate::claim::Phase;
use crate::claim::outage::Setback;
use crate::group::Ledger;
use crate::model::failure::Failure;
use crate::model::git::RefName;
use crate::model::ids::{CommitId, RunId};
use crate::model::request::Route;
use crate::model::review::Published;
use crate::plane::Plane;
use crate::provisioning::BuildReport;

pub enum Fact<'a> {
    /// The request is in the table, and another program may have written it.
    RequestRead,
    /// The plane that another program's new tenant names has room for it, or why not.
    PlaneChecked(Result<(), Failure>),
    /// A run for `route` has the plane's turn. `ledger` is that of the plane's group.
    TurnTaken {
        run: &'a RunId,
        route: Route,
        plane: &'a Plane,
        ledger: &'a Ledger,
    },
    /// No work can run on its plane.
    PlaneUnusable(&'a Failure),
    /// A run has come to its last step, with the failure of the step before if that failed as a whole.
    RunFinishing {
        run: &'a RunId,
        setback: Option<&'a Setback>,
    },
    /// The leases that expire by then have no run any more.
    LeasesExpired(Timestamp),
    /// Its records come from a backup.
    Restored,
    /// What Git shows of it after that backup.
    FoundAfterBackup(Aftermath),
    /// How the pull request from this branch stands.
    Review(&'a RefName, &'a ReviewNews),
    Step(StepResult<'a>),
}

/// The facts of a step in the middle of a run. They neither read nor change the request.
pub enum StepResult<'a> {
    Build {
        run: &'a RunId,
        report: &'a BuildReport,
    },
    Looked {
        run: &'a RunId,
        observation: Option<&'a Observation>,
    },
    /// The installation does not reach the plane's cluster, or the plane has lost it since the claim.
    NoCluster {
        run: &'a RunId,
    },
    GitUnreadable(&'a Setback),
    /// Its part in the commit after `parent` is worked out. `patience` is for a failure that may pass.
    Planned {
        staged: &'a Staged,
        parent: Option<&'a CommitId>,
        patience: SignedDuration,
    },
    /// Its part is in a pull request.
    Proposed {
        staged: &'a Staged,
        published: &'a Published,
    },
    PushFailed {
        staged: &'a Staged,
        setback: &'a Setback,
    },
    Pushed {
        staged: &'a Staged,
        parent: Option<&'a CommitId>,
        commit: &'a CommitId,
    },
}

impl Tenant {
    /// Every step can be repeated: a fact that is reported again, or by a run that has lost its claim, changes nothing.
    pub fn apply(&mut self, fact: Fact<'_>, now: Timestamp) {
        let finished = self.work().finished.clone();
        self.author.at = now;
        match fact {
            Fact::RequestRead => self.take_in(),
            Fact::PlaneChecked(room) => return self.enrol(room, now),
            Fact::TurnTaken { run, route, plane, ledger } => self.claim(run, route, plane, ledger, now),
            Fact::PlaneUnusable(failure) => {
                if self.waiting_route().is_some() {
                    self.take_in();
                    self.fail_queued(failure.clone());
                }
            }
            Fact::RunFinishing { run, setback } => self.finish_run(run, setback, now),
            Fact::LeasesExpired(cutoff) => self.recover(cutoff),
            Fact::Restored => self.interrupt(),
            Fact::FoundAfterBackup(aftermath) => return self.face(aftermath),
            Fact::Review(branch, news) => self.follow_review(branch, news),
            Fact::Step(result) => self.state.apply(result, now),
        }
        // Work that is queued again has not ended, and gets no entry.
        if self.work().claim.is_some() || self.work().finished != finished {
            self.state.keep_journal(now);
        }
    }
}

impl TenantState {
    fn apply(&mut self, result: StepResult<'_>, now: Timestamp) {
        match result {
            StepResult::Build { run, report } => {
                if let Some(claim) = self.work.claim.as_mut().filter(|claim| claim.is_building_for(run)) {
                    self.life.infra.record(claim, report, now);
                }
            }
            StepResult::Looked { run, observation } => self.record_look(run, observation, now),
            StepResult::NoCluster { run } => self.skip_cluster(run),
            StepResult::GitUnreadable(setback) => {
                if self.work.is_in(&Phase::Git) {
                    self.work.meet(setback, now);
                }
            }
            StepResult::Planned { staged, parent, patience } => self.record_plan(staged, parent, patience, now),
            StepResult::Proposed { staged, published } => self.record_proposal(staged, published),
            StepResult::PushFailed { staged, setback } => self.record_failed_push(staged, setback, now),
            StepResult::Pushed { staged, parent, commit } => self.record_push(staged, parent, commit, now),
        }
    }
}
