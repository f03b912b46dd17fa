//! A rollout that is not stored yet, or the rest of one that is. A plan shows it, and a start stores it.

use std::collections::{BTreeMap, BTreeSet};

use futures::future::try_join_all;
use serde::{Deserialize, Serialize};
use tenantry_domain::group::{Group, Ledger};
use tenantry_domain::manifest::Library;
use tenantry_domain::model::consent::Side;
use tenantry_domain::model::failure::Failure;
use tenantry_domain::model::ids::{PlaneId, RolloutId, TenantId};
use tenantry_domain::model::part::Part;
use tenantry_domain::model::request::Ask;
use tenantry_domain::rollout::{Counts, Entrant, Launch, Outcome, Scope, Timing, riders};
use tenantry_domain::tenant::Tenant;
use tenantry_store::{GroupRecords, StoredTenant};
use utoipa::ToSchema;

use super::{Depth, Survey, survey};
use crate::rollouts::{self, behind};
use crate::{Error, Ops, tenants};

#[derive(Clone)]
pub enum Intent {
    Propagate,
    Upgrade(Option<Side>),
    RollBack(Scope, Option<Side>),
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Skip {
    Offboarding,
    Pinned,
    Suspended,
    /// It has none of what a rollback undoes, or the rollout does not cover its plane.
    Unaffected,
}

pub struct Proposal {
    /// As the start leaves them.
    pub records: GroupRecords,
    pub launch: Launch,
    /// What would ship that a deployer may not.
    pub riders: Vec<String>,
    /// For a rollout that has started, the tenants that it has yet to change, each with its wave.
    pub remaining: Option<BTreeMap<TenantId, usize>>,
}

impl Proposal {
    pub async fn of(ops: &Ops, mut records: GroupRecords, intent: &Intent, ask: Ask<'_>) -> Result<Self, Error> {
        if let Intent::RollBack(scope, take) = intent {
            let facts = ops.store.rollback_facts(&records, scope).await?;
            let launch = records.start(ask).roll_back(scope, *take, &facts)?;
            return Ok(Self { records, launch, riders: Vec::new(), remaining: None });
        }
        let GroupRecords { group, ledger, newest } = &records;
        let released = ledger.released();
        let recorded =
            [released.version, released.completed.map(|it| it.version), newest.as_ref().map(|it| it.terms().version)];
        let versions = ops.store.versions_of(&group.id, recorded.into_iter().flatten().collect()).await?;
        let riders = riders(&group.content, ledger, newest.as_deref(), &versions);
        let launch = if let Intent::Upgrade(take) = intent {
            let is_held = is_any_tenants_target(ops, group, ledger).await?;
            records.start(ask).upgrade(*take, is_held, &versions)
        } else {
            records.start(ask).propagate(&versions)
        };
        Ok(Self { records, launch, riders, remaining: None })
    }

    /// What one of the group's rollouts has yet to do, with or without a retry of its failed tenants.
    pub async fn rest_of(ops: &Ops, records: GroupRecords, id: &RolloutId, with_failed: bool) -> Result<Self, Error> {
        let (rollout, group) = (rollouts::existing(ops, id).await?.into_value(), &records.group.id);
        if &rollout.terms().app_group != group {
            return Err(Error::not_found("rollout", &format!("{id} in {group}")));
        }
        let rows = ops.store.rollout_standing(&rollout).await?;
        if rollout.commands(Counts::of(&rows), &records.ledger).is_empty() {
            return Err(Error::conflict(format!("rollout: {id} has ended for good, or a newer rollout has started")));
        }
        let ids = member_ids(ops, &records.ledger).await?;
        let mut remaining = BTreeMap::from_iter(ids.into_iter().map(|id| (id, rollout.last_wave())));
        for row in rows {
            let is_left = match row.outcome {
                // The last wave takes those that are no longer held.
                Outcome::Waiting | Outcome::Pinned { .. } | Outcome::Suspended => true,
                Outcome::Deferred { .. } => true,
                Outcome::Failed { .. } => with_failed,
                Outcome::Pending | Outcome::Succeeded | Outcome::Skipped | Outcome::Superseded => false,
            };
            if remaining.remove(&row.tenant).is_some() && is_left {
                remaining.insert(row.tenant, row.wave);
            }
        }
        let launch = Launch { notes: rollout.terms().notes.clone(), rollout, saves: Vec::new() };
        Ok(Self { records, launch, riders: Vec::new(), remaining: Some(remaining) })
    }

    /// How many of `tenants` each wave would take.
    pub fn wave_sizes(&self, tenants: &[Tenant]) -> Vec<usize> {
        let rollout = &self.launch.rollout;
        let Some(remaining) = &self.remaining else {
            return rollout.wave_sizes(&Vec::from_iter(tenants.iter().map(Entrant::from)));
        };
        let marked = tenants.iter().filter(|tenant| self.marked(tenant).is_ok());
        let waves = Vec::from_iter(marked.filter_map(|tenant| remaining.get(tenant.id()).copied()));
        (0..=rollout.last_wave()).map(|wave| waves.iter().filter(|it| **it == wave).count()).collect()
    }

    /// A copy of the tenant as the rollout will mark it.
    pub fn marked(&self, tenant: &Tenant) -> Result<Tenant, Skip> {
        let (mut copy, rollout) = (tenant.clone(), &self.launch.rollout);
        let lineage = &self.records.ledger.released().lineage;
        match rollout.mark_at(&mut copy, None, lineage, (rollout.terms().started_at, Timing::AtOnce)).outcome {
            Outcome::Pending | Outcome::Deferred { .. } | Outcome::Failed { .. } => Ok(copy),
            Outcome::Pinned { .. } => Err(Skip::Pinned),
            Outcome::Suspended => Err(Skip::Suspended),
            Outcome::Skipped if tenant.is_leaving() => Err(Skip::Offboarding),
            Outcome::Skipped | Outcome::Superseded | Outcome::Waiting | Outcome::Succeeded => Err(Skip::Unaffected),
        }
    }

    /// What the planner cannot read from the table yet.
    fn library(&self) -> Library {
        let version = |(group, _): &(Group, _)| ((group.id.clone(), group.version), group.content.clone());
        Library {
            versions: self.launch.saves.iter().map(version).collect(),
            lineages: [(self.records.group.id.clone(), self.records.ledger.released().lineage.clone())].into(),
            ..Library::default()
        }
    }

    /// `tenants` are as they are now.
    pub async fn survey(&self, ops: &Ops, tenants: &[Tenant], depth: Depth) -> Result<Survey, Error> {
        let of_plane = async |id: &PlaneId| {
            let marked =
                tenants.iter().filter(|tenant| tenant.plane() == id).filter_map(|tenant| self.marked(tenant).ok());
            let marked = Vec::from_iter(marked);
            match ops.store.usable_plane(id).await? {
                Ok(plane) => survey(ops, &plane, marked, self.library(), depth).await,
                Err(failure) => {
                    let failures = marked.into_iter().map(|tenant| (tenant.id().clone(), failure.clone())).collect();
                    Ok(Survey { failures, ..Survey::default() })
                }
            }
        };
        let planes: BTreeSet<&PlaneId> = tenants.iter().map(Tenant::plane).collect();
        let mut whole = Survey::default();
        for survey in try_join_all(Vec::from_iter(planes.into_iter().map(|id| Box::pin(of_plane(id))))).await? {
            whole.merge(survey);
        }
        let rollout = &self.launch.rollout;
        let keeps_windows = rollout.undo().is_none() && rollout.terms().timing == Timing::InWindows;
        for tenant in tenants.iter().filter(|_| keeps_windows) {
            let opening = tenant.closed_until(ops.clock.now());
            if let Some((at, notes)) = opening.zip(whole.notes.get_mut(tenant.id())) {
                notes.push(format!("the change waits for its window, which opens at {at:.0}"));
            }
        }
        Ok(whole)
    }

    /// For each of `tenants` that has any, the folders that only an upgrade changes. Only a new rollout forward has any.
    pub async fn behind(&self, ops: &Ops, tenants: &[Tenant]) -> Result<BTreeMap<TenantId, Vec<Part>>, Error> {
        let (version, mut all) = (self.records.group.as_version(), BTreeMap::new());
        if self.launch.rollout.undo().is_none() && self.remaining.is_none() {
            for plane in BTreeSet::from_iter(tenants.iter().map(Tenant::plane)) {
                let members = tenants.iter().filter(|tenant| tenant.plane() == plane).collect();
                all.extend(behind(&ops.store, &version, plane, members).await?);
            }
        }
        Ok(all)
    }

    /// The patch for one of the group's tenants, or why it would fail.
    pub async fn diff(&self, ops: &Ops, id: &TenantId) -> Result<Result<String, Failure>, Error> {
        let (tenant, group) = (tenants::existing(ops, id).await?, &self.records.group.id);
        let plane = ops.store.existing_plane(tenant.plane()).await?;
        if plane.group() != group {
            return Err(Error::not_found("tenant", &format!("{id} in {group}")));
        }
        match self.marked(&tenant) {
            Ok(marked) => super::diff(ops, &plane, marked, self.library()).await,
            Err(_) => Ok(Ok(String::new())),
        }
    }

    /// All the group's tenants, or those that remain.
    pub async fn tenant_ids(&self, ops: &Ops) -> Result<Vec<TenantId>, Error> {
        match &self.remaining {
            Some(remaining) => Ok(remaining.keys().cloned().collect()),
            None => member_ids(ops, &self.records.ledger).await,
        }
    }

    pub async fn tenants(&self, ops: &Ops) -> Result<Vec<Tenant>, Error> {
        let members =
            try_join_all(self.records.ledger.planes().all.iter().map(|plane| ops.store.members(plane))).await?;
        let remains = |tenant: &Tenant| self.remaining.as_ref().is_none_or(|it| it.contains_key(tenant.id()));
        Ok(members.into_iter().flatten().map(StoredTenant::into_value).filter(remains).collect())
    }

    pub async fn survey_losses(&self, ops: &Ops) -> Result<Survey, Error> {
        self.survey(ops, &self.tenants(ops).await?, Depth::Losses).await
    }
}

async fn member_ids(ops: &Ops, ledger: &Ledger) -> Result<Vec<TenantId>, Error> {
    Ok(try_join_all(ledger.planes().all.iter().map(|plane| ops.store.member_ids(plane))).await?.concat())
}

async fn is_any_tenants_target(ops: &Ops, group: &Group, state: &Ledger) -> Result<bool, Error> {
    for plane in &state.planes().all {
        let states = ops.store.member_states(plane).await?;
        if states.values().flat_map(|it| &it.desired().target).any(|target| target.version() == group.as_version()) {
            return Ok(true);
        }
    }
    Ok(false)
}
