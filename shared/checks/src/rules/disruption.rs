//! Whether an app stays up while nodes are drained.

use super::workload::{Workload, pod_template};
use super::{Hits, Tenant};
use crate::Rule;
use crate::render::Unit;
use crate::tree::Node;

const BUDGET: &str = "PodDisruptionBudget";
/// API groups that run no pods of their own, as an operator's may.
const PODLESS_GROUPS: [&str; 6] =
    ["k8s.io", "istio.io", "argoproj.io", "keda.sh", "cert-manager.io", "external-secrets.io"];

pub fn check(workload: &Workload<'_>, unit: &Unit<'_>, tenant: &Tenant<'_>, hits: &mut Hits) {
    let Workload { object, pod, scaler } = workload;
    match workload.fewest_replicas() {
        // What may run no pods at all is not meant to be always up.
        Some(0) => return,
        // A budget or a spread would not help one pod, so they are not asked for as well.
        Some(1) => {
            let own_scaler = scaler.filter(|scaler| unit.objects.iter().any(|own| std::ptr::eq(own, *scaler)));
            let count = match own_scaler {
                Some(scaler) => scaler.at("spec.minReplicas").or(scaler.at("spec.minReplicaCount")).unwrap_or(scaler),
                None => object.at("spec.replicas").unwrap_or(object),
            };
            return hits.add(Rule::OneReplica, &count.place, format!("{workload} can run as a single pod"));
        }
        _ => {}
    }
    // A file that does not parse may hold the budget.
    if unit.is_complete() && !tenant.all(BUDGET).any(|budget| may_select(budget, pod)) {
        hits.add(Rule::NoPdb, &object.place, format!("no {BUDGET} selects the pods of {workload}"));
    }
    let has = |path| pod.at(path).is_some_and(|it| it.is_unknown() || it.items().len() + it.entries().len() > 0);
    if !has("spec.topologySpreadConstraints") && !has("spec.affinity.podAntiAffinity") {
        hits.add(Rule::NoSpread, &object.place, format!("nothing spreads the pods of {workload} over nodes"));
    }
}

pub fn idle_budgets(unit: &Unit<'_>, tenant: &Tenant<'_>, hits: &mut Hits) {
    let all_pods_are_known = match unit.source.app {
        Some(_) => unit.is_complete() && !unit.objects.iter().any(may_run_unseen_pods),
        None => tenant.is_complete && !tenant.objects.iter().any(|(_, object)| may_run_unseen_pods(object)),
    };
    for budget in unit.objects.iter().filter(|object| all_pods_are_known && object.kind() == BUDGET) {
        let mut pods = unit.objects.iter().chain(tenant.objects.iter().map(|(_, it)| *it)).filter_map(pod_template);
        if !pods.any(|pod| may_select(budget, pod)) {
            let place = &budget.at("spec.selector").unwrap_or(budget).place;
            hits.add(Rule::PdbSelectsNothing, place, format!("{BUDGET} {} selects no pods", budget.name()));
        }
    }
}

fn may_run_unseen_pods(object: &Node) -> bool {
    let group = object.text_at("apiVersion").and_then(|version| version.split_once('/')).map_or("", |(group, _)| group);
    group.contains('.') && !object.kind().ends_with("Monitor") && !PODLESS_GROUPS.iter().any(|it| group.ends_with(it))
}

/// An empty selector selects every pod, and a missing one selects none.
fn may_select(budget: &Node, pod: &Node) -> bool {
    let Some(selector) = budget.at("spec.selector") else { return false };
    let label = |key: &str| pod.at("metadata.labels")?.get(key);
    let may_equal =
        |label: &Node, value: &Node| label.text() == value.text() || label.is_unknown() || value.is_unknown();
    let may_hold = |expression: &Node| {
        if expression.descendants().iter().any(|(_, part)| part.is_unknown()) {
            return true;
        }
        let (label, values) = (expression.text_at("key").and_then(label), expression.items_at("values"));
        match expression.text_at("operator") {
            Some("In") => label.is_some_and(|label| values.iter().any(|value| may_equal(label, value))),
            Some("NotIn") => label.is_none_or(|label| values.iter().all(|value| value.text() != label.text())),
            Some("Exists") => label.is_some(),
            Some("DoesNotExist") => label.is_none(),
            _ => true,
        }
    };
    let wanted = selector.get("matchLabels").map_or(&[][..], Node::entries);
    wanted.iter().all(|(key, value)| label(key).is_some_and(|label| may_equal(label, value)))
        && selector.items_at("matchExpressions").iter().all(may_hold)
}
