//! Starts the state machines for records that wait. The router calls it for a stream batch, the sweeper for all.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use tenantry_domain::describe;
use tenantry_domain::doctor::{Check, Defect, Link};
use tenantry_domain::model::failure::{Code, Failure};
use tenantry_domain::model::ids::{PlaneId, ProbeId, RolloutId, TenantId};
use tenantry_domain::model::request::Route;
use tenantry_domain::run::RolloutRun;
use tenantry_domain::tenant::{Fact, Tenant};
use tenantry_runtime::Clock;
use tenantry_store::stream::Wakes;
use tenantry_store::{Store, TENANTS_AT_ONCE, on_conflict_again};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the execution {name} could not be started")]
    Start { name: String, source: Box<dyn std::error::Error + Send + Sync> },
    #[error(transparent)]
    Table(#[from] tenantry_store::Error),
}

#[derive(Clone)]
pub struct StateMachines {
    pub pipeline_arn: String,
    pub rollout_arn: String,
}

#[derive(Clone)]
pub struct Dispatcher {
    store: Store,
    client: aws_sdk_sfn::Client,
    machines: StateMachines,
    clock: Clock,
}

impl Dispatcher {
    pub fn new(aws: &aws_types::SdkConfig, store: Store, machines: StateMachines, clock: Clock) -> Self {
        Self { store, client: aws_sdk_sfn::Client::new(aws), machines, clock }
    }

    /// Reads each record and starts what it waits for. Calls with the same `batch` start an execution only once.
    pub async fn wake(&self, wakes: &Wakes, batch: &str) -> Result<(), Error> {
        for id in &wakes.probes {
            self.wake_probe(id).await?;
        }
        for (key, bad_name) in &wakes.misnamed {
            self.store.refuse(key, bad_name.to_string()).await?;
        }
        let mut runs = BTreeSet::new();
        for id in &wakes.planes {
            if self.plane_waits(id).await? {
                runs.insert((id.clone(), Route::Plane));
            }
        }
        for ids in Vec::from_iter(wakes.tenants.iter().cloned()).chunks(TENANTS_AT_ONCE) {
            let tenants = self.take_in(ids).await?;
            runs.extend(tenants.iter().filter_map(|tenant| tenant.life().plane.clone().zip(tenant.waiting_route())));
        }
        for (plane, route) in runs {
            if self.store.update_turn(&plane, |turn| turn.covers(route, self.clock.now())).await? {
                continue;
            }
            let input = json!({ "plane": plane, "route": route });
            self.start(&self.machines.pipeline_arn, format!("{route}-{plane}-{batch}"), input).await?;
        }
        for id in &wakes.rollouts {
            self.wake_rollout(id).await?;
        }
        Ok(())
    }

    async fn plane_waits(&self, id: &PlaneId) -> Result<bool, tenantry_store::Error> {
        match self.store.plane(id).await {
            Err(tenantry_store::Error::Malformed { key, source }) => {
                self.store.refuse(&key, Failure::unreadable(&source.to_string()).to_string()).await.map(|()| false)
            }
            plane => Ok(plane?.is_some_and(|plane| plane.is_waiting())),
        }
    }

    /// Records what other programs asked for in each tenant's state, where no stale copy can undo it.
    async fn take_in(&self, ids: &[TenantId]) -> Result<Vec<Tenant>, tenantry_store::Error> {
        let mut tenants =
            self.store.report(self.store.tenants(ids).await?, self.clock.now(), || Fact::RequestRead).await?;
        for tenant in tenants.iter_mut().filter(|tenant| tenant.awaits_enrolment()) {
            let enrolled = on_conflict_again(|| self.enrol(tenant.id()), tenantry_store::Error::is_conflict).await?;
            *tenant = enrolled.unwrap_or_else(|| tenant.clone());
        }
        Ok(tenants)
    }

    /// Makes a tenant that another program created a member of its plane, as the API would have.
    async fn enrol(&self, id: &TenantId) -> Result<Option<Tenant>, tenantry_store::Error> {
        let Some(mut tenant) = self.store.tenant(id).await? else { return Ok(None) };
        if tenant.awaits_enrolment() {
            let name = tenant.as_requested().spec.app_plane.clone();
            let plane = self.store.usable_plane(&name).await?.and_then(|plane| match plane.is_retired() {
                true => Err(Failure::from(&tenantry_store::Error::NoPlane(name.clone()))),
                false => Ok(plane),
            });
            let room = match &plane {
                Err(failure) => Err(failure.clone()),
                Ok(_) => self.store.room_on(&name, 1).await?.map_err(|full| {
                    Failure::new(Code::InvalidRequest, full.to_string(), "Put the tenant on another plane.")
                }),
            };
            tenant.apply(Fact::PlaneChecked(room), self.clock.now());
            let mut writes = tenant.writes()?;
            writes.extend(plane.map(|plane| plane.check()));
            self.store.commit(writes).await?;
        }
        Ok(Some(Tenant::clone(&tenant)))
    }

    async fn wake_rollout(&self, id: &RolloutId) -> Result<(), Error> {
        let rollout = match self.store.rollout(id).await {
            // The sweeper reports it.
            Err(tenantry_store::Error::Malformed { .. }) => None,
            rollout => rollout?,
        };
        let Some(rollout) = rollout.filter(|rollout| rollout.has_execution()) else { return Ok(()) };
        let run = RolloutRun { id: id.clone(), generation: rollout.execution().generation, rounds: 0 };
        self.start(&self.machines.rollout_arn, format!("{id}-{}", run.generation), json!({ "run": run })).await
    }

    /// A start that fails is the probe's finding, so it does not fail the batch.
    async fn wake_probe(&self, id: &ProbeId) -> Result<(), tenantry_store::Error> {
        let arrived = [Check::of(Link::Stream.name(), Ok("the router got the probe's record".into()))];
        let probe = self.store.update_probe(id, |probe| probe.sign(Link::Stream, &arrived)).await?;
        if probe.is_some_and(|probe| probe.due == Some(Link::StateMachine))
            && let Err(error) =
                self.start(&self.machines.pipeline_arn, format!("probe-{id}"), json!({ "probe": id })).await
        {
            let fix =
                "Let the router's role start the pipeline. Applying infra/control-plane puts back what was changed";
            self.store.update_probe(id, |probe| probe.fail(Defect::new(describe(&error), fix))).await?;
        }
        Ok(())
    }

    async fn start(&self, machine: &str, name: String, input: Value) -> Result<(), Error> {
        let request = self.client.start_execution().state_machine_arn(machine).name(&name).input(input.to_string());
        match request.send().await {
            Ok(_) => tracing::debug!(execution = name, "started"),
            // It was started before. If it died, the sweeper starts another under a new name.
            Err(error) if error.as_service_error().is_some_and(|error| error.is_execution_already_exists()) => {}
            Err(error) => return Err(Error::Start { name, source: error.into() }),
        }
        Ok(())
    }
}
