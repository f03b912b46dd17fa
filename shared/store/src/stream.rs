//! What a batch of stream records is about. For starting work, a record is only a wake-up.

use std::collections::BTreeSet;

use aws_sdk_dynamodb::types::AttributeValue;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tenantry_domain::event::Event;
use tenantry_domain::ids::{BadName, GroupId, PlaneId, RolloutId, TenantId};
use tenantry_domain::rollout::Rollout;

use crate::commit::Condition;
use crate::encoding::{decode, decode_state};
use crate::key::{CURRENT, Kind};
use crate::{Error, Item, Key, PageRequest, Result, Store, Write};

/// The records that may need work.
#[derive(Debug, Default, PartialEq)]
pub struct Wakes {
    pub groups: BTreeSet<GroupId>,
    pub planes: BTreeSet<PlaneId>,
    pub tenants: BTreeSet<TenantId>,
    pub rollouts: BTreeSet<RolloutId>,
    /// Requests that another program wrote under an id that is not valid.
    pub misnamed: Vec<(Key, BadName)>,
}

/// A batch, as a Lambda mapping, an EventBridge Pipe or an event on a bus delivers it.
#[derive(Debug, Deserialize)]
#[serde(untagged, expecting = "expected DynamoDB stream records: {\"Records\": [...]}, [...] or {\"detail\": {...}}")]
pub enum StreamBatch {
    Pipe(Vec<Record>),
    Mapping {
        #[serde(rename = "Records")]
        records: Vec<Record>,
    },
    Bus {
        detail: Record,
    },
}

#[derive(Debug, Deserialize)]
pub struct Record {
    #[serde(rename = "eventID")]
    event_id: String,
    dynamodb: Value,
}

impl Record {
    fn text(&self, pointer: &str) -> String {
        self.dynamodb.pointer(pointer).and_then(Value::as_str).unwrap_or_default().to_owned()
    }

    fn key(&self) -> Key {
        Key { partition: self.text("/Keys/PK/S"), sort: self.text("/Keys/SK/S") }
    }

    fn item(&self, name: &str) -> Option<Item> {
        Some(serde_dynamo::Item::deserialize(self.dynamodb.get(name)?).ok()?.into())
    }

    fn image<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        decode(&self.key(), self.item(name)?).ok()
    }

    fn event(&self) -> Option<Event> {
        let key = self.key();
        let id = key.id();
        if key == Kind::Tenant.state(&id) {
            let has_ended = self.dynamodb["OldImage"]["finished"] != self.dynamodb["NewImage"]["finished"];
            let state = |name| has_ended.then(|| decode_state(&key, &self.item(name)?, |_| true).ok())?;
            Event::of_tenant(id.parse().ok()?, state("OldImage").unwrap_or_default(), state("NewImage")?)
        } else if key == Kind::Plane.state(&id) {
            Event::of_plane(id.parse().ok()?, self.image("OldImage").unwrap_or_default(), self.image("NewImage")?)
        } else if key == Kind::Rollout.current(&id) {
            Event::of_rollout(&self.image("OldImage")?, self.image("NewImage")?)
        } else {
            None
        }
    }
}

impl StreamBatch {
    /// The changes that ended in this batch, each with the id of its record. Only Tenantry writes these items.
    pub fn events(&self) -> Vec<(&str, Event)> {
        self.records().iter().filter_map(|record| Some((record.event_id.as_str(), record.event()?))).collect()
    }

    fn records(&self) -> &[Record] {
        match self {
            Self::Pipe(records) | Self::Mapping { records } => records,
            Self::Bus { detail } => std::slice::from_ref(detail),
        }
    }

    /// The same for every delivery of these records.
    pub fn id(&self) -> String {
        let ids: Vec<&str> = self.records().iter().map(|record| record.event_id.as_str()).collect();
        tenantry_domain::short_hash(ids.join("\n"), 20)
    }

    pub fn wakes(&self) -> Wakes {
        let mut wakes = Wakes::default();
        for record in self.records() {
            let (key, status) = (record.key(), record.text("/NewImage/status/S"));
            let is = |kind: Kind| key.sort == CURRENT && key.partition.starts_with(kind.prefix());
            let has_execution = || {
                status == "RUNNING" || record.image::<Rollout>("NewImage").is_some_and(|rollout| rollout.is_closing())
            };
            match status.as_str() {
                _ if is(Kind::Group) => wakes.groups.extend(key.id().parse()),
                _ if is(Kind::Rollout) && has_execution() => wakes.rollouts.extend(key.id().parse()),
                "READY" if is(Kind::Plane) || is(Kind::Tenant) => wakes.add_request(key),
                _ => {}
            }
        }
        wakes
    }
}

impl Wakes {
    fn add_request(&mut self, key: Key) {
        let added = if key.partition.starts_with(Kind::Plane.prefix()) {
            key.id().parse().map(|id| self.planes.insert(id))
        } else {
            key.id().parse().map(|id| self.tenants.insert(id))
        };
        self.misnamed.extend(added.err().map(|bad_name| (key, bad_name)));
    }
}

impl Store {
    /// Every plane and tenant, as if the stream had delivered them all.
    pub async fn all_requests(&self) -> Result<Wakes> {
        let mut wakes = Wakes::default();
        for kind in [Kind::Plane, Kind::Tenant] {
            self.current_keys(kind, &PageRequest::ALL).await?.items.into_iter().for_each(|key| wakes.add_request(key));
        }
        Ok(wakes)
    }

    /// Fails a READY request that is too broken to have a state. The cause goes in its `error` attribute.
    pub async fn refuse(&self, key: &Key, cause: String) -> Result<()> {
        let text = |text: &str| AttributeValue::S(text.to_owned());
        let is_ready = Condition::unchanged(&Item::from([("status".into(), text("READY"))]), &["status"]);
        let failed = Item::from([("status".into(), text("FAILED")), ("error".into(), text(&cause))]);
        match self.commit(vec![Write::update(key.clone(), failed, is_ready, 0)]).await {
            Err(Error::Conflict) => Ok(()),
            result => result,
        }
    }
}
