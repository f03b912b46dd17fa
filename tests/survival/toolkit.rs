//! The control plane of the SaaS Builder Toolkit. Its events come twice and out of order, and it believes each answer.

use serde_json::{Value, json};

use super::installation::{Installation, plane_of};
use super::watch::Answer;

/// The Toolkit's tenant. An operator acts on it as on any other, and may give its id to a successor.
pub const REGISTERED: &str = "t-5f0c9a1e7b2d4c3a";
/// One whose offboarding request overtakes its onboarding request.
const OVERTAKEN: &str = "t-0000000000000001";

#[derive(Default)]
pub struct Asked {
    events: Vec<Value>,
    pub has_successor: bool,
}

impl Answer {
    /// A registration's id is its tenant's here.
    fn is(&self, id: &str, detail_type: &str) -> bool {
        self.detail["tenantRegistrationId"] == id && self.detail_type == format!("sbt_aws_{detail_type}")
    }

    fn error(&self) -> &str {
        self.detail["jobOutput"]["tenantData"]["tenantryError"].as_str().unwrap()
    }
}

impl Installation {
    pub fn act_as_toolkit(&mut self) {
        let Some(tenant) = self.model.tenants.get(REGISTERED) else { return self.register() };
        match self.rng.u8(..8) {
            7 => {
                self.send_new("offboarding", OVERTAKEN, None);
                self.send_new("onboarding", OVERTAKEN, None);
            }
            0..=3 if tenant.is_gone => {
                self.onboard(REGISTERED);
                self.send_again();
            }
            0..=1 => self.deregister(),
            2..=4 => {
                self.deregister();
                self.let_work_go_on();
                self.call_off_offboarding(REGISTERED);
                self.send_again();
            }
            _ => self.send_again(),
        }
    }

    pub fn register(&mut self) {
        let is_lean = self.rng.bool();
        self.model.onboard(REGISTERED);
        self.model.tenant(REGISTERED).is_lean = is_lean;
        self.send_new("onboarding", REGISTERED, is_lean.then_some("lean"));
    }

    fn deregister(&mut self) {
        if self.toolkit.has_successor {
            return self.send_again();
        }
        self.set_apart(REGISTERED);
        self.model.tenant(REGISTERED).is_gone = true;
        self.send_new("offboarding", REGISTERED, None);
    }

    /// The request is refused, so the model keeps the tenant.
    pub fn deregister_in_freeze(&mut self) {
        if self.toolkit.has_successor || self.model.tenants.get(REGISTERED).is_none_or(|tenant| tenant.is_gone) {
            return;
        }
        let known = self.cloud.watch.answers.len();
        self.send_new("offboarding", REGISTERED, None);
        // It was never taken, so to send it after the thaw would be to ask anew.
        self.toolkit.events.pop();
        let answers = &self.cloud.watch.answers[known..];
        let is_refusal = |it: &Answer| it.is(REGISTERED, "deprovisionFailure") && it.error().contains("frozen");
        assert!(answers.iter().any(is_refusal), "{answers:?}");
    }

    fn send_new(&mut self, request: &str, id: &str, tier: Option<&str>) {
        let event = json!({
            "id": self.rng.u64(..).to_string(),
            "detail-type": format!("sbt_aws_{request}Request"),
            "detail": { "tenantRegistrationId": id, "tenantId": id.trim_start_matches("t-"), "tier": tier },
        });
        self.send(&event);
        self.toolkit.events.push(event);
    }

    /// No repeat changes anything, so the model does not hear of them.
    fn send_again(&mut self) {
        let mut events = self.toolkit.events.clone();
        self.rng.shuffle(&mut events);
        events.iter().for_each(|event| self.send(event));
    }

    fn send(&mut self, event: &Value) {
        self.note(format!("the Toolkit sends {event}"));
        self.cloud.deliver(event);
        self.observe();
    }

    /// Each answer was true of Git when it was sent, and none is missing unless the stream lost it.
    pub fn check_toolkit(&mut self) {
        assert!(self.call("GET", &format!("tenants/{OVERTAKEN}"), &Value::Null).is_err());
        let Some(tenant) = self.model.tenants.get(REGISTERED) else { return };
        let (watch, has_successor) = (&self.cloud.watch, self.toolkit.has_successor);
        let folder = format!("{}/{REGISTERED}", plane_of(REGISTERED));
        for answer in &watch.answers {
            assert!(!answer.error().contains("tenantId"), "a repeat was refused: {answer:?}");
            if answer.is(REGISTERED, "provisionSuccess") {
                let log = self.tenants.git(&["log", "--format=%H", &answer.commit, "--", &folder]);
                assert!(!log.is_empty(), "its folder was never in Git: {answer:?}");
            } else if answer.is(REGISTERED, "deprovisionSuccess") && !has_successor {
                let listed = self.tenants.git(&["ls-tree", &answer.commit, "--", &folder]);
                assert!(tenant.is_gone && listed.is_empty(), "its folder was still in Git: {answer:?}");
            }
        }
        let due = if tenant.is_gone || has_successor { "deprovisionSuccess" } else { "provisionSuccess" };
        let is_lost = watch.lost_ends.contains(&format!("TENANT#{REGISTERED}"));
        assert!(is_lost || watch.answers.iter().any(|it| it.is(REGISTERED, due)), "no {due} in {:?}", watch.answers);
    }
}
