use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use tenantry_domain::access::{AuditRecord, Role, RoleSpec, Roles};
use tenantry_domain::model::ids::RoleId;
use tenantry_domain::model::limits::ROLES;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::extract::{Body, Id, Paging, Params, Precondition, Tagged, put_status};
use crate::model::{List, Me, SignIn};
use crate::problem::atomically;
use crate::{Api, Caller, Problem};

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
async fn get_me(Caller { name, permissions }: Caller) -> Json<Me> {
    Json(Me { name, permissions })
}

fn existing(roles: &Roles, id: &RoleId) -> Result<Role, Problem> {
    roles.all().remove(id).ok_or_else(|| Problem::not_found("role", id))
}

/// List roles, in one page
#[utoipa::path(get, path = "/v1/roles", responses((status = OK, body = List<Role>)))]
async fn list_roles(State(api): State<Api>) -> Result<Json<List<Role>>, Problem> {
    Ok(Json(List::new(api.store.roles().await?.all().into_values().collect(), None)))
}

/// Show a role
#[utoipa::path(get, path = "/v1/roles/{id}", responses((status = OK, body = Role)))]
async fn get_role(State(api): State<Api>, Id(id): Id<RoleId>) -> Result<Tagged<Role>, Problem> {
    let role = existing(&*api.store.roles().await?, &id)?;
    Ok(Tagged(StatusCode::OK, role.version, role))
}

/// Save a role
///
/// It holds from the next request on.
#[utoipa::path(put, path = "/v1/roles/{id}", params(Precondition), request_body = RoleSpec,
    responses((status = OK, body = Role), (status = CREATED, body = Role)))]
async fn put_role(
    State(api): State<Api>,
    Id(id): Id<RoleId>,
    precondition: Precondition,
    Body(spec): Body<RoleSpec>,
) -> Result<Tagged<Role>, Problem> {
    spec.check()?;
    atomically(|| async {
        let mut roles = api.store.roles().await?;
        let earlier = roles.all().remove(&id);
        precondition.check(earlier.as_ref().map(|role| role.version))?;
        let version = earlier.as_ref().map_or(1, |role| role.version + u64::from(role.spec != spec));
        let role = Role { id: id.clone(), version, spec: spec.clone() };
        if earlier.as_ref() != Some(&role) {
            roles.saved.insert(id.clone(), role.clone());
            if roles.all().len() > ROLES {
                return Err(Problem::conflict(format!("there are {ROLES} roles, which is the limit; delete one")));
            }
            api.store.commit(vec![roles.write()?]).await?;
        }
        Ok(Tagged(put_status(earlier.is_some()), version, role))
    })
    .await
}

/// Delete a role
///
/// A built-in role goes back to how it was shipped.
#[utoipa::path(delete, path = "/v1/roles/{id}", params(Precondition), responses((status = NO_CONTENT)))]
async fn delete_role(
    State(api): State<Api>,
    Id(id): Id<RoleId>,
    precondition: Precondition,
) -> Result<StatusCode, Problem> {
    atomically(|| async {
        let mut roles = api.store.roles().await?;
        precondition.check(Some(existing(&roles, &id)?.version))?;
        roles.saved.remove(&id);
        api.store.commit(vec![roles.write()?]).await?;
        Ok(StatusCode::NO_CONTENT)
    })
    .await
}

/// List the writes to the API, newest first
#[utoipa::path(get, path = "/v1/audit", params(Paging), responses((status = OK, body = List<AuditRecord>)))]
async fn list_audit(
    State(api): State<Api>,
    Params(paging): Params<Paging>,
) -> Result<Json<List<AuditRecord>>, Problem> {
    Ok(Json(api.store.audit_records(&paging.page(200)?).await?.into()))
}
