//! Watching and steering rollouts.

use std::collections::{BTreeMap, BTreeSet};

use axum::extract::State;
use axum::http::StatusCode;
use axum::{Extension, Json};
use futures::future::try_join_all;
use serde::Deserialize;
use tenantry_domain::access::Permission;
use tenantry_domain::model::ids::{GroupId, RolloutId};
use tenantry_domain::rollout::{Command, Counts, Outcome, Rollout, RolloutRow, Stage};
use tenantry_domain::{clip, join};
use tenantry_ops::{Caller, rollouts};
use tenantry_store::{Listing, Page};
use utoipa::IntoParams;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::extract::{Id, Override, Paging, Params};
use crate::model::{FailedTenant, List, RolloutTenant, RolloutView, VOLUMES_DO_NOT_COME_BACK, WaveView};
use crate::{Api, Problem};

/// Of a rollout's failed and pinned tenants.
pub const MOST_NAMED: usize = 1_000;

pub fn routes() -> OpenApiRouter<Api> {
    OpenApiRouter::new()
        .routes(routes!(list_rollouts))
        .routes(routes!(get_rollout, delete_rollout))
        .routes(routes!(list_rollout_tenants))
        .routes(routes!(pause_rollout))
        .routes(routes!(resume_rollout))
        .routes(routes!(approve_rollout))
        .routes(routes!(cancel_rollout))
        .routes(routes!(retry_rollout))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct RolloutFilter {
    app_group: Option<GroupId>,
}

/// List rollouts, newest first
#[utoipa::path(get, path = "/v1/rollouts", params(Paging, RolloutFilter), responses((status = OK, body = List<RolloutView>)))]
async fn list_rollouts(
    State(api): State<Api>,
    Params(paging): Params<Paging>,
    Params(filter): Params<RolloutFilter>,
    Extension(caller): Extension<Caller>,
) -> Result<Json<List<RolloutView>>, Problem> {
    let Listing { mut page, unreadable } = api.ops.store.rollouts(&paging.page(20)?).await?;
    page.items.retain(|rollout| filter.app_group.as_ref().is_none_or(|group| group == &rollout.terms().app_group));
    let may_read = |group| caller.may_read(group) || caller.grants.allows(Permission::ReadRollouts, group);
    let readable = page.items.iter().filter(|rollout| may_read(&rollout.terms().app_group));
    let items = try_join_all(Vec::from_iter(readable.map(|rollout| view(&api, rollout, 20)))).await?;
    Ok(Json(List { items, next: page.next, unreadable }))
}

/// Show a rollout
#[utoipa::path(get, path = "/v1/rollouts/{id}", responses((status = OK, body = RolloutView)))]
async fn get_rollout(State(api): State<Api>, Id(id): Id<RolloutId>) -> Result<Json<RolloutView>, Problem> {
    Ok(Json(view(&api, &*rollouts::existing(&api.ops, &id).await?, MOST_NAMED).await?))
}

/// List how each of a rollout's tenants stands
#[utoipa::path(get, path = "/v1/rollouts/{id}/tenants", params(Paging), responses((status = OK, body = List<RolloutTenant>)))]
async fn list_rollout_tenants(
    State(api): State<Api>,
    Id(id): Id<RolloutId>,
    Params(paging): Params<Paging>,
) -> Result<Json<List<RolloutTenant>>, Problem> {
    let rollout = rollouts::existing(&api.ops, &id).await?;
    let request = paging.page(1_000)?;
    let page = if rollout.has_current_rows() {
        api.ops.store.rollout_row_page(&id, &request).await?
    } else {
        let mut rows = api.ops.store.rollout_standing(&rollout).await?;
        let Page { items: ids, next } = request.cut(rows.iter().map(|row| row.tenant.clone()).collect());
        rows.retain(|row| ids.binary_search(&row.tenant).is_ok());
        Page { items: rows, next }
    };
    Ok(Json(List::new(page.items.into_iter().map(Into::into).collect(), page.next)))
}

/// Delete the record of a rollout that has ended
#[utoipa::path(delete, path = "/v1/rollouts/{id}", responses((status = NO_CONTENT)))]
async fn delete_rollout(State(api): State<Api>, Id(id): Id<RolloutId>) -> Result<StatusCode, Problem> {
    rollouts::delete(&api.ops, &id).await?;
    Ok(StatusCode::NO_CONTENT)
}

type Steered = Result<Json<RolloutView>, Problem>;

/// Start no further wave until it is resumed
///
/// Tenants that are under way finish.
#[utoipa::path(post, path = "/v1/rollouts/{id}/pause", responses((status = OK, body = RolloutView)))]
async fn pause_rollout(State(api): State<Api>, Id(id): Id<RolloutId>, Extension(caller): Extension<Caller>) -> Steered {
    steer(&api, &id, Command::Pause, None, &caller).await
}

/// Go on after a pause
#[utoipa::path(post, path = "/v1/rollouts/{id}/resume", params(Override), responses((status = OK, body = RolloutView)))]
async fn resume_rollout(
    State(api): State<Api>,
    Id(id): Id<RolloutId>,
    Extension(caller): Extension<Caller>,
) -> Steered {
    steer(&api, &id, Command::Resume, None, &caller).await
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Approving {
    /// Refuses the approval unless this is the wave that waits, from 1.
    wave: Option<usize>,
}

/// Start the wave that awaits approval
#[utoipa::path(post, path = "/v1/rollouts/{id}/approve", params(Approving, Override), responses((status = OK, body = RolloutView)))]
async fn approve_rollout(
    State(api): State<Api>,
    Id(id): Id<RolloutId>,
    Params(Approving { wave }): Params<Approving>,
    Extension(caller): Extension<Caller>,
) -> Steered {
    steer(&api, &id, Command::Approve, wave, &caller).await
}

/// End a rollout where it is
///
/// Tenants that are under way finish, and each keeps what it has.
#[utoipa::path(post, path = "/v1/rollouts/{id}/cancel", responses((status = OK, body = RolloutView)))]
async fn cancel_rollout(
    State(api): State<Api>,
    Id(id): Id<RolloutId>,
    Extension(caller): Extension<Caller>,
) -> Steered {
    steer(&api, &id, Command::Cancel, None, &caller).await
}

/// Try only the failed tenants again, and go on from there
#[utoipa::path(post, path = "/v1/rollouts/{id}/retry", params(Override), responses((status = OK, body = RolloutView)))]
async fn retry_rollout(State(api): State<Api>, Id(id): Id<RolloutId>, Extension(caller): Extension<Caller>) -> Steered {
    steer(&api, &id, Command::Retry, None, &caller).await
}

async fn steer(api: &Api, id: &RolloutId, command: Command, at_wave: Option<usize>, caller: &Caller) -> Steered {
    let rollout = rollouts::steer(&api.ops, id, command, at_wave, caller).await?;
    Ok(Json(view(api, &rollout, MOST_NAMED).await?))
}

pub async fn view(api: &Api, rollout: &Rollout, most_named: usize) -> Result<RolloutView, Problem> {
    let (rows, group) =
        (api.ops.store.rollout_standing(rollout).await?, api.ops.store.ledger(&rollout.terms().app_group).await?);
    let failed = rows.iter().filter_map(|row| match &row.outcome {
        Outcome::Failed { error } => Some(FailedTenant { tenant: row.tenant.clone(), trouble: Some(error).into() }),
        _ => None,
    });
    let pinned = rows.iter().filter(|row| matches!(row.outcome, Outcome::Pinned { .. }));
    let wave = |wave| WaveView {
        rules: rollout.rules(wave),
        counts: Counts::of_wave(&rows, wave),
        approved_by: {
            let names =
                BTreeSet::from_iter(rollout.progress().approvals.iter().filter(|it| it.wave == wave).map(|it| &it.by));
            (!names.is_empty()).then(|| join(names))
        },
    };
    let is_rollback = rollout.undo().is_some() || rollout.progress().rolled_back_by.is_some();
    let mut notes = rollout.terms().notes.clone();
    notes.extend(match &rollout.progress().rolled_back_by {
        Some(rollback) if rollout.terms().strategy.auto_rollback => {
            spared(&api.ops.store.rollout_rows(rollback).await?)
        }
        _ => spared(&rows),
    });
    notes.extend(is_rollback.then(|| VOLUMES_DO_NOT_COME_BACK.to_owned()));
    Ok(RolloutView {
        id: rollout.id().clone(),
        kind: rollout.into(),
        app_group: rollout.terms().app_group.clone(),
        version: rollout.terms().version,
        status: rollout.progress().status,
        started_by: rollout.terms().started_by.clone(),
        started_at: rollout.terms().started_at,
        ended_at: rollout.progress().ended_at,
        trouble: rollout.progress().error.as_ref().into(),
        counts: Counts::of(&rows),
        failed_tenants: failed.take(most_named).collect(),
        pinned_tenants: pinned.take(most_named).map(|row| row.tenant.clone()).collect(),
        wave: rollout.progress().wave + 1,
        waves: (0..=rollout.last_wave()).map(wave).collect(),
        soak_until: if let Stage::Soaking { until } = rollout.progress().stage {
            rollout.is_open().then_some(until)
        } else {
            None
        },
        waiting_for: rollout
            .progress()
            .hold
            .clone()
            .or(rollout.due_metrics().filter(|_| rollout.is_open()).and(rollout.progress().unread.clone())),
        pull_requests: rollout.execution().awaits.iter().filter(|_| rollout.awaits_reviews()).cloned().collect(),
        changes: rollout.terms().changes.clone(),
        approved_by: rollout.approvers(),
        is_deployment: rollout.is_deployment(),
        auto_rollback: rollout.terms().strategy.auto_rollback,
        commands: rollout.commands(Counts::of(&rows), &group),
        is_newest: rollout.is_newest(&group),
        can_roll_back: rollout.is_newest(&group) && !is_rollback && rollout.rotation().is_none(),
        is_rollback: rollout.undo().is_some(),
        rollback_of: rollout.undo().and_then(|undo| undo.rollout.clone()),
        rollback_to: rollout.undo().and_then(|undo| undo.source),
        rollback_app: rollout.undo().and_then(|undo| {
            undo.image.as_ref().map(ToString::to_string).or(undo.app.as_ref().map(ToString::to_string))
        }),
        rolled_back_by: rollout.progress().rolled_back_by.clone(),
        notes,
        is_upgrade: rollout.upgrade().is_some(),
        is_rotation: rollout.rotation().is_some(),
        behind: rows.iter().filter(|row| row.is_behind).count(),
    })
}

/// What an automatic rollback left as it was, in words.
fn spared(rows: &[RolloutRow]) -> Vec<String> {
    let mut tenants: BTreeMap<&String, Vec<_>> = BTreeMap::new();
    for row in rows {
        row.spared.iter().for_each(|part| tenants.entry(part).or_default().push(&row.tenant));
    }
    let note = |(part, tenants)| {
        let tenants = clip(&join(tenants), 300);
        format!("The automatic rollback left {part} as it is in {tenants}, where data or hand edits would be lost.")
    };
    tenants.into_iter().map(note).collect()
}
