//! DynamoDB, by dynoxide on SQLite. Its own HTTP server allows every origin, so it is served from here instead.

use std::path::Path;

use anyhow::{Context, Result};
use axum::body::Bytes;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use dynoxide::{Database, DynoxideError};
use serde_json::{Value, json};
use tracing::Level;

/// dynoxide makes shard ids from the name, and those are valid only from 17 characters on.
pub const TABLE: &str = "tenantry-local-table";

#[derive(Clone)]
pub struct Table(Database);

impl Table {
    pub fn open(path: &Path) -> Result<Self> {
        let database = Database::new(path.to_str().context("the folder's path is not UTF-8")?);
        let table = Self(database.with_context(|| format!("cannot open {}", path.display()))?);
        // This also stops SQLite from waiting for the disk at each write. Only a power cut can then lose the last ones.
        table.0.disable_bulk_loading()?;
        if table.ask("DescribeTable", &json!({ "TableName": TABLE })).is_err() {
            table.ask("CreateTable", &definition())?;
        }
        Ok(table)
    }

    pub async fn handle(self, operation: String, body: Bytes) -> Response {
        let (status, reply) = match tokio::task::spawn_blocking(move || self.call_metered(&operation, &body)).await {
            Ok(Ok(reply)) => (200, reply),
            Ok(Err(error)) => (error.status_code(), error.to_json()),
            Err(panic) => (500, DynoxideError::InternalServerError(panic.to_string()).to_json()),
        };
        let status = StatusCode::from_u16(status).unwrap_or(StatusCode::BAD_REQUEST);
        (status, [(CONTENT_TYPE, "application/x-amz-json-1.0")], reply).into_response()
    }

    /// At the debug level, it logs the capacity units that each call would be billed.
    fn call_metered(&self, operation: &str, body: &[u8]) -> Result<String, DynoxideError> {
        let request = tracing::enabled!(Level::DEBUG).then(|| serde_json::from_slice(body).ok()).flatten();
        let Some(mut request @ Value::Object(_)) = request else { return self.call(operation, body) };
        request["ReturnConsumedCapacity"] = json!("TOTAL");
        let reply = self.call(operation, request.to_string().as_bytes())?;
        let consumed = serde_json::from_str::<Value>(&reply).unwrap_or_default()["ConsumedCapacity"].take();
        let units = consumed.get(0).unwrap_or(&consumed)["CapacityUnits"].as_f64();
        tracing::debug!(operation, units, "a call to the table");
        Ok(reply)
    }

    fn call(&self, operation: &str, body: &[u8]) -> Result<String, DynoxideError> {
        let invalid = |error: serde_json::Error| DynoxideError::ValidationException(error.to_string());
        macro_rules! operations {
            ($($name:literal => $method:ident,)*) => {
                match operation {
                    $($name => serde_json::to_string(&self.0.$method(serde_json::from_slice(body).map_err(invalid)?)?),)*
                    _ => return Err(DynoxideError::ValidationException(format!("local mode has no {operation}"))),
                }
            };
        }
        let reply = operations! {
            "GetItem" => get_item,
            "PutItem" => put_item,
            "UpdateItem" => update_item,
            "DeleteItem" => delete_item,
            "Query" => query,
            "Scan" => scan,
            "BatchGetItem" => batch_get_item,
            "BatchWriteItem" => batch_write_item,
            "TransactGetItems" => transact_get_items,
            "TransactWriteItems" => transact_write_items,
            "CreateTable" => create_table,
            "DescribeTable" => describe_table,
            "ListTables" => list_tables,
            "ListStreams" => list_streams,
            "DescribeStream" => describe_stream,
            "GetShardIterator" => get_shard_iterator,
            "GetRecords" => get_records,
        };
        reply.map_err(invalid)
    }

    fn ask(&self, operation: &str, request: &Value) -> Result<Value> {
        Ok(serde_json::from_str(&self.call(operation, request.to_string().as_bytes())?)?)
    }
}

fn definition() -> Value {
    let keys = |hash, range| json!([{ "AttributeName": hash, "KeyType": "HASH" }, { "AttributeName": range, "KeyType": "RANGE" }]);
    json!({
        "TableName": TABLE,
        "BillingMode": "PAY_PER_REQUEST",
        "AttributeDefinitions": [{ "AttributeName": "PK", "AttributeType": "S" }, { "AttributeName": "SK", "AttributeType": "S" }],
        "KeySchema": keys("PK", "SK"),
        "GlobalSecondaryIndexes": [{
            "IndexName": tenantry_store::INDEX,
            "KeySchema": keys("SK", "PK"),
            "Projection": { "ProjectionType": "KEYS_ONLY" },
        }],
        "StreamSpecification": { "StreamEnabled": true, "StreamViewType": "NEW_AND_OLD_IMAGES" },
    })
}
