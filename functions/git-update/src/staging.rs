//! Planning each tenant's edits and staging them on the branch.
//!
//! One bad tenant fails alone. Each is planned on its own, and one that cannot be is left out of the commit.

use std::collections::BTreeMap;

use tenantry_domain::claim::Claim;
use tenantry_domain::commit_message::Entry;
use tenantry_domain::manifest::Library;
use tenantry_domain::model::applied::Applied;
use tenantry_domain::model::failure::Failure;
use tenantry_domain::model::ids::{RolloutId, TenantId};
use tenantry_domain::model::request::Route;
use tenantry_domain::plane::Plane;
use tenantry_domain::tenant::{Planned, Reviewing, Staged, Tenant};
use tenantry_gitops::Branch;
use tenantry_planner::{Plan, Planner, Sources, open_branch};
use tenantry_store::StoredTenant;

use crate::GitUpdate;

/// One tenant's part in the coming commit, with what its line of the message says.
pub struct Contribution {
    pub staged: Staged,
    route: Route,
    operator: String,
    rollout: Option<RolloutId>,
}

pub type Contributions = BTreeMap<TenantId, Contribution>;

pub async fn stage(
    update: &GitUpdate,
    plane: &Plane,
    tenants: &[StoredTenant],
) -> Result<(Branch, Contributions), tenantry_planner::Error> {
    let sources = Sources { store: &update.store, git: &update.git, plane };
    let mut branch = open_branch(sources).await?;
    let claimed = || tenants.iter().filter_map(|tenant| Some((&**tenant, tenant.work().claim.as_ref()?)));
    let staying = claimed().filter(|(_, claim)| claim.route != Route::Offboarding);
    let staying: Vec<_> = staying.map(|(tenant, claim)| (tenant, claim.route)).collect();
    let planner = Planner::read(sources, &mut branch, &staying, Library::default()).await?;

    let stage_one = |(tenant, claim): (&Tenant, &Claim)| {
        let (planned, rollout) = if let Some(failure) = tenant.work().error() {
            (Ok(Planned::Withdrawal(failure.clone())), None)
        } else if claim.route == Route::Offboarding {
            (remove(tenant, &mut branch), None)
        } else {
            let rollout = tenant.desired().target.as_ref().and_then(|target| target.rollout.clone());
            (edit(tenant.id(), &planner, &mut branch), rollout)
        };
        let staged = Staged {
            run: claim.lease.run.clone(),
            is_first_write: tenant.git().applied.is_none(),
            has_cluster: plane.has_cluster(),
            planned: planned.unwrap_or_else(Planned::Failed),
            reviewing: Reviewing::Unchanged,
        };
        (tenant.id().clone(), Contribution { staged, route: claim.route, operator: claim.operator.clone(), rollout })
    };
    let contributions: Contributions = tokio::task::block_in_place(|| claimed().map(stage_one).collect());

    // The states that are about to be written refer to these.
    let planned = contributions.iter().filter_map(|(id, it)| Some((it.staged.edit()?, planner.job(id).ok()?)));
    let inputs = planned.flat_map(|(edit, job)| job.inputs_to_store(edit)).map(|(id, inputs)| (id.clone(), inputs));
    update.store.save_inputs(&inputs.collect()).await?;
    Ok((branch, contributions))
}

fn edit(id: &TenantId, planner: &Planner, branch: &mut Branch) -> Result<Planned, Failure> {
    let job = planner.job(id)?;
    if job.lacks_volumes() {
        return Ok(Planned::Overtaken);
    }
    let Plan { edit, file_edits, .. } = planner.plan(id, branch)?;
    let verdict = job.guard(&edit.losses);
    // Without the template, a file that nobody has touched may be taken for a hand edit.
    if (verdict.is_err() || !edit.spared.is_empty())
        && let Some(outage) = planner.template_outage()
    {
        return Err(outage.clone());
    }
    verdict?;
    let changes_git = branch.stage(id, &file_edits).map_err(|error| Failure::from(&error))?;
    let seal = if edit.is_sound { branch.tree_id(id).map(|tree_id| edit.after.seal(&tree_id)) } else { None };
    Ok(Planned::Edit { edit: edit.into(), changes_git, seal })
}

fn remove(tenant: &Tenant, branch: &mut Branch) -> Result<Planned, Failure> {
    // If the first push never landed, whatever is in the folder is someone else's.
    let is_ours = match &tenant.git().applied {
        Some(Applied { version: None, applicationset, .. }) => {
            let list = branch.read(tenant.id(), std::slice::from_ref(&applicationset.path));
            !list.map_err(|error| Failure::from(&error))?.is_empty()
        }
        // A removal that is not verified yet may have been reverted.
        applied => applied.is_some() || tenant.health().unverified.is_some(),
    };
    Ok(Planned::Removal { changes_git: is_ours && branch.stage_removal(tenant.id()) })
}

impl Contribution {
    pub fn entry<'a>(&'a self, tenant: &'a TenantId) -> Entry<'a> {
        let changes = self.staged.edit().map(|edit| &edit.changes);
        Entry { tenant, route: self.route, changes, operator: &self.operator, rollout: self.rollout.as_ref() }
    }
}
