//! The plane's Git writer. It takes every tenant that waits, and pushes all their changes as one commit.

mod staging;

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::Timestamp;
use staging::Staged;
use tenantry_domain::claim::Phase;
use tenantry_domain::commit_message::{Entry, commit_message};
use tenantry_domain::failure::Failure;
use tenantry_domain::git::GitLocation;
use tenantry_domain::ids::TenantId;
use tenantry_domain::run::{Next, Run, Step};
use tenantry_gitops::{Branch, Fault, Git};
use tenantry_runtime::StepError;
use tenantry_store::{Store, StoredTenant};

/// Rival pushes that one invocation rides out. After that the state machine's own retry takes over.
const ATTEMPTS: u64 = 8;

pub struct GitUpdate {
    pub store: Store,
    pub git: Git,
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
    pub async fn handle(&self, run: Run) -> Result<Next, StepError> {
        let mut attempt = 1;
        loop {
            match Box::pin(self.write(&run)).await {
                Ok(Turn::Lost) => return Ok(Next::later(Step::UpdateGit, &run, Timestamp::now())),
                Ok(Turn::Used) => break,
                Err(Error::Git(error)) if matches!(error.fault, Fault::Moved) && attempt < ATTEMPTS => {
                    tracing::info!(plane = %run.plane, execution = %run.id, "another push came first; trying again");
                    tokio::time::sleep(Duration::from_millis(fastrand::u64(..100 * attempt))).await;
                    attempt += 1;
                }
                Err(error) => return Err(error.into()),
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
        let waiting = self.store.claimed(&run.plane, |claim| claim.phase == Phase::Git);
        let (tenants, branch) = tokio::join!(waiting, self.git.open_branch(plane.git()));
        let tenants = tenants?;
        if tenants.is_empty() {
            return Ok(Turn::Used);
        }
        match async { staging::stage(self, &plane, &tenants, branch?).await }.await.map_err(Error::from) {
            Ok(staged) => self.push((run, plane.git()), tenants, staged).await,
            // A refused token or a protected branch will not mend itself, so there is no retry.
            Err(Error::Git(error)) if !error.fault.may_pass() => {
                let failure = Failure::from(&error);
                self.store.update_states(tenants, |_, state| state.fail_in_git(&failure)).await?;
                Ok(Turn::Used)
            }
            Err(error) => Err(error),
        }
    }

    async fn renew_turn(&self, run: &Run) -> Result<bool, tenantry_store::Error> {
        self.store.update_turn(&run.plane, |turn| turn.take(&run.id, Timestamp::now())).await
    }

    /// The order matters. Claims are renewed after the fetch, so a writer that has lost them cannot hold a tip
    /// that is newer than its successor's. Intents are recorded before the push, so a crash loses nothing.
    async fn push(
        &self,
        (run, git): (&Run, &GitLocation),
        tenants: Vec<StoredTenant>,
        (mut branch, staged): (Branch, BTreeMap<TenantId, Staged>),
    ) -> Result<Turn, Error> {
        if !self.renew_turn(run).await? {
            return Ok(Turn::Lost);
        }
        let (parent, now) = (branch.tip(), Timestamp::now());
        let intend = |id: &TenantId, state: &mut _| staged[id].intend(state, parent.as_ref(), now);
        let mut tenants = self.store.update_states(tenants, intend).await?;

        // What is left are the tenants that have a change to push, under a claim that still holds.
        tenants.retain(|tenant| staged[&tenant.id].is_current(&tenant.state));
        let pushing: BTreeMap<&TenantId, &Staged> =
            tenants.iter().filter_map(|tenant| staged.get_key_value(&tenant.id)).collect();
        staged.keys().filter(|id| !pushing.contains_key(id)).for_each(|id| branch.unstage(id));
        if pushing.is_empty() {
            return Ok(Turn::Used);
        }
        let entries: Vec<Entry<'_>> = pushing.iter().map(|(id, staged)| staged.entry(id)).collect();
        if git.url.is_on_github() {
            self.store.update_turn(&run.plane, |turn| turn.count_push(Timestamp::now())).await?;
        }
        let commit = match branch.push(commit_message(&entries)).await {
            Err(error) if !error.fault.may_pass() => {
                self.store
                    .update_states(tenants, |id, state| staged[id].withdraw(state, &Failure::from(&error)))
                    .await?;
                return Ok(Turn::Used);
            }
            pushed => pushed?,
        };
        tracing::info!(plane = %run.plane, execution = %run.id, %commit, tenants = entries.len(), "pushed");

        self.store.update_states(tenants, |id, state| staged[id].record(state, &commit, parent.as_ref(), now)).await?;
        Ok(Turn::Used)
    }
}
