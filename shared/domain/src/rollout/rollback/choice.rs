//! Choosing what a rollback takes back, and the version that it returns to.
//!
//! A rollback has no waves. So where a group has gates, it returns only to what has got through them.

use super::Planning;
use crate::group::{GroupContent, Ledger, Line, Lineage};
use crate::model::ids::{AppDir, RepositoryName};
use crate::model::limits::VERSIONS_REMEMBERED;
use crate::model::part::Part;
use crate::model::refusal::Refusal;
use crate::rollout::{Rollout, Undo};
use crate::tenant::Position;
use crate::{Invalid, join};

impl Planning<'_> {
    pub(super) fn choose(&self, ledger: &Ledger, newest: Option<&Rollout>) -> Result<Undo, Refusal> {
        let (scope, latest) = (self.scope, &self.group.content);
        let required =
            latest.apps().filter(|app| self.present.is_required(latest, app)).map(|app| app.dir.clone()).collect();
        let undo = Undo {
            rollout: None,
            source: scope.version,
            app: None,
            image: None,
            required,
            since_sequence: None,
            copies: Vec::new(),
        };
        scope.version.into_iter().try_for_each(|version| self.check_named(version, ledger))?;
        match (&scope.app, scope.version) {
            (Some(name), named) => {
                let (subject, lineage) = (self.subject(name)?, &ledger.released().lineage);
                let (app, image) =
                    self.retagged_while_off(&subject.0, lineage).filter(|_| named.is_none()).unwrap_or(subject);
                let source = match (named, &image) {
                    (Some(named), Some(image))
                        if ledger.saved().is_gated && self.is_untried(image, self.content(named)?) =>
                    {
                        return Err(Refusal::conflict(format!(
                            "version: no app ran {image} in {named}, so no wave has tried that tag, and a rollback \
                             has none. To ship the tag, set it and propagate"
                        )));
                    }
                    (Some(named), _) => named,
                    (None, Some(image)) => self.before_last_tag(image, lineage)?,
                    (None, None) => self.before_last_change(&app, lineage)?,
                };
                Ok(Undo { source: Some(source), app: Some(app), image, ..undo })
            }
            (None, Some(named)) => {
                let undone = newest.filter(|newest| {
                    !ledger.released().lineage.line(&Part::Base).includes(named, newest.terms.version)
                });
                Ok(Undo { rollout: undone.map(|newest| newest.terms.id.clone()), ..undo })
            }
            (None, None) => {
                let none = || Refusal::conflict(format!("{} has no rollout to roll back", self.group.id));
                let newest = newest.ok_or_else(none)?;
                self.check_undoable(newest)?;
                let (rollout, since_sequence) = (Some(newest.terms.id.clone()), Some(newest.terms.baseline_sequence));
                Ok(Undo { rollout, source: newest.terms.baseline, since_sequence, ..undo })
            }
        }
    }

    fn check_named(&self, version: u64, ledger: &Ledger) -> Result<(), Refusal> {
        if version > self.rolled_out {
            let problem = format!("name {}, which is rolled out, or one before it", self.rolled_out);
            return Err(Invalid::new("version", problem).into());
        }
        self.content(version)?;
        if version == self.group.version {
            return Err(Invalid::new("version", format!("name one before {version}, which is the latest")).into());
        }
        let passed = ledger.released().lineage.passed();
        if ledger.saved().is_gated && !passed.contains(&version) {
            let others = join(passed.iter().rev().filter(|it| **it < self.group.version).take(5));
            return Err(Refusal::conflict(format!(
                "version: {version} is not known to have got through the waves, and a rollback has none; \
                 the last that did are {others}. To ship its content, save it and propagate"
            )));
        }
        Ok(())
    }

    fn check_undoable(&self, newest: &Rollout) -> Result<(), Refusal> {
        let was_moved = |tenant: &Position| {
            let target = tenant.target.as_ref();
            target.is_some_and(|it| {
                it.was_moved_after(&newest.terms.app_group, newest.terms.baseline_sequence) && it.fallback.is_some()
            })
        };
        let reason = match newest.undo() {
            Some(_) => "is a rollback itself",
            None if newest.terms.baseline.is_some() || newest.is_open() || self.facts.tenants.iter().any(was_moved) => {
                return Ok(());
            }
            None => "moved no tenant from an earlier version",
        };
        Err(Refusal::conflict(format!("version: name one, because rollout {} {reason}", newest.terms.id)))
    }

    /// The app that `name` means. For an image that has no folder, an app that runs it, and that image. The last change
    /// may have dropped either from the list.
    fn subject(&self, name: &str) -> Result<(AppDir, Option<RepositoryName>), Invalid> {
        let contents = || self.facts.versions.range(..=self.rolled_out).rev().map(|(_, content)| content);
        let image_in = |content: &GroupContent| {
            let info = content.find_entry(name)?;
            Some((content.listed_apps().find(|app| app.runs(info))?.dir.clone(), Some(info.repository_name.clone())))
        };
        let app_in = |content: &GroupContent| Some((content.find_app(name)?.dir.clone(), None));
        contents().find_map(|content| app_in(content).or_else(|| image_in(content))).ok_or_else(|| {
            Invalid::new("app", format!("no version that {} has rolled out has {name:?}", self.group.id))
        })
    }

    /// For an app that is off, and whose last change is a new tag of an image that another app runs: that app and image.
    fn retagged_while_off(&self, app: &AppDir, lineage: &Lineage) -> Option<(AppDir, Option<RepositoryName>)> {
        let now = self.content(self.rolled_out).ok()?;
        let image = now.listed_app(app).filter(|app| !app.is_use)?.info?;
        let runner = now.apps().find(|other| other.runs(image))?;
        let retagged = self.before_last_tag(&image.repository_name, lineage).ok()?;
        let is_last = self.before_last_change(app, lineage).ok().is_none_or(|switched| switched < retagged);
        is_last.then(|| (runner.dir.clone(), Some(image.repository_name.clone())))
    }

    fn before_last_change(&self, app: &AppDir, lineage: &Lineage) -> Result<u64, Refusal> {
        let part = Part::App(app.clone());
        let (line, now) = (lineage.line(&part), self.content(self.rolled_out)?);
        let upgrade = self.facts.upgraded.get(app).filter(|upgrade| line.includes(self.rolled_out, **upgrade));
        let differs = |version: u64, then: &GroupContent| {
            let was_upgraded_since = upgrade.is_some_and(|upgrade| !line.includes(version, *upgrade));
            was_upgraded_since
                || then.differs_in_tiers_of(now, app)
                || match (then.app(app), now.app(app)) {
                    (Some(then), Some(now)) => !then.images().moves_to(&now.images()).is_empty(),
                    (then, now) => then.is_some() != now.is_some(),
                }
        };
        // A tag that was taken back with another app, or by itself, is nothing to return to.
        let images = Vec::from_iter(now.listed_app(app).into_iter().flat_map(|app| app.entries()));
        let has_undone_tag = |version: u64, then: &GroupContent| {
            images.iter().any(|info| {
                !lineage.image_line(&info.repository_name).includes(self.rolled_out, version)
                    && then.entry(&info.repository_name).is_some_and(|earlier| !earlier.has_tag_of(info))
            })
        };
        self.last_passed(app.as_str(), lineage, line, |version, then| {
            differs(version, then) && !has_undone_tag(version, then)
        })
    }

    fn before_last_tag(&self, image: &RepositoryName, lineage: &Lineage) -> Result<u64, Refusal> {
        let now = self.content(self.rolled_out)?.entry(image);
        let differs = |then: &GroupContent| then.entry(image).zip(now).is_some_and(|(then, now)| !then.has_tag_of(now));
        self.last_passed(image.as_str(), lineage, lineage.image_line(image), |_, then| {
            differs(then) && !self.is_untried(image, then)
        })
    }

    /// Whether an image that runs now was only listed `then`. That version got through the waves without its tag.
    fn is_untried(&self, image: &RepositoryName, then: &GroupContent) -> bool {
        let runs = |content: &GroupContent| content.entry(image).is_some_and(|info| content.runs(info));
        self.content(self.rolled_out).is_ok_and(runs) && !runs(then)
    }

    /// The last version on `line` that got through the waves, and in which `name` differs.
    fn last_passed(
        &self,
        name: &str,
        lineage: &Lineage,
        line: Line<'_>,
        differs: impl Fn(u64, &GroupContent) -> bool,
    ) -> Result<u64, Refusal> {
        let passed = lineage.passed().iter().copied().filter(|version| line.includes(self.rolled_out, *version));
        let differing =
            passed.filter(|version| self.facts.versions.get(version).is_some_and(|then| differs(*version, then)));
        differing.max_by_key(|version| (line.original(*version), *version)).ok_or_else(|| {
            let reach = lineage.passed().len().min(VERSIONS_REMEMBERED);
            Refusal::conflict(format!("app: {name} has not changed in the last {reach} versions that were rolled out"))
        })
    }
}
