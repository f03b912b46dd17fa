use std::path::PathBuf;

use anyhow::{Result, bail};
use reqwest::{Method, StatusCode};
use serde::Serialize;
use serde_json::{Value, json};

use tenantry_api::model::Trouble;

use super::{Context, settled};
use crate::client::{Client, is_refusal};
use crate::output::{Output, explain, warn};
use crate::records::{self, Kind, Record};

#[derive(clap::Args)]
pub struct Args {
    /// A YAML or JSON file, or - for standard input. Can be repeated
    #[arg(short = 'f', long = "file", value_name = "FILE", required = true)]
    pub files: Vec<PathBuf>,
    /// Wait for the planes and tenants in the files, and exit 1 unless all succeed
    #[arg(long)]
    pub wait: bool,
}

#[derive(Serialize)]
struct Applied<'a> {
    kind: Kind,
    id: &'a str,
    result: &'static str,
}

pub async fn run(Context { api, out }: &Context, args: Args) -> Result<()> {
    let records = records::read_all(&args.files)?;
    let mut applied = Vec::new();
    let mut refusal = None;
    for record in &records {
        match save(api, record, *out).await {
            Ok(result) => {
                out.say(format!("{:?} {} {result}", record.kind, record.id))?;
                applied.push(Applied { kind: record.kind, id: &record.id, result });
            }
            Err(error) => {
                refusal = Some(error.context(format!("{:?} {}", record.kind, record.id)));
                break;
            }
        }
    }
    if *out == Output::Json {
        out.show(&json!({ "items": applied }), Value::to_string)?;
    }
    refusal.map_or(Ok(()), Err)?;

    let mut failures = Vec::new();
    for record in records.iter().filter(|record| args.wait && matches!(record.kind, Kind::AppPlane | Kind::Tenant)) {
        let trouble: Trouble = settled(api, [record.kind.collection(), &record.id]).await?;
        failures.extend(trouble.error.is_some().then(|| format!("{} failed: {}", record.id, explain(&trouble))));
    }
    if !failures.is_empty() {
        bail!(failures.join("\n"));
    }
    Ok(())
}

async fn save(api: &Client, record: &Record, out: Output) -> Result<&'static str> {
    let path = [record.kind.collection(), &record.id];
    let before = match api.send::<Value>(api.request(Method::GET, &path)).await {
        Err(error) if is_refusal(&error, StatusCode::NOT_FOUND) => None,
        reply => Some(reply?.etag),
    };
    let reply = api.put::<Value>(&path, &record.body).await?;
    let warnings = reply.body["warnings"].as_array().into_iter().flatten().filter_map(Value::as_str);
    warn(warnings.filter(|_| out != Output::Quiet).map(|warning| format!("{}: {warning}", record.id)));
    Ok(match before {
        _ if reply.status == StatusCode::CREATED => "created",
        Some(etag) if etag == reply.etag => "unchanged",
        _ => "changed",
    })
}
