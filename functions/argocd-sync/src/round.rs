//! One invocation's work on a plane: a look at each tenant, and the verdict that follows from it.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::{StreamExt, stream};
use jiff::SignedDuration;
use tenantry_cluster::{Cluster, TENANTS_IN_SELECTOR};
use tenantry_domain::claim::Phase;
use tenantry_domain::claim::outage::Setback;
use tenantry_domain::cluster::{Finding, Verdict, Watch};
use tenantry_domain::group::{Delivery, GroupContent};
use tenantry_domain::model::failure::Failure;
use tenantry_domain::model::ids::{AppDir, GroupId, TenantId};
use tenantry_domain::model::kubernetes::AppVolumes;
use tenantry_domain::model::request::Route;
use tenantry_domain::plane::Plane;
use tenantry_domain::tenant::{Conclusion, Look, Observation, Tenant};
use tenantry_store::StoredTenant;

use crate::ArgoCdSync;
use crate::batch::{Batch, Shared};
use crate::prepare::leaving_apps;

const TENANTS_AT_ONCE: usize = 16;
/// No tenant's look starts after this. It keeps the invocation well within its timeout and its leases.
pub const ROUND_TIME: Duration = Duration::from_secs(90);

/// After a soak there is nothing to wait for but an autoscaler's passing Progressing.
const RECHECK_PATIENCE: SignedDuration = SignedDuration::from_mins(2);

/// Why a look could not go on. It is the look's finding, and never "gone".
#[derive(Debug, Clone, thiserror::Error)]
pub enum Trouble {
    #[error(transparent)]
    Cluster(Arc<tenantry_cluster::Error>),
    #[error(transparent)]
    Git(Arc<tenantry_gitops::Error>),
    #[error(transparent)]
    Secrets(Arc<tenantry_secrets::Error>),
}

impl From<tenantry_cluster::Error> for Trouble {
    fn from(error: tenantry_cluster::Error) -> Self {
        Self::Cluster(error.into())
    }
}

impl From<tenantry_gitops::Error> for Trouble {
    fn from(error: tenantry_gitops::Error) -> Self {
        Self::Git(error.into())
    }
}

pub struct Round<'a> {
    pub sync: &'a ArgoCdSync,
    pub plane: &'a Plane,
    pub delivery: Delivery,
    /// The targets of the tenants that are being prepared.
    pub versions: BTreeMap<(GroupId, u64), GroupContent>,
    /// Of those, the ones that lose apps whose volume claims nobody has confirmed.
    pub losing: Vec<(&'a Tenant, Vec<AppDir>)>,
    pub volumes: Shared<BTreeMap<TenantId, AppVolumes>>,
    cluster: Shared<Cluster>,
}

fn phase(tenant: &Tenant) -> Option<&Phase> {
    Some(&tenant.work().claim.as_ref()?.phase)
}

impl<'a> Round<'a> {
    pub async fn start(
        sync: &'a ArgoCdSync,
        plane: &'a Plane,
        tenants: &'a [StoredTenant],
    ) -> Result<Self, tenantry_store::Error> {
        let delivery = sync.store.group(plane.group()).await?.map(|it| it.into_value().content.delivery);
        let preparing = tenants.iter().filter(|tenant| phase(tenant) == Some(&Phase::Prepare));
        let targets =
            preparing.clone().filter_map(|tenant| tenant.desired().target.clone()).map(|it| (it.group, it.version));
        let versions = sync.store.group_versions(&targets.collect::<Vec<_>>()).await?;
        let losing = preparing.filter_map(|tenant| Some((&**tenant, leaving_apps(tenant, &versions)?))).collect();
        let (delivery, volumes, cluster) = (delivery.unwrap_or_default(), Shared::default(), Shared::default());
        Ok(Self { sync, plane, delivery, versions, losing, volumes, cluster })
    }

    /// Connects when first asked, so that a change with nothing to prepare reaches Git while the cluster is down.
    pub async fn cluster(&self) -> Result<&Cluster, Trouble> {
        self.cluster.get(async { Ok(self.sync.clusters.connect(self.plane).await?) }).await
    }

    /// Tenants that there was no time for are left out.
    pub async fn look(&self, tenants: &[StoredTenant]) -> BTreeMap<TenantId, Observation> {
        let (mut tenants, end) = (Vec::from_iter(tenants.iter().map(|tenant| &**tenant)), Instant::now() + ROUND_TIME);
        // Otherwise the same tenants would be left out each time.
        fastrand::shuffle(&mut tenants);
        // One adopted tenant needs the list of all Applications, so they share it.
        let (adopted, labelled): (Vec<_>, Vec<_>) = tenants.into_iter().partition(|it| it.foreign_set().is_some());
        let mut batches = Vec::from_iter(labelled.chunks(TENANTS_IN_SELECTOR).chain([&adopted[..]]));
        fastrand::shuffle(&mut batches);
        let mut observations = BTreeMap::new();
        for batch in batches {
            observations.extend(Box::pin(self.look_at_batch(batch, end)).await);
        }
        observations
    }

    async fn look_at_batch(&self, tenants: &[&Tenant], end: Instant) -> Vec<(TenantId, Observation)> {
        let verifying = tenants.iter().copied().filter(|tenant| phase(tenant) == Some(&Phase::Verify));
        let batch = Batch::new(self, verifying.collect());
        let look = async |tenant: &Tenant| {
            if Instant::now() >= end {
                return None;
            }
            let claim = tenant.work().claim.as_ref()?;
            let mut look = Look::default();
            let result = match (&claim.phase, claim.route) {
                (Phase::Prepare, Route::Offboarding) => self.prepare_offboarding(tenant, &mut look).await,
                (Phase::Prepare, _) => self.prepare(tenant, &mut look).await,
                (_, Route::Offboarding) => batch.verify_offboarding(tenant, &mut look).await,
                _ => Box::pin(batch.verify(tenant, &mut look)).await,
            };
            let (now, phase) = (self.sync.clock.now(), claim.phase.clone());
            let is_doomed = look.findings.iter().any(|finding| matches!(finding, Finding::Fatal(_)));
            match result.map_err(|trouble| self.failure(&trouble)) {
                Err(failure) if failure.may_pass() && !is_doomed => {
                    let conclusion = Conclusion::Outage(Setback { failure, patience: self.delivery.deadline() });
                    return Some((tenant.id().clone(), Observation { phase, look, conclusion }));
                }
                Err(failure) => look.findings.push(Finding::Fault(failure)),
                Ok(()) => {}
            }

            let mut watch = claim.watch.clone().unwrap_or_else(|| Watch::until(now + self.patience(tenant)));
            let verdict = match watch.observe(&look.findings, now) {
                _ if claim.phase == Phase::Prepare && look.findings.is_empty() => Verdict::Passed,
                Some(verdict) => verdict,
                None => Verdict::Failed(batch.late(tenant, &look.findings).await),
            };
            Some((tenant.id().clone(), Observation { phase, look, conclusion: Conclusion::Seen(watch, verdict) }))
        };
        let looks: Vec<_> = tenants.iter().map(|tenant| Box::pin(look(tenant))).collect();
        stream::iter(looks).buffer_unordered(TENANTS_AT_ONCE).collect::<Vec<_>>().await.into_iter().flatten().collect()
    }

    /// How long the cluster may take for this tenant.
    pub fn patience(&self, tenant: &Tenant) -> SignedDuration {
        self.delivery.deadline().min(if tenant.is_after_soak() { RECHECK_PATIENCE } else { SignedDuration::MAX })
    }

    fn failure(&self, trouble: &Trouble) -> Failure {
        match trouble {
            Trouble::Cluster(error) => error.failure(&self.plane.id),
            Trouble::Git(error) => Failure::from(&**error),
            Trouble::Secrets(error) => Failure::from(&**error),
        }
    }
}
