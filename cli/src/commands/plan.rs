use anyhow::{Result, ensure};
use reqwest::Method;
use serde_json::{Value, json};
use tenantry_api::model::{PlanDiff, PlanGroup, PlanItem, PlanSummary, Propagation, Skip};
use tenantry_domain::ids::{GroupId, TenantId};
use tenantry_domain::join;

use super::{Context, rollout};
use crate::output::{Output, bullets, explain, maybe, table};

/// Of the tenants that share a change.
const MOST_NAMED: usize = 5;

#[derive(clap::Args)]
pub struct PlanArgs {
    pub group: GroupId,
    /// Show this tenant's file diff instead, and exit 1 if it would fail
    #[arg(long)]
    pub tenant: Option<TenantId>,
    /// Plan an upgrade, and show the conflicts with hand edits
    #[arg(long)]
    pub upgrade: bool,
    /// For the upgrade, whose lines to keep in each conflict
    #[arg(long, value_parser = SIDES, requires = "upgrade")]
    pub take: Option<String>,
}

pub const SIDES: [&str; 2] = ["template", "tenant"];

#[derive(clap::Args)]
pub struct UpgradeArgs {
    #[command(flatten)]
    rollout: PropagateArgs,
    /// Whose lines to keep in each conflict. Without it, a conflict fails its tenant
    #[arg(long, value_parser = SIDES)]
    take: Option<String>,
    /// Only show the plan
    #[arg(long)]
    dry_run: bool,
}

#[derive(clap::Args)]
pub struct PropagateArgs {
    pub group: GroupId,
    /// Refuse if the group has changed since this plan
    #[arg(long, value_name = "ID")]
    pub plan: Option<String>,
    /// Allow removing an app that holds a volume claim, or every app
    #[arg(long)]
    pub confirm_removal: bool,
    /// Wait for the end, through soaks and approvals, and exit 1 unless every tenant succeeds
    #[arg(long)]
    pub wait: bool,
}

pub async fn plan(Context { api, out }: &Context, PlanArgs { group, tenant, upgrade, take }: PlanArgs) -> Result<()> {
    let query = [("upgrade", upgrade.then(|| "true".to_owned())), ("take", take.clone())];
    let request = |rest: &[&str]| {
        api.request(Method::GET, &[&["app-groups", group.as_str(), "plan"], rest].concat()).query(&query)
    };
    if let Some(tenant) = tenant {
        let plan: PlanDiff = api.send(request(&["tenants", tenant.as_str()])).await?.body;
        let is_quiet = plan.diff.is_empty() && plan.trouble.error.is_none();
        out.show(
            &plan,
            |plan| if is_quiet { format!("No file of {tenant} would change.") } else { plan.diff.clone() },
        )?;
        ensure!(plan.trouble.error.is_none(), "{tenant} would fail: {}", explain(&plan.trouble));
        return Ok(());
    }
    let summary: PlanSummary = api.send(request(&["summary"])).await?.body;
    let mut whole = json!(summary);
    if *out == Output::Json {
        whole["items"] = json!(api.list::<PlanItem>(&["app-groups", group.as_str(), "plan"], &query).await?);
    }
    let command = match take {
        Some(side) => format!("upgrade {group} --take {side}"),
        None => format!("{} {group}", if upgrade { "upgrade" } else { "propagate" }),
    };
    out.show(&whole, |_| describe((&group, &command), upgrade, &summary))
}

fn describe((group, command): (&GroupId, &str), is_upgrade: bool, plan: &PlanSummary) -> String {
    let row = |PlanGroup { skipped, changes, tenants }: &PlanGroup| {
        let change = match skipped {
            Some(Skip::Offboarding) => "skipped: being offboarded".to_owned(),
            Some(Skip::Pinned) => "skipped: pinned".to_owned(),
            None if changes.is_empty() => "none".to_owned(),
            None => changes.to_string(),
        };
        let more = (tenants.len() > MOST_NAMED).then(|| "…".to_owned());
        [change, tenants.len().to_string(), join(tenants.iter().take(MOST_NAMED).map(ToString::to_string).chain(more))]
    };
    let mut sections = vec![table(["CHANGE", "COUNT", "TENANTS"], plan.groups.iter().map(row))];
    sections.extend(
        (plan.onboardings > 0).then(|| {
            format!("Tenants that would finish onboarding first, which can run Terraform: {}", plan.onboardings)
        }),
    );
    sections.extend((plan.waves.len() > 1).then(|| format!("Tenants in each wave: {}", join(&plan.waves))));

    let edits = plan.lost_edits.iter().map(|it| format!("{}, {}: {}", it.tenant, it.app, join(&it.files)));
    let unlisted = Some(plan.lost_edit_count - plan.lost_edits.len()).filter(|&count| count > 0);
    sections
        .extend(bullets("Hand edits that would be lost", edits.chain(unlisted.map(|count| format!("{count} more")))));
    sections.extend(bullets("Needs --confirm-removal", plan.confirmations.clone()));
    let failures = plan.failures.iter().map(|it| format!("{}: {}", it.tenant, maybe(it.trouble.error.as_ref())));
    sections.extend(bullets(&format!("{} would fail", plan.failure_count), failures));
    sections.extend(bullets("Not read", plan.unread.clone()));
    sections.extend(bullets("Warnings", plan.warnings.clone()));
    sections.extend(rollout::behind(group, plan.behind).filter(|_| !is_upgrade));

    let count = |sets: &mut dyn Iterator<Item = &PlanGroup>| sets.map(|set| set.tenants.len()).sum::<usize>();
    let (changing, all) =
        (count(&mut plan.groups.iter().filter(|it| !it.changes.is_empty())), count(&mut plan.groups.iter()));
    let apply = format!("tenantry {command} --plan {}", plan.id);
    sections.push(format!("{changing} of {all} tenants would change. Apply this plan with `{apply}`."));
    sections.join("\n\n")
}

pub async fn propagate(context: &Context, args: PropagateArgs) -> Result<()> {
    start(context, "propagate", args, json!({})).await
}

pub async fn upgrade(context: &Context, UpgradeArgs { rollout, take, dry_run }: UpgradeArgs) -> Result<()> {
    if dry_run {
        return plan(context, PlanArgs { group: rollout.group, tenant: None, upgrade: true, take }).await;
    }
    start(context, "upgrade", rollout, json!({ "take": take })).await
}

async fn start(context: &Context, route: &str, args: PropagateArgs, mut body: Value) -> Result<()> {
    let request = context.api.request(Method::POST, &["app-groups", args.group.as_str(), route]);
    (body["plan_id"], body["confirm_removal"]) = (json!(args.plan), json!(args.confirm_removal));
    let started: Propagation = context.api.send(request.json(&body)).await?.body;
    if args.wait {
        return rollout::follow(context, &started.id).await;
    }
    context
        .out
        .show(&started, |Propagation { id }| format!("Started. Follow it with `tenantry rollout show {id} --wait`."))
}
