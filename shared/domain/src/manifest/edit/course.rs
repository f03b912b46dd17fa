//! The way of each folder from what it is to what is wanted. This reads records only, and no files.
//!
//! A propagation, an upgrade and a rollback all come to a list of moves. On the way back the moves are Tenantry's own
//! pushes in reverse, which the tenants repository can serve with no template.

use super::job::Job;
use crate::group::{DockerInfo, GroupContent, Line};
use crate::manifest::applicationset;
use crate::manifest::render::library::Library;
use crate::model::applied::{AppliedApp, Held};
use crate::model::failure::Failure;
use crate::model::history::Step;
use crate::model::ids::{AppDir, CommitId, ImageName};
use crate::model::image::AppImages;
use crate::model::inputs::Inputs;
use crate::model::part::Part;
use crate::model::version::Version;

#[derive(Debug, Clone, PartialEq)]
pub(super) enum Move {
    /// An app is rendered from the template.
    Add { to: Held },
    /// An app that was removed comes back as `commit` has it.
    Restore { to: Held, commit: CommitId },
    /// An app that was removed and added again gets back the hand edits that it has in `before_removal`.
    Revive { from: Held, to: Held, as_added: Option<CommitId>, before_removal: CommitId },
    /// Another image, template or values. `commits` hold the two states, if this undoes a push.
    Change { from: Held, to: Held, commits: Option<(CommitId, CommitId)> },
}

impl Move {
    pub fn to(&self) -> &Held {
        let (Self::Add { to } | Self::Restore { to, .. } | Self::Revive { to, .. } | Self::Change { to, .. }) = self;
        to
    }

    /// Whether a folder that is there changes in more than its image.
    pub fn is_rewrite(&self) -> bool {
        match self {
            Self::Add { .. } | Self::Restore { .. } => false,
            Self::Revive { .. } => true,
            Self::Change { from, to, .. } => to.is_rewrite_of(from),
        }
    }

    pub fn brings_back(&self) -> bool {
        matches!(self, Self::Restore { .. } | Self::Revive { .. })
    }
}

/// The pushes that may be taken back, newest first, and the version that the tenant had before them.
struct WayBack {
    moves: Vec<Move>,
    version: Version,
}

impl Job {
    /// Works out the moves of `base/` and of each app that is to be on.
    pub fn chart(&mut self, library: &Library) -> Result<(), Failure> {
        self.renew_lost_upgrade(library);
        if self.is_on_hold() {
            return Ok(());
        }
        let target = self.target(library)?;
        let looks_around = self.looks_around(library);
        let wanted = target.apps().map(|app| Part::App(app.dir.clone())).chain([Part::Base]);
        let is_leaving = |dir: &&AppDir| target.app(dir).is_none() && !self.keeps.contains(dir);
        self.leaving = self.applied.apps.keys().filter(is_leaving).cloned().collect();
        self.courses.clear();
        for part in wanted {
            let moves = match looks_around {
                true => self.course(library, &part, &target)?,
                false => self.plain_course(&part, self.applied.held(&part), &target),
            };
            if !moves.is_empty() {
                self.courses.insert(part, moves);
            }
        }
        self.check_needs(&target)
    }

    /// Whether more may change than which apps are on, and their images.
    pub(super) fn looks_around(&self, library: &Library) -> bool {
        let Some(held) = self.applied.as_version() else { return false };
        let is_straight = held.group != self.version.group
            || library.lineage(&held.group).is_straight(held.version, self.version.version);
        self.restores
            || self.is_rewound
            || self.upgrade.is_some()
            || self.has_new_values()
            || !is_straight
            || self.applied.parts().any(|(part, _)| self.was_spared(library, &part))
    }

    /// Whether the part still has an upgrade that a rollback took back from the rest.
    fn was_spared(&self, library: &Library, part: &Part) -> bool {
        let line = library.lineage(&self.version.group).line(part);
        let is_unwanted =
            |at: &Version| at.group == self.version.group && !line.includes(self.version.version, at.version);
        self.history.last_change(part).is_some_and(is_unwanted)
            && self.history.steps(part, &self.applied).first().is_some_and(Step::is_rewrite)
    }

    pub(super) fn is_going_back(&self, library: &Library, part: &Part) -> bool {
        let line = library.lineage(&self.version.group).line(part);
        let is_left =
            |held: Version| held.group == self.version.group && !line.includes(self.version.version, held.version);
        self.restores || self.applied.as_version().is_some_and(is_left) || self.was_spared(library, part)
    }

    fn plain_course(&self, part: &Part, held: Option<Held>, target: &GroupContent) -> Vec<Move> {
        let Some(wanted) = part.dir().and_then(|dir| target.app(dir)) else { return Vec::new() };
        let Some(Held::App(app)) = held else {
            let application = applicationset::application_name(&self.tenant, wanted.dir);
            let app = AppliedApp::new(wanted.images(), wanted.declares, application, self.inputs_id.clone());
            return vec![Move::Add { to: Held::App(app) }];
        };
        let images = target.images_following(wanted.dir, &app.images);
        if images == app.images {
            return Vec::new();
        }
        let to = Held::App(AppliedApp { images, ..app.clone() });
        vec![Move::Change { from: Held::App(app), to, commits: None }]
    }

    fn course(&mut self, library: &Library, part: &Part, target: &GroupContent) -> Result<Vec<Move>, Failure> {
        let now = self.applied.held(part);
        let WayBack { mut moves, version } = self.way_back(library, part);
        let Some(then) = moves.last().map(Move::to).or(now.as_ref()).cloned() else {
            return Ok(self.plain_course(part, None, target));
        };
        let inputs = match self.other_inputs(library, part, (&then, &version))? {
            None => self.revalued(library, part, &then)?,
            other => other,
        };
        let goal = match &inputs {
            Some(inputs) => then.with_inputs(inputs.id()),
            None => then,
        };

        // Go back no further than is needed, but far enough for the hand edits of an app that was removed.
        let least = moves.iter().rposition(Move::brings_back).map_or(0, |index| index + 1);
        let after = |count: usize| count.checked_sub(1).map_or(now.as_ref(), |index| Some(moves[index].to()));
        let has_files = |&count: &usize| after(count).is_some_and(|held| !goal.is_rewrite_of(held));
        let has_tags = |&count: &usize| self.plain_course(part, after(count).cloned(), target).is_empty();
        let stops = || (least..=moves.len()).filter(has_files);
        let count = stops().find(has_tags).or(stops().next()).unwrap_or(least);
        let reached = after(count).cloned();
        moves.truncate(count);

        moves.extend(self.plain_course(part, reached.clone(), target));
        let from = moves.last().map(Move::to).cloned().or(reached);
        if let Some((from, inputs)) = from.filter(|from| from.inputs() != goal.inputs()).zip(inputs) {
            let to = rendered_from(&inputs, library.version(&inputs.group, inputs.version)?, part, &from, target);
            moves.push(Move::Change { from, to, commits: None });
            self.new_inputs.insert(inputs.id(), inputs);
        }
        Ok(moves)
    }

    fn way_back(&self, library: &Library, part: &Part) -> WayBack {
        let version = self.applied.as_version().unwrap_or_else(|| self.version.clone());
        let mut way = WayBack { moves: Vec::new(), version };
        if !self.is_going_back(library, part) {
            return way;
        }
        let line = library.lineage(&self.version.group).line(part);
        let is_wanted =
            |it: &Version| it.group == self.version.group && line.includes(self.version.version, it.version);
        let is_near = |it: &Version| it.group == self.version.group || it.group == self.applied.group;
        let is_unwanted = |step: &Step<'_>| !is_wanted(step.to) && is_near(step.from) && is_near(step.to);

        // The earlier state may be from an upgrade that was taken back itself, by the very push that is looked at.
        let is_taken_back = |held: &Held| {
            let origin = library.inputs.get(held.inputs()).filter(|origin| origin.group == self.version.group);
            origin.is_some_and(|origin| !line.includes(self.version.version, origin.version))
        };
        let mut last_sound =
            self.applied.held(part).filter(|held| !is_taken_back(held)).map(|_| (0, way.version.clone()));

        let mut steps = self.history.steps(part, &self.applied).into_iter();
        while let Some(step) = steps.next() {
            let undoing = match (step.before.clone(), step.after.clone()) {
                // The app is off, and comes back however long ago it went.
                (Some(to), None) => step.parent.map(|commit| (Move::Restore { to, commit: commit.clone() }, step.from)),
                _ if !is_unwanted(&step) => None,
                (Some(to), Some(from)) => {
                    let commits = step.commit.cloned().zip(step.parent.cloned());
                    Some((Move::Change { from, to, commits }, step.from))
                }
                // What an exception removed was given up by a person, and is no part of what is being undone.
                (None, added) => {
                    let removal = steps.next().filter(|removal| is_unwanted(removal) && removal.from != removal.to);
                    removal.and_then(|removal| Some((revive((added?, step.commit), &removal)?, removal.from)))
                }
            };
            let Some((undoing, from)) = undoing else { break };
            if undoing.brings_back() {
                last_sound = None;
            }
            if !is_taken_back(undoing.to()) {
                last_sound = Some((way.moves.len() + 1, from.clone()));
            }
            way.moves.push(undoing);
            way.version = from.clone();
            if is_wanted(from) {
                break;
            }
        }
        // The history is pruned, so the push that led to such a state may be forgotten. The way must not end there.
        if let Some((count, version)) = last_sound {
            way.moves.truncate(count);
            way.version = version;
        }
        way
    }

    /// What the part is to be rendered from, unless that is what `held` was, which it had at `version`.
    fn other_inputs(
        &self,
        library: &Library,
        part: &Part,
        (held, version): (&Held, &Version),
    ) -> Result<Option<Inputs>, Failure> {
        let (origin, _) = library.origin(held.inputs(), part)?;
        let line = library.lineage(&self.version.group).line(part);
        let at = |version| self.inputs_at(library, &self.version.group, version);
        let mut wanted = None;

        // It was first rendered, or adopted, at a version that is being taken back, so it has nothing of its own to return to.
        // The `vars` of a version that took this app back are still those of the rest.
        let lines = [line, library.lineage(&self.version.group).line(&Part::Base)];
        if self.is_going_back(library, part) && lines.into_iter().any(|line| self.is_taken_back(line, origin)) {
            let earlier = at(self.turning_point(line))?;
            // Only the group's side is compared, since a change of the tenant's own values is not being undone.
            let as_rendered = self.inputs_at(library, &origin.group, origin.version)?;
            wanted = library.is_behind(part, &as_rendered, &earlier).then_some(earlier);
        }

        let is_in_group = version.group == self.version.group;
        let missed = is_in_group.then(|| line.upgrade_between(version.version, self.version.version)).flatten();
        // An upgrade is asked of the whole tenant, but a rollback may have taken it back for this app.
        let asked = self.upgrade.map(|upgrade| upgrade.version).filter(|&to| line.includes(self.version.version, to));
        if let Some(upgrade) = missed.max(asked) {
            let (from, upgraded) = (wanted.as_ref().unwrap_or(origin), at(upgrade)?);
            let is_newer = from.group == upgraded.group && line.original(from.version) > upgrade;
            if !is_newer && library.is_behind(part, from, &upgraded) {
                wanted = Some(upgraded);
            }
        }
        Ok(wanted)
    }

    /// The version at which the way back ends. A template that was saved after it reaches a folder only by an upgrade.
    pub(super) fn turning_point(&self, line: Line<'_>) -> u64 {
        match self.applied.as_version().filter(|held| held.group == self.version.group) {
            Some(held) => line.fork(held.version, self.version.version),
            None => line.original(self.version.version),
        }
    }

    fn is_taken_back(&self, line: Line<'_>, origin: &Inputs) -> bool {
        let Some(held) = self.applied.as_version().filter(|held| held.group == origin.group) else { return false };
        let is_after_fork = line.original(origin.version) > line.fork(held.version, self.version.version);
        // The way may lead back into a version that an earlier rollback had left.
        held.group != self.version.group || (is_after_fork && !line.includes(self.version.version, origin.version))
    }
}

/// `held` as the template of `version` declares it, with the tags of `target`. `inputs` are of that version.
fn rendered_from(inputs: &Inputs, version: &GroupContent, part: &Part, held: &Held, target: &GroupContent) -> Held {
    let (Some(dir), Some(app)) = (part.dir(), held.app()) else { return Held::Base(inputs.id()) };
    let (declares, listed) = (version.declaration(dir), version.listed_app(dir).map(|listed| listed.images()));
    let image = |name: &ImageName| {
        let entry = target.entry_of(name).map(DockerInfo::image);
        let earlier = || app.images.named(name).cloned().or_else(|| Some(version.entry_of(name)?.image()));
        Some((name.clone(), entry.or_else(earlier)?))
    };
    let images = match (&declares.images, &app.images, listed) {
        (Some(names), ..) => AppImages::declared(names.iter().filter_map(image)),
        (None, AppImages::Single(_), _) => app.images.clone(),
        (None, declared, Some(single)) => target.images_following(dir, &single.moved_towards(declared)),
        (None, declared, None) => declared.first().cloned().map_or_else(|| declared.clone(), AppImages::Single),
    };
    let (needs, path) = (declares.needs.clone(), declares.path.clone());
    Held::App(AppliedApp { images, needs, path, inputs: inputs.id(), ..app.clone() })
}

fn revive((added, commit): (Held, Option<&CommitId>), removal: &Step<'_>) -> Option<Move> {
    let (to, before_removal) = (removal.before.clone()?, removal.parent?.clone());
    Some(Move::Revive { from: added, to, as_added: commit.cloned(), before_removal })
}
