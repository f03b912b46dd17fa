//! Naming a version of a group.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::ids::GroupId;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Version {
    pub group: GroupId,
    pub version: u64,
}

/// Bringing running apps and `base/` to a version's template and values.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Upgrade {
    /// Earlier than the target's if a newer rollout carries the upgrade on.
    pub version: u64,
}
