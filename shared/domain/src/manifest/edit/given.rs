//! What a job is given: where the folder is, what is wanted of it, and what the table says that it holds.

use std::collections::BTreeSet;

use super::place::Place;
use crate::model::applied::{Applied, Pending};
use crate::model::argocd::ArgoSite;
use crate::model::consent::Consent;
use crate::model::exception::Exceptions;
use crate::model::git::{GitLocation, GitUrl};
use crate::model::history::History;
use crate::model::ids::{AppDir, PlaneId, TenantId, TierName};
use crate::model::inputs::{Settings, Vars};
use crate::model::kubernetes::AppVolumes;
use crate::model::request::Route;
use crate::model::revisions::Revisions;
use crate::model::version::{Upgrade, Version};

pub struct Site {
    pub tenant: TenantId,
    pub plane: PlaneId,
    pub git: GitLocation,
    pub argo: ArgoSite,
    /// What the repository was called before.
    pub former_urls: BTreeSet<GitUrl>,
    pub place: Place,
}

pub struct Wanted {
    pub route: Route,
    pub version: Version,
    pub tier: Option<TierName>,
    pub exceptions: Exceptions,
    /// The tenant's over its plane's.
    pub own_settings: Settings,
    pub revisions: Revisions,
    /// The outputs of its infrastructure.
    pub infra: Vars,
    /// This is a rollback.
    pub restores: bool,
    pub upgrade: Option<Upgrade>,
    /// What is missing is put back.
    pub mends: bool,
    /// Apps that stay although the version has them off.
    pub keeps: BTreeSet<AppDir>,
    pub is_pinned: bool,
    pub is_suspended: bool,
    /// The apps that a wave reports on.
    pub proves: BTreeSet<AppDir>,
    pub consent: Consent,
}

pub struct Recorded {
    pub applied: Option<Applied>,
    pub pending: Option<Pending>,
    pub history: History,
    pub seal: Option<String>,
    pub is_adopted: bool,
    pub has_base: bool,
    /// What the cluster said of the apps that are to go.
    pub volumes: Option<AppVolumes>,
    /// The apps that a change added or removed, whose revert its verification is still to look for.
    pub awaited: BTreeSet<AppDir>,
}
