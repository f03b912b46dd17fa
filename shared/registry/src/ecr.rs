use std::cmp::Reverse;

use aws_sdk_ecr::Client;
use aws_sdk_ecr::types::{DescribeImagesFilter, TagStatus};
use tenantry_domain::catalogue::{Mutability, Repository};
use tenantry_domain::model::ids::{Digest, RepositoryName, Tag};

use crate::Error;

const PAGE_SIZE: i32 = 1_000;

fn unreadable(source: impl std::error::Error + Send + Sync + 'static) -> Error {
    Error { registry: "ECR".to_owned(), source: source.into() }
}

pub async fn repositories(client: &Client) -> Result<Vec<Repository>, Error> {
    let pages = client.describe_repositories().max_results(PAGE_SIZE).into_paginator().items().send();
    let rows = pages.try_collect().await.map_err(unreadable)?.into_iter();
    let repository = |row: aws_sdk_ecr::types::Repository| {
        let mutability = Mutability {
            is_mutable: row.image_tag_mutability().is_some_and(|it| it.as_str().starts_with("MUTABLE")),
            exclusions: row.image_tag_mutability_exclusion_filters().iter().map(|it| it.filter.clone()).collect(),
        };
        Some(Repository { name: row.repository_name?.parse().ok()?, uri: row.repository_uri?, mutability })
    };
    Ok(rows.filter_map(repository).collect())
}

pub async fn tags(client: &Client, repository: RepositoryName) -> Result<Vec<(Tag, Option<Digest>)>, Error> {
    let tagged = DescribeImagesFilter::builder().tag_status(TagStatus::Tagged).build();
    let request = client.describe_images().repository_name(repository.as_str()).filter(tagged).max_results(PAGE_SIZE);
    let mut rows = request.into_paginator().items().send().try_collect().await.map_err(unreadable)?;
    // A row with a subject describes another image. ECR promises no order.
    rows.retain(|row| row.subject_manifest_digest.is_none());
    rows.sort_by_key(|row| Reverse(row.image_pushed_at));
    let mut tags = Vec::new();
    for row in &rows {
        let digest = row.image_digest().and_then(|digest| digest.parse().ok());
        tags.extend(row.image_tags().iter().filter_map(|tag| Some((tag.parse().ok()?, digest.clone()))));
    }
    Ok(tags)
}
