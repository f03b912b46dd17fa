//! Starting a rollout: a propagation, an upgrade or a rollback. All three pass the same guard.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use tenantry_domain::access::Permission;
use tenantry_domain::model::app_changes::AppChanges;
use tenantry_domain::model::ids::{GroupId, RolloutId};
use tenantry_domain::rollout::{Rollout, Scope};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::{groups, rollouts};
use crate::extract::{Body, Id, Precondition};
use crate::model::{GroupRollbackInput, PropagateInput, Propagation, RolloutView, UpgradeInput};
use crate::preview::{Intent, Proposal, Survey};
use crate::problem::atomically;
use crate::{Api, Caller, Problem};

pub fn routes() -> OpenApiRouter<Api> {
    OpenApiRouter::new().routes(routes!(propagate)).routes(routes!(upgrade)).routes(routes!(roll_back_group))
}

struct Start {
    intent: Intent,
    precondition: Precondition,
    plan_id: Option<String>,
    /// The rollout that must be the group's newest.
    newest: Option<RolloutId>,
    confirm_removal: bool,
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
    Body(PropagateInput { plan_id, confirm_removal }): Body<PropagateInput>,
) -> Result<(StatusCode, Json<Propagation>), Problem> {
    let start = Start { intent: Intent::Propagate, precondition, plan_id, newest: None, confirm_removal };
    Ok((
        StatusCode::ACCEPTED,
        Json(Propagation { id: atomically(|| start.run(&api, &id, &caller)).await?.id().clone() }),
    ))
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
    let start = Start { intent: Intent::Upgrade(take), precondition, plan_id, newest: None, confirm_removal };
    Ok((
        StatusCode::ACCEPTED,
        Json(Propagation { id: atomically(|| start.run(&api, &id, &caller)).await?.id().clone() }),
    ))
}

/// Roll the group's newest rollout back, or go back to a version, or take one app back
///
/// The earlier version is copied as a new one, and rolled out with no soak and no approval. Later hand edits stay.
/// Data in deleted volumes does not come back.
#[utoipa::path(post, path = "/v1/app-groups/{id}/rollback", params(Precondition), request_body = Option<GroupRollbackInput>,
    responses((status = ACCEPTED, body = RolloutView)))]
async fn roll_back_group(
    State(api): State<Api>,
    Id(id): Id<GroupId>,
    caller: Caller,
    precondition: Precondition,
    Body(input): Body<GroupRollbackInput>,
) -> Result<(StatusCode, Json<RolloutView>), Problem> {
    let GroupRollbackInput { version, app, take, plan_id, rollout, confirm_removal } = input;
    let intent = Intent::RollBack(Scope { version, app }, take);
    let start = Start { intent, precondition, plan_id, newest: rollout, confirm_removal };
    let rollback = atomically(|| start.run(&api, &id, &caller)).await?;
    Ok((StatusCode::ACCEPTED, Json(rollouts::view(&api, &rollback, rollouts::MOST_NAMED).await?)))
}

impl Start {
    async fn run(&self, api: &Api, id: &GroupId, caller: &Caller) -> Result<Rollout, Problem> {
        let records = api.store.group_records(groups::existing(api, id).await?).await?;
        let (group, state) = (&records.group, &records.ledger);
        self.precondition.check(Some(group.version))?;
        if self.plan_id.as_ref().is_some_and(|plan| plan != &group.plan_id(state)) {
            let now = format!("it is at version {} now, on {} planes", group.version, state.planes().all.len());
            return Err(Problem::conflict(format!("plan_id: {id} has changed since that plan; {now}; plan again")));
        }
        if let Some(newest) =
            state.rolling().newest.as_ref().filter(|newest| self.newest.as_ref().is_some_and(|it| it != *newest))
        {
            return Err(Problem::conflict(format!("rollout: the newest rollout of {id} is {newest} now")));
        }

        let mut proposal = Box::pin(Proposal::of(api, records, &self.intent, caller.ask())).await?;
        if !proposal.riders.is_empty() {
            let riders = tenantry_domain::clip(&proposal.riders.join("; "), 1_500);
            caller.require(Permission::Propagate, &format!("{riders} would ride along, and shipping that"))?;
        }
        if self.confirm_removal {
            caller.require(Permission::Propagate, "confirming a removal")?;
        }
        // A deployer can neither read a plan nor confirm one, so a tenant that would lose something fails by itself.
        if caller.permissions.contains(&Permission::Propagate) {
            let Survey { costs, changes, .. } = Box::pin(proposal.survey_losses(api)).await?;
            let launch = &mut proposal.launch;
            // An upgrade that is carried on brings its confirmation along.
            if self.confirm_removal || !launch.is_confirmed() {
                launch.allow(costs.removal(self.confirm_removal)?);
            }
            launch
                .note_plan(costs.listings(self.confirm_removal), changes.values().flat_map(AppChanges::upgraded_apps));
        }
        api.store.launch(&proposal.records, &proposal.launch).await?;
        Ok(proposal.launch.rollout)
    }
}
