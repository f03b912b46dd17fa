//! Someone force-pushes the branch back past Tenantry's last commits, and each tenant is asked for again.

use serde_json::Value;

use super::files::{BASE, Fleet, Part, fleet_at};
use super::installation::Installation;

impl Installation {
    /// All is quiet before and after.
    pub fn check_force_push(&mut self) {
        let Some(earlier) = self.before_last_updates() else { return };
        let (mut had, has) = (self.seen.fleet.clone(), fleet_at(&self.tenants, &earlier));
        let changed = self.tenants.git(&["diff", "--name-only", &earlier, "main"]);
        let hit = Vec::from_iter(
            had.keys().filter(|id| had[*id] != has[*id] || changed.contains(&format!("/{id}/"))).cloned(),
        );
        // Which side of a conflict was taken is lost with the commit.
        if hit.iter().any(|id| has[id].values().chain(had[id].values()).any(Part::has_edited_probe)) {
            return;
        }
        self.note(format!("a force-push to {earlier} hits {hit:?}"));
        self.tenants.git(&["update-ref", "refs/heads/main", &earlier]);
        self.seen.is_repairing = true;
        for round in 0.. {
            let is_due = |id: &&String| round == 0 || self.get(&format!("tenants/{id}"))["status"] != "SUCCESS";
            let due = Vec::from_iter(hit.iter().filter(is_due));
            if let Some(id) = due.first().filter(|_| round == 3) {
                panic!("{id} keeps failing: {}", self.get(&format!("tenants/{id}")));
            }
            if due.is_empty() {
                break;
            }
            for id in due {
                self.call("POST", &format!("tenants/{id}/retry?confirm_removal=true"), &Value::Null).unwrap();
            }
            if round == 0 {
                self.start_storm();
                self.let_work_go_on();
            }
            self.calm_down();
        }
        self.seen.is_repairing = false;
        self.seen.commit = self.tenants.tip().unwrap();
        self.seen.fleet = fleet_at(&self.tenants, &self.seen.commit);
        let may_have_spared = self.seen.rollouts.iter().any(|rollout| rollout.is_automatic);
        let mut now = self.seen.fleet.clone();
        for id in hit.iter().filter(|_| may_have_spared) {
            for app in self.spared_apps(id, &had) {
                had.get_mut(id).unwrap().remove(&app);
                now.get_mut(id).unwrap().remove(&app);
            }
        }
        assert_is_made_again(&had, &has, &now, may_have_spared);
    }

    /// Those that an automatic rollback left on, or at a later tag. The retry confirms the loss and takes them back, so
    /// they are held against the model by the next check, and not against what Git had.
    fn spared_apps(&self, id: &str, fleet: &Fleet) -> Vec<String> {
        let expected = &self.model.tenants[id];
        let version = expected.versions.as_ref().and_then(|versions| versions.first()).unwrap();
        let wanted = self.model.versions[version].apps_of(expected);
        let is_as_wanted = |name: &str, part: &Part| {
            wanted.contains_key(name) && part.tags(name).into_iter().all(|(image, tag)| wanted[image] == tag)
        };
        let spared = fleet[id].iter().filter(|(name, part)| *name != BASE && !is_as_wanted(name, part));
        spared.map(|(name, _)| name.clone()).collect()
    }

    /// The parent of the last one or two commits, if those only updated apps.
    fn before_last_updates(&mut self) -> Option<String> {
        let count = self.rng.usize(1..=2);
        let log = self.tenants.git(&["log", "-z", "--format=%P %an %B", &format!("-{count}"), "main"]);
        let is_update = |entry: &&str| entry.contains(" Tenantry ") && !entry.contains("boarding");
        let oldest = log.split_terminator('\0').take_while(is_update).last()?;
        oldest.split(' ').next().map(str::to_owned)
    }
}

fn assert_is_made_again(had: &Fleet, forced: &Fleet, now: &Fleet, may_have_spared: bool) {
    for (id, parts) in had {
        assert_eq!(Vec::from_iter(now[id].keys()), Vec::from_iter(parts.keys()), "the apps of {id}");
        for (name, part) in parts {
            let again = &now[id][name];
            again.assert_is_whole(id, name);
            assert_eq!(again.tags(name), part.tags(name), "{name} of {id}");
            assert!(again.hand_edits().is_superset(&part.hand_edits()), "{name} of {id} has lost hand edits");
            // An app that is added again is rendered from the version that the tenant has by now.
            let is_added = !forced[id].contains_key(name);
            // An upgrade that only a loss kept from being rolled back is not wanted. It is not made again, and the
            // retry, which confirms the loss, takes it back with the rest.
            let is_without_it = |other: Option<&Part>| other.is_some_and(|other| other.inputs() == again.inputs());
            let was_spared = may_have_spared
                && part.has_something_to_lose()
                && (is_without_it(forced[id].get(name)) || is_without_it(now[id].get("base")));
            assert!(
                again.inputs() == part.inputs() || is_added || was_spared,
                "{name} of {id}: {again:?} for {part:?}"
            );
        }
    }
}
