//! The one guard against loss: what a plan would cost a tenant, and whether someone has agreed to that.

use std::collections::BTreeSet;

use super::draft::Draft;
use super::job::Job;
use super::moves::Past;
use super::restart::without_stamps;
use super::volumes::Volumes;
use crate::join;
use crate::manifest::files::{Folder, digest, inside};
use crate::manifest::render::library::Library;
use crate::model::applied::Held;
use crate::model::consent::{Consent, Removal};
use crate::model::failure::{Code, Failure};
use crate::model::ids::AppDir;
use crate::model::part::Part;

/// What one folder of one tenant would lose.
#[derive(Debug, Clone, PartialEq)]
pub struct Loss {
    pub part: Part,
    /// The whole folder goes.
    pub is_removal: bool,
    pub volumes: Volumes,
    /// The files.
    pub hand_edits: BTreeSet<String>,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Losses {
    pub parts: Vec<Loss>,
    pub leaves_no_app: bool,
}

impl Loss {
    /// Such as `removing billing`.
    pub fn action(&self) -> String {
        format!("{} {}", if self.is_removal { "removing" } else { "changing" }, self.part.name())
    }

    /// What is left of it without all that was agreed to.
    fn beyond(&self, consent: &Consent) -> Self {
        let mut rest = self.clone();
        let is_new = |name: &String| consent.removal != Removal::Unconditional && !consent.listed.has(&self.part, name);
        rest.hand_edits.retain(is_new);
        if consent.removal.is_confirmed() {
            // Only a hand edit can have brought a claim that the person who confirmed did not see.
            rest.volumes.claims.retain(|claim| !self.hand_edits.is_empty() && is_new(claim));
            rest.volumes.doubts.clear();
        }
        rest
    }

    /// What it costs, or `None` for nothing.
    fn cost(&self) -> Option<String> {
        let (action, Volumes { claims, doubts }) = (self.action(), &self.volumes);
        if !claims.is_empty() {
            Some(format!("{action} would delete a volume claim ({})", join(claims)))
        } else if !doubts.is_empty() {
            Some(format!("{action} may delete a volume claim or a hand edit ({})", join(doubts)))
        } else if !self.hand_edits.is_empty() {
            Some(format!("{action} would drop the hand edits in {}", join(&self.hand_edits)))
        } else {
            None
        }
    }
}

impl Job {
    /// Fails a plan that costs more than was agreed to. The API asks first, but files change, and other programs
    /// do not come through it.
    pub fn guard(&self, losses: &Losses) -> Result<(), Failure> {
        let costs = losses.parts.iter().filter_map(|loss| loss.beyond(&self.consent).cost());
        let is_emptied = losses.leaves_no_app && !self.consent.removal.is_confirmed();
        let costs = Vec::from_iter(costs.chain(is_emptied.then(|| "the change removes every app".into())));
        if costs.is_empty() {
            return Ok(());
        }
        Err(Failure::new(
            Code::UnconfirmedLoss,
            format!("{}, and nobody has confirmed that", costs.join("; ")),
            format!("If that is meant, run `tenantry tenant retry {} --confirm-removal`.", self.tenant),
        ))
    }

    /// Notes the loss, and returns whether the part is to be changed.
    pub(super) fn admit(&self, draft: &mut Draft, loss: Loss) -> bool {
        let Some(cost) = loss.cost() else { return true };
        if self.consent.removal == Removal::Automatic {
            draft.spare(&loss.part, &cost);
            return false;
        }
        draft.losses.parts.push(loss);
        true
    }

    pub(super) fn remove_apps(&self, draft: &mut Draft, past: &Past, library: &Library) -> Result<(), Failure> {
        let target = self.target(library)?;
        let kept = self.keeps.iter().filter(|dir| self.applied.apps.contains_key(dir) && target.app(dir).is_none());
        draft.notes.extend(kept.map(|dir| format!("{dir} stays on, because it is required")));
        let is_emptied = self.leaving.len() == self.applied.apps.len() && target.apps().next().is_none();
        for dir in &self.leaving {
            let part = Part::App(dir.clone());
            if is_emptied && self.consent.removal == Removal::Automatic {
                draft.spare(&part, "the tenant would have no app left");
            } else if self.admit(draft, self.loss_of(dir, (&draft.files, past), library)) {
                draft.replace(&part, Folder::new());
                draft.applied.apps.remove(dir);
                draft.losses.leaves_no_app = is_emptied;
            }
        }
        Ok(())
    }

    /// What goes with the apps that are turned off, for a plan that fails for some other cause.
    pub fn removal_losses(&self, (files, past): (&Folder, &Past), library: &Library) -> Losses {
        let mut draft = Draft::new(files.clone(), self.applied.clone());
        self.remove_apps(&mut draft, past, library).map(|()| draft.losses).unwrap_or_default()
    }

    /// Whether the cluster is yet to be asked about an app that goes, because the target moved after the asking.
    pub fn lacks_volumes(&self) -> bool {
        let is_asked = |dir: &AppDir| self.volumes.as_ref().is_none_or(|volumes| volumes.contains_key(dir));
        !self.consent.removal.is_confirmed() && !self.leaving.iter().all(is_asked)
    }

    /// Whether only the app's template can tell which of its `files` people have edited.
    pub(super) fn needs_template_for_edits(&self, dir: &AppDir, files: &Folder) -> bool {
        let is_agreed = self.consent.removal == Removal::Unconditional;
        let pristine = self.applied.apps.get(dir).and_then(|app| app.digest.as_ref());
        !is_agreed && !files.is_empty() && pristine != Some(&digest(&without_stamps(files)))
    }

    fn loss_of(&self, dir: &AppDir, (files, past): (&Folder, &Past), library: &Library) -> Loss {
        let part = Part::App(dir.clone());
        let present = inside(files, &part);
        let mut volumes = Volumes::of(&present);
        // Argo CD keeps what it has deployed from a folder that is gone, until the app leaves the list.
        if present.is_empty() && self.is_listed(files, dir) {
            match self.as_last_seen(&part, past) {
                Some((_, last)) => volumes = Volumes::of(&last),
                None => drop(volumes.doubts.insert("its folder is missing".to_owned())),
            }
        }
        if let Some(names) = self.volumes.as_ref().and_then(|volumes| volumes.get(dir)) {
            volumes.claims.extend(names.iter().map(|name| format!("PersistentVolumeClaim {name}")));
            volumes.doubts.clear();
        }

        let mut edits = BTreeSet::new();
        if let Some(app) = self.applied.apps.get(dir).filter(|_| self.needs_template_for_edits(dir, &present)) {
            match self.render_held(library, &part, &Held::App(app.clone())) {
                Ok(rendered) => edits.extend(hand_edits(&present, &rendered)),
                Err(_) if app.digest.is_some() || app.is_adopted => edits.extend(present.keys().cloned()),
                Err(failure) => drop(volumes.doubts.insert(failure.cause)),
            }
        }
        edits.extend(
            self.has_edited_element(files, dir).then(|| format!("its element of {}", self.applied.applicationset.path)),
        );
        Loss { part, is_removal: true, volumes, hand_edits: edits }
    }
}

/// The files of `app` that were added or changed since it was `rendered`.
pub(super) fn hand_edits(app: &Folder, rendered: &Folder) -> Vec<String> {
    without_stamps(app)
        .into_iter()
        .filter(|(path, file)| rendered.get(path) != Some(file))
        .map(|(path, _)| path)
        .collect()
}
