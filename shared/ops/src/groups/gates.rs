//! Who may change how a group's changes are delivered.

use tenantry_domain::Invalid;
use tenantry_domain::access::Permission;
use tenantry_domain::group::Delivery;
use tenantry_domain::model::ids::GroupId;

use crate::{Caller, Error, Ops};

pub async fn admit(
    ops: &Ops,
    id: &GroupId,
    before: Option<&Delivery>,
    next: &Delivery,
    caller: &Caller,
) -> Result<(), Error> {
    if let Some(weakening) = before.filter(|before| before.protected).and_then(|before| before.weakening(next)) {
        caller.require(Permission::ManageProtection, &format!("{id} is protected, so {weakening}"))?;
    }
    let prometheus = |delivery: &Delivery| delivery.strategy.as_ref()?.prometheus.clone();
    if prometheus(next).is_some() && prometheus(next) != before.and_then(prometheus) {
        caller.require(Permission::SetSources, "setting strategy.prometheus")?;
    }
    match &next.promote_from {
        Some(source) if before.is_none_or(|before| before.promote_from != next.promote_from) => {
            if !caller.may_read(source) {
                return Err(Error::Forbidden(format!("promote_from: no role of {} may read {source}", caller.name)));
            }
            check_sources(ops, id, source).await
        }
        Some(_) | None => Ok(()),
    }
}

async fn check_sources(ops: &Ops, id: &GroupId, first: &GroupId) -> Result<(), Error> {
    let (mut seen, mut next) = (vec![id.clone()], Some(first.clone()));
    while let Some(source) = next {
        if seen.contains(&source) {
            return Err(Invalid::new("promote_from", format!("that makes a circle, by way of {source}")).into());
        }
        next = match ops.store.group(&source).await? {
            Some(group) => group.into_value().content.delivery.promote_from,
            None if &source == first => {
                return Err(
                    Invalid::new("promote_from", format!("there is no app group {source}; save it first")).into()
                );
            }
            None => None,
        };
        seen.push(source);
    }
    Ok(())
}
