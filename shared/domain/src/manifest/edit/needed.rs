//! An app is never left without one that it needs, whichever change would do that.
//!
//! A save refuses such a list. This holds it for one tenant, whose exceptions may differ from the list, and whose
//! running apps may be from a template that needed more.

use super::draft::Draft;
use super::job::Job;
use crate::group::GroupContent;
use crate::manifest::files::{Folder, inside};
use crate::model::applied::AppliedApp;
use crate::model::consent::Removal;
use crate::model::failure::{Code, Failure};
use crate::model::ids::AppDir;
use crate::model::part::Part;

impl Job {
    /// The app as its course leaves it.
    pub(super) fn charted(&self, dir: &AppDir) -> Option<&AppliedApp> {
        match self.courses.get(&Part::App(dir.clone())).and_then(|moves| moves.last()) {
            Some(last) => last.to().app(),
            None => self.applied.apps.get(dir).filter(|_| !self.leaving.contains(dir)),
        }
    }

    /// A need that was unmet before, as in an adopted folder, stops no other change.
    pub(super) fn check_needs(&self, target: &GroupContent) -> Result<(), Failure> {
        let dirs = self.applied.apps.keys().chain(self.courses.keys().filter_map(Part::dir));
        for (dir, app) in dirs.filter_map(|dir| Some((dir, self.charted(dir)?))) {
            let needed_before = |need| self.applied.apps.get(dir).is_some_and(|before| before.needs.contains(need));
            let listed_needs = || target.app(dir).into_iter().flat_map(|listed| &listed.declares.needs);
            let is_spared = self.consent.removal == Removal::Automatic;
            if let Some(need) = self
                .leaving
                .iter()
                .find(|it| app.needs.iter().chain(listed_needs()).any(|need| need == *it))
                .filter(|_| !is_spared)
            {
                let next_step = match listed_needs().any(|listed| listed == need) || target.app(dir).is_none() {
                    true => format!("Turn {dir} off too, or keep {need} on."),
                    false => format!("The template of {dir} needs it no more, so upgrade {} first.", self.tenant),
                };
                return Err(Failure::new(
                    Code::AppNeeded,
                    format!("{need} cannot be off, because {dir} needs it"),
                    next_step,
                ));
            }
            if let Some(need) = app
                .needs
                .iter()
                .find(|need| !needed_before(need) && !self.leaving.contains(need) && self.charted(need).is_none())
            {
                let next_step = format!("Turn {need} on for {}, or {dir} off.", self.tenant);
                return Err(Failure::new(Code::AppNeeded, format!("{dir} needs {need}, which is off"), next_step));
            }
        }
        Ok(())
    }

    /// Nobody is asked in an automatic rollback, so what a staying app needs stays too. `present` are the files before it.
    pub(super) fn spare_needed(&self, draft: &mut Draft, present: &Folder) {
        while let Some((dir, need)) = self.lost_need(draft) {
            let part = Part::App(need.clone());
            draft.replace(&part, inside(present, &part));
            draft.applied.apps.insert(need.clone(), self.applied.apps[&need].clone());
            draft.spare(&part, &format!("{dir} needs it"));
        }
    }

    fn lost_need(&self, draft: &Draft) -> Option<(AppDir, AppDir)> {
        let is_lost = |need: &&AppDir| self.leaving.contains(need) && !draft.applied.apps.contains_key(need);
        draft.applied.apps.iter().find_map(|(dir, app)| Some((dir.clone(), app.needs.iter().find(is_lost)?.clone())))
    }
}
