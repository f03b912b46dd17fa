//! Writing one pull request: its branch first, and then the request itself.

use tenantry_domain::commit_message::{request_text, revised_message};
use tenantry_domain::model::failure::{Code, Failure};
use tenantry_domain::model::git::RefName;
use tenantry_domain::model::ids::CommitId;
use tenantry_domain::model::review::RequestState;
use tenantry_gitops::{Branch, Conflict, Error, Fault, Found};

use crate::reviews::{Party, Reviews};
use crate::staging::Contributions;

pub enum Outcome {
    Open {
        found: Found,
        base: CommitId,
    },
    /// It is closed: for a conflict, or since no tenant is left in it.
    Ended(Option<Failure>),
}

impl Reviews<'_> {
    pub async fn publish(
        &self,
        name: &RefName,
        party: &Party,
        branch: &mut Branch,
        contributions: &Contributions,
    ) -> Result<Outcome, Error> {
        let outcome = Box::pin(self.write(name, party, branch, contributions)).await;
        // If it has ended since the plans were made, they were made on the wrong files.
        if let Some(earlier) = self.requests.get(name) {
            let now = self.update.git.pull_request(self.place(), name, Some(earlier.request.clone())).await?;
            let is_as_left = |found: &Found| match found.state {
                RequestState::Open => true,
                RequestState::Closed => matches!(outcome, Ok(Outcome::Ended(_))),
                RequestState::Merged => false,
            };
            if !now.as_ref().is_some_and(is_as_left) {
                return Err(Fault::Moved.at(&self.plane.git().url));
            }
        }
        outcome
    }

    async fn write(
        &self,
        name: &RefName,
        party: &Party,
        branch: &mut Branch,
        contributions: &Contributions,
    ) -> Result<Outcome, Error> {
        let (git, location, known) = (&self.update.git, self.plane.git(), self.requests.get(name).cloned());
        let base = branch.tip().ok_or_else(|| Fault::NoBranch(location.branch.clone()).at(&location.url))?;
        let mut proposal = git.open_proposal(location, name, &base).await?;
        for tenant in &party.proposing {
            // What is there already is left alone, with whatever a reviewer has made of it.
            let published = tenant.git().review.as_ref().and_then(|review| review.published.as_ref());
            if !proposal.exists() || published.is_none_or(|it| it.folder != branch.tree_id(tenant.id())) {
                proposal.set_folder(branch, tenant.id(), published)?;
            }
        }
        let left = Vec::from_iter(party.leaving.iter().map(|tenant| tenant.id().clone()));
        left.iter().try_for_each(|id| proposal.withdraw(id))?;

        let (earlier, ids) = (proposal.message()?, party.proposing.iter().map(|tenant| tenant.id()));
        let entries = Vec::from_iter(ids.map(|id| contributions[id].entry(id)));
        let Some(message) = revised_message(&earlier, &entries, &left) else {
            return self.close(name, known).await.map(|()| Outcome::Ended(None));
        };
        let text = request_text(&self.plane.id, &message);
        if let Err(Conflict(cause)) = proposal.push(message).await? {
            let what = format!("was closed, because {cause}; whatever people have added stays on the branch {name}");
            let failure = match &known {
                Some(found) => found.request.failure(&what),
                None => Failure::new(Code::PullRequestClosed, format!("its pull request {what}"), "Retry."),
            };
            return self.close(name, known).await.map(|()| Outcome::Ended(Some(failure)));
        }
        let name = name.clone();
        let found = match known {
            Some(found) if found.description.trim() == text.1.trim() => found,
            Some(found) => git.ask(self.place(), move |api| api.describe(&found.request, &text)).await?,
            None => git.ask(self.place(), move |api| api.open(&name, &text)).await?,
        };
        tracing::info!(plane = %self.plane.id, link = found.request.url, tenants = party.proposing.len(), "proposed");
        Ok(Outcome::Open { found, base })
    }

    async fn close(&self, name: &RefName, known: Option<Found>) -> Result<(), Error> {
        if let Some(found) = known {
            self.update.git.ask(self.place(), move |api| api.close(&found.request)).await?;
        }
        self.update.git.discard(self.place(), name).await;
        Ok(())
    }
}
