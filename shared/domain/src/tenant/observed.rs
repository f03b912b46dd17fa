//! What a tenant's state keeps about the cluster: the change that it has yet to show, and what was seen there.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Tenant, TenantState};
use crate::claim::Phase;
use crate::clip;
use crate::manifest::{TenantEdit, Undone};
use crate::model::applied::{Applied, Rewrite};
use crate::model::consent::Consent;
use crate::model::history::Commits;
use crate::model::ids::{AppDir, CommitId, Tag};
use crate::model::limits;
use crate::model::part::Part;
use crate::model::request::{Ask, Route};
use crate::model::unverified::{BaseBefore, Redo, Touched, Unverified};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Report {
    /// About the last change: what was left alone, and why.
    pub notes: BTreeSet<String>,
    /// The parts that an automatic rollback left as they were, because they would have lost something.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub spared: BTreeSet<Part>,
    /// The tags that people have put in Git in place of the applied ones.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub tags_by_hand: BTreeMap<AppDir, Tag>,
    /// Apps that the last change did not touch, and that were not well at its end.
    pub unwell: BTreeMap<AppDir, String>,
    /// The latest, oldest first.
    pub deleted: Vec<Deletion>,
}

/// An object that Tenantry itself deleted from the cluster.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Deletion {
    #[schema(value_type = String, format = DateTime)]
    pub at: Timestamp,
    /// Its kind and name.
    pub object: String,
}

impl Report {
    pub fn add(&mut self, notes: &[String], deleted: &[Deletion]) {
        let new = notes.iter().map(|note| clip(note, 300)).filter(|note| !self.notes.contains(note));
        self.notes.extend(Vec::from_iter(new.take(limits::NOTES_KEPT.saturating_sub(self.notes.len()))));
        self.deleted.extend_from_slice(deleted);
        self.deleted.drain(..self.deleted.len().saturating_sub(limits::DELETIONS_KEPT));
    }
}

impl Tenant {
    /// Has the cluster asked again about the `unproven` apps, and each other that was well at the last verification.
    pub fn recheck(&mut self, unproven: BTreeSet<AppDir>, ask: Ask<'_>) {
        let state = &mut self.state;
        let is_idle = state.is_idle();
        // An idle tenant that is not verified has no cluster, or has failed. Then only Git can be asked.
        if is_idle && !state.verified && state.failed.is_none() && !unproven.is_empty() {
            state.target.iter_mut().for_each(|target| target.proves.extend(unproven.clone()));
            return self.retry(Route::AppUpdate, ask);
        }
        let (Some(applied), Some(target), true) = (&state.applied, &mut state.target, state.verified || !is_idle)
        else {
            return;
        };
        let asked =
            applied.apps.iter().filter(|(dir, _)| unproven.contains(dir) || !state.report.unwell.contains_key(dir));
        let apps: BTreeMap<_, _> = asked.map(|(dir, app)| (dir.clone(), Touched::unchanged(app))).collect();
        // Another change may come between, and its verification then stands in for this one.
        target.proves.extend(apps.keys().cloned());
        if !is_idle {
            return self.retry(Route::AppUpdate, ask);
        }
        (state.unverified, state.verified) =
            (Some(Unverified { is_recheck: true, apps, ..Unverified::of(applied) }), false);
        self.ask_for_recheck(ask);
    }

    pub fn namespace(&self) -> &str {
        let TenantState { applied, unverified, .. } = &self.state;
        let recorded = applied.as_ref().map(|it| &it.namespace).or(unverified.as_ref().map(|it| &it.namespace));
        recorded.map_or(self.id.as_str(), String::as_str)
    }
}

impl TenantState {
    pub fn is_rechecking(&self) -> bool {
        self.unverified.as_ref().is_some_and(|unverified| unverified.is_recheck)
    }

    /// The apps that were turned on or off by a change that is not verified yet.
    pub fn unverified_switches(&self) -> BTreeSet<AppDir> {
        let (Some(applied), Some(unverified)) = (&self.applied, &self.unverified) else { return BTreeSet::new() };
        let switched =
            unverified.apps.iter().filter(|(dir, app)| app.before.is_some() != applied.apps.contains_key(*dir));
        switched.map(|(dir, _)| dir.clone()).collect()
    }

    /// Records what Git holds now, and with a cluster, that the difference is still to be verified.
    pub fn set_applied(&mut self, new: Option<Applied>, commits: &Commits, has_cluster: bool) {
        let old = std::mem::replace(&mut self.applied, new);
        if let Some((old, new)) = old.as_ref().zip(self.applied.as_ref()).filter(|(old, new)| old != new) {
            self.history.record(old, new, commits);
        }
        let app = |applied: &Option<Applied>, dir: &AppDir| applied.as_ref()?.apps.get(dir).cloned();
        let dirs = old.iter().chain(&self.applied).flat_map(|applied| applied.apps.keys());
        let touched = dirs.filter_map(|dir| {
            let (before, after) = (app(&old, dir), app(&self.applied, dir));
            let application = after.as_ref().or(before.as_ref())?.application.clone();
            (before != after)
                .then(|| (dir.clone(), Touched { application, before, is_seen: false, digest_before: None }))
        });
        let touched: BTreeMap<_, _> = touched.collect();
        let has_new_base = old.as_ref().is_some_and(|old| {
            old.version.is_some() && self.applied.as_ref().is_some_and(|new| new.base_inputs != old.base_inputs)
        });
        if touched.is_empty() && !has_new_base && (old.is_none() || self.applied.is_some()) {
            return;
        }
        for (dir, exception) in &mut self.exceptions {
            app(&self.applied, dir).into_iter().for_each(|app| exception.last_tag = app.image.tag);
        }
        // The target still names the apps that a recheck was about.
        self.unverified.take_if(|unverified| unverified.is_recheck);
        self.verified = false;
        if let Some(applied) = old.as_ref().or(self.applied.as_ref()).filter(|_| has_cluster) {
            let unverified = self.unverified.get_or_insert_with(|| Unverified::of(applied));
            unverified.commit = None;
            unverified.whole |= has_new_base;
            unverified.apps.extend(touched);
        }
    }

    /// Adds to what is to be verified the parts of `edit` that a comparison of the records does not show.
    pub fn expect(&mut self, edit: &TenantEdit, has_cluster: bool) {
        let mended = &edit.changes.mended;
        if !mended.is_empty() {
            self.verified = false;
            self.unverified.take_if(|unverified| unverified.is_recheck);
            self.unverified = self.unverified.take().or(has_cluster.then(|| Unverified::of(&edit.after)));
        }
        let Some(unverified) = &mut self.unverified else { return };
        unverified.whole |= !mended.is_empty();
        let has_rewrites = edit.digests.keys().any(|part| edit.rewrite(part).is_some());
        if let (true, Some(from), Some(target)) = (has_rewrites, edit.before.as_version(), &self.target) {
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
    pub fn leave_git(&mut self, tip: Option<&CommitId>, has_pushed: bool, has_cluster: bool) {
        let Some(route) = self.claim.as_ref().map(|claim| claim.route) else { return };
        self.pending = None;
        if let Some(target) = self.target.as_mut().filter(|_| self.owed.is_none()) {
            (target.consent, target.upgrade, target.mends, target.restores) = (Consent::default(), None, false, false);
        }
        if !has_cluster {
            return self.go_on_unverified();
        }
        if let Some(applied) = &self.applied {
            // A tenant that got its cluster later, and has no change now, is verified as a whole.
            let is_unknown = !self.verified && self.unverified.is_none();
            if route == Route::Onboarding || is_unknown {
                let unverified = self.unverified.get_or_insert_with(|| Unverified::of(applied));

                let all =
                    applied.apps.iter().filter(|_| is_unknown).map(|(dir, app)| (dir.clone(), Touched::unchanged(app)));
                unverified.apps.extend(all);
                unverified.whole = true;
            }
            let proves = |dir: &AppDir| self.target.as_ref().is_some_and(|target| target.proves.contains(dir));
            for (dir, app) in applied.apps.iter().filter(|(dir, _)| proves(dir)) {
                let unverified = self.unverified.get_or_insert_with(|| Unverified::of(applied));
                unverified.apps.entry(dir.clone()).or_insert_with(|| Touched::unchanged(app)).is_seen = false;
                self.verified = false;
            }
        }
        if let Some(unverified) = self.unverified.as_mut().filter(|it| has_pushed || it.commit.is_none()) {
            unverified.commit = tip.cloned();
        }
        self.build_is_done |= route == Route::Onboarding;
        match self.unverified.is_some() || route == Route::Offboarding {
            true => self.enter(Phase::Verify),
            false => self.enter(Phase::Done),
        }
    }

    /// The cluster shows the change.
    pub fn pass_verification(&mut self) {
        self.go_on_unverified();
        self.verified = true;
    }

    /// Goes to the phase after verification, without one.
    pub fn go_on_unverified(&mut self) {
        (self.unverified, self.verified) = (None, false);
        if let Some(target) = self.target.as_mut().filter(|_| self.owed.is_none()) {
            target.proves.clear();
        }
        let is_leaving = self.claim.as_ref().is_some_and(|claim| claim.route == Route::Offboarding);
        self.enter(if is_leaving && self.infra.may_exist { Phase::Build } else { Phase::Done });
    }

    /// Puts parts back as they were before a change that Git no longer holds, so that a retry makes it again.
    pub fn undo(&mut self, undone: &Undone) {
        let (Some(applied), Some(unverified)) = (&mut self.applied, &mut self.unverified) else { return };
        let mut was_rewrite = false;
        if let Some(before) = unverified.base_before.take_if(|_| undone.base) {
            (applied.base_inputs, was_rewrite) = (before.inputs, true);
            self.history.forget_last(&Part::Base);
        }
        for dir in &undone.reverted {
            let Some(Touched { before, digest_before, .. }) = unverified.apps.remove(dir) else { continue };
            was_rewrite |= digest_before.is_some();
            if applied.apps.get(dir) != before.as_ref() {
                self.history.forget_last(&Part::App(dir.clone()));
            }
            match before {
                Some(before) => drop(applied.apps.insert(dir.clone(), before)),
                None => drop(applied.apps.remove(dir)),
            }
        }
        if let (Some(redo), Some(target), true) = (&unverified.redo, &mut self.target, was_rewrite) {
            (applied.group, applied.version) = (redo.from.group.clone(), Some(redo.from.version));
            // A newer request has said by now what it wants.
            if self.owed.is_none() {
                (target.upgrade, target.restores) = (redo.upgrade, redo.restores);
            }
        }
    }
}
