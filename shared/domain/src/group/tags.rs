//! A version's tags by image name, which is how they pass between versions and between groups.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{DockerInfo, GroupContent};
use crate::model::ids::{Digest, ImageName, Tag};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ImageTag {
    pub tag: Tag,
    /// What the registry had under the tag when it was asked for.
    pub digest: Option<Digest>,
}

pub type ImageTags = BTreeMap<ImageName, ImageTag>;

impl GroupContent {
    pub fn images(&self) -> impl Iterator<Item = (ImageName, &DockerInfo)> {
        self.docker_infos.iter().filter_map(|info| Some((self.registry.image_name(&info.repository_name)?, info)))
    }

    /// Those of the apps that are on.
    pub fn running_images(&self) -> impl Iterator<Item = (ImageName, &DockerInfo)> {
        self.images().filter(|(_, info)| self.runs(info))
    }

    /// Those that it runs, and that `other` does not run at the same tag.
    pub fn images_beyond<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = (ImageName, &'a DockerInfo)> {
        let is_in_other = |info: &DockerInfo| {
            other.entry(&info.repository_name).is_some_and(|it| it.has_tag_of(info) && other.runs(it))
        };
        self.running_images().filter(move |(_, info)| !is_in_other(info))
    }

    /// An image that it does not list is passed over.
    pub fn set_tags(&mut self, tags: &ImageTags) {
        for info in &mut self.docker_infos {
            if let Some(ImageTag { tag, digest }) =
                self.registry.image_name(&info.repository_name).and_then(|name| tags.get(&name))
            {
                (info.tag, info.image_digest) = (tag.clone(), digest.clone().filter(|_| self.pin_digests));
            }
        }
    }

    /// Takes each tag that `new` has in place of that of `old`.
    pub fn follow_tags(&mut self, old: &Self, new: &Self) {
        for info in &mut self.docker_infos {
            let is_moved = |it: &&DockerInfo| old.entry(&it.repository_name).is_none_or(|old| !old.has_tag_of(it));
            if let Some(moved) = new.entry(&info.repository_name).filter(is_moved) {
                (info.tag, info.image_digest) =
                    (moved.tag.clone(), moved.image_digest.clone().filter(|_| self.pin_digests));
            }
        }
    }

    /// Goes back to `base` in each tag that it has from `stopped`.
    pub fn drop_tags_of(&mut self, stopped: &Self, base: &Self) {
        for info in &mut self.docker_infos {
            let is_stopped = stopped.entry(&info.repository_name).is_some_and(|it| it.has_tag_of(info));
            if let Some(earlier) = base.entry(&info.repository_name).filter(|_| is_stopped) {
                info.take_tag_of(earlier);
            }
        }
    }
}
