//! What a group has released, and holding another group's tags against that.

use tenantry_domain::access::Permission;
use tenantry_domain::group::{DockerInfo, GroupContent, Ledger};
use tenantry_domain::model::failure::Code;
use tenantry_domain::model::ids::{Digest, GroupId, ImageName};
use tenantry_domain::model::part::Part;
use tenantry_domain::model::refusal::Refusal;
use tenantry_domain::model::version::Version;
use tenantry_domain::{clip, join};

use crate::{Caller, Error, Ops, groups};

/// How many earlier releases are read at a time.
const RELEASES_AT_ONCE: usize = 25;

pub struct Release {
    pub version: Version,
    pub content: GroupContent,
    pub ledger: Ledger,
}

/// `None` if no tenant has run any version of the group.
pub async fn release_of(ops: &Ops, id: &GroupId) -> Result<Option<Release>, Error> {
    let ledger = ops.store.ledger(id).await?.into_value();
    let version = match ledger.released().version {
        Some(version) => version,
        None if groups::has_tenants(ops, id, &ledger).await? => ledger.saved().latest_version,
        None => return Ok(None),
    };
    let version = Version { group: id.clone(), version };
    Ok(Some(Release { content: groups::content(ops, &version).await?, version, ledger }))
}

impl Release {
    /// The entry by which the group has released the image at the tag of `info`: now, or earlier and never rejected.
    pub(super) async fn entry_like(
        &self,
        ops: &Ops,
        image: &ImageName,
        info: &DockerInfo,
    ) -> Result<Option<DockerInfo>, Error> {
        let entry = |content: &GroupContent| {
            content.entry_of(image).filter(|it| it.tag == info.tag && content.runs(it)).cloned()
        };
        let now = entry(&self.content);
        if now.is_some() || self.ledger.has_rejected(image, &info.tag) {
            return Ok(now);
        }
        let lineage = &self.ledger.released().lineage;
        let led_here = |version: &u64| lineage.line(&Part::Base).includes(self.version.version, *version);
        for versions in Vec::from_iter(lineage.passed().iter().rev().copied().filter(led_here)).chunks(RELEASES_AT_ONCE)
        {
            let earlier = ops.store.versions_of(&self.version.group, versions.iter().copied().collect()).await?;
            if let Some(found) = earlier.values().rev().find_map(entry) {
                return Ok(Some(found));
            }
        }
        Ok(None)
    }
}

/// The one that it is pinned to, or else the one that its tag has in the registry now.
pub(super) async fn digest_of(ops: &Ops, info: &DockerInfo) -> Result<Option<Digest>, Error> {
    match &info.image_digest {
        Some(digest) => Ok(Some(digest.clone())),
        None => Ok(ops.registry.tags_of(&info.repository_name).await?.digests.remove(&info.tag)),
    }
}

async fn is_same_image(ops: &Ops, one: &DockerInfo, other: &DockerInfo) -> Result<bool, Error> {
    if one.image() == other.image() {
        return Ok(true);
    }
    Ok(digest_of(ops, one).await?.zip(digest_of(ops, other).await?).is_none_or(|(one, other)| one == other))
}

/// Refuses each of `images` that neither the group's `source` nor the group itself has released, unless it is a hotfix.
pub(crate) async fn require(
    ops: &Ops,
    (id, source): (&GroupId, Option<&GroupId>),
    images: Vec<(ImageName, &DockerInfo)>,
    caller: &Caller,
) -> Result<(), Error> {
    let Some(source) = source.filter(|_| !images.is_empty()) else { return Ok(()) };
    let (releases, mut lacking) = ([release_of(ops, source).await?, release_of(ops, id).await?], Vec::new());
    'images: for (image, info) in images {
        let mut difference = "";
        for release in releases.iter().flatten() {
            match release.entry_like(ops, &image, info).await? {
                Some(released) if is_same_image(ops, info, &released).await? => continue 'images,
                Some(_) => difference = " with this digest",
                None => {}
            }
        }
        lacking.push(format!("{image}:{}{difference}", info.tag));
    }
    match &caller.hotfix {
        _ if lacking.is_empty() => Ok(()),
        Some(_) => caller.require(Permission::Hotfix, "a hotfix"),
        None => {
            let lacking = clip(&join(lacking), 1_000);
            let detail = format!(
                "hotfix: {id} takes its tags from {source}, which has not released {lacking}; release it there, or give the reason for a hotfix"
            );
            Err(Refusal::Conflict { code: Code::NotPromoted, detail }.into())
        }
    }
}
