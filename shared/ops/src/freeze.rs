//! Stopping all changes of a group, and letting them go on.

use tenantry_domain::access::Permission;
use tenantry_domain::group::{Freeze, Ledger};
use tenantry_domain::model::hold::Hold;
use tenantry_domain::model::ids::{DisplayText, GroupId};
use tenantry_domain::rollout::{Command, Counts, RolloutStatus};

use crate::{Caller, Error, Ops, atomically, groups};

/// Pauses the rollouts that run. Their tenants that are under way finish.
pub async fn freeze(ops: &Ops, id: &GroupId, reason: &DisplayText, caller: &Caller) -> Result<Hold, Error> {
    atomically(|| async {
        let hold = Hold::new(reason.clone(), ops.ask(caller))?;
        let (group, mut ledger) = (groups::existing(ops, id).await?, ops.store.ledger(id).await?);
        let mut paused = ledger.freeze().map(|earlier| earlier.paused.clone()).unwrap_or_default();
        let mut writes = vec![group.write()?];
        for mut rollout in ops.store.newest_rollouts(&ledger).await? {
            if rollout.is_running() && rollout.yields_to_freeze() {
                rollout.obey(Command::Pause, Counts::default(), &ledger, ops.ask(caller))?;
                paused.push(rollout.id().clone());
            }
            writes.push(rollout.write()?);
        }
        ledger.set_freeze(Some(Freeze { hold: hold.clone(), paused }));
        writes.push(ledger.write()?);
        ops.store.commit(writes).await?;
        Ok(hold)
    })
    .await
}

pub async fn thaw(ops: &Ops, id: &GroupId, caller: &Caller) -> Result<(), Error> {
    atomically(|| async {
        groups::existing(ops, id).await?;
        let (mut ledger, mut writes) = (ops.store.ledger(id).await?, Vec::new());
        let Some(mut freeze) = ledger.set_freeze(None) else { return Ok(()) };
        freeze.paused.sort();
        freeze.paused.dedup();
        for id in &freeze.paused {
            let paused = ops.store.rollout(id).await?.filter(|it| it.progress().status == RolloutStatus::Paused);
            if let Some(mut rollout) = paused {
                rollout.obey(Command::Resume, Counts::default(), &ledger, ops.ask(caller))?;
                writes.push(rollout.write()?);
            }
        }
        writes.push(ledger.write()?);
        Ok(ops.store.commit(writes).await?)
    })
    .await
}

/// Refuses a change of a frozen group, unless a person overrides that.
pub(crate) fn admit(group: &GroupId, ledger: &Ledger, caller: &Caller) -> Result<(), Error> {
    match ledger.freeze() {
        None => Ok(()),
        Some(_) if caller.ignores_freeze => {
            caller.require_one_of(&[Permission::Propagate, Permission::ManageTenants], "ignoring a freeze")
        }
        Some(freeze) => Err(freeze.refusal(group).into()),
    }
}

/// [`admit`], for a caller that has not read the ledger.
pub(crate) async fn admit_in(ops: &Ops, group: &GroupId, caller: &Caller) -> Result<(), Error> {
    admit(group, &*ops.store.ledger(group).await?, caller)
}
