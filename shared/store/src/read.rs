//! Reading items: one, many by key, a partition's rows, or a page of a kind.

use std::collections::{BTreeSet, HashMap};
use std::str::FromStr;

use aws_sdk_dynamodb::operation::query::builders::QueryFluentBuilder;
use aws_sdk_dynamodb::types::{AttributeValue, KeysAndAttributes};
// The SDK's futures are boxed because they nest deeper than the compiler's limit allows in callers.
use futures::{FutureExt, StreamExt, TryStreamExt, stream};

use crate::commit::{PARALLEL_CALLS, pauses};
use crate::encoding::decode_record;
use crate::key::{CURRENT, INDEX, Kind};
use crate::wire::Record;
use crate::{Error, Item, Key, Result, Store};

const BATCH_GET_KEYS: usize = 100;

#[derive(Debug, Clone)]
pub struct PageRequest {
    /// The `next` of the page before.
    pub after: Option<String>,
    pub size: usize,
}

impl PageRequest {
    pub const ALL: Self = Self { after: None, size: usize::MAX };

    /// This page of a list that is held whole.
    pub fn cut<T: Ord + ToString>(&self, mut items: Vec<T>) -> Page<T> {
        items.retain(|item| self.after.as_ref().is_none_or(|after| &item.to_string() > after));
        items.sort();
        items.dedup();
        let next = (items.len() > self.size).then(|| items[self.size - 1].to_string());
        items.truncate(self.size);
        Page { items, next }
    }
}

#[derive(Debug, Clone)]
pub struct Page<T> {
    pub items: Vec<T>,
    pub next: Option<String>,
}

/// A page of records, and what is wrong with those on it that cannot be read.
pub struct Listing<T> {
    pub page: Page<T>,
    pub unreadable: Vec<String>,
}

impl<T> Listing<T> {
    pub(crate) fn of(records: impl IntoIterator<Item = Result<T>>, next: Option<String>) -> Result<Self> {
        let mut listing = Self { page: Page { items: Vec::new(), next }, unreadable: Vec::new() };
        for record in records {
            match record {
                Err(error @ Error::Malformed { .. }) => listing.unreadable.push(tenantry_domain::describe(&error)),
                record => listing.page.items.push(record?),
            }
        }
        Ok(listing)
    }
}

impl Store {
    pub(crate) async fn get(&self, key: &Key) -> Result<Option<Item>> {
        let request = self.client.get_item().table_name(&self.table).set_key(Some(key.attributes()));
        Ok(request.consistent_read(true).send().boxed().await.map_err(Error::reading)?.item)
    }

    /// The items that exist. They may be read on either side of a transaction.
    pub(crate) async fn get_many(&self, keys: impl IntoIterator<Item = Key>) -> Result<HashMap<Key, Item>> {
        let keys = Vec::from_iter(keys.into_iter().collect::<BTreeSet<_>>());
        let batches: Vec<Vec<Item>> =
            keys.chunks(BATCH_GET_KEYS).map(|keys| keys.iter().map(Key::attributes).collect()).collect();
        let reads = stream::iter(batches).map(|keys| self.get_batch(keys));
        let items = reads.buffer_unordered(PARALLEL_CALLS).try_concat().await?;
        Ok(items.into_iter().map(|item| (Key::of(&item), item)).collect())
    }

    async fn get_batch(&self, mut keys: Vec<Item>) -> Result<Vec<Item>> {
        let mut items = Vec::new();
        for pause in pauses() {
            let wanted = KeysAndAttributes::builder().set_keys(Some(keys)).consistent_read(true).build();
            let request = self.client.batch_get_item().request_items(&self.table, wanted.map_err(Error::reading)?);
            let reply = request.send().boxed().await.map_err(Error::reading)?;
            items.extend(reply.responses.into_iter().flatten().flat_map(|(_, items)| items));
            keys = reply.unprocessed_keys.into_iter().flatten().flat_map(|(_, left)| left.keys).collect();
            if keys.is_empty() {
                return Ok(items);
            }
            tokio::time::sleep(pause).await;
        }
        Err(Error::reading("DynamoDB kept leaving keys unprocessed"))
    }

    fn query(&self, (hash, value): (&str, &str), (range, prefix): (&str, &str)) -> QueryFluentBuilder {
        (self.client.query().table_name(&self.table))
            .key_condition_expression(format!("{hash} = :value AND begins_with({range}, :prefix)"))
            .expression_attribute_values(":value", AttributeValue::S(value.into()))
            .expression_attribute_values(":prefix", AttributeValue::S(prefix.into()))
    }

    /// The items of `under`'s partition whose sort keys start with `under`'s.
    pub(crate) async fn rows(&self, under: &Key, page: &PageRequest, newest_first: bool) -> Result<Page<Item>> {
        let start = page.after.as_ref().map(|after| Key { sort: format!("{}{after}", under.sort), ..under.clone() });
        let query = self.query(("PK", &under.partition), ("SK", &under.sort)).consistent_read(true);
        let cursor = |key: Key| key.sort[under.sort.len()..].to_owned();
        collect(query.scan_index_forward(!newest_first), start, page.size, cursor).await
    }

    /// [`Self::rows`] whose sort keys end in a time, decoded and newest first.
    pub(crate) async fn log<T: serde::de::DeserializeOwned>(&self, under: &Key, page: &PageRequest) -> Result<Page<T>> {
        let Page { items, next } = self.rows(under, page, true).await?;
        let items = items.into_iter().map(|item| crate::encoding::decode(&Key::of(&item), item));
        Ok(Page { items: items.collect::<Result<_>>()?, next })
    }

    /// The keys of a kind's current items. The index can lag, so this serves listing and sweeping, not decisions.
    pub(crate) async fn current_keys(&self, kind: Kind, page: &PageRequest) -> Result<Page<Key>> {
        let start = page.after.as_ref().map(|after| kind.current(after));
        let query = self.query(("SK", CURRENT), ("PK", kind.prefix())).index_name(INDEX);
        let query = query.scan_index_forward(kind != Kind::Rollout);
        let Page { items, next } = collect(query, start, page.size, |key| key.id().to_owned()).await?;
        Ok(Page { items: items.iter().map(Key::of).collect(), next })
    }

    /// Ids that are not valid are left out. [`Store::all_requests`] reports those.
    pub(crate) async fn ids<Id: FromStr>(&self, kind: Kind, page: &PageRequest) -> Result<Page<Id>> {
        let Page { items, next } = self.current_keys(kind, page).await?;
        Ok(Page { items: items.iter().filter_map(|key| key.id().parse().ok()).collect(), next })
    }

    /// A page of a kind's current items, each read consistently.
    pub(crate) async fn list<T: Record>(&self, kind: Kind, page: &PageRequest) -> Result<Listing<T>> {
        let Page { items: keys, next } = self.current_keys(kind, page).await?;
        Listing::of(self.decode_each(keys).await?, next)
    }

    pub(crate) async fn decode_each<T: Record>(&self, keys: Vec<Key>) -> Result<Vec<Result<T>>> {
        let mut found = self.get_many(keys.clone()).await?;
        Ok(keys.iter().filter_map(|key| Some(decode_record(key, found.remove(key)?))).collect())
    }
}

/// Follows DynamoDB's pages until one item more than `size` shows that there is a next page.
async fn collect(
    query: QueryFluentBuilder,
    start: Option<Key>,
    size: usize,
    cursor: impl Fn(Key) -> String,
) -> Result<Page<Item>> {
    let limit = i32::try_from(size.saturating_add(1)).ok();
    let query = query.set_exclusive_start_key(start.map(|key| key.attributes())).set_limit(limit);
    let mut pages = query.into_paginator().send();
    let mut items = Vec::new();
    while let Some(page) = pages.next().await {
        items.extend(page.map_err(Error::reading)?.items.unwrap_or_default());
        if items.len() > size {
            items.truncate(size);
            return Ok(Page { next: items.last().map(Key::of).map(cursor), items });
        }
    }
    Ok(Page { items, next: None })
}
