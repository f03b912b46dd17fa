//! Saving and deleting what is set about an image, for every group.

use tenantry_domain::catalogue::{ImageSetting, ImageSettingRecord};
use tenantry_domain::model::ids::ImageName;
use tenantry_store::Stored;

use crate::{Caller, Error, Ops, Saved, atomically};

pub async fn existing(ops: &Ops, name: &ImageName) -> Result<Stored<ImageSettingRecord>, Error> {
    ops.store.image_setting(name).await?.ok_or_else(|| Error::not_found("image setting", name))
}

pub async fn save(
    ops: &Ops,
    name: &ImageName,
    setting: &ImageSetting,
    caller: &Caller,
) -> Result<Saved<ImageSettingRecord>, Error> {
    atomically(|| async {
        let earlier = ops.store.image_setting(name).await?;
        caller.precondition.check(earlier.as_ref().map(|record| record.version))?;
        let version = earlier.as_ref().map_or(1, |record| record.version + u64::from(&record.setting != setting));
        let record = ImageSettingRecord { name: name.clone(), version, setting: setting.clone() };
        ops.store.save_image_setting(earlier.as_ref(), &record).await?;
        Ok(Saved { record, is_new: earlier.is_none() })
    })
    .await
}

pub async fn delete(ops: &Ops, name: &ImageName, caller: &Caller) -> Result<(), Error> {
    atomically(|| async {
        let record = existing(ops, name).await?;
        caller.precondition.check(Some(record.version))?;
        ops.store.commit(vec![record.delete()]).await?;
        Ok(())
    })
    .await
}
