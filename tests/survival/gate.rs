//! The AWS endpoint of the functions. Each call waits here until the test lets it through, or fails it.

use std::sync::mpsc::Sender;

use axum::body::Body;
use axum::http::{HeaderMap, Request, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::{Json, Router};
use serde_json::{Value, json};
use tokio::sync::oneshot;
use tower::ServiceExt;

/// What an invocation does next.
pub enum Sign {
    Calls(Call),
    Ends(Result<Value, String>),
}

pub struct Call {
    pub operation: String,
    pub body: Value,
    /// The body as it was sent.
    pub text: String,
    headers: HeaderMap,
    reply: oneshot::Sender<Response>,
}

pub fn router(signs: Sender<Sign>) -> Router {
    Router::new().fallback(async move |headers: HeaderMap, text: String| {
        let operation = headers["x-amz-target"].to_str().unwrap().rsplit('.').next().unwrap().to_owned();
        let (reply, replied) = oneshot::channel();
        drop(signs.send(Sign::Calls(Call { operation, body: text.parse().unwrap(), text, headers, reply })));
        replied.await.unwrap_or_else(|_| StatusCode::BAD_REQUEST.into_response())
    })
}

impl Call {
    pub fn is_write(&self) -> bool {
        !["GetItem", "BatchGetItem", "Query", "GetSecretValue", "ListSecrets"].contains(&self.operation.as_str())
    }

    pub fn is_abandoned(&self) -> bool {
        self.reply.is_closed()
    }

    /// Good news from a cluster must last a second, and a claim rests in an outage. Both times are stored a century
    /// early, so that nothing waits for them.
    pub async fn carry_out(&self, engines: &Router) -> Response {
        let body = self.text.replace(r#"\"good_since\":\"20"#, r#"\"good_since\":\"19"#);
        let body = body.replace(r#"\"next_try\":\"20"#, r#"\"next_try\":\"19"#);
        let mut request = Request::post("/").body(Body::from(body)).unwrap();
        *request.headers_mut() = self.headers.clone();
        request.headers_mut().remove("content-length");
        engines.clone().oneshot(request).await.unwrap()
    }

    /// What DynamoDB answers under load, where the SDK leaves the retry to its caller.
    pub fn throttled(&self, code: &str) -> Option<Response> {
        match self.operation.as_str() {
            "BatchGetItem" => Some(Json(json!({ "UnprocessedKeys": self.body["RequestItems"] })).into_response()),
            "TransactWriteItems" => {
                let reasons = vec![json!({ "Code": code }); self.body["TransactItems"].as_array()?.len()];
                let error = json!({ "__type": "TransactionCanceledException", "CancellationReasons": reasons });
                Some((StatusCode::BAD_REQUEST, Json(error)).into_response())
            }
            _ => None,
        }
    }

    pub fn answer(self, response: Response) {
        drop(self.reply.send(response));
    }
}

/// An error that the SDK does not retry.
pub fn refusal() -> Response {
    (StatusCode::BAD_REQUEST, Json(json!({ "__type": "InjectedFault", "message": "injected" }))).into_response()
}
