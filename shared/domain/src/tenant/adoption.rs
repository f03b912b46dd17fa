//! Taking in a tenant that people made, without any work on it.

use serde::{Deserialize, Serialize};

use super::{Tenant, TenantState};
use crate::cluster::TenantNames;
use crate::manifest::Found;
use crate::model::ids::{TenantId, checked_string, is_word, require};

checked_string!(
    /// The key of a Terraform state in the installation's state bucket.
    StateKey,
    |text| {
        let holds = text.len() <= 500 && text.split('/').all(|part| is_word(part, 200, "._-:=") && !part.starts_with(['.', '-']));
        require(holds, text, "state key", "use a key such as `legacy/acme.tfstate`, of letters, digits and `._-:=`")
    }
);

impl StateKey {
    /// Whether it is a key that Tenantry itself gives to a plane, or to a tenant other than `tenant`.
    pub fn is_anothers(&self, tenant: &TenantId) -> bool {
        let parts: Vec<&str> = self.0.rsplit('/').collect();
        parts.len() <= 3
            && match parts[..] {
                [file, "tenants", ..] => file != format!("{tenant}.tfstate"),
                [_, folder, ..] => folder == "planes",
                _ => false,
            }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Adoption {
    /// Without one, the tenant's infrastructure is never applied or destroyed.
    pub state_key: Option<StateKey>,
    /// Whether the folder had a `base/`, which is then missed if it goes.
    #[serde(default)]
    pub has_base: bool,
}

impl Tenant {
    /// Makes a tenant that was about to be onboarded one that has been.
    pub fn adopt(&mut self, found: Found, state_key: Option<StateKey>) {
        let state = &mut self.state;
        (state.owed, state.onboarded, state.protected) = (None, true, true);
        (state.infra.may_exist, state.adoption) =
            (state_key.is_some(), Some(Adoption { state_key, has_base: found.has_base }));
        (state.applied, state.exceptions) = (Some(found.applied), found.exceptions);
        state.report.add(&found.notes, &[]);
        if let Some(version) = state.version() {
            state.aim(version.clone(), &version.group);
        }
        self.request.spec.protected = true;
        self.show_status();
    }

    pub fn cluster_names(&self) -> TenantNames<'_> {
        TenantNames { id: &self.id, foreign_set: self.foreign_set() }
    }

    /// The name of its ApplicationSet, if people wrote that. Its Applications then carry none of Tenantry's labels.
    pub fn foreign_set(&self) -> Option<&str> {
        let TenantState { applied, unverified, .. } = &self.state;
        let recorded = applied.as_ref().and_then(|it| Some(&it.applicationset.foreign.as_ref()?.name));
        recorded.or(unverified.as_ref().and_then(|it| it.foreign_set.as_ref())).map(String::as_str)
    }
}

impl TenantState {
    pub fn state_key(&self) -> Option<&StateKey> {
        self.adoption.as_ref()?.state_key.as_ref()
    }

    pub(super) fn may_be_provisioned(&self) -> bool {
        self.adoption.is_none() || self.state_key().is_some()
    }
}
