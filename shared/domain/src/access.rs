//! Who may do what. A role is data: a set of permissions, and the token groups and scopes that get it.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::Invalid;
use crate::model::ids::RoleId;
use crate::model::limits;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Permission {
    /// Everything but roles and the audit log.
    Read,
    ReadRollouts,
    ReadAudit,
    SaveImageSettings,
    SaveGroups,
    SetTags,
    Propagate,
    /// Propagate when nothing but tags has changed since the last rollout that succeeded.
    PropagateTags,
    /// Let a wave that waits for approval start.
    ApproveRollouts,
    ManageTenants,
    /// Create a tenant with `POST /v1/tenants`, which changes none that exists.
    CreateTenants,
    /// Offboard a tenant together with its data.
    PurgeTenants,
    ManagePlanes,
    /// Set a Git URL, a cluster or a provisioner, which decide where credentials go and what code runs.
    SetSources,
    ManageRoles,
}

impl Permission {
    pub const ALL: [Self; 15] = [
        Self::Read,
        Self::ReadRollouts,
        Self::ReadAudit,
        Self::SaveImageSettings,
        Self::SaveGroups,
        Self::SetTags,
        Self::Propagate,
        Self::PropagateTags,
        Self::ApproveRollouts,
        Self::ManageTenants,
        Self::CreateTenants,
        Self::PurgeTenants,
        Self::ManagePlanes,
        Self::SetSources,
        Self::ManageRoles,
    ];
}

impl std::fmt::Display for Permission {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(formatter)
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct RoleSpec {
    pub permissions: BTreeSet<Permission>,
    #[serde(default)]
    pub groups: BTreeSet<String>,
    #[serde(default)]
    pub scopes: BTreeSet<String>,
}

impl RoleSpec {
    pub fn check(&self) -> Result<(), Invalid> {
        // API Gateway passes a token's lists on as text with spaces between the names.
        let is_name = |name: &String| {
            (1..=128).contains(&name.len()) && name.chars().all(|c| !c.is_whitespace() && !c.is_control())
        };
        for (field, names) in [("groups", &self.groups), ("scopes", &self.scopes)] {
            if names.len() > limits::NAMES_IN_ROLE || !names.iter().all(is_name) {
                let problem =
                    format!("use at most {} names of at most 128 bytes, with no spaces", limits::NAMES_IN_ROLE);
                return Err(Invalid::new(field, problem));
            }
        }
        Ok(())
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Role {
    pub id: RoleId,
    /// 0 for a built-in role that has not been changed.
    pub version: u64,
    #[serde(flatten)]
    pub spec: RoleSpec,
}

/// The roles that were saved. They are one item, so that a request costs one consistent read.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Roles {
    pub saved: BTreeMap<RoleId, Role>,
}

/// What a verified token says about its holder.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Identity {
    pub name: String,
    pub groups: BTreeSet<String>,
    pub scopes: BTreeSet<String>,
    /// Has every permission whatever the roles say, so that no edit of them locks everybody out.
    pub is_administrator: bool,
}

impl Roles {
    /// The built-in roles, replaced by saved ones of the same id, and the other saved ones.
    pub fn all(&self) -> BTreeMap<RoleId, Role> {
        use Permission::{
            ApproveRollouts, CreateTenants, ManageTenants, Propagate, PropagateTags, Read, ReadRollouts, SaveGroups,
            SaveImageSettings, SetTags,
        };
        let operator = [Read, SaveImageSettings, SaveGroups, SetTags, Propagate, ApproveRollouts, ManageTenants];
        let built_in: [(_, &[Permission], _, _); 5] = [
            ("viewer", &[Read], Some("tenantry-viewer"), None),
            ("operator", &operator, Some("tenantry-operator"), None),
            ("admin", &Permission::ALL, None, None),
            ("deployer", &[SetTags, PropagateTags, ReadRollouts], None, Some("tenantry/deployer")),
            ("sign-up", &[CreateTenants], None, Some("tenantry/sign-up")),
        ];
        let role = |(id, permissions, group, scope): (&str, &[Permission], Option<&str>, Option<&str>)| {
            let names = |name: Option<&str>| name.into_iter().map(str::to_owned).collect();
            let spec = RoleSpec {
                permissions: permissions.iter().copied().collect(),
                groups: names(group),
                scopes: names(scope),
            };
            let id: RoleId = id.parse().ok()?;
            Some((id.clone(), Role { id, version: 0, spec }))
        };
        built_in.into_iter().filter_map(role).chain(self.saved.clone()).collect()
    }

    pub fn permissions_of(&self, identity: &Identity) -> BTreeSet<Permission> {
        if identity.is_administrator {
            return Permission::ALL.into();
        }
        let is_held =
            |spec: &RoleSpec| !spec.groups.is_disjoint(&identity.groups) || !spec.scopes.is_disjoint(&identity.scopes);
        self.all().into_values().map(|role| role.spec).filter(is_held).flat_map(|spec| spec.permissions).collect()
    }
}

/// One write to the API, allowed or not.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct AuditRecord {
    /// Ids sort by time.
    pub id: String,
    #[schema(value_type = String, format = DateTime)]
    pub at: Timestamp,
    pub caller: String,
    pub method: String,
    pub path: String,
    /// The reply's HTTP status. Null if the request was cut off, in which case it may have taken effect.
    pub status: Option<u16>,
    /// The resource's version after the write.
    pub version: Option<u64>,
}
