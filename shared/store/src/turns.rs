use tenantry_domain::model::ids::PlaneId;
use tenantry_domain::turn::Turn;

use crate::key::Kind;
use crate::{Error, Result, Store, Stored, on_conflict_again};

impl Store {
    /// Applies `change` to the plane's turn as one atomic step, and returns what it returned.
    pub async fn update_turn<T>(&self, plane: &PlaneId, change: impl Fn(&mut Turn) -> T) -> Result<T> {
        let key = Kind::Plane.key(plane, "TURN");
        let cycle = || async {
            let mut turn = Stored::<Turn>::or_default(key.clone(), self.get(&key).await?)?;
            let answer = change(&mut turn);
            if turn.is_changed() {
                self.commit(vec![turn.write()?]).await?;
            }
            Ok(answer)
        };
        on_conflict_again(cycle, Error::is_conflict).await
    }
}
