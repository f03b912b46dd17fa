//! What a sign-up came to, kept so that the same request can be sent again.

use aws_sdk_dynamodb::types::AttributeValue;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use tenantry_domain::short_hash;

use crate::commit::Condition;
use crate::encoding::{decode, encode};
use crate::key::Kind;
use crate::{Key, Result, Store, Write};

const KEPT_FOR: SignedDuration = SignedDuration::from_hours(7 * 24);

/// A caller's own name for one sign-up. Two callers may use the same.
pub struct SignUpKey(Key);

impl SignUpKey {
    pub fn new(caller: &str, key: &str) -> Self {
        Self(Kind::SignUp.key(&short_hash(serde_json::json!([caller, key]).to_string(), 32), "RECEIPT"))
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Receipt {
    /// A fingerprint of what was asked for.
    pub request: String,
    /// When the tenant was made, which tells it from a later one with its id.
    pub at: Timestamp,
}

impl Write {
    /// Fails if the key has a receipt already.
    pub fn receipt(SignUpKey(key): &SignUpKey, receipt: &Receipt) -> Result<Self> {
        let mut item = encode(key, receipt)?;
        item.insert("ttl".to_owned(), AttributeValue::N((receipt.at + KEPT_FOR).as_second().to_string()));
        Ok(Self::put(key.clone(), item).only_if(Condition::absent()))
    }
}

impl Store {
    pub async fn receipt(&self, SignUpKey(key): &SignUpKey) -> Result<Option<Receipt>> {
        self.get(key).await?.map(|item| decode(key, item)).transpose()
    }
}
