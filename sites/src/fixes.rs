//! Which fixes a commit has. A fix is known by the commit on `main` that it was picked from.

use anyhow::Result;
use serde::Serialize;

use crate::git::{Git, Id};

/// As `git cherry-pick -x` writes it.
pub const PICKED_FROM: &str = "(cherry picked from commit ";

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Fix {
    /// Its own commit, if it names no other.
    pub source: Id,
    pub subject: String,
}

impl std::fmt::Display for Fix {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{:.7} {}", self.source, self.subject)
    }
}

impl Git {
    /// Those that the fix tags in the history of `commit` brought, oldest first.
    pub(crate) fn fixes(&self, commit: &Id) -> Result<Vec<Fix>> {
        let (tags, mut fixes) = (self.releases(Some(commit))?, Vec::new());
        for (line, start) in tags.iter().filter(|(tag, _)| tag.fix.is_none()) {
            let Some(latest) = line.newer_fix(tags.keys().copied()) else { continue };
            fixes.extend(self.picks(&format!("{start}..{}", tags[&latest]))?);
        }
        Ok(fixes)
    }

    fn picks(&self, range: &str) -> Result<Vec<Fix>> {
        let fix = |record: &String| {
            let (id, message) = record.split_once('\n')?;
            let source = message.rsplit_once(PICKED_FROM).and_then(|(_, rest)| Some(rest.split_once(')')?.0));
            Some(Fix { source: Id::new(source.unwrap_or(id)), subject: message.lines().next()?.to_owned() })
        };
        let log =
            self.records(&["log", "-z", "--no-show-signature", "--no-merges", "--reverse", "--format=%H%n%B", range])?;
        Ok(log.iter().filter_map(fix).collect())
    }

    pub(crate) fn has_fix(&self, commit: &Id, source: &Id) -> Result<bool> {
        let is_merged = self.commit_of(source)?.is_some() && self.contains(commit, source)?;
        Ok(is_merged || self.fixes(commit)?.iter().any(|fix| &fix.source == source))
    }

    /// The fixes of `holder` that `other` does not have.
    pub(crate) fn fixes_missing_from(&self, other: &Id, holder: &Id) -> Result<Vec<Fix>> {
        let mut missing: Vec<Fix> = Vec::new();
        for fix in self.fixes(holder)? {
            if !missing.iter().any(|it| it.source == fix.source) && !self.has_fix(other, &fix.source)? {
                missing.push(fix);
            }
        }
        Ok(missing)
    }
}
