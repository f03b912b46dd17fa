//! Setting what an operator says of a tenant. A changed tier, `env` or `vars` reaches its files.

use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer};
use serde_json::Value;
use tenantry_domain::join;
use tenantry_domain::manifest::Library;
use tenantry_domain::model::failure::Code;
use tenantry_domain::model::ids::{DisplayText, Env, TenantId, TierName};
use tenantry_domain::model::refusal::Refusal;
use tenantry_domain::model::window::Window;
use tenantry_domain::tenant::{Change, Tenant, TenantSpec};
use tenantry_store::StoredTenant;
use utoipa::ToSchema;

use super::onboarding::{new_tenant, require_tier};
use super::{Changed, Guard, as_expected, store};
use crate::preview::Survey;
use crate::{Caller, Error, Ops, Saved, atomically};

/// A JSON merge patch: what is left out stays, and null takes a field or a key away.
#[derive(Debug, Default, Deserialize, ToSchema)]
#[serde(default)]
pub struct TenantPatch {
    #[serde(deserialize_with = "given")]
    pub display_name: Option<Option<DisplayText>>,
    pub labels: BTreeMap<String, Option<String>>,
    #[serde(deserialize_with = "given")]
    pub tier: Option<Option<TierName>>,
    #[serde(deserialize_with = "given")]
    pub env: Option<Option<Env>>,
    /// Each key's value is replaced whole.
    #[schema(value_type = BTreeMap<String, Value>)]
    pub vars: BTreeMap<String, Option<Value>>,
    /// It is replaced whole.
    #[serde(deserialize_with = "given")]
    pub window: Option<Option<Window>>,
    pub protected: Option<bool>,
}

/// Tells null from a field that is left out.
fn given<'de, D: Deserializer<'de>, T: Deserialize<'de>>(from: D) -> Result<Option<T>, D::Error> {
    T::deserialize(from).map(Some)
}

fn merge<T: Clone>(map: &mut BTreeMap<String, T>, patch: &BTreeMap<String, Option<T>>) {
    for (key, value) in patch {
        match value {
            Some(value) => map.insert(key.clone(), value.clone()),
            None => map.remove(key),
        };
    }
}

impl TenantPatch {
    fn apply_to(&self, mut spec: TenantSpec) -> TenantSpec {
        spec.display_name = self.display_name.clone().unwrap_or(spec.display_name);
        spec.tier = self.tier.clone().unwrap_or(spec.tier);
        spec.settings.env = self.env.clone().unwrap_or(spec.settings.env);
        spec.window = self.window.clone().unwrap_or(spec.window);
        spec.protected = self.protected.unwrap_or(spec.protected);
        merge(&mut spec.labels, &self.labels);
        merge(&mut spec.settings.vars, &self.vars);
        spec
    }
}

/// Whether the caller is shown the plan of a change before it is made.
#[derive(Clone, Copy, PartialEq)]
enum Preview {
    Shown,
    None,
}

pub async fn patch(
    ops: &Ops,
    id: &TenantId,
    patch: &TenantPatch,
    guard: Guard,
    caller: &Caller,
) -> Result<Changed, Error> {
    atomically(|| async {
        let tenant = as_expected(ops, id, caller).await?;
        let spec = patch.apply_to(tenant.spec());
        spec.check()?;
        edit(ops, tenant, spec, (guard, Preview::Shown), caller).await
    })
    .await
}

/// Onboards a new tenant, or one that was deleted, and otherwise edits it. `fill` adds what the caller has left out.
pub async fn save(
    ops: &Ops,
    id: &TenantId,
    fill: impl Fn(Option<TenantSpec>) -> TenantSpec,
    confirm_removal: bool,
    caller: &Caller,
) -> Result<Saved<Tenant>, Error> {
    fill(None).check()?;
    atomically(|| async {
        let stored = ops.store.tenant(id).await?;
        let living = stored.as_ref().filter(|tenant| !tenant.life().is_deleted());
        caller.precondition.check(living.map(|tenant| tenant.as_requested().version))?;
        match stored {
            Some(tenant) if tenant.life().plane.is_some() || tenant.life().is_unreadable() => {
                let (spec, guard) = (fill(Some(tenant.spec())), Guard { confirm_removal, dry_run: false });
                Ok(Saved {
                    record: edit(ops, tenant, spec, (guard, Preview::None), caller).await?.tenant,
                    is_new: false,
                })
            }
            earlier => {
                let (tenant, plane) = new_tenant(&ops.store, id, fill(None), earlier, ops.ask(caller)).await?;
                Ok(Saved { record: store(ops, tenant, vec![plane]).await?, is_new: true })
            }
        }
    })
    .await
}

async fn edit(
    ops: &Ops,
    mut tenant: StoredTenant,
    spec: TenantSpec,
    (guard, preview): (Guard, Preview),
    caller: &Caller,
) -> Result<Changed, Error> {
    let (earlier, was_well) = (tenant.desired().clone(), tenant.work().failed.is_none());
    tenant.request(Change::Edit(spec), ops.ask(caller))?;
    let new_tier = tenant.desired().tier().filter(|tier| Some(*tier) != earlier.tier()).cloned();
    let has_new_values = tenant.desired().revisions != earlier.revisions;
    if new_tier.is_none() && !has_new_values {
        return guard.finish(ops, tenant, Survey::default(), Vec::new()).await;
    }

    let plane = ops.store.existing_plane(tenant.plane()).await?;
    if let Some(tier) = &new_tier {
        let version = earlier.version().filter(|version| &version.group == plane.group());
        require_tier(&ops.store, plane.group(), version.map(|it| it.version), tier).await?;
    }
    let survey = Box::pin(guard.survey(ops, &tenant, &plane, Library::default())).await?;
    // Values that do not render would fail each later change of the tenant, too.
    if let Some(failure) = survey.failures.values().find(|it| it.code == Code::InvalidTemplate && was_well) {
        return Err(Refusal::Conflict { code: failure.code, detail: format!("vars: {}", failure.cause) }.into());
    }
    let lost = survey.costs.list().lost_edits;
    if preview == Preview::None && !guard.confirm_removal && !lost.is_empty() {
        let files = join(lost.iter().map(|edit| format!("{} ({})", edit.app, join(&edit.files))));
        let detail =
            format!("confirm_removal: that drops the hand edits in {files}; use `tenantry tenant set` if it is meant");
        return Err(Refusal::Conflict { code: Code::UnconfirmedLoss, detail }.into());
    }
    guard.pass(ops, (tenant, &plane), survey, Vec::new(), caller).await
}
