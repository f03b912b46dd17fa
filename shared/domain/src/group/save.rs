//! The rules that turn what an operator sent into a version of a group.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Delivery, DockerInfo, GroupContent, GroupTemplate};
use crate::catalogue::{Catalogue, Image, RegistryScope};
use crate::model::ids::{AppDir, RepositoryName, Tag, is_word};
use crate::model::inputs::Settings;
use crate::model::limits;
use crate::{Invalid, join};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct DraftEntry {
    /// The repository's whole name, or its name less the prefix.
    pub repository_name: RepositoryName,
    /// Defaults to the entry's present tag, or for a new entry to the newest.
    #[serde(default)]
    pub tag: Option<Tag>,
    #[serde(default = "on")]
    pub is_use: bool,
}

fn on() -> bool {
    true
}

/// A save before it is held against the catalogue.
pub struct Draft {
    pub settings: Settings,
    pub registry: RegistryScope,
    pub entries: Vec<DraftEntry>,
    pub delivery: Delivery,
}

pub struct Resolved {
    pub content: GroupContent,
    pub warnings: Vec<String>,
}

impl From<GroupContent> for Resolved {
    fn from(content: GroupContent) -> Self {
        Self { content, warnings: Vec::new() }
    }
}

/// A save that changes nothing.
impl From<&GroupContent> for Draft {
    fn from(content: &GroupContent) -> Self {
        let entry = |info: &DockerInfo| DraftEntry {
            repository_name: info.repository_name.clone(),
            tag: None,
            is_use: info.is_use,
        };
        Self {
            settings: content.settings.clone(),
            registry: content.registry.clone(),
            entries: content.docker_infos.iter().map(entry).collect(),
            delivery: content.delivery.clone(),
        }
    }
}

impl Draft {
    /// An app that is not listed is off already, and needs an entry only to hold a tag.
    pub fn switch(&mut self, wanted: DraftEntry) {
        match self.entries.iter_mut().find(|entry| entry.repository_name == wanted.repository_name) {
            Some(entry) => *entry = wanted,
            None if wanted.is_use || wanted.tag.is_some() => self.entries.push(wanted),
            None => {}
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
        check_count(self.entries.len())
    }

    /// Whether [`Self::resolve`] looks at the image's tags.
    pub fn concerns(&self, image: &Image) -> bool {
        let names = [image.repository.name.as_str(), image.name.as_str()];
        image.setting.is_required || self.entries.iter().any(|entry| names.contains(&entry.repository_name.as_str()))
    }

    pub fn resolve(
        &self,
        template: GroupTemplate,
        catalogue: &Catalogue,
        before: Option<&GroupContent>,
    ) -> Result<Resolved, Invalid> {
        let mut docker_infos = Vec::new();
        for (index, entry) in self.entries.iter().enumerate() {
            let info = resolve_entry(entry, catalogue, before);
            docker_infos.push(info.map_err(|(name, problem)| Invalid::new(entry_field(index, name), problem))?);
        }
        // A list built from today's candidates lacks a withdrawn app, and that must not turn it off.
        for app in before.into_iter().flat_map(GroupContent::apps) {
            let image = catalogue.find(&app.info.repository_name).filter(|image| image.folder.is_none());
            let listed = docker_infos.iter().any(|info| info.repository_name == app.info.repository_name);
            if let (Some(image), false) = (image, listed) {
                let (alias, is_required) = (image.setting.alias.clone(), image.setting.is_required);
                let kept_template = Some(app.template.clone());
                docker_infos.push(DockerInfo { alias, is_required, kept_template, ..app.info.clone() });
            }
        }
        check_distinct(&docker_infos)?;
        for candidate in catalogue.candidates().filter(|candidate| candidate.is_required) {
            if !docker_infos.iter().any(|info| info.repository_name == candidate.repository_name) {
                let problem = format!("{} is required; add it with is_use true", candidate.repository_name);
                return Err(Invalid::new("docker_infos", problem));
            }
        }

        let content = GroupContent {
            settings: self.settings.clone(),
            registry: self.registry.clone(),
            template,
            docker_infos,
            delivery: self.delivery.clone(),
        };
        content.check_size()?;
        let has_folder =
            |dir: &&AppDir| content.docker_infos.iter().any(|info| info.template_dir.as_ref() == Some(dir));
        if let Some(dir) = self.delivery.shared_secrets.iter().find(|dir| !has_folder(dir)) {
            return Err(Invalid::new(
                "shared_secrets",
                format!("{dir} is not the template_dir of any entry of docker_infos"),
            ));
        }
        let warnings = content.apps().filter(|app| app.info.kept_template.is_some()).map(|app| {
            format!(
                "{} is on, but apps/{} was withdrawn from the template; it stays as it is, from commit {:.7}, \
                 until it is turned off",
                app.info.repository_name, app.dir, app.template.commit
            )
        });
        let unlisted = content.apps().filter_map(|app| {
            let (info, image) = (app.info, catalogue.find(&app.info.repository_name)?);
            let problem =
                check_tag(&info.tag, &info.repository_name, &image.tags).err().filter(|_| self.concerns(image))?;
            Some(format!("{} stays on, but a new pod may fail to pull it: {problem}", app.dir))
        });
        Ok(Resolved { warnings: warnings.chain(unlisted).collect(), content })
    }
}

impl GroupContent {
    /// The same content, template commit included, with one entry at another of its repository's `tags`.
    pub fn with_tag(&self, index: usize, tag: Tag, tags: &[Tag]) -> Result<Self, Invalid> {
        let mut content = self.clone();
        let info = &mut content.docker_infos[index];
        check_tag(&tag, &info.repository_name, tags).map_err(|problem| Invalid::new("tag", problem))?;
        info.tag = tag;
        content.check_size()?;
        Ok(content)
    }

    pub(crate) fn check_size(&self) -> Result<(), Invalid> {
        check_count(self.docker_infos.len())?;
        match self.secret_value().len() {
            bytes if bytes > limits::DOCKER_INFOS_BYTES => Err(Invalid::new(
                "docker_infos",
                format!("{bytes} bytes as DOCKER_INFOS is over the limit of 64 KB; shorten aliases or split the group"),
            )),
            _ => Ok(()),
        }
    }
}

fn entry_field(index: usize, name: &str) -> String {
    format!("docker_infos[{index}].{name}")
}

fn check_count(count: usize) -> Result<(), Invalid> {
    if count > limits::APPS_IN_GROUP {
        let problem = format!("{count} apps is over the limit of {}; split the group", limits::APPS_IN_GROUP);
        return Err(Invalid::new("docker_infos", problem));
    }
    Ok(())
}

fn check_tag(tag: &Tag, repository: &RepositoryName, tags: &[Tag]) -> Result<(), String> {
    match tags {
        _ if tags.contains(tag) => Ok(()),
        [] => Err(format!("{repository}:{tag} is not in the registry, which has no tag for it")),
        _ => Err(format!("{repository}:{tag} is not in the registry; the newest are {}", join(tags.iter().take(5)))),
    }
}

/// An error is the entry's field that is at fault, and the problem.
fn resolve_entry(
    entry: &DraftEntry,
    catalogue: &Catalogue,
    before: Option<&GroupContent>,
) -> Result<DockerInfo, (&'static str, String)> {
    let image = catalogue.find(&entry.repository_name);
    let name = image.map_or(&entry.repository_name, |image| &image.repository.name);
    let earlier = before.and_then(|before| before.docker_infos.iter().find(|info| &info.repository_name == name));
    let Some(image) = image else {
        // An app whose repository is gone must still be possible to turn off.
        return match earlier {
            Some(earlier) if !entry.is_use && entry.tag.as_ref().is_none_or(|tag| tag == &earlier.tag) => {
                Ok(DockerInfo { is_use: false, template_dir: None, kept_template: None, ..earlier.clone() })
            }
            _ => Err((
                "repository_name",
                format!("{name} is not a candidate: the registry has no such repository under registry.prefix"),
            )),
        };
    };

    let running = before.and_then(|before| before.apps().find(|app| &app.info.repository_name == name));
    let (template_dir, kept_template) = match (image.offered_from(), running) {
        // Another folder would be another Application, which replaces the running one.
        (Ok(_), Some(app)) if catalogue.still_offers(image, app.dir) => (Some(app.dir), None),
        (Ok(folder), _) => (Some(folder), None),
        (Err(_), _) if !entry.is_use => (image.folder.as_ref(), None),
        (Err(_), Some(app)) if image.folder.is_none() => (Some(app.dir), Some(app.template.clone())),
        (Err(reason), _) => return Err(("repository_name", format!("{name} is not a candidate: {reason}"))),
    };
    if !entry.is_use && image.setting.is_required && (running.is_some() || image.offered_from().is_ok()) {
        let problem = format!("{name} is required and cannot be off; clear is_required in its image setting first");
        return Err(("is_use", problem));
    }
    Ok(DockerInfo {
        repository_name: name.clone(),
        repository_uri: image.repository.uri.clone(),
        tag: resolve_tag(entry, image, earlier).map_err(|problem| ("tag", problem))?,
        is_use: entry.is_use,
        alias: image.setting.alias.clone(),
        is_required: image.setting.is_required,
        template_dir: template_dir.cloned(),
        kept_template,
    })
}

fn resolve_tag(entry: &DraftEntry, image: &Image, earlier: Option<&DockerInfo>) -> Result<Tag, String> {
    let earlier_tag = earlier.map(|info| &info.tag);
    let tag = entry.tag.as_ref().or(earlier_tag).or(image.tags.first());
    let tag = tag.ok_or_else(|| format!("{} has no tagged image in the registry", image.repository.name))?;
    // A saved tag may have expired or been archived since. That must not stand in the way of changing other apps.
    if earlier.is_none_or(|earlier| &earlier.tag != tag || (entry.is_use && !earlier.is_use)) {
        check_tag(tag, &image.repository.name, &image.tags)?;
    }
    Ok(tag.clone())
}

fn check_distinct(docker_infos: &[DockerInfo]) -> Result<(), Invalid> {
    let mut repositories = BTreeMap::new();
    let mut folders = BTreeMap::new();
    for (index, info) in docker_infos.iter().enumerate() {
        let name = &info.repository_name;
        let field = entry_field(index, "repository_name");
        if let Some(first) = repositories.insert(name, index) {
            return Err(Invalid::new(field, format!("{name} is already docker_infos[{first}]; list each app once")));
        }
        if let Some(dir) = &info.template_dir
            && let Some(other) = folders.insert(dir, name)
        {
            let problem =
                format!("{name} and {other} share the folder apps/{dir}; remove one, or give it its own template_dir");
            return Err(Invalid::new(field, problem));
        }
    }
    Ok(())
}
