//! Noticing what has become of a plane's pull requests. A webhook and a sweep both ask the host, and trust no event.

use std::collections::{BTreeMap, BTreeSet};

use tenantry_domain::model::git::{RefName, ReviewRules};
use tenantry_domain::model::ids::{RolloutId, TenantId};
use tenantry_domain::model::review::{PullRequest, RequestState};
use tenantry_domain::plane::Plane;
use tenantry_domain::rollout::{Rollout, RolloutStatus};
use tenantry_domain::tenant::{Fact, ReviewNews};

use crate::{Error, Ops};

/// Who waits for one request.
#[derive(Default)]
struct Waiting {
    request: Option<PullRequest>,
    tenants: Vec<TenantId>,
    rollouts: BTreeSet<RolloutId>,
}

/// One request that cannot be read does not hold up the others.
pub async fn follow(ops: &Ops, plane: &Plane) -> Result<(), Error> {
    let Some(rules) = plane.review_rules() else { return Ok(()) };
    let mut requests = BTreeMap::<RefName, Waiting>::new();
    for (id, state) in ops.store.member_states(&plane.id).await? {
        let Some(review) = &state.git().review else { continue };
        let waiting = requests.entry(review.branch.clone()).or_default();
        waiting.request = waiting.request.take().or(review.request().cloned());
        waiting.rollouts.extend(state.desired().target.as_ref().and_then(|target| target.rollout.clone()));
        waiting.tenants.push(id);
    }
    let mut result = Ok(());
    for (branch, waiting) in requests {
        result = result.and(Box::pin(follow_one(ops, (plane, rules), &branch, waiting)).await);
    }
    result
}

async fn follow_one(
    ops: &Ops,
    (plane, rules): (&Plane, ReviewRules),
    branch: &RefName,
    waiting: Waiting,
) -> Result<(), Error> {
    let (place, unreadable) = ((plane.git(), rules.forge), |error| Error::git("git", error));
    // Read before the host is asked, so that the answer is about no earlier state of theirs.
    let tenants = ops.store.tenants(&waiting.tenants).await?;
    let found = ops.git.pull_request(place, branch, waiting.request).await.map_err(unreadable)?;
    let news = match found.as_ref().map(|found| found.state) {
        Some(RequestState::Merged) => ReviewNews::Merged,
        Some(RequestState::Closed) => ReviewNews::Closed,
        // A run that is under way may be about to open it.
        None if tenants.iter().any(|tenant| !tenant.work().is_idle()) => return Ok(()),
        None => ReviewNews::Closed,
        Some(RequestState::Open) => {
            let mut cancelled = BTreeMap::new();
            for id in &waiting.rollouts {
                let rollout =
                    ops.store.rollout(id).await?.filter(|it| it.progress().status == RolloutStatus::Cancelled);
                cancelled.extend(rollout.and_then(|it| Some((id.clone(), it.progress().ended_at?))));
            }
            ReviewNews::Open {
                tip: ops.git.tip(plane.git()).await.map_err(unreadable)?,
                group: plane.group().clone(),
                cancelled,
            }
        }
    };
    let tenants = ops.store.report(tenants, ops.clock.now(), || Fact::Review(branch, &news)).await?;
    for id in &waiting.rollouts {
        wake_rollout(ops, id).await?;
    }
    match found {
        // A tenant that was retried meanwhile keeps its review, and is about to open the request.
        None if tenants.iter().all(|it| it.git().review.is_none()) => ops.git.discard(place, branch).await,
        Some(found) if found.state != RequestState::Open => ops.git.delete_if_ended(place, branch, found.state).await,
        Some(found) if rules.auto_merge && tenants.iter().all(|it| it.work().awaited() == Some(&found.request.url)) => {
            ops.git.ask_to_merge(place, found).await;
        }
        _ => {}
    }
    Ok(())
}

/// Gives a rollout that awaits pull requests an execution again, once one of its tenants no longer does.
pub async fn wake_rollout(ops: &Ops, id: &RolloutId) -> Result<(), Error> {
    let awaits = ops.store.rollout(id).await?.is_some_and(|rollout| rollout.awaits_reviews());
    if awaits && ops.store.awaited_reviews(&ops.store.rollout_rows(id).await?).await?.is_empty() {
        let wake = |rollout: &mut Rollout| {
            if rollout.awaits_reviews() {
                rollout.renew_execution(ops.clock.now());
            }
        };
        ops.store.update_rollout(id, wake).await?;
    }
    Ok(())
}
