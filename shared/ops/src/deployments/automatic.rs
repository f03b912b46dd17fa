//! Queueing what a group follows by itself: its registry, or another group's releases.
//!
//! It compares what is with what was last queued, so events that repeat, come late or go missing are harmless.

use tenantry_domain::clip;
use tenantry_domain::deployment::Order;
use tenantry_domain::group::{GroupContent, ImageTag};
use tenantry_domain::model::ids::GroupId;

use super::provenance::{Release, release_of};
use super::queue::{Queue, is_lasting};
use super::{Promotion, Purpose, Wish, order_for};
use crate::{Caller, Error, Ops, atomically, groups};

pub async fn queue_news(ops: &Ops, id: &GroupId) -> Result<(), Error> {
    atomically(|| async {
        let Some(group) = ops.store.group(id).await? else { return Ok(()) };
        let delivery = group.content.delivery.clone();
        if delivery.follow.is_empty() && !delivery.auto_promote {
            return Ok(());
        }
        let mut queue = Box::pin(Queue::read(ops, group)).await?;
        let queued = match &delivery.promote_from {
            Some(source) => Box::pin(promote(ops, &mut queue, source)).await,
            None => Box::pin(follow(ops, &mut queue)).await,
        };
        // Each sweep tries again, since an image may be on its way to this registry.
        queue.deployments.holdup = match queued {
            Err(error) if is_lasting(&error) => Some(clip(&error.to_string(), 500)),
            queued => queued.map(|()| None)?,
        };
        queue.store(ops).await
    })
    .await
}

async fn follow(ops: &Ops, queue: &mut Queue) -> Result<(), Error> {
    let (base, rules) = (queue.base(ops).await?, queue.records.group.content.delivery.follow.clone());
    let followed = Vec::from_iter(rules.iter().filter_map(|(image, rule)| Some((image, rule, base.entry_of(image)?))));
    let in_registry =
        ops.registry.tags(followed.iter().map(|(.., info)| info.repository_name.clone()).collect()).await?;
    for ((image, rule, info), tags) in followed.into_iter().zip(in_registry) {
        let coming = queue.deployments.live().rev().find_map(|order| order.tags.get(image));
        let Some(tag) = rule.newer(&tags, coming.map_or(&info.tag, |it| &it.tag)) else { continue };
        let digest = tags.digests.get(tag).cloned();
        if queue.deployments.followed.get(image) == Some(tag) || (base.pin_digests && digest.is_none()) {
            continue;
        }
        let wanted = [(image.clone(), ImageTag { tag: tag.clone(), digest })];
        queue.deployments.add(Order::new(wanted.into(), ops.ask(&Caller::automatic("the registry"))))?;
        queue.deployments.followed.insert(image.clone(), tag.clone());
    }
    Ok(())
}

async fn promote(ops: &Ops, queue: &mut Queue, source: &GroupId) -> Result<(), Error> {
    let Some(release) = release_of(ops, source).await? else { return Ok(()) };
    if queue.deployments.promoted.as_ref() == Some(&release.version) {
        return Ok(());
    }
    let promotion = Promotion { from: source.clone(), apps: Vec::new(), version: Some(release.version.version) };
    let caller = Caller::automatic(&format!("auto_promote from {source}"));
    let mut order = Box::pin(order_for(ops, queue, &Wish::Promotion(promotion), Purpose::Deploying, &caller)).await?;
    if let Some(last) = &queue.deployments.promoted {
        Box::pin(keep_hotfixes(ops, queue, (&groups::content(ops, last).await?, &release), &mut order)).await?;
    }
    let base = queue.base(ops).await?;
    let mut shipped = base.clone();
    shipped.set_tags(&order.tags);
    if shipped != base || order.template.is_some() || queue.deployments.live().next().is_some() {
        queue.deployments.add(order)?;
    }
    queue.deployments.promoted = Some(release.version);
    Ok(())
}

/// A hotfix stays until the source releases another tag of that image than at the `last` promotion.
async fn keep_hotfixes(
    ops: &Ops,
    queue: &Queue,
    (last, release): (&GroupContent, &Release),
    order: &mut Order,
) -> Result<(), Error> {
    let mut own = queue.base(ops).await?;
    queue.deployments.live().for_each(|live| own.set_tags(&live.tags));
    for (image, info) in own.images() {
        let is_as_last =
            |it: &&ImageTag| it.tag != info.tag && last.entry_of(&image).is_some_and(|last| last.tag == it.tag);
        if order.tags.get(&image).filter(is_as_last).is_some() && release.entry_like(ops, &image, info).await?.is_none()
        {
            order.tags.remove(&image);
        }
    }
    Ok(())
}
