//! The one place that decides whether a request may go ahead, and that audits every write.

use axum::extract::{MatchedPath, Query, Request, State};
use axum::http::header::ETAG;
use axum::http::{Method, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use tenantry_domain::access::{AuditRecord, Identity, Permission};
use tenantry_domain::{clip, describe};
use tenantry_ops::Caller;

use crate::extract::{Hotfix, Override, Precondition};
use crate::{Api, Problem, subjects};

enum Need {
    Nothing,
    SigningIn,
    OneOf(&'static [Permission]),
}

/// A route that is not named here is refused to everybody.
fn need(method: &Method, route: &str) -> Need {
    use Permission::*;
    let method = if method == Method::HEAD { "GET" } else { method.as_str() };
    Need::OneOf(match (method, route.trim_start_matches("/v1/")) {
        ("GET", "health" | "auth") => return Need::Nothing,
        ("GET", "me" | "openapi.json") => return Need::SigningIn,
        (
            "GET",
            "image-settings" | "image-settings/{name}" | "app-planes" | "app-planes/{id}" | "tenants" | "tenants/{id}",
        ) => &[Read],
        ("GET", "app-groups" | "app-groups/{id}" | "app-groups/{id}/candidates") => &[Read],
        ("GET", "app-groups/{id}/line" | "app-groups/{id}/history" | "app-groups/{id}/plan") => &[Read],
        ("GET", "app-groups/{id}/plan/summary" | "app-groups/{id}/plan/tenants/{tenant}") => &[Read],
        ("GET", "app-groups/{id}/plan/losses" | "app-groups/{id}/freeze") => &[Read],
        ("GET", "app-planes/{id}/bootstrap" | "app-planes/{id}/check" | "app-planes/{id}/attention") => &[Read],
        ("GET", "tenants/{id}/history" | "tenants/{id}/diagnosis" | "tenants/{id}/offboarding") => &[Read],
        ("GET", "app-groups/{id}/check" | "app-planes/{id}/drift" | "app-planes/{id}/adoption" | "export") => &[Read],
        ("GET", "rollouts" | "rollouts/{id}" | "rollouts/{id}/tenants") => &[Read, ReadRollouts],
        // It reads a repository of the caller's choice, with Tenantry's credential for that host.
        ("GET", "candidates") => &[SetSources],
        ("GET", "audit") => &[ReadAudit],
        // A backup holds the roles.
        ("GET", "backup") | ("POST", "restore") => &[ManageRoles],
        ("POST", "probes") | ("GET" | "DELETE", "probes/{id}") => &[ManagePlanes],
        ("GET", "roles") | ("GET" | "PUT" | "DELETE", "roles/{id}") => &[ManageRoles],
        ("PUT" | "DELETE", "image-settings/{name}") => &[SaveImageSettings],
        ("PUT" | "DELETE", "app-groups/{id}") => &[SaveGroups],
        ("POST", "app-groups/{id}/switch" | "app-groups/{id}/refresh") => &[SaveGroups],
        ("PUT", "app-groups/{id}/apps/{app}/tag") => &[SetTags],
        ("POST", "app-groups/{id}/propagate") => &[Propagate, PropagateTags],
        ("DELETE", "rollouts/{id}") | ("POST", "app-groups/{id}/rollback" | "rollouts/{id}/retry") => &[Propagate],
        ("POST", "rollouts/{id}/pause" | "rollouts/{id}/resume" | "rollouts/{id}/cancel") => &[Propagate],
        ("POST", "app-groups/{id}/upgrade" | "tenants/{id}/upgrade") => &[Propagate],
        ("POST", "app-planes/{id}/drift/fix" | "app-planes/{id}/adopt" | "tenants/{id}/forget") => &[ManageTenants],
        ("GET", "pipeline") => &[Read],
        ("GET", "app-groups/{id}/deployments" | "app-groups/{id}/deployments/{number}") => &[Read, ReadRollouts],
        ("POST", "app-groups/{id}/deployments" | "app-groups/{id}/promote") => &[Propagate, PropagateTags],
        ("DELETE", "app-groups/{id}/deployments/{number}") => &[Propagate],
        ("PUT" | "DELETE", "app-groups/{id}/freeze") => &[Propagate],
        ("POST", "tenants") => &[CreateTenants, ManageTenants],
        ("GET", "tenants/{id}/changes" | "fleet") => &[Read],
        ("POST", "tenants/{id}/skip-window") => &[ManageTenants],
        ("POST", "rollouts/{id}/approve") => &[ApproveRollouts],
        ("PUT" | "DELETE", "tenants/{id}/pin" | "tenants/{id}/suspension" | "tenants/{id}/exceptions/{app}") => {
            &[ManageTenants]
        }
        ("POST", "tenants/{id}/rollback") | ("DELETE", "tenants/{id}/offboarding") => &[ManageTenants],
        ("PUT" | "DELETE", "app-planes/{id}") | ("POST", "app-planes/{id}/retry") => &[ManagePlanes],
        ("PUT" | "PATCH" | "DELETE", "tenants/{id}") | ("POST", "tenants/{id}/retry") => &[ManageTenants],
        _ => &[],
    })
}

fn changes_records(route: &str) -> bool {
    route != "/v1/restore" && !route.starts_with("/v1/probes")
}

fn not_signed_in() -> Problem {
    Problem::new(StatusCode::UNAUTHORIZED, "the request has no verified token; run `tenantry login`")
}

pub async fn guard(
    State(api): State<Api>,
    route: MatchedPath,
    request: Request,
    next: Next,
) -> Result<Response, Problem> {
    let (method, path) =
        (request.method().clone(), clip(request.uri().path_and_query().map_or("", |it| it.as_str()), 500));
    let needed = match need(&method, route.as_str()) {
        Need::Nothing => return Ok(next.run(request).await),
        Need::SigningIn => None,
        Need::OneOf(permissions) => Some(permissions),
    };
    let identity = request.extensions().get::<Identity>().cloned().ok_or_else(not_signed_in)?;
    let grants = api.ops.store.roles().await?.grants_of(&identity);
    let (permissions, mut request) = Box::pin(subjects::permissions(&api, &grants, route.as_str(), request)).await?;
    let hotfix = Query::<Hotfix>::try_from_uri(request.uri()).ok().and_then(|query| query.0.hotfix);
    let caller = Caller {
        permissions,
        grants,
        hotfix: hotfix.map(|reason| clip(reason.trim(), 200)).filter(|reason| !reason.is_empty()),
        name: identity.name,
        precondition: Precondition::of(request.headers()).into(),
        ignores_freeze: Query::<Override>::try_from_uri(request.uri()).is_ok_and(|query| query.ignore_freeze),
    };
    let verdict =
        needed.map_or(Ok(()), |needed| caller.require_one_of(needed, &format!("{method} {}", route.as_str())));
    request.extensions_mut().insert(caller.clone());
    if method.is_safe() {
        return Ok(verdict.map(|()| next.run(request))?.await);
    }

    // The record is written first, so that no write can happen without one.
    let at = api.ops.clock.now();
    let expires_at = api.audit_retention.map(|retention| at + retention);
    let id = uuid::Uuid::now_v7().to_string();
    let mut record =
        AuditRecord { id, at, caller: caller.name, method: method.to_string(), path, status: None, version: None };
    api.ops.store.save_audit_record(&record, expires_at).await?;
    let response = match verdict {
        Ok(()) if changes_records(route.as_str()) && api.ops.store.is_being_restored().await? => {
            Problem::conflict("a backup is partly restored; let `tenantry restore` finish, or run it again")
                .into_response()
        }
        Ok(()) => next.run(request).await,
        Err(refusal) => Problem::from(refusal).into_response(),
    };
    record.status = Some(response.status().as_u16());
    record.version = response.headers().get(ETAG).and_then(|etag| etag.to_str().ok()?.trim_matches('"').parse().ok());
    if let Err(error) = api.ops.store.save_audit_record(&record, expires_at).await {
        tracing::warn!(error = describe(&error), audit = record.id, "an audit record was left without its status");
    }
    tracing::info!(caller = record.caller, %method, path = record.path, status = record.status, "write");
    Ok(response)
}
