use tenantry_domain::claim::outage::Setback;
use tenantry_domain::model::failure::{Code, Failure};
use tenantry_domain::model::ids::PlaneId;
use tenantry_domain::plane::Plane;
use tenantry_domain::run::{Next, Run, Step};
use tenantry_store::{Error, LinkRefusal, Members, Store, on_conflict_again};

use crate::Lifecycle;

fn refused(refusal: &LinkRefusal) -> Failure {
    Failure::new(Code::InvalidRequest, refusal.to_string(), "Save the plane again.")
}

impl Lifecycle {
    pub(crate) async fn claim_plane(&self, run: &Run) -> Result<Next, Error> {
        let store = &self.store;
        let cycle = || async {
            let Some(mut plane) = store.plane(&run.plane).await? else { return Ok(Next::now(Step::Stop)) };
            if plane.is_waiting() {
                plane.claim(&run.id, self.clock.now());
                // The API has done this for its own requests. Another program has not.
                let mut writes = store.relink(&mut plane, Members::Stay).await?.unwrap_or_else(|refusal| {
                    plane.refuse(&refused(&refusal));
                    Vec::new()
                });
                plane.accept();
                writes.extend(plane.writes()?);
                store.commit(writes).await?;
            }
            Ok(Next::for_claims(run, &plane.state.claim, self.clock.now()))
        };
        on_conflict_again(cycle, Error::is_conflict).await
    }

    pub(crate) async fn finish_plane(&self, run: &Run, setback: Option<&Setback>) -> Result<Next, Error> {
        let now = self.clock.now();
        let plane = self.store.update_plane(&run.plane, |plane| plane.finish_run(&run.id, setback, now)).await?;
        Ok(Next::for_claims(run, plane.iter().flat_map(|plane| &plane.state.claim), now))
    }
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
