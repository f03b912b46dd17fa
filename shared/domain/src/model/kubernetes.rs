//! The kinds, labels and names that Tenantry uses in a cluster.

use std::collections::{BTreeMap, BTreeSet};

use super::ids::{AppDir, PlaneId, TenantId};

pub const TENANT_LABEL: &str = "tenantry.io/tenant";
pub const APP_LABEL: &str = "tenantry.io/app";
/// Marks a namespace as the plane's. Tenantry sets it only on one that it creates; a person sets it to hand one over.
pub const OWNER_LABEL: &str = "tenantry.io/plane";

/// The ClusterRole that Tenantry binds in each namespace of its own.
pub const TENANT_ROLE: &str = "tenantry-tenant";
/// The ResourceQuota of a suspended tenant.
pub const SUSPENSION_QUOTA: &str = "tenantry-suspended";

pub fn project_name(plane: &PlaneId) -> String {
    format!("tenantry-{plane}")
}

/// The plane's root ApplicationSet. A tenant's is named by its id, which never holds two hyphens in a row.
pub fn root_name(plane: &PlaneId) -> String {
    format!("tenantry--{plane}")
}

/// On a hub, the root that makes each tenant's [`list_name`], and its AppProject.
pub fn lists_root_name(plane: &PlaneId) -> String {
    format!("tenantry--{plane}--lists")
}

/// An Application has one destination. So on a hub this one syncs the tenant's ApplicationSet, and the parent takes the
/// rest of the folder to the spoke. No app's folder starts with a hyphen.
pub fn list_name(tenant: &TenantId) -> String {
    format!("{tenant}---list")
}

/// Whether `name` is that of the tenant's parent Application, or of one of its apps.
pub fn is_application_of(tenant: &str, name: &str) -> bool {
    name.split("--").next() == Some(tenant)
}

/// The names of the claims of each app that the cluster was asked about.
pub type AppVolumes = BTreeMap<AppDir, BTreeSet<String>>;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Kind {
    pub name: &'static str,
    pub api_version: &'static str,
    pub plural: &'static str,
}

const fn kind(name: &'static str, api_version: &'static str, plural: &'static str) -> Kind {
    Kind { name, api_version, plural }
}

impl Kind {
    pub const ACCESS_REVIEW: Self =
        kind("SelfSubjectAccessReview", "authorization.k8s.io/v1", "selfsubjectaccessreviews");
    pub const APPLICATION: Self = kind("Application", "argoproj.io/v1alpha1", "applications");
    pub const APPLICATION_SET: Self = kind("ApplicationSet", "argoproj.io/v1alpha1", "applicationsets");
    pub const APP_PROJECT: Self = kind("AppProject", "argoproj.io/v1alpha1", "appprojects");
    pub const CLUSTER_ROLE: Self = kind("ClusterRole", "rbac.authorization.k8s.io/v1", "clusterroles");
    pub const DESTINATION_RULE: Self = kind("DestinationRule", "networking.istio.io/v1beta1", "destinationrules");
    pub const DISRUPTION_BUDGET: Self = kind("PodDisruptionBudget", "policy/v1", "poddisruptionbudgets");
    pub const EVENT: Self = kind("Event", "v1", "events");
    pub const NAMESPACE: Self = kind("Namespace", "v1", "namespaces");
    pub const POD: Self = kind("Pod", "v1", "pods");
    pub const QUOTA: Self = kind("ResourceQuota", "v1", "resourcequotas");
    pub const REPLICA_SET: Self = kind("ReplicaSet", "apps/v1", "replicasets");
    pub const ROLE_BINDING: Self = kind("RoleBinding", "rbac.authorization.k8s.io/v1", "rolebindings");
    pub const SECRET: Self = kind("Secret", "v1", "secrets");
    pub const VOLUME: Self = kind("PersistentVolume", "v1", "persistentvolumes");
    pub const VOLUME_CLAIM: Self = kind("PersistentVolumeClaim", "v1", "persistentvolumeclaims");

    const ROLLOUT: Self = kind("Rollout", "argoproj.io/v1alpha1", "rollouts");
    const DEPLOYMENT: Self = kind("Deployment", "apps/v1", "deployments");
    const STATEFUL_SET: Self = kind("StatefulSet", "apps/v1", "statefulsets");
    const DAEMON_SET: Self = kind("DaemonSet", "apps/v1", "daemonsets");
    const CRON_JOB: Self = kind("CronJob", "batch/v1", "cronjobs");
    const JOB: Self = kind("Job", "batch/v1", "jobs");

    pub const WORKLOADS: [Self; 6] =
        [Self::ROLLOUT, Self::DEPLOYMENT, Self::STATEFUL_SET, Self::DAEMON_SET, Self::CRON_JOB, Self::JOB];
    /// The kinds whose pods read a Secret only once. Each run of a job reads it afresh.
    pub const LONG_RUNNING: [Self; 4] = [Self::ROLLOUT, Self::DEPLOYMENT, Self::STATEFUL_SET, Self::DAEMON_SET];
    /// The kinds whose controllers create pods themselves.
    pub const POD_MAKERS: [Self; 4] = [Self::REPLICA_SET, Self::STATEFUL_SET, Self::DAEMON_SET, Self::JOB];

    /// Beside the workloads, the kinds that are known to hold up a deletion.
    pub const BLOCKERS: [Self; 7] = [
        Self::REPLICA_SET,
        Self::POD,
        Self::VOLUME_CLAIM,
        kind("Service", "v1", "services"),
        kind("ConfigMap", "v1", "configmaps"),
        kind("Ingress", "networking.k8s.io/v1", "ingresses"),
        kind("TargetGroupBinding", "elbv2.k8s.aws/v1beta1", "targetgroupbindings"),
    ];

    /// Whether its objects live where Argo CD runs.
    pub fn is_of_argocd(self) -> bool {
        [Self::APPLICATION, Self::APPLICATION_SET, Self::APP_PROJECT].contains(&self)
    }

    /// The kinds whose objects run containers.
    pub fn with_pods() -> impl Iterator<Item = Self> {
        Self::WORKLOADS.into_iter().chain([Self::REPLICA_SET, Self::POD])
    }

    /// Empty for the core group.
    pub fn group(self) -> &'static str {
        self.api_version.split_once('/').map_or("", |(group, _)| group)
    }

    /// Whether a cluster may lack the kind, and so have none of it.
    pub fn is_optional(self) -> bool {
        ["Rollout", "DestinationRule", "TargetGroupBinding"].contains(&self.name)
    }
}
