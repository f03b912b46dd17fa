//! A tenant's way through a push.
//!
//! What is about to be pushed is noted first. After a crash the next run finds that note, and the files show whether
//! the push landed, so it is neither lost nor made twice.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};

use super::work::Work;
use super::{Reviewing, TenantState};
use crate::claim::Phase;
use crate::claim::outage::Setback;
use crate::manifest::TenantEdit;
use crate::model::applied::{Applied, Commit, Pending, Rewrite};
use crate::model::consent::Consent;
use crate::model::exception::TagLife;
use crate::model::failure::Failure;
use crate::model::history::Commits;
use crate::model::ids::{AppDir, CommitId, RunId};
use crate::model::part::Part;
use crate::model::request::Route;
use crate::model::unverified::{BaseBefore, Redo, Touched, Unverified};

/// One tenant's part in a coming commit.
pub struct Staged {
    /// The run whose claim it was planned under.
    pub run: RunId,
    pub is_first_write: bool,
    pub has_cluster: bool,
    pub planned: Planned,
    pub reviewing: Reviewing,
}

pub enum Planned {
    Edit {
        edit: Box<TenantEdit>,
        changes_git: bool,
        /// Set if the folder will hold all that is applied.
        seal: Option<String>,
    },
    /// Of the whole folder.
    Removal {
        changes_git: bool,
    },
    Failed(Failure),
    /// A newer request removes an app that the cluster was not asked about, so the work starts over.
    Overtaken,
    /// It has failed before, and only leaves its pull request.
    Withdrawal(Failure),
}

impl Staged {
    pub fn edit(&self) -> Option<&TenantEdit> {
        match &self.planned {
            Planned::Edit { edit, .. } => Some(edit),
            Planned::Removal { .. } | Planned::Failed(_) | Planned::Overtaken | Planned::Withdrawal(_) => None,
        }
    }

    pub fn changes_git(&self) -> bool {
        matches!(self.planned, Planned::Edit { changes_git: true, .. } | Planned::Removal { changes_git: true })
    }

    /// Whether it is planned again before anything is decided.
    pub fn is_undecided(&self) -> bool {
        match &self.planned {
            Planned::Failed(failure) => failure.may_pass(),
            other => matches!(other, Planned::Overtaken),
        }
    }

    /// Once the plan has been reported.
    pub fn is_to_be_pushed(&self, work: &Work) -> bool {
        matches!(self.planned, Planned::Edit { .. } | Planned::Removal { .. }) && self.is_current(work)
    }

    /// Whether the tenant still waits for Git under the claim that this was staged for.
    pub(super) fn is_current(&self, work: &Work) -> bool {
        work.claim_of(&self.run).is_some_and(|claim| claim.phase == Phase::Git)
    }
}

impl TenantState {
    pub(super) fn record_plan(
        &mut self,
        staged: &Staged,
        parent: Option<&CommitId>,
        patience: SignedDuration,
        now: Timestamp,
    ) {
        if !staged.is_current(&self.work) {
            return;
        }
        self.note_review(staged);
        match &staged.planned {
            Planned::Failed(failure) => self.work.meet(&Setback { failure: failure.clone(), patience }, now),
            Planned::Overtaken => self.work.enter(Phase::Overtaken),
            Planned::Withdrawal(failure) => self.work.enter(Phase::Failed(failure.clone())),
            Planned::Edit { changes_git: false, .. } | Planned::Removal { changes_git: false } => {
                self.go_on_without_push(staged, parent, now)
            }
            Planned::Edit { changes_git: true, .. } | Planned::Removal { changes_git: true } => {
                self.note_coming_push(staged, parent, now)
            }
        }
    }

    fn go_on_without_push(&mut self, staged: &Staged, tip: Option<&CommitId>, now: Timestamp) {
        // A pending push that leaves nothing to do has landed, at the tip or before it.
        if let (Some(pending), Some(tip)) = (&self.git.pending, tip)
            && staged.edit().is_none_or(|edit| Some(&edit.before) != self.git.applied.as_ref())
        {
            let touched = pending.apps.keys().cloned().collect();
            self.git.last_commit = Some(Commit { id: tip.clone(), at: now, parent: pending.parent.clone(), touched });
        }
        self.believe_files(staged);
        self.take_plan_as_applied(staged, Commits::default());
        self.leave_git(tip, false, staged.has_cluster);
    }

    fn note_coming_push(&mut self, staged: &Staged, parent: Option<&CommitId>, now: Timestamp) {
        if let Some(claim) = &mut self.work.claim {
            claim.start_push(now);
        }
        self.believe_files(staged);
        let parent = parent.cloned();
        self.git.pending = Some(match (staged.edit(), self.git.pending.take()) {
            (Some(edit), _) => Pending { parent, ..edit.pending() },
            // An earlier note stays, in case the offboarding is called off.
            (None, Some(earlier)) => Pending { is_removal: true, ..earlier },
            (None, None) => Pending { is_removal: true, parent, ..Pending::default() },
        });
    }

    /// A push that was cut off may have landed, so its note stays for the next try.
    pub(super) fn record_failed_push(&mut self, staged: &Staged, setback: &Setback, now: Timestamp) {
        if !staged.is_current(&self.work) {
            return;
        }
        // Otherwise a later hand edit could be taken for the push.
        if !setback.failure.may_pass() {
            if staged.edit().is_some() {
                self.git.pending = None;
            }
            self.git.withdraw_removal();
            if staged.is_first_write {
                self.git.applied = None;
            }
        }
        self.work.meet(setback, now);
    }

    /// A tenant whose claim was lost meanwhile keeps its note for the next run.
    pub(super) fn record_push(
        &mut self,
        staged: &Staged,
        parent: Option<&CommitId>,
        commit: &CommitId,
        now: Timestamp,
    ) {
        if !staged.is_current(&self.work) {
            return;
        }
        let touched = staged.edit().map(TenantEdit::touched).unwrap_or_default();
        self.git.last_commit = Some(Commit { id: commit.clone(), at: now, parent: parent.cloned(), touched });
        self.take_plan_as_applied(
            staged,
            Commits { parent: parent.cloned(), commit: Some(commit.clone()), ..Commits::default() },
        );
        self.leave_git(Some(commit), true, staged.has_cluster);
    }

    /// Takes in what the files show of an interrupted push, or of one that the branch has lost.
    fn believe_files(&mut self, staged: &Staged) {
        let Some(edit) = staged.edit() else { return };
        self.set_applied(Some(edit.before.clone()), &edit.landed, staged.has_cluster);
        if let (Some(rewound), Some(target)) = (&edit.rewound, &mut self.desired.target) {
            (self.git.history, target.upgrade) = (rewound.history.clone(), rewound.upgrade);
        }
    }

    fn take_plan_as_applied(&mut self, staged: &Staged, commits: Commits) {
        let Planned::Edit { edit, seal, .. } = &staged.planned else {
            self.git.seal = None;
            return self.set_applied(None, &commits, staged.has_cluster);
        };
        let commits = Commits { inexact: edit.inexact.clone(), ..commits };
        self.set_applied(Some(edit.after.clone()), &commits, staged.has_cluster);
        self.expect(edit, staged.has_cluster);
        self.git.seal.clone_from(seal);
        for (name, exception) in self.desired.exceptions.iter_mut().filter(|(_, it)| it.tag_life != TagLife::Lasting) {
            exception.tag_life = if edit.passed.contains(name) { TagLife::Passed } else { TagLife::UntilPassed };
        }
        let report = &mut self.health.report;
        report.add(&edit.notes, &[]);
        if !edit.after.is_suspended {
            (report.spared, report.tags_by_hand) = (edit.spared.clone(), edit.tags_by_hand.clone());
        }
    }

    /// Records what Git holds now, and with a cluster, that the difference is still to be verified.
    fn set_applied(&mut self, new: Option<Applied>, commits: &Commits, has_cluster: bool) {
        let old = std::mem::replace(&mut self.git.applied, new);
        if let Some((old, new)) = old.as_ref().zip(self.git.applied.as_ref()).filter(|(old, new)| old != new) {
            self.git.history.record(old, new, commits);
        }
        let app = |applied: &Option<Applied>, dir: &AppDir| applied.as_ref()?.apps.get(dir).cloned();
        let dirs = old.iter().chain(&self.git.applied).flat_map(|applied| applied.apps.keys());
        let touched = dirs.filter_map(|dir| {
            let (before, after) = (app(&old, dir), app(&self.git.applied, dir));
            let application = after.as_ref().or(before.as_ref())?.application.clone();
            (before != after)
                .then(|| (dir.clone(), Touched { application, before, is_seen: false, digest_before: None }))
        });
        let touched: BTreeMap<_, _> = touched.collect();
        let has_new_base = old.as_ref().is_some_and(|old| {
            old.version.is_some() && self.git.applied.as_ref().is_some_and(|new| new.base_inputs != old.base_inputs)
        });
        if touched.is_empty() && !has_new_base && (old.is_none() || self.git.applied.is_some()) {
            return;
        }
        for (dir, app) in self.git.applied.iter().flat_map(|applied| &applied.apps) {
            self.desired.exceptions.get_mut(dir.as_str()).into_iter().for_each(|it| it.note_applied(&app.images));
        }
        // The target still names the apps that a recheck was about.
        self.health.unverified.take_if(|unverified| unverified.is_recheck);
        self.health.verified = false;
        if has_cluster && let Some(applied) = old.as_ref().or(self.git.applied.as_ref()) {
            let unverified = self.health.unverified.get_or_insert_with(|| Unverified::of(applied));
            unverified.commit = None;
            unverified.whole |= has_new_base;
            unverified.apps.extend(touched);
        }
    }

    /// Adds to what is to be verified the parts of `edit` that a comparison of the records does not show.
    fn expect(&mut self, edit: &TenantEdit, has_cluster: bool) {
        let mended = &edit.changes.mended;
        if !mended.is_empty() || edit.changes.suspends.is_some() {
            self.health.verified = false;
            self.health.unverified.take_if(|unverified| unverified.is_recheck);
            self.health.unverified = self.health.unverified.take().or(has_cluster.then(|| Unverified::of(&edit.after)));
        }
        let Some(unverified) = &mut self.health.unverified else { return };
        unverified.whole |= !mended.is_empty();
        if edit.changes.suspends == Some(false) {
            (unverified.resumes, unverified.whole, unverified.commit) = (true, true, None);
            for (dir, app) in &edit.after.apps {
                unverified.apps.entry(dir.clone()).or_insert_with(|| Touched::unchanged(app)).is_seen = false;
            }
        }
        let has_rewrites = edit.digests.keys().any(|part| edit.rewrite(part).is_some());
        if has_rewrites && let (Some(from), Some(target)) = (edit.before.as_version(), &self.desired.target) {
            unverified.redo = Some(Redo { from, upgrade: target.upgrade, restores: target.restores });
        }
        if let Some(Rewrite { from, to }) = edit.rewrite(&Part::Base) {
            let before = BaseBefore { inputs: edit.before.base_inputs.clone(), digest: from.clone() };
            unverified.base_before = (from != to).then_some(before);
        }
        for (dir, app) in &edit.after.apps {
            let part = Part::App(dir.clone());
            if mended.contains(&part.to_string()) {
                unverified.apps.entry(dir.clone()).or_insert_with(|| Touched::unchanged(app)).is_seen = false;
            }
            if let Some((touched, rewrite)) = unverified.apps.get_mut(dir).zip(edit.rewrite(&part)) {
                touched.digest_before = (rewrite.from != rewrite.to).then(|| rewrite.from.clone());
            }
        }
    }

    /// Ends the Git phase. `tip` is the commit that the branch is at, and `has_pushed` whether this run made it.
    pub(super) fn leave_git(&mut self, tip: Option<&CommitId>, has_pushed: bool, has_cluster: bool) {
        let Some(route) = self.work.claimed_route() else { return };
        self.git.pending = None;
        // What was agreed to holds for one push, unless a newer request has asked for it again.
        if self.work.queued.is_none()
            && let Some(target) = &mut self.desired.target
        {
            target.mends = false;
            // A suspension has left that push for later.
            if self.desired.suspension.is_none() {
                (target.consent, target.upgrade, target.restores) = (Consent::default(), None, false);
            }
        }
        if !has_cluster {
            return self.leave_verification(false);
        }
        self.expect_untouched(route);
        if let Some(unverified) = &mut self.health.unverified
            && (has_pushed || unverified.commit.is_none())
        {
            unverified.commit = tip.cloned();
        }
        self.work.build_is_done |= route == Route::Onboarding;
        let must_verify =
            self.health.unverified.is_some() || self.desired.has_open_rotations() || route == Route::Offboarding;
        self.work.enter(if must_verify { Phase::Verify } else { Phase::Done });
    }

    /// Adds to what is to be verified the apps that the push did not touch, and that count all the same.
    fn expect_untouched(&mut self, route: Route) {
        let (Some(applied), health) = (&self.git.applied, &mut self.health) else { return };
        // A tenant that got its cluster later, and has no change now, is verified as a whole.
        let is_unknown = !health.verified && health.unverified.is_none();
        if route == Route::Onboarding || is_unknown || applied.is_suspended {
            let unverified = health.unverified.get_or_insert_with(|| Unverified::of(applied));
            unverified.whole = true;
            if is_unknown {
                unverified.apps.extend(applied.apps.iter().map(|(dir, app)| (dir.clone(), Touched::unchanged(app))));
            }
        }
        let Some(target) = &self.desired.target else { return };
        for (dir, app) in applied.apps.iter().filter(|(dir, _)| target.proves.contains(*dir)) {
            let unverified = health.unverified.get_or_insert_with(|| Unverified::of(applied));
            unverified.apps.entry(dir.clone()).or_insert_with(|| Touched::unchanged(app)).is_seen = false;
            health.verified = false;
        }
    }
}
