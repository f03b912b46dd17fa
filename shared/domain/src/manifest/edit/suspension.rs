//! A suspended tenant's folder. It stays as it is, so no other change can stand in the way of a suspension.

use super::draft::Draft;
use super::drift::{Drift, DriftKind};
use super::job::Job;
use crate::manifest::files::Folder;
use crate::manifest::quota;

impl Job {
    /// Whether all that is wanted beside the suspension waits for its end. A first push does not.
    pub(super) fn is_on_hold(&self) -> bool {
        self.is_suspended && self.applied.version.is_some()
    }

    pub(super) fn set_quota(&self, draft: &mut Draft) {
        let had_file = match self.is_suspended {
            true => draft.files.insert(quota::FILE.to_owned(), quota::file(&self.applied.namespace)).is_some(),
            false => draft.files.remove(quota::FILE).is_some(),
        };
        draft.applied.is_suspended = self.is_suspended;
        if had_file != self.is_suspended || self.applied.is_suspended != self.is_suspended {
            draft.changes.suspends = Some(self.is_suspended);
        }
    }

    pub(super) fn quota_drift(&self, files: &Folder) -> Option<Drift> {
        let drift = match (self.applied.is_suspended, files.get(quota::FILE)) {
            (true, None) => {
                Drift::new(DriftKind::MissingFolder, quota::FILE, "the tenant is suspended, and it is gone")
            }
            (true, Some(file)) if file != &quota::file(&self.applied.namespace) => {
                Drift::new(DriftKind::HandEdit, quota::FILE, "it may not hold the tenant's pods any more")
            }
            (false, Some(_)) => Drift::new(DriftKind::HandEdit, quota::FILE, "the tenant is not suspended"),
            (true, Some(_)) | (false, None) => return None,
        };
        Some(drift.fixable_if(true))
    }
}
