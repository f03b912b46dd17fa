//! A tenant's request: the record that operators set, and that other programs may overwrite.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::Invalid;
use crate::model::ids::{DisplayText, PlaneId, TierName};
use crate::model::inputs::{Settings, check_labels};
use crate::model::request::{Action, Status};
use crate::model::window::Window;

/// What an operator sets.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct TenantSpec {
    pub app_plane: PlaneId,
    #[serde(default)]
    pub display_name: Option<DisplayText>,
    #[serde(default)]
    pub labels: BTreeMap<String, String>,
    /// Without one, it has its group's `default_tier`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tier: Option<TierName>,
    #[serde(flatten)]
    pub settings: Settings,
    /// A rollout's change waits for it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub window: Option<Window>,
    /// A protected tenant cannot be offboarded.
    #[serde(default)]
    pub protected: bool,
}

impl TenantSpec {
    pub fn on(app_plane: PlaneId) -> Self {
        Self {
            app_plane,
            display_name: None,
            labels: BTreeMap::new(),
            tier: None,
            settings: Settings::default(),
            window: None,
            protected: false,
        }
    }

    /// Whether the two give a tenant the same files.
    pub fn has_same_values(&self, other: &Self) -> bool {
        (&self.tier, &self.settings) == (&other.tier, &other.settings)
    }

    pub fn check(&self) -> Result<(), Invalid> {
        check_labels("labels", &self.labels)?;
        self.window.iter().try_for_each(Window::check)?;
        self.settings.check()
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct TenantRequest {
    pub spec: TenantSpec,
    pub action: Action,
    pub change_spec: Option<String>,
    /// Offboarding also destroys data that it would otherwise keep.
    pub purge: bool,
    pub status: Status,
    pub version: u64,
    /// Raised to wake the router when nothing else in the record changes.
    pub attempt: u64,
    pub requested_by: Option<String>,
    pub requested_at: Option<Timestamp>,
    /// While the status is READY by Tenantry's own hand, a fingerprint of the request.
    pub queued: Option<String>,
    /// Why the stored request could not be read. The other fields are then stand-ins made from the state.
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
