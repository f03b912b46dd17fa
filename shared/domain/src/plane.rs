//! An app plane: one cluster, its place in Git, and the group that it serves.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::claim::outage::Setback;
use crate::claim::{Claim, Finished, Phase};
use crate::cluster::leftovers::LeftoverRule;
use crate::cluster::{Address, Cluster};
use crate::model::argocd::ArgoSite;
use crate::model::failure::Failure;
use crate::model::git::{GitLocation, GitUrl, RepoPath, ReviewRules};
use crate::model::ids::{GroupId, PlaneId, RunId};
use crate::model::inputs::Settings;
use crate::model::lease::MOST_TAKEOVERS;
use crate::model::request::{Action, Route, Status};
use crate::provisioning::{BuildReport, Infra, Provisioner, TerraformRoot};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct PlaneSpec {
    pub app_group: GroupId,
    pub git: GitLocation,
    #[serde(flatten)]
    pub settings: Settings,
    #[serde(default)]
    pub provisioner: Option<Provisioner>,
    #[serde(default)]
    pub cluster: Option<Cluster>,
    /// What else goes when an app is turned off. By default, objects whose `app.kubernetes.io/name` is the app.
    #[serde(default)]
    pub leftovers: Option<Vec<LeftoverRule>>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct PlaneRequest {
    #[serde(flatten)]
    pub spec: PlaneSpec,
    pub action: Action,
    pub status: Status,
    #[serde(default)]
    pub version: u64,
    /// Raised to wake the router when nothing else in the record changes.
    #[serde(default)]
    pub attempt: u64,
    #[serde(default)]
    pub requested_by: Option<String>,
    #[serde(default)]
    pub requested_at: Option<Timestamp>,
}

/// What only Tenantry writes about a plane.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct PlaneState {
    pub claim: Option<Claim>,
    pub takeovers: u32,
    pub error: Option<Failure>,
    /// Where the plane is registered, so that the registration can be undone whatever the request says by then.
    pub links: Option<PlaneLinks>,
    /// What its repository was called before, and what tenants' files may still say.
    pub former_urls: BTreeSet<GitUrl>,
    /// The last request that Tenantry wrote or took in, which a stale copy or a refused request cannot displace.
    pub accepted: Option<PlaneRequest>,
    pub infra: Infra,
    pub finished: Option<Finished>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct PlaneLinks {
    pub group: GroupId,
    pub git: GitLocation,
}

/// The folders that planes hold on one branch of one repository.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct BranchPaths {
    pub paths: BTreeMap<PlaneId, RepoPath>,
}

impl BranchPaths {
    /// Another plane whose folder is, holds or lies inside `path`.
    pub fn rival(&self, plane: &PlaneId, path: &RepoPath) -> Option<(&PlaneId, &RepoPath)> {
        self.paths.iter().find(|(other, held)| *other != plane && held.overlaps(path))
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Plane {
    pub id: PlaneId,
    pub request: PlaneRequest,
    pub state: PlaneState,
}

impl PlaneSpec {
    pub fn argo_site(&self) -> ArgoSite {
        self.cluster.as_ref().map(Cluster::site).unwrap_or_default()
    }

    pub fn tenant_root(&self) -> Option<&TerraformRoot> {
        self.provisioner.as_ref()?.tenant_root.as_ref()
    }

    pub fn plane_root(&self) -> Option<&TerraformRoot> {
        self.provisioner.as_ref()?.plane_root.as_ref()
    }
}

impl PlaneRequest {
    pub fn new(spec: PlaneSpec) -> Self {
        let (action, status) = (Action::Onboarding, Status::Ready);
        Self { spec, action, status, version: 0, attempt: 0, requested_by: None, requested_at: None }
    }
}

impl Plane {
    /// The plane as its records have it, less whatever a stale copy of the request has put back.
    pub fn read(id: PlaneId, request: PlaneRequest, state: PlaneState) -> Self {
        // A request with no version was written whole, and is no copy.
        let is_whole = request.version == 0 && request.status == Status::Ready;
        let accepted = state.accepted.clone().filter(|accepted| !is_whole && request.version < accepted.version);
        Self { id, request: accepted.unwrap_or(request), state }
    }

    /// Keeps the request in the state, where no other program writes.
    pub fn accept(&mut self) {
        if self.request.version == 0 {
            self.request.version = self.state.accepted.as_ref().map_or(0, |accepted| accepted.version) + 1;
        }
        self.state.accepted = Some(self.request.clone());
    }

    /// Whether the plane is deleted or on its way there. Asking for that is not enough.
    pub fn is_retired(&self) -> bool {
        self.request.action == Action::Offboarding && self.state.links.is_none()
    }

    /// The group that the plane serves. A stale copy of the request does not change it.
    pub fn group(&self) -> &GroupId {
        self.state.links.as_ref().map_or(&self.request.spec.app_group, |links| &links.group)
    }

    /// Where the plane's tenants are. A stale copy of the request does not change it.
    pub fn git(&self) -> &GitLocation {
        self.state.links.as_ref().map_or(&self.request.spec.git, |links| &links.git)
    }

    /// `None` if its changes are pushed.
    pub fn review_rules(&self) -> Option<ReviewRules> {
        self.request.spec.git.review_rules()
    }

    /// The cluster that the plane adopted, or else the one that its root made.
    pub fn cluster_name(&self) -> Option<&str> {
        let adopted = self.request.spec.cluster.as_ref().and_then(|cluster| Some(cluster.eks_name.as_ref()?.as_str()));
        adopted.or_else(|| self.state.infra.outputs.get("cluster_name")?.as_str())
    }

    pub fn address(&self) -> Address<'_> {
        let given = self.request.spec.cluster.as_ref().map(Cluster::address).unwrap_or_default();
        Address { eks_name: self.cluster_name(), ..given }
    }

    /// The cluster that its Argo CD runs in, if that is another.
    pub fn hub(&self) -> Option<Address<'_>> {
        self.request.spec.cluster.as_ref()?.hub()
    }

    pub fn argo_site(&self) -> ArgoSite {
        self.request.spec.argo_site()
    }

    /// Whether the plane has a cluster, or is to make one.
    pub fn has_cluster(&self) -> bool {
        self.request.spec.cluster.is_some() || self.request.spec.plane_root().is_some()
    }

    /// The phase that takes a tenant's change towards Git.
    pub fn phase_before_push(&self) -> Phase {
        if self.has_cluster() { Phase::Prepare } else { Phase::Git }
    }

    /// The registration that the request calls for.
    pub fn wanted_links(&self) -> Option<PlaneLinks> {
        let spec = &self.request.spec;
        (self.request.action == Action::Onboarding)
            .then(|| PlaneLinks { group: spec.app_group.clone(), git: spec.git.place() })
    }

    /// Its repository is about to be called `url`.
    pub fn note_rename(&mut self, url: &GitUrl) {
        self.state.former_urls.insert(self.git().url.clone());
        self.state.former_urls.remove(url);
    }

    /// Makes a new request that starts no work.
    pub fn edit(&mut self, spec: PlaneSpec, by: &str, now: Timestamp) {
        self.request.spec = spec;
        self.request.version += 1;
        self.request.requested_by = Some(by.to_owned());
        self.request.requested_at = Some(now);
        self.accept();
    }

    pub fn start(&mut self, action: Action, by: &str, now: Timestamp) {
        self.edit(self.request.spec.clone(), by, now);
        self.request.action = action;
        self.request.status = Status::Ready;
        self.accept();
    }

    pub fn is_waiting(&self) -> bool {
        self.request.status == Status::Ready && self.state.claim.is_none()
    }

    pub fn claim(&mut self, run: &RunId, now: Timestamp) {
        let (route, needs_build) = match self.request.action {
            Action::Onboarding => (Route::Onboarding, self.request.spec.plane_root().is_some()),
            Action::Offboarding => (Route::Offboarding, self.state.infra.may_exist),
        };
        let phase = if needs_build { Phase::Build } else { Phase::Done };
        let operator = self.request.requested_by.clone().unwrap_or_default();
        self.state.claim = Some(Claim::new(run, route, operator, phase, now));
        self.request.status = Status::InProgress;
    }

    pub fn record_build(&mut self, run: &RunId, report: &BuildReport, now: Timestamp) {
        if let Some(claim) = self.state.claim.as_mut().filter(|claim| claim.is_building_for(run)) {
            self.state.infra.record(claim, report, now);
        }
    }

    /// Ends the run's claim if it has a result. `setback` is the failure of a whole step.
    pub fn finish_run(&mut self, run: &RunId, setback: Option<&Setback>, now: Timestamp) {
        let Some(claim) = self.state.claim.as_mut().filter(|claim| claim.is_held_by(run)) else { return };
        if !claim.has_result()
            && let Some(setback) = setback
        {
            claim.meet(setback, now);
        }
        if claim.has_result() {
            self.finish(&Failure::abandoned());
        }
    }

    /// Ends the claim. `otherwise` is the result of work that did not get as far as a result of its own.
    fn finish(&mut self, otherwise: &Failure) {
        let Some(claim) = self.state.claim.take() else { return };
        let route = Some(claim.route);
        self.state.takeovers = 0;
        self.state.infra.forget_ended_build();
        self.state.error = claim.into_error(otherwise);
        self.state.finished = Finished::after(self.state.finished.as_ref(), route, self.state.error.is_some());
        match self.request.status {
            Status::Ready => self.request.attempt += 1,
            _ => self.show_result(),
        }
    }

    /// Fails a claim without running it. A plane that was in service goes on as before.
    pub fn refuse(&mut self, error: &Failure) {
        if self.state.links.is_some() {
            self.request.action = Action::Onboarding;
            if let Some(accepted) = &self.state.accepted {
                self.request.spec = accepted.spec.clone();
                self.request.version = self.request.version.max(accepted.version);
            }
        }
        if let Some(claim) = &mut self.state.claim {
            claim.phase = Phase::Failed(error.clone());
        }
        self.finish(error);
    }

    /// Fails the work that waits or runs, for a plane from a backup.
    pub fn interrupt(&mut self) {
        if self.state.claim.take().is_some() || self.request.status == Status::Ready {
            (self.state.takeovers, self.state.error) = (0, Some(Failure::interrupted()));
            self.state.finished = Finished::after(self.state.finished.as_ref(), None, true);
            self.show_result();
        }
    }

    fn show_result(&mut self) {
        self.request.status = self.state.finished.as_ref().map_or(Status::Success, |finished| finished.status);
        self.accept();
    }

    /// Restarts work whose claim expired by `cutoff`.
    pub fn recover(&mut self, cutoff: Timestamp) {
        match &self.state.claim {
            Some(claim) if !claim.lease.has_expired(cutoff) => {}
            Some(claim) if claim.has_result() || self.state.takeovers + 1 >= MOST_TAKEOVERS => {
                self.finish(&Failure::abandoned())
            }
            Some(_) => {
                self.state.claim = None;
                self.state.takeovers += 1;
                // A request that waits already is yet to be judged.
                if self.request.status != Status::Ready {
                    self.request.status = Status::Ready;
                    self.accept();
                }
            }
            // A stale copy of the request. The work is over, and running it again would provision a cluster.
            None if self.request.status == Status::InProgress => self.show_result(),
            // An edit that starts no work, or a record of an earlier release.
            None if self.request.status != Status::Ready => self.accept(),
            None => {}
        }
    }
}
