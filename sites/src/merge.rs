//! Bringing a tag and a site's values together in a work tree, and pruning the envs of others again.

use std::collections::BTreeSet;

use anyhow::{Result, bail};

use crate::git::{Git, Id};
use crate::layout::Env;
use crate::refs::Target;

/// With renames, Git takes a pruned env for the origin of the site's own, and merges another customer's changes into
/// it. Before 2.50, only this strategy can do without them.
pub const WITHOUT_RENAMES: [&str; 2] = ["--strategy=recursive", "--strategy-option=no-renames"];

impl Git {
    /// Runs a merge or a cherry-pick that does not commit, and returns whether it left conflicts.
    pub(crate) fn combine(&self, command: &[&str]) -> Result<bool> {
        // The user's settings must not choose a side.
        let options = format!("branch.{}.mergeOptions=", self.current_branch()?.unwrap_or("HEAD".into()));
        let settings = ["-c", "rerere.enabled=false", "-c", "merge.directoryRenames=false", "-c", &options];
        let output = self.output(&[&settings, command].concat(), b"")?;
        let has_conflicts = !self.conflicts()?.is_empty();
        if !output.status.success() && !has_conflicts {
            bail!("git {} failed: {}", command[0], String::from_utf8_lossy(&output.stderr).trim());
        }
        Ok(has_conflicts)
    }

    pub(crate) fn conflicts(&self) -> Result<BTreeSet<String>> {
        let stages = self.records(&["ls-files", "-z", "--unmerged"])?;
        Ok(stages.iter().filter_map(|stage| Some(stage.split_once('\t')?.1.to_owned())).collect())
    }

    pub(crate) fn indexed_envs(&self) -> Result<BTreeSet<Env>> {
        Ok(self.records(&["ls-files", "-z"])?.iter().filter_map(|path| Env::of(path)).collect())
    }

    /// With the site checked out.
    pub(crate) fn merge_tag(&self, tag: &Id) -> Result<()> {
        self.combine(&[&["merge", "--no-commit", "--no-ff"], &WITHOUT_RENAMES[..], &[tag]].concat()).map(drop)
    }

    /// With the new tag checked out: applies, as one change, all that `site` has beyond its release tags.
    pub(crate) fn replay(&self, site: &Id, base: &Id) -> Result<()> {
        let released = self.passing_commit(&self.released_tree(site, base)?, &[])?;
        // Where a conflict between two tags was resolved by hand, the site has no change of its own.
        let own = self.scratch(&released)?;
        let (tree, edited) = (self.tree(site)?, self.edited_charts(site, base, &self.tree(site)?)?);
        own.run(&["read-tree", "--reset", "-u", site])?;
        for path in tree.shared_differences(&self.tree(&released)?).difference(&edited) {
            own.run(&["--literal-pathspecs", "reset", "--quiet", &released, "--", path])?;
        }
        let change = self.passing_commit(&own.id(&["write-tree"])?, &[&released])?;
        self.combine(&[&["cherry-pick", "--no-commit"], &WITHOUT_RENAMES[..], &[&change]].concat()).map(drop)
    }

    /// Leaves the envs that `site` had, and new ones that `tag` gives to its target. Returns what it did, in words.
    pub(crate) fn prune(&self, target: &Target, site: &Id, tag: &Id) -> Result<Vec<String>> {
        let (had, released) = (self.tree(site)?.envs(), self.tree(tag)?);
        let others = &released.envs() - &self.owned(&released, target)?;
        let mut pruned = &(&others - &had) & &self.indexed_envs()?;
        // Another target's env can have the name of one of the site's. One that the site took over from its base has not.
        let earlier = self.base(site)?.map(|(_, base)| self.tree(&base)).transpose()?.unwrap_or_default().envs();
        for env in others.intersection(&had) {
            pruned.extend((!earlier.contains(env) || self.owner(&released, env)?.is_some()).then(|| env.clone()));
        }
        self.remove_envs(&pruned)?;
        // That `main` has dropped its copy of an env is no reason for the site to lose its values.
        for env in had.iter().filter(|env| pruned.contains(env) || !released.envs().contains(env)) {
            self.run(&["--literal-pathspecs", "checkout", site, "--", &env.folder()])?;
        }
        Ok(pruned.iter().map(|env| format!("the tag's {env} is another target's, and stays out")).collect())
    }
}
