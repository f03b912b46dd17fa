use anyhow::{Result, bail, ensure};
use reqwest::Method;
use reqwest::header::IF_MATCH;
use tenantry_api::model::{Bootstrap, PlaneView};
use tenantry_domain::cluster::{Cluster, ContextName};
use tenantry_domain::join;
use tenantry_domain::model::ids::{GroupId, PlaneId};

use super::{Context, settled};
use crate::output::{explain, fields, maybe, name, warn};

#[derive(clap::Subcommand)]
pub enum Command {
    /// List planes
    List,
    /// Show a plane, with the apps that its group has on
    #[command(alias = "get")]
    Show { plane: PlaneId },
    /// Print the manifests that attach a cluster: the root, the AppProject and Tenantry's RBAC
    Bootstrap {
        plane: PlaneId,
        /// For a plane whose Argo CD runs on a hub, the cluster to print them for
        #[arg(long)]
        side: Option<Side>,
    },
    /// Test the plane's access to Git, its cluster and Argo CD, and exit 1 if any fails
    Check { plane: PlaneId },
    /// Point a plane at another group. Its tenants follow at that group's next propagation
    Move { plane: PlaneId, group: GroupId },
    /// Delete a plane that has no tenants, and destroy the cluster if the plane made it
    Delete(Work),
    /// Run a plane's last request again
    Retry(Work),
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Side {
    Hub,
    Spoke,
}

#[derive(clap::Args)]
pub struct Work {
    plane: PlaneId,
    /// Wait for the end, and exit 1 if it fails
    #[arg(long)]
    wait: bool,
}

pub async fn run(context: &Context, command: Command) -> Result<()> {
    let Context { api, out } = context;
    match command {
        Command::List => {
            let planes: Vec<PlaneView> = api.list(&["app-planes"], &[]).await?;
            out.list(&planes, ["PLANE", "STATUS", "GROUP", "TENANTS", "GIT"], |plane| {
                let group = plane.spec.app_group.to_string();
                [plane.id.to_string(), name(&plane.status), group, plane.tenants.to_string(), git(plane)]
            })
        }
        Command::Show { plane } => out.show(&api.get(&["app-planes", plane.as_str()]).await?, describe),
        Command::Bootstrap { plane, side } => {
            let bootstrap: Bootstrap = api.get(&["app-planes", plane.as_str(), "bootstrap"]).await?;
            warn(&bootstrap.warnings);
            let manifests = match (side, &bootstrap.hub_manifests) {
                (Some(Side::Hub), Some(at_hub)) => at_hub,
                (Some(Side::Hub), None) => bail!("{plane} has no hub; leave out --side"),
                (None, Some(_)) => {
                    bail!("{plane} has a hub; apply --side hub there, and --side spoke on its own cluster")
                }
                (Some(Side::Spoke), _) | (None, None) => &bootstrap.manifests,
            };
            out.show(&bootstrap, |_| manifests.clone())
        }
        Command::Check { plane } => {
            super::doctor::report(*out, &api.list(&["app-planes", plane.as_str(), "check"], &[]).await?)
        }
        Command::Move { plane, group } => {
            let path = ["app-planes", plane.as_str()];
            let mut read = api.send::<serde_json::Value>(api.request(Method::GET, &path)).await?;
            read.body["app_group"] = group.as_str().into();
            let moved: PlaneView =
                api.send(api.request(Method::PUT, &path).header(IF_MATCH, read.etag).json(&read.body)).await?.body;
            out.show(&moved, |_| {
                format!("{plane} serves {group} now. See what its tenants would get with `tenantry plan {group}`.")
            })
        }
        Command::Delete(Work { plane, wait }) => {
            report(context, api.call(Method::DELETE, &["app-planes", plane.as_str()]).await?, wait).await
        }
        Command::Retry(Work { plane, wait }) => {
            report(context, api.call(Method::POST, &["app-planes", plane.as_str(), "retry"]).await?, wait).await
        }
    }
}

async fn report(Context { api, out }: &Context, accepted: PlaneView, wait: bool) -> Result<()> {
    let plane = if wait { settled(api, ["app-planes", accepted.id.as_str()]).await? } else { accepted };
    out.show(&plane, describe)?;
    ensure!(plane.trouble.error.is_none(), "{} failed: {}", plane.id, explain(&plane.trouble));
    Ok(())
}

fn git(plane: &PlaneView) -> String {
    let git = &plane.spec.git;
    let way = maybe(git.review_rules().map(|_| ", by pull request"));
    format!("{} {} on {}{way}", git.url, git.path, git.branch)
}

fn hub(cluster: &Cluster) -> Option<String> {
    let (hub, site) = (cluster.hub()?, cluster.site());
    let name = hub.eks_name.or(hub.context.map(ContextName::as_str))?;
    Some(format!("{name}, whose Argo CD in {} knows the cluster as {}", site.namespace, site.destination))
}

fn describe(plane: &PlaneView) -> String {
    let paired = plane.docker_infos.iter().filter(|info| info.is_use).filter_map(|info| info.template_dir.as_ref());
    let apps = paired.chain(plane.apps.iter().filter(|app| app.is_use).map(|app| &app.name));
    fields([
        ("Plane", plane.id.to_string()),
        ("Status", name(&plane.status)),
        ("Error", explain(&plane.trouble)),
        (
            "Group",
            format!("{}{}", plane.spec.app_group, maybe(plane.group_version.map(|it| format!(", version {it}")))),
        ),
        ("Apps", join(apps)),
        ("Git", git(plane)),
        ("Hub", maybe(plane.spec.cluster.as_ref().and_then(hub))),
        ("Tenants", plane.tenants.to_string()),
        ("Notes", plane.notes.join("\n")),
    ])
}
