//! Starting and steering rollouts. A propagation, an upgrade and a rollback all pass the same guard.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use tenantry_domain::access::Permission;
use tenantry_domain::clip;
use tenantry_domain::group::Ledger;
use tenantry_domain::manifest::Library;
use tenantry_domain::model::app_changes::AppChanges;
use tenantry_domain::model::failure::Code;
use tenantry_domain::model::ids::{GroupId, PlaneId, RolloutId, TenantId};
use tenantry_domain::model::part::Part;
use tenantry_domain::model::refusal::Refusal;
use tenantry_domain::model::request::Ask;
use tenantry_domain::model::version::Version;
use tenantry_domain::rollout::{Command, Counts, Kind, Rollout, Scope, Timing};
use tenantry_domain::tenant::Tenant;
use tenantry_store::{GroupRecords, Store, Stored};
use utoipa::ToSchema;

use crate::preview::{Intent, Proposal, Survey};
use crate::{Caller, Error, Ops, atomically, freeze, groups};

#[derive(Debug, Clone, Copy, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum RolloutKind {
    Propagation,
    Deployment,
    Upgrade,
    Rollback,
    Rotation,
}

impl From<&Rollout> for RolloutKind {
    fn from(rollout: &Rollout) -> Self {
        match rollout.terms().kind {
            Kind::Propagation | Kind::Upgrade(_) if rollout.is_deployment() => Self::Deployment,
            Kind::Propagation => Self::Propagation,
            Kind::Upgrade(_) => Self::Upgrade,
            Kind::Rollback(_) => Self::Rollback,
            Kind::Rotation(_) => Self::Rotation,
        }
    }
}

pub struct Request {
    pub intent: Intent,
    /// The plan that must still be the group's.
    pub plan_id: Option<String>,
    /// The rollout that must be the group's newest.
    pub newest: Option<RolloutId>,
    pub confirm_removal: bool,
    pub timing: Timing,
}

pub async fn existing(ops: &Ops, id: &RolloutId) -> Result<Stored<Rollout>, Error> {
    ops.store.rollout(id).await?.ok_or_else(|| Error::not_found("rollout", id))
}

/// Stores the proposal that a plan would show. The stream then starts its execution.
pub async fn start(ops: &Ops, id: &GroupId, request: &Request, caller: &Caller) -> Result<Rollout, Error> {
    atomically(|| async {
        let records = ops.store.group_records(groups::existing(ops, id).await?).await?;
        caller.precondition.check(Some(records.group.version))?;
        request.check(&records)?;
        if !matches!(request.intent, Intent::RollBack(..)) {
            freeze::admit(id, &records.ledger, caller)?;
        }
        if request.timing == Timing::AtOnce {
            caller.require(Permission::Propagate, "ignoring windows")?;
        }

        let mut proposal = Box::pin(Proposal::of(ops, records, &request.intent, ops.ask(caller))).await?;
        if !proposal.riders.is_empty() {
            let riders = clip(&proposal.riders.join("; "), 1_500);
            caller.require(Permission::Propagate, &format!("{riders} would ride along, and shipping that"))?;
        }
        if request.confirm_removal {
            caller.require(Permission::Propagate, "confirming a removal")?;
        }
        // A deployer can neither read a plan nor confirm one, so a tenant that would lose something fails by itself.
        if caller.permissions.contains(&Permission::Propagate) {
            let Survey { costs, changes, failures, .. } = Box::pin(proposal.survey_losses(ops)).await?;
            // Only the tenants show what an app needs that goes back to an earlier template.
            let unmet = Vec::from_iter(failures.values().filter(|failure| failure.code == Code::AppNeeded));
            let is_of_one_app = proposal.launch.rollout.undo().is_some_and(|undo| undo.app.is_some());
            if let Some(failure) = unmet.first().filter(|_| is_of_one_app && unmet.len() == changes.len()) {
                let detail = format!("app: after that, {}; turn both on, or roll back the whole group", failure.cause);
                return Err(Refusal::Conflict { code: failure.code, detail }.into());
            }
            let (launch, is_confirmed) = (&mut proposal.launch, request.confirm_removal);
            // An upgrade that is carried on brings its confirmation along.
            if is_confirmed || !launch.is_confirmed() {
                launch.allow(costs.removal(is_confirmed)?);
            }
            launch.note_plan(costs.listings(is_confirmed), changes.values().flat_map(AppChanges::upgraded_apps));
        }
        proposal.launch.set_timing(request.timing);
        ops.store.launch(&proposal.records, &proposal.launch).await?;
        Ok(proposal.launch.rollout)
    })
    .await
}

impl Request {
    /// Refuses it if the group is not as its caller saw it.
    fn check(&self, GroupRecords { group, ledger, .. }: &GroupRecords) -> Result<(), Error> {
        let id = &group.id;
        if self.plan_id.as_ref().is_some_and(|plan| plan != &group.plan_id(ledger)) {
            let now = format!("it is at version {} now, on {} planes", group.version, ledger.planes().all.len());
            return Err(Error::conflict(format!("plan_id: {id} has changed since that plan; {now}; plan again")));
        }
        if let (Some(expected), Some(newest)) = (&self.newest, &ledger.rolling().newest)
            && expected != newest
        {
            return Err(Error::conflict(format!("rollout: the newest rollout of {id} is {newest} now")));
        }
        Ok(())
    }
}

/// For a rollout that is past its budget. Returns its rollback, or `None` if there can be none and it has halted.
pub async fn roll_back_by_itself(
    store: &Store,
    mut rollout: Stored<Rollout>,
    ledger: Stored<Ledger>,
    mut cause: String,
    now: Timestamp,
) -> Result<Option<Rollout>, tenantry_store::Error> {
    if let Some(group) = store.group(&rollout.terms().app_group).await? {
        let by = format!("auto_rollback of {}", rollout.id());
        let mut records = GroupRecords { group, ledger, newest: Some(rollout.clone()) };
        let facts = store.rollback_facts(&records, &Scope::default()).await?;
        match records.start(Ask { by: &by, now }).roll_back_by_itself(&cause, &facts) {
            Ok(launch) => return store.launch(&records, &launch).await.map(|()| Some(launch.rollout)),
            Err(refusal) => cause = format!("{cause}, and it cannot be rolled back: {refusal}"),
        }
    }
    rollout.fail(cause, now);
    store.commit(vec![rollout.write()?]).await.map(|()| None)
}

/// With `at_wave`, from 1, only while the rollout is at that wave.
pub async fn steer(
    ops: &Ops,
    id: &RolloutId,
    command: Command,
    at_wave: Option<usize>,
    caller: &Caller,
) -> Result<Rollout, Error> {
    atomically(|| async {
        let mut rollout = existing(ops, id).await?;
        let present = rollout.progress().wave + 1;
        if at_wave.is_some_and(|wave| wave != present) {
            return Err(Error::conflict(format!("wave: rollout {id} is at wave {present}; look at it again")));
        }
        if command == Command::Approve
            && rollout.was_asked_for_by(&caller.name)
            && groups::is_protected(ops, &rollout.terms().app_group).await?
        {
            return Err(Error::Forbidden(format!(
                "{} asked for rollout {id}, so someone else must approve it",
                caller.name
            )));
        }
        let counts = Counts::of(&ops.store.rollout_standing(&rollout).await?);
        let ledger = ops.store.ledger(&rollout.terms().app_group).await?;
        rollout.obey(command, counts, &ledger, ops.ask(caller))?;
        let mut writes = vec![rollout.write()?];
        if rollout.is_running() && rollout.yields_to_freeze() {
            freeze::admit(&rollout.terms().app_group, &ledger, caller)?;
            writes.push(ledger.write()?);
        }
        if command == Command::Retry
            && let Some(id) = rollout.undo().and_then(|undo| undo.rollout.as_ref())
            && let Some(mut undone) = ops.store.rollout(id).await?
        {
            undone.follow_again(&rollout, ops.clock.now());
            writes.push(undone.write()?);
        }
        ops.store.commit(writes).await?;
        Ok(rollout.into_value())
    })
    .await
}

pub async fn delete(ops: &Ops, id: &RolloutId) -> Result<(), Error> {
    let rollout = existing(ops, id).await?;
    if rollout.is_open() {
        return Err(Error::conflict(format!("rollout {id} is still running; cancel it, or wait for it to end")));
    }
    let group = &rollout.terms().app_group;
    if groups::is_protected(ops, group).await? {
        return Err(Error::conflict(format!("{group} is protected, so the records of its rollouts stay")));
    }
    Ok(ops.store.delete_rollout(&rollout).await?)
}

/// For each of one plane's `tenants`, the folders that only an upgrade would bring to `version`. Plans and waves both
/// show these. A plane that cannot be read has none.
pub async fn behind(
    store: &Store,
    version: &Version,
    plane: &PlaneId,
    mut tenants: Vec<&Tenant>,
) -> Result<BTreeMap<TenantId, Vec<Part>>, tenantry_store::Error> {
    let Ok(plane) = store.usable_plane(plane).await? else { return Ok(BTreeMap::new()) };
    tenants.retain(|tenant| !tenant.is_leaving());
    let versions = store.group_versions(&[(version.group.clone(), version.version)]).await?;
    let mut library = Library { versions, ..Library::default() };
    store.add_origins(&mut library, tenants.iter().flat_map(|tenant| tenant.origins()).collect()).await?;
    let parts = tenants.into_iter().map(|tenant| (tenant.id().clone(), tenant.behind(&plane, version, &library)));
    Ok(parts.filter(|(_, parts)| !parts.is_empty()).collect())
}
