//! What a propagation would do, and the request that starts one.

use serde::{Deserialize, Serialize};
use tenantry_domain::ids::{AppDir, PlaneId, TenantId};
use tenantry_domain::manifest::Side;
use tenantry_domain::plan::AppChanges;
use tenantry_domain::request::Route;
use utoipa::ToSchema;

use super::{FailedTenant, Input, Trouble};

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct PlanPage {
    /// For `propagate`'s `plan_id`.
    pub id: String,
    pub items: Vec<PlanItem>,
    pub next: Option<String>,
}

/// What propagating the group's present version would do to one tenant.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct PlanItem {
    pub tenant: TenantId,
    pub app_plane: PlaneId,
    /// Null for a tenant that is skipped.
    pub route: Option<Route>,
    pub skipped: Option<Skip>,
    pub from_version: Option<u64>,
    pub to_version: u64,
    /// The folders that are from an earlier template, or have earlier values. Only an upgrade changes them.
    pub behind: Vec<String>,
    #[serde(flatten)]
    pub changes: AppChanges,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Skip {
    Offboarding,
    Pinned,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct PlanSummary {
    /// For `propagate`'s `plan_id`.
    pub id: String,
    pub version: u64,
    /// The tenants by what happens to them, the largest set first.
    pub groups: Vec<PlanGroup>,
    /// How many tenants would finish their onboarding first, which can run Terraform.
    pub onboardings: usize,
    /// How many tenants each wave would take.
    pub waves: Vec<usize>,
    /// The first 200.
    pub lost_edits: Vec<LostEdit>,
    pub lost_edit_count: usize,
    /// Why `propagate` needs `confirm_removal`. Empty if it does not.
    pub confirmations: Vec<String>,
    /// What could not be read. Hand edits and volume claims there are not listed.
    pub unread: Vec<String>,
    /// How many tenants have folders from an earlier template, or with earlier values.
    pub behind: usize,
    /// For an upgrade, the first 200 tenants that would fail, as on a conflict with a hand edit.
    pub failures: Vec<FailedTenant>,
    pub failure_count: usize,
    /// The group's, with the findings of the template checks.
    pub warnings: Vec<String>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct PlanGroup {
    pub skipped: Option<Skip>,
    #[serde(flatten)]
    pub changes: AppChanges,
    pub tenants: Vec<TenantId>,
}

/// Files that were added or changed by hand, in an app that the tenant would lose.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct LostEdit {
    pub tenant: TenantId,
    pub app: AppDir,
    pub files: Vec<String>,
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
