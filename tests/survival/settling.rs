//! After a storm, an operator mends what has failed and lets each rollout end.

use serde_json::Value;

use super::files::{APPS, CACHE, Part};
use super::installation::Installation;
use super::losses::{Answer, Consent};
use super::model::{Entry, Exception};
use super::tenants::is_for_a_need;
use super::trouble::LASTING;
use super::waves::CANARY;
use crate::harness::column;

impl Installation {
    /// Nothing is in flight, and what failed did so for a reason and says what to do. Doing that then mends it.
    /// `side` is taken in each conflict.
    pub fn settle(&mut self, side: &str) {
        self.calm_down();
        self.end_suspensions_and_windows();
        self.mend(side);
    }

    pub fn mend(&mut self, side: &str) {
        self.calm_down();
        if !self.sick_apps(CANARY).is_empty() && self.rng.u8(..4) > 0 {
            self.deploy_past_sick_canary();
        }
        for _ in 0..12 {
            let mut failed = self.get("tenants")["items"].as_array().unwrap().clone();
            failed.retain(|tenant| tenant["status"] != "SUCCESS" && tenant["status"] != "DELETED");
            failed.iter().for_each(|tenant| self.assert_is_explained(tenant));
            let rollouts = self.get("rollouts?app_group=g")["items"].take();
            assert!(!column(&rollouts, "status").contains(&&"RUNNING".into()), "{rollouts}");
            rollouts.as_array().unwrap().iter().for_each(|rollout| self.assert_stays_if_over(rollout));

            self.mend_lists();
            self.end_errors();
            for tag in self.waves.as_ref().map(|waves| waves.sick.clone()).unwrap_or_default() {
                self.set_sick(&tag, false);
            }
            failed.iter().for_each(|tenant| self.retry(tenant, side));
            let mut is_settled = failed.is_empty();
            for is_rotation in [false, true] {
                let newest = rollouts.as_array().unwrap().iter().find(|it| it["is_rotation"] == is_rotation);
                let verb = match newest.and_then(|rollout| rollout["status"].as_str()) {
                    Some("FAILED") => "retry",
                    Some("PAUSED") => "resume",
                    Some("AWAITING_APPROVAL") => "approve",
                    _ => continue,
                };
                self.steer(newest.unwrap(), verb).unwrap();
                is_settled = false;
            }
            if is_settled {
                return self.losses.consents.clear();
            }
            self.calm_down();
        }
        panic!("retries without faults keep failing");
    }

    /// A tag that has failed its soak stays at the canary when another app is deployed. Storms seldom come to this.
    pub fn check_failed_soak(&mut self) {
        let canary = &self.model.tenants[CANARY];
        let can_try = canary.simply_follows();
        let Some(waves) = self.waves.as_mut().filter(|waves| can_try && !waves.auto_rollback) else { return };
        let tag = self.drafts.new_tag();
        waves.failing_in_soak = [tag.clone()].into();
        let mut apps = self.model.latest().apps.clone();
        apps.insert(APPS[0].to_owned(), Entry { tag, is_on: true });
        apps.insert(APPS[1].to_owned(), Entry { tag: self.drafts.new_tag(), is_on: true });
        self.save(apps);
        self.propagate(Answer::Confirm);
        self.calm_down();
        self.deploy_past_sick_canary();
    }

    /// Someone deploys another app, and does not look at why the last rollout halted.
    fn deploy_past_sick_canary(&mut self) {
        let sick = self.sick_apps(CANARY);
        let Some(app) = APPS.into_iter().find(|app| !sick.iter().any(|sick| sick == app)) else { return };
        self.save_tags(&[app]);
        self.propagate(Answer::Confirm);
        self.calm_down();
        if let Some(rollout) = self.newest_rollout().filter(|it| it["status"] == "AWAITING_APPROVAL") {
            self.steer(&rollout, "approve").unwrap();
            self.calm_down();
        }
    }

    /// Nothing can take these up again.
    fn assert_stays_if_over(&mut self, rollout: &Value) {
        if rollout["status"] == "CANCELLED" || rollout["status"] == "SUPERSEDED" {
            let first = self.seen.final_counts.entry(rollout["id"].to_string()).or_insert(rollout["counts"].clone());
            assert_eq!(*first, rollout["counts"], "the record of a rollout changed after its end: {rollout}");
        }
    }

    fn assert_is_explained(&self, tenant: &Value) {
        let (id, cause) = (tenant["id"].as_str().unwrap(), tenant["error"].as_str().unwrap_or_default());
        let parts = Vec::from_iter(self.seen.fleet.get(id).into_iter().flat_map(|parts| parts.values()));
        let is_by_fault = LASTING.iter().any(|words| cause.contains(words)) || cause.contains("stopped 3 times");
        let is_broken = self.model.broken_lists.contains_key(id) && cause.contains("applicationset.yaml");
        let is_sick = !self.sick_apps(id).is_empty() && cause.contains("Degraded");
        let has_conflict = has_conflict(tenant) && parts.iter().copied().any(Part::has_edited_probe);
        let would_lose = needs_confirming(tenant) && parts.iter().copied().any(Part::has_something_to_lose);
        let met_freeze = tenant["error_code"] == "group_frozen";
        let is_explained =
            is_by_fault || met_freeze || is_broken || is_sick || has_conflict || would_lose || is_for_a_need(cause);
        assert!(tenant["status"] == "FAILED" && is_explained && tenant["next_step"].is_string(), "{tenant}");
    }

    fn retry(&mut self, tenant: &Value, side: &str) {
        let id = tenant["id"].as_str().unwrap();
        let route = if has_conflict(tenant) { format!("retry?take={side}&") } else { "retry?".to_owned() };
        self.note(format!("{id} has failed: {}", tenant["error"]));
        if tenant["error_code"] == "app_needed" {
            self.model.caches_given += 1;
            return self.except(id, CACHE, Exception { is_use: Some(true), tag: None }, Answer::Confirm);
        }
        let reply = if needs_confirming(tenant) {
            let path = format!("tenants/{id}/{route}confirm_removal=true");
            self.call_with(Consent::to_anything(Some(id)), ("POST", &path), &Value::Null)
        } else {
            self.change_tenant(id, ("POST", &route), &Value::Null, Answer::Confirm)
        };
        reply.unwrap();
    }
}

fn has_conflict(tenant: &Value) -> bool {
    tenant["has_conflict"] == true
}

fn needs_confirming(tenant: &Value) -> bool {
    tenant["next_step"].as_str().is_some_and(|step| step.contains("--confirm-removal"))
}
