use axum::Json;
use axum::http::StatusCode;
use axum::http::header::{CONTENT_TYPE, RETRY_AFTER};
use axum::response::{IntoResponse, Response};
use serde::{Deserialize, Serialize};
use tenantry_domain::model::failure::{Code, Failure, Kind};
use tenantry_domain::model::refusal::Refusal;
use tenantry_domain::{Invalid, clip, describe};
use utoipa::ToSchema;

/// An RFC 9457 problem document.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Problem {
    /// `urn:tenantry:problem:` and the code.
    #[serde(rename = "type")]
    pub uri: String,
    pub code: Code,
    pub kind: Kind,
    pub title: String,
    pub status: u16,
    /// The field at fault, what is wrong, and how to mend it.
    pub detail: String,
    #[serde(skip)]
    retry_after_seconds: Option<u32>,
}

fn uri(code: Code) -> String {
    format!("urn:tenantry:problem:{code}")
}

impl Problem {
    /// Its code is the one that its status stands for.
    pub fn new(status: StatusCode, detail: impl AsRef<str>) -> Self {
        let code = match status.as_u16() {
            401 => Code::NotSignedIn,
            403 => Code::Forbidden,
            404 => Code::NotFound,
            409 => Code::Conflict,
            412 => Code::StaleWrite,
            400..500 => Code::InvalidRequest,
            502..=504 => Code::ServiceUnavailable,
            _ => Code::Internal,
        };
        Self {
            uri: uri(code),
            code,
            kind: code.kind(),
            title: status.canonical_reason().unwrap_or_default().to_owned(),
            status: status.as_u16(),
            detail: clip(detail.as_ref(), 2_000),
            retry_after_seconds: None,
        }
    }

    pub(crate) fn with_code(self, code: Code) -> Self {
        Self { uri: uri(code), code, kind: code.kind(), ..self }
    }

    pub(crate) fn not_found(kind: &str, id: &impl std::fmt::Display) -> Self {
        Self::new(StatusCode::NOT_FOUND, format!("there is no {kind} {id}"))
    }

    pub(crate) fn conflict(detail: impl AsRef<str>) -> Self {
        Self::new(StatusCode::CONFLICT, detail)
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let status = StatusCode::from_u16(self.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        if status.is_server_error() {
            tracing::warn!(status = self.status, detail = self.detail, "request failed");
        }
        let retry_after = self.retry_after_seconds.map(|seconds| [(RETRY_AFTER, seconds.to_string())]);
        (status, retry_after, [(CONTENT_TYPE, "application/problem+json")], Json(self)).into_response()
    }
}

impl From<Invalid> for Problem {
    fn from(invalid: Invalid) -> Self {
        Self::new(StatusCode::UNPROCESSABLE_ENTITY, invalid.to_string())
    }
}

impl From<tenantry_store::Error> for Problem {
    fn from(error: tenantry_store::Error) -> Self {
        match error {
            tenantry_store::Error::Conflict => Self::conflict(format!("{error}; try again")),
            tenantry_store::Error::Malformed { .. } => {
                Self::new(StatusCode::INTERNAL_SERVER_ERROR, Failure::from(&error).to_string())
                    .with_code(Code::InvalidRecord)
            }
            tenantry_store::Error::Unavailable { .. } => Self::new(StatusCode::SERVICE_UNAVAILABLE, describe(&error)),
            tenantry_store::Error::Unusable(failure) => Self::conflict(failure.to_string()).with_code(failure.code),
            tenantry_store::Error::NoPlane(id) => Self::not_found("plane", &id),
        }
    }
}

impl From<tenantry_ops::Error> for Problem {
    fn from(error: tenantry_ops::Error) -> Self {
        use tenantry_ops::Error;
        let detail = error.to_string();
        match error {
            Error::Refused(Refusal::Invalid(invalid)) => invalid.into(),
            Error::Refused(Refusal::Conflict { code, .. }) => Self::conflict(detail).with_code(code),
            Error::NotFound(_) => Self::new(StatusCode::NOT_FOUND, detail),
            Error::Forbidden(_) => Self::new(StatusCode::FORBIDDEN, detail),
            Error::Stale(_) => Self::new(StatusCode::PRECONDITION_FAILED, detail),
            Error::Git { source, .. } => {
                let fault = source.fault;
                let status = if fault.may_pass() { StatusCode::BAD_GATEWAY } else { StatusCode::UNPROCESSABLE_ENTITY };
                let retry_after_seconds = fault.retry_after().and_then(|pause| pause.as_secs().try_into().ok());
                Self { retry_after_seconds, ..Self::new(status, detail).with_code(fault.code()) }
            }
            Error::Registry(_) => Self::new(StatusCode::BAD_GATEWAY, detail),
            Error::Table(error) => error.into(),
            Error::Crashed(_) => Self::new(StatusCode::INTERNAL_SERVER_ERROR, detail),
        }
    }
}
