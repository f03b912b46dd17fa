//! Git through libgit2, with no work tree and no `git` program: a bare shallow fetch, and a fast-forward push.

mod archive;
mod branch;
mod credentials;
mod error;
mod forge;
mod github_app;
mod history;
mod http;
mod kept;
mod proposal;
mod remote;
mod snapshot;
mod tree;
mod webhook;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::pin::Pin;
use std::time::Duration;

pub use archive::Archive;
use aws_credential_types::provider::SharedCredentialsProvider;
pub use branch::Branch;
pub use error::{Error, Fault};
pub use forge::{ForgeApi, Found};
pub use history::{History, LogEntry};
use kept::{Kept, Scratch};
pub use proposal::{Conflict, Proposal};
use remote::Remote;
use reqwest::header::HeaderMap;
pub use snapshot::{Snapshot, TemplateError};
use tenantry_domain::doctor::{Check, Defect};
use tenantry_domain::model::git::{Forge, GitLocation, GitUrl, RefName, Transport};
use tenantry_domain::model::ids::CommitId;
use tenantry_domain::model::review::{PullRequest, RequestState};
use tenantry_domain::{describe, join};
use tenantry_secrets::Secrets;
use url::Url;

/// Whether a Git URL may be a path on this machine.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Paths {
    Allowed,
    Refused,
}

#[derive(Clone)]
pub struct Git {
    secrets: Secrets,
    role: Option<SharedCredentialsProvider>,
    tokens: github_app::Tokens,
    scratch: PathBuf,
    kept: Kept,
    paths: Paths,
}

impl Git {
    /// Empties `scratch`, where a process that was killed leaves its fetches.
    pub fn new(aws: &aws_types::SdkConfig, secrets: Secrets, scratch: PathBuf, paths: Paths) -> std::io::Result<Self> {
        if scratch.exists() {
            std::fs::remove_dir_all(&scratch)?;
        }
        std::fs::create_dir_all(&scratch)?;
        // A fetch hashes every object as it arrives, so each read need not do that again.
        git2::opts::strict_hash_verification(false);
        // A push walks every tree of the branch once, and the cache would keep them all.
        git2::opts::enable_caching(false);
        Ok(Self {
            secrets,
            role: aws.credentials_provider(),
            tokens: Default::default(),
            scratch,
            kept: Kept::default(),
            paths,
        })
    }

    /// Refuses a URL that this installation cannot use.
    pub fn admit(&self, url: &GitUrl) -> Result<(), Error> {
        match (url.transport(), self.paths) {
            (Transport::Path(_), Paths::Refused) => Err(Fault::PathRefused.at(url)),
            _ => Ok(()),
        }
    }

    /// The commit that `reference`, or else the default branch, points at now.
    pub async fn open_ref(&self, url: &GitUrl, reference: Option<&RefName>) -> Result<(RefName, Snapshot), Error> {
        let reference = reference.cloned();
        self.read(url, move |remote| Snapshot::of_ref(remote, reference)).await
    }

    pub async fn tags(&self, url: &GitUrl) -> Result<Vec<String>, Error> {
        let tips = self.read(url, |remote| Ok(remote.refs()?.tips)).await?;
        Ok(tips.keys().filter_map(|name| Some(name.strip_prefix("refs/tags/")?.to_owned())).collect())
    }

    pub async fn open_commit(&self, url: &GitUrl, commit: &CommitId) -> Result<Snapshot, Error> {
        let commit = commit.clone();
        self.read(url, move |remote| Snapshot::of_commit(remote, &commit)).await
    }

    /// The tip of a plane's branch, ready to be edited.
    pub async fn open_branch(&self, location: &GitLocation) -> Result<Branch, Error> {
        let (owned, kept) = (location.clone(), self.kept.clone());
        self.read_in(self.kept.take(location), &location.url, move |remote| Branch::open(remote, owned, &kept)).await
    }

    /// The commit that a plane's branch is at.
    pub async fn tip(&self, location: &GitLocation) -> Result<Option<CommitId>, Error> {
        let tips = self.read(&location.url, |remote| Ok(remote.refs()?.tips)).await?;
        Ok(tips.get(&format!("refs/heads/{}", location.branch)).copied().map(snapshot::commit_id))
    }

    /// The `branch` of a pull request, for changes that were planned on the commit `base`.
    pub async fn open_proposal(
        &self,
        location: &GitLocation,
        branch: &RefName,
        base: &CommitId,
    ) -> Result<Proposal, Error> {
        let (owned, branch, base) = (location.clone(), branch.clone(), base.clone());
        self.read(&location.url, move |remote| Proposal::open(remote, owned, &branch, &base)).await
    }

    /// Calls the API of the host of a plane's repository.
    pub async fn ask<T: Send + 'static>(
        &self,
        (location, forge): (&GitLocation, Forge),
        call: impl FnOnce(&ForgeApi) -> Result<T, Fault> + Send + 'static,
    ) -> Result<T, Error> {
        let Transport::Http(url) = location.url.transport() else { return Err(Fault::PathRefused.at(&location.url)) };
        let ask = async {
            let access = credentials::for_url(&url, &self.secrets, self.role.as_ref(), &self.tokens).await?;
            let (url, base) = (url.clone(), location.branch.clone());
            blocking(move || call(&ForgeApi::new(forge, &url, base, access)?)).await
        };
        let answer = ask.await;
        if matches!(answer, Err(Fault::CredentialRefused)) {
            self.tokens.forget(&url).await;
        }
        answer.map_err(|fault| fault.at(&location.url))
    }

    /// The request from `branch`, if there is one. It is looked for unless it is `known`.
    pub async fn pull_request(
        &self,
        place: (&GitLocation, Forge),
        branch: &RefName,
        known: Option<PullRequest>,
    ) -> Result<Option<Found>, Error> {
        let branch = branch.clone();
        self.ask(place, move |api| known.map_or_else(|| api.find(&branch), |request| api.get(&request).map(Some))).await
    }

    /// Deletes the branch of a request that has ended. Whoever learns of the end calls this, as it may be the last to know.
    pub async fn delete_if_ended(&self, place: (&GitLocation, Forge), branch: &RefName, state: RequestState) {
        match state {
            RequestState::Open => {}
            RequestState::Closed => self.discard(place, branch).await,
            RequestState::Merged => {
                // It may be gone already: hosts can be set to delete it themselves.
                let branch = branch.clone();
                drop(self.ask(place, move |api| api.delete_branch(&branch)).await);
            }
        }
    }

    /// Deletes a branch that will not be merged, so that no request is opened from it, unless people have added to it.
    /// Nothing depends on that, so a failure is only logged.
    pub async fn discard(&self, place: (&GitLocation, Forge), branch: &RefName) {
        let discard = async {
            let Some(tip) = self.tip(place.0).await? else { return Ok(()) };
            if !self.open_proposal(place.0, branch, &tip).await?.is_only_ours() {
                return Ok(());
            }
            let branch = branch.clone();
            self.ask(place, move |api| api.delete_branch(&branch)).await
        };
        if let Err(error) = discard.await {
            tracing::warn!(%branch, error = describe(&error), "the branch of a closed pull request stays");
        }
    }

    /// A refusal leaves the request to people, and each sweep asks again.
    pub async fn ask_to_merge(&self, place: (&GitLocation, Forge), found: Found) {
        let link = found.request.url.clone();
        if let Err(error) = self.ask(place, move |api| api.ask_to_merge(&found)).await {
            tracing::warn!(link, error = describe(&error), "the host did not take auto_merge");
        }
    }

    /// Whether the host of a plane's repository has sent this. Without a `webhook_secret`, it has sent nothing.
    pub async fn has_sent(
        &self,
        (location, forge): (&GitLocation, Forge),
        headers: &HeaderMap,
        body: &[u8],
    ) -> Result<bool, Error> {
        let Transport::Http(url) = location.url.transport() else { return Ok(false) };
        let secret = credentials::webhook_secret(&url, &self.secrets).await.map_err(|fault| fault.at(&location.url))?;
        Ok(secret.is_some_and(|secret| webhook::is_genuine(forge, &secret, headers, body)))
    }

    /// A plane's branch, back as far as the `wanted` commits if they are recent.
    pub async fn open_history(&self, location: &GitLocation, wanted: BTreeSet<CommitId>) -> Result<History, Error> {
        let (owned, kept) = (location.clone(), self.kept.clone());
        let of_tip = move |remote| History::of_tip(remote, owned, &kept);
        let history = self.read_in(self.kept.take(location), &location.url, of_tip).await?;
        if wanted.iter().all(|id| id == &history.tip()) {
            return Ok(history);
        }
        // Each try starts afresh, because libgit2 does not see the parents that deepening a fetch brings.
        let mut depth = 8;
        loop {
            let owned = location.clone();
            let history = self.read(&location.url, move |remote| History::open(remote, owned, depth)).await?;
            if depth >= history::REACH || wanted.iter().all(|id| history.has(id)) {
                return Ok(history);
            }
            depth *= 8;
        }
    }

    /// A plane's branch, back as far as is ever looked.
    pub async fn open_far(&self, location: &GitLocation) -> Result<History, Error> {
        let owned = location.clone();
        self.read(&location.url, move |remote| History::open(remote, owned, history::FAR_REACH)).await
    }

    /// Every branch and tag of a template repository.
    pub async fn open_archive(&self, url: &GitUrl) -> Result<Archive, Error> {
        self.read(url, Archive::open).await
    }

    /// A plane's branch, with its recent commits.
    pub async fn open_recent(&self, location: &GitLocation) -> Result<History, Error> {
        let owned = location.clone();
        self.read(&location.url, move |remote| History::open(remote, owned, history::REACH)).await
    }

    /// Those of `commits` that a plane's repository still has, however old, for [`History::read`].
    pub async fn open_past(&self, location: &GitLocation, commits: Vec<CommitId>) -> Result<History, Error> {
        let owned = location.clone();
        self.read(&location.url, move |remote| History::of_commits(remote, owned, &commits)).await
    }

    /// Reads the secret of credentials, and judges the form of each entry.
    pub async fn check_secret(&self, function: &str) -> Check {
        let result = match credentials::hosts(&self.secrets).await {
            Ok(hosts) if hosts.is_empty() => Ok("it has no entry, so each host is tried without a credential".into()),
            Ok(hosts) => Ok(format!("it has entries for {}", join(hosts))),
            Err(fault) => Err(Defect::new(describe(&fault), fault.fix())),
        };
        Check::of(format!("git-credentials as {function}"), result)
    }

    async fn read<T: Send + 'static>(
        &self,
        url: &GitUrl,
        read: impl FnOnce(Remote) -> Result<T, Fault> + Clone + Send + 'static,
    ) -> Result<T, Error> {
        self.read_in(None, url, read).await
    }

    /// Only the first try goes on from the `earlier` fetch.
    async fn read_in<T: Send + 'static>(
        &self,
        mut earlier: Option<Scratch>,
        url: &GitUrl,
        read: impl FnOnce(Remote) -> Result<T, Fault> + Clone + Send + 'static,
    ) -> Result<T, Error> {
        self.admit(url)?;
        let address = match url.transport() {
            Transport::Http(address) => Some(address),
            Transport::Path(_) => None,
        };
        let mut tries = 0;
        loop {
            let fault = match self.read_once((url, address.as_ref()), earlier.take(), read.clone()).await {
                Ok(value) => return Ok(value),
                Err(fault) => fault,
            };
            tries += 1;
            // Only a hiccup is ridden out here. A longer outage is for the claim to wait out.
            let pause = match (&fault, &address) {
                (Fault::CredentialRefused, Some(address)) if self.tokens.forget(address).await => Duration::ZERO,
                (Fault::NewToken(_), _) if tries <= 8 => Duration::from_secs(1),
                (Fault::Unreachable(_), _) if tries <= 2 => Duration::from_millis(100 * tries),
                _ => return Err(fault.at(url)),
            };
            tokio::time::sleep(pause).await;
        }
    }

    async fn read_once<T: Send + 'static>(
        &self,
        (url, address): (&GitUrl, Option<&Url>),
        earlier: Option<Scratch>,
        read: impl FnOnce(Remote) -> Result<T, Fault> + Send + 'static,
    ) -> Result<T, Fault> {
        let access = match address {
            // Boxed whole, since the SDK's futures nest deeper than the compiler allows in callers.
            Some(address) => {
                let access: Pin<Box<dyn Future<Output = _> + Send>> =
                    Box::pin(credentials::for_url(address, &self.secrets, self.role.as_ref(), &self.tokens));
                access.await?
            }
            None => Default::default(),
        };
        let (url, scratch) = (url.clone(), self.scratch.clone());
        blocking(move || read(Remote::open(url, access, &scratch, earlier)?)).await
    }
}

async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Result<T, Fault> + Send + 'static) -> Result<T, Fault> {
    tokio::task::spawn_blocking(work).await.map_err(|error| Fault::Unreachable(error.into()))?
}
