//! What a build is told.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde_json::json;

use crate::group::GroupContent;
use crate::model::failure::{Code, Failure};
use crate::model::request::Action;
use crate::plane::Plane;
use crate::provisioning::{ProjectName, TerraformRoot};
use crate::short_hash;
use crate::tenant::Tenant;

const DEFAULT_TIMEOUT_SECONDS: u32 = 3_600;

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
        plane: &Plane,
        has_tenants: bool,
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
        let infra = tenant.map_or(&plane.state.infra, |tenant| &tenant.state().life().infra);
        let root =
            infra.root.as_ref().filter(|_| action == Action::Offboarding && !provisioner.allow_destroy).unwrap_or(root);
        let state_key = tenant.and_then(|tenant| tenant.life().state_key());
        let is_in_use = tenant.map_or(has_tenants, |tenant| tenant.life().is_onboarded())
            && (infra.root.is_some() || state_key.is_some());
        let own_settings = tenant.map_or_else(|| plane.request.spec.settings.clone(), |it| it.own_settings(plane));
        let share = tenant.map_or(Cow::Borrowed(group), |tenant| tenant.desired().share_of(group));
        let tier = tenant.and_then(|tenant| group.tier(tenant.desired().tier()));
        let settings = share.settings.clone().overridden_by(&own_settings);
        let tenant_id = tenant.map(|tenant| tenant.id().to_string()).unwrap_or_default();
        let change_spec = tenant.and_then(|tenant| tenant.as_requested().change_spec.as_deref()).unwrap_or_default();
        let purges = action == Action::Offboarding && tenant.is_some_and(|tenant| tenant.as_requested().purge);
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
            ("DOCKER_INFOS", share.docker_infos_json()),
            ("GIT_URL", git.url.to_string()),
            ("GIT_BRANCH", git.branch.to_string()),
            ("GIT_PATH", git.path.to_string()),
            ("TERRAFORM_ROOT", root.to_string()),
            ("PURGE", purges.to_string()),
            ("MAY_DESTROY", (provisioner.allow_destroy || !is_in_use).to_string()),
        ]);
        let argocd = plane.request.spec.cluster.as_ref().filter(|cluster| cluster.argocd.is_some());
        variables.extend(argocd.map(|cluster| ("CLUSTER", json!(cluster).to_string())));
        variables.extend(state_key.map(|key| ("STATE_KEY", key.to_string())));
        variables.extend(tier.map(|(name, _)| ("TIER", name.to_string())));
        let timeout_seconds = provisioner.timeout_seconds.unwrap_or(DEFAULT_TIMEOUT_SECONDS);
        Ok(Self { project: provisioner.project.clone(), root: root.clone(), timeout_seconds, variables })
    }

    /// A plan of the default tenant root, which makes nothing.
    pub fn probe() -> Self {
        let variables = [("ACTION", "probe"), ("TERRAFORM_ROOT", "tenant")];
        let names = ["TENANT_ID", "NAMESPACE", "PLANE_ID"].map(|name| (name, "probe"));
        let variables = variables.into_iter().chain(names).map(|(name, value)| (name, value.to_owned())).collect();
        Self { project: None, root: TerraformRoot::default_for_tenants(), timeout_seconds: 600, variables }
    }

    pub fn fingerprint(&self) -> String {
        short_hash(json!([self.project, self.variables]).to_string(), 16)
    }
}
