//! What comes next, for each way in which the first of two waves can stand.

use jiff::SignedDuration;

use super::{ASK, NOW};
use crate::group::{Ledger, Planes, Released, Rolling, Saved, Strategy, Wave};
use crate::model::failure::{Code, Failure};
use crate::model::hold::Hold;
use crate::rollout::row::Counts;
use crate::rollout::{Command, Decision, Kind, Outcome, Rollout, RolloutRow, RolloutStatus, Stage};

/// A letter for each tenant: waiting, pending, succeeded, succeeded with an exception, failed, pinned or skipped.
fn rows(first_wave: &str) -> Vec<RolloutRow> {
    let row = |(index, letter): (usize, char)| {
        let outcome = match letter {
            'w' => Outcome::Waiting,
            'p' => Outcome::Pending,
            's' | 'e' => Outcome::Succeeded,
            'f' => Outcome::Failed { error: Failure::new(Code::DeadlinePassed, "sick", "Retry.") },
            'i' => Outcome::Pinned { pin: Hold { by: "x".into(), at: NOW, reason: "audit".parse().unwrap() } },
            _ => Outcome::Skipped,
        };
        let holds_back = Vec::from_iter((letter == 'e').then(|| "auth".parse().unwrap()));
        RolloutRow { holds_back, ..RolloutRow::new(format!("t{index}").parse().unwrap(), 0, outcome) }
    };
    let rest = RolloutRow::new("rest".parse().unwrap(), 1, Outcome::Waiting);
    first_wave.chars().enumerate().map(row).chain([rest]).collect()
}

fn start(rules: &str, stage: Stage) -> (Rollout, Ledger) {
    let wave = Wave {
        percent: Some(10),
        soak_seconds: if rules.contains("soak") { 60 } else { 0 },
        max_failures: rules.contains("budget").into(),
        approval: rules.contains("approval"),
        ..Wave::default()
    };
    let strategy = Strategy { waves: vec![wave], auto_rollback: rules.contains("auto"), prometheus: None };
    let released = Released { version: Some(1), ..Released::default() };
    let saved = Saved { latest_version: 2, ..Saved::default() };
    let mut group = Ledger::read(saved, Rolling::default(), released, Planes::default());
    let mut rollout =
        Rollout::start("r".parse().unwrap(), Kind::Propagation, &"g".parse().unwrap(), strategy, &mut group, ASK);
    rollout.progress.stage = stage;
    (rollout, group)
}

fn next(rollout: &mut Rollout, group: &mut Ledger, first_wave: &str) -> &'static str {
    match (rollout.judge(&rows(first_wave), false, group, NOW), rollout.progress.status) {
        (Decision::Mark, _) if rollout.progress.wave == 1 => "next wave",
        (Decision::Mark, _) if rollout.progress.stage == Stage::Soaked => "recheck",
        (Decision::Mark, _) => "mark",
        (Decision::Poll, _) => "poll",
        (Decision::SleepUntil(_), _) => "soak",
        (Decision::RollBack, _) => "roll back",
        (Decision::Stop, RolloutStatus::AwaitingApproval) if rollout.progress.hold.is_some() => "hold",
        (Decision::Stop, RolloutStatus::AwaitingApproval) => "await approval",
        (Decision::Stop, RolloutStatus::Failed) => "halt",
        (Decision::Stop, status) => panic!("it ended as {status}"),
    }
}

#[test]
fn a_wave_is_judged_by_its_rules_and_its_tenants() {
    let soaking = |seconds| Stage::Soaking { until: NOW + SignedDuration::from_secs(seconds) };
    let cases = [
        ("", Stage::Rolling, "ws", "mark"),
        ("", Stage::Rolling, "ps", "poll"),
        ("", Stage::Rolling, "ss", "next wave"),
        ("", Stage::Rolling, "", "next wave"),
        ("", Stage::Rolling, "fs", "halt"),
        ("", Stage::Rolling, "fp", "poll"),
        ("budget", Stage::Rolling, "fs", "next wave"),
        ("budget", Stage::Rolling, "ff", "halt"),
        ("auto", Stage::Rolling, "fp", "roll back"),
        ("approval", Stage::Rolling, "w", "await approval"),
        ("approval", Stage::Rolling, "", "hold"),
        ("approval", Stage::Rolling, "i", "hold"),
        ("soak", Stage::Rolling, "s", "soak"),
        ("soak", Stage::Rolling, "se", "soak"),
        ("soak", Stage::Rolling, "", "hold"),
        ("soak", Stage::Rolling, "ik", "hold"),
        ("soak", Stage::Rolling, "ee", "hold"),
        ("soak budget", Stage::Rolling, "f", "hold"),
        ("soak", soaking(1), "s", "soak"),
        ("soak", soaking(0), "s", "recheck"),
        ("soak", Stage::Rechecking, "s", "next wave"),
        ("soak", Stage::Rechecking, "f", "halt"),
        ("soak", Stage::Rechecking, "k", "hold"),
        ("soak auto", Stage::Rechecking, "f", "roll back"),
    ];
    for (rules, stage, first_wave, expected) in cases {
        let (mut rollout, mut group) = start(rules, stage);
        assert_eq!(next(&mut rollout, &mut group, first_wave), expected, "{rules:?} {stage:?} {first_wave:?}");
        assert_eq!(group.released().version, Some(1));
    }
}

#[test]
fn an_approval_covers_a_lack_of_proof_only_if_it_was_given_for_that() {
    let cases = [
        ("approval soak", ["", ""], "next wave"),
        ("soak", ["e", "e"], "soak"),
        ("approval", ["w", "s"], "next wave"),
        ("approval", ["w", "e"], "hold"),
        ("approval", ["w", "i"], "hold"),
        ("approval soak", ["w", "i"], "hold"),
    ];
    for (rules, [before, after], expected) in cases {
        let (mut rollout, mut group) = start(rules, Stage::Rolling);
        next(&mut rollout, &mut group, before);
        assert_eq!(rollout.progress.status, RolloutStatus::AwaitingApproval);
        rollout.obey(Command::Approve, Counts::default(), &group, ASK).unwrap();
        assert_eq!(next(&mut rollout, &mut group, after), expected, "{rules:?} {before:?}");
    }
}
