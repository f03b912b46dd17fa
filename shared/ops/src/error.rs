use tenantry_domain::model::refusal::Refusal;
use tenantry_domain::{Invalid, describe};
use tenantry_store::LinkRefusal;

/// Its text names the field at fault, and how to mend it.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Refused(#[from] Refusal),
    #[error("there is no {0}")]
    NotFound(String),
    #[error("{0}")]
    Forbidden(String),
    /// The record is not as the caller last saw it.
    #[error("{0}")]
    Stale(String),
    #[error("{field}: {}. {}.", describe(source), source.fault.fix())]
    Git { field: String, source: Box<tenantry_gitops::Error> },
    #[error("{}; nothing was changed", describe(.0))]
    Registry(#[from] tenantry_registry::Error),
    #[error(transparent)]
    Table(#[from] tenantry_store::Error),
    #[error(transparent)]
    Crashed(#[from] tokio::task::JoinError),
}

impl Error {
    pub fn not_found(kind: &str, id: &impl std::fmt::Display) -> Self {
        Self::NotFound(format!("{kind} {id}"))
    }

    pub fn conflict(detail: impl Into<String>) -> Self {
        Refusal::conflict(detail).into()
    }

    /// A Git error that the caller's `field` led to.
    pub fn git(field: &str, source: tenantry_gitops::Error) -> Self {
        Self::Git { field: field.to_owned(), source: source.into() }
    }
}

impl From<Invalid> for Error {
    fn from(invalid: Invalid) -> Self {
        Self::Refused(invalid.into())
    }
}

impl From<tenantry_planner::Error> for Error {
    fn from(error: tenantry_planner::Error) -> Self {
        match error {
            tenantry_planner::Error::Table(error) => error.into(),
            tenantry_planner::Error::Git(error) => Self::git("git", error),
        }
    }
}

impl From<LinkRefusal> for Error {
    fn from(refusal: LinkRefusal) -> Self {
        match refusal {
            LinkRefusal::NoSuchGroup(id) => {
                Invalid::new("app_group", format!("there is no app group {id}; save it first")).into()
            }
            LinkRefusal::PathTaken { .. } | LinkRefusal::GitInUse(_) | LinkRefusal::HasTenants(_) => {
                Self::conflict(refusal.to_string())
            }
        }
    }
}
