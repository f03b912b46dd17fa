//! An app group: which apps are offered, at which tags, from which template.

mod apps;
mod delivery;
mod draft;
mod exceptions;
mod freeze;
mod integrations;
mod ledger;
mod lineage;
mod metrics;
mod outline;
mod save;
mod shared_secrets;
mod strategy;
mod summary;
mod tags;
mod tiers;

use std::collections::BTreeMap;

pub use apps::{App, FolderApp};
pub use delivery::Delivery;
pub use draft::{Draft, DraftApp, DraftEntry};
pub use freeze::Freeze;
pub use integrations::{Follow, Notify, SecretName};
use jiff::Timestamp;
pub(crate) use ledger::{Completion, Retreat};
pub use ledger::{Ledger, Milestone, Planes, Released, Rolling, Saved};
pub use lineage::{Copied, Line, Lineage};
pub use metrics::{Metric, Prometheus, TenantField, is_private};
pub use outline::Outline;
pub use save::Resolved;
use serde::{Deserialize, Serialize};
pub use shared_secrets::SharedSecrets;
pub use strategy::{Member, Strategy, Wave};
pub use summary::summarize;
pub use tags::{ImageTag, ImageTags};
pub use tiers::{DraftTier, DraftTiers, Shares, Tier, Tiers};
use utoipa::ToSchema;

use crate::catalogue::RegistryScope;
use crate::model::declaration::Declaration;
use crate::model::git::{RefName, TemplateSource};
use crate::model::ids::{AppDir, Digest, DisplayText, GroupId, ImageName, RepositoryName, Tag, TierName};
use crate::model::image::ImageRef;
use crate::model::inputs::Settings;
use crate::model::request::Ask;
use crate::model::version::Version;

/// One version of a group. The current record and the immutable version item have this same shape.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Group {
    pub id: GroupId,
    pub version: u64,
    /// A tenant at this version or a later one has all that the group gives. Only how changes are
    /// delivered has changed since, such as the strategy. Null means `version`.
    #[serde(default)]
    pub unchanged_since: Option<u64>,
    #[serde(flatten)]
    pub content: GroupContent,
    #[serde(default)]
    pub warnings: Vec<String>,
    pub saved_by: String,
    #[schema(value_type = String, format = DateTime)]
    pub saved_at: Timestamp,
}

/// The part of a group that decides whether a save changes anything.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct GroupContent {
    #[serde(flatten)]
    pub settings: Settings,
    pub registry: RegistryScope,
    pub template: GroupTemplate,
    /// An entry for each image.
    pub docker_infos: Vec<DockerInfo>,
    /// The apps that no entry switches.
    #[serde(default, rename = "apps", skip_serializing_if = "Vec::is_empty")]
    pub folder_apps: Vec<FolderApp>,
    /// Whether each tag is deployed with the digest that it had when it was saved.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub pin_digests: bool,
    #[serde(default, skip_serializing_if = "Tiers::is_empty")]
    #[schema(value_type = BTreeMap<String, Tier>)]
    pub tiers: Tiers,
    /// For tenants that name no tier. Without it, they run every app that is on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub default_tier: Option<TierName>,
    #[serde(flatten)]
    pub delivery: Delivery,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct GroupTemplate {
    #[serde(flatten)]
    pub source: TemplateSource,
    /// The branch or tag that `commit` was resolved from.
    #[serde(rename = "ref")]
    pub reference: RefName,
    /// For `base` and each `apps/<folder>`, what tells whether a tenant is behind it.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub parts: BTreeMap<String, Outline>,
}

/// `parts` follows from the commit, and older versions lack it.
impl PartialEq for GroupTemplate {
    fn eq(&self, other: &Self) -> bool {
        (&self.source, &self.reference) == (&other.source, &other.reference)
    }
}

/// An image with its tag, and the switch of the app whose folder is paired with it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct DockerInfo {
    pub repository_name: RepositoryName,
    pub repository_uri: String,
    pub tag: Tag,
    /// Set in a group that deploys by digest.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub image_digest: Option<Digest>,
    /// Whether its app is on. With no folder, whether any app that is on runs the image.
    pub is_use: bool,
    pub alias: Option<DisplayText>,
    pub is_required: bool,
    /// Null for an image that only other apps run, and for an app that is off and has no folder.
    pub template_dir: Option<AppDir>,
    /// The template that an enabled app renders from in place of the group's, as after its folder was withdrawn.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kept_template: Option<TemplateSource>,
    /// Its app's `tenantry.yaml`.
    #[serde(default, skip_serializing_if = "Declaration::is_empty")]
    pub declares: Declaration,
}

impl DockerInfo {
    /// An entry that switches no app.
    pub(crate) fn of_image(repository_name: RepositoryName, ImageRef { repository, tag, digest }: ImageRef) -> Self {
        Self {
            repository_name,
            repository_uri: repository,
            tag,
            image_digest: digest,
            is_use: false,
            alias: None,
            is_required: false,
            template_dir: None,
            kept_template: None,
            declares: Declaration::default(),
        }
    }

    pub(crate) fn without_app(&self) -> Self {
        let (alias, is_required) = (self.alias.clone(), self.is_required);
        Self { alias, is_required, ..Self::of_image(self.repository_name.clone(), self.image()) }
    }

    pub fn image(&self) -> ImageRef {
        ImageRef { repository: self.repository_uri.clone(), tag: self.tag.clone(), digest: self.image_digest.clone() }
    }

    pub(crate) fn take_tag_of(&mut self, other: &Self) {
        (self.tag, self.image_digest) = (other.tag.clone(), other.image_digest.clone());
    }

    pub(crate) fn has_tag_of(&self, other: &Self) -> bool {
        (&self.tag, &self.image_digest) == (&other.tag, &other.image_digest)
    }
}

impl Group {
    /// What a save that changes nothing answers.
    pub fn checked_again(&self, warnings: Vec<String>) -> Self {
        Self { warnings, ..self.clone() }
    }

    pub fn as_version(&self) -> Version {
        Version { group: self.id.clone(), version: self.version }
    }

    /// The version that a save makes, and its entry in the history.
    pub fn next(
        id: &GroupId,
        earlier: Option<&Self>,
        Resolved { content, warnings }: Resolved,
        ledger: &mut Ledger,
        ask: Ask<'_>,
    ) -> (Self, GroupHistory) {
        let before = earlier.map(|group| &group.content);
        let version = ledger.add_version(&content);
        let unchanged = earlier.filter(|earlier| earlier.content.differs_only_in_delivery(&content));
        let unchanged_since = unchanged.map(|earlier| earlier.unchanged_since.unwrap_or(earlier.version));
        let (saved_by, saved_at) = (ask.by.to_owned(), ask.now);
        let history = GroupHistory {
            version,
            saved_by: saved_by.clone(),
            saved_at,
            summary: summarize(before, &content),
            docker_infos_before: before.map(|before| before.docker_infos.clone()).unwrap_or_default(),
            apps_before: before.map(|before| before.folder_apps.clone()).unwrap_or_default(),
        };
        (Self { id: id.clone(), version, unchanged_since, content, warnings, saved_by, saved_at }, history)
    }

    /// Names a plan. It changes with the version, and with the planes that the group has.
    pub fn plan_id(&self, ledger: &Ledger) -> String {
        format!(
            "v{}-{}",
            self.version,
            crate::short_hash(format!("{} {}", self.id, crate::join(&ledger.planes().all)), 8)
        )
    }
}

impl GroupContent {
    /// The entry that `name` means: a repository name, else an image name, else the first image of that folder.
    pub fn find_entry(&self, name: &str) -> Option<&DockerInfo> {
        let by_repository = self.docker_infos.iter().find(|info| info.repository_name.as_str() == name);
        by_repository
            .or_else(|| self.entry_of(&name.parse().ok()?))
            .or_else(|| self.listed_app(&name.parse().ok()?)?.entries().next())
    }

    pub fn entry_of(&self, image: &ImageName) -> Option<&DockerInfo> {
        self.docker_infos.iter().find(|info| self.registry.image_name(&info.repository_name).as_ref() == Some(image))
    }

    pub fn entry(&self, repository: &RepositoryName) -> Option<&DockerInfo> {
        self.docker_infos.iter().find(|info| &info.repository_name == repository)
    }

    pub(crate) fn entry_mut(&mut self, repository: &RepositoryName) -> Option<&mut DockerInfo> {
        self.docker_infos.iter_mut().find(|info| &info.repository_name == repository)
    }

    fn differs_only_in_delivery(&self, other: &Self) -> bool {
        self.delivery != other.delivery && self.gives_same_as(other)
    }

    /// The delivery is not compared, because no rollout carries it.
    pub fn gives_same_as(&self, other: &Self) -> bool {
        &Self { delivery: other.delivery.clone(), ..self.clone() } == other
    }

    pub fn differs_only_in_tags(&self, other: &Self) -> bool {
        let mut retagged = self.clone();
        retagged.docker_infos.iter_mut().zip(&other.docker_infos).for_each(|(ours, theirs)| ours.take_tag_of(theirs));
        retagged.gives_same_as(other)
    }

    /// The list as JSON text, with the fields that are promised to readers of the secret.
    pub fn docker_infos_json(&self) -> String {
        let entry = |info: &DockerInfo| {
            serde_json::json!({
                "repository_name": info.repository_name,
                "tag": info.tag,
                "is_use": info.is_use,
                "alias": info.alias,
                "is_required": info.is_required,
                "template_dir": info.template_dir,
            })
        };
        serde_json::Value::from_iter(self.docker_infos.iter().map(entry)).to_string()
    }

    /// The whole value of the group's secret. The list is a string, which is all that CodeBuild can select by key.
    pub fn secret_value(&self) -> String {
        serde_json::json!({ "DOCKER_INFOS": self.docker_infos_json() }).to_string()
    }
}

/// One save, as the history shows it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct GroupHistory {
    pub version: u64,
    pub saved_by: String,
    #[schema(value_type = String, format = DateTime)]
    pub saved_at: Timestamp,
    pub summary: String,
    pub docker_infos_before: Vec<DockerInfo>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub apps_before: Vec<FolderApp>,
}
