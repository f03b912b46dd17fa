//! What a wave's metrics mean for its tenants. A value out of bounds fails one at once, and no value never passes.

use jiff::{SignedDuration, Timestamp};

use super::{Outcome, Rollout, RolloutRow, Stage};
use crate::clip;
use crate::group::{Metric, Prometheus, TenantField};
use crate::model::failure::{Code, Failure};
use crate::tenant::Tenant;

const READINGS_IN_SOAK: u32 = 10;
const LONGEST_PAUSE_SECONDS: u32 = 60;

/// The samples that a query gave, or why there was no answer.
pub type Reading = Result<Vec<f64>, String>;

pub fn query_for(metric: &Metric, tenant: &Tenant) -> Result<String, String> {
    let spec = tenant.spec();
    metric.query_for(|field| match field {
        TenantField::Id => Some(tenant.id().to_string()),
        TenantField::Namespace => Some(tenant.namespace().to_owned()),
        TenantField::Plane => Some(tenant.plane().to_string()),
        TenantField::Label(key) => spec.labels.get(key).cloned(),
        TenantField::Var(key) => {
            spec.settings.vars.get(key).map(|it| it.as_str().map_or_else(|| it.to_string(), str::to_owned))
        }
    })
}

impl Rollout {
    /// Those to read now, and where.
    pub fn due_metrics(&self) -> Option<(&Prometheus, &[Metric])> {
        let strategy = &self.terms.strategy;
        let metrics = strategy.waves.get(self.progress.wave).map(|wave| &wave.metrics[..]).filter(|it| !it.is_empty());
        let is_soaking = matches!(self.progress.stage, Stage::Soaking { .. }) && self.progress.rolled_back_by.is_none();
        strategy.prometheus.as_ref().zip(metrics).filter(|_| is_soaking)
    }

    pub fn is_measured(&self, row: &RolloutRow) -> bool {
        row.wave == self.progress.wave && row.outcome == Outcome::Succeeded
    }

    /// `None` if there is nothing to read.
    pub(super) fn next_reading(&self, now: Timestamp) -> Option<Timestamp> {
        self.due_metrics()?;
        let pause = (self.rules(self.progress.wave).soak_seconds / READINGS_IN_SOAK).clamp(1, LONGEST_PAUSE_SECONDS);
        Some(now + SignedDuration::from_secs(pause.into()))
    }

    /// Each row comes with a reading for each due metric. Returns the rows that fail. A metric may go without a value
    /// for `patience` after the soak's end, as in any outage.
    pub fn take_readings(
        &mut self,
        readings: Vec<(RolloutRow, Vec<Reading>)>,
        patience: SignedDuration,
        now: Timestamp,
    ) -> Vec<RolloutRow> {
        let metrics = self.rules(self.progress.wave).metrics;
        let is_overdue = matches!(self.progress.stage, Stage::Soaking { until } if now >= until + patience);
        let (mut failed, mut unread) = (Vec::new(), Vec::new());
        for (row, readings) in readings {
            let read = || metrics.iter().zip(&readings);
            let breach =
                read().find_map(|(metric, reading)| reading.iter().flatten().find_map(|value| metric.breach(*value)));
            let error = match (breach, read().find_map(|(metric, reading)| lack(metric, reading))) {
                (Some(breach), _) => {
                    Failure::new(Code::MetricOutOfBounds, breach, "Roll back, or retry the rollout to soak again.")
                }
                (None, Some(lack)) if is_overdue => {
                    Failure::new(Code::MetricMissing, lack, "Mend the query or Prometheus, then retry the rollout.")
                }
                (None, lack) => {
                    unread.extend(lack.map(|lack| format!("for {}, {lack}", row.tenant)));
                    continue;
                }
            };
            failed.push(RolloutRow { outcome: Outcome::Failed { error }, ..row });
        }
        self.progress.unread = (!unread.is_empty()).then(|| clip(&unread.join("; "), 600));
        failed
    }
}

/// A ratio of no requests is NaN, which says nothing either.
fn lack(metric: &Metric, reading: &Reading) -> Option<String> {
    match reading {
        Ok(values) if values.iter().all(|value| value.is_nan()) => {
            Some(format!("the metric {} has no data", metric.name))
        }
        Ok(_) => None,
        Err(cause) => Some(format!("the metric {} could not be read: {cause}", metric.name)),
    }
}
