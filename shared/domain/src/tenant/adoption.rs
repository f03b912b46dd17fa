//! Taking a folder's word for what is applied: one that people made, or one that is newer than its backup.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::git::GitState;
use super::life::LifeStage;
use super::{Tenant, TenantState};
use crate::manifest::Found;
use crate::model::hold::Hold;
use crate::model::ids::{TenantId, checked_string, is_word, require};
use crate::model::image::ImageRef;
use crate::model::part::Part;
use crate::model::refusal::Refusal;
use crate::model::request::Ask;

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
    /// Whether its record is from a backup that is older than its folder, and can be brought up to date now.
    pub fn awaits_adoption(&self) -> bool {
        self.git().outdated.is_some() && self.work().is_idle() && !self.is_leaving()
    }

    pub(super) fn admit_adoption(&self) -> Result<(), Refusal> {
        let is_new = self.life().stage == LifeStage::New && self.desired().target.is_none();
        if is_new || self.awaits_adoption() {
            return Ok(());
        }
        Err(Refusal::conflict(format!("there is a tenant {} already, on plane {}", self.id, self.plane())))
    }

    pub(super) fn adopt(&mut self, mut found: Found, state_key: Option<StateKey>, ask: Ask<'_>) {
        if let Some(rendered) = self.state.git.outdated.take() {
            self.state.keep_from_backup(&mut found, &rendered);
        } else {
            let life = &mut self.state.life;
            (life.protected, life.infra.may_exist) = (true, state_key.is_some());
            life.adoption = Some(Adoption { state_key, has_base: found.has_base });
            (self.state.work.queued, self.request.spec.protected) = (None, true);
        }
        let state = &mut self.state;
        state.life.stage = LifeStage::Onboarded;
        let as_found = || Hold::new("its folder was suspended".parse().ok()?, ask).ok();
        state.desired.suspension =
            state.desired.suspension.take().or_else(as_found).filter(|_| found.applied.is_suspended);
        state.git = GitState { applied: Some(found.applied), ..GitState::default() };
        (state.desired.target, state.desired.exceptions, state.work.failed) = (None, found.exceptions, None);
        (state.health.unverified, state.health.verified) = (None, false);
        state.health.report.add(&found.notes, &[]);
        if let Some(version) = state.git.version() {
            state.aim(version.clone(), &version.group);
        }
        self.show_status();
    }
}

impl TenantState {
    /// Adds to what was found what the files cannot tell. `rendered` are the folders that were rendered since the backup.
    fn keep_from_backup(&self, Found { applied, exceptions, .. }: &mut Found, rendered: &BTreeSet<Part>) {
        let earlier = self.git.applied.clone().filter(|earlier| earlier.version.is_some());
        for (dir, app) in &mut applied.apps {
            let before = earlier.as_ref().and_then(|earlier| earlier.apps.get(dir));
            app.is_adopted = before.is_some_and(|before| before.is_adopted);
            if !rendered.contains(&Part::App(dir.clone()))
                && let Some(before) = before
            {
                (app.inputs, app.restarts) = (before.inputs.clone(), before.restarts);
                (app.needs, app.path) = (before.needs.clone(), before.path.clone());
                app.images = before.images.moved_towards(&app.images);
            }
        }
        if let Some(earlier) = earlier {
            (applied.namespace, applied.applicationset) = (earlier.namespace, earlier.applicationset);
            if !rendered.contains(&Part::Base) {
                applied.base_inputs = earlier.base_inputs;
            }
        }
        for (name, exception) in &self.desired.exceptions {
            let is_on = applied.apps.keys().any(|dir| dir.as_str() == name.as_str());
            let is_excepted =
                |it: &&ImageRef| exception.image.as_ref().is_some_and(|own| own.repository_uri == it.repository);
            let mut images = applied.apps.values().flat_map(|app| app.images.refs()).filter(is_excepted);
            let still_holds = exception.is_use.is_none_or(|is_use| is_use == is_on)
                && exception.tag.as_ref().is_none_or(|tag| images.all(|image| &image.tag == tag));
            if still_holds {
                exceptions.entry(name.clone()).or_insert_with(|| exception.clone());
            }
        }
    }
}
