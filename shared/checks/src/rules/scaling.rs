//! Updates and autoscalers that leave too few pods.

use super::workload::{Workload, container_name};
use super::{Hits, Tenant};
use crate::Rule;
use crate::tree::Node;

pub fn check(workload: &Workload<'_>, tenant: &Tenant<'_>, hits: &mut Hits) {
    if let Some((node, how)) = capacity_drop(workload) {
        hits.add(Rule::CapacityDrop, &node.place, format!("an update of {workload} {how}"));
    }
    let Some(scaler) = workload.scaler else { return };
    let scaler_name = format!("{} {}", scaler.kind(), scaler.name());
    if let Some(replicas) = workload.object.at("spec.replicas").filter(|replicas| !replicas.is_unknown()) {
        hits.add(
            Rule::HpaFightsReplicas,
            &replicas.place,
            format!("{workload} fixes replicas, which {scaler_name} sets"),
        );
    }
    for (resource, only) in utilization_metrics(scaler) {
        if requests(workload.pod.get("spec"), resource) || has_default_request(tenant, resource) {
            continue;
        }
        let measured = workload
            .containers()
            .iter()
            .chain(workload.sidecars())
            .filter(|it| only.is_none_or(|name| name == container_name(it)));
        for container in measured.filter(|container| !requests(Some(container), resource)) {
            let name = container_name(container);
            let problem = format!("container {name} requests no {resource}, which {scaler_name} scales on");
            hits.add(Rule::HpaWithoutRequests, &container.place, problem);
        }
    }
}

fn capacity_drop<'a>(workload: &Workload<'a>) -> Option<(&'a Node, String)> {
    let object = workload.object;
    let replicas = workload.most_replicas();
    if replicas == Some(0) {
        return None;
    }
    let (update, default) = match object.kind() {
        "Deployment" if object.text_at("spec.strategy.type") == Some("Recreate") => {
            return Some((object.at("spec.strategy.type")?, "stops every pod first".into()));
        }
        "Deployment" => (object.at("spec.strategy.rollingUpdate"), "25%"),
        "Rollout" if let Some(blue_green) = object.at("spec.strategy.blueGreen") => (Some(blue_green), "0"),
        // With a traffic router, the stable pods stay until the canary has taken over.
        "Rollout" if object.at("spec.strategy.canary.trafficRouting").is_none() => {
            (object.at("spec.strategy.canary"), "25%")
        }
        // A StatefulSet cannot surge, so there is nothing to advise.
        _ => return None,
    };
    let setting = |key| update.and_then(|update| update.get(key));
    let unavailable = setting("maxUnavailable").map_or(Some(default), Node::text)?;
    let pods = match unavailable.strip_suffix('%') {
        Some(percent) => u64::from(percent.parse::<u32>().ok()?) * replicas? / 100,
        None => unavailable.parse().ok()?,
    };
    if pods > 0 {
        let how = format!("may stop {pods} of its pods first, as maxUnavailable is {unavailable}");
        return Some((setting("maxUnavailable").or(update).unwrap_or(object), how));
    }
    let surge = setting("maxSurge").filter(|surge| matches!(surge.text(), Some("0" | "0%")))?;
    Some((surge, "must stop a pod first, as maxSurge is 0".into()))
}

/// Each resource that is measured against requests, and the container if only one is measured.
fn utilization_metrics(scaler: &Node) -> Vec<(&str, Option<&str>)> {
    let metrics = scaler.items_at("spec.metrics");
    if scaler.kind() == "HorizontalPodAutoscaler" && scaler.at("spec.metrics").is_none() {
        return vec![("cpu", None)];
    }
    let resources = metrics.iter().filter_map(|metric| metric.get("resource").or(metric.get("containerResource")));
    resources
        .filter(|it| it.text_at("target.type") == Some("Utilization") && !it.get("name").is_some_and(Node::is_unknown))
        .filter_map(|it| Some((it.text_at("name")?, it.text_at("container"))))
        .collect()
}

/// A limit with no request is also the request.
fn requests(owner: Option<&Node>, resource: &str) -> bool {
    let sets = |field| owner.and_then(|owner| owner.at(field)?.get(resource)).is_some();
    sets("resources.requests") || sets("resources.limits")
}

fn has_default_request(tenant: &Tenant<'_>, resource: &str) -> bool {
    let sets = |limit: &Node, field| limit.get(field).and_then(|values| values.get(resource)).is_some();
    let mut limits = tenant.all("LimitRange").flat_map(|range| range.items_at("spec.limits"));
    limits.any(|limit| sets(limit, "defaultRequest") || sets(limit, "default"))
}
