use anyhow::{Result, ensure};
use reqwest::{Method, StatusCode};
use serde::de::DeserializeOwned;
use serde_json::json;
use tenantry_api::model::{PlanDiff, PlanGroup, PlanItem, PlanSummary, PlaneView, Propagation, Skip, TenantView};
use tenantry_domain::join;
use tenantry_domain::model::ids::{GroupId, TenantId};

use super::removing::Removing;
use super::tenant::Work;
use super::{Context, losses, rollout};
use crate::client::{Client, is_refusal};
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
    /// Upgrade only this tenant, with no wave before it
    #[arg(long, conflicts_with = "plan")]
    tenant: Option<TenantId>,
}

#[derive(clap::Args)]
pub struct PropagateArgs {
    pub group: GroupId,
    /// Refuse if the group has changed since this plan
    #[arg(long, value_name = "ID")]
    pub plan: Option<String>,
    #[command(flatten)]
    pub consent: losses::Consent,
    /// Change the tenants whose windows are closed, too, as a rollback always does. The audit log shows that
    #[arg(long)]
    pub ignore_windows: bool,
    /// Wait for the end, through soaks and approvals, and exit 1 unless every tenant succeeds
    #[arg(long)]
    pub wait: bool,
}

/// Which change is planned or started.
pub struct Change {
    /// Its command, and its route.
    pub verb: &'static str,
    /// For a promotion.
    pub from: Option<GroupId>,
    pub version: Option<u64>,
    pub app: Option<String>,
    pub take: Option<String>,
}

impl Change {
    fn forward(upgrade: bool, take: Option<String>) -> Self {
        Self { verb: if upgrade { "upgrade" } else { "propagate" }, from: None, version: None, app: None, take }
    }

    fn query(&self) -> Vec<(&str, Option<String>)> {
        let value = self.from.as_ref().map_or("true", GroupId::as_str);
        let kind = (self.verb, (self.verb != "propagate").then(|| value.to_owned()));
        vec![
            kind,
            ("version", self.version.map(|it| it.to_string())),
            ("app", self.app.clone()),
            ("take", self.take.clone()),
        ]
    }

    fn command(&self, group: &GroupId) -> String {
        let flag = |name: &str, value: Option<String>| maybe(value.map(|value| format!(" --{name} {value}")));
        let to = flag("to", self.version.map(|it| it.to_string()));
        let from = maybe(self.from.as_ref().map(|from| format!(" {from}")));
        format!(
            "{}{from} {group}{to}{}{}",
            self.verb,
            flag("app", self.app.as_ref().map(|apps| apps.replace(',', " "))),
            flag("take", self.take.clone())
        )
    }
}

pub async fn plan(context: &Context, PlanArgs { group, tenant, upgrade, take }: PlanArgs) -> Result<()> {
    show(context, &group, &Change::forward(upgrade, take), tenant).await
}

/// With a `tenant`, its diff.
pub async fn show(
    Context { api, out }: &Context,
    group: &GroupId,
    change: &Change,
    tenant: Option<TenantId>,
) -> Result<()> {
    let query = change.query();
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
    out.show(&whole, |_| describe(group, change, &summary))
}

/// For a rollback, whose tenants need not all get the same version.
fn versions(group: &GroupId, set: &PlanGroup) -> String {
    let from = maybe(set.from_version);
    match set.copy_of {
        _ if set.skipped.is_some() => from,
        _ if &set.to_group != group => format!("{from} -> {} of {}", set.to_version, set.to_group),
        Some(original) => format!("{from} -> {} (copied from {original})", set.to_version),
        None => format!("{from} -> {}", set.to_version),
    }
}

fn describe(group: &GroupId, change: &Change, plan: &PlanSummary) -> String {
    let row = |PlanGroup { skipped, changes, tenants, .. }: &PlanGroup| {
        let change = match skipped {
            Some(Skip::Offboarding) => "skipped: being offboarded".to_owned(),
            Some(Skip::Pinned) => "skipped: pinned".to_owned(),
            Some(Skip::Suspended) => "skipped: suspended".to_owned(),
            Some(Skip::Unaffected) => "skipped: not affected".to_owned(),
            None if changes.is_empty() => "none".to_owned(),
            None => changes.to_string(),
        };
        let more = (tenants.len() > MOST_NAMED).then(|| "…".to_owned());
        [change, tenants.len().to_string(), join(tenants.iter().take(MOST_NAMED).map(ToString::to_string).chain(more))]
    };
    let with_versions = |set: &PlanGroup| {
        let [change, count, tenants] = row(set);
        [change, versions(group, set), count, tenants]
    };
    let mut sections = vec![match change.verb {
        "rollback" => table(["CHANGE", "VERSION", "COUNT", "TENANTS"], plan.groups.iter().map(with_versions)),
        _ => table(["CHANGE", "COUNT", "TENANTS"], plan.groups.iter().map(row)),
    }];
    sections.extend(bullets("Notes", plan.notes.clone()));
    sections.extend(
        (plan.onboardings > 0).then(|| {
            format!("Tenants that would finish onboarding first, which can run Terraform: {}", plan.onboardings)
        }),
    );
    sections.extend((plan.waves.len() > 1).then(|| format!("Tenants in each wave: {}", join(&plan.waves))));

    sections.extend(losses::describe(&plan.losses));
    let failures = plan.failures.iter().map(|it| format!("{}: {}", it.tenant, maybe(it.trouble.error.as_ref())));
    sections.extend(bullets(&format!("{} would fail", plan.failure_count), failures));
    sections.extend(bullets("Warnings", plan.warnings.clone()));
    sections.extend(rollout::behind(group, plan.behind).filter(|_| change.verb == "propagate"));

    let count =
        |sets: &mut dyn Iterator<Item = &PlanGroup>| sets.map(|set| set.tenants.len()).sum::<usize>() + plan.unlisted;
    let (changing, all) =
        (count(&mut plan.groups.iter().filter(|it| !it.changes.is_empty())), count(&mut plan.groups.iter()));
    let guard = maybe(change.from.is_none().then(|| format!(" --plan {}", plan.id)));
    let apply = format!("tenantry {}{guard}", change.command(group));
    sections.push(format!("{changing} of {all} tenants would change. Apply this plan with `{apply}`."));
    sections.join("\n\n")
}

pub async fn propagate(context: &Context, args: PropagateArgs) -> Result<()> {
    go_forward(context, &Change::forward(false, None), args).await
}

pub async fn upgrade(context: &Context, UpgradeArgs { rollout, take, dry_run, tenant }: UpgradeArgs) -> Result<()> {
    if let Some(tenant) = tenant {
        require_member(&context.api, &rollout.group, &tenant).await?;
        let request =
            || context.api.request(Method::POST, &["tenants", tenant.as_str(), "upgrade"]).query(&[("take", &take)]);
        let work = Work { tenant: tenant.clone(), wait: rollout.wait };
        return Removing { work, consent: rollout.consent, dry_run }.send(context, request).await;
    }
    let change = Change::forward(true, take);
    if dry_run {
        show(context, &rollout.group, &change, None).await
    } else {
        go_forward(context, &change, rollout).await
    }
}

async fn require_member(api: &Client, group: &GroupId, id: &TenantId) -> Result<()> {
    let tenant: TenantView = api.get(&["tenants", id.as_str()]).await?;
    let plane: PlaneView = api.get(&["app-planes", tenant.spec.app_plane.as_str()]).await?;
    ensure!(&plane.spec.app_group == group, "{id} follows {}, not {group}", plane.spec.app_group);
    Ok(())
}

async fn go_forward(context: &Context, change: &Change, args: PropagateArgs) -> Result<()> {
    let started: Propagation = start(context, change, &args).await?;
    if args.wait {
        return rollout::follow(context, &started.id).await;
    }
    context
        .out
        .show(&started, |Propagation { id }| format!("Started. Follow it with `tenantry rollout show {id} --wait`."))
}

/// Shows what would be lost, and then starts the rollout.
pub async fn start<T: DeserializeOwned>(
    Context { api, .. }: &Context,
    change: &Change,
    args: &PropagateArgs,
) -> Result<T> {
    let group = args.group.as_str();
    match api.send(api.request(Method::GET, &["app-groups", group, "plan", "losses"]).query(&change.query())).await {
        Ok(reply) => args.consent.seek(&reply.body)?,
        // A deployer cannot read plans. The API then lets no hand edit go.
        Err(error) if is_refusal(&error, StatusCode::FORBIDDEN) => {}
        Err(error) => return Err(error),
    }
    let Change { verb, version, app, take, .. } = change;
    let mut body = json!({ "version": version, "app": app, "take": take });
    (body["plan_id"], body["confirm_removal"]) = (json!(args.plan), json!(args.consent.confirm_removal));
    let windows = [("ignore_windows", args.ignore_windows.then_some(true))];
    Ok(api.send(api.request(Method::POST, &["app-groups", group, verb]).query(&windows).json(&body)).await?.body)
}
