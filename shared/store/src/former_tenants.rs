//! When an id was last another tenant's. It outlives a record that is forgotten, so that a new tenant inherits nothing.

use aws_sdk_dynamodb::types::AttributeValue;
use jiff::Timestamp;
use serde::Deserialize;
use tenantry_domain::model::ids::TenantId;
use tenantry_domain::tenant::Tenant;

use crate::commit::Condition;
use crate::encoding::decode;
use crate::key::Kind;
use crate::{Item, Key, Result, Store, Write};

#[derive(Deserialize)]
struct Former {
    left_at: Option<Timestamp>,
    forgotten_at: Option<Timestamp>,
}

fn key(id: &TenantId) -> Key {
    Kind::Tenant.key(id, "FORMER")
}

/// For a record that is being forgotten.
pub(crate) fn note(tenant: &Tenant, now: Timestamp) -> Write {
    let (id, life) = (tenant.id(), tenant.life());
    let left_at = if life.is_deleted() { life.left_at().or(Some(now)) } else { life.predecessor_left_at };
    let times = [("left_at", left_at), ("forgotten_at", (!life.is_deleted()).then_some(now))];
    let attribute = |(name, at): (&str, Option<Timestamp>)| Some((name.to_owned(), AttributeValue::S(at?.to_string())));
    Write::update(key(id), Item::from_iter(times.into_iter().filter_map(attribute)), Condition::default(), 0)
}

impl Store {
    /// When the last other tenant with this id was gone. One that was forgotten and then adopted is no other.
    pub async fn predecessor_left_at(&self, tenant: &Tenant) -> Result<Option<Timestamp>> {
        let (id, life) = (tenant.id(), tenant.life());
        let former: Former = decode(&key(id), self.get(&key(id)).await?.unwrap_or_default())?;
        let forgotten_at = if life.adoption.is_none() { former.forgotten_at } else { None };
        Ok(life.predecessor_left_at.max(former.left_at).max(forgotten_at))
    }
}
