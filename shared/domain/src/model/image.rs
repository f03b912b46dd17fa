//! The images that an app runs.

use std::fmt::{Display, Formatter, Result as FmtResult};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::ids::{Digest, ImageName, Tag};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct ImageRef {
    pub repository: String,
    pub tag: Tag,
    /// Set in a group that deploys by digest.
    #[serde(default, rename = "image_digest", skip_serializing_if = "Option::is_none")]
    pub digest: Option<Digest>,
}

impl ImageRef {
    pub fn new(repository: impl Into<String>, tag: Tag) -> Self {
        Self { repository: repository.into(), tag, digest: None }
    }

    /// What follows the repository: `1.0`, or `1.0@sha256:…`.
    pub fn tag_and_digest(&self) -> String {
        match &self.digest {
            Some(digest) => format!("{}@{digest}", self.tag),
            None => self.tag.to_string(),
        }
    }

    /// The same for people, who need only the start of a digest.
    pub fn short_tag(&self) -> String {
        match &self.digest {
            Some(digest) => format!("{}@{digest:.19}", self.tag),
            None => self.tag.to_string(),
        }
    }
}

impl Display for ImageRef {
    fn fmt(&self, formatter: &mut Formatter<'_>) -> FmtResult {
        write!(formatter, "{}:{}", self.repository, self.tag_and_digest())
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum AppImages {
    /// The one that is paired with the app's folder.
    Single(ImageRef),
    /// Those that its `tenantry.yaml` names, in that order. There may be none.
    Declared { images: Vec<NamedImage> },
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct NamedImage {
    pub name: ImageName,
    #[serde(flatten)]
    pub image: ImageRef,
}

/// One image of an app, in two states that differ.
#[derive(Debug, Clone, Copy)]
pub struct ImageMove<'a> {
    pub name: Option<&'a ImageName>,
    pub from: &'a ImageRef,
    pub to: &'a ImageRef,
}

impl AppImages {
    pub fn declared(images: impl IntoIterator<Item = (ImageName, ImageRef)>) -> Self {
        Self::Declared { images: images.into_iter().map(|(name, image)| NamedImage { name, image }).collect() }
    }

    /// Each with its name, if it is declared.
    pub fn iter(&self) -> impl Iterator<Item = (Option<&ImageName>, &ImageRef)> {
        let (single, declared) = match self {
            Self::Single(image) => (Some((None, image)), &[][..]),
            Self::Declared { images } => (None, &images[..]),
        };
        single.into_iter().chain(declared.iter().map(|it| (Some(&it.name), &it.image)))
    }

    pub fn refs(&self) -> impl Iterator<Item = &ImageRef> {
        self.iter().map(|(_, image)| image)
    }

    /// The one that `app.image` stands for.
    pub fn first(&self) -> Option<&ImageRef> {
        self.refs().next()
    }

    pub fn named(&self, name: &ImageName) -> Option<&ImageRef> {
        self.iter().find(|(own, _)| *own == Some(name)).map(|(_, image)| image)
    }

    pub fn has(&self, image: &ImageRef) -> bool {
        self.refs().any(|own| own == image)
    }

    /// Which of these is `image`, which the same app has in another state.
    pub fn counterpart(&self, name: Option<&ImageName>, image: &ImageRef) -> Option<&ImageRef> {
        match (self, name) {
            (Self::Single(own), None) => Some(own),
            (Self::Declared { .. }, Some(name)) => self.named(name),
            (Self::Single(_), Some(_)) | (Self::Declared { .. }, None) => {
                self.refs().find(|own| own.repository == image.repository)
            }
        }
    }

    /// The same images, each as `change` has it.
    pub fn map(&self, change: impl Fn(Option<&ImageName>, &ImageRef) -> ImageRef) -> Self {
        match self {
            Self::Single(image) => Self::Single(change(None, image)),
            Self::Declared { images } => {
                Self::declared(images.iter().map(|it| (it.name.clone(), change(Some(&it.name), &it.image))))
            }
        }
    }

    /// The same images, at the tags that `other` has. Only an upgrade adds an image to a running app, or drops one.
    pub fn moved_towards(&self, other: &Self) -> Self {
        self.map(|name, image| other.counterpart(name, image).unwrap_or(image).clone())
    }

    /// The images that both have, and that differ.
    pub fn moves_to<'a>(&'a self, other: &'a Self) -> Vec<ImageMove<'a>> {
        let pairs =
            self.iter().filter_map(|(name, from)| Some(ImageMove { name, from, to: other.counterpart(name, from)? }));
        pairs.filter(|pair| pair.from != pair.to).collect()
    }
}

impl Display for AppImages {
    fn fmt(&self, formatter: &mut Formatter<'_>) -> FmtResult {
        formatter.write_str(&crate::join(self.refs()))
    }
}
