//! Sorting a batch among pull requests. A tenant stays in the one that it has, and the others share a new one.

use std::collections::{BTreeMap, BTreeSet};

use tenantry_domain::claim::outage::Setback;
use tenantry_domain::commit_message::Line;
use tenantry_domain::model::failure::Failure;
use tenantry_domain::model::git::{Forge, GitLocation, RefName, ReviewRules};
use tenantry_domain::model::ids::TenantId;
use tenantry_domain::model::review::{Published, RequestState};
use tenantry_domain::plane::Plane;
use tenantry_domain::tenant::{Planned, Reviewing, Staged, StepResult, Tenant};
use tenantry_gitops::{Branch, Fault, Found};
use tenantry_store::StoredTenant;

use crate::publishing::Outcome;
use crate::staging::Contributions;
use crate::{Error, GitUpdate};

pub struct Reviews<'a> {
    pub update: &'a GitUpdate,
    pub plane: &'a Plane,
    pub rules: ReviewRules,
    /// The requests that the batch's tenants are in, by branch.
    pub requests: BTreeMap<RefName, Found>,
}

/// The tenants of the batch that concern one request.
#[derive(Default)]
pub struct Party {
    pub proposing: Vec<StoredTenant>,
    /// Their change is no longer wanted there.
    pub leaving: Vec<StoredTenant>,
}

impl<'a> Reviews<'a> {
    /// `None` for a plane that pushes.
    pub async fn read(
        update: &'a GitUpdate,
        plane: &'a Plane,
        tenants: &[StoredTenant],
    ) -> Result<Option<Self>, Error> {
        let Some(rules) = plane.review_rules() else { return Ok(None) };
        let mut known = BTreeMap::new();
        for review in tenants.iter().filter_map(|tenant| tenant.git().review.as_ref()) {
            let request = known.entry(review.branch.clone()).or_insert(None);
            *request = request.take().or(review.request().cloned());
        }
        let mut requests = BTreeMap::new();
        for (branch, request) in known {
            let found = update.git.pull_request((plane.git(), rules.forge), &branch, request).await?;
            requests.extend(found.map(|found| (branch, found)));
        }
        Ok(Some(Self { update, plane, rules, requests }))
    }

    pub fn place(&self) -> (&GitLocation, Forge) {
        (self.plane.git(), self.rules.forge)
    }

    /// Returns the tenants that have nothing to propose, whose plans are yet to be reported.
    pub async fn propose(
        &self,
        tenants: Vec<StoredTenant>,
        branch: &mut Branch,
        contributions: &mut Contributions,
    ) -> Result<Vec<StoredTenant>, Error> {
        // The tenants are about to forget these requests, and then no webhook or sweep looks at them.
        for (name, found) in &self.requests {
            self.update.git.delete_if_ended(self.place(), name, found.state).await;
        }
        let (pushed, fresh) = (
            self.may_be_pushed(&tenants, contributions).await?,
            RefName::for_review(&self.plane.id, fastrand::u32(..)),
        );
        let (mut parties, mut others) = (BTreeMap::<RefName, Party>::new(), Vec::new());
        for tenant in tenants {
            let Some(staged) = contributions.get_mut(tenant.id()).map(|it| &mut it.staged) else { continue };
            let own = self.standing_request(&tenant, branch, staged);
            if staged.changes_git() && !pushed.contains(tenant.id()) {
                let name = own.unwrap_or_else(|| fresh.clone());
                staged.reviewing = Reviewing::On(name.clone());
                parties.entry(name).or_default().proposing.push(tenant);
            } else if let Some(name) = own.filter(|_| !staged.is_undecided()) {
                staged.reviewing = Reviewing::Withdrawn;
                parties.entry(name).or_default().leaving.push(tenant);
            } else {
                others.push(tenant);
            }
        }
        for (name, party) in parties {
            others.extend(Box::pin(self.serve(&name, party, branch, contributions)).await?);
        }
        Ok(others)
    }

    /// Those whose rollbacks need no request.
    async fn may_be_pushed(
        &self,
        tenants: &[StoredTenant],
        contributions: &Contributions,
    ) -> Result<BTreeSet<TenantId>, Error> {
        let going_back = tenants.iter().filter(|tenant| self.rules.push_rollbacks && tenant.is_rolling_back());
        let held =
            Vec::from_iter(going_back.filter_map(|it| it.git().version().map(|held| (it, (held.group, held.version)))));
        let wanted = Vec::from_iter(BTreeSet::from_iter(held.iter().map(|(_, version)| version.clone())));
        let versions = self.update.store.group_versions(&wanted).await?;
        let pure = held.iter().filter(|(tenant, version)| {
            let planned = contributions[tenant.id()].staged.edit().zip(versions.get(version));
            planned.is_some_and(|(edit, held)| tenant.only_goes_back(edit, held))
        });
        Ok(pure.map(|(tenant, _)| tenant.id().clone()).collect())
    }

    /// The branch of the tenant's request, unless that has ended. The same change is then not proposed a second time.
    fn standing_request(&self, tenant: &Tenant, branch: &Branch, staged: &mut Staged) -> Option<RefName> {
        let review = tenant.git().review.as_ref()?;
        let (reviewing, end) = match self.requests.get(&review.branch).map(|found| found.state) {
            None | Some(RequestState::Open) => return Some(review.branch.clone()),
            Some(_) if staged.is_undecided() => return None,
            Some(RequestState::Merged) => {
                (Reviewing::Merged, "was merged without this tenant's change, or a part of it")
            }
            Some(RequestState::Closed) => (Reviewing::Withdrawn, "was closed"),
        };
        staged.reviewing = reviewing;
        let ended = &self.requests[&review.branch];
        let had_this_change = match &review.published {
            Some(published) => published.folder == branch.tree_id(tenant.id()),
            // Either the writer died before it noted the request, or the others went ahead without this tenant.
            None => ended.description.lines().filter_map(Line::parse).any(|line| &line.tenant == tenant.id()),
        };
        if staged.changes_git() && had_this_change {
            staged.planned = Planned::Failed(ended.request.failure(end));
        }
        None
    }

    /// Brings one request up to date. Returns the tenants that are not in it afterwards.
    async fn serve(
        &self,
        name: &RefName,
        mut party: Party,
        branch: &mut Branch,
        contributions: &mut Contributions,
    ) -> Result<Vec<StoredTenant>, Error> {
        let GitUpdate { store, clock, .. } = self.update;
        let (tip, patience, now) = (branch.tip(), store.patience(self.plane).await?, clock.now());
        let staged = |id: &TenantId| &contributions[id].staged;
        let planned = |id: &TenantId| StepResult::Planned { staged: staged(id), parent: tip.as_ref(), patience };
        party.proposing = store.report_step(party.proposing, now, planned).await?;
        party.proposing.retain(|tenant| staged(tenant.id()).is_to_be_pushed(tenant.work()));

        match Box::pin(self.publish(name, &party, branch, contributions)).await {
            Ok(Outcome::Open { found, base }) => {
                let mut published = BTreeMap::new();
                for id in party.proposing.iter().map(|tenant| tenant.id()) {
                    let (request, folder) = (found.request.clone(), branch.tree_id(id));
                    published.insert(id.clone(), Published { request, at: now, base: base.clone(), folder });
                }
                let proposed = |id: &TenantId| StepResult::Proposed { staged: staged(id), published: &published[id] };
                store.report_step(party.proposing, now, proposed).await?;
                if self.rules.auto_merge {
                    self.update.git.ask_to_merge(self.place(), found).await;
                }
                Ok(party.leaving)
            }
            Ok(Outcome::Ended(failure)) => {
                for tenant in &party.proposing {
                    if let Some((contribution, failure)) = contributions.get_mut(tenant.id()).zip(failure.clone()) {
                        (contribution.staged.planned, contribution.staged.reviewing) =
                            (Planned::Failed(failure), Reviewing::Withdrawn);
                    }
                }
                Ok(party.proposing.into_iter().chain(party.leaving).collect())
            }
            Err(error) if matches!(error.fault, Fault::Moved) => Err(error.into()),
            Err(error) => {
                let setback = Setback { failure: Failure::from(&error), patience };
                tracing::warn!(plane = %self.plane.id, branch = %name, cause = setback.failure.cause, "a pull request failed");
                let all = party.proposing.into_iter().chain(party.leaving).collect();
                store.report_step(all, clock.now(), |_| StepResult::GitUnreadable(&setback)).await?;
                Ok(Vec::new())
            }
        }
    }
}
