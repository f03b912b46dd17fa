//! What a look found out about one tenant, and how that goes into its state.

use std::collections::BTreeMap;

use jiff::Timestamp;
use tenantry_domain::claim::Phase;
use tenantry_domain::claim::outage::Patience;
use tenantry_domain::cluster::{Finding, Verdict, Watch};
use tenantry_domain::manifest::Undone;
use tenantry_domain::model::failure::{Code, Failure};
use tenantry_domain::model::ids::AppDir;
use tenantry_domain::model::kubernetes::AppVolumes;
use tenantry_domain::tenant::{Deletion, TenantState};

#[derive(Default)]
pub struct Look {
    pub findings: Vec<Finding>,
    pub notes: Vec<String>,
    pub deleted: Vec<Deletion>,
    /// Removed apps that are gone, leftovers included.
    pub cleared: Vec<AppDir>,
    pub running: Vec<AppDir>,
    pub unwell: BTreeMap<AppDir, String>,
    /// What a later commit took back.
    pub undone: Undone,
    /// Before the push: the claims of the apps that are to go.
    pub volumes: AppVolumes,
}

impl Look {
    pub fn wait(&mut self, reason: String) {
        self.findings.push(Finding::Waiting(reason));
    }

    pub fn fail(&mut self, code: Code, cause: String, next_step: impl Into<String>) {
        self.findings.push(Finding::Fatal(Failure::new(code, cause, next_step)));
    }

    pub fn note_deletion(&mut self, object: String) {
        self.deleted.push(Deletion { at: Timestamp::now(), object });
    }
}

pub struct Outcome {
    /// The phase that the look was for.
    pub phase: Phase,
    pub look: Look,
    pub news: News,
}

pub enum News {
    Seen(Watch, Verdict),
    /// The look did not get to its end, and so says nothing about the change.
    Outage(Failure, Patience),
}

impl Outcome {
    pub fn record(&self, state: &mut TenantState) {
        let Self { phase, look, news } = self;
        let Some(claim) = state.claim.as_mut().filter(|claim| &claim.phase == phase) else { return };
        state.report.add(&look.notes, &look.deleted);
        let (watch, verdict) = match news {
            News::Seen(watch, verdict) => (watch, verdict),
            News::Outage(failure, patience) => return state.meet(failure, *patience),
        };
        (claim.watch, claim.outage) = (Some(watch.clone()), None);
        if phase == &Phase::Prepare {
            claim.volumes = Some(look.volumes.clone());
        }
        state.undo(&look.undone);
        let has_ended = phase == &Phase::Verify && verdict != &Verdict::Wait;
        for (dir, app) in state.unverified.iter_mut().flat_map(|unverified| &mut unverified.apps) {
            app.is_seen |= look.cleared.contains(dir) || (has_ended && look.running.contains(dir));
        }
        if has_ended {
            state.report.unwell = look.unwell.clone();
        }
        match verdict {
            Verdict::Passed if phase == &Phase::Prepare => state.enter(Phase::Git),
            Verdict::Passed => state.pass_verification(),
            Verdict::Failed(failure) => state.enter(Phase::Failed(failure.clone())),
            Verdict::Wait if state.owed.is_some() => state.enter(Phase::Overtaken),
            Verdict::Wait => {}
        }
    }
}
