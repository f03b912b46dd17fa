//! `TENANT#<id> METADATA#DEFAULT`, which other programs write too.

use std::borrow::Cow;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use tenantry_domain::model::request::{Action, Status};
use tenantry_domain::tenant::{TenantRequest, TenantSpec};

use super::Record;

#[derive(Serialize, Deserialize)]
pub struct RequestItem<'a> {
    #[serde(flatten)]
    spec: Cow<'a, TenantSpec>,
    action: Action,
    change_spec: Option<String>,
    #[serde(default)]
    purge: bool,
    status: Status,
    #[serde(default)]
    version: u64,
    #[serde(default)]
    attempt: u64,
    requested_by: Option<String>,
    requested_at: Option<Timestamp>,
    queued: Option<String>,
}

impl Record for TenantRequest {
    type Item = RequestItem<'static>;

    fn to_item(&self) -> impl Serialize {
        RequestItem {
            spec: Cow::Borrowed(&self.spec),
            action: self.action,
            change_spec: self.change_spec.clone(),
            purge: self.purge,
            status: self.status,
            version: self.version,
            attempt: self.attempt,
            requested_by: self.requested_by.clone(),
            requested_at: self.requested_at,
            queued: self.queued.clone(),
        }
    }
}

impl From<RequestItem<'_>> for TenantRequest {
    fn from(item: RequestItem<'_>) -> Self {
        Self {
            spec: item.spec.into_owned(),
            action: item.action,
            change_spec: item.change_spec,
            purge: item.purge,
            status: item.status,
            version: item.version,
            attempt: item.attempt,
            requested_by: item.requested_by,
            requested_at: item.requested_at,
            queued: item.queued,
            defect: None,
        }
    }
}
