//! Conditional writes, and packing many independent changes into few transactions.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use aws_sdk_dynamodb::operation::transact_write_items::TransactWriteItemsError;
use aws_sdk_dynamodb::types::{AttributeValue, ConditionCheck, Delete, Put, TransactWriteItem, Update};
use backon::{BackoffBuilder, ExponentialBuilder};
use futures::{FutureExt, StreamExt, TryStreamExt, stream};

use crate::{Error, Item, Key, Result, Store};

const TRANSACTION_ACTIONS: usize = 100;
/// DynamoDB's cap is 4 MB, and sizes here are estimates.
const TRANSACTION_BYTES: usize = 3 << 20;
pub(crate) const PARALLEL_CALLS: usize = 8;

/// Jittered pauses that add up to several seconds.
pub(crate) fn pauses() -> impl Iterator<Item = Duration> + Send {
    let first = Duration::from_millis(5);
    ExponentialBuilder::new().with_min_delay(first).with_max_delay(first * 50).with_max_times(24).with_jitter().build()
}

/// A partition takes 1,000 write units a second, and all a rollout's rows share one. These add up to over a minute.
fn pauses_when_throttled() -> impl Iterator<Item = Duration> + Send {
    let backoff = ExponentialBuilder::new().with_min_delay(Duration::from_millis(5)).with_jitter();
    backoff.with_max_delay(Duration::from_millis(500)).with_max_times(100).build()
}

/// Repeats a read, decide and write cycle for as long as `is_conflict` says that it lost a race.
pub async fn on_conflict_again<T, E, F: Future<Output = Result<T, E>>>(
    mut cycle: impl FnMut() -> F,
    is_conflict: fn(&E) -> bool,
) -> Result<T, E> {
    let mut pauses = pauses();
    loop {
        match (cycle().await, pauses.next()) {
            (Err(error), Some(pause)) if is_conflict(&error) => tokio::time::sleep(pause).await,
            (result, _) => return result,
        }
    }
}

impl Error {
    pub fn is_conflict(&self) -> bool {
        matches!(self, Self::Conflict)
    }
}

/// A DynamoDB condition with the names and values that it, and the update beside it, refer to.
#[derive(Debug, Clone, Default)]
pub(crate) struct Condition {
    text: String,
    names: HashMap<String, String>,
    values: Item,
}

impl Condition {
    pub fn new(text: &str, values: impl IntoIterator<Item = (&'static str, AttributeValue)>) -> Self {
        let values = values.into_iter().map(|(name, value)| (name.to_owned(), value)).collect();
        Self { text: text.to_owned(), names: HashMap::new(), values }
    }

    pub fn absent() -> Self {
        Self::new("attribute_not_exists(PK)", [])
    }

    /// The item exists, and each of `names` is as it is in `item`.
    pub fn unchanged(item: &Item, names: &[&str]) -> Self {
        let mut condition = Self::new("attribute_exists(PK)", []);
        for &name in names {
            let clause = match item.get(name) {
                Some(value) => condition.equate(name, value.clone()),
                None => format!("attribute_not_exists({})", condition.name(name)),
            };
            condition.text = format!("{} AND {clause}", condition.text);
        }
        condition
    }

    fn name(&mut self, name: &str) -> String {
        let alias = format!("#n{}", self.names.len());
        self.names.insert(alias.clone(), name.to_owned());
        alias
    }

    fn equate(&mut self, name: &str, value: AttributeValue) -> String {
        let alias = format!(":v{}", self.values.len());
        self.values.insert(alias.clone(), value);
        format!("{} = {alias}", self.name(name))
    }
}

/// One action of a transaction.
#[derive(Debug, Clone)]
pub struct Write {
    key: Key,
    action: Action,
    condition: Condition,
    bytes: usize,
}

#[derive(Debug, Clone)]
enum Action {
    Put(Item),
    Update(String),
    Delete,
    Check,
}

impl Write {
    /// Unconditional, for items whose content follows from their key or from the rest of the transaction.
    pub(crate) fn put(key: Key, mut item: Item) -> Self {
        item.extend(key.attributes());
        Self { key, bytes: Self::size_of(&item), action: Action::Put(item), condition: Condition::default() }
    }

    /// `bytes` is the size of the whole item, which is what counts towards a transaction's cap.
    pub(crate) fn update(key: Key, attributes: Item, mut condition: Condition, bytes: usize) -> Self {
        let assignments: Vec<String> =
            attributes.into_iter().map(|(name, value)| condition.equate(&name, value)).collect();
        Self { bytes, ..Self::expression(key, format!("SET {}", assignments.join(", ")), condition) }
    }

    /// For an update, which then also takes these attributes off the item.
    pub(crate) fn removing(mut self, names: &[&str]) -> Self {
        if let Action::Update(expression) = &mut self.action
            && !names.is_empty()
        {
            let names: Vec<String> = names.iter().map(|name| self.condition.name(name)).collect();
            *expression = format!("{expression} REMOVE {}", names.join(", "));
        }
        self
    }

    pub(crate) fn only_if(self, condition: Condition) -> Self {
        Self { condition, ..self }
    }

    pub(crate) fn expression(key: Key, expression: String, condition: Condition) -> Self {
        Self { key, action: Action::Update(expression), condition, bytes: 0 }
    }

    pub(crate) fn delete(key: Key, condition: Option<Condition>) -> Self {
        Self { key, action: Action::Delete, condition: condition.unwrap_or_default(), bytes: 0 }
    }

    pub(crate) fn check(key: Key, condition: Condition) -> Self {
        Self { key, action: Action::Check, condition, bytes: 0 }
    }

    fn size_of(item: &Item) -> usize {
        fn size(value: &AttributeValue) -> usize {
            match value {
                AttributeValue::S(text) | AttributeValue::N(text) => text.len() + 1,
                AttributeValue::B(bytes) => bytes.as_ref().len(),
                AttributeValue::L(items) => 3 + items.iter().map(size).sum::<usize>(),
                AttributeValue::M(item) => 3 + Write::size_of(item),
                _ => 1,
            }
        }
        item.iter().map(|(name, value)| name.len() + size(value)).sum()
    }

    fn for_table(&self, table: &str) -> Result<TransactWriteItem> {
        let Condition { text, names, values } = self.condition.clone();
        // The four builders have the same setters and no trait in common.
        macro_rules! finish {
            ($builder:expr) => {
                $builder
                    .table_name(table)
                    .set_condition_expression(Some(text).filter(|text| !text.is_empty()))
                    .set_expression_attribute_names(Some(names).filter(|names| !names.is_empty()))
                    .set_expression_attribute_values(Some(values).filter(|values| !values.is_empty()))
                    .build()
                    .map_err(Error::writing)?
            };
        }
        let (key, action) = (Some(self.key.attributes()), TransactWriteItem::builder());
        let action = match &self.action {
            Action::Put(item) => action.put(finish!(Put::builder().set_item(Some(item.clone())))),
            Action::Update(set) => action.update(finish!(Update::builder().set_key(key).update_expression(set))),
            Action::Delete => action.delete(finish!(Delete::builder().set_key(key))),
            Action::Check => action.condition_check(finish!(ConditionCheck::builder().set_key(key))),
        };
        Ok(action.build())
    }
}

/// Changes that go in one transaction, each with its position in the caller's list.
type Pack = Vec<(usize, Vec<Write>)>;

impl Store {
    /// Makes all of `writes`, or none and [`Error::Conflict`] if a condition no longer holds.
    pub async fn commit(&self, writes: Vec<Write>) -> Result<()> {
        if self.commit_each(vec![writes]).await?.is_empty() { Ok(()) } else { Err(Error::Conflict) }
    }

    /// Makes each change whole or not at all, and returns the positions of those whose conditions failed.
    pub async fn commit_each(&self, changes: Vec<Vec<Write>>) -> Result<HashSet<usize>> {
        if self.is_dry {
            return Ok(HashSet::new());
        }
        let commits = stream::iter(pack(changes)).map(|pack| self.commit_pack(pack));
        Ok(commits.buffer_unordered(PARALLEL_CALLS).try_concat().await?.into_iter().collect())
    }

    async fn commit_pack(&self, mut pack: Pack) -> Result<Vec<usize>> {
        let mut lost = Vec::new();
        let mut pauses = pauses_when_throttled();
        while !pack.is_empty() {
            let owners: Vec<usize> = pack.iter().flat_map(|(index, writes)| writes.iter().map(|_| *index)).collect();
            let actions = pack.iter().flat_map(|(_, writes)| writes).map(|write| write.for_table(&self.table));
            let request = self.client.transact_write_items().set_transact_items(Some(actions.collect::<Result<_>>()?));
            let Err(error) = request.send().boxed().await else { break };
            let reasons = match error.as_service_error() {
                Some(TransactWriteItemsError::TransactionCanceledException(it)) => it.cancellation_reasons(),
                Some(
                    TransactWriteItemsError::ProvisionedThroughputExceededException(_)
                    | TransactWriteItemsError::ThrottlingException(_),
                ) => &[],
                _ => return Err(Error::writing(error)),
            };

            // The SDK does not retry a cancelled transaction. Its reasons line up with the actions.
            let codes = || reasons.iter().map(|reason| reason.code().unwrap_or("None"));
            let failed = codes().zip(owners).filter(|(code, _)| *code == "ConditionalCheckFailed");
            let losers: HashSet<usize> = failed.map(|(_, owner)| owner).collect();
            if losers.is_empty() {
                let passing = ["None", "TransactionConflict", "ThrottlingError", "ProvisionedThroughputExceeded"];
                match pauses.next().filter(|_| codes().all(|code| passing.contains(&code))) {
                    Some(pause) => tokio::time::sleep(pause).await,
                    None => return Err(Error::writing(error)),
                }
            }
            pack.retain(|(index, _)| !losers.contains(index));
            lost.extend(losers);
        }
        Ok(lost)
    }
}

fn pack(changes: Vec<Vec<Write>>) -> Vec<Pack> {
    let mut packs: Vec<Pack> = Vec::new();
    let (mut keys, mut bytes) = (HashSet::new(), 0);
    for (index, writes) in changes.into_iter().enumerate().filter(|(_, writes)| !writes.is_empty()) {
        let size: usize = writes.iter().map(|write| write.bytes).sum();
        // A transaction may touch an item only once.
        let fits = keys.len() + writes.len() <= TRANSACTION_ACTIONS
            && bytes + size <= TRANSACTION_BYTES
            && writes.iter().all(|write| !keys.contains(&write.key));
        if !fits {
            (keys, bytes) = (HashSet::new(), 0);
        }
        keys.extend(writes.iter().map(|write| write.key.clone()));
        bytes += size;
        match packs.last_mut() {
            Some(pack) if fits => pack.push((index, writes)),
            _ => packs.push(vec![(index, writes)]),
        }
    }
    packs
}
