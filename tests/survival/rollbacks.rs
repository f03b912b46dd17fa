//! From a calm, a rollback gives every tenant the earlier version's files, and keeps the hand edits made since.

use serde_json::json;

use super::files::{APPS, CACHE, Edit, Fleet, MIGRATE, WORKER};
use super::installation::Installation;
use super::losses::Answer;

/// In a conflict, so that no hand edit goes.
const SIDE: &str = "tenant";

impl Installation {
    pub fn check_rollback(&mut self) {
        let kind = self.rng.u8(..3);
        // Otherwise it would come on with `auth`, and stay when only that goes back.
        if kind == 2 && !self.model.latest().apps[CACHE].is_on {
            let mut apps = self.model.latest().apps.clone();
            apps.get_mut(CACHE).unwrap().is_on = true;
            self.save(apps);
        }
        let version = self.bring_to_one_version(kind == 0);
        let caches_given = self.model.caches_given;
        let (mut expected, known) = (self.seen.fleet.clone(), self.seen.rollouts.len());
        let lists = self.lists();
        self.note(format!("a rollback is to bring back the files of {}", self.seen.commit));
        let body = match kind {
            0 => {
                self.change_anything(&mut expected);
                json!({})
            }
            1 => {
                self.change_anything(&mut expected);
                self.change_tag_or_inputs(&mut expected);
                json!({ "version": version })
            }
            _ => json!({ "app": self.change_two_apps(&mut expected) }),
        };
        self.start_storm();
        let result = self.roll_back(body, Answer::Confirm);
        self.let_work_go_on();
        self.edit_by_hand(&mut expected);
        self.let_work_go_on();
        self.settle(SIDE);
        self.check();

        // That may have undone another change than was meant, and may have left apps on.
        if !self.seen.rollouts[known..].iter().any(|rollout| rollout.is_automatic) {
            result.unwrap();
            // An exception that was made meanwhile outlasts the rollback.
            let has_new_exception = self.model.caches_given != caches_given;
            for (id, mut parts) in expected {
                parts.extend(
                    self.seen.fleet[&id]
                        .get(CACHE)
                        .filter(|_| has_new_exception)
                        .map(|it| (CACHE.to_owned(), it.clone())),
                );
                assert_eq!(self.seen.fleet[&id], parts, "after the rollback, {id} has the left and not the right");
            }
            assert!(has_new_exception || self.lists() == lists, "the lists were {lists:?}");
        }
    }

    /// Each file that is in no part.
    fn lists(&self) -> Vec<(String, String)> {
        self.tenants.blobs().into_iter().filter(|(path, _)| path.split('/').count() <= 3).collect()
    }

    /// Returns the version that the group's last rollout brought to every tenant that is not pinned.
    fn bring_to_one_version(&mut self, may_be_behind: bool) -> u64 {
        let rollout = self.newest_rollout().filter(|rollout| rollout["status"] == "SUCCESS");
        let version = rollout.filter(|it| it["is_rollback"] == false).and_then(|it| it["version"].as_u64());
        let mut unpinned = self.model.tenants.values().filter(|tenant| !tenant.is_gone && !tenant.is_held());
        let fits = |held: &u64| Some(*held) == version || (may_be_behind && Some(*held) < version);
        let has_drafts = version != Some(self.model.latest_number());
        if !has_drafts && unpinned.all(|tenant| tenant.versions.iter().flatten().all(fits)) {
            return self.model.latest_number();
        }
        self.waves.iter_mut().for_each(|waves| waves.failing_in_soak.clear());
        self.propagate(Answer::Confirm);
        self.settle(SIDE);
        self.check();
        self.model.latest_number()
    }

    /// Tags, apps, and perhaps an upgrade. It may have come to any point when this returns.
    fn change_anything(&mut self, expected: &mut Fleet) {
        let mut apps = self.model.latest().apps.clone();
        for app in APPS {
            let entry = apps.get_mut(app).unwrap();
            entry.tag = self.drafts.new_tag();
            entry.is_on ^= self.rng.u8(..3) == 0;
        }
        apps.get_mut(MIGRATE).unwrap().tag = self.drafts.new_tag();
        apps.get_mut(WORKER).unwrap().is_on ^= self.rng.u8(..3) == 0;
        self.start_storm();
        if self.rng.bool() {
            self.change_inputs();
            self.save(apps);
            self.upgrade(Some(SIDE), Answer::Confirm);
        } else {
            self.save(apps);
            self.propagate(Answer::Confirm);
        }
        self.go_on_and_edit(expected);
    }

    fn change_tag_or_inputs(&mut self, expected: &mut Fleet) {
        if self.rng.bool() {
            self.change_inputs();
            self.save_tags(&[]);
            self.upgrade(Some(SIDE), Answer::Confirm);
        } else {
            self.save_tags(&APPS[..1]);
            self.propagate(Answer::Confirm);
        }
        self.go_on_and_edit(expected);
    }

    /// Deploys two apps, and returns the one that is to go back. The other is expected to stay as it is now.
    fn change_two_apps(&mut self, expected: &mut Fleet) -> &'static str {
        let mut apps = APPS;
        self.rng.shuffle(&mut apps);
        apps.sort_by_key(|app| !self.model.latest().apps[*app].is_on);
        let [back, staying, _] = apps;
        let mut entries = self.model.latest().apps.clone();
        let back = if back == "auth" && entries[back].is_on && self.rng.bool() { MIGRATE } else { back };
        // To turn an app off again takes back no tag that another app runs.
        let keeps_tag = back == "billing" && !entries[back].is_on && entries[WORKER].is_on;
        let entry = entries.get_mut(back).unwrap();
        if !keeps_tag {
            entry.tag = self.drafts.new_tag();
        }
        entry.is_on = !entry.is_on || self.rng.u8(..3) > 0;
        self.save(entries);
        if self.rng.bool() {
            self.propagate(Answer::Confirm);
            self.settle(SIDE);
        }
        self.save_tags(&[staying]);
        self.propagate(Answer::Confirm);
        self.settle(SIDE);
        for (id, parts) in expected.iter_mut() {
            for name in [staying].into_iter().chain((staying == "billing").then_some(WORKER)) {
                parts.extend(self.seen.fleet[id].get(name).map(|part| (name.to_owned(), part.clone())));
            }
        }
        self.edit_by_hand(expected);
        back
    }

    fn go_on_and_edit(&mut self, expected: &mut Fleet) {
        self.let_work_go_on();
        if self.rng.bool() {
            self.settle(SIDE);
        } else {
            self.let_work_go_on();
        }
        self.edit_by_hand(expected);
    }

    /// An edit of an app that the earlier version does not have goes with that app.
    fn edit_by_hand(&mut self, expected: &mut Fleet) {
        for (id, parts) in expected {
            let kind = self.rng.choice([Edit::Comment, Edit::Claim]).unwrap();
            let edit = kind(self.rng.u32(..));
            if let Some(part) = self.edit_any_part(id, edit).and_then(|name| parts.get_mut(&name)) {
                part.edit(edit);
            }
        }
    }
}
