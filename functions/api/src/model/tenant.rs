//! The bodies about one tenant.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use tenantry_domain::model::hold::Hold;
use tenantry_domain::model::ids::{
    AppDir, AppOrImage, CommitId, DisplayText, Env, GroupId, ImageName, PlaneId, RolloutId, Tag, TenantId, TierName,
};
use tenantry_domain::model::inputs::{Settings, Vars};
use tenantry_domain::model::request::{Action, Status};
use tenantry_domain::model::review::PullRequest;
use tenantry_domain::model::version::Version;
use tenantry_domain::model::window::Window;
use tenantry_domain::tenant::{Deferral, Deletion, StateKey, TenantSpec, Until};
use tenantry_ops::tenants::{ExceptionSpec, TenantPatch};
use utoipa::ToSchema;

use super::{Input, TenantPlan, Trouble};

#[derive(Debug, Deserialize, ToSchema)]
pub struct TenantInput {
    pub app_plane: PlaneId,
    pub display_name: Option<DisplayText>,
    #[serde(default)]
    pub labels: BTreeMap<String, String>,
    /// Left out, it stays as it is. A new tenant then has its group's `default_tier`.
    pub tier: Option<TierName>,
    pub env: Option<Env>,
    #[serde(default)]
    #[schema(value_type = BTreeMap<String, Value>)]
    pub vars: Vars,
    /// A rollout's change waits for it. Left out, it stays as it is.
    pub window: Option<Window>,
    /// Left out, it stays as it is.
    pub protected: Option<bool>,
}

impl TenantInput {
    /// `earlier` gives the fields that stay when they are left out.
    pub fn spec(&self, earlier: Option<TenantSpec>) -> TenantSpec {
        let earlier = earlier.unwrap_or_else(|| TenantSpec::on(self.app_plane.clone()));
        TenantSpec {
            app_plane: self.app_plane.clone(),
            display_name: self.display_name.clone(),
            labels: self.labels.clone(),
            tier: self.tier.clone().or(earlier.tier),
            settings: Settings { env: self.env.clone(), vars: self.vars.clone() },
            window: self.window.clone().or(earlier.window),
            protected: self.protected.unwrap_or(earlier.protected),
        }
    }
}

/// It repeats the fields of [`TenantInput`], because an unknown field goes unnoticed beside a flattened one.
#[derive(Debug, Deserialize, ToSchema)]
#[schema(description = "A new tenant.")]
pub struct SignUp {
    pub id: TenantId,
    pub app_plane: PlaneId,
    pub display_name: Option<DisplayText>,
    #[serde(default)]
    pub labels: BTreeMap<String, String>,
    /// Left out, it has its group's `default_tier`.
    pub tier: Option<TierName>,
    pub env: Option<Env>,
    #[serde(default)]
    #[schema(value_type = BTreeMap<String, Value>)]
    pub vars: Vars,
    pub window: Option<Window>,
    #[serde(default)]
    pub protected: bool,
}

impl SignUp {
    pub fn into_parts(self) -> (TenantId, TenantSpec) {
        let Self { id, app_plane, display_name, labels, tier, env, vars, window, protected } = self;
        (id, TenantSpec { app_plane, display_name, labels, tier, settings: Settings { env, vars }, window, protected })
    }
}

impl Input for SignUp {
    const READ_ONLY: &[&str] = &[];
}

impl Input for TenantPatch {
    const READ_ONLY: &[&str] = &[];
    const KEEPS_NULLS: bool = true;
}

impl Input for TenantInput {
    const READ_ONLY: &[&str] = &[
        "id",
        "status",
        "action",
        "change_spec",
        "error",
        "error_code",
        "error_kind",
        "next_step",
        "verified",
        "waiting_for",
        "deadline",
        "warnings",
        "deleted_objects",
        "apps",
        "tags",
        "images",
        "apps_in_doubt",
        "app_group",
        "group_version",
        "target_version",
        "last_commit",
        "pin",
        "suspension",
        "deferred",
        "pull_request",
        "exceptions",
        "rollback_to",
        "namespace",
        "adopted",
        "state_key",
        "upgrading",
        "has_conflict",
        "can_call_off",
        "plan",
        "infra",
    ];
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct TenantView {
    pub id: TenantId,
    #[serde(flatten)]
    pub spec: TenantSpec,
    pub status: Status,
    pub action: Action,
    pub change_spec: Option<String>,
    #[serde(flatten)]
    pub trouble: Trouble,
    /// Whether a cluster reported the last change. Without a cluster, `SUCCESS` means that it is in Git.
    pub verified: bool,
    /// While a change waits: what the cluster has yet to show, or what is down.
    pub waiting_for: Vec<String>,
    /// When that wait ends in `FAILED`.
    #[schema(value_type = Option<String>, format = DateTime)]
    pub deadline: Option<Timestamp>,
    /// From the last change: untouched apps that are not well, and objects that were left alone.
    pub warnings: Vec<String>,
    /// The latest objects that Tenantry itself deleted from the cluster.
    pub deleted_objects: Vec<Deletion>,
    /// The folder names of the apps that are in Git.
    pub apps: Vec<AppDir>,
    /// That of each app's first image. An app with no image is not here.
    pub tags: BTreeMap<AppDir, Tag>,
    /// For each app that declares its images, the tag of each.
    pub images: BTreeMap<AppDir, BTreeMap<ImageName, Tag>>,
    /// Those that a push is changing, or was when it was cut off. For them `apps` and `tags` may be behind Git.
    pub apps_in_doubt: Vec<AppDir>,
    pub app_group: Option<GroupId>,
    /// The version that is in Git.
    pub group_version: Option<u64>,
    /// The version that the tenant is being brought to.
    pub target_version: Option<u64>,
    pub last_commit: Option<CommitId>,
    pub pin: Option<Hold>,
    pub suspension: Option<Hold>,
    /// A rollout's change that waits for the tenant's window.
    pub deferred: Option<DeferredChange>,
    /// The one that its change is in.
    pub pull_request: Option<PullRequest>,
    /// By folder, or by the name of an image that has none.
    pub exceptions: BTreeMap<AppOrImage, ExceptionSpec>,
    /// Where a rollback that names no version would take it.
    pub rollback_to: Option<Version>,
    pub namespace: String,
    /// Whether people made its folder.
    pub adopted: bool,
    /// Without one, an adopted tenant's infrastructure is never applied or destroyed.
    pub state_key: Option<StateKey>,
    /// Whether an upgrade has yet to be pushed.
    pub upgrading: bool,
    /// It has failed on a conflict with a hand edit, so a retry can take a side.
    pub has_conflict: bool,
    /// It is being offboarded, and as far as is known nothing has been removed.
    pub can_call_off: bool,
    /// Only in the reply to a request that changes its files.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub plan: Option<TenantPlan>,
    /// The outputs of its infrastructure, without the sensitive ones.
    #[schema(value_type = BTreeMap<String, Value>)]
    pub infra: Vars,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct DeferredChange {
    pub rollout: RolloutId,
    /// When the window opens. Null while a freeze or the rollout holds the change, as `waiting_for` says.
    #[schema(value_type = Option<String>, format = DateTime)]
    pub until: Option<Timestamp>,
}

impl From<&Deferral> for DeferredChange {
    fn from(Deferral { rollout, until }: &Deferral) -> Self {
        let until = match until {
            Until::WindowOpens(at) => Some(*at),
            Until::GroupThaws | Until::RolloutGoesOn => None,
        };
        Self { rollout: rollout.clone(), until }
    }
}

/// One request for a tenant.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct TenantHistory {
    pub version: u64,
    pub requested_by: Option<String>,
    #[schema(value_type = Option<String>, format = DateTime)]
    pub requested_at: Option<Timestamp>,
    pub action: Action,
    pub change_spec: Option<String>,
    /// How it stood when the next request replaced it, or for the newest how it stands now.
    pub status: Status,
    #[serde(flatten)]
    pub spec: TenantSpec,
}

#[derive(Debug, Deserialize, ToSchema)]
pub struct HoldInput {
    pub reason: DisplayText,
}

impl Input for HoldInput {
    const READ_ONLY: &[&str] = &["by", "at"];
}

impl Input for ExceptionSpec {
    const READ_ONLY: &[&str] = &[];
}

#[derive(Debug, Deserialize, ToSchema)]
pub struct SuspensionInput {
    pub reason: DisplayText,
    /// Needed on a plane with no cluster, where only new pods can be held back.
    #[serde(default)]
    pub leave_pods: bool,
}

impl Input for SuspensionInput {
    const READ_ONLY: &[&str] = HoldInput::READ_ONLY;
}
