//! The application plane of the AWS SaaS Builder Toolkit: its two requests, and the answers that it acts on.

use serde::Deserialize;
use serde_json::{Value, json};
use tenantry_domain::event::Event;
use tenantry_domain::model::ids::{PlaneId, RegistrationId, TenantId};
use tenantry_domain::model::request::{Action, Route, Status};
use tenantry_ops::Error;
use tenantry_ops::tenants::toolkit::{self, Offboarding, Registration};
use tenantry_runtime::{Clock, StepError};
use tenantry_store::Store;

use crate::Bus;

pub struct Toolkit {
    pub store: Store,
    pub clock: Clock,
    /// The Toolkit's own.
    pub bus: Bus,
    /// The `source` that its control plane expects of an application plane.
    pub source: String,
    /// Where its tenants go.
    pub plane: PlaneId,
}

#[derive(Debug, Deserialize)]
pub struct Request {
    /// EventBridge's, which is the same in each delivery.
    id: String,
    #[serde(flatten)]
    kind: Kind,
}

#[derive(Debug, Deserialize)]
#[serde(tag = "detail-type", content = "detail")]
enum Kind {
    #[serde(rename = "sbt_aws_onboardingRequest")]
    Onboarding(Registration),
    #[serde(rename = "sbt_aws_offboardingRequest")]
    Offboarding(Registration),
}

impl Toolkit {
    /// A request that is taken is answered when its work ends. One that cannot be is answered at once.
    pub async fn take(&self, request: Request) -> Result<(), StepError> {
        let now = self.clock.now();
        let (action, registration, result) = match &request.kind {
            Kind::Onboarding(it) => match toolkit::onboard(&self.store, &self.plane, it, now).await {
                Ok(()) => return Ok(()),
                Err(error) => (Action::Onboarding, it, Err(error)),
            },
            Kind::Offboarding(it) => match toolkit::offboard(&self.store, it, &request.id, now).await {
                Ok(Offboarding::Taken) => return Ok(()),
                result => (Action::Offboarding, it, result.map(drop)),
            },
        };
        let id = &registration.tenant_registration_id;
        let refusal = match result {
            Err(Error::Table(
                error @ (tenantry_store::Error::Unavailable { .. } | tenantry_store::Error::Conflict),
            )) => {
                return Err(error.into());
            }
            result => result.err().map(|error| error.to_string()),
        };
        if let Some(error) = &refusal {
            tracing::warn!(registration = %id, error, "a request of the Toolkit was refused");
        }
        let answer = answer(action, id, registration.tenant().ok().as_ref(), refusal.as_deref());
        Ok(self.bus.put(&self.source, &[answer]).await?)
    }

    pub(crate) async fn report(&self, events: &[Event]) -> Result<(), StepError> {
        Ok(self.bus.put(&self.source, &Vec::from_iter(events.iter().filter_map(answer_for))).await?)
    }
}

fn answer_for(event: &Event) -> Option<(&'static str, Value)> {
    let Event::Tenant { tenant, registration: Some(registration), route, status, error, .. } = event else {
        return None;
    };
    let action = match route {
        Some(Route::Onboarding) => Action::Onboarding,
        Some(Route::Offboarding) => Action::Offboarding,
        _ => return None,
    };
    let error = (*status == Status::Failed).then(|| error.error.as_deref().unwrap_or_default());
    Some(answer(action, registration, Some(tenant), error))
}

/// The Toolkit stores only the two objects of `jobOutput`, so a failure is said in both. It cannot store a key that
/// DynamoDB reserves, such as `status`.
fn answer(
    action: Action,
    registration: &RegistrationId,
    tenant: Option<&TenantId>,
    error: Option<&str>,
) -> (&'static str, Value) {
    let (detail_type, status) = match (action, error) {
        (Action::Onboarding, None) => ("sbt_aws_provisionSuccess", "Created"),
        (Action::Onboarding, Some(_)) => ("sbt_aws_provisionFailure", "Failed to provision tenant."),
        (Action::Offboarding, None) => ("sbt_aws_deprovisionSuccess", "Deleted"),
        (Action::Offboarding, Some(_)) => ("sbt_aws_deprovisionFailure", "Failed to deprovision tenant."),
    };
    let output = json!({
        "tenantStatus": status,
        "tenantData": { "tenantStatus": status, "tenantryId": tenant, "tenantryError": error.unwrap_or_default() },
        "tenantRegistrationData": { "registrationStatus": status },
    });
    (detail_type, json!({ "tenantRegistrationId": registration, "jobOutput": output }))
}
