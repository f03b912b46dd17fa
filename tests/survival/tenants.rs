//! What an operator or another program asks of one tenant. The model follows each request that is accepted.

use serde_json::{Value, json};

use super::files::{APPS, CACHE, MIGRATE, WORKER};
use super::installation::{Installation, TENANTS, plane_of};
use super::losses::{Answer, Consent};
use super::model::Exception;
use super::table::REQUEST;
use super::toolkit::REGISTERED;
use super::waves::labels_of;

pub fn is_for_a_need(text: &str) -> bool {
    text.contains("auth needs") && text.contains(CACHE)
}

impl Installation {
    pub fn onboard(&mut self, id: &str) {
        let path = format!("tenants/{id}");
        let view = self.call("GET", &path, &Value::Null).ok();
        if id == REGISTERED && view.is_none() {
            return self.register();
        }
        if view.as_ref().is_none_or(|view| view["status"] == "DELETED") {
            self.model.onboard(id);
            self.toolkit.has_successor |= id == REGISTERED;
            self.losses.forget(id);
            self.waves.iter_mut().for_each(|waves| waves.forget(id));
            self.model.passwords.retain(|name, _| !name.contains(&format!("/{id}/")));
            let mut body = json!({ "app_plane": plane_of(id), "labels": labels_of(id) });
            if view.is_none() && self.rng.bool() {
                body["id"] = json!(id);
                self.call("POST", "tenants", &body).unwrap();
            } else {
                self.call("PUT", &path, &body).unwrap();
            }
        }
    }

    pub fn offboard(&mut self, id: &str) {
        self.set_apart(id);
        self.model.tenant(id).is_gone = true;
        self.call("DELETE", &format!("tenants/{id}"), &Value::Null).unwrap();
    }

    pub fn call_off_offboarding(&mut self, id: &str) {
        if self.call("DELETE", &format!("tenants/{id}/offboarding"), &Value::Null).is_ok() {
            self.model.call_off_offboarding(id);
        }
    }

    pub fn pin(&mut self, id: &str) {
        self.set_apart(id);
        if let Ok(view) = self.call("PUT", &format!("tenants/{id}/pin"), &json!({ "reason": "audit" })) {
            self.model.pin(id, view["target_version"].as_u64());
        }
    }

    pub fn unpin(&mut self, id: &str, answer: Answer) {
        match self.change_tenant(id, ("DELETE", "pin?"), &Value::Null, answer) {
            Ok(_) => self.model.unpin(id),
            Err(refusal) => assert!(refusal.starts_with("confirm_removal") || is_for_a_need(&refusal), "{refusal}"),
        }
    }

    pub fn roll_back_tenant(&mut self, id: &str, answer: Answer) {
        self.set_apart(id);
        if let Ok(view) = self.change_tenant(id, ("POST", "rollback?"), &Value::Null, answer) {
            self.model.move_tenant(id, view["target_version"].as_u64().unwrap());
        }
    }

    pub fn set_exception(&mut self, id: &str, answer: Answer) {
        let app = self.rng.choice(Vec::from_iter(APPS.into_iter().chain([MIGRATE, WORKER, CACHE]))).unwrap();
        let (is_use, has_tag) = match (app, self.rng.choice([None, Some(true), Some(false)]).unwrap()) {
            (MIGRATE, _) => (None, true),
            (WORKER | CACHE, _) => (Some(self.rng.bool()), false),
            (_, is_use) => (is_use, is_use.is_none_or(|is_on| is_on && self.rng.bool())),
        };
        let exception = Exception { is_use, tag: has_tag.then(|| self.drafts.new_tag()) };
        self.except(id, app, exception, answer);
    }

    pub fn except(&mut self, id: &str, app: &str, exception: Exception, answer: Answer) {
        self.set_apart(id);
        self.waves.iter_mut().for_each(|waves| waves.choose(id, app, &exception));
        let body = json!({ "is_use": exception.is_use, "tag": exception.tag });
        if self.change_tenant(id, ("PUT", &format!("exceptions/{app}?")), &body, answer).is_ok() {
            self.model.tenant(id).exceptions.insert(app.to_owned(), exception);
        }
    }

    pub fn clear_exception(&mut self, id: &str, answer: Answer) {
        let Some(app) = self.rng.choice(self.model.tenants[id].exceptions.keys()).cloned() else { return };
        match self.change_tenant(id, ("DELETE", &format!("exceptions/{app}?")), &Value::Null, answer) {
            Ok(_) => drop(self.model.tenant(id).exceptions.remove(&app)),
            Err(refusal) => assert!(refusal.starts_with("confirm_removal") || is_for_a_need(&refusal), "{refusal}"),
        }
    }

    /// No rollout that has begun can count on this tenant any more.
    pub fn set_apart(&mut self, id: &str) {
        self.waves.iter_mut().for_each(|waves| waves.set_apart(id));
    }

    /// Reads what would be lost, and asks. If that needs confirming, `answer` says whether to ask again with it.
    /// The route ends in `?` or `&`.
    pub fn change_tenant(
        &mut self,
        id: &str,
        (method, route): (&str, &str),
        body: &Value,
        answer: Answer,
    ) -> Result<Value, String> {
        let path = format!("tenants/{id}/{route}").replace("/?", "?");
        let plan = self.call(method, &format!("{path}dry_run=true"), body).unwrap_or_default()["plan"].take();
        match self.call_with(Consent::to_listed(&plan, Some(id)), (method, &path), body) {
            Err(refusal) if answer.confirms(&refusal) && route.starts_with("rollback") => {
                self.call_with(Consent::to_anything(Some(id)), (method, &path), &json!({ "confirm_removal": true }))
            }
            Err(refusal) if answer.confirms(&refusal) => {
                self.call_with(Consent::to_anything(Some(id)), (method, &format!("{path}confirm_removal=true")), body)
            }
            result => result,
        }
    }

    pub fn call_with(&mut self, consent: Consent, (method, path): (&str, &str), body: &Value) -> Result<Value, String> {
        self.note(format!("{consent:?}"));
        self.losses.consents.push(consent);
        self.call(method, path, body).inspect_err(|_| drop(self.losses.consents.pop()))
    }

    pub fn copy_requests(&mut self) {
        for id in TENANTS.into_iter().filter(|id| self.model.tenants.contains_key(*id)) {
            self.copies.push((id, self.cloud.table.item(&format!("TENANT#{id}"), REQUEST)));
        }
    }

    pub fn write_stale_copy(&mut self, id: &str) {
        let own = Vec::from_iter(self.copies.iter().filter(|(tenant, _)| *tenant == id));
        let Some((_, mut item)) = self.rng.choice(own).cloned() else { return };
        if item["action"]["S"] == "onboarding" && self.rng.bool() {
            (item["status"], item["change_spec"]) = (json!({ "S": "READY" }), json!({ "S": "app-images:update:g" }));
        }
        self.note(format!(
            "a copy of {id}: {}",
            json!(["status", "action", "change_spec", "version"].map(|it| &item[it]))
        ));
        if item["status"]["S"] == "READY" {
            self.model.outside_request(id);
        }
        self.cloud.table.put(&item);
    }
}
