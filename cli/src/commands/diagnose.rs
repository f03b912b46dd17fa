use anyhow::Result;
use reqwest::Method;
use tenantry_api::model::{Diagnosis, Difference};
use tenantry_domain::model::ids::TenantId;

use super::Context;
use crate::output::{bullets, name, table};

#[derive(clap::Args)]
pub struct Args {
    tenant: TenantId,
    /// Also show how it differs from this tenant
    #[arg(long, value_name = "OTHER")]
    against: Option<TenantId>,
}

pub async fn run(Context { api, out }: &Context, Args { tenant, against }: Args) -> Result<()> {
    let request = api.request(Method::GET, &["tenants", tenant.as_str(), "diagnosis"]).query(&[("against", &against)]);
    out.show(&api.send(request).await?.body, |diagnosis| describe(diagnosis, against.as_ref()))
}

fn describe(diagnosis: &Diagnosis, other: Option<&TenantId>) -> String {
    let Diagnosis { tenant, status, findings, timeline, unread, differences } = diagnosis;
    let moments = timeline.iter().map(|it| [it.at.strftime("%F %T").to_string(), name(&it.layer), it.text.clone()]);

    let mut sections = vec![format!("{tenant} is {}.", name(status)), table(["TIME (UTC)", "LAYER", "WHAT"], moments)];
    sections.push(bullets("Findings", findings.clone()).unwrap_or("Nothing that was read is wrong.".into()));
    if let Some((differences, other)) = differences.as_ref().zip(other) {
        let side = |value: &Option<String>| value.clone().unwrap_or_else(|| "(none)".to_owned());
        let row = |it: &Difference| [name(&it.layer), it.what.clone(), side(&it.tenant), side(&it.other)];
        sections.push(match differences.is_empty() {
            true => format!("Nothing that was read differs from {other}."),
            false => table(["LAYER", "DIFFERENCE", tenant.as_str(), other.as_str()], differences.iter().map(row)),
        });
    }
    sections.extend(bullets("Not read", unread.iter().map(|it| format!("{}: {}", name(&it.layer), it.reason))));
    sections.join("\n\n")
}
