use std::collections::BTreeMap;

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use futures::future::try_join_all;
use serde::Deserialize;
use tenantry_checks::Report;
use tenantry_domain::Invalid;
use tenantry_domain::access::Permission;
use tenantry_domain::catalogue::{Image, RegistryScope};
use tenantry_domain::group::{Delivery, Draft, Group, GroupContent, GroupHistory, Ledger, Resolved};
use tenantry_domain::model::git::{GitUrl, RefName, RepoPath, TemplateSource};
use tenantry_domain::model::ids::{GroupId, PlaneId, RepositoryName, Tag};
use tenantry_domain::model::inputs::Settings;
use tenantry_domain::model::request::Status;
use tenantry_domain::release::ReleaseTag;
use tenantry_store::{Store, Stored};
use utoipa::IntoParams;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::catalogue::{outlines, try_templates};
use crate::extract::{Body, Id, Paging, Params, Precondition, Tagged, put_status};
use crate::model::{Candidates, GroupInput, List, ReleaseLine, TagInput, TagView};
use crate::problem::atomically;
use crate::{Api, Caller, Problem, template_checks};

const PAGE: usize = 25;

pub fn routes() -> OpenApiRouter<Api> {
    OpenApiRouter::new()
        .routes(routes!(list_groups))
        .routes(routes!(get_group, put_group, delete_group))
        .routes(routes!(put_tag))
        .routes(routes!(list_candidates))
        .routes(routes!(preview_candidates))
        .routes(routes!(list_history))
        .routes(routes!(check_template))
        .routes(routes!(get_line))
}

pub async fn existing(api: &Api, id: &GroupId) -> Result<Stored<Group>, Problem> {
    api.store.group(id).await?.ok_or_else(|| Problem::not_found("app group", id))
}

/// List app groups
#[utoipa::path(get, path = "/v1/app-groups", params(Paging), responses((status = OK, body = List<Group>)))]
async fn list_groups(State(api): State<Api>, Params(paging): Params<Paging>) -> Result<Json<List<Group>>, Problem> {
    Ok(Json(api.store.groups(&paging.page(PAGE)?).await?.into()))
}

/// Show an app group
#[utoipa::path(get, path = "/v1/app-groups/{id}", responses((status = OK, body = Group)))]
async fn get_group(State(api): State<Api>, Id(id): Id<GroupId>) -> Result<Tagged<Group>, Problem> {
    let group = existing(&api, &id).await?.into_value();
    Ok(Tagged(StatusCode::OK, group.version, group))
}

/// Save an app group
///
/// A change makes a new version. Existing tenants get it only when it is propagated.
#[utoipa::path(put, path = "/v1/app-groups/{id}", params(Precondition), request_body = GroupInput,
    responses((status = OK, body = Group), (status = CREATED, body = Group)))]
async fn put_group(
    State(api): State<Api>,
    Id(id): Id<GroupId>,
    caller: Caller,
    precondition: Precondition,
    Body(input): Body<GroupInput>,
) -> Result<Tagged<Group>, Problem> {
    let GroupInput { env, vars, registry, template, docker_infos, deadline_seconds, shared_secrets, strategy } = input;
    let delivery = Delivery { deadline_seconds, shared_secrets, strategy };
    let draft = Draft { settings: Settings { env, vars }, registry, entries: docker_infos, delivery };
    draft.check()?;
    let path = template.path.unwrap_or_else(RepoPath::default_template);
    check_wave_planes(&api, &draft.delivery).await?;
    atomically(|| async {
        let earlier = api.store.group(&id).await?;
        precondition.check(earlier.as_ref().map(|group| group.version))?;
        if earlier.as_ref().is_none_or(|group| group.content.template.source.url != template.url) {
            caller.require(Permission::SetSources, "setting template.url")?;
        }
        let (template, mut snapshot) = api.open_template(&template.url, template.reference.as_ref(), &path).await?;
        let catalogue = api.catalogue(&draft.registry, (&path, &mut snapshot), |image| draft.concerns(image)).await?;
        let mut resolved = draft.resolve(template, &catalogue, earlier.as_ref().map(|group| &group.content))?;
        resolved.content.template.parts = outlines(&snapshot, &path);
        let (content, before) = (&resolved.content, earlier.as_ref().map(|group| &group.content));
        resolved.warnings.extend(try_templates(content, before, &snapshot)?);
        let repositories: Vec<_> = catalogue.images.into_iter().map(|image| image.repository).collect();
        resolved.warnings.extend(template_checks::admit(&api, (&id, content), before, snapshot, &repositories).await?);
        save(&api, (&id, earlier), resolved, &caller, None).await
    })
    .await
}

/// Set one app's tag
///
/// The template stays at its commit, so that a deployment brings in nothing else.
/// `app` is a repository name, an image name or a folder.
#[utoipa::path(put, path = "/v1/app-groups/{id}/apps/{app}/tag", params(Precondition), request_body = TagInput,
    responses((status = OK, body = TagView)))]
async fn put_tag(
    State(api): State<Api>,
    Id((id, app)): Id<(GroupId, String)>,
    caller: Caller,
    precondition: Precondition,
    Body(input): Body<TagInput>,
) -> Result<Tagged<TagView>, Problem> {
    atomically(|| async {
        let group = existing(&api, &id).await?;
        precondition.check(Some(group.version))?;
        let index =
            group.content.position(&app).ok_or_else(|| Problem::not_found("app", &format!("{app:?} in {id}")))?;
        let tags = api.registry.tags(vec![group.content.docker_infos[index].repository_name.clone()]).await?.concat();
        let content = group.content.with_tag(index, input.tag.clone(), &tags)?;
        let mut resolved = Resolved { content, warnings: group.warnings.clone() };
        // The template is read only if the tag starts or stops moving.
        let repositories = api.registry.repositories().await?;
        let moves = |content: &GroupContent| {
            let info = &content.docker_infos[index];
            info.tag.as_str() == "latest" || template_checks::can_be_overwritten(info, &repositories)
        };
        if moves(&group.content) != moves(&resolved.content) {
            resolved.warnings.retain(|warning| !template_checks::is_finding(warning));
            resolved.warnings.extend(template_checks::warnings(
                template_checks::report_at_commit(&api, (&id, &resolved.content), &repositories).await,
            ));
        }
        let is_deployer = caller.permissions.contains(&Permission::PropagateTags)
            && !caller.permissions.contains(&Permission::Propagate);
        let own_tag =
            is_deployer.then(|| (group.content.docker_infos[index].repository_name.clone(), input.tag.clone()));
        let Tagged(status, version, _) = save(&api, (&id, Some(group)), resolved, &caller, own_tag).await?;
        Ok(Tagged(status, version, TagView { app_group: id.clone(), version, tag: input.tag.clone() }))
    })
    .await
}

/// A mistyped plane would leave its wave empty.
async fn check_wave_planes(api: &Api, delivery: &Delivery) -> Result<(), Problem> {
    let waves = delivery.strategy.iter().flat_map(|strategy| strategy.waves.iter().enumerate());
    let named: BTreeMap<&PlaneId, usize> =
        waves.flat_map(|(index, wave)| wave.planes.iter().map(move |id| (id, index))).collect();
    for (id, index) in named {
        let is_missing = match api.store.plane(id).await {
            Err(tenantry_store::Error::Malformed { .. }) => false,
            plane => plane?.is_none_or(|plane| plane.request.status == Status::Deleted),
        };
        if is_missing {
            let problem = format!("there is no plane {id}; create it first, or take it out of the wave");
            return Err(Invalid::new(format!("strategy.waves[{index}].planes"), problem).into());
        }
    }
    Ok(())
}

/// Those that came with a plane from another group do not count, since they have that group's version still.
async fn has_tenants(api: &Api, id: &GroupId, state: &Ledger) -> Result<bool, Problem> {
    let planes = try_join_all(state.planes().all.iter().map(|plane| api.store.member_states(plane))).await?;
    let mut tenants = planes.iter().flat_map(|states| states.values());
    Ok(tenants.any(|tenant| tenant.desired().target.as_ref().is_none_or(|target| &target.group == id)))
}

/// `deployers_tag` is the tag that the save sets, if a deployer makes it.
async fn save(
    api: &Api,
    (id, earlier): (&GroupId, Option<Stored<Group>>),
    Resolved { content, warnings }: Resolved,
    caller: &Caller,
    deployers_tag: Option<(RepositoryName, Tag)>,
) -> Result<Tagged<Group>, Problem> {
    if let Some(same) = earlier.as_ref().filter(|group| group.content == content) {
        return Ok(Tagged(StatusCode::OK, same.version, Group { warnings, ..Group::clone(same) }));
    }
    let mut state = api.store.ledger(id).await?;
    // Until there has been a rollout, what the first tenants got counts as released.
    if let Some(earlier) = earlier.as_ref().filter(|_| state.released().version.is_none())
        && has_tenants(api, id, &state).await?
    {
        state.release_first(earlier.version);
    }
    let saved = Group::next(id, earlier.as_deref(), Resolved { content, warnings }, &mut state, caller.ask());
    if let Some((repository, tag)) = deployers_tag {
        state.add_deployer_tag(repository, tag);
    }
    api.store.commit([Store::group_writes(earlier.as_ref(), &saved)?, vec![state.write()?]].concat()).await?;
    Ok(Tagged(put_status(earlier.is_some()), saved.0.version, saved.0))
}

/// Delete an app group
///
/// Refused while a plane serves it. Its versions and history stay.
#[utoipa::path(delete, path = "/v1/app-groups/{id}", params(Precondition), responses((status = NO_CONTENT)))]
async fn delete_group(
    State(api): State<Api>,
    Id(id): Id<GroupId>,
    precondition: Precondition,
) -> Result<StatusCode, Problem> {
    atomically(|| async {
        let group = existing(&api, &id).await?;
        precondition.check(Some(group.version))?;
        let mut state = api.store.ledger(&id).await?;
        if let Some(plane) = state.planes().all.first() {
            return Err(Problem::conflict(format!(
                "plane {plane} serves {id}; delete it or point it at another group"
            )));
        }
        let mut writes = vec![group.delete()];
        if let Some(mut newest) = api.store.newest_rollout(&state).await? {
            newest.supersede(jiff::Timestamp::now());
            writes.push(newest.write()?);
        }
        state.reset();
        writes.push(state.write()?);
        api.store.commit(writes).await?;
        Ok(StatusCode::NO_CONTENT)
    })
    .await
}

/// List the apps that can be offered
///
/// This reads the registry and the template's `ref` as they are now.
#[utoipa::path(get, path = "/v1/app-groups/{id}/candidates", responses((status = OK, body = Candidates)))]
async fn list_candidates(State(api): State<Api>, Id(id): Id<GroupId>) -> Result<Json<Candidates>, Problem> {
    let group = existing(&api, &id).await?.into_value().content;
    let TemplateSource { url, path, .. } = group.template.source;
    candidates(&api, (&url, Some(&group.template.reference), &path), &group.registry).await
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
    candidates(
        &api,
        (&url, reference.as_ref(), &path.unwrap_or_else(RepoPath::default_template)),
        &RegistryScope { prefix },
    )
    .await
}

async fn candidates(
    api: &Api,
    (url, reference, path): (&GitUrl, Option<&RefName>, &RepoPath),
    registry: &RegistryScope,
) -> Result<Json<Candidates>, Problem> {
    let (_, mut snapshot) = api.open_template(url, reference, path).await?;
    let has_folder = |image: &Image| image.folder.is_some();
    let catalogue = api.catalogue(registry, (path, &mut snapshot), has_folder).await?;
    Ok(Json(Candidates { items: catalogue.candidates().collect(), next: None, excluded: catalogue.excluded() }))
}

/// List a group's saves, newest first
#[utoipa::path(get, path = "/v1/app-groups/{id}/history", params(Paging), responses((status = OK, body = List<GroupHistory>)))]
async fn list_history(
    State(api): State<Api>,
    Id(id): Id<GroupId>,
    Params(paging): Params<Paging>,
) -> Result<Json<List<GroupHistory>>, Problem> {
    existing(&api, &id).await?;
    Ok(Json(api.store.group_history(&id, &paging.page(PAGE)?).await?.into()))
}

/// Check the group's apps, at its template commit and with its tags
#[utoipa::path(get, path = "/v1/app-groups/{id}/check", responses((status = OK, body = Report)))]
async fn check_template(State(api): State<Api>, Id(id): Id<GroupId>) -> Result<Json<Report>, Problem> {
    let group = existing(&api, &id).await?;
    Ok(Json(template_checks::report_at_commit(&api, (&id, &group.content), &api.registry.repositories().await?).await?))
}

/// Show whether the release line of the group's template has a newer fix
#[utoipa::path(get, path = "/v1/app-groups/{id}/line", responses((status = OK, body = ReleaseLine)))]
async fn get_line(State(api): State<Api>, Id(id): Id<GroupId>) -> Result<Json<ReleaseLine>, Problem> {
    let template = existing(&api, &id).await?.into_value().content.template;
    let Ok(tag) = template.reference.as_str().trim_start_matches("refs/tags/").parse::<ReleaseTag>() else {
        return Ok(Json(ReleaseLine { line: None, newer_fix: None }));
    };
    let tags = api.git.tags(&template.source.url).await.map_err(|error| Problem::git("template.url", &error))?;
    let newer_fix = tag.newer_fix(tags.iter().filter_map(|name| name.parse().ok()));
    Ok(Json(ReleaseLine { line: Some(tag.line().to_string()), newer_fix: newer_fix.map(|tag| tag.to_string()) }))
}
