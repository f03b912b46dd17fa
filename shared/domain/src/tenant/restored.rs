//! A tenant from a backup. Its work in flight may have been finished or called off since, and its folder changed.

use std::collections::BTreeSet;

use jiff::Timestamp;

use super::life::LifeStage;
use super::{Failed, Removed, Tenant};
use crate::claim::Phase;
use crate::commit_message::Line;
use crate::model::failure::{Code, Failure};
use crate::model::ids::CommitId;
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
    pub(super) fn interrupt(&mut self) {
        let is_leaving = self.is_leaving() && !self.life().is_deleted();
        if self.state.work.claim.is_none() && self.queued().is_none() && !is_leaving {
            return;
        }
        let is_intact = self.removed() == Removed::Nothing;
        let failure = match is_leaving {
            true => Failure::new(
                Code::Interrupted,
                "its offboarding was under way in the backup that was restored",
                format!("If it is still to go, run `tenantry tenant delete {}`.", self.id),
            ),
            false => Failure::interrupted(),
        };
        self.state.work.enter(Phase::Failed(failure.clone()));
        self.finish(&failure);
        self.take_in();
        if self.state.work.queued.is_some() {
            self.fail_queued(failure.clone());
        }
        if is_leaving {
            self.state.work.failed = Some(Failed { route: (!is_intact).then_some(Route::Offboarding), error: failure });
            self.show_status();
        }
    }

    /// `commits` are all that name the tenant, newest first.
    pub fn aftermath(&self, commits: &[LaterCommit]) -> Aftermath {
        let state = &self.state;
        let last = state.git.last_commit.as_ref();
        let known_until = last.map(|last| last.at).max(state.life.created_at).map_or(0, |at| at.as_second());
        let mut later = match commits.iter().position(|commit| last.is_some_and(|last| last.id == commit.id)) {
            Some(position) => Vec::from_iter(&commits[..position]),
            None => Vec::from_iter(commits.iter().filter(|commit| commit.at.as_second() > known_until)),
        };
        // The push that was being made is settled as after any crash.
        later.pop_if(|oldest| state.git.pending.as_ref().is_some_and(|pending| pending.parent == oldest.parent));
        // A leaving tenant is onboarded only as a new one.
        let ends_it = |route| route == Route::Offboarding || (route == Route::Onboarding && state.is_leaving());
        match later.iter().find(|commit| ends_it(commit.line.route)) {
            Some(commit) => Aftermath::Left(commit.at),
            None if later.is_empty() => Aftermath::Nothing,
            None => Aftermath::Changed(later.iter().flat_map(|commit| commit.line.rendered.clone()).collect()),
        }
    }

    pub(super) fn face(&mut self, aftermath: Aftermath) {
        match aftermath {
            Aftermath::Nothing => {}
            // Every change is kept from the folder, until that is adopted again.
            Aftermath::Changed(rendered) => {
                self.state.git.outdated = Some(rendered);
                self.state.work.failed = Some(Failed { route: None, error: Failure::outdated() });
                self.show_status();
            }
            Aftermath::Left(at) => (self.state.life.stage, self.state.life.deleted_at) = (LifeStage::Deleted, Some(at)),
        }
    }
}
