//! `TENANT#<id> CHANGE#<time>#<revision>`: the entries of a tenant's history.

use jiff::Timestamp;
use tenantry_domain::model::ids::TenantId;
use tenantry_domain::tenant::Entry;

use crate::encoding::encode;
use crate::key::Kind;
use crate::{Key, Page, PageRequest, Result, Store, Write};

fn key(id: &TenantId, place: &str) -> Key {
    Kind::Tenant.key(id, format!("CHANGE#{place}"))
}

/// Fixed widths make the keys sort by time.
fn place(at: Timestamp, revision: u64) -> String {
    format!("{at:.6}#{revision:010}")
}

/// `revision` is that of the tenant's state with the change.
pub(crate) fn write(id: &TenantId, revision: u64, entry: &Entry) -> Result<Write> {
    let key = key(id, &place(entry.at, revision));
    Ok(Write::put(key.clone(), encode(&key, entry)?))
}

impl Store {
    /// Newest first, with those of earlier tenants that had the id.
    pub async fn entries(&self, id: &TenantId, page: &PageRequest) -> Result<Page<Entry>> {
        self.log(&key(id, ""), page).await
    }

    /// The last one that is no later than `at`.
    pub async fn entry_at(&self, id: &TenantId, at: Timestamp) -> Result<Option<Entry>> {
        let page = PageRequest { after: Some(place(at, u32::MAX.into())), size: 1 };
        Ok(self.entries(id, &page).await?.items.pop())
    }
}
