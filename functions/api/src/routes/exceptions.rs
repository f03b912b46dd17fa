//! The two ways in which a tenant stands apart from its group: a pin, and exceptions for single apps.

use axum::extract::State;
use axum::http::StatusCode;
use tenantry_domain::Invalid;
use tenantry_domain::group::{DockerInfo, Group, GroupContent};
use tenantry_domain::model::exception::{Exception, Exceptions};
use tenantry_domain::model::ids::{AppDir, TenantId};
use tenantry_domain::plane::Plane;
use tenantry_domain::tenant::{Change, Tenant};
use tenantry_gitops::Fault;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::tenant_changes::{Guard, content};
use super::{groups, tenants};
use crate::catalogue::try_templates;
use crate::extract::{Body, Id, Params, Precondition, Tagged};
use crate::model::{ExceptionSpec, PinInput, TenantView};
use crate::problem::atomically;
use crate::template_checks::admit;
use crate::{Api, Caller, Problem};

pub fn routes() -> OpenApiRouter<Api> {
    OpenApiRouter::new().routes(routes!(pin_tenant, unpin_tenant)).routes(routes!(put_exception, delete_exception))
}

/// The group at the version that the tenant is to have.
async fn target_group(api: &Api, tenant: &Tenant, plane: &Plane) -> Result<Group, Problem> {
    let group = groups::existing(api, plane.group()).await?.into_value();
    let Some(target) = tenant.desired().target.as_ref().map(|target| target.version()) else { return Ok(group) };
    Ok(Group { content: content(api, &target).await?, id: target.group, version: target.version, ..group })
}

/// Hold a tenant at its version
///
/// Rollouts skip it, and list it.
#[utoipa::path(put, path = "/v1/tenants/{id}/pin", params(Precondition), request_body = PinInput,
    responses((status = OK, body = TenantView)))]
async fn pin_tenant(
    State(api): State<Api>,
    Id(id): Id<TenantId>,
    caller: Caller,
    precondition: Precondition,
    Body(PinInput { reason }): Body<PinInput>,
) -> Result<Tagged<TenantView>, Problem> {
    if reason.as_str().trim().is_empty() {
        return Err(Invalid::new("reason", "say why, for whoever finds the pin later").into());
    }
    atomically(|| async {
        let (mut tenant, plane) = tenants::staying(&api, &id, &precondition).await?;
        tenant.request(Change::Pin { group: plane.group(), reason: reason.clone() }, caller.ask())?;
        tenants::save(&api, &tenant, None, StatusCode::OK).await
    })
    .await
}

/// Lift a pin
///
/// The tenant catches up, in one change, with the last version that got through every wave within its budget. That
/// includes the upgrades and rollbacks that it missed.
#[utoipa::path(delete, path = "/v1/tenants/{id}/pin", params(Precondition, Guard), responses((status = ACCEPTED, body = TenantView)))]
async fn unpin_tenant(
    State(api): State<Api>,
    Id(id): Id<TenantId>,
    Params(guard): Params<Guard>,
    caller: Caller,
    precondition: Precondition,
) -> Result<Tagged<TenantView>, Problem> {
    atomically(|| async {
        let (mut tenant, plane) = tenants::staying(&api, &id, &precondition).await?;
        let mut group = api.store.ledger(plane.group()).await?;
        if tenant.desired().pin.is_some() {
            tenant.request(Change::Unpin { group: plane.group(), ledger: &group }, caller.ask())?;
            // A rollout that is about to end must list its tenants again.
            group.note_late_join();
        }
        guard.save(&api, &caller, (tenant, &plane), Some(group.write()?)).await
    })
    .await
}

/// Give a tenant one app on or off, or at another tag, against its group
///
/// `app` is a repository name, an image name or a folder of an entry in the tenant's version of the group.
#[utoipa::path(put, path = "/v1/tenants/{id}/exceptions/{app}", params(Precondition, Guard), request_body = ExceptionSpec,
    responses((status = ACCEPTED, body = TenantView)))]
async fn put_exception(
    State(api): State<Api>,
    Id((id, app)): Id<(TenantId, String)>,
    Params(guard): Params<Guard>,
    caller: Caller,
    precondition: Precondition,
    Body(spec): Body<ExceptionSpec>,
) -> Result<Tagged<TenantView>, Problem> {
    atomically(|| async {
        let (mut tenant, plane) = tenants::staying(&api, &id, &precondition).await?;
        let group = target_group(&api, &tenant, &plane).await?;
        let (dir, exception) = resolve(&api, &tenant, &group, (&app, &spec)).await?;
        tenant.request(
            Change::SetException { group: plane.group(), app: dir, exception: Some(exception) },
            caller.ask(),
        )?;
        guard.save(&api, &caller, (tenant, &plane), None).await
    })
    .await
}

fn entry(content: &GroupContent, exceptions: &Exceptions, app: &str) -> Option<(AppDir, DockerInfo)> {
    let content = content.with_exceptions(exceptions);
    let info = &content.docker_infos[content.position(app)?];
    Some((info.template_dir.clone()?, info.clone()))
}

async fn resolve(
    api: &Api,
    tenant: &Tenant,
    group: &Group,
    (app, spec): (&str, &ExceptionSpec),
) -> Result<(AppDir, Exception), Problem> {
    let ExceptionSpec { is_use, tag } = spec;
    let (dir, info) = entry(&group.content, &tenant.desired().exceptions, app).ok_or_else(|| {
        let place = format!("version {} of {}, which {} has", group.version, group.id, tenant.id());
        Invalid::new("app", format!("{app:?} is not in {place}; list it there with is_use false, and propagate"))
    })?;
    let refusal = match (is_use, tag) {
        (None, None) => Some(("body", "give is_use, tag or both; DELETE takes the exception away".to_owned())),
        (None, _) if group.content.app(&dir).is_none() => {
            Some(("is_use", format!("the group has {dir} off; turn it on together with the tag")))
        }
        (Some(false), Some(_)) => Some(("tag", "an app that is off has no tag".to_owned())),
        (Some(false), _) if info.is_required => Some(("is_use", format!("{dir} is required and cannot be off"))),
        _ => None,
    };
    refusal.map_or(Ok(()), |(field, problem)| Err(Invalid::new(field, problem)))?;

    let DockerInfo { repository_name, repository_uri, tag: last_tag, .. } = info.clone();
    let exception = Exception { is_use: *is_use, tag: tag.clone(), repository_name, repository_uri, last_tag };
    // As a group of this one app, it goes through the checks of a save.
    let is_new = tenant.git().applied.as_ref().is_none_or(|applied| !applied.apps.contains_key(&dir));
    let alone = GroupContent { docker_infos: vec![DockerInfo { is_use: true, ..info }], ..group.content.clone() };
    if tag.is_some() || (*is_use == Some(true) && is_new) {
        let tags = api.registry.tags(vec![exception.repository_name.clone()]).await?.concat();
        alone.with_tag(0, tag.clone().unwrap_or_else(|| exception.last_tag.clone()), &tags)?;
    }
    if *is_use == Some(true) && is_new {
        let source = &alone.template.source;
        let snapshot = match api.git.open_commit(&source.url, &source.commit).await {
            // The history was rewritten. The planner finds the files again, and fails the tenant if they do not render.
            Err(error) if matches!(error.fault, Fault::NoCommit(_)) => return Ok((dir, exception)),
            opened => opened.map_err(|error| Problem::git("template.url", &error))?,
        };
        try_templates(&alone, None, &snapshot)?;
        let with_app = group.content.with_exceptions(&[(dir.clone(), exception.clone())].into());
        admit(api, (&group.id, &with_app), Some(&group.content), snapshot, &[]).await?;
    }
    Ok((dir, exception))
}

/// Have one app of a tenant follow its group again
#[utoipa::path(delete, path = "/v1/tenants/{id}/exceptions/{app}", params(Precondition, Guard),
    responses((status = ACCEPTED, body = TenantView)))]
async fn delete_exception(
    State(api): State<Api>,
    Id((id, app)): Id<(TenantId, String)>,
    Params(guard): Params<Guard>,
    caller: Caller,
    precondition: Precondition,
) -> Result<Tagged<TenantView>, Problem> {
    atomically(|| async {
        let (mut tenant, plane) = tenants::staying(&api, &id, &precondition).await?;
        let (group, exceptions) = (target_group(&api, &tenant, &plane).await?, &tenant.desired().exceptions);
        let dir = entry(&group.content, exceptions, &app).map(|(dir, _)| dir).or(app.parse().ok());
        let dir = dir.filter(|dir| exceptions.contains_key(dir));
        let dir = dir.ok_or_else(|| Problem::not_found("exception", &format!("for {app:?} of {id}")))?;
        tenant.request(Change::SetException { group: plane.group(), app: dir, exception: None }, caller.ask())?;
        guard.save(&api, &caller, (tenant, &plane), None).await
    })
    .await
}
