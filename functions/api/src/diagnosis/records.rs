//! What the table knows: requests, the pipeline's steps, and the last build.

use tenantry_domain::model::request::{Action, Status};
use tenantry_domain::tenant::{Stage, Tenant, TenantRequest};
use tenantry_store::PageRequest;

use super::Survey;
use crate::Api;
use crate::model::Layer;

const REQUESTS: PageRequest = PageRequest { after: None, size: 10 };

pub async fn survey(api: &Api, tenant: &Tenant) -> Survey {
    let (mut survey, state) = (Survey::default(), tenant.state());
    let earlier = survey.read(Layer::Record, api.ops.store.tenant_history(tenant, &REQUESTS).await);
    for request in earlier.iter().flat_map(|page| &page.items).rev().chain([tenant.as_requested()]) {
        survey.saw(request.requested_at, Layer::Record, describe(request));
    }

    let steps: Vec<_> = state.life().journal.steps().collect();
    for (index, &(at, route, stage)) in steps.iter().enumerate() {
        let stage = match stage {
            Stage::Build => "waits for its build",
            Stage::Prepare => "checks the namespace and secrets",
            Stage::Git => "writes Git",
            Stage::Verify => "waits for the cluster",
            Stage::Succeeded => "succeeded",
            Stage::Failed => "failed",
        };
        let run = state.life().journal.run.as_ref().filter(|_| index + 1 == steps.len());
        let run = run.map(|run| format!(" (execution {run})")).unwrap_or_default();
        let route = route.map_or("the request".into(), |route| route.to_string());
        survey.saw(at, Layer::Pipeline, format!("{route} {stage}{run}"));
    }
    if let Some((at, id)) = &state.life().journal.build {
        survey.saw(*at, Layer::Build, format!("build {id} started"));
    }
    for deletion in &state.health().report.deleted {
        survey.saw(deletion.at, Layer::Namespace, format!("Tenantry deleted {}", deletion.object));
    }

    if let Some((reasons, deadline)) = state.work().claim.as_ref().and_then(|claim| claim.wait()) {
        survey.findings.extend(reasons.iter().map(|reason| format!("waiting until {deadline:.0}: {reason}")));
    }
    let failed = state.work().failed.as_ref().filter(|_| tenant.status() == Status::Failed);
    survey.findings.extend(failed.map(|failed| format!("the last change failed: {}", failed.error)));
    note_traits(&mut survey, tenant);
    survey
}

fn describe(request: &TenantRequest) -> String {
    let action = if request.action == Action::Offboarding { "offboarding" } else { "onboarding" };
    let by = request.requested_by.as_deref().unwrap_or("another program");
    format!("request {} by {by}: {}", request.version, request.change_spec.as_deref().unwrap_or(action))
}

fn note_traits(survey: &mut Survey, tenant: &Tenant) {
    let (spec, state) = (tenant.spec(), tenant.state());
    let mut has = |what: String, value: String| survey.has(Layer::Record, what, value);
    has("app_plane".into(), spec.app_plane.to_string());
    spec.settings.env.iter().for_each(|env| has("env".into(), env.to_string()));
    spec.settings.vars.iter().for_each(|(key, value)| has(format!("vars.{key}"), value.to_string()));
    spec.labels.iter().for_each(|(key, value)| has(format!("labels.{key}"), value.clone()));
    // Their values differ for every tenant.
    state.life().infra.outputs.keys().for_each(|key| has(format!("infra.{key}"), "set".into()));
    if let Some(applied) = &state.git().applied {
        applied.version.iter().for_each(|version| has("group".into(), format!("{} version {version}", applied.group)));
        for (dir, app) in &applied.apps {
            app.images.iter().for_each(|(name, it)| has(format!("tag of {}", dir.with_image(name)), it.short_tag()));
        }
    }
}
