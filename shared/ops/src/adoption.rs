//! Finding the tenants that people made in a plane's folder, and writing their records. Git is only read.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use tenantry_domain::access::Permission;
use tenantry_domain::group::Group;
use tenantry_domain::manifest::Found;
use tenantry_domain::model::ids::{AppDir, AppOrImage, InputsId, PlaneId, Tag, TenantId};
use tenantry_domain::model::inputs::Inputs;
use tenantry_domain::model::limits::FOLDERS_IN_REQUEST;
use tenantry_domain::model::version::Version;
use tenantry_domain::plane::Plane;
use tenantry_domain::tenant::{Change, StateKey, Tenant, TenantSpec};
use tenantry_domain::{Invalid, clip, describe};
use tenantry_store::{Page, PageRequest, StoredPlane, StoredTenant};
use utoipa::ToSchema;

use crate::tenants::ExceptionSpec;
use crate::{Caller, Error, Ops, groups};

#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct AdoptionPage {
    pub items: Vec<FoundTenant>,
    pub skipped: Vec<SkippedFolder>,
    pub next: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct FoundTenant {
    pub tenant: TenantId,
    pub namespace: String,
    /// Its file, inside the tenant's folder.
    pub applicationset: String,
    pub apps: Vec<AppDir>,
    /// By folder, that of each app's first image.
    pub tags: BTreeMap<AppDir, Tag>,
    /// Where it differs from its group.
    pub exceptions: BTreeMap<AppOrImage, ExceptionSpec>,
    pub notes: Vec<String>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct SkippedFolder {
    pub folder: String,
    pub reason: String,
}

enum Scope<'a> {
    Page(&'a PageRequest),
    Named(&'a [TenantId]),
}

/// What was found, with the records that adopting it writes.
struct Survey {
    page: AdoptionPage,
    tenants: Vec<(StoredTenant, Found)>,
    inputs: BTreeMap<InputsId, Inputs>,
    /// The holder of each state key on the plane.
    state_keys: BTreeMap<StateKey, TenantId>,
}

/// Shows what adopting the folders that have no record would write.
pub async fn find(ops: &Ops, plane: &Plane, page: &PageRequest, by: &Caller) -> Result<AdoptionPage, Error> {
    Ok(survey(ops, plane, Scope::Page(page), by).await?.page)
}

/// Without `tenants`, it adopts the first page of what [`find`] shows.
pub async fn adopt(
    ops: &Ops,
    plane: &PlaneId,
    tenants: Option<&[TenantId]>,
    state_keys: &BTreeMap<TenantId, StateKey>,
    by: &Caller,
) -> Result<AdoptionPage, Error> {
    if !state_keys.is_empty() {
        by.require(Permission::ManagePlanes, "giving a state key")?;
    }
    if tenants.is_some_and(|tenants| tenants.len() > FOLDERS_IN_REQUEST) {
        return Err(Invalid::new("tenants", format!("the limit is {FOLDERS_IN_REQUEST} in one request")).into());
    }
    let plane = ops.store.existing_plane(plane).await?;
    if plane.is_retired() {
        return Err(Error::conflict(format!("plane {} is deleted, or being deleted", plane.id)));
    }
    let first = PageRequest { after: None, size: FOLDERS_IN_REQUEST };
    let survey = survey(ops, &plane, tenants.map_or(Scope::Page(&first), Scope::Named), by).await?;
    survey.adopt(ops, &plane, state_keys, by).await
}

/// Adopted tenants are compared with this version, and are at it afterwards.
async fn group_for_new_tenants(ops: &Ops, plane: &Plane) -> Result<Group, Error> {
    let group = groups::existing(ops, plane.group()).await?;
    let version = ops.store.ledger(&group.id).await?.version_for_new_tenant();
    groups::at(ops, &Version { version, ..group.as_version() }).await
}

async fn survey(ops: &Ops, plane: &Plane, scope: Scope<'_>, by: &Caller) -> Result<Survey, Error> {
    let group = &group_for_new_tenants(ops, plane).await?;
    let branch = ops.git.open_branch(plane.git()).await.map_err(|error| Error::git("git", error))?;
    let mut members = ops.store.member_states(&plane.id).await?;
    // A record that is older than its folder is brought up to date by adopting that, as of the group's last save.
    members.retain(|_, state| state.git().outdated.is_none());
    let latest = ops.store.group(&group.id).await?;
    let is_member = |name: &str| name.parse().is_ok_and(|id| members.contains_key(&id));
    let Page { items: names, next } = match scope {
        Scope::Named(ids) => PageRequest::ALL.cut(ids.iter().map(ToString::to_string).collect()),
        Scope::Page(page) => {
            // The template may live beside the tenants.
            let is_template = |name: &str| name == "default" || name.starts_with("default_");
            groups::fit_page(page, &group.content).cut(
                branch.folders().filter(|name| !is_member(name) && !is_template(name)).map(str::to_owned).collect(),
            )
        }
    };
    let ids: Vec<TenantId> = names.iter().filter_map(|name| name.parse().ok()).collect();
    let mut records: BTreeMap<_, _> =
        ops.store.tenants(&ids).await?.into_iter().map(|it| (it.id().clone(), it)).collect();

    // Two tenants that shared a namespace or a set would undo each other's changes.
    let mut taken = BTreeMap::new();
    for (id, applied) in members.iter().filter_map(|(id, state)| Some((id, state.git().applied.as_ref()?))) {
        taken.extend(applied.exclusive_names(id).map(|claim| (claim, id.clone())));
    }
    let mut survey = Survey {
        page: AdoptionPage { next, ..AdoptionPage::default() },
        tenants: Vec::new(),
        inputs: BTreeMap::new(),
        state_keys: members
            .iter()
            .filter_map(|(id, state)| Some((state.life().state_key()?.clone(), id.clone())))
            .collect(),
    };
    let mut read = |name: &str| {
        let id: TenantId = name.parse().map_err(|error| describe(&error))?;
        let earlier = records.remove(&id);
        let outdated = earlier.as_ref().filter(|it| it.awaits_adoption() && it.plane() == &plane.id);
        if let Some(earlier) = earlier.as_ref().filter(|earlier| !earlier.life().is_deleted() && outdated.is_none()) {
            return Err(format!("there is a tenant {id} already, on plane {}", earlier.plane()));
        } else if !branch.has_folder(&id) {
            return Err(format!("there is no folder {}", plane.git().tenant_folder(&id)));
        }
        let (tenant, group) = match outdated.zip(latest.as_deref()) {
            Some((outdated, latest)) => (Tenant::clone(outdated), latest),
            None => {
                (Tenant::onboard(id.clone(), TenantSpec::on(plane.id.clone()), earlier.as_deref(), ops.ask(by)), group)
            }
        };
        let inputs = tenant.inputs(plane, group.as_version(), &group.content);
        let inputs = survey.inputs.entry(inputs.id()).or_insert(inputs);
        let files = branch.read_whole(&id).map_err(|error| describe(&error))?;
        let found = Found::in_folder(
            (&id, plane.git(), &plane.argo_site()),
            &files,
            (&group.content.in_tier(tenant.desired().tier()), inputs),
        )?;
        let claims = found.applied.exclusive_names(&id);
        if let Some((claim, holder)) = claims.iter().find_map(|claim| taken.get_key_value(claim)) {
            return Err(format!("{holder} has its {claim}"));
        }
        taken.extend(claims.map(|claim| (claim, id.clone())));
        Ok((StoredTenant::replacing(earlier, tenant), found))
    };
    for name in names {
        match read(&name) {
            Ok((tenant, found)) => {
                survey.page.items.push(view(tenant.id(), &found));
                survey.tenants.push((tenant, found));
            }
            Err(reason) => survey.page.skipped.push(SkippedFolder { folder: name, reason: clip(&reason, 500) }),
        }
    }
    Ok(survey)
}

fn view(tenant: &TenantId, Found { applied, exceptions, notes, .. }: &Found) -> FoundTenant {
    FoundTenant {
        tenant: tenant.clone(),
        namespace: applied.namespace.clone(),
        applicationset: applied.applicationset.path.clone(),
        apps: applied.apps.keys().cloned().collect(),
        tags: applied
            .apps
            .iter()
            .filter_map(|(dir, app)| Some((dir.clone(), app.images.first()?.tag.clone())))
            .collect(),
        exceptions: ExceptionSpec::of_each(exceptions),
        notes: notes.clone(),
    }
}

impl Survey {
    async fn adopt(
        mut self,
        ops: &Ops,
        plane: &StoredPlane,
        state_keys: &BTreeMap<TenantId, StateKey>,
        by: &Caller,
    ) -> Result<AdoptionPage, Error> {
        for (id, key) in state_keys {
            let holder = self.state_keys.insert(key.clone(), id.clone());
            let problem = if plane.request.spec.tenant_root().is_none() {
                format!("plane {} has no tenant_root", plane.id)
            } else if !self.tenants.iter().any(|(it, _)| it.id() == id && it.git().outdated.is_none()) {
                "that tenant is not being adopted".to_owned()
            } else if key.is_anothers(id) {
                "Tenantry keeps the state of another tenant or a plane there".to_owned()
            } else if let Some(holder) = holder {
                format!("{holder} has that key, and two tenants cannot share a state")
            } else {
                continue;
            };
            return Err(Invalid::new(format!("state_keys.{id}"), problem).into());
        }
        let joining = self.tenants.iter().filter(|(tenant, _)| !tenant.awaits_adoption()).count();
        ops.store.room_on(&plane.id, joining).await?.map_err(|full| Error::conflict(full.to_string()))?;

        ops.store.save_inputs(&self.inputs.iter().map(|(id, inputs)| (id.clone(), inputs)).collect()).await?;
        // One after another, because each raises the plane's count of members.
        for (mut tenant, found) in self.tenants {
            let state_key = state_keys.get(tenant.id()).cloned();
            tenant.request(Change::Adopt { found: found.into(), state_key }, ops.ask(by))?;
            match ops.store.commit(tenant.writes()?.into_iter().chain([plane.check()]).collect()).await {
                Err(error) if error.is_conflict() => {
                    self.page.items.retain(|item| &item.tenant != tenant.id());
                    let reason = "it or its plane was changed at the same time; try again".to_owned();
                    self.page.skipped.push(SkippedFolder { folder: tenant.id().to_string(), reason });
                }
                written => written?,
            }
        }
        Ok(self.page)
    }
}
