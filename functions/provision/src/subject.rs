//! A tenant or a plane that is due a build, and reporting on that.

use tenantry_domain::build_order::Order;
use tenantry_domain::claim::{Claim, Phase};
use tenantry_domain::manifest::Library;
use tenantry_domain::model::failure::{Code, Failure};
use tenantry_domain::model::ids::{GroupId, TenantId};
use tenantry_domain::model::request::{Action, Route, Status};
use tenantry_domain::plane::Plane;
use tenantry_domain::provisioning::{BuildNews, BuildReport, Infra};
use tenantry_domain::run::Run;
use tenantry_domain::tenant::{StepResult, Tenant};
use tenantry_store::{Error, Store, StoredTenant};

use crate::Provision;

pub struct Subject {
    /// `None` for the plane itself.
    tenant: Option<StoredTenant>,
    /// `None` once another run has taken it over.
    pub claim: Option<Claim>,
    pub infra: Infra,
    pub due: Due,
    pub was_taken_over: bool,
    /// Whether a build may have made something before this round.
    had_infra: bool,
    /// The phase that follows an apply.
    after_apply: Phase,
}

#[derive(Clone)]
pub enum Due {
    Now(Order),
    /// The plane's cluster is still being built.
    Later,
    Never(Failure),
}

impl Subject {
    /// `held` are the run's tenants.
    pub async fn all(store: &Store, run: &Run, plane: &Plane, held: Vec<StoredTenant>) -> Result<Vec<Self>, Error> {
        let has_tenants = store.member_count(&plane.id).await? > 0;
        let latest = (plane.group().clone(), store.ledger(plane.group()).await?.saved().latest_version);
        let version = |tenant: Option<&StoredTenant>| -> (GroupId, u64) {
            let target = tenant.and_then(|tenant| tenant.desired().target.as_ref());
            target.map_or_else(|| latest.clone(), |target| (target.group.clone(), target.version))
        };
        let tenants: Vec<Option<StoredTenant>> = match run.route {
            Route::Plane => vec![None],
            _ => held.into_iter().map(Some).collect(),
        };
        let versions: Vec<_> = tenants.iter().map(|tenant| version(tenant.as_ref())).collect();
        let library = Library { versions: store.group_versions(&versions).await?, ..Library::default() };

        let subject = |(tenant, (group, version)): (Option<StoredTenant>, (GroupId, u64))| {
            let (claim, infra, takeovers) = match &tenant {
                Some(tenant) => (&tenant.work().claim, &tenant.life().infra, tenant.work().takeovers),
                None => (&plane.state.claim, &plane.state.infra, plane.state.takeovers),
            };
            let claim = claim.clone().filter(|claim| claim.is_building_for(&run.id))?;
            let order = library
                .version(&group, version)
                .and_then(|group| Order::new(claim.action(), plane, has_tenants, tenant.as_deref(), group));
            let due = order.map_or_else(Due::Never, |order| due(order, &claim, plane, tenant.as_deref()));
            Some(Self {
                infra: infra.clone(),
                had_infra: infra.may_exist,
                was_taken_over: takeovers > 0,
                after_apply: if tenant.is_some() { plane.phase_before_push() } else { Phase::Done },
                tenant,
                claim: Some(claim),
                due,
            })
        };
        Ok(tenants.into_iter().zip(versions).filter_map(subject).collect())
    }

    pub fn tenant(&self) -> Option<&str> {
        self.tenant.as_ref().map(|tenant| tenant.id().as_str())
    }

    /// Tells the state, if the run still holds it. That also keeps its lease alive.
    pub async fn report(&mut self, provision: &Provision, run: &Run, news: BuildNews) -> Result<(), Error> {
        let (store, now) = (&provision.store, provision.clock.now());
        let report = &BuildReport { news, had_infra: self.had_infra, after_apply: self.after_apply.clone() };
        let written = match &self.tenant {
            Some(tenant) => {
                let result = |_: &TenantId| StepResult::Build { run: &run.id, report };
                let written = store.report_step(vec![tenant.clone()], now, result).await?.pop();
                let state = written.as_ref().map(|tenant| (tenant.work().claim.clone(), tenant.life().infra.clone()));
                self.tenant = written.or(self.tenant.take());
                state
            }
            None => {
                let written = store.update_plane(&run.plane, |plane| plane.record_build(&run.id, report, now)).await?;
                written.map(|plane| (plane.state.claim.clone(), plane.state.infra.clone()))
            }
        };
        (self.claim, self.infra) = written.unwrap_or_default();
        self.claim.take_if(|claim| !claim.is_held_by(&run.id));
        Ok(())
    }
}

/// A new tenant's infrastructure refers to the cluster, so it waits for the plane's own build.
fn due(order: Order, claim: &Claim, plane: &Plane, tenant: Option<&Tenant>) -> Due {
    let needs_cluster =
        tenant.is_some() && claim.action() == Action::Onboarding && plane.request.spec.plane_root().is_some();
    let was_only_refused = !plane.state.infra.outputs.is_empty()
        && plane.state.error.as_ref().is_some_and(|it| it.code == Code::InvalidRequest);
    match plane.request.status {
        Status::Ready | Status::InProgress if needs_cluster => Due::Later,
        Status::Failed if needs_cluster && !was_only_refused => Due::Never(Failure::new(
            Code::BuildFailed,
            format!("the build of plane {} failed", plane.id),
            "Mend and retry the plane, then retry.",
        )),
        _ => Due::Now(order),
    }
}
