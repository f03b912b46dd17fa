//! What the cluster has shown of a tenant, and what it has yet to show.
//!
//! Done means observed. With a cluster, each push adds what it touched to the unverified change. That outlives failures
//! and newer requests, and only a look at the cluster that passes clears it.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::EntryVersions;
use crate::clip;
use crate::model::applied::AppliedApp;
use crate::model::ids::{AppDir, ImageName, Tag};
use crate::model::limits;
use crate::model::part::Part;
use crate::model::unverified::Unverified;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Health {
    pub unverified: Option<Unverified>,
    /// Whether the cluster showed the last change that was pushed.
    pub verified: bool,
    /// What each app's Secret was last made from.
    pub secrets: EntryVersions,
    pub report: Report,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Report {
    /// About the last change: what was left alone, and why.
    pub notes: BTreeSet<String>,
    /// The parts that an automatic rollback left as they were, because they would have lost something.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub spared: BTreeSet<Part>,
    /// The tags that people have put in Git in place of the applied ones, by [`AppDir::with_image`].
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub tags_by_hand: BTreeMap<String, Tag>,
    /// Apps that the last change did not touch, and that were not well at its end.
    pub unwell: BTreeMap<AppDir, String>,
    /// The latest, oldest first.
    pub deleted: Vec<Deletion>,
}

/// An object that Tenantry itself deleted from the cluster.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Deletion {
    #[schema(value_type = String, format = DateTime)]
    pub at: Timestamp,
    /// Its kind and name.
    pub object: String,
}

impl Health {
    pub fn is_rechecking(&self) -> bool {
        self.unverified.as_ref().is_some_and(|unverified| unverified.is_recheck)
    }
}

impl Report {
    /// The tag of each of the app's images: the applied one, unless people have set another.
    pub fn tags_in_git(&self, dir: &AppDir, app: &AppliedApp) -> impl Iterator<Item = (Option<ImageName>, Tag)> {
        let tag = |name, applied| self.tags_by_hand.get(&dir.with_image(name)).unwrap_or(applied).clone();
        app.images.iter().map(move |(name, image)| (name.cloned(), tag(name, &image.tag)))
    }

    pub(super) fn add(&mut self, notes: &[String], deleted: &[Deletion]) {
        let new = notes.iter().map(|note| clip(note, 300)).filter(|note| !self.notes.contains(note));
        self.notes.extend(Vec::from_iter(new.take(limits::NOTES_KEPT.saturating_sub(self.notes.len()))));
        self.deleted.extend_from_slice(deleted);
        self.deleted.drain(..self.deleted.len().saturating_sub(limits::DELETIONS_KEPT));
    }
}
