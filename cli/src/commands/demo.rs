use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use tenantry_api::model::TenantView;
use tenantry_domain::model::ids::GroupId;
use tenantry_local::example;

use super::{Context, dev, group, plan, tenant};
use crate::client::{Client, Credential};
use crate::output::Output;

const GROUP: &str = "dev";
const APP: &str = "c2c-park";

#[derive(clap::Args)]
pub struct Args {
    /// Keep the state in this new folder, to look at afterwards or to pass to `dev`
    #[arg(long)]
    dir: Option<PathBuf>,
}

pub async fn run(args: Args, out: Output) -> Result<()> {
    ensure!(out == Output::Text, "the demo is for people, and has no --json");
    let temporary = tempfile::tempdir()?;
    let dir = args.dir.unwrap_or_else(|| temporary.path().to_owned());
    // The demo changes a group, which must not be someone's own.
    let is_unused = !dir.exists() || dir.read_dir()?.next().is_none();
    ensure!(is_unused, "{} is not empty; give the demo a new folder", dir.display());

    out.say("Starting local mode, and onboarding the example's tenants.")?;
    let (folder, stack) = dev::start(&dev::Args { dir, ..Default::default() }).await?;
    let context = Context { api: Client::new(&stack.endpoints.api, Credential::None)?, out };
    let id: GroupId = GROUP.parse()?;
    let step = |command: &str| out.say(format!("\n$ tenantry {command}"));

    step("tenant list")?;
    tenant::run(&context, tenant::Command::List(Default::default())).await?;
    step(&format!("group disable {GROUP} {APP}"))?;
    group::run(&context, group::Command::Disable { group: id.clone(), apps: vec![APP.to_owned()] }).await?;
    step(&format!("plan {GROUP}"))?;
    plan::plan(&context, plan::PlanArgs { group: id.clone(), tenant: None, upgrade: false, take: None }).await?;
    step(&format!("propagate {GROUP} --wait"))?;
    plan::propagate(
        &context,
        plan::PropagateArgs { group: id, plan: None, consent: Default::default(), ignore_windows: false, wait: true },
    )
    .await?;

    let tenants: Vec<TenantView> = context.api.list(&["tenants"], &[]).await?;
    for commit in tenants.iter().filter_map(|tenant| tenant.last_commit.as_ref()).collect::<BTreeSet<_>>() {
        out.say(format!("\nIn the tenants repository:\n\n{}", example::show_commit(&folder, commit.as_str())?))?;
    }
    out.say("\nRun `tenantry dev` to try it yourself.")
}
