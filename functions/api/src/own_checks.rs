//! The API's part of `tenantry doctor`: the table, the Git secret, the registry, and each group's template and secret.

use futures::future::join_all;
use jiff::SignedDuration;
use tenantry_domain::describe;
use tenantry_domain::doctor::{Check, Defect};
use tenantry_domain::group::Group;
use tenantry_domain::model::failure::Failure;
use tenantry_store::PageRequest;

use crate::{Api, Problem};

/// The time that the stream is given to carry a save to the group's secret.
const SECRET_LAG: SignedDuration = SignedDuration::from_secs(30);

pub async fn run(api: &Api) -> Result<Vec<Check>, Problem> {
    let (groups, planes) =
        (api.ops.store.groups(&PageRequest::ALL).await?, api.ops.store.planes(&PageRequest::ALL).await?);
    let unreadable = groups.unreadable.into_iter().chain(planes.unreadable);
    let mut checks = Vec::from_iter(unreadable.map(|cause| {
        Check::of("records", Err(Defect::new(cause, "Save that record again, or restore the item from a backup")))
    }));
    checks.push(api.ops.git.check_secret("api").await);
    checks.push(Check::of("registry as api", registry(api).await));
    checks.extend(join_all(groups.page.items.iter().map(|group| of_group(api, group))).await.into_iter().flatten());
    Ok(checks)
}

async fn registry(api: &Api) -> Result<String, Defect> {
    let defect = |error: tenantry_registry::Error| {
        Defect::new(describe(&error), "Let the role of api call ecr:DescribeRepositories and ecr:DescribeImages")
    };
    let repositories = api.ops.registry.repositories().await.map_err(defect)?;
    let Some(first) = repositories.first() else {
        return Err(Defect::new("it has no repository", "Push your images to ECR in this account and region"));
    };
    api.ops.registry.tags(vec![first.name.clone()]).await.map_err(defect)?;
    Ok(format!("it has {} repositories, and their tags can be read", repositories.len()))
}

async fn of_group(api: &Api, group: &Group) -> [Check; 2] {
    let (template, secret) = (template(api, group).await, secret(api, group).await);
    [template.placed(&group.id, "api"), secret.placed(&group.id, "docker-infos-sync")]
}

async fn template(api: &Api, group: &Group) -> Check {
    let template = &group.content.template;
    let opened = api.ops.git.open_ref(&template.source.url, Some(&template.reference)).await;
    Check::of("template", opened.map(|(name, _)| format!("{name} can be read")).map_err(Defect::from))
}

async fn secret(api: &Api, group: &Group) -> Check {
    const NAME: &str = "DOCKER_INFOS";
    let name = api.ops.secrets.docker_infos_name(&group.id);
    let result = match api.ops.secrets.holds_docker_infos(group).await {
        Ok(true) => Ok(format!("{name} holds version {}", group.version)),
        Ok(false) if group.saved_at + SECRET_LAG > api.ops.clock.now() => {
            return Check::skipped(NAME, "the group has only just been saved");
        }
        Ok(false) => Err(Defect::new(
            format!("{name} does not hold version {}", group.version),
            "See that the stream's mapping to docker-infos-sync is enabled, and read that function's log",
        )),
        Err(error) => Err(Failure::from(&error).into()),
    };
    Check::of(NAME, result)
}
