//! The content of the versions that a rollback saves. Each passes the rules of a save, with no registry to ask.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::catalogue::ImageSetting;
use crate::group::{DockerInfo, GroupContent};
use crate::model::ids::{AppDir, ImageName};
use crate::model::part::Part;

/// What holds now, whichever version is copied.
pub(super) struct Present<'a> {
    pub latest: &'a GroupContent,
    pub settings: &'a BTreeMap<ImageName, ImageSetting>,
}

impl Present<'_> {
    fn setting(&self, content: &GroupContent, info: &DockerInfo) -> Option<&ImageSetting> {
        self.settings.get(&content.registry.image_name(&info.repository_name)?)
    }

    pub fn is_required(&self, content: &GroupContent, info: &DockerInfo) -> bool {
        self.setting(content, info).is_some_and(|setting| setting.is_required)
    }

    /// `earlier`, with the required apps that `base` has and it lacks. Those are returned too.
    pub fn whole(&self, earlier: &GroupContent, base: &GroupContent) -> (GroupContent, Vec<AppDir>) {
        let mut content = earlier.clone();
        let staying = base.apps().filter(|app| self.is_required(base, app.info) && earlier.app(app.dir).is_none());
        let staying = Vec::from_iter(staying.map(|app| app.dir.clone()));
        staying.iter().for_each(|dir| content.take_app(dir, base));
        (self.renewed(content, earlier), staying)
    }

    /// `base`, with one app as `earlier` has it.
    pub fn one_app(&self, earlier: &GroupContent, base: &GroupContent, dir: &AppDir) -> GroupContent {
        let mut content = base.clone();
        content.take_app(dir, earlier);
        for (key, value) in earlier.values_of(dir).filter(|(key, _)| !base.is_used_beside(dir, key)) {
            content.settings.vars.insert(key.to_owned(), value.clone());
        }
        self.renewed(content, earlier)
    }

    /// Image settings, and how changes are delivered, are no part of what is undone.
    fn renewed(&self, mut content: GroupContent, earlier: &GroupContent) -> GroupContent {
        let renew = |info: &DockerInfo| {
            let ImageSetting { alias, is_required, .. } = self.setting(&content, info).cloned().unwrap_or_default();
            DockerInfo { alias, is_required: is_required && (info.is_use || info.is_required), ..info.clone() }
        };
        content.docker_infos = content.docker_infos.iter().map(renew).collect();

        // An app that comes back needs its secret again, and one that goes can no longer be named.
        let mut delivery = self.latest.delivery.clone();
        let returning = earlier.delivery.shared_secrets.iter().filter(|dir| self.latest.app(dir).is_none());
        let returning = returning.filter(|dir| content.app(dir).is_some() && !delivery.shared_secrets.contains(dir));
        delivery.shared_secrets.extend(Vec::from_iter(returning.cloned()));
        delivery.shared_secrets.retain(|dir| content.entry_in(dir).is_some());
        GroupContent { delivery, ..content }
    }
}

impl GroupContent {
    /// Gives the folder the entry that `other` has for it, with the template and the values that this renders from.
    fn take_app(&mut self, dir: &AppDir, other: &Self) {
        let Some(app) = other.app(dir) else {
            let entry = self.docker_infos.iter_mut().find(|info| info.template_dir.as_ref() == Some(dir));
            if let Some(info) = entry {
                let tag = other.entry(&info.repository_name).map_or(&info.tag, |earlier| &earlier.tag).clone();
                (info.is_use, info.tag, info.kept_template) = (false, tag, None);
            }
            return;
        };
        let is_replaced = |info: &DockerInfo| {
            info.template_dir.as_ref() == Some(dir) || info.repository_name == app.info.repository_name
        };
        let index = self.docker_infos.iter().position(is_replaced).unwrap_or(self.docker_infos.len());
        self.docker_infos.retain(|info| !is_replaced(info));

        let kept_template = (!self.has_same_template(other, &Part::App(dir.clone()))).then(|| app.template.clone());
        self.docker_infos.insert(index, DockerInfo { kept_template, ..app.info.clone() });
        for (key, value) in other.values_of(dir) {
            self.settings.vars.entry(key.to_owned()).or_insert_with(|| value.clone());
        }
    }

    /// The group's `vars` that the app uses.
    fn values_of(&self, dir: &AppDir) -> impl Iterator<Item = (&str, &Value)> {
        self.vars_used_by(&Part::App(dir.clone())).filter_map(|key| Some((key, self.settings.vars.get(key)?)))
    }

    fn is_used_beside(&self, dir: &AppDir, key: &str) -> bool {
        let others = self.apps().filter(|app| app.dir != dir).map(|app| Part::App(app.dir.clone()));
        others.chain([Part::Base]).any(|part| self.vars_used_by(&part).any(|used| used == key))
    }

    /// The `vars` that cannot go back to `earlier` with the app, because they are not its own.
    pub(super) fn vars_that_stay<'a>(&self, dir: &AppDir, earlier: &'a Self) -> Vec<&'a str> {
        let differs = |(key, value): &(&str, &Value)| self.settings.vars.get(*key).is_some_and(|now| now != *value);
        earlier.values_of(dir).filter(differs).map(|(key, _)| key).filter(|key| self.is_used_beside(dir, key)).collect()
    }
}
