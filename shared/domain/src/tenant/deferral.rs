//! A rollout's change that waits for the tenant's window.
//!
//! The wait is only this record: the target stays where it is, so no other change of the tenant brings the rollout's along.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Tenant;
use crate::model::ids::RolloutId;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Deferral {
    pub rollout: RolloutId,
    pub until: Until,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Until {
    WindowOpens(Timestamp),
    GroupThaws,
    /// It is paused, or has halted.
    RolloutGoesOn,
}

impl std::fmt::Display for Deferral {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "the change of rollout {} waits ", self.rollout)?;
        match self.until {
            Until::WindowOpens(at) => write!(formatter, "for the window that opens at {at:.0}"),
            Until::GroupThaws => formatter.write_str("until the group is thawed, and then for the window"),
            Until::RolloutGoesOn => formatter.write_str("until that rollout goes on, and then for the window"),
        }
    }
}

impl Tenant {
    /// When its window next opens. `None` while a rollout may change it, as always before its onboarding has ended.
    pub fn closed_until(&self, now: Timestamp) -> Option<Timestamp> {
        let spec = self.desired().accepted_spec.as_ref().filter(|_| self.life().is_onboarded())?;
        spec.window.as_ref()?.closed_until(now)
    }

    /// For a window that has been changed.
    pub(super) fn renew_deferral(&mut self, now: Timestamp) {
        let opening = self.closed_until(now).unwrap_or(now);
        if let Some(Deferral { until: Until::WindowOpens(at), .. }) = &mut self.state.desired.deferral {
            *at = opening;
        }
    }
}
