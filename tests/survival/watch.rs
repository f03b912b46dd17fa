//! What must hold at every call, and not only when all is quiet.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;
use tenantry_local::{TABLE, sdk_config};

use super::gate::Call;
use super::installation::TENANTS;
use super::table::Table;
use crate::customers::TOOLKIT_SOURCE;
use crate::harness::{RUNTIME, Repository};

/// What Tenantry has told the Toolkit.
#[derive(Debug)]
pub struct Answer {
    pub detail_type: String,
    pub detail: Value,
    /// Of the tenants repository at that moment.
    pub commit: String,
}

pub struct Watch {
    pub answers: Vec<Answer>,
    /// The partitions of which the stream has lost the end of a change, and so its event.
    pub lost_ends: BTreeSet<String>,
    /// Each value that the group's secret has had.
    pub secrets: Vec<String>,
    /// Whether one may have been written since this was last cleared.
    pub has_new_version: bool,
    /// The ids of those that may have been started since this was last cleared.
    pub new_rollouts: Vec<String>,
    rollouts: BTreeSet<String>,
    holders: BTreeMap<&'static str, String>,
    table: Table,
    tenants: Repository,
    secrets_manager: aws_sdk_secretsmanager::Client,
}

impl Watch {
    pub fn new(endpoint: &str, table: Table, tenants: Repository) -> Self {
        let secrets_manager = aws_sdk_secretsmanager::Client::new(&sdk_config(endpoint));
        Self {
            answers: Vec::new(),
            lost_ends: BTreeSet::new(),
            secrets: Vec::new(),
            has_new_version: false,
            new_rollouts: Vec::new(),
            rollouts: BTreeSet::new(),
            holders: BTreeMap::new(),
            table,
            tenants,
            secrets_manager,
        }
    }

    /// `may_release` says whether the caller may end the claim of a run.
    pub fn after(&mut self, call: &Call, may_release: impl Fn(&str) -> bool) {
        match call.operation.as_str() {
            "GetItem" | "Query" => assert_consistent(&call.body),
            "BatchGetItem" => assert_consistent(&call.body["RequestItems"][TABLE]),
            "PutEvents" => self.note_answers(&call.body),
            operation if operation.contains("Secret") && call.is_write() => {
                let read = self.secrets_manager.get_secret_value().secret_id("tenantry/app-groups/g/docker-infos");
                self.secrets.extend(RUNTIME.block_on(read.send()).ok().and_then(|value| value.secret_string));
            }
            _ => {
                self.note_news(&call.text);
                if call.text.contains("\"claim\"") {
                    self.check_claims(&call.text, may_release);
                }
            }
        }
    }

    pub fn note_dropped(&mut self, records: &[Value]) {
        for change in records.iter().map(|record| &record["dynamodb"]) {
            if change["OldImage"]["finished"] != change["NewImage"]["finished"] {
                self.lost_ends.insert(change["Keys"]["PK"]["S"].as_str().unwrap().to_owned());
            }
        }
    }

    fn note_answers(&mut self, put: &Value) {
        for entry in put["Entries"].as_array().unwrap().iter().filter(|entry| entry["Source"] == TOOLKIT_SOURCE) {
            self.answers.push(Answer {
                detail_type: entry["DetailType"].as_str().unwrap().to_owned(),
                detail: entry["Detail"].as_str().unwrap().parse().unwrap(),
                commit: self.tenants.tip().unwrap(),
            });
        }
    }

    fn note_news(&mut self, write: &str) {
        self.has_new_version |= write.contains("\"VERSION#");
        for id in write.split("\"ROLLOUT#").skip(1).filter_map(|rest| rest.split('"').next()) {
            if self.rollouts.insert(id.to_owned()) {
                self.new_rollouts.push(id.to_owned());
            }
        }
    }

    /// A tenant has one pipeline at a time.
    fn check_claims(&mut self, write: &str, may_release: impl Fn(&str) -> bool) {
        for id in TENANTS.into_iter().filter(|id| write.contains(&format!("\"TENANT#{id}\""))) {
            let claim = self.table.claim(id).map(|claim| claim.parse::<Value>().unwrap());
            let holder = claim.map(|claim| claim["run"].as_str().unwrap().to_owned());
            if let Some(run) = self.holders.remove(id) {
                assert!(holder.as_ref() == Some(&run) || may_release(&run), "{id} was taken from {run}");
            }
            self.holders.extend(holder.map(|run| (id, run)));
        }
    }
}

/// The engine is always consistent, so a stale read would never show otherwise. An index cannot be read consistently.
fn assert_consistent(read: &Value) {
    assert!(read["ConsistentRead"] == true || read["IndexName"].is_string(), "{read}");
}
