//! What a tenant's folder in Git holds, as far as the table knows.
//!
//! Git is the one source of truth for that, and this is a cache. The seal names the last tree that was seen to agree
//! with it. The planner examines any other tree, and what it finds there wins.

use std::collections::BTreeSet;

use crate::model::applied::{Applied, AppliedApp, Commit, Pending};
use crate::model::history::{History, Step};
use crate::model::ids::{AppDir, InputsId};
use crate::model::part::Part;
use crate::model::review::Review;
use crate::model::version::Version;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct GitState {
    pub applied: Option<Applied>,
    /// A push that was about to be made, and may or may not have landed.
    pub pending: Option<Pending>,
    /// The pull request that `pending` is in.
    pub review: Option<Review>,
    pub last_commit: Option<Commit>,
    pub history: History,
    /// The [`Applied::seal`] of the last tree that was seen to hold what is applied.
    pub seal: Option<String>,
    /// Set while the record is from a backup that lacks later pushes, with the folders that those rendered.
    pub outdated: Option<BTreeSet<Part>>,
}

impl GitState {
    /// The version that is in Git.
    pub fn version(&self) -> Option<Version> {
        self.applied.as_ref()?.as_version()
    }

    /// With those of a push that may have landed.
    pub fn apps(&self) -> impl Iterator<Item = (&AppDir, &AppliedApp)> {
        let pending =
            self.pending.iter().flat_map(|pending| &pending.apps).filter_map(|(dir, app)| Some((dir, app.as_ref()?)));
        self.applied.iter().flat_map(|applied| &applied.apps).chain(pending)
    }

    /// The apps that a push which was cut off may have added, changed or removed. Only Git can tell.
    pub fn apps_in_doubt(&self) -> Vec<AppDir> {
        match &self.pending {
            _ if self.review.is_some() => Vec::new(),
            Some(pending) if pending.is_removal => {
                BTreeSet::from_iter(self.apps().map(|(dir, _)| dir.clone())).into_iter().collect()
            }
            Some(pending) => pending.apps.keys().cloned().collect(),
            None => Vec::new(),
        }
    }

    /// The apps whose folders were rewritten since they were added, with what they come from now.
    pub fn upgraded_apps(&self) -> Vec<(AppDir, InputsId)> {
        let Some(applied) = &self.applied else { return Vec::new() };
        // A rewrite within one version gave the tenant its own values.
        let is_upgrade = |step: &Step<'_>| step.is_rewrite() && step.from != step.to;
        let was_rewritten = |dir: &AppDir| {
            let steps = self.history.steps(&Part::App(dir.clone()), applied);
            steps.iter().take_while(|step| step.before.is_some()).any(is_upgrade)
        };
        let apps = applied.apps.iter().filter(|(dir, _)| was_rewritten(dir));
        apps.map(|(dir, app)| (dir.clone(), app.inputs.clone())).collect()
    }

    /// For a removal that is known not to have landed. The note of an earlier push that was cut off stays.
    pub(super) fn withdraw_removal(&mut self) {
        self.pending.take_if(|pending| pending.is_removal && pending.apps.is_empty() && pending.base_inputs.is_none());
        self.pending.iter_mut().for_each(|pending| pending.is_removal = false);
    }
}
