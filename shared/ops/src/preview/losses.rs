//! What a change would cost its tenants, gathered for a person to read.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use tenantry_domain::manifest::{Loss, Losses};
use tenantry_domain::model::consent::{Listing, Removal};
use tenantry_domain::model::failure::Code;
use tenantry_domain::model::ids::TenantId;
use tenantry_domain::model::refusal::Refusal;
use tenantry_domain::{clip, join};
use utoipa::ToSchema;

use crate::Error;

const MOST_LISTED: usize = 200;

/// What a change would cost.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct LossList {
    /// The first 200.
    pub lost_edits: Vec<LostEdit>,
    pub lost_edit_count: usize,
    /// Why the change needs `confirm_removal`, with the volume claims by name. Empty if it does not.
    pub confirmations: Vec<String>,
    /// What could not be read. A tenant that turns out to lose something there fails before the push.
    pub unread: Vec<String>,
}

/// Files that were added or changed by hand, and whose edits would go.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct LostEdit {
    pub tenant: TenantId,
    /// An app's folder, or `base`.
    pub app: String,
    pub files: Vec<String>,
}

#[derive(Default)]
pub struct Costs {
    losses: Vec<(TenantId, Loss)>,
    emptied: Vec<TenantId>,
    pub unread: BTreeSet<String>,
    /// A repository is among what could not be read.
    pub(super) lacks_files: bool,
}

impl Costs {
    pub(super) fn add(&mut self, tenant: &TenantId, Losses { parts, leaves_no_app }: Losses) {
        self.losses.extend(parts.into_iter().map(|loss| (tenant.clone(), loss)));
        self.emptied.extend(leaves_no_app.then(|| tenant.clone()));
    }

    pub(super) fn merge(&mut self, other: Self) {
        self.losses.extend(other.losses);
        self.emptied.extend(other.emptied);
        self.unread.extend(other.unread);
        self.lacks_files |= other.lacks_files;
    }

    fn with_edits(&self) -> impl Iterator<Item = &(TenantId, Loss)> {
        self.losses.iter().filter(|(_, loss)| !loss.hand_edits.is_empty())
    }

    /// What the caller agrees to, or a refusal if that is too little.
    pub fn removal(&self, is_confirmed: bool) -> Result<Removal, Error> {
        if is_confirmed {
            return Ok(if self.lacks_files { Removal::Unconditional } else { Removal::Confirmed });
        }
        let reasons = self.confirmations().join("; ");
        if reasons.is_empty() {
            return Ok(Removal::Unconfirmed);
        }
        let detail = format!("confirm_removal: {}; confirm the removal if that is meant", clip(&reasons, 1_800));
        Err(Refusal::Conflict { code: Code::UnconfirmedLoss, detail }.into())
    }

    /// The hand edits that would go, and the claims beside them if those are confirmed.
    pub fn listings(&self, is_confirmed: bool) -> BTreeMap<TenantId, Listing> {
        let mut listings: BTreeMap<TenantId, Listing> = BTreeMap::new();
        for (tenant, loss) in self.with_edits() {
            let mut names = loss.hand_edits.clone();
            if is_confirmed {
                names.extend(loss.volumes.claims.iter().cloned());
            }
            listings.entry(tenant.clone()).or_default().add(Listing::of(loss.part.clone(), names));
        }
        listings
    }

    fn confirmations(&self) -> Vec<String> {
        let mut alike: BTreeMap<String, (Vec<TenantId>, BTreeSet<&String>)> = BTreeMap::new();
        for (tenant, loss) in &self.losses {
            let (verb, details) = match (&loss.volumes.claims, &loss.volumes.doubts) {
                (claims, _) if !claims.is_empty() => ("deletes a volume claim", claims),
                (_, doubts) if !doubts.is_empty() => ("may delete a volume claim or a hand edit", doubts),
                _ => continue,
            };
            let (tenants, all_details) = alike.entry(format!("{} {verb}", loss.action())).or_default();
            tenants.push(tenant.clone());
            all_details.extend(details);
        }
        let line = |(what, (tenants, details)): (String, (Vec<_>, _))| {
            format!("{what} of {} ({})", who(&tenants), clip(&join(details), 300))
        };
        let emptied = (!self.emptied.is_empty()).then(|| format!("{} would have no app left", who(&self.emptied)));
        alike.into_iter().map(line).chain(emptied).collect()
    }

    pub fn list(&self) -> LossList {
        let edit = |(tenant, loss): &(TenantId, Loss)| LostEdit {
            tenant: tenant.clone(),
            app: loss.part.name().to_owned(),
            files: loss.hand_edits.iter().cloned().collect(),
        };
        LossList {
            lost_edits: self.with_edits().take(MOST_LISTED).map(edit).collect(),
            lost_edit_count: self.with_edits().count(),
            confirmations: self.confirmations(),
            unread: self.unread.iter().take(MOST_LISTED).cloned().collect(),
        }
    }
}

fn who(tenants: &[TenantId]) -> String {
    match tenants {
        [only] => only.to_string(),
        _ => format!("{} tenants", tenants.len()),
    }
}
