//! Who asks, what they may do, and what they take the record to be.

use std::collections::BTreeSet;

use tenantry_domain::access::Permission;

use crate::Error;

#[derive(Debug, Clone)]
pub struct Caller {
    pub name: String,
    pub permissions: BTreeSet<Permission>,
    pub precondition: Precondition,
    /// The caller overrides a freeze for this request.
    pub ignores_freeze: bool,
}

/// Each is a list of versions or `*`, as in the HTTP header of that name.
#[derive(Debug, Clone, Default)]
pub struct Precondition {
    pub if_match: Option<String>,
    pub if_none_match: Option<String>,
}

impl Caller {
    /// For a need that depends on what a request changes, which only its use case can tell.
    pub fn require(&self, permission: Permission, doing: &str) -> Result<(), Error> {
        self.require_one_of(&[permission], doing)
    }

    pub fn require_one_of(&self, permissions: &[Permission], doing: &str) -> Result<(), Error> {
        if permissions.iter().any(|permission| self.permissions.contains(permission)) {
            return Ok(());
        }
        let detail = match permissions {
            [first, ..] => format!("{doing} needs the permission {first}, which no role of {} has", self.name),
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
