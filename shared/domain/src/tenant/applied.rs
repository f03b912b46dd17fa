//! What a tenant's state keeps about its folder in Git: what is there, what is about to be, and what was.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::ids::{AppDir, CommitId, GroupId, InputsId, Tag, TenantId};
use crate::manifest::ForeignSet;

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
}

impl Applied {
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

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct AppliedApp {
    #[serde(flatten)]
    pub image: ImageRef,
    pub application: String,
    pub inputs: InputsId,
    /// People made its files, so its image is found by its repository.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_adopted: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct ImageRef {
    pub repository: String,
    pub tag: Tag,
}

impl std::fmt::Display for ImageRef {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{}:{}", self.repository, self.tag)
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Pending {
    /// `None` for a repository's first commit.
    pub parent: Option<CommitId>,
    /// Each touched app as it will be; `None` for one that is removed.
    pub apps: BTreeMap<AppDir, Option<AppliedApp>>,
    /// Set if `base/` is among the rewrites.
    pub base_inputs: Option<InputsId>,
    pub rewrites: BTreeMap<String, Rewrite>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Commit {
    pub id: CommitId,
    #[serde(default)]
    pub at: Timestamp,
    pub parent: Option<CommitId>,
    pub touched: Vec<AppDir>,
}

/// An app as it was before a change, and the commit that has it so.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct RestorePoint {
    pub commit: CommitId,
    pub app: AppliedApp,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct BaseRestorePoint {
    pub commit: CommitId,
    pub inputs: InputsId,
}

/// The digests of a folder before and after an upgrade or its rollback. No tag tells the two apart.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Rewrite {
    pub from: String,
    pub to: String,
}
