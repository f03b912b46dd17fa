//! What EventBridge does on AWS: delivering the table's stream and the events about rollouts, and running the sweeper.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;
use tenantry_runtime::StepError;
use tenantry_sweeper::Notice;
use tokio::sync::{Notify, mpsc};

use crate::engines::Stream;
use crate::functions::Functions;

const STREAM_POLL: Duration = Duration::from_millis(20);
const DELIVERY_TRIES: u32 = 3;
const SWEEP_PERIOD: Duration = Duration::from_secs(30);
const FILES_POLL: Duration = Duration::from_millis(500);

/// A webhook that is slow holds up neither the stream nor the next deployment.
pub async fn deliver_stream(stream: Stream, functions: Arc<Functions>) -> Result<()> {
    let ((notices, mut to_tell), has_ended) = (mpsc::unbounded_channel(), Arc::new(Notify::new()));
    let mut tasks = tokio::task::JoinSet::new();
    let teller = functions.clone();
    tasks.spawn(async move {
        while let Some(notice) = to_tell.recv().await {
            note(Box::pin(teller.sweeper.tell(&notice)).await);
        }
    });
    let (deliverer, ended) = (functions.clone(), has_ended.clone());
    tasks.spawn(async move {
        loop {
            ended.notified().await;
            note(Box::pin(deliverer.sweeper.go_on()).await);
        }
    });
    read_stream(stream, &functions, |notice| {
        if notice.is_end() {
            has_ended.notify_one();
        }
        drop(notices.send(notice));
    })
    .await
}

async fn read_stream(mut stream: Stream, functions: &Functions, pass_on: impl Fn(Notice)) -> Result<()> {
    loop {
        let records = tokio::task::block_in_place(|| stream.next_batch())?;
        if records.is_empty() {
            tokio::time::sleep(STREAM_POLL).await;
            continue;
        }
        let is_group =
            |record: &Value| record["dynamodb"]["Keys"]["PK"]["S"].as_str().is_some_and(|key| key.starts_with("APP#"));
        let (groups, others) = records.into_iter().partition(is_group);
        let (events, _) =
            tokio::join!(deliver(functions, "router", others), deliver(functions, "docker-infos-sync", groups));
        events.as_array().into_iter().flatten().filter_map(|event| Notice::deserialize(event).ok()).for_each(&pass_on);
    }
}

/// A batch that keeps failing is dropped, as on AWS, and the sweeper makes up for it.
async fn deliver(functions: &Functions, name: &str, records: Vec<Value>) -> Value {
    let (tries, batch) = (if records.is_empty() { 0 } else { DELIVERY_TRIES }, Value::Array(records));
    for attempt in 1..=tries {
        match functions.invoke(name, &batch).await {
            Ok(reply) => return reply,
            Err(error) => tracing::warn!(function = name, attempt, %error, "a stream batch failed"),
        }
        tokio::time::sleep(STREAM_POLL * attempt).await;
    }
    Value::Null
}

fn note(result: Result<(), StepError>) {
    if let Err(error) = result {
        tracing::warn!(%error, "the sweeper failed");
    }
}

pub async fn sweep(functions: &Functions, cutoff: Timestamp) {
    note(Box::pin(functions.sweeper.sweep(cutoff)).await);
}

/// A change to the user's `secrets` file brings the sweep forward, and one to the `registry` file stands for a push.
pub async fn sweep_on_schedule(functions: Arc<Functions>, secrets: PathBuf, registry: PathBuf) -> Result<()> {
    let changed_at = |file: &PathBuf| file.metadata().and_then(|file| file.modified()).ok();
    let (mut seen_secrets, mut seen_registry) = (changed_at(&secrets), changed_at(&registry));
    loop {
        let start = Instant::now();
        while start.elapsed() < SWEEP_PERIOD && changed_at(&secrets) == seen_secrets {
            tokio::time::sleep(FILES_POLL).await;
            if std::mem::replace(&mut seen_registry, changed_at(&registry)) != seen_registry {
                note(Box::pin(functions.sweeper.deliver()).await);
            }
        }
        seen_secrets = changed_at(&secrets);
        sweep(&functions, functions.sweeper.ops.clock.now()).await;
    }
}
