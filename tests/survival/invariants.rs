//! What must hold when all is quiet.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::customers::QUOTA;
use super::files::{BASE, CACHE, MIGRATE, Part, STEADY, folder_of};
use super::installation::{Installation, PLANES, plane_of};
use super::model::{Apps, Version, entries_in};
use super::saves::{HOST, NOTE};
use super::table::REQUEST;

impl Installation {
    pub fn check(&mut self) {
        for id in Vec::from_iter(self.model.tenants.keys().cloned()) {
            self.check_tenant(&id);
        }
        for plane in PLANES {
            let live = self.model.tenants.iter().filter(|(id, it)| !it.is_gone && plane_of(id) == plane).count();
            let view = self.get(&format!("app-planes/{plane}"));
            assert_eq!((&view["tenants"], &view["status"]), (&json!(live), &json!("SUCCESS")));
            assert_eq!(self.cloud.table.item(&format!("PLANE#{plane}"), REQUEST)["version"]["N"], "1");
            let drift = self.get(&format!("app-planes/{plane}/drift"));
            let is_ours = |it| self.is_hand_edit(it);
            assert!(drift["items"].as_array().unwrap().iter().all(is_ours) && drift["unread"] == json!([]), "{drift}");
        }
        self.check_secret();
        self.check_history();
        self.check_deployments();
        self.check_toolkit();
        self.model.propagated = None;
    }

    fn is_hand_edit(&self, drift: &Value) -> bool {
        let parts = drift["tenant"].as_str().and_then(|id| self.seen.fleet.get(id));
        let mut edited = parts.into_iter().flatten().filter(|(_, part)| !part.hand_edits().is_empty());
        drift["kind"] == "hand_edit" && edited.any(|(name, _)| drift["subject"] == folder_of(name))
    }

    fn check_tenant(&mut self, id: &str) {
        let view = self.get(&format!("tenants/{id}"));
        let request = self.cloud.table.item(&format!("TENANT#{id}"), REQUEST);
        assert_eq!(request["status"]["S"], view["status"]);
        let (expected, parts) = (&self.model.tenants[id], self.seen.fleet.get(id));
        if expected.is_gone {
            return assert_eq!((&view["status"], parts), (&json!("DELETED"), None), "{id}");
        }
        let (version, parts) = (view["group_version"].as_u64().unwrap(), parts.unwrap());
        assert!(expected.versions.as_ref().is_none_or(|it| it.contains(&version)), "{expected:?} {view}");
        assert_eq!(view["pin"].is_object(), expected.is_pinned, "{view}");
        assert_eq!(view["verified"], plane_of(id) == PLANES[0], "{view}");

        let tags = parts.iter().flat_map(|(app, part)| part.tags(app));
        let mut in_git: Apps = tags.map(|(name, tag)| (name.to_owned(), tag.to_owned())).collect();
        let mut shown: Apps = serde_json::from_value(view["tags"].clone()).unwrap();
        shown.extend(view["images"]["auth"][MIGRATE].as_str().map(|tag| (MIGRATE.to_owned(), tag.to_owned())));
        assert_eq!(shown, in_git);
        in_git.extend(parts.contains_key(CACHE).then(|| (CACHE.to_owned(), String::new())));
        let mut wanted = self.model.versions[&version].apps_of(expected);
        // An automatic rollback leaves an app as it is rather than lose something, and says so.
        if self.seen.rollouts.iter().any(|rollout| rollout.is_automatic) {
            let warnings = view["warnings"].to_string();
            let is_spared =
                |app: &str| parts.get(app).is_some_and(Part::has_something_to_lose) && warnings.contains(app);
            let is_needed = parts.contains_key("auth") && warnings.contains("auth needs it");
            let goes_with =
                |app: &str| is_spared(app) || (app == MIGRATE && is_spared("auth")) || (app == CACHE && is_needed);
            in_git.retain(|app, _| !goes_with(app));
            wanted.retain(|app, _| !goes_with(app));
        }
        assert_eq!(in_git, wanted, "{view}");
        let note: Value = serde_saphyr::from_str(&parts[BASE].files["note.yaml"]).unwrap();
        assert_eq!(note, json!({ "note": NOTE }));
        for (name, host) in parts.iter().filter_map(|(name, part)| Some((name, part.host()?))) {
            assert_eq!(host, expected.host.as_deref().unwrap_or(HOST), "{name} of {id}");
        }
        assert!(!self.has_quota(id), "{id} is still suspended");
        self.check_secrets_of(id);
        if !expected.is_pinned {
            self.check_upgrade(id, version);
        }
        let expected = self.model.tenant(id);
        (expected.versions, expected.follows_latest) = (Some([version].into()), false);
    }

    /// A tenant at the version of an upgrade that has just succeeded has no folder from before it.
    fn check_upgrade(&mut self, id: &str, version: u64) {
        let upgrade = self.seen.rollouts.last().filter(|it| it.version == version).and_then(|it| it.upgrade);
        if upgrade.is_some() && self.newest_rollout().is_some_and(|rollout| rollout["status"] == "SUCCESS") {
            for (name, part) in self.seen.fleet[id].iter().filter(|(name, _)| *name != STEADY) {
                assert!(part.inputs() >= upgrade, "{name} of {id} is behind");
            }
        }
    }

    /// It has only ever gone forward, and has arrived.
    fn check_secret(&self) {
        let mut versions = self.model.versions.values().map(Version::images).peekable();
        for text in &self.cloud.watch.secrets {
            let list = serde_json::from_str::<Value>(text).unwrap()["DOCKER_INFOS"].as_str().unwrap().parse().unwrap();
            while versions.next_if(|apps| *apps != entries_in(&list)).is_some() {}
            assert!(versions.peek().is_some(), "the secret went back to {list}");
        }
        assert_eq!(versions.next(), Some(self.model.latest().images()));
    }

    /// No rival's commit is lost, and each of Tenantry's touches just the apps that its message names.
    fn check_history(&self) {
        let log = self.tenants.git(&["log", "--no-renames", "--name-only", "--format=%x00%H %an%n%B%x01", "main"]);
        assert!(self.model.rival_commits.iter().all(|commit| log.contains(commit)));
        for commit in log.split('\0').filter(|commit| commit.lines().next().is_some_and(|it| it.ends_with(" Tenantry")))
        {
            let (message, paths) = commit.split_once('\u{1}').unwrap();
            let paths = BTreeSet::from_iter(paths.split_whitespace());
            assert!(!paths.is_empty(), "{commit}");
            for parts in paths.iter().map(|path| Vec::from_iter(path.split('/'))) {
                let line = message.lines().find(|line| line.split(' ').nth(1) == Some(parts[1])).expect(commit);
                let is_named = match parts[2] {
                    "applicationset.yaml" => true,
                    QUOTA => line.contains("suspend") || line.contains("resum"),
                    BASE => line.contains(BASE),
                    _ => line.contains(parts[3]) && parts[3] != STEADY,
                };
                assert!(is_named || !line.starts_with("app-update"), "{commit}");
            }
        }
    }
}
