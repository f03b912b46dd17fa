//! The gate for a site branch. Whatever it cannot vouch for fails.

use std::collections::BTreeSet;

use anyhow::{Context, Result, bail};
use serde::Serialize;
use tenantry_domain::release::ReleaseTag;

use crate::git::{Git, Id};
use crate::layout::{Env, OWNER, Tree};
use crate::refs::Target;
use crate::secrets;

#[derive(Serialize)]
pub struct Checked {
    pub target: String,
    pub base: ReleaseTag,
    pub envs: BTreeSet<Env>,
    pub problems: Vec<Problem>,
}

#[derive(Serialize)]
pub struct Problem {
    pub kind: Kind,
    pub path: String,
    pub detail: String,
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    RenderError,
    ForeignEnv,
    PlainTextSecret,
    ChartEdited,
}

impl std::fmt::Display for Problem {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{}: {}", self.path, self.detail)
    }
}

impl Git {
    /// Checks the work tree, which is a pull request's in CI. On `main` or another site's branch, it checks
    /// the branch of `target` instead.
    pub fn check(&self, target: Option<Target>) -> Result<Checked> {
        let (head, tree) = (self.commit_of("HEAD")?.context("there is no commit yet")?, self.work_tree()?);
        let branch = self.current_branch()?;
        let on_site = branch.as_ref().and_then(|name| name.parse::<Target>().ok().filter(|it| &it.branch() == name));
        let target = match target.or(on_site.clone()) {
            Some(target) => target,
            None => self.only_owner(&tree)?,
        };
        if branch.as_deref() == Some(crate::refs::MAIN) || on_site.is_some_and(|it| it.name != target.name) {
            let tip = self.site(&target)?.branch.tip;
            return self.check_tree(&target, &tip, &self.tree(&tip)?);
        }
        self.check_tree(&target, &head, &tree)
    }

    fn only_owner(&self, tree: &Tree) -> Result<Target> {
        let owners = tree.envs().iter().map(|env| self.owner(tree, env)).collect::<Result<BTreeSet<_>>>()?;
        match Vec::from_iter(owners.into_iter().flatten()).as_slice() {
            [only] => only.parse(),
            _ => bail!("this is not a site's branch; name the target"),
        }
    }

    pub(crate) fn check_tree(&self, target: &Target, commit: &Id, tree: &Tree) -> Result<Checked> {
        let (base, base_commit) =
            self.base(commit)?.context("no release tag is in its history; run `git fetch --tags`")?;
        let (envs, mut problems) = (self.owned(tree, target)?, Vec::new());
        let mut add = |kind, path: String, detail: String| problems.push(Problem { kind, path, detail });

        for env in tree.envs().difference(&envs) {
            let fix = format!("remove it, or if it is {0}'s, write {0} in its file {OWNER}", target.name);
            add(Kind::ForeignEnv, env.folder(), format!("a foreign env; {fix}"));
        }
        for path in self.edited_charts(commit, &base_commit, tree)? {
            add(
                Kind::ChartEdited,
                path,
                format!("edited on the site branch; put back {base}'s, change it on main, and backport"),
            );
        }
        for path in tree.0.keys() {
            for (line, what) in secrets::find(path, &self.read(tree, path)?.unwrap_or_default()) {
                add(
                    Kind::PlainTextSecret,
                    format!("{path}:{line}"),
                    format!("{what} is a plain-text secret; encrypt it with SOPS"),
                );
            }
        }
        if envs.is_empty() {
            add(Kind::RenderError, "charts".into(), format!("{} owns no env, so nothing was rendered", target.name));
        }
        for (env, complaint) in self.render(tree, &envs)?.into_iter().filter_map(|(env, it)| Some((env, it.err()?))) {
            add(Kind::RenderError, env.folder(), format!("does not render:\n{complaint}"));
        }
        Ok(Checked { target: target.name.clone(), base, envs, problems })
    }

    /// The charts, helmfiles and common values of `tree` that no release tag accounts for.
    pub(crate) fn edited_charts(&self, commit: &Id, base: &Id, tree: &Tree) -> Result<BTreeSet<String>> {
        let released = self.tree(&self.released_tree(commit, base)?)?;
        Ok(&tree.shared_differences(&self.tree(base)?) & &tree.shared_differences(&released))
    }
}
