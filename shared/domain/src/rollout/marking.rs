//! Sorting tenants into waves, marking those that are due, and telling how each stands. A preview marks copies.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::ControlFlow::{self, Break, Continue};

use jiff::Timestamp;

use super::{Outcome, Rollout, RolloutRow, RolloutStatus, Stage, Timing};
use crate::group::{Ledger, Lineage, Member, Wave};
use crate::model::consent::{Consent, Removal};
use crate::model::failure::{Code, Failure, Kind};
use crate::model::ids::TenantId;
use crate::model::request::Ask;
use crate::model::version::Version;
use crate::tenant::{Change, Deferral, Mark, Position, Standing, Target, Tenant, Until};

/// A tenant, as far as sorting it into a wave goes.
pub struct Entrant {
    id: TenantId,
    member: Option<Member>,
    position: Position,
}

impl From<&Tenant> for Entrant {
    fn from(tenant: &Tenant) -> Self {
        Self { id: tenant.id().clone(), member: tenant.as_member(), position: tenant.state().position() }
    }
}

impl Rollout {
    pub fn last_wave(&self) -> usize {
        // A rollback takes the tenants that change first, and then those that only get the new version number.
        if self.undo().is_some() { 1 } else { self.terms.strategy.waves.len() }
    }

    /// The last wave has no soak, no approval and no budget to spend.
    pub fn rules(&self, wave: usize) -> Wave {
        self.terms.strategy.waves.get(wave).cloned().unwrap_or_default()
    }

    pub(super) fn is_cleared(&self) -> bool {
        self.is_approved(false)
    }

    /// Sorts the group's tenants into waves. A rollout of one wave needs no rows ahead of time, and gets none.
    pub fn assign(&mut self, tenants: &[Entrant], ledger: &mut Ledger) -> Vec<RolloutRow> {
        self.progress.stage = Stage::Rolling;
        if ledger.released().completed.is_none() && self.undo().is_none() && self.rotation().is_none() {
            self.terms.baseline = self.commonest_earlier_version(tenants);
            if let Some(version) = self.terms.baseline {
                ledger.start_from(version);
            }
        }
        let waves = match self.undo() {
            None => self.by_strategy(tenants),
            Some(_) => tenants
                .iter()
                .filter(|it| self.takes_back_from(&it.position, &ledger.released().lineage))
                .map(|it| (it.id.clone(), 0))
                .collect(),
        };
        let row = |tenant: &Entrant| {
            let outcome = match &tenant.position.pin {
                _ if tenant.position.is_suspended => Outcome::Suspended,
                Some(pin) => Outcome::Pinned { pin: pin.clone() },
                None => Outcome::Waiting,
            };
            RolloutRow::new(tenant.id.clone(), waves.get(&tenant.id).map_or(self.last_wave(), |it| *it), outcome)
        };
        if self.last_wave() == 0 { Vec::new() } else { tenants.iter().map(row).collect() }
    }

    /// How many of `tenants` each wave of the strategy would take.
    pub fn wave_sizes(&self, tenants: &[Entrant]) -> Vec<usize> {
        let mut sizes = vec![0; self.terms.strategy.waves.len() + 1];
        self.by_strategy(tenants).into_values().for_each(|wave| sizes[wave] += 1);
        sizes
    }

    fn by_strategy(&self, tenants: &[Entrant]) -> BTreeMap<TenantId, usize> {
        let mut members = Vec::from_iter(tenants.iter().filter_map(|tenant| tenant.member.clone()));
        for member in members.iter_mut().filter(|member| member.tier.is_none()) {
            member.tier.clone_from(&self.terms.shares.default_tier);
        }
        self.terms.strategy.assign(members)
    }

    fn commonest_earlier_version(&self, tenants: &[Entrant]) -> Option<u64> {
        let mut tally: BTreeMap<u64, usize> = BTreeMap::new();
        for held in tenants.iter().filter_map(|tenant| tenant.position.in_git.as_ref()) {
            if held.group == self.terms.app_group && held.version < self.terms.version {
                *tally.entry(held.version).or_default() += 1;
            }
        }
        // Of two that are as common, the older has less that may be unwanted.
        tally.into_iter().rev().max_by_key(|(_, count)| *count).map(|(version, _)| version)
    }

    /// Whether a row alone shows that its tenant is to be marked now.
    pub fn is_row_due(&self, row: &RolloutRow) -> bool {
        match (&row.outcome, self.progress.stage) {
            (_, Stage::Assigning) => false,
            (Outcome::Waiting, _) => row.wave <= self.progress.wave && self.is_cleared(),
            (Outcome::Failed { .. }, Stage::Retrying) => true,
            (Outcome::Succeeded, Stage::Soaked) => row.wave == self.progress.wave,
            _ => false,
        }
    }

    /// The last wave also takes tenants that were created, unpinned or made again since the start.
    pub fn takes_latecomers(&self) -> bool {
        self.progress.wave == self.last_wave() && self.progress.stage != Stage::Assigning
    }

    pub fn is_due(&self, tenant: &Tenant, row: Option<&RolloutRow>, lineage: &Lineage) -> bool {
        let is_left_behind = || {
            tenant.desired().sequence_in(&self.terms.app_group) < self.terms.sequence
                && !tenant.life().is_unreadable()
                && tenant.as_member().is_some()
                && tenant.desired().deferral.as_ref().is_none_or(|deferral| &deferral.rollout != self.id())
                && self.destination(&tenant.state().position(), lineage).is_some()
        };
        row.is_some_and(|row| self.is_row_due(row)) || (self.takes_latecomers() && (row.is_none() || is_left_behind()))
    }

    /// Makes a due tenant READY, unless it is to be left alone, and returns its row.
    pub fn mark(&self, tenant: &mut Tenant, row: Option<&RolloutRow>, lineage: &Lineage, now: Timestamp) -> RolloutRow {
        self.mark_at(tenant, row, lineage, (now, self.terms.timing))
    }

    /// [`Self::mark`], for a preview and for a window that has opened.
    pub fn mark_at(
        &self,
        tenant: &mut Tenant,
        row: Option<&RolloutRow>,
        lineage: &Lineage,
        (now, timing): (Timestamp, Timing),
    ) -> RolloutRow {
        let outcome = match self.change_for(tenant, row.map(|row| &row.outcome), lineage) {
            Continue(change) => {
                let opening = self.window_for(tenant, &change, now).filter(|_| timing == Timing::InWindows);
                let (change, outcome) = match opening {
                    // The sweeper finds a stale Secret by itself, so this needs no record, and replaces none.
                    Some(until) if self.rotation().is_some() => {
                        (Change::Defer(tenant.desired().deferral.clone()), Outcome::Deferred { until })
                    }
                    Some(until) => {
                        let deferral = Deferral { rollout: self.id().clone(), until: Until::WindowOpens(until) };
                        (Change::Defer(Some(deferral)), Outcome::Deferred { until })
                    }
                    None => (change, Outcome::Pending),
                };
                tenant.request(change, Ask { by: &self.terms.started_by, now }).map_or(Outcome::Skipped, |()| outcome)
            }
            Break(outcome) => outcome,
        };
        let wave = row.map_or(self.progress.wave, |row| row.wave);
        let holds_back = [self.held_back_by(tenant.desired()), self.unread_by(tenant)].concat();
        RolloutRow { holds_back, ..RolloutRow::new(tenant.id().clone(), wave, outcome) }
    }

    /// When the window opens that `change` must wait for, if any.
    fn window_for(&self, tenant: &Tenant, change: &Change<'_>, now: Timestamp) -> Option<Timestamp> {
        let changes_nothing = match change {
            Change::Follow(mark) => mark.upgrade.is_none() && tenant.git().version().as_ref() == Some(&mark.version),
            other => matches!(other, Change::Recheck(_)),
        };
        tenant.closed_until(now).filter(|_| self.undo().is_none() && !changes_nothing)
    }

    /// What to ask of the tenant, or why nothing is.
    fn change_for(
        &self,
        tenant: &Tenant,
        earlier: Option<&Outcome>,
        lineage: &Lineage,
    ) -> ControlFlow<Outcome, Change<'static>> {
        let desired = tenant.desired();
        if let Some(error) = tenant.state().why_unreadable() {
            return Break(Outcome::Failed { error: error.clone() });
        }
        if tenant.is_leaving() {
            return Break(Outcome::Skipped);
        }
        if self.is_overtaken(desired.target.as_ref()) {
            return Break(Outcome::Superseded);
        }
        if desired.suspension.is_some() {
            return Break(Outcome::Suspended);
        }
        if self.rotation().is_some() {
            return self.rotation_for(tenant, earlier);
        }
        if self.progress.stage == Stage::Soaked && earlier == Some(&Outcome::Succeeded) {
            if self.was_turned_back(desired.target.as_ref()) {
                return Break(Self::turned_back());
            }
            return Continue(Change::Recheck(self.apps_to_prove(&tenant.git().history)));
        }
        if let Some(pin) = &desired.pin {
            return Break(Outcome::Pinned { pin: pin.clone() });
        }
        // A retry keeps the target, which a rollback could not work out a second time.
        if desired.target.as_ref().is_some_and(|target| target.rollout.as_ref() == Some(self.id())) {
            return Continue(Change::Retry { provision: false, take: None });
        }
        let Some(version) = self.destination(&tenant.state().position(), lineage) else {
            return Break(Outcome::Skipped);
        };
        let mut mark = self.mark_for(tenant, version);
        // A tenant that was skipped was not in the plan that someone agreed to.
        if matches!(earlier, Some(Outcome::Pinned { .. } | Outcome::Suspended))
            && mark.consent.removal != Removal::Automatic
        {
            mark.consent = Consent { take: mark.consent.take, ..Consent::default() };
        }
        Continue(Change::Follow(mark))
    }

    fn mark_for(&self, tenant: &Tenant, version: Version) -> Mark {
        let keeps = match self.undo() {
            Some(undo) if version.group == self.terms.app_group => undo.required.clone(),
            Some(_) | None => BTreeSet::new(),
        };
        Mark {
            rollout: self.terms.id.clone(),
            group: self.terms.app_group.clone(),
            sequence: self.terms.sequence,
            baseline_sequence: self.terms.baseline_sequence,
            upgrade: self.upgrade(),
            restores: self.undo().is_some(),
            proves: self.apps_to_prove(&tenant.git().history),
            consent: self.consent_for(tenant.id()),
            keeps,
            version,
        }
    }

    /// After every due tenant was marked.
    pub fn finish_marking(&mut self) {
        self.progress.stage = match self.progress.stage {
            Stage::Retrying => Stage::Rolling,
            Stage::Soaked => Stage::Rechecking,
            stage => stage,
        };
    }

    /// Whoever rolls a canary back has found the change wanting, so that spends the wave's budget.
    fn turned_back() -> Outcome {
        Outcome::Failed {
            error: Failure::new(
                Code::ChangeUndone,
                "it was rolled back by hand",
                "Roll the group back too, or pin the tenant.",
            ),
        }
    }

    /// Whether a newer rollout has marked the tenant.
    fn is_overtaken(&self, target: Option<&Target>) -> bool {
        self.rotation().is_none()
            && target.is_some_and(|target| target.sequence_in(&self.terms.app_group) > self.terms.sequence)
    }

    /// A cancellation has taken its change out of a pull request.
    fn was_called_off(&self, tenant: &Standing) -> bool {
        let has_left = tenant.pin.is_none() && tenant.target.as_ref().is_some_and(|target| target.rollout.is_none());
        self.progress.status == RolloutStatus::Cancelled && self.rotation().is_none() && has_left
    }

    fn was_turned_back(&self, target: Option<&Target>) -> bool {
        let is_earlier = |target: &Target| target.group != self.terms.app_group || target.version < self.terms.version;
        self.rotation().is_none() && target.is_some_and(|target| target.rollout.is_none() && is_earlier(target))
    }

    /// Gives a pending row the result that its tenant has by now, if any. A tenant that is gone has no standing.
    pub fn settle(&self, row: &mut RolloutRow, standing: Option<&Standing>) {
        let Some(standing) = standing else { return row.outcome = Outcome::Skipped };
        row.outcome = self.outcome(standing);
        if matches!(&row.outcome, Outcome::Failed { error } if error.kind == Kind::Unhealthy) {
            row.unwell.clone_from(&standing.unseen);
        }
        if self.terms.consent.removal == Removal::Automatic && row.outcome != Outcome::Pending {
            row.spared = standing.spared.iter().map(|part| part.name().to_owned()).collect();
        }
    }

    fn outcome(&self, tenant: &Standing) -> Outcome {
        if tenant.is_deleted {
            Outcome::Skipped
        } else if self.is_overtaken(tenant.target.as_ref()) {
            Outcome::Superseded
        } else if tenant.is_suspended {
            Outcome::Suspended
        } else if self.was_called_off(tenant) {
            if tenant.work.is_idle() { Outcome::Skipped } else { Outcome::Pending }
        } else if self.was_turned_back(tenant.target.as_ref()) {
            tenant.pin.clone().map_or_else(Self::turned_back, |pin| Outcome::Pinned { pin })
        } else if tenant.is_leaving() {
            Outcome::Skipped
        } else if !tenant.work.is_idle() {
            Outcome::Pending
        } else {
            tenant.work.error().map_or(Outcome::Succeeded, |error| Outcome::Failed { error: error.clone() })
        }
    }
}
