//! The rules that turn what an operator sent into a version of a group.

use std::collections::BTreeMap;

use super::draft::check_count;
use super::{App, DockerInfo, Draft, DraftApp, DraftEntry, FolderApp, GroupContent, GroupTemplate};
use crate::catalogue::{Catalogue, Image, ImageSetting, Tags};
use crate::model::declaration::{Declaration, DeclarationFile};
use crate::model::git::TemplateSource;
use crate::model::ids::{AppDir, RepositoryName, Tag};
use crate::model::image::ImageRef;
use crate::model::limits;
use crate::{Invalid, join};

pub struct Resolved {
    pub content: GroupContent,
    pub warnings: Vec<String>,
}

impl From<GroupContent> for Resolved {
    fn from(content: GroupContent) -> Self {
        Self { content, warnings: Vec::new() }
    }
}

/// What a draft is held against.
#[derive(Clone, Copy)]
struct Saving<'a> {
    catalogue: &'a Catalogue,
    before: Option<&'a GroupContent>,
}

/// A field of an entry or an app, and its problem.
type Fault = (&'static str, String);

impl Draft {
    pub fn resolve(
        &self,
        template: GroupTemplate,
        catalogue: &Catalogue,
        before: Option<&GroupContent>,
    ) -> Result<Resolved, Invalid> {
        let saving = Saving { catalogue, before };
        let (entries, apps) = saving.sort_switches(self);
        let mut content = GroupContent {
            settings: self.settings.clone(),
            registry: self.registry.clone(),
            template,
            docker_infos: Vec::new(),
            folder_apps: Vec::new(),
            pin_digests: self.pin_digests.unwrap_or(before.is_some_and(|before| before.pin_digests)),
            tiers: BTreeMap::new(),
            default_tier: None,
            delivery: self.delivery.clone(),
        };
        for (index, entry) in entries.iter().enumerate() {
            let info =
                saving.entry(entry).map_err(|(name, problem)| Invalid::new(entry_field(index, name), problem))?;
            content.docker_infos.push(info);
        }
        for (index, app) in &apps {
            let invalid = |(name, problem): Fault| Invalid::new(format!("apps[{index}].{name}"), problem);
            content.folder_apps.extend(saving.folder_app(app).map_err(invalid)?);
        }
        saving.keep_withdrawn(&mut content, &apps);
        check_distinct(&content)?;
        saving.require_required(&content)?;
        saving.add_declared_images(&mut content)?;
        content.derive_use();
        saving.set_digests(&mut content)?;
        saving.check_needs(&content)?;
        content.set_tiers(&self.tiers, before)?;
        content.check_size()?;
        if let Some(dir) = self.delivery.shared_secrets.iter().find(|dir| content.listed_app(dir).is_none()) {
            let problem = format!("{dir} is not the template_dir of any entry of docker_infos, nor one of apps");
            return Err(Invalid::new("shared_secrets", problem));
        }
        if let Some(image) = self.delivery.follow.keys().find(|image| content.entry_of(image).is_none()) {
            return Err(Invalid::new(format!("follow.{image}"), "docker_infos has no image of that name"));
        }
        Ok(Resolved { warnings: saving.warnings(&content, &entries), content })
    }
}

impl<'a> Saving<'a> {
    fn running(self) -> impl Iterator<Item = App<'a>> {
        self.before.into_iter().flat_map(GroupContent::apps)
    }

    fn earlier(self, repository: &RepositoryName) -> Option<&'a DockerInfo> {
        self.before?.entry(repository)
    }

    fn was_running(self, image: &DockerInfo) -> bool {
        self.before.is_some_and(|before| before.runs(image))
    }

    /// Moves each switch to where the template has it now: to the entry of the app's image, or to its folder. The apps
    /// come with their positions in the draft.
    fn sort_switches(self, draft: &Draft) -> (Vec<DraftEntry>, Vec<(usize, DraftApp)>) {
        let mut entries = draft.entries.clone();
        let mut named = draft.apps.clone().or(self.before.map(GroupContent::draft_apps)).unwrap_or_default();
        let position = |entries: &[DraftEntry], repository: &RepositoryName| {
            let is_of = |image: &Image| &image.repository.name == repository;
            entries.iter().position(|entry| self.catalogue.find(&entry.repository_name).is_some_and(is_of))
        };
        for app in self.running().filter(|app| self.catalogue.stands_alone(app.dir)) {
            let Some(index) = app.info.and_then(|info| position(&entries, &info.repository_name)) else { continue };
            let is_use = std::mem::take(&mut entries[index].is_use);
            if !named.iter().any(|other| &other.name == app.dir) {
                named.push(DraftApp { name: app.dir.clone(), is_use });
            }
        }
        let mut apps = Vec::new();
        for (index, app) in named.into_iter().enumerate() {
            let Some(image) = self.catalogue.paired_with(&app.name) else {
                apps.push((index, app));
                continue;
            };
            let repository_name = image.repository.name.clone();
            match position(&entries, &repository_name) {
                Some(index) => entries[index].is_use = app.is_use,
                None => entries.push(DraftEntry { repository_name, tag: None, is_use: app.is_use }),
            }
        }
        (entries, apps)
    }

    /// What the folder declares, and where it is from if that is not the group's commit.
    fn folder(self, dir: &AppDir, is_use: bool) -> (Declaration, Option<TemplateSource>) {
        let Some(folder) = self.catalogue.folder(dir) else { return Default::default() };
        (folder.declares().clone(), folder.source.clone().filter(|_| is_use))
    }

    fn entry(self, entry: &DraftEntry) -> Result<DockerInfo, Fault> {
        let image = self.catalogue.find(&entry.repository_name);
        let name = image.map_or(&entry.repository_name, |image| &image.repository.name);
        let earlier = self.earlier(name);
        let Some(image) = image else {
            // An app whose repository is gone must still be possible to turn off.
            let is_off = |earlier: &DockerInfo| !entry.is_use || (earlier.is_use && earlier.template_dir.is_none());
            return match earlier {
                Some(earlier) if is_off(earlier) && entry.tag.as_ref().is_none_or(|tag| tag == &earlier.tag) => {
                    Ok(earlier.without_app())
                }
                _ => Err((
                    "repository_name",
                    format!("{name} is not a candidate: the registry has no such repository under registry.prefix"),
                )),
            };
        };

        let running = self.running().find(|app| app.info.is_some_and(|info| &info.repository_name == name));
        let offered = self.catalogue.offered_from(image);
        let was_of_other_apps = earlier.is_some_and(|earlier| earlier.is_use && earlier.template_dir.is_none());
        let is_of_other_apps =
            image.folder.is_none() && (was_of_other_apps || !self.catalogue.declaring(image).is_empty());
        let (dir, withdrawn) = match (&offered, running) {
            // Another folder would be another Application, which replaces the running one.
            (Ok(_), Some(app)) if self.catalogue.still_offers(image, app.dir) => (Some(app.dir), None),
            (Ok(folder), _) => (Some(*folder), None),
            (Err(_), _) if !entry.is_use => (image.folder.as_ref(), None),
            (Err(_), Some(app)) if image.folder.is_none() => (Some(app.dir), Some(app)),
            (Err(_), _) if is_of_other_apps => (None, None),
            (Err(reason), _) => return Err(("repository_name", format!("{name} is not a candidate: {reason}"))),
        };
        let was_on = running.is_some_and(|app| !self.catalogue.stands_alone(app.dir));
        if !entry.is_use && image.setting.is_required && (was_on || offered.is_ok()) {
            return Err(("is_use", cannot_be_off(name)));
        }
        let mut info = new_entry(image, entry, earlier).map_err(|problem| ("tag", problem))?;
        if let Some(dir) = dir {
            (info.is_use, info.template_dir) = (entry.is_use, Some(dir.clone()));
            (info.declares, info.kept_template) = match withdrawn {
                Some(app) => (app.declares.clone(), Some(app.template().clone())),
                None => self.folder(dir, entry.is_use),
            };
        }
        Ok(info)
    }

    /// `None` for an app that is off, and has no folder to come back from.
    fn folder_app(self, DraftApp { name, is_use }: &DraftApp) -> Result<Option<FolderApp>, Fault> {
        let ImageSetting { alias, is_required, .. } = self.catalogue.setting_of(name);
        let earlier = self.before.and_then(|before| before.listed_app(name));
        let (running, offered) = (earlier.filter(|app| app.is_use), self.catalogue.offered_alone(name));
        if !is_use && is_required && (running.is_some() || offered.is_ok()) {
            return Err(("is_use", cannot_be_off(name)));
        }
        let (declares, kept_template) = match (offered, running) {
            (Ok(_), _) => self.folder(name, *is_use),
            (Err(_), _) if !is_use && self.catalogue.stands_alone(name) => self.folder(name, false),
            (Err(_), _) if !is_use && earlier.is_some() => return Ok(None),
            (Err(_), Some(app)) if self.catalogue.folder(name).is_none() && app.info.is_none() => {
                (app.declares.clone(), Some(app.template().clone()))
            }
            (Err(reason), _) => return Err(("name", format!("{name} is not a candidate: {reason}"))),
        };
        Ok(Some(FolderApp { name: name.clone(), is_use: *is_use, alias, is_required, kept_template, declares }))
    }

    /// A list built from today's candidates lacks a withdrawn app, and that must not turn it off.
    fn keep_withdrawn(self, content: &mut GroupContent, named: &[(usize, DraftApp)]) {
        for app in self.running().filter(|app| !self.catalogue.stands_alone(app.dir)) {
            let kept_template = Some(app.template().clone());
            if let Some(info) = app.info {
                let image = self.catalogue.find(&info.repository_name).filter(|image| image.folder.is_none());
                if let Some(image) = image.filter(|_| content.entry(&info.repository_name).is_none()) {
                    let (alias, is_required) = (image.setting.alias.clone(), image.setting.is_required);
                    content.docker_infos.push(DockerInfo { alias, is_required, kept_template, ..info.clone() });
                }
            } else if self.catalogue.folder(app.dir).is_none() && !named.iter().any(|(_, it)| &it.name == app.dir) {
                let ImageSetting { alias, is_required, .. } = self.catalogue.setting_of(app.dir);
                let (name, declares) = (app.dir.clone(), app.declares.clone());
                content.folder_apps.push(FolderApp { name, is_use: true, alias, is_required, kept_template, declares });
            }
        }
    }

    fn require_required(self, content: &GroupContent) -> Result<(), Invalid> {
        for candidate in self.catalogue.candidates().into_iter().filter(|candidate| candidate.is_required) {
            let (field, name) = match &candidate.repository_name {
                Some(name) if content.entry(name).is_none() => ("docker_infos", name.as_str()),
                None if content.listed_app(&candidate.template_dir).is_none() => ("apps", candidate.name.as_str()),
                Some(_) | None => continue,
            };
            return Err(Invalid::new(field, format!("{name} is required; add it with is_use true")));
        }
        Ok(())
    }

    /// Gives each image that a listed app declares an entry, at its present tag or else the newest.
    fn add_declared_images(self, content: &mut GroupContent) -> Result<(), Invalid> {
        let listed = content.clone();
        for app in listed.listed_apps() {
            let invalid = |problem| Invalid::new(app.field(), format!("{} cannot be on: {problem}", app.dir));
            for name in app.declares.images.iter().flatten() {
                let image = match self.catalogue.image(name) {
                    Some(image) => image,
                    None if app.is_use => return Err(invalid(format!("the registry has no image {name}"))),
                    None => continue,
                };
                let repository_name = image.repository.name.clone();
                if content.entry(&repository_name).is_none() {
                    let unlisted = DraftEntry { repository_name: repository_name.clone(), tag: None, is_use: false };
                    match self.entry(&unlisted) {
                        Ok(info) => content.docker_infos.push(info),
                        Err((_, problem)) if app.is_use => return Err(invalid(problem)),
                        Err(_) => {}
                    }
                }
                // A tag that nothing ran may have expired since it was saved.
                if let Some(info) = content.entry(&repository_name).filter(|info| app.is_use && !self.was_running(info))
                {
                    image.tags.require(&repository_name, &info.tag).map_err(invalid)?;
                }
            }
        }
        check_distinct(content)
    }

    /// A tag keeps the digest that it was first saved with, so no other save brings in an overwritten one.
    fn set_digests(self, content: &mut GroupContent) -> Result<(), Invalid> {
        for index in 0..content.docker_infos.len() {
            let info = &content.docker_infos[index];
            let earlier = self.earlier(&info.repository_name).filter(|earlier| earlier.tag == info.tag);
            let tags = self.catalogue.find(&info.repository_name).map(|image| &image.tags);
            let found = tags.map(|tags| tags.require_digest(&info.repository_name, &info.tag));
            content.docker_infos[index].image_digest = match (earlier.and_then(|it| it.image_digest.clone()), found) {
                _ if !content.pin_digests => None,
                (Some(digest), _) | (None, Some(Ok(digest))) => Some(digest),
                (None, Some(Err(problem))) if content.runs(info) => {
                    return Err(Invalid::new(entry_field(index, "tag"), problem));
                }
                (None, Some(Err(_)) | None) => None,
            };
        }
        Ok(())
    }

    fn check_needs(self, content: &GroupContent) -> Result<(), Invalid> {
        // A folder that is withdrawn, or whose file is broken, is still no unknown name.
        let unread = DeclarationFile::default();
        let file_of = |dir: &AppDir| match self.catalogue.folder(dir) {
            Some(folder) => Some(folder.file.as_ref().unwrap_or(&unread)),
            None => self.running().any(|app| app.dir == dir).then_some(&unread),
        };
        for app in content.apps() {
            DeclarationFile::check_needs(app.dir, file_of).map_err(|problem| Invalid::new(app.field(), problem))?;
        }
        let Some((app, need)) = content.unmet_need() else { return Ok(()) };
        let dir = app.dir;
        Err(match content.listed_app(need).filter(|_| self.running().any(|it| it.dir == need)) {
            Some(off) => {
                Invalid::new(off.field(), format!("{need} cannot be off, because {dir} needs it; turn {dir} off too"))
            }
            None => Invalid::new(app.field(), format!("{dir} needs {need}, which is off; turn both on, or both off")),
        })
    }

    fn warnings(self, content: &GroupContent, entries: &[DraftEntry]) -> Vec<String> {
        let mut warnings = Vec::new();
        for app in content.apps().filter(|app| self.catalogue.folder(app.dir).is_none()) {
            warnings.push(format!(
                "{} is on, but apps/{} was withdrawn from the template, or is newer than the group's commit; \
                 it stays as it is, from commit {:.7}, until it is turned off",
                app.info.map_or(app.dir.as_str(), |info| info.repository_name.as_str()),
                app.dir,
                app.template().commit
            ));
        }
        for app in content.apps() {
            for info in app.entries() {
                let tags = self.catalogue.find(&info.repository_name).map(|image| &image.tags);
                let is_read = |tags: &&Tags| !tags.newest_first.is_empty() || app.kept_template.is_none();
                if let Some(Err(problem)) = tags.filter(is_read).map(|it| it.require(&info.repository_name, &info.tag))
                {
                    warnings.push(format!("{} stays on, but a new pod may fail to pull it: {problem}", app.dir));
                }
            }
        }
        let is_in_no_tier =
            |app: &App<'_>| !app.is_required && content.tiers.values().all(|it| !it.apps.contains(app.dir));
        for app in content.apps().filter(|app| content.default_tier.is_some() && is_in_no_tier(app)) {
            warnings.push(format!("{} is on and in no tier, so only an exception gives it to a tenant", app.dir));
        }
        for (entry, info) in entries.iter().zip(&content.docker_infos) {
            let name = &info.repository_name;
            if let Some(image) =
                self.catalogue.find(name).filter(|_| entry.is_use && !info.is_use && !self.was_running(info))
            {
                let apps = join(self.catalogue.declaring(image));
                warnings.push(format!("{name} is no app by itself, and none of the apps that run it is on: {apps}"));
            }
        }
        warnings
    }
}

impl GroupContent {
    /// The same content, template commit included, with one image at another of its `tags`. The same tag again takes
    /// the digest that it has now.
    pub fn with_tag(&self, repository: &RepositoryName, tag: Tag, tags: &Tags) -> Result<Self, Invalid> {
        let invalid = |problem| Invalid::new("tag", problem);
        tags.require(repository, &tag).map_err(invalid)?;
        let digest = self.pin_digests.then(|| tags.require_digest(repository, &tag)).transpose().map_err(invalid)?;
        let mut content = self.clone();
        if let Some(info) = content.entry_mut(repository) {
            (info.tag, info.image_digest) = (tag, digest);
        }
        content.check_size()?;
        Ok(content)
    }

    pub fn check_size(&self) -> Result<(), Invalid> {
        check_count(self.docker_infos.len() + self.folder_apps.len())?;
        let problem = match (self.secret_value().len(), serde_json::json!(self).to_string().len()) {
            (bytes, _) if bytes > limits::DOCKER_INFOS_BYTES => {
                format!("{bytes} bytes as DOCKER_INFOS is over the limit of 64 KB; shorten aliases or split the group")
            }
            (_, bytes) if bytes > limits::GROUP_BYTES => {
                format!(
                    "{bytes} bytes as a record is over the limit of {} KB; split the group",
                    limits::GROUP_BYTES >> 10
                )
            }
            _ => return Ok(()),
        };
        Err(Invalid::new("docker_infos", problem))
    }
}

fn entry_field(index: usize, name: &str) -> String {
    format!("docker_infos[{index}].{name}")
}

fn cannot_be_off(name: &impl std::fmt::Display) -> String {
    format!("{name} is required and cannot be off; clear is_required in its image setting first")
}

/// An entry that switches no app yet.
fn new_entry(image: &Image, entry: &DraftEntry, earlier: Option<&DockerInfo>) -> Result<DockerInfo, String> {
    let name = &image.repository.name;
    let tag = entry.tag.as_ref().or(earlier.map(|info| &info.tag)).or(image.tags.newest_first.first());
    let tag = tag.ok_or_else(|| format!("{name} has no tagged image in the registry"))?;
    // A saved tag may have expired or been archived since. That must not stand in the way of changing other apps.
    if earlier.is_none_or(|earlier| &earlier.tag != tag || (entry.is_use && !earlier.is_use)) {
        image.tags.require(name, tag)?;
    }
    let ImageSetting { alias, is_required, .. } = image.setting.clone();
    Ok(DockerInfo {
        alias,
        is_required,
        ..DockerInfo::of_image(name.clone(), ImageRef::new(&image.repository.uri, tag.clone()))
    })
}

fn check_distinct(content: &GroupContent) -> Result<(), Invalid> {
    let mut repositories = BTreeMap::new();
    for (index, info) in content.docker_infos.iter().enumerate() {
        let name = &info.repository_name;
        if let Some(first) = repositories.insert(name, index) {
            let problem = format!("{name} is already docker_infos[{first}]; list each app once");
            return Err(Invalid::new(entry_field(index, "repository_name"), problem));
        }
    }
    let mut folders = BTreeMap::new();
    for app in content.listed_apps() {
        let name = app.info.map_or(app.dir.as_str(), |info| info.repository_name.as_str());
        if let Some(other) = folders.insert(app.dir, name) {
            let (dir, field) = (app.dir, if app.info.is_some() { "repository_name" } else { "name" });
            let problem =
                format!("{name} and {other} share the folder apps/{dir}; remove one, or give it its own template_dir");
            return Err(Invalid::new(format!("{}.{field}", app.field()), problem));
        }
    }
    Ok(())
}
