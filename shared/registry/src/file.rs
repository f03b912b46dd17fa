use std::collections::BTreeMap;
use std::path::Path;

use tenantry_domain::model::ids::{BadName, Digest, RepositoryName, Tag};

use crate::Error;

/// Each repository's tags, oldest first.
pub async fn read(path: &Path) -> Result<BTreeMap<RepositoryName, Vec<(Tag, Option<Digest>)>>, Error> {
    let fail = |source| Error { registry: path.display().to_string(), source };
    let text = tokio::fs::read_to_string(path).await.map_err(|error| fail(error.into()))?;
    let written: BTreeMap<RepositoryName, Vec<String>> =
        serde_json::from_str(text.trim_start_matches('\u{feff}')).map_err(|error| fail(error.into()))?;
    let repository =
        |(name, tags): (_, Vec<String>)| Ok((name, tags.iter().map(|it| tag(it)).collect::<Result<_, _>>()?));
    written.into_iter().map(repository).collect::<Result<_, BadName>>().map_err(|error| fail(error.into()))
}

fn tag(written: &str) -> Result<(Tag, Option<Digest>), BadName> {
    match written.split_once('@') {
        Some((tag, digest)) => Ok((tag.parse()?, Some(digest.parse()?))),
        None => Ok((written.parse()?, None)),
    }
}
