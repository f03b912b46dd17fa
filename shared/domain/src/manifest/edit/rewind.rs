//! Forgetting the pushes that a force-push has taken off the branch, so that they are made again.

use super::job::Job;
use super::restart::without_stamps;
use super::strays::AppsInGit;
use crate::manifest::files::{digest, inside};
use crate::manifest::images::AppInGit;
use crate::manifest::render::library::Library;
use crate::model::applied::Held;
use crate::model::history::{History, Step};
use crate::model::ids::CommitId;
use crate::model::image::ImageMove;
use crate::model::part::Part;
use crate::model::version::{Upgrade, Version};

/// What must be stored with the earlier state, so that a later try finds the same way.
#[derive(Debug, Clone, PartialEq)]
pub struct Rewound {
    pub history: History,
    pub upgrade: Option<Upgrade>,
}

impl Job {
    /// Whether the files could be from before a push. Nothing in them shows the loss of an upgrade for certain.
    pub fn may_have_lost_a_push(&self) -> bool {
        let was_rewritten = |part: Part| self.history.steps(&part, &self.applied).first().is_some_and(Step::is_rewrite);
        !self.strays.is_empty() || self.applied.parts().any(|(part, _)| was_rewritten(part))
    }

    /// For a branch that has lost the tenant's last push. `has_older` if it still has a commit from before that.
    pub fn rewind(&mut self, in_git: &AppsInGit, has_older: bool, is_on_branch: impl Fn(&CommitId) -> bool) {
        // A branch that has nothing of its past was squashed or imported, and may have lost nothing.
        let was_cut_back = has_older || self.history.commits().any(&is_on_branch);
        let parts = self.applied.parts().map(|(part, _)| part).chain(self.strays.keys().cloned().map(Part::App));
        let mut earliest = None;
        for part in Vec::from_iter(parts) {
            while let Some(step) = self.history.steps(&part, &self.applied).into_iter().next() {
                // The files cannot show that `base/` or an edited app still has a rewrite, so its commit must.
                let commit = if step.is_rewrite() { step.pushed } else { step.commit };
                if commit.is_some_and(&is_on_branch) || !self.is_lost(&part, &step, in_git, was_cut_back) {
                    break;
                }
                self.lost_rewrites
                    .extend(step.after.clone().filter(|_| step.is_rewrite()).map(|it| (part.clone(), it)));
                let (from, before) = (step.from.clone(), step.before);
                if earliest.as_ref().is_none_or(|earliest: &Version| from.version < earliest.version) {
                    earliest = Some(from);
                }
                self.history.forget_last(&part);
                match (before, part.dir()) {
                    (Some(held), _) => self.applied.hold(&part, held),
                    (None, Some(dir)) => drop(self.applied.apps.remove(dir)),
                    (None, None) => {}
                }
            }
        }
        if let Some(earliest) = earliest {
            (self.applied.group, self.applied.version) = (earliest.group, Some(earliest.version));
            (self.applied.revision, self.is_rewound) = (0, true);
            self.examine(in_git);
        }
    }

    /// Each part whose last change was a rewrite, with the commits before and after it.
    pub fn last_rewrites(&self) -> Vec<(Part, [CommitId; 2])> {
        let last_rewrite = |part: Part| {
            let step = self.history.steps(&part, &self.applied).into_iter().next().filter(Step::is_rewrite)?;
            let commits = [step.parent?.clone(), step.commit?.clone()];
            Some((part, commits))
        };
        self.applied.parts().filter_map(|(part, _)| last_rewrite(part)).collect()
    }

    /// For a part that is as it was before its last rewrite. That is a hand edit, which only an upgrade takes back.
    pub fn note_revert(&mut self, part: Part) {
        let last = self.history.steps(&part, &self.applied).into_iter().next();
        match last.and_then(|step| step.before).filter(|_| self.upgrade.is_some()) {
            Some(before) => {
                self.history.forget_last(&part);
                self.applied.hold(&part, before);
                part.dir().iter().for_each(|dir| drop(self.strays.remove(dir)));
                self.is_rewound = true;
            }
            None => drop(self.reverted.insert(part)),
        }
    }

    fn is_lost(&self, part: &Part, step: &Step<'_>, in_git: &AppsInGit, was_cut_back: bool) -> bool {
        let has_folder = in_git.folders.contains(&part.to_string());
        match (&step.before, &step.after, part.dir()) {
            (None, ..) => !has_folder,
            (_, None, _) => has_folder,
            (_, _, Some(_)) if !has_folder => true,
            (Some(before), Some(after), _) if after.is_rewrite_of(before) => {
                let present = Some(digest(&without_stamps(&inside(&in_git.files, part))));
                let is_as = |held: &Held| held.app().is_some_and(|app| app.digest == present);
                // Merging a change into files that have it already changes nothing.
                !is_as(after) && (was_cut_back || is_as(before))
            }
            (Some(before), Some(after), dir) => {
                let app = dir.and_then(|dir| AppInGit::of(&self.tenant, &self.applied, dir, &in_git.files));
                let moves = before.images().zip(after.images()).map(|(before, after)| before.moves_to(after));
                moves.into_iter().flatten().any(|ImageMove { to, .. }| {
                    let tags = app.as_ref().map(|app| app.tags(to)).unwrap_or_default();
                    if tags.is_empty() {
                        was_cut_back
                    } else {
                        !tags.contains(&to.tag) || app.as_ref().is_some_and(|app| app.lacks_digest(to))
                    }
                })
            }
        }
    }

    /// An upgrade that was lost is asked for again. A lost rollback follows from the versions, and lost values from their revisions.
    pub(super) fn renew_lost_upgrade(&mut self, library: &Library) {
        for (part, held) in std::mem::take(&mut self.lost_rewrites) {
            if let Ok((inputs, _)) = library.origin(held.inputs(), &part)
                && inputs.group == self.version.group
                && !self.is_going_back(library, &part)
                && !self.is_revaluation(library, &part, &held)
                && (inputs.revision == 0 || self.applied.held(&part).is_some())
                && self.upgrade.is_none_or(|upgrade| upgrade.version < inputs.version)
            {
                self.upgrade = Some(Upgrade { version: inputs.version });
            }
        }
    }

    pub(super) fn rewound(&self) -> Option<Rewound> {
        self.is_rewound.then(|| Rewound { history: self.history.clone(), upgrade: self.upgrade })
    }
}
