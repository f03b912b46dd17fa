use jiff::SignedDuration;
use reqwest::StatusCode;
use tenantry_domain::describe;
use tenantry_domain::doctor::Defect;
use tenantry_domain::model::failure::{Code, Failure, Kind};
use tenantry_domain::model::git::{GitUrl, RefName};
use tenantry_domain::model::ids::CommitId;

type Cause = Box<dyn std::error::Error + Send + Sync>;

#[derive(Debug, thiserror::Error)]
#[error("{url}")]
pub struct Error {
    pub url: GitUrl,
    #[source]
    pub fault: Fault,
}

#[derive(Debug, thiserror::Error)]
pub enum Fault {
    #[error("authentication failed: the host refused the credential, so the token is wrong or has expired")]
    CredentialRefused,
    #[error("authentication is needed, and the Git secret has no credential for {0}")]
    CredentialMissing(String),
    #[error("the Git credential cannot be used: {0}")]
    CredentialUnusable(String),
    #[error("the host's certificate is not trusted")]
    Untrusted(#[source] Cause),
    #[error("access is forbidden (HTTP 403): {0}")]
    Forbidden(String),
    #[error("there is no Git repository there, or the credential cannot see it")]
    NoRepository,
    #[error("the host redirects to {0}, and redirects are not followed")]
    Redirected(String),
    #[error("a path works only in local mode")]
    PathRefused,
    #[error("the repository has no {0}")]
    NoRevision(String),
    #[error("the repository has no branch {0}")]
    NoBranch(RefName),
    #[error("the repository has no commit {0} any more")]
    NoCommit(CommitId),
    #[error("the push to {branch} was rejected, so the branch is probably protected: {reason}")]
    Rejected { branch: String, reason: String },
    #[error("the branch moved during the push")]
    Moved,
    #[error("{0}")]
    Content(String),
    #[error("the repository could not be reached")]
    Unreachable(#[source] Cause),
    #[error("the host answered {status}, and asks for a pause of {} s", pause.as_secs())]
    Busy { status: StatusCode, pause: SignedDuration },
    #[error("the host answered {0} to a GitHub App token that is seconds old, and that it may not know yet")]
    NewToken(StatusCode),
    #[error("the host answered {0}")]
    Declined(StatusCode),
    #[error("the host's API answered {status}: {message}")]
    Api { status: StatusCode, message: String },
    #[error("the Git credential could not be read")]
    Secret(#[source] Box<tenantry_secrets::Error>),
}

impl Fault {
    pub fn at(self, url: &GitUrl) -> Error {
        Error { url: url.clone(), fault: self }
    }

    pub fn code(&self) -> Code {
        match self {
            Self::CredentialRefused
            | Self::CredentialMissing(_)
            | Self::CredentialUnusable(_)
            | Self::Untrusted(_)
            | Self::Forbidden(_)
            | Self::Api { .. }
            | Self::Declined(_) => Code::GitAccess,
            Self::NoRepository | Self::Redirected(_) | Self::PathRefused => Code::RepositoryMissing,
            Self::NoRevision(_) | Self::NoCommit(_) => Code::RevisionMissing,
            Self::NoBranch(_) => Code::BranchMissing,
            Self::Rejected { .. } => Code::PushRejected,
            Self::Content(_) => Code::InvalidFiles,
            Self::Moved | Self::Unreachable(_) | Self::Busy { .. } | Self::NewToken(_) => Code::GitUnreachable,
            Self::Secret(error) => Failure::from(&**error).code,
        }
    }

    /// Whether trying again later can help with nothing changed.
    pub fn may_pass(&self) -> bool {
        self.code().kind() == Kind::Outage
    }

    pub fn retry_after(&self) -> Option<SignedDuration> {
        if let Self::Busy { pause, .. } = self { Some(*pause) } else { None }
    }

    pub fn fix(&self) -> &'static str {
        match self {
            Self::CredentialRefused | Self::CredentialMissing(_) | Self::CredentialUnusable(_) => {
                "Put a valid credential for this host in the git-credentials secret"
            }
            Self::Untrusted(_) => {
                "Put its authority's certificate in the host's entry of git-credentials, as ca_pem. The host's own must \
                 name the host, be in date, and not be an authority's"
            }
            Self::Forbidden(_) => {
                "Let the credential read the repository's contents, and write those of a tenants repository"
            }
            Self::Api { .. } => "Check git.host, and let the credential read and write the repository's pull requests",
            Self::NoRepository | Self::Redirected(_) => "Save the repository's present URL",
            Self::PathRefused => "Use the repository's https:// URL",
            Self::NoRevision(_) | Self::NoBranch(_) => "Push it, or name one that exists",
            Self::NoCommit(_) => "Push it again under any tag, or save the group at a commit that exists",
            Self::Rejected { .. } => {
                "Allow Tenantry's credential to push to the branch, or give the plane git.mode: pull_request"
            }
            Self::Content(_) => "Mend that in the repository",
            Self::Moved | Self::Unreachable(_) | Self::Busy { .. } | Self::Declined(_) => "Check the Git host",
            Self::NewToken(_) => "If that lasts, install the GitHub App on the repository",
            Self::Secret(_) => "Check Secrets Manager, and Tenantry's right to read and decrypt the secret",
        }
    }
}

impl From<git2::Error> for Fault {
    fn from(error: git2::Error) -> Self {
        Self::Unreachable(error.into())
    }
}

impl From<&Error> for Failure {
    fn from(error: &Error) -> Self {
        let failure = Self::new(error.fault.code(), describe(error), format!("{}, then retry.", error.fault.fix()));
        Self { retry_after: error.fault.retry_after(), ..failure }
    }
}

impl From<Error> for Defect {
    fn from(error: Error) -> Self {
        Self::new(describe(&error), error.fault.fix())
    }
}
