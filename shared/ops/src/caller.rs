//! Who asks, what they may do, and what they take the record to be.

use std::collections::BTreeSet;

use tenantry_domain::access::{Grants, Permission};
use tenantry_domain::model::ids::GroupId;

use crate::Error;

#[derive(Debug, Clone, Default)]
pub struct Caller {
    pub name: String,
    /// In the groups that the request is about.
    pub permissions: BTreeSet<Permission>,
    pub grants: Grants,
    pub precondition: Precondition,
    /// The caller overrides a freeze for this request.
    pub ignores_freeze: bool,
    /// Why it gives a group a tag that was not promoted.
    pub hotfix: Option<String>,
}

/// Each is a list of versions or `*`, as in the HTTP header of that name.
#[derive(Debug, Clone, Default)]
pub struct Precondition {
    pub if_match: Option<String>,
    pub if_none_match: Option<String>,
}

impl Caller {
    /// Tenantry itself, which acts on a group's settings and overrides nothing.
    pub(crate) fn automatic(name: &str) -> Self {
        Self { name: name.to_owned(), ..Self::default() }
    }

    pub fn may_read(&self, group: &GroupId) -> bool {
        self.grants.allows(Permission::Read, group)
    }

    /// For a need that depends on what a request changes, which only its use case can tell.
    pub fn require(&self, permission: Permission, doing: &str) -> Result<(), Error> {
        self.require_one_of(&[permission], doing)
    }

    pub fn require_one_of(&self, permissions: &[Permission], doing: &str) -> Result<(), Error> {
        if permissions.iter().any(|permission| self.permissions.contains(permission)) {
            return Ok(());
        }
        let detail = match permissions {
            [first, ..] => {
                let place = if self.grants.by_group.is_empty() { "" } else { " for all that this concerns" };
                format!("{doing} needs the permission {first}, which no role of {} has{place}", self.name)
            }
            [] => format!("nobody is allowed {doing}"),
        };
        Err(Error::Forbidden(detail))
    }
}

impl Precondition {
    /// `current` is the resource's version, if it exists.
    pub fn check(&self, current: Option<u64>) -> Result<(), Error> {
        let matches = |header: &String| {
            let mut tags = header.split(',').map(|tag| tag.trim().trim_start_matches("W/").trim_matches('"'));
            current.is_some_and(|version| tags.any(|tag| tag == "*" || tag == version.to_string()))
        };
        if self.if_none_match.as_ref().is_some_and(matches) {
            return Err(Error::Stale("If-None-Match: it exists already".to_owned()));
        }
        if self.if_match.as_ref().is_none_or(matches) {
            return Ok(());
        }
        let detail = match current {
            Some(version) => format!("If-Match: it was changed and is at version {version} now; read it again"),
            None => "If-Match: it does not exist".to_owned(),
        };
        Err(Error::Stale(detail))
    }
}
