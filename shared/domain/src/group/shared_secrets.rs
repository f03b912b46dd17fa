use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::model::entry::VersionId;
use crate::model::ids::{AppDir, RolloutId};

/// Which versions of a group's own entries go out, and which have passed its waves.
///
/// They go out beside the group's versions, so a rotation ships no draft, and ends no other rollout.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct SharedSecrets {
    /// The latest that were found.
    pub rolling: BTreeMap<AppDir, VersionId>,
    /// The rollout that carries those, unless no tenant lacked them.
    pub rollout: Option<RolloutId>,
    /// What a tenant gets outside a wave.
    pub released: BTreeMap<AppDir, VersionId>,
}

impl SharedSecrets {
    pub fn is_released(&self, app: &AppDir, version: &VersionId) -> bool {
        self.released.get(app) == Some(version) && self.rolling.get(app) == Some(version)
    }
}
