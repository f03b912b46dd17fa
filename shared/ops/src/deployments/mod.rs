//! Deploying tags, and promoting one group's release to another. Both join the group's queue.

mod automatic;
mod promotion;
pub(crate) mod provenance;
mod queue;

use std::collections::BTreeMap;

pub use promotion::Promotion;
pub use provenance::{Release, release_of};
use tenantry_domain::access::Permission;
use tenantry_domain::deployment::{Deployment, Order, State};
use tenantry_domain::group::{GroupContent, ImageTag, ImageTags};
use tenantry_domain::model::ids::{GroupId, ImageName, Tag};
use tenantry_domain::model::limits::APPS_IN_GROUP;
use tenantry_domain::{Invalid, describe};

use self::queue::Queue;
use crate::preview::Proposal;
use crate::{Caller, Error, Ops, atomically, freeze, groups};

pub enum Wish {
    /// By image name, repository name or folder.
    Tags(BTreeMap<String, Tag>),
    Promotion(Promotion),
}

enum Purpose {
    Deploying,
    Planning,
}

/// It starts at once, unless a rollout of the group is open.
pub async fn deploy(ops: &Ops, id: &GroupId, wish: &Wish, caller: &Caller) -> Result<Deployment, Error> {
    caller.require(Permission::SetTags, "deploying")?;
    let number = atomically(|| async {
        let mut queue = Box::pin(Queue::read(ops, groups::existing(ops, id).await?)).await?;
        freeze::admit(id, &queue.records.ledger, caller)?;
        let order = Box::pin(order_for(ops, &queue, wish, Purpose::Deploying, caller)).await?;
        let source = queue.records.group.content.delivery.promote_from.as_ref();
        if order.template.is_some() && order.promoted_from.as_ref().map(|from| &from.group) != source {
            caller.require(Permission::Propagate, "promoting a template from a group that is not promote_from")?;
        }
        order.tags.iter().for_each(|(image, it)| queue.records.ledger.forgive(image, &it.tag));
        let number = queue.deployments.add(order)?;
        queue.store(ops).await?;
        Ok(number)
    })
    .await?;
    // It is queued, so the sweeper starts it if this cannot.
    if let Err(error) = Box::pin(queue::go_on(ops, id)).await {
        tracing::warn!(group = %id, error = describe(&error), "a deployment could not start yet");
    }
    existing(ops, id, number).await
}

/// The rollout that it would be, if it started now and alone.
pub async fn propose(ops: &Ops, id: &GroupId, wish: &Wish, caller: &Caller) -> Result<Proposal, Error> {
    let mut queue = Box::pin(Queue::read(ops, groups::existing(ops, id).await?)).await?;
    let order = Box::pin(order_for(ops, &queue, wish, Purpose::Planning, caller)).await?;
    let shipment = Box::pin(queue.shipment(ops, &[&order])).await?;
    let mut launch = queue.launch(ops, shipment).await?;
    let changes = &launch.rollout.terms().changes;
    launch.notes.insert(
        0,
        if changes.is_empty() { format!("{id} has all of it already.") } else { format!("Changes: {changes}.") },
    );
    Ok(Proposal { records: queue.records, launch, riders: Vec::new(), remaining: None })
}

/// Queues what the group follows by itself, and starts what waits. Calling it again is harmless.
pub async fn deliver(ops: &Ops, id: &GroupId) -> Result<(), Error> {
    let queued = Box::pin(automatic::queue_news(ops, id)).await;
    Box::pin(queue::go_on(ops, id)).await.and(queued)
}

pub async fn existing(ops: &Ops, id: &GroupId, number: u64) -> Result<Deployment, Error> {
    let missing = || Error::not_found("deployment", &format!("{number} among the last of {id}"));
    ops.store.deployments(id).await?.find(number).cloned().ok_or_else(missing)
}

pub async fn withdraw(ops: &Ops, id: &GroupId, number: u64, caller: &Caller) -> Result<(), Error> {
    atomically(|| async {
        let mut deployments = ops.store.deployments(id).await?;
        if existing(ops, id, number).await?.state != State::Waiting {
            return Err(Error::conflict(format!("deployment {number} does not wait any more; steer its rollout")));
        }
        deployments.set_state(&[number], &State::Dropped(format!("{} withdrew it", caller.name)));
        Ok(ops.store.commit(vec![deployments.write()?]).await?)
    })
    .await
}

/// Refuses what could not be shipped, or may not be.
async fn order_for(ops: &Ops, queue: &Queue, wish: &Wish, purpose: Purpose, caller: &Caller) -> Result<Order, Error> {
    let (group, base) = (&queue.records.group, queue.base(ops).await?);
    let (mut order, content) = match wish {
        Wish::Tags(tags) => {
            let (tags, mut content) = (look_up(ops, queue, &base, tags).await?, base.clone());
            content.set_tags(&tags);
            (Order::new(tags, ops.ask(caller)), content)
        }
        Wish::Promotion(promotion) => Box::pin(promotion.order(ops, group, &base, caller)).await?,
    };
    let lacks_digest =
        |(_, it): &(&ImageName, &ImageTag)| it.digest.is_none() && (base.pin_digests || group.content.pin_digests);
    if let Some((image, it)) = order.tags.iter().find(lacks_digest) {
        return Err(Invalid::new(
            "tags",
            format!("pin_digests is on, and the registry gives no digest for {image}:{}", it.tag),
        )
        .into());
    }
    content.check_size()?;
    let source = group.content.delivery.promote_from.as_ref();
    // The plan of a hotfix is read before its reason is given.
    if !matches!((purpose, wish), (Purpose::Planning, Wish::Tags(_))) {
        provenance::require(ops, (&group.id, source), content.images_beyond(&base).collect(), caller).await?;
    }
    (order.hotfix, order.ignores_freeze) =
        (caller.hotfix.clone(), caller.ignores_freeze && queue.records.ledger.freeze().is_some());
    Ok(order)
}

async fn look_up(
    ops: &Ops,
    queue: &Queue,
    base: &GroupContent,
    named: &BTreeMap<String, Tag>,
) -> Result<ImageTags, Error> {
    let (group, mut tags) = (&queue.records.group, ImageTags::new());
    if !(1..=APPS_IN_GROUP).contains(&named.len()) {
        return Err(Invalid::new("tags", format!("name 1 to {APPS_IN_GROUP} images, each with its tag")).into());
    }
    for (name, tag) in named {
        let invalid = |problem| Invalid::new(format!("tags.{}", tenantry_domain::clip(name, 80)), problem);
        if base.find_entry(name).is_none() && group.content.find_entry(name).is_some() {
            return Err(
                invalid(format!("the image is saved in {}, and not released; propagate first", group.id)).into()
            );
        }
        let repository = &groups::entry_for_tag(&group.id, base, name)?.repository_name;
        let in_registry = ops.registry.tags_of(repository).await?;
        in_registry.require(repository, tag).map_err(invalid)?;
        let image =
            base.registry.image_name(repository).ok_or_else(|| invalid("it is outside registry.prefix".into()))?;
        let wanted = ImageTag { tag: tag.clone(), digest: in_registry.digests.get(tag).cloned() };
        if tags.insert(image, wanted.clone()).is_some_and(|other| other != wanted) {
            return Err(invalid(format!("{repository} is named twice, with different tags; keep one")).into());
        }
    }
    Ok(tags)
}
