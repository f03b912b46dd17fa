//! Looking into how a group's last rollout has ended, and starting the deployments that wait.

use std::collections::BTreeSet;

use tenantry_domain::deployment::{Deployments, Order, State};
use tenantry_domain::group::{Draft, Group, GroupContent};
use tenantry_domain::model::ids::{CommitId, GroupId, RolloutId};
use tenantry_domain::model::request::Ask;
use tenantry_domain::model::version::Version;
use tenantry_domain::rollout::{Launch, Rollout, RolloutStatus, Shipment};
use tenantry_domain::{clip, join};
use tenantry_store::{GroupRecords, Store, Stored};

use super::promotion::rendered_from;
use crate::{Error, Ops, atomically, groups};

pub struct Queue {
    pub records: GroupRecords,
    pub deployments: Stored<Deployments>,
    /// A rollout has not ended.
    is_busy: bool,
}

pub async fn go_on(ops: &Ops, id: &GroupId) -> Result<(), Error> {
    // After a refusal, the others may still go.
    while atomically(|| Box::pin(start_due(ops, id))).await? == Attempt::Refused {}
    Ok(())
}

#[derive(PartialEq)]
enum Attempt {
    Done,
    Refused,
}

async fn start_due(ops: &Ops, id: &GroupId) -> Result<Attempt, Error> {
    let Some(group) = ops.store.group(id).await? else { return Ok(Attempt::Done) };
    let mut queue = Box::pin(Queue::read(ops, group)).await?;
    if !queue.is_busy && !queue.deployments.due(&queue.records.ledger).is_empty() {
        let base = queue.base(ops).await?;
        queue.deployments.drop_rejected(&queue.records.ledger, &base);
    }
    let due = queue.deployments.due(&queue.records.ledger);
    if queue.is_busy || due.is_empty() {
        return queue.store(ops).await.map(|()| Attempt::Done);
    }

    let numbers = Vec::from_iter(due.iter().map(|it| it.number));
    let shipment = match Box::pin(queue.shipment(ops, &Vec::from_iter(due.iter().map(|it| &it.order)))).await {
        Err(error) if is_lasting(&error) => {
            // The tags were checked when they were asked for, so it is the template that no longer fits.
            let culprit = due.iter().rfind(|it| it.order.template.is_some()).map_or(numbers, |it| vec![it.number]);
            queue.deployments.set_state(&culprit, &State::Dropped(clip(&error.to_string(), 500)));
            return queue.store(ops).await.map(|()| Attempt::Refused);
        }
        shipment => shipment?,
    };
    let is_settled = queue.records.ledger.rolling().unreleased.is_none();
    if is_settled && !shipment.upgrades && shipment.content == queue.base(ops).await? {
        queue.deployments.set_state(&numbers, &State::Unneeded);
        return queue.store(ops).await.map(|()| Attempt::Done);
    }
    let launch = queue.launch(ops, shipment).await?;
    queue.deployments.set_state(&numbers, &State::Rolling(launch.rollout.id().clone()));
    let mut writes = Store::launch_writes(&queue.records, &launch)?;
    writes.push(queue.deployments.write()?);
    ops.store.commit(writes).await?;
    Ok(Attempt::Done)
}

/// Whether waiting would not help.
pub fn is_lasting(error: &Error) -> bool {
    match error {
        Error::Refused(_) | Error::NotFound(_) | Error::Forbidden(_) | Error::Stale(_) => true,
        Error::Git { source, .. } => !source.fault.may_pass(),
        Error::Registry(_) | Error::Table(_) | Error::Crashed(_) => false,
    }
}

impl Queue {
    /// With each rollout that has ended taken into account.
    pub async fn read(ops: &Ops, group: Stored<Group>) -> Result<Self, Error> {
        let deployments = ops.store.deployments(&group.id).await?;
        let records = ops.store.group_records(group).await?;
        let newest = records.newest.as_deref().cloned();
        let mut queue = Self { is_busy: newest.as_ref().is_some_and(Rollout::is_open), records, deployments };

        let mut earlier = queue.deployments.rolling();
        earlier.extend(newest.as_ref().and_then(|newest| newest.undo()?.rollout.clone()));
        for id in earlier.iter().filter(|id| newest.as_ref().is_none_or(|newest| newest.id() != *id)) {
            match ops.store.rollout(id).await? {
                Some(rollout) => queue.note_end(ops, &rollout).await?,
                None => queue.deployments.end(id, false),
            }
        }
        if let Some(newest) = &newest {
            queue.note_end(ops, newest).await?;
        }
        Ok(queue)
    }

    async fn note_end(&mut self, ops: &Ops, rollout: &Rollout) -> Result<(), Error> {
        if rollout.is_open() {
            self.is_busy = true;
            return Ok(());
        }
        let (terms, has_succeeded) = (rollout.terms(), rollout.progress().status == RolloutStatus::Success);
        if self.deployments.needs_review(rollout) {
            let (rows, shipped) = (ops.store.rollout_standing(rollout).await?, self.version(ops, terms.version).await?);
            let before = if rollout.is_deployment() { terms.baseline.or(terms.released) } else { terms.released };
            let before = self.version(ops, before.unwrap_or(terms.version)).await?;
            self.deployments.review(rollout, &rows, (&before, &shipped), &mut self.records.ledger);
        } else if has_succeeded
            && rollout.is_newest(&self.records.ledger)
            && (!self.records.ledger.released().rejected.is_empty() || self.deployments.has_carried())
        {
            let shipped = self.version(ops, terms.version).await?;
            shipped.running_images().for_each(|(image, info)| self.records.ledger.forgive(&image, &info.tag));
            self.deployments.release_carried(rollout.id(), &shipped);
        }
        self.deployments.end(rollout.id(), has_succeeded);
        Ok(())
    }

    async fn version(&self, ops: &Ops, version: u64) -> Result<GroupContent, Error> {
        groups::content(ops, &Version { group: self.records.group.id.clone(), version }).await
    }

    /// What the next deployment builds on.
    pub async fn base(&self, ops: &Ops) -> Result<GroupContent, Error> {
        self.version(ops, self.deployments.base(&self.records.ledger)).await
    }

    /// Whatever has changed of the deployments and the ledger.
    pub async fn store(&self, ops: &Ops) -> Result<(), Error> {
        let GroupRecords { group, ledger, .. } = &self.records;
        if self.deployments.is_changed() || ledger.is_changed() {
            ops.store.commit(vec![group.write()?, ledger.write()?, self.deployments.write()?]).await?;
        }
        Ok(())
    }

    /// `orders` are oldest first, and a later one's tag wins.
    pub async fn shipment(&self, ops: &Ops, orders: &[&Order]) -> Result<Shipment, Error> {
        let (GroupRecords { group, ledger, .. }, base) = (&self.records, self.base(ops).await?);
        let template = orders.iter().rev().find_map(|order| order.template.as_ref());
        let mut content = match template {
            Some(template) => Box::pin(at_commit(ops, &group.id, &base, &template.commit)).await?,
            None => base.clone(),
        };
        orders.iter().for_each(|order| content.set_tags(&order.tags));
        content.check_size()?;
        let upgrades = match template.filter(|template| template.upgrades) {
            Some(template) => {
                rendered_from(ops, &group.id, ledger, self.deployments.base(ledger)).await? != template.commit
            }
            None => false,
        };
        Ok(Shipment {
            base: self.deployments.base(ledger),
            draft: Box::pin(self.draft(ops, &base, &content)).await?,
            content,
            upgrades,
            deployers: orders.iter().map(|order| order.by.clone()).collect(),
            notes: orders.iter().flat_map(|order| notes(order)).collect(),
        })
    }

    /// The group's record, with what is `shipped`, and without what a deployment that failed has left in it.
    async fn draft(&self, ops: &Ops, base: &GroupContent, shipped: &GroupContent) -> Result<GroupContent, Error> {
        let GroupRecords { group, ledger, newest } = &self.records;
        let mut draft = group.content.clone();
        let is_unreleased = |id: &RolloutId| ledger.rolling().unreleased.as_ref() == Some(id);
        if let Some(stopped) = newest.as_ref().filter(|it| it.is_deployment() && is_unreleased(it.id())) {
            let stopped = self.version(ops, stopped.terms().version).await?;
            if draft.gives_same_as(&stopped) {
                return Ok(shipped.clone());
            }
            draft.drop_tags_of(&stopped, base);
        }
        if draft.gives_same_as(base) {
            return Ok(shipped.clone());
        }
        if draft.template == base.template {
            match Box::pin(at_commit(ops, &group.id, &draft, &shipped.template.source.commit)).await {
                // A draft that does not fit the new commit keeps its own, and stands in nobody's way.
                Err(error) if is_lasting(&error) => {}
                moved => draft = moved?,
            }
        }
        draft.follow_tags(base, shipped);
        Ok(draft)
    }

    /// Nothing is stored yet.
    pub async fn launch(&mut self, ops: &Ops, shipment: Shipment) -> Result<Launch, Error> {
        let wanted = BTreeSet::from_iter(self.records.ledger.released().version.into_iter().chain([shipment.base]));
        let versions = ops.store.versions_of(&self.records.group.id, wanted).await?;
        let by = clip(&join(&shipment.deployers), 200);
        Ok(self.records.start(Ask { by: &by, now: ops.clock.now() }).deploy(shipment, &versions))
    }
}

/// The same switches, tiers and values, with the template at `commit`.
pub async fn at_commit(
    ops: &Ops,
    id: &GroupId,
    content: &GroupContent,
    commit: &CommitId,
) -> Result<GroupContent, Error> {
    if &content.template.source.commit == commit {
        return Ok(content.clone());
    }
    Ok(groups::resolve_at_commit(ops, id, commit, &Draft::from(content), content).await?.content)
}

fn notes(order: &Order) -> Vec<String> {
    let promotion =
        order.promoted_from.as_ref().map(|from| format!("It promotes version {} of {}.", from.version, from.group));
    let template =
        order.template.as_ref().filter(|template| !template.upgrades).map(|_| {
            "Running apps keep their template, because they were not upgraded where it comes from.".to_owned()
        });
    let hotfix = order.hotfix.as_ref().map(|reason| format!("It has a hotfix by {}: {reason}", order.by));
    promotion.into_iter().chain(template).chain(hotfix).collect()
}
