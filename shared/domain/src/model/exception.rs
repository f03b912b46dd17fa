//! The two ways in which a tenant stands apart from its group.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::ids::{AppOrImage, Digest, DisplayText, RepositoryName, Tag};
use super::image::{AppImages, ImageRef};

/// Holds a tenant at its version.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Pin {
    pub by: String,
    #[schema(value_type = String, format = DateTime)]
    pub at: Timestamp,
    pub reason: DisplayText,
}

/// How a tenant differs from its group. The switch is that of the app that it is named for. The tag belongs to the
/// image, and so holds in each of the tenant's apps that run it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Exception {
    pub is_use: Option<bool>,
    pub tag: Option<Tag>,
    /// `None` for an app that has no image.
    #[serde(flatten)]
    pub image: Option<ExceptedImage>,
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
