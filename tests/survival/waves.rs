//! No gate opens by itself: a tenant gets only what passed the waves before its own, or what a person chose for it.
//!
//! What has passed is worked out from Git and from what the test itself did, and not from a rollout's status.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use serde_json::{Value, json};

use super::files::{BASE, Fleet, Inputs, MIGRATE, Part, WORKER};
use super::metrics::Metrics;
use super::model::{Exception, Model, Version};
use super::observer::{Push, Rollout};
use crate::harness::Repository;

/// The first wave, which soaks.
pub const CANARY: &str = "a";
/// The second wave, which may need approval. The other tenants are the last.
const EARLY: [&str; 2] = ["b", "c"];

pub fn labels_of(id: &str) -> Value {
    match id {
        CANARY => json!({ "ring": "canary" }),
        _ if EARLY.contains(&id) => json!({ "ring": "early" }),
        _ => json!({}),
    }
}

/// Something that a push can give a tenant.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Change {
    Tag {
        app: String,
        tag: String,
    },
    /// A folder that is new, or that goes back, is rendered from these.
    Render(Inputs),
    /// A running folder moves on to these.
    Upgrade(Inputs),
}

/// How far one propagation or upgrade may go.
struct Passage {
    version: Version,
    upgrade: Option<Inputs>,
    /// The tenants that have simply followed the group since it began.
    followers: BTreeSet<String>,
    /// What the canary had when its soak ended.
    soaked: Option<BTreeSet<Change>>,
    /// A person let it go on, although the canary could not try it.
    is_waived: bool,
    /// Who has approved the second wave.
    approvers: BTreeSet<String>,
}

pub struct Waves {
    /// How many people the second wave needs.
    approvers: usize,
    /// Where the canary's soak reads an error rate.
    pub metrics: Option<Metrics>,
    pub auto_rollback: bool,
    pub sick: BTreeSet<String>,
    /// These are well until they have soaked.
    pub failing_in_soak: BTreeSet<String>,
    passages: BTreeMap<String, Passage>,
    /// By tenant: all that it has had, and the tags that a person chose for it.
    own: BTreeMap<String, BTreeSet<Change>>,
    /// The tenants and apps that a person turned on.
    turned_on: BTreeSet<(String, String)>,
    /// Those of the versions that rollbacks went to.
    restored: BTreeSet<Inputs>,
}

fn tags_of(name: &str, part: &Part) -> Vec<Change> {
    part.tags(name).into_iter().map(|(app, tag)| Change::Tag { app: app.to_owned(), tag: tag.to_owned() }).collect()
}

fn held_in(parts: &BTreeMap<String, Part>) -> BTreeSet<Change> {
    let mut held = BTreeSet::new();
    for (name, part) in parts {
        held.extend(tags_of(name, part));
        held.extend(part.inputs().map(Change::Render));
        held.extend(part.inputs().filter(|_| name == BASE).map(Change::Upgrade));
    }
    held
}

impl Waves {
    pub fn new(rng: &mut Rng, tenants: &Repository) -> Self {
        Self {
            approvers: rng.choice([0, 0, 1, 2]).unwrap(),
            metrics: rng.bool().then(|| Metrics::serve(tenants)),
            auto_rollback: rng.u8(..3) == 0,
            sick: BTreeSet::new(),
            failing_in_soak: BTreeSet::new(),
            passages: BTreeMap::new(),
            own: BTreeMap::new(),
            turned_on: BTreeSet::new(),
            restored: BTreeSet::new(),
        }
    }

    pub fn strategy(&self) -> Value {
        let mut canary = json!({ "labels": labels_of(CANARY), "soak_seconds": 3_600 });
        let mut early = json!({ "labels": labels_of(EARLY[0]), "approval": self.approvers > 0 });
        if self.approvers > 1 {
            early["approvers"] = json!(self.approvers);
        }
        if self.metrics.is_some() {
            canary["metrics"] = json!([{ "name": "errors", "query": "error_rate", "max": 0.05 }]);
        }
        let prometheus = self.metrics.as_ref().map(|metrics| json!({ "url": metrics.url }));
        json!({ "waves": [canary, early], "auto_rollback": self.auto_rollback, "prometheus": prometheus })
    }

    pub fn is_bad(&self, tag: &str) -> bool {
        self.sick.contains(tag) || self.failing_in_soak.contains(tag) || self.is_erring(tag)
    }

    fn is_erring(&self, tag: &str) -> bool {
        self.metrics.as_ref().is_some_and(|metrics| metrics.signal.lock().unwrap().erring.contains(tag))
    }

    pub fn set_sick(&mut self, tag: &str, is_sick: bool) {
        self.sick.retain(|sick| sick != tag);
        self.sick.extend(is_sick.then(|| tag.to_owned()));
    }

    pub fn start(&mut self, rollout: &Rollout, model: &Model) {
        let version = model.versions[&rollout.version].clone();
        if rollout.is_rollback {
            self.restored.insert(version.inputs);
            return;
        }
        let followers = model.tenants.iter().filter(|(_, it)| it.simply_follows());
        let passage = Passage {
            version,
            upgrade: rollout.upgrade,
            followers: followers.map(|(id, _)| id.clone()).collect(),
            soaked: None,
            is_waived: false,
            approvers: BTreeSet::new(),
        };
        self.passages.insert(rollout.id.clone(), passage);
    }

    pub fn set_apart(&mut self, id: &str) {
        self.passages.values_mut().for_each(|passage| _ = passage.followers.remove(id));
    }

    /// For a new tenant with an id that was used before.
    pub fn forget(&mut self, id: &str) {
        self.own.remove(id);
        self.turned_on.retain(|(tenant, _)| tenant != id);
    }

    pub fn choose(&mut self, id: &str, app: &str, exception: &Exception) {
        for app in [app].into_iter().chain((app == "billing").then_some(WORKER)) {
            let chosen = exception.tag.clone().map(|tag| Change::Tag { app: app.to_owned(), tag });
            self.own.entry(id.to_owned()).or_default().extend(chosen);
        }
        for app in
            [app].into_iter().chain((app == "auth").then_some(MIGRATE)).filter(|_| exception.is_use == Some(true))
        {
            self.turned_on.insert((id.to_owned(), app.to_owned()));
        }
    }

    /// A person has upgraded this tenant alone.
    pub fn choose_version(&mut self, id: &str, version: &Version) {
        let own = self.own.entry(id.to_owned()).or_default();
        own.extend(version.apps.iter().map(|(app, entry)| Change::Tag { app: app.clone(), tag: entry.tag.clone() }));
        for inputs in version.kept.values().chain([&version.inputs]) {
            own.extend([Change::Render(*inputs), Change::Upgrade(*inputs)]);
        }
    }

    /// Returns the tags that turn sick now.
    pub fn end_soak(&mut self, rollout: &str, fleet: &Fleet) -> Vec<String> {
        let canary = fleet.get(CANARY).cloned().unwrap_or_default();
        self.passages.get_mut(rollout).unwrap().soaked.get_or_insert_default().extend(held_in(&canary));
        let tags = canary.iter().flat_map(|(name, part)| part.tags(name).into_values());
        tags.filter_map(|tag| self.failing_in_soak.take(tag)).collect()
    }

    pub fn approve(&mut self, view: &Value, by: &str) {
        let passage = self.passages.get_mut(view["id"].as_str().unwrap()).unwrap();
        passage.is_waived |= !passage.followers.contains(CANARY);
        passage.approvers.extend((view["wave"] != 1).then(|| by.to_owned()));
    }

    pub fn check(&mut self, Push { message, before, after }: &Push<'_>, model: &Model) {
        for (id, parts) in after.iter().filter(|(id, _)| *id != CANARY) {
            for (name, part) in parts {
                for change in self.changes(name, before.get(id).and_then(|parts| parts.get(name)), part) {
                    let what = if self.is_sick(&change) { "the sick" } else { "the unproven" };
                    assert!(
                        self.allows((id, name), &change, model),
                        "{name} of {id} got {what} {change:?}, by: {message}"
                    );
                }
            }
        }
        for (id, parts) in after.iter() {
            self.own.entry(id.clone()).or_default().extend(held_in(parts));
        }
    }

    fn changes(&self, name: &str, old: Option<&Part>, new: &Part) -> Vec<Change> {
        let mut changes = tags_of(name, new);
        changes.retain(|change| old.is_none_or(|old| !tags_of(name, old).contains(change)));
        match (old.and_then(Part::inputs), new.inputs()) {
            (Some(old), Some(new)) if old == new => {}
            (Some(old), Some(new)) if old < new && !self.restored.contains(&new) => changes.push(Change::Upgrade(new)),
            (_, new) => changes.extend(new.map(Change::Render)),
        }
        changes
    }

    fn is_sick(&self, change: &Change) -> bool {
        matches!(change, Change::Tag { tag, .. } if self.sick.contains(tag) || self.is_erring(tag))
    }

    fn has_had(&self, id: &str, change: &Change) -> bool {
        self.own.get(id).is_some_and(|own| own.contains(change))
    }

    fn allows(&self, (id, name): (&str, &str), change: &Change, model: &Model) -> bool {
        let brings = |passage: &&Passage| self.offers(&passage.version, passage.upgrade, (id, name), change);
        self.has_had(id, change)
            || self.offers(&model.versions[&1], None, (id, name), change)
            || self.passages.values().filter(brings).any(|passage| self.has_come_to(passage, id, change))
    }

    fn offers(&self, version: &Version, upgrade: Option<Inputs>, (id, name): (&str, &str), change: &Change) -> bool {
        match change {
            Change::Tag { app, tag } => {
                let entry = &version.apps[app];
                entry.tag == *tag && (entry.is_on || self.turned_on.contains(&(id.to_owned(), app.clone())))
            }
            Change::Render(inputs) => {
                [Some(version.inputs), version.kept.get(name).copied(), upgrade].contains(&Some(*inputs))
            }
            Change::Upgrade(inputs) => upgrade == Some(*inputs),
        }
    }

    fn has_come_to(&self, passage: &Passage, id: &str, change: &Change) -> bool {
        // An earlier wave cannot try an app that is off, nor a template that only new folders are rendered from.
        let can_be_tried = match change {
            Change::Tag { app, .. } => passage.version.apps[app].is_on,
            Change::Render(_) => false,
            Change::Upgrade(_) => true,
        };
        let has_soaked = passage.soaked.as_ref().is_some_and(|held| !can_be_tried || held.contains(change));
        let has_passed_canary = passage.is_waived || (has_soaked && !self.is_sick(change));
        let mut early = EARLY.into_iter().filter(|early| passage.followers.contains(*early));
        let has_passed_early = EARLY.contains(&id) || !can_be_tried || early.all(|early| self.has_had(early, change));
        has_passed_canary && passage.approvers.len() >= self.approvers && has_passed_early
    }
}
