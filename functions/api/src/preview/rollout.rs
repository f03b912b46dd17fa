//! A rollout that is not stored yet. A plan shows it, and a start stores it.

use std::collections::BTreeSet;

use futures::future::try_join_all;
use tenantry_domain::group::{Group, Ledger};
use tenantry_domain::manifest::Library;
use tenantry_domain::model::consent::Side;
use tenantry_domain::model::ids::PlaneId;
use tenantry_domain::model::refusal::Refusal;
use tenantry_domain::model::request::Ask;
use tenantry_domain::rollout::{Launch, Outcome, Scope, riders};
use tenantry_domain::tenant::Tenant;
use tenantry_store::{GroupRecords, StoredTenant};

use super::{Depth, Survey, survey};
use crate::model::Skip;
use crate::{Api, Problem};

#[derive(Clone)]
pub enum Intent {
    Propagate,
    Upgrade(Option<Side>),
    RollBack(Scope, Option<Side>),
}

pub struct Proposal {
    /// As the start leaves them.
    pub records: GroupRecords,
    pub launch: Launch,
    /// What would ship that a deployer may not.
    pub riders: Vec<String>,
}

impl From<Refusal> for Problem {
    fn from(refusal: Refusal) -> Self {
        match refusal {
            Refusal::Invalid(invalid) => invalid.into(),
            Refusal::Conflict { code, detail } => Self::conflict(detail).with_code(code),
        }
    }
}

impl Proposal {
    pub async fn of(api: &Api, mut records: GroupRecords, intent: &Intent, ask: Ask<'_>) -> Result<Self, Problem> {
        if let Intent::RollBack(scope, take) = intent {
            let facts = api.store.rollback_facts(&records, scope).await?;
            let launch = records.start(ask).roll_back(scope, *take, &facts)?;
            return Ok(Self { records, launch, riders: Vec::new() });
        }
        let GroupRecords { group, ledger, newest } = &records;
        let released = ledger.released();
        let recorded =
            [released.version, released.completed.map(|it| it.version), newest.as_ref().map(|it| it.terms().version)];
        let versions = api.store.versions_of(&group.id, recorded.into_iter().flatten().collect()).await?;
        let riders = riders(&group.content, ledger, newest.as_deref(), &versions);
        let launch = if let Intent::Upgrade(take) = intent {
            let is_held = is_any_tenants_target(api, group, ledger).await?;
            records.start(ask).upgrade(*take, is_held, &versions)
        } else {
            records.start(ask).propagate(&versions)
        };
        Ok(Self { records, launch, riders })
    }

    /// A copy of the tenant as the rollout will mark it.
    pub fn marked(&self, tenant: &Tenant) -> Result<Tenant, Skip> {
        let (mut copy, rollout) = (tenant.clone(), &self.launch.rollout);
        match rollout.mark(&mut copy, None, &self.records.ledger.released().lineage, rollout.terms().started_at).outcome
        {
            Outcome::Pending | Outcome::Failed { .. } => Ok(copy),
            Outcome::Pinned { .. } => Err(Skip::Pinned),
            _ if tenant.is_leaving() => Err(Skip::Offboarding),
            _ => Err(Skip::Unaffected),
        }
    }

    /// What the planner cannot read from the table yet.
    pub fn library(&self) -> Library {
        let version = |(group, _): &(Group, _)| ((group.id.clone(), group.version), group.content.clone());
        Library {
            versions: self.launch.saves.iter().map(version).collect(),
            lineages: [(self.records.group.id.clone(), self.records.ledger.released().lineage.clone())].into(),
            ..Library::default()
        }
    }

    /// `tenants` are as they are now.
    pub async fn survey(&self, api: &Api, tenants: &[Tenant], depth: Depth) -> Result<Survey, Problem> {
        let of_plane = async |id: &PlaneId| {
            let marked =
                tenants.iter().filter(|tenant| tenant.plane() == id).filter_map(|tenant| self.marked(tenant).ok());
            let marked = Vec::from_iter(marked);
            match api.store.usable_plane(id).await? {
                Ok(plane) => survey(api, &plane, marked, self.library(), depth).await,
                Err(failure) => {
                    let failures = marked.into_iter().map(|tenant| (tenant.id().clone(), failure.clone())).collect();
                    Ok(Survey { failures, ..Survey::default() })
                }
            }
        };
        let planes: BTreeSet<&PlaneId> = tenants.iter().map(Tenant::plane).collect();
        let mut whole = Survey::default();
        for survey in try_join_all(Vec::from_iter(planes.into_iter().map(|id| Box::pin(of_plane(id))))).await? {
            whole.merge(survey);
        }
        Ok(whole)
    }

    /// All the group's tenants.
    pub async fn tenants(&self, api: &Api) -> Result<Vec<Tenant>, Problem> {
        let members =
            try_join_all(self.records.ledger.planes().all.iter().map(|plane| api.store.members(plane))).await?;
        Ok(members.into_iter().flatten().map(StoredTenant::into_value).collect())
    }

    pub async fn survey_losses(&self, api: &Api) -> Result<Survey, Problem> {
        self.survey(api, &self.tenants(api).await?, Depth::Losses).await
    }
}

async fn is_any_tenants_target(api: &Api, group: &Group, state: &Ledger) -> Result<bool, Problem> {
    for plane in &state.planes().all {
        let states = api.store.member_states(plane).await?;
        if states.values().flat_map(|it| &it.desired().target).any(|target| target.version() == group.as_version()) {
            return Ok(true);
        }
    }
    Ok(false)
}
