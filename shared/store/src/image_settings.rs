use std::collections::BTreeMap;

use tenantry_domain::catalogue::{ImageSetting, ImageSettingRecord};
use tenantry_domain::model::ids::ImageName;

use crate::encoding::decode;
use crate::key::Kind;
use crate::{Listing, PageRequest, Result, Store, Stored};

impl Store {
    pub async fn image_setting(&self, name: &ImageName) -> Result<Option<Stored<ImageSettingRecord>>> {
        self.get(&Kind::Image.current(name)).await?.map(Stored::decode).transpose()
    }

    pub async fn image_settings(&self, page: &PageRequest) -> Result<Listing<ImageSettingRecord>> {
        self.list(Kind::Image, page).await
    }

    /// Read by name, not from the index, so that a save sees a setting that was written just before it.
    pub async fn image_settings_of(&self, names: &[ImageName]) -> Result<BTreeMap<ImageName, ImageSetting>> {
        let items = self.get_many(names.iter().map(|name| Kind::Image.current(name))).await?;
        let records = items.into_iter().map(|(key, item)| decode::<ImageSettingRecord>(&key, item));
        records.map(|record| record.map(|record| (record.name, record.setting))).collect()
    }

    pub async fn save_image_setting(
        &self,
        earlier: Option<&Stored<ImageSettingRecord>>,
        record: &ImageSettingRecord,
    ) -> Result<()> {
        self.commit(vec![Stored::replace(Kind::Image.current(&record.name), earlier, record)?]).await
    }
}
