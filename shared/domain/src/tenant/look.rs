//! What a look at the cluster found out about one tenant, and how that goes into its state.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;

use super::health::Deletion;
use super::{EntryVersions, TenantState};
use crate::claim::Phase;
use crate::claim::outage::Setback;
use crate::cluster::{Finding, Verdict, Watch};
use crate::manifest::Undone;
use crate::model::failure::{Code, Failure};
use crate::model::ids::{AppDir, RunId};
use crate::model::kubernetes::AppVolumes;
use crate::model::part::Part;
use crate::model::request::Route;
use crate::model::unverified::Touched;

#[derive(Default)]
pub struct Look {
    pub findings: Vec<Finding>,
    pub notes: Vec<String>,
    /// The objects that it deleted, each by its kind and name.
    pub deleted: Vec<String>,
    /// Removed apps that are gone, leftovers included.
    pub cleared: Vec<AppDir>,
    pub running: Vec<AppDir>,
    pub unwell: BTreeMap<AppDir, String>,
    /// What a later commit took back.
    pub undone: Undone,
    /// Before the push: the claims of the apps that are to go.
    pub volumes: AppVolumes,
    /// The Secrets that it has seen to.
    pub secrets: EntryVersions,
    /// The apps whose pods restart for those.
    pub restarted: BTreeSet<AppDir>,
}

pub struct Observation {
    /// The phase that the look was for.
    pub phase: Phase,
    pub look: Look,
    pub conclusion: Conclusion,
}

pub enum Conclusion {
    Seen(Watch, Verdict),
    /// The look did not get to its end, and so says nothing about the change.
    Outage(Setback),
}

impl Look {
    pub fn wait(&mut self, reason: String) {
        self.findings.push(Finding::Waiting(reason));
    }

    pub fn fail(&mut self, code: Code, cause: String, next_step: impl Into<String>) {
        self.findings.push(Finding::Fatal(Failure::new(code, cause, next_step)));
    }
}

impl TenantState {
    /// There is no observation of a tenant that the round had no time for.
    pub(super) fn record_look(&mut self, run: &RunId, observation: Option<&Observation>, now: Timestamp) {
        let Some(claim) = self.work.claim.as_mut().filter(|claim| claim.is_held_by(run)) else { return };
        claim.keep_alive(now);
        let Some(Observation { phase, look, conclusion }) = observation.filter(|it| it.phase == claim.phase) else {
            return;
        };
        let deleted = Vec::from_iter(look.deleted.iter().map(|object| Deletion { at: now, object: object.clone() }));
        self.health.report.add(&look.notes, &deleted);
        let (watch, verdict) = match conclusion {
            Conclusion::Seen(watch, verdict) => (watch, verdict),
            Conclusion::Outage(setback) => return self.work.meet(setback, now),
        };
        (claim.watch, claim.outage) = (Some(watch.clone()), None);
        if phase == &Phase::Prepare {
            claim.volumes = Some(look.volumes.clone());
        }
        self.undo(&look.undone);
        self.record_secrets(look);
        let has_ended = phase == &Phase::Verify && verdict != &Verdict::Wait;
        for (dir, app) in self.health.unverified.iter_mut().flat_map(|unverified| &mut unverified.apps) {
            app.is_seen |= look.cleared.contains(dir) || (has_ended && look.running.contains(dir));
        }
        if has_ended {
            self.health.report.unwell = look.unwell.clone();
        }
        match verdict {
            Verdict::Passed if phase == &Phase::Prepare => self.work.enter(Phase::Git),
            Verdict::Passed => self.leave_verification(true),
            Verdict::Failed(failure) => {
                if has_ended && self.work.queued.is_none() {
                    self.desired.fail_rotations();
                }
                self.work.enter(Phase::Failed(failure.clone()));
            }
            Verdict::Wait if self.work.queued.is_some() => self.work.enter(Phase::Overtaken),
            Verdict::Wait => {}
        }
    }

    pub(super) fn skip_cluster(&mut self, run: &RunId) {
        let Some(claim) = self.work.claim.as_mut().filter(|claim| claim.is_held_by(run)) else { return };
        match claim.phase {
            Phase::Prepare => {
                claim.volumes = None;
                self.work.enter(Phase::Git);
            }
            Phase::Verify => self.leave_verification(false),
            Phase::Build | Phase::Git | Phase::Done | Phase::Failed(_) | Phase::Overtaken | Phase::Proposed => {}
        }
    }

    /// `is_verified` is false where there is no cluster to show the change.
    pub(super) fn leave_verification(&mut self, is_verified: bool) {
        (self.health.unverified, self.health.verified) = (None, is_verified);
        self.end_rotations(is_verified);
        if let Some(applied) = self.git.applied.as_ref().filter(|applied| applied.is_suspended && !is_verified) {
            let command = format!("kubectl delete pods --all --namespace {}", applied.namespace);
            let note =
                format!("no new pod starts, but with no cluster attached, only `{command}` ends the running ones");
            self.health.report.add(&[note], &[]);
        }
        if self.work.queued.is_none()
            && let Some(target) = &mut self.desired.target
        {
            target.proves.clear();
        }
        let must_destroy = self.work.claimed_route() == Some(Route::Offboarding) && self.life.infra.may_exist;
        self.work.enter(if must_destroy { Phase::Build } else { Phase::Done });
    }

    /// Puts parts back as they were before a change that Git no longer holds, so that a retry makes it again.
    fn undo(&mut self, undone: &Undone) {
        let (Some(applied), Some(unverified)) = (&mut self.git.applied, &mut self.health.unverified) else { return };
        let mut was_rewrite = false;
        if undone.base
            && let Some(before) = unverified.base_before.take()
        {
            (applied.base_inputs, was_rewrite) = (before.inputs, true);
            self.git.history.forget_last(&Part::Base);
        }
        for dir in &undone.reverted {
            let Some(Touched { before, digest_before, .. }) = unverified.apps.remove(dir) else { continue };
            was_rewrite |= digest_before.is_some();
            if applied.apps.get(dir) != before.as_ref() {
                self.git.history.forget_last(&Part::App(dir.clone()));
            }
            match before {
                Some(before) => drop(applied.apps.insert(dir.clone(), before)),
                None => drop(applied.apps.remove(dir)),
            }
        }
        if was_rewrite {
            applied.revision = 0;
        }
        if was_rewrite && let (Some(redo), Some(target)) = (&unverified.redo, &mut self.desired.target) {
            (applied.group, applied.version) = (redo.from.group.clone(), Some(redo.from.version));
            // A newer request has said by now what it wants.
            if self.work.queued.is_none() {
                (target.upgrade, target.restores) = (redo.upgrade, redo.restores);
            }
        }
    }
}
