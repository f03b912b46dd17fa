//! The rules: their ids, and what people are told of each.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// Declares each rule once, as its id, summary, consequence and fix.
macro_rules! rules {
    ($($name:ident = $id:literal { $summary:literal, $consequence:literal, $fix:literal, })*) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
        #[serde(rename_all = "kebab-case")]
        pub enum Rule {
            $($name,)*
        }

        impl Rule {
            pub const ALL: &[Self] = &[$(Self::$name,)*];

            pub fn id(self) -> &'static str {
                match self { $(Self::$name => $id,)* }
            }

            pub fn summary(self) -> &'static str {
                match self { $(Self::$name => $summary,)* }
            }

            pub fn consequence(self) -> &'static str {
                match self { $(Self::$name => $consequence,)* }
            }

            pub fn fix(self) -> &'static str {
                match self { $(Self::$name => $fix,)* }
            }
        }
    };
}

rules! {
    MovingTag = "moving-tag" {
        "An image tag is `latest`, is missing or can be overwritten",
        "Pods of one version can run different code, and a rollback may not bring the old code back.",
        "Use a tag that cannot be overwritten, or a digest.",
    }
    SecretInGit = "secret-in-git" {
        "A Secret's value is in Git",
        "Everyone who can read the template or the tenants repository has the value, and history keeps it.",
        "Keep the value in Secrets Manager, refer to the Secret by name, and replace the exposed value.",
    }
    HardCodedNamespace = "hard-coded-namespace" {
        "A namespace is hard-coded",
        "Every tenant's copy aims at the same namespace, so they collide or Argo CD refuses them.",
        "Leave the namespace out, or write `${{ tenant.namespace }}`.",
    }
    SharedClusterObject = "shared-cluster-object" {
        "A cluster-scoped object has one name for all tenants",
        "Tenants overwrite each other's copy, and offboarding one deletes it for all.",
        "Put `${{ tenant.id }}` in its name, or install it once with the plane.",
    }
    NoReadinessProbe = "no-readiness-probe" {
        "No container of a pod has a readiness probe",
        "A pod gets requests before it can answer them, and a broken version counts as healthy.",
        "Add a `readinessProbe` to the main container.",
    }
    SameProbePath = "same-probe-path" {
        "Liveness and readiness ask one path",
        "When a dependency is slow, every pod is restarted instead of only taken out of service.",
        "Give liveness a path of its own that tests only the process.",
    }
    EarlyLivenessProbe = "early-liveness-probe" {
        "A liveness probe allows under 60 seconds to start, with no startup probe",
        "A pod that starts slowly, as on a busy node, is killed again and again.",
        "Add a `startupProbe` that allows for the slowest start.",
    }
    CapacityDrop = "capacity-drop" {
        "An update lets capacity drop",
        "Old pods stop before new ones are ready, so each release leaves fewer to serve.",
        "Use a rolling update with `maxUnavailable: 0` and a `maxSurge` of 1 or more.",
    }
    HpaWithoutRequests = "hpa-without-requests" {
        "An HPA scales on the utilization of a resource that is not requested",
        "The HPA cannot work out utilization, so it does not scale on it.",
        "Set `resources.requests` for that resource on each container.",
    }
    HpaFightsReplicas = "hpa-fights-replicas" {
        "An autoscaled workload has a fixed `replicas`",
        "Argo CD and the autoscaler undo each other's count, so pods stop under load.",
        "Remove `replicas`, and set the minimum on the autoscaler.",
    }
    NoPdb = "no-pdb" {
        "No PodDisruptionBudget selects a workload",
        "Turning another app off lets Karpenter consolidate nodes, which can evict all of these pods at once.",
        "Add a PodDisruptionBudget with `maxUnavailable: 1` that selects the pods.",
    }
    PdbSelectsNothing = "pdb-selects-nothing" {
        "A PodDisruptionBudget selects no pods",
        "The pods that it was meant for can all be evicted at once.",
        "Make its `selector` match the labels of the pod template.",
    }
    PdbBlocksEviction = "pdb-blocks-eviction" {
        "A PodDisruptionBudget allows no eviction",
        "No node with one of these pods can be drained, so upgrades and consolidation stall.",
        "Use `maxUnavailable: 1`, or run more replicas than `minAvailable`.",
    }
    OneReplica = "one-replica" {
        "A workload can run as one pod",
        "Turning another app off lets Karpenter consolidate nodes, which restarts the only pod and interrupts the app.",
        "Run at least two replicas, with a PodDisruptionBudget of `maxUnavailable: 1`.",
    }
    NoSpread = "no-spread" {
        "Replicas are not spread over nodes",
        "All replicas can land on one node, and go down with it.",
        "Add `topologySpreadConstraints` with `topologyKey: kubernetes.io/hostname`.",
    }
    NoKeepAlive = "no-keep-alive" {
        "A DestinationRule has `maxRequestsPerConnection: 1`",
        "Each request opens a new connection, which adds latency and can use up ports.",
        "Remove the setting, whose default is no limit.",
    }
    NfsThroughSidecar = "nfs-through-sidecar" {
        "NFS traffic may pass an Istio sidecar that can exit first",
        "If the sidecar exits before the app, writes in flight can hang or be lost.",
        "Annotate the pod with `traffic.sidecar.istio.io/excludeOutboundPorts: \"2049\"` \
         or `sidecar.istio.io/nativeSidecar: \"true\"`.",
    }
    DoesNotRender = "does-not-render" {
        "A file is not valid YAML, or Helm or Kustomize fails",
        "Argo CD cannot sync the folder for any tenant, and other findings stay hidden.",
        "Correct what the message names.",
    }
    NothingToDeploy = "nothing-to-deploy" {
        "An app's folder has nothing at its top level",
        "Argo CD reads no subfolder by itself, so it deploys nothing and calls the app healthy.",
        "Move the manifests or the chart up, or add a `kustomization.yaml` that names the overlay.",
    }
    MissingBase = "missing-base" {
        "A base or a local chart dependency is not copied to tenants",
        "Argo CD cannot build the app for any tenant.",
        "Put it in the template's repository, outside the other apps. If the tenants repository has it, turn the app on once the group has a plane.",
    }
    TagIgnored = "tag-ignored" {
        "The app's tag reaches no container, or a digest overrides it",
        "A new tag is reported as deployed while the old code runs.",
        "Put `${{ app.tag }}` where the container's image gets its tag, with no digest.",
    }
    NotUtf8 = "not-utf8" {
        "A manifest, or a file with placeholders, is not UTF-8",
        "Its placeholders stay unfilled, and its images, Secrets and volume claims go unseen.",
        "Save the file as UTF-8.",
    }
}

impl std::fmt::Display for Rule {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.pad(self.id())
    }
}
