//! Which request or push comes next in a storm.

use super::installation::{Installation, TENANTS};
use super::losses::Answer;

impl Installation {
    pub fn start_storm(&mut self) {
        self.cloud.fault_rate = self.rng.choice([5, 20, 50]).unwrap();
    }

    pub fn act(&mut self) {
        let answer = if self.rng.u8(..3) == 0 { Answer::Decline } else { Answer::Confirm };
        match self.rng.u8(..55) {
            0 => self.save_at_random(),
            1..=2 => {
                if self.rng.bool() {
                    self.change_inputs();
                }
                self.switch_at_random();
                self.propagate(answer);
            }
            3..=6 => {
                self.save_at_random();
                self.propagate(answer);
            }
            7..=8 => {
                self.change_inputs();
                self.save_at_random();
                let take = self.any_side();
                self.upgrade(take, answer);
            }
            9..=11 => self.roll_back_at_random(answer),
            12..=13 => self.steer_at_random(),
            14 => self.freeze_for_a_while(answer),
            15..=16 => self.rotate_secret(),
            17..=20 => self.deploy(),
            21 => self.promote(),
            22 => self.follow_registry(),
            23..=24 => self.apply_file(),
            25 => self.lose_metrics_for_a_while(),
            26..=29 => self.act_as_toolkit(),
            _ => self.act_on_tenant(answer),
        }
        self.copy_requests();
    }

    fn act_on_tenant(&mut self, answer: Answer) {
        let id = self.rng.choice(TENANTS).unwrap();
        let Some(tenant) = self.model.tenants.get(id) else { return self.onboard(id) };
        match self.rng.u8(..27) {
            0..=2 => self.write_stale_copy(id),
            3..=4 if tenant.is_gone => self.call_off_offboarding(id),
            _ if tenant.is_gone => self.onboard(id),
            3 => self.offboard(id),
            4 => {
                self.offboard(id);
                self.let_work_go_on();
                self.call_off_offboarding(id);
            }
            5..=10 if tenant.is_pinned => self.unpin(id, answer),
            5..=6 => self.pin(id),
            7..=9 if !tenant.exceptions.is_empty() => self.clear_exception(id, answer),
            7..=11 => self.set_exception(id, answer),
            12 => self.roll_back_tenant(id, answer),
            13..=14 => self.break_list(id),
            15..=17 => self.push_by_hand(id),
            18..=24 if tenant.is_suspended => self.resume(id, answer),
            18..=19 => self.suspend(id),
            20..=22 => self.set_tier_or_value(id, answer),
            23..=24 => self.upgrade_tenant(id, answer),
            _ if tenant.has_window => self.skip_window(id),
            _ => self.set_window(id, true),
        }
    }
}
