//! Roles, and the audit log.

use aws_sdk_dynamodb::types::AttributeValue;
use jiff::Timestamp;
use tenantry_domain::access::{AuditRecord, Roles};

use crate::encoding::encode;
use crate::key::Kind;
use crate::{Key, Page, PageRequest, Result, Store, Stored, Write};

fn audit_key(id: &str) -> Key {
    Kind::Access.key(&"audit", format!("RECORD#{id}"))
}

impl Store {
    pub async fn roles(&self) -> Result<Stored<Roles>> {
        let key = Kind::Access.state(&"roles");
        Stored::or_default(key.clone(), self.get(&key).await?)
    }

    /// Adds the record or completes it. DynamoDB deletes it some time after `expires_at`.
    pub async fn save_audit_record(&self, record: &AuditRecord, expires_at: Option<Timestamp>) -> Result<()> {
        let key = audit_key(&record.id);
        let mut item = encode(&key, record)?;
        item.extend(expires_at.map(|time| ("ttl".to_owned(), AttributeValue::N(time.as_second().to_string()))));
        self.commit(vec![Write::put(key, item)]).await
    }

    /// Newest first.
    pub async fn audit_records(&self, page: &PageRequest) -> Result<Page<AuditRecord>> {
        self.log(&audit_key(""), page).await
    }
}
