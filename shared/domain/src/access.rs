//! Who may do what. A role is data: a set of permissions, and the token groups and scopes that get it.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::Invalid;
use crate::model::ids::{GroupId, RoleId};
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
    /// Give a group with `promote_from` a tag that was not released there, with a reason.
    Hotfix,
    /// Weaken the gates of a protected group, or lift its protection.
    ManageProtection,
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
    pub const ALL: [Self; 17] = [
        Self::Read,
        Self::ReadRollouts,
        Self::ReadAudit,
        Self::SaveImageSettings,
        Self::SaveGroups,
        Self::SetTags,
        Self::Propagate,
        Self::PropagateTags,
        Self::Hotfix,
        Self::ManageProtection,
        Self::ApproveRollouts,
        Self::ManageTenants,
        Self::CreateTenants,
        Self::PurgeTenants,
        Self::ManagePlanes,
        Self::SetSources,
        Self::ManageRoles,
    ];

    /// Whether it reaches past any one group. A Git URL or a cluster could be another group's.
    fn is_of_installation(self) -> bool {
        matches!(self, Self::ReadAudit | Self::SaveImageSettings | Self::SetSources | Self::ManageRoles)
    }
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
    /// Limits it to these app groups, with their planes, tenants and rollouts. Empty means all.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub app_groups: BTreeSet<GroupId>,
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
        if self.app_groups.len() > limits::NAMES_IN_ROLE {
            return Err(Invalid::new("app_groups", format!("the limit is {} groups", limits::NAMES_IN_ROLE)));
        }
        match self.permissions.iter().find(|it| it.is_of_installation() && !self.app_groups.is_empty()) {
            Some(wide) => Err(Invalid::new("app_groups", format!("{wide} cannot be limited; give it in another role"))),
            None => Ok(()),
        }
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
                app_groups: BTreeSet::new(),
            };
            let id: RoleId = id.parse().ok()?;
            Some((id.clone(), Role { id, version: 0, spec }))
        };
        built_in.into_iter().filter_map(role).chain(self.saved.clone()).collect()
    }

    pub fn grants_of(&self, identity: &Identity) -> Grants {
        let mut grants = Grants::default();
        if identity.is_administrator {
            grants.everywhere = Permission::ALL.into();
            return grants;
        }
        for Role { spec, .. } in self.all().into_values() {
            let is_held = !spec.groups.is_disjoint(&identity.groups) || !spec.scopes.is_disjoint(&identity.scopes);
            if is_held && spec.app_groups.is_empty() {
                grants.everywhere.extend(&spec.permissions);
            }
            // The scope `tenantry/deployer:dev` gives the roles of `tenantry/deployer` in `dev` alone.
            let narrowed = identity.scopes.iter().filter_map(|scope| scope.rsplit_once(':'));
            let narrowed =
                narrowed.filter(|(scope, _)| spec.scopes.contains(*scope)).filter_map(|(_, group)| group.parse().ok());
            let narrowed = narrowed.filter(|group| spec.app_groups.is_empty() || spec.app_groups.contains(group));
            for group in spec.app_groups.iter().filter(|_| is_held).cloned().chain(narrowed) {
                grants
                    .by_group
                    .entry(group)
                    .or_default()
                    .extend(spec.permissions.iter().filter(|it| !it.is_of_installation()));
            }
        }
        grants
    }
}

/// What a caller's roles add up to.
#[derive(Debug, Clone, Default)]
pub struct Grants {
    pub everywhere: BTreeSet<Permission>,
    pub by_group: BTreeMap<GroupId, BTreeSet<Permission>>,
}

impl Grants {
    pub fn allows(&self, permission: Permission, group: &GroupId) -> bool {
        self.everywhere.contains(&permission) || self.by_group.get(group).is_some_and(|it| it.contains(&permission))
    }

    /// Those that hold in each of `groups`. With none, only those that are not limited.
    pub fn in_each(&self, groups: &[GroupId]) -> BTreeSet<Permission> {
        let holds =
            |permission: &Permission| !groups.is_empty() && groups.iter().all(|group| self.allows(*permission, group));
        Permission::ALL.into_iter().filter(holds).chain(self.everywhere.iter().copied()).collect()
    }

    pub fn anywhere(&self) -> BTreeSet<Permission> {
        self.by_group.values().flatten().chain(&self.everywhere).copied().collect()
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
