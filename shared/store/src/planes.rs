//! Planes: their records, their members, and their registration with a group and on a Git branch.

use std::ops::{Deref, DerefMut};

use aws_sdk_dynamodb::types::AttributeValue;
use tenantry_domain::model::failure::Failure;
use tenantry_domain::model::git::{GitLocation, RepoPath};
use tenantry_domain::model::ids::{GroupId, PlaneId, TenantId};
use tenantry_domain::model::limits::TENANTS_ON_PLANE;
use tenantry_domain::plane::{BranchPaths, Plane, PlaneRequest, PlaneState};

use crate::commit::Condition;
use crate::encoding::{decode, encode, number};
use crate::key::{Kind, TENANT_ROW};
use crate::tracked::{Tracked, Writers};
use crate::{Error, Key, Listing, Page, PageRequest, Result, Store, Stored, Write, on_conflict_again};

#[derive(Debug, Clone)]
pub struct StoredPlane {
    plane: Plane,
    request: Tracked<PlaneRequest>,
    /// The request as it was read, less a stale copy.
    taken: PlaneRequest,
    state: Tracked<PlaneState>,
    /// The stored request could not be read, so all of it is written.
    is_replacement: bool,
}

impl StoredPlane {
    /// Makes a transaction depend on the request being unchanged.
    pub fn check(&self) -> Write {
        self.request.check()
    }

    pub fn is_changed(&self) -> bool {
        self.plane.request != self.request.read || self.plane.state != self.state.read
    }

    pub fn writes(&self) -> Result<Vec<Write>> {
        let Plane { request, state, .. } = &self.plane;
        let is_new_request = request.requested_at != self.taken.requested_at;
        let history = self.request.history(&self.taken, request.requested_at.filter(|_| is_new_request))?;
        let request =
            if self.is_replacement { self.request.update(request, true) } else { self.request.write(request) };
        Ok([request?, self.state.write(state)?].into_iter().chain(history).collect())
    }
}

impl Deref for StoredPlane {
    type Target = Plane;
    fn deref(&self) -> &Plane {
        &self.plane
    }
}

impl DerefMut for StoredPlane {
    fn deref_mut(&mut self) -> &mut Plane {
        &mut self.plane
    }
}

/// What becomes of a plane's tenants if its place in Git changes.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Members {
    Stay,
    /// The caller has seen that the new place holds them.
    Follow,
}

/// Why a plane cannot be as its request asks.
#[derive(Debug, thiserror::Error)]
pub enum LinkRefusal {
    #[error("app_group: there is no app group {0}; save it first")]
    NoSuchGroup(GroupId),
    #[error("git.path: plane {plane} keeps its tenants in {path} of that branch; choose a path that does not overlap")]
    PathTaken { plane: PlaneId, path: RepoPath },
    #[error(
        "git: while the plane has tenants ({0} now) only its url can change, through the API; offboard them, or make another plane"
    )]
    GitInUse(u64),
    #[error("the plane still has tenants ({0} now); offboard them first")]
    HasTenants(u64),
}

#[derive(Debug, thiserror::Error)]
#[error("plane {0} would be over its limit of {TENANTS_ON_PLANE} tenants")]
pub struct PlaneIsFull(PlaneId);

/// The counter beside a plane's member rows. Joining raises it, so "has no tenants" can be a write's condition.
fn counter_key(plane: &PlaneId) -> Key {
    Kind::Plane.key(plane, "MEMBERS")
}

fn count(number: impl ToString) -> AttributeValue {
    AttributeValue::N(number.to_string())
}

pub(crate) fn join(plane: &PlaneId, tenant: &TenantId) -> Result<[Write; 2]> {
    let row = Kind::Plane.tenant_row(plane, tenant);
    let values = [(":step", count(1)), (":most", count(TENANTS_ON_PLANE))];
    let has_room = Condition::new("attribute_not_exists(tenants) OR tenants < :most", values);
    Ok([
        Write::put(row.clone(), encode(&row, &serde_json::json!({ "tenant": tenant }))?),
        Write::expression(counter_key(plane), "ADD tenants :step".into(), has_room),
    ])
}

pub(crate) fn leave(plane: &PlaneId, tenant: &TenantId) -> [Write; 2] {
    [
        Write::delete(Kind::Plane.tenant_row(plane, tenant), None),
        Write::expression(counter_key(plane), "ADD tenants :step".into(), Condition::new("", [(":step", count(-1))])),
    ]
}

impl Store {
    pub async fn plane(&self, id: &PlaneId) -> Result<Option<StoredPlane>> {
        self.read_plane(id, None).await
    }

    pub async fn existing_plane(&self, id: &PlaneId) -> Result<StoredPlane> {
        self.plane(id).await?.ok_or_else(|| Error::NoPlane(id.clone()))
    }

    /// For a plane whose request is absent or cannot be read: `request`, ready to take its place.
    pub async fn replacement_plane(&self, id: &PlaneId, request: PlaneRequest) -> Result<StoredPlane> {
        self.read_plane(id, Some(request)).await?.ok_or(Error::Conflict)
    }

    async fn read_plane(&self, id: &PlaneId, replacement: Option<PlaneRequest>) -> Result<Option<StoredPlane>> {
        let (request_key, state_key) = (Kind::Plane.current(id), Kind::Plane.state(id));
        let mut items = self.get_many([request_key.clone(), state_key.clone()]).await?;
        let item = items.remove(&request_key);
        let is_replacement = replacement.is_some();
        let request = match (item.clone().map(|item| decode::<PlaneRequest>(&request_key, item)), replacement) {
            (Some(request), None) => request?,
            (None | Some(Err(_)), Some(replacement)) => replacement,
            // There is no plane, or one has appeared that must not be replaced unseen.
            (None, None) | (Some(Ok(_)), Some(_)) => return Ok(None),
        };
        let state = Tracked::<PlaneState>::or_default(state_key.clone(), items.remove(&state_key))?;
        let mut plane = Plane::read(id.clone(), request.clone(), state.read.clone());
        if is_replacement {
            // It goes on from the last version that could be read.
            plane.request =
                PlaneRequest { version: plane.state.accepted.as_ref().map_or(0, |it| it.version), ..request.clone() };
        }
        Ok(Some(StoredPlane {
            taken: plane.request.clone(),
            plane,
            request: Tracked::new(request_key, Writers::Anyone, item.as_ref(), request),
            state,
            is_replacement,
        }))
    }

    pub async fn planes(&self, page: &PageRequest) -> Result<Listing<StoredPlane>> {
        let Page { items: ids, next } = self.ids::<PlaneId>(Kind::Plane, page).await?;
        let planes = futures::future::join_all(ids.iter().map(|id| self.plane(id))).await;
        Listing::of(planes.into_iter().filter_map(Result::transpose), next)
    }

    /// For work that spans planes: the plane, or why its own tenants must fail.
    pub async fn usable_plane(&self, id: &PlaneId) -> Result<Result<StoredPlane, Failure>> {
        match self.existing_plane(id).await {
            Err(error @ (Error::Malformed { .. } | Error::NoPlane(_))) => Ok(Err(Failure::from(&error))),
            plane => plane.map(Ok),
        }
    }

    /// Applies `change` to the plane as it is now, if there is one.
    pub async fn update_plane(&self, id: &PlaneId, change: impl Fn(&mut Plane)) -> Result<Option<StoredPlane>> {
        let cycle = || async {
            let Some(mut plane) = self.plane(id).await? else { return Ok(None) };
            change(&mut plane);
            if plane.is_changed() {
                self.commit(plane.writes()?).await?;
            }
            Ok(Some(plane))
        };
        on_conflict_again(cycle, Error::is_conflict).await
    }

    pub async fn member_ids(&self, plane: &PlaneId) -> Result<Vec<TenantId>> {
        self.tenants_in_rows(plane, TENANT_ROW).await
    }

    pub(crate) async fn tenants_in_rows(&self, plane: &PlaneId, prefix: &str) -> Result<Vec<TenantId>> {
        let rows = self.rows(&Kind::Plane.key(plane, prefix), &PageRequest::ALL, false).await?.items;
        Ok(rows.iter().filter_map(|row| Key::of(row).sort.strip_prefix(prefix)?.parse().ok()).collect())
    }

    pub async fn member_count(&self, plane: &PlaneId) -> Result<u64> {
        Ok(self.get(&counter_key(plane)).await?.and_then(|item| number(&item, "tenants")).unwrap_or(0))
    }

    /// Says in advance what the condition of each join enforces.
    pub async fn room_on(&self, plane: &PlaneId, joining: usize) -> Result<Result<(), PlaneIsFull>> {
        let tenants = self.member_count(plane).await? + joining as u64;
        Ok(if tenants > TENANTS_ON_PLANE.into() { Err(PlaneIsFull(plane.clone())) } else { Ok(()) })
    }

    /// Whether a tenant of any plane has its folder on the location's branch.
    pub async fn has_pushed_to(&self, location: &GitLocation) -> Result<bool> {
        for plane in self.branch_paths(&location.branch_key()).await?.paths.keys() {
            if self.member_states(plane).await?.values().any(|state| state.git().version().is_some()) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    async fn branch_paths(&self, branch_key: &String) -> Result<Stored<BranchPaths>> {
        let key = Kind::Branch.state(branch_key);
        Stored::or_default(key.clone(), self.get(&key).await?)
    }

    /// Brings the plane's registration in line with its request. The writes go in one transaction with its own.
    pub async fn relink(&self, plane: &mut Plane, tenants: Members) -> Result<Result<Vec<Write>, LinkRefusal>> {
        let (old, new) = (plane.state.links.clone(), plane.wanted_links());
        let mut writes = Vec::new();

        let (old_git, new_git) = (old.as_ref().map(|links| &links.git), new.as_ref().map(|links| &links.git));
        if old_git != new_git {
            if old_git.is_some() && tenants == Members::Stay {
                match self.member_count(&plane.id).await? {
                    0 => {}
                    tenants if new.is_some() => return Ok(Err(LinkRefusal::GitInUse(tenants))),
                    tenants => return Ok(Err(LinkRefusal::HasTenants(tenants))),
                }
                let is_empty =
                    Condition::new("attribute_not_exists(tenants) OR tenants = :none", [(":none", count(0))]);
                writes.push(Write::check(counter_key(&plane.id), is_empty));
            }
            let mut branches = Vec::from_iter(old_git.into_iter().chain(new_git).map(|git| git.branch_key()));
            branches.dedup();
            for branch in branches {
                let mut held = self.branch_paths(&branch).await?;
                held.paths.remove(&plane.id);
                if let Some(git) = new_git.filter(|git| git.branch_key() == branch) {
                    if let Some((plane, path)) = held.rival(&plane.id, &git.path) {
                        return Ok(Err(LinkRefusal::PathTaken { plane: plane.clone(), path: path.clone() }));
                    }
                    held.paths.insert(plane.id.clone(), git.path.clone());
                }
                writes.push(held.write()?);
            }
        }

        let (old_group, new_group) = (old.as_ref().map(|links| &links.group), new.as_ref().map(|links| &links.group));
        if old_group != new_group {
            if let Some(id) = old_group {
                let mut state = self.ledger(id).await?;
                state.remove_plane(&plane.id);
                writes.push(state.write()?);
            }
            if let Some(id) = new_group {
                let Some(group) = self.group(id).await? else { return Ok(Err(LinkRefusal::NoSuchGroup(id.clone()))) };
                let mut state = self.ledger(id).await?;
                match old_group {
                    Some(_) => state.add_moved_plane(plane.id.clone()),
                    None => state.add_plane(plane.id.clone()),
                }
                writes.extend([group.write()?, state.write()?]);
            }
        }
        plane.state.links = new;
        Ok(Ok(writes))
    }
}
