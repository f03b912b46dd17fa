//! Checks of an installation, and the probe: a record that travels as a change does, and is signed by each function.

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::clip;
use crate::model::failure::Failure;
use crate::model::ids::ProbeId;
use crate::model::request::Status;
use crate::run::{Next, Step};

/// For a probe whose reader went away.
const KEPT_FOR: SignedDuration = SignedDuration::from_hours(1);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Check {
    pub name: String,
    pub status: CheckStatus,
    pub detail: String,
    /// Null unless the check failed.
    pub fix: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum CheckStatus {
    Passed,
    Failed,
    Skipped,
}

/// What a check found wrong, and how to mend it.
#[derive(Debug, Clone)]
pub struct Defect {
    pub detail: String,
    pub fix: String,
}

impl Defect {
    pub fn new(detail: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { detail: detail.into(), fix: fix.into() }
    }
}

impl From<Failure> for Defect {
    fn from(failure: Failure) -> Self {
        Self { detail: failure.cause, fix: failure.next_step }
    }
}

impl Check {
    /// `result` has what was seen if all is well.
    pub fn of(name: impl Into<String>, result: Result<String, Defect>) -> Self {
        let (status, detail, fix) = match result {
            Ok(detail) => (CheckStatus::Passed, detail, None),
            Err(Defect { detail, fix }) => {
                (CheckStatus::Failed, detail, Some(format!("{}.", fix.trim_end_matches('.'))))
            }
        };
        Self { name: name.into(), status, detail: clip(&detail, 2_000), fix }
    }

    pub fn skipped(name: impl Into<String>, reason: &str) -> Self {
        Self { name: name.into(), status: CheckStatus::Skipped, detail: reason.to_owned(), fix: None }
    }

    pub fn has_failed(&self) -> bool {
        self.status == CheckStatus::Failed
    }

    /// Names the plane that was checked, and the function whose role did it.
    pub fn placed(self, plane: &impl std::fmt::Display, function: &str) -> Self {
        Self { name: format!("{plane}: {} as {function}", self.name), ..self }
    }
}

/// The parts of a probe's way, in order.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Link {
    Stream,
    StateMachine,
    Git,
    Cluster,
    Build,
}

impl Link {
    const ALL: [Self; 5] = [Self::Stream, Self::StateMachine, Self::Git, Self::Cluster, Self::Build];

    pub fn name(self) -> &'static str {
        match self {
            Self::Stream => "stream to router",
            Self::StateMachine => "router to state machine",
            Self::Git => "git-update",
            Self::Cluster => "argocd-sync",
            Self::Build => "build",
        }
    }

    /// The check of a link that never answered.
    pub fn silence(self, seconds: u64) -> Check {
        let fix = match self {
            Self::Stream => {
                "See that triggers_enabled is true and that the router's Pipe or mapping runs, and read the router's log"
            }
            Self::StateMachine => "Read the history of the pipeline's execution, and the log of lifecycle",
            Self::Git => "Read the log of git-update. In a VPC, its subnets need NAT",
            Self::Cluster => "Read the log of argocd-sync. In a VPC, its subnets need NAT",
            Self::Build => "Look at the build in CodeBuild. One that stays queued needs a higher quota",
        };
        Check::of(self.name(), Err(Defect::new(format!("no answer within {seconds} s"), fix)))
    }

    /// The checks of the links after this one, which a probe that stops here does not reach.
    pub fn unreached(self) -> impl Iterator<Item = Check> {
        let later = Self::ALL.into_iter().filter(move |link| *link > self);
        later.map(|link| Check::skipped(link.name(), "the probe did not get this far"))
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Probe {
    pub id: ProbeId,
    /// `READY` is what the stream's filter lets through.
    pub status: Status,
    /// `None` once it has ended.
    pub due: Option<Link>,
    pub wants_build: bool,
    pub build: Option<String>,
    pub checks: Vec<Check>,
    /// In seconds, for the table's expiry.
    pub ttl: i64,
}

impl Probe {
    pub fn new(id: ProbeId, wants_build: bool, checks: Vec<Check>, now: Timestamp) -> Self {
        let ttl = (now + KEPT_FOR).as_second();
        Self { id, status: Status::Ready, due: Some(Link::Stream), wants_build, build: None, checks, ttl }
    }

    /// Records what `link` found, unless a step that was repeated has done so.
    pub fn sign(&mut self, link: Link, checks: &[Check]) {
        if self.due != Some(link) {
            return;
        }
        self.checks.extend_from_slice(checks);
        (self.status, self.due) = (Status::InProgress, Link::ALL.into_iter().find(|later| *later > link));
    }

    /// For a link whose function failed as a whole. Without the state machine, no later link can be tried.
    pub fn fail(&mut self, defect: Defect) {
        let Some(link) = self.due else { return };
        self.sign(link, &[Check::of(link.name(), Err(defect))]);
        if link <= Link::StateMachine {
            self.checks.extend(link.unreached());
            self.due = None;
        }
    }

    /// What the state machine does next. A probe that was deleted stops it.
    pub fn next(probe: Option<&Self>) -> Next {
        match probe.and_then(|probe| Some((probe.due?, probe.build.is_some()))) {
            None => Next::now(Step::Stop),
            Some((Link::Stream | Link::StateMachine, _)) => Next::now(Step::Claim),
            Some((Link::Git, _)) => Next::now(Step::UpdateGit),
            Some((Link::Cluster, _)) => Next::now(Step::SyncCluster),
            Some((Link::Build, is_started)) => {
                Next { step: Step::Provision, wait_seconds: if is_started { 5 } else { 0 } }
            }
        }
    }
}
