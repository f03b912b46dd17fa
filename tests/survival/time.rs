//! Letting work go on, and time pass. Nothing sleeps: what Tenantry waits for is moved into the past.

use super::installation::{Installation, TENANTS};
use super::table::REQUEST;

const LONG_AGO: &str = "1999-01-01T00:00:00Z";
const DEADLINE: &str = r#""deadline":"20"#;
const PAST_DEADLINE: &str = r#""deadline":"19"#;

impl Installation {
    /// For a random number of steps, now and then in trouble.
    pub fn let_work_go_on(&mut self) {
        let trouble = self.start_trouble();
        let most = self.rng.choice([5, 40, 150, 300]).unwrap();
        for _ in 0..self.rng.u32(..most) {
            match self.rng.u8(..200) {
                0 => self.cloud.let_time_pass(),
                1..=8 => self.cloud.wake(),
                9..=12 => drop(self.end_waits()),
                _ => drop(self.cloud.step()),
            }
        }
        self.end_trouble(trouble);
        self.observe();
    }

    /// Goes on without faults until nothing is left to do, even for a sweep.
    pub fn calm_down(&mut self) {
        self.cloud.fault_rate = 0;
        for _ in 0..30 {
            self.cloud.work_while_it_helps();
            if !self.end_waits() {
                let has_open_request =
                    self.host.state().forge.as_ref().is_some_and(|it| !it.numbers("open").is_empty());
                self.cloud.let_time_pass();
                if self.cloud.is_idle() && !has_open_request {
                    return self.observe();
                }
            }
        }
        panic!("work stays in flight");
    }

    /// Returns whether there was a soak to end, or a wait for a sick app.
    fn end_waits(&mut self) -> bool {
        if self.waves.is_none() {
            return false;
        }
        self.observe();
        self.end_soaks() | self.pass_deadlines()
    }

    fn end_soaks(&mut self) -> bool {
        let newest = self.seen.rollouts.last().map(|rollout| rollout.id.clone()).filter(|id| self.end_soak(id));
        for tag in
            newest.iter().flat_map(|id| self.waves.as_mut().unwrap().end_soak(id, &self.seen.fleet)).collect::<Vec<_>>()
        {
            self.set_sick(&tag, true);
        }
        self.seen.rotation.clone().is_some_and(|id| self.end_soak(&id)) | newest.is_some()
    }

    fn end_soak(&mut self, id: &str) -> bool {
        let partition = format!("ROLLOUT#{id}");
        let rollout = self.cloud.table.item(&partition, REQUEST);
        if rollout["stage"]["M"]["soaking"]["M"]["until"]["S"].as_str().is_none_or(|until| until == LONG_AGO) {
            return false;
        }
        self.note(format!("the soak of {id} is over"));
        self.cloud.table.rewrite((&partition, REQUEST), "stage.soaking.until", LONG_AGO);
        true
    }

    fn pass_deadlines(&mut self) -> bool {
        let mut has_passed = false;
        for id in TENANTS {
            let claim = if self.sick_apps(id).is_empty() { None } else { self.cloud.table.claim(id) };
            let Some(claim) = claim.filter(|claim| claim.contains("Degraded") && claim.contains(DEADLINE)) else {
                continue;
            };
            self.note(format!("the deadline of {id} has passed"));
            self.cloud.table.rewrite(
                (&format!("TENANT#{id}"), "STATE"),
                "claim",
                &claim.replace(DEADLINE, PAST_DEADLINE),
            );
            has_passed = true;
        }
        has_passed
    }
}
