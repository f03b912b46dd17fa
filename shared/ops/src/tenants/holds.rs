//! What holds a tenant back from rollouts: a pin, a suspension, a window.

use tenantry_domain::manifest::Library;
use tenantry_domain::model::hold::Hold;
use tenantry_domain::model::ids::{DisplayText, RolloutId, TenantId};
use tenantry_domain::model::version::Version;
use tenantry_domain::rollout::{Deferred, Timing};
use tenantry_domain::tenant::{Change, Tenant};

use super::{Changed, Guard, existing, staying, store};
use crate::windows::Waiting;
use crate::{Caller, Error, Ops, atomically, freeze};

pub async fn pin(ops: &Ops, id: &TenantId, reason: &DisplayText, caller: &Caller) -> Result<Tenant, Error> {
    atomically(|| async {
        let hold = Hold::new(reason.clone(), ops.ask(caller))?;
        let (mut tenant, plane) = staying(ops, id, caller).await?;
        tenant.request(Change::Pin { group: plane.group(), hold }, ops.ask(caller))?;
        store(ops, tenant, Vec::new()).await
    })
    .await
}

pub async fn unpin(ops: &Ops, id: &TenantId, guard: Guard, caller: &Caller) -> Result<Changed, Error> {
    atomically(|| async {
        let (mut tenant, plane) = staying(ops, id, caller).await?;
        let mut ledger = ops.store.ledger(plane.group()).await?;
        if tenant.desired().pin.is_some() {
            ledger.note_late_join();
        }
        tenant.request(Change::Unpin { group: plane.group(), ledger: &ledger }, ops.ask(caller))?;
        guard.save(ops, tenant, &plane, ledger.write()?.into(), caller).await
    })
    .await
}

/// It changes no app's files, and so has nothing to pass the guard with. Git alone can only keep new pods from starting,
/// so without a cluster the caller must accept that the running ones stay.
pub async fn suspend(
    ops: &Ops,
    id: &TenantId,
    reason: &DisplayText,
    may_leave_pods: bool,
    caller: &Caller,
) -> Result<Tenant, Error> {
    atomically(|| async {
        let hold = Hold::new(reason.clone(), ops.ask(caller))?;
        let (mut tenant, plane) = staying(ops, id, caller).await?;
        if let Some(cause) = ops.clusters.why_detached(&plane).filter(|_| !may_leave_pods) {
            return Err(Error::conflict(format!(
                "leave_pods: the running pods of {id} cannot be stopped ({cause}); attach a cluster to plane {}, or accept that only new pods are held back",
                plane.id
            )));
        }
        tenant.request(Change::Suspend { group: plane.group(), hold }, ops.ask(caller))?;
        store(ops, tenant, Vec::new()).await
    })
    .await
}

pub async fn resume(ops: &Ops, id: &TenantId, guard: Guard, caller: &Caller) -> Result<Changed, Error> {
    atomically(|| async {
        let (mut tenant, plane) = staying(ops, id, caller).await?;
        let mut ledger = ops.store.ledger(plane.group()).await?;
        if tenant.desired().suspension.is_some() {
            ledger.note_late_join();
        }
        tenant.request(Change::Resume { group: plane.group(), ledger: &ledger }, ops.ask(caller))?;
        guard.save(ops, tenant, &plane, ledger.write()?.into(), caller).await
    })
    .await
}

fn deferring_rollout(tenant: &Tenant) -> Result<&RolloutId, Error> {
    let none = || Error::conflict(format!("no change of {} waits for its window", tenant.id()));
    Ok(&tenant.desired().deferral.as_ref().ok_or_else(none)?.rollout)
}

/// What [`skip_window`] would do.
pub async fn plan_skip_window(ops: &Ops, id: &TenantId, caller: &Caller) -> Result<Changed, Error> {
    let (mut tenant, plane) = staying(ops, id, caller).await?;
    let rollout = ops.store.rollout(deferring_rollout(&tenant)?).await?;
    let ledger = ops.store.ledger(plane.group()).await?;
    let deferred = Deferred { group: plane.group(), ledger: &ledger, rollout: rollout.as_deref() };
    let before = tenant.desired().version();
    deferred.go_on(&mut tenant, Timing::AtOnce, ops.ask(caller))?;
    require_start(before, &tenant)?;
    let guard = Guard { confirm_removal: false, dry_run: true };
    let survey = guard.survey(ops, &tenant, &plane, Library::default()).await?;
    guard.finish(ops, tenant, survey, Vec::new()).await
}

/// Starts the change that waits for the tenant's window.
pub async fn skip_window(ops: &Ops, id: &TenantId, caller: &Caller) -> Result<Tenant, Error> {
    let (tenant, plane) = staying(ops, id, caller).await?;
    deferring_rollout(&tenant)?;
    freeze::admit_in(ops, plane.group(), caller).await?;
    let mut waiting = Waiting::default();
    waiting.add(&tenant);
    for batch in waiting.batches() {
        batch.go_on(&ops.store, Timing::AtOnce, ops.clock.now()).await?;
    }
    let after = existing(ops, id).await?.into_value();
    require_start(tenant.desired().version(), &after)?;
    Ok(after)
}

/// Refuses, with what the change still waits for, if the tenant is to have the same version as `before`.
fn require_start(before: Option<Version>, after: &Tenant) -> Result<(), Error> {
    match &after.desired().deferral {
        Some(deferral) if after.desired().version() == before => Err(Error::conflict(deferral.to_string())),
        Some(_) | None => Ok(()),
    }
}
