//! The `tenant` commands that set a tenant apart from its group.

use anyhow::Result;
use reqwest::Method;
use serde_json::json;
use tenantry_api::model::{ExceptionSpec, VOLUMES_DO_NOT_COME_BACK};
use tenantry_domain::join;
use tenantry_domain::model::ids::{AppOrImage, Tag};

use super::Context;
use super::removing::Removing;
use super::tenant::{Work, report};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Hold a tenant at its version, so that rollouts skip it
    Pin {
        #[command(flatten)]
        work: Work,
        /// Why, for whoever finds the pin
        #[arg(long)]
        reason: String,
    },
    /// Lift a pin, and catch up with the group in one change
    Unpin(Removing),
    /// Stop a tenant's pods and CronJobs. Its volumes, Secrets and hand edits stay, and rollouts skip it
    Suspend {
        #[command(flatten)]
        work: Work,
        /// Why, for whoever finds it suspended
        #[arg(long)]
        reason: String,
        /// On a plane with no cluster: only hold new pods back, and leave the running ones for you to delete
        #[arg(long)]
        leave_pods: bool,
    },
    /// Bring a suspended tenant back, at the released version
    Resume(Removing),
    /// Start a tenant's deferred change now, outside its window. The audit log shows that
    SkipWindow(Work),
    /// Turn one app of a tenant on or off, or hold it at another tag, whatever its group says
    #[command(group = clap::ArgGroup::new("how").required(true).multiple(true))]
    Except {
        #[command(flatten)]
        removing: Removing,
        /// A folder, or an image. Its tag holds in each of the tenant's apps that run it
        app: String,
        /// Turn the app on
        #[arg(long, group = "how")]
        on: bool,
        /// Turn the app off
        #[arg(long, group = "how", conflicts_with_all = ["on", "tag"])]
        off: bool,
        /// Hold its image at this tag
        #[arg(long, group = "how")]
        tag: Option<Tag>,
        /// End the tag when the group has it too, or a higher release number
        #[arg(long, requires = "tag")]
        until_passed: bool,
        /// Have the app follow the group again
        #[arg(long, group = "how", conflicts_with_all = ["on", "off", "tag"])]
        clear: bool,
    },
    /// Take a tenant back to the version that it had before. Later hand edits are kept
    Rollback {
        #[command(flatten)]
        removing: Removing,
        /// Another earlier version of its group
        #[arg(long, value_name = "VERSION")]
        to: Option<u64>,
        /// Whose lines to keep in each conflict with a later hand edit
        #[arg(long, value_parser = super::plan::SIDES)]
        take: Option<String>,
    },
    /// Call off an offboarding that has removed nothing
    Keep(Removing),
}

pub async fn run(context: &Context, command: Command) -> Result<()> {
    let api = &context.api;
    let at =
        |method, work: &Work, path: &[&str]| api.request(method, &[&["tenants", work.tenant.as_str()], path].concat());
    match &command {
        Command::Pin { work, reason } => {
            let request = at(Method::PUT, work, &["pin"]).json(&json!({ "reason": reason }));
            report(context, api.send(request).await?.body, work.wait).await
        }
        Command::Unpin(it) => it.send(context, || at(Method::DELETE, &it.work, &["pin"])).await,
        Command::Suspend { work, reason, leave_pods } => {
            let request =
                at(Method::PUT, work, &["suspension"]).json(&json!({ "reason": reason, "leave_pods": leave_pods }));
            report(context, api.send(request).await?.body, work.wait).await
        }
        Command::Resume(it) => it.send(context, || at(Method::DELETE, &it.work, &["suspension"])).await,
        Command::SkipWindow(work) => {
            report(context, api.send(at(Method::POST, work, &["skip-window"])).await?.body, work.wait).await
        }
        Command::Keep(it) => it.send(context, || at(Method::DELETE, &it.work, &["offboarding"])).await,
        Command::Except { removing: it, app, clear: true, .. } => {
            it.send(context, || at(Method::DELETE, &it.work, &["exceptions", app])).await
        }
        Command::Except { removing: it, app, on, off, tag, until_passed, .. } => {
            let body = json!({ "is_use": (*on || *off).then_some(on), "tag": tag, "until_passed": until_passed });
            it.send(context, || at(Method::PUT, &it.work, &["exceptions", app]).json(&body)).await
        }
        Command::Rollback { removing: it, to, take } => {
            let body = json!({ "version": to, "take": take });
            it.send(context, || at(Method::POST, &it.work, &["rollback"]).json(&body)).await?;
            let forward = "The group's next rollout takes the tenant forward again, unless you pin it.";
            eprintln!("{VOLUMES_DO_NOT_COME_BACK} {forward}");
            Ok(())
        }
    }
}

pub fn describe_exception((app, it): (&AppOrImage, &ExceptionSpec)) -> String {
    let switch = it.is_use.map(|is_use| (if is_use { "on" } else { "off" }).to_owned());
    let tag =
        it.tag.iter().map(|tag| format!("{tag}{}", if it.until_passed { " until the group passes it" } else { "" }));
    format!("{app}: {}", join(switch.into_iter().chain(tag)))
}
