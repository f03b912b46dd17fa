//! A tenant as the planner sees it.

use std::collections::BTreeSet;

use super::{Tenant, TenantState};
use crate::group::GroupContent;
use crate::manifest::{Job, Library, Place, Recorded, Site, Wanted};
use crate::model::applied::Applied;
use crate::model::consent::{Listing, Removal};
use crate::model::failure::{Code, Failure};
use crate::model::ids::{AppDir, GroupId, InputsId};
use crate::model::inputs::{Inputs, Settings};
use crate::model::part::Part;
use crate::model::request::Route;
use crate::model::version::Version;
use crate::plane::Plane;

impl Tenant {
    /// Its `env` and `vars`, over its plane's. Both go over the group's, for templates and Terraform alike.
    pub fn own_settings(&self, plane: &Plane) -> Settings {
        plane.request.spec.settings.clone().overridden_by(&self.request.spec.settings)
    }

    /// What it would be rendered from now, at a version whose content is `content`.
    pub fn inputs(&self, plane: &Plane, Version { group, version }: Version, content: &GroupContent) -> Inputs {
        let settings = content.settings_in(self.desired().tier()).overridden_by(&self.own_settings(plane));
        let (infra, revision) = (self.life().infra.outputs.clone(), self.desired().revisions.latest());
        Inputs { group, version, settings, infra, revision }
    }

    /// The job of bringing it to its target. `library` has the target's version.
    pub fn job(&self, route: Route, plane: &Plane, place: Place, library: &Library) -> Result<Job, Failure> {
        let state = &self.state;
        if let Some(failure) = state.why_unreadable() {
            return Err(failure.clone());
        }
        if state.git.outdated.is_some() && route != Route::Offboarding {
            return Err(Failure::outdated());
        }
        let Some(target) = &state.desired.target else {
            return Err(Failure::new(Code::Internal, "the tenant has no target", "Retry."));
        };
        let site = Site {
            tenant: self.id.clone(),
            plane: plane.id.clone(),
            git: plane.git().clone(),
            argo: plane.argo_site(),
            former_urls: plane.state.former_urls.clone(),
            place,
        };
        let wanted = Wanted {
            route,
            version: target.version(),
            tier: state.desired.tier().cloned(),
            exceptions: state.desired.exceptions.clone(),
            revisions: state.desired.revisions.clone(),
            own_settings: self.own_settings(plane),
            infra: state.life.infra.outputs.clone(),
            restores: target.restores,
            upgrade: target.upgrade,
            mends: target.mends,
            keeps: target.keeps.clone(),
            is_pinned: state.desired.pin.is_some(),
            is_suspended: state.desired.suspension.is_some(),
            proves: target.proves.clone(),
            consent: target.consent.clone(),
        };
        let recorded = Recorded {
            applied: state.git.applied.clone(),
            pending: state.git.pending.clone(),
            history: state.git.history.clone(),
            seal: state.git.seal.clone(),
            is_adopted: state.life.adoption.is_some(),
            has_base: state.life.adoption.as_ref().is_none_or(|adoption| adoption.has_base),
            volumes: state.work.claim.as_ref().and_then(|claim| claim.volumes.clone()),
            awaited: if plane.has_cluster() { state.unverified_switches() } else { BTreeSet::new() },
        };
        Job::new(site, wanted, recorded, library)
    }

    /// What its folders were rendered from. A library needs these to tell what is behind.
    pub fn origins(&self) -> impl Iterator<Item = InputsId> {
        self.state.git.applied.iter().flat_map(Applied::parts).map(|(_, id)| id.clone())
    }

    /// The folders that an upgrade to `version` would merge. Apps that go are not among them.
    pub fn behind(&self, plane: &Plane, version: &Version, library: &Library) -> Vec<Part> {
        let applied = self.state.git.applied.as_ref().filter(|applied| applied.version.is_some());
        let (Some(applied), Ok(content)) = (applied, library.version(&version.group, version.version)) else {
            return Vec::new();
        };
        let wanted = self.inputs(plane, version.clone(), content);
        let target = self.desired().share_of(content);
        let stays = |part: &Part| part.dir().is_none_or(|dir| target.app(dir).is_some());
        let is_behind =
            |part: &Part, id| library.inputs.get(id).is_some_and(|old| library.is_behind(part, old, &wanted));
        applied.parts().filter(|(part, id)| stays(part) && is_behind(part, *id)).map(|(part, _)| part).collect()
    }

    /// A copy for a preview, whose plan may cost what `removal` allows and no hand edit.
    pub fn supposing(mut self, removal: Removal) -> Self {
        self.allow(removal, Listing::default());
        self
    }

    /// A copy whose job finds drift: it wants the version that is in Git, with nothing missing.
    pub fn supposing_mended(mut self, group: &GroupId) -> Self {
        if let Some(version) = self.git().version() {
            self.state.aim(version, group).mends = true;
        }
        self
    }
}

impl TenantState {
    /// The apps that were turned on or off by a change that is not verified yet.
    fn unverified_switches(&self) -> BTreeSet<AppDir> {
        let (Some(applied), Some(unverified)) = (&self.git.applied, &self.health.unverified) else {
            return BTreeSet::new();
        };
        let switched =
            unverified.apps.iter().filter(|(dir, app)| app.before.is_some() != applied.apps.contains_key(*dir));
        switched.map(|(dir, _)| dir.clone()).collect()
    }
}
