use tenantry_domain::group::{Group, GroupState};
use tenantry_domain::ids::RolloutId;
use tenantry_domain::rollout::{Named, Outcome, Rollback, Rollout, RolloutRow};
use tenantry_domain::tenant::Ask;

use crate::encoding::{decode, encode};
use crate::key::{Kind, TENANT_ROW};
use crate::{Error, Key, Page, PageRequest, Result, Store, Stored, Write, on_conflict_again};

/// Ids begin with their time.
pub fn new_rollout_id() -> RolloutId {
    uuid::Uuid::now_v7().to_string().parse().expect("a UUID is a valid rollout id")
}

impl Write {
    pub fn new_rollout(rollout: &Rollout) -> Result<Self> {
        Stored::replace(Kind::Rollout.current(&rollout.id), None, rollout)
    }

    pub fn rollout_row(rollout: &RolloutId, row: &RolloutRow) -> Result<Self> {
        let key = Kind::Rollout.tenant_row(rollout, &row.tenant);
        Ok(Self::put(key.clone(), encode(&key, row)?))
    }
}

impl Store {
    pub async fn rollout(&self, id: &RolloutId) -> Result<Option<Stored<Rollout>>> {
        self.get(&Kind::Rollout.current(id)).await?.map(Stored::decode).transpose()
    }

    /// Newest first, because ids begin with their time.
    pub async fn rollouts(&self, page: &PageRequest) -> Result<Page<Rollout>> {
        self.list(Kind::Rollout, page).await
    }

    /// Every rollout, or why it cannot be decoded.
    pub async fn each_rollout(&self) -> Result<Vec<Result<Rollout>>> {
        self.decode_each(self.current_keys(Kind::Rollout, &PageRequest::ALL).await?.items).await
    }

    pub async fn rollout_rows(&self, id: &RolloutId) -> Result<Vec<RolloutRow>> {
        Ok(self.rollout_row_page(id, &PageRequest::ALL).await?.items)
    }

    pub async fn rollout_row_page(&self, id: &RolloutId, page: &PageRequest) -> Result<Page<RolloutRow>> {
        let Page { items, next } = self.rows(&Kind::Rollout.key(id, TENANT_ROW), page, false).await?;
        Ok(Page { items: items.into_iter().map(|item| decode(&Key::of(&item), item)).collect::<Result<_>>()?, next })
    }

    /// Gives each pending row the outcome that its tenant has now, and returns those that changed. Nothing is written.
    pub async fn settle_rows(&self, rollout: &Rollout, rows: &mut [RolloutRow]) -> Result<Vec<RolloutRow>> {
        let mut pending: Vec<&mut RolloutRow> = rows.iter_mut().filter(|row| row.outcome == Outcome::Pending).collect();
        let is_needed = |name: &str| !["applied", "journal", "restore_points", "unverified"].contains(&name);
        let states = self.states(pending.iter().map(|row| row.tenant.clone()).collect(), is_needed).await?;
        for row in &mut pending {
            row.outcome = states.get(&row.tenant).map_or(Outcome::Skipped, |state| rollout.outcome(state));
        }
        Ok(pending.into_iter().filter(|row| row.outcome != Outcome::Pending).map(|row| row.clone()).collect())
    }

    /// The write that ends the group's newest rollout, if it has one.
    pub async fn supersede_newest(&self, group: &GroupState, now: jiff::Timestamp) -> Result<Option<Write>> {
        let Some(id) = &group.newest_rollout else { return Ok(None) };
        let Some(mut newest) = self.rollout(id).await? else { return Ok(None) };
        newest.supersede(now);
        newest.write().map(Some)
    }

    /// Starts the rollback of the group's `newest` rollout, to the version that is `named` or else to its baseline.
    pub async fn roll_back(
        &self,
        mut newest: Stored<Rollout>,
        (group, mut state): (Stored<Group>, Stored<GroupState>),
        named: Option<Named>,
        ask: Ask<'_>,
    ) -> Result<Rollout> {
        let version = named.map(|named| named.version).or(newest.baseline);
        let found = self.group_versions(&Vec::from_iter(version.map(|version| (group.id.clone(), version)))).await?;
        let earlier = (version.zip(found.into_values().next()), named);
        let Rollback { rollout, copy } = newest.roll_back(new_rollout_id(), (&group, &mut state), earlier, ask);
        let mut writes = vec![newest.write()?, state.write()?, Write::new_rollout(&rollout)?];
        writes.extend(copy.map(|copy| Self::group_writes(Some(&group), &copy)).transpose()?.into_iter().flatten());
        self.commit(writes).await.map(|()| rollout)
    }

    /// The record goes last, so that an interrupted deletion can be repeated.
    pub async fn delete_rollout(&self, rollout: &Stored<Rollout>) -> Result<()> {
        let delete = |row: RolloutRow| vec![Write::delete(Kind::Rollout.tenant_row(&rollout.id, &row.tenant), None)];
        self.commit_each(self.rollout_rows(&rollout.id).await?.into_iter().map(delete).collect()).await?;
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
