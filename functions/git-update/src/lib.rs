//! The plane's Git writer. It takes the tenants that wait, and publishes all their changes as one commit.

mod probe;
mod publishing;
mod reviews;
mod staging;

use std::collections::BTreeMap;
use std::time::Duration;

use reviews::Reviews;
use staging::Contributions;
use tenantry_domain::claim::outage::Setback;
use tenantry_domain::claim::{Claim, Phase};
use tenantry_domain::commit_message::{Entry, commit_message};
use tenantry_domain::model::failure::Failure;
use tenantry_domain::model::ids::TenantId;
use tenantry_domain::plane::Plane;
use tenantry_domain::run::{Next, Run, Step, StepInput};
use tenantry_domain::tenant::StepResult;
use tenantry_gitops::{Branch, Fault, Git};
use tenantry_runtime::{Clock, StepError};
use tenantry_store::{Store, StoredTenant};

/// Rival pushes that one invocation rides out. After that the state machine's own retry takes over.
const ATTEMPTS: u64 = 8;

pub struct GitUpdate {
    pub store: Store,
    pub git: Git,
    pub clock: Clock,
}

#[derive(Debug, thiserror::Error)]
enum Error {
    #[error(transparent)]
    Table(#[from] tenantry_store::Error),
    #[error(transparent)]
    Git(#[from] tenantry_gitops::Error),
}

impl From<tenantry_planner::Error> for Error {
    fn from(error: tenantry_planner::Error) -> Self {
        match error {
            tenantry_planner::Error::Table(error) => error.into(),
            tenantry_planner::Error::Git(error) => error.into(),
        }
    }
}

enum Turn {
    Used,
    /// Another run holds it.
    Lost,
}

impl GitUpdate {
    pub async fn handle(&self, input: StepInput) -> Result<Next, StepError> {
        match input {
            StepInput::Run(run) => self.run(run).await,
            StepInput::Probe { probe } => Box::pin(self.probe(&probe)).await.map_err(StepError::of_table),
        }
    }

    async fn run(&self, run: Run) -> Result<Next, StepError> {
        let mut attempt = 1;
        loop {
            match Box::pin(self.write(&run)).await {
                Ok(Turn::Lost) => return Ok(Next::later(Step::UpdateGit, &run, self.clock.now())),
                Ok(Turn::Used) => break,
                Err(Error::Git(error)) if matches!(error.fault, Fault::Moved) && attempt < ATTEMPTS => {
                    tracing::info!(plane = %run.plane, execution = %run.id, "another push came first; trying again");
                    tokio::time::sleep(Duration::from_millis(fastrand::u64(..100 * attempt))).await;
                    attempt += 1;
                }
                Err(Error::Git(error)) => return Err(error.into()),
                Err(Error::Table(error)) => return Err(StepError::of_table(error)),
            }
        }
        self.store.update_turn(&run.plane, |turn| turn.leave(&run.id)).await?;
        Ok(Next::now(Step::Finish))
    }

    async fn write(&self, run: &Run) -> Result<Turn, Error> {
        if !self.renew_turn(run).await? {
            return Ok(Turn::Lost);
        }
        let plane = self.store.existing_plane(&run.plane).await?;
        let now = self.clock.now();
        let is_due = |claim: &Claim| claim.phase == Phase::Git && claim.rests_until(now).is_none();
        // The run comes back here for the rest.
        let tenants = self.store.first_claimed(&run.plane, self.store.tenants_in_push(&plane).await?, is_due).await?;
        if tenants.is_empty() {
            return Ok(Turn::Used);
        }
        // The host is asked before the fetch, so that the branch holds each request that it calls merged.
        let read = async {
            let reviews = Reviews::read(self, &plane, &tenants).await?;
            Ok((reviews, Box::pin(staging::stage(self, &plane, &tenants)).await?))
        };
        match read.await {
            Ok((None, (branch, contributions))) => self.push(run, &plane, tenants, branch, &contributions).await,
            Ok((Some(_), _)) if !self.renew_turn(run).await? => Ok(Turn::Lost),
            Ok((Some(reviews), (mut branch, mut contributions))) => {
                let others = Box::pin(reviews.propose(tenants, &mut branch, &mut contributions)).await?;
                self.push(run, &plane, others, branch, &contributions).await
            }
            Err(Error::Git(error)) => {
                let setback = Setback { failure: Failure::from(&error), patience: self.store.patience(&plane).await? };
                tracing::warn!(plane = %run.plane, execution = %run.id, cause = setback.failure.cause, "Git cannot be read");
                self.store.report_step(tenants, self.clock.now(), |_| StepResult::GitUnreadable(&setback)).await?;
                Ok(Turn::Used)
            }
            Err(error) => Err(error),
        }
    }

    async fn renew_turn(&self, run: &Run) -> Result<bool, tenantry_store::Error> {
        self.store.update_turn(&run.plane, |turn| turn.take(&run.id, self.clock.now())).await
    }

    /// The order matters. Claims are renewed after the fetch, so a writer that has lost them cannot hold a tip
    /// that is newer than its successor's. Intents are recorded before the push, so a crash loses nothing.
    async fn push(
        &self,
        run: &Run,
        plane: &Plane,
        tenants: Vec<StoredTenant>,
        mut branch: Branch,
        contributions: &Contributions,
    ) -> Result<Turn, Error> {
        if !self.renew_turn(run).await? {
            return Ok(Turn::Lost);
        }
        let (tip, patience, now) = (branch.tip(), self.store.patience(plane).await?, self.clock.now());
        let (parent, staged) = (tip.as_ref(), |id: &TenantId| &contributions[id].staged);
        let planned = |id: &TenantId| StepResult::Planned { staged: staged(id), parent, patience };
        let mut tenants = self.store.report_step(tenants, now, planned).await?;

        // What is left are the tenants that have a change to push, under a claim that still holds.
        tenants.retain(|tenant| staged(tenant.id()).is_to_be_pushed(tenant.work()));
        let pushing = BTreeMap::from_iter(tenants.iter().filter_map(|tenant| contributions.get_key_value(tenant.id())));
        contributions.keys().filter(|id| !pushing.contains_key(id)).for_each(|id| branch.unstage(id));
        if pushing.is_empty() {
            return Ok(Turn::Used);
        }
        let entries: Vec<Entry<'_>> = pushing.iter().map(|(id, contribution)| contribution.entry(id)).collect();
        if plane.git().url.is_on_github() {
            self.store.update_turn(&run.plane, |turn| turn.count_push(self.clock.now())).await?;
        }
        let commit = match branch.push(commit_message(&entries)).await {
            Err(error) if !matches!(error.fault, Fault::Moved) => {
                let setback = Setback { failure: Failure::from(&error), patience };
                tracing::warn!(plane = %run.plane, execution = %run.id, cause = setback.failure.cause, "the push failed");
                let failed = |id: &TenantId| StepResult::PushFailed { staged: staged(id), setback: &setback };
                self.store.report_step(tenants, self.clock.now(), failed).await?;
                return Ok(Turn::Used);
            }
            pushed => pushed?,
        };
        tracing::info!(plane = %run.plane, execution = %run.id, %commit, tenants = entries.len(), "pushed");

        let pushed = |id: &TenantId| StepResult::Pushed { staged: staged(id), parent, commit: &commit };
        self.store.report_step(tenants, now, pushed).await?;
        Ok(Turn::Used)
    }
}
