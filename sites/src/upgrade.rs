//! Moving a site to another tag. It is tried in a scratch work tree, and reaches the user's only to show a conflict.

use std::collections::BTreeSet;
use std::fs;

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};
use tenantry_domain::join;
use tenantry_domain::release::ReleaseTag;

use crate::git::{Git, Id};
use crate::masking::diff;
use crate::outcome::{Mode, Move, Outcome};
use crate::refs::{Branch, Site, Target};
use crate::render::require_success;

/// Beside `MERGE_HEAD`, and only while an upgrade waits for a person.
const STOPPED: &str = "TENANTRY_UPGRADE";

#[derive(Serialize, Deserialize)]
pub struct Stopped {
    branch: String,
    tag: String,
    is_rebase: bool,
    tip: Id,
    local: Option<Id>,
    /// The branch or the commit that was checked out before.
    came_from: String,
    conflicts: BTreeSet<String>,
    /// The length of `HEAD`'s log. It tells this stop from a later checkout of the same commit.
    moves: String,
}

struct Upgrade {
    site: Site,
    tag: ReleaseTag,
    commit: Id,
    is_rebase: bool,
}

impl Upgrade {
    /// What must be checked out for [`Git::start`].
    fn ground(&self) -> &Id {
        if self.is_rebase { &self.commit } else { &self.site.branch.tip }
    }
}

impl Git {
    pub fn upgrade(&self, target: &Target, tag: ReleaseTag, is_rebase: bool, mode: Mode) -> Result<Outcome> {
        self.require_ready(mode)?;
        let upgrade = Upgrade { site: self.site(target)?, tag, commit: self.release(tag)?, is_rebase };
        let Site { target, branch: Branch { name, tip, remote, .. } } = &upgrade.site;
        let (base, _) = self.base(tip)?.with_context(|| format!("{name} has no release tag in its history"))?;
        ensure!(tag >= base, "{name} is at {base}, which is later; to go back, ship an earlier deploy tag");
        if tag == base && !is_rebase {
            let mut outcome = Outcome { notes: vec![format!("{name} has {tag} already")], ..Outcome::default() };
            outcome.also_push_tag(tag);
            outcome.also_push_branch(&upgrade.site.branch);
            return self.carry_out(&outcome, mode).map(|()| outcome);
        }
        let mut held = self.shipments(target)?.into_values().map(|shipped| self.contains(&shipped, tip));
        ensure!(
            !is_rebase || held.any(|holds| holds.is_ok_and(|holds| holds)),
            "--rebase rewrites {name}, and no deploy tag holds it as it is; run `tenantry site export {}` first",
            target.name
        );
        if let Some(remote) = remote.as_ref().filter(|_| is_rebase) {
            ensure!(self.contains(tip, remote)?, "the remote's {name} has commits that this one lacks; run `git pull`");
        }

        let scratch = self.scratch(upgrade.ground())?;
        let notes = scratch.start(&upgrade)?;
        let conflicts = scratch.conflicts()?;
        if conflicts.is_empty() {
            let mut outcome = scratch.review(&upgrade, notes).context("nothing was changed")?;
            outcome.branch = Some(scratch.conclude(&upgrade)?);
            return self.carry_out(&outcome, mode).map(|()| outcome);
        }
        let (files, warnings) =
            (join(&conflicts), self.lost_fixes(&upgrade)?.iter().map(|it| format!("\n{it}")).collect::<String>());
        ensure!(mode != Mode::DryRun, "{tag} would conflict with {name} in {files}{warnings}");
        self.stop(&upgrade, conflicts)?;
        bail!(
            "{tag} conflicts with {name} in {files}. Resolve and `git add` each, then run `tenantry site upgrade --continue`, \
             or run `tenantry site upgrade --abort`{warnings}"
        )
    }

    fn start(&self, Upgrade { site: Site { target, branch }, commit, is_rebase, .. }: &Upgrade) -> Result<Vec<String>> {
        match self.base(&branch.tip)?.filter(|_| *is_rebase) {
            Some((_, base)) => self.replay(&branch.tip, &base)?,
            None => self.merge_tag(commit)?,
        }
        self.prune(target, &branch.tip, commit)
    }

    /// Renders what is staged, and compares it with the site as it was.
    fn review(&self, upgrade: &Upgrade, mut notes: Vec<String>) -> Result<Outcome> {
        let Upgrade { site: Site { target, branch }, tag, commit, .. } = upgrade;
        let (before, after) = (self.tree(&branch.tip)?, self.tree(&self.id(&["write-tree"])?)?);
        let renders = self.render(&after, &after.envs())?;
        require_success(&renders).with_context(|| format!("at {tag}"))?;
        let diff = diff(&self.render(&before, &before.envs())?, &renders, &self.plain_words([&before, &after])?);
        notes.extend(diff.is_empty().then(|| "the rendered manifests do not change".to_owned()));

        let mut warnings = self.lost_fixes(upgrade)?;
        let differing = join(after.shared_differences(&self.tree(commit)?));
        warnings.extend((!differing.is_empty()).then(|| format!("these files are not as in {tag}: {differing}")));
        let has_env = |layer: &str| after.envs().iter().any(|env| env.layer == layer);
        for layer in (&after.layers() - &before.layers()).into_iter().filter(|layer| !has_env(layer)) {
            warnings.push(format!("{tag} adds the layer {layer}, in which {} has no env yet", target.name));
        }
        let mut outcome = Outcome { notes, warnings, diff, ..Outcome::default() };
        outcome.also_push_tag(tag);
        Ok(outcome)
    }

    fn lost_fixes(&self, Upgrade { site, tag, commit, is_rebase }: &Upgrade) -> Result<Vec<String>> {
        let fate = if *is_rebase { "the rebase drops it" } else { "the merge keeps it" };
        let warn = |fix: &crate::fixes::Fix| {
            format!(
                "{tag} lacks the fix {fix}, which the site has; {fate}. See `tenantry release backport {:.7}`",
                fix.source
            )
        };
        Ok(self.fixes_missing_from(commit, &site.branch.tip)?.iter().map(warn).collect())
    }

    fn conclude(&self, Upgrade { site: Site { target, branch }, tag, is_rebase, .. }: &Upgrade) -> Result<Move> {
        let commit = self.commit(&match is_rebase {
            true => format!("Rebase {} onto {tag}\n\nIts history until now ends at {}.", target.name, branch.tip),
            false => format!("Upgrade {} to {tag}", target.name),
        })?;
        Ok(Move { lease: branch.remote.clone().filter(|_| *is_rebase), ..Move::of(branch, commit) })
    }

    /// Makes the conflict again, in the user's own work tree.
    fn stop(&self, upgrade: &Upgrade, conflicts: BTreeSet<String>) -> Result<()> {
        let Branch { name, tip, local, .. } = upgrade.site.branch.clone();
        let came_from = self.current_branch()?.map_or_else(|| self.run(&["rev-parse", "HEAD"]), Ok)?;
        let mut stopped = Stopped {
            branch: name,
            tag: upgrade.tag.to_string(),
            is_rebase: upgrade.is_rebase,
            tip,
            local,
            came_from,
            conflicts,
            moves: String::new(),
        };
        match upgrade.is_rebase {
            true => self.run(&["switch", "--quiet", "--detach", upgrade.ground()])?,
            false => {
                self.run(&["switch", "--quiet", "--no-track", "--force-create", &stopped.branch, upgrade.ground()])?
            }
        };
        stopped.moves = self.moves()?;
        fs::write(self.private_path(STOPPED)?, serde_json::to_string(&stopped)?)?;
        self.start(upgrade).map(drop).or_else(|error| self.leave(&stopped, true).and(Err(error)))
    }

    fn moves(&self) -> Result<String> {
        self.run(&["rev-list", "--walk-reflogs", "--count", "HEAD"])
    }

    /// `None` also if someone has since finished or aborted it with Git itself.
    pub(crate) fn stopped_upgrade(&self) -> Result<Option<Stopped>> {
        let path = self.private_path(STOPPED)?;
        if !path.exists() {
            return Ok(None);
        }
        let stopped: Stopped = serde_json::from_slice(&fs::read(&path)?).with_context(|| path.display().to_string())?;
        let at = self.commit_of(if stopped.is_rebase { "HEAD" } else { "MERGE_HEAD" })?;
        let branch = (!stopped.is_rebase).then(|| stopped.branch.clone());
        let is_there = at == self.commit_of(&format!("refs/tags/{}", stopped.tag))? && self.current_branch()? == branch;
        Ok((is_there && self.moves()? == stopped.moves).then_some(stopped))
    }

    /// Goes back to what was checked out. With `undoes`, the site's branch goes back too.
    fn leave(&self, stopped: &Stopped, undoes: bool) -> Result<()> {
        // The tree was clean at the start, so this drops only the upgrade and the edits to it. Untracked files stay.
        self.run(&["reset", "--quiet", "--hard"])?;
        self.run(&["checkout", "--quiet", &stopped.came_from, "--"])?;
        if undoes && !stopped.is_rebase {
            self.set_branch(&stopped.branch, stopped.local.as_ref())?;
        }
        Ok(fs::remove_file(self.private_path(STOPPED)?)?)
    }

    fn stopped_for(&self, target: Option<&Target>) -> Result<Stopped> {
        let stopped = self.stopped_upgrade()?.context("no upgrade has stopped at a conflict")?;
        if let Some(target) = target {
            let branch = &stopped.branch;
            ensure!(
                &self.site(target)?.target.branch() == branch,
                "the upgrade that stopped is of {branch}, not {}",
                target.name
            );
        }
        Ok(stopped)
    }

    pub fn abort_upgrade(&self, target: Option<&Target>, mode: Mode) -> Result<Outcome> {
        let stopped = self.stopped_for(target)?;
        if mode != Mode::DryRun {
            self.leave(&stopped, true)?;
        }
        Ok(Outcome { notes: vec![format!("{} stays as it was", stopped.branch)], ..Outcome::default() })
    }

    pub fn continue_upgrade(&self, target: Option<&Target>, mode: Mode) -> Result<Outcome> {
        let stopped = self.stopped_for(target)?;
        let (site, tag) = (self.site(&stopped.branch.parse()?)?, stopped.tag.parse()?);
        ensure!(
            site.branch.tip == stopped.tip,
            "{} has moved since; run `tenantry site upgrade --abort`",
            stopped.branch
        );
        let upgrade = Upgrade { site, tag, commit: self.release(tag)?, is_rebase: stopped.is_rebase };

        let mut open = self.conflicts()?;
        open.extend(self.records(&["diff", "-z", "--name-only"])?);
        ensure!(open.is_empty(), "resolve and `git add` these first: {}", join(open));
        let staged = self.tree(&self.id(&["write-tree"])?)?;
        for path in &stopped.conflicts {
            let text = self.read(&staged, path)?.unwrap_or_default();
            let has_markers = text.lines().any(|line| line.starts_with("<<<<<<< ") || line.starts_with(">>>>>>> "));
            ensure!(!has_markers, "{path} still has conflict markers");
        }
        let foreign =
            &(&staged.envs() - &self.tree(&stopped.tip)?.envs()) - &self.owned(&staged, &upgrade.site.target)?;
        ensure!(
            foreign.is_empty(),
            "`git rm -r` these envs, which are not the site's: {}",
            join(foreign.iter().map(|it| it.folder()))
        );

        let mut outcome = self.review(&upgrade, Vec::new()).context("the upgrade still waits")?;
        if mode == Mode::DryRun {
            return Ok(outcome);
        }
        // Committed apart, so that a push that fails leaves the resolution where it is.
        let scratch = self.scratch(upgrade.ground())?;
        scratch.run(&["read-tree", "--reset", "-u", &self.id(&["write-tree"])?])?;
        if !upgrade.is_rebase {
            fs::write(scratch.private_path("MERGE_HEAD")?, format!("{}\n", upgrade.commit))?;
        }
        let moved = outcome.branch.insert(scratch.conclude(&upgrade)?);
        let (name, commit) = (moved.name.clone(), moved.to.clone());
        if mode == Mode::Push {
            self.push(&outcome).context("the upgrade still waits")?;
        }
        self.run(&["reset", "--quiet", "--hard"])?;
        self.set_branch(&name, Some(&commit))?;
        self.leave(&stopped, false).map(|()| outcome)
    }
}
