use tenantry_domain::describe;
use tenantry_domain::failure::{Code, Failure, Kind};
use tenantry_domain::git::GitUrl;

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
    #[error("the push to {branch} was rejected, so the branch is probably protected: {reason}")]
    Rejected { branch: String, reason: String },
    #[error("the branch moved during the push")]
    Moved,
    #[error("{0}")]
    Content(String),
    #[error("the repository could not be reached")]
    Unreachable(#[source] Cause),
}

impl Fault {
    pub(crate) fn at(self, url: &GitUrl) -> Error {
        Error { url: url.clone(), fault: self }
    }

    pub fn code(&self) -> Code {
        match self {
            Self::CredentialRefused | Self::CredentialMissing(_) | Self::CredentialUnusable(_) | Self::Forbidden(_) => {
                Code::GitAccess
            }
            Self::NoRepository | Self::Redirected(_) | Self::PathRefused => Code::RepositoryMissing,
            Self::NoRevision(_) => Code::RevisionMissing,
            Self::Rejected { .. } => Code::PushRejected,
            Self::Content(_) => Code::InvalidFiles,
            Self::Moved | Self::Unreachable(_) => Code::GitUnreachable,
        }
    }

    /// Whether trying again later can help with nothing changed.
    pub fn may_pass(&self) -> bool {
        self.code().kind() == Kind::Outage
    }

    pub fn fix(&self) -> &'static str {
        match self {
            Self::CredentialRefused | Self::CredentialMissing(_) | Self::CredentialUnusable(_) => {
                "Put a valid credential for this host in the git-credentials secret"
            }
            Self::Forbidden(_) => "Give the credential access to the repository's contents",
            Self::NoRepository | Self::Redirected(_) | Self::PathRefused => "Use the repository's own https:// URL",
            Self::NoRevision(_) => "Push it, or name one that exists",
            Self::Rejected { .. } => "Allow Tenantry's credential to push to the branch",
            Self::Content(_) => "Mend that in the repository",
            Self::Moved | Self::Unreachable(_) => "Check the Git host",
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
        Self::new(error.fault.code(), describe(error), format!("{}, then retry.", error.fault.fix()))
    }
}
