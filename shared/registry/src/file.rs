use std::collections::BTreeMap;
use std::path::Path;

use tenantry_domain::model::ids::{RepositoryName, Tag};

use crate::Error;

pub async fn read(path: &Path) -> Result<BTreeMap<RepositoryName, Vec<Tag>>, Error> {
    let fail = |source| Error { registry: path.display().to_string(), source };
    let text = tokio::fs::read_to_string(path).await.map_err(|error| fail(error.into()))?;
    serde_json::from_str(text.trim_start_matches('\u{feff}')).map_err(|error| fail(error.into()))
}
