//! Plans a batch of one plane's tenants towards their targets. The API previews these plans, and `git-update` applies them.

mod library;

use std::collections::BTreeMap;

use tenantry_domain::ids::{CommitId, TenantId};
use tenantry_domain::inputs::Inputs;
use tenantry_domain::manifest::{Drift, FileEdit, Folder, Job, Library, Loss, Past, TenantEdit};
use tenantry_domain::plane::Plane;
use tenantry_domain::request::{Failure, Route};
use tenantry_domain::tenant::Tenant;
use tenantry_gitops::{Branch, Fault, Git};
use tenantry_store::Store;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Table(#[from] tenantry_store::Error),
    #[error(transparent)]
    Git(#[from] tenantry_gitops::Error),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Apply,
    /// Also reads the templates of apps that go, to tell their hand edits.
    ListLosses,
}

pub struct Planner {
    purpose: Purpose,
    library: Library,
    jobs: BTreeMap<TenantId, Result<Job, Failure>>,
    past: BTreeMap<TenantId, Past>,
    /// What a rollback could not restore.
    notes: BTreeMap<TenantId, Vec<String>>,
}

pub struct Plan {
    pub edit: TenantEdit,
    /// The files that it was decided from.
    pub files: Folder,
    pub file_edits: Vec<FileEdit>,
}

impl Planner {
    /// Each tenant comes with its route, and with whether it has a folder on the branch.
    pub async fn read(
        (store, git): (&Store, &Git),
        plane: &Plane,
        tenants: &[(&Tenant, Route, bool)],
        purpose: Purpose,
    ) -> Result<Self, Error> {
        let targets = tenants.iter().filter_map(|(tenant, ..)| tenant.state.target.clone());
        let targets: Vec<_> = targets.map(|target| (target.group, target.version)).collect();
        let library = Library { versions: store.group_versions(&targets).await?, ..Library::default() };
        let job = |&(tenant, route, has_folder): &(&Tenant, Route, bool)| {
            let job = inputs(tenant, plane, &library).map(|inputs| Job::new(tenant, route, plane, inputs, has_folder));
            (tenant.id.clone(), job)
        };
        let jobs = tenants.iter().map(job).collect();
        let mut planner = Self { purpose, library, jobs, past: BTreeMap::new(), notes: BTreeMap::new() };
        planner.read_past(git, plane).await?;
        let jobs: Vec<&Job> = planner.jobs.values().flatten().collect();
        library::complete(&mut planner.library, (store, git), &jobs, purpose == Purpose::ListLosses).await?;
        Ok(planner)
    }

    async fn read_past(&mut self, git: &Git, plane: &Plane) -> Result<(), tenantry_gitops::Error> {
        let mut wanted: BTreeMap<CommitId, Vec<(TenantId, Vec<String>)>> = BTreeMap::new();
        for (id, job) in self.jobs.iter().filter_map(|(id, job)| Some((id, job.as_ref().ok()?))) {
            for (commit, paths) in job.past_paths(&self.library) {
                wanted.entry(commit).or_default().push((id.clone(), paths));
            }
        }
        for (commit, tenants) in wanted {
            let history = match git.open_past(plane.git(), &commit).await {
                // A rewritten branch must not stand in the way of a rollback.
                Err(error) if matches!(error.fault, Fault::NoRevision(_)) => None,
                history => Some(history?),
            };
            for (id, paths) in tenants {
                let files = history.as_ref().map(|history| history.read(&commit, &id, &paths)).transpose();
                match (files.map(Option::flatten), self.jobs.get_mut(&id)) {
                    (Ok(Some(files)), _) => drop(self.past.entry(id).or_default().insert(commit.clone(), files)),
                    (Ok(None), Some(Ok(job))) => {
                        let apps = tenantry_domain::join(job.forget_commit(&commit));
                        let note = format!("commit {commit:.7} is gone, so {apps} came back without hand edits");
                        self.notes.entry(id).or_default().push(note);
                    }
                    (Err(error), Some(job)) => *job = Err(Failure::from(&error)),
                    _ => {}
                }
            }
        }
        Ok(())
    }

    /// `id` must be one of the tenants that this was read for.
    pub fn job(&self, id: &TenantId) -> Result<&Job, Failure> {
        self.jobs[id].as_ref().map_err(Failure::clone)
    }

    fn open(&self, id: &TenantId, branch: &Branch) -> Result<(&Job, Folder), Failure> {
        let job = self.job(id)?;
        Ok((job, branch.read(id, &job.paths(&self.library)).map_err(|error| Failure::from(&error))?))
    }

    pub fn plan(&self, id: &TenantId, branch: &Branch) -> Result<Plan, Failure> {
        let (job, files) = self.open(id, branch)?;
        let (mut edit, file_edits) = job.plan((&files, self.past.get(id).unwrap_or(&Past::new())), &self.library)?;
        edit.notes.extend(self.notes.get(id).into_iter().flatten().cloned());
        Ok(Plan { edit, files, file_edits })
    }

    /// What would go with each app that the tenant loses. Hand edits are known only for [`Purpose::ListLosses`].
    pub fn losses(&self, id: &TenantId, branch: &Branch) -> Result<Vec<Loss>, Failure> {
        self.open(id, branch).map(|(job, files)| job.losses(&files, &self.library, self.purpose == Purpose::ListLosses))
    }

    /// For a tenant whose target mends.
    pub fn drift(&self, id: &TenantId, branch: &Branch) -> Result<Vec<Result<Drift, Failure>>, Failure> {
        let entries = branch.entries(id).map_err(|error| Failure::from(&error))?;
        self.open(id, branch).map(|(job, files)| job.drift(&files, &entries, &self.library))
    }
}

fn inputs(tenant: &Tenant, plane: &Plane, library: &Library) -> Result<Inputs, Failure> {
    let target = tenant.state.target.as_ref().ok_or_else(|| Failure::new("the tenant has no target", "Retry."))?;
    Ok(Inputs::of(tenant, plane, (target.version(), library.version(&target.group, target.version)?)))
}
