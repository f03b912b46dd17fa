use anyhow::{Result, bail};
use indicatif::{ProgressBar, ProgressStyle};
use reqwest::Method;
use tenantry_api::model::RolloutView;
use tenantry_domain::join;
use tenantry_domain::model::ids::{GroupId, RolloutId, TenantId};
use tenantry_domain::rollout::{Counts, RolloutStatus};

use super::Context;
use super::plan::{self, Change, PropagateArgs, SIDES};
use crate::client::Client;
use crate::output::{explain, fields, maybe, name};

#[derive(clap::Subcommand)]
pub enum Command {
    /// List rollouts, newest first
    List {
        /// Only this group's
        #[arg(long)]
        group: Option<GroupId>,
    },
    /// Show a rollout and its failed tenants
    #[command(alias = "get")]
    Show {
        rollout: RolloutId,
        /// Wait for the end, and exit 1 unless every tenant succeeds
        #[arg(long)]
        wait: bool,
    },
    /// Start no further wave until it is resumed
    Pause { rollout: RolloutId },
    /// Go on after a pause
    Resume(Going),
    /// Start the wave that awaits approval
    Approve(Going),
    /// End a rollout where it is. Tenants keep what they have
    Cancel { rollout: RolloutId },
    /// Try only the failed tenants again, and go on from there
    Retry(Going),
}

#[derive(clap::Args)]
pub struct Going {
    rollout: RolloutId,
    /// Wait for the end, and exit 1 unless every tenant succeeds
    #[arg(long)]
    wait: bool,
}

#[derive(clap::Args)]
pub struct RollbackArgs {
    #[command(flatten)]
    rollout: PropagateArgs,
    /// Go back to this version, and not just to before the newest rollout
    #[arg(long, value_name = "VERSION")]
    to: Option<u64>,
    /// Take only this app back, to what it was before its last change
    #[arg(long)]
    app: Option<String>,
    /// Whose lines to keep in each conflict with a later hand edit. Without it, a conflict fails its tenant
    #[arg(long, value_parser = SIDES)]
    take: Option<String>,
    /// Only show the plan
    #[arg(long)]
    dry_run: bool,
    /// With --dry-run, show this tenant's file diff instead
    #[arg(long, requires = "dry_run")]
    tenant: Option<TenantId>,
}

pub async fn run(context: &Context, command: Command) -> Result<()> {
    let Context { api, out } = context;
    match command {
        Command::List { group } => {
            let rollouts: Vec<RolloutView> =
                api.list(&["rollouts"], &[("app_group", group.map(|it| it.to_string()))]).await?;
            out.list(&rollouts, ["ROLLOUT", "GROUP", "VERSION", "STATUS", "STARTED AT", "TENANTS"], |it| {
                let (group, started_at) = (it.app_group.to_string(), format!("{:.0}", it.started_at));
                [it.id.to_string(), group, it.version.to_string(), name(&it.status), started_at, tally(it.counts)]
            })
        }
        Command::Show { rollout, wait: true } => follow(context, &rollout).await,
        Command::Show { rollout, .. } => out.show(&api.get(&["rollouts", rollout.as_str()]).await?, describe),
        Command::Pause { rollout } => steer(context, "pause", Going { rollout, wait: false }).await,
        Command::Resume(going) => steer(context, "resume", going).await,
        Command::Approve(going) => steer(context, "approve", going).await,
        Command::Cancel { rollout } => steer(context, "cancel", Going { rollout, wait: false }).await,
        Command::Retry(going) => steer(context, "retry", going).await,
    }
}

async fn steer(context: &Context, command: &str, Going { rollout, wait }: Going) -> Result<()> {
    let steered = context.api.call(Method::POST, &["rollouts", rollout.as_str(), command]).await?;
    if wait { follow(context, &rollout).await } else { context.out.show(&steered, describe) }
}

pub async fn roll_back(
    context: &Context,
    RollbackArgs { rollout, to, app, take, dry_run, tenant }: RollbackArgs,
) -> Result<()> {
    let change = Change { verb: "rollback", from: None, version: to, app, take };
    if dry_run {
        return plan::show(context, &rollout.group, &change, tenant).await;
    }
    let started: RolloutView = plan::start(context, &change, &rollout).await?;
    if rollout.wait { follow(context, &started.id).await } else { context.out.show(&started, describe) }
}

/// Shows its progress until it has ended.
pub async fn watch(api: &Client, id: &RolloutId) -> Result<RolloutView> {
    let bar =
        ProgressBar::new(1).with_style(ProgressStyle::with_template("{bar:40} {pos}/{len} tenants {elapsed} {msg}")?);
    let mut last_told = None;
    let show_progress = |rollout: &RolloutView| {
        let Counts { total, waiting, pending, failed, .. } = rollout.counts;
        bar.set_length(total.max(1));
        bar.set_position(total - waiting - pending);
        bar.set_message(maybe((failed > 0).then(|| format!("({failed} failed)"))));
        // The bar is hidden in a CI log, where a wait for a person would otherwise look like a hang.
        let holdup = holdup(rollout);
        if let Some(news) = holdup.as_ref().filter(|_| holdup != last_told) {
            bar.suspend(|| eprintln!("{news}"));
        }
        last_told = holdup;
        rollout.ended_at.is_some()
    };
    let rollout = api.watch(&["rollouts", id.as_str()], show_progress).await;
    bar.finish_and_clear();
    rollout
}

pub async fn follow(Context { api, out }: &Context, id: &RolloutId) -> Result<()> {
    let rollout = watch(api, id).await?;
    out.show(&rollout, describe)?;
    match rollout.status {
        RolloutStatus::Success => Ok(()),
        RolloutStatus::Superseded => {
            bail!("a newer rollout of {} took over; see `tenantry rollout list`", rollout.app_group)
        }
        RolloutStatus::Cancelled => bail!("the rollout was cancelled"),
        RolloutStatus::RolledBack => bail!("the rollout was rolled back. {}", explain(&rollout.trouble)),
        _ => bail!("the rollout failed: {}", explain(&rollout.trouble)),
    }
}

/// What the rollout waits for, if that is not its tenants.
fn holdup(
    RolloutView { id, status, wave, soak_until, rolled_back_by, waiting_for, pull_requests, .. }: &RolloutView,
) -> Option<String> {
    match (status, rolled_back_by) {
        (RolloutStatus::AwaitingApproval, _) => {
            let reason = maybe(waiting_for.as_ref().map(|reason| format!(": {reason}")));
            Some(format!("wave {wave} waits for `tenantry rollout approve {id}`{reason}"))
        }
        (RolloutStatus::Paused, _) => Some(format!("it waits for `tenantry rollout resume {id}`")),
        (RolloutStatus::Running, Some(rollback)) => Some(format!("it is being rolled back by {rollback}")),
        _ if !pull_requests.is_empty() => Some(format!("wave {wave} waits for {}", pull_requests.join(", "))),
        _ => {
            let unread =
                maybe(waiting_for.as_ref().map(|unread| format!(", and until its metrics have values: {unread}")));
            soak_until.map(|until| format!("wave {wave} soaks until {until:.0}{unread}"))
        }
    }
}

pub fn behind(group: &GroupId, tenants: usize) -> Option<String> {
    let who = if tenants == 1 { "1 tenant is".to_owned() } else { format!("{tenants} tenants are") };
    (tenants > 0).then(|| format!("{who} behind the template or vars. See `tenantry upgrade {group} --dry-run`."))
}

fn tally(counts: Counts) -> String {
    let Counts { total, waiting, pending, succeeded, failed, skipped, pinned, suspended, deferred, superseded } =
        counts;
    let others = [
        (failed, "failed"),
        (pending, "pending"),
        (waiting, "not started"),
        (skipped, "skipped"),
        (pinned, "pinned"),
        (suspended, "suspended"),
        (deferred, "left to their windows"),
        (superseded, "superseded"),
    ];
    let others = others.into_iter().filter(|(count, _)| *count > 0).map(|(count, label)| format!("{count} {label}"));
    join([format!("{succeeded} of {total} succeeded")].into_iter().chain(others))
}

fn describe(rollout: &RolloutView) -> String {
    let waves = (1..).zip(&rollout.waves).filter(|_| rollout.waves.len() > 1).map(|(number, wave)| {
        let needed =
            maybe(wave.rules.approvers.filter(|count| *count > 1).map(|count| format!("; {count} must approve")));
        let approved = maybe(wave.approved_by.as_ref().map(|names| format!("; approved by {names}")));
        format!("{number}: {}{needed}{approved}", tally(wave.counts))
    });
    let head = fields([
        ("Rollout", rollout.id.to_string()),
        (
            "Group",
            format!(
                "{}, version {}{}",
                rollout.app_group,
                rollout.version,
                maybe(
                    rollout
                        .is_upgrade
                        .then_some(", as an upgrade")
                        .or(rollout.is_rollback.then_some(", as a rollback"))
                )
            ),
        ),
        ("Started", format!("by {} at {:.0}", rollout.started_by, rollout.started_at)),
        ("Changes", rollout.changes.clone()),
        ("Approved by", join(&rollout.approved_by)),
        ("Status", name(&rollout.status)),
        ("Now", maybe(holdup(rollout))),
        ("Rollback of", maybe(rollout.rollback_of.as_ref())),
        ("Rolled back by", maybe(rollout.rolled_back_by.as_ref())),
        ("Error", explain(&rollout.trouble)),
        ("Tenants", tally(rollout.counts)),
        ("Waves", waves.collect::<Vec<_>>().join("\n")),
        ("Pinned", join(&rollout.pinned_tenants)),
        ("Behind", maybe(behind(&rollout.app_group, rollout.behind))),
        ("Notes", rollout.notes.join("\n")),
    ]);
    let failures = rollout.failed_tenants.iter().map(|it| format!("\n{}: {}", it.tenant, explain(&it.trouble)));
    format!("{head}\n{}", failures.collect::<String>())
}
