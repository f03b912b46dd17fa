//! Proving an installation's links: each plane as the API sees it, and then a probe that the functions pass on.

use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, ensure};
use reqwest::Method;
use serde_json::json;
use tenantry_api::model::{PlaneView, ProbeView};
use tenantry_domain::doctor::{Check, Defect, Link};
use tenantry_domain::join;

use super::{Context, quotas};
use crate::client::Client;
use crate::output::{Output, maybe, name};

/// A build queues, starts a machine and downloads Terraform before it does anything.
const BUILD_TIMEOUTS: u64 = 6;

#[derive(clap::Args)]
pub struct Args {
    /// Compare the AWS account's quotas with what you plan instead, through the AWS CLI. It needs no installation
    #[arg(long, conflicts_with_all = ["no_build", "timeout"])]
    quotas: bool,
    #[command(flatten)]
    plan: quotas::Plan,
    /// Leave out the build, which takes a minute or two
    #[arg(long)]
    no_build: bool,
    /// How long a link may take to answer. The build gets six times as long
    #[arg(long, value_name = "SECONDS", default_value_t = 150, value_parser = clap::value_parser!(u64).range(1..=500))]
    timeout: u64,
}

pub async fn run(Context { api, out }: &Context, args: Args) -> Result<()> {
    if args.quotas {
        return report(*out, &quotas::check(&args.plan).await?);
    }
    let start = api.request(Method::POST, &["probes"]).json(&json!({ "no_build": args.no_build }));
    let started = api.send::<ProbeView>(start).await;
    let id = started.context("no probe was sent; before an install, run `tenantry doctor --quotas`")?.body.id;
    let path = ["probes", id.as_str()];
    let checks = tokio::select! {
        checks = async { Ok([follow(api, &path, args.timeout).await?, planes(api).await?].concat()) } => checks,
        _ = tokio::signal::ctrl_c() => Err(anyhow::anyhow!("interrupted")),
    };
    let deleted = api.call::<()>(Method::DELETE, &path).await;
    report(*out, &checks?)?;
    deleted.context("the probe's record was not deleted, and expires in an hour")
}

/// The probe's checks, once it has ended or a link has been silent for too long.
async fn follow(api: &Client, path: &[&str], timeout: u64) -> Result<Vec<Check>> {
    let seconds = |link| if link == Link::Build { timeout * BUILD_TIMEOUTS } else { timeout };
    let (mut awaited, mut since) = (None, Instant::now());
    let is_over = |probe: &ProbeView| {
        let Some(link) = probe.waiting_for else { return true };
        if awaited != Some(link) {
            (awaited, since) = (Some(link), Instant::now());
        }
        since.elapsed() > Duration::from_secs(seconds(link))
    };
    let ProbeView { waiting_for, mut checks, .. } = api.watch(path, is_over).await?;
    if let Some(link) = waiting_for {
        checks.push(link.silence(seconds(link)));
        checks.extend(link.unreached());
    }
    Ok(checks)
}

async fn planes(api: &Client) -> Result<Vec<Check>> {
    let mut checks = Vec::new();
    for plane in api.list::<PlaneView>(&["app-planes"], &[]).await? {
        let found = api.list(&["app-planes", plane.id.as_str(), "check"], &[]).await.unwrap_or_else(|error| {
            let fix = "Check the network between the API and the plane's Git host and cluster";
            vec![Check::of("checks", Err(Defect::new(format!("{error:#}"), fix)))]
        });
        checks.extend(found.into_iter().map(|check| check.placed(&plane.id, "api")));
    }
    Ok(checks)
}

pub fn report(out: Output, checks: &[Check]) -> Result<()> {
    out.list(checks, ["CHECK", "RESULT", "DETAIL"], |check| {
        let fix = maybe(check.fix.as_ref().map(|fix| format!("\n{fix}")));
        [check.name.clone(), name(&check.status), format!("{}{fix}", check.detail)]
    })?;
    let failed = join(checks.iter().filter(|check| check.has_failed()).map(|check| &check.name));
    ensure!(failed.is_empty(), "these checks failed: {failed}");
    Ok(())
}
