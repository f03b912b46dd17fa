//! A tenant from a backup. Its work in flight may have been finished or called off since, and its folder changed.

use std::collections::BTreeSet;

use jiff::Timestamp;

use super::{Failed, Removed, Tenant};
use crate::claim::Phase;
use crate::commit_message::Line;
use crate::manifest::Found;
use crate::model::exception::Exception;
use crate::model::failure::{Code, Failure};
use crate::model::ids::{AppDir, CommitId};
use crate::model::part::Part;
use crate::model::request::Route;

/// A commit of Tenantry's for one tenant, which the record may not know.
#[derive(Debug, Clone)]
pub struct LaterCommit {
    pub id: CommitId,
    pub parent: Option<CommitId>,
    pub at: Timestamp,
    pub line: Line,
}

/// What Git shows of a tenant after its backup.
#[derive(Debug, Clone, PartialEq)]
pub enum Aftermath {
    Nothing,
    /// With the folders that were rendered again.
    Changed(BTreeSet<Part>),
    /// The customer left then. Any folder of that name is another's.
    Left(Timestamp),
}

impl Tenant {
    /// Fails all work that waits or runs. An offboarding that has removed nothing must be asked for again.
    pub fn interrupt(&mut self) {
        let is_leaving = self.is_leaving() && !self.state.deleted;
        if self.state.claim.is_none() && self.owed().is_none() && !is_leaving {
            return;
        }
        let is_intact = self.state.removed() == Removed::Nothing;
        let failure = match is_leaving {
            true => Failure::new(
                Code::Interrupted,
                "its offboarding was under way in the backup that was restored",
                format!("If it is still to go, run `tenantry tenant delete {}`.", self.id),
            ),
            false => Failure::interrupted(),
        };
        self.state.enter(Phase::Failed(failure.clone()));
        self.finish(&failure);
        self.reconcile();
        if self.state.owed.is_some() {
            self.refuse(failure.clone());
        }
        if is_leaving {
            self.state.failed = Some(Failed { route: (!is_intact).then_some(Route::Offboarding), error: failure });
            self.show_status();
        }
    }

    /// `commits` are all that name the tenant, newest first.
    pub fn aftermath(&self, commits: &[LaterCommit]) -> Aftermath {
        let state = &self.state;
        let last = state.last_commit.as_ref();
        let known_until = last.map(|last| last.at).max(state.created_at).map_or(0, |at| at.as_second());
        let mut later = match commits.iter().position(|commit| last.is_some_and(|last| last.id == commit.id)) {
            Some(position) => Vec::from_iter(&commits[..position]),
            None => Vec::from_iter(commits.iter().filter(|commit| commit.at.as_second() > known_until)),
        };
        // The push that was being made is settled as after any crash.
        later.pop_if(|oldest| state.pending.as_ref().is_some_and(|pending| pending.parent == oldest.parent));
        // A leaving tenant is onboarded only as a new one.
        let ends_it = |route| route == Route::Offboarding || (route == Route::Onboarding && state.is_leaving());
        match later.iter().find(|commit| ends_it(commit.line.route)) {
            Some(commit) => Aftermath::Left(commit.at),
            None if later.is_empty() => Aftermath::Nothing,
            None => Aftermath::Changed(later.iter().flat_map(|commit| commit.line.rendered.clone()).collect()),
        }
    }

    /// Keeps every change from the folder, until [`Self::adopt_again`].
    pub fn outdate(&mut self, rendered: BTreeSet<Part>) {
        self.state.outdated = Some(rendered);
        self.state.failed = Some(Failed { route: None, error: Failure::outdated() });
        self.show_status();
    }

    /// Takes the folder's word for what is applied. The spec, the pin and the infrastructure stay as the backup has them.
    pub fn adopt_again(&mut self, Found { mut applied, mut exceptions, notes, .. }: Found) {
        let state = &mut self.state;
        let rendered = state.outdated.take().unwrap_or_default();
        let earlier = state.applied.take().filter(|earlier| earlier.version.is_some());
        for (dir, app) in &mut applied.apps {
            let before = earlier.as_ref().and_then(|earlier| earlier.apps.get(dir));
            app.is_adopted = before.is_some_and(|before| before.is_adopted);
            if let Some(before) = before.filter(|_| !rendered.contains(&Part::App(dir.clone()))) {
                (app.inputs, app.restarts) = (before.inputs.clone(), before.restarts);
            }
        }
        if let Some(earlier) = earlier {
            (applied.namespace, applied.applicationset) = (earlier.namespace, earlier.applicationset);
            if !rendered.contains(&Part::Base) {
                applied.base_inputs = earlier.base_inputs;
            }
        }
        let still_holds = |(dir, exception): &(AppDir, Exception)| {
            let app = applied.apps.get(dir);
            exception.is_use.is_none_or(|is_use| is_use == app.is_some())
                && exception.tag.as_ref().zip(app).is_none_or(|(tag, app)| *tag == app.image.tag)
        };
        for (dir, exception) in std::mem::take(&mut state.exceptions).into_iter().filter(still_holds) {
            exceptions.entry(dir).or_insert(exception);
        }

        (state.applied, state.exceptions, state.onboarded) = (Some(applied), exceptions, true);
        (state.target, state.history, state.pending, state.seal) = Default::default();
        (state.failed, state.unverified, state.verified, state.last_commit) = Default::default();
        state.report.add(&notes, &[]);
        if let Some(version) = state.version() {
            state.aim(version.clone(), &version.group);
        }
        self.show_status();
    }
}
