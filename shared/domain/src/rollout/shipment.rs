//! Starting the rollout of deployments. It ships them on top of what is released, and nothing that was only saved.
//!
//! Up to three versions are saved: a copy of the base, which ends the line of a change that was stopped; the version
//! that is rolled out; and what was saved and not released, with the new tags, so that no draft is lost.

use std::collections::{BTreeMap, BTreeSet};

use super::launch::Start;
use super::{Kind, Launch};
use crate::group::{Copied, Group, GroupContent, GroupHistory, Resolved, summarize};
use crate::model::version::Upgrade;

pub struct Shipment {
    /// The version that it builds on.
    pub base: u64,
    pub content: GroupContent,
    /// What the group's record is to hold afterwards.
    pub draft: GroupContent,
    /// Running apps get its template too.
    pub upgrades: bool,
    pub deployers: BTreeSet<String>,
    pub notes: Vec<String>,
}

impl Start<'_> {
    /// `versions` has the base and the released one.
    pub fn deploy(mut self, shipment: Shipment, versions: &BTreeMap<u64, GroupContent>) -> Launch {
        let Shipment { base, content, draft, upgrades, deployers, mut notes } = shipment;
        let (group, mut saves) = (self.group, Vec::new());
        let as_now =
            |content: &GroupContent| GroupContent { delivery: group.content.delivery.clone(), ..content.clone() };
        let (earlier, content) = (as_now(versions.get(&base).unwrap_or(&content)), as_now(&content));
        self.ledger.release_first(base);

        let is_past_base = self.newest.as_ref().is_none_or(|newest| newest.terms.version != base);
        if let Some(stopped) = self.ledger.rolling().unreleased.clone().filter(|_| is_past_base) {
            let version = self.save(&mut saves, earlier.clone(), format!("back to version {base}"));
            self.ledger.add_copy(Copied { version, of: base, apps: BTreeMap::new(), images: BTreeMap::new() });
            notes.push(format!("Tenants that have changes of rollout {stopped}, which is not released, lose those."));
        }
        // The base may have changes that are not released yet, and this rollout releases them too.
        let released = self.ledger.released().version.and_then(|version| versions.get(&version));
        let changes = summarize(Some(&released.map_or(earlier, as_now)), &content);
        let version = self.save(&mut saves, content.clone(), format!("deployment: {changes}"));
        let kind = if upgrades { Kind::Upgrade(Upgrade { version }) } else { Kind::Propagation };
        let mut rollout = self.forward(kind, &content, versions);
        let terms = &mut rollout.terms;
        (terms.baseline, terms.deployers, terms.changes) = (Some(base), deployers, changes);
        terms.planes.retain(|plane| !self.ledger.planes().moved.contains(plane));
        notes.extend(self.ledger.planes().awaiting_propagation());

        if !draft.gives_same_as(&content) {
            let rest = summarize(Some(&content), &as_now(&draft));
            let version = self.save(&mut saves, as_now(&draft), format!("left behind by the deployment: {rest}"));
            notes.push(format!("What was saved and is not released stays behind, in version {version} ({rest})."));
        }
        rollout.terms.notes.clone_from(&notes);
        self.supersede_newest();
        Launch { rollout, saves, notes }
    }

    fn save(&mut self, saves: &mut Vec<(Group, GroupHistory)>, content: GroupContent, summary: String) -> u64 {
        let earlier = saves.last().map_or(self.group, |(group, _)| group);
        let resolved = Resolved { content, warnings: self.group.warnings.clone() };
        let (group, history) = Group::next(&earlier.id, Some(earlier), resolved, self.ledger, self.ask);
        saves.push((group, GroupHistory { summary, ..history }));
        self.ledger.saved().latest_version
    }
}
