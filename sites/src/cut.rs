//! Starting a line: its tag on `main`, and its notes.

use std::collections::BTreeSet;

use anyhow::{Result, bail, ensure};
use tenantry_domain::join;
use tenantry_domain::release::ReleaseTag;

use crate::git::Git;
use crate::outcome::{Mode, Move, NewTag, Outcome};

impl Git {
    pub fn cut(&self, tag: ReleaseTag, mode: Mode) -> Result<Outcome> {
        self.require_ready(mode)?;
        ensure!(tag.fix.is_none(), "{tag} names a fix; `tenantry release backport` makes those");
        let (main, last) = (self.main()?, self.releases(None)?.into_iter().rfind(|(tag, _)| tag.fix.is_none()));
        match &last {
            Some((last, _)) if *last == tag => bail!("{tag} exists, and tags are never moved; choose a later version"),
            Some((last, _)) if *last > tag => bail!("main has {last} already; choose a later version"),
            Some((last, commit)) if *commit == main.tip => bail!("main has not changed since {last}"),
            Some((last, commit)) if !self.contains(&main.tip, commit)? => bail!("main lacks {last}; run `git pull`"),
            _ => {}
        }

        let range = last.as_ref().map_or(main.tip.to_string(), |(_, commit)| format!("{commit}..{}", main.tip));
        let changes =
            self.run(&["log", "--no-show-signature", "--no-merges", "--reverse", "--format=- %s (%h)", &range])?;
        let earlier = last.as_ref().map(|(_, commit)| self.tree(commit)).transpose()?.unwrap_or_default();
        let changed = self.tree(&main.tip)?.shared_differences(&earlier);
        let layers = join(changed.iter().filter_map(|path| path.split('/').nth(1)).collect::<BTreeSet<_>>());
        let since = last.map_or("The first release".to_owned(), |(last, _)| format!("Changes since {last}"));
        let layers = if layers.is_empty() { "none" } else { &layers };
        let notes =
            format!("# {tag}\n\n{since}, as of {}. Layers that changed: {layers}.\n\n{changes}\n", self.today()?);

        let (path, scratch) = (format!("releases/{tag}.md"), self.scratch(&main.tip)?);
        // Notes that someone wrote ahead of time stay, above the list.
        let written = scratch.read(&self.tree(&main.tip)?, &path)?.map(|text| text + "\n\n").unwrap_or_default();
        scratch.add_file(&path, &(written + &notes))?;
        let commit = scratch.commit(&format!("Release {tag}"))?;
        let outcome = Outcome {
            tags: vec![NewTag { name: tag.to_string(), commit: commit.clone(), message: format!("Release {tag}") }],
            branch: Some(Move::of(&main, commit)),
            notes: vec![format!("{path}:\n\n{notes}")],
            ..Outcome::default()
        };
        self.carry_out(&outcome, mode).map(|()| outcome)
    }
}
