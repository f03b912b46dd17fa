//! A tenant's files and records while a plan is being made, and the plan that comes of them.

use std::collections::{BTreeMap, BTreeSet};

use super::loss::Losses;
use super::restart::{Configuration, is_chart_without_checksum, restamp};
use super::rewind::Rewound;
use crate::manifest::files::{File, Folder, digest, inside};
use crate::model::app_changes::AppChanges;
use crate::model::applied::{Applied, Pending, Rewrite};
use crate::model::history::Commits;
use crate::model::ids::{AppDir, AppOrImage, Tag};
use crate::model::part::Part;

/// Paths are inside the tenant's folder.
#[derive(Debug, Clone, PartialEq)]
pub enum FileEdit {
    Write(String, File),
    Remove(String),
}

/// What [`super::job::Job::plan`] decided.
#[derive(Debug, Clone, PartialEq)]
pub struct TenantEdit {
    pub changes: AppChanges,
    /// What is applied now, with the fate of an interrupted push worked out.
    pub before: Applied,
    /// Where Git shows that push, if it landed.
    pub landed: Commits,
    /// What is applied once the edits are pushed.
    pub after: Applied,
    /// Of each part that `before` and `after` differ in.
    pub digests: BTreeMap<Part, Rewrite>,
    /// See [`Commits::inexact`].
    pub inexact: BTreeSet<Part>,
    pub losses: Losses,
    /// The parts that an automatic rollback leaves as they are.
    pub spared: BTreeSet<Part>,
    pub notes: Vec<String>,
    /// Whether the files will hold all of `after`.
    pub is_sound: bool,
    /// By [`AppDir::with_image`].
    pub tags_by_hand: BTreeMap<String, Tag>,
    /// Set if a force-push has taken `before` back.
    pub rewound: Option<Rewound>,
    /// The exceptions whose tags the group has passed.
    pub passed: BTreeSet<AppOrImage>,
}

impl TenantEdit {
    /// The digests of a part that stays, and changes in more than its image. No tag tells its two states apart.
    pub fn rewrite(&self, part: &Part) -> Option<&Rewrite> {
        let is_rewrite =
            self.before.version.is_some() && self.after.held(part)?.is_rewrite_of(&self.before.held(part)?);
        self.digests.get(part).filter(|_| is_rewrite)
    }

    /// The apps whose files change.
    pub fn touched(&self) -> Vec<AppDir> {
        let changed = self.digests.keys().filter(|part| self.rewrite(part).is_none_or(|it| it.from != it.to));
        changed.filter_map(Part::dir).cloned().collect()
    }

    /// The note that is kept until the push is known to have landed or not.
    pub fn pending(&self) -> Pending {
        let apps = self.digests.keys().filter_map(Part::dir);
        Pending {
            parent: None,
            version: self.after.as_version(),
            apps: apps.map(|dir| (dir.clone(), self.after.apps.get(dir).cloned())).collect(),
            base_inputs: self.rewrite(&Part::Base).map(|_| self.after.base_inputs.clone()),
            rewrites: self.digests.clone(),
            inexact: self.inexact.clone(),
            is_removal: false,
        }
    }
}

pub(super) struct Draft {
    /// Only those that the job asked for.
    pub files: Folder,
    pub applied: Applied,
    pub changes: AppChanges,
    /// The parts whose files change in more than the image.
    pub rewritten: BTreeSet<Part>,
    pub inexact: BTreeSet<Part>,
    pub losses: Losses,
    pub spared: BTreeSet<Part>,
    pub notes: Vec<String>,
    pub is_sound: bool,
    pub tags_by_hand: BTreeMap<String, Tag>,
}

impl Draft {
    pub fn new(files: Folder, applied: Applied) -> Self {
        let (changes, rewritten, inexact, losses, spared, notes, is_sound, tags_by_hand) = Default::default();
        Self { files, applied, changes, rewritten, inexact, losses, spared, notes, is_sound, tags_by_hand }
    }

    pub fn write(&mut self, part: &Part, files: Folder) {
        self.files.extend(files.into_iter().map(|(path, file)| (format!("{part}/{path}"), file)));
    }

    pub fn replace(&mut self, part: &Part, files: Folder) {
        // `0` is the character after `/`.
        let within = format!("{part}/")..format!("{part}0");
        self.files.extract_if(within, |_, _| true).for_each(drop);
        self.files.remove(&part.to_string());
        self.write(part, files);
    }

    pub fn spare(&mut self, part: &Part, reason: &str) {
        self.notes.push(format!("the automatic rollback left {} as it is: {reason}", part.name()));
        self.spared.insert(part.clone());
    }

    /// Restarts the pods whose configuration the rewrites have changed. `present` are the files before them.
    pub fn restart_readers(&mut self, before: &Applied, present: &Folder) {
        if self.rewritten.is_empty() {
            return;
        }
        let shared = [present, &self.files].map(|files| Configuration::default().with(&inside(files, &Part::Base)));
        let parts = self.applied.parts().map(|(part, _)| part);
        for part in Vec::from_iter(parts.filter(|part| shared[0] != shared[1] || self.rewritten.contains(part))) {
            let (old, new) = (inside(present, &part), inside(&self.files, &part));
            let configurations = (&shared[0].clone().with(&old), &shared[1].clone().with(&new));
            if self.rewritten.contains(&part) && is_chart_without_checksum(&new) {
                self.notes.push(format!("{part} has no checksum annotation, so new values may need a restart by hand"));
            }
            let Some((stamped, missed)) = restamp(&old, &new, configurations) else { continue };
            for workload in missed {
                let reason = "its pod template's metadata is not a block of YAML";
                self.notes.push(format!("restart {workload} by hand for its new configuration: {reason}"));
            }
            if stamped == new {
                continue;
            }
            let is_same = self.applied.held(&part).zip(before.held(&part)).is_some_and(|(a, b)| !a.is_rewrite_of(&b));
            if let Some(app) = part.dir().filter(|_| is_same).and_then(|dir| self.applied.apps.get_mut(dir)) {
                app.restarts += 1;
            }
            self.replace(&part, stamped);
            self.rewritten.insert(part);
        }
    }

    pub fn finish(self, (before, landed): (Applied, Commits), present: &Folder) -> (TenantEdit, Vec<FileEdit>) {
        let Self { files, applied: after, changes, inexact, losses, spared, notes, is_sound, tags_by_hand, .. } = self;
        let parts: BTreeSet<Part> = before.parts().chain(after.parts()).map(|(part, _)| part).collect();
        let digests = |part: &Part| Rewrite { from: digest(&inside(present, part)), to: digest(&inside(&files, part)) };
        let touched = parts.into_iter().filter(|part| before.held(part) != after.held(part));
        let digests = touched.map(|part| (part.clone(), digests(&part))).collect();

        let removed = present.keys().filter(|path| !files.contains_key(*path)).cloned().map(FileEdit::Remove);
        let mut edits: Vec<FileEdit> = removed.collect();
        let written = files.into_iter().filter(|(path, file)| present.get(path) != Some(file));
        edits.extend(written.map(|(path, file)| FileEdit::Write(path, file)));
        (
            TenantEdit {
                changes,
                before,
                landed,
                after,
                digests,
                inexact,
                losses,
                spared,
                notes,
                is_sound,
                tags_by_hand,
                rewound: None,
                passed: BTreeSet::new(),
            },
            edits,
        )
    }
}
