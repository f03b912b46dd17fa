//! What EventBridge does on AWS: delivering the table's stream, and running the sweeper.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use jiff::Timestamp;
use serde_json::Value;

use crate::engines::Stream;
use crate::functions::Functions;

const STREAM_POLL: Duration = Duration::from_millis(20);
const DELIVERY_TRIES: u32 = 3;
const SWEEP_PERIOD: Duration = Duration::from_secs(30);
const SECRETS_POLL: Duration = Duration::from_millis(500);

pub async fn deliver_stream(mut stream: Stream, functions: Arc<Functions>) -> Result<()> {
    loop {
        let records = tokio::task::block_in_place(|| stream.next_batch())?;
        if records.is_empty() {
            tokio::time::sleep(STREAM_POLL).await;
            continue;
        }
        let is_group =
            |record: &Value| record["dynamodb"]["Keys"]["PK"]["S"].as_str().is_some_and(|key| key.starts_with("APP#"));
        let (groups, others) = records.into_iter().partition(is_group);
        tokio::join!(deliver(&functions, "router", others), deliver(&functions, "docker-infos-sync", groups));
    }
}

/// A batch that keeps failing is dropped, as on AWS, and the sweeper makes up for it.
async fn deliver(functions: &Functions, name: &str, records: Vec<Value>) {
    let (tries, batch) = (if records.is_empty() { 0 } else { DELIVERY_TRIES }, Value::Array(records));
    for attempt in 1..=tries {
        let Err(error) = functions.invoke(name, &batch).await else { return };
        tracing::warn!(function = name, attempt, %error, "a stream batch failed");
        tokio::time::sleep(STREAM_POLL * attempt).await;
    }
}

pub async fn sweep(functions: &Functions, cutoff: Timestamp) {
    if let Err(error) = Box::pin(functions.sweeper.sweep(cutoff)).await {
        tracing::warn!(%error, "a sweep failed");
    }
}

/// A change to the user's `secrets` file brings the sweep forward.
pub async fn sweep_on_schedule(functions: Arc<Functions>, secrets: PathBuf) -> Result<()> {
    let changed_at = || secrets.metadata().and_then(|file| file.modified()).ok();
    let mut seen = changed_at();
    loop {
        let start = Instant::now();
        while start.elapsed() < SWEEP_PERIOD && changed_at() == seen {
            tokio::time::sleep(SECRETS_POLL).await;
        }
        seen = changed_at();
        sweep(&functions, functions.sweeper.clock.now()).await;
    }
}
