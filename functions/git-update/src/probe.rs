//! This function's part of `tenantry doctor`: the Git secret, and a push to each plane's branch.

use std::collections::BTreeSet;

use tenantry_domain::doctor::{Link, Probe};
use tenantry_domain::model::ids::ProbeId;
use tenantry_domain::run::Next;
use tenantry_planner::{Sources, Trial, try_branch};
use tenantry_store::{Error, PageRequest};

use crate::GitUpdate;

const FUNCTION: &str = "git-update";

impl GitUpdate {
    pub(crate) async fn probe(&self, id: &ProbeId) -> Result<Next, Error> {
        let (mut checks, mut branches) = (vec![self.git.check_secret(FUNCTION).await], BTreeSet::new());
        for plane in self.store.planes(&PageRequest::ALL).await?.page.items.iter().filter(|it| !it.is_retired()) {
            // Hosts limit pushes, so planes that share a branch share one.
            let is_tried = !branches.insert(plane.git().branch_key());
            let no_push = is_tried.then_some("it was tried for another plane on this branch");
            let Trial { read, push, .. } =
                try_branch(Sources { store: &self.store, git: &self.git, plane }, no_push).await;
            checks.push(if read.has_failed() { read } else { push }.placed(&plane.id, FUNCTION));
        }
        Ok(Probe::next(self.store.update_probe(id, |probe| probe.sign(Link::Git, &checks)).await?.as_ref()))
    }
}
