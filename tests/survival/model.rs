//! What the accepted requests allow each tenant to end up with.

use std::collections::{BTreeMap, BTreeSet};

/// Each app's folder, with its tag.
pub type Apps = BTreeMap<String, String>;

#[derive(Default)]
pub struct Model {
    pub versions: BTreeMap<u64, Apps>,
    pub tenants: BTreeMap<String, Expected>,
    /// Of a propagation since the last calm. It may yet reach any tenant.
    pub propagated: Option<u64>,
    /// Each commit that someone else pushed.
    pub rival_commits: Vec<String>,
    /// The tenants whose ApplicationSet someone has broken, each with its earlier text.
    pub broken_lists: BTreeMap<String, String>,
}

#[derive(Default, Debug)]
pub struct Expected {
    pub is_gone: bool,
    pub is_pinned: bool,
    /// `None` allows any.
    pub versions: Option<BTreeSet<u64>>,
    /// It has a request for whichever version is the latest when that runs.
    pub follows_latest: bool,
    pub hand_edit: Option<String>,
}

impl Expected {
    fn allow(&mut self, version: u64) {
        self.versions.iter_mut().for_each(|versions| _ = versions.insert(version));
    }
}

impl Model {
    fn latest(&self) -> u64 {
        *self.versions.keys().last().unwrap()
    }

    fn unpinned(&mut self) -> impl Iterator<Item = &mut Expected> {
        self.tenants.values_mut().filter(|tenant| !tenant.is_pinned)
    }

    pub fn tenant(&mut self, id: &str) -> &mut Expected {
        self.tenants.get_mut(id).unwrap()
    }

    pub fn saved(&mut self, version: u64, apps: Apps) {
        self.versions.insert(version, apps);
        self.unpinned().filter(|tenant| tenant.follows_latest).for_each(|tenant| tenant.allow(version));
    }

    pub fn propagate(&mut self) {
        let latest = self.latest();
        self.propagated = Some(latest);
        self.unpinned().for_each(|tenant| tenant.versions = Some([latest].into()));
    }

    /// After a rollback or a cancel, each tenant is at a version of its own.
    pub fn unsettle(&mut self) {
        self.propagated = Some(self.latest());
        self.unpinned().for_each(|tenant| tenant.versions = None);
    }

    pub fn roll_back_tenant(&mut self, id: &str, to: u64) {
        let may_be_taken_on = self.propagated.is_some() && !self.tenant(id).is_pinned;
        self.tenant(id).versions = (!may_be_taken_on).then(|| [to].into());
    }

    pub fn onboard(&mut self, id: &str) {
        self.tenants.insert(id.to_owned(), Expected { follows_latest: true, ..Expected::default() });
    }

    pub fn pin(&mut self, id: &str, at: Option<u64>) {
        (self.tenant(id).is_pinned, self.tenant(id).versions) = (true, at.map(|version| [version].into()));
    }

    pub fn unpin(&mut self, id: &str) {
        (self.tenant(id).is_pinned, self.tenant(id).versions) = (false, None);
    }

    /// Another program has written a request that may ask for the latest apps.
    pub fn outside_request(&mut self, id: &str) {
        let (latest, tenant) = (self.latest(), self.tenant(id));
        tenant.follows_latest = true;
        if !tenant.is_pinned {
            tenant.allow(latest);
        }
    }
}
