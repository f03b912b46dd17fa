//! Saving and deleting roles. All of them are one item.

use tenantry_domain::access::Role;
use tenantry_domain::access::{RoleSpec, Roles};
use tenantry_domain::model::ids::RoleId;
use tenantry_domain::model::limits::ROLES;

use crate::{Caller, Error, Ops, Saved, atomically};

pub fn existing(roles: &Roles, id: &RoleId) -> Result<Role, Error> {
    roles.all().remove(id).ok_or_else(|| Error::not_found("role", id))
}

pub async fn save(ops: &Ops, id: &RoleId, spec: &RoleSpec, caller: &Caller) -> Result<Saved<Role>, Error> {
    spec.check()?;
    atomically(|| async {
        let mut roles = ops.store.roles().await?;
        let earlier = roles.all().remove(id);
        caller.precondition.check(earlier.as_ref().map(|role| role.version))?;
        let version = earlier.as_ref().map_or(1, |role| role.version + u64::from(&role.spec != spec));
        let role = Role { id: id.clone(), version, spec: spec.clone() };
        if earlier.as_ref() != Some(&role) {
            roles.saved.insert(id.clone(), role.clone());
            if roles.all().len() > ROLES {
                return Err(Error::conflict(format!("there are {ROLES} roles, which is the limit; delete one")));
            }
            ops.store.commit(vec![roles.write()?]).await?;
        }
        Ok(Saved { record: role, is_new: earlier.is_none() })
    })
    .await
}

pub async fn delete(ops: &Ops, id: &RoleId, caller: &Caller) -> Result<(), Error> {
    atomically(|| async {
        let mut roles = ops.store.roles().await?;
        caller.precondition.check(Some(existing(&roles, id)?.version))?;
        roles.saved.remove(id);
        ops.store.commit(vec![roles.write()?]).await?;
        Ok(())
    })
    .await
}
