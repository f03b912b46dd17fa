//! What the end of a rollout means for the deployments in it, and for those that follow.

use std::collections::BTreeSet;

use super::{Deployments, State};
use crate::group::{DockerInfo, GroupContent, Ledger};
use crate::model::failure::Kind;
use crate::model::ids::{ImageName, RolloutId};
use crate::model::limits::VERSIONS_REMEMBERED;
use crate::rollout::{Outcome, Rollout, RolloutRow, RolloutStatus};

impl Deployments {
    /// The rollouts that deployments are in.
    pub fn rolling(&self) -> BTreeSet<RolloutId> {
        let rollout = |state: &State| if let State::Rolling(id) = state { Some(id.clone()) } else { None };
        self.all.iter().filter_map(|it| rollout(&it.state)).collect()
    }

    /// For a rollout that has ended. One that failed may succeed later, by a retry.
    pub fn end(&mut self, id: &RolloutId, has_succeeded: bool) {
        let (rolling, stopped) = (State::Rolling(id.clone()), State::Stopped(id.clone()));
        for deployment in self.all.iter_mut().filter(|it| it.state == rolling || it.state == stopped) {
            deployment.state = if has_succeeded { State::Released(id.clone()) } else { stopped.clone() };
        }
    }

    pub fn has_carried(&self) -> bool {
        !self.carried.is_empty()
    }

    /// For a rollout that has succeeded with `shipped`.
    pub fn release_carried(&mut self, id: &RolloutId, shipped: &GroupContent) {
        let carried = std::mem::take(&mut self.carried);
        for deployment in self.all.iter_mut().filter(|it| carried.contains(&it.number)) {
            let mut tags = deployment.order.tags.iter();
            let is_shipped = tags.all(|(image, it)| shipped.entry_of(image).is_some_and(|info| info.tag == it.tag));
            if is_shipped && matches!(deployment.state, State::Stopped(_)) {
                deployment.state = State::Released(id.clone());
            }
        }
    }

    pub fn needs_review(&self, rollout: &Rollout) -> bool {
        let progress = rollout.progress();
        let has_stopped =
            matches!(progress.status, RolloutStatus::Failed | RolloutStatus::RolledBack | RolloutStatus::Cancelled);
        has_stopped && rollout.undo().is_none() && progress.ended_at > self.reviewed
    }

    /// Rejects the tags that are to blame, and queues the other deployments again. `shipped` is the rollout's version,
    /// and `before` the one that it came after.
    pub fn review(
        &mut self,
        rollout: &Rollout,
        rows: &[RolloutRow],
        (before, shipped): (&GroupContent, &GroupContent),
        ledger: &mut Ledger,
    ) {
        let (terms, progress) = (rollout.terms(), rollout.progress());
        self.reviewed = progress.ended_at;
        let failed = Vec::from_iter(rows.iter().filter(|row| matches!(row.outcome, Outcome::Failed { .. })));
        let is_unhealthy =
            |row: &&RolloutRow| matches!(&row.outcome, Outcome::Failed { error } if error.kind == Kind::Unhealthy);

        let released = ledger.released();
        let has_completed =
            released.completed.is_some_and(|it| it.sequence == terms.sequence) && progress.rolled_back_by.is_none();
        let is_proven = rows.iter().any(|row| row.outcome == Outcome::Succeeded) && !failed.iter().any(is_unhealthy);
        if has_completed && (released.version == Some(terms.version) || is_proven) {
            let own = self.all.iter().filter(|it| it.state == State::Rolling(terms.id.clone()));
            self.carried.extend(own.map(|it| it.number));
            self.sound.insert(terms.version);
            if self.sound.len() > VERSIONS_REMEMBERED {
                self.sound.pop_first();
            }
            return;
        }

        let changed = Vec::from_iter(shipped.images_beyond(before));
        let is_unwell_in = |row: &RolloutRow, info: &DockerInfo| {
            row.unwell.iter().any(|dir| shipped.app(dir).is_some_and(|app| app.runs(info)))
        };
        let is_explained = |row: &&RolloutRow| changed.iter().any(|(_, info)| is_unwell_in(row, info));
        // A metric, or a person who cancels, does not say which tag is at fault.
        let can_tell =
            progress.status != RolloutStatus::Cancelled && !failed.is_empty() && failed.iter().all(is_explained);
        let mut blamed = BTreeSet::<&ImageName>::new();
        for (image, info) in &changed {
            if can_tell && !failed.iter().any(|row| is_unwell_in(row, info)) {
                ledger.forgive(image, &info.tag);
                continue;
            }
            blamed.insert(image);
            // A rollback has rejected it at its start, and someone may have asked for it again since.
            if progress.rolled_back_by.is_none() {
                ledger.reject(image.clone(), info.tag.clone());
            }
        }
        // After a newer rollout, its tags would be out of date.
        let is_last = rollout.is_newest(ledger) || progress.rolled_back_by == ledger.rolling().newest;
        for deployment in self.all.iter_mut().filter(|it| it.state == State::Rolling(terms.id.clone())) {
            let order = &deployment.order;
            if can_tell && is_last && order.template.is_none() && !order.tags.keys().any(|image| blamed.contains(image))
            {
                deployment.state = State::Waiting;
            }
        }
    }
}
