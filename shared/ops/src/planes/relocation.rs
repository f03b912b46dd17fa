//! A plane whose repository was renamed or moved, with its tenants in it.

use tenantry_domain::Invalid;
use tenantry_domain::model::git::GitLocation;
use tenantry_domain::plane::Plane;
use tenantry_domain::tenant::Change;

use crate::{Caller, Error, Ops};

/// Whether `to` differs from the plane's place only in its URL.
pub fn is_rename(plane: &Plane, to: &GitLocation) -> bool {
    let from = plane.git();
    plane.state.links.is_some() && from.url != to.url && (&from.branch, &from.path) == (&to.branch, &to.path)
}

/// Refuses a repository that lacks what Tenantry has pushed for the plane's tenants.
pub async fn check(ops: &Ops, plane: &Plane, to: &GitLocation) -> Result<(), Error> {
    let states = ops.store.member_states(&plane.id).await?;
    let pushed = Vec::from_iter(states.iter().filter(|(_, state)| state.git().version().is_some()));
    if pushed.is_empty() {
        return Ok(());
    }
    let refuse =
        |lack: String| Invalid::new("git.url", format!("its branch {} lacks {lack}; push that first", to.branch));
    let unreadable = |error| Error::git("git.url", error);
    let branch = ops.git.open_branch(to).await.map_err(unreadable)?;
    if let Some((id, _)) = pushed.iter().find(|(id, _)| !branch.has_folder(id)) {
        return Err(refuse(format!("the folder {}", to.tenant_folder(id))).into());
    }
    let last_pushes = pushed.iter().filter_map(|(_, state)| state.git().last_commit.as_ref());
    if let Some(newest) = last_pushes.max_by_key(|commit| commit.at)
        && ops
            .git
            .open_recent(to)
            .await
            .and_then(|history| history.has_lost(&newest.id, newest.at))
            .map_err(unreadable)?
    {
        return Err(refuse(format!("Tenantry's last commit, {}", newest.id)).into());
    }
    Ok(())
}

/// Has each tenant's ApplicationSet pointed at the new URL. Any later change does that too.
pub async fn carry_on(ops: &Ops, plane: &Plane, by: &Caller) -> Result<(), Error> {
    ops.store.request(ops.store.members(&plane.id).await?, ops.ask(by), || Change::FollowRepository).await?;
    Ok(())
}
