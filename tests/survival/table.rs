//! The table as the test itself reads and writes it: in DynamoDB's JSON, straight at the engine. The SDK is slower.

use std::io::read_to_string;

use axum::Router;
use axum::body::{Body, to_bytes};
use axum::http::Request;
use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::read::GzDecoder;
use serde_json::{Value, json};
use tenantry_local::TABLE;
use tower::ServiceExt;

use crate::harness::RUNTIME;

pub const REQUEST: &str = "METADATA#DEFAULT";

#[derive(Clone)]
pub struct Table {
    pub engines: Router,
}

fn key(partition: &str, sort: &str) -> Value {
    json!({ "PK": { "S": partition }, "SK": { "S": sort } })
}

impl Table {
    fn call(&self, operation: &str, mut body: Value) -> Value {
        body["TableName"] = json!(TABLE);
        let request = Request::post("/").header("x-amz-target", format!("DynamoDB_20120810.{operation}"));
        RUNTIME.block_on(async {
            let reply =
                self.engines.clone().oneshot(request.body(Body::from(body.to_string())).unwrap()).await.unwrap();
            let (status, bytes) = (reply.status(), to_bytes(reply.into_body(), usize::MAX).await.unwrap());
            assert!(status.is_success(), "{bytes:?}");
            serde_json::from_slice(&bytes).unwrap()
        })
    }

    /// Null if there is none.
    pub fn item(&self, partition: &str, sort: &str) -> Value {
        self.call("GetItem", json!({ "Key": key(partition, sort) }))["Item"].take()
    }

    /// The JSON text of a tenant's claim.
    pub fn claim(&self, tenant: &str) -> Option<String> {
        let read = json!({ "Key": key(&format!("TENANT#{tenant}"), "STATE"), "ProjectionExpression": "claim" });
        let claim = self.call("GetItem", read)["Item"]["claim"].take();
        match claim["B"].as_str() {
            Some(packed) => read_to_string(GzDecoder::new(&BASE64_STANDARD.decode(packed).unwrap()[..])).ok(),
            None => claim["S"].as_str().map(str::to_owned),
        }
    }

    pub fn put(&self, item: &Value) {
        self.call("PutItem", json!({ "Item": item }));
    }

    /// Of an item that exists.
    pub fn set_schema_version(&self, (partition, sort): (&str, &str), version: u64) {
        let update = json!({
            "Key": key(partition, sort),
            "UpdateExpression": "SET schema_version = :version",
            "ExpressionAttributeValues": { ":version": { "N": version.to_string() } },
        });
        self.call("UpdateItem", update);
    }

    /// Sets one text. The item's revision stays, as it does when time passes.
    pub fn rewrite(&self, (partition, sort): (&str, &str), path: &str, text: &str) {
        let names = Vec::from_iter(path.split('.').map(|name| (format!("#{name}"), name)));
        let update = json!({
            "Key": key(partition, sort),
            "UpdateExpression": format!("SET #{} = :text", path.replace('.', ".#")),
            "ExpressionAttributeNames": Value::from_iter(names),
            "ExpressionAttributeValues": { ":text": { "S": text } },
        });
        self.call("UpdateItem", update);
    }
}
