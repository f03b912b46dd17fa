//! What can be asked of a tenant, and when that is refused.

use std::collections::BTreeSet;

use super::adoption::StateKey;
use super::chronicle::Author;
use super::desired::Target;
use super::intake::APP_IMAGES;
use super::spec::TenantSpec;
use super::work::{Queued, Task};
use super::{Deferral, EntryVersions, Tenant, TenantState};
use crate::Invalid;
use crate::group::{Group, GroupContent, Ledger};
use crate::manifest::Found;
use crate::model::consent::{Consent, Listing, Removal, Side};
use crate::model::exception::Exception;
use crate::model::hold::Hold;
use crate::model::ids::{AppDir, AppOrImage, GroupId, RegistrationId, RolloutId};
use crate::model::refusal::Refusal;
use crate::model::request::{Action, Ask, Status};
use crate::model::unverified::{Touched, Unverified};
use crate::model::version::{Upgrade, Version};

pub enum Change<'a> {
    /// Starts work only if the tier, `env` or `vars` change.
    Edit(TenantSpec),
    /// Runs the failed work again, towards the same target. `provision` repeats the onboarding.
    Retry {
        provision: bool,
        take: Option<Side>,
    },
    /// Puts back what is missing in the tenant's folder.
    Mend,
    /// Points its ApplicationSet at the new URL of the plane's repository.
    FollowRepository,
    Follow(Mark),
    /// `None` ends the wait.
    Defer(Option<Deferral>),
    /// With the group's released version, for a tenant that rollouts have passed by.
    CatchUp {
        group: &'a GroupId,
        ledger: &'a Ledger,
    },
    /// After a soak: has the cluster asked again about these apps, and each other that was well at the last look.
    Recheck(BTreeSet<AppDir>),
    /// Brings these apps' Secrets to these versions of their entries.
    Rotate(EntryVersions),
    /// Takes this tenant alone to an earlier version, by default the one before its last change. A pin stays.
    RollBack {
        group: &'a Group,
        version: Option<u64>,
        take: Option<Side>,
    },
    /// Takes this tenant alone to a version, with that version's template and values.
    Upgrade {
        to: Version,
        take: Option<Side>,
    },
    /// Holds it at the version that it has, or at the one that is being pushed right now.
    Pin {
        group: &'a GroupId,
        hold: Hold,
    },
    /// Stops its pods. Every other change waits for the end of that.
    Suspend {
        group: &'a GroupId,
        hold: Hold,
    },
    /// It catches up with the group's released version, unless it is pinned.
    Resume {
        group: &'a GroupId,
        ledger: &'a Ledger,
    },
    /// It catches up with the group's released version.
    Unpin {
        group: &'a GroupId,
        ledger: &'a Ledger,
    },
    /// `None` has the app follow the group again. The version stays.
    SetException {
        group: &'a GroupId,
        app: AppOrImage,
        exception: Option<Exception>,
    },
    /// What the change that waits may cost.
    Allow {
        removal: Removal,
        listed: Listing,
    },
    /// Takes the folder's word for what is applied, with no work on it.
    Adopt {
        found: Box<Found>,
        state_key: Option<StateKey>,
    },
    /// Ties a new tenant to the SaaS Builder Toolkit's record of it.
    Register(RegistrationId),
    Offboard {
        purge: bool,
    },
    /// `wanted` is the content of its target. `has_folder` is Git's word, which only [`Removed::Unknown`] needs.
    CallOffOffboarding {
        group: &'a GroupId,
        ledger: &'a Ledger,
        wanted: &'a GroupContent,
        has_folder: bool,
    },
}

/// What a rollout asks of one tenant. The fields that a [`Target`] has too mean the same.
#[derive(Debug, Clone)]
pub struct Mark {
    pub rollout: RolloutId,
    pub group: GroupId,
    pub sequence: u64,
    /// A rollback of the rollout undoes all those after this sequence.
    pub baseline_sequence: u64,
    pub version: Version,
    pub upgrade: Option<Upgrade>,
    pub restores: bool,
    pub keeps: BTreeSet<AppDir>,
    pub proves: BTreeSet<AppDir>,
    pub consent: Consent,
}

impl Tenant {
    /// A refusal changes nothing.
    pub fn request(&mut self, change: Change<'_>, ask: Ask<'_>) -> Result<(), Refusal> {
        self.admit(&change)?;
        self.author = Author::asking(ask);
        match change {
            Change::Edit(spec) => self.edit(spec, ask),
            Change::Retry { provision, take } => {
                if let Some(target) = &mut self.state.desired.target {
                    target.consent.take = take.or(target.consent.take);
                }
                self.state.desired.retry_rotations();
                self.retry(if provision { Task::Onboard } else { Task::UpdateApps }, ask);
            }
            Change::Mend => {
                if let Some(target) = &mut self.state.desired.target {
                    target.mends = true;
                }
                self.retry(Task::UpdateApps, ask);
            }
            Change::FollowRepository => self.retry(Task::UpdateApps, ask),
            Change::Follow(mark) => self.follow(mark, ask),
            Change::Defer(deferral) => self.state.desired.deferral = deferral,
            Change::CatchUp { group, ledger } => self.catch_up(group, ledger, ask),
            Change::Recheck(unproven) => self.recheck(&unproven, ask),
            Change::Rotate(versions) => self.rotate(versions, ask),
            Change::RollBack { group, version, take } => {
                let to = self.earlier_version(&group.id, version)?;
                self.roll_back(to, group, take, ask);
            }
            Change::Upgrade { to, take } => {
                self.update_apps(&to.group, ask);
                self.state.desired.deferral = None;
                let target = self.state.advance(to.clone(), &to.group, false);
                (target.upgrade, target.consent.take) = (Some(Upgrade { version: to.version }), take);
            }
            Change::Pin { group, hold } => self.pin(group, hold, ask),
            Change::Suspend { group, hold } => self.suspend(group, hold, ask),
            Change::Resume { group, ledger } => self.resume(group, ledger, ask),
            Change::Unpin { group, ledger } => {
                if self.state.desired.pin.take().is_some() {
                    self.catch_up(group, ledger, ask);
                }
            }
            Change::SetException { group, app, exception } => self.set_exception(group, app, exception, ask),
            Change::Allow { removal, listed } => self.allow(removal, listed),
            Change::Adopt { found, state_key } => self.adopt(*found, state_key, ask),
            Change::Register(registration) => self.state.life.registration = Some(registration),
            Change::Offboard { purge } => self.offboard(purge, ask),
            Change::CallOffOffboarding { group, ledger, wanted, .. } => {
                self.call_off_offboarding(group, ledger, wanted, ask)
            }
        }
        Ok(())
    }

    fn admit(&self, change: &Change<'_>) -> Result<(), Refusal> {
        match change {
            Change::Edit(spec) => self.admit_edit(spec),
            Change::Retry { take, .. } => self.admit_retry(*take),
            Change::Mend | Change::FollowRepository | Change::Rotate(_) => self.require_folder(),
            Change::Follow(_)
            | Change::Defer(_)
            | Change::CatchUp { .. }
            | Change::Recheck(_)
            | Change::Pin { .. }
            | Change::Suspend { .. }
            | Change::Resume { .. }
            | Change::Unpin { .. }
            | Change::SetException { .. } => self.require_staying(),
            // It would report a success that nothing shows, and resuming would take it forward again.
            Change::RollBack { .. } | Change::Upgrade { .. } if self.desired().suspension.is_some() => {
                Err(Refusal::conflict(format!("{} is suspended; resume it first", self.id)))
            }
            Change::RollBack { .. } => self.require_staying(),
            Change::Upgrade { .. } if self.desired().pin.is_some() => {
                Err(Refusal::conflict(format!("{} is pinned; unpin it first", self.id)))
            }
            Change::Upgrade { .. } => self.require_folder(),
            Change::Allow { .. } | Change::Register(_) => Ok(()),
            Change::Adopt { .. } => self.admit_adoption(),
            Change::Offboard { purge } => self.admit_offboarding(*purge),
            Change::CallOffOffboarding { has_folder, .. } => self.admit_calling_off(*has_folder),
        }
    }

    /// For a caller that would otherwise read much in vain.
    pub fn require_staying(&self) -> Result<(), Refusal> {
        if self.is_leaving() {
            return Err(Refusal::conflict(format!("{} is deleted, or being offboarded", self.id)));
        }
        Ok(())
    }

    /// Refuses to let go of a record that a run or a build may still write.
    pub fn require_at_rest(&self) -> Result<(), Refusal> {
        if !self.work().is_idle() || self.status() == Status::Ready || self.life().infra.build.is_some() {
            return Err(Refusal::conflict(format!("{} has work under way; wait until that has ended", self.id)));
        }
        Ok(())
    }

    fn require_folder(&self) -> Result<(), Refusal> {
        self.require_staying()?;
        match self.git().version() {
            Some(_) => Ok(()),
            None => Err(Refusal::conflict(format!("{} has not been pushed yet", self.id))),
        }
    }

    fn admit_edit(&self, spec: &TenantSpec) -> Result<(), Refusal> {
        let (id, plane) = (&self.id, self.plane());
        if self.is_leaving() {
            let fix = "wait until it is DELETED, retry it, or call that off";
            return Err(Refusal::conflict(format!("{id} is being offboarded; {fix}")));
        }
        if plane != &spec.app_plane {
            let fix = format!("offboard {id}, then create it on {}", spec.app_plane);
            return Err(Refusal::conflict(format!("app_plane: it cannot change from {plane}; {fix}")));
        }
        Ok(())
    }

    fn admit_retry(&self, take: Option<Side>) -> Result<(), Refusal> {
        let id = &self.id;
        if self.life().is_deleted() {
            return Err(Refusal::conflict(format!("{id} is deleted; PUT it to onboard it again")));
        }
        // A side can be chosen only for a change that merges files.
        let is_upgrading = self.desired().target.as_ref().is_some_and(|target| target.upgrade.is_some());
        if take.is_some() && !self.work().has_conflict() && !is_upgrading {
            let problem = format!("take: {id} has no conflict, and no upgrade to finish; upgrade its group");
            return Err(Refusal::conflict(problem));
        }
        Ok(())
    }

    fn edit(&mut self, spec: TenantSpec, ask: Ask<'_>) {
        if self.spec() == spec && self.request.spec == spec && self.request.defect.is_none() {
            return;
        }
        self.state.work.queued = self.queued();
        self.state.life.protected = spec.protected;
        // An earlier release kept no copy to tell the changed values by.
        if self.desired().accepted_spec.is_none() && self.flaw().is_none() {
            self.state.desired.accepted_spec = Some(self.request.spec.clone());
        }
        let has_new_values = self.desired().accepted_spec.as_ref().is_some_and(|old| !old.has_same_values(&spec));
        (self.request.spec, self.request.defect) = (spec, None);
        match self.desired().version().filter(|_| has_new_values) {
            Some(version) => self.update_apps(&version.group, ask),
            None => {
                self.stamp(ask);
                self.show_status();
            }
        }
        self.renew_deferral(ask.now);
    }

    /// The one place where work is queued. It merges with what waits.
    pub(super) fn queue(&mut self, task: Task, change_spec: Option<String>, ask: Ask<'_>) {
        let mut queued = Queued::new(task, ask.by.to_owned());
        if let Some(earlier) = self.queued() {
            (queued.task, queued.to_latest) = (task.max(earlier.task), earlier.to_latest);
        }
        let is_offboarding = queued.task == Task::Offboard;
        self.state.work.queued = Some(queued);
        self.request.action = if is_offboarding { Action::Offboarding } else { Action::Onboarding };
        self.request.purge &= is_offboarding;
        self.request.change_spec = change_spec;
        self.stamp(ask);
        self.show_status();
    }

    /// Runs the failed work again, and no less than `least`.
    pub(super) fn retry(&mut self, least: Task, ask: Ask<'_>) {
        let task = if self.is_leaving() { Task::Offboard } else { least };
        self.queue(task, self.request.change_spec.clone(), ask);
    }

    /// Asks for the apps to be brought to the target, which the caller may move.
    pub(super) fn update_apps(&mut self, group: &GroupId, ask: Ask<'_>) {
        self.state.work.build_is_done &= self.state.work.failed.is_none();
        self.queue(Task::UpdateApps, Some(format!("{APP_IMAGES}update:{group}")), ask);
    }

    fn follow(&mut self, mark: Mark, ask: Ask<'_>) {
        self.update_apps(&mark.group, ask);
        // A rollback may leave some of what the tenant has yet to catch up with.
        self.state.desired.deferral.take_if(|_| !mark.restores);
        let earlier = self.desired().target.as_ref();
        let moves = earlier.is_none_or(|earlier| earlier.version() != mark.version);
        let is_unproven = |it: &Target| it.was_moved_after(&mark.group, mark.baseline_sequence);
        let extends = mark.restores || earlier.is_some_and(is_unproven);
        let target = self.state.advance(mark.version, &mark.group, extends);
        (target.sequence, target.rollout) = (mark.sequence, Some(mark.rollout));
        (target.upgrade, target.proves, target.consent) = (mark.upgrade, mark.proves, mark.consent);
        if moves {
            target.moved_by = mark.sequence;
        }
        if mark.restores {
            (target.restores, target.fallback, target.keeps) = (true, None, mark.keeps);
        }
    }

    fn recheck(&mut self, unproven: &BTreeSet<AppDir>, ask: Ask<'_>) {
        let TenantState { desired, work, git, health, .. } = &mut self.state;
        let (is_idle, has_failed) = (work.is_idle(), work.failed.is_some());
        // An idle tenant that is not verified has no cluster, or has failed. Then only Git can be asked.
        if is_idle && !health.verified {
            if !has_failed && !unproven.is_empty() {
                desired.target.iter_mut().for_each(|target| target.proves.extend(unproven.clone()));
                self.retry(Task::UpdateApps, ask);
            }
            return;
        }
        let (Some(applied), Some(target)) = (&git.applied, &mut desired.target) else { return };
        let mut recheck = Unverified { is_recheck: true, ..Unverified::of(applied) };
        for (dir, app) in &applied.apps {
            if unproven.contains(dir) || !health.report.unwell.contains_key(dir) {
                recheck.apps.insert(dir.clone(), Touched::unchanged(app));
                // Another change may come between, and its verification then stands in for this one.
                target.proves.insert(dir.clone());
            }
        }
        if is_idle {
            (health.unverified, health.verified) = (Some(recheck), false);
        }
        self.retry(if is_idle && !has_failed { Task::Recheck } else { Task::UpdateApps }, ask);
    }

    fn earlier_version(&self, group: &GroupId, named: Option<u64>) -> Result<Version, Refusal> {
        let (id, target) = (&self.id, self.desired().target.as_ref());
        let Some(version) = named else {
            let why = "has had no earlier one, or its last change was a rollback";
            let none = || Refusal::conflict(format!("version: name one, because {id} {why}"));
            return target.and_then(|target| target.fallback.clone()).ok_or_else(none);
        };
        if target.is_some_and(|target| &target.group == group && target.version <= version) {
            return Err(Invalid::new("version", format!("name one before the version of {id}")).into());
        }
        Ok(Version { group: group.clone(), version })
    }

    fn roll_back(&mut self, to: Version, group: &Group, take: Option<Side>, ask: Ask<'_>) {
        self.update_apps(&group.id, ask);
        self.state.desired.deferral = None;
        let required = group.content.apps().filter(|app| app.is_required && to.group == group.id);
        let required = required.map(|app| app.dir.clone()).collect();
        let target = self.state.aim(to, &group.id);
        (target.restores, target.fallback, target.keeps, target.consent.take) = (true, None, required, take);
    }

    fn set_exception(&mut self, group: &GroupId, app: AppOrImage, exception: Option<Exception>, ask: Ask<'_>) {
        let exceptions = &mut self.state.desired.exceptions;
        let earlier = exceptions.clone();
        exceptions.remove(&app);
        // An image has one tag, under whichever name that was set last.
        if let Some(Exception { tag: Some(_), image: Some(image), .. }) = &exception {
            for other in exceptions.values_mut().filter(|other| other.tag_for(&image.repository_name).is_some()) {
                other.tag = None;
            }
            exceptions.retain(|_, other| other.is_use.is_some() || other.tag.is_some());
        }
        exceptions.extend(exception.map(|exception| (app, exception)));
        if earlier != *exceptions {
            self.update_apps(group, ask);
        }
    }

    /// Before its first claim a tenant has no target, and nothing to lose.
    pub(super) fn allow(&mut self, removal: Removal, listed: Listing) {
        if let Some(target) = &mut self.state.desired.target {
            (target.consent.removal, target.consent.listed) = (removal, listed);
        }
    }
}
