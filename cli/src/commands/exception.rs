//! The `tenant` commands that set a tenant apart from its group.

use anyhow::Result;
use reqwest::Method;
use serde_json::json;
use tenantry_api::model::ExceptionSpec;
use tenantry_domain::ids::{AppDir, Tag};
use tenantry_domain::join;

use super::Context;
use super::tenant::{Work, report};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Hold a tenant at its version, so that rollouts skip it
    Pin {
        #[command(flatten)]
        work: Work,
        #[arg(long)]
        reason: String,
    },
    /// Lift a pin, and catch up with the group in one change
    Unpin(Removing),
    /// Give a tenant one app on or off, or at another tag, against its group
    #[command(group = clap::ArgGroup::new("how").required(true).multiple(true))]
    Except {
        #[command(flatten)]
        removing: Removing,
        app: String,
        #[arg(long, group = "how")]
        on: bool,
        #[arg(long, group = "how", conflicts_with_all = ["on", "tag"])]
        off: bool,
        #[arg(long, group = "how")]
        tag: Option<Tag>,
        /// Have the app follow the group again
        #[arg(long, group = "how", conflicts_with_all = ["on", "off", "tag"])]
        clear: bool,
    },
    /// Take a tenant back to the version that it had before, with its files as they were
    Rollback {
        #[command(flatten)]
        removing: Removing,
        /// Another earlier version of its group
        #[arg(long, value_name = "VERSION")]
        to: Option<u64>,
    },
}

#[derive(clap::Args)]
pub struct Removing {
    #[command(flatten)]
    pub work: Work,
    /// Allow removing an app that holds a volume claim, or every app
    #[arg(long)]
    pub confirm_removal: bool,
}

pub async fn run(context: &Context, command: Command) -> Result<()> {
    let api = &context.api;
    let at =
        |method, work: &Work, path: &[&str]| api.request(method, &[&["tenants", work.tenant.as_str()], path].concat());
    let consent = |it: &Removing| [("confirm_removal", it.confirm_removal)];
    let (request, work) = match &command {
        Command::Pin { work, reason } => (at(Method::PUT, work, &["pin"]).json(&json!({ "reason": reason })), work),
        Command::Unpin(it) => (at(Method::DELETE, &it.work, &["pin"]).query(&consent(it)), &it.work),
        Command::Except { removing: it, app, on, off, tag, clear } => {
            let request = at(if *clear { Method::DELETE } else { Method::PUT }, &it.work, &["exceptions", app]);
            let request = request.query(&consent(it));
            let body = json!({ "is_use": (*on || *off).then_some(on), "tag": tag });
            (if *clear { request } else { request.json(&body) }, &it.work)
        }
        Command::Rollback { removing: Removing { work, confirm_removal }, to } => (
            at(Method::POST, work, &["rollback"]).json(&json!({ "version": to, "confirm_removal": confirm_removal })),
            work,
        ),
    };
    let accepted = api.send(request).await?.body;
    if let Command::Rollback { .. } = command {
        let forward = "The group's next rollout takes the tenant forward again, unless you pin it.";
        eprintln!("{} {forward}", tenantry_api::model::VOLUMES_DO_NOT_COME_BACK);
    }
    report(context, accepted, work.wait).await
}

pub fn describe_exception((app, it): (&AppDir, &ExceptionSpec)) -> String {
    let switch = it.is_use.map(|is_use| (if is_use { "on" } else { "off" }).to_owned());
    format!("{app}: {}", join(switch.into_iter().chain(it.tag.iter().map(ToString::to_string))))
}
