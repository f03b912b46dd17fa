//! What Argo CD reports of an Application or an ApplicationSet.

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;

use super::object::{Conditions, or_default};
use super::{Condition, Finding, Meta, without_values};
use crate::model::failure::{Code, Failure};
use crate::model::kubernetes::Kind;
use crate::{clip, join};

#[derive(Debug, Clone, Deserialize)]
pub struct Application {
    pub metadata: Meta,
    #[serde(default)]
    spec: Spec,
    #[serde(default)]
    pub status: Status,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
struct Spec {
    source: Source,
    /// If there are any, they take the place of `source`.
    #[serde(deserialize_with = "or_default")]
    sources: Vec<Source>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
struct Source {
    path: String,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Status {
    pub sync: Sync,
    pub health: Health,
    pub operation_state: Option<Operation>,
    #[serde(deserialize_with = "or_default")]
    pub conditions: Vec<Condition>,
    #[serde(deserialize_with = "or_default")]
    resources: Vec<Resource>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct Sync {
    pub status: String,
    /// The commit that was last compared. After an error it can be the branch's name.
    pub revision: String,
    /// In place of that, one for each of several sources.
    #[serde(deserialize_with = "or_default")]
    revisions: Vec<String>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Health {
    pub status: String,
    pub message: String,
    pub last_transition_time: Option<Timestamp>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Operation {
    pub phase: String,
    pub message: String,
    pub started_at: Option<Timestamp>,
    pub finished_at: Option<Timestamp>,
    sync_result: SyncResult,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
struct SyncResult {
    #[serde(flatten)]
    of: Sync,
    #[serde(deserialize_with = "or_default")]
    resources: Vec<Resource>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Resource {
    group: String,
    kind: String,
    namespace: String,
    name: String,
    status: String,
    hook: bool,
    requires_pruning: bool,
}

/// How much of an Application must be in order.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Demand<'a> {
    /// Of a tenant's parent, only its list of apps. The set is named if the parent may hold other tenants' too.
    ListSynced(Option<&'a str>),
    Synced,
    Healthy,
}

/// Which of an Application's commits are ours, or later ones that hold our change.
#[derive(Debug, Clone, Copy, Default)]
pub struct Freshness {
    pub compared: bool,
    /// A hook that fails leaves the Application Synced, and shows only here.
    pub failed_sync: bool,
}

/// Signs that Argo CD could not reach its own parts or was overloaded, which says nothing about the manifests.
const PASSING_ERRORS: [&str; 3] = ["code = Unavailable", "code = DeadlineExceeded", "context deadline exceeded"];

/// Signs that it could not read the repository.
const GIT_ERRORS: [&str; 2] = ["failed to list refs", "Failed to fetch"];
/// Signs that the Git host refused Argo CD's credential. GitHub hides a repository from one that may not read it.
const REFUSALS: [&str; 11] = [
    "authenticat",
    "authorization failed",
    "unauthorized",
    "permission denied",
    "access denied",
    "could not read username",
    "invalid username",
    "repository not found",
    "error: 401",
    "error: 403",
    "knownhosts",
];

fn may_pass(message: &str) -> bool {
    let has = |text: &str, signs: &[&str]| signs.iter().any(|sign| text.contains(sign));
    has(message, &PASSING_ERRORS) || (has(message, &GIT_ERRORS) && !has(&message.to_lowercase(), &REFUSALS))
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct WorkloadId {
    pub kind: Kind,
    pub namespace: String,
    pub name: String,
}

impl Application {
    /// The folders that it deploys, from the top of their repositories, each with the revision that `sync` gives it.
    fn folders<'a>(&'a self, sync: &'a Sync) -> Vec<(&'a str, &'a str)> {
        if self.spec.sources.is_empty() {
            return vec![(&self.spec.source.path, &sync.revision)];
        }
        let revision = |index: usize| sync.revisions.get(index).map_or("", String::as_str);
        let folders = self.spec.sources.iter().enumerate().map(|(index, it)| (it.path.as_str(), revision(index)));
        folders.filter(|(path, _)| !path.is_empty()).collect()
    }

    /// Its folder, from the top of the repository. Of several sources, the first that has one.
    pub fn path(&self) -> &str {
        self.compared().first().map_or("", |(path, _)| path)
    }

    /// Each of its folders, with the commit at which that was last compared.
    pub fn compared(&self) -> Vec<(&str, &str)> {
        self.folders(&self.status.sync)
    }

    /// Argo CD removes the request when it has looked again.
    pub fn awaits_refresh(&self) -> bool {
        self.metadata.annotations.refresh.is_some()
    }

    /// Argo CD is about to look at Git for it, so a request would only make it do that twice.
    pub(super) fn is_queued(&self) -> bool {
        let is_new = self.status.sync.status.is_empty() && self.errors().next().is_none();
        is_new || self.awaits_refresh()
    }

    /// Each of its folders with the commit of the last sync, if that failed.
    pub fn failed(&self) -> Vec<(&str, &str)> {
        let operation =
            self.status.operation_state.as_ref().filter(|it| ["Failed", "Error"].contains(&it.phase.as_str()));
        operation.map(|operation| self.folders(&operation.sync_result.of)).unwrap_or_default()
    }

    /// The objects that it deploys and that run containers. What an earlier sync left behind is not among them: a
    /// hook's finished Job, or an object that is no longer in Git.
    pub fn workloads(&self) -> Vec<WorkloadId> {
        let last_sync = || self.status.operation_state.iter().flat_map(|operation| &operation.sync_result.resources);
        let is_current = |it: &&Resource| match it.hook {
            true => last_sync().any(|ran| (&ran.kind, &ran.name) == (&it.kind, &it.name)),
            false => !it.requires_pruning,
        };
        let id = |it: &Resource| {
            let kind = Kind::with_pods().find(|kind| kind.name == it.kind && kind.group() == it.group)?;
            Some(WorkloadId { kind, namespace: it.namespace.clone(), name: it.name.clone() })
        };
        self.status.resources.iter().filter(is_current).filter_map(id).collect()
    }

    /// The kind and name of each object that it deploys.
    pub(super) fn resources(&self) -> impl Iterator<Item = (&str, &str)> {
        self.status.resources.iter().map(|it| (it.kind.as_str(), it.name.as_str()))
    }

    /// The ApplicationSets that it syncs, each with its status.
    pub(super) fn sets(&self) -> impl Iterator<Item = (&str, &str)> {
        let sets = self.status.resources.iter().filter(|it| it.kind == "ApplicationSet");
        sets.map(|it| (it.name.as_str(), it.status.as_str()))
    }

    /// The ApplicationSet that made it.
    pub fn maker(&self) -> Option<&str> {
        Some(&self.metadata.owner_references.iter().find(|owner| owner.kind == "ApplicationSet")?.name)
    }

    pub fn errors(&self) -> impl Iterator<Item = &Condition> {
        self.status.conditions.iter().filter(|condition| condition.kind.ends_with("Error"))
    }

    pub fn is_well(&self) -> bool {
        self.status.sync.status == "Synced" && self.status.health.status == "Healthy"
    }

    /// Such as `OutOfSync and Degraded`.
    pub fn condition(&self) -> String {
        let known = |status: &str| if status.is_empty() { "Unknown".to_owned() } else { status.to_owned() };
        format!("{} and {}", known(&self.status.sync.status), known(&self.status.health.status))
    }

    fn out_of_sync(&self) -> String {
        let wanted = self.status.resources.iter().filter(|it| it.status == "OutOfSync");
        clip(&join(wanted.map(|it| format!("{} {}", it.kind, it.name))), 200)
    }

    /// What is wrong with it, whatever its revision.
    pub fn complaint(&self) -> Option<String> {
        Finding::summary(self.shortfall(Demand::Healthy, Freshness { compared: true, failed_sync: true }).as_slice())
            .pop()
    }

    /// What stands between it and `demand`, if anything.
    pub fn shortfall(&self, demand: Demand<'_>, freshness: Freshness) -> Option<Finding> {
        let Self { metadata: Meta { name, .. }, status, .. } = self;
        let waiting = |text: String| Some(Finding::Waiting(format!("Application {name} {}", without_values(&text))));
        let fault = |text: &str, next_step: &str| {
            Some(Finding::Fault(Failure::new(
                Code::SyncFailed,
                format!("Application {name}: {}", clip(&without_values(text), 900)),
                next_step,
            )))
        };
        if self.metadata.is_deleting() {
            return waiting("is being deleted".into());
        }
        // A sync's error is judged by its operation, below.
        if let Some(error) = self.errors().find(|error| error.kind != "SyncError") {
            return match may_pass(&error.message) {
                true => waiting(format!("cannot be compared yet: {}", clip(&error.message, 300))),
                false => fault(&error.message, &format!("Mend {} in Git, then retry.", self.path())),
            };
        }
        if !freshness.compared {
            return waiting(match self.compared().first().map_or("", |(_, revision)| revision) {
                "" => "has not been compared with Git yet".into(),
                revision => format!("is at {revision:.7}, which does not hold the change"),
            });
        }
        if let Demand::ListSynced(set) = demand
            && self.sets().any(|(name, status)| status == "Synced" && set.is_none_or(|set| set == name))
        {
            return None;
        }
        let is_synced = status.sync.status == "Synced";
        match status.operation_state.as_ref().map(|operation| (operation.phase.as_str(), &operation.message)) {
            Some(("Running" | "Terminating", message)) => {
                return waiting(format!("is syncing: {}", clip(message, 600)));
            }
            Some(("Error", message)) if !is_synced && may_pass(message) => {
                return waiting(format!("could not sync yet: {}", clip(message, 300)));
            }
            Some(("Failed" | "Error", message)) if !is_synced || freshness.failed_sync => {
                let next_step = "Mend that, sync the Application in Argo CD unless it does so itself, then retry.";
                return fault(message, next_step);
            }
            _ if !is_synced => return waiting(format!("is not synced: {}", self.out_of_sync())),
            _ => {}
        }
        // Degraded is no verdict: a new autoscaler, for one, is Degraded until it has metrics.
        match status.health.status.as_str() {
            _ if demand != Demand::Healthy => None,
            "Healthy" => None,
            "Suspended" => waiting("is suspended: a Rollout or job of it is paused until someone resumes it".into()),
            _ => waiting(format!("is {} {}", self.condition(), clip(&status.health.message, 300)).trim_end().into()),
        }
    }
}

#[derive(Debug, Clone, Deserialize)]
pub struct ApplicationSet {
    pub metadata: Meta,
    #[serde(default)]
    pub spec: Value,
    #[serde(default)]
    status: Conditions,
}

impl ApplicationSet {
    pub fn awaits_refresh(&self) -> bool {
        self.metadata.annotations.set_refresh.is_some()
    }

    pub fn error(&self) -> Option<String> {
        let is_error = |condition: &&Condition| condition.kind == "ErrorOccurred" && condition.status == "True";
        self.status.conditions.iter().find(is_error).map(|condition| without_values(&condition.message))
    }

    pub fn was_reconciled(&self) -> bool {
        !self.status.conditions.is_empty()
    }
}
