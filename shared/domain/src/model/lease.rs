use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::ids::RunId;

/// Longer than any task's `TimeoutSeconds` in the state machines, so an expired lease has no step running under it.
pub const STEP_LEASE: SignedDuration = SignedDuration::from_mins(6);

/// Work that was taken over this many times is failed instead of restarted.
pub const MOST_TAKEOVERS: u32 = 3;

/// One run's right to work on something, until a time.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Lease {
    pub run: RunId,
    pub expires_at: Timestamp,
}

impl Lease {
    pub fn new(run: &RunId, now: Timestamp) -> Self {
        Self { run: run.clone(), expires_at: now + STEP_LEASE }
    }

    pub fn has_expired(&self, now: Timestamp) -> bool {
        self.expires_at <= now
    }
}
