//! A Prometheus that reports errors for the tags that the test names, and now and then has no answer.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use axum::routing::post;
use axum::{Json, Router};
use serde_json::{Value, json};

use super::files::fleet_at;
use super::installation::Installation;
use super::waves::CANARY;
use crate::harness::{Repository, serve};

#[derive(Default)]
pub struct Signal {
    /// The cluster finds nothing wrong with these.
    pub erring: BTreeSet<String>,
    pub is_silent: bool,
}

pub struct Metrics {
    pub url: String,
    pub signal: Arc<Mutex<Signal>>,
}

impl Metrics {
    /// It measures what the canary has in `tenants`.
    pub fn serve(tenants: &Repository) -> Self {
        let (signal, path) = (Arc::<Mutex<Signal>>::default(), tenants.path.clone());
        let read = signal.clone();
        let query = async move || Json(read.lock().unwrap().answer(&Repository { path }));
        Self { url: serve(Router::new().route("/api/v1/query", post(query))), signal }
    }
}

impl Signal {
    fn answer(&self, tenants: &Repository) -> Value {
        let has_errors = !self.erring.is_empty() && {
            let canary = fleet_at(tenants, "main").remove(CANARY).unwrap_or_default();
            canary.iter().any(|(name, part)| part.tags(name).values().any(|tag| self.erring.contains(*tag)))
        };
        let sample = (!self.is_silent).then(|| json!({ "value": [0, if has_errors { "0.5" } else { "0.01" }] }));
        json!({ "status": "success", "data": { "resultType": "vector", "result": Value::from_iter(sample) } })
    }
}

impl Installation {
    fn change_signal(&mut self, step: String, change: impl FnOnce(&mut Signal)) {
        if let Some(metrics) = self.waves.as_ref().and_then(|waves| waves.metrics.as_ref()) {
            change(&mut metrics.signal.lock().unwrap());
            self.note(step);
        }
    }

    pub fn give_errors(&mut self, tag: &str) {
        self.change_signal(format!("the tag {tag} has errors"), |signal| _ = signal.erring.insert(tag.to_owned()));
    }

    pub fn end_errors(&mut self) {
        self.change_signal("no tag has errors".to_owned(), |signal| signal.erring.clear());
    }

    pub fn lose_metrics_for_a_while(&mut self) {
        self.change_signal("Prometheus has no data".to_owned(), |signal| signal.is_silent = true);
        self.let_work_go_on();
        self.change_signal("Prometheus has data".to_owned(), |signal| signal.is_silent = false);
    }
}
