use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use serde::Deserialize;
use tenantry_domain::{Invalid, clip};
use tenantry_ops::aftermath;
use utoipa::IntoParams;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::extract::{Body, Params};
use crate::model::{BackupPage, RestoreInput, Restored};
use crate::{Api, Problem};

pub fn routes() -> OpenApiRouter<Api> {
    OpenApiRouter::new().routes(routes!(read_backup)).routes(routes!(restore))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Place {
    /// The `next` of the page before.
    cursor: Option<String>,
}

/// List the table's items, for a backup
///
/// The pages are not one snapshot. `tenantry export --all` reads them until two readings agree.
#[utoipa::path(get, path = "/v1/backup", params(Place), responses((status = OK, body = BackupPage)))]
async fn read_backup(State(api): State<Api>, Params(place): Params<Place>) -> Result<Json<BackupPage>, Problem> {
    let after =
        place.cursor.filter(|cursor| !cursor.is_empty()).map(|cursor| serde_json::from_str(&cursor)).transpose();
    let after =
        after.map_err(|_| Problem::new(StatusCode::BAD_REQUEST, "cursor: pass the `next` of the page before"))?;
    if api.ops.store.is_being_restored().await? {
        return Err(Problem::conflict("a backup is partly restored, so the table is not whole; finish that first"));
    }
    let page = api.ops.store.backup_page(after).await?;
    Ok(Json(BackupPage { installation: api.ops.secrets.prefix().to_owned(), items: page.items, next: page.next }))
}

/// Restore one part of a backup into an empty installation
///
/// `tenantry restore` sends the parts in the order that they need. Until the last, the API takes no other write.
#[utoipa::path(post, path = "/v1/restore", request_body = RestoreInput, responses((status = OK, body = Restored)))]
async fn restore(State(api): State<Api>, Body(input): Body<RestoreInput>) -> Result<Json<Restored>, Problem> {
    let own_name = api.ops.secrets.prefix();
    if let Some(name) = input.installation.filter(|name| name != own_name) {
        let problem = format!(
            "the backup is of {}, and this is {own_name}. Secrets and Terraform states are found by that name, so \
             install under the backup's",
            clip(&name, 80)
        );
        return Err(Invalid::new("installation", problem).into());
    }
    let opened = api.ops.store.open_restore(&clip(&input.backup, 100)).await?;
    opened.map_err(|refusal| Problem::conflict(refusal.to_string()))?;
    api.ops.store.restore(input.items, api.ops.clock.now()).await?;
    if !input.is_last {
        return Ok(Json(Restored::default()));
    }
    let restored = if input.without_git { Restored::default() } else { aftermath::settle(&api.ops).await? };
    api.ops.store.close_restore().await?;
    Ok(Json(restored))
}
