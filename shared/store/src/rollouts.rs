use std::collections::{BTreeMap, BTreeSet};

use aws_sdk_dynamodb::types::AttributeValue;
use tenantry_domain::model::ids::{RolloutId, TenantId};
use tenantry_domain::rollout::{Outcome, Rollout, RolloutRow, Rows};

use crate::commit::Condition;
use crate::encoding::{decode, encode};
use crate::key::{Kind, TENANT_ROW};
use crate::{Error, Item, Key, Listing, Page, PageRequest, Result, Store, Stored, Write, on_conflict_again};

/// More than start while one that was superseded closes.
const LATEST_SWEPT: usize = 50;

/// Ids begin with their time.
pub fn new_rollout_id() -> RolloutId {
    uuid::Uuid::now_v7().to_string().parse().expect("a UUID is a valid rollout id")
}

impl Write {
    pub fn new_rollout(rollout: &Rollout) -> Result<Self> {
        Stored::replace(Kind::Rollout.current(rollout.id()), None, rollout)
    }

    pub fn rollout_row(rollout: &RolloutId, row: &RolloutRow) -> Result<Self> {
        let key = Kind::Rollout.tenant_row(rollout, &row.tenant);
        Ok(Self::put(key.clone(), encode(&key, row)?))
    }

    /// For a tenant that has no row yet.
    pub fn first_row(rollout: &RolloutId, row: &RolloutRow) -> Result<Self> {
        Ok(Self::rollout_row(rollout, row)?.only_if(Condition::absent()))
    }
}

impl Store {
    pub async fn rollout(&self, id: &RolloutId) -> Result<Option<Stored<Rollout>>> {
        self.get(&Kind::Rollout.current(id)).await?.map(Stored::decode).transpose()
    }

    /// Newest first, because ids begin with their time.
    pub async fn rollouts(&self, page: &PageRequest) -> Result<Listing<Rollout>> {
        self.list(Kind::Rollout, page).await
    }

    /// Every rollout, or why it cannot be decoded.
    pub(crate) async fn each_rollout(&self) -> Result<Vec<Result<Rollout>>> {
        self.decode_each(self.current_keys(Kind::Rollout, &PageRequest::ALL).await?.items).await
    }

    /// Those that may be unfinished: each of `newest`, the latest of all groups, and the one before each of these.
    /// Only a group's newest can run or be retried, and the one that it superseded may still be closing.
    pub async fn live_rollouts(&self, newest: &[RolloutId]) -> Result<Vec<Result<Rollout>>> {
        let latest = self.current_keys(Kind::Rollout, &PageRequest { after: None, size: LATEST_SWEPT }).await?.items;
        let keys = BTreeSet::from_iter(newest.iter().map(|id| Kind::Rollout.current(id)).chain(latest));
        let mut rollouts = self.decode_each::<Rollout>(keys.iter().cloned().collect()).await?;
        let previous = rollouts.iter().flatten().filter_map(|it| it.terms().previous.as_ref());
        let previous = previous.map(|id| Kind::Rollout.current(id)).filter(|key| !keys.contains(key)).collect();
        rollouts.extend(self.decode_each(previous).await?);
        Ok(rollouts)
    }

    pub async fn rollout_rows(&self, id: &RolloutId) -> Result<Vec<RolloutRow>> {
        Ok(self.rollout_row_page(id, &PageRequest::ALL).await?.items)
    }

    pub async fn rollout_row(&self, id: &RolloutId, tenant: &TenantId) -> Result<Option<RolloutRow>> {
        let key = Kind::Rollout.tenant_row(id, tenant);
        self.get(&key).await?.map(|item| decode(&key, item)).transpose()
    }

    pub async fn rollout_row_page(&self, id: &RolloutId, page: &PageRequest) -> Result<Page<RolloutRow>> {
        let Page { items, next } = self.rows(&Kind::Rollout.key(id, TENANT_ROW), page, false).await?;
        Ok(Page { items: items.into_iter().map(|item| decode(&Key::of(&item), item)).collect::<Result<_>>()?, next })
    }

    /// Gives each pending row the outcome that its tenant has now, and returns those that changed. Nothing is written.
    pub async fn settle_rows(&self, rollout: &Rollout, rows: &mut [RolloutRow]) -> Result<Vec<RolloutRow>> {
        let mut pending: Vec<&mut RolloutRow> = rows.iter_mut().filter(|row| row.outcome == Outcome::Pending).collect();
        // A large wave is spared the bulk. The last few are read whole, since one may wait only because it is unreadable,
        // and so are the failed, for their apps.
        let ids = Vec::from_iter(pending.iter().map(|row| row.tenant.clone()));
        let (mut standings, whole) = if ids.len() > 100 {
            let standings = self.standings(ids).await?;
            let failed = standings.iter().filter(|(_, it)| it.work.is_idle() && it.work.failed.is_some());
            let failed = failed.map(|(id, _)| id.clone()).collect();
            (standings, failed)
        } else {
            (BTreeMap::new(), ids)
        };
        standings.extend(self.tenant_states(whole).await?.into_iter().map(|(id, state)| (id, state.standing())));
        for row in &mut pending {
            rollout.settle(row, standings.get(&row.tenant));
        }
        Ok(pending.into_iter().filter(|row| row.outcome != Outcome::Pending).map(|row| row.clone()).collect())
    }

    /// [`Self::settle_rows`], with the results written down. The first result that is written for a tenant stands.
    pub async fn write_settled_rows(&self, rollout: &Rollout, rows: &mut [RolloutRow]) -> Result<()> {
        let pending = Item::from([("outcome".into(), AttributeValue::S("pending".into()))]);
        let write = |row| {
            Ok(vec![Write::rollout_row(rollout.id(), row)?.only_if(Condition::unchanged(&pending, &["outcome"]))])
        };
        let settled = self.settle_rows(rollout, rows).await?;
        self.commit_each(settled.iter().map(write).collect::<Result<_>>()?).await.map(drop)
    }

    /// The links of the pull requests that the pending rows wait for. It is empty unless each of them waits for one.
    pub async fn awaited_reviews(&self, rows: &[RolloutRow]) -> Result<BTreeSet<String>> {
        let pending =
            Vec::from_iter(rows.iter().filter(|row| row.outcome == Outcome::Pending).map(|row| row.tenant.clone()));
        let mut links = BTreeSet::new();
        // On most planes the first tenant tells.
        for ids in <[_; 2]>::from(pending.split_at(pending.len().min(1))) {
            let standings = self.standings(ids.to_vec()).await?;
            for id in ids {
                match standings.get(id).and_then(|standing| standing.work.awaited()) {
                    Some(link) => links.insert(link.to_owned()),
                    None => return Ok(BTreeSet::new()),
                };
            }
        }
        Ok(links)
    }

    /// Rows for the tenants that the rollout stopped before. Nothing is written.
    pub async fn unreached_rows(&self, rollout: &Rollout, rows: &[RolloutRow]) -> Result<Vec<RolloutRow>> {
        let (known, mut unreached) = (BTreeSet::from_iter(rows.iter().map(|row| &row.tenant)), Vec::new());
        if rollout.progress().rows != Rows::Counting {
            return Ok(unreached);
        }
        for plane in &rollout.terms().planes {
            let ids = self.member_ids(plane).await?.into_iter().filter(|id| !known.contains(id));
            unreached.extend(ids.map(|id| RolloutRow::new(id, rollout.last_wave(), Outcome::Waiting)));
        }
        Ok(unreached)
    }

    /// The rows as they stand. Of a rollout that has stopped, some may not be written down yet.
    pub async fn rollout_standing(&self, rollout: &Rollout) -> Result<Vec<RolloutRow>> {
        let mut rows = self.rollout_rows(rollout.id()).await?;
        if !rollout.has_current_rows() {
            self.settle_rows(rollout, &mut rows).await?;
            rows.extend(self.unreached_rows(rollout, &rows).await?);
            rows.sort_by(|a, b| a.tenant.cmp(&b.tenant));
        }
        Ok(rows)
    }

    /// The record goes last, so that an interrupted deletion can be repeated.
    pub async fn delete_rollout(&self, rollout: &Stored<Rollout>) -> Result<()> {
        let delete = |row: RolloutRow| vec![Write::delete(Kind::Rollout.tenant_row(rollout.id(), &row.tenant), None)];
        self.commit_each(self.rollout_rows(rollout.id()).await?.into_iter().map(delete).collect()).await?;
        self.commit(vec![rollout.delete()]).await
    }

    /// Applies `change` to the rollout as it is now, if there is one.
    pub async fn update_rollout(&self, id: &RolloutId, change: impl Fn(&mut Rollout)) -> Result<()> {
        let cycle = || async {
            let Some(mut rollout) = self.rollout(id).await? else { return Ok(()) };
            change(&mut rollout);
            if rollout.is_changed() { self.commit(vec![rollout.write()?]).await } else { Ok(()) }
        };
        on_conflict_again(cycle, Error::is_conflict).await
    }
}
