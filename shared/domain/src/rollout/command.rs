//! What an operator can ask of a rollout.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::row::Counts;
use super::status::{Approval, RolloutStatus, Rows};
use super::{Rollout, Stage};
use crate::group::Ledger;
use crate::join;
use crate::model::refusal::Refusal;
use crate::model::request::Ask;

/// What an operator can ask of a rollout.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Command {
    Pause,
    Resume,
    Approve,
    Cancel,
    /// Marks its failed tenants again, and goes on if they succeed.
    Retry,
}

impl std::fmt::Display for Command {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(formatter)
    }
}

impl Rollout {
    /// The commands that would do something now. `counts` are those of all its rows.
    pub fn commands(&self, counts: Counts, ledger: &Ledger) -> Vec<Command> {
        use Command::{Approve, Cancel, Pause, Resume, Retry};
        if !self.is_newest(ledger) {
            return Vec::new();
        }
        let mut commands = match self.progress.status {
            RolloutStatus::Running if self.undo().is_some() => vec![Cancel],
            RolloutStatus::Running => vec![Pause, Cancel],
            RolloutStatus::AwaitingApproval => vec![Approve, Cancel],
            RolloutStatus::Paused => return vec![Resume, Cancel],
            RolloutStatus::Failed => return vec![Retry],
            RolloutStatus::Success
            | RolloutStatus::Cancelled
            | RolloutStatus::Superseded
            | RolloutStatus::RolledBack => {
                return Vec::new();
            }
        };
        if counts.failed > 0 {
            commands.push(Retry);
        }
        commands
    }

    /// Whether a freeze stops it. Nothing stops a rollback.
    pub fn yields_to_freeze(&self) -> bool {
        self.undo().is_none() && self.progress.rolled_back_by.is_none()
    }

    pub fn obey(&mut self, command: Command, counts: Counts, ledger: &Ledger, ask: Ask<'_>) -> Result<(), Refusal> {
        let commands = self.commands(counts, ledger);
        if !commands.contains(&command) {
            let others = if commands.is_empty() {
                "it has ended for good, or a newer rollout of the group has started".to_owned()
            } else {
                format!("you can {}", join(&commands))
            };
            let (id, status) = (&self.terms.id, self.progress.status);
            return Err(Refusal::conflict(format!("cannot {command} rollout {id}, which is {status}; {others}")));
        }
        match command {
            Command::Pause => self.progress.status = RolloutStatus::Paused,
            Command::Cancel => self.end(RolloutStatus::Cancelled, ask.now),
            Command::Resume => self.go_on(ask.now),
            Command::Approve => {
                let (wave, waives_proof) = (self.progress.wave, self.progress.hold.is_some());
                if self.approvers_of_wave(waives_proof).contains(ask.by) {
                    let problem =
                        format!("{} has approved wave {} already; it needs someone else too", ask.by, wave + 1);
                    return Err(Refusal::conflict(problem));
                }
                self.progress.approvals.push(Approval { wave, by: ask.by.to_owned(), waives_proof });
                if self.is_approved(waives_proof) {
                    self.go_on(ask.now);
                }
            }
            Command::Retry => {
                if self.progress.stage != Stage::Assigning {
                    self.progress.stage = Stage::Retrying;
                }
                (self.progress.error, self.execution.takeovers) = (None, 0);
                self.go_on(ask.now);
            }
        }
        Ok(())
    }

    fn go_on(&mut self, now: Timestamp) {
        (self.progress.hold, self.progress.rows) = (None, Rows::Counting);
        self.hand_over(now);
    }
}
