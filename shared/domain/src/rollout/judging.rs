//! Judging a wave: what its tenants' results add up to, and what comes next.
//!
//! No gate opens by itself. A wave starts only when those before it are within their budgets, have soaked, and have
//! proven each change on some tenant, or a person has accepted that they have not.

use jiff::{SignedDuration, Timestamp};

use super::row::{Counts, RolloutRow};
use super::status::{RolloutStatus, Rows};
use super::{Kind, Outcome, Rollout, Stage, Terms};
use crate::group::{Completion, Ledger, Milestone};
use crate::model::failure::{Code, Failure};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Decision {
    Mark,
    /// For tenants that are under way.
    Poll,
    SleepUntil(Timestamp),
    RollBack,
    /// It has ended, or it waits for a person.
    Stop,
}

impl Rollout {
    /// The first wave with more failures than its budget, in words.
    pub fn overspend(&self, rows: &[RolloutRow]) -> Option<String> {
        if self.undo().is_some() {
            return None;
        }
        (0..=self.progress.wave).find_map(|wave| {
            let (Counts { failed, total, .. }, budget) = (Counts::of_wave(rows, wave), self.rules(wave).max_failures);
            let place = format!("{failed} of {total} tenants failed in wave {}", wave + 1);
            (failed > budget.into()).then(|| format!("{place}, whose budget is {budget}"))
        })
    }

    /// Takes the rollout as far as its rows allow. `has_latecomers` says whether the last wave has more to take.
    pub fn judge(
        &mut self,
        rows: &[RolloutRow],
        has_latecomers: bool,
        ledger: &mut Ledger,
        now: Timestamp,
    ) -> Decision {
        if !self.is_newest(ledger) {
            return self.stop(RolloutStatus::Superseded, now);
        }
        if matches!(self.progress.stage, Stage::Assigning | Stage::Retrying | Stage::Soaked) {
            return Decision::Mark;
        }
        let (counts, overspend) = (Counts::of(rows), self.overspend(rows));
        if overspend.is_some() && self.terms.strategy.auto_rollback {
            return Decision::RollBack;
        }
        if overspend.is_none() && rows.iter().any(|row| self.is_row_due(row)) {
            return Decision::Mark;
        }
        if counts.pending > 0 {
            return Decision::Poll;
        }
        let is_last = self.progress.wave >= self.last_wave();
        if !is_last && let Some(cause) = &overspend {
            self.progress.rows = Rows::Final;
            return self.fail(format!("{cause}, so it halted"), now);
        }

        let wave = Counts::of_wave(rows, self.progress.wave);
        if wave.waiting > 0 && !self.is_cleared() {
            return self.await_approval();
        }
        if wave.waiting > 0 || has_latecomers {
            return Decision::Mark;
        }
        self.progress.hold = self.lack_of_proof(rows);
        if self.progress.hold.is_some() {
            return self.await_approval();
        }
        if let Some(decision) = self.soak(wave, now) {
            return decision;
        }
        if is_last {
            return self.complete(counts, overspend.is_none(), ledger, now);
        }
        (self.progress.wave, self.progress.stage) = (self.progress.wave + 1, Stage::Rolling);
        Decision::Mark
    }

    /// `None` if the wave has no soak, or has been looked at again after it.
    fn soak(&mut self, wave: Counts, now: Timestamp) -> Option<Decision> {
        let soak = SignedDuration::from_secs(self.rules(self.progress.wave).soak_seconds.into());
        match self.progress.stage {
            Stage::Rolling if !soak.is_zero() && wave.succeeded > 0 => {
                (self.progress.stage, self.progress.unread) = (Stage::Soaking { until: now + soak }, None);
                Some(Decision::SleepUntil(self.next_reading(now).unwrap_or(now + soak)))
            }
            Stage::Soaking { until } if now < until || self.progress.unread.is_some() => {
                Some(Decision::SleepUntil(self.next_reading(now).unwrap_or(until)))
            }
            Stage::Soaking { .. } => {
                self.progress.stage = Stage::Soaked;
                Some(Decision::Mark)
            }
            Stage::Assigning | Stage::Rolling | Stage::Retrying | Stage::Soaked | Stage::Rechecking => None,
        }
    }

    /// Why the gate of a wave that has ended would open with nothing proven.
    fn lack_of_proof(&self, rows: &[RolloutRow]) -> Option<String> {
        let (rules, number) = (self.rules(self.progress.wave), self.progress.wave + 1);
        if self.is_approved(true) || !rules.has_gate() {
            return None;
        }
        // With no soak of its own, a wave that a person has started may rest on the waves before it.
        let first_wave = if rules.soak_seconds == 0 && self.is_cleared() { 0 } else { self.progress.wave };
        let proves = |row: &&RolloutRow| {
            (first_wave..=self.progress.wave).contains(&row.wave) && row.outcome == Outcome::Succeeded
        };
        let proving = Vec::from_iter(rows.iter().filter(proves));
        let Some(first) = proving.first() else {
            return Some(format!("no tenant of wave {number} has got the change, so the wave proves nothing"));
        };
        let untried = first.holds_back.iter().filter(|app| proving.iter().all(|row| row.holds_back.contains(app)));
        let untried = Some(crate::join(untried)).filter(|apps| !apps.is_empty())?;
        Some(format!(
            "every tenant of wave {number} has an exception for {untried}, or a tier without it, so the wave does not prove that change"
        ))
    }

    fn complete(&mut self, counts: Counts, is_within_budget: bool, ledger: &mut Ledger, now: Timestamp) -> Decision {
        self.progress.rows = Rows::Final;
        let Terms { sequence, version, ref planes, .. } = self.terms;
        match &self.terms.kind {
            Kind::Propagation | Kind::Upgrade(_) => {
                let milestone = Milestone { sequence, version };
                ledger.complete(Completion { milestone, upgrade: self.upgrade(), planes, is_within_budget });
            }
            Kind::Rollback(undo) => ledger.complete_rollback(version, undo.source.is_some()),
            Kind::Rotation(_) if is_within_budget => ledger.release_shared_secrets(),
            Kind::Rotation(_) => {}
        }
        if counts.failed > 0 {
            return self.fail(format!("{} of {} tenants failed", counts.failed, counts.total), now);
        }
        self.stop(RolloutStatus::Success, now)
    }

    pub fn fail(&mut self, cause: String, now: Timestamp) -> Decision {
        let or_back = match self.terms.kind {
            Kind::Propagation | Kind::Upgrade(_) => ", or roll it back",
            Kind::Rotation(_) => ", or give the entry another value",
            Kind::Rollback(_) => "",
        };
        let next_step = format!("Mend each cause and retry the rollout{or_back}.");
        self.progress.error = Some(Failure::new(Code::TenantsFailed, cause, next_step));
        self.stop(RolloutStatus::Failed, now)
    }

    fn await_approval(&mut self) -> Decision {
        (self.progress.status, self.execution.takeovers) = (RolloutStatus::AwaitingApproval, 0);
        Decision::Stop
    }

    pub(super) fn stop(&mut self, status: RolloutStatus, now: Timestamp) -> Decision {
        self.execution.takeovers = 0;
        self.end(status, now);
        Decision::Stop
    }
}
