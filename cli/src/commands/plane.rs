use anyhow::{Result, ensure};
use reqwest::Method;
use reqwest::header::IF_MATCH;
use tenantry_api::model::{Bootstrap, PlaneView};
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
    Bootstrap { plane: PlaneId },
    /// Test the plane's access to Git, its cluster and Argo CD, and exit 1 if any fails
    Check { plane: PlaneId },
    /// Point a plane at another group. Its tenants follow at that group's next propagation
    Move { plane: PlaneId, group: GroupId },
    /// Delete a plane that has no tenants, and destroy the cluster if the plane made it
    Delete(Work),
    /// Run a plane's last request again
    Retry(Work),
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
        Command::Bootstrap { plane } => {
            let bootstrap: Bootstrap = api.get(&["app-planes", plane.as_str(), "bootstrap"]).await?;
            warn(&bootstrap.warnings);
            out.show(&bootstrap, |it| it.manifests.clone())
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
    format!("{} {} on {}", git.url, git.path, git.branch)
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
        ("Tenants", plane.tenants.to_string()),
        ("Notes", plane.notes.join("\n")),
    ])
}
