//! The table as text, with whatever differs from one run to the next replaced by a name.

use std::collections::BTreeMap;
use std::io::read_to_string;

use aws_sdk_dynamodb::types::AttributeValue;
use flate2::read::GzDecoder;
use regex_lite::{Captures, Regex};
use serde_json::Value;

use crate::harness::RUNTIME;

/// Each item's attributes, by its key.
pub type Items = BTreeMap<String, BTreeMap<String, String>>;

pub fn read(table: &aws_sdk_dynamodb::Client) -> Items {
    let scan = table.scan().table_name(tenantry_local::TABLE).into_paginator().items().send();
    let mut items = Items::new();
    for item in RUNTIME.block_on(scan.try_collect()).unwrap() {
        let mut attributes = BTreeMap::from_iter(item.into_iter().map(|(name, value)| (name, text(value))));
        let key = ["PK", "SK"].map(|name| attributes.remove(name).unwrap().replace('\'', "")).join(" ");
        if !key.starts_with("ACCESS#audit") && !key.ends_with(" TURN") {
            items.insert(key, attributes);
        }
    }
    items
}

/// A text is in single quotes, which tells JSON text from a map.
fn text(value: AttributeValue) -> String {
    match value {
        AttributeValue::S(text) => format!("'{text}'"),
        AttributeValue::B(packed) => format!("'{}'", read_to_string(GzDecoder::new(packed.as_ref())).unwrap()),
        other => serde_dynamo::from_attribute_value::<_, Value>(other).unwrap().to_string(),
    }
}

/// The attributes that differ, under their keys.
pub fn changes(before: &Items, after: &Items) -> String {
    let mut lines =
        String::from_iter(before.keys().filter(|key| !after.contains_key(*key)).map(|key| format!("{key} is gone\n")));
    for (key, item) in after.iter().filter(|(key, item)| before.get(*key) != Some(item)) {
        lines += &format!("{key}\n");
        let earlier = |name: &String| before.get(key)?.get(name);
        for (name, value) in item.iter().filter(|(name, value)| earlier(name) != Some(value)) {
            lines += &format!("    {name}: {value}\n");
        }
        for name in before.get(key).into_iter().flat_map(BTreeMap::keys).filter(|name| !item.contains_key(*name)) {
            lines += &format!("    {name} is gone\n");
        }
    }
    lines
}

pub fn with_names(text: &str) -> String {
    let mut text = text.to_owned();
    let unnumbered = [
        (r"\d{4}-\d\d-\d\dT[\d:.]+Z", "<time>"),
        (r"\[\d{10},", "[<time>,"),
        (r"127\.0\.0\.1:\d+", "<host>"),
        (r"BRANCH#\S+", "BRANCH#<key>"),
    ];
    for (pattern, name) in unnumbered {
        text = Regex::new(pattern).unwrap().replace_all(&text, name).into_owned();
    }
    // A seal covers the repository's URL.
    let numbered = [
        (r"\b[0-9a-f]{40}\b", "commit"),
        (r"\b[0-9a-f]{8}-[0-9a-f-]{27}\b", "rollout"),
        (r"\b[0-9a-f]{20}\b", "batch"),
        (r"seal: '[0-9a-f]+'", "seal"),
    ];
    for (pattern, name) in numbered {
        let mut numbers = BTreeMap::new();
        let number = |found: &Captures<'_>| {
            let next = numbers.len() + 1;
            format!("<{name} {}>", numbers.entry(found[0].to_owned()).or_insert(next))
        };
        text = Regex::new(pattern).unwrap().replace_all(&text, number).into_owned();
    }
    text
}
