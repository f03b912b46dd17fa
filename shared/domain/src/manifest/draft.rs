//! A tenant's files and records while a plan is being made, and the plan that comes of them.

use std::collections::BTreeMap;

use super::{File, Folder, Part, digest};
use crate::ids::{AppDir, InputsId};
use crate::plan::AppChanges;
use crate::tenant::{Applied, Pending, Rewrite};

/// Paths are inside the tenant's folder.
#[derive(Debug, Clone, PartialEq)]
pub enum FileEdit {
    Write(String, File),
    Remove(String),
}

/// What [`super::Job::plan`] decided.
#[derive(Debug, Clone, PartialEq)]
pub struct TenantEdit {
    pub changes: AppChanges,
    /// What is applied now, with the fate of an interrupted push worked out.
    pub before: Applied,
    /// What is applied once the edits are pushed.
    pub after: Applied,
    /// The parts that stay and come from other inputs, by their paths.
    pub rewrites: BTreeMap<String, Rewrite>,
    pub notes: Vec<String>,
}

impl TenantEdit {
    /// Whether `after` refers to inputs that `before` does not, which must then be stored.
    pub fn uses_new_inputs(&self) -> bool {
        self.before.version.is_none() || !self.changes.added.is_empty() || !self.rewrites.is_empty()
    }

    /// The apps whose files change.
    pub fn touched(&self) -> Vec<AppDir> {
        let is_same =
            |dir: &AppDir| self.rewrites.get(&Part::App(dir.clone()).to_string()).is_some_and(|it| it.from == it.to);
        self.pending().apps.into_keys().filter(|dir| !is_same(dir)).collect()
    }

    /// The note that is kept until the push is known to have landed or not.
    pub fn pending(&self) -> Pending {
        let (before, after) = (&self.before, &self.after);
        let touched =
            before.apps.keys().chain(after.apps.keys()).filter(|dir| before.apps.get(dir) != after.apps.get(dir));
        Pending {
            parent: None,
            apps: touched.map(|dir| (dir.clone(), after.apps.get(dir).cloned())).collect(),
            base_inputs: self.rewrites.contains_key(&Part::Base.to_string()).then(|| after.base_inputs.clone()),
            rewrites: self.rewrites.clone(),
        }
    }
}

pub(super) struct Draft {
    /// Only those that the job asked for.
    pub files: Folder,
    pub applied: Applied,
    pub changes: AppChanges,
    pub notes: Vec<String>,
}

impl Draft {
    pub fn write(&mut self, part: &Part, files: Folder) {
        self.files.extend(files.into_iter().map(|(path, file)| (format!("{part}/{path}"), file)));
    }

    pub fn replace(&mut self, part: &Part, files: Folder) {
        let prefix = format!("{part}/");
        self.files.retain(|path, _| !format!("{path}/").starts_with(&prefix));
        self.write(part, files);
    }

    pub fn finish(self, before: Applied, present: &Folder) -> (TenantEdit, Vec<FileEdit>) {
        let Self { files, applied: after, changes, notes } = self;
        let earlier: BTreeMap<Part, &InputsId> = before.parts().filter(|_| before.version.is_some()).collect();
        let remade = after.parts().filter(|(part, inputs)| earlier.get(part).is_some_and(|earlier| earlier != inputs));
        let rewrite = |part: &Part| Rewrite { from: digest(&inside(present, part)), to: digest(&inside(&files, part)) };
        let rewrites = remade.map(|(part, _)| (part.to_string(), rewrite(&part))).collect();

        let removed = present.keys().filter(|path| !files.contains_key(*path)).cloned().map(FileEdit::Remove);
        let mut edits: Vec<FileEdit> = removed.collect();
        let written = files.into_iter().filter(|(path, file)| present.get(path) != Some(file));
        edits.extend(written.map(|(path, file)| FileEdit::Write(path, file)));
        (TenantEdit { changes, before, after, rewrites, notes }, edits)
    }
}

impl Applied {
    pub(super) fn set_inputs(&mut self, part: &Part, inputs: InputsId) {
        match part {
            Part::Base => self.base_inputs = inputs,
            Part::App(dir) => self.apps.get_mut(dir).into_iter().for_each(|app| app.inputs = inputs.clone()),
        }
    }
}

/// The files of `part`, by their paths inside it.
pub fn inside(files: &Folder, part: &Part) -> Folder {
    let prefix = format!("{part}/");
    let under = files.range(prefix.clone()..).map_while(|(path, file)| Some((path.strip_prefix(&prefix)?, file)));
    under.map(|(path, file)| (path.to_owned(), file.clone())).collect()
}
