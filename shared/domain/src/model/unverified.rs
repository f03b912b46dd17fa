//! A change that is in Git, and that the cluster has yet to show.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::applied::{Applied, AppliedApp};
use super::ids::{AppDir, CommitId, InputsId};
use super::version::{Upgrade, Version};

/// What is in Git and has not been seen in the cluster. It outlives a failed run, so nothing is taken on trust.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Unverified {
    /// The commit that holds it. `None` until the Git step has ended.
    pub commit: Option<CommitId>,
    pub namespace: String,
    /// The name of a set that people wrote. An offboarding needs it after all that was applied is gone.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub foreign_set: Option<String>,
    /// Whether the parent Application counts too, with all of `base/`.
    pub whole: bool,
    /// Nothing was pushed: a rollout asks whether the apps are still healthy after a soak.
    #[serde(default)]
    pub is_recheck: bool,
    /// A suspension has ended, and its quota is to go.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub resumes: bool,
    pub apps: BTreeMap<AppDir, Touched>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub base_before: Option<BaseBefore>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub redo: Option<Redo>,
}

/// What it takes to make an upgrade, or the rollback of one, again after someone has reverted it in Git.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Redo {
    pub from: Version,
    pub upgrade: Option<Upgrade>,
    pub restores: bool,
}

/// `base/` before an upgrade changed it. A folder that has this digest again was reverted.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct BaseBefore {
    pub inputs: InputsId,
    pub digest: String,
}

/// An app that was added, changed or removed. Which of them follows from what is applied now.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Touched {
    pub application: String,
    pub before: Option<AppliedApp>,
    /// The cluster has shown this part. It can no longer fail the change, but a revert of it is still noticed.
    #[serde(default)]
    pub is_seen: bool,
    /// Of its folder, if the change is an upgrade or the rollback of one. A folder that has it again was reverted.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub digest_before: Option<String>,
}

impl Touched {
    pub(crate) fn unchanged(app: &AppliedApp) -> Self {
        Self { application: app.application.clone(), before: Some(app.clone()), is_seen: false, digest_before: None }
    }
}

impl Unverified {
    pub fn unseen(&self) -> impl Iterator<Item = (&AppDir, &Touched)> {
        self.apps.iter().filter(|(_, app)| !app.is_seen)
    }

    /// Whether the tenant's list of apps has a change that the cluster has yet to show.
    pub fn changes_list(&self, applied: &Applied) -> bool {
        self.unseen().any(|(dir, app)| {
            app.before.as_ref().map(|before| &before.path) != applied.apps.get(dir).map(|after| &after.path)
        })
    }

    pub(crate) fn of(applied: &Applied) -> Self {
        Self {
            commit: None,
            namespace: applied.namespace.clone(),
            foreign_set: applied.applicationset.foreign.as_ref().map(|set| set.name.clone()),
            whole: false,
            is_recheck: false,
            resumes: false,
            apps: BTreeMap::new(),
            base_before: None,
            redo: None,
        }
    }
}
