//! Working out from the files whether an interrupted push landed.

use super::job::Job;
use crate::manifest::files::{Folder, digest, inside};
use crate::manifest::render::library::Library;
use crate::model::applied::{Held, Pending};
use crate::model::failure::Failure;
use crate::model::git::TemplateSource;
use crate::model::history::Commits;
use crate::model::ids::CommitId;
use crate::model::part::Part;

/// The commit that followed the parent of an interrupted push, with the tenant's files in it.
pub type Sequel = (CommitId, Folder);

impl Pending {
    /// Each touched part as it will be.
    fn parts(&self) -> impl Iterator<Item = (Part, Option<Held>)> {
        let apps = self.apps.iter().map(|(dir, app)| (Part::App(dir.clone()), app.clone().map(Held::App)));
        apps.chain(self.base_inputs.clone().map(|inputs| (Part::Base, Some(Held::Base(inputs)))))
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

    /// Takes in what has landed, part by part, since people may have finished or reverted some of it.
    pub fn settle(&mut self, files: &Folder, sequel: Option<&Sequel>, library: &Library) -> Result<(), Failure> {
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
}
