//! A tenant's two records: the request, which other programs may overwrite, and the state, which is Tenantry's.

mod adoption;
mod flow;
#[cfg(test)]
mod flow_tests;
mod intake;
mod journal;
mod observed;
mod planning;
mod reprieve;
mod restored;
mod target;

use std::collections::{BTreeMap, BTreeSet};

pub use adoption::{Adoption, StateKey};
pub use intake::Accepted;
use jiff::Timestamp;
pub use journal::{Journal, Stage};
pub use observed::{Deletion, Report};
pub use reprieve::Removed;
pub use restored::{Aftermath, LaterCommit};
use serde::{Deserialize, Serialize};
pub use target::{Mark, Target};
use utoipa::ToSchema;

use crate::Invalid;
use crate::claim::{Claim, Finished};
use crate::model::applied::{Applied, Commit, Pending};
use crate::model::exception::{Exceptions, Pin};
use crate::model::failure::Failure;
use crate::model::history::History;
use crate::model::ids::{DisplayText, PlaneId, TenantId};
use crate::model::inputs::{Settings, check_labels};
use crate::model::part::Part;
use crate::model::request::{Action, Route, Status};
use crate::model::unverified::Unverified;
use crate::provisioning::Infra;

#[derive(Debug, Clone, PartialEq)]
pub struct Tenant {
    pub id: TenantId,
    pub request: TenantRequest,
    pub state: TenantState,
}

/// What an operator sets. Changing it starts no work.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct TenantSpec {
    pub app_plane: PlaneId,
    #[serde(default)]
    pub display_name: Option<DisplayText>,
    #[serde(default)]
    pub labels: BTreeMap<String, String>,
    #[serde(flatten)]
    pub settings: Settings,
    /// A protected tenant cannot be offboarded.
    #[serde(default)]
    pub protected: bool,
}

impl TenantSpec {
    pub fn on(app_plane: PlaneId) -> Self {
        Self { app_plane, display_name: None, labels: BTreeMap::new(), settings: Settings::default(), protected: false }
    }

    pub fn check(&self) -> Result<(), Invalid> {
        check_labels("labels", &self.labels)?;
        self.settings.check()
    }
}

impl Tenant {
    /// Without the parts that can be large, for holding a whole group's tenants in memory.
    pub fn without_bulk(&self) -> Self {
        let mut slim = self.clone();
        let Self { request, state, .. } = &mut slim;
        (request.spec.settings, state.infra, state.report, state.journal, state.history) = Default::default();
        state.accepted_spec = None;
        state.applied.iter_mut().for_each(|applied| applied.apps.clear());
        slim
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TenantRequest {
    #[serde(flatten)]
    pub spec: TenantSpec,
    pub action: Action,
    #[serde(default)]
    pub change_spec: Option<String>,
    /// Offboarding also destroys data that it would otherwise keep.
    #[serde(default)]
    pub purge: bool,
    pub status: Status,
    #[serde(default)]
    pub version: u64,
    /// Raised to wake the router when nothing else in the record changes.
    #[serde(default)]
    pub attempt: u64,
    #[serde(default)]
    pub requested_by: Option<String>,
    #[serde(default)]
    pub requested_at: Option<Timestamp>,
    /// While the status is READY by Tenantry's own hand, a fingerprint of the request.
    #[serde(default)]
    pub queued: Option<String>,
    /// Why the stored request could not be read. The other fields are then stand-ins made from the state.
    #[serde(skip)]
    pub defect: Option<String>,
}

impl TenantRequest {
    pub fn new(spec: TenantSpec, status: Status) -> Self {
        Self {
            spec,
            action: Action::Onboarding,
            change_spec: None,
            purge: false,
            status,
            version: 0,
            attempt: 0,
            requested_by: None,
            requested_at: None,
            queued: None,
            defect: None,
        }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct TenantState {
    /// The plane that the tenant is a member of. It has none before it is enrolled and after it is deleted.
    pub plane: Option<PlaneId>,
    pub onboarded: bool,
    pub deleted: bool,
    pub adoption: Option<Adoption>,
    /// As the API last set it, so that a request without the field does not lift the protection.
    pub protected: bool,
    /// The last request of an earlier tenant with this id. A copy of one of its requests is not this tenant's.
    pub predecessor_version: u64,
    /// When that tenant was gone. No secret from before then is this tenant's.
    pub predecessor_left_at: Option<Timestamp>,
    /// Unknown if an earlier release made the record.
    pub created_at: Option<Timestamp>,
    pub deleted_at: Option<Timestamp>,
    pub accepted: Option<Accepted>,
    pub accepted_spec: Option<TenantSpec>,
    /// Chosen by the first claim, then moved by rollouts.
    pub target: Option<Target>,
    pub pin: Option<Pin>,
    pub exceptions: Exceptions,
    pub owed: Option<Owed>,
    pub claim: Option<Claim>,
    pub takeovers: u32,
    pub failed: Option<Failed>,
    pub applied: Option<Applied>,
    /// A push that was about to be made, and may or may not have landed.
    pub pending: Option<Pending>,
    pub last_commit: Option<Commit>,
    pub history: History,
    /// The [`Applied::seal`] of the last tree that was seen to hold what is applied.
    pub seal: Option<String>,
    pub unverified: Option<Unverified>,
    /// Whether the cluster showed the last change that was pushed.
    pub verified: bool,
    /// An onboarding got as far as the cluster, so going on with it needs no build.
    pub build_is_done: bool,
    pub report: Report,
    pub journal: Journal,
    pub infra: Infra,
    pub finished: Option<Finished>,
    /// Set while the record is from a backup that lacks later pushes, with the folders that those rendered.
    pub outdated: Option<BTreeSet<Part>>,
    /// The stored state could not be read, and this one stands in for it. It has failed, and is never written.
    #[serde(skip)]
    pub is_stand_in: bool,
}

/// Accepted work that no run has claimed yet.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Owed {
    pub route: Route,
    /// Another program asked for the apps to be updated, which means the newest version that it may have.
    pub to_latest: bool,
    pub operator: String,
    /// A fingerprint of the request. A READY request that does not match it was written by another program.
    pub request: String,
    /// All that is asked for is the look after a soak, which needs no Git.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_only_recheck: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Failed {
    /// The work that is left undone. The next request includes it.
    pub route: Option<Route>,
    pub error: Failure,
}
