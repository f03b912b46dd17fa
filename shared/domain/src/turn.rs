//! Whose turn it is on a plane. One run at a time claims tenants and writes Git, and it takes all that wait.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use crate::model::ids::RunId;
use crate::model::lease::Lease;
use crate::model::limits::GITHUB_PUSHES_A_MINUTE;
use crate::model::request::Route;

/// How long a waiting run, or a rollout that is marking tenants, holds others back without a sign of life.
const PATIENCE: SignedDuration = SignedDuration::from_secs(60);

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Turn {
    holder: Option<Lease>,
    /// For each route, the one run that waits.
    next: BTreeMap<Route, Lease>,
    /// Claims wait while a rollout marks tenants, so that all of them share one push.
    marking_until: Option<Timestamp>,
    /// When the latest pushes to GitHub were made, oldest first. Work that waits for the limit shares the next.
    pushes: Vec<Timestamp>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Admission {
    Granted,
    Wait,
    /// Another run waits for the same route. It reads the table later, so it will find this run's tenants too.
    Covered,
}

impl Turn {
    /// Asks for the turn in order to claim tenants.
    pub fn enter(&mut self, run: &RunId, route: Route, now: Timestamp) -> Admission {
        let is_marking = self.is_marking(now);
        let waiter = self.next.get(&route).filter(|waiter| !waiter.has_expired(now)).cloned();
        let is_waiter = waiter.as_ref().is_some_and(|waiter| &waiter.run == run);
        if (!is_marking || self.is_held_by(run)) && self.take(run, now) {
            if is_waiter || waiter.is_none() {
                self.next.remove(&route);
            }
            return Admission::Granted;
        }
        match waiter {
            Some(_) if !is_waiter => Admission::Covered,
            // Renewing only when half the time is gone keeps a waiting run from writing at each look.
            Some(waiter) if !waiter.has_expired(now + PATIENCE / 2) => Admission::Wait,
            _ => {
                self.next.insert(route, Lease { run: run.clone(), expires_at: now + PATIENCE });
                Admission::Wait
            }
        }
    }

    /// Whether a run for `route` that started now would be [`Admission::Covered`].
    pub fn covers(&self, route: Route, now: Timestamp) -> bool {
        let is_taken = self.is_marking(now) || self.holder.as_ref().is_some_and(|holder| !holder.has_expired(now));
        is_taken && self.next.get(&route).is_some_and(|waiter| !waiter.has_expired(now))
    }

    /// Takes or renews the turn, unless another run holds it.
    pub fn take(&mut self, run: &RunId, now: Timestamp) -> bool {
        let rests = self.pushes.len() >= GITHUB_PUSHES_A_MINUTE && now < self.pushes[0] + SignedDuration::from_mins(1);
        let is_free =
            self.is_held_by(run) || (!rests && self.holder.as_ref().is_none_or(|holder| holder.has_expired(now)));
        if is_free {
            self.holder = Some(Lease::new(run, now));
        }
        is_free
    }

    pub fn count_push(&mut self, now: Timestamp) {
        self.pushes.push(now);
        self.pushes.drain(..self.pushes.len().saturating_sub(GITHUB_PUSHES_A_MINUTE));
    }

    pub fn leave(&mut self, run: &RunId) {
        self.holder.take_if(|holder| &holder.run == run);
        self.next.retain(|_, waiter| &waiter.run != run);
    }

    fn is_held_by(&self, run: &RunId) -> bool {
        self.holder.as_ref().is_some_and(|holder| &holder.run == run)
    }

    pub fn is_marking(&self, now: Timestamp) -> bool {
        self.marking_until.is_some_and(|until| until > now)
    }

    pub fn begin_marking(&mut self, now: Timestamp) {
        self.marking_until = Some(now + PATIENCE);
    }

    pub fn end_marking(&mut self) {
        self.marking_until = None;
    }

    /// Drops whatever expired by `cutoff`.
    pub fn expire(&mut self, cutoff: Timestamp) {
        self.holder.take_if(|holder| holder.has_expired(cutoff));
        self.next.retain(|_, waiter| !waiter.has_expired(cutoff));
        self.marking_until.take_if(|until| *until <= cutoff);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::lease::STEP_LEASE;

    const NOW: Timestamp = Timestamp::UNIX_EPOCH;

    fn enter(turn: &mut Turn, run: &str, now: Timestamp) -> Admission {
        turn.enter(&run.parse().unwrap(), Route::AppUpdate, now)
    }

    #[test]
    fn one_run_works_one_waits_and_the_rest_are_covered() {
        let mut turn = Turn::default();
        assert_eq!(enter(&mut turn, "a", NOW), Admission::Granted);
        assert_eq!(enter(&mut turn, "b", NOW), Admission::Wait);
        assert_eq!(enter(&mut turn, "c", NOW), Admission::Covered);
        assert_eq!(turn.enter(&"d".parse().unwrap(), Route::Offboarding, NOW), Admission::Wait);
        turn.leave(&"a".parse().unwrap());
        assert_eq!(enter(&mut turn, "b", NOW), Admission::Granted);
        assert_eq!(enter(&mut turn, "e", NOW), Admission::Wait, "b has read the table, so it covers nobody now");
    }

    #[test]
    fn no_minute_has_more_than_six_counted_pushes() {
        let (mut turn, mut pushed) = (Turn::default(), Vec::new());
        for second in 0..130 {
            let now = NOW + SignedDuration::from_secs(second);
            if enter(&mut turn, "a", now) == Admission::Granted {
                turn.count_push(now);
                turn.leave(&"a".parse().unwrap());
                pushed.push(second);
            }
        }
        assert_eq!(pushed, [0, 60, 120].map(|start| Vec::from_iter(start..start + 6)).concat());
    }

    #[test]
    fn nobody_waits_for_the_dead() {
        let mut turn = Turn::default();
        turn.begin_marking(NOW);
        assert_eq!(enter(&mut turn, "a", NOW), Admission::Wait);
        assert_eq!(enter(&mut turn, "b", NOW + PATIENCE), Admission::Granted);
        assert_eq!(enter(&mut turn, "c", NOW + PATIENCE + STEP_LEASE), Admission::Granted);
        assert!(!turn.take(&"b".parse().unwrap(), NOW + PATIENCE + STEP_LEASE));
    }
}
