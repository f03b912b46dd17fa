//! What branches and tags say: the sites, their lines, and their shipments.

use std::collections::{BTreeMap, BTreeSet};
use std::str::FromStr;

use anyhow::{Context, Result, bail, ensure};
use tenantry_domain::join;
use tenantry_domain::release::{ReleaseTag, Stamp};

use crate::git::{Git, Id};

pub const MAIN: &str = "main";
const KINDS: [&str; 2] = ["project", "internal"];

/// A name, perhaps with `project/` or `internal/` in front.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Target {
    pub(crate) name: String,
    kind: Option<&'static str>,
}

pub fn is_name(text: &str) -> bool {
    text.len() <= 63
        && text.starts_with(|c: char| c.is_ascii_alphanumeric())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
}

impl FromStr for Target {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let prefixed =
            KINDS.into_iter().find_map(|kind| Some((Some(kind), text.strip_prefix(kind)?.strip_prefix('/')?)));
        let (kind, name) = prefixed.unwrap_or((None, text));
        ensure!(is_name(name), "name a target with letters, digits, `-` and `_`, perhaps after project/ or internal/");
        Ok(Self { name: name.to_owned(), kind })
    }
}

impl Target {
    pub(crate) fn branch(&self) -> String {
        format!("{}/{}", self.kind.unwrap_or(KINDS[0]), self.name)
    }

    pub(crate) fn deploy_tag(&self, stamp: Stamp) -> String {
        format!("deploy/{}/{stamp}", self.name)
    }
}

#[derive(Clone)]
pub struct Branch {
    pub name: String,
    /// The local branch's, or the remote's if that is ahead.
    pub tip: Id,
    pub local: Option<Id>,
    pub remote: Option<Id>,
}

pub struct Site {
    pub target: Target,
    pub branch: Branch,
}

impl Git {
    /// `origin`, or else the only remote.
    pub(crate) fn remote(&self) -> Result<Option<String>> {
        let names = self.run(&["remote"])?;
        Ok(names.lines().find(|name| *name == "origin" || *name == names).map(str::to_owned))
    }

    /// The names under `prefix`, less it, each with its commit.
    fn refs(&self, prefix: &str, filter: &[&str]) -> Result<BTreeMap<String, Id>> {
        let format = "--format=%(refname) %(if)%(*objectname)%(then)%(*objectname)%(else)%(objectname)%(end)";
        let lines = self.run(&[&["for-each-ref", format], filter, &[prefix]].concat())?;
        let refs = lines.lines().filter_map(|line| line.strip_prefix(prefix)?.split_once(' '));
        Ok(refs.map(|(name, id)| (name.to_owned(), Id::new(id))).collect())
    }

    pub(crate) fn branch(&self, name: &str) -> Result<Option<Branch>> {
        let local = self.commit_of(&format!("refs/heads/{name}"))?;
        let remote = self
            .remote()?
            .map(|remote| self.commit_of(&format!("refs/remotes/{remote}/{name}")))
            .transpose()?
            .flatten();
        let tip = match (&local, &remote) {
            (Some(local), Some(remote)) if self.contains(remote, local)? => remote,
            (Some(tip), _) | (None, Some(tip)) => tip,
            (None, None) => return Ok(None),
        };
        Ok(Some(Branch { name: name.to_owned(), tip: tip.clone(), local, remote }))
    }

    pub(crate) fn main(&self) -> Result<Branch> {
        self.branch(MAIN)?.with_context(|| format!("there is no branch {MAIN}"))
    }

    /// Also those that were fetched and never checked out.
    pub(crate) fn targets(&self) -> Result<BTreeSet<Target>> {
        let mut names = self.refs("refs/heads/", &[])?;
        if let Some(remote) = self.remote()? {
            names.extend(self.refs(&format!("refs/remotes/{remote}/"), &[])?);
        }
        Ok(names.keys().filter_map(|name| name.parse::<Target>().ok()).filter(|it| it.kind.is_some()).collect())
    }

    pub(crate) fn site(&self, wanted: &Target) -> Result<Site> {
        let all = self.targets()?;
        let is_it = |it: &&Target| it.name == wanted.name && wanted.kind.is_none_or(|kind| it.kind == Some(kind));
        let target = match all.iter().filter(is_it).collect::<Vec<_>>()[..] {
            [only] => only.clone(),
            [] if all.is_empty() => bail!("there is no site {}, and no other; `git fetch` may bring it", wanted.name),
            [] => bail!("there is no site {}; the sites are {}", wanted.name, join(all.iter().map(Target::branch))),
            _ => bail!("both project/{0} and internal/{0} exist; name one of them", wanted.name),
        };
        let branch = self.branch(&target.branch())?.context("the site's branch has just gone")?;
        Ok(Site { target, branch })
    }

    pub(crate) fn sites(&self) -> Result<Vec<Site>> {
        self.targets()?.iter().map(|target| self.site(target)).collect()
    }

    /// All, or those in the history of a commit.
    pub(crate) fn releases(&self, within: Option<&Id>) -> Result<BTreeMap<ReleaseTag, Id>> {
        let filter = within.map(|commit| format!("--merged={commit}"));
        let tags = self.refs("refs/tags/", filter.as_deref().as_slice())?;
        // A version that someone tagged on a site's branch would vouch for that site's own edits.
        let tips = self.branch(MAIN)?.into_iter().flat_map(|main| [main.local, main.remote]).flatten();
        let on_main = Vec::from_iter(tips.map(|tip| format!("--merged={tip}")));
        let on_main = self.refs("refs/tags/", &Vec::from_iter(on_main.iter().map(String::as_str)))?;
        let tags = tags.into_iter().filter_map(|(name, id)| Some((name.parse::<ReleaseTag>().ok()?, id)));
        Ok(tags.filter(|(tag, _)| on_main.contains_key(&tag.line().to_string())).collect())
    }

    pub(crate) fn release(&self, tag: ReleaseTag) -> Result<Id> {
        let mut all = self.releases(None)?;
        all.remove(&tag).with_context(|| {
            format!("there is no tag {tag} of a line on {MAIN}; the latest are {}", join(all.keys().rev().take(5)))
        })
    }

    /// The latest release tag in the history of `commit`.
    pub(crate) fn base(&self, commit: &Id) -> Result<Option<(ReleaseTag, Id)>> {
        Ok(self.releases(Some(commit))?.pop_last())
    }

    pub(crate) fn shipments(&self, target: &Target) -> Result<BTreeMap<Stamp, Id>> {
        let tags = self.refs(&format!("refs/tags/deploy/{}/", target.name), &[])?;
        Ok(tags.into_iter().filter_map(|(name, id)| Some((Stamp::parse(&name)?, id))).collect())
    }

    /// What the release tags in the history of `commit` come to together. That is its base, unless it also has fixes
    /// that the base lacks. Where those conflict with the base, the tree has markers.
    pub(crate) fn released_tree(&self, commit: &Id, base: &Id) -> Result<Id> {
        let mut merged = base.clone();
        for (_, fix) in self.releases(Some(commit))?.into_iter().rev().filter(|(tag, _)| tag.fix.is_some()) {
            if !self.contains(&merged, &fix)? && !self.fixes_missing_from(base, &fix)?.is_empty() {
                let output = self.output(&["merge-tree", "--write-tree", &merged, &fix], b"")?;
                ensure!(
                    matches!(output.status.code(), Some(0 | 1)),
                    "git merge-tree failed; it needs Git 2.38 or later"
                );
                let tree = Id::new(String::from_utf8_lossy(&output.stdout).lines().next().unwrap_or_default());
                merged = self.passing_commit(&tree, &[&merged, &fix])?;
            }
        }
        self.id(&["rev-parse", &format!("{merged}^{{tree}}")])
    }
}
