//! The two state machines, stepped by hand. Their own engine would wait in real time, and in no fixed order.

use serde_json::{Value, json};

/// As in the definitions.
const RETRIES: u32 = 3;

pub struct Execution {
    pub function: &'static str,
    pub event: Value,
    /// In a Wait state.
    pub sleeps: bool,
    run: Value,
    failures: u32,
}

impl Execution {
    /// From the body of a `StartExecution`.
    pub fn start(request: &Value) -> Self {
        let mut input: Value = serde_json::from_str(request["input"].as_str().unwrap()).unwrap();
        if input["run"].is_object() {
            return Self::at("mark", input["run"].take()).unwrap();
        }
        (input["id"], input["started_at"]) = (request["name"].clone(), json!(jiff::Timestamp::now()));
        Self::at("claim", input).unwrap()
    }

    fn at(step: &str, run: Value) -> Option<Self> {
        let (function, event) = match step {
            "mark" | "judge" => ("rollout", json!({ "step": step, "run": run })),
            "claim" | "finish" => ("lifecycle", json!({ "step": step, "run": run })),
            "update_git" => ("git-update", run.clone()),
            "sync_cluster" => ("argocd-sync", run.clone()),
            "stop" => return None,
            _ => panic!("no step {step} is due without a provisioner"),
        };
        Some(Self { function, event, sleeps: false, run, failures: 0 })
    }

    pub fn is_run(&self, id: &str) -> bool {
        self.run["id"] == id
    }

    /// `None` when it has ended.
    pub fn after(mut self, result: Result<Value, String>) -> Option<Self> {
        let is_last = !self.event["error"].is_null();
        match result {
            Ok(reply) => {
                let step = reply["step"].as_str().or(reply["next"].as_str()).unwrap();
                let next = Self::at(step, reply.get("run").cloned().unwrap_or(self.run))?;
                Some(Self { sleeps: reply["wait_seconds"] != 0, ..next })
            }
            Err(_) if self.failures < RETRIES => Some(Self { failures: self.failures + 1, ..self }),
            Err(_) if is_last || self.function == "rollout" => None,
            Err(cause) => {
                self = Self::at("finish", self.run)?;
                self.event["error"] = json!({ "Error": "Tenantry.StepFailed", "Cause": cause });
                Some(self)
            }
        }
    }
}
