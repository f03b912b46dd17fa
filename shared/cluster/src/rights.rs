//! Whether the function that asks can reach a plane's cluster, and has the rights that Tenantry needs there.

use futures::future::try_join_all;
use tenantry_domain::cluster::rights_advice;
use tenantry_domain::doctor::Defect;
use tenantry_domain::join;
use tenantry_domain::model::kubernetes::{Kind, TENANT_ROLE};
use tenantry_domain::plane::Plane;

use crate::reads::Right;
use crate::{Cluster, Clusters, Scope};

impl Clusters {
    pub async fn connect_with_rights(&self, plane: &Plane) -> Result<Cluster, Defect> {
        let cluster = self.connect(plane).await.map_err(|error| error.defect(&plane.id))?;
        rights(&cluster, plane).await.map(|()| cluster)
    }
}

async fn rights(cluster: &Cluster, plane: &Plane) -> Result<(), Defect> {
    let right = |verb, kind, scope| Right { verb, kind, scope, name: None };
    let argocd = cluster.argocd();
    let mut needed = vec![
        right("get", Kind::APP_PROJECT, argocd),
        right("get", Kind::VOLUME, Scope::Cluster),
        right("create", Kind::ROLE_BINDING, Scope::Cluster),
        Right { name: Some(TENANT_ROLE), ..right("bind", Kind::CLUSTER_ROLE, Scope::Cluster) },
    ];
    needed.extend(["get", "list", "patch"].map(|verb| right(verb, Kind::APPLICATION, argocd)));
    needed.extend(["get", "patch"].map(|verb| right(verb, Kind::APPLICATION_SET, argocd)));
    needed.extend(["get", "create", "delete"].map(|verb| right(verb, Kind::NAMESPACE, Scope::Cluster)));
    let listed = Kind::WORKLOADS.into_iter().chain(Kind::BLOCKERS).chain([Kind::EVENT]);
    needed.extend(listed.map(|kind| right("list", kind, Scope::Cluster)));

    let answers = try_join_all(needed.iter().map(|&right| cluster.may(right))).await;
    let lacking = needed.iter().zip(answers.map_err(|error| error.defect(&plane.id))?).filter(|(_, may)| !may);
    let place = |kind: Kind| if kind.is_of_argocd() && cluster.has_hub() { " at the hub" } else { "" };
    let lacking = join(lacking.map(|(it, _)| format!("{} {}{}", it.verb, it.kind.plural, place(it.kind))));
    if lacking.is_empty() {
        return Ok(());
    }
    Err(Defect::new(format!("Tenantry may not {lacking}"), rights_advice(&plane.id)))
}
