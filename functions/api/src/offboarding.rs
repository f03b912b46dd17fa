//! What offboarding a tenant would remove.

use futures::future::try_join_all;
use serde_json::Value;
use tenantry_cluster::{Cluster, Error, Scope};
use tenantry_domain::describe;
use tenantry_domain::model::kubernetes::Kind;
use tenantry_domain::plane::Plane;
use tenantry_domain::tenant::Tenant;

use crate::Api;
use crate::model::{OffboardingPlan, Volume};

/// A cluster that cannot be read is named in the notes, so that it does not stand in the way of a deletion.
pub async fn plan(api: &Api, tenant: &Tenant, plane: Option<&Plane>) -> OffboardingPlan {
    let (state, name) = (tenant.state(), tenant.namespace());
    let mut plan = OffboardingPlan {
        tenant: tenant.id().clone(),
        protected: tenant.spec().protected,
        apps: state.git().applied.iter().flat_map(|applied| applied.apps.keys().cloned()).collect(),
        namespace: None,
        volumes: Vec::new(),
        destroys_infra: state.life().infra.may_exist,
        infra: state.life().infra.outputs.clone(),
        notes: Vec::new(),
    };
    let Some(plane) = plane else { return plan };
    if let Some(reason) = api.ops.clusters.why_detached(plane) {
        plan.notes.push(format!("{reason}: the namespace stays, and its volumes are not listed"));
        return plan;
    }
    let read = async {
        let cluster = api.ops.clusters.connect(plane).await?;
        Ok::<_, Error>((cluster.namespace(name).await?, volumes(&cluster, name).await?))
    };
    match Box::pin(read).await {
        Ok((None, _)) => {}
        Ok((Some(namespace), volumes)) => {
            plan.volumes = volumes;
            match namespace.belongs_to(&plane.id) {
                true => plan.namespace = Some(name.to_owned()),
                false if namespace.would_be_lost(tenant.cluster_names(), &plane.id) => plan.notes.push(format!(
                    "offboarding will fail, because Argo CD would delete the namespace {name}, \
                     which Tenantry neither made nor adopted"
                )),
                false => plan.notes.push(format!(
                    "the namespace {name} stays, because Tenantry neither made nor adopted it; \
                     of its volume claims, only those that an app made go"
                )),
            }
        }
        Err(error) => {
            plan.namespace = Some(name.to_owned());
            plan.notes.push(format!("the volumes, and whose the namespace is, are not known: {}", describe(&error)));
        }
    }
    plan
}

async fn volumes(cluster: &Cluster, namespace: &str) -> Result<Vec<Volume>, Error> {
    let text = |value: &Value| value.as_str().map(str::to_owned);
    let volume = async |claim: Value| {
        let spec = &claim["spec"];
        let bound: Option<Value> = match spec["volumeName"].as_str().filter(|name| !name.is_empty()) {
            Some(name) => cluster.get(Kind::VOLUME, Scope::Cluster, name).await?,
            None => None,
        };
        Ok(Volume {
            claim: text(&claim["metadata"]["name"]).unwrap_or_default(),
            size: text(&spec["resources"]["requests"]["storage"]),
            storage_class: text(&spec["storageClassName"]),
            reclaim_policy: bound.and_then(|volume| text(&volume["spec"]["persistentVolumeReclaimPolicy"])),
        })
    };
    let claims: Vec<Value> = cluster.list(Kind::VOLUME_CLAIM, Scope::Namespace(namespace)).await?;
    try_join_all(claims.into_iter().map(volume)).await
}
