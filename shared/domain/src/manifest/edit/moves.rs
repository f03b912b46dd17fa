//! Making a folder's moves in its files, with the hand edits that it has now kept.

use std::collections::{BTreeMap, BTreeSet};

use super::course::Move;
use super::draft::Draft;
use super::job::Job;
use super::loss::Loss;
use super::lost::is_lost;
use super::restart::{stamps_of, with_stamps, without_stamps};
use super::tooling::{Start, claims_left_out, left_out};
use super::volumes::Volumes;
use crate::manifest::files::{FileError, FileKind, Folder, digest, inside};
use crate::manifest::images::Source;
use crate::manifest::merge::{Merged, merge};
use crate::manifest::render::library::Library;
use crate::model::applied::Held;
use crate::model::failure::{Code, Failure};
use crate::model::ids::CommitId;
use crate::model::part::Part;

/// The tenant's files in earlier commits.
pub type Past = BTreeMap<CommitId, Folder>;

/// Conflicts that a failure names.
const MOST_NAMED: usize = 8;

/// One folder on its way.
pub(super) struct Moving<'a> {
    pub files: Folder,
    pub held: Option<Held>,
    /// All the tenant's files that were read, as they were before the folder's moves.
    pub tenant: &'a Folder,
    pub source: Source,
    /// What the last move led to, without the hand edits that it kept.
    pub model: Option<Folder>,
    /// The files in which a conflict cost hand edits.
    pub overridden: BTreeSet<String>,
    /// Whether more than the image has changed in the files.
    is_rewritten: bool,
    /// See [`crate::model::history::Commits::inexact`].
    pub is_inexact: bool,
}

impl<'a> Moving<'a> {
    pub fn new(files: Folder, held: Option<Held>, tenant: &'a Folder, source: Source) -> Self {
        let overridden = BTreeSet::new();
        Self { files, held, tenant, source, model: None, overridden, is_rewritten: false, is_inexact: false }
    }
}

pub(super) enum Stuck {
    Conflicts(Vec<FileError>),
    Failure(Failure),
}

impl From<Failure> for Stuck {
    fn from(failure: Failure) -> Self {
        Self::Failure(failure)
    }
}

impl Job {
    pub(super) fn move_parts(&self, draft: &mut Draft, past: &Past, library: &Library) -> Result<(), Failure> {
        let mut conflicts = Vec::new();
        for (part, moves) in &self.courses {
            let present = inside(&draft.files, part);
            let source = self.coming_source(part, &draft.files);
            let mut moving = Moving::new(present.clone(), draft.applied.held(part), &draft.files, source);
            let make = |step: &Move| {
                let start = moving.held.as_ref().and_then(|held| held.path().cloned());
                self.make(step, part, &mut moving, (past, library))?;
                if start.as_ref() != step.to().path() {
                    moving.source.start_at(step.to().path());
                }
                Ok(())
            };
            match moves.iter().try_for_each(make) {
                Ok(()) if moving.files == present && moves.iter().all(keeps_images) => {}
                Ok(()) => self.require_images(part, moves, &mut moving)?,
                Err(Stuck::Failure(failure)) => return Err(failure),
                Err(Stuck::Conflicts(errors)) => {
                    conflicts.extend(errors.into_iter().map(|error| self.locate_in(part, error)));
                    continue;
                }
            }

            let Moving { files, held, model, mut overridden, is_rewritten, is_inexact, .. } = moving;
            let [start, new_start] =
                [draft.applied.held(part), held.clone()].map(|it| it.and_then(|it| it.path().cloned()));
            let has_moved = !present.is_empty() && start != new_start;
            let is_rewritten = is_rewritten || has_moved;
            let mut volumes = if is_rewritten { Volumes::lost(&present, &files) } else { Volumes::default() };
            if is_rewritten {
                let [before, after] = [(&present, &start), (&files, &new_start)]
                    .map(|(files, path)| Start { files, path: path.as_ref() });
                volumes.claims.extend(claims_left_out(before, after));
                overridden.extend(left_out(before, after).into_iter().filter(|file| {
                    !has_moved || model.as_ref().is_none_or(|model| model.get(file) != files.get(file))
                }));
                if has_moved {
                    volumes.doubts.extend(
                        Volumes::of(&present)
                            .claims
                            .iter()
                            .map(|claim| format!("another path may name {claim} otherwise")),
                    );
                }
            }
            let loss = Loss { part: part.clone(), is_removal: false, volumes, hand_edits: overridden };
            let Some(held) = held.filter(|_| self.admit(draft, loss)) else { continue };
            draft.rewritten.extend(is_rewritten.then(|| part.clone()));
            draft.inexact.extend(is_inexact.then(|| part.clone()));
            draft.replace(part, files);
            draft.applied.hold(part, held);
        }
        if conflicts.is_empty() { Ok(()) } else { Err(self.conflict(&conflicts)) }
    }

    pub(super) fn conflict(&self, conflicts: &[FileError]) -> Failure {
        let named: Vec<_> = conflicts.iter().take(MOST_NAMED).map(ToString::to_string).collect();
        let more = conflicts.len().checked_sub(MOST_NAMED + 1).map(|more| format!("; and {} more", more + 1));
        let (what, retry) =
            (if self.restores { "rollback" } else { "template" }, format!("tenantry tenant retry {}", self.tenant));
        Failure::new(
            Code::HandEditConflict,
            format!("the {what} conflicts with hand edits: {}{}", named.join("; "), more.unwrap_or_default()),
            format!("Choose with `{retry} --take template` or `--take tenant`, or edit the file and retry."),
        )
    }

    fn make(
        &self,
        step: &Move,
        part: &Part,
        moving: &mut Moving<'_>,
        (past, library): (&Past, &Library),
    ) -> Result<(), Stuck> {
        let at = |commit: &CommitId| past.get(commit).map(|then| inside(then, part)).unwrap_or_default();
        match step {
            Move::Add { to } => {
                let rendered = self.render_held(library, part, to)?;
                if rendered.is_empty() {
                    let cause = format!("the template has no {part} in version {}", self.version.version);
                    return Err(
                        Failure::new(Code::InvalidTemplate, cause, "Take the tenant's exception for it away.").into()
                    );
                }
                self.put(part, moving, pristine(to, &rendered), rendered)
            }
            Move::Restore { to, commit } => {
                let files = at(commit);
                require_readable(part, &files, commit)?;
                // Its folder had been deleted by hand before it was turned off.
                let files = if files.is_empty() { self.render_held(library, part, to)? } else { files };
                self.put(part, moving, to.clone(), files)
            }
            Move::Revive { from, to, as_added, before_removal } => {
                let earlier = at(before_removal);
                require_readable(part, &earlier, before_removal)?;
                let added = as_added.as_ref().map_or_else(|| self.render_held(library, part, from), |it| Ok(at(it)))?;
                let earlier = if earlier.is_empty() { self.render_held(library, part, to)? } else { earlier };
                self.undo(part, moving, (&added, &earlier), (from, to))
            }
            Move::Change { from, to, commits: Some((after, before)) } if to.is_rewrite_of(from) => {
                self.undo(part, moving, (&at(after), &at(before)), (from, to))
            }
            Move::Change { from, to, commits: Some((after, before)) } => {
                self.retag_by(part, moving, (&at(after), &at(before)), (from, to))
            }
            Move::Change { from, to, commits: None } => {
                let retagged = if from.inputs() == to.inputs() { to.clone() } else { from.with_tags_of(to) };
                if from.images() != retagged.images() {
                    self.retag(library, part, moving, (from, &retagged))?;
                }
                self.render_again(library, part, moving, (&retagged, to))
            }
        }
    }

    fn put(&self, part: &Part, moving: &mut Moving<'_>, held: Held, files: Folder) -> Result<(), Stuck> {
        if !moving.files.is_empty() && moving.files != files {
            return Err(self.not_ours(&part.to_string()).into());
        }
        // A folder that was in place already is no part of the commit.
        moving.is_inexact |= !moving.files.is_empty();
        (moving.model, moving.files, moving.held) = (Some(files.clone()), files, Some(held));
        Ok(())
    }

    /// Takes back what a push changed, from `after` to `before`.
    fn undo(
        &self,
        part: &Part,
        moving: &mut Moving<'_>,
        (after, before): (&Folder, &Folder),
        (from, to): (&Held, &Held),
    ) -> Result<(), Stuck> {
        // An upgrade goes through every folder, and leaves most as they were.
        if after == before && before == &moving.files && from.images() == to.images() {
            (moving.held, moving.model) = (Some(to.clone()), Some(before.clone()));
            moving.is_inexact |= is_edited(to, before);
            return Ok(());
        }
        let mut stamps = stamps_of(&moving.files);
        stamps.extend(stamps_of(before));
        let merged = self.merge(moving, (&without_stamps(after), &without_stamps(before)))?;
        let merged = with_stamps(merged, &stamps).0;
        moving.is_rewritten |= merged != moving.files;
        (moving.files, moving.held, moving.model) = (merged, Some(to.clone()), Some(before.clone()));
        moving.is_inexact |= moving.move_uses(part, (after, before), (from, to));
        // It may bring back hand edits that the push had overridden. To undo this push in turn must not take those for
        // its own change.
        moving.is_inexact |= is_edited(to, before);
        Ok(())
    }

    /// Merges in what differs between two renders.
    fn render_again(
        &self,
        library: &Library,
        part: &Part,
        moving: &mut Moving<'_>,
        (from, to): (&Held, &Held),
    ) -> Result<(), Stuck> {
        // An adopted tenant may keep what `base/` holds in files of its own.
        let has_no_base = part == &Part::Base && self.is_adopted && moving.files.is_empty();
        if from.inputs() == to.inputs() || has_no_base {
            if moving.held.as_ref().is_none_or(|held| to.is_rewrite_of(held)) {
                moving.held = Some(to.clone());
            }
            return Ok(());
        }
        let new = self.render_held(library, part, to)?;
        // An app that was withdrawn from the template stays as it is.
        if new.is_empty() && part != &Part::Base {
            return Ok(());
        }
        let old = match self.render_held(library, part, from) {
            Err(failure) if is_lost(&failure) => self.stand_in_for_render(moving, &new, &failure)?,
            old => old?,
        };
        if old != new {
            let merged = self.merge(moving, (&old, &new))?;
            let merged = with_stamps(merged, &stamps_of(&moving.files)).0;
            moving.is_rewritten |= merged != moving.files;
            moving.files = merged;
        }
        (moving.held, moving.model) = (Some(pristine(to, &new)), Some(new));
        Ok(())
    }

    /// The result has no restart stamps.
    fn merge(&self, moving: &mut Moving<'_>, (old, new): (&Folder, &Folder)) -> Result<Folder, Stuck> {
        let merged = merge(old, new, &without_stamps(&moving.files), self.consent.take);
        let Merged { files, overridden } = merged.map_err(Stuck::Conflicts)?;
        moving.overridden.extend(overridden);
        Ok(files)
    }
}

fn keeps_images(step: &Move) -> bool {
    matches!(step, Move::Change { from, to, .. } if from.images() == to.images() && from.path() == to.path())
}

/// Whether `files` may be more than the render that `held` names.
fn is_edited(held: &Held, files: &Folder) -> bool {
    held.app().is_none_or(|app| app.digest != Some(digest(&without_stamps(files))))
}

/// `held`, with the digest of its render. What people made has no state without hand edits.
pub(super) fn pristine(held: &Held, rendered: &Folder) -> Held {
    let mut held = held.clone();
    if let Held::App(app) = &mut held {
        app.digest = (!app.is_adopted).then(|| digest(rendered));
    }
    held
}

pub(super) fn require_readable(part: &Part, files: &Folder, commit: &CommitId) -> Result<(), Failure> {
    match files.iter().find(|(_, file)| matches!(file.kind, FileKind::Submodule | FileKind::Oversized)) {
        Some((path, _)) => Err(Failure::new(
            Code::InvalidFiles,
            format!("{part}/{path} cannot be restored, because it is a submodule or over 4 MB"),
            format!("Save and propagate that version instead, then copy the file back from commit {commit:.7}."),
        )),
        None => Ok(()),
    }
}
