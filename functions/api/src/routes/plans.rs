//! Planning a propagation or an upgrade, and starting it.

use std::collections::BTreeMap;

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use futures::future::try_join_all;
use serde::Deserialize;
use tenantry_domain::access::Permission;
use tenantry_domain::group::{Group, GroupState};
use tenantry_domain::ids::{GroupId, PlaneId, TenantId};
use tenantry_domain::manifest::Side;
use tenantry_domain::request::Route;
use tenantry_domain::rollout::Rollout;
use tenantry_domain::tenant::{Tenant, Upgrade};
use tenantry_planner::Purpose;
use tenantry_store::{Store, StoredTenant, Write, new_rollout_id};
use utoipa::IntoParams;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::{groups, planes, tenants};
use crate::extract::{Body, Id, Paging, Params, Precondition};
use crate::model::{PlanDiff, PlanGroup, PlanItem, PlanPage, PlanSummary, PropagateInput, Propagation, UpgradeInput};
use crate::preview::{self, Losses, plan_item};
use crate::problem::atomically;
use crate::{Api, Caller, Problem};

const MOST_LISTED: usize = 200;

pub fn routes() -> OpenApiRouter<Api> {
    OpenApiRouter::new()
        .routes(routes!(plan))
        .routes(routes!(summarize_plan))
        .routes(routes!(diff_plan))
        .routes(routes!(propagate))
        .routes(routes!(upgrade))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Kind {
    /// Plans an upgrade, and not a propagation.
    #[serde(default)]
    upgrade: bool,
    /// For an upgrade, whose lines to keep in each conflict.
    #[param(inline)]
    take: Option<Side>,
}

impl Kind {
    fn upgrade(&self) -> Option<Upgrade> {
        self.upgrade.then_some(Upgrade { take: self.take })
    }
}

/// List what a propagation would do to each tenant
#[utoipa::path(get, path = "/v1/app-groups/{id}/plan", params(Paging, Kind), responses((status = OK, body = PlanPage)))]
async fn plan(
    State(api): State<Api>,
    Id(id): Id<GroupId>,
    Params(paging): Params<Paging>,
    Params(kind): Params<Kind>,
) -> Result<Json<PlanPage>, Problem> {
    let page = paging.page(200)?;
    let group = groups::existing(&api, &id).await?;
    let state = api.store.group_state(&id).await?;
    let ids = page.cut(try_join_all(state.planes.iter().map(|plane| api.store.member_ids(plane))).await?.concat());
    let (tenants, mut items) = (api.store.tenants(&ids.items).await?, Vec::new());
    for id in &state.planes {
        let members: Vec<&Tenant> = tenants.iter().filter(|it| it.plane() == id).map(|it| &**it).collect();
        let plane = planes::existing(&api, id).await?;
        items.extend(preview::plan_items(&api, (&plane, &group), &members, kind.upgrade()).await?);
    }
    items.sort_by(|a, b| a.tenant.cmp(&b.tenant));
    Ok(Json(PlanPage { id: group.plan_id(&state), items, next: ids.next }))
}

#[derive(Default)]
struct Survey {
    tenants: Vec<StoredTenant>,
    /// Only for [`Purpose::ListLosses`].
    items: Vec<PlanItem>,
    losses: Losses,
}

/// All the group's tenants, and what they would lose.
async fn survey(
    api: &Api,
    (group, state): (&Group, &GroupState),
    purpose: Purpose,
    upgrade: Option<Upgrade>,
) -> Result<Survey, Problem> {
    let of_plane = async |id: &PlaneId| {
        let (members, plane) = (api.store.members(id).await?, planes::existing(api, id).await?);
        let tenants: Vec<&Tenant> = members.iter().map(|it| &**it).collect();
        let mut items = match purpose {
            Purpose::ListLosses => preview::plan_items(api, (&plane, group), &tenants, upgrade).await?,
            Purpose::Apply => Vec::new(),
        };
        let upgrades = preview::try_upgrades(api, (&plane, group), (&tenants, &mut items), upgrade.unwrap_or_default());
        let reached = Vec::from_iter(tenants.iter().copied().filter(|it| !it.is_leaving() && it.state.pin.is_none()));
        let (losses, failures) = futures::join!(preview::losses(api, &plane, (group, &reached), purpose), upgrades);
        Ok::<_, Problem>(Survey { tenants: members, items, losses: losses.merge(failures) })
    };
    let (planes, mut whole) = (Vec::from_iter(state.planes.iter().map(|id| Box::pin(of_plane(id)))), Survey::default());
    for Survey { tenants, items, losses } in try_join_all(planes).await? {
        whole.tenants.extend(tenants);
        whole.items.extend(items);
        whole.losses = whole.losses.merge(losses);
    }
    Ok(whole)
}

/// Show the plan as a whole: the tenants by what happens to them, the waves, and what would be lost
#[utoipa::path(get, path = "/v1/app-groups/{id}/plan/summary", params(Kind), responses((status = OK, body = PlanSummary)))]
async fn summarize_plan(
    State(api): State<Api>,
    Id(id): Id<GroupId>,
    Params(kind): Params<Kind>,
) -> Result<Json<PlanSummary>, Problem> {
    let (group, state) = (groups::existing(&api, &id).await?, api.store.group_state(&id).await?);
    let Survey { tenants, items, mut losses } =
        survey(&api, (&group, &state), Purpose::ListLosses, kind.upgrade()).await?;
    let behind = items.iter().filter(|item| !item.behind.is_empty()).count();

    let mut alike: BTreeMap<String, PlanGroup> = BTreeMap::new();
    let mut onboardings = 0;
    for item in items {
        onboardings += usize::from(item.route == Some(Route::Onboarding));
        let key = format!("{:?} {}", item.skipped, item.changes);
        let set =
            alike.entry(key).or_insert(PlanGroup { skipped: item.skipped, changes: item.changes, tenants: Vec::new() });
        set.tenants.push(item.tenant);
    }
    let mut groups: Vec<PlanGroup> = alike.into_values().collect();
    groups.sort_by_key(|set| std::cmp::Reverse(set.tenants.len()));

    let strategy = group.content.delivery.strategy.clone().unwrap_or_default();
    let mut waves = vec![0; strategy.waves.len() + 1];
    strategy
        .assign(tenants.iter().filter_map(|tenant| tenant.as_member()).collect())
        .values()
        .for_each(|&wave| waves[wave] += 1);

    losses.unread.sort();
    losses.unread.dedup();
    Ok(Json(PlanSummary {
        id: group.plan_id(&state),
        version: group.version,
        groups,
        onboardings,
        waves,
        confirmations: losses.confirmations(),
        behind,
        warnings: group.warnings.clone(),
        failure_count: losses.failures.len(),
        failures: losses.failures.into_iter().take(MOST_LISTED).collect(),
        lost_edit_count: losses.edits.len(),
        lost_edits: losses.edits.into_iter().take(MOST_LISTED).collect(),
        unread: losses.unread.into_iter().take(MOST_LISTED).collect(),
    }))
}

/// Show the change to one tenant's files
#[utoipa::path(get, path = "/v1/app-groups/{id}/plan/tenants/{tenant}", params(Kind), responses((status = OK, body = PlanDiff)))]
async fn diff_plan(
    State(api): State<Api>,
    Id((id, tenant)): Id<(GroupId, TenantId)>,
    Params(kind): Params<Kind>,
) -> Result<Json<PlanDiff>, Problem> {
    let (group, tenant) = (groups::existing(&api, &id).await?, tenants::existing(&api, &tenant).await?);
    let plane = planes::existing(&api, tenant.plane()).await?;
    if plane.group() != &id {
        return Err(Problem::not_found("tenant", &format!("{} in {id}", tenant.id)));
    }
    let diff = match plan_item(&tenant, &group).skipped {
        Some(_) => Ok(String::new()),
        None => preview::diff(&api, &plane, preview::aimed_at(&group, &tenant, kind.upgrade())).await?,
    };
    Ok(Json(PlanDiff { trouble: diff.as_ref().err().into(), diff: diff.unwrap_or_default() }))
}

/// Carry the group's present version to all its tenants
///
/// A rollout of the group that has not ended is superseded.
#[utoipa::path(post, path = "/v1/app-groups/{id}/propagate", params(Precondition), request_body = Option<PropagateInput>,
    responses((status = ACCEPTED, body = Propagation)))]
async fn propagate(
    State(api): State<Api>,
    Id(id): Id<GroupId>,
    caller: Caller,
    precondition: Precondition,
    Body(input): Body<PropagateInput>,
) -> Result<(StatusCode, Json<Propagation>), Problem> {
    atomically(|| start(&api, (&id, &precondition), &caller, (&input, None))).await
}

/// Propagate, and also bring running apps and `base/` to the group's template commit and values
///
/// Hand edits are merged. A conflict fails its tenant alone, and writes nothing of it.
#[utoipa::path(post, path = "/v1/app-groups/{id}/upgrade", params(Precondition), request_body = Option<UpgradeInput>,
    responses((status = ACCEPTED, body = Propagation)))]
async fn upgrade(
    State(api): State<Api>,
    Id(id): Id<GroupId>,
    caller: Caller,
    precondition: Precondition,
    Body(UpgradeInput { plan_id, confirm_removal, take }): Body<UpgradeInput>,
) -> Result<(StatusCode, Json<Propagation>), Problem> {
    let input = PropagateInput { plan_id, confirm_removal };
    atomically(|| start(&api, (&id, &precondition), &caller, (&input, Some(Upgrade { take })))).await
}

async fn start(
    api: &Api,
    (id, precondition): (&GroupId, &Precondition),
    caller: &Caller,
    (input, upgrade): (&PropagateInput, Option<Upgrade>),
) -> Result<(StatusCode, Json<Propagation>), Problem> {
    let group = groups::existing(api, id).await?;
    precondition.check(Some(group.version))?;
    let mut state = api.store.group_state(id).await?;
    if input.plan_id.as_ref().is_some_and(|plan| plan != &group.plan_id(&state)) {
        let now = format!("it is at version {} now, on {} planes", group.version, state.planes.len());
        return Err(Problem::conflict(format!("plan_id: {id} has changed since that plan; {now}; plan again")));
    }
    let is_more_than_tags = state.has_unpropagated_edit || state.has_unreleased_edit;
    if is_more_than_tags {
        let what = "propagating more than tags, which someone has saved and not every tenant has yet,";
        caller.require(Permission::Propagate, what)?;
    } else if input.confirm_removal {
        caller.require(Permission::Propagate, "confirming a removal")?;
    }
    // New tags remove nothing, so a deployment is spared the survey.
    if !input.confirm_removal && (is_more_than_tags || upgrade.is_some()) {
        survey(api, (&group, &state), Purpose::Apply, None).await?.losses.require_none()?;
    }
    let mut writes = vec![group.write()?];
    // Rolling an upgrade back must not also take tenants off a version that they had before it.
    if upgrade.is_some() && is_any_tenants_target(api, &group, &state).await? {
        let content = (group.content.clone(), group.warnings.clone());
        let mut copy = Group::next(id, Some(&group), content, &mut state, caller.ask());
        copy.1.summary = format!("upgrade to version {}", group.version);
        writes = Store::group_writes(Some(&group), &copy)?;
    }

    writes.extend(api.store.supersede_newest(&state, caller.ask().now).await?);
    let strategy = group.content.delivery.strategy.clone().unwrap_or_default();
    let mut rollout = Rollout::start(new_rollout_id(), id.clone(), strategy, &mut state, caller.ask());
    (rollout.confirms_removal, rollout.upgrade) = (input.confirm_removal, upgrade);
    writes.extend([state.write()?, Write::new_rollout(&rollout)?]);
    api.store.commit(writes).await?;
    Ok((StatusCode::ACCEPTED, Json(Propagation { id: rollout.id })))
}

async fn is_any_tenants_target(api: &Api, group: &Group, state: &GroupState) -> Result<bool, Problem> {
    for plane in &state.planes {
        let states = api.store.member_states(plane).await?;
        if states.values().flat_map(|it| &it.target).any(|target| target.version() == group.as_version()) {
            return Ok(true);
        }
    }
    Ok(false)
}
