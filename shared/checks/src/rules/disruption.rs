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
    let all_pods_are_known = all_pods_are_known(unit, tenant);
    for budget in unit.objects.iter().filter(|object| all_pods_are_known && object.kind() == BUDGET) {
        let mut pods = unit.objects.iter().chain(tenant.objects.iter().map(|(_, it)| *it)).filter_map(pod_template);
        if !pods.any(|pod| may_select(budget, pod)) {
            let place = &budget.at("spec.selector").unwrap_or(budget).place;
            hits.add(Rule::PdbSelectsNothing, place, format!("{BUDGET} {} selects no pods", budget.name()));
        }
    }
}

pub fn blocking_budgets(unit: &Unit<'_>, tenant: &Tenant<'_>, hits: &mut Hits) {
    for budget in unit.objects.iter().filter(|object| object.kind() == BUDGET) {
        if let Some((setting, why)) = why_blocking(budget, unit, tenant) {
            hits.add(Rule::PdbBlocksEviction, &setting.place, format!("{BUDGET} {} {why}", budget.name()));
        }
    }
}

fn why_blocking<'a>(budget: &'a Node, unit: &Unit<'_>, tenant: &Tenant<'_>) -> Option<(&'a Node, String)> {
    // A percentage of unavailable pods rounds up, so any but zero lets one go.
    if let Some(most) = budget.at("spec.maxUnavailable") {
        return matches!(most.text(), Some("0" | "0%")).then(|| (most, "lets no pod be unavailable".to_owned()));
    }
    let least = budget.at("spec.minAvailable")?;
    if least.text() == Some("100%") {
        return Some((least, "needs every pod to be available".to_owned()));
    }
    let workloads = tenant.objects.iter().filter_map(|(_, object)| Workload::new(object, tenant));
    let selected = workloads.filter(|workload| workload.keeps_running() && may_select(budget, workload.pod));
    let pods: u64 = selected.map(|it| it.fewest_replicas().filter(|_| it.has_replicas())).sum::<Option<_>>()?;
    let needed = match least.text()?.strip_suffix('%') {
        Some(percent) => (u64::from(percent.parse::<u32>().ok()?).saturating_mul(pods)).div_ceil(100),
        None => least.number()?,
    };
    let is_blocking = pods > 0 && needed >= pods && all_pods_are_known(unit, tenant);
    is_blocking.then(|| (least, format!("needs {needed} available, of as few as {pods}")))
}

fn all_pods_are_known(unit: &Unit<'_>, tenant: &Tenant<'_>) -> bool {
    match unit.source.app {
        Some(_) => unit.is_complete() && !unit.objects.iter().any(may_run_unseen_pods),
        None => tenant.is_complete && !tenant.objects.iter().any(|(_, object)| may_run_unseen_pods(object)),
    }
}

pub fn may_run_unseen_pods(object: &Node) -> bool {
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
