//! Pull requests, for planes whose branch takes no push.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::failure::{Code, Failure};
use super::git::RefName;
use super::ids::CommitId;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct PullRequest {
    pub number: u64,
    pub url: String,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum RequestState {
    Open,
    Merged,
    Closed,
}

/// A tenant's part in a pull request. The branch is noted before anything is pushed, so a crash opens no second.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Review {
    pub branch: RefName,
    pub published: Option<Published>,
}

/// What the request is known to hold for the tenant.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Published {
    pub request: PullRequest,
    /// When the tenant was first planned into it.
    pub at: Timestamp,
    /// The commit of the plane's branch that it was planned on.
    pub base: CommitId,
    /// The tree of the tenant's folder as Tenantry proposed it, or `None` for its removal.
    pub folder: Option<String>,
}

impl Review {
    pub fn request(&self) -> Option<&PullRequest> {
        Some(&self.published.as_ref()?.request)
    }
}

impl PullRequest {
    /// `what` is what became of it.
    pub fn failure(&self, what: &str) -> Failure {
        let next_step = "To open another, retry. To do without the change, roll back.";
        Failure::new(Code::PullRequestClosed, format!("the pull request {} {what}", self.url), next_step)
    }
}
