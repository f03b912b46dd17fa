//! `deploy` and `promote`, and waiting for a deployment through its queue and its rollouts.

use std::collections::BTreeMap;

use anyhow::{Result, bail, ensure};
use reqwest::Method;
use tenantry_api::model::{DeployInput, DeploymentStatus, DeploymentView, PromoteInput};
use tenantry_domain::model::ids::{GroupId, Tag, TenantId};

use super::plan::{self, Change};
use super::{Context, rollout};
use crate::output::{maybe, printable};

#[derive(clap::Args)]
pub struct DeployArgs {
    group: GroupId,
    /// An image name, a repository name or a folder, and its tag
    #[arg(required = true, value_name = "IMAGE=TAG", value_parser = image_and_tag)]
    tags: Vec<(String, Tag)>,
    /// Wait until the tags are released, and exit 1 if they are not
    #[arg(long)]
    wait: bool,
}

#[derive(clap::Args)]
pub struct PromoteArgs {
    from: GroupId,
    to: GroupId,
    /// Take only these apps' tags, and no template
    #[arg(long = "app", value_name = "APP", num_args = 1..)]
    apps: Vec<String>,
    /// Only show the plan
    #[arg(long)]
    dry_run: bool,
    /// With --dry-run, show this tenant's file diff instead
    #[arg(long, requires = "dry_run")]
    tenant: Option<TenantId>,
    /// Wait until it is released, and exit 1 if it is not
    #[arg(long)]
    wait: bool,
}

fn image_and_tag(text: &str) -> Result<(String, Tag), String> {
    let (image, tag) = text.split_once('=').ok_or("write it as IMAGE=TAG")?;
    Ok((image.to_owned(), tag.parse::<Tag>().map_err(|error| error.to_string())?))
}

pub async fn deploy(context: &Context, DeployArgs { group, tags: given, wait }: DeployArgs) -> Result<()> {
    let mut tags = BTreeMap::new();
    for (image, tag) in given {
        ensure!(
            tags.insert(image.clone(), tag.clone()).is_none_or(|other| other == tag),
            "{image} is named twice; keep one"
        );
    }
    let request = context.api.request(Method::POST, &["app-groups", group.as_str(), "deployments"]);
    report(context, &group, context.api.send(request.json(&DeployInput { tags })).await?.body, wait).await
}

pub async fn promote(
    context: &Context,
    PromoteArgs { from, to, apps, dry_run, tenant, wait }: PromoteArgs,
) -> Result<()> {
    if dry_run {
        let app = (!apps.is_empty()).then(|| apps.join(","));
        return plan::show(
            context,
            &to,
            &Change { verb: "promote", from: Some(from), version: None, app, take: None },
            tenant,
        )
        .await;
    }
    let request = context.api.request(Method::POST, &["app-groups", to.as_str(), "promote"]);
    report(context, &to, context.api.send(request.json(&PromoteInput { from, apps, version: None })).await?.body, wait)
        .await
}

fn describe(group: &GroupId, deployment: &DeploymentView) -> String {
    let (number, rollout) = (deployment.number, maybe(deployment.rollout.as_ref()));
    match deployment.status {
        DeploymentStatus::Waiting => {
            format!("Deployment {number} waits for its turn. `tenantry pipeline` shows what is before it.")
        }
        DeploymentStatus::Rolling => {
            format!("Deployment {number} has started. Follow it with `tenantry rollout show {rollout} --wait`.")
        }
        DeploymentStatus::Released => format!("Deployment {number} is released, by rollout {rollout}."),
        DeploymentStatus::Stopped => format!("Deployment {number} stopped with rollout {rollout}."),
        DeploymentStatus::Unneeded => format!("{group} has released all of that already."),
        DeploymentStatus::Replaced => {
            format!(
                "Deployment {} has the same images, and takes the place of deployment {number}.",
                maybe(deployment.replaced_by)
            )
        }
        DeploymentStatus::Dropped => format!("Deployment {number} was dropped: {}.", maybe(deployment.reason.as_ref())),
    }
}

/// A deployment goes back into the queue if another one in its rollout was to blame for a failure.
async fn report(context: &Context, group: &GroupId, mut deployment: DeploymentView, wait: bool) -> Result<()> {
    let Context { api, out } = context;
    loop {
        let (status, rollout) = (deployment.status, deployment.rollout.clone());
        match (status, &rollout) {
            (DeploymentStatus::Dropped, _) => bail!(describe(group, &deployment)),
            (DeploymentStatus::Released | DeploymentStatus::Stopped, Some(id)) if wait => {
                return rollout::follow(context, id).await;
            }
            (DeploymentStatus::Waiting | DeploymentStatus::Replaced, _) if wait => {
                eprintln!("{}", printable(&describe(group, &deployment)))
            }
            (DeploymentStatus::Rolling, Some(id)) if wait => drop(rollout::watch(api, id).await?),
            _ => return out.show(&deployment, |it| describe(group, it)),
        }
        let number = deployment.replaced_by.unwrap_or(deployment.number).to_string();
        let has_moved = |now: &DeploymentView| {
            status == DeploymentStatus::Replaced || (now.status, &now.rollout) != (status, &rollout)
        };
        deployment = api.watch(&["app-groups", group.as_str(), "deployments", &number], has_moved).await?;
    }
}
