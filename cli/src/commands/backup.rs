//! A backup of the whole table as one JSON file, and restoring it.

use std::io::{BufWriter, Write};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context as _, Result, bail, ensure};
use jiff::Timestamp;
use reqwest::Method;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tenantry_api::model::{BackupItem, BackupPage, Restored};
use tenantry_domain::model::ids::TenantId;
use tenantry_domain::model::limits::REQUEST_BODY_BYTES;
use tenantry_domain::short_hash;

use super::Context;
use crate::client::Client;
use crate::output::bullets;
use crate::records::read_text;

const ATTEMPTS: u32 = 12;
const BETWEEN_ATTEMPTS: Duration = Duration::from_millis(500);
/// Keeps one request well within the API's time.
const ITEMS_IN_PART: usize = 500;

/// `aws dynamodb scan` prints the same, without the first two fields.
#[derive(Serialize, Deserialize)]
struct Backup {
    installation: Option<String>,
    taken_at: Option<Timestamp>,
    #[serde(rename = "Items")]
    items: Vec<BackupItem>,
    /// Set in a scan that stopped before the table's end.
    #[serde(rename = "NextToken", alias = "LastEvaluatedKey", skip_serializing)]
    rest: Option<Value>,
}

#[derive(clap::Args)]
pub struct RestoreArgs {
    /// What `tenantry export --all` or `aws dynamodb scan` printed, or - for standard input
    file: PathBuf,
    /// Do not look in Git for changes after the backup. Only for a repository that is gone or has moved
    #[arg(long)]
    without_git: bool,
}

/// Two readings that agree show the table as it was at a moment between them.
pub async fn export(Context { api, .. }: &Context) -> Result<()> {
    for attempt in 0..ATTEMPTS {
        tokio::time::sleep(BETWEEN_ATTEMPTS * attempt).await;
        let (earlier, backup) = (read_table(api).await?, read_table(api).await?);
        if backup.items == earlier.items {
            let mut stdout = BufWriter::new(std::io::stdout());
            // Through a value, whose keys are sorted, so that two backups can be compared.
            writeln!(stdout, "{}", json!(backup))?;
            return Ok(stdout.flush()?);
        }
    }
    bail!("the records kept changing while they were read; try again when no rollout or onboarding is running")
}

async fn read_table(api: &Client) -> Result<Backup> {
    let taken_at = Some(Timestamp::now());
    let pages = api.pages(Method::GET, &["backup"], |page: &BackupPage| page.next.clone()).await?;
    let installation = pages.first().map(|page| page.installation.clone());
    let mut items = Vec::from_iter(pages.into_iter().flat_map(|page| page.items));
    items.sort_by_cached_key(BackupItem::key);
    Ok(Backup { installation, taken_at, items, rest: None })
}

pub async fn restore(Context { api, out }: &Context, RestoreArgs { file, without_git }: RestoreArgs) -> Result<()> {
    let Backup { installation, items, .. } = parse(&file).with_context(|| file.display().to_string())?;
    let items = Vec::from_iter(items.iter().map(|item| json!(item)));
    let backup = short_hash(json!(items).to_string(), 32);
    let send = async |items: &[&Value], is_last: bool| {
        let body = json!({
            "backup": backup, "installation": installation, "items": items, "is_last": is_last, "without_git": without_git,
        });
        api.send::<Restored>(api.request(Method::POST, &["restore"]).json(&body)).await
    };
    let parts = parts(&items)?;
    send(&[], false).await?;
    let unfinished = "the backup is partly restored; run this again to finish";
    for part in parts {
        send(&part, false).await.context(unfinished)?;
    }
    out.show(&send(&[], true).await.context(unfinished)?.body, |Restored { outdated, offboarded }| {
        let list = |title: &str, tenants: &[TenantId]| bullets(title, tenants.iter().map(TenantId::to_string));
        let lines = [
            Some(format!("Restored {} items. Run `tenantry drift` before you change anything.", items.len())),
            list("Changed after the backup. Save their group as it last was, and run `tenantry adopt`", outdated),
            list("Offboarded after the backup, and left out", offboarded),
        ];
        Vec::from_iter(lines.into_iter().flatten()).join("\n\n")
    })
}

/// With its items in the order of their restoring.
fn parse(file: &std::path::Path) -> Result<Backup> {
    let backup = serde_json::from_str::<Backup>(&read_text(file)?);
    let mut backup = backup.context("it is not the whole output of `tenantry export --all`")?;
    ensure!(backup.rest.is_none(), "it holds only the first part of a table; scan again with no limit");
    ensure!(!backup.items.is_empty(), "there is no item in it");
    backup.items.sort_by_cached_key(|item| (item.rank(), item.key()));
    if let Some([first, _]) = backup.items.array_windows().find(|[a, b]| a.key() == b.key()) {
        bail!("the item {} is in it twice", first.key());
    }
    Ok(backup)
}

/// Each fits one request.
fn parts(items: &[Value]) -> Result<Vec<Vec<&Value>>> {
    const ROOM: usize = REQUEST_BODY_BYTES - 1_000;
    let (mut parts, mut bytes) = (Vec::<Vec<&Value>>::new(), 0);
    for item in items {
        let size = item.to_string().len() + 1;
        ensure!(size <= ROOM, "the item {} {} is over the limit of a request", item["PK"]["S"], item["SK"]["S"]);
        match parts.last_mut() {
            Some(part) if part.len() < ITEMS_IN_PART && bytes + size <= ROOM => part.push(item),
            _ => {
                parts.push(vec![item]);
                bytes = 0;
            }
        }
        bytes += size;
    }
    Ok(parts)
}
