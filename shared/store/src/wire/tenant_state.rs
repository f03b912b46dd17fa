//! `TENANT#<id> STATE`.

use std::borrow::Cow::{self, Borrowed};
use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use tenantry_domain::claim::{Claim, Finished};
use tenantry_domain::model::applied::{Applied, Commit, Pending};
use tenantry_domain::model::exception::Exceptions;
use tenantry_domain::model::history::History;
use tenantry_domain::model::hold::Hold;
use tenantry_domain::model::ids::{AppDir, PlaneId, RegistrationId};
use tenantry_domain::model::part::Part;
use tenantry_domain::model::request::Route;
use tenantry_domain::model::review::Review;
use tenantry_domain::model::revisions::Revisions;
use tenantry_domain::model::unverified::Unverified;
use tenantry_domain::provisioning::Infra;
use tenantry_domain::tenant::{
    Accepted, Adoption, Deferral, Desired, EntryVersions, Failed, GitState, Health, Journal, Life, LifeStage, Queued,
    Report, Rotation, Standing, Target, Task, TenantSpec, TenantState, Work,
};

use super::Record;

/// It borrows, because a state is large and one change writes it many times.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct StateItem<'a> {
    plane: Cow<'a, Option<PlaneId>>,
    onboarded: bool,
    deleted: bool,
    adoption: Cow<'a, Option<Adoption>>,
    registration: Cow<'a, Option<RegistrationId>>,
    protected: bool,
    predecessor_version: u64,
    predecessor_left_at: Option<Timestamp>,
    created_at: Option<Timestamp>,
    deleted_at: Option<Timestamp>,
    accepted: Cow<'a, Option<Accepted>>,
    accepted_spec: Cow<'a, Option<TenantSpec>>,
    revisions: Option<Cow<'a, Revisions>>,
    target: Cow<'a, Option<Target>>,
    pin: Cow<'a, Option<Hold>>,
    suspension: Cow<'a, Option<Hold>>,
    deferral: Cow<'a, Option<Deferral>>,
    rotations: Option<Cow<'a, BTreeMap<AppDir, Rotation>>>,
    secrets: Option<Cow<'a, EntryVersions>>,
    exceptions: Cow<'a, Exceptions>,
    owed: Option<QueuedItem>,
    claim: Cow<'a, Option<Claim>>,
    takeovers: u32,
    failed: Cow<'a, Option<Failed>>,
    applied: Cow<'a, Option<Applied>>,
    pending: Cow<'a, Option<Pending>>,
    review: Cow<'a, Option<Review>>,
    last_commit: Cow<'a, Option<Commit>>,
    history: Cow<'a, History>,
    seal: Cow<'a, Option<String>>,
    unverified: Cow<'a, Option<Unverified>>,
    verified: bool,
    build_is_done: bool,
    report: Cow<'a, Report>,
    journal: Cow<'a, Journal>,
    infra: Cow<'a, Infra>,
    finished: Cow<'a, Option<Finished>>,
    outdated: Cow<'a, Option<BTreeSet<Part>>>,
}

#[derive(Serialize, Deserialize)]
struct QueuedItem {
    route: Route,
    to_latest: bool,
    operator: String,
    request: String,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    is_only_recheck: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    is_only_withdrawal: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    awaits: Option<String>,
}

impl StateItem<'_> {
    /// The attributes that [`Self::into_work`] needs.
    pub const WORK: &'static [&'static str] = &["owed", "claim", "takeovers", "failed", "build_is_done", "finished"];
    /// Those that [`Self::into_standing`] needs beside them.
    pub const STANDING: &'static [&'static str] = &["deleted", "target", "pin", "suspension", "report"];

    pub fn into_work(mut self) -> Work {
        self.take_work()
    }

    pub fn into_standing(mut self) -> Standing {
        Standing {
            // Only a tenant that has failed needs these, and is read whole for them.
            unseen: Vec::new(),
            work: self.take_work(),
            is_deleted: self.deleted,
            target: self.target.into_owned(),
            pin: self.pin.into_owned(),
            is_suspended: self.suspension.is_some(),
            spared: self.report.into_owned().spared,
        }
    }

    fn take_work(&mut self) -> Work {
        Work {
            queued: self.owed.take().map(Queued::from),
            claim: self.claim.to_mut().take(),
            takeovers: self.takeovers,
            failed: self.failed.to_mut().take(),
            build_is_done: self.build_is_done,
            finished: self.finished.to_mut().take(),
        }
    }
}

impl Record for TenantState {
    type Item = StateItem<'static>;

    fn to_item(&self) -> impl Serialize {
        let (life, desired, work, git, health) = (self.life(), self.desired(), self.work(), self.git(), self.health());
        StateItem {
            plane: Borrowed(&life.plane),
            onboarded: life.is_onboarded(),
            deleted: life.is_deleted(),
            adoption: Borrowed(&life.adoption),
            registration: Borrowed(&life.registration),
            protected: life.protected,
            predecessor_version: life.predecessor_version,
            predecessor_left_at: life.predecessor_left_at,
            created_at: life.created_at,
            deleted_at: life.deleted_at,
            accepted: Borrowed(&desired.accepted),
            accepted_spec: Borrowed(&desired.accepted_spec),
            revisions: (!desired.revisions.is_empty()).then_some(Borrowed(&desired.revisions)),
            target: Borrowed(&desired.target),
            pin: Borrowed(&desired.pin),
            suspension: Borrowed(&desired.suspension),
            deferral: Borrowed(&desired.deferral),
            rotations: (!desired.rotations.is_empty()).then_some(Borrowed(&desired.rotations)),
            secrets: (!health.secrets.is_empty()).then_some(Borrowed(&health.secrets)),
            exceptions: Borrowed(&desired.exceptions),
            owed: work.queued.as_ref().map(QueuedItem::from),
            claim: Borrowed(&work.claim),
            takeovers: work.takeovers,
            failed: Borrowed(&work.failed),
            applied: Borrowed(&git.applied),
            pending: Borrowed(&git.pending),
            review: Borrowed(&git.review),
            last_commit: Borrowed(&git.last_commit),
            history: Borrowed(&git.history),
            seal: Borrowed(&git.seal),
            unverified: Borrowed(&health.unverified),
            verified: health.verified,
            build_is_done: work.build_is_done,
            report: Borrowed(&health.report),
            journal: Borrowed(&life.journal),
            infra: Borrowed(&life.infra),
            finished: Borrowed(&work.finished),
            outdated: Borrowed(&git.outdated),
        }
    }
}

impl From<StateItem<'_>> for TenantState {
    fn from(mut item: StateItem<'_>) -> Self {
        let stage = match (item.deleted, item.onboarded) {
            (true, _) => LifeStage::Deleted,
            (false, true) => LifeStage::Onboarded,
            (false, false) => LifeStage::New,
        };
        let work = item.take_work();
        let life = Life {
            stage,
            plane: item.plane.into_owned(),
            adoption: item.adoption.into_owned(),
            registration: item.registration.into_owned(),
            protected: item.protected,
            predecessor_version: item.predecessor_version,
            predecessor_left_at: item.predecessor_left_at,
            created_at: item.created_at,
            deleted_at: item.deleted_at,
            journal: item.journal.into_owned(),
            infra: item.infra.into_owned(),
        };
        let desired = Desired {
            accepted: item.accepted.into_owned(),
            accepted_spec: item.accepted_spec.into_owned(),
            revisions: item.revisions.unwrap_or_default().into_owned(),
            target: item.target.into_owned(),
            pin: item.pin.into_owned(),
            suspension: item.suspension.into_owned(),
            deferral: item.deferral.into_owned(),
            rotations: item.rotations.unwrap_or_default().into_owned(),
            exceptions: item.exceptions.into_owned(),
        };
        let git = GitState {
            applied: item.applied.into_owned(),
            pending: item.pending.into_owned(),
            review: item.review.into_owned(),
            last_commit: item.last_commit.into_owned(),
            history: item.history.into_owned(),
            seal: item.seal.into_owned(),
            outdated: item.outdated.into_owned(),
        };
        let health = Health {
            unverified: item.unverified.into_owned(),
            verified: item.verified,
            secrets: item.secrets.unwrap_or_default().into_owned(),
            report: item.report.into_owned(),
        };
        Self::read(life, desired, work, git, health)
    }
}

impl From<&Queued> for QueuedItem {
    fn from(queued: &Queued) -> Self {
        let Queued { task, to_latest, operator, request, awaits } = queued.clone();
        Self {
            route: task.route(),
            to_latest,
            operator,
            request,
            awaits,
            is_only_recheck: task == Task::Recheck,
            is_only_withdrawal: task == Task::Withdraw,
        }
    }
}

impl From<QueuedItem> for Queued {
    fn from(item: QueuedItem) -> Self {
        let QueuedItem { route, to_latest, operator, request, awaits, is_only_recheck, is_only_withdrawal } = item;
        let task = match route {
            Route::AppUpdate if is_only_withdrawal => Task::Withdraw,
            Route::AppUpdate if is_only_recheck => Task::Recheck,
            route => Task::of(route),
        };
        Self { task, to_latest, operator, request, awaits }
    }
}
