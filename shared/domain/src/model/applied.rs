//! What a tenant's state keeps about its folder in Git: what is there, what is about to be, and what was.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::declaration::Declaration;
use super::git::RepoPath;
use super::ids::{AppDir, CommitId, GroupId, InputsId, TenantId};
use super::image::AppImages;
use super::part::Part;
use super::version::Version;
use crate::short_hash;

/// What Tenantry has put in the tenant's folder, and so owns.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Applied {
    pub group: GroupId,
    /// `None` until the folder is known to be complete.
    pub version: Option<u64>,
    pub namespace: String,
    pub applicationset: ListLocation,
    pub base_inputs: InputsId,
    pub apps: BTreeMap<AppDir, AppliedApp>,
    /// Every folder has the tenant's own values as of this revision, or of a later one that its inputs name.
    #[serde(default, skip_serializing_if = "super::revisions::is_first")]
    pub revision: u64,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_suspended: bool,
}

impl Applied {
    pub fn as_version(&self) -> Option<Version> {
        Some(Version { group: self.group.clone(), version: self.version? })
    }

    /// `base/` and each app, with what it was rendered from.
    pub fn parts(&self) -> impl Iterator<Item = (Part, &InputsId)> {
        let apps = self.apps.iter().map(|(dir, app)| (Part::App(dir.clone()), &app.inputs));
        [(Part::Base, &self.base_inputs)].into_iter().chain(apps)
    }

    /// `None` for an app that is off.
    pub fn held(&self, part: &Part) -> Option<Held> {
        match part {
            Part::Base => Some(Held::Base(self.base_inputs.clone())),
            Part::App(dir) => self.apps.get(dir).cloned().map(Held::App),
        }
    }

    pub(crate) fn hold(&mut self, part: &Part, held: Held) {
        match (part, held) {
            (Part::App(dir), Held::App(app)) => drop(self.apps.insert(dir.clone(), app)),
            (_, held) => self.base_inputs = held.inputs().clone(),
        }
    }

    /// Changes with the tenant's tree in Git and with this record, so a match spares comparing the two.
    pub fn seal(&self, tree_id: &str) -> String {
        let apps = self.apps.iter().map(|(dir, app)| format!(" {dir} {} {}", app.images, app.inputs));
        short_hash(format!("{tree_id} {}{}", self.base_inputs, String::from_iter(apps)), 12)
    }

    /// What no other tenant of the plane may have, in words.
    pub fn exclusive_names(&self, tenant: &TenantId) -> [String; 2] {
        let set = self.applicationset.foreign.as_ref().map_or(tenant.as_str(), |set| &set.name);
        [format!("namespace {}", self.namespace), format!("ApplicationSet name {set}")]
    }
}

/// Where a tenant's list of apps is.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ListLocation {
    /// The ApplicationSet's file, inside the tenant's folder.
    pub path: String,
    /// The key of a list element that holds the app's folder name.
    pub element_key: String,
    /// Set if people wrote the ApplicationSet.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub foreign: Option<ForeignSet>,
}

/// An ApplicationSet that people wrote.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ForeignSet {
    pub name: String,
    /// The subfolder of each app that is deployed, such as `overlays/prod`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub overlay: Option<String>,
    /// The keys that all elements have, each with its value as YAML, or `None` if that differs from app to app.
    pub(crate) element: Vec<(String, Option<String>)>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct AppliedApp {
    #[serde(flatten)]
    pub images: AppImages,
    pub application: String,
    pub inputs: InputsId,
    /// People made its files, so its image is found by its repository.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_adopted: bool,
    /// Of its folder with no hand edit, which tells without the template that there is none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub digest: Option<String>,
    /// How often its pods were restarted for a change in `base/` alone.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub restarts: u32,
    /// These two are as the template that it was rendered from declares them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub needs: Vec<AppDir>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub path: Option<RepoPath>,
}

impl AppliedApp {
    pub fn new(images: AppImages, declares: &Declaration, application: String, inputs: InputsId) -> Self {
        let (needs, path) = (declares.needs.clone(), declares.path.clone());
        Self { images, application, inputs, is_adopted: false, digest: None, restarts: 0, needs, path }
    }
}

fn is_zero(count: &u32) -> bool {
    *count == 0
}

/// What is applied of one part.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Held {
    Base(InputsId),
    App(AppliedApp),
}

impl Held {
    pub fn inputs(&self) -> &InputsId {
        match self {
            Self::Base(inputs) | Self::App(AppliedApp { inputs, .. }) => inputs,
        }
    }

    pub fn app(&self) -> Option<&AppliedApp> {
        match self {
            Self::Base(_) => None,
            Self::App(app) => Some(app),
        }
    }

    pub fn images(&self) -> Option<&AppImages> {
        self.app().map(|app| &app.images)
    }

    /// The subfolder where Argo CD starts.
    pub fn path(&self) -> Option<&RepoPath> {
        self.app()?.path.as_ref()
    }

    /// The same files, with their images at the tags that `other` has.
    pub(crate) fn with_tags_of(&self, other: &Self) -> Self {
        match (self, other.images()) {
            (Self::App(app), Some(wanted)) => {
                Self::App(AppliedApp { images: app.images.moved_towards(wanted), ..app.clone() })
            }
            _ => self.clone(),
        }
    }

    /// Whether the two differ in more than the image.
    pub fn is_rewrite_of(&self, other: &Self) -> bool {
        let restarts = |held: &Self| held.app().map(|app| app.restarts);
        self.inputs() != other.inputs() || restarts(self) != restarts(other)
    }

    pub(crate) fn with_inputs(self, inputs: InputsId) -> Self {
        match self {
            Self::Base(_) => Self::Base(inputs),
            Self::App(app) => Self::App(AppliedApp { inputs, ..app }),
        }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Pending {
    /// `None` for a repository's first commit.
    pub parent: Option<CommitId>,
    /// The version that the push brings.
    pub version: Option<Version>,
    /// Each touched app as it will be; `None` for one that is removed.
    pub apps: BTreeMap<AppDir, Option<AppliedApp>>,
    /// Set if `base/` is among the rewrites.
    pub base_inputs: Option<InputsId>,
    /// Of each touched part.
    pub rewrites: BTreeMap<Part, Rewrite>,
    /// As in [`super::history::Commits`].
    pub inexact: BTreeSet<Part>,
    /// An offboarding's push has followed, or is the only one.
    pub is_removal: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Commit {
    pub id: CommitId,
    #[serde(default)]
    pub at: Timestamp,
    pub parent: Option<CommitId>,
    pub touched: Vec<AppDir>,
}

/// The digests of a folder before and after a change.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Rewrite {
    pub from: String,
    pub to: String,
}
