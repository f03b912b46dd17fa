//! Planning the rollback of a group. It reads no registry and no template, and has no gates.
//!
//! The earlier version is saved again as a copy. Tenants may be at several versions, of which not all are released, and
//! what a rollback leaves alone must not cross from one to another. So each of those versions gets its own copy.

mod choice;

use std::collections::{BTreeMap, BTreeSet};

use super::copies::Present;
use super::launch::Start;
use super::{Kind, Launch, Rollout, Stage, Undo};
use crate::catalogue::ImageSetting;
use crate::group::{Copied, DockerInfo, Group, GroupContent, Ledger, Lineage, Retreat, Strategy, summarize};
use crate::model::consent::{Removal, Side};
use crate::model::failure::{Code, Failure};
use crate::model::ids::{AppDir, ImageName, RepositoryName};
use crate::model::limits::COPIES_IN_ROLLBACK;
use crate::model::refusal::Refusal;
use crate::tenant::{Position, Target};
use crate::{Invalid, join};

/// What the operator named. With neither, the newest rollout is undone.
#[derive(Debug, Clone, Default)]
pub struct Scope {
    pub version: Option<u64>,
    /// A repository name, an image name or a folder.
    pub app: Option<String>,
}

/// What a rollback is planned from.
pub struct Facts {
    pub tenants: Vec<Position>,
    /// Those of [`Scope::versions`] that exist.
    pub versions: BTreeMap<u64, GroupContent>,
    pub settings: BTreeMap<ImageName, ImageSetting>,
    /// For each app, the newest version that an upgrade has brought a tenant's folder to.
    pub upgraded: BTreeMap<AppDir, u64>,
}

/// The version that has gone out last, to all tenants or to some.
fn rolled_out(group: &Group, ledger: &Ledger, newest: Option<&Rollout>) -> u64 {
    let recorded = ledger.released().completed.map(|milestone| milestone.version).or(ledger.released().version);
    newest.map(|newest| newest.terms.version).or(recorded).unwrap_or(group.version)
}

/// The versions that tenants have or may be given, and the latest.
fn in_use(group: &Group, ledger: &Ledger, newest: Option<&Rollout>, tenants: &[Position]) -> BTreeSet<u64> {
    let following = tenants.iter().filter(|tenant| tenant.pin.is_none() && !tenant.is_suspended);
    let targets =
        following.flat_map(|tenant| [tenant.target.as_ref().map(Target::version), tenant.stuck_at.clone()]).flatten();
    let targets = targets.filter(|target| target.group == group.id).map(|target| target.version);
    let recorded = [ledger.released().version, ledger.released().completed.map(|milestone| milestone.version)];
    targets.chain(recorded.into_iter().flatten()).chain([rolled_out(group, ledger, newest), group.version]).collect()
}

impl Scope {
    /// The versions that [`Start::roll_back`] looks at.
    pub fn versions(
        &self,
        group: &Group,
        ledger: &Ledger,
        newest: Option<&Rollout>,
        tenants: &[Position],
    ) -> BTreeSet<u64> {
        let mut versions = in_use(group, ledger, newest, tenants);
        versions.extend(self.version.or(newest.and_then(|newest| newest.terms.baseline)));
        if self.app.is_some() {
            versions.extend(ledger.released().lineage.passed());
        }
        versions
    }
}

struct Planning<'a> {
    group: &'a Group,
    scope: &'a Scope,
    facts: &'a Facts,
    present: Present<'a>,
    rolled_out: u64,
    in_use: BTreeSet<u64>,
}

impl Start<'_> {
    pub fn roll_back(mut self, scope: &Scope, take: Option<Side>, facts: &Facts) -> Result<Launch, Refusal> {
        let (group, newest) = (self.group, self.newest.as_deref());
        let planning = Planning {
            group,
            scope,
            facts,
            present: Present {
                latest: &group.content,
                settings: &facts.settings,
                tiers: facts.tenants.iter().filter_map(|tenant| tenant.tier.as_ref()).collect(),
            },
            rolled_out: rolled_out(group, self.ledger, newest),
            in_use: in_use(group, self.ledger, newest, &facts.tenants),
        };
        let mut undo = planning.choose(self.ledger, newest)?;
        let (mut saves, mut notes, mut changes) = (Vec::new(), Vec::new(), String::new());
        if let Some(source) = undo.source {
            let copies = planning.copies(source, &undo, &self.ledger.released().lineage, &mut notes)?;
            for (bases, content, copied) in copies {
                if bases.contains(&planning.rolled_out) {
                    let undone = planning.content(planning.rolled_out)?;
                    changes =
                        summarize(Some(undone), &GroupContent { delivery: undone.delivery.clone(), ..content.clone() });
                    let is_retagged =
                        |info: &DockerInfo| content.entry(&info.repository_name).is_some_and(|it| it.tag != info.tag);
                    for (image, info) in undone.running_images().filter(|(_, info)| is_retagged(info)) {
                        self.ledger.reject(image, info.tag.clone());
                    }
                }
                let earlier = saves.last().map_or(group, |(copy, _)| copy);
                let (copy, mut history) = Group::next(&group.id, Some(earlier), content.into(), self.ledger, self.ask);
                // Its tenants come from the version that it stands in for, and not from the copy before it.
                if undo.app.is_some() {
                    history.summary = summarize(facts.versions.get(&copied.of), &copy.content);
                }
                let what = undo.image.as_ref().map(RepositoryName::as_str).or(undo.app.as_ref().map(AppDir::as_str));
                let what = what.map(|name| format!(" of {name}")).unwrap_or_default();
                history.summary = format!("rollback{what} to version {source}: {}", history.summary);
                self.ledger.add_copy(Copied { version: copy.version, ..copied });
                undo.copies.extend(bases.into_iter().map(|base| (base, copy.version)));
                saves.push((copy, history));
            }
        }
        notes.extend(self.end_newest(undo.rollout.is_some()));

        let kind = Kind::Rollback(undo.clone());
        let mut rollout = Rollout::start(self.id, kind, &group.id, Strategy::default(), self.ledger, self.ask);
        (rollout.terms.version, rollout.terms.baseline) = (undo.copy_of(planning.rolled_out), None);
        (rollout.terms.consent.take, rollout.progress.stage) = (take, Stage::Assigning);
        rollout.terms.notes.clone_from(&notes);
        rollout.terms.changes = changes;
        self.ledger.start_rollback(Retreat {
            sequence: rollout.terms.sequence,
            source: undo.source,
            is_of_one_app: undo.app.is_some(),
            copies: &undo.copies,
        });
        // A plane whose tenants go back to their old group is still to be propagated.
        for tenant in &facts.tenants {
            let own = rollout.own_version(tenant, &self.ledger.released().lineage);
            if let Some(plane) = &tenant.plane
                && own.is_some_and(|own| own.group != group.id)
            {
                self.ledger.add_moved_plane(plane.clone());
            }
        }
        Ok(Launch { rollout, saves, notes })
    }

    /// For a newest rollout that is past its budget. Nobody is asked, so it takes back only what costs nothing.
    pub fn roll_back_by_itself(mut self, cause: &str, facts: &Facts) -> Result<Launch, Refusal> {
        if let Some(newest) = &mut self.newest {
            let next_step = "Mend each cause, then make the change again.";
            newest.progress.error = Some(Failure::new(Code::TenantsFailed, cause, next_step));
        }
        let mut launch = self.roll_back(&Scope::default(), None, facts)?;
        launch.allow(Removal::Automatic);
        Ok(launch)
    }

    /// Returns what whoever rolls back would not expect of that.
    fn end_newest(&mut self, is_undone: bool) -> Vec<String> {
        let Some(newest) = &mut self.newest else { return Vec::new() };
        let skips = |plane| {
            let advice = "Move it back first, or roll its tenants back one by one.";
            format!("It skips plane {plane}, which has left the group. {advice}")
        };
        let mut notes = Vec::from_iter(newest.terms.planes.difference(&self.ledger.planes().all).map(skips));
        if is_undone {
            newest.progress.rolled_back_by = Some(self.id.clone());
            newest.hand_over(self.ask.now);
        } else if newest.is_open() {
            let again = if newest.upgrade().is_some() { "upgrade" } else { "propagate" };
            notes.push(format!(
                "It ends rollout {}. Its other changes stay where they are until you {again} again.",
                newest.id()
            ));
            self.supersede_newest();
        }
        notes
    }
}

impl Planning<'_> {
    fn content(&self, version: u64) -> Result<&GroupContent, Invalid> {
        let missing = || Invalid::new("version", format!("{} has no version {version}", self.group.id));
        self.facts.versions.get(&version).ok_or_else(missing)
    }

    /// Each copy with the versions that it replaces, in the order of saving.
    fn copies(
        &self,
        source: u64,
        undo: &Undo,
        lineage: &Lineage,
        notes: &mut Vec<String>,
    ) -> Result<Vec<(Vec<u64>, GroupContent, Copied)>, Refusal> {
        let (earlier, app) = (self.content(source)?, undo.app.as_ref());
        // A version that is further back is not brought forward, unless the source was named.
        let needs_no_copy = |base: u64| {
            undo.includes(lineage, source, base)
                && (self.scope.version.is_none() || undo.includes(lineage, base, source))
        };
        let mut copies: Vec<(Vec<u64>, GroupContent, Copied)> = Vec::new();
        for &base in &self.in_use {
            let present = self.content(base)?;
            let (content, of, apps) = match (app, &undo.image) {
                (Some(_), _) if base != self.group.version && needs_no_copy(base) => continue,
                (Some(_), Some(image)) => (self.present.one_image(earlier, present, image), base, BTreeMap::new()),
                (Some(app), None) => {
                    (self.present.one_app(earlier, present, app), base, [(app.clone(), source)].into())
                }
                (None, _) => {
                    let (content, staying) = self.present.whole(earlier, present);
                    (content, source, staying.into_iter().map(|dir| (dir, base)).collect())
                }
            };
            let in_tier = content.unmet_need_in_tier().filter(|_| app.is_some()).map(|(_, dir, need)| (dir, need));
            if let Some((dir, need)) =
                content.unmet_need().map(|(app, need)| (app.dir.clone(), need.clone())).or(in_tier)
            {
                let fix = "take both back, or roll back the whole group";
                let detail = format!("app: that would leave {dir} on and {need} off, and {dir} needs {need}; {fix}");
                return Err(Refusal::Conflict { code: Code::AppNeeded, detail });
            }
            let retagged = retagged_images(present, &content).filter(|_| app.is_some());
            let images = retagged.map(|info| (info.repository_name.clone(), source)).collect();
            content.check_size()?;
            let twin = copies.iter().position(|(_, other, _)| app.is_none() && other == &content);
            let mut bases = twin.map(|index| copies.remove(index).0).unwrap_or_default();
            bases.push(base);
            copies.push((bases, content, Copied { version: 0, of, apps, images }));
        }
        if copies.len() > COPIES_IN_ROLLBACK {
            let problem =
                format!("the tenants are at {} versions, and the limit is {COPIES_IN_ROLLBACK}", copies.len());
            return Err(Refusal::conflict(format!("app: {problem}; set its tag and propagate instead")));
        }

        let now = self.content(self.rolled_out)?;
        match app {
            Some(_) if let Some(image) = &undo.image => {
                notes.push(format!("Only the tag of {image} goes back, to what it was in version {source}."));
            }
            Some(app)
                if earlier.app(app).is_none() && now.app(app).is_some_and(|it| self.present.is_required(now, &it)) =>
            {
                return Err(Invalid::new("app", format!("{app} is required, and version {source} has it off")).into());
            }
            Some(app) => {
                notes.push(format!("Only {app} goes back, to what it was in version {source}."));
                let taken_back = self.present.one_app(earlier, now, app);
                for info in retagged_images(now, &taken_back) {
                    let others = join(now.apps().filter(|it| it.dir != app && it.runs(info)).map(|it| it.dir));
                    if !others.is_empty() {
                        notes.push(format!(
                            "A tag belongs to its image, so {} goes back in {others} too.",
                            info.repository_name
                        ));
                    }
                }
                let stays =
                    |key| format!("The group keeps vars.{key}, which others use too, so new tenants get it in {app}.");
                notes.extend(now.vars_that_stay(app, earlier).into_iter().map(stays));
            }
            None => {
                let staying: BTreeSet<&AppDir> = copies.iter().flat_map(|(.., copied)| copied.apps.keys()).collect();
                notes.extend(staying.iter().map(|dir| {
                    format!("{dir} stays on where it is, because it is required, or a required app needs it.")
                }));
                if self.group.version > self.rolled_out {
                    let (first, last) = (self.rolled_out + 1, self.group.version);
                    let drafts = if first == last {
                        format!("Version {last} was")
                    } else {
                        format!("Versions {first} to {last} were")
                    };
                    notes.push(format!("{drafts} never rolled out, and will stay only in the history."));
                }
            }
        }
        Ok(copies)
    }
}

/// The entries of `copy` that have another tag than in `base`, and whose images a `tenantry.yaml` names.
fn retagged_images<'a>(base: &'a GroupContent, copy: &'a GroupContent) -> impl Iterator<Item = &'a DockerInfo> {
    let is_retagged = |info: &&DockerInfo| base.entry(&info.repository_name).is_some_and(|old| !old.has_tag_of(info));
    copy.docker_infos.iter().filter(is_retagged).filter(|info| base.is_declared(info) || copy.is_declared(info))
}
