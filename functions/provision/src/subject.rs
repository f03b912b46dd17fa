//! A tenant or a plane that is due a build, and the writes to its state.

use jiff::Timestamp;
use tenantry_domain::build_order::Order;
use tenantry_domain::claim::{Claim, Phase};
use tenantry_domain::manifest::Library;
use tenantry_domain::model::failure::{Code, Failure};
use tenantry_domain::model::ids::{GroupId, TenantId};
use tenantry_domain::model::request::{Action, Route, Status};
use tenantry_domain::plane::Plane;
use tenantry_domain::provisioning::{Build, Infra};
use tenantry_domain::run::Run;
use tenantry_domain::tenant::{Tenant, TenantState};
use tenantry_store::{Error, Store, StoredTenant};

use crate::builds::{Outcome, Queue};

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
            let target = tenant.and_then(|tenant| tenant.state.target.as_ref());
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
                Some(tenant) => (&tenant.state.claim, &tenant.state.infra, tenant.state.takeovers),
                None => (&plane.state.claim, &plane.state.infra, plane.state.takeovers),
            };
            let claim = claim.clone().filter(|claim| claim.is_building_for(&run.id))?;
            let order = library
                .version(&group, version)
                .and_then(|group| Order::new(claim.action(), (plane, has_tenants), tenant.as_deref(), group));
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
        self.tenant.as_ref().map(|tenant| tenant.id.as_str())
    }

    pub async fn keep_alive(&mut self, store: &Store, run: &Run) -> Result<(), Error> {
        self.update(store, run, |_, _| {}).await
    }

    pub async fn wait_in(&mut self, store: &Store, run: &Run, queue: &Queue) -> Result<(), Error> {
        let (earlier, now) = (self.claim.as_ref().and_then(|claim| claim.outage.clone()), Timestamp::now());
        self.update(store, run, |claim, _| claim.queue(&queue.cause, queue.deadline, earlier.as_ref(), now)).await
    }

    pub async fn set_build(&mut self, store: &Store, run: &Run, build: Option<Build>) -> Result<(), Error> {
        let may_exist = self.had_infra || build.is_some();
        self.update(store, run, |_, infra| (infra.may_exist, infra.build) = (may_exist, build.clone())).await
    }

    pub async fn settle(&mut self, store: &Store, run: &Run, outcome: Outcome) -> Result<(), Error> {
        let (after_apply, had_infra) = (self.after_apply.clone(), self.had_infra);
        let settle = |claim: &mut Claim, infra: &mut Infra| {
            // A start that was refused has made nothing, so it must not call for a destroy that is refused too.
            infra.may_exist = had_infra;
            infra.build.iter_mut().for_each(|build| build.has_ended = true);
            claim.phase = match (&outcome, claim.action()) {
                (Err(failure), _) => Phase::Failed(failure.clone()),
                (Ok(outputs), Action::Onboarding) => {
                    infra.outputs = outputs.clone();
                    infra.root = infra.build.as_ref().map(|build| build.root.clone());
                    after_apply.clone()
                }
                (Ok(_), Action::Offboarding) => {
                    *infra = Infra::default();
                    Phase::Done
                }
            };
        };
        self.update(store, run, settle).await
    }

    /// Changes the state if the run still holds it, and keeps its lease alive.
    async fn update(&mut self, store: &Store, run: &Run, change: impl Fn(&mut Claim, &mut Infra)) -> Result<(), Error> {
        let apply = |claim: &mut Option<Claim>, infra: &mut Infra| {
            if let Some(claim) = claim.as_mut().filter(|claim| claim.is_building_for(&run.id)) {
                claim.keep_alive(Timestamp::now());
                claim.outage = None;
                change(claim, infra);
            }
        };
        let written = match &self.tenant {
            Some(tenant) => {
                let change = |_: &TenantId, state: &mut TenantState| apply(&mut state.claim, &mut state.infra);
                let written = store.update_states(vec![tenant.clone()], change).await?.pop();
                let state = written.as_ref().map(|tenant| (tenant.state.claim.clone(), tenant.state.infra.clone()));
                self.tenant = written.or(self.tenant.take());
                state
            }
            None => {
                let change = |plane: &mut Plane| apply(&mut plane.state.claim, &mut plane.state.infra);
                let written = store.update_plane(&run.plane, change).await?;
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
