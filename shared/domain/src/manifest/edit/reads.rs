//! What must be read before a job can be planned. It is kept small, because most changes touch one app.

use std::collections::{BTreeMap, BTreeSet};

use super::course::Move;
use super::job::Job;
use super::moves::Past;
use crate::manifest::files::{Folder, inside};
use crate::manifest::quota;
use crate::manifest::render::library::Library;
use crate::model::app_changes::AppChanges;
use crate::model::applied::Held;
use crate::model::git::TemplateSource;
use crate::model::ids::{AppDir, CommitId, GroupId, InputsId};
use crate::model::part::Part;

impl Job {
    /// Those that [`Self::chart`] or a render may look up.
    pub fn origins(&self, library: &Library) -> BTreeSet<InputsId> {
        let Ok(target) = self.target(library) else { return BTreeSet::new() };
        let looks_around = self.looks_around(library);
        let may_change = |part: &Part| match part.dir() {
            _ if looks_around || self.mends || self.pending.is_some() => true,
            Some(dir) => {
                let images = &self.applied.apps[dir].images;
                target.app(dir).is_none() || &target.images_following(dir, images) != images
            }
            None => false,
        };
        let applied = self.applied.parts().filter(|(part, _)| may_change(part));
        let mut ids: BTreeSet<InputsId> = applied.map(|(_, id)| id.clone()).collect();
        ids.extend(self.pending_rewrites().flat_map(|(_, inputs)| inputs));
        ids.extend(self.lost_rewrites.iter().map(|(_, held)| held.inputs().clone()));
        for part in target.apps().map(|app| Part::App(app.dir.clone())).chain([Part::Base]).filter(|_| looks_around) {
            let steps = self.history.steps(&part, &self.applied);
            ids.extend(steps.iter().filter_map(|step| Some(step.before.as_ref()?.inputs().clone())));
        }
        ids
    }

    /// Beside its target, the versions that [`Self::chart`] may look up.
    pub fn versions(&self, library: &Library) -> BTreeSet<(GroupId, u64)> {
        let (true, Ok(target)) = (self.looks_around(library), self.target(library)) else { return BTreeSet::new() };
        let (lineage, version) = (library.lineage(&self.version.group), self.version.version);
        let mut versions = BTreeSet::from_iter(self.upgrade.map(|upgrade| upgrade.version));
        for part in target.apps().map(|app| Part::App(app.dir.clone())).chain([Part::Base]) {
            versions.insert(self.turning_point(lineage.line(&part)));
            versions.extend(lineage.line(&part).upgrade_between(0, version));
        }
        versions.into_iter().map(|version| (self.version.group.clone(), version)).collect()
    }

    /// What the records say will change. Only the files can tell whether a rewrite comes to anything.
    pub fn foreseen(&self, library: &Library) -> AppChanges {
        let Ok(target) = self.target(library) else { return AppChanges::default() };
        let mut changes =
            if self.is_on_hold() { AppChanges::default() } else { target.changes_from(&self.applied.apps) };
        changes.suspends = Some(self.is_suspended).filter(|wanted| *wanted != self.applied.is_suspended);
        changes.removed.clone_from(&self.leaving);
        self.name_rewrites(&mut changes, self.rewritten_parts(), library);
        changes
    }

    pub(super) fn name_rewrites<'a>(
        &self,
        changes: &mut AppChanges,
        parts: impl Iterator<Item = &'a Part>,
        library: &Library,
    ) {
        for part in parts {
            let goal = self.courses.get(part).and_then(|moves| moves.last()).map(Move::to);
            let list = match goal {
                Some(goal) if self.is_revaluation(library, part, goal) => &mut changes.revalued,
                _ if self.is_going_back(library, part) => &mut changes.reverted,
                // Its pods restart for what has changed in `base/`.
                None if self.has_new_values() && self.upgrade.is_none() => &mut changes.revalued,
                Some(_) | None => &mut changes.upgraded,
            };
            list.push(part.to_string());
        }
    }

    fn rewritten_parts(&self) -> impl Iterator<Item = &Part> {
        self.courses.iter().filter(|(_, moves)| moves.iter().any(Move::is_rewrite)).map(|(part, _)| part)
    }

    /// Whether the plan could cost a volume claim or a hand edit.
    pub fn may_lose(&self) -> bool {
        let may_override = self.consent.take.is_some() && !self.courses.is_empty();
        !self.leaving.is_empty() || self.rewritten_parts().next().is_some() || self.mends || may_override
    }

    /// Whether [`Self::missing_parts`] can name any.
    pub fn may_miss_parts(&self) -> bool {
        self.mends || !self.leaving.is_empty()
    }

    /// The folders that are gone, and whose files matter: a fix puts them back, and a removal must know their claims.
    pub fn missing_parts(&self, files: &Folder) -> Vec<Part> {
        let matters = |part: &Part| match part.dir().filter(|dir| self.leaving.contains(dir)) {
            Some(dir) => self.is_listed(files, dir),
            None => self.mends && self.applied.version.is_some() && (part.dir().is_some() || self.has_base),
        };
        self.applied
            .parts()
            .map(|(part, _)| part)
            .filter(|part| inside(files, part).is_empty() && matters(part))
            .collect()
    }

    /// Names the last commit that had a missing folder, which the plan must then be shown.
    pub fn set_last_seen(&mut self, part: Part, commit: CommitId) {
        self.last_seen.insert(part, commit);
    }

    pub(super) fn as_last_seen<'a>(&self, part: &Part, past: &'a Past) -> Option<(&'a CommitId, Folder)> {
        let (commit, files) = past.get_key_value(self.last_seen.get(part)?)?;
        Some((commit, inside(files, part)))
    }

    pub fn leaving(&self) -> &[AppDir] {
        &self.leaving
    }

    /// The files and folders of the tenant that [`Self::plan`] must be shown.
    pub fn paths(&self) -> Vec<String> {
        // A rewrite may change configuration that any app reads.
        let shows_all = self.mends || self.rewritten_parts().next().is_some();
        let mut parts: BTreeSet<Part> = self.applied.parts().map(|(part, _)| part).filter(|_| shows_all).collect();
        parts.extend(self.courses.keys().cloned().chain(self.leaving.iter().cloned().map(Part::App)));
        parts.extend(self.applied.version.is_none().then_some(Part::Base));
        let files = [self.applied.applicationset.path.clone(), quota::FILE.to_owned()];
        parts.iter().map(ToString::to_string).chain(files).collect()
    }

    /// The earlier commits, and the paths in each, that it must be shown.
    pub fn past_paths(&self) -> BTreeMap<CommitId, Vec<String>> {
        let mut paths: BTreeMap<CommitId, BTreeSet<String>> = BTreeMap::new();
        for (part, step) in self.moves() {
            for commit in step.commits() {
                let list = matches!(step, Move::Restore { .. }).then(|| self.applied.applicationset.path.clone());
                paths.entry(commit.clone()).or_default().extend(list.into_iter().chain([part.to_string()]));
            }
        }
        paths.into_iter().map(|(commit, paths)| (commit, Vec::from_iter(paths))).collect()
    }

    /// For a commit that the repository no longer has. The job must then be charted again. Returns the apps whose
    /// hand edits were to come back from it.
    pub fn forget_commit(&mut self, gone: &CommitId) -> Vec<AppDir> {
        self.history.forget_commit(gone);
        let lost = self.moves().filter(|(_, step)| step.brings_back() && step.commits().last() == Some(&gone));
        lost.filter_map(|(part, _)| part.dir().cloned()).collect()
    }

    /// Whether [`Self::templates`] depends on the files.
    pub fn templates_depend_on_files(&self) -> bool {
        !self.leaving.is_empty()
    }

    /// What the plan may render. `files` and `past` are the tenant's.
    pub fn templates(&self, (files, past): (&Folder, &Past), library: &Library) -> BTreeSet<(TemplateSource, Part)> {
        let mut renders: Vec<(Part, Held)> = Vec::new();
        for (part, step) in self.moves() {
            let is_missing = |commit| past.get(commit).is_none_or(|then| inside(then, part).is_empty());
            let states = match step {
                Move::Add { to } => vec![to],
                Move::Restore { to, commit } => Vec::from_iter(is_missing(commit).then_some(to)),
                Move::Revive { from, to, as_added, before_removal } => as_added
                    .is_none()
                    .then_some(from)
                    .into_iter()
                    .chain(is_missing(before_removal).then_some(to))
                    .collect(),
                Move::Change { commits: Some(_), .. } => Vec::new(),
                Move::Change { from, to, .. } => vec![from, to],
            };
            renders.extend(states.into_iter().map(|held| (part.clone(), held.clone())));
        }
        let has_edits = |dir: &&AppDir| self.needs_template_for_edits(dir, &inside(files, &Part::App((*dir).clone())));
        let edited = self.leaving.iter().filter(has_edits).cloned().map(Part::App);
        let surveyed = self.applied.parts().map(|(part, _)| part).filter(|_| self.mends);
        let base = self.applied.version.is_none().then(|| (Part::Base, Held::Base(self.inputs_id.clone())));
        renders.extend(
            edited.chain(surveyed).filter_map(|part| Some((part.clone(), self.applied.held(&part)?))).chain(base),
        );
        let source =
            |(part, held): (Part, Held)| Some((self.origin(library, &part, held.inputs()).ok()?.1.clone(), part));
        renders.into_iter().filter_map(source).collect()
    }

    fn moves(&self) -> impl Iterator<Item = (&Part, &Move)> {
        self.courses.iter().flat_map(|(part, moves)| moves.iter().map(move |step| (part, step)))
    }
}

impl Move {
    /// The one that holds the state it leads to is last.
    fn commits(&self) -> Vec<&CommitId> {
        match self {
            Self::Add { .. } | Self::Change { commits: None, .. } => Vec::new(),
            Self::Restore { commit, .. } => vec![commit],
            Self::Revive { as_added, before_removal, .. } => as_added.iter().chain([before_removal]).collect(),
            Self::Change { commits: Some((after, before)), .. } => vec![after, before],
        }
    }
}
