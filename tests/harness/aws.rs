//! `dev`'s engines as another program sees them, through the AWS SDK.

use std::collections::HashMap;

use aws_sdk_dynamodb::types::AttributeValue;
use aws_sdk_sfn::types::{ExecutionStatus, HistoryEvent};
use aws_types::SdkConfig;
use flate2::read::GzDecoder;
use serde_json::{Value, json};
use tenantry_api::Api;
use tenantry_cluster::Clusters;
use tenantry_dispatch::Dispatcher;
use tenantry_gitops::{Git, Paths};
use tenantry_ops::Ops;
use tenantry_registry::Registry;
use tenantry_rollout::{Metrics, ROUNDS_PER_EXECUTION, RolloutDriver};
use tenantry_runtime::Clock;
use tenantry_secrets::Secrets;
use tenantry_store::Store;
use tenantry_sweeper::Sweeper;

use super::{Dev, RUNTIME, eventually};

/// With the parts of a tenant's state unpacked, as `docs/reference/records.md` describes them.
fn plain(item: HashMap<String, AttributeValue>) -> Value {
    let is_state = item["SK"].as_s().is_ok_and(|sort| sort == "STATE");
    let value = |attribute| match attribute {
        AttributeValue::B(packed) => serde_json::from_reader(GzDecoder::new(packed.as_ref())).unwrap(),
        AttributeValue::S(text) if is_state && text.starts_with(['{', '[']) => text.parse().unwrap(),
        other => serde_dynamo::from_attribute_value(other).unwrap(),
    };
    Value::Object(item.into_iter().map(|(name, attribute)| (name, value(attribute))).collect())
}

impl Dev {
    pub fn aws(&self) -> SdkConfig {
        tenantry_local::sdk_config(&self.endpoints.aws)
    }

    pub fn store(&self) -> Store {
        Store::new(&self.aws(), self.endpoints.table.clone())
    }

    pub fn secrets(&self) -> Secrets {
        Secrets::new(&self.aws(), "tenantry".into())
    }

    pub fn dispatcher(&self) -> Dispatcher {
        Dispatcher::new(&self.aws(), self.store(), tenantry_local::state_machines(), Clock::default())
    }

    pub fn sweeper(&self) -> Sweeper {
        Sweeper { ops: self.ops(), dispatcher: self.dispatcher() }
    }

    pub fn rollout_driver(&self) -> RolloutDriver {
        let metrics = Metrics { secrets: self.secrets(), aws: self.aws() };
        RolloutDriver { store: self.store(), metrics, clock: Clock::default() }
    }

    /// It takes over no lease that is still good.
    pub fn sweep_now(&self) {
        RUNTIME.block_on(Box::pin(self.sweeper().sweep(jiff::Timestamp::now()))).unwrap();
    }

    /// What the API's Lambda reaches, on this table.
    pub fn ops(&self) -> Ops {
        let git = Git::new(&self.aws(), self.secrets(), self.dir.join("test-scratch"), Paths::Refused).unwrap();
        let (registry, clusters) = (Registry::File(self.dir.join("registry.json")), Clusters::Kubeconfig(None));
        Ops { store: self.store(), git, registry, secrets: self.secrets(), clusters, clock: Clock::default() }
    }

    pub fn api(&self) -> Api {
        Api { ops: self.ops(), sign_in: None, audit_retention: None }
    }

    /// Waits for the rollout's soak, and judges it `seconds` later. A new execution goes on from there, because the
    /// one that sleeps does so in real time.
    pub fn soak_for(&self, rollout: &str, seconds: i64) {
        eventually("the soak", || self.get(rollout)["soak_until"].is_string().then_some(()));
        let (id, driver) = (&rollout["rollouts/".len()..], self.rollout_driver());
        driver.clock.advance(seconds);
        let generation = self.current(&format!("ROLLOUT#{id}"))["generation"].take();
        let last_step =
            json!({ "step": "judge", "run": { "id": id, "generation": generation, "rounds": ROUNDS_PER_EXECUTION } });
        let reply = RUNTIME.block_on(driver.handle(serde_json::from_value(last_step).unwrap())).unwrap();
        assert_eq!(json!(reply)["next"], "stop");
    }

    pub fn item(&self, partition: &str, sort: &str) -> Value {
        let request = aws_sdk_dynamodb::Client::new(&self.aws()).get_item().table_name(&self.endpoints.table);
        let request = request.key("PK", AttributeValue::S(partition.into())).key("SK", AttributeValue::S(sort.into()));
        RUNTIME.block_on(request.send()).unwrap().item.map_or(Value::Null, plain)
    }

    pub fn current(&self, partition: &str) -> Value {
        self.item(partition, "METADATA#DEFAULT")
    }

    pub fn put_item(&self, item: &Value) {
        let request = aws_sdk_dynamodb::Client::new(&self.aws()).put_item().table_name(&self.endpoints.table);
        RUNTIME.block_on(request.set_item(Some(serde_dynamo::to_item(item).unwrap())).send()).unwrap();
    }

    /// Every item but the audit log and the planes' turns, which runs that have nothing left to do may still be giving back.
    pub fn table(&self) -> Vec<Value> {
        let scan = aws_sdk_dynamodb::Client::new(&self.aws()).scan().table_name(&self.endpoints.table);
        let items = RUNTIME.block_on(scan.into_paginator().items().send().try_collect()).unwrap();
        let mut items = Vec::from_iter(items.into_iter().map(plain));
        items.retain(|item| item["SK"] != "TURN" && item["PK"] != "ACCESS#audit");
        items.sort_by_key(|item| (item["PK"].to_string(), item["SK"].to_string()));
        items
    }

    pub fn execution_arns(&self, machine: &str, status: Option<ExecutionStatus>) -> Vec<String> {
        let list = aws_sdk_sfn::Client::new(&self.aws()).list_executions().state_machine_arn(machine);
        let executions = list.set_status_filter(status).into_paginator().items().send();
        RUNTIME.block_on(executions.try_collect()).unwrap().into_iter().map(|it| it.execution_arn).collect()
    }

    /// The names of the pipeline's executions whose route is `route`.
    pub fn executions(&self, route: &str) -> Vec<String> {
        let arns = self.execution_arns(&tenantry_local::state_machines().pipeline_arn, None);
        let names = arns.iter().map(|arn| arn.rsplit(':').next().unwrap().to_owned());
        names.filter(|name| name.starts_with(route)).collect()
    }

    /// Of each execution that the engine has not forgotten yet.
    pub fn histories(&self, machine: &str) -> Vec<Vec<HistoryEvent>> {
        let history = |arn: String| {
            let history = aws_sdk_sfn::Client::new(&self.aws()).get_execution_history().execution_arn(arn);
            RUNTIME.block_on(history.into_paginator().items().send().try_collect()).ok()
        };
        self.execution_arns(machine, None).into_iter().filter_map(history).collect()
    }

    /// The log, the table and the pipeline's payloads, where no secret may be. It must follow a push.
    pub fn traces(&self) -> String {
        let (log, histories) = (self.log(), self.histories(&tenantry_local::state_machines().pipeline_arn));
        let events = histories.iter().flatten();
        let payloads = String::from_iter(events.filter_map(|event| event.state_exited_event_details()?.output()));
        assert!(log.contains("pushed") && payloads.contains("route"), "{log} {payloads}");
        log + &payloads + &Value::from(self.table()).to_string()
    }
}
