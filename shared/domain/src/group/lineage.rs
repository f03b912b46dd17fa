//! Which versions of a group led to which.
//!
//! A version follows from the one before it, unless a rollback made it: such a copy stands for the version that it
//! copies, and the versions between are no longer its ancestors. Whatever path takes a tenant from one version to
//! another therefore knows what to take back, and which upgrade to make up for.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::model::ids::{AppDir, RepositoryName};
use crate::model::limits::VERSIONS_REMEMBERED;
use crate::model::part::Part;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Lineage {
    /// Oldest first, as are the upgrades.
    copies: Vec<Copied>,
    upgrades: Vec<Upgraded>,
    /// The versions that got through the waves.
    passed: BTreeSet<u64>,
}

/// A version that a rollback made.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Copied {
    pub version: u64,
    pub of: u64,
    /// The apps that it has from another version than `of`.
    pub apps: BTreeMap<AppDir, u64>,
    /// The same for the tags of images that a `tenantry.yaml` names, since other apps may share those.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub images: BTreeMap<RepositoryName, u64>,
}

/// The rollout of version `at` brought running apps to the template and values of version `to`.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
struct Upgraded {
    at: u64,
    to: u64,
}

fn push_bounded<T>(list: &mut Vec<T>, item: T) {
    list.push(item);
    list.drain(..list.len().saturating_sub(VERSIONS_REMEMBERED));
}

impl Lineage {
    pub fn add_copy(&mut self, copy: Copied) {
        push_bounded(&mut self.copies, copy);
    }

    pub fn add_upgrade(&mut self, at: u64, to: u64) {
        self.upgrades.retain(|upgrade| upgrade.at != at);
        push_bounded(&mut self.upgrades, Upgraded { at, to });
    }

    pub fn add_passed(&mut self, version: u64) {
        self.passed.insert(version);
        if self.passed.len() > VERSIONS_REMEMBERED {
            self.passed.pop_first();
        }
    }

    pub fn passed(&self) -> &BTreeSet<u64> {
        &self.passed
    }

    pub fn copy(&self, version: u64) -> Option<&Copied> {
        self.copies.binary_search_by_key(&version, |copy| copy.version).ok().map(|index| &self.copies[index])
    }

    /// Whether `to` follows from `from` with no rollback and no upgrade between.
    pub fn is_straight(&self, from: u64, to: u64) -> bool {
        let mut turns = self.copies.iter().map(|copy| copy.version).chain(self.upgrades.iter().map(|it| it.at));
        from <= to && !turns.any(|version| from < version && version <= to)
    }

    /// Whether a rollback has taken back any of what `version` has.
    pub fn has_undone(&self, version: u64) -> bool {
        let lacks_some = |copy: &Copied| {
            let (apps, images) = (copy.apps.keys().map(Subject::App), copy.images.keys().map(Subject::Image));
            let mut subjects = apps.chain(images).chain([Subject::Group]);
            subjects.any(|subject| !Line { lineage: self, subject }.includes(copy.version, version))
        };
        self.copies.iter().filter(|copy| copy.version > version).any(lacks_some)
    }

    /// A rollback of one app gives each folder a line of its own.
    pub fn line<'a>(&'a self, part: &'a Part) -> Line<'a> {
        Line { lineage: self, subject: part.dir().map_or(Subject::Group, Subject::App) }
    }

    pub fn image_line<'a>(&'a self, repository: &'a RepositoryName) -> Line<'a> {
        Line { lineage: self, subject: Subject::Image(repository) }
    }
}

#[derive(Clone, Copy)]
enum Subject<'a> {
    Group,
    App(&'a AppDir),
    Image(&'a RepositoryName),
}

/// The lineage as one folder or one image has it.
#[derive(Clone, Copy)]
pub struct Line<'a> {
    lineage: &'a Lineage,
    subject: Subject<'a>,
}

impl Line<'_> {
    /// The saved version that `version` is, or is a copy of.
    pub fn original(self, mut version: u64) -> u64 {
        while let Some(copy) = self.lineage.copy(version) {
            let own = match self.subject {
                Subject::Group => None,
                Subject::App(dir) => copy.apps.get(dir),
                Subject::Image(repository) => copy.images.get(repository),
            };
            version = own.copied().unwrap_or(copy.of);
        }
        version
    }

    /// `version` and those that led to it, as originals, newest first.
    pub fn ancestors(self, version: u64) -> impl Iterator<Item = u64> {
        let before = move |&version: &u64| (version > 1).then(|| self.original(version - 1));
        std::iter::successors(Some(self.original(version)), before)
    }

    /// Whether `version` is `earlier`, or follows from it.
    pub fn includes(self, version: u64, earlier: u64) -> bool {
        let (mut version, earlier) = (self.original(version), self.original(earlier));
        // From one copy to the next, since each version between follows from the one before it.
        for copy in self.lineage.copies.iter().rev() {
            if earlier < copy.version && copy.version < version {
                version = self.original(copy.version);
            }
        }
        earlier <= version
    }

    /// The newest version that both follow from.
    pub fn fork(self, one: u64, other: u64) -> u64 {
        self.ancestors(one).find(|&ancestor| self.includes(other, ancestor)).unwrap_or(0)
    }

    /// The version of the last upgrade that `version` includes.
    pub fn last_upgrade(self, version: u64) -> Option<u64> {
        self.lineage.upgrades.iter().rev().find(|upgrade| self.includes(version, upgrade.at)).map(|upgrade| upgrade.to)
    }

    /// The version of the last upgrade that `to` includes and `from` does not.
    pub fn upgrade_between(self, from: u64, to: u64) -> Option<u64> {
        let fork = self.fork(from, to);
        let later = self.lineage.upgrades.iter().rev().take_while(|upgrade| upgrade.at > fork);
        later.filter(|upgrade| self.includes(to, upgrade.at)).map(|upgrade| upgrade.to).next()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// 2 is an upgrade, 4 rolls back to 1, 5 is a save, and 6 is 5 with `auth` as in 3.
    fn lineage() -> Lineage {
        let mut lineage = Lineage::default();
        lineage.add_upgrade(2, 2);
        lineage.add_copy(Copied { version: 4, of: 1, apps: BTreeMap::new(), images: BTreeMap::new() });
        lineage.add_copy(Copied {
            version: 6,
            of: 5,
            apps: [("auth".parse().unwrap(), 3)].into(),
            images: BTreeMap::new(),
        });
        lineage
    }

    #[test]
    fn a_copy_stands_for_its_original() {
        let (lineage, auth) = (lineage(), Part::App("auth".parse().unwrap()));
        for (part, version, ancestors) in
            [(&Part::Base, 4, vec![1]), (&Part::Base, 7, vec![7, 5, 1]), (&auth, 7, vec![7, 3, 2, 1])]
        {
            assert_eq!(Vec::from_iter(lineage.line(part).ancestors(version)), ancestors);
        }
        let base = lineage.line(&Part::Base);
        assert_eq!([base.includes(5, 4), base.includes(5, 3), base.includes(4, 5)], [true, false, false]);
        assert_eq!([base.fork(3, 7), base.fork(6, 7)], [1, 5]);
    }

    #[test]
    fn an_upgrade_is_made_up_for_unless_it_was_rolled_back() {
        let (lineage, auth) = (lineage(), Part::App("auth".parse().unwrap()));
        let base = lineage.line(&Part::Base);
        assert_eq!([(1, 3), (2, 3), (1, 5)].map(|(from, to)| base.upgrade_between(from, to)), [Some(2), None, None]);
        assert_eq!(lineage.line(&auth).upgrade_between(5, 6), Some(2));
        assert_eq!(
            [(2, 3), (1, 2), (3, 4), (3, 2)].map(|(a, b)| lineage.is_straight(a, b)),
            [true, false, false, false]
        );
    }
}
