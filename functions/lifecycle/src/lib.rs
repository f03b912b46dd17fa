//! The first and the last step of the pipeline: claiming the records that wait, and giving each its final status.

mod planes;
mod tenants;

use serde::Deserialize;
use tenantry_domain::claim::Claim;
use tenantry_domain::failure::{Code, Failure};
use tenantry_domain::request::Route;
use tenantry_domain::run::{Next, Run};
use tenantry_runtime::StepError;
use tenantry_store::Store;

pub struct Lifecycle {
    pub store: Store,
}

#[derive(Debug, Deserialize)]
#[serde(tag = "step", rename_all = "snake_case")]
pub enum Call {
    Claim { run: Run },
    Finish { run: Run, error: Option<Caught> },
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
        Failure::new(
            Code::ServiceUnavailable,
            cause,
            "It failed several times in a row. Check that service, then retry.",
        )
    }
}

/// A claim ends when it has a result, or with `error` when the run has failed. Builds that go on keep theirs.
fn ending(claim: Option<&Claim>, run: &Run, error: Option<&Failure>) -> Option<Failure> {
    let claim = claim.filter(|claim| claim.is_held_by(&run.id))?;
    error.cloned().or_else(|| claim.has_result().then(Failure::abandoned))
}

impl Lifecycle {
    pub async fn handle(&self, call: Call) -> Result<Next, StepError> {
        match call {
            Call::Claim { run } if run.route == Route::Plane => Ok(planes::claim(&self.store, &run).await?),
            Call::Claim { run } => Ok(tenants::claim(&self.store, &run).await?),
            Call::Finish { run, error } => {
                let error = error.as_ref().map(Caught::failure);
                match run.route {
                    Route::Plane => Ok(planes::finish(&self.store, &run, error).await?),
                    _ => Ok(tenants::finish(&self.store, &run, error).await?),
                }
            }
        }
    }
}
