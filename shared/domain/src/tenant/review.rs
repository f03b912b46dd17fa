//! A tenant's way through a pull request.
//!
//! A request is a push that may land at any time, so it leaves the same note. Whatever the host says only starts the
//! next run, and the files then show what has landed.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::work::{Queued, Task};
use super::{Planned, Staged, Tenant, TenantState};
use crate::claim::Phase;
use crate::group::GroupContent;
use crate::manifest::TenantEdit;
use crate::model::applied::{Applied, Held};
use crate::model::git::RefName;
use crate::model::ids::{CommitId, GroupId, RolloutId};
use crate::model::part::Part;
use crate::model::request::Route;
use crate::model::review::{Published, Review};

/// What a plan does to the tenant's part in a pull request.
#[derive(Debug, Clone, Default, PartialEq)]
pub enum Reviewing {
    #[default]
    Unchanged,
    /// It goes to this branch.
    On(RefName),
    Merged,
    /// The request was closed, or no longer has the tenant's part.
    Withdrawn,
}

pub enum ReviewNews {
    Open {
        /// Of the plane's branch.
        tip: Option<CommitId>,
        group: GroupId,
        /// When each was cancelled.
        cancelled: BTreeMap<RolloutId, Timestamp>,
    },
    Merged,
    /// Or it was never opened.
    Closed,
}

fn is_same(one: &Option<Held>, other: &Option<Held>) -> bool {
    let [one, other] = [one, other].map(|held| held.as_ref().map(|held| (held.inputs(), held.images())));
    one == other
}

impl TenantState {
    pub(super) fn note_review(&mut self, staged: &Staged) {
        match &staged.reviewing {
            Reviewing::Unchanged => {}
            Reviewing::On(branch) if self.git.review.as_ref().is_some_and(|review| &review.branch == branch) => {}
            Reviewing::On(branch) => self.git.review = Some(Review { branch: branch.clone(), published: None }),
            Reviewing::Withdrawn if matches!(staged.planned, Planned::Failed(_) | Planned::Withdrawal(_)) => {
                self.forget_proposal()
            }
            Reviewing::Withdrawn | Reviewing::Merged => self.git.review = None,
        }
    }

    pub(super) fn record_proposal(&mut self, staged: &Staged, published: &Published) {
        if let Some(review) = self.git.review.as_mut().filter(|_| staged.is_current(&self.work)) {
            // Planning the same change again does not put it after a cancellation.
            let at = review.published.as_ref().map_or(published.at, |earlier| earlier.at);
            review.published = Some(Published { at, ..published.clone() });
            self.work.build_is_done |= self.work.claimed_route() == Some(Route::Onboarding);
            self.work.enter(Phase::Proposed);
        }
    }

    /// For a request that will never land. Otherwise a later hand edit could be taken for it.
    fn forget_proposal(&mut self) {
        (self.git.review, self.git.pending) = (None, None);
        self.git.applied.take_if(|applied| applied.version.is_none());
    }
}

impl Tenant {
    /// Has the work that is queued wait for the request, unless a newer request is among it.
    pub(super) fn await_review(&mut self, is_newest: bool) {
        let link = self.git().review.as_ref().and_then(Review::request).map(|request| request.url.clone());
        if let Some(queued) = self.state.work.queued.as_mut().filter(|_| is_newest) {
            queued.awaits = link;
        }
        self.show_status();
    }

    /// Whether work on `route` is in a request already, and so is under way.
    pub(super) fn has_proposed(&self, route: Route) -> bool {
        let is_removal = self.git().pending.as_ref().is_some_and(|pending| pending.is_removal);
        self.git().review.is_some() && is_removal == (route == Route::Offboarding)
    }

    /// Whether `edit` is a rollback with nothing in it that has yet to be reviewed. `held` is the content of the version
    /// that is in Git.
    pub fn only_goes_back(&self, edit: &TenantEdit, held: &GroupContent) -> bool {
        let (desired, TenantEdit { before, after, .. }) = (self.desired(), edit);
        let parts = before.parts().chain(after.parts()).map(|(part, _)| part);
        let mut changed = parts.filter(|part| !is_same(&before.held(part), &after.held(part)));
        self.is_rolling_back()
            && before.revision == desired.revisions.latest()
            && before.is_suspended == desired.suspension.is_some()
            && desired.share_of(held).changes_from(&before.apps).is_empty()
            && changed.all(|part| self.has_had(&part, &after.held(&part), before))
    }

    /// Whether the branch has held the part like that, and no open request is about to make it so.
    fn has_had(&self, part: &Part, wanted: &Option<Held>, applied: &Applied) -> bool {
        let pending = self.git().pending.as_ref().filter(|_| self.git().review.is_some());
        let proposed = pending.zip(part.dir()).and_then(|(pending, dir)| pending.apps.get(dir));
        let is_proposed = proposed.is_some_and(|app| is_same(&app.clone().map(Held::App), wanted));
        !is_proposed && self.git().history.steps(part, applied).iter().any(|step| is_same(&step.before, wanted))
    }

    /// A change that follows a failed rollback still restores, and has a version to fall back to.
    pub fn is_rolling_back(&self) -> bool {
        let target = self.desired().target.as_ref().filter(|_| !self.is_leaving());
        target.is_some_and(|target| target.restores && target.fallback.is_none() && target.upgrade.is_none())
    }

    pub(super) fn follow_review(&mut self, branch: &RefName, news: &ReviewNews) {
        let Some(review) = self.git().review.clone().filter(|review| &review.branch == branch) else { return };
        self.take_in();
        if self.work().is_in(&Phase::Proposed) && !matches!(news, ReviewNews::Open { .. }) {
            return self.state.work.enter(Phase::Overtaken);
        }
        match (news, &review.published) {
            _ if self.work().is_idle() => self.follow_review_after_failure(news),
            // The run that is due asks the host itself.
            _ if self.work().awaited().is_none() => {}
            (ReviewNews::Open { tip, group, cancelled }, Some(published)) => {
                if self.call_off(group, cancelled, published.at) || tip.as_ref() != Some(&published.base) {
                    self.plan_again();
                }
            }
            (ReviewNews::Closed, Some(published)) => {
                self.state.forget_proposal();
                self.fail_queued(published.request.failure("was closed"));
            }
            (ReviewNews::Merged, _) | (_, None) => self.plan_again(),
        }
    }

    /// A newer change has failed before it reached the request, which still holds an earlier one that may not be wanted.
    fn follow_review_after_failure(&mut self, news: &ReviewNews) {
        let task = match news {
            ReviewNews::Closed => return self.state.forget_proposal(),
            ReviewNews::Open { .. } if self.work().failed.is_some() => Task::Withdraw,
            ReviewNews::Open { .. } => Task::UpdateApps,
            ReviewNews::Merged => {
                self.state.git.review = None;
                Task::UpdateApps
            }
        };
        self.state.work.queued = Some(Queued::new(task, "its pull request".to_owned()));
        self.show_status();
    }

    /// Drops the version of a rollout that was cancelled after it was `proposed`. Returns whether there was one.
    fn call_off(&mut self, group: &GroupId, cancelled: &BTreeMap<RolloutId, Timestamp>, proposed: Timestamp) -> bool {
        let (Some(held), Some(target)) = (self.git().version(), &self.desired().target) else { return false };
        let is_cancelled = target.rollout.as_ref().and_then(|id| cancelled.get(id)).is_some_and(|at| *at >= proposed);
        let is_due = is_cancelled && !self.is_leaving() && (target.version() != held || target.upgrade.is_some());
        if is_due {
            self.state.aim(held, group);
        }
        is_due
    }

    fn plan_again(&mut self) {
        self.state.work.queued.iter_mut().for_each(|queued| queued.awaits = None);
        self.show_status();
    }
}
