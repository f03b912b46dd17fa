//! The planner's part that keeps a tenant's list of apps in step with its folders.

use std::collections::BTreeSet;

use super::course::Move;
use super::draft::Draft;
use super::job::{Job, rewrite};
use super::moves::Past;
use crate::manifest::applicationset::{self, AppList};
use crate::manifest::files::{File, FileKind, Folder, Problem};
use crate::model::app_changes::AppChanges;
use crate::model::consent::Side;
use crate::model::failure::{Code, Failure};
use crate::model::git::RepoPath;
use crate::model::ids::AppDir;
use crate::model::part::Part;
use crate::model::request::Route;

impl Job {
    pub(super) fn list(&self) -> AppList<'_> {
        AppList::of(&self.tenant, &self.applied.applicationset)
    }

    pub(super) fn is_listed(&self, files: &Folder, dir: &AppDir) -> bool {
        let file = files.get(&self.applied.applicationset.path);
        file.is_some_and(|file| self.list().has(&String::from_utf8_lossy(&file.bytes), dir))
    }

    /// Whether people have added to the app's element in Tenantry's own set.
    pub(super) fn has_edited_element(&self, files: &Folder, dir: &AppDir) -> bool {
        let location = &self.applied.applicationset;
        let text = files.get(&location.path).and_then(File::text).filter(|_| location.foreign.is_none());
        text.and_then(|text| self.list().fields(text, dir)).is_some_and(|fields| {
            fields.len() > 2 + usize::from(self.applied.apps.get(dir).is_some_and(|app| app.path.is_some()))
        })
    }

    /// The list from before the removal of an app that comes back.
    fn earlier_list<'a>(&self, past: &'a Past, dir: &AppDir) -> Option<&'a File> {
        let Move::Restore { commit, .. } = self.courses.get(&Part::App(dir.clone()))?.first()? else { return None };
        past.get(commit)?.get(&self.applied.applicationset.path)
    }

    /// The list byte for byte as it was, if nothing but the change that is being undone has happened to it since.
    pub(super) fn list_as_it_was(&self, (files, past): (&Folder, &Past), changes: &AppChanges) -> Option<File> {
        let (path, list) = (&self.applied.applicationset.path, self.list());
        let redo = |text: &str| {
            let add = |text: String, dir: &AppDir| list.add(&text, dir, &self.applied.apps[dir].application);
            let added = changes.removed.iter().try_fold(text.to_owned(), add).ok()?;
            changes.added.iter().try_fold(added, |text, dir| list.remove(&text, dir)).ok()
        };
        let is_origin = |text: &str| {
            changes.added.iter().all(|dir| list.has(text, dir))
                && !changes.removed.iter().any(|dir| list.has(text, dir))
                && redo(text).is_some_and(|text| files.get(path).is_some_and(|file| file.bytes == text.as_bytes()))
        };
        let mut earlier = changes.added.iter().filter_map(|dir| self.earlier_list(past, dir));
        earlier.find(|old| old.text().is_some_and(is_origin)).cloned()
    }

    fn empty_list(&self) -> File {
        let text = applicationset::new(&self.tenant, &self.applied.namespace, &self.plane, &self.git, &self.argo);
        File { kind: FileKind::Regular, bytes: text.into() }
    }

    /// Whether Tenantry's own set, less the elements for `listed`, differs from a new one.
    pub(super) fn is_list_edited(&self, file: &File, listed: &[String]) -> bool {
        let mut dirs = listed.iter().filter_map(|name| name.parse().ok());
        let emptied =
            rewrite(Some(file), |text| dirs.try_fold(text.to_owned(), |text, dir| self.list().remove(&text, &dir)));
        emptied.is_ok_and(|emptied| emptied != self.empty_list())
    }

    /// `file` with elements for `added`, and none for `removed`.
    fn edited_list(
        &self,
        file: Option<&File>,
        (draft, past): (&Draft, &Past),
        (added, removed): (&[AppDir], &BTreeSet<&AppDir>),
    ) -> Result<File, Failure> {
        let list = self.list();
        let edit = |text: &str| -> Result<String, Problem> {
            // Adding first keeps the list from passing through `[]`, which would lose its indentation.
            let add = |text: String, dir| {
                let fields = self.earlier_list(past, dir).and_then(|earlier| list.fields(earlier.text()?, dir));
                let app = &draft.applied.apps[dir];
                let added = match fields.and_then(|fields| list.add_with(&text, dir, || Ok(fields)).ok()) {
                    Some(as_it_was) => as_it_was,
                    None => list.add(&text, dir, &app.application)?,
                };
                match list.subfolder(&added, dir).and_then(|own| own.parse().ok()).or(app.path.clone()) {
                    Some(path) if list.foreign.is_none() => list.set_subfolder(&added, dir, Some(&path)),
                    Some(_) | None => Ok(added),
                }
            };
            removed.iter().try_fold(added.iter().try_fold(text.to_owned(), add)?, |text, dir| list.remove(&text, dir))
        };
        rewrite(file, edit).map_err(|problem| self.unusable_list(problem))
    }

    fn unusable_list(&self, problem: Problem) -> Failure {
        let cause = self.locate(problem, &self.applied.applicationset.path);
        Failure::new(Code::InvalidFiles, cause.to_string(), "Mend or restore that file, then retry.")
    }

    /// Has Argo CD start where each app now says, or fails if the set cannot be brought to that.
    pub(super) fn follow_paths(&self, draft: &mut Draft) -> Result<(), Failure> {
        let (location, list) = (&self.applied.applicationset, self.list());
        for (dir, app) in &draft.applied.apps {
            let before = self.applied.apps.get(dir).map(|before| before.path.as_ref());
            let is_restored =
                self.courses.get(&Part::App(dir.clone())).is_some_and(|it| it.iter().any(Move::brings_back));
            if before.flatten() == app.path.as_ref() || (before.is_none() && is_restored) {
                continue;
            }
            let source = self.source(dir, &draft.files);
            if let Some(before) = before.filter(|_| location.foreign.is_none() && !source.starts_at(app.path.as_ref()))
            {
                match self.consent.take {
                    _ if source.starts_at(before) => {}
                    Some(Side::Template) => {}
                    Some(Side::Tenant) => continue,
                    None => {
                        let problem = Problem::new(format!("the path of {dir} was set by hand"));
                        return Err(self.conflict(&[self.locate(problem, &location.path)]));
                    }
                }
                let edited =
                    rewrite(draft.files.get(&location.path), |text| list.set_subfolder(text, dir, app.path.as_ref()));
                draft.files.insert(location.path.clone(), edited.map_err(|problem| self.unusable_list(problem))?);
            }
            if !self.source(dir, &draft.files).starts_at(app.path.as_ref()) {
                let start = app.path.as_ref().map_or("its top", RepoPath::as_str);
                let problem =
                    format!("{dir} starts at {start}, and this set does not; write its element and its path by hand");
                return Err(self.unusable_list(Problem::new(problem)));
            }
        }
        Ok(())
    }

    pub(super) fn edit_list(&self, draft: &mut Draft, past: &Past) -> Result<(), Failure> {
        let location = &self.applied.applicationset;
        let present = draft.files.get(&location.path);
        let may_create =
            (self.route == Route::Onboarding || self.applied.version.is_none()) && location.foreign.is_none();
        let file = if may_create && present.is_none() {
            let all = Vec::from_iter(draft.applied.apps.keys().cloned());
            self.edited_list(Some(&self.empty_list()), (draft, past), (&all, &BTreeSet::new()))?
        } else {
            // An interrupted removal whose folder is gone may have been finished by hand, without the list.
            let interrupted = self.interrupted_removals.iter().filter(|dir| !draft.applied.apps.contains_key(dir));
            let removed: BTreeSet<&AppDir> = draft.changes.removed.iter().chain(interrupted).collect();
            if draft.changes.added.is_empty() && removed.is_empty() {
                return Ok(());
            }
            self.edited_list(present, (draft, past), (&draft.changes.added, &removed))?
        };
        draft.files.insert(location.path.clone(), file);
        Ok(())
    }

    /// Lists an app that is on, in a new file if Tenantry's own was deleted.
    pub(super) fn list_again(&self, draft: &mut Draft, dir: &AppDir) -> Result<(), Failure> {
        let location = &self.applied.applicationset;
        let present = draft.files.get(&location.path).cloned();
        let Some(present) = present.or_else(|| location.foreign.is_none().then(|| self.empty_list())) else {
            return Ok(());
        };
        let file =
            self.edited_list(Some(&present), (draft, &Past::new()), (std::slice::from_ref(dir), &BTreeSet::new()))?;
        draft.files.insert(location.path.clone(), file);
        Ok(())
    }

    /// A set that people wrote names its Applications in its own way.
    pub(super) fn name_applications(&self, draft: &mut Draft) {
        let location = &self.applied.applicationset;
        let text = draft.files.get(&location.path).and_then(File::text).filter(|_| location.foreign.is_some());
        for (dir, app) in draft.applied.apps.iter_mut().filter(|(dir, _)| draft.changes.added.contains(dir)) {
            if let Some(name) = text.and_then(|text| self.list().application(text, dir)) {
                app.application = name;
            }
        }
    }
}
