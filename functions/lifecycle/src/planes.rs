use jiff::Timestamp;
use tenantry_domain::failure::{Code, Failure};
use tenantry_domain::ids::PlaneId;
use tenantry_domain::plane::Plane;
use tenantry_domain::run::{Next, Run, Step};
use tenantry_store::{Error, LinkRefusal, Store, on_conflict_again};

fn refused(refusal: &LinkRefusal) -> Failure {
    Failure::new(Code::InvalidRequest, refusal.to_string(), "Save the plane again.")
}

pub async fn claim(store: &Store, run: &Run) -> Result<Next, Error> {
    let cycle = || async {
        let Some(mut plane) = store.plane(&run.plane).await? else { return Ok(Next::now(Step::Stop)) };
        if plane.is_waiting() {
            plane.claim(&run.id, Timestamp::now());
            // The API has done this for its own requests. Another program has not.
            let mut writes = store.relink(&mut plane).await?.unwrap_or_else(|refusal| {
                plane.refuse(&refused(&refusal));
                Vec::new()
            });
            writes.extend(plane.writes()?);
            store.commit(writes).await?;
        }
        Ok(Next::for_claims(run, &plane.state.claim))
    };
    on_conflict_again(cycle, Error::is_conflict).await
}

pub async fn finish(store: &Store, run: &Run, error: Option<Failure>) -> Result<Next, Error> {
    let finish = |plane: &mut Plane| {
        if let Some(otherwise) = crate::ending(plane.state.claim.as_ref(), run, error.as_ref()) {
            plane.finish(&otherwise);
        }
    };
    let plane = store.update_plane(&run.plane, finish).await?;
    Ok(Next::for_claims(run, plane.iter().flat_map(|plane| &plane.state.claim)))
}

/// The plane, registered with its group and branch, or why its tenants cannot run.
pub async fn registered(store: &Store, id: &PlaneId) -> Result<Result<Plane, Failure>, Error> {
    let plane = match store.plane(id).await {
        Err(error @ Error::Malformed { .. }) => {
            return Ok(Err(Failure::new(
                Code::InvalidRecord,
                tenantry_domain::describe(&error),
                "Mend the plane's record, then retry.",
            )));
        }
        plane => plane?,
    };
    let Some(mut plane) = plane else {
        return Ok(Err(Failure::new(
            Code::InvalidRequest,
            format!("there is no plane {id}"),
            "Create it, then retry.",
        )));
    };
    // Another program may write a plane and its tenants at once, so that their run comes before the plane's.
    if plane.state.links.is_none() {
        match store.relink(&mut plane).await? {
            Ok(writes) => store.commit([writes, plane.writes()?].concat()).await?,
            Err(refusal) => return Ok(Err(refused(&refusal))),
        }
    }
    Ok(Ok(Plane::clone(&plane)))
}
