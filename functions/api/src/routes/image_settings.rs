use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use tenantry_domain::catalogue::{ImageSetting, ImageSettingRecord};
use tenantry_domain::model::ids::ImageName;
use tenantry_store::Stored;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::extract::{Body, Id, Paging, Params, Precondition, Tagged, put_status};
use crate::model::List;
use crate::problem::atomically;
use crate::{Api, Problem};

pub fn routes() -> OpenApiRouter<Api> {
    OpenApiRouter::new().routes(routes!(list_image_settings)).routes(routes!(
        get_image_setting,
        put_image_setting,
        delete_image_setting
    ))
}

async fn existing(api: &Api, name: &ImageName) -> Result<Stored<ImageSettingRecord>, Problem> {
    api.store.image_setting(name).await?.ok_or_else(|| Problem::not_found("image setting", name))
}

/// List image settings
#[utoipa::path(get, path = "/v1/image-settings", params(Paging), responses((status = OK, body = List<ImageSettingRecord>)))]
async fn list_image_settings(
    State(api): State<Api>,
    Params(paging): Params<Paging>,
) -> Result<Json<List<ImageSettingRecord>>, Problem> {
    Ok(Json(api.store.image_settings(&paging.page(500)?).await?.into()))
}

/// Show an image setting
#[utoipa::path(get, path = "/v1/image-settings/{name}", responses((status = OK, body = ImageSettingRecord)))]
async fn get_image_setting(
    State(api): State<Api>,
    Id(name): Id<ImageName>,
) -> Result<Tagged<ImageSettingRecord>, Problem> {
    let record = existing(&api, &name).await?.into_value();
    Ok(Tagged(StatusCode::OK, record.version, record))
}

/// Save an image setting
///
/// A group takes it up at its next save.
#[utoipa::path(put, path = "/v1/image-settings/{name}", params(Precondition), request_body = ImageSetting,
    responses((status = OK, body = ImageSettingRecord), (status = CREATED, body = ImageSettingRecord)))]
async fn put_image_setting(
    State(api): State<Api>,
    Id(name): Id<ImageName>,
    precondition: Precondition,
    Body(setting): Body<ImageSetting>,
) -> Result<Tagged<ImageSettingRecord>, Problem> {
    atomically(|| async {
        let earlier = api.store.image_setting(&name).await?;
        precondition.check(earlier.as_ref().map(|record| record.version))?;
        let version = earlier.as_ref().map_or(1, |record| record.version + u64::from(record.setting != setting));
        let record = ImageSettingRecord { name: name.clone(), version, setting: setting.clone() };
        api.store.save_image_setting(earlier.as_ref(), &record).await?;
        Ok(Tagged(put_status(earlier.is_some()), version, record))
    })
    .await
}

/// Delete an image setting
#[utoipa::path(delete, path = "/v1/image-settings/{name}", params(Precondition), responses((status = NO_CONTENT)))]
async fn delete_image_setting(
    State(api): State<Api>,
    Id(name): Id<ImageName>,
    precondition: Precondition,
) -> Result<StatusCode, Problem> {
    atomically(|| async {
        let record = existing(&api, &name).await?;
        precondition.check(Some(record.version))?;
        api.store.commit(vec![record.delete()]).await?;
        Ok(StatusCode::NO_CONTENT)
    })
    .await
}
