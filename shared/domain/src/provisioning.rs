//! The infrastructure of tenants and planes: how it is configured, and what is kept of it.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::Invalid;
use crate::claim::{Claim, Phase};
use crate::model::failure::Failure;
use crate::model::ids::{BadName, RunId, checked_string, is_word, require};
use crate::model::inputs::{Vars, check_vars};
use crate::model::request::Action;

/// Well within the time that one execution of the pipeline may take.
const LONGEST_TIMEOUT_SECONDS: u32 = 4 * 3_600;

checked_string!(
    /// The name of a root in the build's source, a Terraform module address, or in local mode an absolute path.
    TerraformRoot,
    |text| {
        let authority = text.split_once("://").and_then(|(_, rest)| rest.split('/').next());
        if authority.is_some_and(|authority| authority.contains('@')) {
            return Err(BadName::new("…@…", "Terraform root", "leave the user and token out of the address"));
        }
        let holds = (1..=500).contains(&text.len()) && !text.contains(char::is_control) && !text.starts_with(['-', '.']);
        require(holds, text, "Terraform root", "use a root's name such as `tenant`, or a module address")
    }
);

impl TerraformRoot {
    pub(crate) fn default_for_tenants() -> Self {
        Self("tenant".into())
    }
}

checked_string!(ProjectName, |text| {
    require(is_word(text, 150, "-_"), text, "CodeBuild project name", "use letters, digits, `-` and `_`")
});

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Provisioner {
    /// Applied for each tenant when it is onboarded, and destroyed when it is offboarded.
    #[serde(default)]
    pub tenant_root: Option<TerraformRoot>,
    /// Makes the cluster. Without one, the plane adopts a cluster that exists.
    #[serde(default)]
    pub plane_root: Option<TerraformRoot>,
    /// A CodeBuild project of your own.
    #[serde(default)]
    pub project: Option<ProjectName>,
    /// Options for the roots. Unlike `vars`, only an admin can set them.
    #[serde(default)]
    #[schema(value_type = BTreeMap<String, serde_json::Value>)]
    pub settings: Vars,
    /// One hour by default. CodeBuild rounds it up to whole minutes, and to at least five.
    #[serde(default)]
    pub timeout_seconds: Option<u32>,
    /// Lets the present roots destroy or replace what is in use, and what another root made.
    #[serde(default)]
    pub allow_destroy: bool,
}

impl Provisioner {
    pub fn check(&self) -> Result<(), Invalid> {
        if self.tenant_root.is_none() && self.plane_root.is_none() {
            return Err(Invalid::new("provisioner", "give it a tenant_root, a plane_root or both, or leave it out"));
        }
        if self.timeout_seconds.is_some_and(|seconds| !(1..=LONGEST_TIMEOUT_SECONDS).contains(&seconds)) {
            return Err(Invalid::new("provisioner.timeout_seconds", format!("use 1 to {LONGEST_TIMEOUT_SECONDS}")));
        }
        check_vars("provisioner.settings", &self.settings)
    }
}

/// What Tenantry knows of the infrastructure of one tenant or plane.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Infra {
    /// Set before the first build starts, because a failed apply leaves things to destroy too.
    pub may_exist: bool,
    pub outputs: Vars,
    /// The root of the last apply that succeeded. It knows how to take down what it made.
    pub root: Option<TerraformRoot>,
    /// It outlives a claim, so that whoever takes over waits for it instead of starting another.
    pub build: Option<Build>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Build {
    /// Recorded before the build is started and given to it, so that it can be found if its id is lost.
    pub token: String,
    pub id: Option<String>,
    pub project: Option<ProjectName>,
    pub root: TerraformRoot,
    pub requested_at: Timestamp,
    pub run: RunId,
    /// The [`Order::fingerprint`] that it was started for.
    pub order: String,
    pub has_ended: bool,
}

/// What a round has found of a tenant's or a plane's build.
pub struct BuildReport {
    pub news: BuildNews,
    /// Whether a build may have made something before this round.
    pub had_infra: bool,
    /// The phase that follows an apply.
    pub after_apply: Phase,
}

pub enum BuildNews {
    Nothing,
    /// It cannot start before others have ended.
    Queued {
        cause: String,
        deadline: Timestamp,
    },
    /// It is about to be started, or has been and has its id.
    Requested(Build),
    /// The start that was noted did not happen.
    Withdrawn,
    /// With the root's outputs.
    Ended(Result<Vars, Failure>),
}

impl Infra {
    pub(crate) fn record(&mut self, claim: &mut Claim, report: &BuildReport, now: Timestamp) {
        claim.keep_alive(now);
        let earlier_wait = claim.outage.take();
        match &report.news {
            BuildNews::Nothing => {}
            BuildNews::Queued { cause, deadline } => claim.queue(cause, *deadline, earlier_wait.as_ref(), now),
            BuildNews::Requested(build) => (self.may_exist, self.build) = (true, Some(build.clone())),
            BuildNews::Withdrawn => (self.may_exist, self.build) = (report.had_infra, None),
            BuildNews::Ended(result) => {
                // A start that was refused has made nothing, so it must not call for a destroy that is refused too.
                self.may_exist = report.had_infra;
                self.build.iter_mut().for_each(|build| build.has_ended = true);
                claim.phase = match (result, claim.action()) {
                    (Err(failure), _) => Phase::Failed(failure.clone()),
                    (Ok(outputs), Action::Onboarding) => {
                        self.outputs = outputs.clone();
                        self.root = self.build.as_ref().map(|build| build.root.clone());
                        report.after_apply.clone()
                    }
                    (Ok(_), Action::Offboarding) => {
                        *self = Self::default();
                        Phase::Done
                    }
                };
            }
        }
    }

    /// Called when a claim ends, so that the next request gets a build of its own.
    pub(crate) fn forget_ended_build(&mut self) {
        self.build.take_if(|build| build.has_ended);
    }
}
