//! What Tenantry changes in a cluster itself. Everything else goes through Git.

use jiff::Timestamp;
use serde::de::IgnoredAny;
use serde_json::{Value, json};
use tenantry_domain::cluster::Meta;
use tenantry_domain::cluster::suspension::Quota;
use tenantry_domain::model::ids::{PlaneId, TenantId};
use tenantry_domain::model::kubernetes::{Kind, OWNER_LABEL, TENANT_LABEL, TENANT_ROLE};

use crate::{Cluster, Error, Scope};

impl Cluster {
    /// Without this, Argo CD finds a commit only at its next poll, minutes later.
    pub async fn refresh(&self, application: &str) -> Result<(), Error> {
        let request = ("argocd.argoproj.io/refresh", "normal");
        self.annotate((Kind::APPLICATION, self.argocd(), application), request).await
    }

    pub async fn refresh_set(&self, name: &str) -> Result<(), Error> {
        let request = ("argocd.argoproj.io/application-set-refresh", "true");
        self.annotate((Kind::APPLICATION_SET, self.argocd(), name), request).await
    }

    /// Returns whether it made the namespace. One that exists is left as it is.
    pub async fn create_namespace(&self, name: &str, tenant: &TenantId, plane: &PlaneId) -> Result<bool, Error> {
        let metadata = json!({
            "name": name,
            "labels": { OWNER_LABEL: plane, TENANT_LABEL: tenant },
            // No commit can take a customer's namespace away, whatever the template says.
            "annotations": { "argocd.argoproj.io/sync-options": "Prune=false,Delete=false" },
        });
        Ok(self.save::<IgnoredAny>(Kind::NAMESPACE, Scope::Cluster, json!({ "metadata": metadata })).await?.is_some())
    }

    /// Gives Tenantry its rights over Secrets and leftovers in a namespace that is its own.
    pub async fn bind_rights(&self, namespace: &str) -> Result<(), Error> {
        let rbac = Kind::ROLE_BINDING.group();
        let binding = json!({
            "metadata": { "name": TENANT_ROLE },
            "roleRef": { "apiGroup": rbac, "kind": "ClusterRole", "name": TENANT_ROLE },
            "subjects": [{ "apiGroup": rbac, "kind": "Group", "name": "tenantry" }],
        });
        self.save::<IgnoredAny>(Kind::ROLE_BINDING, Scope::Namespace(namespace), binding).await.map(drop)
    }

    /// One that exists is left as it is.
    pub async fn create_quota(&self, namespace: &str) -> Result<(), Error> {
        self.save::<IgnoredAny>(Kind::QUOTA, Scope::Namespace(namespace), Quota::manifest()).await.map(drop)
    }

    /// A controller whose pods were refused waits up to 17 minutes before it tries again, unless its object changes.
    pub async fn wake(&self, kind: Kind, object: &Meta, now: Timestamp) -> Result<(), Error> {
        let annotation = ("tenantry.io/resumed-at", &*format!("{now:.0}"));
        self.annotate((kind, Scope::Namespace(&object.namespace), &object.name), annotation).await
    }

    /// Returns false if someone else has just made a Secret of that name.
    pub async fn save_secret(&self, namespace: &str, manifest: Value) -> Result<bool, Error> {
        Ok(self.save::<IgnoredAny>(Kind::SECRET, Scope::Namespace(namespace), manifest).await?.is_some())
    }
}
