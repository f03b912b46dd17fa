//! App groups: the current record, its immutable versions, its history and its state.

use std::collections::{BTreeMap, BTreeSet};

use aws_sdk_dynamodb::types::AttributeValue;
use jiff::SignedDuration;
use tenantry_domain::deployment::Deployments;
use tenantry_domain::group::{Group, GroupContent, GroupHistory, Ledger};
use tenantry_domain::manifest::Library;
use tenantry_domain::model::ids::{GroupId, InputsId};
use tenantry_domain::model::inputs::Inputs;
use tenantry_domain::model::limits::APPS_IN_PUSH;
use tenantry_domain::plane::Plane;

use crate::encoding::{decode, encode};
use crate::key::{HISTORY, Kind};
use crate::wire::LedgerItem;
use crate::{Error, Key, Listing, Page, PageRequest, Result, Store, Stored, Write};

fn version_key(group: &GroupId, version: u64) -> Key {
    Kind::Group.key(group, format!("VERSION#{version:010}"))
}

fn inputs_key(id: &InputsId) -> Key {
    Kind::Inputs.key(id, "VALUE")
}

impl Store {
    /// How long the plane's work waits for what is down. A record that cannot be read does not shorten that.
    pub async fn patience(&self, plane: &Plane) -> Result<SignedDuration> {
        Ok(self.readable_content(plane).await?.map(|content| content.delivery).unwrap_or_default().deadline())
    }

    /// How many of the plane's tenants fit in one push.
    pub async fn tenants_in_push(&self, plane: &Plane) -> Result<usize> {
        let content = self.readable_content(plane).await?;
        Ok(content.map_or(usize::MAX, |content| content.tenants_within(APPS_IN_PUSH)))
    }

    async fn readable_content(&self, plane: &Plane) -> Result<Option<GroupContent>> {
        match self.group(plane.group()).await {
            Err(Error::Malformed { .. }) => Ok(None),
            group => Ok(group?.map(|group| group.into_value().content)),
        }
    }

    pub async fn group(&self, id: &GroupId) -> Result<Option<Stored<Group>>> {
        self.get(&Kind::Group.current(id)).await?.map(Stored::decode).transpose()
    }

    pub async fn group_at(&self, id: &GroupId, version: u64) -> Result<Option<Group>> {
        let key = version_key(id, version);
        self.get(&key).await?.map(|item| decode(&key, item)).transpose()
    }

    pub async fn ledger(&self, id: &GroupId) -> Result<Stored<Ledger>> {
        let key = Kind::Group.state(id);
        let item = self.get(&key).await?;
        let mut ledger = Stored::<Ledger>::or_default(key, item)?;
        if ledger.is_outdated() {
            *ledger = Box::pin(self.completed_ledger(id, LedgerItem::from(&*ledger))).await?;
        }
        Ok(ledger)
    }

    pub async fn deployments(&self, id: &GroupId) -> Result<Stored<Deployments>> {
        let key = Kind::Group.key(id, "DEPLOYMENTS");
        Stored::or_default(key.clone(), self.get(&key).await?)
    }

    pub async fn groups(&self, page: &PageRequest) -> Result<Listing<Group>> {
        self.list(Kind::Group, page).await
    }

    pub async fn group_ids(&self) -> Result<Vec<GroupId>> {
        Ok(self.ids(Kind::Group, &PageRequest::ALL).await?.items)
    }

    /// The record, its version and its history. They go in one transaction with the group's state.
    pub fn group_writes(earlier: Option<&Stored<Group>>, save: &(Group, GroupHistory)) -> Result<Vec<Write>> {
        let record = Stored::replace(Kind::Group.current(&save.0.id), earlier, &save.0)?;
        Ok(Self::version_writes(save)?.into_iter().chain([record]).collect())
    }

    pub(crate) fn version_writes((group, history): &(Group, GroupHistory)) -> Result<[Write; 2]> {
        let version = version_key(&group.id, group.version);
        let history_key = Kind::Group.current(&group.id).history(group.saved_at, group.version);
        let mut history = encode(&history_key, history)?;
        history.insert("record_type".into(), AttributeValue::S("HISTORY".into()));
        Ok([Write::put(version.clone(), encode(&version, group)?), Write::put(history_key, history)])
    }

    /// Newest first.
    pub async fn group_history(&self, id: &GroupId, page: &PageRequest) -> Result<Page<GroupHistory>> {
        self.log(&Kind::Group.key(id, HISTORY), page).await
    }

    /// Those of `versions` that exist.
    pub async fn group_versions(&self, versions: &[(GroupId, u64)]) -> Result<BTreeMap<(GroupId, u64), GroupContent>> {
        let items = self.get_many(versions.iter().map(|(group, version)| version_key(group, *version))).await?;
        let groups = items.into_iter().map(|(key, item)| decode::<Group>(&key, item));
        groups.map(|group| group.map(|group| ((group.id, group.version), group.content))).collect()
    }

    /// Those of `ids` that exist.
    pub(crate) async fn inputs(&self, ids: &[InputsId]) -> Result<BTreeMap<InputsId, Inputs>> {
        let mut items = self.get_many(ids.iter().map(inputs_key)).await?;
        let found = ids.iter().filter_map(|id| Some((id, items.remove_entry(&inputs_key(id))?)));
        found.map(|(id, (key, item))| Ok((id.clone(), decode(&key, item)?))).collect()
    }

    /// Adds to `library` the inputs that it lacks of `ids`, and the versions that they name.
    pub async fn add_origins(&self, library: &mut Library, ids: BTreeSet<InputsId>) -> Result<()> {
        let lacking = Vec::from_iter(ids.into_iter().filter(|id| !library.inputs.contains_key(id)));
        library.inputs.extend(self.inputs(&lacking).await?);
        let versions = library.inputs.values().map(|inputs| (inputs.group.clone(), inputs.version));
        let lacking: Vec<_> = versions.filter(|version| !library.versions.contains_key(version)).collect();
        library.versions.extend(self.group_versions(&lacking).await?);
        Ok(())
    }

    /// Has the group's secret looked at again.
    pub async fn wake_group(&self, id: &GroupId) -> Result<()> {
        let Some(group) = self.group(id).await? else { return Ok(()) };
        match self.commit(vec![group.touch()?]).await {
            // Whoever changed it has done the waking.
            Err(error) if error.is_conflict() => Ok(()),
            result => result,
        }
    }

    pub async fn save_inputs(&self, inputs: &BTreeMap<InputsId, &Inputs>) -> Result<()> {
        let put = |(id, inputs)| Ok(vec![Write::put(inputs_key(id), encode(&inputs_key(id), inputs)?)]);
        self.commit_each(inputs.iter().map(put).collect::<Result<_>>()?).await.map(drop)
    }
}
