//! A group's apps, and the images that each runs.
//!
//! A tag belongs to an image, and stands once, in its entry of `docker_infos`. That entry also switches the app whose
//! folder is paired with the image. Any other app is switched by its folder. [`App`] is the same view of both.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{DockerInfo, GroupContent, GroupTemplate};
use crate::model::app_changes::AppChanges;
use crate::model::applied::AppliedApp;
use crate::model::declaration::Declaration;
use crate::model::git::TemplateSource;
use crate::model::ids::{AppDir, DisplayText, ImageName};
use crate::model::image::{AppImages, ImageRef};

/// An app that shares another's image, or has none.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct FolderApp {
    /// Its folder.
    pub name: AppDir,
    pub is_use: bool,
    pub alias: Option<DisplayText>,
    pub is_required: bool,
    /// As in an entry of `docker_infos`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kept_template: Option<TemplateSource>,
    pub declares: Declaration,
}

/// An app that the group lists, with all that rendering it needs.
#[derive(Debug, Clone, Copy)]
pub struct App<'a> {
    pub dir: &'a AppDir,
    pub is_use: bool,
    pub is_required: bool,
    pub alias: Option<&'a DisplayText>,
    pub declares: &'a Declaration,
    pub kept_template: Option<&'a TemplateSource>,
    /// The entry that switches it.
    pub info: Option<&'a DockerInfo>,
    /// Its position in `docker_infos`, or else in `apps`.
    index: usize,
    group: &'a GroupContent,
}

impl<'a> App<'a> {
    pub fn template(&self) -> &'a TemplateSource {
        self.kept_template.unwrap_or(&self.group.template.source)
    }

    /// The field of a save that switches it.
    pub fn field(&self) -> String {
        format!("{}[{}]", if self.info.is_some() { "docker_infos" } else { "apps" }, self.index)
    }

    /// Of each of its images.
    pub fn entries(&self) -> impl Iterator<Item = &'a DockerInfo> + use<'a> {
        let (group, names) = (self.group, self.declares.images.as_ref());
        let declared = names.into_iter().flatten().filter_map(move |name| group.entry_of(name));
        self.info.filter(|_| names.is_none()).into_iter().chain(declared)
    }

    pub fn images(&self) -> AppImages {
        match (&self.declares.images, self.info) {
            (None, Some(info)) => AppImages::Single(info.image()),
            (names, _) => {
                let image = |name: &ImageName| Some((name.clone(), self.group.entry_of(name)?.image()));
                AppImages::declared(names.iter().flatten().filter_map(image))
            }
        }
    }

    pub fn runs(&self, image: &DockerInfo) -> bool {
        self.entries().any(|own| own.repository_name == image.repository_name)
    }
}

impl GroupContent {
    /// How many tenants have no more than `apps` between them, however many of the group's each runs.
    pub fn tenants_within(&self, apps: usize) -> usize {
        apps / (self.docker_infos.len() + self.folder_apps.len()).max(1)
    }

    /// On or off.
    pub fn listed_apps(&self) -> impl Iterator<Item = App<'_>> {
        let paired = self.docker_infos.iter().enumerate().filter_map(|(index, info)| {
            Some(App {
                dir: info.template_dir.as_ref()?,
                is_use: info.is_use,
                is_required: info.is_required,
                alias: info.alias.as_ref(),
                declares: &info.declares,
                kept_template: info.kept_template.as_ref(),
                info: Some(info),
                index,
                group: self,
            })
        });
        paired.chain(self.folder_apps.iter().enumerate().map(|(index, app)| App {
            dir: &app.name,
            is_use: app.is_use,
            is_required: app.is_required,
            alias: app.alias.as_ref(),
            declares: &app.declares,
            kept_template: app.kept_template.as_ref(),
            info: None,
            index,
            group: self,
        }))
    }

    pub fn listed_app(&self, dir: &AppDir) -> Option<App<'_>> {
        self.listed_apps().find(|app| app.dir == dir)
    }

    /// Those that are on.
    pub fn apps(&self) -> impl Iterator<Item = App<'_>> {
        self.listed_apps().filter(|app| app.is_use)
    }

    pub fn app(&self, dir: &AppDir) -> Option<App<'_>> {
        self.apps().find(|app| app.dir == dir)
    }

    /// The listed app that `name` means: its folder, or the repository or the image whose entry switches it.
    pub fn find_app(&self, name: &str) -> Option<App<'_>> {
        let by_folder = name.parse().ok().and_then(|dir| self.listed_app(&dir));
        let by_entry = self.find_entry(name).and_then(|info| self.listed_app(info.template_dir.as_ref()?));
        by_folder.filter(|app| app.info.is_none()).or(by_entry).or(by_folder)
    }

    /// Whether an app that is on runs the image.
    pub fn runs(&self, image: &DockerInfo) -> bool {
        self.apps().any(|app| app.runs(image))
    }

    /// Whether a `tenantry.yaml` names the image, so that its tag may be that of several apps.
    pub fn is_declared(&self, image: &DockerInfo) -> bool {
        self.listed_apps().any(|app| app.declares.images.is_some() && app.runs(image))
    }

    /// Turns a listed app on or off.
    pub(crate) fn set_use(&mut self, dir: &AppDir, is_use: bool) {
        let entries = self.docker_infos.iter_mut().filter(|info| info.template_dir.as_ref() == Some(dir));
        entries.for_each(|info| info.is_use = is_use);
        self.folder_apps.iter_mut().filter(|app| &app.name == dir).for_each(|app| app.is_use = is_use);
    }

    /// The list with `template` as its own, and with only the `chosen` ones on of the apps that are from there. The
    /// checks of a save judge one commit at a time.
    pub fn seen_from(&self, template: GroupTemplate, chosen: impl Fn(&AppDir) -> bool) -> Self {
        let mut content = Self { template, ..self.clone() };
        for app in self.apps() {
            content.set_use(app.dir, app.template() == &content.template.source && chosen(app.dir));
        }
        content.docker_infos.iter_mut().for_each(|info| info.kept_template = None);
        content.folder_apps.iter_mut().for_each(|app| app.kept_template = None);
        content
    }

    /// Sets `is_use` of each entry that switches no app.
    pub(crate) fn derive_use(&mut self) {
        for index in 0..self.docker_infos.len() {
            if self.docker_infos[index].template_dir.is_none() {
                self.docker_infos[index].is_use = self.runs(&self.docker_infos[index]);
            }
        }
    }

    /// An app that is on, and one that it needs and that is not.
    pub fn unmet_need(&self) -> Option<(App<'_>, &AppDir)> {
        self.apps().find_map(|app| Some((app, app.declares.needs.iter().find(|need| self.app(need).is_none())?)))
    }

    /// The images that a running app has, at this list's tags. Its files may be from a template that declared others
    /// than the list's does, and only an upgrade changes which it has.
    pub fn images_following(&self, dir: &AppDir, held: &AppImages) -> AppImages {
        let wanted = self.app(dir).map(|app| app.images());
        held.map(|name, image| {
            let own = wanted.as_ref().and_then(|wanted| wanted.counterpart(name, image));
            own.cloned().or_else(|| self.listed_image(name, image)).unwrap_or_else(|| image.clone())
        })
    }

    fn listed_image(&self, name: Option<&ImageName>, image: &ImageRef) -> Option<ImageRef> {
        let by_repository = || self.docker_infos.iter().find(|info| info.repository_uri == image.repository);
        name.and_then(|name| self.entry_of(name)).or_else(by_repository).map(DockerInfo::image)
    }

    /// What it takes to get from `applied` to this list.
    pub fn changes_from(&self, applied: &BTreeMap<AppDir, AppliedApp>) -> AppChanges {
        let wanted = |app: &App<'_>| match applied.get(app.dir) {
            Some(held) => self.images_following(app.dir, &held.images),
            None => app.images(),
        };
        AppChanges::towards(applied, &self.apps().map(|app| (app.dir, wanted(&app))).collect())
    }
}
