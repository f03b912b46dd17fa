//! Holding restored records against Git, which may have gone on after the backup.

use futures::future::try_join_all;
use serde::{Deserialize, Serialize};
use tenantry_domain::model::ids::{PlaneId, TenantId};
use tenantry_domain::tenant::{Aftermath, Fact};
use tenantry_gitops::Fault;
use utoipa::ToSchema;

use crate::{Error, Ops, atomically};

/// What Git shows of the time after the backup. Both are empty until the last part.
#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Restored {
    /// Their folders were changed. They take no change until they are adopted again.
    pub outdated: Vec<TenantId>,
    /// Their records were left out.
    pub offboarded: Vec<TenantId>,
}

/// Stops each tenant whose folder Tenantry has changed since, and forgets each that has left.
pub async fn settle(ops: &Ops) -> Result<Restored, Error> {
    let (planes, mut all) = (ops.store.restored_planes().await?, Restored::default());
    for found in try_join_all(planes.iter().map(|id| Box::pin(atomically(|| on_plane(ops, id))))).await? {
        all.outdated.extend(found.outdated);
        all.offboarded.extend(found.offboarded);
    }
    Ok(all)
}

async fn on_plane(ops: &Ops, id: &PlaneId) -> Result<Restored, Error> {
    let (mut found, members) = (Restored::default(), ops.store.members(id).await?);
    if members.is_empty() {
        return Ok(found);
    }
    let Ok(plane) = ops.store.usable_plane(id).await? else { return Ok(found) };
    let commits = match ops.git.open_far(plane.git()).await.and_then(|history| history.by_tenant()) {
        Ok(commits) => commits,
        Err(error) if matches!(error.fault, Fault::NoBranch(_)) => return Ok(found),
        Err(error) => return Err(Error::git(&format!("the repository of plane {id}"), error)),
    };
    let mut changes = Vec::new();
    for mut tenant in members.into_iter().filter(|tenant| !tenant.life().is_unreadable()) {
        let aftermath = tenant.aftermath(commits.get(tenant.id()).map_or(&[], Vec::as_slice));
        tenant.apply(Fact::FoundAfterBackup(aftermath.clone()), ops.clock.now());
        match aftermath {
            Aftermath::Nothing => {}
            Aftermath::Changed(_) => {
                changes.push(tenant.writes()?);
                found.outdated.push(tenant.id().clone());
            }
            Aftermath::Left(_) => {
                // One after another, because each lowers the plane's count of members.
                ops.store.commit(tenant.deletion(ops.clock.now())).await?;
                found.offboarded.push(tenant.id().clone());
            }
        }
    }
    let lost = ops.store.commit_each(changes).await?;
    if lost.is_empty() { Ok(found) } else { Err(tenantry_store::Error::Conflict.into()) }
}
