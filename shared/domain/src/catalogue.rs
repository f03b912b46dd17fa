//! Which apps can be offered: those that have a folder in the template, and each of whose images is in the registry.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::join;
use crate::model::declaration::{Declaration, DeclarationFile};
use crate::model::git::TemplateSource;
use crate::model::ids::{AppDir, Digest, DisplayText, ImageName, RepositoryName, Tag, is_like};

/// What holds for an image name in every group.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ImageSetting {
    #[serde(default)]
    pub alias: Option<DisplayText>,
    #[serde(default)]
    pub is_required: bool,
    #[serde(default)]
    pub template_dir: Option<AppDir>,
}

/// An image setting as it is stored.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ImageSettingRecord {
    pub name: ImageName,
    pub version: u64,
    #[serde(flatten)]
    pub setting: ImageSetting,
}

/// Which repositories of the registry belong to a group.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct RegistryScope {
    #[serde(default)]
    pub prefix: String,
}

impl RegistryScope {
    /// The repository's name less the prefix. `saas/dev` covers `saas/dev/auth`, and not `saas/devtools`.
    pub fn image_name(&self, repository: &RepositoryName) -> Option<ImageName> {
        let rest = repository.as_str().strip_prefix(&self.prefix)?;
        let ends_in_a_word = self.prefix.ends_with(|c: char| c.is_ascii_alphanumeric());
        let name = if ends_in_a_word { rest.strip_prefix('/')? } else { rest };
        name.parse().ok()
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Repository {
    pub name: RepositoryName,
    /// What a cluster pulls from: the name, with the registry's host in front.
    pub uri: String,
    pub mutability: Mutability,
}

/// Whether a push may put another image under a tag that exists.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Mutability {
    pub is_mutable: bool,
    /// Patterns, in which `*` is any text, of the tags for which the opposite holds.
    pub exclusions: Vec<String>,
}

impl Mutability {
    pub fn lets_overwrite(&self, tag: &Tag) -> bool {
        self.is_mutable != self.exclusions.iter().any(|pattern| is_like(tag.as_str(), pattern))
    }
}

/// The tags of one repository.
#[derive(Debug, Clone, Default)]
pub struct Tags {
    pub newest_first: Vec<Tag>,
    pub digests: BTreeMap<Tag, Digest>,
}

impl Tags {
    pub fn require(&self, repository: &RepositoryName, tag: &Tag) -> Result<(), String> {
        match &self.newest_first[..] {
            tags if tags.contains(tag) => Ok(()),
            [] => Err(format!("{repository}:{tag} is not in the registry, which has no tag for it")),
            tags => {
                Err(format!("{repository}:{tag} is not in the registry; the newest are {}", join(tags.iter().take(5))))
            }
        }
    }

    /// For a group that deploys by digest.
    pub fn require_digest(&self, repository: &RepositoryName, tag: &Tag) -> Result<Digest, String> {
        self.require(repository, tag)?;
        let fix = format!("in a registry file, write the tag as \"{tag}@sha256:…\"");
        let lacking = || format!("pin_digests is on, and the registry gives no digest for {repository}:{tag}; {fix}");
        self.digests.get(tag).cloned().ok_or_else(lacking)
    }
}

/// A repository in a group's scope, with what is known about it.
#[derive(Debug, Clone)]
pub struct Image {
    pub name: ImageName,
    pub repository: Repository,
    pub setting: ImageSetting,
    /// The app that its entry in `docker_infos` switches. `None` when the template has no folder for it.
    pub folder: Option<AppDir>,
    pub tags: Tags,
}

/// A folder under the template's `apps/`.
#[derive(Debug, Clone)]
pub struct AppFolder {
    /// Its `tenantry.yaml`, which is empty if it has none, or what is wrong with that.
    pub file: Result<DeclarationFile, String>,
    /// Set if it is from another commit than the group's.
    pub source: Option<TemplateSource>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Candidate {
    pub name: ImageName,
    /// Of the entry in `docker_infos` that switches it. Null for an app that is switched in `apps`.
    pub repository_name: Option<RepositoryName>,
    pub template_dir: AppDir,
    pub alias: Option<DisplayText>,
    pub is_required: bool,
    /// Of its first image, newest first.
    pub tags: Vec<Tag>,
    /// Those that its `tenantry.yaml` names.
    pub images: Vec<CandidateImage>,
    pub needs: Vec<AppDir>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct CandidateImage {
    pub name: ImageName,
    pub repository_name: RepositoryName,
    /// Newest first.
    pub tags: Vec<Tag>,
}

/// An image or a folder that cannot be offered.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Excluded {
    pub kind: ExcludedKind,
    pub name: String,
    pub reason: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ExcludedKind {
    Image,
    Folder,
}

#[derive(Debug, Clone)]
pub struct Catalogue {
    pub images: Vec<Image>,
    folders: BTreeMap<String, AppFolder>,
    settings: BTreeMap<ImageName, ImageSetting>,
}

impl AppFolder {
    pub fn declares(&self) -> &Declaration {
        self.file.as_ref().map_or(Declaration::NONE, |file| &file.declares)
    }

    fn may_be_switched_by(&self, image: &ImageName) -> bool {
        self.declares().images.as_ref().is_none_or(|images| images.first() == Some(image))
    }
}

impl Catalogue {
    /// Pairs repositories with folders. Tags are left for the caller to fill in, for only the images that need
    /// them, because the registry throttles those calls.
    pub fn pair(
        scope: &RegistryScope,
        repositories: Vec<Repository>,
        settings: BTreeMap<ImageName, ImageSetting>,
        folders: BTreeMap<String, AppFolder>,
    ) -> Self {
        let pair = |repository: Repository| {
            let name = scope.image_name(&repository.name)?;
            let setting = settings.get(&name).cloned().unwrap_or_default();
            let fits = |folder: &String| folders.get(folder).is_some_and(|folder| folder.may_be_switched_by(&name));
            let folder = folder_names(&name, &setting).into_iter().find(fits).and_then(|folder| folder.parse().ok());
            Some(Image { name, repository, setting, folder, tags: Tags::default() })
        };
        let mut images: Vec<Image> = repositories.into_iter().filter_map(pair).collect();
        images.sort_by(|a, b| a.name.cmp(&b.name));
        Self { images, folders, settings }
    }

    /// The image that `name` means, as a repository name or else as an image name.
    pub fn find(&self, name: &RepositoryName) -> Option<&Image> {
        let by_repository = self.images.iter().find(|image| &image.repository.name == name);
        by_repository.or_else(|| self.images.iter().find(|image| image.name.as_str() == name.as_str()))
    }

    pub fn image(&self, name: &ImageName) -> Option<&Image> {
        self.images.iter().find(|image| &image.name == name)
    }

    pub fn folder(&self, dir: &AppDir) -> Option<&AppFolder> {
        self.folders.get(dir.as_str())
    }

    /// The image whose entry switches the app.
    pub fn paired_with(&self, dir: &AppDir) -> Option<&Image> {
        self.images.iter().find(|image| image.folder.as_ref() == Some(dir))
    }

    /// Whether the app says which images it has, and none of them switches it.
    pub fn stands_alone(&self, dir: &AppDir) -> bool {
        self.folder(dir).is_some_and(|folder| folder.declares().images.is_some()) && self.paired_with(dir).is_none()
    }

    /// Of an app that stands alone.
    pub(crate) fn setting_of(&self, dir: &AppDir) -> ImageSetting {
        self.settings.get(&ImageName::from(dir)).cloned().unwrap_or_default()
    }

    /// The folders whose `tenantry.yaml` names the image.
    pub fn declaring(&self, image: &Image) -> Vec<&str> {
        let folders = self.folders.iter().filter(|(_, folder)| folder.declares().names_image(&image.name));
        folders.map(|(name, _)| name.as_str()).collect()
    }

    /// Whether `folder` is still in the template and still one that `image` may use.
    pub(crate) fn still_offers(&self, image: &Image, folder: &AppDir) -> bool {
        self.folder(folder).is_some_and(|folder| folder.may_be_switched_by(&image.name))
            && folder_names(&image.name, &image.setting).contains(&folder.to_string())
    }

    /// The images that the app declares, or the reason why it is no candidate.
    pub fn declared_images(&self, dir: &AppDir) -> Result<Vec<&Image>, String> {
        let folder = self.folder(dir).ok_or_else(|| format!("the template has no folder apps/{dir}"))?;
        let file = folder.file.as_ref().map_err(String::clone)?;
        let find = |name: &ImageName| {
            let lack = match self.image(name) {
                Some(image) if !image.tags.newest_first.is_empty() => return Ok(image),
                Some(_) => format!("the image {name} has no tag in the registry; push one"),
                None => format!("the registry has no image {name} under registry.prefix; push it, or correct the name"),
            };
            Err(format!("{}: {lack}", file.place_of_image(name)))
        };
        file.declares.images.iter().flatten().map(find).collect()
    }

    /// The folder that makes the image a candidate, or the reason that it is none.
    pub fn offered_from<'a>(&self, image: &'a Image) -> Result<&'a AppDir, String> {
        match &image.folder {
            Some(_) if image.tags.newest_first.is_empty() => Err("its repository has no tagged image".into()),
            Some(folder) => self.declared_images(folder).map(|_| folder),
            None => {
                let tried = folder_names(&image.name, &image.setting).join(" or apps/");
                Err(format!("the template has no usable folder apps/{tried}"))
            }
        }
    }

    /// The images that the app declares, or the reason why it cannot be switched by its folder.
    pub(crate) fn offered_alone(&self, dir: &AppDir) -> Result<Vec<&Image>, String> {
        let images = self.declared_images(dir)?;
        if self.stands_alone(dir) {
            return Ok(images);
        }
        Err("no image in the registry uses this folder; push one, name it in an image's template_dir, \
             or give it a tenantry.yaml with `images`"
            .to_owned())
    }

    fn candidate(&self, dir: &AppDir, paired: Option<&Image>) -> Option<Candidate> {
        let images = self.declared_images(dir).ok()?;
        let ImageSetting { alias, is_required, .. } =
            paired.map_or_else(|| self.setting_of(dir), |it| it.setting.clone());
        let offer = |image: &Image| CandidateImage {
            name: image.name.clone(),
            repository_name: image.repository.name.clone(),
            tags: image.tags.newest_first.clone(),
        };
        Some(Candidate {
            name: paired.map_or_else(|| dir.into(), |image| image.name.clone()),
            repository_name: paired.map(|image| image.repository.name.clone()),
            template_dir: dir.clone(),
            alias,
            is_required,
            tags: paired.or(images.first().copied()).map(|image| image.tags.newest_first.clone()).unwrap_or_default(),
            images: images.into_iter().map(offer).collect(),
            needs: self.folder(dir)?.declares().needs.clone(),
        })
    }

    pub fn candidates(&self) -> Vec<Candidate> {
        let paired = self.images.iter().filter_map(|image| self.candidate(self.offered_from(image).ok()?, Some(image)));
        let alone = self.folders.keys().filter_map(|name| name.parse().ok()).filter(|dir| self.stands_alone(dir));
        let mut candidates = Vec::from_iter(paired.chain(alone.filter_map(|dir| self.candidate(&dir, None))));
        candidates.sort_by(|a, b| a.name.cmp(&b.name));
        candidates
    }

    pub fn excluded(&self) -> Vec<Excluded> {
        let would_be_apps =
            self.images.iter().filter(|image| image.folder.is_some() || self.declaring(image).is_empty());
        let images = would_be_apps.filter_map(|image| {
            let reason = self.offered_from(image).err()?;
            Some(Excluded { kind: ExcludedKind::Image, name: image.name.to_string(), reason })
        });
        let folders = self.folders.keys().filter_map(|folder| {
            let reason = match folder.parse::<AppDir>() {
                Ok(dir) if self.paired_with(&dir).is_some() => return None,
                Ok(dir) => self.offered_alone(&dir).err()?,
                Err(bad_name) => bad_name.to_string(),
            };
            Some(Excluded { kind: ExcludedKind::Folder, name: folder.clone(), reason })
        });
        images.chain(folders).collect()
    }
}

fn folder_names(name: &ImageName, setting: &ImageSetting) -> Vec<String> {
    match &setting.template_dir {
        Some(folder) => vec![folder.to_string()],
        None => vec![name.to_string(), format!("{name}-back")],
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_prefix_ends_at_a_boundary() {
        let name = |prefix: &str, repository: &str| {
            let scope = RegistryScope { prefix: prefix.into() };
            scope.image_name(&repository.parse().unwrap()).map(|name| name.to_string())
        };
        assert_eq!(name("saas/dev/", "saas/dev/auth").as_deref(), Some("auth"));
        assert_eq!(name("saas/dev", "saas/dev/auth").as_deref(), Some("auth"));
        assert_eq!(name("saas-", "saas-auth").as_deref(), Some("auth"));
        assert_eq!(name("", "saas/auth").as_deref(), Some("saas/auth"));
        assert_eq!(name("saas/dev", "saas/devtools/auth"), None);
    }
}
