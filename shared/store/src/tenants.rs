//! Tenants: reading request and state together, and changing many of them, each on its own conditions.

use std::collections::BTreeMap;
use std::ops::{Deref, DerefMut};

use jiff::Timestamp;
use tenantry_domain::describe;
use tenantry_domain::model::failure::Failure;
use tenantry_domain::model::ids::{PlaneId, TenantId};
use tenantry_domain::model::request::Ask;
use tenantry_domain::tenant::{
    Change, Entry, Fact, Standing, StepResult, Tenant, TenantRequest, TenantSpec, TenantState,
};

use crate::commit::pauses;
use crate::encoding::{decode_record, decode_standing, decode_state, encode};
use crate::key::{HISTORY, Kind};
use crate::tracked::{Tracked, Writers};
use crate::wire::Record;
use crate::{Error, Item, Key, Page, PageRequest, Result, Store, Write, chronicle, former_tenants, planes, work};

/// Bounds the tenants whose items are in memory at once.
pub const TENANTS_AT_ONCE: usize = 500;

#[derive(Debug, Clone)]
pub struct StoredTenant {
    tenant: Tenant,
    request: Tracked<TenantRequest>,
    /// The request as it was read, if a stale copy made that differ from the item.
    corrected: Option<Box<TenantRequest>>,
    state: Tracked<TenantState>,
}

impl StoredTenant {
    /// `tenant` as a change to `earlier`, or as one that is not in the table yet.
    pub fn replacing(earlier: Option<Self>, tenant: Tenant) -> Self {
        if let Some(earlier) = earlier {
            return Self { tenant, ..earlier };
        }
        let blank = TenantRequest { version: 0, ..tenant.as_requested().clone() };
        let request = Tracked::new(Kind::Tenant.current(tenant.id()), Writers::Anyone, None, blank);
        let state = Tracked::new(Kind::Tenant.state(tenant.id()), Writers::Tenantry, None, TenantState::default());
        Self { tenant, request, corrected: None, state }
    }

    pub(crate) fn decode(id: TenantId, request_item: Option<Item>, state_item: Option<Item>) -> Result<Self> {
        let key = Kind::Tenant.current(&id);
        let state_key = Kind::Tenant.state(&id);
        let mut state = Tracked::new(state_key.clone(), Writers::Tenantry, state_item.as_ref(), TenantState::default());
        state.read = state_or_stand_in(&state_key, &state_item.unwrap_or_default());
        let request = match decode_record(&key, request_item.clone().unwrap_or_default()) {
            Ok(request) => request,
            Err(error) => salvage(&key, request_item.as_ref(), &state.read, &error)?,
        };
        let tenant = Tenant::read(id, request.clone(), state.read.clone());
        let corrected = (tenant.as_requested() != &request).then(|| tenant.as_requested().clone().into());
        Ok(Self {
            tenant,
            request: Tracked::new(key, Writers::Anyone, request_item.as_ref(), request),
            corrected,
            state,
        })
    }

    pub fn into_value(self) -> Tenant {
        self.tenant
    }

    pub fn is_changed(&self) -> bool {
        self.as_requested() != &self.request.read || self.tenant.state() != &self.state.read
    }

    pub(crate) fn stored_request(&self) -> &TenantRequest {
        &self.request.read
    }

    pub(crate) fn state_check(&self) -> Write {
        self.state.check()
    }

    /// The state, with the entries of its history and the row of its work that follow from the change.
    pub(crate) fn state_writes(&self) -> Result<Vec<Write>> {
        let (state, revision) = (self.tenant.state(), self.state.revision());
        let mut writes = vec![self.state.write(state)?];
        if state != &self.state.read {
            let first = self.unwritten_entry().map(|entry| (revision, entry));
            for (revision, entry) in
                first.into_iter().chain(self.entry_since(&self.state.read).map(|it| (revision + 1, it)))
            {
                writes.push(chronicle::write(self.id(), revision, &entry)?);
            }
            let row = work::row_of(self.id(), state);
            // An earlier release wrote no rows.
            let earlier_row = self.work_row().filter(|_| !self.state.is_outdated || row.is_none());
            writes.extend(work::row_changes(earlier_row, row)?);
        }
        Ok(writes)
    }

    fn work_row(&self) -> Option<Key> {
        work::row_of(self.id(), &self.state.read)
    }

    /// All the history that there is of a tenant which only an earlier release has written.
    pub fn unwritten_entry(&self) -> Option<Entry> {
        self.state.is_outdated.then(|| self.state.read.first_entry()).flatten()
    }

    /// Both records, conditional on both, with the history and plane membership that follow from the change.
    pub fn writes(&self) -> Result<Vec<Write>> {
        let (id, request, state) = (self.id(), self.as_requested(), self.tenant.state());
        if let Some(failure) = self.state.read.why_unreadable() {
            return Err(Error::Unusable(failure.clone()));
        }
        let was_mended = self.request.read.defect.is_some() && request.defect.is_none();
        let request_write =
            if was_mended { self.request.update(request, true)? } else { self.request.write(request)? };
        let mut writes = vec![request_write];
        writes.extend(self.state_writes()?);
        let taken = self.corrected.as_deref().unwrap_or(&self.request.read);
        if request.requested_at != taken.requested_at {
            writes.extend(self.request.history(taken, request.requested_at)?);
        }
        match (&self.state.read.life().plane, &state.life().plane) {
            (None, Some(plane)) => writes.extend(planes::join(plane, id)?),
            (Some(plane), None) => writes.extend(planes::leave(plane, id)),
            _ => {}
        }
        Ok(writes)
    }

    /// Both records and the plane membership. The history stays, and a note that the id has been used.
    pub fn deletion(&self, now: Timestamp) -> Vec<Write> {
        let membership = self.state.read.life().plane.iter().flat_map(|plane| planes::leave(plane, self.id()));
        [self.request.delete(), self.state.delete(), former_tenants::note(&self.tenant, now)]
            .into_iter()
            .chain(membership)
            .chain(self.work_row().map(|row| Write::delete(row, None)))
            .collect()
    }
}

impl Deref for StoredTenant {
    type Target = Tenant;
    fn deref(&self) -> &Tenant {
        &self.tenant
    }
}

impl DerefMut for StoredTenant {
    fn deref_mut(&mut self) -> &mut Tenant {
        &mut self.tenant
    }
}

fn state_or_stand_in(key: &Key, item: &Item) -> TenantState {
    decode_state(key, item).unwrap_or_else(|error| stand_in(item, &error))
}

fn stand_in(item: &Item, error: &Error) -> TenantState {
    let plane = item.get("plane").and_then(|plane| plane.as_s().ok()?.parse().ok());
    TenantState::unreadable(plane, Failure::from(error))
}

/// Reads what it can of a request that another program broke or deleted, so that the tenant can fail alone.
fn salvage(key: &Key, item: Option<&Item>, state: &TenantState, error: &Error) -> Result<TenantRequest> {
    let cause = |error: &Error| std::error::Error::source(error).map(describe).unwrap_or_default();
    let plane = state.life().plane.clone().unwrap_or_else(PlaneId::unknown);
    let mut readable = encode(key, &TenantRequest::new(TenantSpec::on(plane), state.status()).to_item())?;
    let mut defect = if item.is_some() { cause(error) } else { "it was deleted".to_owned() };
    for (name, value) in item.into_iter().flatten() {
        let mut trial = readable.clone();
        trial.insert(name.clone(), value.clone());
        match decode_record::<TenantRequest>(key, trial.clone()) {
            Ok(_) => readable = trial,
            Err(error) => defect = format!("{name}: {}", cause(&error)),
        }
    }
    Ok(TenantRequest { defect: Some(defect), ..decode_record(key, readable)? })
}

impl Store {
    pub async fn tenant(&self, id: &TenantId) -> Result<Option<StoredTenant>> {
        Ok(self.tenants(std::slice::from_ref(id)).await?.pop())
    }

    /// Those of `ids` that exist, in that order. A tenant's two items may be read on either side of a
    /// transaction; a write that was decided on such a reading fails its conditions.
    pub async fn tenants(&self, ids: &[TenantId]) -> Result<Vec<StoredTenant>> {
        let keys = |id: &TenantId| [Kind::Tenant.current(id), Kind::Tenant.state(id)];
        let mut items = self.get_many(ids.iter().flat_map(keys)).await?;
        let tenant = |id: &TenantId| match keys(id).map(|key| items.remove(&key)) {
            [None, None] => None,
            [request, state] => Some(StoredTenant::decode(id.clone(), request, state)),
        };
        ids.iter().filter_map(tenant).collect()
    }

    pub async fn member_states(&self, plane: &PlaneId) -> Result<BTreeMap<TenantId, TenantState>> {
        self.tenant_states(self.member_ids(plane).await?).await
    }

    pub async fn tenant_states(&self, ids: Vec<TenantId>) -> Result<BTreeMap<TenantId, TenantState>> {
        self.read_states(ids, state_or_stand_in).await
    }

    /// Far cheaper than the whole states, but blind to a fault in the parts that it leaves out.
    pub(crate) async fn standings(&self, ids: Vec<TenantId>) -> Result<BTreeMap<TenantId, Standing>> {
        let standing = |key: &Key, item: &Item| {
            decode_standing(key, item).unwrap_or_else(|error| stand_in(item, &error).standing())
        };
        self.read_states(ids, standing).await
    }

    /// Of those of `ids` that have a state.
    async fn read_states<T>(&self, ids: Vec<TenantId>, decode: fn(&Key, &Item) -> T) -> Result<BTreeMap<TenantId, T>> {
        let mut items = self.get_many(ids.iter().map(|id| Kind::Tenant.state(id))).await?;
        let found = ids.into_iter().filter_map(|id| Some((items.remove_entry(&Kind::Tenant.state(&id))?, id)));
        Ok(found.map(|((key, item), id)| (id, decode(&key, &item))).collect())
    }

    /// The tenant's earlier requests, newest first, and none of an earlier tenant with its id. One that cannot be read is
    /// left out.
    pub async fn tenant_history(&self, tenant: &Tenant, page: &PageRequest) -> Result<Page<TenantRequest>> {
        let (id, life, mut requests) = (tenant.id(), tenant.life(), Vec::new());
        let Page { items, next } = self.rows(&Kind::Tenant.key(id, HISTORY), page, true).await?;
        // A row has the time at which the next request replaced it.
        let creation = life.created_at.map(|at| Kind::Tenant.current(id).history(at, u32::MAX.into()));
        for item in items {
            let key = Key::of(&item);
            let Ok(request) = decode_record::<TenantRequest>(&key, item) else { continue };
            if Some(key) <= creation || (1..=life.predecessor_version).contains(&request.version) {
                return Ok(Page { items: requests, next: None });
            }
            requests.push(request);
        }
        Ok(Page { items: requests, next })
    }

    pub async fn tenant_ids(&self, page: &PageRequest) -> Result<Page<TenantId>> {
        self.ids(Kind::Tenant, page).await
    }

    /// Every tenant of the plane, read consistently.
    pub async fn members(&self, plane: &PlaneId) -> Result<Vec<StoredTenant>> {
        self.tenants(&self.member_ids(plane).await?).await
    }

    /// Applies `change` to each tenant and writes it, with the further writes that `change` returns. A tenant
    /// that someone else changed meanwhile is read again and gets `change` again. Returns the results.
    pub async fn update_tenants(
        &self,
        tenants: Vec<StoredTenant>,
        change: impl Fn(&mut Tenant) -> Result<Vec<Write>>,
    ) -> Result<Vec<Tenant>> {
        let writes = |tenant: &mut StoredTenant| {
            let mut writes = change(tenant)?;
            if tenant.is_changed() && !tenant.life().is_unreadable() {
                writes.extend(tenant.writes()?);
            }
            Ok(writes)
        };
        Ok(self.until_written(tenants, writes).await?.into_iter().map(|stored| stored.tenant).collect())
    }

    /// [`Self::update_tenants`] for a change. Returns the tenants that did not refuse it.
    pub async fn request<'a>(
        &self,
        tenants: Vec<StoredTenant>,
        ask: Ask<'_>,
        change: impl Fn() -> Change<'a>,
    ) -> Result<Vec<TenantId>> {
        let writes = |tenant: &mut StoredTenant| match tenant.request(change(), ask) {
            Ok(()) if tenant.is_changed() => tenant.writes(),
            Ok(()) | Err(_) => Ok(Vec::new()),
        };
        let written = self.until_written(tenants, writes).await?;
        Ok(written.iter().filter(|tenant| tenant.is_changed()).map(|tenant| tenant.id().clone()).collect())
    }

    /// [`Self::update_tenants`] for a fact.
    pub async fn report<'a>(
        &self,
        tenants: Vec<StoredTenant>,
        now: Timestamp,
        fact: impl Fn() -> Fact<'a>,
    ) -> Result<Vec<Tenant>> {
        let apply = |tenant: &mut Tenant| {
            tenant.apply(fact(), now);
            Ok(Vec::new())
        };
        self.update_tenants(tenants, apply).await
    }

    /// [`Self::report`] at half the cost, since a step's result does not depend on the request.
    pub async fn report_step<'a>(
        &self,
        tenants: Vec<StoredTenant>,
        now: Timestamp,
        result: impl Fn(&TenantId) -> StepResult<'a>,
    ) -> Result<Vec<StoredTenant>> {
        let writes = |stored: &mut StoredTenant| {
            stored.tenant.apply(Fact::Step(result(stored.tenant.id())), now);
            if stored.tenant.state() == &stored.state.read || stored.life().is_unreadable() {
                return Ok(Vec::new());
            }
            stored.state_writes()
        };
        let mut written = self.until_written(tenants, writes).await?;
        written.iter_mut().for_each(|stored| stored.state.written(stored.tenant.state()));
        Ok(written)
    }

    async fn until_written(
        &self,
        mut tenants: Vec<StoredTenant>,
        writes: impl Fn(&mut StoredTenant) -> Result<Vec<Write>>,
    ) -> Result<Vec<StoredTenant>> {
        let mut written = Vec::with_capacity(tenants.len());
        for pause in pauses() {
            let changes = tenants.iter_mut().map(&writes).collect::<Result<_>>()?;
            let lost = self.commit_each(changes).await?;
            let mut again = Vec::new();
            for (index, tenant) in tenants.into_iter().enumerate() {
                if lost.contains(&index) { again.push(tenant.id().clone()) } else { written.push(tenant) }
            }
            if again.is_empty() {
                return Ok(written);
            }
            tokio::time::sleep(pause).await;
            tenants = self.tenants(&again).await?;
        }
        Err(Error::Conflict)
    }
}
