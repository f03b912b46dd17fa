//! A template repository's whole history, for finding a folder again whose commit was rewritten.

use std::collections::BTreeSet;

use git2::Sort;
use tenantry_domain::manifest::Folder;
use tenantry_domain::model::git::TemplateSource;
use tenantry_domain::model::part::Part;

use crate::remote::Remote;
use crate::snapshot::read_part;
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

    /// The first state of the template's `part` that is wanted, by the paths inside it.
    pub fn find(
        &self,
        source: &TemplateSource,
        part: &Part,
        is_wanted: impl Fn(&Folder) -> bool,
    ) -> Result<Option<Folder>, Error> {
        self.search(source, part, is_wanted).map_err(|fault| fault.at(&self.remote.url))
    }

    fn search(
        &self,
        source: &TemplateSource,
        part: &Part,
        is_wanted: impl Fn(&Folder) -> bool,
    ) -> Result<Option<Folder>, Fault> {
        let (repository, mut tried) = (&self.remote.repository, BTreeSet::new());
        let mut walk = repository.revwalk()?;
        walk.set_sorting(Sort::TIME)?;
        walk.push_glob("refs/heads")?;
        walk.push_glob("refs/tags")?;
        for id in walk.take(MOST_COMMITS) {
            let root = repository.find_commit(id?)?.tree()?;
            // A shared base may be anywhere in the commit.
            let own = tree::entry(&root, &format!("{}/{part}", source.path))?.map(|entry| entry.id());
            if !tried.insert(if source.copies_bases { Some(root.id()) } else { own }) {
                continue;
            }
            // A state that is over a limit was never rendered.
            let Ok(Some(files)) = read_part(repository, &root, source, part) else { continue };
            if is_wanted(&files) {
                return Ok(Some(files));
            }
        }
        Ok(None)
    }
}
