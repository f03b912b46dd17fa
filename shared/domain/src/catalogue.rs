//! Which images can be offered: those that are in the registry and have a folder in the template.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::model::ids::{AppDir, DisplayText, ImageName, RepositoryName, Tag, is_like};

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

/// A repository in a group's scope, with what is known about it.
#[derive(Debug, Clone)]
pub struct Image {
    pub name: ImageName,
    pub repository: Repository,
    pub setting: ImageSetting,
    /// `None` when the template has no folder for it.
    pub folder: Option<AppDir>,
    /// Newest first.
    pub tags: Vec<Tag>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Candidate {
    pub name: ImageName,
    pub repository_name: RepositoryName,
    pub template_dir: AppDir,
    pub alias: Option<DisplayText>,
    pub is_required: bool,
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
    folders: BTreeSet<String>,
}

impl Catalogue {
    /// Pairs repositories with folders. Tags are left for the caller to fill in, for only the images that need
    /// them, because the registry throttles those calls.
    pub fn pair(
        scope: &RegistryScope,
        repositories: Vec<Repository>,
        settings: &BTreeMap<ImageName, ImageSetting>,
        folders: BTreeSet<String>,
    ) -> Self {
        let pair = |repository: Repository| {
            let name = scope.image_name(&repository.name)?;
            let setting = settings.get(&name).cloned().unwrap_or_default();
            let found = folder_names(&name, &setting).into_iter().find(|folder| folders.contains(folder));
            let folder = found.and_then(|folder| folder.parse().ok());
            Some(Image { name, repository, setting, folder, tags: Vec::new() })
        };
        let mut images: Vec<Image> = repositories.into_iter().filter_map(pair).collect();
        images.sort_by(|a, b| a.name.cmp(&b.name));
        Self { images, folders }
    }

    /// The image that `name` means, as a repository name or else as an image name.
    pub fn find(&self, name: &RepositoryName) -> Option<&Image> {
        let by_repository = self.images.iter().find(|image| &image.repository.name == name);
        by_repository.or_else(|| self.images.iter().find(|image| image.name.as_str() == name.as_str()))
    }

    /// Whether `folder` is still in the template and still one that `image` may use.
    pub(crate) fn still_offers(&self, image: &Image, folder: &AppDir) -> bool {
        let name = folder.to_string();
        self.folders.contains(&name) && folder_names(&image.name, &image.setting).contains(&name)
    }

    pub fn candidates(&self) -> impl Iterator<Item = Candidate> {
        self.images.iter().filter_map(|image| {
            Some(Candidate {
                name: image.name.clone(),
                repository_name: image.repository.name.clone(),
                template_dir: image.offered_from().ok()?.clone(),
                alias: image.setting.alias.clone(),
                is_required: image.setting.is_required,
                tags: image.tags.clone(),
            })
        })
    }

    pub fn excluded(&self) -> Vec<Excluded> {
        let images = self.images.iter().filter_map(|image| {
            let reason = image.offered_from().err()?;
            Some(Excluded { kind: ExcludedKind::Image, name: image.name.to_string(), reason })
        });
        let paired: BTreeSet<_> =
            self.images.iter().filter_map(|image| Some(image.folder.as_ref()?.as_str())).collect();
        let folders = self.folders.iter().filter(|folder| !paired.contains(folder.as_str())).map(|folder| {
            let reason = match folder.parse::<AppDir>() {
                Ok(_) => "no image in the registry uses this folder; push one, or name it in an image's template_dir"
                    .to_owned(),
                Err(bad_name) => bad_name.to_string(),
            };
            Excluded { kind: ExcludedKind::Folder, name: folder.clone(), reason }
        });
        images.chain(folders).collect()
    }
}

impl Image {
    /// The folder that makes this image a candidate, or the reason that it is none.
    pub fn offered_from(&self) -> Result<&AppDir, String> {
        match &self.folder {
            Some(_) if self.tags.is_empty() => Err("its repository has no tagged image".into()),
            Some(folder) => Ok(folder),
            None => {
                let tried = folder_names(&self.name, &self.setting).join(" or apps/");
                Err(format!("the template has no usable folder apps/{tried}"))
            }
        }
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
