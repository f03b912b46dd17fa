//! Holding the table against the files, so that no change succeeds on the table's word alone.

use std::collections::{BTreeMap, BTreeSet};

use super::draft::Draft;
use super::job::Job;
use crate::join;
use crate::manifest::applicationset::foreign::misses_commits;
use crate::manifest::files::{FileError, Folder, Problem, inside};
use crate::manifest::images::AppInGit;
use crate::model::applied::Held;
use crate::model::consent::Side;
use crate::model::failure::{Code, Failure};
use crate::model::ids::{AppDir, ImageName, Tag};
use crate::model::image::ImageRef;
use crate::model::part::Part;

/// How an app in Git differs from what is applied.
#[derive(Debug, Clone, PartialEq)]
pub(super) enum Stray {
    /// At least one.
    Images(Vec<StrayImage>),
    NoFolder,
    Unlisted,
    /// It was turned off, and its folder and its element are there again.
    Returned,
}

#[derive(Debug, Clone, PartialEq)]
pub(super) struct StrayImage {
    name: Option<ImageName>,
    applied: ImageRef,
    found: Found,
}

#[derive(Debug, Clone, PartialEq)]
enum Found {
    Tag(Tag),
    /// A container is not at the applied image, though the image has no one other tag.
    Overruled(FileError),
}

impl Stray {
    fn images(&self) -> &[StrayImage] {
        match self {
            Self::Images(images) => images,
            Self::NoFolder | Self::Unlisted | Self::Returned => &[],
        }
    }

    /// Each image that people have given another tag, with that tag.
    fn tags(&self) -> impl Iterator<Item = (&StrayImage, &Tag)> {
        self.images().iter().filter_map(|image| match &image.found {
            Found::Tag(tag) => Some((image, tag)),
            Found::Overruled(_) => None,
        })
    }
}

/// A tenant's apps, as they are in Git.
pub struct AppsInGit {
    /// The list, and each app that could be read.
    pub files: Folder,
    /// Such as `apps/billing`.
    pub folders: BTreeSet<String>,
}

impl Job {
    /// Whether the files must be compared with what is applied, because they are not known to hold it.
    pub fn is_in_doubt(&self, tree_id: &str) -> bool {
        self.applied.version.is_some() && self.seal.as_ref() != Some(&self.applied.seal(tree_id))
    }

    /// The files and folders that [`Self::examine`] must be shown.
    pub fn examined_paths(&self) -> Vec<String> {
        let apps = self.applied.apps.keys().map(|dir| Part::App(dir.clone()).to_string());
        apps.chain([self.applied.applicationset.path.clone()]).collect()
    }

    pub fn examine(&mut self, in_git: &AppsInGit) {
        let listed = self.listed(&in_git.files);
        let mut dirs = BTreeSet::from_iter(self.applied.apps.keys().cloned());
        dirs.extend(listed.iter().flatten().filter_map(|name| name.parse().ok()));
        let strays = dirs.into_iter().filter_map(|dir| Some((dir.clone(), self.stray(&dir, in_git, &listed)?)));
        self.strays = strays.collect();
        self.is_list_unread = listed.is_none();
        self.misdirection = listed.and_then(|_| self.misdirection(&in_git.files));
    }

    /// `None` for a list that cannot be read, which Argo CD explains better.
    fn listed(&self, files: &Folder) -> Option<Vec<String>> {
        match files.get(&self.applied.applicationset.path) {
            Some(file) => self.list().names(&String::from_utf8_lossy(&file.bytes)).ok(),
            None => Some(Vec::new()),
        }
    }

    /// Why Argo CD would not deploy what is pushed to the tenant's folder.
    fn misdirection(&self, files: &Folder) -> Option<String> {
        self.applied.apps.keys().filter(|dir| self.is_listed(files, dir)).find_map(|dir| {
            let source = self.source(dir, files);
            // People's own set may reach the repository by any address, and an earlier one is about to be replaced.
            let url = source.field("repoURL").filter(|_| !self.is_adopted && self.former_urls.is_empty());
            let astray = || source.is_astray().then(|| "its path does not lead to the tenant's apps".to_owned());
            misses_commits(url, source.field("targetRevision"), &self.git).or_else(astray)
        })
    }

    fn stray(&self, dir: &AppDir, in_git: &AppsInGit, listed: &Option<Vec<String>>) -> Option<Stray> {
        let part = Part::App(dir.clone());
        let has_folder = in_git.folders.contains(&part.to_string());
        let Some(app) = self.applied.apps.get(dir) else {
            return (has_folder && self.as_removed(dir).is_some()).then_some(Stray::Returned);
        };
        if !has_folder {
            return Some(Stray::NoFolder);
        }
        if listed.as_ref().is_some_and(|listed| !listed.iter().any(|name| name == dir.as_str())) {
            return Some(Stray::Unlisted);
        }
        let files = AppInGit::of(&self.tenant, &self.applied, dir, &in_git.files)?;
        let stray = |(name, image): (Option<&ImageName>, &ImageRef)| {
            let tags = files.tags(image);
            let found = match tags.first().filter(|_| !tags.contains(&image.tag)) {
                Some(other) => Found::Tag(other.clone()),
                None => Found::Overruled(files.overruling(image)?),
            };
            Some(StrayImage { name: name.cloned(), applied: image.clone(), found })
        };
        let images = Vec::from_iter(app.images.iter().filter_map(stray));
        (!images.is_empty()).then_some(Stray::Images(images))
    }

    /// The app as it was before Tenantry's last change to it, if that turned it off.
    fn as_removed(&self, dir: &AppDir) -> Option<Held> {
        self.history.steps(&Part::App(dir.clone()), &self.applied).into_iter().next()?.before
    }

    /// Whether the records call for nothing, so that all the job can report is that the files are right.
    fn is_idle(&self) -> bool {
        self.courses.is_empty() && self.leaving.is_empty() && !self.mends && !self.restores && self.upgrade.is_none()
    }

    /// After a person has chosen the group's side: takes the files' word, so that the next chart undoes the hand edits.
    /// Returns whether that changes what is applied.
    pub fn yield_to_files(&mut self) -> bool {
        if !self.is_idle() || self.consent.take != Some(Side::Template) {
            return false;
        }
        let mut applied = self.applied.clone();
        for (dir, stray) in &self.strays {
            match (stray, applied.apps.get_mut(dir), self.as_removed(dir)) {
                (Stray::Images(_), Some(app), _) => {
                    app.images = app.images.map(|_, image| match stray.tags().find(|(it, _)| &it.applied == image) {
                        Some((_, tag)) => ImageRef::new(&image.repository, tag.clone()),
                        None => image.clone(),
                    })
                }
                (Stray::Returned, _, Some(held)) => applied.hold(&Part::App(dir.clone()), held),
                _ => {}
            }
        }
        let is_change = applied != self.applied;
        self.applied = applied;
        is_change
    }

    /// Hand edits stay, and are named. They fail the job only where its success would be untrue.
    pub(super) fn judge_strays(&self, draft: &mut Draft, has_edits: bool) -> Result<(), Failure> {
        if let Some(problem) = &self.misdirection {
            let cause = self.locate(Problem::new(problem), &self.applied.applicationset.path);
            return Err(Failure::new(
                Code::InvalidFiles,
                cause.to_string(),
                "Point it back at the tenant's folder, then retry.",
            ));
        }
        let remaining =
            Vec::from_iter(self.strays.iter().filter_map(|(dir, it)| Some((dir, self.remainder(dir, it, draft)?))));
        let (awaited, left): (BTreeMap<_, _>, BTreeMap<_, _>) = remaining
            .iter()
            .map(|(dir, stray)| (*dir, stray))
            .partition(|(dir, stray)| self.is_left_to_verification(dir, stray));
        let is_missing = |(dir, stray): &(&&AppDir, &&Stray)| {
            let changes = self.courses.contains_key(&Part::App((**dir).clone()));
            match stray {
                // Nothing that a rollback does not touch may stand in its way.
                Stray::NoFolder => changes || !self.restores,
                Stray::Unlisted => changes || (self.is_idle() && !has_edits),
                Stray::Images(_) | Stray::Returned => false,
            }
        };
        let missing = Vec::from_iter(left.iter().filter(is_missing).map(|(dir, stray)| self.describe(dir, stray)));
        if !missing.is_empty() {
            let next_step =
                "`tenantry drift --fix` puts it back. If it was meant to go, turn it off with an exception.";
            return Err(Failure::new(Code::FolderMissing, missing.join("; "), next_step));
        }
        let notes = Vec::from_iter(left.iter().map(|(dir, stray)| self.describe(dir, stray)));
        // A pin holds the tenant as it is.
        let is_chosen = self.consent.take.is_some() || self.is_pinned;
        // A wave reports on the apps that it proves.
        let is_concerned = self.proves.is_empty() || left.keys().any(|dir| self.proves.contains(dir));
        let is_all_it_reports = self.is_idle() && !has_edits && is_concerned;
        let is_overruled = left.values().flat_map(|it| it.images()).any(|it| matches!(it.found, Found::Overruled(_)));
        if is_overruled && is_all_it_reports && !self.is_pinned {
            let next_step = "Take the override out and retry, or pin the tenant.";
            return Err(Failure::new(Code::ImageOverridden, join(&notes), next_step));
        }
        if !notes.is_empty() && is_all_it_reports && !is_chosen {
            let next_step = format!(
                "`tenantry tenant retry {} --take template` undoes that, and `--take tenant` leaves it.",
                self.tenant
            );
            return Err(Failure::new(Code::HandEditConflict, join(&notes), next_step));
        }
        draft.is_sound = left.is_empty() && awaited.is_empty() && !self.is_list_unread && self.reverted.is_empty();
        let reverted = self.reverted.iter().filter(|part| !self.courses.contains_key(part));
        draft.notes.extend(
            reverted.map(|part| format!("the last upgrade of {part} was reverted by hand; an upgrade makes it again")),
        );
        draft.notes.extend(notes);
        for (dir, stray) in left {
            draft
                .tags_by_hand
                .extend(stray.tags().map(|(image, tag)| (dir.with_image(image.name.as_ref()), tag.clone())));
        }
        Ok(())
    }

    /// Verification names the commit that reverted a switch, and has a retry make it again.
    fn is_left_to_verification(&self, dir: &AppDir, stray: &Stray) -> bool {
        matches!(stray, Stray::NoFolder | Stray::Unlisted | Stray::Returned)
            && self.awaited.contains(dir)
            && !self.courses.contains_key(&Part::App(dir.clone()))
    }

    /// What the plan leaves of it.
    fn remainder(&self, dir: &AppDir, stray: &Stray, draft: &Draft) -> Option<Stray> {
        let (part, app) = (Part::App(dir.clone()), draft.applied.apps.get(dir));
        let remains = match (stray, app) {
            (Stray::Returned, _) => app.is_none() && !self.leaving.contains(dir),
            (_, None) => false,
            (Stray::NoFolder, _) => inside(&draft.files, &part).is_empty(),
            (Stray::Unlisted, _) => !self.is_listed(&draft.files, dir),
            (Stray::Images(images), Some(app)) => {
                let unmoved = Vec::from_iter(images.iter().filter(|it| app.images.has(&it.applied)).cloned());
                return (!unmoved.is_empty()).then_some(Stray::Images(unmoved));
            }
        };
        remains.then(|| stray.clone())
    }

    fn describe(&self, dir: &AppDir, stray: &Stray) -> String {
        let folder = self.git.tenant_folder(&self.tenant);
        let spell = |StrayImage { name, applied, found }: &StrayImage| match found {
            Found::Tag(tag) => {
                let image = name.as_ref().map(|name| format!("{name} in ")).unwrap_or_default();
                format!("{image}{folder}/apps/{dir} was set to {tag} by hand, not {}", applied.tag)
            }
            Found::Overruled(FileError { path, line, problem }) => {
                let place = self.locate(Problem { line: *line, text: problem.clone() }, path);
                format!("{} does not run only {}: {place}", dir.with_image(name.as_ref()), applied.short_tag())
            }
        };
        match stray {
            Stray::Images(images) => join(images.iter().map(spell)),
            Stray::NoFolder => format!("{dir} is on, and {folder}/apps/{dir} is gone"),
            Stray::Unlisted => {
                format!("{dir} is on, and {folder}/{} does not list it", self.applied.applicationset.path)
            }
            Stray::Returned => format!("{dir} is off, and was put back in {folder} by hand"),
        }
    }
}
