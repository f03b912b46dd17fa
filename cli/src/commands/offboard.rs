use std::io::IsTerminal;

use anyhow::{Result, ensure};
use tenantry_api::model::{OffboardingPlan, Volume};
use tenantry_domain::join;
use tenantry_domain::model::ids::TenantId;

use super::Context;
use crate::output::{Output, fields, maybe};

#[derive(clap::Args)]
pub struct Consent {
    /// Only show what would go
    #[arg(long)]
    dry_run: bool,
    /// Do not ask. It is needed when the input is not a terminal
    #[arg(long, short)]
    yes: bool,
}

impl Consent {
    /// Shows what offboarding would remove, and returns whether to go on.
    pub async fn seek(&self, Context { api, out }: &Context, tenant: &TenantId) -> Result<bool> {
        if *out == Output::Json && !self.dry_run && self.yes {
            return Ok(true);
        }
        let plan: OffboardingPlan = api.get(&["tenants", tenant.as_str(), "offboarding"]).await?;
        if self.dry_run {
            return out.show(&plan, describe).map(|()| false);
        }
        // The API gives the refusal of a protected tenant.
        if plan.protected {
            return Ok(true);
        }
        eprintln!("{}\n", crate::output::printable(&describe(&plan)));
        if !self.yes {
            ensure!(std::io::stdin().is_terminal(), "there is no terminal to ask on; pass --yes to offboard {tenant}");
            eprint!("Type {tenant} to offboard it: ");
            let mut answer = String::new();
            std::io::stdin().read_line(&mut answer)?;
            ensure!(answer.trim() == tenant.as_str(), "that is not the tenant's id; nothing was changed");
        }
        Ok(true)
    }
}

fn describe(plan: &OffboardingPlan) -> String {
    let volume = |Volume { claim, size, storage_class, reclaim_policy }: &Volume| {
        let fate = match reclaim_policy.as_deref() {
            Some("Retain") => "its volume is retained",
            Some(_) => "its data is deleted",
            None => "no volume is bound",
        };
        format!("{claim} ({}): {fate}", join(size.iter().chain(storage_class)))
    };
    let outputs = plan.infra.iter().map(|(name, value)| format!("\n{name} = {value}")).collect::<String>();
    let removed = fields([
        ("Apps", join(&plan.apps)),
        ("Namespace", maybe(plan.namespace.as_ref().map(|name| format!("{name}, with all that is in it")))),
        ("Volumes", plan.volumes.iter().map(volume).collect::<Vec<_>>().join("\n")),
        ("Infrastructure", maybe(plan.destroys_infra.then(|| format!("destroyed by a build{outputs}")))),
        ("Notes", plan.notes.join("\n")),
        ("Protected", maybe(plan.protected.then_some("yes, so offboarding is refused"))),
    ]);
    format!("Offboarding {} removes its folder from Git, and:\n{removed}", plan.tenant)
}
