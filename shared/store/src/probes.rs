use tenantry_domain::doctor::Probe;
use tenantry_domain::model::ids::ProbeId;

use crate::key::Kind;
use crate::{Error, Result, Store, Stored, Write, on_conflict_again};

impl Store {
    pub async fn probe(&self, id: &ProbeId) -> Result<Option<Stored<Probe>>> {
        self.get(&Kind::Probe.current(id)).await?.map(Stored::decode).transpose()
    }

    pub async fn add_probe(&self, probe: &Probe) -> Result<()> {
        self.commit(vec![Stored::replace(Kind::Probe.current(&probe.id), None, probe)?]).await
    }

    /// Applies `change` to the probe as it is now, if there is one.
    pub async fn update_probe(&self, id: &ProbeId, change: impl Fn(&mut Probe)) -> Result<Option<Probe>> {
        let cycle = || async {
            let Some(mut probe) = self.probe(id).await? else { return Ok(None) };
            change(&mut probe);
            if probe.is_changed() {
                self.commit(vec![probe.write()?]).await?;
            }
            Ok(Some(probe.into_value()))
        };
        on_conflict_again(cycle, Error::is_conflict).await
    }

    pub async fn delete_probe(&self, id: &ProbeId) -> Result<()> {
        self.commit(vec![Write::delete(Kind::Probe.current(id), None)]).await
    }
}
