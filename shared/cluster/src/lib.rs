//! A plane's cluster, through the Kubernetes API. Argo CD is reached the same way, by its custom resources.

mod client;
mod eks;
mod error;
mod reads;
mod rights;
mod writes;

use std::path::PathBuf;

pub use client::{Cluster, Scope};
pub use error::Error;
use kube::config::{Config, KubeConfigOptions, Kubeconfig};
pub use reads::{Holdup, TENANTS_IN_SELECTOR};
use tenantry_domain::Invalid;
use tenantry_domain::cluster::{Address, ContextName};
use tenantry_domain::model::git::is_loopback;
use tenantry_domain::model::request::Status;
use tenantry_domain::plane::Plane;

/// How this installation gets to its planes' clusters.
#[derive(Clone)]
pub enum Clusters {
    /// With the function's role.
    Eks(Box<aws_types::SdkConfig>),
    /// Local mode, with the file from `--kubeconfig`. It has no AWS credentials, so it cannot look up an EKS name.
    Kubeconfig(Option<PathBuf>),
}

impl Clusters {
    /// Refuses a cluster that this installation could not use.
    pub fn admit(&self, cluster: &tenantry_domain::cluster::Cluster, is_built: bool) -> Result<(), Invalid> {
        cluster.check(is_built)?;
        self.admit_context("cluster.context", cluster.address())?;
        let Some(hub) = cluster.hub() else { return Ok(()) };
        if cluster.context.is_some() && hub.context.is_none() {
            return Err(Invalid::new("cluster.argocd.context", "local mode reaches the hub only by a context"));
        }
        self.admit_context("cluster.argocd.context", hub)
    }

    fn admit_context(&self, field: &str, address: Address<'_>) -> Result<(), Invalid> {
        let problem = match (self, address.context) {
            (_, None) => return Ok(()),
            (Self::Eks(_), Some(_)) => "it works only in local mode; give the cluster's eks_name".to_owned(),
            (Self::Kubeconfig(_), Some(context)) => match self.kubeconfig(context) {
                Ok(_) => return Ok(()),
                Err(error) => error.to_string(),
            },
        };
        Err(Invalid::new(field, problem))
    }

    /// Why the plane's changes are not verified, if they are not.
    pub fn why_detached(&self, plane: &Plane) -> Option<&'static str> {
        let is_building = plane.request.status != Status::Success;
        match self {
            _ if !plane.has_cluster() => Some("no cluster"),
            _ if plane.address().context.is_some() => None,
            Self::Kubeconfig(_) => Some("local mode reaches a cluster only by cluster.context"),
            Self::Eks(_) if plane.cluster_name().is_some() || is_building => None,
            Self::Eks(_) => Some("the plane's root has no output cluster_name"),
        }
    }

    /// Makes no call to the cluster. The connection is good for one invocation.
    pub async fn connect(&self, plane: &Plane) -> Result<Cluster, Error> {
        let hub = match plane.hub() {
            Some(hub) => Some(Box::pin(self.config(plane, hub)).await?),
            None => None,
        };
        Cluster::new(Box::pin(self.config(plane, plane.address())).await?, hub, plane.argo_site().namespace)
    }

    async fn config(&self, plane: &Plane, address: Address<'_>) -> Result<Config, Error> {
        let mut config = match (self, address.context, address.eks_name) {
            (Self::Eks(aws), _, Some(name)) => Box::pin(eks::config(aws, name, address)).await?,
            (_, Some(context), _) => {
                let options = KubeConfigOptions { context: Some(context.to_string()), ..Default::default() };
                let config = Config::from_custom_kubeconfig(self.kubeconfig(context)?, &options).await;
                config.map_err(|error| Error::Unusable(format!("the context {context} cannot be used: {error}")))?
            }
            _ => return Err(Error::NotBuilt(plane.id.clone())),
        };
        if config.cluster_url.to_string().parse().is_ok_and(|url| is_loopback(&url)) {
            config.proxy_url = None;
        }
        Ok(config)
    }

    /// Read each time, so that a renewed credential needs no restart.
    fn kubeconfig(&self, context: &ContextName) -> Result<Kubeconfig, Error> {
        let Self::Kubeconfig(Some(path)) = self else {
            return Err(Error::Unusable(format!("the context {context} needs `tenantry dev --kubeconfig FILE`")));
        };
        let file = path.display();
        // A parser's message would quote the file, tokens included.
        let kubeconfig = Kubeconfig::read_from(path)
            .map_err(|_| Error::Unusable(format!("{file} cannot be read as a kubeconfig")))?;
        let names = || kubeconfig.contexts.iter().map(|context| context.name.as_str());
        if !names().any(|name| name == context.as_str()) {
            let known = tenantry_domain::join(names());
            return Err(Error::Unusable(format!("{file} has no context {context}; it has: {known}")));
        }
        Ok(kubeconfig)
    }
}
