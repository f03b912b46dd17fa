//! How a plane's tenants stand, in one small reply however many they are.

use std::collections::BTreeMap;

use axum::Json;
use axum::extract::State;
use tenantry_domain::model::ids::PlaneId;
use tenantry_domain::model::request::Status;
use tenantry_domain::model::version::Version;
use tenantry_ops::groups;

use super::tenants::view;
use crate::extract::Id;
use crate::model::{Attention, FailedTenant, OpenRequest, TenantView};
use crate::{Api, Problem};

const MOST_NAMED: usize = 20;

/// Count a plane's tenants that have failed, wait or are behind
///
/// It reads only the records. Drift has a route of its own.
#[utoipa::path(get, path = "/v1/app-planes/{id}/attention", responses((status = OK, body = Attention)))]
pub async fn plane_attention(State(api): State<Api>, Id(id): Id<PlaneId>) -> Result<Json<Attention>, Problem> {
    let plane = api.ops.store.existing_plane(&id).await?;
    let group = groups::existing(&api.ops, plane.group()).await?;
    let has_all =
        |held: Version| held.group == group.id && held.version >= group.unchanged_since.unwrap_or(group.version);
    let (mut all, mut requests) = (Attention::default(), BTreeMap::new());
    for member in api.ops.store.members(&id).await? {
        let TenantView { id: tenant, status, trouble, pull_request, deferred, .. } = view(&member);
        if let Some(request) = pull_request {
            let open = requests.entry(request.url.clone()).or_insert(OpenRequest { request, tenants: Vec::new() });
            open.tenants.push(tenant.clone());
        }
        let claim = member.work().claim.as_ref().filter(|claim| claim.is_between_tries());
        if let Some(outage) = claim.and_then(|claim| claim.outage.as_ref()) {
            all.delayed += 1;
            all.outage.get_or_insert_with(|| outage.cause.clone());
        }
        match status {
            Status::Failed => all.failures.push(FailedTenant { tenant, trouble }),
            Status::Ready | Status::InProgress => all.busy += 1,
            Status::Success if !member.desired().is_held() && !member.git().version().is_some_and(has_all) => {
                all.behind += 1;
                all.deferred += usize::from(deferred.is_some());
            }
            Status::Success | Status::Deleted => {}
        }
    }
    all.failure_count = all.failures.len();
    all.failures.truncate(MOST_NAMED);
    all.pull_requests = requests.into_values().collect();
    Ok(Json(all))
}
