//! The infrastructure of tenants and planes: how it is configured, what a build is told, and what is kept of it.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::ToSchema;

use crate::failure::{Code, Failure};
use crate::group::GroupContent;
use crate::ids::{BadName, RunId, checked_string, is_word, require};
use crate::inputs::{Vars, check_vars};
use crate::plane::Plane;
use crate::request::Action;
use crate::tenant::Tenant;
use crate::{Invalid, short_hash};

const DEFAULT_TIMEOUT_SECONDS: u32 = 3_600;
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

impl Infra {
    /// Called when a claim ends, so that the next request gets a build of its own.
    pub(crate) fn forget_ended_build(&mut self) {
        self.build.take_if(|build| build.has_ended);
    }
}

/// All that a build is told.
#[derive(Debug, Clone, PartialEq)]
pub struct Order {
    pub project: Option<ProjectName>,
    pub root: TerraformRoot,
    pub timeout_seconds: u32,
    pub variables: BTreeMap<&'static str, String>,
}

impl Order {
    /// For `tenant`, or without one for the plane itself. `group` is the version that the build is started for.
    pub fn new(
        action: Action,
        (plane, has_tenants): (&Plane, bool),
        tenant: Option<&Tenant>,
        group: &GroupContent,
    ) -> Result<Self, Failure> {
        let (field, root) = match tenant {
            Some(_) => ("tenant_root", plane.request.spec.tenant_root()),
            None => ("plane_root", plane.request.spec.plane_root()),
        };
        let (Some(provisioner), Some(root)) = (&plane.request.spec.provisioner, root) else {
            let cause = format!("there is infrastructure to look after, but plane {} has no {field}", plane.id);
            return Err(Failure::new(
                Code::InvalidRequest,
                cause,
                "Put it back in the plane's provisioner, then retry.",
            ));
        };
        let infra = tenant.map_or(&plane.state.infra, |tenant| &tenant.state.infra);
        let root =
            infra.root.as_ref().filter(|_| action == Action::Offboarding && !provisioner.allow_destroy).unwrap_or(root);
        let state_key = tenant.and_then(|tenant| tenant.state.state_key());
        let is_in_use = tenant.map_or(has_tenants, |tenant| tenant.state.onboarded)
            && (infra.root.is_some() || state_key.is_some());
        let settings = crate::inputs::Settings::inherited(group, plane, tenant);
        let tenant_id = tenant.map(|tenant| tenant.id.to_string()).unwrap_or_default();
        let change_spec = tenant.and_then(|tenant| tenant.request.change_spec.as_deref()).unwrap_or_default();
        let purges = action == Action::Offboarding && tenant.is_some_and(|tenant| tenant.request.purge);
        let git = plane.git();
        let mut variables = BTreeMap::from([
            ("ACTION", json!(action).as_str().unwrap_or_default().to_owned()),
            ("CHANGE_SPEC", crate::clip(&change_spec.replace(char::is_control, " "), 500)),
            ("TENANT_ID", tenant_id),
            ("NAMESPACE", tenant.map(Tenant::namespace).unwrap_or_default().to_owned()),
            ("PLANE_ID", plane.id.to_string()),
            ("CLUSTER_NAME", plane.cluster_name().unwrap_or_default().to_owned()),
            ("ENV", settings.env.map(|env| env.to_string()).unwrap_or_default()),
            ("VARS", json!(settings.vars).to_string()),
            ("SETTINGS", json!(provisioner.settings).to_string()),
            (
                "DOCKER_INFOS",
                tenant.map_or_else(
                    || group.docker_infos_json(),
                    |it| group.with_exceptions(&it.state.exceptions).docker_infos_json(),
                ),
            ),
            ("GIT_URL", git.url.to_string()),
            ("GIT_BRANCH", git.branch.to_string()),
            ("GIT_PATH", git.path.to_string()),
            ("TERRAFORM_ROOT", root.to_string()),
            ("PURGE", purges.to_string()),
            ("MAY_DESTROY", (provisioner.allow_destroy || !is_in_use).to_string()),
        ]);
        variables.extend(state_key.map(|key| ("STATE_KEY", key.to_string())));
        let timeout_seconds = provisioner.timeout_seconds.unwrap_or(DEFAULT_TIMEOUT_SECONDS);
        Ok(Self { project: provisioner.project.clone(), root: root.clone(), timeout_seconds, variables })
    }

    /// A plan of the default tenant root, which makes nothing.
    pub fn probe() -> Self {
        let variables = [("ACTION", "probe"), ("TERRAFORM_ROOT", "tenant")];
        let names = ["TENANT_ID", "NAMESPACE", "PLANE_ID"].map(|name| (name, "probe"));
        let variables = variables.into_iter().chain(names).map(|(name, value)| (name, value.to_owned())).collect();
        Self { project: None, root: TerraformRoot("tenant".into()), timeout_seconds: 600, variables }
    }

    pub fn fingerprint(&self) -> String {
        short_hash(json!([self.project, self.variables]).to_string(), 16)
    }
}
