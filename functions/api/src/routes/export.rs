//! The records that `apply` reads. Pins, exceptions and what is applied are only in a backup.

use axum::extract::State;
use axum::{Extension, Json};
use serde::Serialize;
use serde_json::{Value, json};
use tenantry_domain::access::Permission;
use tenantry_domain::group::{DockerInfo, Group};
use tenantry_ops::Caller;
use tenantry_store::PageRequest;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::extract::{Paging, Params};
use crate::model::{ExportedRecord, List};
use crate::{Api, Problem};

pub fn routes() -> OpenApiRouter<Api> {
    OpenApiRouter::new().routes(routes!(export))
}

/// List the records that `tenantry apply` reads
///
/// The first page also has the image settings, groups and planes, and the roles if the caller may manage them.
#[utoipa::path(get, path = "/v1/export", params(Paging), responses((status = OK, body = List<ExportedRecord>)))]
async fn export(
    State(api): State<Api>,
    Params(paging): Params<Paging>,
    Extension(caller): Extension<Caller>,
) -> Result<Json<List<ExportedRecord>>, Problem> {
    let (page, store, all, mut items) = (paging.page(100)?, &api.ops.store, &PageRequest::ALL, Vec::new());
    let mut unreadable = Vec::new();
    if page.after.is_none() {
        if caller.permissions.contains(&Permission::ManageRoles) {
            items.extend(store.roles().await?.saved.iter().map(|(id, role)| record("Role", id, &role.spec)));
        }
        let (settings, groups, planes) =
            (store.image_settings(all).await?, store.groups(all).await?, store.planes(all).await?);
        unreadable = [settings.unreadable, groups.unreadable, planes.unreadable].concat();
        items.extend(settings.page.items.iter().map(|it| record("ImageSetting", &it.name, &it.setting)));
        items.extend(groups.page.items.iter().map(|it| record("AppGroup", &it.id, &group_body(it))));
        let planes = planes.page.items.into_iter().filter(|plane| !plane.is_retired());
        items.extend(planes.map(|plane| record("AppPlane", &plane.id, &plane.request.spec)));
    }
    let ids = store.tenant_ids(&page).await?;
    let tenants =
        store.tenants(&ids.items).await?.into_iter().filter(|it| it.life().plane.is_some() && !it.is_leaving());
    items.extend(tenants.map(|tenant| record("Tenant", tenant.id(), &tenant.spec())));
    Ok(Json(List { items, next: ids.next, unreadable }))
}

/// Fields that say nothing are left out.
fn record(kind: &str, id: &impl ToString, body: &impl Serialize) -> ExportedRecord {
    let fields = if let Value::Object(fields) = json!(body) { fields } else { Default::default() };
    let is_unset = |name: &str, value: &Value| {
        [json!(null), json!(false)].contains(value)
            || (["vars", "labels"].contains(&name) && value == &json!({}))
            || (name == "shared_secrets" && value == &json!([]))
    };
    let body = fields.into_iter().filter(|(name, value)| !is_unset(name, value)).collect();
    ExportedRecord { kind: kind.to_owned(), id: id.to_string(), body }
}

fn group_body(Group { content, .. }: &Group) -> Value {
    let (mut body, template) = (json!(content), &content.template);
    let entry =
        |info: &DockerInfo| json!({ "repository_name": info.repository_name, "tag": info.tag, "is_use": info.is_use });
    body["template"] = json!({ "url": template.source.url, "ref": template.reference, "path": template.source.path });
    body["docker_infos"] = content.docker_infos.iter().map(entry).collect();
    if !content.folder_apps.is_empty() {
        body["apps"] = json!(content.draft_apps());
    }
    body
}
