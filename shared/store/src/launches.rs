//! Reading what the start of a rollout is decided from, and storing that start.

use std::collections::{BTreeMap, BTreeSet};

use tenantry_domain::group::{Group, GroupContent, Ledger};
use tenantry_domain::model::ids::GroupId;
use tenantry_domain::model::request::Ask;
use tenantry_domain::rollout::{Facts, Launch, Rollout, Scope, Start};

use crate::rollouts::new_rollout_id;
use crate::{Result, Store, Stored, Write};

/// The records that a start changes. It is stored only if none of them has changed since it was read.
pub struct GroupRecords {
    pub group: Stored<Group>,
    pub ledger: Stored<Ledger>,
    pub newest: Option<Stored<Rollout>>,
}

impl GroupRecords {
    pub fn start<'a>(&'a mut self, ask: Ask<'a>) -> Start<'a> {
        Start {
            id: new_rollout_id(),
            group: &self.group,
            ledger: &mut self.ledger,
            newest: self.newest.as_deref_mut(),
            ask,
        }
    }
}

impl Store {
    pub async fn group_records(&self, group: Stored<Group>) -> Result<GroupRecords> {
        let ledger = self.ledger(&group.id).await?;
        Ok(GroupRecords { newest: self.newest_rollout(&ledger).await?, group, ledger })
    }

    pub async fn newest_rollout(&self, group: &Ledger) -> Result<Option<Stored<Rollout>>> {
        match &group.rolling().newest {
            Some(id) => self.rollout(id).await,
            None => Ok(None),
        }
    }

    /// The newest of the group's shared secrets.
    pub async fn newest_rotation(&self, group: &Ledger) -> Result<Option<Stored<Rollout>>> {
        match &group.rolling().secrets.rollout {
            Some(id) => self.rollout(id).await,
            None => Ok(None),
        }
    }

    /// Both of those. No other rollout of the group can be open.
    pub async fn newest_rollouts(&self, group: &Ledger) -> Result<Vec<Stored<Rollout>>> {
        Ok(self.newest_rollout(group).await?.into_iter().chain(self.newest_rotation(group).await?).collect())
    }

    /// Those of one group's `versions` that exist.
    pub async fn versions_of(&self, id: &GroupId, versions: BTreeSet<u64>) -> Result<BTreeMap<u64, GroupContent>> {
        let found = self.group_versions(&Vec::from_iter(versions.into_iter().map(|it| (id.clone(), it)))).await?;
        Ok(found.into_iter().map(|((_, version), content)| (version, content)).collect())
    }

    pub async fn rollback_facts(&self, records: &GroupRecords, scope: &Scope) -> Result<Facts> {
        let GroupRecords { group, ledger, newest } = records;
        let (mut tenants, mut upgraded) = (Vec::new(), BTreeSet::new());
        for plane in &ledger.planes().all {
            for tenant in self.member_states(plane).await?.into_values() {
                if scope.app.is_some() {
                    upgraded.extend(tenant.git().upgraded_apps());
                }
                tenants.push(tenant.position());
            }
        }
        let versions = self.versions_of(&group.id, scope.versions(group, ledger, newest.as_deref(), &tenants)).await?;
        let names = versions.values().flat_map(|content| {
            let images =
                content.docker_infos.iter().filter_map(|info| content.registry.image_name(&info.repository_name));
            images.chain(content.folder_apps.iter().map(|app| (&app.name).into()))
        });
        let settings = self.image_settings_of(&Vec::from_iter(names)).await?;

        let inputs = self.inputs(&Vec::from_iter(upgraded.iter().map(|(_, id)| id.clone()))).await?;
        let mut facts = Facts { tenants, versions, settings, upgraded: BTreeMap::new() };
        for (app, id) in upgraded {
            if let Some(inputs) = inputs.get(&id).filter(|inputs| inputs.group == group.id) {
                let newest = facts.upgraded.entry(app).or_default();
                *newest = inputs.version.max(*newest);
            }
        }
        Ok(facts)
    }

    pub async fn launch(&self, records: &GroupRecords, launch: &Launch) -> Result<()> {
        self.commit(Self::launch_writes(records, launch)?).await
    }

    pub fn launch_writes(GroupRecords { group, ledger, newest }: &GroupRecords, launch: &Launch) -> Result<Vec<Write>> {
        let mut writes = vec![ledger.write()?, Write::new_rollout(&launch.rollout)?];
        writes.extend(newest.as_ref().map(Stored::write).transpose()?);
        match launch.saves.split_last() {
            None => writes.push(group.write()?),
            Some((last, others)) => {
                writes.extend(Self::group_writes(Some(group), last)?);
                for save in others {
                    writes.extend(Self::version_writes(save)?);
                }
            }
        }
        Ok(writes)
    }
}
