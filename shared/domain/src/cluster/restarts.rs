//! Pods that were restarted, and whether our commit or a node is the likely reason.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;

use super::{Meta, Object};
use crate::model::applied::{Applied, Commit};
use crate::model::ids::{AppDir, TenantId};

/// How far a node's event may be from a restart and still be offered as its cause.
const NEAR: SignedDuration = SignedDuration::from_mins(10);

/// What Kubernetes, Karpenter and the cluster autoscaler say when a node goes away or stops working.
const DISRUPTIONS: [&str; 11] = [
    "DeletingNode",
    "DisruptionTerminating",
    "InstanceStopping",
    "InstanceTerminating",
    "NodeNotReady",
    "NodeNotSchedulable",
    "Rebooted",
    "RemovingNode",
    "ScaleDown",
    "SpotInterrupted",
    "TerminatingOnInterruption",
];

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Event {
    metadata: Meta,
    pub involved_object: Subject,
    pub reason: String,
    pub message: String,
    #[serde(rename = "type")]
    pub severity: String,
    last_timestamp: Option<Timestamp>,
    event_time: Option<Timestamp>,
    source: Source,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct Subject {
    pub kind: String,
    pub name: String,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
struct Source {
    host: Option<String>,
}

impl Event {
    pub fn at(&self) -> Option<Timestamp> {
        self.last_timestamp.or(self.event_time).or(self.metadata.creation_timestamp)
    }

    pub fn is_stop(&self) -> bool {
        self.involved_object.kind == "Pod" && ["Killing", "Evicted", "Preempted"].contains(&self.reason.as_str())
    }

    pub fn is_disruption(&self) -> bool {
        self.involved_object.kind == "Node" && DISRUPTIONS.contains(&self.reason.as_str())
    }
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct Pod {
    pub metadata: Meta,
    spec: PodSpec,
    status: PodStatus,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct PodSpec {
    node_name: Option<String>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct PodStatus {
    container_statuses: Vec<Container>,
    /// A native sidecar, such as Istio's, is one of these.
    init_container_statuses: Vec<Container>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Container {
    name: String,
    last_state: LastState,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
struct LastState {
    terminated: Option<Termination>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Termination {
    reason: String,
    exit_code: i32,
    finished_at: Option<Timestamp>,
}

/// What was read of one tenant.
pub struct Evidence<'a> {
    pub tenant: &'a TenantId,
    pub applied: &'a Applied,
    pub commit: Option<&'a Commit>,
    pub workloads: &'a [Object],
    pub pods: &'a [Pod],
    pub events: &'a [Event],
    /// `None` if they could not be read.
    pub node_events: Option<&'a [Event]>,
}

struct Restart<'a> {
    at: Timestamp,
    what: String,
    node: Option<&'a str>,
}

impl Evidence<'_> {
    /// For each running app with a pod that restarted or was stopped: when that last happened, and what is known.
    pub fn explain(&self) -> Vec<(AppDir, Timestamp, String)> {
        let mut latest: BTreeMap<&AppDir, Restart<'_>> = BTreeMap::new();
        for (pod, restart) in self.restarts() {
            if let Some(app) = self.app_of(pod).filter(|app| latest.get(app).is_none_or(|it| it.at <= restart.at)) {
                latest.insert(app, restart);
            }
        }
        let line = |(app, restart): (&AppDir, Restart<'_>)| {
            let (commit, node) = (self.about_commit(app, restart.at), self.about_node(&restart));
            (app.clone(), restart.at, format!("{app} restarted: {}. {commit}. {node}.", restart.what))
        };
        latest.into_iter().map(line).collect()
    }

    fn restarts(&self) -> Vec<(&str, Restart<'_>)> {
        let mut restarts = Vec::new();
        for Pod { metadata, spec, status } in self.pods {
            for container in status.container_statuses.iter().chain(&status.init_container_statuses) {
                if let Some(Termination { reason, exit_code, finished_at: Some(at) }) = &container.last_state.terminated
                {
                    let what =
                        format!("{} of pod {} ended ({reason}, exit {exit_code})", container.name, metadata.name);
                    restarts.push((metadata.name.as_str(), Restart { at: *at, what, node: spec.node_name.as_deref() }));
                }
            }
        }
        // A pod that was replaced is known only from its events. Only the kubelet's name the node.
        let of_pods = || self.events.iter().filter(|event| event.involved_object.kind == "Pod");
        for event in self.events.iter().filter(|event| event.is_stop()) {
            let pod = event.involved_object.name.as_str();
            let node = of_pods().filter(|it| it.involved_object.name == pod).find_map(|it| it.source.host.as_deref());
            let what = format!("pod {pod} was stopped ({})", event.message);
            restarts.extend(event.at().map(|at| (pod, Restart { at, what, node })));
        }
        restarts
    }

    /// A pod's name starts with its workload's.
    fn app_of(&self, pod: &str) -> Option<&AppDir> {
        let is_its = |workload: &&Object| pod.strip_prefix(&workload.meta.name).is_some_and(|it| it.starts_with('-'));
        let workload = self.workloads.iter().filter(is_its).max_by_key(|workload| workload.meta.name.len())?;
        let application = workload.meta.application(self.tenant.as_str())?;
        self.applied.apps.iter().find(|(_, app)| app.application == application).map(|(dir, _)| dir)
    }

    fn about_commit(&self, app: &AppDir, at: Timestamp) -> String {
        match self.commit {
            None => "Tenantry has made no commit for this tenant".into(),
            // Kubernetes gives whole seconds.
            Some(commit) if at.as_second() < commit.at.as_second() => {
                format!("That was before Tenantry's last commit, {:.7}", commit.id)
            }
            Some(commit) if commit.touched.contains(app) => format!("Commit {:.7} touched {app}", commit.id),
            Some(commit) => format!("Commit {:.7} did not touch {app}", commit.id),
        }
    }

    fn about_node(&self, restart: &Restart<'_>) -> String {
        let Some(events) = self.node_events else { return "Whether a node was disrupted is not known".into() };
        let is_cause = |event: &&Event| {
            event.is_disruption()
                && event.at().is_some_and(|at| at.duration_until(restart.at).abs() <= NEAR)
                && restart.node.is_none_or(|node| node == event.involved_object.name)
        };
        match (events.iter().find(is_cause), restart.node) {
            (Some(event), node) => format!(
                "{} {} was disrupted then ({}: {})",
                if node.is_some() { "Its node" } else { "Its node is not known, but node" },
                event.involved_object.name,
                event.reason,
                event.message.trim_end_matches('.')
            ),
            (None, Some(node)) => format!("No event shows a disruption of its node {node} then"),
            (None, None) => "No event shows a disruption of any node then".into(),
        }
    }
}
