//! Saving, retrying and deleting planes.

mod relocation;

use tenantry_domain::access::Permission;
use tenantry_domain::cluster::leftovers::LeftoverRule;
use tenantry_domain::model::git::GitLocation;
use tenantry_domain::model::ids::PlaneId;
use tenantry_domain::model::request::{Action, Status};
use tenantry_domain::plane::{Plane, PlaneRequest, PlaneSpec};
use tenantry_domain::provisioning::Provisioner;
use tenantry_store::{Members, StoredPlane};

use crate::groups::{self, admit_plane};
use crate::{Caller, Error, Ops, Saved, atomically, freeze};

pub struct SavedPlane {
    pub plane: StoredPlane,
    /// Its repository has another URL now.
    pub is_renamed: bool,
}

pub async fn save(ops: &Ops, id: &PlaneId, spec: &PlaneSpec, caller: &Caller) -> Result<Saved<SavedPlane>, Error> {
    ops.git.admit(&spec.git.url).map_err(|error| Error::git("git.url", error))?;
    spec.git.check()?;
    spec.settings.check()?;
    spec.cluster.iter().try_for_each(|cluster| ops.clusters.admit(cluster, spec.plane_root().is_some()))?;
    spec.leftovers.iter().try_for_each(|rules| LeftoverRule::check_all(rules))?;
    spec.provisioner.iter().try_for_each(Provisioner::check)?;
    atomically(|| async {
        let stored = match ops.store.plane(id).await {
            Err(tenantry_store::Error::Malformed { .. }) => None,
            stored => stored?,
        };
        let living = stored.as_deref().filter(|plane| plane.request.status != Status::Deleted);
        admit(ops, living, spec, caller).await?;
        let is_new = living.is_none();
        let mut plane = match stored {
            Some(plane) => plane,
            None => ops.store.replacement_plane(id, PlaneRequest::new(spec.clone())).await?,
        };
        let needs_work = is_new || check_edit(ops, &plane, spec).await?;
        let is_renamed = !is_new && relocation::is_rename(&plane, &spec.git);
        if is_renamed {
            Box::pin(relocation::check(ops, &plane, &spec.git)).await?;
            plane.note_rename(&spec.git.url);
        }
        if needs_work {
            plane.request.spec = spec.clone();
            plane.start(Action::Onboarding, &caller.name, ops.clock.now());
        } else if &plane.request.spec != spec {
            plane.edit(spec.clone(), &caller.name, ops.clock.now());
        }
        store(ops, &mut plane, if is_renamed { Members::Follow } else { Members::Stay }).await?;
        if is_renamed {
            relocation::carry_on(ops, &plane, caller).await?;
        }
        Ok(Saved { record: SavedPlane { plane, is_renamed }, is_new })
    })
    .await
}

/// `living` is the plane as it is, unless it is new or deleted.
async fn admit(ops: &Ops, living: Option<&Plane>, spec: &PlaneSpec, caller: &Caller) -> Result<(), Error> {
    caller.precondition.check(living.map(|plane| plane.request.version))?;
    let sources = |spec: &PlaneSpec| (spec.git.clone(), spec.provisioner.clone(), spec.cluster.clone());
    if living.is_none_or(|plane| sources(&plane.request.spec) != sources(spec)) {
        caller.require(Permission::SetSources, "setting git, cluster or provisioner")?;
    }
    if let Some(left) = living.map(Plane::group).filter(|group| *group != &spec.app_group) {
        if groups::is_protected(ops, left).await? {
            caller
                .require(Permission::ManageProtection, &format!("moving a plane out of {left}, which is protected,"))?;
        }
        freeze::admit_in(ops, left, caller).await?;
    }
    if living.is_none_or(|plane| (plane.group(), plane.git()) != (&spec.app_group, &spec.git.place())) {
        admit_plane(ops, &spec.app_group, &spec.git).await?;
    }
    Ok(())
}

/// Returns whether the edit must be provisioned.
async fn check_edit(ops: &Ops, plane: &Plane, spec: &PlaneSpec) -> Result<bool, Error> {
    let id = &plane.id;
    if plane.is_retired() && plane.request.status != Status::Failed {
        return Err(Error::conflict(format!("plane {id} is being deleted; wait until it is DELETED")));
    }
    if plane.state.infra.may_exist && spec.plane_root().is_none() {
        return Err(Error::conflict(
            "provisioner.plane_root: it is needed to destroy what it made; delete the plane instead",
        ));
    }
    if plane.request.spec.tenant_root().is_some()
        && spec.tenant_root().is_none()
        && ops.store.member_count(id).await? > 0
    {
        return Err(Error::conflict("provisioner.tenant_root: it is needed to offboard the plane's tenants"));
    }
    let way = |git: &GitLocation| git.review_rules().map(|rules| (rules.forge, git.url.clone()));
    if plane.review_rules().is_some() && way(&plane.request.spec.git) != way(&spec.git) {
        let members = ops.store.member_states(id).await?;
        if let Some((tenant, _)) = members.iter().find(|(_, state)| state.git().review.is_some()) {
            return Err(Error::conflict(format!("git: {tenant} has a pull request; merge or close each one first")));
        }
    }
    let moves_site = plane.argo_site() != spec.argo_site();
    if moves_site && ops.store.member_count(id).await? > 0 {
        return Err(Error::conflict(
            "cluster: its tenants' files name Argo CD's namespace and destination, so those and the hub cannot change; \
             forget the tenants, edit their ApplicationSets, and adopt them again",
        ));
    }
    // A failed deletion stays one, so that its provisioner can be mended for the retry.
    let is_being_deleted = plane.is_retired();
    let is_revived = plane.request.action == Action::Offboarding;
    let moves_hub = plane.hub() != spec.cluster.as_ref().and_then(|cluster| cluster.hub());
    // The plane's root points Argo CD at the plane's place in Git.
    let moves_argo = spec.plane_root().is_some() && (plane.git() != &spec.git.place() || moves_site || moves_hub);
    Ok(!is_being_deleted && (is_revived || moves_argo || plane.request.spec.provisioner != spec.provisioner))
}

/// Without an action, the last request runs again.
pub async fn start(ops: &Ops, id: &PlaneId, action: Option<Action>, caller: &Caller) -> Result<StoredPlane, Error> {
    atomically(|| async {
        let mut plane = ops.store.existing_plane(id).await?;
        caller.precondition.check(Some(plane.request.version))?;
        if plane.request.status != Status::Deleted {
            let action = action.unwrap_or(plane.request.action);
            plane.start(action, &caller.name, ops.clock.now());
        }
        store(ops, &mut plane, Members::Stay).await?;
        Ok(plane)
    })
    .await
}

async fn store(ops: &Ops, plane: &mut StoredPlane, tenants: Members) -> Result<(), Error> {
    let links = ops.store.relink(plane, tenants).await??;
    if plane.is_changed() {
        ops.store.commit([plane.writes()?, links].concat()).await?;
    }
    Ok(())
}
