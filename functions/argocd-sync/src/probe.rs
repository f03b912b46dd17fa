//! This function's part of `tenantry doctor`: each plane's cluster and branch, and the secrets that groups share.

use futures::future::join_all;
use tenantry_domain::cluster::secrets::Entry;
use tenantry_domain::doctor::{Check, Defect, Link, Probe};
use tenantry_domain::model::entry::shared_entry_name;
use tenantry_domain::model::failure::Failure;
use tenantry_domain::model::ids::ProbeId;
use tenantry_domain::plane::Plane;
use tenantry_domain::run::Next;
use tenantry_store::{Error, PageRequest};

use crate::ArgoCdSync;

const FUNCTION: &str = "argocd-sync";

impl ArgoCdSync {
    pub(crate) async fn probe(&self, id: &ProbeId) -> Result<Next, Error> {
        let mut checks = vec![self.git.check_secret(FUNCTION).await];
        let planes = self.store.planes(&PageRequest::ALL).await?.page.items;
        let trials = planes.iter().filter(|plane| !plane.is_retired()).map(|plane| self.try_plane(plane));
        checks.extend(join_all(trials).await.into_iter().flatten());
        for group in self.store.groups(&PageRequest::ALL).await?.page.items {
            for app in &group.content.delivery.shared_secrets {
                checks.extend(self.try_secret(&shared_entry_name(&group.id, app)).await);
            }
        }
        Ok(Probe::next(self.store.update_probe(id, |probe| probe.sign(Link::Cluster, &checks)).await?.as_ref()))
    }

    async fn try_plane(&self, plane: &Plane) -> Vec<Check> {
        if let Some(reason) = self.clusters.why_detached(plane) {
            return vec![Check::skipped("cluster", reason).placed(&plane.id, FUNCTION)];
        }
        let cluster = self.clusters.connect_with_rights(plane).await;
        let cluster = cluster.map(|_| "it can be reached, and gives the rights that Tenantry needs".to_owned());
        let git = self.git.open_branch(plane.git()).await.map(|_| "the branch can be read".to_owned());
        let checks = [Check::of("cluster", cluster), Check::of("git read", git.map_err(Defect::from))];
        checks.map(|check| check.placed(&plane.id, FUNCTION)).into()
    }

    /// `None` for a secret that nobody has made.
    async fn try_secret(&self, name: &str) -> Option<Check> {
        let result = match self.secrets.read(name).await.transpose()? {
            Err(error) => Err(Failure::from(&error).into()),
            Ok(value) => match Entry::parse(&value.text) {
                Ok(_) => Ok("it can be read".to_owned()),
                Err(problem) => Err(Defect::new(problem, "Write the secret again")),
            },
        };
        Some(Check::of(format!("{name} as {FUNCTION}"), result))
    }
}
