//! Waiting for a cluster: when a series of looks amounts to success or to failure.

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use crate::clip;
use crate::model::failure::Failure;

/// Argo CD can say Healthy for a moment right after a sync, so good news must last this long.
pub(crate) const CONFIRMATION: SignedDuration = SignedDuration::from_secs(1);
/// Rides out an access entry that is seconds old, and an error that describes the commit before ours.
const FAULT_PATIENCE: SignedDuration = SignedDuration::from_secs(15);
/// The tenant's state stays small.
const MOST_REASONS: usize = 5;

/// One reason why a look did not pass.
#[derive(Debug, Clone, PartialEq)]
pub enum Finding {
    /// May mend itself until the deadline.
    Waiting(String),
    /// Fails the change if it lasts.
    Fault(Failure),
    /// A fault that Argo CD has been asked to look at again, and that may be stale.
    Rechecking(String),
    /// Fails the change at once.
    Fatal(Failure),
}

impl Finding {
    /// The first few in words, and how many more there are.
    pub fn summary(findings: &[Self]) -> Vec<String> {
        let reason = |finding: &Self| match finding {
            Self::Waiting(reason) | Self::Rechecking(reason) => reason.clone(),
            Self::Fault(failure) | Self::Fatal(failure) => failure.cause.clone(),
        };
        let more = (findings.len() > MOST_REASONS).then(|| format!("{} more", findings.len() - MOST_REASONS));
        findings.iter().take(MOST_REASONS).map(reason).chain(more).collect()
    }
}

#[derive(Debug, Clone, PartialEq)]
pub enum Verdict {
    Passed,
    Wait,
    Failed(Failure),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Watch {
    pub deadline: Timestamp,
    pub waiting_for: Vec<String>,
    good_since: Option<Timestamp>,
    faulty_since: Option<Timestamp>,
}

impl Watch {
    pub fn until(deadline: Timestamp) -> Self {
        Self { deadline, waiting_for: Vec::new(), good_since: None, faulty_since: None }
    }

    /// The last look was good, so the next may pass the change.
    pub(crate) fn is_confirming(&self) -> bool {
        self.good_since.is_some()
    }

    /// Whether a look at `time` could pass the change, or fail it for a fault that has lasted or for its deadline.
    pub fn may_end_at(&self, time: Timestamp) -> bool {
        self.is_confirming() || self.faulty_since.is_some() || self.deadline <= time
    }

    /// Takes in one look. `None` means that the deadline has passed, and there is no fault to blame.
    pub fn observe(&mut self, findings: &[Finding], now: Timestamp) -> Option<Verdict> {
        self.waiting_for = Finding::summary(findings).iter().map(|reason| clip(reason, 250)).collect();
        let fault = findings.iter().find_map(|it| if let Finding::Fault(failure) = it { Some(failure) } else { None });
        let is_rechecking = findings.iter().any(|it| matches!(it, Finding::Rechecking(_)));
        self.faulty_since = (fault.is_some() || is_rechecking).then(|| self.faulty_since.unwrap_or(now));
        self.good_since = findings.is_empty().then(|| self.good_since.unwrap_or(now));
        let has_lasted = |since: Option<Timestamp>, time| since.is_some_and(|since| since + time <= now);
        let is_late = self.deadline <= now;

        if let Some(Finding::Fatal(failure)) = findings.iter().find(|it| matches!(it, Finding::Fatal(_))) {
            return Some(Verdict::Failed(failure.clone()));
        }
        match fault {
            Some(failure) if is_late || has_lasted(self.faulty_since, FAULT_PATIENCE) => {
                Some(Verdict::Failed(failure.clone()))
            }
            _ if has_lasted(self.good_since, CONFIRMATION) => Some(Verdict::Passed),
            _ => (!is_late || findings.is_empty()).then_some(Verdict::Wait),
        }
    }
}
