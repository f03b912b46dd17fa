//! What the accepted requests allow each tenant to end up with.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::files::Inputs;
use super::files::{CACHE, MIGRATE, WORKER};

/// Each app's folder, with its tag, which is empty if it has no image. The second image counts as an app.
pub type Apps = BTreeMap<String, String>;

#[derive(Clone, Debug, PartialEq)]
pub struct Version {
    pub apps: BTreeMap<String, Entry>,
    pub inputs: Inputs,
    /// What each app renders from that a rollback of that app has given an earlier template.
    pub kept: BTreeMap<String, Inputs>,
    /// The apps that the lean tier lacks.
    pub lean_lacks: BTreeSet<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    pub tag: String,
    pub is_on: bool,
}

#[derive(Debug)]
pub struct Exception {
    pub is_use: Option<bool>,
    pub tag: Option<String>,
}

pub fn entries_in(docker_infos: &Value) -> BTreeMap<String, Entry> {
    let entry = |info: &Value| {
        let entry = Entry { tag: info["tag"].as_str().unwrap().to_owned(), is_on: info["is_use"] == true };
        (info["repository_name"].as_str().unwrap().replace("saas/", ""), entry)
    };
    docker_infos.as_array().unwrap().iter().map(entry).collect()
}

/// Sets what follows from the rest, and turns on what is needed.
pub fn complete(apps: &mut BTreeMap<String, Entry>) {
    let (tag, has_auth) = (apps["billing"].tag.clone(), apps["auth"].is_on);
    apps.get_mut(WORKER).unwrap().tag = tag;
    apps.get_mut(MIGRATE).unwrap().is_on = has_auth;
    apps.get_mut(CACHE).unwrap().is_on |= has_auth;
}

impl Version {
    /// Those that `docker_infos` has.
    pub fn images(&self) -> BTreeMap<String, Entry> {
        self.apps.clone().into_iter().filter(|(name, _)| ![WORKER, CACHE].contains(&name.as_str())).collect()
    }

    /// The apps that are on for a tenant with its tier and its exceptions.
    pub fn apps_of(&self, Expected { exceptions, is_lean, .. }: &Expected) -> Apps {
        let mut apps = Apps::new();
        for (app, entry) in &self.apps {
            let switch = if app == MIGRATE { "auth" } else { app };
            let image = if app == WORKER { "billing" } else { app };
            let is_on = entry.is_on && !(*is_lean && self.lean_lacks.contains(switch));
            if exceptions.get(switch).and_then(|it| it.is_use).unwrap_or(is_on) {
                apps.insert(
                    app.clone(),
                    exceptions.get(image).and_then(|it| it.tag.clone()).unwrap_or(entry.tag.clone()),
                );
            }
        }
        apps
    }
}

impl std::fmt::Display for Version {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(
            formatter,
            "{:?} from {:?}, lean without {:?}",
            self.apps_of(&Expected::default()),
            self.inputs,
            self.lean_lacks
        )
    }
}

#[derive(Default)]
pub struct Model {
    pub versions: BTreeMap<u64, Version>,
    pub has_had_strategy: bool,
    /// Since all was last quiet, so that a rollout may start by itself.
    pub has_deployed: bool,
    /// The tags of the deployments that were withdrawn.
    pub withdrawn: BTreeSet<String>,
    pub pins_digests: bool,
    /// How often a tenant was given the cache, because a change to it had failed for want of that.
    pub caches_given: usize,
    pub tenants: BTreeMap<String, Expected>,
    /// Of a propagation since the last calm. It may yet reach any tenant.
    pub propagated: Option<u64>,
    /// Each commit that someone else pushed.
    pub rival_commits: Vec<String>,
    /// The present password in each entry of Secrets Manager, by the entry's name.
    pub passwords: BTreeMap<String, String>,
    /// The tenants whose ApplicationSet someone has broken, each with its earlier text.
    pub broken_lists: BTreeMap<String, String>,
}

#[derive(Default, Debug)]
pub struct Expected {
    pub is_gone: bool,
    /// An offboarding has taken its folder out of Git.
    pub was_removed: bool,
    pub is_pinned: bool,
    pub is_suspended: bool,
    pub is_lean: bool,
    /// One that stays closed.
    pub has_window: bool,
    /// Its own value of `vars.host`.
    pub host: Option<String>,
    /// `None` allows any.
    pub versions: Option<BTreeSet<u64>>,
    /// It has a request for whichever version is the latest when that runs.
    pub follows_latest: bool,
    pub exceptions: BTreeMap<String, Exception>,
}

impl Expected {
    /// Whether rollouts skip it.
    pub fn is_held(&self) -> bool {
        self.is_pinned || self.is_suspended
    }

    /// Whether it gets all that a rollout brings, in its wave.
    pub fn simply_follows(&self) -> bool {
        !self.is_gone && !self.is_held() && !self.is_lean && !self.has_window && self.exceptions.is_empty()
    }

    fn allow(&mut self, version: u64) {
        self.versions.iter_mut().for_each(|versions| _ = versions.insert(version));
    }
}

impl Model {
    pub fn latest(&self) -> &Version {
        &self.versions[&self.latest_number()]
    }

    pub fn latest_number(&self) -> u64 {
        *self.versions.keys().last().unwrap()
    }

    fn following(&mut self) -> impl Iterator<Item = &mut Expected> {
        self.tenants.values_mut().filter(|tenant| !tenant.is_held())
    }

    pub fn tenant(&mut self, id: &str) -> &mut Expected {
        self.tenants.get_mut(id).unwrap()
    }

    pub fn saved(&mut self, version: u64, content: Version) {
        self.versions.insert(version, content);
        self.following().filter(|tenant| tenant.follows_latest).for_each(|tenant| tenant.allow(version));
    }

    pub fn propagate(&mut self, version: u64) {
        self.propagated = Some(version);
        self.following().for_each(|tenant| tenant.versions = Some([version].into()));
    }

    /// After a rollback or a cancel, each tenant is at a version of its own.
    pub fn unsettle(&mut self) {
        self.propagated = Some(self.latest_number());
        self.following().for_each(|tenant| tenant.versions = None);
    }

    /// By a rollback or an upgrade of its own.
    pub fn move_tenant(&mut self, id: &str, to: u64) {
        let may_be_taken_on = self.propagated.is_some() && !self.tenant(id).is_pinned;
        self.tenant(id).versions = (!may_be_taken_on).then(|| [to].into());
    }

    pub fn onboard(&mut self, id: &str) {
        self.tenants.insert(id.to_owned(), Expected { follows_latest: true, ..Expected::default() });
    }

    /// Rollouts have skipped it meanwhile, and an open one may yet take it.
    pub fn call_off_offboarding(&mut self, id: &str) {
        let tenant = self.tenant(id);
        assert!(!tenant.was_removed, "the offboarding of {id} was called off after it had removed the folder");
        (tenant.is_gone, tenant.versions) = (false, None);
    }

    pub fn pin(&mut self, id: &str, at: Option<u64>) {
        (self.tenant(id).is_pinned, self.tenant(id).versions) = (true, at.map(|version| [version].into()));
    }

    pub fn unpin(&mut self, id: &str) {
        (self.tenant(id).is_pinned, self.tenant(id).versions) = (false, None);
    }

    /// Another program has written a request that may ask for the latest apps, or with a strategy the released.
    pub fn outside_request(&mut self, id: &str) {
        let (latest, has_had_strategy, tenant) = (self.latest_number(), self.has_had_strategy, self.tenant(id));
        tenant.follows_latest = true;
        if !tenant.is_held() {
            let lowest = tenant.versions.as_ref().and_then(BTreeSet::first).filter(|_| has_had_strategy);
            (*lowest.unwrap_or(&latest)..=latest).for_each(|version| tenant.allow(version));
        }
    }
}
