use anyhow::Result;
use reqwest::Method;
use serde_json::json;
use tenantry_api::model::{DeploymentView, StageView};
use tenantry_domain::join;
use tenantry_domain::model::ids::GroupId;

use super::Context;
use crate::output::{held, maybe, name};

#[derive(clap::Subcommand)]
pub enum Command {
    /// List a group's last deployments, newest first
    List { group: GroupId },
    /// Take a deployment that waits out of the queue
    Withdraw { group: GroupId, number: u64 },
}

pub async fn run(Context { api, out }: &Context, command: Command) -> Result<()> {
    match command {
        Command::List { group } => {
            let all: Vec<DeploymentView> = api.list(&["app-groups", group.as_str(), "deployments"], &[]).await?;
            out.list(&all, ["NUMBER", "AT", "BY", "STATUS", "WHAT", "ROLLOUT"], |it| {
                let status = name(&it.status) + &maybe(it.reason.as_ref().map(|reason| format!("\n{reason}")));
                [
                    it.number.to_string(),
                    format!("{:.0}", it.at),
                    it.by.clone(),
                    status,
                    what(it),
                    maybe(it.rollout.as_ref()),
                ]
            })
        }
        Command::Withdraw { group, number } => {
            api.call::<()>(Method::DELETE, &["app-groups", group.as_str(), "deployments", &number.to_string()]).await?;
            out.show(&json!({ "withdrawn": number }), |_| format!("Deployment {number} will not start."))
        }
    }
}

fn what(deployment: &DeploymentView) -> String {
    match &deployment.promoted_from {
        Some(from) => format!("version {} of {}", from.version, from.group),
        None => join(deployment.tags.iter().map(|(image, tag)| format!("{image}={tag}"))),
    }
}

pub async fn show(Context { api, out }: &Context) -> Result<()> {
    let mut stages: Vec<StageView> = api.list(&["pipeline"], &[]).await?;
    let source_of = |id: &GroupId| stages.iter().find(|it| &it.app_group == id)?.promote_from.clone();
    let depths = Vec::from_iter(stages.iter().map(|it| {
        (it.app_group.clone(), std::iter::successors(it.promote_from.clone(), source_of).take(stages.len()).count())
    }));
    stages.sort_by_key(|stage| depths.iter().find(|(id, _)| id == &stage.app_group).map(|(_, depth)| *depth));
    out.list(&stages, ["GROUP", "FROM", "RELEASED", "ROLLOUT", "WAITING", "TO PROMOTE"], row)
}

fn row(stage: &StageView) -> [String; 6] {
    let lines = |lines: &mut dyn Iterator<Item = String>| Vec::from_iter(lines).join("\n");
    let released = stage.released.iter().flat_map(|it| {
        let tags = it.tags.iter().map(|(image, tag)| format!("{image}={tag}"));
        [format!("version {} ({:.7})", it.version, it.commit)].into_iter().chain(tags)
    });
    let frozen = stage.freeze.iter().map(|freeze| format!("frozen {}", held(freeze)));
    let waiting = stage.waiting.iter().map(|it| format!("{}: {}", it.number, what(it)));
    let commit = stage.promotable_commit.iter().map(|commit| format!("template {commit:.7}"));
    [
        stage.app_group.to_string() + if stage.protected { " (protected)" } else { "" },
        maybe(stage.promote_from.as_ref()) + if stage.auto_promote { " (by itself)" } else { "" },
        lines(&mut { released }),
        maybe(stage.rollout.as_ref().map(|it| format!("{}\n{}", name(&it.status), it.id))),
        lines(&mut frozen.chain(waiting).chain(stage.holdup.clone())),
        lines(&mut stage.promotable.iter().map(|(image, tag)| format!("{image}={tag}")).chain(commit)),
    ]
}
