use tenantry_domain::cluster::{bootstrap_advice, rights_advice};
use tenantry_domain::describe;
use tenantry_domain::doctor::Defect;
use tenantry_domain::model::failure::{Code, Failure};
use tenantry_domain::model::ids::PlaneId;

type Cause = Box<dyn std::error::Error + Send + Sync>;

/// None of these says anything about what is, or is not, in the cluster.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Unusable(String),
    #[error("plane {0} has not built its cluster yet")]
    NotBuilt(PlaneId),
    #[error("the cluster answered {status} when asked to {doing}: {message}")]
    Refused { doing: String, status: u16, message: String },
    #[error("the cluster could not be reached to {doing}")]
    Unreachable { doing: String, source: Cause },
}

impl Error {
    /// Whether trying again later can help with nothing changed.
    fn may_pass(&self) -> bool {
        matches!(self, Self::NotBuilt(_) | Self::Unreachable { .. } | Self::Refused { status: 409 | 429 | 500.., .. })
    }

    pub fn fix(&self, plane: &PlaneId) -> String {
        match self {
            Self::Unusable(_) => "Correct the plane's cluster, or Tenantry's right to use it".into(),
            Self::NotBuilt(_) => "Wait for the plane's build, or mend and retry it".into(),
            Self::Refused { status: 401, .. } => {
                "On EKS, give the roles of the api and argocd-sync functions an access \
                entry with the Kubernetes group tenantry. In local mode, renew the kubeconfig's credential"
                    .into()
            }
            Self::Refused { status: 403, .. } => rights_advice(plane),
            Self::Refused { status: 404, .. } => {
                format!(
                    "Install Argo CD, in the namespace argocd unless cluster.argocd names another. {}",
                    bootstrap_advice(plane)
                )
            }
            Self::Refused { .. } => "Mend what the cluster names".into(),
            Self::Unreachable { .. } => "Check the API server, and the network between it and Tenantry".into(),
        }
    }

    pub fn defect(&self, plane: &PlaneId) -> Defect {
        Defect::new(describe(self), self.fix(plane))
    }

    pub fn failure(&self, plane: &PlaneId) -> Failure {
        let code = if self.may_pass() { Code::ClusterUnreachable } else { Code::ClusterAccess };
        Failure::new(code, describe(self), format!("{}. Then retry.", self.fix(plane)))
    }
}
