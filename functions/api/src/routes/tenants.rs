use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use axum::{Extension, Json};
use serde::Deserialize;
use tenantry_domain::join;
use tenantry_domain::model::ids::TenantId;
use tenantry_domain::model::image::AppImages;
use tenantry_domain::model::request::Status;
use tenantry_domain::tenant::{Removed, Tenant, TenantRequest};
use tenantry_ops::tenants::{self, ExceptionSpec};
use tenantry_ops::{Caller, Saved};
use utoipa::IntoParams;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::extract::{Body, Id, Override, Paging, Params, Precondition, Tagged, Trial, put_status};
use crate::model::{Diagnosis, List, OffboardingPlan, SignUp, TenantHistory, TenantInput, TenantView};
use crate::{Api, Problem, diagnosis, offboarding};

pub fn routes() -> OpenApiRouter<Api> {
    OpenApiRouter::new()
        .routes(routes!(super::tenant_list::list_tenants, sign_up))
        .routes(routes!(get_tenant, put_tenant, super::tenant_changes::patch_tenant, delete_tenant))
        .routes(routes!(list_tenant_history))
        .routes(routes!(diagnose_tenant))
        .routes(routes!(plan_offboarding, super::tenant_changes::call_off_offboarding))
}

/// Sign a tenant up
///
/// It only ever creates: an id that has a record, even of a deleted tenant, is refused with 409.
#[utoipa::path(post, path = "/v1/tenants", request_body = SignUp, responses((status = CREATED, body = TenantView)),
    params(("Idempotency-Key" = Option<String>, Header,
        description = "For a week, the same request with the same key gets the tenant that it made.")))]
async fn sign_up(
    State(api): State<Api>,
    Extension(caller): Extension<Caller>,
    headers: HeaderMap,
    Body(input): Body<SignUp>,
) -> Result<Tagged<TenantView>, Problem> {
    let key = headers.get("idempotency-key").map(|key| String::from_utf8_lossy(key.as_bytes()));
    let (id, spec) = input.into_parts();
    Ok(reply(StatusCode::CREATED, &Box::pin(tenants::sign_up(&api.ops, &id, &spec, key.as_deref(), &caller)).await?))
}

/// Show a tenant
#[utoipa::path(get, path = "/v1/tenants/{id}", responses((status = OK, body = TenantView)))]
async fn get_tenant(State(api): State<Api>, Id(id): Id<TenantId>) -> Result<Tagged<TenantView>, Problem> {
    Ok(reply(StatusCode::OK, &*tenants::existing(&api.ops, &id).await?))
}

/// List a tenant's requests, newest first
#[utoipa::path(get, path = "/v1/tenants/{id}/history", params(Paging), responses((status = OK, body = List<TenantHistory>)))]
async fn list_tenant_history(
    State(api): State<Api>,
    Id(id): Id<TenantId>,
    Params(paging): Params<Paging>,
) -> Result<Json<List<TenantHistory>>, Problem> {
    let (tenant, page) = (tenants::existing(&api.ops, &id).await?, paging.page(25)?);
    let present =
        page.after.is_none().then(|| TenantRequest { status: tenant.status(), ..tenant.as_requested().clone() });
    let earlier = api.ops.store.tenant_history(&tenant, &page).await?;
    let entry = |TenantRequest { version, requested_by, requested_at, action, change_spec, status, spec, .. }| {
        TenantHistory { version, requested_by, requested_at, action, change_spec, status, spec }
    };
    Ok(Json(List::new(present.into_iter().chain(earlier.items).map(entry).collect(), earlier.next)))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Comparison {
    /// Another tenant, to list how the two differ.
    against: Option<TenantId>,
}

/// Show one timeline for a tenant, from its requests to its pods
#[utoipa::path(get, path = "/v1/tenants/{id}/diagnosis", params(Comparison), responses((status = OK, body = Diagnosis)))]
async fn diagnose_tenant(
    State(api): State<Api>,
    Id(id): Id<TenantId>,
    Params(Comparison { against }): Params<Comparison>,
) -> Result<Json<Diagnosis>, Problem> {
    let tenant = tenants::existing(&api.ops, &id).await?;
    let other = match &against {
        Some(other) => Some(tenants::existing(&api.ops, other).await?),
        None => None,
    };
    Ok(Json(diagnosis::diagnose(&api, &tenant, other.as_deref()).await))
}

/// Show what offboarding a tenant would remove
#[utoipa::path(get, path = "/v1/tenants/{id}/offboarding", responses((status = OK, body = OffboardingPlan)))]
async fn plan_offboarding(State(api): State<Api>, Id(id): Id<TenantId>) -> Result<Json<OffboardingPlan>, Problem> {
    let tenant = tenants::existing(&api.ops, &id).await?;
    let plane = match &tenant.life().plane {
        Some(plane) => api.ops.store.plane(plane).await?,
        None => None,
    };
    Ok(Json(offboarding::plan(&api, &tenant, plane.as_deref()).await))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Saving {
    /// Allows a change of tier or values to delete volume claims and hand edits.
    #[serde(default)]
    confirm_removal: bool,
}

/// Save a tenant
///
/// A new tenant, or one that was deleted, is onboarded. A changed `tier`, `env` or `vars` reaches its files.
#[utoipa::path(put, path = "/v1/tenants/{id}", params(Precondition, Trial, Saving, Override), request_body = TenantInput,
    responses((status = OK, body = TenantView), (status = CREATED, body = TenantView)))]
async fn put_tenant(
    State(api): State<Api>,
    Params(trial): Params<Trial>,
    Id(id): Id<TenantId>,
    Params(Saving { confirm_removal }): Params<Saving>,
    Extension(caller): Extension<Caller>,
    Body(input): Body<TenantInput>,
) -> Result<Tagged<TenantView>, Problem> {
    let ops = trial.ops(&api);
    let saving = tenants::save(&ops, &id, |earlier| input.spec(earlier), confirm_removal, &caller);
    let Saved { record, is_new } = Box::pin(saving).await?;
    Ok(reply(put_status(is_new), &record))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Offboarding {
    /// Also destroy data that would be kept, such as a bucket that is not empty.
    #[serde(default)]
    purge: bool,
}

/// Offboard a tenant
#[utoipa::path(delete, path = "/v1/tenants/{id}", params(Precondition, Offboarding, Override), responses((status = ACCEPTED, body = TenantView)))]
async fn delete_tenant(
    State(api): State<Api>,
    Id(id): Id<TenantId>,
    Params(Offboarding { purge }): Params<Offboarding>,
    Extension(caller): Extension<Caller>,
) -> Result<Tagged<TenantView>, Problem> {
    Ok(reply(StatusCode::ACCEPTED, &tenants::offboard(&api.ops, &id, purge, &caller).await?))
}

pub fn reply(status: StatusCode, tenant: &Tenant) -> Tagged<TenantView> {
    Tagged(status, tenant.as_requested().version, view(tenant))
}

pub fn view(tenant: &Tenant) -> TenantView {
    let (id, request, state) = (tenant.id(), tenant.as_requested(), tenant.state());
    let (status, applied) = (tenant.status(), state.git().applied.as_ref());
    let unwell = state.health().report.unwell.iter().map(|(app, condition)| format!("{app} is {condition}"));
    let (waiting_for, deadline) = state.work().claim.as_ref().and_then(|claim| claim.wait()).unzip();
    let deferral = state.desired().deferral.as_ref().filter(|_| !tenant.is_leaving());
    let review = state.work().awaited().map(|link| format!("the pull request {link} is not merged yet"));
    let apps_in_doubt = state.git().apps_in_doubt();
    let is_pushing = state.work().claim.as_ref().is_some_and(|claim| claim.outage.is_none());
    let doubt = (!apps_in_doubt.is_empty() && !is_pushing).then(|| {
        format!(
            "a push was cut off, or a pull request was edited, so what Git holds of {} is not known yet",
            join(&apps_in_doubt)
        )
    });
    let apps = || applied.into_iter().flat_map(|applied| &applied.apps);
    TenantView {
        id: id.clone(),
        spec: tenant.spec(),
        status,
        action: request.action,
        change_spec: request.change_spec.clone(),
        trouble: state.work().failed.as_ref().filter(|_| status == Status::Failed).map(|failed| &failed.error).into(),
        verified: state.health().verified,
        waiting_for: waiting_for.into_iter().flatten().chain(review).chain(deferral.map(ToString::to_string)).collect(),
        deadline,
        apps_in_doubt,
        warnings: doubt.into_iter().chain(unwell).chain(state.health().report.notes.iter().cloned()).collect(),
        pin: state.desired().pin.clone(),
        suspension: tenant.suspension(),
        deferred: deferral.map(Into::into),
        pull_request: state.git().review.as_ref().and_then(|review| review.request().cloned()),
        exceptions: ExceptionSpec::of_each(&state.desired().exceptions),
        namespace: tenant.namespace().to_owned(),
        adopted: state.life().adoption.is_some(),
        state_key: state.life().state_key().cloned(),
        upgrading: state.desired().target.as_ref().is_some_and(|target| target.upgrade.is_some()),
        has_conflict: status == Status::Failed && state.work().has_conflict(),
        can_call_off: tenant.is_leaving() && matches!(tenant.removed(), Removed::Nothing | Removed::Unknown),
        plan: None,
        rollback_to: state.desired().target.as_ref().and_then(|target| target.fallback.clone()),
        deleted_objects: state.health().report.deleted.clone(),
        apps: apps().map(|(dir, _)| dir.clone()).collect(),
        tags: apps()
            .filter_map(|(dir, app)| Some((dir.clone(), state.health().report.tags_in_git(dir, app).next()?.1)))
            .collect(),
        images: apps()
            .filter(|(_, app)| matches!(app.images, AppImages::Declared { .. }))
            .map(|(dir, app)| {
                (
                    dir.clone(),
                    state.health().report.tags_in_git(dir, app).filter_map(|(name, tag)| Some((name?, tag))).collect(),
                )
            })
            .collect(),
        app_group: applied.map(|applied| applied.group.clone()),
        group_version: applied.and_then(|applied| applied.version),
        target_version: state.desired().target.as_ref().map(|target| target.version),
        infra: state.life().infra.outputs.clone(),
        last_commit: state.git().last_commit.as_ref().map(|commit| commit.id.clone()),
    }
}
