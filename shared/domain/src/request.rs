//! What tenant and plane requests share: the fields that start work, and how work ends.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::clip;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Status {
    Ready,
    InProgress,
    Success,
    Failed,
    Deleted,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Onboarding,
    Offboarding,
}

/// The way through the pipeline. When requests for a tenant merge, the greater route wins.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Route {
    AppUpdate,
    Onboarding,
    Offboarding,
    Plane,
}

impl std::fmt::Display for Route {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(formatter)
    }
}

/// Why a change failed, and what to do about it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Failure {
    pub cause: String,
    pub next_step: String,
    /// The change collides with a hand edit, so taking a side gets it through.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_conflict: bool,
}

impl Failure {
    pub fn new(cause: impl AsRef<str>, next_step: impl Into<String>) -> Self {
        Self { cause: clip(cause.as_ref(), 2_000), next_step: next_step.into(), is_conflict: false }
    }

    pub fn abandoned() -> Self {
        let cause = format!("the work stopped {} times before it could finish", crate::lease::MOST_TAKEOVERS);
        Self::new(cause, "Look in the functions' logs for timeouts and crashes, then retry.")
    }

    pub fn unreadable(defect: &str) -> Self {
        Self::new(format!("the request in the table is not valid: {defect}"), "Write a corrected request.")
    }
}

impl std::fmt::Display for Failure {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{}. {}", self.cause.trim_end_matches('.'), self.next_step)
    }
}
