use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Follow, Notify, Strategy};
use crate::Invalid;
use crate::model::ids::{AppDir, GroupId, ImageName};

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
    /// It takes only the tags that this group has released.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub promote_from: Option<GroupId>,
    /// It takes each release of `promote_from` by itself.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub auto_promote: bool,
    /// By image name.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    #[schema(value_type = BTreeMap<String, Follow>)]
    pub follow: BTreeMap<ImageName, Follow>,
    /// Nobody approves their own rollout, and weakening its gates needs `manage_protection`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub protected: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub notify: Option<Notify>,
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
        if self.auto_promote && self.promote_from.is_none() {
            return Err(Invalid::new("auto_promote", "name the group to follow in promote_from"));
        }
        if !self.follow.is_empty() && self.promote_from.is_some() {
            return Err(Invalid::new(
                "follow",
                "a group with promote_from takes its tags from there; use auto_promote",
            ));
        }
        for (image, follow) in &self.follow {
            follow.check().map_err(|problem| Invalid::new(format!("follow.{image}"), problem))?;
        }
        self.strategy.iter().try_for_each(Strategy::check)
    }

    /// What `next` lets through that this does not, if anything.
    pub fn weakening(&self, next: &Self) -> Option<String> {
        if self.protected && !next.protected {
            return Some("lifting the protection".to_owned());
        }
        if self.promote_from.is_some() && self.promote_from != next.promote_from {
            return Some("changing promote_from".to_owned());
        }
        self.strategy.clone().unwrap_or_default().weakening(&next.strategy.clone().unwrap_or_default())
    }
}
