//! Requests that take one tenant to another version, or to the same one again.

use tenantry_domain::group::{Group, Resolved};
use tenantry_domain::manifest::Library;
use tenantry_domain::model::consent::Side;
use tenantry_domain::model::ids::TenantId;
use tenantry_domain::model::version::Version;
use tenantry_domain::plane::Plane;
use tenantry_domain::tenant::{Change, Removed, Tenant};
use tenantry_store::{GroupRecords, Store};

use super::{Beside, Changed, Guard, as_expected, staying};
use crate::preview::Survey;
use crate::{Caller, Error, Ops, atomically, groups};

/// `provision` repeats the onboarding. `take` says whose lines to keep in a conflict with a hand edit.
pub async fn retry(
    ops: &Ops,
    id: &TenantId,
    provision: bool,
    take: Option<Side>,
    guard: Guard,
    caller: &Caller,
) -> Result<Changed, Error> {
    atomically(|| async {
        let mut tenant = as_expected(ops, id, caller).await?;
        tenant.request(Change::Retry { provision, take }, ops.ask(caller))?;
        // A plain retry asks for nothing new, so it agrees to nothing new.
        let is_plain = take.is_none() && !guard.confirm_removal;
        let mut survey = Survey::default();
        if let Some(plane) = &tenant.life().plane
            && let Ok(plane) = ops.store.usable_plane(plane).await?
        {
            guard.mind_freeze(ops, &tenant, &plane, caller).await?;
            if !is_plain || guard.dry_run {
                survey = guard.survey(ops, &tenant, &plane, Library::default()).await?;
            }
        }
        if !is_plain {
            let earlier = tenant.desired().target.as_ref().map(|target| target.consent.clone()).unwrap_or_default();
            let change = if earlier.removal.is_confirmed() && !guard.confirm_removal {
                let mut listed = earlier.listed;
                listed.add(survey.costs.listings(false).remove(id).unwrap_or_default());
                Change::Allow { removal: earlier.removal, listed }
            } else {
                guard.consent(id, &survey)?
            };
            tenant.request(change, ops.ask(caller))?;
        }
        guard.finish(ops, tenant, survey, Vec::new()).await
    })
    .await
}

pub async fn roll_back(
    ops: &Ops,
    id: &TenantId,
    version: Option<u64>,
    take: Option<Side>,
    guard: Guard,
    caller: &Caller,
) -> Result<Changed, Error> {
    atomically(|| async {
        let (mut tenant, plane) = staying(ops, id, caller).await?;
        let group = groups::existing(ops, plane.group()).await?;
        tenant.request(Change::RollBack { group: &group, version, take }, ops.ask(caller))?;
        if let Some(to) = tenant.desired().version() {
            groups::content(ops, &to).await?;
        }
        guard.save(ops, tenant, &plane, Beside::default(), caller).await
    })
    .await
}

/// To the group's latest version, with its template and values. No wave has to have proven that.
pub async fn upgrade(
    ops: &Ops,
    id: &TenantId,
    take: Option<Side>,
    guard: Guard,
    caller: &Caller,
) -> Result<Changed, Error> {
    atomically(|| async {
        let (mut tenant, plane) = staying(ops, id, caller).await?;
        let GroupRecords { group, mut ledger, newest } =
            ops.store.group_records(groups::existing(ops, plane.group()).await?).await?;
        if let Some(open) = newest.filter(|rollout| rollout.is_open()) {
            return Err(Error::conflict(format!("rollout {} is under way; wait for it, or cancel it", open.id())));
        }
        let (mut to, mut beside) = (group.as_version(), Beside::default());
        // An upgrade needs a version of its own, or its rollback could not tell the tenant's two states apart.
        if tenant.git().version().as_ref() == Some(&to) || ledger.released().lineage.copy(to.version).is_some() {
            let same = Resolved { content: group.content.clone(), warnings: group.warnings.clone() };
            let (copy, mut history) = Group::next(&group.id, Some(&group), same, &mut ledger, ops.ask(caller));
            history.summary = format!("upgrade of {id} to version {}", group.version);
            to = copy.as_version();
            beside.library.versions.insert((to.group.clone(), to.version), copy.content.clone());
            beside.writes = Store::group_writes(Some(&group), &(copy, history))?;
        }
        beside.writes.push(ledger.write()?);
        tenant.request(Change::Upgrade { to, take }, ops.ask(caller))?;
        guard.save(ops, tenant, &plane, beside, caller).await
    })
    .await
}

pub async fn call_off_offboarding(ops: &Ops, id: &TenantId, guard: Guard, caller: &Caller) -> Result<Changed, Error> {
    atomically(|| async {
        let mut tenant = as_expected(ops, id, caller).await?;
        tenant.admit_calling_off(true)?;
        let plane = ops.store.existing_plane(tenant.plane()).await?;
        let has_folder = has_folder(ops, &tenant, &plane).await?;

        let (group, mut ledger) = (plane.group(), ops.store.ledger(plane.group()).await?);
        let first = Version { group: group.clone(), version: ledger.version_for_new_tenant() };
        let wanted = groups::content(ops, &tenant.desired().version().unwrap_or(first)).await?;
        let change = Change::CallOffOffboarding { group, ledger: &ledger, wanted: &wanted, has_folder };
        tenant.request(change, ops.ask(caller))?;
        ledger.note_late_join();
        guard.save(ops, tenant, &plane, ledger.write()?.into(), caller).await
    })
    .await
}

/// Git is asked only where the records cannot tell.
async fn has_folder(ops: &Ops, tenant: &Tenant, plane: &Plane) -> Result<bool, Error> {
    if tenant.removed() != Removed::Unknown {
        return Ok(true);
    }
    let field = format!("the removal of {} may have been pushed, and only Git can tell", tenant.id());
    let branch = ops.git.open_branch(plane.git()).await.map_err(|error| Error::git(&field, error))?;
    Ok(branch.has_folder(tenant.id()))
}
