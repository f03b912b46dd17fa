//! The execution of the state machine that drives a rollout.
//!
//! Nothing stays in flight unexplained. An execution shows life at each step, and one that shows none is replaced. The
//! third that dies in a row fails the rollout.

use std::collections::BTreeSet;

use jiff::Timestamp;

use super::Rollout;
use super::status::RolloutStatus;
use crate::model::failure::Failure;
use crate::model::lease::{MOST_TAKEOVERS, STEP_LEASE};

const LINKS_KEPT: usize = 20;

#[derive(Debug, Clone, PartialEq)]
pub struct Execution {
    /// Only the execution that was started for this generation drives the rollout.
    pub generation: u64,
    /// When it counts as dead, unless it shows life before.
    pub expires_at: Timestamp,
    pub takeovers: u32,
    /// The links of the pull requests that are all it waits for. It has no execution meanwhile.
    pub awaits: BTreeSet<String>,
}

impl Rollout {
    /// Records that a step went through, and that the next comes at `until`. The lease moves only when half of it
    /// would be gone by then, to spare a write a poll.
    pub fn show_life(&mut self, until: Timestamp) {
        self.execution.takeovers = 0;
        if self.execution.expires_at < until + STEP_LEASE / 2 {
            self.execution.expires_at = until + STEP_LEASE;
        }
    }

    /// Has it run, in a new execution.
    pub(super) fn hand_over(&mut self, now: Timestamp) {
        (self.progress.status, self.progress.ended_at) = (RolloutStatus::Running, None);
        self.renew_execution(now);
    }

    pub fn renew_execution(&mut self, now: Timestamp) {
        self.execution.awaits.clear();
        self.execution.generation += 1;
        self.execution.expires_at = now + STEP_LEASE;
    }

    /// Ends the execution, since each tenant that is under way waits for one of these.
    pub fn await_reviews(&mut self, links: BTreeSet<String>) {
        self.execution.awaits = links.into_iter().take(LINKS_KEPT).collect();
    }

    pub fn awaits_reviews(&self) -> bool {
        (self.is_running() || self.is_closing()) && !self.execution.awaits.is_empty()
    }

    /// Restarts a rollout whose execution showed no life by `cutoff`.
    pub fn recover(&mut self, cutoff: Timestamp, now: Timestamp) {
        if !self.has_execution() || self.execution.expires_at > cutoff {
            return;
        }
        self.execution.takeovers += 1;
        if self.is_running() && self.execution.takeovers >= MOST_TAKEOVERS {
            self.progress.error = Some(Failure::abandoned());
            self.end(RolloutStatus::Failed, now);
        } else {
            self.renew_execution(now);
        }
    }

    /// For a rollout from a backup. One that waits for a person goes on waiting.
    pub fn interrupt(&mut self, now: Timestamp) {
        // Step Functions refuses the names of the executions that it may have had since.
        self.execution.generation = self.execution.generation.max(now.as_second().unsigned_abs());
        if self.is_running() {
            self.progress.error = Some(Failure::interrupted());
            self.end(RolloutStatus::Failed, now);
        }
    }
}
