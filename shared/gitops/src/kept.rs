//! The folders of earlier fetches of a branch's tip, so that the next fetch brings only what has changed since.

use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tempfile::TempDir;
use tenantry_domain::model::git::GitLocation;

/// A Lambda has 512 MB for them.
const MOST_KEPT: usize = 4;
/// Each fetch adds a pack, which makes reading slower.
const FETCHES_IN_FOLDER: u32 = 16;

/// Only those that nobody is using, the last used at the end.
#[derive(Clone, Default)]
pub struct Kept(Arc<Mutex<Vec<Fetched>>>);

struct Fetched {
    branch: String,
    folder: TempDir,
    fetches: u32,
}

/// The folder of one fetch. It is deleted when this is dropped, unless it is to be kept.
pub struct Scratch {
    fetched: Option<Fetched>,
    keeper: Option<Kept>,
}

impl Kept {
    fn lock(&self) -> MutexGuard<'_, Vec<Fetched>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn take(&self, location: &GitLocation) -> Option<Scratch> {
        let (mut idle, branch) = (self.lock(), location.branch_key());
        let position = idle.iter().rposition(|it| it.branch == branch)?;
        Some(Scratch { fetched: Some(idle.remove(position)), keeper: None })
    }
}

impl Scratch {
    pub fn new_in(parent: &Path) -> std::io::Result<Self> {
        let fetched = Fetched { branch: String::new(), folder: TempDir::new_in(parent)?, fetches: 0 };
        Ok(Self { fetched: Some(fetched), keeper: None })
    }

    pub fn path(&self) -> &Path {
        self.fetched.as_ref().expect("only dropping takes it").folder.path()
    }

    /// For a folder that has just got the tip of `location`, and holds nothing but earlier tips beside it.
    pub fn keep_in(&mut self, kept: &Kept, location: &GitLocation) {
        if let Some(fetched) = &mut self.fetched {
            (fetched.branch, fetched.fetches) = (location.branch_key(), fetched.fetches + 1);
            self.keeper = (fetched.fetches < FETCHES_IN_FOLDER).then(|| kept.clone());
        }
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        if let Some((kept, fetched)) = self.keeper.as_ref().zip(self.fetched.take()) {
            let mut idle = kept.lock();
            idle.push(fetched);
            if idle.len() > MOST_KEPT {
                idle.remove(0);
            }
        }
    }
}
