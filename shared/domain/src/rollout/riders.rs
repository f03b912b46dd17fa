//! What a deployer's propagation would ship beside the deployer's own tags.

use std::collections::BTreeMap;

use super::{Rollout, RolloutStatus};
use crate::group::{DockerInfo, GroupContent, Ledger, summarize};

/// Each rider in words. `versions` has the released and the completed version, and that of the `newest` rollout.
pub fn riders(
    latest: &GroupContent,
    ledger: &Ledger,
    newest: Option<&Rollout>,
    versions: &BTreeMap<u64, GroupContent>,
) -> Vec<String> {
    let moved = ledger.planes().moved.iter().map(|plane| format!("more than tags (the move of plane {plane})"));
    let mut riders: Vec<String> = moved.collect();
    let Some(released) = ledger.released().version.and_then(|version| versions.get(&version)) else { return riders };

    let with_status =
        |statuses: [RolloutStatus; 2]| newest.filter(|rollout| statuses.contains(&rollout.progress.status));
    let under_way = with_status([RolloutStatus::Running, RolloutStatus::AwaitingApproval]);
    let under_way = under_way.filter(|rollout| rollout.undo().is_none());
    let stopped = with_status([RolloutStatus::Paused, RolloutStatus::Cancelled]);
    let content = |rollout: Option<&Rollout>| versions.get(&rollout?.terms.version);

    // An upgrade that is under way keeps its gates in the rollout that carries it on.
    let shipped = content(under_way.filter(|rollout| rollout.upgrade().is_some())).unwrap_or(released);
    if !shipped.differs_only_in_tags(latest) {
        let latest = GroupContent { delivery: shipped.delivery.clone(), ..latest.clone() };
        riders.push(format!("more than tags ({})", summarize(Some(shipped), &latest)));
    }
    if let Some(paused) = stopped.filter(|rollout| rollout.is_open() && rollout.upgrade().is_some()) {
        riders.push(format!("the upgrade {}, which is paused", paused.terms.id));
    }

    let completed = ledger.released().completed.and_then(|milestone| versions.get(&milestone.version));
    let is_listed = |info: &&DockerInfo| shipped.entry(&info.repository_name).is_some();
    for info @ DockerInfo { repository_name: name, tag, .. } in latest.docker_infos.iter().filter(is_listed) {
        let has_tag = |content: Option<&GroupContent>| {
            content.and_then(|it| it.entry(name)).is_some_and(|it| it.has_tag_of(info))
        };
        if has_tag(Some(released)) || has_tag(completed) || has_tag(content(under_way)) {
            continue;
        }
        match stopped.filter(|&rollout| has_tag(content(Some(rollout)))) {
            Some(rollout) => riders.push(format!("{name}:{tag}, which was stopped in rollout {}", rollout.terms.id)),
            None if ledger.saved().deployer_tags.get(name) == Some(tag) => {}
            None => riders.push(format!("{name}:{tag}, which someone else has saved")),
        }
    }
    riders
}
