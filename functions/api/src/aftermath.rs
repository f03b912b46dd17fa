//! Holding restored records against Git, which may have gone on after the backup.

use futures::future::try_join_all;
use jiff::Timestamp;
use tenantry_domain::model::ids::PlaneId;
use tenantry_domain::tenant::{Aftermath, Fact};
use tenantry_gitops::Fault;

use crate::model::Restored;
use crate::{Api, Problem};

/// Stops each tenant whose folder Tenantry has changed since, and forgets each that has left.
pub async fn settle(api: &Api) -> Result<Restored, Problem> {
    let (planes, mut all) = (api.store.restored_planes().await?, Restored::default());
    for found in try_join_all(planes.iter().map(|id| Box::pin(on_plane(api, id)))).await? {
        all.outdated.extend(found.outdated);
        all.offboarded.extend(found.offboarded);
    }
    Ok(all)
}

async fn on_plane(api: &Api, id: &PlaneId) -> Result<Restored, Problem> {
    let (mut found, members) = (Restored::default(), api.store.members(id).await?);
    let Some(plane) = api.store.usable_plane(id).await?.ok().filter(|_| !members.is_empty()) else { return Ok(found) };
    let commits = match api.git.open_far(plane.git()).await.and_then(|history| history.by_tenant()) {
        Ok(commits) => commits,
        Err(error) if matches!(error.fault, Fault::NoBranch(_)) => return Ok(found),
        Err(error) => return Err(Problem::git(&format!("the repository of plane {id}"), &error)),
    };
    let mut changes = Vec::new();
    for mut tenant in members.into_iter().filter(|tenant| !tenant.life().is_unreadable()) {
        let aftermath = tenant.aftermath(commits.get(tenant.id()).map_or(&[], Vec::as_slice));
        tenant.apply(Fact::FoundAfterBackup(aftermath.clone()), Timestamp::now());
        match aftermath {
            Aftermath::Nothing => {}
            Aftermath::Changed(_) => {
                changes.push(tenant.writes()?);
                found.outdated.push(tenant.id().clone());
            }
            Aftermath::Left(_) => {
                // One after another, because each lowers the plane's count of members.
                api.store.commit(tenant.deletion(Timestamp::now())).await?;
                found.offboarded.push(tenant.id().clone());
            }
        }
    }
    match api.store.commit_each(changes).await?.is_empty() {
        true => Ok(found),
        false => Err(tenantry_store::Error::Conflict.into()),
    }
}
