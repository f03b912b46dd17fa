//! What a batch of tenants that are being verified share. Each thing is read once, and only if one of them needs it.

use std::collections::{BTreeMap, BTreeSet};

use tenantry_domain::cluster::verify::ArgoState;
use tenantry_domain::cluster::{ApplicationSet, Finding};
use tenantry_domain::model::failure::{Code, Failure};
use tenantry_domain::model::ids::TenantId;
use tenantry_domain::model::kubernetes::{lists_root_name, root_name};
use tenantry_domain::tenant::Tenant;
use tokio::sync::OnceCell;

use crate::glance;
use crate::revisions::{self, TakenBack};
use crate::round::{ROUND_TIME, Round, Trouble};

/// The result of a read that is made at most once, even if it fails.
pub struct Shared<T>(OnceCell<Result<T, Trouble>>);

impl<T> Default for Shared<T> {
    fn default() -> Self {
        Self(OnceCell::new())
    }
}

impl<T> Shared<T> {
    pub async fn get(&self, read: impl Future<Output = Result<T, Trouble>>) -> Result<&T, Trouble> {
        self.0.get_or_init(|| Box::pin(read)).await.as_ref().map_err(Trouble::clone)
    }
}

/// What Argo CD and Git show of one tenant.
pub struct View {
    pub argo: ArgoState,
    /// Whether `argo` has the Applications that the change does not touch, too.
    pub is_whole: bool,
    pub taken_back: Result<Option<TakenBack>, Trouble>,
}

pub struct Batch<'a> {
    pub round: &'a Round<'a>,
    tenants: Vec<&'a Tenant>,
    views: Shared<BTreeMap<TenantId, View>>,
    roots: Shared<Vec<(String, Option<ApplicationSet>)>>,
    root_refresh: Shared<()>,
}

impl<'a> Batch<'a> {
    pub fn new(round: &'a Round<'a>, tenants: Vec<&'a Tenant>) -> Self {
        let (views, roots, root_refresh) = Default::default();
        Self { round, tenants, views, roots, root_refresh }
    }

    pub async fn view(&self, tenant: &TenantId) -> Result<&View, Trouble> {
        Ok(&self.views.get(self.read_views()).await?[tenant])
    }

    /// Git is read second, so that it has every commit that Argo CD has named.
    async fn read_views(&self) -> Result<BTreeMap<TenantId, View>, Trouble> {
        let Round { sync, plane, .. } = self.round;
        let cluster = self.round.cluster().await?;
        let mut glances = glance::read(cluster, &self.tenants, sync.clock.now() + ROUND_TIME).await?;
        let others = Vec::from_iter(self.tenants.iter().copied().filter(|it| !glances.contains_key(it.id())));
        let mut wholes = cluster.argo_states(&others).await?;
        let changed = self.tenants.iter().filter(|tenant| !tenant.health().is_rechecking());
        let ours: BTreeSet<_> =
            changed.filter_map(|tenant| tenant.health().unverified.as_ref()?.commit.clone()).collect();
        let history = if ours.is_empty() { None } else { Some(sync.git.open_history(plane.git(), ours).await?) };

        let view = |tenant: &&Tenant| {
            let is_whole = wholes.contains_key(tenant.id());
            let mut argo = wholes.remove(tenant.id()).or_else(|| glances.remove(tenant.id())).unwrap_or_default();
            let taken_back = revisions::compare(history.as_ref(), tenant, &mut argo);
            (tenant.id().clone(), View { argo, is_whole, taken_back: taken_back.map_err(Trouble::from) })
        };
        Ok(tokio::task::block_in_place(|| self.tenants.iter().map(view).collect()))
    }

    /// The plane's root ApplicationSet, and on a hub its second, each with its name.
    pub async fn roots(&self) -> Result<&[(String, Option<ApplicationSet>)], Trouble> {
        let read = async {
            let (plane, cluster, mut roots) = (self.round.plane, self.round.cluster().await?, Vec::new());
            for name in
                [Some(root_name(&plane.id)), plane.hub().map(|_| lists_root_name(&plane.id))].into_iter().flatten()
            {
                roots.push((name.clone(), cluster.application_set(&name).await?));
            }
            Ok(roots)
        };
        Ok(self.roots.get(read).await?)
    }

    /// Has the roots look at Git again, for tenants that came or went.
    pub async fn refresh_roots(&self) -> Result<(), Trouble> {
        let refresh = async {
            for (name, root) in self.roots().await? {
                if root.as_ref().is_some_and(|root| !root.awaits_refresh()) {
                    self.round.cluster().await?.refresh_set(name).await?;
                }
            }
            Ok(())
        };
        self.root_refresh.get(refresh).await.copied()
    }

    /// The failure of a tenant whose deadline has passed, with the deepest cause that can be found.
    pub async fn late(&self, tenant: &Tenant, findings: &[Finding]) -> Failure {
        let mut reasons = Finding::summary(findings);
        if self.tenants.iter().any(|verifying| verifying.id() == tenant.id())
            && let (Ok(cluster), Ok(view)) = (self.round.cluster().await, self.view(tenant.id()).await)
        {
            let applications: Vec<_> = view.argo.applications.values().collect();
            let holdup = cluster.holdup(tenant, &applications).await;
            reasons.splice(0..0, holdup.causes.into_iter().take(3));
        }
        let (seconds, id) = (self.round.patience(tenant).as_secs(), tenant.id());
        let what = if tenant.is_after_soak() { "its apps healthy after the soak," } else { "the change" };
        Failure::new(
            Code::DeadlinePassed,
            format!("the cluster did not show {what} within {seconds} s: {}", reasons.join("; ")),
            format!(
                "`tenantry diagnose {id}` shows more. Mend the cause, or raise the group's deadline_seconds, then retry."
            ),
        )
    }
}
