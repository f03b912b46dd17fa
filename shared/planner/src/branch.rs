//! Believing the branch over the table: what has vanished from it, and what it no longer holds.

use std::collections::{BTreeMap, BTreeSet};

use tenantry_domain::manifest::{AppsInGit, Folder, Job, Place};
use tenantry_domain::model::failure::{Code, Failure};
use tenantry_domain::model::ids::TenantId;
use tenantry_domain::plane::Plane;
use tenantry_domain::tenant::Tenant;
use tenantry_gitops::{Branch, Fault, Git};

use crate::{Error, Planner, Sources, Tenants};

/// The plane's branch. An empty repository gets its first commit only if no tenant was ever pushed there.
pub async fn open_branch(Sources { store, git, plane }: Sources<'_>) -> Result<Branch, Error> {
    let (location, branch) = (plane.git(), git.open_branch(plane.git()).await?);
    if branch.tip().is_none() && store.has_pushed_to(location).await? {
        return Err(Fault::NoBranch(location.branch.clone()).at(&location.url).into());
    }
    Ok(branch)
}

/// For the tenants that are being mended, and whose whole folder is gone.
pub(crate) async fn bring_back(
    git: &Git,
    plane: &Plane,
    branch: &mut Branch,
    tenants: Tenants<'_>,
) -> Result<(), Error> {
    let is_wanted = |tenant: &&Tenant| {
        let mends = tenant.desired().target.as_ref().is_some_and(|target| target.mends);
        mends && tenant.git().version().is_some() && branch.place(tenant.id()) == Place::Nothing
    };
    let gone = Vec::from_iter(tenants.iter().map(|&(tenant, _)| tenant).filter(is_wanted));
    if gone.is_empty() {
        return Ok(());
    }
    let (history, mut off_branch) = (git.open_far(plane.git()).await?, BTreeMap::new());
    for tenant in gone {
        let (id, ours) = (tenant.id(), tenant.git().last_commit.as_ref());
        // A folder from before a push that the branch has lost may be that of an earlier tenant with this id.
        let is_its = |at: i64| ours.is_none_or(|ours| history.is_on_branch(&ours.id) || at >= ours.at.as_second());
        match history.last_with(id)?.filter(|(_, at)| is_its(at.as_second())) {
            Some((commit, _)) => branch.bring_back(id, &history, &commit)?,
            None => off_branch.extend(ours.map(|ours| (id, ours.id.clone()))),
        }
    }
    if !off_branch.is_empty() {
        let past = git.open_past(plane.git(), off_branch.values().cloned().collect()).await?;
        off_branch.iter().try_for_each(|(id, commit)| branch.bring_back(id, &past, commit))?;
    }
    Ok(())
}

fn read_apps(id: &TenantId, job: &Job, branch: &Branch) -> Result<AppsInGit, tenantry_gitops::Error> {
    let mut files = Folder::new();
    for path in job.examined_paths() {
        // An app that is over a limit does not stand in the way of a change to another.
        files.extend(branch.read(id, &[path]).unwrap_or_default());
    }
    Ok(AppsInGit { files, folders: BTreeSet::from_iter(branch.entries(id)?) })
}

fn predecessors_folder(plane: &Plane, id: &TenantId) -> Failure {
    let folder = plane.git().tenant_folder(id);
    Failure::new(
        Code::NameTaken,
        format!("a force-push has put back {folder} as an earlier tenant with this id had it"),
        "Push the lost commits again and retry, or offboard the tenant and create it again.",
    )
}

impl Planner {
    /// Compares what is applied with each folder that someone else has changed.
    pub(crate) async fn examine(
        &mut self,
        git: &Git,
        plane: &Plane,
        branch: &mut Branch,
        tenants: Tenants<'_>,
    ) -> Result<(), Error> {
        let successors = tenants.iter().filter(|(tenant, _)| tenant.life().predecessor_left_at.is_some());
        let successors = BTreeMap::from_iter(successors.filter_map(|(it, _)| Some((it.id(), it.life().created_at?))));
        let mut suspects = BTreeSet::new();
        self.each_job(|id, job, _| {
            if branch.tree_id(id).is_some_and(|tree_id| job.is_in_doubt(&tree_id)) {
                job.examine(&read_apps(id, job, branch).map_err(|error| Failure::from(&error))?);
                suspects.extend((job.may_have_lost_a_push() || successors.contains_key(id)).then(|| id.clone()));
            }
            Ok(())
        });
        let suspects = tenants.iter().filter(|(tenant, _)| suspects.contains(tenant.id()));
        let last_pushes = BTreeMap::from_iter(
            suspects.filter_map(|(tenant, _)| Some((tenant.id(), tenant.git().last_commit.as_ref()?))),
        );
        if last_pushes.is_empty() {
            return Ok(());
        }
        let history = git.open_recent(plane.git()).await?;
        for (id, push) in last_pushes {
            let Some(Ok(job)) = self.jobs.get_mut(id) else { continue };
            if history.has_lost(&push.id, push.at)? {
                if let Some(created_at) = successors.get(id)
                    && history.changed_at(id)?.as_second() < created_at.as_second()
                {
                    self.jobs.insert(id.clone(), Err(predecessors_folder(plane, id)));
                    continue;
                }
                job.rewind(&read_apps(id, job, branch)?, history.reaches_before(push.at)?, |commit| {
                    history.is_on_branch(commit)
                });
            }
            for (part, commits) in job.last_rewrites() {
                let paths = [part.to_string()];
                let [before, after] = commits.map(|commit| history.read(&commit, id, &paths).ok().flatten());
                if after.is_some() && before != after && before == branch.read(id, &paths).ok() {
                    job.note_revert(part);
                }
            }
        }
        Ok(())
    }
}
