//! Why a request is not carried out.

use super::failure::Code;
use super::invalid::Invalid;

#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum Refusal {
    #[error(transparent)]
    Invalid(#[from] Invalid),
    /// The request is sound, but not for the records as they are.
    #[error("{detail}")]
    Conflict { code: Code, detail: String },
}

impl Refusal {
    pub fn conflict(detail: impl Into<String>) -> Self {
        Self::Conflict { code: Code::Conflict, detail: detail.into() }
    }
}
