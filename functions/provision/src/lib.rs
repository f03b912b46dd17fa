//! Starts and follows the builds of one run. A build does infrastructure only, and never Git.

mod builds;
mod probe;
mod subject;

use builds::{BuildResult, Progress, Queue, Start};
pub use builds::{Builds, CodeBuild, Processes};
use jiff::SignedDuration;
use subject::{Due, Subject};
use tenantry_domain::build_order::Order;
use tenantry_domain::claim::Claim;
use tenantry_domain::describe;
use tenantry_domain::model::failure::{Code, Failure};
use tenantry_domain::model::request::Route;
use tenantry_domain::provisioning::{Build, BuildNews};
use tenantry_domain::run::{Next, Run, Step, StepInput};
use tenantry_runtime::{Clock, StepError};
use tenantry_store::Store;

/// Keeps one invocation short, and CodeBuild's API within its rate.
const STARTS_PER_ROUND: usize = 25;

/// How long a start may go unconfirmed before its tenant or plane fails.
const START_PATIENCE: SignedDuration = SignedDuration::from_mins(10);

pub struct Provision {
    pub store: Store,
    pub builds: Builds,
    pub clock: Clock,
}

/// What is left of one round's starts.
enum Starts {
    Left(usize),
    QueueFull(Queue),
}

impl Queue {
    fn news(&self) -> BuildNews {
        BuildNews::Queued { cause: self.cause.clone(), deadline: self.deadline }
    }
}

impl Starts {
    fn spend(&mut self) {
        if let Self::Left(count) = self {
            *count = count.saturating_sub(1);
        }
    }
}

#[derive(Debug, thiserror::Error)]
enum Error {
    #[error(transparent)]
    Table(#[from] tenantry_store::Error),
    #[error(transparent)]
    Builds(#[from] builds::Error),
}

impl Provision {
    pub async fn handle(&self, input: StepInput) -> Result<Next, StepError> {
        let next = match input {
            StepInput::Run(run) => self.round(run).await,
            StepInput::Probe { probe } => Box::pin(self.probe(&probe)).await.map_err(Error::from),
        };
        next.map_err(|error| match error {
            Error::Table(error) => StepError::of_table(error),
            Error::Builds(error) => error.into(),
        })
    }

    async fn round(&self, run: Run) -> Result<Next, Error> {
        let plane = self.store.existing_plane(&run.plane).await?;
        let held = match run.route {
            Route::Plane => Vec::new(),
            _ => self.store.claimed(&run.plane, |claim| claim.is_held_by(&run.id)).await?,
        };
        let had_cluster_waits = held.iter().flat_map(|tenant| &tenant.work().claim).any(Claim::waits_for_cluster);
        let mut subjects = Box::pin(Subject::all(&self.store, &run, &plane, held)).await?;
        let ids = subjects.iter().filter_map(|subject| subject.infra.build.as_ref()?.id.clone());
        let mut progress = self.builds.progress(ids.collect()).await?;
        let mut starts = Starts::Left(STARTS_PER_ROUND);
        for subject in &mut subjects {
            let progress = subject.infra.build.as_ref().and_then(|build| progress.remove(build.id.as_ref()?));
            match Box::pin(self.advance(&run, subject, progress, &mut starts)).await {
                Err(Error::Builds(error)) => {
                    starts.spend();
                    self.meet_failed_start(&run, subject, &error).await?;
                }
                result => result?,
            }
        }
        let claims = || subjects.iter().flat_map(|subject| &subject.claim);
        let has_cluster_waits = had_cluster_waits || claims().any(Claim::waits_for_cluster);
        Ok(match Next::for_claims(&run, claims(), self.clock.now()).step {
            // That step then makes the pause.
            Step::Provision if has_cluster_waits => Next::now(Step::SyncCluster),
            Step::Provision => Next::later(Step::Provision, &run, self.clock.now()),
            // With none left to build, the run may still hold others.
            Step::Stop => Next::now(Step::Finish),
            step => Next::now(step),
        })
    }

    /// A start that goes wrong is tried again in later rounds, and in the end fails only its own subject.
    async fn meet_failed_start(
        &self,
        run: &Run,
        subject: &mut Subject,
        error: &builds::Error,
    ) -> Result<(), tenantry_store::Error> {
        let cause = describe(error);
        tracing::warn!(tenant = subject.tenant(), plane = %run.plane, execution = %run.id, cause, "a build is not confirmed");
        match &subject.infra.build {
            Some(build) if build.requested_at + START_PATIENCE < self.clock.now() => {
                subject
                    .report(
                        self,
                        run,
                        BuildNews::Ended(Err(Failure::new(
                            Code::BuildFailed,
                            cause,
                            "Check the CodeBuild project, then retry.",
                        ))),
                    )
                    .await
            }
            _ => subject.report(self, run, BuildNews::Nothing).await,
        }
    }

    async fn advance(
        &self,
        run: &Run,
        subject: &mut Subject,
        progress: Option<Progress>,
        starts: &mut Starts,
    ) -> Result<(), Error> {
        // A build that an earlier run left behind counts only if it did just what is wanted now. Its failure
        // counts after a takeover, and not after a retry, which asks for another go.
        let counts = |build: &Build, outcome: &BuildResult| {
            build.run == run.id
                || ((outcome.is_ok() || subject.was_taken_over)
                    && matches!(&subject.due, Due::Now(order) if order.fingerprint() == build.order))
        };
        let mut unconfirmed = None;
        match (subject.infra.build.clone(), progress) {
            (Some(_), Some(Progress::Running)) => return Ok(subject.report(self, run, BuildNews::Nothing).await?),
            (Some(build), Some(Progress::Ended(outcome))) if counts(&build, &outcome) => {
                return Ok(subject.report(self, run, BuildNews::Ended(outcome)).await?);
            }
            (Some(build), None) => match self.builds.find(&build).await? {
                Some(id) => {
                    return Ok(subject
                        .report(self, run, BuildNews::Requested(Build { id: Some(id), ..build }))
                        .await?);
                }
                None => unconfirmed = Some(build),
            },
            _ => {}
        }
        match (subject.due.clone(), &*starts) {
            (Due::Never(failure), _) => Ok(subject.report(self, run, BuildNews::Ended(Err(failure))).await?),
            (Due::Now(_), Starts::QueueFull(queue)) => Ok(subject.report(self, run, queue.news()).await?),
            (Due::Now(_), Starts::Left(0)) | (Due::Later, _) => {
                Ok(subject.report(self, run, BuildNews::Nothing).await?)
            }
            (Due::Now(order), Starts::Left(_)) => self.start(run, subject, &order, unconfirmed, starts).await,
        }
    }

    /// `unconfirmed` is a start whose answer was lost. Using its token again lets CodeBuild see the repeat.
    async fn start(
        &self,
        run: &Run,
        subject: &mut Subject,
        order: &Order,
        unconfirmed: Option<Build>,
        starts: &mut Starts,
    ) -> Result<(), Error> {
        let is_repeat = unconfirmed.is_some();
        let fresh = || (uuid::Uuid::new_v4().to_string(), self.clock.now());
        let (token, requested_at) = unconfirmed.map_or_else(fresh, |build| (build.token, build.requested_at));
        let build = Build {
            token,
            id: None,
            project: order.project.clone(),
            root: order.root.clone(),
            requested_at,
            run: run.id.clone(),
            order: order.fingerprint(),
            has_ended: false,
        };
        // Recorded first, so that a crash after the start cannot lead to a second build.
        subject.report(self, run, BuildNews::Requested(build.clone())).await?;
        if subject.claim.is_none() {
            return Ok(());
        }
        let start = self.builds.start(&build.token, order, is_repeat).await?;
        starts.spend();
        match start {
            Start::Started(id) => {
                tracing::info!(tenant = subject.tenant(), plane = %run.plane, execution = %run.id, build = id, "started a build");
                subject.report(self, run, BuildNews::Requested(Build { id: Some(id), ..build })).await?;
            }
            Start::QueueFull(queue) => {
                tracing::warn!(plane = %run.plane, execution = %run.id, cause = queue.cause, "builds must wait");
                subject.report(self, run, BuildNews::Withdrawn).await?;
                subject.report(self, run, queue.news()).await?;
                *starts = Starts::QueueFull(queue);
            }
            Start::Refused(failure) => {
                tracing::warn!(tenant = subject.tenant(), plane = %run.plane, cause = failure.cause, "a build was refused");
                subject.report(self, run, BuildNews::Ended(Err(failure))).await?;
            }
        }
        Ok(())
    }
}
