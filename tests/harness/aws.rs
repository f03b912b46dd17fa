//! `dev`'s engines as another program sees them, through the AWS SDK.

use std::collections::HashMap;

use aws_sdk_dynamodb::types::AttributeValue;
use aws_types::SdkConfig;
use flate2::read::GzDecoder;
use serde_json::Value;
use tenantry_api::Api;
use tenantry_dispatch::Dispatcher;
use tenantry_gitops::{Git, Paths};
use tenantry_registry::Registry;
use tenantry_secrets::Secrets;
use tenantry_store::Store;

use super::{Dev, RUNTIME};

/// With the parts of a tenant's state unpacked, as `docs/records.md` describes them.
fn plain(item: HashMap<String, AttributeValue>) -> Value {
    let is_state = item["SK"].as_s().is_ok_and(|sort| sort == "STATE");
    let value = |attribute| match attribute {
        AttributeValue::B(packed) => serde_json::from_reader(GzDecoder::new(packed.as_ref())).unwrap(),
        AttributeValue::S(text) if is_state && text.starts_with('{') => text.parse().unwrap(),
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
        Dispatcher::new(&self.aws(), self.store(), tenantry_local::state_machines())
    }

    /// The API as the Lambda builds it, on this table.
    pub fn api(&self) -> Api {
        let git = Git::new(&self.aws(), self.secrets(), self.dir.join("test-scratch"), Paths::Refused).unwrap();
        let registry = Registry::File(self.dir.join("registry.json"));
        Api {
            store: self.store(),
            git,
            registry,
            secrets: self.secrets(),
            clusters: tenantry_cluster::Clusters::Kubeconfig(None),
            sign_in: None,
            audit_retention: None,
        }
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

    /// The names of the pipeline's executions whose route is `route`.
    pub fn executions(&self, route: &str) -> Vec<String> {
        let list = aws_sdk_sfn::Client::new(&self.aws()).list_executions();
        let list = list.state_machine_arn(tenantry_local::state_machines().pipeline_arn).into_paginator();
        let executions = RUNTIME.block_on(list.items().send().try_collect()).unwrap();
        executions.into_iter().map(|execution| execution.name).filter(|name| name.starts_with(route)).collect()
    }
}
