//! `APP#<id> STATE`.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use tenantry_domain::group::{Freeze, Ledger, Lineage, Milestone, Planes, Released, Rolling, Saved, SharedSecrets};
use tenantry_domain::model::ids::{ImageName, PlaneId, RepositoryName, RolloutId, Tag};

use super::Record;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct LedgerItem {
    pub latest_version: u64,
    pub is_gated: bool,
    pub released_version: Option<u64>,
    pub completed: Option<Milestone>,
    pub completed_before: Option<Milestone>,
    pub lineage: Lineage,
    pub rollout_sequence: u64,
    pub newest_rollout: Option<RolloutId>,
    pub unreleased_rollout: Option<RolloutId>,
    pub deployer_tags: BTreeMap<RepositoryName, Tag>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub applied_tags: BTreeMap<RepositoryName, Tag>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub rejected_tags: Vec<(ImageName, Tag)>,
    pub planes: BTreeSet<PlaneId>,
    pub moved_planes: BTreeSet<PlaneId>,
    pub late_joins: u64,
    pub freeze: Option<Freeze>,
    pub shared_secrets: Option<SharedSecrets>,
}

impl Record for Ledger {
    type Item = LedgerItem;

    fn to_item(&self) -> impl Serialize {
        LedgerItem::from(self)
    }
}

impl From<&Ledger> for LedgerItem {
    fn from(ledger: &Ledger) -> Self {
        let Saved { latest_version, is_gated, deployer_tags, applied_tags } = ledger.saved().clone();
        let Rolling { sequence, newest, unreleased, late_joins, freeze, secrets } = ledger.rolling().clone();
        let Released { version, completed, completed_before, lineage, rejected } = ledger.released().clone();
        let Planes { all, moved } = ledger.planes().clone();
        Self {
            latest_version,
            is_gated,
            released_version: version,
            completed,
            completed_before,
            lineage,
            rollout_sequence: sequence,
            newest_rollout: newest,
            unreleased_rollout: unreleased,
            deployer_tags,
            applied_tags,
            rejected_tags: rejected,
            planes: all,
            moved_planes: moved,
            late_joins,
            freeze,
            shared_secrets: Some(secrets).filter(|secrets| secrets != &SharedSecrets::default()),
        }
    }
}

impl From<LedgerItem> for Ledger {
    fn from(item: LedgerItem) -> Self {
        Self::read(
            Saved {
                latest_version: item.latest_version,
                is_gated: item.is_gated,
                deployer_tags: item.deployer_tags,
                applied_tags: item.applied_tags,
            },
            Rolling {
                sequence: item.rollout_sequence,
                newest: item.newest_rollout,
                unreleased: item.unreleased_rollout,
                late_joins: item.late_joins,
                freeze: item.freeze,
                secrets: item.shared_secrets.unwrap_or_default(),
            },
            Released {
                version: item.released_version,
                completed: item.completed,
                completed_before: item.completed_before,
                lineage: item.lineage,
                rejected: item.rejected_tags,
            },
            Planes { all: item.planes, moved: item.moved_planes },
        )
    }
}
