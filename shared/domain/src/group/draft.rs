//! What an operator sends to save a group.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Delivery, DockerInfo, DraftTiers, GroupContent};
use crate::Invalid;
use crate::catalogue::{Catalogue, Image, RegistryScope};
use crate::model::ids::{AppDir, RepositoryName, Tag, is_word};
use crate::model::inputs::Settings;
use crate::model::limits::APPS_IN_GROUP;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct DraftEntry {
    /// The repository's whole name, or its name less the prefix.
    pub repository_name: RepositoryName,
    /// Defaults to the entry's present tag, or for a new entry to the newest.
    #[serde(default)]
    pub tag: Option<Tag>,
    /// Whether the app whose folder is paired with the image is on. It says nothing for an image that has no folder.
    #[serde(default = "on")]
    pub is_use: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct DraftApp {
    /// Its folder.
    pub name: AppDir,
    #[serde(default = "on")]
    pub is_use: bool,
}

fn on() -> bool {
    true
}

/// A save before it is held against the catalogue.
#[derive(Clone)]
pub struct Draft {
    pub settings: Settings,
    pub registry: RegistryScope,
    pub entries: Vec<DraftEntry>,
    /// `None` leaves each of these two as it is, so that a program that does not know them turns nothing off.
    pub apps: Option<Vec<DraftApp>>,
    pub pin_digests: Option<bool>,
    pub tiers: DraftTiers,
    pub delivery: Delivery,
}

/// A save that changes nothing.
impl From<&GroupContent> for Draft {
    fn from(content: &GroupContent) -> Self {
        let entry = |info: &DockerInfo| DraftEntry {
            repository_name: info.repository_name.clone(),
            tag: None,
            is_use: info.is_use && info.template_dir.is_some(),
        };
        Self {
            settings: content.settings.clone(),
            registry: content.registry.clone(),
            entries: content.docker_infos.iter().map(entry).collect(),
            apps: Some(content.draft_apps()),
            pin_digests: Some(content.pin_digests),
            tiers: DraftTiers::default(),
            delivery: content.delivery.clone(),
        }
    }
}

impl GroupContent {
    pub fn draft_apps(&self) -> Vec<DraftApp> {
        self.folder_apps.iter().map(|app| DraftApp { name: app.name.clone(), is_use: app.is_use }).collect()
    }
}

impl Draft {
    /// Changes what is given. An image that is not listed is off already, and needs an entry only to hold a tag.
    pub fn set_entry(&mut self, repository: &RepositoryName, is_use: Option<bool>, tag: Option<&Tag>) {
        match self.entries.iter_mut().find(|entry| &entry.repository_name == repository) {
            Some(entry) => {
                (entry.is_use, entry.tag) = (is_use.unwrap_or(entry.is_use), tag.cloned().or(entry.tag.take()))
            }
            None if is_use == Some(true) || tag.is_some() => self.entries.push(DraftEntry {
                repository_name: repository.clone(),
                tag: tag.cloned(),
                is_use: is_use.unwrap_or(false),
            }),
            None => {}
        }
    }

    /// What it says of each tag, by the name that it has for the image.
    pub fn written_tags(&self) -> BTreeMap<RepositoryName, Tag> {
        self.entries.iter().filter_map(|entry| Some((entry.repository_name.clone(), entry.tag.clone()?))).collect()
    }

    /// Leaves each tag as `present` has it, unless the file has changed that since it was `applied`.
    pub fn keep_unchanged_tags(&mut self, applied: &BTreeMap<RepositoryName, Tag>, present: &GroupContent) {
        let repository = |name: &RepositoryName| present.find_entry(name.as_str()).map(|info| &info.repository_name);
        let applied = BTreeMap::from_iter(applied.iter().filter_map(|(name, tag)| Some((repository(name)?, tag))));
        for entry in self.entries.iter_mut().filter(|_| self.registry == present.registry) {
            let last = repository(&entry.repository_name).and_then(|name| applied.get(name));
            entry.tag.take_if(|tag| last.is_some_and(|last| *last == tag));
        }
    }

    pub fn set_app(&mut self, dir: &AppDir, is_use: bool) {
        let apps = self.apps.get_or_insert_default();
        match apps.iter_mut().find(|app| &app.name == dir) {
            Some(app) => app.is_use = is_use,
            None => apps.extend(is_use.then(|| DraftApp { name: dir.clone(), is_use })),
        }
    }

    /// The checks that need neither the registry nor the template.
    pub fn check(&self) -> Result<(), Invalid> {
        self.settings.check()?;
        self.delivery.check()?;
        if !self.registry.prefix.is_empty() && !is_word(&self.registry.prefix, 255, "._-/") {
            let problem = "use the start of the repositories' names, such as `saas/dev/`, without the registry's host";
            return Err(Invalid::new("registry.prefix", problem));
        }
        let apps = self.apps.as_deref().unwrap_or_default();
        check_count(self.entries.len() + apps.len())?;
        for (index, app) in apps.iter().enumerate() {
            if let Some(first) = apps[..index].iter().position(|other| other.name == app.name) {
                let problem = format!("{} is already apps[{first}]; list each app once", app.name);
                return Err(Invalid::new(format!("apps[{index}].name"), problem));
            }
        }
        Ok(())
    }

    /// Whether [`Self::resolve`] looks at the image's tags.
    pub fn concerns(&self, image: &Image, catalogue: &Catalogue) -> bool {
        let names = [image.repository.name.as_str(), image.name.as_str()];
        image.setting.is_required
            || self.entries.iter().any(|entry| names.contains(&entry.repository_name.as_str()))
            || self.apps.iter().flatten().any(|app| image.folder.as_ref() == Some(&app.name))
            || !catalogue.declaring(image).is_empty()
    }
}

pub(super) fn check_count(count: usize) -> Result<(), Invalid> {
    if count > APPS_IN_GROUP {
        let problem = format!("{count} apps is over the limit of {APPS_IN_GROUP}; split the group");
        return Err(Invalid::new("docker_infos", problem));
    }
    Ok(())
}
