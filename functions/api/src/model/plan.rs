//! What a change would do, and the requests that start a propagation or an upgrade.

use serde::{Deserialize, Serialize};
use tenantry_domain::model::app_changes::AppChanges;
use tenantry_domain::model::consent::Side;
use tenantry_domain::model::ids::{GroupId, PlaneId, TenantId};
use tenantry_domain::model::request::Route;
use tenantry_domain::model::version::Version;
use tenantry_ops::preview::{LossList, Skip};
use utoipa::ToSchema;

use super::{FailedTenant, Input, Trouble};

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct PlanPage {
    /// For `propagate`'s `plan_id`.
    pub id: String,
    pub items: Vec<PlanItem>,
    pub next: Option<String>,
}

/// What a rollout would do to one tenant.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct PlanItem {
    pub tenant: TenantId,
    pub app_plane: PlaneId,
    /// Null for a tenant that is skipped.
    pub route: Option<Route>,
    pub skipped: Option<Skip>,
    pub from_version: Option<u64>,
    pub to_version: u64,
    /// Another group only if a plane's move is rolled back.
    pub to_group: GroupId,
    /// If a rollback makes or made `to_version`, the version that this is a copy of.
    pub copy_of: Option<u64>,
    /// The folders that are from an earlier template, or have earlier values. Only an upgrade changes them.
    pub behind: Vec<String>,
    #[serde(flatten)]
    pub changes: AppChanges,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct PlanSummary {
    /// For `propagate`'s `plan_id`.
    pub id: String,
    pub version: u64,
    /// The tenants by what happens to them, the largest set first.
    pub groups: Vec<PlanGroup>,
    /// How many tenants change and are in none of `groups`, because the reply had no room. The plan's pages have them.
    #[serde(default)]
    pub unlisted: usize,
    /// How many tenants would finish their onboarding first, which can run Terraform.
    pub onboardings: usize,
    /// How many tenants each wave would take.
    pub waves: Vec<usize>,
    #[serde(flatten)]
    pub losses: LossList,
    /// What else the rollout does, such as dropping drafts or carrying an upgrade on.
    pub notes: Vec<String>,
    /// How many tenants have folders from an earlier template, or with earlier values.
    pub behind: usize,
    /// The first 200 tenants that would fail, as on a conflict with a hand edit.
    pub failures: Vec<FailedTenant>,
    pub failure_count: usize,
    /// Waves that match no tenant, and the group's own, with the findings of the template checks.
    pub warnings: Vec<String>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct PlanGroup {
    pub skipped: Option<Skip>,
    #[serde(flatten)]
    pub changes: AppChanges,
    /// Only in a rollback's plan.
    pub from_version: Option<u64>,
    /// These three are as in a [`PlanItem`].
    pub to_version: u64,
    pub to_group: GroupId,
    pub copy_of: Option<u64>,
    pub tenants: Vec<TenantId>,
}

/// What a request would do to its tenant.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct TenantPlan {
    pub to: Option<Version>,
    #[serde(flatten)]
    pub changes: AppChanges,
    #[serde(flatten)]
    pub losses: LossList,
    pub notes: Vec<String>,
    /// Why it would fail.
    #[serde(flatten)]
    pub trouble: Trouble,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct PlanDiff {
    /// A unified diff of the tenant's folder. Empty if nothing changes, or the tenant would fail.
    pub diff: String,
    /// Why it would fail.
    #[serde(flatten)]
    pub trouble: Trouble,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct PropagateInput {
    /// Refuses the propagation if the group has changed since this plan.
    pub plan_id: Option<String>,
    /// Allows it to remove an app that holds a volume claim, or every app.
    #[serde(default)]
    pub confirm_removal: bool,
}

impl Input for PropagateInput {
    const READ_ONLY: &[&str] = &[];
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct UpgradeInput {
    /// Refuses the upgrade if the group has changed since this plan.
    pub plan_id: Option<String>,
    /// Allows it to remove a volume claim, a namespace, or every app.
    #[serde(default)]
    pub confirm_removal: bool,
    /// Whose lines to keep in each conflict. Without it, a conflict fails its tenant.
    pub take: Option<Side>,
}

impl Input for UpgradeInput {
    const READ_ONLY: &[&str] = &[];
}
