//! Reading a request's parts, so that each way of getting one wrong ends in a problem that names it.

use axum::Json;
use axum::body::Bytes;
use axum::extract::{FromRequest, FromRequestParts, Path, Query, Request};
use axum::http::header::{ETAG, IF_MATCH, IF_NONE_MATCH};
use axum::http::request::Parts;
use axum::http::{HeaderMap, Method, StatusCode};
use axum::response::{IntoResponse, Response};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tenantry_domain::Invalid;
use tenantry_domain::model::limits::REQUEST_BODY_BYTES;
use tenantry_ops::Ops;
use tenantry_store::PageRequest;
use utoipa::IntoParams;

use crate::model::Input;
use crate::{Api, Problem};

/// The path's parameters.
pub struct Id<T>(pub T);

impl<S: Send + Sync, T: DeserializeOwned + Send> FromRequestParts<S> for Id<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Problem> {
        // Nothing can exist under an id that is not valid.
        let status = if parts.method == Method::PUT { StatusCode::UNPROCESSABLE_ENTITY } else { StatusCode::NOT_FOUND };
        let refuse = |text: String| Problem::new(status, format!("id: {}", text.trim_start_matches("Invalid URL: ")));
        Path::from_request_parts(parts, state).await.map(|Path(id)| Self(id)).map_err(|error| refuse(error.body_text()))
    }
}

/// The query string.
pub struct Params<T>(pub T);

impl<S: Sync, T: DeserializeOwned> FromRequestParts<S> for Params<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Problem> {
        let query = Query::try_from_uri(&parts.uri);
        query
            .map(|Query(params)| Self(params))
            .map_err(|error| Problem::new(StatusCode::BAD_REQUEST, error.body_text()))
    }
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Paging {
    /// The `next` of the page before.
    cursor: Option<String>,
    /// Asks for a smaller page than the list's own size.
    limit: Option<usize>,
}

impl Paging {
    /// `most` keeps a page of the largest items under Lambda's 6 MB reply.
    pub fn page(self, most: usize) -> Result<PageRequest, Problem> {
        if self.cursor.as_ref().is_some_and(|cursor| cursor.len() > 300) {
            return Err(Problem::new(StatusCode::BAD_REQUEST, "cursor: pass the `next` of the page before"));
        }
        let after = self.cursor.filter(|cursor| !cursor.is_empty());
        Ok(PageRequest { after, size: self.limit.unwrap_or(most).clamp(1, most) })
    }
}

/// A JSON body. A field that is neither known nor read-only is refused, because it is most likely a typo.
/// A `POST` may have none.
pub struct Body<T>(pub T);

impl<S: Send + Sync, T: Input> FromRequest<S> for Body<T> {
    type Rejection = Problem;

    async fn from_request(request: Request, state: &S) -> Result<Self, Problem> {
        let is_optional = request.method() == Method::POST;
        let bytes = Bytes::from_request(request, state).await.map_err(|error| match error.status() {
            StatusCode::PAYLOAD_TOO_LARGE => too_large(),
            status => Problem::new(status, error.body_text()),
        })?;
        let bad_request = |detail| Problem::new(StatusCode::BAD_REQUEST, detail);
        if is_optional && matches!(bytes.trim_ascii(), b"" | b"null") {
            return Ok(Self(parse(serde_json::json!({}))?));
        }
        match json_of(&bytes).map_err(|error| bad_request(format!("the body is not valid JSON: {error}")))? {
            Value::Object(fields) => {
                Ok(Self(parse(fields.into_iter().filter(|(_, value)| T::KEEPS_NULLS || !value.is_null()).collect())?))
            }
            _ => Err(bad_request("the body must be a JSON object".to_owned())),
        }
    }
}

pub fn too_large() -> Problem {
    Problem::new(
        StatusCode::PAYLOAD_TOO_LARGE,
        format!("the body is over the limit of {} MB", REQUEST_BODY_BYTES >> 20),
    )
}

pub fn json_of(bytes: &[u8]) -> serde_json::Result<Value> {
    serde_json::from_slice(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes))
}

/// DynamoDB gives 1.0 back as 1, so without this the same body would count as a change each time.
fn trim_numbers(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(trim_numbers),
        Value::Object(fields) => fields.values_mut().for_each(trim_numbers),
        Value::Number(number) if number.is_f64() => {
            let whole = number.as_f64().and_then(|number| number.to_string().parse::<i64>().ok());
            *number = whole.map_or_else(|| number.clone(), Into::into);
        }
        _ => {}
    }
}

fn parse<T: Input>(mut body: Value) -> Result<T, Invalid> {
    trim_numbers(&mut body);
    let mut unknown = None;
    let mut note = |path: serde_ignored::Path<'_>| {
        let (field, pattern) = spell(&path);
        if !T::READ_ONLY.contains(&pattern.as_str()) {
            unknown.get_or_insert(field);
        }
    };
    let parsed = serde_path_to_error::deserialize(serde_ignored::Deserializer::new(body, &mut note));
    if let Some(field) = unknown {
        return Err(Invalid::new(field, "there is no such field; check its spelling, or remove it"));
    }
    parsed.map_err(|error| {
        let (path, mut problem) = (error.path().to_string(), error.into_inner().to_string());
        if problem.ends_with("expected a string") {
            problem.push_str("; put the value in quotes");
        }
        Invalid::new(if path == "." { "body" } else { &path }, problem)
    })
}

/// A path as `docker_infos[2].alias`, and without its indexes.
fn spell(path: &serde_ignored::Path<'_>) -> (String, String) {
    use serde_ignored::Path::{Map, NewtypeStruct, NewtypeVariant, Root, Seq, Some};
    match path {
        Root => Default::default(),
        Some { parent } | NewtypeStruct { parent } | NewtypeVariant { parent } => spell(parent),
        Seq { parent, index } => {
            let (field, pattern) = spell(parent);
            (format!("{field}[{index}]"), pattern)
        }
        Map { parent, key } => match spell(parent) {
            (field, _) if field.is_empty() => (key.clone(), key.clone()),
            (field, pattern) => (format!("{field}.{key}"), format!("{pattern}.{key}")),
        },
    }
}

/// `If-Match`, and `If-None-Match: *` for a write that must create.
#[derive(IntoParams)]
#[into_params(parameter_in = Header)]
pub struct Precondition {
    /// The `ETag` that was read. The write is refused with 412 if the resource has changed since.
    #[param(rename = "If-Match")]
    if_match: Option<String>,
    /// `*` refuses the write with 412 if the resource exists.
    #[param(rename = "If-None-Match")]
    if_none_match: Option<String>,
}

impl Precondition {
    pub fn of(headers: &HeaderMap) -> Self {
        let header = |name| headers.get(name).map(|value| String::from_utf8_lossy(value.as_bytes()).into_owned());
        Self { if_match: header(IF_MATCH), if_none_match: header(IF_NONE_MATCH) }
    }
}

impl From<Precondition> for tenantry_ops::Precondition {
    fn from(Precondition { if_match, if_none_match }: Precondition) -> Self {
        Self { if_match, if_none_match }
    }
}

/// It is in the query, so that the audit log shows it.
#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Override {
    /// Makes the change although the group is frozen.
    #[serde(default)]
    pub ignore_freeze: bool,
}

/// It is in the query, so that the audit log shows it.
#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Hotfix {
    /// The reason for a tag that the group's `promote_from` has not released. It needs the permission `hotfix`.
    pub hotfix: Option<String>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Trial {
    /// Replies as the write would, and changes nothing.
    #[serde(default)]
    pub dry_run: bool,
}

impl Trial {
    pub fn ops(&self, api: &Api) -> Ops {
        if self.dry_run { api.ops.dry() } else { api.ops.clone() }
    }
}

/// A resource with its version as the `ETag`.
pub struct Tagged<T>(pub StatusCode, pub u64, pub T);

impl<T: Serialize> IntoResponse for Tagged<T> {
    fn into_response(self) -> Response {
        (self.0, [(ETAG, format!("\"{}\"", self.1))], Json(self.2)).into_response()
    }
}

pub fn put_status(is_new: bool) -> StatusCode {
    if is_new { StatusCode::CREATED } else { StatusCode::OK }
}
