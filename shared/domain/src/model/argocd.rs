//! Where Argo CD keeps a plane's objects, and how it addresses the plane's cluster.

use super::ids::{checked_string, is_dns_label, require};

checked_string!(
    /// A cluster as Argo CD knows it: by its name there, its URL, or for EKS's managed Argo CD its ARN.
    Destination,
    |text| {
        // Argo CD would read braces as a template, and `*` or `!` as a pattern in the AppProject.
        let holds = (1..=253).contains(&text.len()) && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_.:/@".contains(c));
        require(holds, text, "destination", "use a name or a server that `argocd cluster list` shows")
    }
);

checked_string!(ArgoNamespace, |text| {
    require(is_dns_label(text, 63), text, "namespace", "use at most 63 lower-case letters, digits and hyphens")
});

impl Destination {
    /// The field of an Application's `destination` that takes it.
    pub fn key(&self) -> &'static str {
        if ["https://", "http://", "arn:"].iter().any(|start| self.0.starts_with(start)) { "server" } else { "name" }
    }
}

impl Default for Destination {
    fn default() -> Self {
        Self("https://kubernetes.default.svc".into())
    }
}

impl Default for ArgoNamespace {
    fn default() -> Self {
        Self("argocd".into())
    }
}

/// Each tenant's ApplicationSet is written for it.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct ArgoSite {
    pub namespace: ArgoNamespace,
    pub destination: Destination,
    /// How Argo CD knows its own cluster, if that is not the plane's.
    pub hub: Option<Destination>,
}

impl ArgoSite {
    /// Whether an Application with this server or cluster name deploys to a hub.
    pub fn is_hub(&self, target: &str) -> bool {
        self.hub
            .as_ref()
            .is_some_and(|hub| [hub.as_str(), Destination::default().as_str(), "in-cluster"].contains(&target))
    }
}
