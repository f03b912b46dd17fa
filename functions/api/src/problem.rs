use axum::Json;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use serde::{Deserialize, Serialize};
use tenantry_domain::{Invalid, clip, describe};
use tenantry_store::LinkRefusal;
use utoipa::ToSchema;

/// An RFC 9457 problem document.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Problem {
    #[serde(rename = "type")]
    pub kind: String,
    pub title: String,
    pub status: u16,
    /// The field at fault, what is wrong, and how to mend it.
    pub detail: String,
    #[serde(skip)]
    lost_a_race: bool,
}

impl Problem {
    pub fn new(status: StatusCode, detail: impl AsRef<str>) -> Self {
        Self {
            kind: "about:blank".to_owned(),
            title: status.canonical_reason().unwrap_or_default().to_owned(),
            status: status.as_u16(),
            detail: clip(detail.as_ref(), 2_000),
            lost_a_race: false,
        }
    }

    pub(crate) fn not_found(kind: &str, id: &impl std::fmt::Display) -> Self {
        Self::new(StatusCode::NOT_FOUND, format!("there is no {kind} {id}"))
    }

    pub(crate) fn conflict(detail: impl AsRef<str>) -> Self {
        Self::new(StatusCode::CONFLICT, detail)
    }

    /// A Git error that the caller's `field` led to.
    pub(crate) fn git(field: &str, error: &tenantry_gitops::Error) -> Self {
        let status = if error.fault.may_pass() { StatusCode::BAD_GATEWAY } else { StatusCode::UNPROCESSABLE_ENTITY };
        Self::new(status, format!("{field}: {}. {}.", describe(error), error.fault.fix()))
    }
}

/// Runs a handler's read, check and write again when another write came between.
pub(crate) async fn atomically<T, F: Future<Output = Result<T, Problem>>>(
    cycle: impl FnMut() -> F,
) -> Result<T, Problem> {
    tenantry_store::on_conflict_again(cycle, |problem| problem.lost_a_race).await
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let status = StatusCode::from_u16(self.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        if status.is_server_error() {
            tracing::warn!(status = self.status, detail = self.detail, "request failed");
        }
        (status, [(CONTENT_TYPE, "application/problem+json")], Json(self)).into_response()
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
            tenantry_store::Error::Conflict => {
                Self { lost_a_race: true, ..Self::conflict(format!("{error}; try again")) }
            }
            tenantry_store::Error::Malformed { .. } => Self::new(StatusCode::INTERNAL_SERVER_ERROR, describe(&error)),
            tenantry_store::Error::Unavailable { .. } => Self::new(StatusCode::SERVICE_UNAVAILABLE, describe(&error)),
            tenantry_store::Error::NoPlane(id) => Self::not_found("plane", &id),
        }
    }
}

impl From<tenantry_planner::Error> for Problem {
    fn from(error: tenantry_planner::Error) -> Self {
        match error {
            tenantry_planner::Error::Table(error) => error.into(),
            tenantry_planner::Error::Git(error) => Self::git("git", &error),
        }
    }
}

impl From<tenantry_registry::Error> for Problem {
    fn from(error: tenantry_registry::Error) -> Self {
        Self::new(StatusCode::BAD_GATEWAY, format!("{}; nothing was changed", describe(&error)))
    }
}

impl From<LinkRefusal> for Problem {
    fn from(refusal: LinkRefusal) -> Self {
        let is_bad_reference = matches!(refusal, LinkRefusal::NoSuchGroup(_));
        Self::new(
            if is_bad_reference { StatusCode::UNPROCESSABLE_ENTITY } else { StatusCode::CONFLICT },
            refusal.to_string(),
        )
    }
}
