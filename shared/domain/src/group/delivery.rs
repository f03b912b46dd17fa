use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Strategy;
use crate::Invalid;
use crate::model::ids::AppDir;

/// A group's say in how its changes reach tenants. Runs follow the latest save, whatever version they apply.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Delivery {
    /// How long a cluster may take to show a change. 45 minutes by default.
    #[serde(default)]
    pub deadline_seconds: Option<u32>,
    /// The apps, by folder, that get the group's secret where a tenant has none of its own.
    #[serde(default)]
    pub shared_secrets: Vec<AppDir>,
    /// Without one, a rollout is one wave.
    #[serde(default)]
    pub strategy: Option<Strategy>,
}

impl Delivery {
    /// A real onboarding takes 7 to 40 minutes.
    const DEFAULT_DEADLINE_SECONDS: u32 = 45 * 60;
    /// With the longest build, this still fits in one execution of the pipeline.
    const LONGEST_DEADLINE_SECONDS: u32 = 110 * 60;

    pub fn deadline(&self) -> jiff::SignedDuration {
        jiff::SignedDuration::from_secs(self.deadline_seconds.unwrap_or(Self::DEFAULT_DEADLINE_SECONDS).into())
    }

    pub fn check(&self) -> Result<(), Invalid> {
        let (most, apps) = (Self::LONGEST_DEADLINE_SECONDS, crate::model::limits::APPS_IN_GROUP);
        if self.deadline_seconds.is_some_and(|seconds| !(1..=most).contains(&seconds)) {
            return Err(Invalid::new("deadline_seconds", format!("use 1 to {most}")));
        }
        if self.shared_secrets.len() > apps {
            return Err(Invalid::new("shared_secrets", format!("the limit is {apps} apps")));
        }
        self.strategy.iter().try_for_each(Strategy::check)
    }
}
