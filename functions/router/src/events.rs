//! Telling EventBridge and CloudWatch about the changes that ended.

use std::collections::BTreeMap;

use aws_sdk_eventbridge::types::PutEventsRequestEntry;
use serde_json::{Value, json};
use tenantry_domain::event::Event;

const ENTRIES_PER_CALL: usize = 10;

#[derive(Debug, thiserror::Error)]
#[error("events could not be published")]
pub struct Error(#[source] Box<dyn std::error::Error + Send + Sync>);

pub struct Bus {
    client: aws_sdk_eventbridge::Client,
    name: String,
}

impl Bus {
    pub fn new(aws: &aws_types::SdkConfig, name: String) -> Self {
        Self { client: aws_sdk_eventbridge::Client::new(aws), name }
    }

    /// An event's `id` is the same when a batch is replayed, so that a reader can drop the repeat.
    pub(crate) async fn publish(&self, events: &[(String, Event)]) -> Result<(), Error> {
        let entry = |(id, event): &(String, Event)| {
            let mut detail = json!(event);
            detail["id"] = json!(id);
            (event.detail_type(), detail)
        };
        self.put("tenantry", &Vec::from_iter(events.iter().map(entry))).await
    }

    /// Each event is its `detail-type` and its `detail`.
    pub(crate) async fn put(&self, source: &str, events: &[(&str, Value)]) -> Result<(), Error> {
        let entry = |(detail_type, detail): &(&str, Value)| {
            let entry = PutEventsRequestEntry::builder().event_bus_name(&self.name).source(source);
            entry.detail_type(*detail_type).detail(detail.to_string()).build()
        };
        for events in events.chunks(ENTRIES_PER_CALL) {
            let request = self.client.put_events().set_entries(Some(events.iter().map(entry).collect()));
            let reply = Box::pin(request.send()).await.map_err(|error| Error(error.into()))?;
            // A reply that succeeds can still refuse single entries.
            if let Some(code) = reply.entries().iter().find_map(|entry| entry.error_code()) {
                return Err(Error(code.into()));
            }
        }
        Ok(())
    }
}

/// Log lines in CloudWatch's embedded metric format, which count the changes that ended by kind and status.
pub fn metrics(installation: &str, events: &[Event]) -> Vec<Value> {
    let mut counts: BTreeMap<[String; 2], u64> = BTreeMap::new();
    for event in events.iter().filter(|event| !matches!(event, Event::RolloutProgress(_))).map(|event| json!(event)) {
        *counts
            .entry(["kind", "status"].map(|field| event[field].as_str().unwrap_or_default().to_owned()))
            .or_default() += 1;
    }
    let directive = json!({
        "Namespace": "Tenantry",
        "Dimensions": [["Installation", "Kind", "Status"]],
        "Metrics": [{ "Name": "Changes", "Unit": "Count" }],
    });
    let header = json!({ "Timestamp": jiff::Timestamp::now().as_millisecond(), "CloudWatchMetrics": [directive] });
    let mut lines = Vec::new();
    for ([kind, status], count) in counts {
        lines.push(
            json!({ "_aws": header, "Installation": installation, "Kind": kind, "Status": status, "Changes": count }),
        );
    }
    lines
}
