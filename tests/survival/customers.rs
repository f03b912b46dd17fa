//! What an operator says of one customer: its tier, its values, its window and its suspension. And a group's freeze.

use serde_json::{Value, json};

use super::files::APPS;
use super::installation::{Installation, PLANES, TENANTS, plane_of};
use super::losses::Answer;
use super::tenants::is_for_a_need;
use crate::customers::window_in;

pub const QUOTA: &str = "tenantry-suspended.yaml";

impl Installation {
    pub fn set_tier_or_value(&mut self, id: &str, answer: Answer) {
        let (mut is_lean, mut host) = (self.model.tenants[id].is_lean, self.model.tenants[id].host.clone());
        if self.rng.bool() {
            is_lean = !is_lean;
            self.set_apart(id);
        } else {
            host = (host.is_none() || self.rng.bool()).then(|| format!("host-{}", self.rng.u16(..)));
        }
        let patch = json!({ "tier": is_lean.then_some("lean"), "vars": { "host": host } });
        match self.change_tenant(id, ("PATCH", "?"), &patch, answer) {
            Ok(_) => (self.model.tenant(id).is_lean, self.model.tenant(id).host) = (is_lean, host),
            Err(refusal) => assert!(refusal.starts_with("confirm_removal") || is_for_a_need(&refusal), "{refusal}"),
        }
    }

    pub fn upgrade_tenant(&mut self, id: &str, answer: Answer) {
        self.set_apart(id);
        self.waves.iter_mut().for_each(|waves| waves.choose_version(id, self.model.latest()));
        if let Ok(view) = self.change_tenant(id, ("POST", "upgrade?"), &Value::Null, answer) {
            self.model.move_tenant(id, view["target_version"].as_u64().unwrap());
        }
    }

    pub fn suspend(&mut self, id: &str) {
        self.set_apart(id);
        self.call(
            "PUT",
            &format!("tenants/{id}/suspension"),
            &json!({ "reason": "unpaid", "leave_pods": plane_of(id) != PLANES[0] }),
        )
        .unwrap();
        (self.model.tenant(id).is_suspended, self.model.tenant(id).versions) = (true, None);
    }

    pub fn resume(&mut self, id: &str, answer: Answer) {
        match self.change_tenant(id, ("DELETE", "suspension?"), &Value::Null, answer) {
            Ok(_) => self.model.tenant(id).is_suspended = false,
            Err(refusal) => assert!(refusal.starts_with("confirm_removal") || is_for_a_need(&refusal), "{refusal}"),
        }
    }

    pub fn has_quota(&self, id: &str) -> bool {
        self.tenants.blobs().contains_key(&format!("{}/{id}/{QUOTA}", plane_of(id)))
    }

    pub fn set_window(&mut self, id: &str, is_set: bool) {
        self.set_apart(id);
        self.call("PATCH", &format!("tenants/{id}"), &json!({ "window": is_set.then(|| window_in(3)) })).unwrap();
        self.model.tenant(id).has_window = is_set;
    }

    pub fn skip_window(&mut self, id: &str) {
        drop(self.call("POST", &format!("tenants/{id}/skip-window"), &Value::Null));
    }

    /// From a calm, in which each suspension that has not failed is in Git.
    pub fn end_suspensions_and_windows(&mut self) {
        for id in TENANTS {
            let Some(tenant) = self.model.tenants.get(id).filter(|tenant| !tenant.is_gone) else { continue };
            let (is_suspended, has_window) = (tenant.is_suspended, tenant.has_window);
            if is_suspended {
                assert!(self.has_quota(id) || self.get(&format!("tenants/{id}"))["status"] == "FAILED", "{id} runs");
                self.resume(id, Answer::Confirm);
            }
            if has_window {
                self.set_window(id, false);
            }
        }
    }

    /// Whatever happens while a tenant's window is closed, a rollout changes it only once that has opened.
    pub fn check_window(&mut self) {
        let following = Vec::from_iter(self.model.tenants.iter().filter(|(_, it)| !it.is_gone && !it.is_held()));
        let Some(id) = self.rng.choice(following).map(|(id, _)| id.clone()) else { return };
        let (before, known) = (self.seen.fleet[&id].clone(), self.seen.rollouts.len());
        self.set_window(&id, true);
        self.start_storm();
        for _ in 0..2 {
            self.save_tags(&APPS);
            self.propagate(Answer::Confirm);
            self.let_work_go_on();
        }
        self.mend("tenant");
        if !self.seen.rollouts[known..].iter().any(|rollout| rollout.is_automatic) {
            assert_eq!(self.seen.fleet[&id], before, "{id} was changed outside its window");
        }
        self.settle("tenant");
        self.check();
    }

    pub fn freeze_for_a_while(&mut self, answer: Answer) {
        self.call("PUT", "app-groups/g/freeze", &json!({ "reason": "a sale" })).unwrap();
        self.let_work_go_on();
        let refusal = self.call("POST", "app-groups/g/propagate", &json!({ "confirm_removal": true })).unwrap_err();
        assert!(refusal.contains("frozen"), "{refusal}");
        self.deregister_in_freeze();
        if self.rng.bool() {
            self.roll_back_at_random(answer);
            self.let_work_go_on();
        }
        self.call("DELETE", "app-groups/g/freeze", &Value::Null).unwrap();
    }
}
