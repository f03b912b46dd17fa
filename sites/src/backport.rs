//! Carrying a commit of `main` to each line that has a site, as a new fix tag.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};
use tenantry_domain::join;
use tenantry_domain::release::{ReleaseTag, Stamp};

use crate::fixes::PICKED_FROM;
use crate::git::{Git, Id};
use crate::merge::WITHOUT_RENAMES;
use crate::outcome::{Mode, NewTag, Outcome};
use crate::refs::{MAIN, Site};
use crate::render::require_success;

pub struct Backport {
    pub commit: String,
    /// Only this line.
    pub line: Option<ReleaseTag>,
    /// For that line, a commit in which someone has resolved the conflict.
    pub resolved: Option<String>,
}

impl Git {
    pub fn backport(&self, Backport { commit, line: only, resolved }: &Backport, mode: Mode) -> Result<Outcome> {
        self.require_ready(mode)?;
        let find = |name: &String| self.commit_of(name)?.with_context(|| format!("there is no commit {name}"));
        let (source, resolved) = (find(commit)?, resolved.as_ref().map(find).transpose()?);
        ensure!(self.contains(&self.main()?.tip, &source)?, "{source:.7} is not on {MAIN}; a fix lands there first");
        if let Some(only) = only {
            self.release(only.line())?;
        }

        let (tags, mut outcome) = (self.releases(None)?, Outcome::default());
        let mut sites: BTreeMap<ReleaseTag, Vec<Site>> = BTreeMap::new();
        for site in self.sites()? {
            match self.base(&site.branch.tip)? {
                Some((base, _)) => sites.entry(base.line()).or_default().push(site),
                None => outcome.warnings.push(format!("{} has no release tag in its history", site.branch.name)),
            }
        }
        for &line in tags.keys().filter(|tag| tag.fix.is_none() && only.is_none_or(|only| only.line() == **tag)) {
            let Some(sites) = sites.get(&line) else {
                outcome.notes.push(format!("{line} is skipped: it has no site"));
                continue;
            };
            let latest = line.newer_fix(tags.keys().copied()).unwrap_or(line);
            let held = self.releases(Some(&tags[&latest]))?;
            if let Some(lost) = tags.keys().find(|tag| tag.line() == line && !held.contains_key(tag)) {
                bail!("{latest} does not contain {lost}; merge the two, and give that the next fix tag by hand");
            }
            let Some(commit) = self.pick(&source, (latest, &tags[&latest]), resolved.as_ref())? else {
                outcome.notes.push(format!("{line} is skipped: {latest} has the fix"));
                outcome.also_push_tag(latest);
                continue;
            };
            let tag = line.with_fix(Stamp::after(latest.fix, self.today()?));
            for Site { target, branch } in sites {
                let tree = self.tree(&commit)?.with_envs_of(&self.tree(&branch.tip)?);
                let renders = self.render(&tree, &self.owned(&tree, target)?)?;
                require_success(&renders).with_context(|| format!("no tag was made: with the fix, {}", branch.name))?;
                outcome.notes.push(format!(
                    "{} renders, and gets it with `tenantry site upgrade {} {tag}`",
                    branch.name, target.name
                ));
            }
            let subject = self.run(&["log", "-1", "--no-show-signature", "--format=%s", &source])?;
            let message = format!("{subject}\n\nSource: {source}\nPrevious: {latest}\n");
            outcome.tags.push(NewTag { name: tag.to_string(), commit, message });
        }
        self.carry_out(&outcome, mode).map(|()| outcome)
    }

    /// `None` if `start` has the fix, by its history or by its content.
    fn pick(&self, source: &Id, (tag, start): (ReleaseTag, &Id), resolved: Option<&Id>) -> Result<Option<Id>> {
        if self.has_fix(start, source)? {
            return Ok(None);
        }
        let scratch = self.scratch(start)?;
        if let Some(resolved) = resolved {
            let parent = self.commit_of(&format!("{resolved}^"))?;
            ensure!(parent.as_ref() == Some(start), "--resolved must be one commit on top of {tag}");
            scratch.run(&["read-tree", "--reset", "-u", resolved])?;
        } else {
            let conflicts = scratch.combine(
                &[&["cherry-pick", "--no-commit", "--mainline=1"], &WITHOUT_RENAMES[..], &[source]].concat(),
            )?;
            // An env that is newer than the line has nothing there to fix.
            let known = self.tree(start)?.envs();
            scratch.remove_envs(&scratch.indexed_envs()?.difference(&known).cloned().collect::<Vec<_>>())?;
            ensure!(
                !conflicts || scratch.conflicts()?.is_empty(),
                "no tag was made: the fix conflicts with {tag} in {}. Resolve it after `git switch --detach {tag} && git \
                 cherry-pick {source:.7}`, then run this again with `--line {} --resolved HEAD`",
                join(scratch.conflicts()?),
                tag.line()
            );
        }
        if scratch.answer(&["diff", "--cached", "--quiet"])?.is_some() {
            return Ok(None);
        }
        let message = self.run(&["log", "-1", "--no-show-signature", "--format=%B", source])?;
        let message = format!("{message}\n\n{PICKED_FROM}{source})\n");
        let author = self.run(&["log", "-1", "--no-show-signature", "--format=--author=%an <%ae>", source])?;
        scratch.bytes(&["commit", "--quiet", &author, "--file=-"], message.as_bytes())?;
        scratch.commit_of("HEAD")
    }
}
