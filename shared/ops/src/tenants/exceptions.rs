//! Giving one tenant an app on or off, or at another tag, against its group.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use tenantry_domain::Invalid;
use tenantry_domain::group::{App, DockerInfo, Group, GroupContent, GroupTemplate};
use tenantry_domain::model::exception::{Exception, Exceptions, TagLife};
use tenantry_domain::model::ids::{AppDir, AppOrImage, Tag, TenantId};
use tenantry_domain::plane::Plane;
use tenantry_domain::tenant::{Change, Tenant};
use tenantry_gitops::Fault;
use utoipa::ToSchema;

use super::{Beside, Changed, Guard, staying};
use crate::groups::{self, admit, try_templates};
use crate::{Caller, Error, Ops, atomically};

/// How one app of a tenant differs from its group. A field that is null follows the group.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct ExceptionSpec {
    pub is_use: Option<bool>,
    pub tag: Option<Tag>,
    /// The tag ends when the tenant's version of the group has it too, or a higher release number.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub until_passed: bool,
}

impl ExceptionSpec {
    pub fn of_each(exceptions: &Exceptions) -> BTreeMap<AppOrImage, Self> {
        let spec = |it: &Exception| Self {
            is_use: it.is_use,
            tag: it.tag.clone().filter(|_| it.tag_life != TagLife::Passed),
            until_passed: it.tag_life == TagLife::UntilPassed,
        };
        exceptions.iter().filter(|(_, it)| !it.has_ended()).map(|(dir, it)| (dir.clone(), spec(it))).collect()
    }
}

/// `app` is a folder, a repository name or an image name. A tag is the image's, or that of the app's first.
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
        require_promoted(ops, &plane, &group.content, (app.as_str(), &exception), caller).await?;
        tenant
            .request(Change::SetException { group: plane.group(), app, exception: Some(exception) }, ops.ask(caller))?;
        guard.save(ops, tenant, &plane, Beside::default(), caller).await
    })
    .await
}

/// An exception must not bring a tag past `promote_from`: neither its own, nor that of an app which the group has off.
async fn require_promoted(
    ops: &Ops,
    plane: &Plane,
    content: &GroupContent,
    (name, exception): (&str, &Exception),
    caller: &Caller,
) -> Result<(), Error> {
    let turned_on = content.find_app(name).filter(|_| exception.is_use == Some(true));
    let mut brought = Vec::new();
    for (image, info) in content.images() {
        match (exception.tag_for(&info.repository_name), &exception.image) {
            (Some(tag), Some(own)) => brought
                .push((image, DockerInfo { tag: tag.clone(), image_digest: own.image_digest.clone(), ..info.clone() })),
            _ if turned_on.is_some_and(|app| app.runs(info)) && !content.runs(info) => {
                brought.push((image, info.clone()))
            }
            _ => {}
        }
    }
    let source = groups::existing(ops, plane.group()).await?.into_value().content.delivery.promote_from;
    let brought = brought.iter().map(|(image, info)| (image.clone(), info)).collect();
    crate::deployments::provenance::require(ops, (plane.group(), source.as_ref()), brought, caller).await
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
        let content = tenant.desired().share_of(&group.content);
        let subject = Subject::find(&content, app);
        let own =
            subject.as_ref().map(|it| it.name.clone()).or(app.parse().ok()).filter(|it| exceptions.contains_key(it));
        // The image's tag may have been set under the name of another app that runs it.
        let image = subject.and_then(|subject| subject.image);
        let sets_tag =
            |(_, it): &(_, &Exception)| image.is_some_and(|info| it.tag_for(&info.repository_name).is_some());
        let (app, exception) = match (own, exceptions.iter().find(sets_tag)) {
            (Some(own), _) => (own, None),
            (None, Some((other, exception))) => {
                (other.clone(), exception.is_use.map(|_| Exception { tag: None, ..exception.clone() }))
            }
            (None, None) => return Err(Error::not_found("exception", &format!("for {app:?} of {id}"))),
        };
        tenant.request(Change::SetException { group: plane.group(), app, exception }, ops.ask(caller))?;
        guard.save(ops, tenant, &plane, Beside::default(), caller).await
    })
    .await
}

/// The group at the version that the tenant is to have.
async fn target_group(ops: &Ops, tenant: &Tenant, plane: &Plane) -> Result<Group, Error> {
    match &tenant.desired().target {
        Some(target) => groups::at(ops, &target.version()).await,
        None => Ok(groups::existing(ops, plane.group()).await?.into_value()),
    }
}

/// What an exception is for.
struct Subject<'a> {
    name: AppOrImage,
    /// `None` for an image that has no folder.
    app: Option<App<'a>>,
    /// `None` for an app that has no image.
    image: Option<&'a DockerInfo>,
}

impl<'a> Subject<'a> {
    fn find(content: &'a GroupContent, name: &str) -> Option<Self> {
        let (app, image) = (content.find_app(name), content.find_entry(name));
        let name = match (app, image) {
            (Some(app), _) => app.dir.into(),
            (None, Some(info)) if content.is_declared(info) => {
                (&content.registry.image_name(&info.repository_name)?).into()
            }
            (None, Some(_) | None) => return None,
        };
        Some(Self { name, app, image })
    }

    /// The field that is at fault, and why. `group` has no exceptions, and `own` has the tenant's others.
    fn refusal(
        &self,
        spec: &ExceptionSpec,
        group: &GroupContent,
        own: &GroupContent,
    ) -> Option<(&'static str, String)> {
        let name = &self.name;
        Some(match (spec.is_use, &spec.tag, self.app) {
            (None, None, _) => ("body", "give is_use, tag or both; DELETE takes the exception away".to_owned()),
            (_, None, _) if spec.until_passed => ("until_passed", "it is for a tag; give one".to_owned()),
            (Some(_), _, None) => ("is_use", format!("{name} is an image and no app; give it only a tag")),
            (_, Some(_), _) if self.image.is_none() => ("tag", format!("{name} has no image, and so no tag")),
            (None, _, Some(app)) if group.app(app.dir).is_none() && !self.is_run_by_others(own) => {
                ("is_use", format!("the group has {name} off, or the tier lacks it; turn it on together with the tag"))
            }
            (None, _, None) if !self.is_run_by_others(own) => ("tag", format!("no app that is on runs {name}")),
            (Some(false), Some(_), _) if !self.is_run_by_others(own) => {
                ("tag", "an app that is off has no tag".to_owned())
            }
            (Some(false), _, Some(app)) if app.is_required => {
                ("is_use", format!("{name} is required and cannot be off"))
            }
            _ => return None,
        })
    }

    fn is_run_by_others(&self, content: &GroupContent) -> bool {
        let mut others = content.apps().filter(|other| self.app.is_none_or(|app| app.dir != other.dir));
        self.image.is_some_and(|image| others.any(|other| other.runs(image)))
    }
}

async fn resolve(
    ops: &Ops,
    tenant: &Tenant,
    group: &Group,
    name: &str,
    spec: &ExceptionSpec,
) -> Result<(AppOrImage, Exception), Error> {
    let (tier, own) = (tenant.desired().tier(), tenant.desired().share_of(&group.content));
    let subject = Subject::find(&own, name).ok_or_else(|| {
        let place = format!("version {} of {}, which {} has", group.version, group.id, tenant.id());
        Invalid::new("app", format!("{name:?} is not in {place}; list it there with is_use false, and propagate"))
    })?;
    if let Some((field, problem)) = subject.refusal(spec, &group.content.in_tier(tier), &own) {
        return Err(Invalid::new(field, problem).into());
    }

    let tag_life = if spec.until_passed { TagLife::UntilPassed } else { TagLife::Lasting };
    let mut exception = Exception {
        is_use: spec.is_use,
        tag: spec.tag.clone(),
        tag_life,
        image: subject.image.map(DockerInfo::excepted),
    };
    if let (Some(tag), Some(image)) = (&spec.tag, &mut exception.image) {
        let tags = ops.registry.tags_of(&image.repository_name).await?;
        own.with_tag(&image.repository_name, tag.clone(), &tags)?;
        // Kept in any group, for the day that it starts to deploy by digest.
        image.image_digest = tags.digests.get(tag).cloned();
    }
    let is_new =
        |app: &App<'_>| tenant.git().applied.as_ref().is_none_or(|applied| !applied.apps.contains_key(app.dir));
    if let Some(app) = subject.app.filter(|app| spec.is_use == Some(true) && is_new(app)) {
        let mut exceptions = tenant.desired().exceptions.clone();
        exceptions.insert(subject.name.clone(), exception.clone());
        Box::pin(try_new_app(ops, group, &group.content.for_tenant(tier, &exceptions), app.dir)).await?;
    }
    Ok((subject.name, exception))
}

/// An app that only this tenant turns on goes through the checks of a save. `own` is the tenant's list, with it.
async fn try_new_app(ops: &Ops, group: &Group, own: &GroupContent, dir: &AppDir) -> Result<(), Error> {
    let Some(app) = own.app(dir) else { return Ok(()) };
    for info in app.entries() {
        own.with_tag(&info.repository_name, info.tag.clone(), &ops.registry.tags_of(&info.repository_name).await?)?;
    }
    let source = app.template();
    let snapshot = match ops.git.open_commit(&source.url, &source.commit).await {
        // The history was rewritten. The planner finds the files again, and fails the tenant if they do not render.
        Err(error) if matches!(error.fault, Fault::NoCommit(_)) => return Ok(()),
        opened => opened.map_err(|error| Error::git("template.url", error))?,
    };
    let template = GroupTemplate { source: source.clone(), ..own.template.clone() };
    try_templates(&own.seen_from(template.clone(), |other| other == dir), None, &snapshot)?;
    let [with_it, without_it] =
        [true, false].map(|is_on| own.seen_from(template.clone(), |other| is_on || other != dir));
    admit(ops, &group.id, &with_it, Some(&without_it), snapshot, &[]).await?;
    Ok(())
}
