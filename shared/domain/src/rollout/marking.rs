//! Sorting tenants into waves, marking those that are due, and telling how each stands. A preview marks copies.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::{Outcome, Rollout, RolloutRow, Stage};
use crate::group::{Ledger, Lineage, Member, Wave};
use crate::model::consent::{Consent, Removal};
use crate::model::failure::{Code, Failure};
use crate::model::request::{Ask, Route};
use crate::model::version::Version;
use crate::tenant::{Mark, Target, Tenant, TenantState};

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
        !self.rules(self.progress.wave).approval
            || self.progress.approvals.iter().any(|approval| approval.wave == self.progress.wave)
    }

    /// Sorts the group's tenants into waves. A rollout of one wave needs no rows ahead of time, and gets none.
    pub fn assign(&mut self, tenants: &[Tenant], ledger: &mut Ledger) -> Vec<RolloutRow> {
        self.progress.stage = Stage::Rolling;
        if ledger.released().completed.is_none() && self.undo().is_none() {
            self.terms.baseline = self.commonest_earlier_version(tenants);
            if let Some(version) = self.terms.baseline {
                ledger.start_from(version);
            }
        }
        let waves = match self.undo() {
            None => self.terms.strategy.assign(tenants.iter().filter_map(Tenant::as_member).collect()),
            Some(_) => tenants
                .iter()
                .filter(|it| self.takes_back_from(it, &ledger.released().lineage))
                .map(|it| (it.id.clone(), 0))
                .collect(),
        };
        let row = |tenant: &Tenant| {
            let outcome = tenant.state.pin.clone().map_or(Outcome::Waiting, |pin| Outcome::Pinned { pin });
            RolloutRow::new(tenant.id.clone(), waves.get(&tenant.id).map_or(self.last_wave(), |it| *it), outcome)
        };
        if self.last_wave() == 0 { Vec::new() } else { tenants.iter().map(row).collect() }
    }

    fn commonest_earlier_version(&self, tenants: &[Tenant]) -> Option<u64> {
        let mut tally: BTreeMap<u64, usize> = BTreeMap::new();
        for held in tenants.iter().filter_map(|tenant| tenant.state.version()) {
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
            let is_marked = tenant.state.sequence_in(&self.terms.app_group) >= self.terms.sequence;
            !is_marked
                && !tenant.state.is_stand_in
                && tenant.as_member().is_some()
                && self.destination(tenant, lineage).is_some()
        };
        row.is_some_and(|row| self.is_row_due(row)) || (self.takes_latecomers() && (row.is_none() || is_left_behind()))
    }

    /// Makes a due tenant READY, unless it is to be left alone, and returns its row.
    pub fn mark(&self, tenant: &mut Tenant, row: Option<&RolloutRow>, lineage: &Lineage, now: Timestamp) -> RolloutRow {
        let ask = Ask { by: &self.terms.started_by, now };
        let is_recheck =
            self.progress.stage == Stage::Soaked && row.is_some_and(|row| row.outcome == Outcome::Succeeded);
        let outcome = match (tenant.state.pin.clone(), self.destination(tenant, lineage)) {
            _ if tenant.state.is_stand_in => self.outcome(&tenant.state),
            _ if tenant.is_leaving() => Outcome::Skipped,
            _ if tenant.state.sequence_in(&self.terms.app_group) > self.terms.sequence => Outcome::Superseded,
            _ if is_recheck && self.was_turned_back(&tenant.state) => Self::turned_back(),
            _ if is_recheck => {
                tenant.recheck(self.apps_to_prove(&tenant.state), ask);
                Outcome::Pending
            }
            (Some(pin), _) => Outcome::Pinned { pin },
            // A retry keeps the target, which a rollback could not work out a second time.
            _ if tenant.state.target.as_ref().is_some_and(|target| target.rollout.as_ref() == Some(&self.terms.id)) => {
                tenant.retry(Route::AppUpdate, ask);
                Outcome::Pending
            }
            (None, None) => Outcome::Skipped,
            (None, Some(version)) => {
                tenant.follow(self.mark_for(tenant, version), ask);
                let mut consent = self.consent_for(&tenant.id);
                // A tenant that was pinned was not in the plan that someone agreed to.
                let was_planned = !row.is_some_and(|row| matches!(row.outcome, Outcome::Pinned { .. }));
                if !was_planned && consent.removal != Removal::Automatic {
                    consent = Consent { take: consent.take, ..Consent::default() };
                }
                tenant.consent().into_iter().for_each(|it| it.clone_from(&consent));
                Outcome::Pending
            }
        };
        let holds_back = self.held_back_by(&tenant.state.exceptions);
        RolloutRow {
            holds_back,
            ..RolloutRow::new(tenant.id.clone(), row.map_or(self.progress.wave, |row| row.wave), outcome)
        }
    }

    fn mark_for(&self, tenant: &Tenant, version: Version) -> Mark {
        let required =
            self.undo().into_iter().filter(|_| version.group == self.terms.app_group).flat_map(|undo| &undo.required);
        Mark {
            rollout: self.terms.id.clone(),
            group: self.terms.app_group.clone(),
            sequence: self.terms.sequence,
            baseline_sequence: self.terms.baseline_sequence,
            upgrade: self.upgrade(),
            restores: self.undo().is_some(),
            keeps: required.cloned().collect(),
            proves: self.apps_to_prove(&tenant.state),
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

    fn was_turned_back(&self, state: &TenantState) -> bool {
        let is_earlier = |target: &Target| target.group != self.terms.app_group || target.version < self.terms.version;
        state.target.as_ref().is_some_and(|target| target.rollout.is_none() && is_earlier(target))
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

    /// Gives a pending row the result that its tenant has by now, if any.
    pub fn settle(&self, row: &mut RolloutRow, state: Option<&TenantState>) {
        row.outcome = state.map_or(Outcome::Skipped, |state| self.outcome(state));
        if let Some(state) =
            state.filter(|_| self.terms.consent.removal == Removal::Automatic && row.outcome != Outcome::Pending)
        {
            row.spared = state.report.spared.iter().map(|part| part.name().to_owned()).collect();
        }
    }

    fn outcome(&self, state: &TenantState) -> Outcome {
        let was_turned_back = self.was_turned_back(state);
        match (&state.failed, &state.pin) {
            _ if state.deleted => Outcome::Skipped,
            _ if state.sequence_in(&self.terms.app_group) > self.terms.sequence => Outcome::Superseded,
            (_, Some(pin)) if was_turned_back => Outcome::Pinned { pin: pin.clone() },
            _ if was_turned_back => Self::turned_back(),
            _ if state.is_leaving() => Outcome::Skipped,
            _ if !state.is_idle() => Outcome::Pending,
            (Some(failed), _) => Outcome::Failed { error: failed.error.clone() },
            (None, _) => Outcome::Succeeded,
        }
    }
}

impl Tenant {
    /// `None` for a tenant that rollouts skip.
    pub fn as_member(&self) -> Option<Member> {
        let labels = self.request.spec.labels.clone();
        (!self.is_leaving() && self.state.pin.is_none()).then(|| Member {
            id: self.id.clone(),
            plane: self.plane().clone(),
            labels,
        })
    }
}
