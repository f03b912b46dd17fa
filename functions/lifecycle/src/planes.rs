use jiff::Timestamp;
use tenantry_domain::model::failure::{Code, Failure};
use tenantry_domain::model::ids::PlaneId;
use tenantry_domain::plane::Plane;
use tenantry_domain::run::{Next, Run, Step};
use tenantry_store::{Error, LinkRefusal, Members, Store, on_conflict_again};

use crate::Setback;

fn refused(refusal: &LinkRefusal) -> Failure {
    Failure::new(Code::InvalidRequest, refusal.to_string(), "Save the plane again.")
}

pub async fn claim(store: &Store, run: &Run) -> Result<Next, Error> {
    let cycle = || async {
        let Some(mut plane) = store.plane(&run.plane).await? else { return Ok(Next::now(Step::Stop)) };
        if plane.is_waiting() {
            plane.claim(&run.id, Timestamp::now());
            // The API has done this for its own requests. Another program has not.
            let mut writes = store.relink(&mut plane, Members::Stay).await?.unwrap_or_else(|refusal| {
                plane.refuse(&refused(&refusal));
                Vec::new()
            });
            plane.accept();
            writes.extend(plane.writes()?);
            store.commit(writes).await?;
        }
        Ok(Next::for_claims(run, &plane.state.claim, Timestamp::now()))
    };
    on_conflict_again(cycle, Error::is_conflict).await
}

pub async fn finish(store: &Store, run: &Run, setback: Option<Setback>) -> Result<Next, Error> {
    let finish = |plane: &mut Plane| {
        let Some(claim) = plane.state.claim.as_mut().filter(|claim| claim.is_held_by(&run.id)) else { return };
        if let Some(Setback { failure, patience }) = setback.as_ref().filter(|_| !claim.has_result()) {
            claim.meet(failure, *patience);
        }
        if claim.has_result() {
            plane.finish(&Failure::abandoned());
        }
    };
    let plane = store.update_plane(&run.plane, finish).await?;
    Ok(Next::for_claims(run, plane.iter().flat_map(|plane| &plane.state.claim), Timestamp::now()))
}

/// The plane, registered with its group and branch, or why its tenants cannot run.
pub async fn registered(store: &Store, id: &PlaneId) -> Result<Result<Plane, Failure>, Error> {
    let mut plane = match store.usable_plane(id).await? {
        Ok(plane) => plane,
        Err(failure) => return Ok(Err(failure)),
    };
    if let Err(error @ Error::Malformed { .. }) = store.ledger(plane.group()).await {
        return Ok(Err(Failure::from(&error)));
    }
    // Another program may write a plane and its tenants at once, so that their run comes before the plane's.
    if plane.state.links.is_none() {
        match store.relink(&mut plane, Members::Stay).await? {
            Ok(writes) => store.commit([writes, plane.writes()?].concat()).await?,
            Err(refusal) => return Ok(Err(refused(&refusal))),
        }
    }
    Ok(Ok(Plane::clone(&plane)))
}
