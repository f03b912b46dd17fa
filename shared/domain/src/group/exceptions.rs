//! A group's list as one tenant gets it.

use std::borrow::Cow;
use std::collections::BTreeSet;

use super::{DockerInfo, FolderApp, GroupContent};
use crate::model::exception::{ExceptedImage, Exception, Exceptions};
use crate::model::ids::{AppDir, AppOrImage, TierName};
use crate::model::image::ImageRef;

impl GroupContent {
    /// The list as one tenant gets it: its tier's share, and then its exceptions.
    pub fn for_tenant(&self, tier: Option<&TierName>, exceptions: &Exceptions) -> Cow<'_, Self> {
        match self.in_tier(tier) {
            Cow::Borrowed(whole) => whole.with_exceptions(exceptions),
            share if exceptions.is_empty() => share,
            share => Cow::Owned(share.with_exceptions(exceptions).into_owned()),
        }
    }

    /// The entry of an exception's image, or the one that has taken its place under a new prefix.
    fn entry_under(&self, name: &AppOrImage, exception: &Exception) -> Option<&DockerInfo> {
        let successor = || self.find_entry(name.as_str()).filter(|it| exception.is_for_namesake(&it.repository_name));
        self.entry(&exception.image.as_ref()?.repository_name).or_else(successor)
    }

    /// The exceptions whose tags last only until this list reaches them, and that it has reached.
    pub(crate) fn passed(&self, exceptions: &Exceptions) -> BTreeSet<AppOrImage> {
        let is_passed = |(name, exception): &(&AppOrImage, &Exception)| {
            let entry = self.entry_under(name, exception);
            exception.tag.is_some() && entry.is_some_and(|it| exception.tag_against(&it.tag).is_none())
        };
        exceptions.iter().filter(is_passed).map(|(name, _)| name.clone()).collect()
    }

    /// In words, each of the list's tags that the exceptions keep from a tenant.
    pub(crate) fn tags_held_back(&self, exceptions: &Exceptions) -> Vec<String> {
        let spell = |(name, exception): (&AppOrImage, &Exception)| {
            let DockerInfo { repository_name, tag, .. } = self.entry_under(name, exception)?;
            let (own, own_repository) = (exception.tag_against(tag)?, &exception.image.as_ref()?.repository_name);
            let (own, groups) = match own_repository == repository_name {
                true => (own.to_string(), tag.to_string()),
                false => (format!("{own_repository}:{own}"), format!("{repository_name}:{tag}")),
            };
            (own != groups).then(|| format!("an exception keeps {name} at {own}, where the group has {groups}"))
        };
        exceptions.iter().filter_map(spell).collect()
    }

    /// An app that has become required since is on, whatever the exception says.
    pub(crate) fn with_exceptions(&self, exceptions: &Exceptions) -> Cow<'_, Self> {
        if exceptions.is_empty() {
            return Cow::Borrowed(self);
        }
        let mut content = self.clone();
        for (name, exception) in exceptions {
            let (Ok(dir), Some(is_use)) = (name.as_str().parse(), exception.is_use) else { continue };
            match content.listed_app(&dir) {
                Some(app) if is_use || !app.is_required => content.set_use(&dir, is_use),
                None if is_use => content.keep_unlisted(dir, exception.image.as_ref()),
                Some(_) | None => {}
            }
        }
        for (name, exception) in exceptions {
            let Exception { tag: Some(tag), image: Some(image), .. } = exception else { continue };
            let entry = content.entry_under(name, exception).filter(|it| exception.tag_against(&it.tag).is_some());
            let Some(held) = entry.map(|it| it.repository_name.clone()) else { continue };
            for info in content.docker_infos.iter_mut().filter(|info| info.repository_name == held) {
                // The repository under the new prefix may lack the tag.
                if held != image.repository_name {
                    info.repository_uri.clone_from(&image.repository_uri);
                }
                (info.tag, info.image_digest) = (tag.clone(), image.image_digest.clone().filter(|_| self.pin_digests));
            }
        }
        content.derive_use();
        Cow::Owned(content)
    }

    /// Turns on an app that the group has dropped.
    fn keep_unlisted(&mut self, dir: AppDir, image: Option<&ExceptedImage>) {
        let mut declares = self.declaration(&dir).clone();
        let entry = image.map(|image| match self.entry(&image.repository_name) {
            Some(listed) => listed.without_app(),
            None => {
                let digest = image.image_digest.clone().filter(|_| self.pin_digests);
                let last = ImageRef { repository: image.repository_uri.clone(), tag: image.last_tag.clone(), digest };
                DockerInfo::of_image(image.repository_name.clone(), last)
            }
        });
        match entry {
            Some(entry) if declares.images.is_none() => {
                self.docker_infos.push(DockerInfo { is_use: true, template_dir: Some(dir), declares, ..entry })
            }
            entry => {
                let unlisted = entry.filter(|entry| self.entry(&entry.repository_name).is_none());
                self.docker_infos.extend(unlisted);
                declares.images.get_or_insert_default();
                let (alias, kept_template) = (None, None);
                self.folder_apps.push(FolderApp {
                    name: dir,
                    is_use: true,
                    alias,
                    is_required: false,
                    kept_template,
                    declares,
                });
            }
        }
    }
}

impl DockerInfo {
    /// For an exception that follows its tag.
    pub fn excepted(&self) -> ExceptedImage {
        ExceptedImage {
            repository_name: self.repository_name.clone(),
            repository_uri: self.repository_uri.clone(),
            last_tag: self.tag.clone(),
            image_digest: self.image_digest.clone(),
        }
    }
}
