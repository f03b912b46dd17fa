//! The planner for one tenant's folder: from what is applied and what is wanted to a list of file edits.

use std::borrow::Cow;
use std::collections::BTreeMap;

use super::draft::{Draft, inside};
use super::placeholder::Values;
use super::{File, FileEdit, FileError, Folder, Library, Part, Past, Problem, TenantEdit};
use super::{applicationset, digest, images, retag};
use crate::git::{GitLocation, TemplateSource};
use crate::group::GroupContent;
use crate::ids::{AppDir, PlaneId, TenantId};
use crate::inputs::Inputs;
use crate::plan::AppChanges;
use crate::plane::Plane;
use crate::request::{Failure, Route};
use crate::tenant::{
    Applied, AppliedApp, BaseRestorePoint, Exceptions, ImageRef, ListLocation, Pending, RestorePoint, Tenant, Upgrade,
};

/// Bringing one tenant to a group version, by onboarding or by an app update.
pub struct Job {
    pub(super) tenant: TenantId,
    pub(super) route: Route,
    pub(super) plane: PlaneId,
    pub(super) git: GitLocation,
    /// What apps that are added now get rendered from.
    pub(super) inputs: Inputs,
    pub(super) applied: Applied,
    exceptions: Exceptions,
    /// Empty unless this is a rollback.
    pub(super) restore_points: BTreeMap<AppDir, RestorePoint>,
    pub(super) base_restore_point: Option<BaseRestorePoint>,
    pub(super) confirms_removal: bool,
    pub(super) upgrade: Option<Upgrade>,
    pub(super) mends: bool,
    pub(super) is_adopted: bool,
    pub(super) pending: Option<Pending>,
    pub(super) has_written_before: bool,
    folder_exists: bool,
}

impl Job {
    /// A tenant whose whole folder is gone is rendered afresh.
    pub fn new(tenant: &Tenant, route: Route, plane: &Plane, inputs: Inputs, folder_exists: bool) -> Self {
        let Tenant { id: tenant, state, .. } = tenant;
        let target = state.target.as_ref();
        let restores = target.is_some_and(|target| target.restores);
        let fresh = || Applied {
            group: inputs.group.clone(),
            version: None,
            namespace: tenant.to_string(),
            applicationset: ListLocation {
                path: applicationset::FILE.to_owned(),
                element_key: applicationset::ELEMENT_KEY.to_owned(),
                foreign: None,
            },
            base_inputs: inputs.id(),
            apps: BTreeMap::new(),
        };
        Self {
            tenant: tenant.clone(),
            route,
            plane: plane.id.clone(),
            git: plane.git().clone(),
            applied: state.applied.clone().filter(|_| folder_exists).unwrap_or_else(fresh),
            pending: state.pending.clone().filter(|_| folder_exists),
            exceptions: state.exceptions.clone(),
            restore_points: if restores { state.restore_points.clone() } else { BTreeMap::new() },
            base_restore_point: state.base_restore_point.clone().filter(|_| restores),
            confirms_removal: target.is_some_and(|target| target.confirms_removal),
            upgrade: target.and_then(|target| target.upgrade),
            mends: target.is_some_and(|target| target.mends),
            is_adopted: state.adoption.is_some(),
            has_written_before: state.applied.is_some(),
            folder_exists,
            inputs,
        }
    }

    pub fn inputs(&self) -> &Inputs {
        &self.inputs
    }

    pub(super) fn target<'a>(&self, library: &'a Library) -> Result<Cow<'a, GroupContent>, Failure> {
        Ok(library.version(&self.inputs.group, self.inputs.version)?.with_exceptions(&self.exceptions))
    }

    pub(super) fn pending_apps(&self) -> impl Iterator<Item = (&AppDir, &Option<AppliedApp>)> {
        self.pending.iter().flat_map(|pending| &pending.apps)
    }

    pub fn plan(
        &self,
        (files, past): (&Folder, &Past),
        library: &Library,
    ) -> Result<(TenantEdit, Vec<FileEdit>), Failure> {
        if self.is_adopted && !self.folder_exists {
            let cause =
                self.locate(Problem::new("the folder is gone, and no template can make an adopted one again"), "");
            return Err(Failure::new(
                cause.to_string(),
                "Restore it from Git's history and retry, or forget the tenant.",
            ));
        }
        // Offboarding removes the whole folder, so it must be Tenantry's from the start.
        if self.folder_exists
            && self.applied.version.is_none()
            && !files.contains_key(&self.applied.applicationset.path)
        {
            return Err(self.not_ours(""));
        }
        let before = self.settle(files, library)?;
        let changes = AppChanges::between(&before.apps, &*self.target(library)?);
        let applied =
            Applied { group: self.inputs.group.clone(), version: Some(self.inputs.version), ..before.clone() };
        let mut draft = Draft { files: files.clone(), applied, changes, notes: Vec::new() };
        if self.mends && before.version.is_some() {
            self.mend(&mut draft, library)?;
        }
        self.restore_base(&mut draft, past)?;
        self.change_apps(&mut draft, &before, past, library)?;
        match self.restore_list((&draft.files, past), &draft.changes, &before) {
            Some(as_it_was) => drop(draft.files.insert(before.applicationset.path.clone(), as_it_was)),
            None => self.edit_list(&mut draft)?,
        }
        self.name_applications(&mut draft);
        if let Some(upgrade) = self.upgrade.filter(|_| before.version.is_some()) {
            self.upgrade(&mut draft, library, upgrade)?;
        }
        Ok(draft.finish(before, files))
    }

    fn change_apps(&self, draft: &mut Draft, before: &Applied, past: &Past, library: &Library) -> Result<(), Failure> {
        let (target, changes) = (self.target(library)?, draft.changes.clone());
        self.guard_removal(&draft.files, &changes.removed, target.apps().next().is_none())?;
        if before.version.is_none() && inside(&draft.files, &Part::Base).is_empty() {
            draft.write(&Part::Base, self.render(library, (&target.template.source, &Part::Base), &self.inputs, None)?);
            draft.applied.base_inputs = self.inputs.id();
        }
        for dir in &changes.removed {
            draft.replace(&Part::App(dir.clone()), Folder::new());
            draft.applied.apps.remove(dir);
        }
        for app in target.apps() {
            let (dir, part, image, running) =
                (app.dir, Part::App(app.dir.clone()), app.image(), before.apps.get(app.dir));
            if running.is_some_and(|running| running.image == image && !self.was_remade(dir, running)) {
                continue;
            }
            let present = inside(&draft.files, &part);
            let (app, mut files) = match (self.restore(past, dir, &image)?, running) {
                (Some((app, files)), _) => self.guard_data(&part, &present, &files).map(|()| (app, files))?,
                (None, Some(running)) => (running.clone(), present),
                (None, None) => {
                    let rendered = self.render(library, (app.template, &part), &self.inputs, Some((dir, &image)))?;
                    if rendered.is_empty() {
                        let cause = format!("the template has no {part} in version {}", self.inputs.version);
                        return Err(Failure::new(cause, "Take the tenant's exception for it away."));
                    } else if !present.is_empty() && present != rendered {
                        return Err(self.not_ours(&part.to_string()));
                    }
                    let application = applicationset::application_name(&self.tenant, dir);
                    (
                        AppliedApp { image: image.clone(), application, inputs: self.inputs.id(), is_adopted: false },
                        rendered,
                    )
                }
            };
            if app.image != image {
                files.extend(self.retag(&files, library, (dir, &app), &image)?);
            }
            draft.replace(&part, files);
            draft.applied.apps.insert(dir.clone(), AppliedApp { image, ..app });
        }
        Ok(())
    }

    /// Works out from the files whether an interrupted push landed, part by part.
    fn settle(&self, files: &Folder, library: &Library) -> Result<Applied, Failure> {
        let mut applied = self.applied.clone();
        let Some(pending) = &self.pending else { return Ok(applied) };
        let was_rewritten =
            |part: &Part| Some(pending.rewrites.get(&part.to_string())?.to == digest(&inside(files, part)));
        if let Some(inputs) = pending.base_inputs.clone().filter(|_| was_rewritten(&Part::Base) == Some(true)) {
            applied.base_inputs = inputs;
        }
        for (dir, intended) in &pending.apps {
            let part = Part::App(dir.clone());
            let present = inside(files, &part);
            let has_landed = match (self.applied.apps.get(dir), intended, was_rewritten(&part)) {
                (_, _, Some(has_landed)) => has_landed,
                (None, Some(_), _) => !present.is_empty() && self.is_listed(files, dir),
                (Some(old), Some(new), _) => {
                    // Not knowing is not the same as not landed, so an unreadable template is an error.
                    if !old.is_adopted {
                        library.template(library.origin(&old.inputs, &part)?.1, &part)?;
                    }
                    self.retag(&present, library, (dir, old), &new.image).is_ok_and(|changed| changed.is_empty())
                }
                (_, None, _) => present.is_empty(),
            };
            match intended.clone() {
                _ if !has_landed => {}
                Some(app) => drop(applied.apps.insert(dir.clone(), app)),
                None => drop(applied.apps.remove(dir)),
            }
        }
        Ok(applied)
    }

    pub(super) fn render(
        &self,
        library: &Library,
        (source, part): (&TemplateSource, &Part),
        Inputs { settings, infra, .. }: &Inputs,
        app: Option<(&AppDir, &ImageRef)>,
    ) -> Result<Folder, Failure> {
        let (tenant, namespace) = (self.tenant.as_str(), self.applied.namespace.as_str());
        let rendered = library.template(source, part)?.render(&Values { tenant, namespace, settings, infra, app });
        let next_step = "Set the value on the tenant or its plane and retry, or mend the group and propagate.";
        rendered.map_err(|error| Failure::new(error.to_string(), next_step))
    }

    /// `part` as it would be with no hand edit.
    pub(super) fn render_as_applied(
        &self,
        library: &Library,
        applied: &Applied,
        part: &Part,
    ) -> Result<Folder, Failure> {
        let app = part.dir().and_then(|dir| applied.apps.get_key_value(dir));
        let (then, source) = library.origin(app.map_or(&applied.base_inputs, |(_, app)| &app.inputs), part)?;
        // An adopted folder was never rendered, so a value that the template needs may have been set only since.
        let mut inputs =
            Inputs { settings: self.inputs.settings.clone().overridden_by(&then.settings), ..self.inputs.clone() };
        inputs.infra.extend(then.infra.clone());
        self.render(library, (source, part), &inputs, app.map(|(dir, app)| (dir, &app.image)))
    }

    /// Those of the app's `files` that change with its image.
    fn retag(
        &self,
        files: &Folder,
        library: &Library,
        (dir, app): (&AppDir, &AppliedApp),
        to: &ImageRef,
    ) -> Result<Folder, Failure> {
        let part = Part::App(dir.clone());
        let fail = |error: FileError| {
            let error =
                self.locate(Problem { line: error.line, text: error.problem }, &format!("{part}/{}", error.path));
            let cause = format!("{dir} cannot go from {} to {}: {error}", app.image.tag, to.tag);
            Failure::new(cause, "Put the old or the new value in that file, then retry.")
        };
        if app.is_adopted {
            return images::retag(&self.deployed(files, &app.image), &app.image, to).map_err(fail);
        }
        let (inputs, source) = library.origin(&app.inputs, &part)?;
        let render = |image| self.render(library, (source, &part), inputs, Some((dir, image)));
        let (old, new) = (render(&app.image)?, render(to)?);
        let mut changed = Folder::new();
        for ((name, old), new) in old.iter().zip(new.values()).filter(|((_, old), new)| old != new) {
            let (old, new) = (String::from_utf8_lossy(&old.bytes), String::from_utf8_lossy(&new.bytes));
            let file = rewrite(files.get(name), |theirs| retag::retag(name, &old, &new, theirs));
            changed.insert(name.clone(), file.map_err(|problem| fail(problem.in_file(name)))?);
        }
        changed.retain(|name, file| files.get(name) != Some(file));
        Ok(changed)
    }

    pub(super) fn deployed(&self, app: &Folder, image: &ImageRef) -> Folder {
        let overlay = self.applied.applicationset.foreign.as_ref().and_then(|set| set.overlay.as_deref());
        images::deployed(app, overlay, &image.repository)
    }

    pub(super) fn locate(&self, problem: Problem, path: &str) -> FileError {
        problem.in_file(format!("{}/{path}", self.git.tenant_folder(&self.tenant)))
    }

    pub(super) fn not_ours(&self, path: &str) -> Failure {
        let error = self.locate(Problem::new("it exists already, and Tenantry did not make it"), path);
        Failure::new(error.to_string(), "Move it away or delete it, then retry.")
    }
}

pub(super) fn rewrite(
    file: Option<&File>,
    change: impl FnOnce(&str) -> Result<String, Problem>,
) -> Result<File, Problem> {
    let file = file.ok_or_else(|| Problem::new("the file is missing"))?;
    let text = file.text().ok_or_else(|| Problem::new("it is not a UTF-8 text file of at most 4 MB"))?;
    Ok(File { kind: file.kind, bytes: change(text)?.into() })
}
