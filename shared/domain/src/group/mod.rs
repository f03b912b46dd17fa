//! An app group: which apps are offered, at which tags, from which template.

mod delivery;
mod exceptions;
mod ledger;
mod lineage;
mod outline;
mod save;
mod strategy;
mod summary;

use std::collections::BTreeMap;

pub use delivery::Delivery;
use jiff::Timestamp;
pub(crate) use ledger::{Completion, Retreat};
pub use ledger::{Ledger, Milestone, Planes, Released, Rolling, Saved};
pub use lineage::{Copied, Line, Lineage};
pub use outline::Outline;
pub use save::{Draft, DraftEntry, Resolved};
use serde::{Deserialize, Serialize};
pub use strategy::{Member, Strategy, Wave};
pub use summary::summarize;
use utoipa::ToSchema;

use crate::catalogue::RegistryScope;
use crate::model::app_changes::AppChanges;
use crate::model::applied::{AppliedApp, ImageRef};
use crate::model::git::{RefName, TemplateSource};
use crate::model::ids::{AppDir, DisplayText, GroupId, RepositoryName, Tag};
use crate::model::inputs::Settings;
use crate::model::request::Ask;
use crate::model::version::Version;

/// One version of a group. The current record and the immutable version item have this same shape.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Group {
    pub id: GroupId,
    pub version: u64,
    /// A tenant at this version or a later one has all that the group gives. Only the strategy, the deadline and the
    /// shared secrets have changed since. Null means `version`.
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
    pub docker_infos: Vec<DockerInfo>,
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

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct DockerInfo {
    pub repository_name: RepositoryName,
    pub repository_uri: String,
    pub tag: Tag,
    pub is_use: bool,
    pub alias: Option<DisplayText>,
    pub is_required: bool,
    /// Absent only for an app that is off and has no folder.
    pub template_dir: Option<AppDir>,
    /// The template that an enabled app still renders from after its folder was withdrawn.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kept_template: Option<TemplateSource>,
}

/// An enabled entry, with all that rendering it needs from the group.
#[derive(Debug, Clone, Copy)]
pub struct App<'a> {
    /// Its position in `docker_infos`.
    pub index: usize,
    pub dir: &'a AppDir,
    pub info: &'a DockerInfo,
    pub template: &'a TemplateSource,
}

impl App<'_> {
    pub fn image(&self) -> ImageRef {
        ImageRef { repository: self.info.repository_uri.clone(), tag: self.info.tag.clone() }
    }
}

impl Group {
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
    pub fn apps(&self) -> impl Iterator<Item = App<'_>> {
        self.docker_infos.iter().enumerate().filter(|(_, info)| info.is_use).filter_map(|(index, info)| {
            let template = info.kept_template.as_ref().unwrap_or(&self.template.source);
            Some(App { index, dir: info.template_dir.as_ref()?, info, template })
        })
    }

    pub fn app(&self, dir: &AppDir) -> Option<App<'_>> {
        self.apps().find(|app| app.dir == dir)
    }

    /// What it takes to get from `applied` to this list.
    pub fn changes_from(&self, applied: &BTreeMap<AppDir, AppliedApp>) -> AppChanges {
        AppChanges::towards(applied, &self.apps().map(|app| (app.dir, app.image())).collect())
    }

    /// The position of the entry that `name` means: a repository name, else an image name, else a folder.
    pub fn position(&self, name: &str) -> Option<usize> {
        let entries = || self.docker_infos.iter();
        let image_name = |info: &DockerInfo| self.registry.image_name(&info.repository_name);
        entries()
            .position(|info| info.repository_name.as_str() == name)
            .or_else(|| entries().position(|info| image_name(info).is_some_and(|image| image.as_str() == name)))
            .or_else(|| entries().position(|info| info.template_dir.as_ref().is_some_and(|dir| dir.as_str() == name)))
    }

    pub fn entry(&self, repository: &RepositoryName) -> Option<&DockerInfo> {
        self.docker_infos.iter().find(|info| &info.repository_name == repository)
    }

    /// The entry that fills the folder, on or off.
    pub fn entry_in(&self, dir: &AppDir) -> Option<&DockerInfo> {
        self.docker_infos.iter().find(|info| info.template_dir.as_ref() == Some(dir))
    }

    fn differs_only_in_delivery(&self, other: &Self) -> bool {
        self.delivery != other.delivery && &Self { delivery: other.delivery.clone(), ..self.clone() } == other
    }

    /// The delivery is not compared, because no rollout carries it.
    pub fn differs_only_in_tags(&self, other: &Self) -> bool {
        let mut retagged = Self { delivery: other.delivery.clone(), ..self.clone() };
        retagged
            .docker_infos
            .iter_mut()
            .zip(&other.docker_infos)
            .for_each(|(ours, theirs)| ours.tag = theirs.tag.clone());
        &retagged == other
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
}
