//! Values as items. A tenant's state keeps each nested part as JSON text, and gzipped once it is large.
//!
//! One change reads and writes that state many times. DynamoDB bills a write by the size of the whole item, and the SDK
//! spends its time by the number of values in it.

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
use tenantry_domain::tenant::TenantState;

use crate::key::Kind;
use crate::{Cause, Error, Item, Key, Result};

/// One write unit. Anything smaller stays readable in the table.
const PACKED_FROM_BYTES: usize = 1_024;

fn is_tenant_state(key: &Key) -> bool {
    key.sort == "STATE" && key.partition.starts_with(Kind::Tenant.prefix())
}

fn is_nested(json: &str) -> bool {
    json.starts_with(['{', '['])
}

fn schema_version(key: &Key) -> u64 {
    if is_tenant_state(key) { 2 } else { 1 }
}

pub fn encode(key: &Key, value: &impl Serialize) -> Result<Item> {
    Ok(encode_changes(key, value, None)?.0)
}

/// The attributes that differ from `before`'s, and a bound on the size of the whole item.
pub fn encode_changes<T: Serialize>(key: &Key, value: &T, before: Option<&T>) -> Result<(Item, usize)> {
    let encode = || {
        let (new, old) = (serde_json::to_string(value)?, before.map_or(Ok("{}".into()), serde_json::to_string)?);
        let [attributes, earlier] = [&new, &old].map(|json| serde_json::from_str::<BTreeMap<String, &RawValue>>(json));
        let (earlier, version) = (earlier?, AttributeValue::N(schema_version(key).to_string()));
        let mut item = Item::from([("schema_version".into(), version)]);
        for (name, json) in attributes?.into_iter().map(|(name, json)| (name, json.get())) {
            let attribute = if earlier.get(&name).is_some_and(|earlier| earlier.get() == json) {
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
        Ok::<_, Cause>((item, new.len()))
    };
    encode().map_err(|error| malformed(key, error))
}

fn require_known_schema(key: &Key, item: &Item) -> Result<()> {
    match number(item, "schema_version").filter(|version| *version > schema_version(key)) {
        Some(version) => Err(malformed(key, format!("its schema_version {version} needs a newer release of Tenantry"))),
        None => Ok(()),
    }
}

pub fn decode<T: DeserializeOwned>(key: &Key, mut item: Item) -> Result<T> {
    require_known_schema(key, &item)?;
    item.retain(|_, value| !value.is_null());
    serde_dynamo::from_item(item).map_err(|error| malformed(key, error))
}

/// An attribute that has not been written since schema version 1 is still a map.
pub fn decode_state(key: &Key, item: &Item, is_wanted: fn(&str) -> bool) -> Result<TenantState> {
    static FIELDS: LazyLock<Value> = LazyLock::new(|| serde_json::json!(TenantState::default()));
    require_known_schema(key, item)?;
    let decode = || {
        let mut json = Vec::with_capacity(4_096);
        for (name, attribute) in
            item.iter().filter(|(name, it)| !it.is_null() && is_wanted(name) && FIELDS.get(name).is_some())
        {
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
        Ok::<_, Cause>(serde_json::from_slice(&json)?)
    };
    decode().map_err(|error| malformed(key, error))
}

fn malformed(key: &Key, source: impl Into<Cause>) -> Error {
    Error::Malformed { key: key.clone(), source: source.into() }
}

pub fn number(item: &Item, name: &str) -> Option<u64> {
    item.get(name)?.as_n().ok()?.parse().ok()
}
