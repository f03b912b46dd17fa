//! Why a change failed. Programs go by the code and its kind, and people by the words.

use jiff::SignedDuration;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::clip;

/// Why a change failed, and what to do about it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Failure {
    #[serde(default)]
    pub code: Code,
    #[serde(default)]
    pub kind: Kind,
    pub cause: String,
    pub next_step: String,
    /// How long the service has asked to be left alone.
    #[serde(skip)]
    pub retry_after: Option<SignedDuration>,
}

/// The name of a failure, which keeps its meaning from release to release.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = FailureCode)]
pub enum Code {
    GitUnreachable,
    ClusterUnreachable,
    ServiceUnavailable,

    GitAccess,
    PushRejected,
    ClusterAccess,
    ServiceAccess,
    QuotaExceeded,

    RepositoryMissing,
    RevisionMissing,
    BranchMissing,
    FolderMissing,
    NameTaken,
    InvalidRequest,
    InvalidRecord,
    RecordOutdated,
    InvalidTemplate,
    InvalidFiles,
    InvalidSecret,
    UnknownTier,

    HandEditConflict,
    ImageOverridden,
    AppNeeded,
    UnconfirmedLoss,
    TenantProtected,
    GroupFrozen,
    NotPromoted,
    ChangeUndone,
    PullRequestClosed,
    Interrupted,

    BuildFailed,
    SyncFailed,
    WrongImage,
    DeadlinePassed,
    MetricOutOfBounds,
    MetricMissing,
    TenantsFailed,

    // Only the API refuses with these.
    NotSignedIn,
    Forbidden,
    NotFound,
    Conflict,
    StaleWrite,

    /// Also what a failure has that was stored with no code.
    #[default]
    Internal,
}

/// What it takes to get past a failure.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = FailureKind)]
pub enum Kind {
    /// Time: a service that Tenantry needs is down.
    Outage,
    /// A credential or a right.
    Access,
    /// Mending a request, a record or a file.
    Invalid,
    /// A person's choice.
    Decision,
    /// Mending what was built or deployed.
    Unhealthy,
    #[default]
    Internal,
}

impl Code {
    pub fn kind(self) -> Kind {
        match self {
            Self::GitUnreachable | Self::ClusterUnreachable | Self::ServiceUnavailable => Kind::Outage,
            Self::GitAccess
            | Self::PushRejected
            | Self::ClusterAccess
            | Self::ServiceAccess
            | Self::QuotaExceeded
            | Self::NotSignedIn
            | Self::Forbidden => Kind::Access,
            Self::RepositoryMissing
            | Self::RevisionMissing
            | Self::BranchMissing
            | Self::FolderMissing
            | Self::NameTaken
            | Self::InvalidRequest
            | Self::InvalidRecord
            | Self::RecordOutdated
            | Self::InvalidTemplate
            | Self::InvalidFiles
            | Self::InvalidSecret
            | Self::UnknownTier
            | Self::NotFound => Kind::Invalid,
            Self::HandEditConflict
            | Self::ImageOverridden
            | Self::AppNeeded
            | Self::UnconfirmedLoss
            | Self::TenantProtected
            | Self::GroupFrozen
            | Self::NotPromoted
            | Self::ChangeUndone
            | Self::PullRequestClosed
            | Self::Interrupted
            | Self::Conflict
            | Self::StaleWrite => Kind::Decision,
            Self::BuildFailed
            | Self::SyncFailed
            | Self::WrongImage
            | Self::DeadlinePassed
            | Self::MetricOutOfBounds
            | Self::MetricMissing
            | Self::TenantsFailed => Kind::Unhealthy,
            Self::Internal => Kind::Internal,
        }
    }
}

impl std::fmt::Display for Code {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(formatter)
    }
}

impl Failure {
    pub fn new(code: Code, cause: impl AsRef<str>, next_step: impl Into<String>) -> Self {
        let (cause, next_step) = (clip(cause.as_ref(), 2_000), next_step.into());
        Self { code, kind: code.kind(), cause, next_step, retry_after: None }
    }

    pub fn abandoned() -> Self {
        let cause = format!("the work stopped {} times before it could finish", crate::model::lease::MOST_TAKEOVERS);
        Self::new(Code::Internal, cause, "Look in the functions' logs for timeouts and crashes, then retry.")
    }

    pub fn interrupted() -> Self {
        let next_step = "Run `tenantry drift` to see what has happened since, and retry if it is still wanted.";
        Self::new(Code::Interrupted, "this was under way in the backup that was restored", next_step)
    }

    pub fn outdated() -> Self {
        let cause = "Tenantry changed this tenant's folder after the backup that its record is from";
        Self::new(Code::RecordOutdated, cause, "Save its group as it last was, and then run `tenantry adopt`.")
    }

    pub fn unreadable(defect: &str) -> Self {
        let cause = format!("the request in the table is not valid: {defect}");
        Self::new(Code::InvalidRequest, cause, "Write a corrected request.")
    }

    /// Whether trying again later can help with nothing changed.
    pub fn may_pass(&self) -> bool {
        self.kind == Kind::Outage
    }
}

impl std::fmt::Display for Failure {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{}. {}", self.cause.trim_end_matches('.'), self.next_step)
    }
}
