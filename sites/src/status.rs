//! Where each site stands.

use std::collections::BTreeSet;

use anyhow::Result;
use serde::Serialize;
use tenantry_domain::release::ReleaseTag;

use crate::fixes::Fix;
use crate::git::Git;
use crate::layout::Env;
use crate::refs::{Site, Target};

#[derive(Default, Serialize)]
pub struct SiteStatus {
    pub target: String,
    pub branch: String,
    /// Null if no release tag is in its history.
    pub line: Option<ReleaseTag>,
    pub base: Option<ReleaseTag>,
    pub last_shipment: Option<String>,
    /// Whether the branch has moved since.
    pub has_unshipped_changes: bool,
    pub envs: BTreeSet<Env>,
    /// The files of its envs.
    pub overlay: Vec<String>,
    pub edited_charts: BTreeSet<String>,
    /// The tag that brings `waits_for`.
    pub newer_fix: Option<ReleaseTag>,
    pub waits_for: Vec<Fix>,
}

impl Git {
    pub fn status(&self, only: Option<&Target>) -> Result<Vec<SiteStatus>> {
        let sites = only.map_or_else(|| self.sites(), |target| Ok(vec![self.site(target)?]))?;
        sites.iter().map(|site| self.status_of(site)).collect()
    }

    fn status_of(&self, Site { target, branch }: &Site) -> Result<SiteStatus> {
        let (tree, shipment) = (self.tree(&branch.tip)?, self.shipments(target)?.pop_last());
        let mut status = SiteStatus {
            target: target.name.clone(),
            branch: branch.name.clone(),
            has_unshipped_changes: shipment.as_ref().is_none_or(|(_, commit)| commit != &branch.tip),
            last_shipment: shipment.map(|(stamp, _)| target.deploy_tag(stamp)),
            envs: tree.envs(),
            overlay: tree.0.keys().filter(|path| Env::of(path).is_some()).cloned().collect(),
            ..SiteStatus::default()
        };
        if let Some((base, commit)) = self.base(&branch.tip)? {
            let tags = self.releases(None)?;
            (status.line, status.base, status.newer_fix) =
                (Some(base.line()), Some(base), base.newer_fix(tags.keys().copied()));
            status.edited_charts = self.edited_charts(&branch.tip, &commit, &tree)?;
            if let Some(fix) = status.newer_fix {
                status.waits_for = self.fixes_missing_from(&branch.tip, &tags[&fix])?;
            }
        }
        Ok(status)
    }
}
