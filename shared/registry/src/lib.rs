//! The image registry. A failed read is an error, never an empty list.

mod ecr;
mod file;

use std::path::PathBuf;

use futures::{StreamExt, TryStreamExt, stream};
use tenantry_domain::catalogue::{Repository, Tags};
use tenantry_domain::model::ids::{Digest, RepositoryName, Tag};

/// ECR throttles its Describe calls at low rates.
const PARALLEL_CALLS: usize = 4;

#[derive(Debug, thiserror::Error)]
#[error("the registry ({registry}) could not be read")]
pub struct Error {
    registry: String,
    source: Box<dyn std::error::Error + Send + Sync>,
}

#[derive(Clone)]
pub enum Registry {
    Ecr(aws_sdk_ecr::Client),
    /// JSON of the form `{"repository": ["oldest tag", "newest tag"]}`, read on each call. A tag may end in `@sha256:…`.
    File(PathBuf),
}

impl Registry {
    pub fn ecr(aws: &aws_types::SdkConfig) -> Self {
        Self::Ecr(aws_sdk_ecr::Client::new(aws))
    }

    pub async fn repositories(&self) -> Result<Vec<Repository>, Error> {
        match self {
            Self::Ecr(client) => ecr::repositories(client).await,
            Self::File(path) => {
                let names = file::read(path).await?.into_keys();
                Ok(names
                    .map(|name| Repository { uri: name.to_string(), name, mutability: Default::default() })
                    .collect())
            }
        }
    }

    /// For each of `repositories`, its deployable tags.
    pub async fn tags(&self, repositories: Vec<RepositoryName>) -> Result<Vec<Tags>, Error> {
        let lists: Vec<Vec<(Tag, Option<Digest>)>> = match self {
            Self::Ecr(client) => {
                let reads = stream::iter(repositories).map(|name| ecr::tags(client, name));
                reads.buffered(PARALLEL_CALLS).try_collect().await?
            }
            Self::File(path) => {
                let content = file::read(path).await?;
                repositories
                    .iter()
                    .map(|name| content.get(name).into_iter().flatten().rev().cloned().collect())
                    .collect()
            }
        };
        Ok(lists.into_iter().map(deployable).collect())
    }

    pub async fn tags_of(&self, repository: &RepositoryName) -> Result<Tags, Error> {
        Ok(self.tags(vec![repository.clone()]).await?.pop().unwrap_or_default())
    }
}

fn deployable(newest_first: Vec<(Tag, Option<Digest>)>) -> Tags {
    let mut tags = Tags::default();
    for (tag, digest) in newest_first.into_iter().filter(|(tag, _)| !tag.is_attachment()) {
        tags.digests.extend(digest.map(|digest| (tag.clone(), digest)));
        tags.newest_first.push(tag);
    }
    tags
}
