//! What Tenantry asks a cluster.

use std::collections::{BTreeMap, BTreeSet};

use futures::future::{BoxFuture, join_all, try_join_all};
use futures::{StreamExt, TryStreamExt, stream};
use kube::api::ListParams;
use serde_json::{Value, json};
use tenantry_domain::cluster::WorkloadId;
use tenantry_domain::cluster::restarts::Event;
use tenantry_domain::cluster::verify::ArgoState;
use tenantry_domain::cluster::workload::{Workload, Workloads};
use tenantry_domain::cluster::{Application, ApplicationSet, Namespace, Object, blockers, without_values};
use tenantry_domain::model::ids::{AppDir, TenantId};
use tenantry_domain::model::kubernetes::{APP_LABEL, AppVolumes, Kind, TENANT_LABEL, list_name};
use tenantry_domain::tenant::Tenant;
use tenantry_domain::{describe, join};

use crate::{Cluster, Error, Scope};

/// Keeps a selector well within the length of a URL.
pub const TENANTS_IN_SELECTOR: usize = 100;
const LISTS_AT_ONCE: usize = 8;

/// Why something of a tenant has not come or gone.
#[derive(Debug, Default)]
pub struct Holdup {
    /// The deepest blocker first.
    pub causes: Vec<String>,
    /// What could not be looked at.
    pub unread: Vec<String>,
}

/// A verb on a kind, or on one object of it.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Right<'a> {
    pub verb: &'static str,
    pub kind: Kind,
    pub scope: Scope<'a>,
    pub name: Option<&'static str>,
}

fn selector(tenants: &[&Tenant]) -> String {
    format!("{TENANT_LABEL} in ({})", join(tenants.iter().map(|it| it.id())))
}

impl Cluster {
    /// One list for each hundred tenants. Applications that people made have no label, so those need the whole list.
    pub async fn argo_states(&self, tenants: &[&Tenant]) -> Result<BTreeMap<TenantId, ArgoState>, Error> {
        let by_label = |tenants: &[&Tenant]| ListParams::default().labels(&selector(tenants));
        let selections = match tenants.iter().any(|tenant| tenant.foreign_set().is_some()) {
            true => vec![ListParams::default()],
            false => tenants.chunks(TENANTS_IN_SELECTOR).map(by_label).collect(),
        };
        self.selected_states(tenants, selections).await
    }

    /// [`Self::argo_states`] with only the Applications that are labelled as one of `apps`.
    pub async fn argo_states_of_apps(
        &self,
        tenants: &[&Tenant],
        apps: &BTreeSet<&AppDir>,
    ) -> Result<BTreeMap<TenantId, ArgoState>, Error> {
        let by_labels = |tenants: &[&Tenant]| {
            ListParams::default().labels(&format!("{},{APP_LABEL} in ({})", selector(tenants), join(apps)))
        };
        self.selected_states(tenants, tenants.chunks(TENANTS_IN_SELECTOR).map(by_labels).collect()).await
    }

    async fn selected_states(
        &self,
        tenants: &[&Tenant],
        selections: Vec<ListParams>,
    ) -> Result<BTreeMap<TenantId, ArgoState>, Error> {
        let lists = selections.into_iter().map(|selection| self.select(Kind::APPLICATION, self.argocd(), selection));
        let applications = concat(lists.collect()).await?;
        let names = Vec::from_iter(tenants.iter().map(|tenant| tenant.cluster_names()));
        let mut states = ArgoState::of_each(&names, &applications);
        for tenant in tenants.iter().filter(|tenant| self.has_hub() && tenant.foreign_set().is_none()) {
            states.entry(tenant.id().clone()).or_default().list = Some(list_name(tenant.id()));
        }
        Ok(states)
    }

    /// The volume claims of some apps of each tenant. For many, one list of all claims costs less than one each.
    pub async fn volumes(&self, asked: &[(&Tenant, Vec<AppDir>)]) -> Result<BTreeMap<TenantId, AppVolumes>, Error> {
        let tenants: Vec<&Tenant> = asked.iter().map(|(tenant, _)| *tenant).collect();
        let scopes = match tenants.len() {
            ..=TENANTS_IN_SELECTOR => tenants.iter().map(|tenant| Scope::Namespace(tenant.namespace())).collect(),
            _ => vec![Scope::Cluster],
        };
        let lists = scopes.into_iter().map(|scope| self.objects(Kind::VOLUME_CLAIM, scope)).collect();
        let (argo_states, listed) = futures::try_join!(self.argo_states(&tenants), concat(lists))?;
        let mut claims: BTreeMap<String, Vec<Object>> = BTreeMap::new();
        listed.into_iter().for_each(|claim| claims.entry(claim.meta.namespace.clone()).or_default().push(claim));

        let of_tenant = |(tenant, apps): &(&Tenant, Vec<AppDir>)| {
            let (argo, claims) =
                (&argo_states[tenant.id()], claims.get(tenant.namespace()).map_or(&[][..], Vec::as_slice));
            let of_app = |dir: &AppDir| {
                let application = tenant.git().apps().find(|(own, _)| *own == dir).map(|(_, app)| &app.application);
                (dir.clone(), application.map(|name| argo.claims_of(name, claims)).unwrap_or_default())
            };
            (tenant.id().clone(), apps.iter().map(of_app).collect())
        };
        Ok(asked.iter().map(of_tenant).collect())
    }

    pub async fn all_applications(&self) -> Result<Vec<Application>, Error> {
        self.list(Kind::APPLICATION, self.argocd()).await
    }

    pub async fn application(&self, name: &str) -> Result<Option<Application>, Error> {
        self.get(Kind::APPLICATION, self.argocd(), name).await
    }

    pub async fn application_set(&self, name: &str) -> Result<Option<ApplicationSet>, Error> {
        self.get(Kind::APPLICATION_SET, self.argocd(), name).await
    }

    pub async fn project(&self, name: &str) -> Result<Option<Value>, Error> {
        self.get(Kind::APP_PROJECT, self.argocd(), name).await
    }

    pub async fn namespace(&self, name: &str) -> Result<Option<Namespace>, Error> {
        self.get(Kind::NAMESPACE, Scope::Cluster, name).await
    }

    pub async fn workloads(&self, scope: Scope<'_>) -> Result<Vec<Object>, Error> {
        Ok(try_join_all(Kind::WORKLOADS.map(|kind| self.objects(kind, scope))).await?.concat())
    }

    /// Those of `wanted` that exist, with one list for each kind in each namespace.
    pub async fn pod_templates(&self, wanted: &BTreeSet<WorkloadId>) -> Result<Workloads, Error> {
        let list = async |(kind, namespace): (Kind, &str)| {
            let listed = self.list::<Workload>(kind, Scope::Namespace(namespace)).await?;
            Ok(Vec::from_iter(listed.into_iter().map(|it| (it.id(kind), it)).filter(|(id, _)| wanted.contains(id))))
        };
        let places = BTreeSet::from_iter(wanted.iter().map(|id| (id.kind, id.namespace.as_str())));
        Ok(concat(places.into_iter().map(list).collect()).await?.into_iter().collect())
    }

    pub async fn node_events(&self) -> Result<Vec<Event>, Error> {
        self.select(Kind::EVENT, Scope::Cluster, ListParams::default().fields("involvedObject.kind=Node")).await
    }

    /// Looks through the tenant's Applications, its ApplicationSet and its namespace.
    pub async fn holdup(&self, tenant: &Tenant, applications: &[&Application]) -> Holdup {
        let (namespace, set_name) = (tenant.namespace(), tenant.foreign_set().unwrap_or(tenant.id().as_str()));
        let kinds = Kind::WORKLOADS.into_iter().chain(Kind::BLOCKERS);
        let lists = join_all(kinds.map(|kind| self.objects(kind, Scope::Namespace(namespace))));
        let (lists, set, namespace) = futures::join!(lists, self.application_set(set_name), self.namespace(namespace));

        let mut holdup = Holdup::default();
        let mut objects: Vec<Object> = lists.into_iter().filter_map(|list| holdup.read(list)).flatten().collect();
        let (set, namespace) = (holdup.read(set).flatten(), holdup.read(namespace).flatten());
        objects.extend(applications.iter().map(|it| Object { kind: Kind::APPLICATION, meta: it.metadata.clone() }));
        objects.extend(set.iter().map(|set| Object { kind: Kind::APPLICATION_SET, meta: set.metadata.clone() }));

        holdup.causes = blockers::find(tenant.id(), &objects);
        holdup.causes.extend(set.iter().flat_map(|set| Some(format!("ApplicationSet {set_name}: {}", set.error()?))));
        for application in applications.iter().filter(|application| application.metadata.is_deleting()) {
            let name = &application.metadata.name;
            holdup.causes.extend(
                application.errors().map(|error| format!("Application {name}: {}", without_values(&error.message))),
            );
        }
        for namespace in namespace.iter().filter(|namespace| namespace.metadata.is_deleting()) {
            let name = &namespace.metadata.name;
            holdup.causes.extend(namespace.complaints().map(|complaint| format!("Namespace {name}: {complaint}")));
        }
        holdup
    }

    /// Asks the cluster's authorizer, and does nothing.
    pub(crate) async fn may(&self, Right { verb, kind, scope, name }: Right<'_>) -> Result<bool, Error> {
        let namespace = if let Scope::Namespace(name) = scope { name } else { "" };
        let (group, resource) = (kind.group(), kind.plural);
        let asked = json!({ "verb": verb, "group": group, "resource": resource, "namespace": namespace, "name": name });
        let review = json!({ "spec": { "resourceAttributes": asked } });
        let asked = if kind.is_of_argocd() { &self.at_argocd() } else { self };
        let reply: Option<Value> = asked.save(Kind::ACCESS_REVIEW, Scope::Cluster, review).await?;
        Ok(reply.is_some_and(|reply| reply["status"]["allowed"] == true))
    }
}

/// Boxed whole, since these futures nest deeper than the compiler allows in callers.
fn concat<'a, T: Send + 'a>(
    lists: Vec<impl Future<Output = Result<Vec<T>, Error>> + Send + 'a>,
) -> BoxFuture<'a, Result<Vec<T>, Error>> {
    Box::pin(stream::iter(lists).buffer_unordered(LISTS_AT_ONCE).try_concat())
}

impl Holdup {
    fn read<T>(&mut self, result: Result<T, Error>) -> Option<T> {
        result.map_err(|error| self.unread.push(describe(&error))).ok()
    }
}
