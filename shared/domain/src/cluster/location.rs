//! Where a plane's cluster is, and where its Argo CD runs.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::Invalid;
use crate::model::argocd::{ArgoNamespace, ArgoSite, Destination};
use crate::model::ids::{checked_string, is_word, require};

checked_string!(ClusterName, |text| {
    require(is_word(text, 100, "-_"), text, "EKS cluster name", "use at most 100 letters, digits, `-` and `_`")
});

checked_string!(ContextName, |text| {
    let holds = (1..=253).contains(&text.len()) && !text.contains(char::is_control);
    require(holds, text, "kubeconfig context", "use a name that `kubectl config get-contexts` lists")
});

checked_string!(Region, |text| require(is_word(text, 40, "-"), text, "region", "use one such as eu-west-1"));

checked_string!(RoleArn, |text| {
    let holds = text.starts_with("arn:") && text.contains(":role/") && is_word(text, 600, ":/+=,.@_-");
    require(holds, text, "role ARN", "use one such as arn:aws:iam::111122223333:role/tenantry")
});

/// A cluster that exists already. With a `plane_root` it has only `argocd` and `destination`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Cluster {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub eks_name: Option<ClusterName>,
    /// By default the installation's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub region: Option<Region>,
    /// The role to assume, for a cluster in another account.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub role_arn: Option<RoleArn>,
    /// In local mode, a context of the kubeconfig.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub context: Option<ContextName>,
    /// How Argo CD knows this cluster. By default it is the one that Argo CD runs in.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub destination: Option<Destination>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub argocd: Option<ArgoCd>,
}

/// With an `eks_name` or a `context`, Argo CD runs in that cluster, the hub. Otherwise it runs in the plane's.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ArgoCd {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub eks_name: Option<ClusterName>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub region: Option<Region>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub role_arn: Option<RoleArn>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub context: Option<ContextName>,
    /// By default `argocd`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub namespace: Option<ArgoNamespace>,
    /// How Argo CD knows the hub itself. EKS's managed Argo CD needs it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub destination: Option<Destination>,
}

/// The way to one API server.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Address<'a> {
    pub eks_name: Option<&'a str>,
    pub region: Option<&'a Region>,
    pub role_arn: Option<&'a RoleArn>,
    pub context: Option<&'a ContextName>,
}

impl Address<'_> {
    fn is_given(self) -> bool {
        self.eks_name.is_some() || self.context.is_some()
    }

    fn check(self, field: &str) -> Result<(), Invalid> {
        if self.eks_name.is_none() && (self.region.is_some() || self.role_arn.is_some()) {
            return Err(Invalid::new(field, "region and role_arn need an eks_name beside them"));
        }
        Ok(())
    }
}

impl ArgoCd {
    fn address(&self) -> Address<'_> {
        let (eks_name, region) = (self.eks_name.as_ref().map(ClusterName::as_str), self.region.as_ref());
        Address { eks_name, region, role_arn: self.role_arn.as_ref(), context: self.context.as_ref() }
    }
}

impl Cluster {
    pub fn address(&self) -> Address<'_> {
        let (eks_name, region) = (self.eks_name.as_ref().map(ClusterName::as_str), self.region.as_ref());
        Address { eks_name, region, role_arn: self.role_arn.as_ref(), context: self.context.as_ref() }
    }

    pub fn hub(&self) -> Option<Address<'_>> {
        self.argocd.as_ref().map(ArgoCd::address).filter(|address| address.is_given())
    }

    pub fn site(&self) -> ArgoSite {
        let argocd = self.argocd.as_ref();
        ArgoSite {
            namespace: argocd.and_then(|it| it.namespace.clone()).unwrap_or_default(),
            destination: self.destination.clone().unwrap_or_default(),
            hub: self.hub().and(argocd).map(|it| it.destination.clone().unwrap_or_default()),
        }
    }

    /// `is_built` says that the plane's root makes the cluster.
    pub fn check(&self, is_built: bool) -> Result<(), Invalid> {
        if !(self.address().is_given() || (is_built && self.argocd.is_some())) {
            return Err(Invalid::new("cluster", "give it an eks_name, or in local mode a context, or leave it out"));
        }
        self.address().check("cluster")?;
        self.argocd.iter().try_for_each(|argocd| argocd.address().check("cluster.argocd"))?;
        let site = self.site();
        match &site.hub {
            Some(_) if self.hub() == Some(self.address()) => {
                Err(Invalid::new("cluster.argocd", "it names the plane's own cluster; keep only its namespace"))
            }
            // The tenants' apps would run on the hub.
            Some(_) if site.is_hub(site.destination.as_str()) => Err(Invalid::new(
                "cluster.destination",
                "give the name or the server by which the hub knows the plane's cluster",
            )),
            None if self.argocd.as_ref().is_some_and(|argocd| argocd.destination.is_some()) => {
                Err(Invalid::new("cluster.argocd.destination", "it is only for a hub; use cluster.destination"))
            }
            _ => Ok(()),
        }
    }
}
