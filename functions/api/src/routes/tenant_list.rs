use std::collections::BTreeSet;

use axum::extract::State;
use axum::{Extension, Json};
use serde::Deserialize;
use tenantry_domain::Invalid;
use tenantry_domain::access::Permission;
use tenantry_domain::model::ids::{AppDir, PlaneId, Tag, TierName};
use tenantry_domain::model::request::Status;
use tenantry_ops::Caller;
use tenantry_store::Store;
use utoipa::IntoParams;

use super::tenants::view;
use crate::extract::{Paging, Params};
use crate::model::{List, TenantView};
use crate::{Api, Problem, subjects};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct TenantFilter {
    app_plane: Option<PlaneId>,
    /// Without it, every tenant but the deleted ones.
    #[param(inline)]
    status: Option<Status>,
    /// With those that have it as their group's `default_tier`.
    tier: Option<TierName>,
    /// `KEY=VALUE`.
    label: Option<String>,
    /// A folder, such as `auth-back`.
    app: Option<AppDir>,
    /// Of any image, or of one of `app`'s.
    tag: Option<Tag>,
    suspended: Option<bool>,
    pinned: Option<bool>,
    /// A rollout's change waits for its window.
    deferred: Option<bool>,
}

impl TenantFilter {
    fn admits(&self, view: &TenantView) -> bool {
        let has_tag = |app: &AppDir, tag: &Tag| {
            view.tags.get(app) == Some(tag) || view.images.get(app).is_some_and(|it| it.values().any(|own| own == tag))
        };
        let mut apps = view.apps.iter().filter(|app| self.app.as_ref().is_none_or(|wanted| wanted == *app));
        let has_app = apps.any(|app| self.tag.as_ref().is_none_or(|tag| has_tag(app, tag)));
        let has_label = |label: &String| view.spec.labels.iter().any(|(key, value)| format!("{key}={value}") == *label);
        self.status.map_or(view.status != Status::Deleted, |status| view.status == status)
            && self.app_plane.as_ref().is_none_or(|plane| plane == &view.spec.app_plane)
            && self.label.as_ref().is_none_or(has_label)
            && (has_app || (self.app.is_none() && self.tag.is_none()))
            && self.suspended.is_none_or(|wanted| wanted == view.suspension.is_some())
            && self.pinned.is_none_or(|wanted| wanted == view.pin.is_some())
            && self.deferred.is_none_or(|wanted| wanted == view.deferred.is_some())
    }
}

/// List tenants
///
/// Filters can leave a page empty that is not the last.
#[utoipa::path(get, path = "/v1/tenants", params(Paging, TenantFilter), responses((status = OK, body = List<TenantView>)))]
pub async fn list_tenants(
    State(api): State<Api>,
    Params(paging): Params<Paging>,
    Params(filter): Params<TenantFilter>,
    Extension(caller): Extension<Caller>,
) -> Result<Json<List<TenantView>>, Problem> {
    if filter.label.as_ref().is_some_and(|label| !label.contains('=')) {
        return Err(Invalid::new("label", "write it as KEY=VALUE").into());
    }
    let store = &api.ops.store;
    let page = store.tenant_ids(&paging.page(100)?).await?;
    let tenants = store.tenants(&page.items).await?;
    let mut items = Vec::from_iter(tenants.iter().map(|tenant| view(tenant)).filter(|view| filter.admits(view)));
    if !caller.grants.everywhere.contains(&Permission::Read) {
        for plane in BTreeSet::from_iter(items.iter().map(|view| view.spec.app_plane.clone())) {
            if !subjects::of_plane(store, Some(plane.clone())).await?.is_some_and(|group| caller.may_read(&group)) {
                items.retain(|view| view.spec.app_plane != plane);
            }
        }
    }
    if let Some(tier) = &filter.tier {
        items = in_tier(store, items, tier).await?;
    }
    Ok(Json(List::new(items, page.next)))
}

async fn in_tier(store: &Store, mut views: Vec<TenantView>, tier: &TierName) -> Result<Vec<TenantView>, Problem> {
    let version_of = |view: &TenantView| view.app_group.clone().zip(view.group_version);
    let wanted = BTreeSet::from_iter(views.iter().filter(|view| view.spec.tier.is_none()).filter_map(version_of));
    let versions = store.group_versions(&Vec::from_iter(wanted)).await?;
    let default_of = |view: &TenantView| versions.get(&version_of(view)?)?.default_tier.as_ref();
    views.retain(|view| view.spec.tier.as_ref().or(default_of(view)) == Some(tier));
    Ok(views)
}
