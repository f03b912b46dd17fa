use std::collections::BTreeMap;
use std::io::IsTerminal;

use anyhow::{Context as _, Result, bail, ensure};
use reqwest::Method;
use tenantry_api::model::{AdoptInput, AdoptionPage, FoundTenant, PlaneView};
use tenantry_domain::join;
use tenantry_domain::model::ids::{PlaneId, TenantId};
use tenantry_domain::model::limits::FOLDERS_IN_REQUEST;
use tenantry_domain::model::request::Action;
use tenantry_domain::tenant::StateKey;

use super::Context;
use super::exception::describe_exception;
use crate::client::Client;
use crate::output::{Output, bullets, printable, table};

#[derive(Default, clap::Args)]
pub struct Args {
    /// The plane whose folder holds the tenants. It can be left out if there is only one
    pub plane: Option<PlaneId>,
    /// Only this tenant. Can be repeated
    #[arg(long = "tenant", value_name = "TENANT")]
    pub tenants: Vec<TenantId>,
    /// Where a tenant's Terraform state is in the state bucket. Only then is it ever applied or destroyed. Can be repeated
    #[arg(long = "state-key", value_name = "TENANT=KEY", value_parser = state_key)]
    pub state_keys: Vec<(TenantId, StateKey)>,
    /// Only show what was found
    #[arg(long)]
    pub dry_run: bool,
    /// Do not ask. Nothing is asked anyway when the input is not a terminal
    #[arg(long, short)]
    pub yes: bool,
}

fn state_key(text: &str) -> Result<(TenantId, StateKey)> {
    let (tenant, key) = text.split_once('=').context("write it as TENANT=KEY")?;
    Ok((tenant.parse()?, key.parse()?))
}

pub async fn run(Context { api, out }: &Context, args: Args) -> Result<()> {
    let plane = match args.plane {
        Some(plane) => plane,
        None => only_plane(api).await?,
    };
    let found = find(api, &plane, &args.tenants).await?;
    let is_found = |id: &TenantId| found.items.iter().any(|item| &item.tenant == id);
    if let Some(id) = args.tenants.iter().chain(args.state_keys.iter().map(|(id, _)| id)).find(|id| !is_found(id)) {
        let reason = found.skipped.iter().find(|it| it.folder == id.as_str()).map(|it| it.reason.as_str());
        bail!("{id} cannot be adopted: {}", reason.unwrap_or("it is not among the folders that have no record"));
    }
    if args.dry_run || found.items.is_empty() {
        return out.show(&found, describe);
    }
    out.say(describe(&found))?;
    if !args.yes && std::io::stdin().is_terminal() {
        if *out == Output::Json {
            eprintln!("{}", printable(&describe(&found)));
        }
        eprint!("\nWrite the records of these {} tenants? Git is not changed. [y/N] ", found.items.len());
        let mut answer = String::new();
        std::io::stdin().read_line(&mut answer)?;
        ensure!(["y", "yes"].contains(&answer.trim().to_lowercase().as_str()), "nothing was changed");
    }

    let (mut keys, mut done) = (BTreeMap::from_iter(args.state_keys), AdoptionPage::default());
    for batch in found.items.chunks(FOLDERS_IN_REQUEST) {
        let input = AdoptInput {
            tenants: Some(batch.iter().map(|item| item.tenant.clone()).collect()),
            state_keys: batch.iter().filter_map(|item| keys.remove_entry(&item.tenant)).collect(),
        };
        let request = api.request(Method::POST, &["app-planes", plane.as_str(), "adopt"]).json(&input);
        let page: AdoptionPage = api.send(request).await?.body;
        done.items.extend(page.items);
        done.skipped.extend(page.skipped);
    }
    let refused =
        bullets("some were not adopted", done.skipped.iter().map(|it| format!("{}: {}", it.folder, it.reason)));
    done.skipped.extend(found.skipped);
    out.show(&done, |done| {
        format!("\nAdopted {} tenants. They are protected, and no commit was made.", done.items.len())
    })?;
    refused.map_or(Ok(()), |refused| bail!(refused))
}

async fn only_plane(api: &Client) -> Result<PlaneId> {
    let mut planes: Vec<PlaneView> = api.list(&["app-planes"], &[]).await?;
    planes.retain(|plane| plane.action == Action::Onboarding);
    match &planes[..] {
        [only] => Ok(only.id.clone()),
        [] => bail!("there is no plane; save a group, and a plane whose git names the tenants repository"),
        _ => bail!("name one of the planes {}", join(planes.iter().map(|plane| &plane.id))),
    }
}

async fn find(api: &Client, plane: &PlaneId, only: &[TenantId]) -> Result<AdoptionPage> {
    let (path, mut found) = (["app-planes", plane.as_str(), "adoption"], AdoptionPage::default());
    let is_wanted = |name: &str| only.is_empty() || only.iter().any(|id| id.as_str() == name);
    for page in api.pages(Method::GET, &path, |page: &AdoptionPage| page.next.clone()).await? {
        found.items.extend(page.items.into_iter().filter(|item| is_wanted(item.tenant.as_str())));
        found.skipped.extend(page.skipped.into_iter().filter(|it| is_wanted(&it.folder)));
    }
    Ok(found)
}

fn describe(found: &AdoptionPage) -> String {
    let row = |it: &FoundTenant| {
        let exceptions = it.exceptions.iter().map(describe_exception).collect::<Vec<_>>().join("\n");
        [it.tenant.to_string(), it.namespace.clone(), it.applicationset.clone(), it.apps.len().to_string(), exceptions]
    };
    let tenants = match found.items.is_empty() {
        true => "No folder can be adopted.".to_owned(),
        false => table(["TENANT", "NAMESPACE", "APPLICATIONSET", "APPS", "EXCEPTIONS"], found.items.iter().map(row)),
    };
    let notes = found.items.iter().flat_map(|it| it.notes.iter().map(|note| format!("{}: {note}", it.tenant)));
    let skipped = found.skipped.iter().map(|it| format!("{}: {}", it.folder, it.reason));
    [Some(tenants), bullets("Notes", notes), bullets("Skipped", skipped)]
        .into_iter()
        .flatten()
        .collect::<Vec<_>>()
        .join("\n\n")
}
