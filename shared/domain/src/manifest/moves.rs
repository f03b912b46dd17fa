//! Making a folder's moves in its files, with the hand edits that it has now kept.

use std::collections::{BTreeMap, BTreeSet};

use super::course::Move;
use super::draft::{Draft, inside};
use super::edit::rewrite;
use super::merge::{Merged, merge};
use super::restart::{stamps_of, with_stamps, without_stamps};
use super::volumes::Volumes;
use super::{FileError, FileKind, Folder, Job, Library, Loss, Part, Problem, Side, digest, images, retag};
use crate::failure::{Code, Failure};
use crate::ids::CommitId;
use crate::tenant::{Held, ImageRef};

/// The tenant's files in earlier commits.
pub type Past = BTreeMap<CommitId, Folder>;

/// Conflicts that a failure names.
const MOST_NAMED: usize = 8;

/// One folder on its way.
struct Moving {
    files: Folder,
    held: Option<Held>,
    /// The files in which a conflict cost hand edits.
    overridden: BTreeSet<String>,
    /// Whether more than the image has changed in the files.
    is_rewritten: bool,
    /// See [`crate::tenant::Commits::inexact`].
    is_inexact: bool,
}

enum Stuck {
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
            let mut moving = Moving {
                files: present.clone(),
                held: draft.applied.held(part),
                overridden: BTreeSet::new(),
                is_rewritten: false,
                is_inexact: false,
            };
            match moves.iter().try_for_each(|step| self.make(step, part, &mut moving, (past, library))) {
                Ok(()) => {}
                Err(Stuck::Failure(failure)) => return Err(failure),
                Err(Stuck::Conflicts(errors)) => {
                    conflicts.extend(errors.into_iter().map(|error| self.locate_in(part, error)));
                    continue;
                }
            }

            let volumes = if moving.is_rewritten { Volumes::lost(&present, &moving.files) } else { Volumes::default() };
            let loss = Loss { part: part.clone(), is_removal: false, volumes, hand_edits: moving.overridden };
            let Some(held) = moving.held.filter(|_| self.admit(draft, loss)) else { continue };
            draft.rewritten.extend(moving.is_rewritten.then(|| part.clone()));
            draft.inexact.extend(moving.is_inexact.then(|| part.clone()));
            draft.replace(part, moving.files);
            draft.applied.hold(part, held);
        }
        if conflicts.is_empty() { Ok(()) } else { Err(self.conflict(&conflicts)) }
    }

    fn conflict(&self, conflicts: &[FileError]) -> Failure {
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
        moving: &mut Moving,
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
                self.undo(moving, (&added, &earlier), to)
            }
            Move::Change { from, to, commits: Some((after, before)) } if to.is_rewrite_of(from) => {
                self.undo(moving, (&at(after), &at(before)), to)
            }
            Move::Change { from, to, commits: Some((after, before)) } => {
                self.retag_by(part, moving, (&at(after), &at(before)), (from, to))
            }
            Move::Change { from, to, commits: None } => {
                let retagged = to.clone().with_inputs(from.inputs().clone());
                if from.image() != to.image() {
                    self.retag(library, part, moving, (from, &retagged))?;
                }
                self.render_again(library, part, moving, (&retagged, to))
            }
        }
    }

    fn put(&self, part: &Part, moving: &mut Moving, held: Held, files: Folder) -> Result<(), Stuck> {
        if !moving.files.is_empty() && moving.files != files {
            return Err(self.not_ours(&part.to_string()).into());
        }
        // A folder that was in place already is no part of the commit.
        moving.is_inexact |= !moving.files.is_empty();
        (moving.files, moving.held) = (files, Some(held));
        Ok(())
    }

    /// Takes back what a push changed, from `after` to `before`.
    fn undo(&self, moving: &mut Moving, (after, before): (&Folder, &Folder), to: &Held) -> Result<(), Stuck> {
        let mut stamps = stamps_of(&moving.files);
        stamps.extend(stamps_of(before));
        let merged = self.merge(moving, (&without_stamps(after), &without_stamps(before)))?;
        let merged = with_stamps(merged, &stamps).0;
        if let Some(image) = to.image().filter(|image| names_image(before, image) && !names_image(&merged, image)) {
            let problem = Problem::new(format!("a hand edit keeps it from going back to {image}")).in_file("");
            return Err(Stuck::Conflicts(vec![problem]));
        }
        moving.is_rewritten |= merged != moving.files;
        (moving.files, moving.held) = (merged, Some(to.clone()));
        Ok(())
    }

    /// Merges in what differs between two renders.
    fn render_again(
        &self,
        library: &Library,
        part: &Part,
        moving: &mut Moving,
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
        let merged = self.merge(moving, (&self.render_held(library, part, from)?, &new))?;
        let merged = with_stamps(merged, &stamps_of(&moving.files)).0;
        moving.is_rewritten |= merged != moving.files;
        (moving.files, moving.held) = (merged, Some(pristine(to, &new)));
        Ok(())
    }

    /// The result has no restart stamps.
    fn merge(&self, moving: &mut Moving, (old, new): (&Folder, &Folder)) -> Result<Folder, Stuck> {
        let merged = merge(old, new, &without_stamps(&moving.files), self.consent.take);
        let Merged { files, overridden } = merged.map_err(Stuck::Conflicts)?;
        moving.overridden.extend(overridden);
        Ok(files)
    }

    fn retag(
        &self,
        library: &Library,
        part: &Part,
        moving: &mut Moving,
        (from, to): (&Held, &Held),
    ) -> Result<(), Stuck> {
        let (Some(app), Some(image)) = (from.app().filter(|app| app.is_adopted), to.image()) else {
            let (old, new) = (self.render_held(library, part, from)?, self.render_held(library, part, to)?);
            return self.retag_by(part, moving, (&old, &new), (from, &pristine(to, &new)));
        };
        let deployed = self.deployed(&moving.files, &app.image);
        moving.is_inexact |= names_image(&deployed, image);
        let changed = images::retag(&deployed, &app.image, image);
        moving.files.extend(changed.map_err(|error| self.cannot_retag(part, (from, to), error))?);
        moving.held = Some(to.clone());
        Ok(())
    }

    /// `old` and `new` are the folder with the one image and with the other.
    fn retag_by(
        &self,
        part: &Part,
        moving: &mut Moving,
        (old, new): (&Folder, &Folder),
        (from, to): (&Held, &Held),
    ) -> Result<(), Stuck> {
        let pairs = old.iter().filter_map(|(name, old)| Some((name, old, new.get(name)?)));
        for (name, old, new) in pairs.filter(|(_, old, new)| old != new) {
            let texts = [old, new].map(|file| String::from_utf8_lossy(&file.bytes));
            let forth = |theirs: &str| retag::retag(name, &texts[0], &texts[1], theirs);
            let back = |ours: &str| retag::retag(name, &texts[1], &texts[0], ours);
            let theirs = moving.files.get(name);
            let file = match rewrite(theirs, forth) {
                Ok(file) => {
                    moving.is_inexact |= theirs != Some(old) && rewrite(Some(&file), back).ok().as_ref() != theirs;
                    file
                }
                Err(_) if self.consent.take == Some(Side::Template) => {
                    let alone =
                        |file: Option<&super::File>| Folder::from_iter(file.map(|it| (name.clone(), it.clone())));
                    let taken = merge(&alone(Some(old)), &alone(Some(new)), &alone(theirs), Some(Side::Template));
                    let taken = taken.map_err(Stuck::Conflicts)?.files;
                    moving.overridden.insert(name.clone());
                    moving.is_inexact = true;
                    rewrite(taken.get(name), forth)
                        .map_err(|it| self.cannot_retag(part, (from, to), it.in_file(name)))?
                }
                Err(problem) => return Err(self.cannot_retag(part, (from, to), problem.in_file(name)).into()),
            };
            moving.files.insert(name.clone(), file);
        }
        moving.held = Some(to.clone());
        Ok(())
    }

    pub(super) fn deployed(&self, app: &Folder, image: &ImageRef) -> Folder {
        let overlay = self.applied.applicationset.foreign.as_ref().and_then(|set| set.overlay.as_deref());
        images::deployed(app, overlay, &image.repository)
    }

    fn cannot_retag(&self, part: &Part, (from, to): (&Held, &Held), error: FileError) -> Failure {
        let [old, new] = [from, to].map(|held| crate::join(held.image().map(|image| &image.tag)));
        let cause = format!("{} cannot go from {old} to {new}: {}", part.name(), self.locate_in(part, error));
        let may_take = self.restores && self.consent.take.is_none() && from.app().is_some_and(|app| !app.is_adopted);
        let or_take = format!(" `tenantry tenant retry {} --take template` puts the new one there.", self.tenant);
        let next_step =
            format!("Put the old or the new value in that file, then retry.{}", if may_take { &or_take } else { "" });
        Failure::new(if may_take { Code::HandEditConflict } else { Code::ImageOverridden }, cause, next_step)
    }

    /// Whether `files` need no change to have the image of `to`.
    pub(super) fn has_image(&self, library: &Library, part: &Part, files: &Folder, change: (&Held, &Held)) -> bool {
        let mut moving = Moving {
            files: files.clone(),
            held: None,
            overridden: BTreeSet::new(),
            is_rewritten: false,
            is_inexact: false,
        };
        self.retag(library, part, &mut moving, change).is_ok() && &moving.files == files
    }
}

/// `held`, with the digest of its render. What people made has no state without hand edits.
fn pristine(held: &Held, rendered: &Folder) -> Held {
    let mut held = held.clone();
    if let Held::App(app) = &mut held {
        app.digest = (!app.is_adopted).then(|| digest(rendered));
    }
    held
}

fn names_image(files: &Folder, image: &ImageRef) -> bool {
    images::mentions_of(files, &image.repository).iter().any(|mention| mention.tag == image.tag)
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
