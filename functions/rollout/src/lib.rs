//! Drives a rollout: marks a wave's tenants READY, watches them, and judges whether the next wave may follow.
//!
//! It writes tenants' records and never a plane's, because a READY plane would provision its cluster again.

mod closing;
mod marking;
mod metrics;
mod prometheus;

pub use prometheus::Metrics;
use serde::{Deserialize, Serialize};
use tenantry_domain::group::Ledger;
use tenantry_domain::rollout::{Counts, Decision, Outcome, Rollout, RolloutRow, Stage};
use tenantry_domain::run::RolloutRun;
use tenantry_ops::rollouts::roll_back_by_itself;
use tenantry_runtime::{Clock, StepError};
use tenantry_store::{Error, Store, Stored, on_conflict_again};

/// A step costs under 15 history events, and an execution fails at 25,000. Past this, a new one takes over.
pub const ROUNDS_PER_EXECUTION: u32 = 1_000;
/// A long soak is slept in parts, so that the execution of a rollout that was cancelled does not linger for days.
const LONGEST_SLEEP_SECONDS: i64 = 3_600;

/// Tenants that share a push tend to finish together, so most looks at a large wave read only this many of them.
const SAMPLE: usize = 25;
const FULL_LOOK_EVERY: u32 = 8;

pub struct RolloutDriver {
    pub store: Store,
    pub metrics: Metrics,
    pub clock: Clock,
}

#[derive(Debug, Deserialize)]
#[serde(tag = "step", rename_all = "snake_case")]
pub enum Step {
    Mark { run: RolloutRun },
    Judge { run: RolloutRun },
}

#[derive(Debug, Serialize)]
pub struct Reply {
    run: RolloutRun,
    next: Next,
    wait_seconds: i64,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "snake_case")]
enum Next {
    Mark,
    Judge,
    Stop,
}

impl RolloutDriver {
    pub async fn handle(&self, step: Step) -> Result<Reply, StepError> {
        let ((next, wait_seconds), run) = match step {
            Step::Mark { run } => (on_conflict_again(|| Box::pin(self.mark(&run)), Error::is_conflict).await?, run),
            Step::Judge { run } => (on_conflict_again(|| Box::pin(self.judge(&run)), Error::is_conflict).await?, run),
        };
        Ok(Reply { run: RolloutRun { rounds: run.rounds + 1, ..run }, next, wait_seconds })
    }

    /// The rollout, if this execution is the one that drives it.
    async fn driven(&self, run: &RolloutRun) -> Result<Option<Stored<Rollout>>, Error> {
        Ok(self
            .store
            .rollout(&run.id)
            .await?
            .filter(|it| it.has_execution() && it.execution().generation == run.generation))
    }

    async fn mark(&self, run: &RolloutRun) -> Result<(Next, i64), Error> {
        let Some(mut rollout) = self.driven(run).await? else { return Ok((Next::Stop, 0)) };
        let ledger = self.store.ledger(&rollout.terms().app_group).await?;
        if !rollout.is_newest(&ledger) || rollout.is_closing() {
            return Ok((Next::Judge, 0));
        }
        closing::settle_previous(&self.store, &rollout).await?;
        if rollout.progress().stage == Stage::Assigning {
            marking::assign(&self.store, &mut rollout, ledger).await?;
        } else if marking::mark(&self.store, &self.clock, &rollout, &ledger).await? {
            rollout.finish_marking();
            if rollout.is_changed() {
                self.store.commit(vec![rollout.write()?]).await?;
            }
        }
        Ok((Next::Judge, 0))
    }

    async fn judge(&self, run: &RolloutRun) -> Result<(Next, i64), Error> {
        let store = &self.store;
        let Some(mut rollout) = self.driven(run).await? else { return Ok((Next::Stop, 0)) };
        if rollout.is_closing() {
            let decision =
                if closing::close(store, &self.clock, &mut rollout).await? { Decision::Stop } else { Decision::Poll };
            let rows = if decision == Decision::Poll { store.rollout_rows(&run.id).await? } else { Vec::new() };
            return self.go_on(rollout, decision, &rows, run).await;
        }
        // Read before the tenants are listed. One that joins later changes it, and the end below then fails.
        let mut ledger = store.ledger(&rollout.terms().app_group).await?;
        let mut rows = self.settle_rows(&rollout, run).await?;
        Box::pin(self.read_metrics(&mut rollout, &mut rows)).await?;
        let decision = match &rollout.progress().rolled_back_by {
            Some(id) => {
                let rollback = store.rollout(id).await?;
                rollout.follow_rollback(rollback.as_deref(), self.clock.now())
            }
            None => {
                let has_latecomers = self.has_latecomers(&rollout, &ledger, &rows).await?;
                rollout.judge(&rows, has_latecomers, &mut ledger, self.clock.now())
            }
        };

        if decision == Decision::RollBack {
            let cause = rollout.overspend(&rows).unwrap_or_default();
            if let Some(rollback) = roll_back_by_itself(store, rollout, ledger, cause, self.clock.now()).await? {
                tracing::warn!(rollout = %rollback.id(), "{} started", rollback.terms().started_by);
            }
            return Ok((Next::Stop, 0));
        }
        if !rollout.is_running() {
            store.commit(vec![rollout.write()?, ledger.write()?]).await?;
            tracing::info!(rollout = %run.id, status = %rollout.progress().status, tenants = rows.len(), "rollout stopped");
            return Ok((Next::Stop, 0));
        }
        self.go_on(rollout, decision, &rows, run).await
    }

    async fn go_on(
        &self,
        mut rollout: Stored<Rollout>,
        decision: Decision,
        rows: &[RolloutRow],
        run: &RolloutRun,
    ) -> Result<(Next, i64), Error> {
        let now = self.clock.now();
        let (mut next, wait_seconds) = match decision {
            Decision::Stop | Decision::RollBack => (Next::Stop, 0),
            Decision::Mark => (Next::Mark, 0),
            Decision::Poll => (Next::Judge, (1 + i64::from(run.rounds) / 15).min(30)),
            Decision::SleepUntil(end) => {
                (Next::Judge, (now.duration_until(end).as_secs() + 1).min(LONGEST_SLEEP_SECONDS))
            }
        };
        rollout.show_life(now + jiff::SignedDuration::from_secs(wait_seconds));
        // One that is being rolled back waits for its rollback, and not for its own tenants.
        if decision == Decision::Poll && rollout.progress().rolled_back_by.is_none() {
            rollout.await_reviews(self.store.awaited_reviews(rows).await?);
        }
        if rollout.awaits_reviews() {
            next = Next::Stop;
        } else if run.rounds >= ROUNDS_PER_EXECUTION {
            rollout.renew_execution(now);
            next = Next::Stop;
        }
        if rollout.is_changed() {
            self.store.commit(vec![rollout.write()?]).await?;
        }
        Ok((next, wait_seconds))
    }

    async fn has_latecomers(&self, rollout: &Rollout, ledger: &Ledger, rows: &[RolloutRow]) -> Result<bool, Error> {
        let Counts { pending, waiting, .. } = Counts::of(rows);
        if !rollout.takes_latecomers() || pending + waiting > 0 {
            return Ok(false);
        }
        let rows = marking::by_tenant(rows);
        for plane in &ledger.planes().all {
            if !marking::due(&self.store, rollout, ledger, self.store.member_ids(plane).await?, &rows).await?.is_empty()
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Writes down the outcome of each tenant that has finished since the last look, and returns all rows.
    async fn settle_rows(&self, rollout: &Rollout, run: &RolloutRun) -> Result<Vec<RolloutRow>, Error> {
        let mut rows = self.store.rollout_rows(&rollout.terms().id).await?;
        let pending = Vec::from_iter(rows.iter().filter(|row| row.outcome == Outcome::Pending));
        // An automatic rollback must not wait for a failure to be sampled.
        let is_full_look = rollout.terms().strategy.auto_rollback || (run.rounds + 1).is_multiple_of(FULL_LOOK_EVERY);
        if pending.len() > SAMPLE * 4 && !is_full_look {
            let mut sample = Vec::from_iter(pending.iter().step_by(pending.len() / SAMPLE).map(|&row| row.clone()));
            if self.store.settle_rows(rollout, &mut sample).await?.is_empty() {
                return Ok(rows);
            }
        }
        self.store.write_settled_rows(rollout, &mut rows).await?;
        Ok(rows)
    }
}
