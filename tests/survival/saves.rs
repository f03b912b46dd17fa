//! New versions of the group: tags, apps that are on or off, template commits and values.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::files::{APPS, BASE, CACHE, Inputs, MIGRATE, STEADY, WORKER, commit, folder_of, template};
use super::installation::Installation;
use super::model::{Entry, Version, complete};
use super::secrets::SHARED;

/// A value that would change the structure of YAML, if it were pasted in.
pub const NOTE: &str = "a\nb: c # \"'";
const TAGS: usize = 200;
/// The apps that the lean tier may lack.
pub const OPTIONAL: [&str; 3] = ["billing", "search", WORKER];
/// The group's value of `vars.host`.
pub const HOST: &str = "any";

/// What the next save starts from, beside the group's latest version.
#[derive(Default)]
pub struct Drafts {
    /// The revision of each commit of the template.
    pub revisions: BTreeMap<String, u64>,
    /// For the next save alone.
    pub follow: Option<Value>,
    /// The tags in the file that was last applied.
    pub applied: BTreeMap<String, String>,
    size: u64,
    tags_used: usize,
}

/// Each looks like a number that ends in a zero.
pub fn all_tags() -> Vec<String> {
    (0..TAGS).map(|number| format!("1.{number}0")).collect()
}

pub fn digest_of(tag: &str) -> String {
    format!("sha256:{:0>64}", tag.replace('.', ""))
}

impl Drafts {
    /// One that nothing has had, so a tenant's files show where it came from.
    pub fn new_tag(&mut self) -> String {
        self.tags_used += 1;
        all_tags().swap_remove(self.tags_used)
    }

    fn inputs(&self) -> Inputs {
        Inputs { revision: self.revisions.len() as u64, size: self.size }
    }
}

impl Installation {
    pub fn save_first_version(&mut self) {
        self.commit_template();
        let mut apps = BTreeMap::new();
        for app in APPS.into_iter().chain([STEADY, MIGRATE, WORKER, CACHE]) {
            let is_on = app == STEADY || self.rng.u8(..3) > 0;
            apps.insert(
                app.to_owned(),
                Entry { tag: if app == CACHE { String::new() } else { self.drafts.new_tag() }, is_on },
            );
        }
        self.save_with(apps, [OPTIONAL[0], WORKER].map(str::to_owned).into());
    }

    fn commit_template(&mut self) {
        let revision = self.drafts.inputs().revision + 1;
        let part = |part| (format!("tenants/default/{}", folder_of(part)), template(part, revision));
        let id = commit(&self.template, APPS.into_iter().chain([STEADY, WORKER, CACHE, BASE]).map(part));
        self.drafts.revisions.insert(id, revision);
    }

    /// The next save takes it up.
    pub fn change_inputs(&mut self) {
        if self.rng.u8(..3) == 0 {
            self.drafts.size += 1;
        } else {
            self.commit_template();
        }
    }

    pub fn save_at_random(&mut self) {
        if self.rng.u8(..6) == 0 {
            self.change_inputs();
        }
        let mut apps = self.model.latest().apps.clone();
        for app in [WORKER, CACHE] {
            apps.get_mut(app).unwrap().is_on ^= self.rng.u8(..3) == 0;
        }
        for app in APPS.into_iter().chain([MIGRATE]) {
            let has_auth = apps["auth"].is_on;
            let entry = apps.get_mut(app).unwrap();
            entry.is_on = if app == MIGRATE { has_auth } else { entry.is_on ^ (self.rng.u8(..4) == 0) };
            match self.rng.u8(..10) {
                0 => entry.tag = self.rng.choice(self.model.versions.values()).unwrap().apps[app].tag.clone(),
                1..=3 => entry.tag = self.new_tag_of_any_health(),
                _ => {}
            }
            // No canary runs an app that is off, yet an exception may turn it on elsewhere.
            if !entry.is_on && self.waves.as_ref().is_some_and(|waves| waves.is_bad(&entry.tag)) {
                entry.tag = self.drafts.new_tag();
            }
        }
        let mut lean_lacks = self.model.latest().lean_lacks.clone();
        if let Some(app) = OPTIONAL.get(self.rng.usize(..10)).filter(|app| !lean_lacks.remove(**app)) {
            lean_lacks.insert((*app).to_owned());
        }
        self.save_with(apps, lean_lacks);
    }

    /// By folder, or one image's tag. Neither takes up a template that was committed since the last save.
    pub fn switch_at_random(&mut self) {
        let mut expected = self.model.latest().clone();
        let app = self.rng.choice([WORKER, CACHE, MIGRATE, "billing"]).unwrap();
        let (has_auth, entry) = (expected.apps["auth"].is_on, expected.apps.get_mut(app).unwrap());
        let reply = if [WORKER, CACHE].contains(&app) {
            entry.is_on = !entry.is_on;
            self.call("POST", "app-groups/g/switch", &json!({ "apps": [{ "app": app, "is_use": entry.is_on }] }))
        } else {
            entry.tag = self.drafts.new_tag();
            self.call("PUT", &format!("app-groups/g/apps/{app}/tag"), &json!({ "tag": entry.tag }))
        };
        assert_eq!(
            reply.err().map(|it| it.contains("cache") && it.contains("auth")),
            (app == CACHE && has_auth).then_some(true)
        );
        complete(&mut expected.apps);
        // An automatic rollback or a deployment may have come between.
        if !self.model.has_deployed && self.waves.as_ref().is_none_or(|waves| !waves.auto_rollback) {
            assert_eq!((&self.model.latest().apps, self.model.latest().inputs), (&expected.apps, expected.inputs));
        }
    }

    pub fn new_tag_of_any_health(&mut self) -> String {
        let tag = self.drafts.new_tag();
        match (&mut self.waves, self.rng.u8(..10)) {
            (Some(_), 0) => self.set_sick(&tag, true),
            (Some(_), 2) => self.give_errors(&tag),
            (Some(waves), 1) => drop(waves.failing_in_soak.insert(tag.clone())),
            _ => {}
        }
        tag
    }

    pub fn set_sick(&mut self, tag: &str, is_sick: bool) {
        self.note(format!("the tag {tag} is {}", if is_sick { "sick" } else { "well" }));
        self.cluster.set_sick(tag, is_sick);
        self.waves.as_mut().unwrap().set_sick(tag, is_sick);
    }

    /// Gives each of `retagged` a new tag that is well.
    pub fn save_tags(&mut self, retagged: &[&str]) {
        let mut apps = self.model.latest().apps.clone();
        for app in retagged {
            apps.get_mut(*app).unwrap().tag = self.drafts.new_tag();
        }
        self.save(apps);
    }

    pub fn save(&mut self, apps: BTreeMap<String, Entry>) {
        self.save_with(apps, self.model.latest().lean_lacks.clone());
    }

    fn save_with(&mut self, mut apps: BTreeMap<String, Entry>, lean_lacks: BTreeSet<String>) {
        complete(&mut apps);
        let version = Version { apps, inputs: self.drafts.inputs(), kept: Default::default(), lean_lacks };
        let lean =
            Vec::from_iter(version.apps.keys().filter(|app| *app != MIGRATE && !version.lean_lacks.contains(*app)));
        let info = |(app, entry): (&String, &Entry)| json!({ "repository_name": format!("saas/{app}"), "tag": entry.tag, "is_use": entry.is_on });
        let strategy = match &self.waves {
            Some(waves) => Some(waves.strategy()),
            None => (self.rng.u8(..3) == 0).then(|| json!({ "waves": [{ "percent": 40 }] })),
        };
        self.model.has_had_strategy |= strategy.is_some();
        let group = json!({
            "env": "dev",
            "vars": { "replicas": 2, "note": NOTE, "size": version.inputs.size, "host": HOST },
            "tiers": { "lean": { "apps": lean } },
            "shared_secrets": [SHARED],
            "registry": { "prefix": "saas/" },
            "template": { "url": format!("{}/template.git", self.host.url) },
            "docker_infos": Value::from_iter(version.images().iter().map(info)),
            "apps": Value::from_iter([CACHE, WORKER].map(|name| json!({ "name": name, "is_use": version.apps[name].is_on }))),
            "pin_digests": self.model.pins_digests,
            "strategy": strategy,
            "follow": self.drafts.follow.take(),
        });
        let saved = self.call("PUT", "app-groups/g", &group).unwrap();
        assert_eq!(self.model.versions[&saved["version"].as_u64().unwrap()], version);
    }
}
