//! The content of the versions that a rollback saves. Each passes the rules of a save, with no registry to ask.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use crate::catalogue::ImageSetting;
use crate::group::{App, DockerInfo, FolderApp, GroupContent};
use crate::model::ids::{AppDir, ImageName, RepositoryName, TierName};
use crate::model::part::Part;

/// What holds now, whichever version is copied.
pub(super) struct Present<'a> {
    pub latest: &'a GroupContent,
    pub settings: &'a BTreeMap<ImageName, ImageSetting>,
    /// Those that tenants name.
    pub tiers: BTreeSet<&'a TierName>,
}

impl Present<'_> {
    fn setting(&self, content: &GroupContent, info: &DockerInfo) -> Option<&ImageSetting> {
        self.settings.get(&content.registry.image_name(&info.repository_name)?)
    }

    pub fn is_required(&self, content: &GroupContent, app: &App<'_>) -> bool {
        let setting = match app.info {
            Some(info) => self.setting(content, info),
            None => self.settings.get(&ImageName::from(app.dir)),
        };
        setting.is_some_and(|setting| setting.is_required)
    }

    /// `earlier`, with the required apps that `base` has and it lacks, and what those need. They are returned too.
    pub fn whole(&self, earlier: &GroupContent, base: &GroupContent) -> (GroupContent, Vec<AppDir>) {
        let (mut content, mut staying) = (earlier.clone(), Vec::new());
        let mut waiting = Vec::from_iter(base.apps().filter(|app| self.is_required(base, app)));
        while let Some(app) = waiting.pop() {
            if content.app(app.dir).is_none() {
                content.take_app(app.dir, base);
                staying.push(app.dir.clone());
                waiting.extend(app.declares.needs.iter().filter_map(|need| base.app(need)));
            }
        }
        // A tier that tenants have been moved to since must not stand in the way of their rollback.
        for (name, tier) in base.tiers.iter().filter(|(name, _)| !earlier.tiers.is_empty() && self.tiers.contains(name))
        {
            content.tiers.entry(name.clone()).or_insert_with(|| tier.clone());
        }
        // An image that such an app shares with the others goes back with them.
        for info in earlier.apps().flat_map(|app| app.entries()) {
            content.entry_mut(&info.repository_name).into_iter().for_each(|own| own.take_tag_of(info));
        }
        (self.renewed(content, earlier), staying)
    }

    /// `base`, with one image at the tag that `earlier` has.
    pub fn one_image(&self, earlier: &GroupContent, base: &GroupContent, image: &RepositoryName) -> GroupContent {
        let mut content = base.clone();
        if let (Some(own), Some(info)) = (content.entry_mut(image), earlier.entry(image)) {
            own.take_tag_of(info);
        }
        self.renewed(content, earlier)
    }

    /// `base`, with one app as `earlier` has it.
    pub fn one_app(&self, earlier: &GroupContent, base: &GroupContent, dir: &AppDir) -> GroupContent {
        let mut content = base.clone();
        content.take_app(dir, earlier);
        for (name, tier) in &mut content.tiers {
            match earlier.tiers.get(name).map(|then| then.apps.contains(dir)) {
                Some(true) => drop(tier.apps.insert(dir.clone())),
                Some(false) => drop(tier.apps.remove(dir)),
                None => {}
            }
        }
        for (key, value) in earlier.values_of(dir).filter(|(key, _)| !base.is_used_beside(dir, key)) {
            content.settings.vars.insert(key.to_owned(), value.clone());
        }
        self.renewed(content, earlier)
    }

    /// Image settings, and how changes are delivered, are no part of what is undone.
    fn renewed(&self, mut content: GroupContent, earlier: &GroupContent) -> GroupContent {
        let renew = |info: &DockerInfo| {
            let ImageSetting { alias, is_required, .. } = self.setting(&content, info).cloned().unwrap_or_default();
            let image_digest = info.image_digest.clone().filter(|_| content.pin_digests);
            DockerInfo {
                alias,
                image_digest,
                is_required: is_required && (info.is_use || info.is_required),
                ..info.clone()
            }
        };
        content.docker_infos = content.docker_infos.iter().map(renew).collect();
        for app in &mut content.folder_apps {
            let ImageSetting { alias, is_required, .. } =
                self.settings.get(&ImageName::from(&app.name)).cloned().unwrap_or_default();
            (app.alias, app.is_required) = (alias, is_required && (app.is_use || app.is_required));
        }
        content.derive_use();

        // An app that comes back needs its secret again, and one that goes can no longer be named.
        let mut delivery = self.latest.delivery.clone();
        let returning = earlier.delivery.shared_secrets.iter().filter(|dir| self.latest.app(dir).is_none());
        let returning = returning.filter(|dir| content.app(dir).is_some() && !delivery.shared_secrets.contains(dir));
        delivery.shared_secrets.extend(Vec::from_iter(returning.cloned()));
        delivery.shared_secrets.retain(|dir| content.listed_app(dir).is_some());
        delivery.follow.retain(|image, _| content.entry_of(image).is_some());
        GroupContent { delivery, ..content }
    }
}

impl GroupContent {
    /// Gives the folder the switch and the tags that `other` has for it, with the template and the values that this
    /// renders from.
    fn take_app(&mut self, dir: &AppDir, other: &Self) {
        let Some(app) = other.app(dir) else { return self.turn_off(dir, other) };
        let kept_template = (!self.has_same_template(other, &Part::App(dir.clone()))).then(|| app.template().clone());
        let is_own = |info: &DockerInfo| app.info.is_some_and(|own| own.repository_name == info.repository_name);
        let is_replaced = |info: &DockerInfo| info.template_dir.as_ref() == Some(dir) || is_own(info);
        let index = self.docker_infos.iter().position(is_replaced).unwrap_or(self.docker_infos.len());
        // The image that switched it may be one that other apps run.
        let shared = self.docker_infos.iter().find(|info| is_replaced(info) && !is_own(info) && self.is_declared(info));
        let shared = shared.map(DockerInfo::without_app);
        self.docker_infos.retain(|info| !is_replaced(info));
        self.docker_infos.extend(shared);
        let place = self.folder_apps.iter().position(|own| &own.name == dir).unwrap_or(self.folder_apps.len());
        self.folder_apps.retain(|own| &own.name != dir);
        match (app.info, other.folder_apps.iter().find(|it| &it.name == dir)) {
            (Some(info), _) => self.docker_infos.insert(index, DockerInfo { kept_template, ..info.clone() }),
            (None, Some(listed)) => self.folder_apps.insert(place, FolderApp { kept_template, ..listed.clone() }),
            (None, None) => {}
        }
        for info in app.entries() {
            match self.entry_mut(&info.repository_name) {
                Some(own) => own.take_tag_of(info),
                None => self.docker_infos.push(info.without_app()),
            }
        }
        for (key, value) in other.values_of(dir) {
            self.settings.vars.entry(key.to_owned()).or_insert_with(|| value.clone());
        }
    }

    /// Its tags go back to those of `other` too, but for the images that other apps run.
    fn turn_off(&mut self, dir: &AppDir, other: &Self) {
        self.set_use(dir, false);
        let own = self.listed_app(dir).into_iter().flat_map(|app| app.entries()).filter(|info| !self.runs(info));
        for earlier in Vec::from_iter(own.filter_map(|info| other.entry(&info.repository_name))) {
            self.entry_mut(&earlier.repository_name).into_iter().for_each(|info| info.take_tag_of(earlier));
        }
        self.docker_infos.iter_mut().filter(|info| !info.is_use).for_each(|info| info.kept_template = None);
        self.folder_apps.iter_mut().filter(|app| !app.is_use).for_each(|app| app.kept_template = None);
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
