//! What an operator asks of the whole group.

use serde_json::{Value, json};

use super::files::{APPS, CACHE, MIGRATE, WORKER};
use super::installation::{Installation, PEOPLE};
use super::losses::{Answer, Consent};

impl Installation {
    pub fn propagate(&mut self, answer: Answer) {
        let refusal = self.start_rollout("propagate", json!({}), answer).err();
        assert!(refusal.as_ref().is_none_or(|it| it.starts_with("confirm_removal")), "{refusal:?}");
    }

    pub fn upgrade(&mut self, take: Option<&str>, answer: Answer) {
        let refusal = self.start_rollout("upgrade", json!({ "take": take }), answer).err();
        assert!(refusal.as_ref().is_none_or(|it| it.starts_with("confirm_removal")), "{refusal:?}");
    }

    pub fn any_side(&mut self) -> Option<&'static str> {
        self.rng.choice([None, None, Some("template"), Some("tenant")]).unwrap()
    }

    pub fn roll_back_at_random(&mut self, answer: Answer) {
        let mut body = match self.rng.u8(..4) {
            0 => json!({ "version": self.rng.choice(self.model.versions.keys()) }),
            1 => json!({ "app": self.rng.choice(Vec::from_iter(APPS.into_iter().chain([MIGRATE, WORKER, CACHE]))) }),
            _ => json!({}),
        };
        body["take"] = json!(self.any_side());
        drop(self.roll_back(body, answer));
    }

    pub fn roll_back(&mut self, body: Value, answer: Answer) -> Result<(), String> {
        let named = body["version"].as_u64();
        self.start_rollout("rollback", body, answer)?;
        if let Some(named) = named {
            assert_eq!(self.model.latest(), &self.model.versions[&named], "the group is not as at version {named}");
        }
        Ok(())
    }

    /// Reads what would be lost, and asks. If that needs confirming, `answer` says whether to ask again with it.
    fn start_rollout(&mut self, verb: &str, mut body: Value, answer: Answer) -> Result<(), String> {
        let mut query = Vec::from_iter((verb != "propagate").then(|| format!("{verb}=true")));
        for (name, value) in body.as_object().unwrap().iter().filter(|(_, value)| !value.is_null()) {
            query.push(format!("{name}={}", value.to_string().trim_matches('"')));
        }
        let plan = self.call("GET", &format!("app-groups/g/plan/losses?{}", query.join("&")), &Value::Null);
        let listed = Consent::to_listed(&plan.unwrap_or_default(), None);
        match self.post_with(listed, verb, &body) {
            Err(refusal) if answer.confirms(&refusal) => {
                body["confirm_removal"] = json!(true);
                self.post_with(Consent::to_anything(None), verb, &body)
            }
            result => result,
        }
    }

    fn post_with(&mut self, consent: Consent, verb: &str, body: &Value) -> Result<(), String> {
        self.note(format!("{consent:?}"));
        self.losses.consents.push(consent);
        self.seen.verb = verb.to_owned();
        let known = self.seen.rollouts.len();
        let reply = self.call("POST", &format!("app-groups/g/{verb}"), body);
        // A request that was killed may have started a rollout, even if its repeat is refused.
        let has_started =
            self.seen.rollouts[known..].iter().any(|rollout| !rollout.is_automatic && !rollout.is_deployment);
        assert!(has_started || reply.is_err(), "{verb} started no rollout");
        if !has_started {
            self.losses.consents.pop();
        }
        reply.map(drop)
    }

    /// The view of the newest rollout.
    pub fn newest_rollout(&mut self) -> Option<Value> {
        let id = self.seen.rollouts.last()?.id.clone();
        Some(self.get(&format!("rollouts/{id}")))
    }

    pub fn steer_at_random(&mut self) {
        let Some(rollout) = self.newest_rollout() else { return };
        let verb = match rollout["status"].as_str().unwrap() {
            "AWAITING_APPROVAL" => self.rng.choice(["approve", "approve", "cancel"]),
            _ => self.rng.choice(["pause", "resume", "cancel"]),
        };
        drop(self.steer(&rollout, verb.unwrap()));
    }

    fn approve(&mut self, rollout: &Value, person: &'static str) -> Result<(), String> {
        let mut path = format!("rollouts/{}/approve", rollout["id"].as_str().unwrap());
        if rollout["is_rotation"] == false {
            self.waves.as_mut().expect("a strategy without gates asks for approval").approve(rollout, person);
            path += &format!("?wave={}", rollout["wave"]);
        }
        self.person = person;
        let reply = self.call("POST", &path, &Value::Null);
        self.person = PEOPLE[0];
        reply.map(drop)
    }

    pub fn steer(&mut self, rollout: &Value, verb: &str) -> Result<(), String> {
        if verb == "approve" {
            // One of them may have approved already, and must then be refused.
            let first = self.rng.usize(..2);
            return self.approve(rollout, PEOPLE[first]).or_else(|_| self.approve(rollout, PEOPLE[1 - first]));
        }
        self.call("POST", &format!("rollouts/{}/{verb}", rollout["id"].as_str().unwrap()), &Value::Null)?;
        if verb == "cancel" {
            self.model.unsettle();
        }
        Ok(())
    }
}
