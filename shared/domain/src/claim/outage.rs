//! The one policy for failures that may pass.
//!
//! What passes is waited out. The claim rests and tries again, and fails only at the deadline, so an outage delays a
//! change and spends no budget before then.

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::{Claim, Phase};
use crate::clip;
use crate::model::failure::Failure;
use crate::model::lease::Lease;

const SHORTEST_REST: SignedDuration = SignedDuration::from_secs(1);
const LONGEST_REST: SignedDuration = SignedDuration::from_secs(30);

/// Trouble that a claim is waiting out.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Outage {
    pub cause: String,
    since: Timestamp,
    pub deadline: Timestamp,
    /// `None` while a push is under way.
    pub next_try: Option<Timestamp>,
}

/// A failure that a step has met.
#[derive(Debug, Clone)]
pub struct Setback {
    pub failure: Failure,
    /// How long it may last, if it is one that may pass.
    pub patience: SignedDuration,
}

impl Claim {
    /// Fails the work, unless the failure may pass and there is time left.
    pub(crate) fn meet(&mut self, Setback { failure, patience }: &Setback, now: Timestamp) {
        let earlier = self.outage.take();
        if !failure.may_pass() {
            self.phase = Phase::Failed(failure.clone());
            return;
        }
        let (since, deadline) = earlier.map_or((now, now + *patience), |outage| (outage.since, outage.deadline));
        if deadline <= now {
            let cause = format!("{}; that did not pass within {} s", failure.cause, patience.as_secs());
            self.phase = Phase::Failed(Failure::new(failure.code, cause, &failure.next_step));
            return;
        }
        // The rest grows with the outage, so a short one costs little and a long one is not hammered.
        let rest = (now.duration_since(since) / 4).clamp(SHORTEST_REST, LONGEST_REST);
        let next_try = now + rest.max(failure.retry_after.unwrap_or_default()).min(now.duration_until(deadline));
        self.lease = Lease::new(&self.lease.run, next_try);
        self.outage = Some(Outage { cause: clip(&failure.cause, 500), since, deadline, next_try: Some(next_try) });
    }

    /// Shows a wait in a queue, which is looked at as often as a build is.
    pub(crate) fn queue(&mut self, cause: &str, deadline: Timestamp, earlier: Option<&Outage>, now: Timestamp) {
        // A deadline that moved with each build would cost a write for every tenant that waits.
        let still_holds = |earlier: &&Outage| earlier.cause == cause && earlier.deadline > now + LONGEST_REST * 2;
        let fresh = || Outage { cause: cause.to_owned(), since: now, deadline, next_try: None };
        self.outage = Some(earlier.filter(still_holds).map_or_else(fresh, Outage::clone));
    }

    /// The outage is not over yet, because the push may meet it too.
    pub(crate) fn start_push(&mut self, now: Timestamp) {
        self.lease = Lease::new(&self.lease.run, now);
        self.outage.iter_mut().for_each(|outage| outage.next_try = None);
    }

    /// When the next try is due, if that is still to come.
    pub fn rests_until(&self, now: Timestamp) -> Option<Timestamp> {
        self.outage.as_ref()?.next_try.filter(|next_try| *next_try > now && !self.has_result())
    }

    /// Whether its last try has ended in an outage, and no push has started since.
    pub fn is_between_tries(&self) -> bool {
        self.outage.as_ref().is_some_and(|outage| outage.next_try.is_some())
    }

    /// Why the claim waits, and when that ends in failure.
    pub fn wait(&self) -> Option<(Vec<String>, Timestamp)> {
        match (&self.outage, &self.watch) {
            (Some(outage), _) => Some((vec![outage.cause.clone()], outage.deadline)),
            (None, Some(watch)) => Some((watch.waiting_for.clone(), watch.deadline)),
            (None, None) => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::failure::Code;
    use crate::model::request::Route;

    fn at(second: i64) -> Timestamp {
        Timestamp::from_second(second).unwrap()
    }

    fn setback(failure: Failure) -> Setback {
        Setback { failure, patience: SignedDuration::from_secs(600) }
    }

    fn claim() -> Claim {
        Claim::new(&"run".parse().unwrap(), Route::AppUpdate, "me".into(), Phase::Git, at(0))
    }

    fn down() -> Failure {
        Failure::new(Code::GitUnreachable, "the host answered 503", "Check it.")
    }

    #[test]
    fn an_outage_is_tried_ever_more_rarely_and_fails_only_at_the_deadline() {
        let (mut claim, mut now, mut rests) = (claim(), at(0), Vec::new());
        loop {
            claim.meet(&setback(down()), now);
            let Some(next_try) = claim.rests_until(now) else { break };
            assert!(!claim.lease.has_expired(next_try));
            rests.push(now.duration_until(next_try));
            now = next_try;
        }
        assert_eq!(now, at(600));
        assert_eq!((rests[0], rests.iter().max()), (SHORTEST_REST, Some(&LONGEST_REST)));
        assert!(rests.len() < 50, "{rests:?}");
        assert!(matches!(claim.phase, Phase::Failed(failure) if failure.code == Code::GitUnreachable));
    }

    #[test]
    fn retry_after_is_honoured_up_to_the_deadline() {
        for (asked, next_try) in [(90, 90), (86_400, 600)] {
            let mut claim = claim();
            claim.meet(&setback(Failure { retry_after: Some(SignedDuration::from_secs(asked)), ..down() }), at(0));
            assert_eq!(claim.rests_until(at(0)), Some(at(next_try)));
        }
    }

    #[test]
    fn what_cannot_pass_fails_at_once_even_in_an_outage() {
        let (mut claim, refusal) = (claim(), Failure::new(Code::GitAccess, "refused", "Mend it."));
        claim.meet(&setback(down()), at(0));
        claim.meet(&setback(refusal.clone()), at(1));
        assert_eq!((claim.wait(), claim.phase), (None, Phase::Failed(refusal)));
    }
}
