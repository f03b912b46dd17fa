//! Reading the earlier commits of the tenants repository that a batch's plans draw on.

use std::collections::{BTreeMap, BTreeSet};

use tenantry_domain::join;
use tenantry_domain::manifest::{Job, Landing, Sequel};
use tenantry_domain::model::applied::Pending;
use tenantry_domain::model::failure::Failure;
use tenantry_domain::model::ids::{CommitId, TenantId};
use tenantry_domain::model::part::Part;
use tenantry_domain::plane::Plane;
use tenantry_gitops::{Branch, Git, History};

use crate::{Error, Planner, Sources, library};

fn failure(error: tenantry_gitops::Error) -> Failure {
    Failure::from(&error)
}

impl Planner {
    /// Finds out what became of the pushes that were cut off.
    pub(crate) async fn settle_pushes(
        &mut self,
        Sources { store, git, plane }: Sources<'_>,
        branch: &mut Branch,
    ) -> Result<(), Error> {
        let jobs: Vec<&Job> = self.jobs.values().flatten().filter(|job| job.pending().is_some()).collect();
        if jobs.is_empty() {
            return Ok(());
        }
        library::add_origins(&mut self.library, store, &jobs).await?;
        let landing = if plane.review_rules().is_some() { Landing::Merge } else { Landing::Push };
        let mut templates = Vec::new();
        self.each_job(|id, job, library| {
            templates.extend(job.pending_templates(library));
            if landing == Landing::Merge && job.pending().is_some() {
                let files = branch.read(id, &job.pending_paths()).map_err(failure)?;
                templates.extend(job.merged_templates(&files, library));
            }
            Ok(())
        });
        library::add_templates(&mut self.library, git, templates).await;

        let parents = self.jobs.values().flatten().filter_map(|job| job.pending()?.parent.clone());
        let parents: BTreeSet<CommitId> = parents.filter(|parent| Some(parent) != branch.tip().as_ref()).collect();
        let history = if parents.is_empty() { None } else { Some(git.open_history(plane.git(), parents).await?) };
        let line = history.as_ref().map(|history| history.line()).transpose()?.unwrap_or_default();
        self.each_job(|id, job, library| {
            let Some(pending) = job.pending() else { return Ok(()) };
            let paths = job.pending_paths();
            let sequel = match &history {
                Some(history) => find_sequel((history, &line), id, pending, &paths, landing).map_err(failure)?,
                None => None,
            };
            job.settle(&branch.read(id, &paths).map_err(failure)?, sequel.as_ref(), landing, library)
        });
        Ok(())
    }

    /// Reads the pushes that are to be taken back. Where one is gone, the template serves instead.
    pub(crate) async fn read_past(&mut self, git: &Git, plane: &Plane) -> Result<(), Error> {
        let mut wanted: BTreeMap<CommitId, Vec<(TenantId, Vec<String>)>> = BTreeMap::new();
        for (id, job) in self.jobs.iter().filter_map(|(id, job)| Some((id, job.as_ref().ok()?))) {
            for (commit, paths) in job.past_paths() {
                wanted.entry(commit).or_default().push((id.clone(), paths));
            }
        }
        if wanted.is_empty() {
            return Ok(());
        }
        let history = git.open_past(plane.git(), wanted.keys().cloned().collect()).await?;
        for (commit, tenants) in wanted {
            for (id, paths) in tenants {
                let Some(slot @ Ok(_)) = self.jobs.get_mut(&id) else { continue };
                match (history.read(&commit, &id, &paths), &mut *slot) {
                    (Ok(Some(files)), _) => drop(self.past.entry(id).or_default().insert(commit.clone(), files)),
                    // A rewritten branch must not stand in the way of a rollback.
                    (Ok(None), Ok(job)) => {
                        let apps = Some(join(job.forget_commit(&commit))).filter(|apps| !apps.is_empty());
                        let note = apps
                            .map(|apps| format!("commit {commit:.7} is gone, so {apps} came back without hand edits"));
                        self.notes.entry(id).or_default().extend(note);
                        if let Err(failure) = job.chart(&self.library) {
                            *slot = Err(failure);
                        }
                    }
                    (Err(error), _) => *slot = Err(failure(error)),
                    (Ok(None), Err(_)) => {}
                }
            }
            history.clear_cache();
        }
        Ok(())
    }

    /// Finds the last commit that had each folder which is missing now.
    pub(crate) async fn find_missing_folders(
        &mut self,
        git: &Git,
        plane: &Plane,
        branch: &mut Branch,
    ) -> Result<(), Error> {
        let mut missing: BTreeMap<TenantId, Vec<Part>> = BTreeMap::new();
        self.each_job(|id, job, _| {
            if job.may_miss_parts() {
                let parts = job.missing_parts(&branch.read(id, &job.paths()).map_err(failure)?);
                missing.extend((!parts.is_empty()).then(|| (id.clone(), parts)));
            }
            Ok(())
        });
        if missing.is_empty() {
            return Ok(());
        }
        let history = git.open_recent(plane.git()).await?;
        let (line, mut past) = (history.line()?, std::mem::take(&mut self.past));
        self.each_job(|id, job, _| {
            for part in missing.remove(id).into_iter().flatten() {
                for commit in &line {
                    // A commit without the tenant is from before its time, or that of an earlier one with its id.
                    let Some(files) = history.read(commit, id, &[part.to_string()]).map_err(failure)? else { break };
                    if !files.is_empty() {
                        past.entry(id.clone()).or_default().entry(commit.clone()).or_default().extend(files);
                        job.set_last_seen(part, commit.clone());
                        break;
                    }
                }
            }
            Ok(())
        });
        self.past = past;
        Ok(())
    }
}

/// The commit that may be the `pending` push. `line` is the branch, newest first.
fn find_sequel(
    (history, line): (&History, &[CommitId]),
    tenant: &TenantId,
    pending: &Pending,
    paths: &[String],
    landing: Landing,
) -> Result<Option<Sequel>, tenantry_gitops::Error> {
    let Some(at) = line.iter().position(|commit| Some(commit) == pending.parent.as_ref()) else { return Ok(None) };
    let read = |commit: &CommitId| Ok(history.read(commit, tenant, paths)?.map(|then| (commit.clone(), then)));
    let mut steps = line[..=at].array_windows().rev();
    if landing == Landing::Push {
        return steps.next().map_or(Ok(None), |[next, _]| read(next));
    }
    // Other commits may come between a pull request's base and its merge, and some may edit this tenant.
    let mut first = None;
    for [next, _] in steps.filter(|[next, earlier]| history.differs(tenant, next, earlier)) {
        match read(next)? {
            Some(sequel) if pending.shows_in(&sequel.1) => return Ok(Some(sequel)),
            other => first = first.or(other),
        }
    }
    Ok(first)
}
