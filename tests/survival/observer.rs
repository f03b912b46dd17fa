//! Reading what has happened since the last look: new versions, new rollouts, and each push by Tenantry.
//!
//! The oracles learn of nothing else between two looks, so this judges each push as if it had just been made.

use std::collections::BTreeMap;

use serde_dynamo::Item;
use serde_json::Value;

use super::files::{CACHE, Fleet, Inputs, WORKER, fleet_at};
use super::installation::Installation;
use super::model::{Entry, Version, entries_in};
use super::saves::{OPTIONAL, digest_of};

#[derive(Default)]
pub struct Seen {
    /// Of the tenants repository.
    pub commit: String,
    /// At that commit.
    pub fleet: Fleet,
    /// The oldest first.
    pub rollouts: Vec<Rollout>,
    /// The newest rollout of a shared secret.
    pub rotation: Option<String>,
    /// The last request to start one: `propagate`, `upgrade` or `rollback`.
    pub verb: String,
    /// Pushes are making again what a force-push took. They were judged the first time.
    pub is_repairing: bool,
    /// By rollout, for those that were cut short.
    pub final_counts: BTreeMap<String, Value>,
}

pub struct Rollout {
    pub id: String,
    pub version: u64,
    /// What it brings running folders to. A propagation may carry this on from the rollout before.
    pub upgrade: Option<Inputs>,
    pub is_rollback: bool,
    pub is_automatic: bool,
    pub is_deployment: bool,
}

pub struct Push<'a> {
    pub message: &'a str,
    pub before: &'a Fleet,
    pub after: &'a Fleet,
}

impl Installation {
    pub fn observe(&mut self) {
        if std::mem::take(&mut self.cloud.watch.has_new_version) {
            self.read_versions();
        }
        for id in std::mem::take(&mut self.cloud.watch.new_rollouts) {
            self.read_rollout(id);
        }
        if !self.seen.is_repairing && self.tenants.tip().unwrap() != self.seen.commit {
            let log =
                self.tenants.git(&["log", "--reverse", "-z", "--format=%H %B", &format!("{}..main", self.seen.commit)]);
            for (commit, message) in log.split('\0').filter_map(|entry| entry.split_once(' ')) {
                self.judge_push(commit, message);
            }
        }
    }

    fn read_versions(&mut self) {
        loop {
            let number = self.model.versions.len() as u64 + 1;
            let item = self.cloud.table.item("APP#g", &format!("VERSION#{number:010}"));
            let Some(item) = serde_json::from_value::<Option<Item>>(item).unwrap() else { return };
            let group: Value = serde_dynamo::from_item(item).unwrap();
            let revision = self.drafts.revisions[group["template"]["commit"].as_str().unwrap()];
            let inputs = Inputs { revision, size: group["vars"]["size"].as_u64().unwrap() };
            let kept = |info: &Value| {
                let revision = self.drafts.revisions[info["kept_template"]["commit"].as_str()?];
                Some((
                    info["template_dir"].as_str().or(info["name"].as_str()).unwrap().to_owned(),
                    Inputs { revision, ..inputs },
                ))
            };
            let [infos, folder_apps] = ["docker_infos", "apps"].map(|list| group[list].as_array().unwrap());
            let (kept, mut apps) =
                (infos.iter().chain(folder_apps).filter_map(kept).collect(), entries_in(&group["docker_infos"]));
            for app in folder_apps {
                let tag = if app["name"] == WORKER { apps["billing"].tag.clone() } else { String::new() };
                apps.insert(app["name"].as_str().unwrap().to_owned(), Entry { tag, is_on: app["is_use"] == true });
            }
            assert!(apps[CACHE].is_on || !apps["auth"].is_on, "version {number} has auth without the cache");
            let lean = group["tiers"]["lean"]["apps"].as_array().unwrap();
            let lean_lacks =
                OPTIONAL.into_iter().filter(|app| !lean.contains(&Value::from(*app))).map(str::to_owned).collect();
            let version = Version { apps, inputs, kept, lean_lacks };
            self.note(format!("version {number} is {version}"));
            self.model.saved(number, version);
        }
    }

    fn read_rollout(&mut self, id: String) {
        let Ok(view) = self.call("GET", &format!("rollouts/{id}"), &Value::Null) else { return };
        if view["app_group"] != "g" {
            return;
        }
        if view["is_rotation"] == true {
            self.seen.rotation = Some(id);
            return;
        }
        let version = view["version"].as_u64().unwrap();
        let is_automatic = view["started_by"].as_str().unwrap().starts_with("auto_rollback");
        let is_deployment = view["is_deployment"] == true;
        let is_rollback = is_automatic || (self.seen.verb == "rollback" && !is_deployment);
        let upgrade = match self.seen.verb.as_str() {
            _ if is_rollback || view["is_upgrade"] != true => None,
            verb if verb == "upgrade" || is_deployment => Some(self.model.versions[&version].inputs),
            _ => self.seen.rollouts.last().and_then(|earlier| earlier.upgrade),
        };
        let rollout = Rollout { id, version, upgrade, is_rollback, is_automatic, is_deployment };
        self.note(format!("{} started {} of version {}", view["started_by"], rollout.id, rollout.version));
        if rollout.is_rollback {
            self.model.unsettle();
        } else {
            self.model.propagate(rollout.version);
        }
        self.waves.iter_mut().for_each(|waves| waves.start(&rollout, &self.model));
        self.seen.rollouts.push(rollout);
    }

    fn judge_push(&mut self, commit: &str, message: &str) {
        self.note(format!("pushed: {message:?}"));
        let after = fleet_at(&self.tenants, commit);
        for (id, parts) in &after {
            parts.iter().for_each(|(name, part)| part.assert_is_whole(id, name));
            assert!(
                parts.contains_key(CACHE) || !parts.contains_key("auth"),
                "{id} has auth without the cache: {message}"
            );
            for (_, image) in parts.iter().flat_map(|(name, part)| part.images(name)) {
                let wanted = self.model.pins_digests.then(|| digest_of(image.split([':', '@']).nth(1).unwrap()));
                assert_eq!(image.split_once('@').map(|(_, digest)| digest), wanted.as_deref(), "{id}: {message}");
            }
        }
        for id in self.seen.fleet.keys().filter(|id| !after.contains_key(*id)) {
            let tenant = self.model.tenant(id);
            assert!(tenant.is_gone, "{id} was removed, and is not being offboarded: {message}");
            tenant.was_removed = true;
        }
        let push = Push { message, before: &self.seen.fleet, after: &after };
        self.losses.check(&push);
        self.waves.iter_mut().for_each(|waves| waves.check(&push, &self.model));
        (self.seen.commit, self.seen.fleet) = (commit.to_owned(), after);
    }

    /// The tenant's apps that have a sick tag in Git.
    pub fn sick_apps(&self, id: &str) -> Vec<&String> {
        let (Some(waves), Some(parts)) = (&self.waves, self.seen.fleet.get(id)) else { return Vec::new() };
        let sick = parts.iter().filter(|(name, part)| part.tags(name).values().any(|tag| waves.sick.contains(*tag)));
        sick.map(|(app, _)| app).collect()
    }
}
