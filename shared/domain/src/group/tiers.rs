//! Price plans: which of a group's apps, and which values, a tenant gets by its tier.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::GroupContent;
use crate::model::failure::{Code, Failure};
use crate::model::ids::{AppDir, TierName};
use crate::model::inputs::{Settings, Vars, check_vars};
use crate::model::limits;
use crate::{Invalid, join};

pub type Tiers = BTreeMap<TierName, Tier>;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Tier {
    /// By folder. Of these, a tenant runs the ones that are on.
    pub apps: BTreeSet<AppDir>,
    #[serde(default, skip_serializing_if = "Vars::is_empty")]
    #[schema(value_type = BTreeMap<String, Value>)]
    pub vars: Vars,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct DraftTier {
    /// Folders, image names or repository names. Required apps need not be named.
    pub apps: Vec<String>,
    /// They go over the group's, and under the plane's and the tenant's.
    #[serde(default)]
    #[schema(value_type = BTreeMap<String, Value>)]
    pub vars: Vars,
}

/// A group's tiers, as a save gives them.
#[derive(Debug, Clone, Default)]
pub struct DraftTiers {
    /// `None` leaves the tiers as they are, and their default too unless one is given.
    pub all: Option<BTreeMap<TierName, DraftTier>>,
    pub default: Option<TierName>,
}

/// What a rollout must know of its version's tiers.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Shares {
    pub default_tier: Option<TierName>,
    /// For each tier, the apps that are on and that it lacks.
    lacking: BTreeMap<TierName, BTreeSet<AppDir>>,
}

impl Shares {
    pub fn is_empty(&self) -> bool {
        self.lacking.is_empty()
    }

    pub(crate) fn lacks(&self, tier: Option<&TierName>, dir: &AppDir) -> bool {
        let lacking = tier.or(self.default_tier.as_ref()).and_then(|tier| self.lacking.get(tier));
        lacking.is_some_and(|apps| apps.contains(dir))
    }
}

impl GroupContent {
    /// The tier that counts for a tenant which names `own`.
    pub fn tier<'a>(&'a self, own: Option<&'a TierName>) -> Option<(&'a TierName, &'a Tier)> {
        self.tiers.get_key_value(own.or(self.default_tier.as_ref())?)
    }

    /// A version with no tiers has any, so that tenants can be given theirs before the first tiers are rolled out.
    pub fn require_tier(&self, own: Option<&TierName>) -> Result<(), Failure> {
        match own.filter(|own| !self.tiers.is_empty() && !self.tiers.contains_key(own)) {
            None => Ok(()),
            Some(tier) => Err(Failure::new(
                Code::UnknownTier,
                format!("the tenant's version of its group has no tier {tier}, only {}", join(self.tiers.keys())),
                "Choose one of those, or add that tier and propagate first.",
            )),
        }
    }

    pub fn in_tier(&self, own: Option<&TierName>) -> Cow<'_, Self> {
        let Some((_, tier)) = self.tier(own) else { return Cow::Borrowed(self) };
        let mut content = self.clone();
        self.lacking(tier).for_each(|dir| content.set_use(dir, false));
        content.derive_use();
        content.settings = self.settings_in(own);
        Cow::Owned(content)
    }

    pub fn settings_in(&self, own: Option<&TierName>) -> Settings {
        let mut settings = self.settings.clone();
        settings.vars.extend(self.tier(own).into_iter().flat_map(|(_, tier)| tier.vars.clone()));
        settings
    }

    /// For a tenant whose tier may be newer than this version. A rollback keeps such a tier, so `target` has its values.
    pub(crate) fn settings_on_way_to(&self, target: &Self, own: Option<&TierName>) -> Settings {
        let mut settings = self.settings_in(own);
        if self.require_tier(own).is_err() {
            settings.vars.extend(target.tier(own).into_iter().flat_map(|(_, tier)| tier.vars.clone()));
        }
        settings
    }

    fn lacking<'a>(&'a self, tier: &'a Tier) -> impl Iterator<Item = &'a AppDir> {
        self.apps().filter(|app| !app.is_required && !tier.apps.contains(app.dir)).map(|app| app.dir)
    }

    pub(crate) fn shares(&self) -> Shares {
        let lacking = self.tiers.iter().map(|(name, tier)| (name.clone(), self.lacking(tier).cloned().collect()));
        Shares { default_tier: self.default_tier.clone(), lacking: lacking.collect() }
    }

    /// Whether a tier that both have has the app in only one of them.
    pub(crate) fn differs_in_tiers_of(&self, other: &Self, dir: &AppDir) -> bool {
        let differs = |(name, tier): (&TierName, &Tier)| {
            other.tiers.get(name).is_some_and(|theirs| theirs.apps.contains(dir) != tier.apps.contains(dir))
        };
        self.tiers.iter().any(differs)
    }

    /// A tier, one of its apps that is on, and what that needs and the tier lacks.
    pub(crate) fn unmet_need_in_tier(&self) -> Option<(&TierName, AppDir, AppDir)> {
        self.tiers.keys().find_map(|name| {
            let share = self.in_tier(Some(name));
            share.unmet_need().map(|(app, need)| (name, app.dir.clone(), need.clone()))
        })
    }

    pub(super) fn set_tiers(&mut self, draft: &DraftTiers, before: Option<&Self>) -> Result<(), Invalid> {
        (self.tiers, self.default_tier) = match &draft.all {
            Some(all) => {
                let resolve = |(name, tier): (&TierName, _)| Ok((name.clone(), self.resolve_tier(name, tier, before)?));
                (all.iter().map(resolve).collect::<Result<_, Invalid>>()?, draft.default.clone())
            }
            None => (
                before.map(|before| before.tiers.clone()).unwrap_or_default(),
                draft.default.clone().or_else(|| before?.default_tier.clone()),
            ),
        };
        if self.tiers.len() > limits::TIERS {
            return Err(Invalid::new("tiers", format!("the limit is {} tiers", limits::TIERS)));
        }
        self.check_tier_names(before)?;
        match self.unmet_need_in_tier() {
            Some((tier, dir, need)) => {
                Err(Invalid::new(format!("tiers.{tier}.apps"), format!("{dir} needs {need}; add that to the tier")))
            }
            None => Ok(()),
        }
    }

    fn resolve_tier(&self, name: &TierName, draft: &DraftTier, before: Option<&Self>) -> Result<Tier, Invalid> {
        check_vars(&format!("tiers.{name}.vars"), &draft.vars)?;
        // An app that has left the list keeps its place in the tier, for the day that it comes back.
        let earlier = before.and_then(|before| before.tiers.get(name)).into_iter().flat_map(|tier| &tier.apps);
        let folder = |app: &String| {
            let as_before = earlier.clone().find(|dir| dir.as_str() == app);
            as_before.or(self.find_app(app).map(|found| found.dir)).cloned().ok_or_else(|| {
                let problem = format!("the group has no app {:?}; list it, on or off", crate::clip(app, 80));
                Invalid::new(format!("tiers.{name}.apps"), problem)
            })
        };
        Ok(Tier { apps: draft.apps.iter().map(folder).collect::<Result<_, _>>()?, vars: draft.vars.clone() })
    }

    fn check_tier_names(&self, before: Option<&Self>) -> Result<(), Invalid> {
        // A rollback keeps the strategy, and may have taken one of its tiers away.
        let is_as_before =
            before.is_some_and(|it| it.delivery.strategy == self.delivery.strategy && it.tiers == self.tiers);
        let mut named = Vec::from_iter(self.default_tier.iter().map(|tier| ("default_tier".to_owned(), tier)));
        for (index, wave) in
            self.delivery.strategy.iter().filter(|_| !is_as_before).flat_map(|it| &it.waves).enumerate()
        {
            named.extend(wave.tiers.iter().map(|tier| (format!("strategy.waves[{index}].tiers"), tier)));
        }
        match named.into_iter().find(|(_, tier)| !self.tiers.contains_key(tier)) {
            Some((field, tier)) => Err(Invalid::new(field, format!("there is no tier {tier}; add it to tiers"))),
            None => Ok(()),
        }
    }
}
