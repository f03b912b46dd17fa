//! What a batch of stream records is about. For starting work, a record is only a wake-up.

use std::collections::BTreeSet;

use aws_lambda_events::dynamodb::{Event as Mapping, EventRecord};
use aws_lambda_events::eventbridge::EventBridgeEvent;
use aws_sdk_dynamodb::types::AttributeValue;
use serde::Deserialize;
use tenantry_domain::event::Event;
use tenantry_domain::model::ids::{BadName, GroupId, PlaneId, ProbeId, RolloutId, TenantId};
use tenantry_domain::rollout::Rollout;

use crate::commit::Condition;
use crate::encoding::{decode, decode_record, decode_state};
use crate::key::{CURRENT, Kind};
use crate::restore::is_restored;
use crate::{Error, Item, Key, PageRequest, Result, Store, Write};

/// The records that may need work.
#[derive(Debug, Default, PartialEq)]
pub struct Wakes {
    pub groups: BTreeSet<GroupId>,
    pub planes: BTreeSet<PlaneId>,
    pub tenants: BTreeSet<TenantId>,
    pub rollouts: BTreeSet<RolloutId>,
    pub probes: BTreeSet<ProbeId>,
    /// Requests that another program wrote under an id that is not valid.
    pub misnamed: Vec<(Key, BadName)>,
}

/// A batch, as a Lambda mapping, an EventBridge Pipe or an event on a bus delivers it.
#[derive(Debug, Deserialize)]
#[serde(untagged, expecting = "expected DynamoDB stream records: {\"Records\": [...]}, [...] or {\"detail\": {...}}")]
pub enum StreamBatch {
    Pipe(Vec<EventRecord>),
    Mapping(Mapping),
    Bus(Box<EventBridgeEvent<EventRecord>>),
}

fn key_of(record: &EventRecord) -> Key {
    Key::of(&record.change.keys.clone().into())
}

/// What this record has to tell.
fn events_of(record: &EventRecord) -> Option<Vec<Event>> {
    let (key, old, new) = (key_of(record), &record.change.old_image, &record.change.new_image);
    let id = key.id();
    if key.sort == "STATE" && old.get("finished") == new.get("finished") {
        return None;
    }
    let (old, new): (Item, Item) = (old.clone().into(), new.clone().into());
    if old.is_empty() && is_restored(&new) {
        None
    } else if key == Kind::Tenant.state(&id) {
        let state = |item| decode_state(&key, item).ok();
        Some(vec![Event::of_tenant(id.parse().ok()?, &state(&old).unwrap_or_default(), &state(&new)?)?])
    } else if key == Kind::Plane.state(&id) {
        Some(vec![Event::of_plane(id.parse().ok()?, decode(&key, old).unwrap_or_default(), decode(&key, new).ok()?)?])
    } else if key == Kind::Rollout.current(&id) {
        let old = if old.is_empty() { None } else { Some(decode_record(&key, old).ok()?) };
        Some(Event::of_rollout(old.as_ref(), &decode_record(&key, new).ok()?))
    } else {
        None
    }
}

impl StreamBatch {
    /// Each with an id that follows from its record. Only Tenantry writes these items.
    pub fn events(&self) -> Vec<(String, Event)> {
        let mut all = Vec::new();
        for record in self.records() {
            for (index, event) in events_of(record).into_iter().flatten().enumerate() {
                let is_progress = matches!(event, Event::RolloutProgress(_));
                all.push((
                    if is_progress { format!("{}-{index}", record.event_id) } else { record.event_id.clone() },
                    event,
                ));
            }
        }
        all
    }

    fn records(&self) -> &[EventRecord] {
        match self {
            Self::Pipe(records) => records,
            Self::Mapping(mapping) => &mapping.records,
            Self::Bus(event) => std::slice::from_ref(&event.detail),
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
            let (key, item) = (key_of(record), &record.change.new_image);
            let status = match item.get("status") {
                Some(serde_dynamo::AttributeValue::S(status)) => status.as_str(),
                _ => "",
            };
            let is = |kind: Kind| key.sort == CURRENT && key.is_of(kind);
            let has_execution = || {
                status == "RUNNING" || decode_record(&key, item.clone().into()).is_ok_and(|it: Rollout| it.is_closing())
            };
            match status {
                _ if is(Kind::Group) => wakes.groups.extend(key.id().parse()),
                _ if is(Kind::Rollout) && has_execution() => wakes.rollouts.extend(key.id().parse()),
                "READY" if is(Kind::Probe) => wakes.probes.extend(key.id().parse()),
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
