//! The first and the last step of the pipeline: claiming the records that wait, and giving each its final status.

mod planes;
mod tenants;

use serde::Deserialize;
use tenantry_domain::claim::outage::Setback;
use tenantry_domain::doctor::{Check, Defect, Link, Probe};
use tenantry_domain::group::Delivery;
use tenantry_domain::model::failure::{Code, Failure};
use tenantry_domain::model::request::Route;
use tenantry_domain::run::{Next, Run, StepInput};
use tenantry_runtime::{Clock, StepError};
use tenantry_store::{Error, Store};

pub struct Lifecycle {
    pub store: Store,
    pub clock: Clock,
}

#[derive(Debug, Deserialize)]
#[serde(tag = "step", rename_all = "snake_case")]
pub enum Call {
    Claim { run: StepInput },
    Finish { run: StepInput, error: Option<Caught> },
}

/// What a `Catch` in the state machine received.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Caught {
    error: String,
    #[serde(default)]
    cause: String,
}

impl Caught {
    fn failure(&self) -> Failure {
        // For an error that a function returned, the cause is that function's JSON reply.
        let reply: serde_json::Value = serde_json::from_str(&self.cause).unwrap_or_default();
        let cause =
            reply["errorMessage"].as_str().map_or_else(|| format!("{} {}", self.error, self.cause), str::to_owned);
        let (code, next_step) = match self.error.as_str() {
            StepError::BAD_RECORD => (Code::InvalidRecord, "Mend that record, then retry."),
            StepError::FAILED => (Code::ServiceUnavailable, "Check that service, then retry."),
            // Lambda's own trouble is named so. `Lambda.Unknown` is a function that ran out of time or memory.
            name if name.starts_with("Lambda.") && name.ends_with("Exception") => {
                (Code::ServiceUnavailable, "Check Lambda and its quotas, then retry.")
            }
            _ => (Code::Internal, "Look in the function's log for timeouts and crashes, then retry."),
        };
        Failure::new(code, cause, next_step)
    }
}

impl Lifecycle {
    pub async fn handle(&self, call: Call) -> Result<Next, StepError> {
        self.step(call).await.map_err(StepError::of_table)
    }

    /// The failure of a whole step, which each claim of the run meets that has no result of its own.
    async fn setback(&self, run: &Run, caught: &Caught) -> Result<Setback, Error> {
        let patience = match self.store.existing_plane(&run.plane).await {
            Ok(plane) => self.store.patience(&plane).await?,
            Err(error @ Error::Unavailable { .. }) => return Err(error),
            Err(_) => Delivery::default().deadline(),
        };
        Ok(Setback { failure: caught.failure(), patience })
    }

    async fn step(&self, call: Call) -> Result<Next, Error> {
        let store = &self.store;
        match call {
            Call::Claim { run: StepInput::Probe { probe } } => {
                let arrived = [Check::of(Link::StateMachine.name(), Ok("the pipeline ran its first step".into()))];
                let probe = store.update_probe(&probe, |probe| probe.sign(Link::StateMachine, &arrived)).await?;
                Ok(Probe::next(probe.as_ref()))
            }
            Call::Finish { run: StepInput::Probe { probe }, error } => {
                let fix = "Read that function's log. Applying infra/control-plane puts back a right that was changed";
                let defect = error.map(|caught| Defect::new(caught.failure().cause, fix));
                let probe = store.update_probe(&probe, |probe| defect.iter().for_each(|it| probe.fail(it.clone())));
                Ok(Probe::next(probe.await?.as_ref()))
            }
            Call::Claim { run: StepInput::Run(run) } if run.route == Route::Plane => self.claim_plane(&run).await,
            Call::Claim { run: StepInput::Run(run) } => self.claim_tenants(&run).await,
            Call::Finish { run: StepInput::Run(run), error } => {
                let setback = match &error {
                    Some(caught) => Some(self.setback(&run, caught).await?),
                    None => None,
                };
                match run.route {
                    Route::Plane => self.finish_plane(&run, setback.as_ref()).await,
                    _ => self.finish_tenants(&run, setback.as_ref()).await,
                }
            }
        }
    }
}
