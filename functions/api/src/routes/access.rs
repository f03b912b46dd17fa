use std::collections::{BTreeMap, BTreeSet};

use axum::extract::State;
use axum::http::StatusCode;
use axum::{Extension, Json};
use serde::Deserialize;
use tenantry_domain::access::Permission;
use tenantry_domain::access::{AuditRecord, Role, RoleSpec};
use tenantry_domain::model::ids::GroupId;
use tenantry_domain::model::ids::RoleId;
use tenantry_domain::model::moment::Moment;
use tenantry_ops::{Caller, Saved, roles};
use utoipa::IntoParams;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::extract::{Body, Id, Paging, Params, Precondition, Tagged, Trial, put_status};
use crate::model::{List, Me, SignIn};
use crate::{Api, Problem};

pub fn routes() -> OpenApiRouter<Api> {
    OpenApiRouter::new()
        .routes(routes!(get_sign_in))
        .routes(routes!(get_me))
        .routes(routes!(list_roles))
        .routes(routes!(get_role, put_role, delete_role))
        .routes(routes!(list_audit))
}

/// Say how to sign in
///
/// Null where nobody has to.
#[utoipa::path(get, path = "/v1/auth", responses((status = OK, body = Option<SignIn>)))]
async fn get_sign_in(State(api): State<Api>) -> Json<Option<SignIn>> {
    Json(api.sign_in)
}

/// Show who the caller is, and what they may do
#[utoipa::path(get, path = "/v1/me", responses((status = OK, body = Me)))]
async fn get_me(Extension(Caller { name, permissions, grants, .. }): Extension<Caller>) -> Json<Me> {
    let mut limited = BTreeMap::<Permission, BTreeSet<GroupId>>::new();
    for (group, own) in &grants.by_group {
        own.difference(&grants.everywhere).for_each(|it| _ = limited.entry(*it).or_default().insert(group.clone()));
    }
    Json(Me { name, permissions, limited })
}

/// List roles, in one page
#[utoipa::path(get, path = "/v1/roles", responses((status = OK, body = List<Role>)))]
async fn list_roles(State(api): State<Api>) -> Result<Json<List<Role>>, Problem> {
    Ok(Json(List::new(api.ops.store.roles().await?.all().into_values().collect(), None)))
}

/// Show a role
#[utoipa::path(get, path = "/v1/roles/{id}", responses((status = OK, body = Role)))]
async fn get_role(State(api): State<Api>, Id(id): Id<RoleId>) -> Result<Tagged<Role>, Problem> {
    let role = roles::existing(&*api.ops.store.roles().await?, &id)?;
    Ok(Tagged(StatusCode::OK, role.version, role))
}

/// Save a role
///
/// It holds from the next request on.
#[utoipa::path(put, path = "/v1/roles/{id}", params(Precondition, Trial), request_body = RoleSpec,
    responses((status = OK, body = Role), (status = CREATED, body = Role)))]
async fn put_role(
    State(api): State<Api>,
    Params(trial): Params<Trial>,
    Id(id): Id<RoleId>,
    Extension(caller): Extension<Caller>,
    Body(spec): Body<RoleSpec>,
) -> Result<Tagged<Role>, Problem> {
    let Saved { record, is_new } = roles::save(&trial.ops(&api), &id, &spec, &caller).await?;
    Ok(Tagged(put_status(is_new), record.version, record))
}

/// Delete a role
///
/// A built-in role goes back to how it was shipped.
#[utoipa::path(delete, path = "/v1/roles/{id}", params(Precondition), responses((status = NO_CONTENT)))]
async fn delete_role(
    State(api): State<Api>,
    Id(id): Id<RoleId>,
    Extension(caller): Extension<Caller>,
) -> Result<StatusCode, Problem> {
    roles::delete(&api.ops, &id, &caller).await?;
    Ok(StatusCode::NO_CONTENT)
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct AuditFilter {
    caller: Option<String>,
    /// Text in the path or its query, such as `tenants/acme` or `ignore_freeze`.
    path: Option<String>,
    /// A time, or a date for its start in UTC.
    #[param(value_type = Option<String>)]
    since: Option<Moment>,
    /// The same, and not itself included.
    #[param(value_type = Option<String>)]
    until: Option<Moment>,
    /// Whether the reply was an error.
    refused: Option<bool>,
}

impl AuditFilter {
    fn is_too_early(&self, record: &AuditRecord) -> bool {
        self.since.is_some_and(|Moment(since)| record.at < since)
    }

    fn admits(&self, record: &AuditRecord) -> bool {
        !self.is_too_early(record)
            && self.until.is_none_or(|Moment(until)| record.at < until)
            && self.caller.as_ref().is_none_or(|caller| caller == &record.caller)
            && self.path.as_ref().is_none_or(|text| record.path.contains(text))
            && self.refused.is_none_or(|wanted| wanted == record.status.is_some_and(|status| status >= 400))
    }
}

/// List the writes to the API, newest first
///
/// Filters can leave a page empty that is not the last.
#[utoipa::path(get, path = "/v1/audit", params(Paging, AuditFilter), responses((status = OK, body = List<AuditRecord>)))]
async fn list_audit(
    State(api): State<Api>,
    Params(paging): Params<Paging>,
    Params(filter): Params<AuditFilter>,
) -> Result<Json<List<AuditRecord>>, Problem> {
    let mut page = api.ops.store.audit_records(&paging.page(200)?).await?;
    page.next.take_if(|_| page.items.last().is_some_and(|oldest| filter.is_too_early(oldest)));
    page.items.retain(|record| filter.admits(record));
    Ok(Json(page.into()))
}
