//! Starting a rollout. The API previews this value, and then stores that same value.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::Rollout;
use crate::group::{Group, GroupContent, GroupHistory, GroupState};
use crate::model::consent::{Consent, Listing, Side};
use crate::model::exception::Exceptions;
use crate::model::ids::{AppDir, RolloutId, Tag, TenantId};
use crate::model::limits::LISTING_BYTES;
use crate::model::part::Part;
use crate::model::request::Ask;
use crate::model::version::{Upgrade, Version};
use crate::tenant::TenantState;

/// All that a start writes, beside the group's state and the rollout that was the newest.
pub struct Launch {
    pub rollout: Rollout,
    /// New versions, oldest first. The last becomes the group's record.
    pub saves: Vec<(Group, GroupHistory)>,
    /// What whoever reads the plan would not expect.
    pub notes: Vec<String>,
}

#[derive(Debug, Clone, Copy)]
pub enum Kind {
    Propagation,
    /// `is_held` says whether a tenant is at the group's version already, or on its way there.
    Upgrade {
        take: Option<Side>,
        is_held: bool,
    },
}

/// How an app differs from the released version.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Unproven {
    On(Tag),
    Off,
    /// Only in its template or values.
    Upgraded,
}

impl Launch {
    /// A rollout of the group's latest version. `versions` has the released one, and that of `newest`.
    pub fn forward(
        (id, kind): (RolloutId, Kind),
        (group, state): (&Group, &mut GroupState),
        newest: Option<&mut Rollout>,
        versions: &BTreeMap<u64, GroupContent>,
        ask: Ask<'_>,
    ) -> Self {
        let (mut saves, mut notes) = (Vec::new(), Vec::new());
        // An upgrade needs a version of its own, or its rollback could not tell the tenants' two states apart.
        if matches!(kind, Kind::Upgrade { is_held, .. } if is_held || state.lineage.copy(group.version).is_some()) {
            let mut copy =
                Group::next(&group.id, Some(group), (group.content.clone(), group.warnings.clone()), state, ask);
            copy.1.summary = format!("upgrade to version {}", group.version);
            saves.push(copy);
        }
        let strategy = group.content.delivery.strategy.clone().unwrap_or_default();
        let mut rollout = Rollout::start(id, group.id.clone(), strategy, state, ask);
        if let Some(released) = rollout.released.and_then(|version| versions.get(&version)) {
            rollout.unproven = unproven(released, &group.content);
        }

        let open = newest.as_deref().filter(|newest| newest.is_open());
        match (kind, open.and_then(|open| Some((open, open.upgrade?)))) {
            (Kind::Upgrade { take, .. }, _) => {
                (rollout.upgrade, rollout.consent.take) = (Some(Upgrade { version: rollout.version }), take);
            }
            (Kind::Propagation, Some((open, upgrade))) if open.rolled_back_by.is_none() => {
                (rollout.upgrade, rollout.consent.take) = (Some(upgrade), open.consent.take);
                let upgraded = open.unproven.iter().filter(|(_, change)| **change == Unproven::Upgraded);
                rollout.note_upgraded(upgraded.map(|(dir, _)| dir.clone()));
                // What was agreed to for the upgrade holds, unless more than tags has come since.
                if versions.get(&open.version).is_some_and(|it| it.differs_only_in_tags(&group.content))
                    && open.planes == state.planes
                {
                    (rollout.consent, rollout.listed) = (open.consent.clone(), open.listed.clone());
                }
                notes.push(format!(
                    "It carries on the upgrade to version {} that rollout {} began.",
                    upgrade.version, open.id
                ));
            }
            (Kind::Propagation, _) => {}
        }
        if let Some(newest) = newest {
            newest.supersede(ask.now);
        }
        Self { rollout, saves, notes }
    }
}

impl Rollout {
    /// Notes what was listed to whoever starts it.
    pub fn list(&mut self, listings: BTreeMap<TenantId, Listing>) {
        for (tenant, listing) in listings {
            self.listed.entry(tenant).or_default().add(listing);
        }
        if self.listed.iter().map(|(tenant, listing)| tenant.as_str().len() + listing.bytes()).sum::<usize>()
            > LISTING_BYTES
        {
            std::mem::take(&mut self.listed).into_values().for_each(|listing| self.consent.listed.add(listing));
        }
    }

    /// Notes the apps whose files it upgrades in some tenant. No comparison of two versions shows those.
    pub fn note_upgraded(&mut self, apps: impl IntoIterator<Item = AppDir>) {
        for dir in apps {
            self.unproven.entry(dir).or_insert(Unproven::Upgraded);
        }
    }

    pub(super) fn consent_for(&self, tenant: &TenantId) -> Consent {
        let mut consent = self.consent.clone();
        consent.listed.add(self.listed.get(tenant).cloned().unwrap_or_default());
        consent
    }

    /// The apps that differ from the released version, whichever push brought the difference.
    pub fn apps_to_prove(&self, state: &TenantState) -> BTreeSet<AppDir> {
        let Some(version) = self.released.filter(|_| self.undo.is_none()) else { return BTreeSet::new() };
        let released = Version { group: self.app_group.clone(), version };
        let changed = state.history.changed_since(&released).filter_map(Part::dir);
        changed.chain(self.unproven.keys()).cloned().collect()
    }

    /// The changes that a tenant with these exceptions does not get, and so cannot prove.
    pub(super) fn held_back_by(&self, exceptions: &Exceptions) -> Vec<AppDir> {
        let is_held_back = |(dir, change): &(&AppDir, &Unproven)| {
            exceptions.get(dir).is_some_and(|exception| match change {
                Unproven::On(tag) => {
                    exception.is_use == Some(false) || exception.tag.as_ref().is_some_and(|own| own != tag)
                }
                Unproven::Off => exception.is_use == Some(true),
                Unproven::Upgraded => exception.is_use == Some(false),
            })
        };
        self.unproven.iter().filter(is_held_back).map(|(dir, _)| dir.clone()).collect()
    }
}

fn unproven(released: &GroupContent, wanted: &GroupContent) -> BTreeMap<AppDir, Unproven> {
    let changed = wanted.apps().filter(|app| released.app(app.dir).is_none_or(|old| old.image() != app.image()));
    let removed = released.apps().filter(|app| wanted.app(app.dir).is_none());
    let changed = changed.map(|app| (app.dir.clone(), Unproven::On(app.info.tag.clone())));
    changed.chain(removed.map(|app| (app.dir.clone(), Unproven::Off))).collect()
}
