//! Values as items. A tenant's state keeps each nested part as JSON text, and gzipped once it is large.
//!
//! One change reads and writes that state many times. DynamoDB bills a write by the size of the whole item, and the SDK
//! spends its time by the number of values in it. So it also leaves out each part that is unset.

use std::collections::BTreeMap;
use std::io::{Read, Write};
use std::sync::LazyLock;

use aws_sdk_dynamodb::primitives::Blob;
use aws_sdk_dynamodb::types::AttributeValue;
use flate2::Compression;
use flate2::bufread::GzDecoder;
use flate2::write::GzEncoder;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_json::value::RawValue;
use tenantry_domain::tenant::{Standing, TenantState, Work};

use crate::key::{CURRENT, Kind};
use crate::wire::{Record, StateItem};
use crate::{Cause, Error, Item, Key, Result, migrations};

/// One write unit. Anything smaller stays readable in the table.
const PACKED_FROM_BYTES: usize = 1_024;

/// Each attribute of a tenant's state, with its JSON while it is unset.
static STATE_FIELDS: LazyLock<BTreeMap<String, Box<RawValue>>> = LazyLock::new(|| {
    let json = serde_json::to_string(&StateItem::default()).expect("a state has only text for keys");
    serde_json::from_str(&json).expect("a state is an object")
});

/// The stream's filter looks for a `claim` that is null.
fn is_left_out(key: &Key, name: &str, json: &str) -> bool {
    is_tenant_state(key) && name != "claim" && STATE_FIELDS.get(name).is_some_and(|unset| unset.get() == json)
}

fn is_tenant_state(key: &Key) -> bool {
    key.sort == "STATE" && key.partition.starts_with(Kind::Tenant.prefix())
}

fn is_nested(json: &str) -> bool {
    json.starts_with(['{', '['])
}

fn schema_version(key: &Key) -> u64 {
    let is_group_state = key.sort == "STATE" && key.partition.starts_with(Kind::Group.prefix());
    if is_tenant_state(key) || is_group_state || is_rollout(key) { 3 } else { 1 }
}

fn is_rollout(key: &Key) -> bool {
    key.sort == CURRENT && key.partition.starts_with(Kind::Rollout.prefix())
}

/// Whether an earlier release wrote the item, in a format that has changed since.
pub fn is_outdated(key: &Key, item: &Item) -> bool {
    !item.is_empty() && number(item, "schema_version").unwrap_or(1) < schema_version(key)
}

pub fn encode(key: &Key, value: &impl Serialize) -> Result<Item> {
    Ok(attributes(key, value, None)?.attributes)
}

/// How a value differs from an earlier one.
pub struct Changes {
    pub attributes: Item,
    /// Those that the item is not to have any more, as when a list that is left out while it is empty has become so.
    pub dropped: Vec<String>,
    /// A bound on the size of the whole item.
    pub bytes: usize,
}

pub fn encode_changes<T: Record>(key: &Key, value: &T, before: Option<&T>) -> Result<Changes> {
    attributes(key, &value.to_item(), before.map(Record::to_item).as_ref())
}

fn attributes<T: Serialize>(key: &Key, value: &T, before: Option<&T>) -> Result<Changes> {
    let encode = || {
        let (new, old) = (serde_json::to_string(value)?, before.map_or(Ok("{}".into()), serde_json::to_string)?);
        let [attributes, earlier] = [&new, &old].map(|json| serde_json::from_str::<BTreeMap<String, &RawValue>>(json));
        let (attributes, earlier, version) =
            (attributes?, earlier?, AttributeValue::N(schema_version(key).to_string()));
        let mut item = Item::from([("schema_version".into(), version)]);
        let mut dropped: Vec<_> = earlier.keys().filter(|name| !attributes.contains_key(*name)).cloned().collect();
        for (name, json) in attributes.into_iter().map(|(name, json)| (name, json.get())) {
            let attribute = if earlier.get(&name).is_some_and(|earlier| earlier.get() == json) {
                continue;
            } else if is_left_out(key, &name, json) {
                dropped.push(name);
                continue;
            } else if !is_tenant_state(key) || !is_nested(json) {
                serde_dynamo::to_attribute_value(serde_json::from_str::<Value>(json)?)?
            } else if json.len() < PACKED_FROM_BYTES {
                AttributeValue::S(json.to_owned())
            } else {
                let mut packer = GzEncoder::new(Vec::new(), Compression::default());
                packer.write_all(json.as_bytes())?;
                AttributeValue::B(Blob::new(packer.finish()?))
            };
            item.insert(name, attribute);
        }
        Ok::<_, Cause>(Changes { attributes: item, dropped, bytes: new.len() })
    };
    encode().map_err(|error| malformed(key, error))
}

fn require_known_schema(key: &Key, item: &Item) -> Result<()> {
    match number(item, "schema_version").filter(|version| *version > schema_version(key)) {
        Some(version) => Err(malformed(key, format!("its schema_version {version} needs a newer release of Tenantry"))),
        None => Ok(()),
    }
}

pub fn decode_record<T: Record>(key: &Key, item: Item) -> Result<T> {
    decode::<T::Item>(key, item).map(Into::into)
}

pub fn decode<T: DeserializeOwned>(key: &Key, mut item: Item) -> Result<T> {
    require_known_schema(key, &item)?;
    item.retain(|_, value| !value.is_null());
    if is_rollout(key) && is_outdated(key, &item) {
        let mut rollout: Value = serde_dynamo::from_item(item).map_err(|error| malformed(key, error))?;
        migrations::rollout(&mut rollout);
        return serde_json::from_value(rollout).map_err(|error| malformed(key, error));
    }
    serde_dynamo::from_item(item).map_err(|error| malformed(key, error))
}

pub fn decode_state(key: &Key, item: &Item) -> Result<TenantState> {
    state_item(key, item, |_| true).map(Into::into)
}

/// Most members of a plane are idle, and this tells so without unpacking the rest.
pub fn decode_work(key: &Key, item: &Item) -> Result<Work> {
    state_item(key, item, |name| StateItem::WORK.contains(&name)).map(StateItem::into_work)
}

pub fn decode_standing(key: &Key, item: &Item) -> Result<Standing> {
    let is_wanted = |name: &str| StateItem::WORK.contains(&name) || StateItem::STANDING.contains(&name);
    state_item(key, item, is_wanted).map(StateItem::into_standing)
}

/// In an outdated state, an attribute that has not been written since schema version 1 is still a map.
fn state_item(key: &Key, item: &Item, is_wanted: fn(&str) -> bool) -> Result<StateItem<'static>> {
    require_known_schema(key, item)?;
    let is_outdated = is_outdated(key, item);
    let is_read = |name: &str| match is_outdated {
        true => STATE_FIELDS.contains_key(name) || migrations::RETIRED.contains(&name),
        false => STATE_FIELDS.contains_key(name) && is_wanted(name),
    };
    let decode = || {
        let mut json = Vec::with_capacity(4_096);
        for (name, attribute) in item.iter().filter(|(name, it)| !it.is_null() && is_read(name)) {
            write!(json, "{}\"{name}\":", if json.is_empty() { '{' } else { ',' })?;
            match attribute {
                AttributeValue::S(text) if is_nested(text) => json.extend(text.as_bytes()),
                AttributeValue::B(packed) => drop(GzDecoder::new(packed.as_ref()).read_to_end(&mut json)?),
                _ => serde_json::to_writer(
                    &mut json,
                    &serde_dynamo::from_attribute_value::<_, Value>(attribute.clone())?,
                )?,
            }
        }
        json.extend(if json.is_empty() { &b"{}"[..] } else { b"}" });
        if !is_outdated {
            return Ok(serde_json::from_slice(&json)?);
        }
        let mut state = serde_json::from_slice(&json)?;
        migrations::tenant_state(&mut state);
        Ok::<_, Cause>(serde_json::from_value(state)?)
    };
    decode().map_err(|error| malformed(key, error))
}

fn malformed(key: &Key, source: impl Into<Cause>) -> Error {
    let source: Cause = source.into();
    // Serde quotes a text of the wrong type, and another program may have put a secret in it.
    let text = source.to_string();
    let around = text.split_once("string \"").zip(text.rsplit_once("\", expected"));
    let source = around.map_or(source, |((before, _), (_, after))| format!("{before}string, expected{after}").into());
    Error::Malformed { key: key.clone(), source }
}

pub fn number(item: &Item, name: &str) -> Option<u64> {
    item.get(name)?.as_n().ok()?.parse().ok()
}
