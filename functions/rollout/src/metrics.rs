//! Reading a soaking wave's metrics for each of its tenants.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use futures::{StreamExt, stream};
use tenantry_domain::rollout::{Reading, Rollout, RolloutRow, query_for};
use tenantry_store::{Error, Write};

use crate::RolloutDriver;
use crate::prometheus::Session;

const QUERIES_AT_ONCE: usize = 8;
/// What is not read by then has no answer, which keeps the step within its timeout.
const READING_TIME: Duration = Duration::from_secs(120);

impl RolloutDriver {
    /// Fails the rows whose metrics do not pass, and writes those.
    pub(crate) async fn read_metrics(&self, rollout: &mut Rollout, rows: &mut [RolloutRow]) -> Result<(), Error> {
        let Some((prometheus, metrics)) = rollout.due_metrics() else { return Ok(()) };
        let measured = BTreeMap::from_iter(
            rows.iter().filter(|row| rollout.is_measured(row)).map(|row| (row.tenant.clone(), row.clone())),
        );
        let mut tenants = self.store.tenants(&Vec::from_iter(measured.keys().cloned())).await?;
        // One that has left or was suspended meanwhile has no pods to measure, unless it is all that the wave has.
        if tenants.iter().any(|tenant| !tenant.is_leaving() && tenant.desired().suspension.is_none()) {
            tenants.retain(|tenant| !tenant.is_leaving() && tenant.desired().suspension.is_none());
        }
        let queries = Vec::from_iter(
            tenants.iter().map(|tenant| Vec::from_iter(metrics.iter().map(|metric| query_for(metric, tenant)))),
        );
        let group = &rollout.terms().app_group;
        let (answers, otherwise) = match self.metrics.open(prometheus, group).await {
            Ok(session) => (
                ask(&session, queries.iter().flatten().flatten().cloned().collect()).await,
                "there was no time left".to_owned(),
            ),
            Err(cause) => (BTreeMap::new(), cause),
        };
        let answer =
            |query: Result<String, String>| answers.get(&query?).cloned().unwrap_or_else(|| Err(otherwise.clone()));
        let readings = tenants
            .iter()
            .zip(queries)
            .map(|(tenant, own)| (measured[tenant.id()].clone(), own.into_iter().map(answer).collect()));
        let readings = readings.collect();

        let patience = self
            .store
            .group(group)
            .await?
            .map(|group| group.into_value().content.delivery)
            .unwrap_or_default()
            .deadline();
        let failed = rollout.take_readings(readings, patience, self.clock.now());
        let writes = failed.iter().map(|row| Ok(vec![Write::rollout_row(rollout.id(), row)?]));
        self.store.commit_each(writes.collect::<Result<_, Error>>()?).await?;
        for row in rows {
            if let Some(failed) = failed.iter().find(|it| it.tenant == row.tenant) {
                row.clone_from(failed);
            }
        }
        Ok(())
    }
}

/// A query that names no tenant is asked once.
async fn ask(session: &Session, queries: BTreeSet<String>) -> BTreeMap<String, Reading> {
    let answers = stream::iter(queries).map(|query| async move {
        let reading = session.read(&query).await;
        (query, reading)
    });
    answers.buffer_unordered(QUERIES_AT_ONCE).take_until(tokio::time::sleep(READING_TIME)).collect().await
}
