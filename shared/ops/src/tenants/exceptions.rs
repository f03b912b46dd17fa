//! Giving one tenant an app on or off, or at another tag, against its group.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use tenantry_domain::Invalid;
use tenantry_domain::group::{DockerInfo, Group, GroupContent};
use tenantry_domain::model::exception::{Exception, Exceptions};
use tenantry_domain::model::ids::{AppDir, Tag, TenantId};
use tenantry_domain::plane::Plane;
use tenantry_domain::tenant::{Change, Tenant};
use tenantry_gitops::Fault;
use utoipa::ToSchema;

use super::{Changed, Guard, staying};
use crate::groups::{self, admit, content, try_templates};
use crate::{Caller, Error, Ops, atomically};

/// How one app of a tenant differs from its group. A field that is null follows the group.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct ExceptionSpec {
    pub is_use: Option<bool>,
    pub tag: Option<Tag>,
}

impl ExceptionSpec {
    pub fn of_each(exceptions: &Exceptions) -> BTreeMap<AppDir, Self> {
        exceptions.iter().map(|(dir, it)| (dir.clone(), Self { is_use: it.is_use, tag: it.tag.clone() })).collect()
    }
}

/// `app` is a repository name, an image name or a folder.
pub async fn set_exception(
    ops: &Ops,
    id: &TenantId,
    app: &str,
    spec: &ExceptionSpec,
    guard: Guard,
    caller: &Caller,
) -> Result<Changed, Error> {
    atomically(|| async {
        let (mut tenant, plane) = staying(ops, id, caller).await?;
        let group = target_group(ops, &tenant, &plane).await?;
        let (app, exception) = resolve(ops, &tenant, &group, app, spec).await?;
        tenant
            .request(Change::SetException { group: plane.group(), app, exception: Some(exception) }, ops.ask(caller))?;
        guard.save(ops, tenant, &plane, None, caller).await
    })
    .await
}

pub async fn remove_exception(
    ops: &Ops,
    id: &TenantId,
    app: &str,
    guard: Guard,
    caller: &Caller,
) -> Result<Changed, Error> {
    atomically(|| async {
        let (mut tenant, plane) = staying(ops, id, caller).await?;
        let (group, exceptions) = (target_group(ops, &tenant, &plane).await?, &tenant.desired().exceptions);
        let dir = entry(&group.content, exceptions, app).map(|(dir, _)| dir).or(app.parse().ok());
        let dir = dir.filter(|dir| exceptions.contains_key(dir));
        let app = dir.ok_or_else(|| Error::not_found("exception", &format!("for {app:?} of {id}")))?;
        tenant.request(Change::SetException { group: plane.group(), app, exception: None }, ops.ask(caller))?;
        guard.save(ops, tenant, &plane, None, caller).await
    })
    .await
}

/// The group at the version that the tenant is to have.
async fn target_group(ops: &Ops, tenant: &Tenant, plane: &Plane) -> Result<Group, Error> {
    let group = groups::existing(ops, plane.group()).await?.into_value();
    let Some(target) = tenant.desired().target.as_ref().map(|target| target.version()) else { return Ok(group) };
    Ok(Group { content: content(ops, &target).await?, id: target.group, version: target.version, ..group })
}

fn entry(content: &GroupContent, exceptions: &Exceptions, app: &str) -> Option<(AppDir, DockerInfo)> {
    let content = content.with_exceptions(exceptions);
    let info = &content.docker_infos[content.position(app)?];
    Some((info.template_dir.clone()?, info.clone()))
}

async fn resolve(
    ops: &Ops,
    tenant: &Tenant,
    group: &Group,
    app: &str,
    spec: &ExceptionSpec,
) -> Result<(AppDir, Exception), Error> {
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
        let tags = ops.registry.tags(vec![exception.repository_name.clone()]).await?.concat();
        alone.with_tag(0, tag.clone().unwrap_or_else(|| exception.last_tag.clone()), &tags)?;
    }
    if *is_use == Some(true) && is_new {
        let source = &alone.template.source;
        let snapshot = match ops.git.open_commit(&source.url, &source.commit).await {
            // The history was rewritten. The planner finds the files again, and fails the tenant if they do not render.
            Err(error) if matches!(error.fault, Fault::NoCommit(_)) => return Ok((dir, exception)),
            opened => opened.map_err(|error| Error::git("template.url", error))?,
        };
        try_templates(&alone, None, &snapshot)?;
        let with_app = group.content.with_exceptions(&[(dir.clone(), exception.clone())].into());
        admit(ops, &group.id, &with_app, Some(&group.content), snapshot, &[]).await?;
    }
    Ok((dir, exception))
}
