//! Turning what one group has released into an order for another.

use std::collections::BTreeSet;

use tenantry_domain::Invalid;
use tenantry_domain::deployment::{Order, TemplateMove};
use tenantry_domain::group::{Group, GroupContent, ImageTag, ImageTags, Ledger};
use tenantry_domain::model::ids::{CommitId, GroupId, ImageName};
use tenantry_domain::model::part::Part;
use tenantry_domain::model::version::Version;

use super::provenance::{Release, digest_of, release_of};
use super::queue::at_commit;
use crate::{Caller, Error, Ops, groups};

pub struct Promotion {
    pub from: GroupId,
    /// Only these apps' tags, and no template.
    pub apps: Vec<String>,
    /// The release that was looked at, which must still be the one.
    pub version: Option<u64>,
}

impl Promotion {
    /// Also returns `base` with the order carried out.
    pub(super) async fn order(
        &self,
        ops: &Ops,
        to: &Group,
        base: &GroupContent,
        caller: &Caller,
    ) -> Result<(Order, GroupContent), Error> {
        let release = self.release(ops, to, caller).await?;
        let template = self.template(ops, &release, to, base).await?;
        let mut content = match &template {
            Some(template) => Box::pin(at_commit(ops, &to.id, base, &template.commit)).await?,
            None => base.clone(),
        };
        let tags = self.tags(ops, &release, (&to.id, &content)).await?;
        content.set_tags(&tags);
        Ok((Order { promoted_from: Some(release.version), template, ..Order::new(tags, ops.ask(caller)) }, content))
    }

    async fn release(&self, ops: &Ops, to: &Group, caller: &Caller) -> Result<Release, Error> {
        let from = &self.from;
        if from == &to.id {
            return Err(Invalid::new("from", "name another group").into());
        }
        if to.content.delivery.promote_from.as_ref() != Some(from) && !caller.may_read(from) {
            return Err(Error::Forbidden(format!(
                "{from} is not the promote_from of {}, and no role of {} may read it",
                to.id, caller.name
            )));
        }
        groups::existing(ops, from).await?;
        let release = release_of(ops, from)
            .await?
            .ok_or_else(|| Error::conflict(format!("from: {from} has released nothing yet")))?;
        match self.version.filter(|seen| *seen != release.version.version) {
            Some(_) => Err(Error::conflict(format!(
                "version: {from} has released version {} since; look again",
                release.version.version
            ))),
            None => Ok(release),
        }
    }

    /// `None` if the two share no repository, or there is nothing to move.
    async fn template(
        &self,
        ops: &Ops,
        release: &Release,
        to: &Group,
        base: &GroupContent,
    ) -> Result<Option<TemplateMove>, Error> {
        let (theirs, ours) = (&release.content.template.source, &base.template.source);
        if !self.apps.is_empty() || theirs.url != ours.url {
            return Ok(None);
        }
        let (commit, ledger) = (theirs.commit.clone(), ops.store.ledger(&to.id).await?);
        let upgrades = rendered_from(ops, &self.from, &release.ledger, release.version.version).await? == commit;
        let own = ledger.released().version.unwrap_or(to.version);
        let has_it = ours.commit == commit && (!upgrades || rendered_from(ops, &to.id, &ledger, own).await? == commit);
        Ok((!has_it).then_some(TemplateMove { commit, upgrades }))
    }

    /// Of the images that the release runs and that `content` lists.
    async fn tags(
        &self,
        ops: &Ops,
        release: &Release,
        (id, content): (&GroupId, &GroupContent),
    ) -> Result<ImageTags, Error> {
        let named = self.named_images(&release.content, (id, content))?;
        let is_taken = |image: &ImageName| self.apps.is_empty() || named.contains(image);
        let pairs = release.content.running_images().filter(|(image, _)| is_taken(image));
        let pairs =
            Vec::from_iter(pairs.filter_map(|(image, theirs)| Some((content.entry_of(&image)?, image, theirs))));
        let in_registry =
            ops.registry.tags(pairs.iter().map(|(ours, ..)| ours.repository_name.clone()).collect()).await?;
        let mut tags = ImageTags::new();
        for ((ours, image, theirs), in_registry) in pairs.into_iter().zip(in_registry) {
            let (repository, tag) = (&ours.repository_name, &theirs.tag);
            match in_registry.require(repository, tag) {
                Err(_) if !content.runs(ours) && !named.contains(&image) => continue,
                Err(problem) => {
                    return Err(Error::conflict(format!("from: {} runs {image}:{tag}, and {problem}", self.from)));
                }
                Ok(()) => {}
            }
            let mut digest = in_registry.digests.get(tag).cloned();
            if repository == &theirs.repository_name && content.pin_digests && theirs.image_digest.is_some() {
                // The tag may have been overwritten since, and the digest still names what was tested.
                digest.clone_from(&theirs.image_digest);
            } else if (repository != &theirs.repository_name || theirs.image_digest.is_some())
                && let (Some(ours), Some(released)) = (&digest, digest_of(ops, theirs).await?)
                && ours != &released
            {
                let problem =
                    format!("{repository}:{tag} is {ours}, and {} has released {released} under that tag", self.from);
                return Err(Error::conflict(format!("from: {problem}; copy that image")));
            }
            tags.insert(image, ImageTag { tag: tag.clone(), digest });
        }
        Ok(tags)
    }

    fn named_images(
        &self,
        released: &GroupContent,
        (id, content): (&GroupId, &GroupContent),
    ) -> Result<BTreeSet<ImageName>, Error> {
        let mut images = BTreeSet::new();
        for name in &self.apps {
            let entries = match released.find_app(name) {
                Some(app) => Vec::from_iter(app.entries().filter(|_| app.is_use)),
                None => Vec::from_iter(released.find_entry(name).filter(|info| released.runs(info))),
            };
            if entries.is_empty() {
                let problem =
                    format!("the release of {} runs no image of {:?}", self.from, tenantry_domain::clip(name, 80));
                return Err(Invalid::new("apps", problem).into());
            }
            images.extend(entries.iter().filter_map(|info| released.registry.image_name(&info.repository_name)));
        }
        match images.iter().find(|image| content.entry_of(image).is_none()) {
            Some(image) => Err(Invalid::new(
                "apps",
                format!("the release of {id} has no image {image}; turn its app on there first"),
            )
            .into()),
            None => Ok(images),
        }
    }
}

/// The template commit of the running apps at `version`. A propagation releases a commit without giving it to those.
pub(super) async fn rendered_from(
    ops: &Ops,
    group: &GroupId,
    ledger: &Ledger,
    version: u64,
) -> Result<CommitId, Error> {
    let lineage = &ledger.released().lineage;
    let upgrade = lineage.line(&Part::Base).last_upgrade(version);
    let version = upgrade.or(lineage.passed().first().copied()).unwrap_or(version);
    Ok(groups::content(ops, &Version { group: group.clone(), version }).await?.template.source.commit)
}
