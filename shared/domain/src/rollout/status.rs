//! Where a rollout stands.

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Rollout;
use super::row::Counts;
use crate::group::Ledger;
use crate::model::failure::Failure;
use crate::model::ids::RolloutId;

/// What changes as a rollout runs.
#[derive(Debug, Clone, PartialEq)]
pub struct Progress {
    pub status: RolloutStatus,
    pub ended_at: Option<Timestamp>,
    pub error: Option<Failure>,
    /// From 0.
    pub wave: usize,
    pub stage: Stage,
    pub approvals: Vec<Approval>,
    /// Why the present wave proves nothing, while it waits for a person to accept that.
    pub hold: Option<String>,
    /// Which metrics gave no value at the last reading of this soak.
    pub unread: Option<String>,
    pub rows: Rows,
    pub rolled_back_by: Option<RolloutId>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum RolloutStatus {
    Running,
    Paused,
    AwaitingApproval,
    Success,
    Failed,
    Cancelled,
    Superseded,
    RolledBack,
}

impl std::fmt::Display for RolloutStatus {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(formatter)
    }
}

/// How far the present wave has come.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    /// The tenants are yet to be sorted into waves.
    Assigning,
    #[default]
    Rolling,
    /// Failed tenants are to be marked again.
    Retrying,
    Soaking {
        until: Timestamp,
    },
    /// The wave's tenants are to be asked for their health.
    Soaked,
    Rechecking,
}

/// How complete the rows of a rollout are that is not running.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Rows {
    /// Tenants that were not reached may lack one, and some may be pending.
    Counting,
    /// Some may be pending.
    #[default]
    Settling,
    /// They never change again.
    Final,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Approval {
    pub wave: usize,
    pub by: String,
    /// It was given although the wave proved nothing.
    #[serde(default)]
    pub waives_proof: bool,
}

impl Rollout {
    /// Who has approved any wave, each once.
    pub fn approvers(&self) -> Vec<String> {
        let mut names = Vec::new();
        for approval in self.progress.approvals.iter().map(|approval| &approval.by) {
            names.extend((!names.contains(approval)).then(|| approval.clone()));
        }
        names
    }

    /// Of the present wave. With `waiving`, only those who knew that it proves nothing.
    pub fn approvers_of_wave(&self, waiving: bool) -> BTreeSet<&str> {
        let counts = |it: &&Approval| it.wave == self.progress.wave && (it.waives_proof || !waiving);
        self.progress.approvals.iter().filter(counts).map(|approval| approval.by.as_str()).collect()
    }

    pub(super) fn is_approved(&self, waiving: bool) -> bool {
        self.approvers_of_wave(waiving).len() >= self.rules(self.progress.wave).approvals_needed().max(waiving.into())
    }

    pub fn is_running(&self) -> bool {
        self.progress.status == RolloutStatus::Running
    }

    /// Whether it has ended, and the record of its tenants is yet to be finished.
    pub fn is_closing(&self) -> bool {
        !self.is_open() && self.progress.status != RolloutStatus::Success && self.progress.rows != Rows::Final
    }

    /// Whether the stored rows say all that there is to say for now.
    pub fn has_current_rows(&self) -> bool {
        self.is_running() || !(self.is_open() || self.is_closing())
    }

    /// One that is paused, or awaits approval or pull requests, has none.
    pub fn has_execution(&self) -> bool {
        (self.is_running() || self.is_closing()) && !self.awaits_reviews()
    }

    pub fn is_open(&self) -> bool {
        matches!(self.progress.status, RolloutStatus::Running | RolloutStatus::Paused | RolloutStatus::AwaitingApproval)
    }

    pub fn is_newest(&self, ledger: &Ledger) -> bool {
        match self.rotation() {
            Some(_) => ledger.rolling().secrets.rollout.as_ref() == Some(self.id()),
            None => self.terms.sequence == ledger.rolling().sequence,
        }
    }

    /// For the rollout that was the newest until another was started.
    pub fn supersede(&mut self, now: Timestamp) {
        if self.is_open() {
            self.end(RolloutStatus::Superseded, now);
        }
    }

    pub(super) fn end(&mut self, status: RolloutStatus, now: Timestamp) {
        (self.progress.status, self.progress.ended_at, self.progress.hold) = (status, Some(now), None);
        if self.is_closing() {
            self.renew_execution(now);
        }
    }

    /// For a rollout that has ended, once each of its tenants has a row.
    pub fn count_rows(&mut self, counts: Counts) {
        self.progress.rows = if counts.pending == 0 { Rows::Final } else { Rows::Settling };
    }
}
