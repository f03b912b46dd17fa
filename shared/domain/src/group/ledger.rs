//! A group's ledger: which of its versions are saved, which is rolling out, and which may be handed out.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::{Copied, Freeze, GroupContent, Lineage, SharedSecrets};
use crate::model::entry::VersionId;
use crate::model::ids::{AppDir, ImageName, PlaneId, RepositoryName, RolloutId, Tag};
use crate::model::limits::VERSIONS_REMEMBERED;
use crate::model::version::Upgrade;

/// It outlives the group, so that a group made again under the same id never reuses a version number.
///
/// No gate opens by itself. With a strategy, a tenant gets only the released version outside a rollout's wave. Only
/// [`Self::complete`], and a rollback to a version that has passed the waves, move that on.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Ledger {
    saved: Saved,
    rolling: Rolling,
    released: Released,
    planes: Planes,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Saved {
    pub latest_version: u64,
    /// Whether the latest version has a strategy.
    pub is_gated: bool,
    /// The tags of the latest version that a deployer set, and so may ship.
    pub deployer_tags: BTreeMap<RepositoryName, Tag>,
    /// The tags in the file that was last applied.
    pub applied_tags: BTreeMap<RepositoryName, Tag>,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Rolling {
    /// How many rollouts have started.
    pub sequence: u64,
    pub newest: Option<RolloutId>,
    /// The newest, until it succeeds.
    pub unreleased: Option<RolloutId>,
    pub late_joins: u64,
    pub freeze: Option<Freeze>,
    pub secrets: SharedSecrets,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Released {
    /// That of the last rollout that reached every wave within its budget. Before any has, what the first tenants got.
    pub version: Option<u64>,
    /// The last rollout that got to the end of its last wave, whatever failed. No rollback reaches back past it unasked.
    pub completed: Option<Milestone>,
    /// The one before it that had another version.
    pub completed_before: Option<Milestone>,
    pub lineage: Lineage,
    /// The tags that failed, or were stopped or rolled back, oldest first. Only a person deploys one again.
    pub rejected: Vec<(ImageName, Tag)>,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Planes {
    pub all: BTreeSet<PlaneId>,
    /// Those that came from another group, until a rollout has taken their tenants over.
    pub moved: BTreeSet<PlaneId>,
}

impl Planes {
    /// Taking tenants over changes more than tags, so no deployment does it.
    pub fn awaiting_propagation(&self) -> Option<String> {
        let planes = crate::join(&self.moved);
        (!self.moved.is_empty()).then(|| {
            format!(
                "The tenants of {planes} have another group's apps, and get no deployment until this one is propagated."
            )
        })
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Milestone {
    pub sequence: u64,
    pub version: u64,
}

/// Where a rollback of a new rollout would lead.
pub(crate) struct Baseline {
    pub version: Option<u64>,
    pub sequence: u64,
}

/// A rollout that has got to the end of its last wave.
pub(crate) struct Completion<'a> {
    pub milestone: Milestone,
    pub upgrade: Option<Upgrade>,
    pub planes: &'a BTreeSet<PlaneId>,
    pub is_within_budget: bool,
}

/// A rollback whose copies are saved.
pub(crate) struct Retreat<'a> {
    pub sequence: u64,
    /// The version that is gone back to, if the group goes back at all.
    pub source: Option<u64>,
    pub is_of_one_app: bool,
    /// For each version that tenants may be at, its copy.
    pub copies: &'a [(u64, u64)],
}

impl Ledger {
    /// As the table has it.
    pub fn read(saved: Saved, rolling: Rolling, released: Released, planes: Planes) -> Self {
        Self { saved, rolling, released, planes }
    }

    pub fn saved(&self) -> &Saved {
        &self.saved
    }

    pub fn rolling(&self) -> &Rolling {
        &self.rolling
    }

    pub fn released(&self) -> &Released {
        &self.released
    }

    pub fn planes(&self) -> &Planes {
        &self.planes
    }

    pub fn freeze(&self) -> Option<&Freeze> {
        self.rolling.freeze.as_ref()
    }

    /// Returns the freeze that it had.
    pub fn set_freeze(&mut self, freeze: Option<Freeze>) -> Option<Freeze> {
        std::mem::replace(&mut self.rolling.freeze, freeze)
    }

    /// Without a `rollout`, no tenant lacks them, and they are released at once.
    pub fn add_shared_secrets(&mut self, versions: BTreeMap<AppDir, VersionId>, rollout: Option<RolloutId>) {
        (self.rolling.secrets.rolling, self.rolling.secrets.rollout) = (versions, rollout);
        if self.rolling.secrets.rollout.is_none() {
            self.release_shared_secrets();
        }
    }

    pub(crate) fn release_shared_secrets(&mut self) {
        self.rolling.secrets.released.clone_from(&self.rolling.secrets.rolling);
    }

    /// A version that is still being rolled out, or was stopped, is not given to new customers.
    pub fn version_for_new_tenant(&self) -> u64 {
        match self.released.version {
            Some(released) if self.saved.is_gated || self.rolling.unreleased.is_some() || self.freeze().is_some() => {
                released
            }
            _ => self.saved.latest_version,
        }
    }

    /// What another program gets when it asks for a tenant's apps to be updated. `None` leaves the tenant as it is.
    pub fn version_for_outside_request(&self) -> Option<u64> {
        if self.saved.is_gated { self.released.version } else { Some(self.saved.latest_version) }
    }

    /// Returns the new version's number.
    pub(super) fn add_version(&mut self, content: &GroupContent) -> u64 {
        self.saved.latest_version += 1;
        self.saved.is_gated = content.delivery.strategy.is_some();
        self.saved.deployer_tags.retain(|name, tag| content.entry(name).is_some_and(|info| &info.tag == tag));
        self.saved.latest_version
    }

    pub fn add_deployer_tag(&mut self, repository: RepositoryName, tag: Tag) {
        self.saved.deployer_tags.insert(repository, tag);
    }

    pub fn set_applied_tags(&mut self, tags: BTreeMap<RepositoryName, Tag>) {
        self.saved.applied_tags = tags;
    }

    pub fn has_rejected(&self, image: &ImageName, tag: &Tag) -> bool {
        self.released.rejected.iter().any(|(name, rejected)| (name, rejected) == (image, tag))
    }

    pub(crate) fn reject(&mut self, image: ImageName, tag: Tag) {
        self.forgive(&image, &tag);
        let rejected = &mut self.released.rejected;
        rejected.push((image, tag));
        rejected.drain(..rejected.len().saturating_sub(VERSIONS_REMEMBERED));
    }

    pub fn forgive(&mut self, image: &ImageName, tag: &Tag) {
        self.released.rejected.retain(|(name, rejected)| (name, rejected) != (image, tag));
    }

    /// Until there has been a rollout, what the first tenants got counts as released.
    pub fn release_first(&mut self, version: u64) {
        if self.released.version.is_none() {
            self.release(version);
        }
    }

    /// For a tenant that joins, or comes back, during a rollout. The write stops the rollout from ending on an older
    /// list of its tenants.
    pub fn note_late_join(&mut self) {
        self.rolling.late_joins += 1;
    }

    pub fn add_plane(&mut self, plane: PlaneId) {
        self.planes.all.insert(plane);
    }

    /// Its tenants have another group's list, and get this one's at the next propagation.
    pub fn add_moved_plane(&mut self, plane: PlaneId) {
        self.planes.moved.insert(plane.clone());
        self.add_plane(plane);
    }

    pub fn remove_plane(&mut self, plane: &PlaneId) {
        self.planes.all.remove(plane);
        self.planes.moved.remove(plane);
    }

    /// For a group that is deleted. One that is made again under its id starts with nothing rolled out.
    pub fn reset(&mut self) {
        self.saved = Saved { latest_version: self.saved.latest_version, ..Saved::default() };
        self.rolling =
            Rolling { sequence: self.rolling.sequence, late_joins: self.rolling.late_joins, ..Rolling::default() };
        self.released = Released { lineage: std::mem::take(&mut self.released.lineage), ..Released::default() };
        self.planes = Planes::default();
    }

    fn release(&mut self, version: u64) {
        self.released.version = Some(version);
        self.released.lineage.add_passed(version);
    }

    pub(crate) fn baseline(&self) -> Baseline {
        let (latest, released) = (self.saved.latest_version, &self.released);
        let Some(completed) = released.completed else {
            return Baseline { version: released.version.filter(|version| *version < latest), sequence: 0 };
        };
        // Propagating the same version again does not put the version before it out of a rollback's reach.
        let is_repeat = self.planes.moved.is_empty() && completed.version == latest;
        let milestone = if is_repeat { released.completed_before } else { Some(completed) };
        Baseline {
            version: milestone.map(|it| it.version).filter(|version| *version < latest),
            sequence: milestone.map_or(0, |it| it.sequence),
        }
    }

    /// Returns the rollout that was the newest.
    pub(crate) fn add_rollout(&mut self, id: &RolloutId) -> Option<RolloutId> {
        self.rolling.sequence += 1;
        self.rolling.unreleased = Some(id.clone());
        self.rolling.newest.replace(id.clone())
    }

    /// The group's first rollout has found that most tenants have `version`.
    pub(crate) fn start_from(&mut self, version: u64) {
        self.release(version);
        self.released.completed = Some(Milestone { sequence: 0, version });
    }

    pub(crate) fn complete(&mut self, Completion { milestone, upgrade, planes, is_within_budget }: Completion<'_>) {
        let (version, released) = (milestone.version, &mut self.released);
        if let Some(earlier) = released.completed.replace(milestone).filter(|earlier| earlier.version != version) {
            released.completed_before = Some(earlier);
        }
        if !self.saved.is_gated {
            released.lineage.add_passed(version);
        }
        if let Some(upgrade) = upgrade {
            released.lineage.add_upgrade(version, upgrade.version);
        }
        self.planes.moved.retain(|plane| !planes.contains(plane));
        if is_within_budget {
            self.release(version);
            self.rolling.unreleased = None;
        }
    }

    pub(crate) fn add_copy(&mut self, copy: Copied) {
        self.released.lineage.add_copy(copy);
    }

    /// New tenants must not get what is being taken back, so a rollback releases at its start.
    pub(crate) fn start_rollback(&mut self, Retreat { sequence, source, is_of_one_app, copies }: Retreat<'_>) {
        // Tags that are not released now were stopped by whoever rolls back.
        self.saved.deployer_tags.clear();
        let (Some(source), Some(&(_, first_copy))) = (source, copies.first()) else { return };
        let copy_of = |version| copies.iter().find(|(base, _)| *base == version).map_or(version, |(_, copy)| *copy);
        // The version that is gone back to may have reached the last wave and failed there.
        let has_passed = |version| !self.saved.is_gated || self.released.lineage.passed().contains(&version);
        let source_has_passed = has_passed(source);
        let completed_has_passed = self.released.completed.is_some_and(|it| has_passed(it.version));
        let completed = self.released.completed.map(|it| Milestone { version: copy_of(it.version), ..it });
        let released = self.released.version.map(copy_of);

        self.released.completed_before = None;
        if is_of_one_app {
            self.released.completed = completed;
            if let Some(version) = released {
                self.release(version);
            }
            if completed_has_passed && let Some(completed) = completed {
                self.released.lineage.add_passed(completed.version);
            }
        } else {
            let version = completed.map(|it| it.version).or(released).unwrap_or(first_copy);
            self.released.completed = Some(Milestone { sequence, version });
            if source_has_passed {
                self.released.lineage.add_passed(source);
                self.release(version);
            }
        }
    }

    /// What a rollback to `version` has left alone may still be unreleased.
    pub(crate) fn complete_rollback(&mut self, version: u64, has_source: bool) {
        if !has_source || self.released.version == Some(version) {
            self.rolling.unreleased = None;
        }
    }
}
