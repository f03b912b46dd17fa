//! One app of one tenant, set against its group.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::ids::{AppOrImage, Digest, RepositoryName, Tag};
use super::image::{AppImages, ImageRef};

/// How a tenant differs from its group. The switch is that of the app that it is named for. The tag belongs to the
/// image, and so holds in each of the tenant's apps that run it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Exception {
    pub is_use: Option<bool>,
    pub tag: Option<Tag>,
    #[serde(default, skip_serializing_if = "TagLife::is_lasting")]
    pub tag_life: TagLife,
    /// `None` for an app that has no image.
    #[serde(flatten)]
    pub image: Option<ExceptedImage>,
}

/// How long an exception's tag holds.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TagLife {
    #[default]
    Lasting,
    /// While the tenant's version of the group has not reached the tag.
    UntilPassed,
    /// That has happened. The exception is kept, because a rollback to before then needs it again.
    Passed,
}

impl TagLife {
    fn is_lasting(&self) -> bool {
        self == &Self::Lasting
    }
}

/// The group's entry as the tenant last had it. It keeps the app on if the group drops the entry.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ExceptedImage {
    pub repository_name: RepositoryName,
    pub repository_uri: String,
    pub last_tag: Tag,
    /// Of the exception's own tag, or else of `last_tag`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub image_digest: Option<Digest>,
}

pub type Exceptions = BTreeMap<AppOrImage, Exception>;

impl Exception {
    /// The tag that it gives the repository, if any.
    pub fn tag_for(&self, repository: &RepositoryName) -> Option<&Tag> {
        self.tag.as_ref().filter(|_| self.image.as_ref().is_some_and(|image| &image.repository_name == repository))
    }

    /// Its tag, if that still holds where the group has `groups`.
    pub(crate) fn tag_against(&self, groups: &Tag) -> Option<&Tag> {
        self.tag.as_ref().filter(|own| self.tag_life.is_lasting() || !has_reached(groups, own))
    }

    /// Whether its image is the repository's, or one of that name under another prefix.
    pub(crate) fn is_for_namesake(&self, repository: &RepositoryName) -> bool {
        let name = repository.as_str().rsplit('/').next();
        self.image.as_ref().is_some_and(|image| image.repository_name.as_str().rsplit('/').next() == name)
    }

    /// Whether it makes no difference any more.
    pub fn has_ended(&self) -> bool {
        self.is_use.is_none() && self.tag_life == TagLife::Passed
    }

    /// Notes what its app has now.
    pub(crate) fn note_applied(&mut self, images: &AppImages) {
        let Some(own) = &mut self.image else { return };
        let as_it_was = ImageRef::new(&own.repository_uri, own.last_tag.clone());
        if let Some(now) = images.counterpart(None, &as_it_was) {
            own.last_tag = now.tag.clone();
            if self.tag.is_none() {
                own.image_digest.clone_from(&now.digest);
            }
        }
    }
}

/// Whether `tag` is `other`, or a release with no lower number. Other tags, such as commit hashes, have no order.
fn has_reached(tag: &Tag, other: &Tag) -> bool {
    let numbers = |text: &str| -> Option<Vec<u64>> {
        text.trim_start_matches('v').split('.').map(|number| number.parse().ok()).collect()
    };
    let others_release = other.as_str().split('-').next().and_then(numbers);
    let is_later = match (numbers(tag.as_str()), others_release) {
        // 1.4.0-hotfix may well come after 1.4.0, so only a higher number passes it.
        (Some(release), Some(other)) => (release.len() == 1) == (other.len() == 1) && release > other,
        _ => false,
    };
    tag == other || is_later
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_tag_is_reached_by_itself_and_by_a_higher_release() {
        let has_reached = |tag: &str, other: &str| super::has_reached(&tag.parse().unwrap(), &other.parse().unwrap());
        for (tag, other) in
            [("1.10", "1.9"), ("v1.4.1", "1.4.0-hotfix"), ("42", "41"), ("2.0.0", "1.10"), ("3fa9c", "3fa9c")]
        {
            assert!(has_reached(tag, other), "{tag} {other}");
        }
        for (tag, other) in [("1.9", "1.10"), ("1.4.0", "1.4.0-hotfix"), ("2.0-rc", "1.0"), ("2026", "1.0"), ("f", "a")]
        {
            assert!(!has_reached(tag, other), "{tag} {other}");
        }
    }
}
