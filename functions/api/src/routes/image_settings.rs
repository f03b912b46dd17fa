use axum::extract::State;
use axum::http::StatusCode;
use axum::{Extension, Json};
use tenantry_domain::catalogue::{ImageSetting, ImageSettingRecord};
use tenantry_domain::model::ids::ImageName;
use tenantry_ops::{Caller, Saved, image_settings};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::extract::{Body, Id, Paging, Params, Precondition, Tagged, Trial, put_status};
use crate::model::List;
use crate::{Api, Problem};

pub fn routes() -> OpenApiRouter<Api> {
    OpenApiRouter::new().routes(routes!(list_image_settings)).routes(routes!(
        get_image_setting,
        put_image_setting,
        delete_image_setting
    ))
}

/// List image settings
#[utoipa::path(get, path = "/v1/image-settings", params(Paging), responses((status = OK, body = List<ImageSettingRecord>)))]
async fn list_image_settings(
    State(api): State<Api>,
    Params(paging): Params<Paging>,
) -> Result<Json<List<ImageSettingRecord>>, Problem> {
    Ok(Json(api.ops.store.image_settings(&paging.page(500)?).await?.into()))
}

/// Show an image setting
#[utoipa::path(get, path = "/v1/image-settings/{name}", responses((status = OK, body = ImageSettingRecord)))]
async fn get_image_setting(
    State(api): State<Api>,
    Id(name): Id<ImageName>,
) -> Result<Tagged<ImageSettingRecord>, Problem> {
    let record = image_settings::existing(&api.ops, &name).await?.into_value();
    Ok(Tagged(StatusCode::OK, record.version, record))
}

/// Save an image setting
///
/// A group takes it up at its next save.
#[utoipa::path(put, path = "/v1/image-settings/{name}", params(Precondition, Trial), request_body = ImageSetting,
    responses((status = OK, body = ImageSettingRecord), (status = CREATED, body = ImageSettingRecord)))]
async fn put_image_setting(
    State(api): State<Api>,
    Params(trial): Params<Trial>,
    Id(name): Id<ImageName>,
    Extension(caller): Extension<Caller>,
    Body(setting): Body<ImageSetting>,
) -> Result<Tagged<ImageSettingRecord>, Problem> {
    let Saved { record, is_new } = image_settings::save(&trial.ops(&api), &name, &setting, &caller).await?;
    Ok(Tagged(put_status(is_new), record.version, record))
}

/// Delete an image setting
#[utoipa::path(delete, path = "/v1/image-settings/{name}", params(Precondition), responses((status = NO_CONTENT)))]
async fn delete_image_setting(
    State(api): State<Api>,
    Id(name): Id<ImageName>,
    Extension(caller): Extension<Caller>,
) -> Result<StatusCode, Problem> {
    image_settings::delete(&api.ops, &name, &caller).await?;
    Ok(StatusCode::NO_CONTENT)
}
