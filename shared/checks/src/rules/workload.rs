//! An object that runs pods, and what scales it.

use super::Tenant;
use crate::tree::Node;

pub struct Workload<'a> {
    pub object: &'a Node,
    /// The pod's `metadata` and `spec`.
    pub pod: &'a Node,
    /// A HorizontalPodAutoscaler, or KEDA's ScaledObject.
    pub scaler: Option<&'a Node>,
}

pub fn pod_template(object: &Node) -> Option<&Node> {
    match object.kind() {
        "Deployment" | "StatefulSet" | "DaemonSet" | "Rollout" | "ReplicaSet" | "Job" => object.at("spec.template"),
        "CronJob" => object.at("spec.jobTemplate.spec.template"),
        "Pod" => Some(object),
        _ => None,
    }
}

impl<'a> Workload<'a> {
    /// `None` also for a Deployment that only lends its pod template to a Rollout.
    pub fn new(object: &'a Node, tenant: &Tenant<'a>) -> Option<Self> {
        let is_meant = |reference: Option<&Node>| {
            reference.is_some_and(|reference| {
                reference.text_at("name") == Some(object.name())
                    && reference.text_at("kind").unwrap_or("Deployment") == object.kind()
            })
        };
        let pod = match object.at("spec.workloadRef").filter(|_| object.kind() == "Rollout") {
            Some(lender) => pod_template(tenant.named(lender.kind(), lender.text_at("name")?)?)?,
            None => pod_template(object)?,
        };
        if tenant.all("Rollout").any(|rollout| is_meant(rollout.at("spec.workloadRef"))) {
            return None;
        }
        let mut scalers = tenant.all("HorizontalPodAutoscaler").chain(tenant.all("ScaledObject"));
        Some(Self { object, pod, scaler: scalers.find(|scaler| is_meant(scaler.at("spec.scaleTargetRef"))) })
    }

    pub fn keeps_running(&self) -> bool {
        self.has_replicas() || self.object.kind() == "DaemonSet"
    }

    pub fn has_replicas(&self) -> bool {
        matches!(self.object.kind(), "Deployment" | "StatefulSet" | "Rollout")
    }

    pub fn containers(&self) -> &'a [Node] {
        self.pod.items_at("spec.containers")
    }

    /// The init containers that keep running beside the others.
    pub fn sidecars(&self) -> impl Iterator<Item = &'a Node> {
        self.pod.items_at("spec.initContainers").iter().filter(|it| it.text_at("restartPolicy") == Some("Always"))
    }

    pub fn fewest_replicas(&self) -> Option<u64> {
        match self.scaler {
            Some(keda) if keda.kind() == "ScaledObject" => keda.number_or("spec.minReplicaCount", 0),
            Some(hpa) => hpa.number_or("spec.minReplicas", 1),
            None => self.object.number_or("spec.replicas", 1),
        }
    }

    pub fn most_replicas(&self) -> Option<u64> {
        match self.scaler {
            Some(keda) if keda.kind() == "ScaledObject" => keda.number_or("spec.maxReplicaCount", 100),
            Some(hpa) => hpa.at("spec.maxReplicas")?.number(),
            None => self.fewest_replicas(),
        }
    }
}

impl std::fmt::Display for Workload<'_> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{} {}", self.object.kind(), self.object.name())
    }
}

pub fn container_name(container: &Node) -> &str {
    container.text_at("name").unwrap_or("with no name")
}
