use axum::extract::State;
use axum::http::StatusCode;
use axum::{Extension, Json};
use futures::future::try_join_all;
use tenantry_domain::cluster::bootstrap_advice;
use tenantry_domain::doctor::Check;
use tenantry_domain::model::git::GitLocation;
use tenantry_domain::model::ids::PlaneId;
use tenantry_domain::model::inputs::Settings;
use tenantry_domain::model::request::{Action, Status};
use tenantry_domain::plane::{Plane, PlaneSpec};
use tenantry_ops::planes::{self, SavedPlane};
use tenantry_ops::{Caller, Saved};
use tenantry_store::Listing;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::extract::{Body, Id, Override, Paging, Params, Precondition, Tagged, Trial, put_status};
use crate::model::{Bootstrap, List, PlaneInput, PlaneView};
use crate::{Api, Problem, bootstrap, plane_checks};

pub fn routes() -> OpenApiRouter<Api> {
    OpenApiRouter::new()
        .routes(routes!(list_planes))
        .routes(routes!(get_plane, put_plane, delete_plane))
        .routes(routes!(retry_plane))
        .routes(routes!(bootstrap_plane))
        .routes(routes!(check_plane))
}

/// List planes, without the deleted ones
#[utoipa::path(get, path = "/v1/app-planes", params(Paging), responses((status = OK, body = List<PlaneView>)))]
async fn list_planes(
    State(api): State<Api>,
    Params(paging): Params<Paging>,
    Extension(caller): Extension<Caller>,
) -> Result<Json<List<PlaneView>>, Problem> {
    let Listing { page, unreadable } = api.ops.store.planes(&paging.page(25)?).await?;
    let living =
        page.items.iter().filter(|plane| plane.request.status != Status::Deleted && caller.may_read(plane.group()));
    Ok(Json(List { items: try_join_all(living.map(|plane| view(&api, plane))).await?, next: page.next, unreadable }))
}

/// Show a plane, with its group's present list
#[utoipa::path(get, path = "/v1/app-planes/{id}", responses((status = OK, body = PlaneView)))]
async fn get_plane(State(api): State<Api>, Id(id): Id<PlaneId>) -> Result<Tagged<PlaneView>, Problem> {
    let plane = api.ops.store.existing_plane(&id).await?;
    reply(&api, StatusCode::OK, &plane).await
}

/// Show the manifests that attach a cluster to a plane
#[utoipa::path(get, path = "/v1/app-planes/{id}/bootstrap", responses((status = OK, body = Bootstrap)))]
async fn bootstrap_plane(State(api): State<Api>, Id(id): Id<PlaneId>) -> Result<Json<Bootstrap>, Problem> {
    let plane = api.ops.store.existing_plane(&id).await?;
    Ok(Json(Box::pin(bootstrap::of(&api, &plane)).await?))
}

/// Test a plane's access to Git, its cluster and Argo CD
#[utoipa::path(get, path = "/v1/app-planes/{id}/check", responses((status = OK, body = List<Check>)))]
async fn check_plane(State(api): State<Api>, Id(id): Id<PlaneId>) -> Result<Json<List<Check>>, Problem> {
    let plane = api.ops.store.existing_plane(&id).await?;
    Ok(Json(List::new(plane_checks::run(&api, &plane).await, None)))
}

/// Save a plane
///
/// Work starts when it is created, when its `provisioner` changes, and with a `plane_root` when its `git` changes.
/// With tenants, `git` keeps its `branch` and `path`, and its `url` can change only to a repository that holds them.
/// After a change of `app_group`, tenants follow at that group's next propagation.
#[utoipa::path(put, path = "/v1/app-planes/{id}", params(Precondition, Trial, Override), request_body = PlaneInput,
    responses((status = OK, body = PlaneView), (status = CREATED, body = PlaneView)))]
async fn put_plane(
    State(api): State<Api>,
    Params(trial): Params<Trial>,
    Id(id): Id<PlaneId>,
    Extension(caller): Extension<Caller>,
    Body(input): Body<PlaneInput>,
) -> Result<Tagged<PlaneView>, Problem> {
    let PlaneInput { app_group, git, env, vars, provisioner, cluster, leftovers } = input;
    let spec = PlaneSpec { app_group, git, settings: Settings { env, vars }, provisioner, cluster, leftovers };
    let Saved { record: SavedPlane { plane, is_renamed }, is_new } =
        planes::save(&trial.ops(&api), &id, &spec, &caller).await?;
    let mut reply = reply(&api, put_status(is_new), &plane).await?;
    if is_renamed && spec.cluster.is_some() && spec.plane_root().is_none() {
        reply.2.notes.push(format!("its cluster still reads the earlier URL. {}", bootstrap_advice(&id)));
    }
    Ok(reply)
}

/// Delete a plane
///
/// Refused while it has tenants.
#[utoipa::path(delete, path = "/v1/app-planes/{id}", params(Precondition), responses((status = ACCEPTED, body = PlaneView)))]
async fn delete_plane(
    State(api): State<Api>,
    Id(id): Id<PlaneId>,
    Extension(caller): Extension<Caller>,
) -> Result<Tagged<PlaneView>, Problem> {
    let plane = planes::start(&api.ops, &id, Some(Action::Offboarding), &caller).await?;
    reply(&api, StatusCode::ACCEPTED, &plane).await
}

/// Run a plane's last request again
#[utoipa::path(post, path = "/v1/app-planes/{id}/retry", params(Precondition), responses((status = ACCEPTED, body = PlaneView)))]
async fn retry_plane(
    State(api): State<Api>,
    Id(id): Id<PlaneId>,
    Extension(caller): Extension<Caller>,
) -> Result<Tagged<PlaneView>, Problem> {
    let plane = planes::start(&api.ops, &id, None, &caller).await?;
    reply(&api, StatusCode::ACCEPTED, &plane).await
}

async fn reply(api: &Api, status: StatusCode, plane: &Plane) -> Result<Tagged<PlaneView>, Problem> {
    Ok(Tagged(status, plane.request.version, view(api, plane).await?))
}

async fn view(api: &Api, plane: &Plane) -> Result<PlaneView, Problem> {
    let group = api.ops.store.group(plane.group()).await?.map(|group| group.into_value());
    let notes = [
        plane.request.spec.provisioner.is_none().then(|| "no provisioner: there is no Terraform step".to_owned()),
        api.ops
            .clusters
            .why_detached(plane)
            .map(|reason| format!("{reason}: changes are pushed to Git and not verified")),
    ];
    let GitLocation { url, branch, path, .. } = plane.git().clone();
    let git = GitLocation { url, branch, path, ..plane.request.spec.git.clone() };
    Ok(PlaneView {
        id: plane.id.clone(),
        spec: PlaneSpec { app_group: plane.group().clone(), git, ..plane.request.spec.clone() },
        status: plane.request.status,
        action: plane.request.action,
        trouble: plane.state.error.as_ref().filter(|_| plane.request.status == Status::Failed).into(),
        waiting_for: plane.state.claim.iter().filter_map(|claim| claim.wait()).flat_map(|(causes, _)| causes).collect(),
        tenants: api.ops.store.member_count(&plane.id).await?,
        group_version: group.as_ref().map(|group| group.version),
        apps: group.as_ref().map(|group| group.content.folder_apps.clone()).unwrap_or_default(),
        docker_infos: group.map(|group| group.content.docker_infos).unwrap_or_default(),
        notes: notes.into_iter().flatten().collect(),
        infra: plane.state.infra.outputs.clone(),
    })
}
