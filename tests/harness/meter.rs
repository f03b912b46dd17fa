//! What the table's engine lacks of DynamoDB: a bill for each read, and a limit on each partition's writes.

use std::collections::BTreeMap;
use std::time::Instant;

use axum::Json;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

const UNITS_A_SECOND: f64 = 1_000.0;
/// Of an item of up to 1 KB, in a transaction.
const UNITS_A_WRITE: f64 = 2.0;

#[derive(Default)]
pub struct Meter {
    /// The partition of each item that was asked for by its key.
    pub reads: Vec<String>,
    pub throttles: bool,
    pub refusals: usize,
    partitions: BTreeMap<String, Partition>,
}

/// It earns units only while a writer that it has refused waits, so a slow machine is throttled like a fast one.
#[derive(Default)]
struct Partition {
    units: f64,
    refused_at: Option<Instant>,
}

impl Meter {
    /// DynamoDB's answer to a call that it would throttle.
    pub fn refusal(&mut self, request: &Value) -> Option<Response> {
        let batches = request["RequestItems"].as_object().into_iter().flat_map(|tables| tables.values());
        let keys = batches.flat_map(|table| table["Keys"].as_array()).flatten().chain([&request["Key"]]);
        self.reads.extend(keys.filter_map(|key| key["PK"]["S"].as_str()).map(str::to_owned));

        let actions = request["TransactItems"].as_array().filter(|_| self.throttles)?;
        let partitions = Vec::from_iter(actions.iter().map(partition_of));
        let mut needs = BTreeMap::<&str, f64>::new();
        partitions.iter().for_each(|name| *needs.entry(name).or_default() += UNITS_A_WRITE);
        // Only the partitions that many tenants share can come near the limit.
        needs.retain(|name, units| *units > 2.0 * UNITS_A_WRITE && !name.starts_with("TENANT#"));
        let short = Vec::from_iter(needs.iter().filter(|(name, units)| !self.has(name, **units)).map(|it| *it.0));
        if short.is_empty() {
            needs.into_iter().for_each(|(name, units)| self.partitions.get_mut(name).unwrap().units -= units);
            return None;
        }
        self.refusals += 1;
        let reason = |name: &&str| json!({ "Code": if short.contains(name) { "ThrottlingError" } else { "None" } });
        let error = match partitions.iter().all(|name| short.contains(name)) {
            true => json!({ "__type": "ThrottlingException" }),
            false => {
                let reasons = Value::from_iter(partitions.iter().map(reason));
                json!({ "__type": "TransactionCanceledException", "CancellationReasons": reasons })
            }
        };
        Some((StatusCode::BAD_REQUEST, Json(error)).into_response())
    }

    fn has(&mut self, name: &str, units: f64) -> bool {
        let partition = self.partitions.entry(name.to_owned()).or_default();
        let earned = partition.refused_at.take().map_or(0.0, |at| at.elapsed().as_secs_f64() * UNITS_A_SECOND);
        partition.units = (partition.units + earned).min(UNITS_A_SECOND);
        partition.refused_at = (partition.units < units).then(Instant::now);
        partition.refused_at.is_none()
    }
}

fn partition_of(action: &Value) -> &str {
    let write = action.as_object().unwrap().values().next().unwrap();
    write.get("Key").unwrap_or(&write["Item"])["PK"]["S"].as_str().unwrap()
}
