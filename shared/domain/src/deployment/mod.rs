//! A group's deployments. One rollout runs, and the deployments that come meanwhile merge into the next.

mod review;

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::group::{GroupContent, ImageTags, Ledger};
use crate::join;
use crate::model::ids::{CommitId, ImageName, RolloutId, Tag};
use crate::model::limits::{DEPLOYMENTS_BYTES, DEPLOYMENTS_REMEMBERED};
use crate::model::part::Part;
use crate::model::refusal::Refusal;
use crate::model::request::Ask;
use crate::model::version::Version;

/// What one request wants shipped. Its tags go together or not at all.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Order {
    pub by: String,
    pub at: Timestamp,
    pub tags: ImageTags,
    pub promoted_from: Option<Version>,
    pub template: Option<TemplateMove>,
    /// Why it may have tags that `promote_from` has not released.
    pub hotfix: Option<String>,
    pub ignores_freeze: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TemplateMove {
    pub commit: CommitId,
    /// Running apps get it too, as those of the other group did.
    pub upgrades: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Deployment {
    /// From 1, in its group.
    pub number: u64,
    pub order: Order,
    pub state: State,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Waiting,
    Rolling(RolloutId),
    Released(RolloutId),
    /// Its rollout has ended in another way.
    Stopped(RolloutId),
    /// The group had all of it.
    Unneeded,
    /// By the deployment with this number, before it started.
    Replaced(u64),
    Dropped(String),
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Deployments {
    /// Oldest first.
    all: Vec<Deployment>,
    count: u64,
    /// The tag that was last queued for each followed image, so that a person's choice of another stands.
    pub followed: BTreeMap<ImageName, Tag>,
    /// The release that `auto_promote` has last queued.
    pub promoted: Option<Version>,
    /// Why what is followed cannot be queued for now.
    pub holdup: Option<String>,
    /// The end of the last failure that was looked into.
    reviewed: Option<Timestamp>,
    /// Versions that reached every wave with nothing unwell, and that some tenants failed for reasons of their own.
    sound: BTreeSet<u64>,
    /// The deployments in those, which are released by the next rollout that succeeds with their tags.
    carried: BTreeSet<u64>,
}

impl Order {
    pub fn new(tags: ImageTags, ask: Ask<'_>) -> Self {
        let (by, at) = (ask.by.to_owned(), ask.now);
        Self { by, at, tags, promoted_from: None, template: None, hotfix: None, ignores_freeze: false }
    }

    fn replaces(&self, earlier: &Self) -> bool {
        earlier.tags.keys().all(|image| self.tags.contains_key(image))
            && (earlier.template.is_none() || self.template.is_some())
            && (!earlier.ignores_freeze || self.ignores_freeze)
    }
}

impl Deployment {
    pub fn is_live(&self) -> bool {
        matches!(self.state, State::Waiting | State::Rolling(_))
    }
}

impl Deployments {
    /// Oldest first. Of those that have ended, only the last.
    pub fn all(&self) -> &[Deployment] {
        &self.all
    }

    pub fn live(&self) -> impl DoubleEndedIterator<Item = &Order> {
        self.all.iter().filter(|it| it.is_live()).map(|it| &it.order)
    }

    pub fn find(&self, number: u64) -> Option<&Deployment> {
        self.all.iter().find(|it| it.number == number)
    }

    /// The version that the next one builds on. One tenant's own trouble must not take a change back from all others.
    pub fn base(&self, ledger: &Ledger) -> u64 {
        let released = ledger.released();
        let is_sound = |version: &u64| self.sound.contains(&released.lineage.line(&Part::Base).original(*version));
        let completed = released.completed.map(|it| it.version).filter(is_sound);
        released.version.max(completed).unwrap_or(ledger.saved().latest_version)
    }

    /// Returns its number.
    pub fn add(&mut self, order: Order) -> Result<u64, Refusal> {
        self.count += 1;
        for earlier in self.all.iter_mut().filter(|it| it.state == State::Waiting && order.replaces(&it.order)) {
            earlier.state = State::Replaced(self.count);
        }
        self.all.push(Deployment { number: self.count, order, state: State::Waiting });
        let is_too_large = |all: &[Deployment]| serde_json::json!(all).to_string().len() > DEPLOYMENTS_BYTES;
        while self.all.len() > DEPLOYMENTS_REMEMBERED || is_too_large(&self.all) {
            match self.all.iter().position(|it| !it.is_live()) {
                Some(oldest) => drop(self.all.remove(oldest)),
                None if is_too_large(&self.all) => {
                    return Err(Refusal::conflict(
                        "too many deployments wait; approve or cancel the rollout that is open",
                    ));
                }
                None => break,
            }
        }
        Ok(self.count)
    }

    /// For those of `numbers` that wait.
    pub fn set_state(&mut self, numbers: &[u64], state: &State) {
        let waiting = self.all.iter_mut().filter(|it| it.state == State::Waiting && numbers.contains(&it.number));
        waiting.for_each(|it| it.state = state.clone());
        self.revive();
    }

    /// What was replaced by one that will never start waits again.
    fn revive(&mut self) {
        let dropped = self.all.iter().filter(|it| matches!(it.state, State::Dropped(_)));
        let replaced = Vec::from_iter(dropped.map(|it| State::Replaced(it.number)));
        self.all.iter_mut().filter(|it| replaced.contains(&it.state)).for_each(|it| it.state = State::Waiting);
    }

    /// Drops each that waits with a tag that has failed since it was asked for. `base` is the content of [`Self::base`].
    pub fn drop_rejected(&mut self, ledger: &Ledger, base: &GroupContent) {
        let is_rejected = |image: &ImageName, tag: &Tag| {
            ledger.has_rejected(image, tag) && base.entry_of(image).is_some_and(|info| &info.tag != tag)
        };
        // The newest first, since dropping it may bring back an older one.
        for index in (0..self.all.len()).rev() {
            let Deployment { number, order, .. } = &self.all[index];
            let rejected = order.tags.iter().filter(|(image, it)| is_rejected(image, &it.tag));
            let rejected = join(rejected.map(|(image, it)| format!("{image}:{}", it.tag)));
            if !rejected.is_empty() {
                let reason =
                    format!("{rejected} has failed here, or was stopped; deploy or promote it by hand to try again");
                self.set_state(&[*number], &State::Dropped(crate::clip(&reason, 500)));
            }
        }
    }

    /// Those that the next rollout takes, oldest first.
    pub fn due(&self, ledger: &Ledger) -> Vec<Deployment> {
        let may_start = |it: &&Deployment| ledger.freeze().is_none() || it.order.ignores_freeze;
        let waiting = self.all.iter().filter(|it| it.state == State::Waiting);
        waiting.filter(may_start).map(|it| self.without_outdated(it)).collect()
    }

    /// A later deployment may have gone first, through a freeze, and is not to be undone.
    fn without_outdated(&self, deployment: &Deployment) -> Deployment {
        let mut rest = deployment.clone();
        let has_gone_first = |it: &&Deployment| {
            it.number > deployment.number && matches!(it.state, State::Released(_) | State::Unneeded)
        };
        for later in self.all.iter().filter(has_gone_first) {
            rest.order.tags.retain(|image, _| !later.order.tags.contains_key(image));
            rest.order.template.take_if(|_| later.order.template.is_some());
        }
        rest
    }

    /// For a group that is deleted.
    pub fn reset(&mut self) {
        *self = Self { count: self.count, ..Self::default() };
    }
}
