use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use futures::future::try_join_all;
use jiff::Timestamp;
use tenantry_domain::access::Permission;
use tenantry_domain::cluster::bootstrap_advice;
use tenantry_domain::cluster::leftovers::LeftoverRule;
use tenantry_domain::doctor::Check;
use tenantry_domain::model::ids::PlaneId;
use tenantry_domain::model::inputs::Settings;
use tenantry_domain::model::request::{Action, Status};
use tenantry_domain::plane::{Plane, PlaneRequest, PlaneSpec};
use tenantry_domain::provisioning::Provisioner;
use tenantry_store::{Listing, Members, StoredPlane};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::extract::{Body, Id, Paging, Params, Precondition, Tagged, put_status};
use crate::model::{Bootstrap, List, PlaneInput, PlaneView};
use crate::problem::atomically;
use crate::{Api, Caller, Problem, bootstrap, plane_checks, relocation};

pub fn routes() -> OpenApiRouter<Api> {
    OpenApiRouter::new()
        .routes(routes!(list_planes))
        .routes(routes!(get_plane, put_plane, delete_plane))
        .routes(routes!(retry_plane))
        .routes(routes!(bootstrap_plane))
        .routes(routes!(check_plane))
}

pub async fn existing(api: &Api, id: &PlaneId) -> Result<StoredPlane, Problem> {
    Ok(api.store.existing_plane(id).await?)
}

/// List planes, without the deleted ones
#[utoipa::path(get, path = "/v1/app-planes", params(Paging), responses((status = OK, body = List<PlaneView>)))]
async fn list_planes(State(api): State<Api>, Params(paging): Params<Paging>) -> Result<Json<List<PlaneView>>, Problem> {
    let Listing { page, unreadable } = api.store.planes(&paging.page(25)?).await?;
    let living = page.items.iter().filter(|plane| plane.request.status != Status::Deleted);
    Ok(Json(List { items: try_join_all(living.map(|plane| view(&api, plane))).await?, next: page.next, unreadable }))
}

/// Show a plane, with its group's present list
#[utoipa::path(get, path = "/v1/app-planes/{id}", responses((status = OK, body = PlaneView)))]
async fn get_plane(State(api): State<Api>, Id(id): Id<PlaneId>) -> Result<Tagged<PlaneView>, Problem> {
    let plane = existing(&api, &id).await?;
    Ok(Tagged(StatusCode::OK, plane.request.version, view(&api, &plane).await?))
}

/// Show the manifests that attach a cluster to a plane
#[utoipa::path(get, path = "/v1/app-planes/{id}/bootstrap", responses((status = OK, body = Bootstrap)))]
async fn bootstrap_plane(State(api): State<Api>, Id(id): Id<PlaneId>) -> Result<Json<Bootstrap>, Problem> {
    let plane = existing(&api, &id).await?;
    Ok(Json(Box::pin(bootstrap::of(&api, &plane)).await?))
}

/// Test a plane's access to Git, its cluster and Argo CD
#[utoipa::path(get, path = "/v1/app-planes/{id}/check", responses((status = OK, body = List<Check>)))]
async fn check_plane(State(api): State<Api>, Id(id): Id<PlaneId>) -> Result<Json<List<Check>>, Problem> {
    let plane = existing(&api, &id).await?;
    Ok(Json(List::new(plane_checks::run(&api, &plane).await, None)))
}

/// Save a plane
///
/// Work starts when it is created, when its `provisioner` changes, and with a `plane_root` when its `git` changes.
/// With tenants, only the `url` of `git` can change, to a repository that holds them.
/// After a change of `app_group`, tenants follow at that group's next propagation.
#[utoipa::path(put, path = "/v1/app-planes/{id}", params(Precondition), request_body = PlaneInput,
    responses((status = OK, body = PlaneView), (status = CREATED, body = PlaneView)))]
async fn put_plane(
    State(api): State<Api>,
    Id(id): Id<PlaneId>,
    caller: Caller,
    precondition: Precondition,
    Body(input): Body<PlaneInput>,
) -> Result<Tagged<PlaneView>, Problem> {
    let PlaneInput { app_group, git, env, vars, provisioner, cluster, leftovers } = input;
    let spec = PlaneSpec { app_group, git, settings: Settings { env, vars }, provisioner, cluster, leftovers };
    api.git.admit(&spec.git.url).map_err(|error| Problem::git("git.url", &error))?;
    spec.settings.check()?;
    spec.cluster.iter().try_for_each(|cluster| api.clusters.admit(cluster))?;
    spec.leftovers.iter().try_for_each(|rules| LeftoverRule::check_all(rules))?;
    spec.provisioner.iter().try_for_each(Provisioner::check)?;
    atomically(|| async {
        let stored = match api.store.plane(&id).await {
            Err(tenantry_store::Error::Malformed { .. }) => None,
            stored => stored?,
        };
        let living = stored.as_ref().filter(|plane| plane.request.status != Status::Deleted);
        precondition.check(living.map(|plane| plane.request.version))?;
        let sources = |spec: &PlaneSpec| (spec.git.clone(), spec.provisioner.clone(), spec.cluster.clone());
        if living.is_none_or(|plane| sources(&plane.request.spec) != sources(&spec)) {
            caller.require(Permission::SetSources, "setting git, cluster or provisioner")?;
        }
        if living.is_none_or(|plane| (plane.group(), plane.git()) != (&spec.app_group, &spec.git)) {
            crate::template_checks::admit_plane(&api, &spec.app_group, &spec.git).await?;
        }
        let existed = living.is_some();
        let mut plane = match stored {
            Some(plane) => plane,
            None => api.store.replacement_plane(&id, PlaneRequest::new(spec.clone())).await?,
        };
        let needs_work = !existed || check_edit(&api, &plane, &spec).await?;
        let is_renamed = existed && relocation::is_rename(&plane, &spec.git);
        if is_renamed {
            Box::pin(relocation::check(&api, &plane, &spec.git)).await?;
            let former = plane.git().url.clone();
            plane.state.former_urls.insert(former);
            plane.state.former_urls.remove(&spec.git.url);
        }
        if needs_work {
            plane.request.spec = spec.clone();
            plane.start(Action::Onboarding, &caller.name, Timestamp::now());
        } else if plane.request.spec != spec {
            plane.edit(spec.clone(), &caller.name, Timestamp::now());
        }
        if !is_renamed {
            return save(&api, &mut plane, Members::Stay, put_status(existed)).await;
        }
        let mut reply = save(&api, &mut plane, Members::Follow, put_status(existed)).await?;
        relocation::carry_on(&api, &plane, &caller).await?;
        let advice = format!("its cluster still reads the earlier URL. {}", bootstrap_advice(&id));
        reply.2.notes.extend((spec.cluster.is_some() && spec.plane_root().is_none()).then_some(advice));
        Ok(reply)
    })
    .await
}

/// Returns whether the edit must be provisioned.
async fn check_edit(api: &Api, plane: &Plane, spec: &PlaneSpec) -> Result<bool, Problem> {
    let id = &plane.id;
    if plane.is_retired() && plane.request.status != Status::Failed {
        return Err(Problem::conflict(format!("plane {id} is being deleted; wait until it is DELETED")));
    }
    if plane.state.infra.may_exist && spec.plane_root().is_none() {
        return Err(Problem::conflict(
            "provisioner.plane_root: it is needed to destroy what it made; delete the plane instead",
        ));
    }
    if plane.request.spec.tenant_root().is_some()
        && spec.tenant_root().is_none()
        && api.store.member_count(id).await? > 0
    {
        return Err(Problem::conflict("provisioner.tenant_root: it is needed to offboard the plane's tenants"));
    }
    // A failed deletion stays one, so that its provisioner can be mended for the retry.
    let is_being_deleted = plane.is_retired();
    let is_revived = plane.request.action == Action::Offboarding;
    // The plane's root points Argo CD at the plane's place in Git.
    let moves_argo = spec.plane_root().is_some() && plane.git() != &spec.git;
    Ok(!is_being_deleted && (is_revived || moves_argo || plane.request.spec.provisioner != spec.provisioner))
}

/// Delete a plane
///
/// Refused while it has tenants.
#[utoipa::path(delete, path = "/v1/app-planes/{id}", params(Precondition), responses((status = ACCEPTED, body = PlaneView)))]
async fn delete_plane(
    State(api): State<Api>,
    Id(id): Id<PlaneId>,
    caller: Caller,
    precondition: Precondition,
) -> Result<Tagged<PlaneView>, Problem> {
    atomically(|| start(&api, &id, &caller, &precondition, Some(Action::Offboarding))).await
}

/// Run a plane's last request again
#[utoipa::path(post, path = "/v1/app-planes/{id}/retry", params(Precondition), responses((status = ACCEPTED, body = PlaneView)))]
async fn retry_plane(
    State(api): State<Api>,
    Id(id): Id<PlaneId>,
    caller: Caller,
    precondition: Precondition,
) -> Result<Tagged<PlaneView>, Problem> {
    atomically(|| start(&api, &id, &caller, &precondition, None)).await
}

async fn start(
    api: &Api,
    id: &PlaneId,
    caller: &Caller,
    precondition: &Precondition,
    action: Option<Action>,
) -> Result<Tagged<PlaneView>, Problem> {
    let mut plane = existing(api, id).await?;
    precondition.check(Some(plane.request.version))?;
    if plane.request.status != Status::Deleted {
        let action = action.unwrap_or(plane.request.action);
        plane.start(action, &caller.name, Timestamp::now());
    }
    save(api, &mut plane, Members::Stay, StatusCode::ACCEPTED).await
}

async fn save(
    api: &Api,
    plane: &mut StoredPlane,
    tenants: Members,
    status: StatusCode,
) -> Result<Tagged<PlaneView>, Problem> {
    let links = api.store.relink(plane, tenants).await??;
    if plane.is_changed() {
        api.store.commit([plane.writes()?, links].concat()).await?;
    }
    Ok(Tagged(status, plane.request.version, view(api, plane).await?))
}

async fn view(api: &Api, plane: &Plane) -> Result<PlaneView, Problem> {
    let group = api.store.group(plane.group()).await?.map(|group| group.into_value());
    let notes = [
        plane.request.spec.provisioner.is_none().then(|| "no provisioner: there is no Terraform step".to_owned()),
        api.clusters.why_detached(plane).map(|reason| format!("{reason}: changes are pushed to Git and not verified")),
    ];
    Ok(PlaneView {
        id: plane.id.clone(),
        spec: PlaneSpec { app_group: plane.group().clone(), git: plane.git().clone(), ..plane.request.spec.clone() },
        status: plane.request.status,
        action: plane.request.action,
        trouble: plane.state.error.as_ref().filter(|_| plane.request.status == Status::Failed).into(),
        waiting_for: plane.state.claim.iter().filter_map(|claim| claim.wait()).flat_map(|(causes, _)| causes).collect(),
        tenants: api.store.member_count(&plane.id).await?,
        group_version: group.as_ref().map(|group| group.version),
        docker_infos: group.map(|group| group.content.docker_infos).unwrap_or_default(),
        notes: notes.into_iter().flatten().collect(),
        infra: plane.state.infra.outputs.clone(),
    })
}
