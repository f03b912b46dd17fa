//! The layers and envs of a tree: `charts/<layer>/values/<env>/`.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde::{Serialize, Serializer};
use tempfile::TempDir;

use crate::git::{Git, Id};
use crate::refs::Target;

pub const COMMON: &str = "common";
/// In an env's folder. It holds the name of the target.
pub const OWNER: &str = "OWNER";

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Env {
    pub layer: String,
    pub name: String,
}

impl Env {
    /// The env that holds `path`. `common` is none.
    pub fn of(path: &str) -> Option<Self> {
        match path.splitn(5, '/').collect::<Vec<_>>()[..] {
            ["charts", layer, "values", name, _] if name != COMMON => {
                Some(Self { layer: layer.into(), name: name.into() })
            }
            _ => None,
        }
    }

    pub fn folder(&self) -> String {
        format!("charts/{}/values/{}", self.layer, self.name)
    }
}

impl std::fmt::Display for Env {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{}/{}", self.layer, self.name)
    }
}

impl Serialize for Env {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// Each file's `<mode> <type> <id>`, by its path.
#[derive(Clone, Default)]
pub struct Tree(pub BTreeMap<String, String>);

impl Tree {
    pub fn envs(&self) -> BTreeSet<Env> {
        self.0.keys().filter_map(|path| Env::of(path)).collect()
    }

    /// Those that have a helmfile.
    pub fn layers(&self) -> BTreeSet<&str> {
        let places = self.0.keys().filter_map(|path| path.strip_prefix("charts/")?.split_once('/'));
        places.filter(|(_, rest)| rest.starts_with("helmfile.")).map(|(layer, _)| layer).collect()
    }

    /// The files under `charts/` that are in no env and differ from `other`'s.
    pub fn shared_differences(&self, other: &Self) -> BTreeSet<String> {
        let shared =
            self.0.keys().chain(other.0.keys()).filter(|path| path.starts_with("charts/") && Env::of(path).is_none());
        shared.filter(|path| self.0.get(*path) != other.0.get(*path)).cloned().collect()
    }

    pub fn only(&self, paths: &BTreeSet<String>) -> Self {
        Self(
            self.0
                .iter()
                .filter(|(path, _)| paths.contains(*path))
                .map(|(path, it)| (path.clone(), it.clone()))
                .collect(),
        )
    }

    /// As `git update-index -z --index-info` reads it.
    pub fn index_info(&self) -> String {
        self.0.iter().map(|(path, entry)| format!("{entry}\t{path}\0")).collect()
    }

    /// These files, with the envs of `site` in the place of their own.
    pub fn with_envs_of(&self, site: &Self) -> Self {
        let shared = self.0.iter().filter(|(path, _)| Env::of(path).is_none());
        let own = site.0.iter().filter(|(path, _)| Env::of(path).is_some());
        Self(shared.chain(own).map(|(path, entry)| (path.clone(), entry.clone())).collect())
    }
}

impl Git {
    pub(crate) fn tree(&self, id: &Id) -> Result<Tree> {
        let records = self.records(&["ls-tree", "-r", "-z", "--full-tree", id])?;
        Ok(Tree(
            records
                .iter()
                .filter_map(|it| it.split_once('\t'))
                .map(|(entry, path)| (path.into(), entry.into()))
                .collect(),
        ))
    }

    /// `None` if there is no such file.
    pub(crate) fn read(&self, tree: &Tree, path: &str) -> Result<Option<String>> {
        let blob = tree.0.get(path).and_then(|entry| Some(entry.split_once(" blob ")?.1));
        blob.map(|id| self.run(&["cat-file", "blob", id])).transpose()
    }

    /// The files as they are in the work tree, committed or not, less the ignored ones.
    pub(crate) fn work_tree(&self) -> Result<Tree> {
        let paths = self.bytes(&["ls-files", "-z", "--cached", "--others", "--exclude-standard"], b"")?;
        let folder = TempDir::new()?;
        let git = self.with_index_in(&folder);
        git.run(&["read-tree", "HEAD"])?;
        let committed = git.bytes(&["ls-files", "-z"], b"")?;
        git.bytes(&["update-index", "--add", "--remove", "--replace", "-z", "--stdin"], &[committed, paths].concat())?;
        self.tree(&git.id(&["write-tree"])?)
    }

    /// The target that the env's `OWNER` file names.
    pub(crate) fn owner(&self, tree: &Tree, env: &Env) -> Result<Option<String>> {
        let text = self.read(tree, &format!("{}/{OWNER}", env.folder()))?;
        Ok(text.map(|text| text.trim_start_matches('\u{feff}').trim().to_owned()))
    }

    /// An env without an `OWNER` file belongs to the target of its own name.
    pub(crate) fn owned(&self, tree: &Tree, target: &Target) -> Result<BTreeSet<Env>> {
        let mut owned = BTreeSet::new();
        for env in tree.envs() {
            if self.owner(tree, &env)?.as_ref().unwrap_or(&env.name) == &target.name {
                owned.insert(env);
            }
        }
        Ok(owned)
    }

    /// Removes envs from the index and the work tree, with any conflicts in them.
    pub(crate) fn remove_envs<'a>(&self, envs: impl IntoIterator<Item = &'a Env>) -> Result<()> {
        let remove =
            |env: &Env| self.run(&["--literal-pathspecs", "rm", "-rfq", "--ignore-unmatch", "--", &env.folder()]);
        envs.into_iter().try_for_each(|env| remove(env).map(drop))
    }
}
