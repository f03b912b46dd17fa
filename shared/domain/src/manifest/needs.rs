//! What must be read before a job can be planned. It is kept small, because most changes touch one app.

use std::collections::{BTreeMap, BTreeSet};

use super::{Job, Library, Part};
use crate::git::TemplateSource;
use crate::ids::{AppDir, InputsId};
use crate::tenant::ImageRef;

impl Job {
    /// The apps that are to be added, retagged or restored, each with the image that it is to have.
    pub(super) fn changing_apps(&self, library: &Library) -> BTreeMap<AppDir, ImageRef> {
        let Ok(target) = self.target(library) else { return BTreeMap::new() };
        let wanted = target.apps().map(|app| (app.dir.clone(), app.image()));
        wanted
            .filter(|(dir, image)| {
                self.applied.apps.get(dir).is_none_or(|app| &app.image != image || self.was_remade(dir, app))
            })
            .collect()
    }

    /// Every part that the tenant has, if the job looks at them all.
    fn surveyed_parts(&self) -> impl Iterator<Item = Part> {
        let surveys = (self.mends || self.upgrade.is_some()) && self.applied.version.is_some();
        self.applied.parts().map(|(part, _)| part).filter(move |_| surveys)
    }

    /// The parts that the plan may have to render. An app that a rollback restores as it was needs no template.
    fn parts_to_render(&self, library: &Library) -> BTreeSet<Part> {
        let mut apps = self.changing_apps(library);
        apps.retain(|dir, image| {
            self.upgrade.is_some() || self.restore_point(dir, image).is_none_or(|(_, app)| &app.image != image)
        });
        let apps = apps.into_keys().chain(self.pending_apps().map(|(dir, _)| dir.clone()));
        apps.map(Part::App).chain(self.surveyed_parts()).collect()
    }

    /// Parts that may have to be rendered again as they once were. Their inputs must be in the library.
    pub fn earlier_renders(&self, library: &Library) -> Vec<(Part, &InputsId)> {
        let pending = self.pending.as_ref();
        let earlier = |part: Part| {
            let ids = match &part {
                Part::Base => [
                    Some(&self.applied.base_inputs),
                    pending.and_then(|pending| pending.base_inputs.as_ref()),
                    self.base_restore_point.as_ref().map(|point| &point.inputs),
                ],
                Part::App(dir) => [
                    self.applied.apps.get(dir),
                    pending.and_then(|pending| pending.apps.get(dir)?.as_ref()),
                    self.restore_points.get(dir).map(|point| &point.app),
                ]
                .map(|app| Some(&app?.inputs)),
            };
            ids.map(|id| Some((part.clone(), id?)))
        };
        self.parts_to_render(library).into_iter().flat_map(earlier).flatten().collect()
    }

    /// The templates of what is rendered for the first time, or upgraded. Turning an app off needs none.
    pub fn new_templates(&self, library: &Library) -> Vec<(TemplateSource, Part)> {
        let Ok(target) = self.target(library) else { return Vec::new() };
        let mut parts = self.parts_to_render(library);
        parts.retain(|part| {
            let may_be_added = |dir: &AppDir| !self.applied.apps.contains_key(dir) || self.pending.is_some();
            self.upgrade.is_some() || part.dir().is_some_and(|dir| may_be_added(dir) && target.app(dir).is_some())
        });
        parts.extend(self.applied.version.is_none().then_some(Part::Base));
        parts.into_iter().map(|part| (target.source(&part).clone(), part)).collect()
    }

    /// The files and folders of the tenant that [`Self::plan`] must be shown.
    pub fn paths(&self, library: &Library) -> Vec<String> {
        let needs_base = self.applied.version.is_none()
            || self.base_restore_point.is_some()
            || self.pending.as_ref().is_some_and(|pending| pending.base_inputs.is_some());
        let leaving = self.leaving(library).into_iter().map(|(dir, _)| dir);
        let pending = self.pending_apps().map(|(dir, _)| dir.clone());
        let apps = self.changing_apps(library).into_keys().chain(pending).chain(leaving).map(Part::App);
        let parts: BTreeSet<Part> = apps.chain(self.surveyed_parts()).chain(needs_base.then_some(Part::Base)).collect();
        parts.iter().map(ToString::to_string).chain([self.applied.applicationset.path.clone()]).collect()
    }
}
