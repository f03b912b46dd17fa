//! Nothing is lost without consent: a push takes a volume claim or a hand edit away only if someone has allowed it.

use std::collections::BTreeSet;

use serde_json::Value;

use super::files::{Part, STEADY};
use super::observer::Push;

/// What an operator does when a request is refused for want of `confirm_removal`.
#[derive(Clone, Copy, PartialEq)]
pub enum Answer {
    Confirm,
    Decline,
}

impl Answer {
    pub fn confirms(self, refusal: &str) -> bool {
        self == Self::Confirm && refusal.starts_with("confirm_removal")
    }
}

/// What one request allows.
#[derive(Debug)]
pub struct Consent {
    /// `None` if the request is the group's.
    tenant: Option<String>,
    confirms_removal: bool,
    /// The tenants and parts whose hand edits were listed before it.
    listed: BTreeSet<(String, String)>,
}

impl Consent {
    pub fn to_listed(plan: &Value, tenant: Option<&str>) -> Self {
        let text = |value: &Value| value.as_str().unwrap().to_owned();
        let edits = plan["lost_edits"].as_array().into_iter().flatten();
        let listed = edits.map(|edit| (text(&edit["tenant"]), text(&edit["app"]))).collect();
        Self { tenant: tenant.map(str::to_owned), confirms_removal: false, listed }
    }

    pub fn to_anything(tenant: Option<&str>) -> Self {
        Self { tenant: tenant.map(str::to_owned), confirms_removal: true, listed: BTreeSet::new() }
    }
}

#[derive(Default)]
pub struct Losses {
    /// Of the requests that were accepted since all was last quiet.
    pub consents: Vec<Consent>,
}

impl Losses {
    /// For a new tenant with an id that was used before.
    pub fn forget(&mut self, id: &str) {
        self.consents.retain(|consent| consent.tenant.as_deref() != Some(id));
    }

    /// A tenant whose whole folder goes is being offboarded.
    pub fn check(&self, Push { message, before, after }: &Push<'_>) {
        let mut operators = message.lines().filter_map(|line| line.strip_prefix("Operator: "));
        let is_automatic = operators.all(|operator| operator.starts_with("auto_rollback"));
        let nothing = Part::default();
        for (id, parts) in before.iter().filter(|(id, _)| after.contains_key(*id)) {
            // An automatic rollback may share its push with a request for that tenant, and has no consent of its own.
            let applies = |consent: &&Consent| consent.tenant.as_ref().map_or(!is_automatic, |tenant| tenant == id);
            let consents = Vec::from_iter(self.consents.iter().filter(applies));
            let is_confirmed = consents.iter().any(|consent| consent.confirms_removal);
            assert_eq!(parts[STEADY], after[id][STEADY], "{STEADY} of {id} was touched by: {message}");

            for (name, old) in parts.iter().filter(|_| !is_confirmed) {
                let new = after[id].get(name).unwrap_or(&nothing);
                let claims = &old.claims() - &new.claims();
                assert!(claims.is_empty(), "{name} of {id} lost the claims {claims:?} unconfirmed, by: {message}");
                let edits = &old.hand_edits() - &new.hand_edits();
                let is_listed = consents.iter().any(|consent| consent.listed.contains(&(id.clone(), name.clone())));
                assert!(
                    edits.is_empty() || is_listed,
                    "{name} of {id} lost the edits {edits:?} unlisted, by: {message}"
                );
            }
        }
    }
}
