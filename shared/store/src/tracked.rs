//! A value that remembers how it was read, and so can be written back as a conditional update.
//!
//! Only the attributes that changed are sent, which is how those that Tenantry does not know survive.

use std::ops::{Deref, DerefMut};

use aws_sdk_dynamodb::types::AttributeValue;
use jiff::Timestamp;

use crate::commit::{Condition, Write};
use crate::encoding::{Changes, decode_record, encode_changes, is_outdated, number};
use crate::migrations::RETIRED;
use crate::wire::Record;
use crate::{Item, Key, Result};

const REVISION: &str = "revision";

/// Who writes an item decides how a write notices that the item has changed.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Writers {
    /// Every write raises a revision.
    Tenantry,
    /// A request. Other programs keep no revision, so the fields that start work are compared instead.
    Anyone,
}

#[derive(Debug, Clone)]
pub(crate) struct Tracked<T> {
    key: Key,
    writers: Writers,
    /// For a request the whole item, and otherwise its revision. `None` if there is no item.
    raw: Option<Item>,
    /// An earlier release wrote the item, so the next update writes all of it.
    pub is_outdated: bool,
    pub read: T,
}

impl<T: Record> Tracked<T> {
    pub fn new(key: Key, writers: Writers, item: Option<&Item>, read: T) -> Self {
        let is_kept = |name: &str| writers == Writers::Anyone || name == REVISION;
        let keep =
            |item: &Item| item.iter().filter(|(name, _)| is_kept(name)).map(|(k, v)| (k.clone(), v.clone())).collect();
        Self { is_outdated: item.is_some_and(|item| is_outdated(&key, item)), key, writers, raw: item.map(keep), read }
    }

    /// An absent item reads as the default value.
    pub fn or_default(key: Key, item: Option<Item>) -> Result<Self>
    where
        T: Default,
    {
        let mut tracked = Self::new(key, Writers::Tenantry, item.as_ref(), T::default());
        if let Some(item) = item {
            tracked.read = decode_record(&tracked.key, item)?;
        }
        Ok(tracked)
    }

    fn condition(&self) -> Condition {
        let Some(raw) = &self.raw else { return Condition::absent() };
        let names: &[&str] = match self.writers {
            Writers::Tenantry => &[REVISION],
            Writers::Anyone => &["status", "action", "change_spec", "version"],
        };
        Condition::unchanged(raw, names)
    }

    pub fn check(&self) -> Write {
        Write::check(self.key.clone(), self.condition())
    }

    pub fn delete(&self) -> Write {
        Write::delete(self.key.clone(), Some(self.condition()))
    }

    /// An update to `value`, or a mere check if it is as it was read.
    pub fn write(&self, value: &T) -> Result<Write> {
        if value == &self.read { Ok(self.check()) } else { self.update(value, false) }
    }

    /// `whole` also writes the attributes that seem unchanged.
    pub fn update(&self, value: &T, whole: bool) -> Result<Write> {
        let before = (self.raw.is_some() && !whole && !self.is_outdated).then_some(&self.read);
        let Changes { attributes: mut item, dropped, bytes } = encode_changes(&self.key, value, before)?;
        let (name, value) = match self.writers {
            Writers::Tenantry => (REVISION, self.next_revision()),
            Writers::Anyone => ("record_type", AttributeValue::S("CURRENT".into())),
        };
        item.insert(name.into(), value);
        let retired = RETIRED.into_iter().filter(|_| self.is_outdated);
        let removed = Vec::from_iter(dropped.iter().map(String::as_str).chain(retired));
        Ok(Write::update(self.key.clone(), item, self.condition(), bytes).removing(&removed))
    }

    fn next_revision(&self) -> AttributeValue {
        AttributeValue::N((self.revision() + 1).to_string())
    }

    pub fn revision(&self) -> u64 {
        self.raw.as_ref().and_then(|raw| number(raw, REVISION)).unwrap_or(0)
    }

    /// Notes that `value` was written to an item that only Tenantry writes, so it can be written again unread.
    pub fn written(&mut self, value: &T) {
        if value != &self.read {
            self.raw = Some(Item::from([(REVISION.into(), self.next_revision())]));
            (self.read, self.is_outdated) = (value.clone(), false);
        }
    }

    /// A copy of the request for the history. `taken` is what counted of it, which is less if it was a stale copy.
    pub fn history(&self, taken: &T, at: Option<Timestamp>) -> Result<Option<Write>> {
        let Some((raw, at)) = self.raw.as_ref().zip(at) else { return Ok(None) };
        let mut earlier = raw.clone();
        if taken != &self.read {
            earlier.extend(encode_changes(&self.key, taken, Some(&self.read))?.attributes);
        }
        earlier.insert("record_type".into(), AttributeValue::S("HISTORY".into()));
        Ok(Some(Write::put(self.key.history(at, number(&earlier, "version").unwrap_or(0)), earlier)))
    }
}

/// One item that only Tenantry writes.
#[derive(Debug, Clone)]
pub struct Stored<T> {
    value: T,
    tracked: Tracked<T>,
}

impl<T: Record> Stored<T> {
    pub(crate) fn decode(item: Item) -> Result<Self> {
        let key = Key::of(&item);
        let value: T = decode_record(&key, item.clone())?;
        Ok(Self { tracked: Tracked::new(key, Writers::Tenantry, Some(&item), value.clone()), value })
    }

    pub(crate) fn or_default(key: Key, item: Option<Item>) -> Result<Self>
    where
        T: Default,
    {
        let tracked = Tracked::<T>::or_default(key, item)?;
        Ok(Self { value: tracked.read.clone(), tracked })
    }

    /// Writes `value` over `earlier`, or as a new item.
    pub(crate) fn replace(key: Key, earlier: Option<&Self>, value: &T) -> Result<Write> {
        match earlier {
            Some(earlier) => earlier.tracked.write(value),
            None => Tracked::new(key, Writers::Tenantry, None, value.clone()).update(value, true),
        }
    }

    pub(crate) fn is_outdated(&self) -> bool {
        self.tracked.is_outdated
    }

    pub fn is_changed(&self) -> bool {
        self.value != self.tracked.read
    }

    /// Saves the changes. With none, it only makes the transaction depend on the item being unchanged.
    pub fn write(&self) -> Result<Write> {
        self.tracked.write(&self.value)
    }

    pub fn delete(&self) -> Write {
        self.tracked.delete()
    }

    /// Raises only the revision, which the stream reports like any change.
    pub(crate) fn touch(&self) -> Result<Write> {
        self.tracked.update(&self.value, false)
    }

    pub fn into_value(self) -> T {
        self.value
    }
}

impl<T> Deref for Stored<T> {
    type Target = T;
    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T> DerefMut for Stored<T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.value
    }
}
