//! Planning each tenant's edits and staging them on the branch. A tenant that cannot be planned fails alone.

use std::collections::BTreeMap;

use jiff::Timestamp;
use tenantry_domain::claim::outage::Patience;
use tenantry_domain::claim::{Claim, Phase};
use tenantry_domain::commit_message::Entry;
use tenantry_domain::manifest::{Library, TenantEdit};
use tenantry_domain::model::app_changes::AppChanges;
use tenantry_domain::model::applied::{Applied, Commit, Pending};
use tenantry_domain::model::failure::Failure;
use tenantry_domain::model::history::Commits;
use tenantry_domain::model::ids::{CommitId, RolloutId, TenantId};
use tenantry_domain::model::request::Route;
use tenantry_domain::plane::Plane;
use tenantry_domain::tenant::{Tenant, TenantState};
use tenantry_gitops::Branch;
use tenantry_planner::{Plan, Planner, open_branch};
use tenantry_store::StoredTenant;

use crate::GitUpdate;

/// One tenant's part in the coming commit.
pub struct Staged {
    claim: Claim,
    rollout: Option<RolloutId>,
    is_first_write: bool,
    has_cluster: bool,
    work: Result<Work, Halt>,
}

/// Why a tenant has no part in it.
enum Halt {
    Failed(Failure),
    /// A newer request removes an app that the cluster was not asked about, so the work starts over.
    Overtaken,
}

impl From<Failure> for Halt {
    fn from(failure: Failure) -> Self {
        Self::Failed(failure)
    }
}

struct Work {
    /// `None` for an offboarding.
    edit: Option<TenantEdit>,
    changes_git: bool,
    /// Set if the folder will hold all that is applied.
    seal: Option<String>,
}

pub async fn stage(
    update: &GitUpdate,
    plane: &Plane,
    tenants: &[StoredTenant],
) -> Result<(Branch, BTreeMap<TenantId, Staged>), tenantry_planner::Error> {
    let mut branch = open_branch((&update.store, &update.git), plane).await?;
    let claimed = || tenants.iter().filter_map(|tenant| Some((tenant, tenant.state.claim.as_ref()?)));
    let staying = claimed().filter(|(_, claim)| claim.route != Route::Offboarding);
    let staying: Vec<_> = staying.map(|(tenant, claim)| (&**tenant, claim.route)).collect();
    let planner =
        Planner::read((&update.store, &update.git), (plane, &mut branch), &staying, Library::default()).await?;

    let stage_one = |(tenant, claim): (&StoredTenant, &Claim)| {
        let work = match claim.route {
            Route::Offboarding => remove(tenant, &mut branch).map_err(Halt::from),
            _ => edit(&tenant.id, &planner, &mut branch),
        };

        let rollout = tenant.state.target.as_ref().and_then(|target| target.rollout.clone());
        let rollout = rollout.filter(|_| claim.route != Route::Offboarding);
        (
            tenant.id.clone(),
            Staged {
                claim: claim.clone(),
                rollout,
                is_first_write: tenant.state.applied.is_none(),
                has_cluster: plane.has_cluster(),
                work,
            },
        )
    };
    let staged: BTreeMap<_, _> = tokio::task::block_in_place(|| claimed().map(stage_one).collect());

    // The states that are about to be written refer to these.
    let planned = staged.iter().filter_map(|(id, staged)| Some((staged.edit()?, planner.job(id).ok()?)));
    let inputs = planned.flat_map(|(edit, job)| job.inputs_to_store(edit)).map(|(id, inputs)| (id.clone(), inputs));
    update.store.save_inputs(&inputs.collect()).await?;
    Ok((branch, staged))
}

fn edit(id: &TenantId, planner: &Planner, branch: &mut Branch) -> Result<Work, Halt> {
    let job = planner.job(id)?;
    if job.lacks_volumes() {
        return Err(Halt::Overtaken);
    }
    let Plan { edit, file_edits, .. } = planner.plan(id, branch)?;
    let verdict = job.guard(&edit.losses);
    // Without the template, a file that nobody has touched may be taken for a hand edit.
    if let Some(outage) = planner.template_outage().filter(|_| verdict.is_err() || !edit.spared.is_empty()) {
        return Err(outage.clone().into());
    }
    verdict?;
    let changes_git = branch.stage(id, &file_edits).map_err(|error| Failure::from(&error))?;
    let seal = branch.tree_id(id).filter(|_| edit.is_sound).map(|tree_id| edit.after.seal(&tree_id));
    Ok(Work { edit: Some(edit), changes_git, seal })
}

fn remove(tenant: &Tenant, branch: &mut Branch) -> Result<Work, Failure> {
    // If the first push never landed, whatever is in the folder is someone else's.
    let is_ours = match &tenant.state.applied {
        Some(Applied { version: None, applicationset, .. }) => {
            let list = branch.read(&tenant.id, std::slice::from_ref(&applicationset.path));
            !list.map_err(|error| Failure::from(&error))?.is_empty()
        }
        // A removal that is not verified yet may have been reverted.
        applied => applied.is_some() || tenant.state.unverified.is_some(),
    };
    Ok(Work { edit: None, changes_git: is_ours && branch.stage_removal(&tenant.id), seal: None })
}

impl Staged {
    fn edit(&self) -> Option<&TenantEdit> {
        self.work.as_ref().ok()?.edit.as_ref()
    }

    /// Whether the tenant still waits for Git under the claim that this was staged for.
    fn is_current(&self, state: &TenantState) -> bool {
        state.waits_for_git() && state.claim.as_ref().is_some_and(|claim| claim.is_held_by(&self.claim.lease.run))
    }

    /// After [`Self::intend`].
    pub fn is_to_be_pushed(&self, state: &TenantState) -> bool {
        self.work.is_ok() && self.is_current(state)
    }

    /// Before the push: settles a tenant that has nothing to push, and otherwise notes what is about to change.
    pub fn intend(&self, state: &mut TenantState, parent: Option<&CommitId>, patience: Patience) {
        if !self.is_current(state) {
            return;
        }
        let now = patience.now;
        match &self.work {
            Err(Halt::Failed(failure)) => state.meet(failure, patience),
            Err(Halt::Overtaken) => state.enter(Phase::Overtaken),
            Ok(Work { changes_git: false, .. }) => {
                // A pending push that leaves nothing to do has landed, at the tip or before it.
                let landed = state
                    .pending
                    .as_ref()
                    .filter(|_| self.edit().is_none_or(|edit| Some(&edit.before) != state.applied.as_ref()));
                if let Some((pending, tip)) = landed.zip(parent) {
                    let touched = pending.apps.keys().cloned().collect();
                    state.last_commit =
                        Some(Commit { id: tip.clone(), at: now, parent: pending.parent.clone(), touched });
                }
                self.catch_up(state);
                self.settle(state, parent, None);
            }
            Ok(Work { edit, .. }) => {
                state.claim.iter_mut().for_each(|claim| claim.start_push(now));
                self.catch_up(state);
                let fresh =
                    Pending { parent: parent.cloned(), ..edit.as_ref().map(TenantEdit::pending).unwrap_or_default() };
                state.pending = Some(match edit {
                    Some(_) => fresh,
                    // An earlier note stays, in case the offboarding is called off.
                    None => Pending { is_removal: true, ..state.pending.take().unwrap_or(fresh) },
                });
            }
        }
    }

    /// After a push that failed. One that was cut off may have landed, so its note stays for the next try.
    pub fn miss(&self, state: &mut TenantState, failure: &Failure, patience: Patience) {
        if !self.is_current(state) {
            return;
        }
        // Otherwise a later hand edit could be taken for the push.
        if !failure.may_pass() {
            state.pending.take_if(|_| self.edit().is_some());
            state.withdraw_removal();
            state.applied.take_if(|_| self.is_first_write);
        }
        state.meet(failure, patience);
    }

    /// After the push. A tenant whose claim was lost meanwhile keeps its pending note for the next run.
    pub fn record(&self, state: &mut TenantState, commit: &CommitId, parent: Option<&CommitId>, now: Timestamp) {
        if self.is_current(state) {
            let touched = self.edit().map(TenantEdit::touched).unwrap_or_default();
            state.last_commit = Some(Commit { id: commit.clone(), at: now, parent: parent.cloned(), touched });
            self.settle(state, Some(commit), Some(parent));
        }
    }

    /// Takes in what the files show of an interrupted push, or of one that the branch has lost.
    fn catch_up(&self, state: &mut TenantState) {
        if let Some(edit) = self.edit() {
            state.set_applied(Some(edit.before.clone()), &edit.landed, self.has_cluster);
            if let (Some(rewound), Some(target)) = (&edit.rewound, &mut state.target) {
                (state.history, target.upgrade) = (rewound.history.clone(), rewound.upgrade);
            }
        }
    }

    /// `pushed_on` is the parent of the commit that this run pushed, if it pushed one.
    fn settle(&self, state: &mut TenantState, tip: Option<&CommitId>, pushed_on: Option<Option<&CommitId>>) {
        let commits = Commits {
            parent: pushed_on.flatten().cloned(),
            commit: pushed_on.and(tip).cloned(),
            inexact: self.edit().map(|edit| edit.inexact.clone()).unwrap_or_default(),
        };
        state.set_applied(self.edit().map(|edit| edit.after.clone()), &commits, self.has_cluster);
        if let Some(edit) = self.edit() {
            state.expect(edit, self.has_cluster);
            state.report.add(&edit.notes, &[]);
            state.report.spared.clone_from(&edit.spared);
            state.report.tags_by_hand.clone_from(&edit.tags_by_hand);
        }
        state.seal = self.work.as_ref().ok().and_then(|work| work.seal.clone());
        state.leave_git(tip, pushed_on.is_some(), self.has_cluster);
    }

    pub fn entry<'a>(&'a self, tenant: &'a TenantId) -> Entry<'a> {
        const NONE: &AppChanges = &AppChanges {
            added: Vec::new(),
            removed: Vec::new(),
            retagged: Vec::new(),
            upgraded: Vec::new(),
            reverted: Vec::new(),
            mended: Vec::new(),
        };
        let changes = self.edit().map_or(NONE, |edit| &edit.changes);
        Entry {
            tenant,
            route: self.claim.route,
            changes,
            operator: &self.claim.operator,
            rollout: self.rollout.as_ref(),
        }
    }
}
