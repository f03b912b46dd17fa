//! The bodies of requests and replies. The CLI reads the same types.

mod cluster;
mod deployment;
mod installation;
mod plan;
mod rollout;
mod schema;
mod tenant;
mod upkeep;

use std::collections::{BTreeMap, BTreeSet};

pub use cluster::*;
pub use deployment::*;
pub use installation::*;
pub use plan::*;
pub use rollout::*;
pub use schema::*;
pub use tenant::*;
pub use tenantry_ops::adoption::{AdoptionPage, FoundTenant};
pub use tenantry_ops::aftermath::Restored;
pub use tenantry_ops::drift::{DriftItem, DriftPage};
pub use tenantry_ops::groups::{Switch, Switched};
pub use tenantry_ops::preview::{LossList, Skip};
pub use tenantry_ops::rollouts::RolloutKind;
pub use tenantry_ops::tenants::history::{PastTenant, TenantStep};
pub use tenantry_ops::tenants::{ExceptionSpec, TenantPatch};
pub use upkeep::*;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tenantry_domain::access::{Permission, RoleSpec};
use tenantry_domain::catalogue::{Candidate, Catalogue, Excluded, ImageSetting, RegistryScope};
use tenantry_domain::cluster::Cluster;
use tenantry_domain::cluster::leftovers::LeftoverRule;
use tenantry_domain::group::{DockerInfo, DraftApp, DraftEntry, DraftTier, FolderApp, Follow, Notify, Strategy};
use tenantry_domain::model::failure::{Code, Failure, Kind};
use tenantry_domain::model::git::{GitLocation, GitUrl, RefName, RepoPath};
use tenantry_domain::model::ids::{AppDir, Env, GroupId, ImageName, PlaneId, Tag, TierName};
use tenantry_domain::model::inputs::Vars;
use tenantry_domain::model::request::{Action, Status};
use tenantry_domain::plane::PlaneSpec;
use tenantry_domain::provisioning::Provisioner;
use tenantry_store::{Listing, Page};
use utoipa::ToSchema;

/// The body of a write.
pub trait Input: DeserializeOwned {
    /// Fields that only a `GET` has. They are ignored, so that its body can be sent back.
    const READ_ONLY: &[&str];
    /// Otherwise a field that is null counts as left out.
    const KEEPS_NULLS: bool = false;
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct List<T> {
    pub items: Vec<T>,
    /// The `cursor` of the next page. A page can be short, or empty, and still have one.
    pub next: Option<String>,
    /// The records of this page that are left out because they cannot be read, each with the cause.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unreadable: Vec<String>,
}

impl<T> List<T> {
    pub fn new(items: Vec<T>, next: Option<String>) -> Self {
        Self { items, next, unreadable: Vec::new() }
    }
}

impl<T> From<Page<T>> for List<T> {
    fn from(page: Page<T>) -> Self {
        Self::new(page.items, page.next)
    }
}

impl<T> From<Listing<T>> for List<T> {
    fn from(Listing { page, unreadable }: Listing<T>) -> Self {
        Self { unreadable, ..page.into() }
    }
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Health {
    pub status: String,
    pub version: String,
}

/// All are null unless the status is `FAILED`.
#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Trouble {
    pub error: Option<String>,
    pub error_code: Option<Code>,
    pub error_kind: Option<Kind>,
    pub next_step: Option<String>,
}

impl From<Option<&Failure>> for Trouble {
    fn from(failure: Option<&Failure>) -> Self {
        Self {
            error: failure.map(|it| it.cause.clone()),
            error_code: failure.map(|it| it.code),
            error_kind: failure.map(|it| it.kind),
            next_step: failure.map(|it| it.next_step.clone()),
        }
    }
}

impl Input for ImageSetting {
    const READ_ONLY: &[&str] = &["name", "version"];
}

#[derive(Debug, Deserialize, ToSchema)]
pub struct GroupInput {
    pub env: Option<Env>,
    #[serde(default)]
    #[schema(value_type = BTreeMap<String, Value>)]
    pub vars: Vars,
    #[serde(default)]
    pub registry: RegistryScope,
    pub template: TemplateInput,
    /// The images, each with its tag. One that a listed app declares is added if it is left out.
    pub docker_infos: Vec<DraftEntry>,
    /// The apps that share another's image or have none, by folder. Left out, they stay as they are.
    pub apps: Option<Vec<DraftApp>>,
    /// Deploys each tag with the digest that it has when it is saved. Left out, it stays as it is.
    pub pin_digests: Option<bool>,
    /// Price plans, by name. Left out, they stay as they are, and so does `default_tier`.
    #[schema(value_type = Option<BTreeMap<String, DraftTier>>)]
    pub tiers: Option<BTreeMap<TierName, DraftTier>>,
    /// For tenants that name no tier. Without it, they run every app that is on.
    pub default_tier: Option<TierName>,
    /// How long a cluster may take to show a change. 45 minutes by default.
    pub deadline_seconds: Option<u32>,
    /// The apps, by folder, that get the group's secret where a tenant has none of its own.
    #[serde(default)]
    pub shared_secrets: Vec<AppDir>,
    /// Without one, a rollout is one wave.
    pub strategy: Option<Strategy>,
    /// The group takes only the tags that this one has released, and its template's commits by promotion.
    pub promote_from: Option<GroupId>,
    /// It takes each release of `promote_from` by itself.
    #[serde(default)]
    pub auto_promote: bool,
    /// By image name, the tags that are deployed when they are pushed.
    #[serde(default)]
    #[schema(value_type = BTreeMap<String, Follow>)]
    pub follow: BTreeMap<ImageName, Follow>,
    /// Nobody approves their own rollout, and weakening the gates needs `manage_protection`. Left out, it stays as it is.
    pub protected: Option<bool>,
    /// Who is told about its rollouts.
    pub notify: Option<Notify>,
}

impl Input for GroupInput {
    const READ_ONLY: &[&str] = &[
        "id",
        "version",
        "unchanged_since",
        "warnings",
        "saved_by",
        "saved_at",
        "template.commit",
        "template.parts",
        "docker_infos.repository_uri",
        "docker_infos.alias",
        "docker_infos.is_required",
        "docker_infos.template_dir",
        "docker_infos.kept_template",
        "docker_infos.image_digest",
        "docker_infos.declares",
        "template.copies_bases",
        "apps.alias",
        "apps.is_required",
        "apps.kept_template",
        "apps.declares",
    ];
}

#[derive(Debug, Deserialize, ToSchema)]
pub struct TemplateInput {
    pub url: GitUrl,
    /// A branch or tag. Defaults to the repository's default branch.
    #[serde(rename = "ref")]
    pub reference: Option<RefName>,
    /// Defaults to `tenants/default`.
    pub path: Option<RepoPath>,
}

/// Both are null unless the template's `ref` is a release tag, such as `v1.4.0` or `v1.4.0-fix.260301`.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct ReleaseLine {
    pub line: Option<String>,
    /// The line's latest fix tag, if that is later than `ref`.
    pub newer_fix: Option<String>,
}

#[derive(Debug, Deserialize, ToSchema)]
pub struct SwitchInput {
    pub apps: Vec<Switch>,
}

impl Input for SwitchInput {
    const READ_ONLY: &[&str] = &[];
}

#[derive(Debug, Deserialize, ToSchema)]
pub struct TagInput {
    pub tag: Tag,
}

/// Less than the group, which whoever sets a tag may not be allowed to read.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct TagView {
    pub app_group: GroupId,
    pub version: u64,
    pub tag: Tag,
}

impl Input for TagInput {
    const READ_ONLY: &[&str] = &["app_group", "version"];
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Candidates {
    pub items: Vec<Candidate>,
    /// Always null: the candidates are one page.
    pub next: Option<String>,
    pub excluded: Vec<Excluded>,
}

impl From<Catalogue> for Candidates {
    fn from(catalogue: Catalogue) -> Self {
        Self { items: catalogue.candidates(), next: None, excluded: catalogue.excluded() }
    }
}

#[derive(Debug, Deserialize, ToSchema)]
pub struct PlaneInput {
    pub app_group: GroupId,
    pub git: GitLocation,
    pub env: Option<Env>,
    #[serde(default)]
    #[schema(value_type = BTreeMap<String, Value>)]
    pub vars: Vars,
    pub provisioner: Option<Provisioner>,
    pub cluster: Option<Cluster>,
    /// What else goes when an app is turned off. By default, objects whose `app.kubernetes.io/name` is the app.
    pub leftovers: Option<Vec<LeftoverRule>>,
}

impl Input for PlaneInput {
    const READ_ONLY: &[&str] = &[
        "id",
        "status",
        "action",
        "error",
        "error_code",
        "error_kind",
        "next_step",
        "waiting_for",
        "tenants",
        "group_version",
        "docker_infos",
        "apps",
        "notes",
        "infra",
    ];
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct PlaneView {
    pub id: PlaneId,
    #[serde(flatten)]
    pub spec: PlaneSpec,
    pub status: Status,
    pub action: Action,
    #[serde(flatten)]
    pub trouble: Trouble,
    /// What is down, while the plane's own build waits for it.
    pub waiting_for: Vec<String>,
    pub tenants: u64,
    /// The group's present version and list. The plane keeps no copy of them.
    pub group_version: Option<u64>,
    pub docker_infos: Vec<DockerInfo>,
    pub apps: Vec<FolderApp>,
    /// The steps that this plane goes without.
    pub notes: Vec<String>,
    /// The outputs of its infrastructure, without the sensitive ones.
    #[schema(value_type = BTreeMap<String, Value>)]
    pub infra: Vars,
}

impl Input for RoleSpec {
    const READ_ONLY: &[&str] = &["id", "version"];
}

/// How to sign in, by OpenID Connect's code flow with PKCE.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct SignIn {
    pub issuer: String,
    pub client_id: String,
    pub scopes: Vec<String>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Me {
    pub name: String,
    pub permissions: BTreeSet<Permission>,
    /// Those of them that hold only in some app groups, with these.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    #[schema(value_type = BTreeMap<String, Vec<String>>)]
    pub limited: BTreeMap<Permission, BTreeSet<GroupId>>,
}
