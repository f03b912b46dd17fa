//! Which app groups a request is about, for a caller whose roles are limited to some.

use std::collections::BTreeSet;

use axum::body::{Body, to_bytes};
use axum::extract::{FromRequestParts, Query, RawPathParams, Request};
use axum::http::Method;
use axum::http::request::Parts;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tenantry_domain::access::{Grants, Permission};
use tenantry_domain::model::ids::{GroupId, PlaneId, RolloutId, TenantId};
use tenantry_domain::model::limits::REQUEST_BODY_BYTES;
use tenantry_store::Store;

use crate::extract::{json_of, too_large};
use crate::{Api, Problem};

/// Each of these leaves out what its caller may not read.
const LISTS: [&str; 7] = ["me", "app-groups", "app-planes", "tenants", "rollouts", "pipeline", "image-settings"];

#[derive(Deserialize)]
struct Comparison {
    against: Option<TenantId>,
}

/// Those that hold in every group that the request reads or changes. Where that cannot be told, no limited role counts.
pub async fn permissions(
    api: &Api,
    grants: &Grants,
    route: &str,
    request: Request,
) -> Result<(BTreeSet<Permission>, Request), Problem> {
    let route = route.trim_start_matches("/v1/");
    if grants.by_group.is_empty() || (request.method().is_safe() && LISTS.contains(&route)) {
        return Ok((grants.anywhere(), request));
    }
    let (mut parts, body) = request.into_parts();
    let bytes = to_bytes(body, REQUEST_BODY_BYTES).await.map_err(|_| too_large())?;
    let subjects = subjects(&api.ops.store, route, &mut parts, &json_of(&bytes).unwrap_or_default()).await?;
    let groups = subjects.into_iter().collect::<Option<Vec<_>>>().unwrap_or_default();
    Ok((grants.in_each(&groups), Request::from_parts(parts, Body::from(bytes))))
}

fn parse<T: DeserializeOwned>(value: &Value) -> Option<T> {
    T::deserialize(value).ok()
}

/// Each is `None` if it cannot be told.
async fn subjects(
    store: &Store,
    route: &str,
    parts: &mut Parts,
    body: &Value,
) -> Result<Vec<Option<GroupId>>, Problem> {
    let params = RawPathParams::from_request_parts(parts, &()).await.ok();
    let id = Value::from(params.iter().flatten().find(|(name, _)| *name == "id").map(|(_, id)| id));
    let is_save = [(Method::PUT, "tenants/{id}"), (Method::POST, "tenants"), (Method::PUT, "app-planes/{id}")]
        .contains(&(parts.method.clone(), route));
    let mut groups = Vec::new();
    match route.split('/').next().unwrap_or_default() {
        "app-groups" => groups.push(parse(&id)),
        "rollouts" => groups.push(of_rollout(store, parse(&id)).await?),
        "app-planes" => {
            groups.push(of_plane(store, parse(&id)).await?);
            groups.extend(is_save.then(|| parse(&body["app_group"])));
            // Adopting takes over the record of a tenant that was deleted.
            for tenant in body["tenants"].as_array().into_iter().flatten().filter_map(parse).take(200) {
                groups.extend(of_tenant(store, Some(tenant)).await?);
            }
        }
        "tenants" => {
            groups.extend(of_tenant(store, parse(&id)).await?);
            let against = Query::<Comparison>::try_from_uri(&parts.uri).ok().and_then(|query| query.0.against);
            groups.extend(of_tenant(store, against).await?);
            if is_save {
                groups.push(of_plane(store, parse(&body["app_plane"])).await?);
            }
        }
        _ => {}
    }
    Ok(groups)
}

async fn of_rollout(store: &Store, id: Option<RolloutId>) -> Result<Option<GroupId>, Problem> {
    let Some(id) = id else { return Ok(None) };
    Ok(store.rollout(&id).await?.map(|rollout| rollout.terms().app_group.clone()))
}

pub async fn of_plane(store: &Store, id: Option<PlaneId>) -> Result<Option<GroupId>, Problem> {
    let Some(id) = id else { return Ok(None) };
    Ok(store.usable_plane(&id).await?.ok().map(|plane| plane.group().clone()))
}

/// Nothing if there is no such tenant.
async fn of_tenant(store: &Store, id: Option<TenantId>) -> Result<Vec<Option<GroupId>>, Problem> {
    let Some(id) = id else { return Ok(Vec::new()) };
    let Some(tenant) = store.tenant(&id).await? else { return Ok(Vec::new()) };
    Ok(vec![of_plane(store, Some(tenant.plane().clone())).await?])
}
