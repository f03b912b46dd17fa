//! Going on when the template that a folder was rendered from is in no commit any more.

use super::job::Job;
use super::moves::{Moving, Stuck};
use super::restart::without_stamps;
use crate::manifest::files::{Folder, digest};
use crate::model::applied::Held;
use crate::model::consent::Side;
use crate::model::failure::{Code, Failure};
use crate::model::part::Part;

/// Whether the failure of a render means that its template is lost for good.
pub(super) fn is_lost(failure: &Failure) -> bool {
    failure.code == Code::RevisionMissing
}

impl Moving<'_> {
    fn is_as_rendered(&self) -> bool {
        let rendered = self.held.as_ref().and_then(|held| held.app()?.digest.as_ref());
        rendered == Some(&digest(&without_stamps(&self.files)))
    }

    /// Moves the image by its repository, as in an adopted app.
    pub(super) fn retag_without_template(&mut self, part: &Part, (from, to): (&Held, &Held)) {
        let (was_as_rendered, none, mut held) = (self.is_as_rendered(), Folder::new(), to.clone());
        self.move_uses(part, (&none, &none), (from, to));
        if let Held::App(app) = &mut held {
            app.digest = was_as_rendered.then(|| digest(&without_stamps(&self.files)));
        }
        self.held = Some(held);
    }
}

impl Job {
    /// What stands in for the earlier render in a merge with `new`. Unless the folder is known to have no hand edit, any
    /// difference may be one, and a person must choose.
    pub(super) fn stand_in_for_render(
        &self,
        moving: &mut Moving<'_>,
        new: &Folder,
        lost: &Failure,
    ) -> Result<Folder, Stuck> {
        let mut present = without_stamps(&moving.files);
        if moving.is_as_rendered() {
            return Ok(present);
        }
        // Whether the template or a person added the other files is not known, so they stay.
        present.retain(|path, _| new.contains_key(path));
        let differing =
            Vec::from_iter(present.iter().filter(|(path, file)| new[*path] != **file).map(|(path, _)| path.clone()));
        match self.consent.take {
            _ if differing.is_empty() => Ok(present),
            Some(Side::Tenant) => Ok(new.clone()),
            Some(Side::Template) => {
                moving.overridden.extend(differing);
                Ok(present)
            }
            None => Err(Failure::new(
                Code::HandEditConflict,
                format!(
                    "{}, so a hand edit in {} cannot be told from the template",
                    lost.cause,
                    crate::join(differing)
                ),
                format!(
                    "Push that commit again under any tag and retry, or choose whole files with \
                     `tenantry tenant retry {} --take template` or `--take tenant`.",
                    self.tenant
                ),
            )
            .into()),
        }
    }
}
