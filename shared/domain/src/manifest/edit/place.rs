//! The tenant's folder as a whole: whether it is there, whose it is, and which repository it names.
//!
//! An error is never an empty list, and nor is a folder that has vanished. That stops the job, and is not taken for a
//! tenant that has no apps yet.

use super::draft::Draft;
use super::job::Job;
use super::loss::Loss;
use super::volumes::Volumes;
use crate::manifest::files::{File, Folder, Problem};
use crate::manifest::text::splice;
use crate::manifest::yaml::{Yaml, scalar};
use crate::model::failure::{Code, Failure};
use crate::model::git::GitUrl;
use crate::model::part::Part;

/// What the branch has where a tenant's folder belongs.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Place {
    Folder,
    /// Nothing, and an earlier commit's folder stands in for it.
    BroughtBack,
    Nothing,
    /// Or a link.
    File,
}

impl Place {
    pub(super) fn has_folder(self) -> bool {
        matches!(self, Self::Folder | Self::BroughtBack)
    }
}

impl Job {
    /// Refuses to go on from a folder that has vanished, or that is someone else's.
    pub(super) fn check_place(&self, files: &Folder) -> Result<(), Failure> {
        let folder = self.git.tenant_folder(&self.tenant);
        match self.place {
            Place::File => Err(Failure::new(
                Code::NameTaken,
                format!("{folder} is a file, where the tenant's folder belongs"),
                "Move the file and retry, or offboard this tenant and choose another id.",
            )),
            Place::Nothing if self.was_complete && !self.mends => Err(Failure::new(
                Code::FolderMissing,
                format!("the folder {folder} is gone"),
                "`tenantry drift --fix` brings it back from Git's history. If it was meant to go, offboard the tenant.",
            )),
            Place::Nothing if self.is_adopted => Err(Failure::new(
                Code::FolderMissing,
                format!("the folder {folder} is in no commit, and no template can make an adopted one again"),
                "Push it again and retry, or forget the tenant.",
            )),
            // Offboarding removes the whole folder, so it must be Tenantry's from the start.
            Place::Folder if self.applied.version.is_none() && !self.may_have_made(files) => Err(self.not_ours("")),
            Place::Folder | Place::BroughtBack | Place::Nothing => Ok(()),
        }
    }

    /// Files that equal a render prove nothing by themselves: those of a forgotten tenant with this id do too.
    fn may_have_made(&self, files: &Folder) -> bool {
        self.has_written_before && files.contains_key(&self.applied.applicationset.path)
    }

    /// Notes what it takes to fill the place of a folder that has vanished.
    pub(super) fn fill_place(&self, draft: &mut Draft) {
        match self.place {
            Place::BroughtBack => {
                let parts = draft.applied.parts().map(|(part, _)| part.to_string());
                draft.changes.mended = parts.collect();
            }
            Place::Nothing if self.was_complete => {
                let doubts = ["no commit has the tenant's folder, so it is rendered afresh".to_owned()].into();
                let volumes = Volumes { doubts, ..Volumes::default() };
                draft.losses.parts.push(Loss { part: Part::Base, is_removal: false, volumes, hand_edits: [].into() });
            }
            Place::Folder | Place::Nothing | Place::File => {}
        }
    }

    pub(super) fn not_ours(&self, path: &str) -> Failure {
        let error = self.locate(Problem::new("it exists already, and Tenantry did not make it"), path);
        let Self { tenant, plane, .. } = self;
        // Deleting it would have Argo CD delete whatever runs from it.
        let next_step = match self.applied.version {
            None => format!(
                "To take the folder in as it is, run `tenantry tenant forget {tenant}` and \
                 `tenantry adopt {plane} --tenant {tenant}`. If it is not this tenant's, choose another id."
            ),
            Some(_) => "Give it another name, then retry.".to_owned(),
        };
        Failure::new(Code::NameTaken, error.to_string(), next_step)
    }

    /// Points the tenant's set at the repository's present URL, if it names an earlier one.
    pub(super) fn follow_repository(&self, draft: &mut Draft) {
        let path = &self.applied.applicationset.path;
        let Some(file) = draft.files.get(path).filter(|_| !self.former_urls.is_empty()) else { return };
        let Some((text, Ok(yaml))) = file.text().map(|text| (text, Yaml::parse(text))) else { return };
        let is_former = |url: GitUrl| self.former_urls.iter().any(|former| former.is_same_repository(&url));
        let mut splices = Vec::new();
        for value in yaml.nodes().into_iter().filter_map(|(node, _)| node.get("repoURL")) {
            if value.text().is_some_and(|url| url != self.git.url.as_str() && url.parse().is_ok_and(is_former)) {
                splices.push((value.span.clone(), scalar::string(self.git.url.as_str()).to_string()));
            }
        }
        if !splices.is_empty() {
            let file = File { kind: file.kind, bytes: splice(text, splices).into() };
            draft.files.insert(path.clone(), file);
            draft.changes.mended.push(path.clone());
        }
    }
}
