//! Starting a rollout. The API previews this value, and then stores that same value.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::execution::Execution;
use super::status::{RolloutStatus, Rows};
use super::{Kind, Progress, Rollout, Stage, Terms, Timing};
use crate::group::{Group, GroupContent, GroupHistory, Ledger, Resolved, Shares, Strategy, summarize};
use crate::model::consent::{Consent, Listing, Removal, Side};
use crate::model::history::History;
use crate::model::ids::{AppDir, GroupId, RepositoryName, RolloutId, Tag, TenantId};
use crate::model::lease::STEP_LEASE;
use crate::model::limits::LISTING_BYTES;
use crate::model::part::Part;
use crate::model::request::Ask;
use crate::model::version::{Upgrade, Version};
use crate::tenant::Desired;

/// The records that a start reads and changes.
pub struct Start<'a> {
    pub id: RolloutId,
    pub group: &'a Group,
    pub ledger: &'a mut Ledger,
    /// The group's newest rollout, which the new one ends.
    pub newest: Option<&'a mut Rollout>,
    pub ask: Ask<'a>,
}

/// All that a start writes, beside the ledger and the rollout that was the newest.
pub struct Launch {
    pub rollout: Rollout,
    /// New versions, oldest first. The last becomes the group's record.
    pub saves: Vec<(Group, GroupHistory)>,
    /// What whoever reads the plan would not expect.
    pub notes: Vec<String>,
}

/// How an app differs from the released version.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Unproven {
    On(Tag),
    /// For an app whose images a `tenantry.yaml` names: those that are new to it, or at another tag.
    Images(BTreeMap<RepositoryName, Tag>),
    Off,
    /// Only in its template, its values or its tiers.
    Upgraded,
}

impl Start<'_> {
    /// Of the group's latest version. `versions` has the released one, and that of the newest rollout.
    pub fn propagate(mut self, versions: &BTreeMap<u64, GroupContent>) -> Launch {
        let (mut rollout, mut notes) = (self.forward(Kind::Propagation, &self.group.content, versions), Vec::new());
        if let Some(open) = self.newest.as_deref().filter(|it| it.is_open() && it.progress.rolled_back_by.is_none())
            && let Some(upgrade) = open.upgrade()
        {
            let (terms, earlier) = (&mut rollout.terms, &open.terms);
            (terms.kind, terms.consent.take) = (Kind::Upgrade(upgrade), earlier.consent.take);
            // What was agreed to for the upgrade holds, unless more than tags has come since.
            if versions.get(&earlier.version).is_some_and(|it| it.differs_only_in_tags(&self.group.content))
                && earlier.planes == terms.planes
            {
                (terms.consent, terms.listed) = (earlier.consent.clone(), earlier.listed.clone());
            }
            let upgraded = earlier.unproven.iter().filter(|(_, change)| **change == Unproven::Upgraded);
            rollout.note_upgraded(upgraded.map(|(dir, _)| dir.clone()));
            notes.push(format!(
                "It carries on the upgrade to version {} that rollout {} began.",
                upgrade.version, earlier.id
            ));
        }
        self.supersede_newest();
        Launch { rollout, saves: Vec::new(), notes }
    }

    /// `is_held` says whether a tenant is at the group's version already, or on its way there.
    pub fn upgrade(mut self, take: Option<Side>, is_held: bool, versions: &BTreeMap<u64, GroupContent>) -> Launch {
        let (group, mut saves) = (self.group, Vec::new());
        // An upgrade needs a version of its own, or its rollback could not tell the tenants' two states apart.
        if is_held || self.ledger.released().lineage.copy(group.version).is_some() {
            let same = Resolved { content: group.content.clone(), warnings: group.warnings.clone() };
            let (copy, mut history) = Group::next(&group.id, Some(group), same, self.ledger, self.ask);
            history.summary = format!("upgrade to version {}", group.version);
            saves.push((copy, history));
        }
        let upgrade = Upgrade { version: self.ledger.saved().latest_version };
        let mut rollout = self.forward(Kind::Upgrade(upgrade), &group.content, versions);
        rollout.terms.consent.take = take;
        self.supersede_newest();
        Launch { rollout, saves, notes: Vec::new() }
    }

    /// `content` is that of the ledger's latest version.
    pub(super) fn forward(
        &mut self,
        kind: Kind,
        content: &GroupContent,
        versions: &BTreeMap<u64, GroupContent>,
    ) -> Rollout {
        let strategy = content.delivery.strategy.clone().unwrap_or_default();
        let mut rollout = Rollout::start(self.id.clone(), kind, &self.group.id, strategy, self.ledger, self.ask);
        rollout.terms.shares = content.shares();
        if let Some(released) = rollout.terms.released.and_then(|version| versions.get(&version)) {
            rollout.terms.unproven = unproven(released, content);
            rollout.terms.changes =
                summarize(Some(released), &GroupContent { delivery: released.delivery.clone(), ..content.clone() });
        }
        rollout
    }

    pub(super) fn supersede_newest(&mut self) {
        if let Some(newest) = &mut self.newest {
            newest.supersede(self.ask.now);
        }
    }
}

impl Launch {
    /// Whether it carries on an upgrade whose removals were confirmed.
    pub fn is_confirmed(&self) -> bool {
        self.rollout.terms.consent.removal.is_confirmed()
    }

    pub fn allow(&mut self, removal: Removal) {
        self.rollout.terms.consent.removal = removal;
    }

    pub fn set_timing(&mut self, timing: Timing) {
        self.rollout.terms.timing = timing;
    }

    /// Notes what its plan showed to whoever starts it: the hand edits that go, and the apps whose files are upgraded.
    pub fn note_plan(&mut self, listings: BTreeMap<TenantId, Listing>, upgraded: impl IntoIterator<Item = AppDir>) {
        let Terms { listed, consent, .. } = &mut self.rollout.terms;
        for (tenant, listing) in listings {
            listed.entry(tenant).or_default().add(listing);
        }
        let bytes: usize = listed.iter().map(|(tenant, listing)| tenant.as_str().len() + listing.bytes()).sum();
        if bytes > LISTING_BYTES {
            std::mem::take(listed).into_values().for_each(|listing| consent.listed.add(listing));
        }
        self.rollout.note_upgraded(upgraded);
    }
}

impl Rollout {
    /// A rollout of the group's latest version. It becomes the newest one in the ledger.
    pub(crate) fn start(
        id: RolloutId,
        kind: Kind,
        group: &GroupId,
        strategy: Strategy,
        ledger: &mut Ledger,
        ask: Ask<'_>,
    ) -> Self {
        let (baseline, previous) = (ledger.baseline(), ledger.add_rollout(&id));
        // The first rollout learns from the tenants which version they have.
        let needs_assigning = !strategy.waves.is_empty() || ledger.released().completed.is_none();
        Self {
            terms: Terms {
                id,
                kind,
                app_group: group.clone(),
                version: ledger.saved().latest_version,
                sequence: ledger.rolling().sequence,
                started_by: ask.by.to_owned(),
                started_at: ask.now,
                deployers: BTreeSet::new(),
                changes: String::new(),
                strategy,
                timing: Timing::InWindows,
                consent: Consent::default(),
                listed: BTreeMap::new(),
                released: ledger.released().version,
                unproven: BTreeMap::new(),
                shares: Shares::default(),
                baseline: baseline.version,
                baseline_sequence: baseline.sequence,
                planes: ledger.planes().all.clone(),
                previous,
                notes: Vec::new(),
            },
            progress: Progress {
                status: RolloutStatus::Running,
                ended_at: None,
                error: None,
                wave: 0,
                stage: if needs_assigning { Stage::Assigning } else { Stage::Rolling },
                approvals: Vec::new(),
                hold: None,
                unread: None,
                rows: Rows::Counting,
                rolled_back_by: None,
            },
            execution: Execution {
                generation: 1,
                expires_at: ask.now + STEP_LEASE,
                takeovers: 0,
                awaits: BTreeSet::new(),
            },
        }
    }

    /// No comparison of two versions shows these.
    fn note_upgraded(&mut self, apps: impl IntoIterator<Item = AppDir>) {
        for dir in apps {
            self.terms.unproven.entry(dir).or_insert(Unproven::Upgraded);
        }
    }

    pub(super) fn consent_for(&self, tenant: &TenantId) -> Consent {
        let mut consent = self.terms.consent.clone();
        consent.listed.add(self.terms.listed.get(tenant).cloned().unwrap_or_default());
        consent
    }

    /// The apps that differ from the released version, whichever push brought the difference.
    pub(super) fn apps_to_prove(&self, history: &History) -> BTreeSet<AppDir> {
        let (Some(version), None) = (self.terms.released, self.undo()) else { return BTreeSet::new() };
        let released = Version { group: self.terms.app_group.clone(), version };
        let changed = history.changed_since(&released).filter_map(Part::dir);
        changed.chain(self.terms.unproven.keys()).cloned().collect()
    }

    /// The changes that a tenant does not get by its tier or its exceptions, and so cannot prove.
    pub(super) fn held_back_by(&self, desired: &Desired) -> Vec<AppDir> {
        let exceptions = &desired.exceptions;
        let is_held_back = |(dir, change): &(&AppDir, &Unproven)| {
            let exception = exceptions.get(dir.as_str());
            let by_tier = self.terms.shares.lacks(desired.tier(), dir).then_some(false);
            let is_use = exception.and_then(|it| it.is_use).or(by_tier);
            let own_tag = |tag| exception?.tag_against(tag);
            let has_other_tag = |(repository, tag): (&RepositoryName, &Tag)| {
                let for_image = exceptions.values().filter(|it| it.is_for_namesake(repository));
                for_image.filter_map(|it| it.tag_against(tag)).any(|own| own != tag)
            };
            match change {
                Unproven::On(tag) => is_use == Some(false) || own_tag(tag).is_some_and(|own| own != tag),
                Unproven::Images(tags) => is_use == Some(false) || tags.iter().any(has_other_tag),
                Unproven::Off => is_use == Some(true),
                Unproven::Upgraded => is_use == Some(false),
            }
        };
        self.terms.unproven.iter().filter(is_held_back).map(|(dir, _)| dir.clone()).collect()
    }
}

fn unproven(released: &GroupContent, wanted: &GroupContent) -> BTreeMap<AppDir, Unproven> {
    let mut found = BTreeMap::new();
    for app in wanted.apps() {
        let old = released.app(app.dir).map(|old| old.images());
        let changed =
            Vec::from_iter(app.entries().filter(|info| old.as_ref().is_none_or(|old| !old.has(&info.image()))));
        let change = match changed[..] {
            [] if old.is_some() && released.differs_in_tiers_of(wanted, app.dir) => Unproven::Upgraded,
            [] if old.is_some() => continue,
            [only] if !wanted.is_declared(only) => Unproven::On(only.tag.clone()),
            _ => {
                Unproven::Images(changed.iter().map(|info| (info.repository_name.clone(), info.tag.clone())).collect())
            }
        };
        found.insert(app.dir.clone(), change);
    }
    let removed = released.apps().filter(|app| wanted.app(app.dir).is_none());
    found.extend(removed.map(|app| (app.dir.clone(), Unproven::Off)));
    found
}
