//! Sees to it that nothing stays in flight for ever. It trusts no event, and reads every plane and tenant.

mod notices;

use jiff::Timestamp;
pub use notices::Notice;
use serde::Deserialize;
use serde_json::Value;
use tenantry_dispatch::Dispatcher;
use tenantry_domain::describe;
use tenantry_domain::model::entry::Entries;
use tenantry_domain::model::ids::{GroupId, TenantId};
use tenantry_domain::rollout::Timing;
use tenantry_domain::tenant::{Fact, Tenant};
use tenantry_ops::windows::Waiting;
use tenantry_ops::{Ops, deployments, reviews, rotation};
use tenantry_runtime::StepError;
use tenantry_store::{Error, PageRequest, TENANTS_AT_ONCE};
use tokio::sync::OnceCell;

pub struct Sweeper {
    pub ops: Ops,
    pub dispatcher: Dispatcher,
}

/// Keeps the first error, so that one broken record does not stop the rest of a sweep.
#[derive(Default)]
struct Errors(Option<StepError>);

impl Errors {
    fn note<T>(&mut self, result: Result<T, impl Into<StepError>>) {
        if let Err(error) = result {
            let error = error.into();
            tracing::warn!(%error, "part of the sweep failed");
            self.0.get_or_insert(error);
        }
    }
}

impl Sweeper {
    /// A push to the registry and the end of a rollout bring deployments forward. Any other event calls for a sweep.
    pub async fn handle(&self, event: Value) -> Result<(), StepError> {
        match event["source"].as_str() {
            Some("aws.ecr") => self.deliver().await,
            Some("tenantry") => {
                let notice = Notice::deserialize(&event["detail"])?;
                let delivered = if notice.is_end() { self.go_on().await } else { Ok(()) };
                self.tell(&notice).await.and(delivered)
            }
            _ => self.sweep(self.ops.clock.now()).await,
        }
    }

    /// After the end of a rollout, whose changes may be in pull requests if it was cancelled.
    pub async fn go_on(&self) -> Result<(), StepError> {
        let followed = self.follow_reviews().await;
        self.deliver().await.and(followed)
    }

    async fn follow_reviews(&self) -> Result<(), StepError> {
        let mut errors = Errors::default();
        for plane in self.ops.store.planes(&PageRequest::ALL).await?.page.items {
            match Box::pin(reviews::follow(&self.ops, &plane)).await {
                // Its tenants only wait a sweep longer.
                Err(tenantry_ops::Error::Git { source, .. }) if source.fault.may_pass() => {
                    tracing::warn!(plane = %plane.id, error = describe(&*source), "pull requests could not be read");
                }
                followed => errors.note(followed),
            }
        }
        errors.0.map_or(Ok(()), Err)
    }

    /// For every group, since the end of one's rollout may be what another promotes.
    pub async fn deliver(&self) -> Result<(), StepError> {
        let mut errors = Errors::default();
        for group in self.ops.store.group_ids().await? {
            errors.note(Box::pin(deployments::deliver(&self.ops, &group)).await);
        }
        errors.0.map_or(Ok(()), Err)
    }

    /// Takes over each lease that expires by `cutoff`, then starts whatever waits, for a window too, and has secrets follow.
    pub async fn sweep(&self, cutoff: Timestamp) -> Result<(), StepError> {
        let store = &self.ops.store;
        let (mut errors, mut waiting) = (Errors::default(), Waiting::default());
        let mut wakes = store.all_requests().await?;

        for id in &wakes.planes {
            errors.note(store.update_turn(id, |turn| turn.expire(cutoff)).await);
            match store.update_plane(id, |plane| plane.recover(cutoff)).await {
                // The dispatcher tells the record's writer.
                Err(Error::Malformed { .. }) => {}
                result => errors.note(result),
            }
        }
        for ids in Vec::from_iter(std::mem::take(&mut wakes.tenants)).chunks(TENANTS_AT_ONCE) {
            match self.recover(ids, cutoff).await {
                Ok(tenants) => {
                    tenants.iter().for_each(|tenant| waiting.add(tenant));
                    wakes.tenants.extend(tenants.iter().filter(|it| may_wait(it)).map(|it| it.id().clone()));
                }
                failed => {
                    wakes.tenants.extend(ids.iter().cloned());
                    errors.note(failed);
                }
            }
        }
        for batch in waiting.batches() {
            errors.note(Box::pin(batch.go_on(store, Timing::InWindows, self.ops.clock.now())).await);
        }
        errors.note(self.follow_reviews().await);
        let (groups, mut newest) = (store.group_ids().await?, Vec::new());
        for group in &groups {
            let ledger = store.ledger(group).await;
            for rolling in ledger.iter().map(|ledger| ledger.rolling()) {
                newest.extend(rolling.newest.iter().chain(&rolling.secrets.rollout).cloned());
            }
            errors.note(ledger);
        }
        for rollout in store.live_rollouts(&newest).await? {
            match rollout {
                Ok(rollout) if rollout.has_execution() => {
                    errors
                        .note(store.update_rollout(rollout.id(), |it| it.recover(cutoff, self.ops.clock.now())).await);
                    wakes.rollouts.insert(rollout.id().clone());
                }
                Ok(rollout) if rollout.awaits_reviews() => {
                    errors.note(reviews::wake_rollout(&self.ops, rollout.id()).await)
                }
                other => errors.note(other),
            }
        }

        let batch = tenantry_domain::short_hash(uuid::Uuid::new_v4(), 20);
        errors.note(self.dispatcher.wake(&wakes, &batch).await);
        let entries = OnceCell::new();
        for group in groups {
            errors.note(store.migrate_ledger(&group).await);
            errors.note(self.ops.secrets.sync_docker_infos(store, &group).await);
            errors.note(Box::pin(self.rotate(&group, &entries)).await);
        }
        errors.note(self.deliver().await);
        errors.0.map_or(Ok(()), Err)
    }

    /// Takes over the tenants' expired leases, and takes in what other programs have asked of them.
    async fn recover(&self, ids: &[TenantId], cutoff: Timestamp) -> Result<Vec<Tenant>, Error> {
        let (store, now) = (&self.ops.store, self.ops.clock.now());
        let tenants = store.tenants(ids).await?;
        store.list_work(&tenants).await?;
        let recover = |tenant: &mut Tenant| {
            tenant.apply(Fact::LeasesExpired(cutoff), now);
            tenant.apply(Fact::RequestRead, now);
            Ok(Vec::new())
        };
        store.update_tenants(tenants, recover).await
    }

    /// The entries are listed once, and only in an installation that has a cluster.
    async fn rotate(&self, group: &GroupId, entries: &OnceCell<Entries>) -> Result<(), StepError> {
        let planes = rotation::planes_with_clusters(&self.ops.store, group).await?;
        if !planes.is_empty() {
            let entries = entries.get_or_try_init(|| self.ops.secrets.entries()).await?;
            rotation::follow(&self.ops.store, group, planes, entries, self.ops.clock.now()).await?;
        }
        Ok(())
    }
}

/// Whether the dispatcher may have a run to start for it by the end of the sweep.
fn may_wait(tenant: &Tenant) -> bool {
    !tenant.work().is_idle() || tenant.awaits_enrolment() || tenant.desired().deferral.is_some()
}
