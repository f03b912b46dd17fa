//! A tenant as the planner sees it.

use std::collections::BTreeSet;

use super::{Tenant, TenantState};
use crate::group::GroupContent;
use crate::manifest::{Job, Library, Place, Recorded, Site, Wanted};
use crate::model::applied::Applied;
use crate::model::failure::{Code, Failure};
use crate::model::history::Step;
use crate::model::ids::{AppDir, InputsId};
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
        let settings = content.settings.clone().overridden_by(&self.own_settings(plane));
        Inputs { group, version, settings, infra: self.state.infra.outputs.clone() }
    }

    /// The job of bringing it to its target. `library` has the target's version.
    pub fn job(&self, route: Route, plane: &Plane, place: Place, library: &Library) -> Result<Job, Failure> {
        let state = &self.state;
        if let Some(failed) = state.failed.as_ref().filter(|_| state.is_stand_in) {
            return Err(failed.error.clone());
        }
        if state.outdated.is_some() && route != Route::Offboarding {
            return Err(Failure::outdated());
        }
        let Some(target) = &state.target else {
            return Err(Failure::new(Code::Internal, "the tenant has no target", "Retry."));
        };
        let site = Site {
            tenant: self.id.clone(),
            plane: plane.id.clone(),
            git: plane.git().clone(),
            former_urls: plane.state.former_urls.clone(),
            place,
        };
        let wanted = Wanted {
            route,
            version: target.version(),
            exceptions: state.exceptions.clone(),
            own_settings: self.own_settings(plane),
            infra: state.infra.outputs.clone(),
            restores: target.restores,
            upgrade: target.upgrade,
            mends: target.mends,
            keeps: target.keeps.clone(),
            is_pinned: state.pin.is_some(),
            proves: target.proves.clone(),
            consent: target.consent.clone(),
        };
        let recorded = Recorded {
            applied: state.applied.clone(),
            pending: state.pending.clone(),
            history: state.history.clone(),
            seal: state.seal.clone(),
            is_adopted: state.adoption.is_some(),
            has_base: state.adoption.as_ref().is_none_or(|adoption| adoption.has_base),
            volumes: state.claim.as_ref().and_then(|claim| claim.volumes.clone()),
            awaited: if plane.has_cluster() { state.unverified_switches() } else { BTreeSet::new() },
        };
        Job::new(site, wanted, recorded, library)
    }

    /// What its folders were rendered from. A library needs these to tell what is behind.
    pub fn origins(&self) -> impl Iterator<Item = InputsId> {
        self.state.applied.iter().flat_map(Applied::parts).map(|(_, id)| id.clone())
    }

    /// The folders that an upgrade to `version` would merge. Apps that go are not among them.
    pub fn behind(&self, plane: &Plane, version: &Version, library: &Library) -> Vec<Part> {
        let applied = self.state.applied.as_ref().filter(|applied| applied.version.is_some());
        let (Some(applied), Ok(content)) = (applied, library.version(&version.group, version.version)) else {
            return Vec::new();
        };
        let wanted = self.inputs(plane, version.clone(), content);
        let target = content.with_exceptions(&self.state.exceptions);
        let stays = |part: &Part| part.dir().is_none_or(|dir| target.app(dir).is_some());
        let is_behind =
            |part: &Part, id| library.inputs.get(id).is_some_and(|old| library.is_behind(part, old, &wanted));
        applied.parts().filter(|(part, id)| stays(part) && is_behind(part, *id)).map(|(part, _)| part).collect()
    }
}

impl TenantState {
    /// The apps whose folders were rewritten since they were added, with what they come from now.
    pub fn upgraded_apps(&self) -> Vec<(AppDir, InputsId)> {
        let Some(applied) = &self.applied else { return Vec::new() };
        let was_rewritten = |dir: &AppDir| {
            let steps = self.history.steps(&Part::App(dir.clone()), applied);
            steps.iter().take_while(|step| step.before.is_some()).any(Step::is_rewrite)
        };
        let apps = applied.apps.iter().filter(|(dir, _)| was_rewritten(dir));
        apps.map(|(dir, app)| (dir.clone(), app.inputs.clone())).collect()
    }
}
