//! The `tenant` commands that set a tenant apart from its group.

use anyhow::{Context as _, Result};
use reqwest::{Method, RequestBuilder};
use serde_json::json;
use tenantry_api::model::{ExceptionSpec, TenantPlan, TenantView, VOLUMES_DO_NOT_COME_BACK};
use tenantry_domain::join;
use tenantry_domain::model::ids::{AppOrImage, Tag};

use super::tenant::{Work, report};
use super::{Context, losses};
use crate::output::{explain, fields, maybe};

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
        /// A folder, or an image. Its tag holds in each of the tenant's apps that run it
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

#[derive(clap::Args)]
pub struct Removing {
    #[command(flatten)]
    pub work: Work,
    #[command(flatten)]
    consent: losses::Consent,
    /// Only show what would change, and what would be lost
    #[arg(long)]
    dry_run: bool,
}

impl Removing {
    /// Shows what `request` would cost the tenant, and then sends it.
    pub async fn send(&self, context: &Context, request: impl Fn() -> RequestBuilder) -> Result<()> {
        let Context { api, out } = context;
        let tried: TenantView = api.send(request().query(&[("dry_run", true)])).await?.body;
        let plan = tried.plan.context("the API did not reply with a plan")?;
        if self.dry_run {
            return out.show(&plan, describe_plan);
        }
        self.consent.seek(&plan.losses)?;
        let accepted = api.send(request().query(&[("confirm_removal", self.consent.confirm_removal)])).await?.body;
        report(context, accepted, self.work.wait).await
    }
}

fn describe_plan(plan: &TenantPlan) -> String {
    let head = fields([
        ("Version", maybe(plan.to.as_ref().map(|to| format!("{} of {}", to.version, to.group)))),
        ("Change", if plan.changes.is_empty() { "none".to_owned() } else { plan.changes.to_string() }),
        ("Notes", plan.notes.join("\n")),
        ("Would fail", explain(&plan.trouble)),
    ]);
    [vec![head], losses::describe(&plan.losses)].concat().join("\n\n")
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
        Command::Keep(it) => it.send(context, || at(Method::DELETE, &it.work, &["offboarding"])).await,
        Command::Except { removing: it, app, clear: true, .. } => {
            it.send(context, || at(Method::DELETE, &it.work, &["exceptions", app])).await
        }
        Command::Except { removing: it, app, on, off, tag, .. } => {
            let body = json!({ "is_use": (*on || *off).then_some(on), "tag": tag });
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
    format!("{app}: {}", join(switch.into_iter().chain(it.tag.iter().map(ToString::to_string))))
}
