//! Showing what a propagation, an upgrade, a deployment, a rollback or the rest of a rollout would do.

use std::collections::BTreeMap;

use axum::extract::State;
use axum::{Extension, Json};
use serde::Deserialize;
use tenantry_domain::Invalid;
use tenantry_domain::model::consent::Side;
use tenantry_domain::model::ids::{GroupId, RolloutId, Tag, TenantId};
use tenantry_domain::model::limits::PLAN_SUMMARY_BYTES;
use tenantry_domain::model::request::Route;
use tenantry_domain::rollout::Scope;
use tenantry_domain::tenant::{Target, Tenant};
use tenantry_ops::deployments::{self, Promotion, Wish};
use tenantry_ops::preview::{Depth, Intent, Proposal, Survey};
use tenantry_ops::{Caller, groups};
use tenantry_store::StoredTenant;
use utoipa::IntoParams;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::extract::{Id, Paging, Params};
use crate::model::{FailedTenant, LossList, PlanDiff, PlanGroup, PlanItem, PlanPage, PlanSummary};
use crate::{Api, Problem};

const MOST_LISTED: usize = 200;

pub fn routes() -> OpenApiRouter<Api> {
    OpenApiRouter::new()
        .routes(routes!(plan))
        .routes(routes!(summarize_plan))
        .routes(routes!(list_losses))
        .routes(routes!(diff_plan))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Kind {
    /// Plans an upgrade, and not a propagation.
    #[serde(default)]
    upgrade: bool,
    /// Plans a rollback.
    #[serde(default)]
    rollback: bool,
    /// For a rollback, the version to go back to. For a promotion, the one that must still be released.
    version: Option<u64>,
    /// Plans a promotion from this group.
    promote: Option<GroupId>,
    /// For a rollback, the one app to take back. For a promotion, the only apps to take, with commas between.
    app: Option<String>,
    /// For an upgrade or a rollback, whose lines to keep in each conflict.
    #[param(inline)]
    take: Option<Side>,
    /// Plans a deployment of these tags, as `IMAGE=TAG` with commas between.
    deploy: Option<String>,
    /// Plans what this rollout of the group has yet to do.
    rollout: Option<RolloutId>,
    /// With `rollout`, plans its failed tenants too.
    #[serde(default)]
    retry: bool,
}

fn tags_in(list: &str) -> Result<BTreeMap<String, Tag>, Invalid> {
    let pair = |pair: &str| pair.split_once('=').and_then(|(image, tag)| Some((image.to_owned(), tag.parse().ok()?)));
    let tags: Option<_> = list.split(',').map(pair).collect();
    tags.ok_or_else(|| Invalid::new("deploy", "write it as IMAGE=TAG, with commas between"))
}

impl Kind {
    async fn propose(self, api: &Api, id: &GroupId, caller: &Caller) -> Result<Proposal, Problem> {
        let Self { upgrade, rollback, version, promote, app, take, deploy, rollout, retry } = self;
        let has_others =
            upgrade || rollback || version.is_some() || promote.is_some() || app.is_some() || take.is_some();
        if retry && rollout.is_none() {
            return Err(Invalid::new("retry", "name the rollout too").into());
        }
        if let Some(rollout) = rollout {
            if has_others || deploy.is_some() {
                return Err(Invalid::new("rollout", "leave out all but retry").into());
            }
            let records = api.ops.store.group_records(groups::existing(&api.ops, id).await?).await?;
            return Ok(Box::pin(Proposal::rest_of(&api.ops, records, &rollout, retry)).await?);
        }
        if let Some(list) = deploy {
            if has_others {
                return Err(Invalid::new("deploy", "leave out the other parameters").into());
            }
            return Ok(Box::pin(deployments::propose(&api.ops, id, &Wish::Tags(tags_in(&list)?), caller)).await?);
        }
        if let Some(from) = promote {
            if upgrade || rollback || take.is_some() {
                return Err(Invalid::new("promote", "leave out upgrade, rollback and take").into());
            }
            let apps = app.iter().flat_map(|apps| apps.split(',')).map(str::to_owned).collect();
            return Ok(Box::pin(deployments::propose(
                &api.ops,
                id,
                &Wish::Promotion(Promotion { from, apps, version }),
                caller,
            ))
            .await?);
        }
        let intent = match (upgrade, rollback) {
            (true, true) => return Err(Invalid::new("rollback", "plan either an upgrade or a rollback").into()),
            (_, true) => Intent::RollBack(Scope { version, app }, take),
            _ if version.is_some() || app.is_some() => {
                return Err(Invalid::new("rollback", "set it to true, or leave out version and app").into());
            }
            (true, _) => Intent::Upgrade(take),
            (false, false) => Intent::Propagate,
        };
        let records = api.ops.store.group_records(groups::existing(&api.ops, id).await?).await?;
        Ok(Proposal::of(&api.ops, records, &intent, api.ops.ask(caller)).await?)
    }
}

/// One for each of `tenants`, in their order.
async fn items(
    api: &Api,
    proposal: &Proposal,
    tenants: &[Tenant],
    survey: &mut Survey,
) -> Result<Vec<PlanItem>, Problem> {
    let (group, state) = (&proposal.records.group, &proposal.records.ledger);
    let behind = proposal.behind(&api.ops, tenants).await?;

    let item = |tenant: &Tenant| {
        let marked = proposal.marked(tenant);
        let to = marked.as_ref().ok().and_then(|marked| marked.desired().target.as_ref()).map(Target::version);
        let copy =
            to.as_ref().filter(|to| to.group == group.id).and_then(|to| state.released().lineage.copy(to.version));
        PlanItem {
            tenant: tenant.id().clone(),
            app_plane: tenant.plane().clone(),
            route: marked.is_ok().then(|| tenant.route_for(Route::AppUpdate)),
            skipped: marked.as_ref().err().copied(),
            from_version: tenant.git().version().map(|held| held.version),
            to_version: to.as_ref().map_or(proposal.launch.rollout.terms().version, |to| to.version),
            to_group: to.as_ref().map_or(&group.id, |to| &to.group).clone(),
            copy_of: copy.map(|copy| copy.of),
            behind: behind.get(tenant.id()).into_iter().flatten().map(ToString::to_string).collect(),
            changes: survey.changes.remove(tenant.id()).unwrap_or_default(),
        }
    };
    Ok(tenants.iter().map(item).collect())
}

/// List what a propagation, an upgrade or a rollback would do to each tenant
#[utoipa::path(get, path = "/v1/app-groups/{id}/plan", params(Paging, Kind), responses((status = OK, body = PlanPage)))]
async fn plan(
    State(api): State<Api>,
    Id(id): Id<GroupId>,
    Params(paging): Params<Paging>,
    Params(kind): Params<Kind>,
    Extension(caller): Extension<Caller>,
) -> Result<Json<PlanPage>, Problem> {
    let (page, proposal) = (paging.page(200)?, kind.propose(&api, &id, &caller).await?);
    let (group, state) = (&proposal.records.group, &proposal.records.ledger);
    let ids = groups::fit_page(&page, &group.content).cut(proposal.tenant_ids(&api.ops).await?);
    let tenants = Vec::from_iter(api.ops.store.tenants(&ids.items).await?.into_iter().map(StoredTenant::into_value));
    let mut survey = proposal.survey(&api.ops, &tenants, Depth::Records).await?;
    let items = items(&api, &proposal, &tenants, &mut survey).await?;
    Ok(Json(PlanPage { id: group.plan_id(state), items, next: ids.next }))
}

/// The largest set first. A rollback's also go by version, since its tenants need not all get the same.
fn group_alike(items: Vec<PlanItem>, by_version: bool) -> Vec<PlanGroup> {
    let mut alike: BTreeMap<String, PlanGroup> = BTreeMap::new();
    for PlanItem { tenant, skipped, changes, from_version, to_version, to_group, copy_of, .. } in items {
        let from_version = from_version.filter(|_| by_version);
        let key = format!("{skipped:?} {changes} {from_version:?} {to_group} {to_version}");
        let set = PlanGroup { skipped, changes, from_version, to_version, to_group, copy_of, tenants: Vec::new() };
        alike.entry(key).or_insert(set).tenants.push(tenant);
    }
    let mut groups: Vec<PlanGroup> = alike.into_values().collect();
    groups.sort_by_key(|set| std::cmp::Reverse(set.tenants.len()));
    groups
}

/// Drops the smallest sets that a reply has no room for, and returns how many tenants they had.
fn cut_to_fit(groups: &mut Vec<PlanGroup>) -> usize {
    let (mut bytes, mut unlisted) = (0, 0);
    groups.retain(|set| {
        bytes += serde_json::json!(set.changes).to_string().len();
        let fits = bytes <= PLAN_SUMMARY_BYTES || set.changes.is_empty();
        unlisted += if fits { 0 } else { set.tenants.len() };
        fits
    });
    unlisted
}

/// Show the plan as a whole: the tenants by what happens to them, the waves, and what would be lost
#[utoipa::path(get, path = "/v1/app-groups/{id}/plan/summary", params(Kind), responses((status = OK, body = PlanSummary)))]
async fn summarize_plan(
    State(api): State<Api>,
    Id(id): Id<GroupId>,
    Params(kind): Params<Kind>,
    Extension(caller): Extension<Caller>,
) -> Result<Json<PlanSummary>, Problem> {
    let proposal = kind.propose(&api, &id, &caller).await?;
    let (group, rollout) = (&proposal.records.group, &proposal.launch.rollout);
    let tenants = proposal.tenants(&api.ops).await?;
    let mut survey = proposal.survey(&api.ops, &tenants, Depth::All).await?;
    let items = items(&api, &proposal, &tenants, &mut survey).await?;

    let waves = proposal.wave_sizes(&tenants);
    // The group may have been saved again since a rollout started, and the waves that are through take nobody.
    let is_new = proposal.remaining.is_none();
    let of_waves = rollout.terms().strategy.warnings(&waves).into_iter().filter(|_| is_new);
    let of_group = group.warnings.iter().filter(|_| is_new && rollout.undo().is_none()).cloned();
    let of_tenants = survey.notes.iter().flat_map(|(id, notes)| notes.iter().map(move |note| format!("{id}: {note}")));
    let failure =
        |(tenant, failure): (&TenantId, _)| FailedTenant { tenant: tenant.clone(), trouble: Some(failure).into() };
    let onboardings = items.iter().filter(|item| item.route == Some(Route::Onboarding)).count();
    let behind = items.iter().filter(|item| !item.behind.is_empty()).count();
    let mut groups = group_alike(items, rollout.undo().is_some());
    let unlisted = cut_to_fit(&mut groups);
    let of_reply = (unlisted > 0).then(|| {
        format!("{unlisted} more tenants change, each in its own way. `tenantry plan --json` lists them all.")
    });
    Ok(Json(PlanSummary {
        id: group.plan_id(&proposal.records.ledger),
        version: if is_new { group.version } else { rollout.terms().version },
        onboardings,
        behind,
        groups,
        unlisted,
        warnings: of_waves.chain(of_group).collect(),
        waves,
        losses: survey.costs.list(),
        notes: proposal.launch.notes.iter().cloned().chain(of_reply).chain(of_tenants.take(MOST_LISTED)).collect(),
        failure_count: survey.failures.len(),
        failures: survey.failures.iter().take(MOST_LISTED).map(failure).collect(),
    }))
}

/// Show only what would be lost, which is quicker to find out
#[utoipa::path(get, path = "/v1/app-groups/{id}/plan/losses", params(Kind), responses((status = OK, body = LossList)))]
async fn list_losses(
    State(api): State<Api>,
    Id(id): Id<GroupId>,
    Params(kind): Params<Kind>,
    Extension(caller): Extension<Caller>,
) -> Result<Json<LossList>, Problem> {
    Ok(Json(kind.propose(&api, &id, &caller).await?.survey_losses(&api.ops).await?.costs.list()))
}

/// Show the change to one tenant's files
#[utoipa::path(get, path = "/v1/app-groups/{id}/plan/tenants/{tenant}", params(Kind), responses((status = OK, body = PlanDiff)))]
async fn diff_plan(
    State(api): State<Api>,
    Id((id, tenant)): Id<(GroupId, TenantId)>,
    Params(kind): Params<Kind>,
    Extension(caller): Extension<Caller>,
) -> Result<Json<PlanDiff>, Problem> {
    let diff = kind.propose(&api, &id, &caller).await?.diff(&api.ops, &tenant).await?;
    Ok(Json(PlanDiff { trouble: diff.as_ref().err().into(), diff: diff.unwrap_or_default() }))
}
