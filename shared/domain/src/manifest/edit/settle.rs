//! Working out from the files whether an interrupted push landed.

use super::job::Job;
use super::restart::without_stamps;
use crate::manifest::files::{Folder, digest, inside};
use crate::manifest::merge::merge;
use crate::manifest::render::library::Library;
use crate::model::applied::{Held, Pending};
use crate::model::consent::Side;
use crate::model::failure::Failure;
use crate::model::git::TemplateSource;
use crate::model::history::Commits;
use crate::model::ids::{CommitId, InputsId};
use crate::model::part::Part;

/// The commit that followed the parent of an interrupted push, with the tenant's files in it.
pub type Sequel = (CommitId, Folder);

/// How a plane's changes reach its branch.
#[derive(Clone, Copy, PartialEq)]
pub enum Landing {
    /// In the very commit that Tenantry made.
    Push,
    /// Perhaps after other commits, and mixed with people's edits.
    Merge,
}

impl Pending {
    /// Each touched part as it will be.
    fn parts(&self) -> impl Iterator<Item = (Part, Option<Held>)> {
        let apps = self.apps.iter().map(|(dir, app)| (Part::App(dir.clone()), app.clone().map(Held::App)));
        apps.chain(self.base_inputs.clone().map(|inputs| (Part::Base, Some(Held::Base(inputs)))))
    }

    /// Whether `files` have some part exactly as this changes it.
    pub fn shows_in(&self, files: &Folder) -> bool {
        self.rewrites.iter().any(|(part, it)| it.from != it.to && digest(&inside(files, part)) == it.to)
    }
}

impl Job {
    pub fn pending(&self) -> Option<&Pending> {
        self.pending.as_ref()
    }

    /// The files and folders that [`Self::settle`] must be shown.
    pub fn pending_paths(&self) -> Vec<String> {
        let parts = self.pending.iter().flat_map(Pending::parts).map(|(part, _)| part.to_string());
        parts.chain([self.applied.applicationset.path.clone()]).collect()
    }

    /// The templates that [`Self::settle`] may need.
    pub fn pending_templates(&self, library: &Library) -> Vec<(TemplateSource, Part)> {
        let template = |(part, intended): (Part, Option<Held>)| {
            let held = self.applied.held(&part).filter(|held| intended.is_some_and(|it| !it.is_rewrite_of(held)))?;
            Some((library.origin(held.inputs(), &part).ok()?.1.clone(), part))
        };
        self.pending.iter().flat_map(Pending::parts).filter_map(template).collect()
    }

    /// Each part that is to get another template or other values, with its inputs before and after.
    pub(super) fn pending_rewrites(&self) -> impl Iterator<Item = (Part, [InputsId; 2])> {
        self.pending.iter().flat_map(Pending::parts).filter_map(|(part, intended)| {
            let [old, new] = [self.applied.held(&part)?, intended?].map(|held| held.inputs().clone());
            (old != new).then_some((part, [old, new]))
        })
    }

    /// The templates that [`Self::settle`] needs besides for a [`Landing::Merge`]: those of the parts that people have edited.
    pub fn merged_templates(&self, files: &Folder, library: &Library) -> Vec<(TemplateSource, Part)> {
        let is_edited = |part: &Part| {
            let (present, digests) =
                (digest(&inside(files, part)), self.pending().and_then(|it| it.rewrites.get(part)));
            digests.is_none_or(|it| it.from != it.to && present != it.from && present != it.to)
        };
        let mut templates = Vec::new();
        for (part, inputs) in self.pending_rewrites().filter(|(part, _)| is_edited(part)) {
            let origins = inputs.iter().filter_map(|id| self.origin(library, &part, id).ok());
            templates.extend(origins.map(|(_, source)| (source.clone(), part.clone())));
        }
        templates
    }

    /// Takes in what has landed, part by part, since people may have finished or reverted some of it.
    pub fn settle(
        &mut self,
        files: &Folder,
        sequel: Option<&Sequel>,
        landing: Landing,
        library: &Library,
    ) -> Result<(), Failure> {
        let Some(pending) = self.pending.take() else { return Ok(()) };
        let (mut landed, mut invisible) = (Vec::new(), Vec::new());
        let mut commits = Commits {
            parent: pending.parent.clone(),
            commit: sequel.map(|(commit, _)| commit.clone()),
            inexact: pending.inexact.clone(),
        };
        for (part, intended) in pending.parts() {
            let (present, digests) = (inside(files, &part), pending.rewrites.get(&part));
            let was_pushed = sequel.zip(digests).is_some_and(|((_, then), it)| digest(&inside(then, &part)) == it.to);
            let has_landed = match (self.applied.held(&part), &intended, digests) {
                (None, ..) => {
                    // People may have broken the list since.
                    let is_ours = was_pushed || digests.is_some_and(|digests| digest(&present) == digests.to);
                    !present.is_empty() && (is_ours || part.dir().is_some_and(|dir| self.is_listed(files, dir)))
                }
                (_, None, _) => present.is_empty(),
                (.., Some(digests)) if digests.from == digests.to => {
                    invisible.push((part, intended));
                    continue;
                }
                (.., Some(digests)) if digest(&present) == digests.to => true,
                (.., Some(digests)) if digest(&present) == digests.from => false,
                (Some(old), Some(new), _)
                    if landing == Landing::Merge && !was_pushed && old.inputs() != new.inputs() =>
                {
                    match self.has_rewrite(library, &part, &present, (&old, new)) {
                        // To make the same change a second time does no harm. To go elsewhere on a guess does.
                        Err(_) if pending.version.as_ref() == Some(&self.version) => false,
                        answer => answer?,
                    }
                }
                (Some(old), Some(new), _) if new.is_rewrite_of(&old) => was_pushed,
                (Some(old), Some(new), _) => match self.render_held(library, &part, &old) {
                    // Not knowing is not the same as not landed.
                    Err(failure) if old.app().is_some_and(|app| !app.is_adopted) => match sequel.and(digests) {
                        Some(_) => was_pushed,
                        None => return Err(failure),
                    },
                    _ => self.has_image(library, &part, &present, (&old, new)),
                },
            };
            commits.inexact.extend((!was_pushed).then(|| part.clone()));
            landed.extend(has_landed.then_some((part, intended)));
        }
        // A first push with no app shows only in the list.
        let is_bare = self.applied.version.is_none() && pending.apps.is_empty();
        if landed.is_empty() && !(is_bare && files.contains_key(&self.applied.applicationset.path)) {
            return Ok(());
        }

        let mut applied = self.applied.clone();
        for (part, intended) in landed.into_iter().chain(invisible) {
            match (intended, part.dir()) {
                (Some(held), _) => applied.hold(&part, held),
                (None, dir) => self.interrupted_removals.extend(dir.cloned()),
            }
        }
        applied.apps.retain(|dir, _| !self.interrupted_removals.contains(dir));
        if let Some(version) = pending.version {
            (applied.group, applied.version) = (version.group, Some(version.version));
        }
        self.history.record(&self.applied, &applied, &commits);
        (self.applied, self.landed) = (applied, commits);
        Ok(())
    }

    /// Whether edited `files` hold the change: merging it in would add nothing, and merging it out would take something.
    fn has_rewrite(
        &self,
        library: &Library,
        part: &Part,
        files: &Folder,
        (old, new): (&Held, &Held),
    ) -> Result<bool, Failure> {
        let (old, new) = (self.render_held(library, part, old)?, self.render_held(library, part, new)?);
        let files = without_stamps(files);
        let changes_nothing = |from, to| merge(from, to, &files, Some(Side::Tenant)).is_ok_and(|it| it.files == files);
        Ok(changes_nothing(&old, &new) && !changes_nothing(&new, &old))
    }
}
