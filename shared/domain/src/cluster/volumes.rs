//! The volume claims that an app has in the cluster, which its files may not show.

use std::collections::BTreeSet;

use super::Object;
use super::verify::ArgoState;
use crate::model::kubernetes::Kind;

impl ArgoState {
    /// The claims that the Application deploys, or that one of its objects has made. `claims` are the namespace's.
    pub fn claims_of(&self, application: &str, claims: &[Object]) -> BTreeSet<String> {
        let resources: Vec<_> = self.applications.get(application).into_iter().flat_map(|it| it.resources()).collect();
        let is_its = |Object { meta, .. }: &&Object| {
            // A StatefulSet names a claim `<template>-<set>-<ordinal>`.
            let stem = meta.name.trim_end_matches(|c: char| c.is_ascii_digit());
            let is_of_set =
                |&(kind, name): &(&str, &str)| kind == "StatefulSet" && stem.ends_with(&format!("-{name}-"));
            meta.makers().any(|maker| maker == application)
                || meta.owner_references.iter().any(|owner| resources.contains(&(&owner.kind, &owner.name)))
                || resources.iter().any(is_of_set)
        };
        let deployed = resources.iter().filter(|(kind, _)| *kind == Kind::VOLUME_CLAIM.name);
        let made = claims.iter().filter(is_its).map(|claim| claim.meta.name.clone());
        deployed.map(|(_, name)| (*name).to_owned()).chain(made).collect()
    }
}
