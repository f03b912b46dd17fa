//! Sending a change of one tenant, after a dry run has shown what it costs.

use anyhow::{Context as _, Result};
use reqwest::RequestBuilder;
use tenantry_api::model::{TenantPlan, TenantView};

use super::tenant::{Work, report};
use super::{Context, losses};
use crate::output::{explain, fields, maybe};

#[derive(clap::Args)]
pub struct Removing {
    #[command(flatten)]
    pub work: Work,
    #[command(flatten)]
    pub consent: losses::Consent,
    /// Only show what would change, and what would be lost
    #[arg(long)]
    pub dry_run: bool,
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
