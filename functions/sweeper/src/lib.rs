//! Sees to it that nothing stays in flight for ever. It trusts no event, and reads the whole table's records.

use jiff::Timestamp;
use tenantry_dispatch::Dispatcher;
use tenantry_domain::model::entry::Entries;
use tenantry_domain::model::ids::GroupId;
use tenantry_domain::rollout::Timing;
use tenantry_domain::tenant::Fact;
use tenantry_ops::rotation;
use tenantry_ops::windows::Waiting;
use tenantry_runtime::{Clock, StepError};
use tenantry_secrets::Secrets;
use tenantry_store::{Error, Store, TENANTS_AT_ONCE};
use tokio::sync::OnceCell;

pub struct Sweeper {
    pub store: Store,
    pub dispatcher: Dispatcher,
    pub secrets: Secrets,
    pub clock: Clock,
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
    /// Takes over each lease that expires by `cutoff`, then starts whatever waits, for a window too, and has secrets follow.
    pub async fn sweep(&self, cutoff: Timestamp) -> Result<(), StepError> {
        let store = &self.store;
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
        for ids in Vec::from_iter(wakes.tenants.iter().cloned()).chunks(TENANTS_AT_ONCE) {
            let recover = async {
                store.report(store.tenants(ids).await?, self.clock.now(), || Fact::LeasesExpired(cutoff)).await
            };
            let recovered = recover.await;
            recovered.iter().flatten().for_each(|tenant| waiting.add(tenant));
            errors.note(recovered);
        }
        for batch in waiting.batches() {
            errors.note(Box::pin(batch.go_on(store, Timing::InWindows, self.clock.now())).await);
        }
        for rollout in store.each_rollout().await? {
            match rollout {
                Ok(rollout) if rollout.has_execution() => {
                    errors.note(store.update_rollout(rollout.id(), |it| it.recover(cutoff, self.clock.now())).await);
                    wakes.rollouts.insert(rollout.id().clone());
                }
                other => errors.note(other),
            }
        }

        let batch = tenantry_domain::short_hash(uuid::Uuid::new_v4(), 20);
        errors.note(self.dispatcher.wake(&wakes, &batch).await);
        let entries = OnceCell::new();
        for group in store.group_ids().await? {
            errors.note(store.migrate_ledger(&group).await);
            errors.note(self.secrets.sync_docker_infos(store, &group).await);
            errors.note(Box::pin(self.rotate(&group, &entries)).await);
        }
        errors.0.map_or(Ok(()), Err)
    }

    /// The entries are listed once, and only in an installation that has a cluster.
    async fn rotate(&self, group: &GroupId, entries: &OnceCell<Entries>) -> Result<(), StepError> {
        let planes = rotation::planes_with_clusters(&self.store, group).await?;
        if !planes.is_empty() {
            let entries = entries.get_or_try_init(|| self.secrets.entries()).await?;
            rotation::follow(&self.store, group, planes, entries, self.clock.now()).await?;
        }
        Ok(())
    }
}
