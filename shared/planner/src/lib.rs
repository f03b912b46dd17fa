//! Plans a batch of one plane's tenants towards their targets. The API previews these plans, and `git-update` applies them.

mod branch;
mod diff;
mod library;
mod past;
mod trial;

use std::collections::BTreeMap;

pub use branch::open_branch;
use tenantry_domain::manifest::{Drift, FileEdit, Folder, Job, Library, Losses, Past, Place, TenantEdit};
use tenantry_domain::model::app_changes::AppChanges;
use tenantry_domain::model::failure::Failure;
use tenantry_domain::model::ids::TenantId;
use tenantry_domain::model::kubernetes::AppVolumes;
use tenantry_domain::model::request::Route;
use tenantry_domain::plane::Plane;
use tenantry_domain::tenant::Tenant;
use tenantry_gitops::{Branch, Git};
use tenantry_store::Store;
pub use trial::{Trial, try_branch};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Table(#[from] tenantry_store::Error),
    #[error(transparent)]
    Git(#[from] tenantry_gitops::Error),
}

/// Where a plan is read from.
#[derive(Clone, Copy)]
pub struct Sources<'a> {
    pub store: &'a Store,
    pub git: &'a Git,
    pub plane: &'a Plane,
}

pub struct Planner {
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

/// Each with the route that it takes.
pub type Tenants<'a> = &'a [(&'a Tenant, Route)];

impl Planner {
    /// From the table alone, which serves [`Self::foreseen`]. What `library` has already is not read, so a preview can
    /// hand in versions that are not stored yet.
    pub async fn chart(store: &Store, plane: &Plane, tenants: Tenants<'_>, library: Library) -> Result<Self, Error> {
        let mut planner =
            Self::new(store, plane, tenants.iter().map(|&(it, route)| (it, route, Place::Folder)).collect(), library)
                .await?;
        planner.chart_jobs(store).await?;
        Ok(planner)
    }

    /// Reads all that [`Self::plan`] needs.
    pub async fn read(
        sources: Sources<'_>,
        branch: &mut Branch,
        tenants: Tenants<'_>,
        library: Library,
    ) -> Result<Self, Error> {
        let Sources { store, git, plane } = sources;
        branch::bring_back(git, plane, branch, tenants).await?;
        let placed = tenants.iter().map(|&(tenant, route)| (tenant, route, branch.place(tenant.id()))).collect();
        let mut planner = Self::new(store, plane, placed, library).await?;
        planner.settle_pushes(sources, branch).await?;
        planner.examine(git, plane, branch, tenants).await?;
        planner.chart_jobs(store).await?;
        planner.read_past(git, plane).await?;
        planner.find_missing_folders(git, plane, branch).await?;
        planner.read_templates(git, branch).await;
        Ok(planner)
    }

    /// Reads all that [`Self::drift`] needs, for tenants whose targets mend.
    pub async fn for_drift(sources: Sources<'_>, branch: &mut Branch, tenants: Tenants<'_>) -> Result<Self, Error> {
        let Sources { store, git, plane } = sources;
        let mut planner = Self::chart(store, plane, tenants, Library::default()).await?;
        planner.read_templates(git, branch).await;
        Ok(planner)
    }

    async fn new(
        store: &Store,
        plane: &Plane,
        tenants: Vec<(&Tenant, Route, Place)>,
        mut library: Library,
    ) -> Result<Self, Error> {
        let targets = tenants.iter().filter_map(|(tenant, ..)| tenant.desired().target.as_ref());
        library::add_targets(&mut library, store, targets.map(|it| (it.group.clone(), it.version)).collect()).await?;
        let job = |(tenant, route, place): (&Tenant, Route, Place)| {
            (tenant.id().clone(), tenant.job(route, plane, place, &library))
        };
        Ok(Self {
            jobs: tenants.into_iter().map(job).collect(),
            library,
            past: BTreeMap::new(),
            notes: BTreeMap::new(),
        })
    }

    async fn chart_jobs(&mut self, store: &Store) -> Result<(), Error> {
        loop {
            library::add_origins(&mut self.library, store, &Vec::from_iter(self.jobs.values().flatten())).await?;
            let mut has_yielded = false;
            self.each_job(|_, job, library| {
                job.chart(library)?;
                has_yielded |= job.yield_to_files();
                Ok(())
            });
            if !has_yielded {
                return Ok(());
            }
        }
    }

    /// A job for which `step` fails is left out from then on.
    fn each_job(&mut self, mut step: impl FnMut(&TenantId, &mut Job, &Library) -> Result<(), Failure>) {
        for (id, slot) in &mut self.jobs {
            if let Ok(job) = slot
                && let Err(failure) = step(id, job, &self.library)
            {
                *slot = Err(failure);
            }
        }
    }

    async fn read_templates(&mut self, git: &Git, branch: &mut Branch) {
        let (mut wanted, none) = (Vec::new(), Past::new());
        for (id, job) in self.jobs.iter().filter_map(|(id, job)| Some((id, job.as_ref().ok()?))) {
            let files = job.templates_depend_on_files().then(|| branch.read(id, &job.paths()).ok()).flatten();
            wanted
                .extend(job.templates((&files.unwrap_or_default(), self.past.get(id).unwrap_or(&none)), &self.library));
        }
        library::add_templates(&mut self.library, git, wanted).await;
    }

    /// Why a template that the batch needs could not be read, if that may pass.
    pub fn template_outage(&self) -> Option<&Failure> {
        self.library.templates.values().filter_map(|template| template.as_ref().err()).find(|it| it.may_pass())
    }

    pub fn into_library(self) -> Library {
        self.library
    }

    /// `id` must be one of the tenants that this was read for.
    pub fn job(&self, id: &TenantId) -> Result<&Job, Failure> {
        self.jobs[id].as_ref().map_err(Failure::clone)
    }

    /// For a preview, which has asked the cluster itself. A tenant that is not named has no cluster that answered.
    pub fn set_volumes(&mut self, mut volumes: BTreeMap<TenantId, AppVolumes>) {
        self.each_job(|id, job, _| {
            job.set_volumes(volumes.remove(id));
            Ok(())
        });
    }

    pub fn foreseen(&self, id: &TenantId) -> Result<AppChanges, Failure> {
        Ok(self.job(id)?.foreseen(&self.library))
    }

    pub fn tags_held_back(&self, id: &TenantId) -> Vec<String> {
        self.job(id).map(|job| job.tags_held_back(&self.library)).unwrap_or_default()
    }

    fn open(&self, id: &TenantId, branch: &Branch) -> Result<(&Job, Folder), Failure> {
        let job = self.job(id)?;
        let read = |paths: &[String]| branch.read(id, paths).map_err(|error| Failure::from(&error));
        let mut files = read(&job.paths())?;
        loop {
            let known = files.len();
            files.extend(read(&Vec::from_iter(job.paths_drawn_on(&files)))?);
            if files.len() == known {
                return Ok((job, files));
            }
        }
    }

    /// The plan, whether or not someone has agreed to what it costs.
    pub fn plan(&self, id: &TenantId, branch: &Branch) -> Result<Plan, Failure> {
        let (job, files) = self.open(id, branch)?;
        let (mut edit, file_edits) = job.plan((&files, self.past.get(id).unwrap_or(&Past::new())), &self.library)?;
        edit.notes.extend(self.notes.get(id).into_iter().flatten().cloned());
        Ok(Plan { edit, files, file_edits })
    }

    /// For a tenant whose plan fails, what its removals will cost once that is mended.
    pub fn removal_losses(&self, id: &TenantId, branch: &Branch) -> Losses {
        let Ok((job, files)) = self.open(id, branch) else { return Losses::default() };
        job.removal_losses((&files, self.past.get(id).unwrap_or(&Past::new())), &self.library)
    }

    pub fn drift(&self, id: &TenantId, branch: &Branch) -> Result<Vec<Result<Drift, Failure>>, Failure> {
        let entries = branch.entries(id).map_err(|error| Failure::from(&error))?;
        self.open(id, branch).map(|(job, files)| job.drift(&files, &entries, &self.library))
    }
}
