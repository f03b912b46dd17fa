//! A template repository's whole history, for finding a folder again whose commit was rewritten.

use std::collections::BTreeSet;

use git2::Sort;
use tenantry_domain::manifest::Folder;

use crate::remote::Remote;
use crate::{Error, Fault, tree};

const MOST_COMMITS: usize = 10_000;

pub struct Archive {
    remote: Remote,
}

impl Archive {
    pub(crate) fn open(remote: Remote) -> Result<Self, Fault> {
        remote.fetch_all()?;
        Ok(Self { remote })
    }

    /// The first state of the folder `path` that is wanted, by the paths inside it.
    pub fn find(&self, path: &str, is_wanted: impl Fn(&Folder) -> bool) -> Result<Option<Folder>, Error> {
        self.search(path, is_wanted).map_err(|fault| fault.at(&self.remote.url))
    }

    fn search(&self, path: &str, is_wanted: impl Fn(&Folder) -> bool) -> Result<Option<Folder>, Fault> {
        let (repository, mut tried) = (&self.remote.repository, BTreeSet::new());
        let mut walk = repository.revwalk()?;
        walk.set_sorting(Sort::TIME)?;
        walk.push_glob("refs/heads")?;
        walk.push_glob("refs/tags")?;
        for id in walk.take(MOST_COMMITS) {
            let root = repository.find_commit(id?)?.tree()?;
            if !tried.insert(tree::entry(&root, path)?.map(|entry| entry.id())) {
                continue;
            }
            // A state that is over a limit was never rendered.
            let Ok(files) = tree::read(repository, &root, path) else { continue };
            let inside = |(name, file): (String, _)| Some((name.get(path.len() + 1..)?.to_owned(), file));
            let files = files.into_iter().filter_map(inside).collect();
            if is_wanted(&files) {
                return Ok(Some(files));
            }
        }
        Ok(None)
    }
}
