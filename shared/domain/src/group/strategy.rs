//! How a group's rollouts are split into waves.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Metric, Prometheus};
use crate::model::ids::{PlaneId, TenantId, TierName};
use crate::model::limits;
use crate::{Invalid, short_hash};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Strategy {
    /// The tenants that none of these takes are one more wave, the last.
    pub waves: Vec<Wave>,
    /// Roll back as soon as a wave is past its budget.
    pub auto_rollback: bool,
    /// Where the waves' `metrics` are read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prometheus: Option<Prometheus>,
}

/// A wave takes the tenants that match all of its selectors, and that no earlier wave took.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Wave {
    pub labels: BTreeMap<String, String>,
    pub planes: Vec<PlaneId>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tiers: Vec<TierName>,
    /// At most this share of the tenants that match, rounded up. It does not include earlier waves.
    pub percent: Option<u8>,
    /// How long to wait after the wave, before its health is read again.
    pub soak_seconds: u32,
    /// With more failed tenants than this, the rollout halts.
    pub max_failures: u32,
    /// The wave does not start until someone approves it.
    pub approval: bool,
    /// How many different people must approve it. It implies `approval`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub approvers: Option<u8>,
    /// They are read for each of its tenants during the soak. One that is out of bounds fails that tenant.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub metrics: Vec<Metric>,
}

impl Wave {
    pub fn has_gate(&self) -> bool {
        self.approvals_needed() > 0 || self.soak_seconds > 0
    }

    pub fn approvals_needed(&self) -> usize {
        self.approvers.map_or(self.approval.into(), usize::from)
    }

    /// The field in which `next` is less strict. Other tenants may have other gates, so a change of those counts.
    fn weakened_in(&self, next: &Self) -> Option<&'static str> {
        let takes_others = (&self.labels, &self.planes, &self.tiers, self.percent)
            != (&next.labels, &next.planes, &next.tiers, next.percent);
        let fields = [
            ("tenants", takes_others),
            ("soak_seconds", next.soak_seconds < self.soak_seconds),
            ("max_failures", next.max_failures > self.max_failures),
            ("approval", next.approvals_needed() < self.approvals_needed()),
            ("metrics", self.metrics.iter().any(|metric| !next.metrics.contains(metric))),
        ];
        fields.into_iter().find(|(_, is_weaker)| *is_weaker).map(|(field, _)| field)
    }
}

/// What a tenant is sorted into a wave by.
#[derive(Clone)]
pub struct Member {
    pub id: TenantId,
    pub plane: PlaneId,
    pub tier: Option<TierName>,
    pub labels: BTreeMap<String, String>,
}

impl Strategy {
    pub fn check(&self) -> Result<(), Invalid> {
        if self.waves.len() > limits::WAVES {
            return Err(Invalid::new("strategy.waves", format!("the limit is {} waves", limits::WAVES)));
        }
        self.prometheus.iter().try_for_each(Prometheus::check)?;
        for (index, wave) in self.waves.iter().enumerate() {
            let field = |name: &str| format!("strategy.waves[{index}]{name}");
            for (index, metric) in wave.metrics.iter().enumerate() {
                metric.check().map_err(|problem| Invalid::new(field(&format!(".metrics[{index}]")), problem))?;
            }
            crate::model::inputs::check_labels(&field(".labels"), &wave.labels)?;
            let (name, problem) = match wave.percent {
                None if wave.labels.is_empty() && wave.planes.is_empty() && wave.tiers.is_empty() => (
                    "",
                    "give it labels, planes, tiers or a percent; the remaining tenants are a wave anyway".to_owned(),
                ),
                Some(0 | 101..) => (".percent", "use 1 to 100".to_owned()),
                _ if wave.planes.len() > limits::PLANES_IN_WAVE => {
                    (".planes", format!("the limit is {} planes", limits::PLANES_IN_WAVE))
                }
                _ if wave.soak_seconds > limits::SOAK_SECONDS => {
                    (".soak_seconds", format!("the limit is {} (30 days)", limits::SOAK_SECONDS))
                }
                _ if wave.approvers.is_some_and(|count| !(1..=limits::APPROVERS).contains(&count)) => {
                    (".approvers", format!("use 1 to {}", limits::APPROVERS))
                }
                _ if wave.metrics.len() > limits::METRICS_IN_WAVE => {
                    (".metrics", format!("the limit is {} metrics", limits::METRICS_IN_WAVE))
                }
                _ if !wave.metrics.is_empty() && (wave.soak_seconds == 0 || self.prometheus.is_none()) => {
                    (".metrics", "they are read during a soak; set soak_seconds and strategy.prometheus".to_owned())
                }
                _ => continue,
            };
            return Err(Invalid::new(field(name), problem));
        }
        Ok(())
    }

    pub(super) fn weakening(&self, next: &Self) -> Option<String> {
        if next.waves.len() < self.waves.len() {
            return Some("taking a wave away".to_owned());
        }
        if self.auto_rollback && !next.auto_rollback {
            return Some("turning auto_rollback off".to_owned());
        }
        if self.prometheus.is_some() && self.prometheus != next.prometheus {
            return Some("changing strategy.prometheus".to_owned());
        }
        next.waves.iter().enumerate().find_map(|(index, wave)| {
            let field = match self.waves.get(index) {
                Some(earlier) => earlier.weakened_in(wave)?,
                // Its tenants were in the last wave, which has no budget.
                None => (wave.max_failures > 0).then_some("max_failures")?,
            };
            Some(format!("changing the {field} of wave {}", index + 1))
        })
    }

    /// Each member's wave, from 0. A share goes by a hash of the ids, so the same tenants are early each time.
    pub fn assign(&self, mut members: Vec<Member>) -> BTreeMap<TenantId, usize> {
        members.sort_by_cached_key(|member| short_hash(member.id.as_str(), 16));
        let mut waves = BTreeMap::new();
        for (index, wave) in self.waves.iter().enumerate() {
            let matches = |member: &&Member| {
                (wave.planes.is_empty() || wave.planes.contains(&member.plane))
                    && (wave.tiers.is_empty() || member.tier.as_ref().is_some_and(|tier| wave.tiers.contains(tier)))
                    && wave.labels.iter().all(|(key, value)| member.labels.get(key) == Some(value))
            };
            let share =
                (members.iter().filter(matches).count() * usize::from(wave.percent.unwrap_or(100))).div_ceil(100);
            let free = members.iter().filter(matches).filter(|member| !waves.contains_key(&member.id));
            let taken: Vec<_> = free.take(share).map(|member| (member.id.clone(), index)).collect();
            waves.extend(taken);
        }
        for member in members {
            waves.entry(member.id).or_insert(self.waves.len());
        }
        waves
    }

    /// For each wave that would take no tenant, what follows from that. `sizes` are those of all waves.
    pub fn warnings(&self, sizes: &[usize]) -> Vec<String> {
        let empty = (1..).zip(&self.waves).zip(sizes).filter(|(_, size)| **size == 0);
        let warning = |((number, wave), _): ((usize, &Wave), _)| match wave.has_gate() {
            true => {
                format!("wave {number} matches no tenant, so the rollout will stop there until someone approves it")
            }
            false => format!("wave {number} matches no tenant, so it proves nothing"),
        };
        empty.map(warning).collect()
    }
}
