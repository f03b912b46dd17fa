use axum::extract::State;
use axum::http::StatusCode;
use axum::{Extension, Json};
use serde::Deserialize;
use tenantry_checks::Report;
use tenantry_domain::catalogue::RegistryScope;
use tenantry_domain::group::{Delivery, Draft, DraftTiers, Group, GroupHistory};
use tenantry_domain::model::git::{GitUrl, RefName, RepoPath};
use tenantry_domain::model::ids::GroupId;
use tenantry_domain::model::inputs::Settings;
use tenantry_domain::release::ReleaseTag;
use tenantry_ops::groups::{self, Origin, Switched, TemplateRef};
use tenantry_ops::{Caller, Saved};
use utoipa::IntoParams;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::extract::{Body, Hotfix, Id, Paging, Params, Precondition, Tagged, Trial, put_status};
use crate::model::{Candidates, GroupInput, List, ReleaseLine, SwitchInput, TagInput, TagView};
use crate::{Api, Problem};

const PAGE: usize = 25;

pub fn routes() -> OpenApiRouter<Api> {
    OpenApiRouter::new()
        .routes(routes!(list_groups))
        .routes(routes!(get_group, put_group, delete_group))
        .routes(routes!(switch_apps))
        .routes(routes!(refresh_group))
        .routes(routes!(put_tag))
        .routes(routes!(list_candidates))
        .routes(routes!(preview_candidates))
        .routes(routes!(list_history))
        .routes(routes!(check_template))
        .routes(routes!(get_line))
}

/// List app groups
#[utoipa::path(get, path = "/v1/app-groups", params(Paging), responses((status = OK, body = List<Group>)))]
async fn list_groups(
    State(api): State<Api>,
    Params(paging): Params<Paging>,
    Extension(caller): Extension<Caller>,
) -> Result<Json<List<Group>>, Problem> {
    let mut listing = api.ops.store.groups(&paging.page(PAGE)?).await?;
    listing.page.items.retain(|group| caller.may_read(&group.id));
    Ok(Json(listing.into()))
}

/// Show an app group
#[utoipa::path(get, path = "/v1/app-groups/{id}", responses((status = OK, body = Group)))]
async fn get_group(State(api): State<Api>, Id(id): Id<GroupId>) -> Result<Tagged<Group>, Problem> {
    let group = groups::existing(&api.ops, &id).await?.into_value();
    Ok(Tagged(StatusCode::OK, group.version, group))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Applying {
    /// Leaves each tag alone that is as in the last save that had this set. `tenantry apply` sets it.
    #[serde(default)]
    from_file: bool,
}

/// Save an app group
///
/// A change makes a new version. Existing tenants get it only when it is propagated.
#[utoipa::path(put, path = "/v1/app-groups/{id}", params(Precondition, Trial, Applying, Hotfix), request_body = GroupInput,
    responses((status = OK, body = Group), (status = CREATED, body = Group)))]
async fn put_group(
    State(api): State<Api>,
    Params(trial): Params<Trial>,
    Params(Applying { from_file }): Params<Applying>,
    Id(id): Id<GroupId>,
    Extension(caller): Extension<Caller>,
    Body(input): Body<GroupInput>,
) -> Result<Tagged<Group>, Problem> {
    let GroupInput {
        env,
        vars,
        registry,
        template,
        docker_infos,
        apps,
        pin_digests,
        tiers,
        default_tier,
        deadline_seconds,
        shared_secrets,
        strategy,
        promote_from,
        auto_promote,
        follow,
        protected,
        notify,
    } = input;
    let delivery = Delivery {
        deadline_seconds,
        shared_secrets,
        strategy,
        promote_from,
        auto_promote,
        follow,
        protected: false,
        notify,
    };
    let tiers = DraftTiers { all: tiers, default: default_tier };
    let draft =
        Draft { settings: Settings { env, vars }, registry, entries: docker_infos, apps, pin_digests, tiers, delivery };
    let path = template.path.unwrap_or_else(RepoPath::default_template);
    let template = TemplateRef { url: template.url, reference: template.reference, path };
    let (ops, origin) = (trial.ops(&api), if from_file { Origin::File } else { Origin::Request });
    let Saved { record, is_new } =
        Box::pin(groups::save(&ops, &id, (&template, &draft, protected), origin, &caller)).await?;
    Ok(Tagged(put_status(is_new), record.version, record))
}

/// Turn apps on or off
///
/// The other apps stay as the last save has them. The template stays at its commit. An app whose folder
/// only the newest commit of `ref` has takes that commit, and no other app does.
#[utoipa::path(post, path = "/v1/app-groups/{id}/switch", params(Precondition, Hotfix), request_body = SwitchInput,
    responses((status = OK, body = Switched)))]
async fn switch_apps(
    State(api): State<Api>,
    Id(id): Id<GroupId>,
    Extension(caller): Extension<Caller>,
    Body(input): Body<SwitchInput>,
) -> Result<Tagged<Switched>, Problem> {
    let switched = groups::switch(&api.ops, &id, &input.apps, &caller).await?;
    Ok(Tagged(StatusCode::OK, switched.group.version, switched))
}

/// Move the template to the commit that its `ref` names now
///
/// Running apps get that only by an upgrade.
#[utoipa::path(post, path = "/v1/app-groups/{id}/refresh", params(Precondition), responses((status = OK, body = Switched)))]
async fn refresh_group(
    State(api): State<Api>,
    Id(id): Id<GroupId>,
    Extension(caller): Extension<Caller>,
) -> Result<Tagged<Switched>, Problem> {
    let refreshed = groups::refresh(&api.ops, &id, &caller).await?;
    Ok(Tagged(StatusCode::OK, refreshed.group.version, refreshed))
}

/// Set one image's tag
///
/// Each app that runs the image moves. The template stays at its commit, so that a deployment brings in nothing else.
/// `app` is a repository name, an image name, or a folder for its first image.
#[utoipa::path(put, path = "/v1/app-groups/{id}/apps/{app}/tag", params(Precondition, Hotfix), request_body = TagInput,
    responses((status = OK, body = TagView)))]
async fn put_tag(
    State(api): State<Api>,
    Id((id, app)): Id<(GroupId, String)>,
    Extension(caller): Extension<Caller>,
    Body(input): Body<TagInput>,
) -> Result<Tagged<TagView>, Problem> {
    let version = groups::set_tag(&api.ops, &id, &app, &input.tag, &caller).await?.version;
    Ok(Tagged(StatusCode::OK, version, TagView { app_group: id, version, tag: input.tag }))
}

/// Delete an app group
///
/// Refused while a plane serves it. Its versions and history stay.
#[utoipa::path(delete, path = "/v1/app-groups/{id}", params(Precondition), responses((status = NO_CONTENT)))]
async fn delete_group(
    State(api): State<Api>,
    Id(id): Id<GroupId>,
    Extension(caller): Extension<Caller>,
) -> Result<StatusCode, Problem> {
    groups::delete(&api.ops, &id, &caller).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// List the apps that can be offered
///
/// This reads the registry and the template's `ref` as they are now.
#[utoipa::path(get, path = "/v1/app-groups/{id}/candidates", responses((status = OK, body = Candidates)))]
async fn list_candidates(State(api): State<Api>, Id(id): Id<GroupId>) -> Result<Json<Candidates>, Problem> {
    let group = groups::existing(&api.ops, &id).await?.into_value().content;
    Ok(Json(groups::candidates(&api.ops, &TemplateRef::from(&group.template), &group.registry).await?.into()))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Sources {
    /// The template's repository.
    url: GitUrl,
    #[serde(rename = "ref")]
    reference: Option<RefName>,
    path: Option<RepoPath>,
    /// The registry's prefix.
    #[serde(default)]
    prefix: String,
}

/// List the apps that a new group could offer
#[utoipa::path(get, path = "/v1/candidates", params(Sources), responses((status = OK, body = Candidates)))]
async fn preview_candidates(
    State(api): State<Api>,
    Params(sources): Params<Sources>,
) -> Result<Json<Candidates>, Problem> {
    let Sources { url, reference, path, prefix } = sources;
    let template = TemplateRef { url, reference, path: path.unwrap_or_else(RepoPath::default_template) };
    Ok(Json(groups::candidates(&api.ops, &template, &RegistryScope { prefix }).await?.into()))
}

/// List a group's saves, newest first
#[utoipa::path(get, path = "/v1/app-groups/{id}/history", params(Paging), responses((status = OK, body = List<GroupHistory>)))]
async fn list_history(
    State(api): State<Api>,
    Id(id): Id<GroupId>,
    Params(paging): Params<Paging>,
) -> Result<Json<List<GroupHistory>>, Problem> {
    groups::existing(&api.ops, &id).await?;
    Ok(Json(api.ops.store.group_history(&id, &paging.page(PAGE)?).await?.into()))
}

/// Check the group's apps, at its template commit and with its tags
#[utoipa::path(get, path = "/v1/app-groups/{id}/check", responses((status = OK, body = Report)))]
async fn check_template(State(api): State<Api>, Id(id): Id<GroupId>) -> Result<Json<Report>, Problem> {
    Ok(Json(groups::check(&api.ops, &id).await?))
}

/// Show whether the release line of the group's template has a newer fix
#[utoipa::path(get, path = "/v1/app-groups/{id}/line", responses((status = OK, body = ReleaseLine)))]
async fn get_line(State(api): State<Api>, Id(id): Id<GroupId>) -> Result<Json<ReleaseLine>, Problem> {
    let template = groups::existing(&api.ops, &id).await?.into_value().content.template;
    let Ok(tag) = template.reference.as_str().trim_start_matches("refs/tags/").parse::<ReleaseTag>() else {
        return Ok(Json(ReleaseLine { line: None, newer_fix: None }));
    };
    let tags = api
        .ops
        .git
        .tags(&template.source.url)
        .await
        .map_err(|error| tenantry_ops::Error::git("template.url", error))?;
    let newer_fix = tag.newer_fix(tags.iter().filter_map(|name| name.parse().ok()));
    Ok(Json(ReleaseLine { line: Some(tag.line().to_string()), newer_fix: newer_fix.map(|tag| tag.to_string()) }))
}
