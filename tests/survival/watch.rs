//! What must hold at every call, and not only when all is quiet.

use std::collections::BTreeMap;

use serde_json::Value;
use tenantry_domain::ids::{RunId, TenantId};
use tenantry_local::{TABLE, sdk_config};
use tenantry_store::Store;

use super::actors::TENANTS;
use super::gate::Call;
use crate::harness::RUNTIME;

pub struct Watch {
    /// Each value that the group's secret has had.
    pub secrets: Vec<String>,
    holders: BTreeMap<TenantId, RunId>,
    store: Store,
    secrets_manager: aws_sdk_secretsmanager::Client,
}

impl Watch {
    pub fn new(endpoint: &str) -> Self {
        let aws = sdk_config(endpoint);
        let (store, secrets_manager) = (Store::new(&aws, TABLE.into()), aws_sdk_secretsmanager::Client::new(&aws));
        Self { secrets: Vec::new(), holders: BTreeMap::new(), store, secrets_manager }
    }

    /// `may_release` says whether the caller may end the claim of a run.
    pub fn after(&mut self, call: &Call, may_release: impl Fn(&RunId) -> bool) {
        match call.operation.as_str() {
            "GetItem" | "Query" => assert_consistent(&call.body),
            "BatchGetItem" => assert_consistent(&call.body["RequestItems"][TABLE]),
            operation if operation.contains("Secret") && call.is_write() => {
                let read = self.secrets_manager.get_secret_value().secret_id("tenantry/app-groups/g/docker-infos");
                self.secrets.extend(RUNTIME.block_on(read.send()).ok().and_then(|value| value.secret_string));
            }
            _ if call.body.to_string().contains("\"STATE\"") => self.check_claims(may_release),
            _ => {}
        }
    }

    /// A tenant has one pipeline at a time.
    fn check_claims(&mut self, may_release: impl Fn(&RunId) -> bool) {
        let states = RUNTIME.block_on(self.store.tenant_states(TENANTS.map(|id| id.parse().unwrap()).into())).unwrap();
        let holders = states.into_iter().filter_map(|(id, state)| Some((id, state.claim?.lease.run))).collect();
        for (id, run) in std::mem::replace(&mut self.holders, holders) {
            assert!(self.holders.get(&id) == Some(&run) || may_release(&run), "{id} was taken from {run}");
        }
    }
}

/// The engine is always consistent, so a stale read would never show otherwise. An index cannot be read consistently.
fn assert_consistent(read: &Value) {
    assert!(read["ConsistentRead"] == true || read["IndexName"].is_string(), "{read}");
}
